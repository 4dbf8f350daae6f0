//! The program loads C modules. The expected text is what Lua 5.4.8 and 5.5.0 print.

use perilune_testkit::c_modules::{compiler_for, module_options};
use perilune_testkit::platform::module_suffix;
use perilune_testkit::{Mode, Runtime, repository, run};
use std::path::Path;
use std::time::Duration;

const MODULE: &str = r#"
#include "lauxlib.h"
static int twice(lua_State *L) { return lua_pushinteger(L, 2 * luaL_checkinteger(L, 1)), 1; }
#if LUA_VERSION_NUM == 505
#include "lualib.h"
/* Loading fails if the program lacks one of these. */
void *additions[] = { lua_numbertocstring, lua_pushexternalstring, luaL_alloc, luaL_makeseed, luaL_openselectedlibs };
#endif
static int farewell(lua_State *L) { return puts("finalized before unloading"), 0; }
int luaopen_outer(lua_State *L) { return luaL_checkversion(L), lua_pushcfunction(L, twice), 1; }
int luaopen_outer_inner(lua_State *L) { return lua_pushcfunction(L, farewell), 1; }
"#;

const SCRIPT: &str = r#"
package.cpath = "./?.so"
local twice, path = require "outer"
local sum = 0
for n = 1, 10000 do sum = sum + twice(n) end
print(sum, path, pcall(twice, "x"))
print(package.loadlib(path, "luaopen_outer")() == twice, package.loadlib(path, "*"))
print(select(3, package.loadlib(path, "absent")), select(3, package.loadlib("./absent.so", "luaopen_absent")))
kept = setmetatable({}, { __gc = require "outer.inner" })
"#;

const EXPECTED: &str = "\
100010000\t./outer.so\tfalse\tbad argument #1 to 'outer' (number expected, got string)
true\ttrue
init\topen
finalized before unloading
";

/// A C API's crate, and its library on Windows.
type Api = (&'static str, &'static str);
const LUA_54: Api = ("perilune-capi", "lua54.dll");

fn build((api, dll): Api, source: &Path, output: &Path) {
    let capi = repository().join("crates").join(api);
    let mut compiler = compiler_for(source);
    compiler.args(["-pthread", "-o"]).arg(output).arg(source);
    compiler.arg("-I").arg(capi.join("include")).arg("-I").arg(capi.join("tests/c/support"));
    compiler.args(module_options(&capi.join("include"), dll, &output.with_extension("d")).unwrap());
    run(compiler, Duration::from_secs(300)).unwrap().expect_success().unwrap();
}

#[test]
fn require_and_loadlib_find_c_functions() {
    load_module(LUA_54, &[]);
}

#[test]
fn lua_55_loads_a_module_that_is_built_for_it() {
    load_module(("perilune-capi-55", "lua55.dll"), &["--lua55"]);
}

fn load_module(api: Api, options: &[&str]) {
    let (folder, timeout) = (&Path::new(env!("CARGO_TARGET_TMPDIR")).join(api.0), Duration::from_secs(300));
    std::fs::create_dir_all(folder).unwrap();
    std::fs::write(folder.join("outer.c"), MODULE).unwrap();
    build(api, &folder.join("outer.c"), &folder.join("outer.so"));
    for mode in Mode::ALL {
        let mut command = Runtime::perilune(env!("CARGO_BIN_EXE_perilune").as_ref(), mode).command();
        command.args(options).args(["-e", SCRIPT]).current_dir(folder);
        run(command, timeout).unwrap().expect_output(EXPECTED.as_bytes()).unwrap();
    }
}

/// These programs of the C API's tests are modules too.
#[test]
fn a_module_may_call_lua_from_other_c_stacks() {
    let (folder, timeout) = (Path::new(env!("CARGO_TARGET_TMPDIR")), Duration::from_secs(300));
    let capi = repository().join("crates/perilune-capi");
    for name in ["fibers", "nested_stack"] {
        let source = capi.join("tests/c").join(name).with_extension("c");
        build(LUA_54, &source, &folder.join(format!("{name}{}", module_suffix())));
        for mode in Mode::JIT {
            let mut command = Runtime::perilune(env!("CARGO_BIN_EXE_perilune").as_ref(), mode).command();
            command.args(["-l", name, "-e", ""]).current_dir(folder);
            let record = std::fs::read(source.with_extension("out")).unwrap();
            run(command, timeout).unwrap().expect_output(&record).unwrap();
        }
    }
}
