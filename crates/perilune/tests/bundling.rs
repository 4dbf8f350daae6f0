//! `--bundle`. Each bundle runs in an empty folder, after its sources have been removed.

use perilune_os::OsStrExt;
use perilune_testkit::c_modules::module_options;
use perilune_testkit::platform::module_suffix;
use perilune_testkit::repository;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The status, the output and the errors.
type Ending = (i32, String, String);

fn ending(command: &mut Command) -> Ending {
    let output = command.stdin(Stdio::null()).output().unwrap();
    let [text, errors] = [output.stdout, output.stderr].map(perilune_testkit::platform::text_of);
    (output.status.code().unwrap(), text, errors)
}

struct Project {
    sources: PathBuf,
    program: PathBuf,
}

impl Project {
    fn new(name: &str, files: &[(&str, &str)]) -> Project {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bundling").join(name);
        let _ = fs::remove_dir_all(&folder);
        let project = Project { sources: folder.join("sources"), program: folder.join("program") };
        for (file, text) in files {
            fs::create_dir_all(project.sources.join(file).parent().unwrap()).unwrap();
            fs::write(project.sources.join(file), text).unwrap();
        }
        project
    }

    fn perilune(&self, arguments: &str) -> Ending {
        let mut command = Command::new(env!("CARGO_BIN_EXE_perilune"));
        ending(command.args(arguments.split_whitespace()).current_dir(&self.sources).env_clear())
    }

    /// Gives the warnings.
    fn bundle(&self, options: &str) -> String {
        let (status, _, errors) = self.perilune(&format!("{options} --bundle ../program main.lua"));
        assert_eq!(status, 0, "{errors}");
        errors
    }

    fn run(&self, arguments: &[&str]) -> Ending {
        let _ = fs::remove_dir_all(&self.sources);
        fs::create_dir(&self.sources).unwrap();
        let mut command = Command::new(&self.program);
        ending(command.args(arguments).current_dir(&self.sources).env("LUA_INIT", "print('init')"))
    }
}

fn success(output: &str) -> Ending {
    (0, output.into(), "".into())
}

