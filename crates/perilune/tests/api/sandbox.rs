//! The sandbox.

use crate::{Witness, failure, run};
use perilune::{ErrorKind, LightUserData, Lua, Module, Result, Table, Value};
use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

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

/// Every word of the manual's pages on modules and userdata, and the names that a metatable could be found under.
fn names_to_try() -> BTreeSet<&'static str> {
    let pages = [include_str!("../../../../docs/extensions.md"), include_str!("../../../../docs/geometry.md")];
    let words = |dots: bool| {
        pages.map(|page| page.split(move |c: char| !(c.is_alphanumeric() || c == '_' || dots && c == '.')))
    };
    let hidden = ["__index", "__newindex", "__metatable", "__name", "__gc", "__call", "__mode", "_G", "re"];
    [words(false), words(true)].into_iter().flatten().flatten().chain(hidden).collect()
}

#[test]
fn two_environments_reach_nothing_writable_in_common() -> Result<()> {
    let lua = Lua::sandboxed();
    lua.globals().set("print", lua.create_function(|_, ()| Err::<(), _>(perilune::Error::external("silent")))?)?;
    let walk = || -> Result<(Table, Table)> {
        lua.load(include_str!("support/walk.lua")).set_name("=walk").call(Vec::from_iter(names_to_try()))
    };
    let ((first, stateful), (second, _)) = (walk()?, walk()?);
    let (mut functions, mut userdata) = (0, 0);
    for entry in first.pairs() {
        let (value, _): (Value, bool) = entry?;
        functions += usize::from(value.as_function().is_some());
        userdata += usize::from(value.as_userdata().is_some());
        let is_harmless = match &value {
            _ if !second.contains_key(&value)? => true,
            Value::Function(_) => !stateful.contains_key(&value)?,
            // No script can resume or close it.
            Value::Thread(thread) => *thread == lua.current_thread()?,
            Value::UserData(shared) => names_to_try().into_iter().all(|name| {
                let member = shared.get::<Value>(name).unwrap_or_default();
                shared.set(name, 1).is_err() && shared.set(name, member).is_err()
            }),
            _ => false,
        };
        assert!(is_harmless, "both reach {}", value.to_string()?);
    }
    assert!(functions > 150 && userdata > 100 && !stateful.is_empty()?, "the walk found {functions} and {userdata}");
    Ok(())
}

#[test]
fn buffers_do_not_show_their_metatable() {
    let lua = sandbox();
    failure(&lua, "require('string.buffer').new().__index.note = 'from script 1'");
    run(&lua, "assert(require('string.buffer').new().note == nil)");
}

#[test]
fn light_userdata_is_decoded_only_where_allowed() -> Result<()> {
    let decode = |lua: &Lua, bytes: &[u8]| {
        lua.load("return require('string.buffer').decode(...)").call::<Value>(lua.create_string(bytes)?)
    };
    let encodings: [(&[u8], usize); 3] = [(b"\x03", 0), (b"\x04\x01\0\0\0", 1), (b"\x05\0\0\0\0\x01\0\0\0", 1 << 32)];
    for builder in [Lua::builder(), Lua::builder().sandboxed()] {
        let (wary, trusting) = (builder.build()?, builder.decode_light_userdata(true).build()?);
        for (bytes, address) in encodings {
            assert!(decode(&wary, bytes).unwrap_err().message().contains("light userdata"));
            assert!(decode(&wary, &[b"\x0c\x02", bytes].concat()).is_err());
            assert_eq!(decode(&trusting, bytes)?, Value::LightUserData(LightUserData(address as _)));
        }
        wary.load("require('string.buffer').encode(...)").call::<()>(Value::NULL)?;
        assert_eq!(encodings.map(|(bytes, _)| decode(&wary, bytes).ok()), [Some(Value::NULL), None, None]);
    }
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

#[test]
fn a_stop_keeps_the_finalizers_of_live_objects_and_earlier_scripts() -> Result<()> {
    for lua in [Lua::sandboxed(), Lua::new()] {
        let (sender, finalized) = std::sync::mpsc::channel();
        lua.gc_stop()?;
        lua.globals().set("note", lua.create_function(move |_, name: String| Ok(sender.send(name).is_ok()))?)?;
        lua.globals().set("expire", lua.create_function(|lua, ()| lua.set_deadline(Instant::now()))?)?;
        let make = "local function make(name) return setmetatable({}, { __gc = function() note(name) end }) end";
        let (held, shared): (Table, Table) =
            lua.load(format!("{make} make 'earlier' return make 'held', {{}}")).eval()?;
        let stopped = lua.load(format!("{make}; (...).kept = make 'shared' expire() while true do end"));
        assert_eq!(stopped.call::<()>(&shared).unwrap_err().kind(), ErrorKind::Timeout);
        lua.set_deadline(None)?;
        lua.gc_collect()?;
        assert_eq!(Vec::from_iter(finalized.try_iter()), ["earlier"]);
        drop((held, shared));
        lua.gc_collect()?;
        assert_eq!(Vec::from_iter(finalized.try_iter()), ["shared", "held"]);
    }
    Ok(())
}
