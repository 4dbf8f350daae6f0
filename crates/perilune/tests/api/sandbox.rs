//! The sandbox.

use crate::{Witness, failure, run};
use perilune::{ErrorKind, Lua, Module, Result, Table, Value};
use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

fn sandbox() -> Lua {
    Lua::builder().sandboxed().gc_stress(true).build().unwrap()
}

#[test]
fn a_script_sees_exactly_these_names() -> Result<()> {
    let lua = sandbox();
    let names = |source: &str| -> Result<String> {
        let table: Table = lua.load(source).eval()?;
        let names = table.pairs().map(|entry| entry.map(|(name, _): (String, Value)| name));
        Ok(Vec::from_iter(names.collect::<Result<BTreeSet<_>>>()?).join(" "))
    };
    let globals = "_G _VERSION assert collectgarbage coroutine error getmetatable ipairs load math next os pairs pcall \
        print rawequal rawget rawlen rawset require select setmetatable string table tonumber tostring type utf8 warn \
        xpcall";
    assert_eq!(names("_G")?, globals);
    assert_eq!(names("os")?, "clock date difftime time");
    run(
        &lua,
        "assert(string.dump == nil and ('').dump == nil and require('bit').band(6, 3) == 2)
        for name in ('io debug package ffi jit jit.opt jit.util thread.exdata'):gmatch('%S+') do
          assert(not pcall(require, name), name)
        end",
    );
    Ok(())
}

#[test]
fn binary_chunks_are_refused() -> Result<()> {
    let (lua, other) = (sandbox(), Lua::new());
    let binary = other.load("return 1").into_function()?.dump(false)?;
    assert_eq!(lua.load(&binary).exec().unwrap_err().kind(), ErrorKind::Syntax);
    let source = "local chunk = ...
        assert(not load(chunk) and not load(chunk, 'x', 'b') and not load(chunk:gmatch('.'), 'x', 'bt'))";
    lua.load(source).call(lua.create_string(binary)?)
}

/// Walks all that a script can reach, and asks each value for its metatable.
const REACH: &str = "local seen = {}
    local function visit(value)
      if type(value) == 'table' then
        if seen[value] then return end
        seen[value] = true
        for key, inner in next, value do visit(key) visit(inner) end
      end
      if getmetatable(value) then visit(getmetatable(value)) end
    end
    visit { _G, '', load('return _G')(), require('_G'), require('os'), require('bit'), require('string.buffer').new(),
      require('given'), require('found'), require('made'), require('source'), math.vector3(1, 2, 3),
      math.vector3(1, 2, 3).__index, select(2, pcall(api.fail)) }
    return seen";

#[test]
fn two_scripts_share_no_table() -> Result<()> {
    let lua = sandbox();
    let source = "local t = setmetatable({ inner = {}, [{}] = 1, run = load }, { __index = {} }) t.t = t return t";
    let shared: Table = lua.load(source).set_environment(lua.globals()).eval()?;
    shared.set("fail", lua.create_function(|_, ()| Err::<(), _>(perilune::Error::external("failed")))?)?;
    shared.set("object", Witness::default())?;
    lua.globals().set("api", &shared)?;
    lua.register_module("given", &shared)?;
    let (made, found) = (shared.clone(), Module::Value(shared.into()));
    lua.preload_module("made", lua.create_function(move |_, ()| Ok(made.clone()))?)?;
    lua.add_module_loader(move |_, name| {
        Ok((name == "found").then(|| found.clone()).or((name == "source").then(|| Module::source("return { _G }"))))
    })?;
    let (first, second): (HashSet<Table>, HashSet<Table>) = (lua.load(REACH).eval()?, lua.load(REACH).eval()?);
    assert!(first.len() > 20 && first.is_disjoint(&second) && !first.contains(&lua.globals()));
    run(&lua, "assert(api.t == api and api.run('return _G')() == _G and require('found').run('return _G')() == _G)");
    Ok(())
}

#[test]
fn a_script_changes_nothing_for_the_next() -> Result<()> {
    let lua = sandbox();
    let draw = lua.load("math.randomseed(7) return math.random").eval::<perilune::Function>()?;
    run(
        &lua,
        "leak = 1 load('other = 2')() assert(other == 2)
        string.upper, table.concat, require('bit').band = nil
        setmetatable(_G, { __index = function() return 'trap' end })
        collectgarbage('stop')
        math.randomseed(8)",
    );
    run(&lua, "assert(not leak and not other and ('a'):upper() == 'A' and string.upper and table.concat)");
    run(&lua, "assert(require('bit').band and collectgarbage('isrunning'))");
    assert_eq!(draw.call::<i64>(0)?, Lua::new().load("math.randomseed(7) return math.random(0)").eval::<i64>()?);
    Ok(())
}

#[test]
fn a_stopped_script_leaves_no_finalizers() -> Result<()> {
    let lua = Lua::sandboxed();
    let source = "local mt = { __gc = function() while true do end end }
        kept = {} for i = 1, 100 do kept[i] = setmetatable({}, mt) end
        while true do end";
    lua.set_time_limit(Duration::from_millis(20))?;
    assert_eq!(failure(&lua, source).kind(), ErrorKind::Timeout);
    lua.set_time_limit(Duration::from_secs(20))?;
    lua.gc_collect()
}