#[test]
#[cfg_attr(windows, ignore = "it takes the program's name from after a slash")]
fn modules_are_found_however_they_are_required() {
    let script = "\u{FEFF}#!/usr/bin/env lua\r
        -- require 'commented'\r
        local load_module, base = require, 'lib.'
        package.preload.own = function() return 'own' end
        local function later(...) for _, on in ipairs { ... } do return load_module(on and 'left' or 'right') end end
        print(require 'lib', (require 'own'), (later(true)), (later(false)), (require(base .. 'joined')))
        print(select(2, pcall(require, 'optional')), (pcall(require, 'absent')), require 'bit'.band(6, 3))
        print(#arg, arg[0]:match('[^/]*$'), ...)
        os.exit(7)";
    let files = [
        ("main.lua", script),
        ("lib/init.lua", "return require(... .. '.part')"),
        ("lib/part.lua", "return table.concat({ ... }, ' ')"),
        ("lib/joined.lua", "return 'joined'"),
        ("left.lua", "return 'left'"),
        ("right.lua", "return 'right'"),
        ("optional.lua", "return 'optional'"),
    ];
    let project = Project::new("modules", &files);
    let warnings = project.bundle("");
    assert!(warnings.lines().count() == 1 && warnings.contains("main.lua:7: optional module 'absent'"), "{warnings}");
    let expected = "lib.part lib/part.lua\town\tleft\tright\tjoined\noptional\tfalse\t2\n2\tprogram\t--help\t-e\n";
    assert_eq!(project.run(&["--help", "-e"]), (7, expected.into(), "".into()));
}

#[test]
fn the_scripts_own_paths_are_followed() {
    let paths = "package.path = 'first/?.lua;' .. package.path
        package.path = package.path .. ';' .. arg[0]:match('.*/') .. '/last/?.lua'";
    let files = [
        ("main.lua", "require 'paths' print((require 'one'), (require 'two'), (require 'zero'))"),
        ("paths.lua", paths),
        ("first/one.lua", "return 1"),
        ("one.lua", "return 'hidden'"),
        ("last/one.lua", "return 'hidden'"),
        ("last/two.lua", "return 2"),
        ("last/zero.lua", "return 0"),
    ];
    let project = Project::new("paths", &files);
    assert_eq!(project.bundle(""), "");
    assert_eq!(project.run(&[]), success("1\t2\t0\n"));
}

#[test]
fn a_computed_name_needs_an_option_and_says_so() {
    let files = [("main.lua", "print((require('plugins.' .. ...)))"), ("plugins/deep/one.lua", "return 1")];
    let project = Project::new("computed", &files);
    assert!(project.bundle("").contains("main.lua:1: a module's name is computed"));
    let beside_sources = ending(Command::new(&project.program).arg("deep.one").current_dir(&project.sources));
    assert!(
        beside_sources.2.contains("make it again with --bundle-module plugins.deep.one)\nstack"),
        "{beside_sources:?}"
    );
    for option in ["plugins.*", "plugins.deep.one"] {
        let project = Project::new("computed", &files);
        assert_eq!(project.bundle(&format!("--bundle-module {option}")), "");
        assert_eq!(project.run(&["deep.one"]), success("1\n"));
    }
}

#[test]
fn an_excluded_module_comes_from_the_system() {
    let project = Project::new("excluded", &[("main.lua", "print((require 'site'))"), ("site.lua", "return 1")]);
    assert_eq!(project.bundle("--bundle-exclude site"), "");
    fs::write(project.sources.join("site.lua"), "return 2").unwrap();
    assert_eq!(ending(Command::new(&project.program).current_dir(&project.sources).env_clear()), success("2\n"));
}

#[test]
fn c_modules_are_linked() {
    let source = r#"#include "lauxlib.h"
        int luaopen_NAME(lua_State *L) { return lua_pushstring(L, WORD), 1; }
        int luaopen_NAME_inner(lua_State *L) { return lua_pushstring(L, "inner " WORD), 1; }"#;
    let script = "print((require 'one'), (require 'two'), (require 'one.inner'), (require 'three.inner'))";
    let project = Project::new("c", &[("main.lua", script)]);
    let headers = repository().join("crates/perilune-capi/include");
    let options = module_options(&headers, "lua54.dll", &project.sources).unwrap();
    for name in ["one", "two", "three"] {
        fs::write(project.sources.join("module.c"), source.replace("NAME", name)).unwrap();
        let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
        compiler.args([&format!("-DWORD=\"{name}\""), "-o", &format!("{name}{}", module_suffix()), "module.c"]);
        compiler.args(&options).arg("-I");
        compiler.arg(&headers).current_dir(&project.sources);
        assert_eq!(ending(&mut compiler), success(""));
    }
    assert_eq!(project.bundle(""), "");
    assert_eq!(project.run(&[]), success("one\ttwo\tinner one\tinner three\n"));
}

#[test]
#[cfg_attr(windows, ignore = "no name there may have a line break")]
fn data_is_read_as_files_are() {
    let script = r#"
        local file = assert(io.open('./assets//a.txt', 'rb'))
        print(file:seek('end'), file:seek('set', 4), file:read('l'), (file:write('x')))
        for line in io.lines(arg[0]:match('.*/') .. 'assets/deep/../a.txt') do io.write(line, ' ') end
        print(dofile('assets/deep/b.lua'), io.open('assets/\255 \n'):read('a'), io.open('assets/absent'))"#;
    let files = [("main.lua", script), ("assets/a.txt", "one\ntwo\n"), ("assets/deep/b.lua", "return 5")];
    let project = Project::new("data", &files);
    fs::write(project.sources.join(OsStr::from_bytes(b"assets/\xFF \n")), "odd").unwrap();
    assert_eq!(project.bundle("--bundle-data assets"), "");
    let expected = "8\t4\ttwo\tnil\none two 5\todd\tnil\tassets/absent: No such file or directory\t2\n";
    assert_eq!(project.run(&[]), success(expected));
}

#[test]
fn the_jit_the_ffi_the_dialect_and_limits_are_kept() {
    let script = "local ffi, sum = require 'ffi', 0
        ffi.cdef 'int abs(int);'
        for i = 1, 1e6 do sum = sum + ffi.C.abs(-1) end
        print(_VERSION, sum, 2 / 2, 1ULL + 1, (jit.status()))
        if arg[1] then require 'newer' end
        local all = {} while true do all[#all + 1] = {} end";
    let project = Project::new("dialect", &[("main.lua", script), ("newer.lua", "local x <const> = 1 // 1")]);
    assert!(project.bundle("--luajit -jon --max-memory 8M").contains("module 'newer' will fail if it is required"));
    assert!(project.run(&["newer"]).2.contains("module 'newer' from this bundle:\n\tnewer.lua:1:"));
    let (status, output, errors) = project.run(&[]);
    assert_eq!((status, &output[..]), (1, "Lua 5.1\t1000000\t1\t2ULL\ttrue\n"), "{errors}");
    assert!(errors.contains("not enough memory\nstack traceback:\n\tmain.lua:6:"), "{errors}");
}

#[test]
fn the_same_inputs_give_the_same_bytes() {
    let mut files = [
        ("main.lua", "require 'a' require 'b'"),
        ("a.lua", "return { x = 1.5 }"),
        ("b.lua", ""),
        ("more/c.lua", ""),
        ("data/d", "d"),
        ("data/e", "e"),
    ];
    let here = Project::new("here", &files);
    here.bundle("--bundle-data data --bundle-module more.*");
    files.reverse();
    let there = Project::new("and/there", &files);
    there.bundle("--bundle-module=more.* --bundle-data ./data/");
    assert!(fs::read(&here.program).unwrap() == fs::read(&there.program).unwrap());
}

#[test]
#[cfg_attr(windows, ignore = "its messages have Unix's paths")]
fn bad_input_says_what_to_do_and_writes_nothing() {
    let files = [("main.lua", ""), ("needs.lua", "\nrequire 'absent'"), ("broken.lua", "x ="), ("notes", "kept")];
    let project = Project::new("bad", &files);
    for (arguments, complaint) in [
        ("--bundle ../program needs.lua", "needs.lua:2: module 'absent' not found:\n\tno file"),
        ("--bundle ../program needs.lua", "Install it, or set LUA_PATH or LUA_CPATH to where it is, or leave it out"),
        ("--bundle ../program broken.lua", "cannot compile broken.lua: broken.lua:1: unexpected symbol"),
        ("--bundle ../program absent.lua", "cannot read absent.lua: No such file"),
        ("--bundle ../program", "needs a script"),
        ("--bundle ../program main.lua -W", "options go before it"),
        ("--bundle-data notes main.lua", "need '--bundle FILE'"),
        ("--bundle ../program --bundle-data absent main.lua", "cannot read absent: No such file"),
        ("--bundle ../program --bundle-module absent main.lua", "module 'absent' not found"),
        ("--bundle ../program --bundle-module absent.* main.lua", "no module matches 'absent.*'"),
        ("--bundle ../program --sandbox main.lua", "cannot keep the option '--sandbox'"),
        ("--bundle no/such main.lua", "cannot write no/such: No such file"),
        ("--bundle . main.lua", "not a regular file"),
        ("--bundle needs.lua main.lua", "that is a script's name"),
        ("--bundle notes --bundle-data notes main.lua", "one of the bundle's own files"),
    ] {
        let (status, _, errors) = project.perilune(arguments);
        assert!(status == 1 && errors.contains(complaint), "{arguments}: {errors}");
    }
    assert!(!project.program.exists() && fs::read_dir(&project.sources).unwrap().count() == files.len());
}
