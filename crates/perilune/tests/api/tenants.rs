//! What a host of many scripts uses: frozen tables, compiled chunks, CPU time, and what a script may call its own.

use crate::{failure, run, stressed};
use futures_executor::block_on;
use perilune::{ChunkMode, Dialect, ErrorKind, Function, Lua, Module, Result, Table};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// Each is run until it is compiled, on tables like the frozen one, and then on that.
const CHANGES: [&str; 21] = [
    "t[1] = 9",
    "t[1] = nil",
    "t[4] = 9",
    "t[100] = 9",
    "t[200] = 9",
    "t[0.5] = 9",
    "t[true] = 9",
    "t.name = 9",
    "t.other = 9",
    "t[KEY] = 9",
    "t.inner[1] = 9",
    "for i = 1, 3 do t[i] = t[i] + 1.0 end",
    "rawset(t, 1, 9)",
    "rawset(t, 'name', 9)",
    "setmetatable(t, {})",
    "table.insert(t, 9)",
    "table.insert(t, 1, 9)",
    "table.remove(t)",
    "table.move({ 7, 8 }, 1, 2, 1, t)",
    "table.sort(t)",
    "clear(t)",
];

#[test]
fn nothing_changes_a_frozen_table() -> Result<()> {
    for (change, freezes_early) in CHANGES.into_iter().flat_map(|change| [(change, false), (change, true)]) {
        let lua = Lua::new();
        lua.globals().set("freeze", lua.create_function(|_, table: Table| table.freeze())?)?;
        let source = format!(
            "local function new() return {{ 3.0, 1.0, 2.0, name = 'n', inner = {{ 1 }}, [100] = 1, [true] = 1 }} end
            local clear, frozen = require 'table.clear', new()
            KEY = 'name'
            local function change(t) {change} end
            if {freezes_early} then freeze(frozen) end
            for _ = 1, 20000 do change(new()) end
            freeze(frozen)
            for _ = 1, 300 do assert(select(2, pcall(change, frozen)):find 'attempt to modify a frozen table') end
            for key, value in pairs(new()) do assert(frozen[key] == value or key == 'inner') end
            assert(require 'table.nkeys'(frozen) == 7 and frozen.inner[1] == 1 and not getmetatable(frozen))"
        );
        lua.load(source).set_name(change).exec()?;
    }
    Ok(())
}

#[test]
fn a_compiled_loop_notices_that_its_table_has_been_frozen() -> Result<()> {
    const STORES: [&str; 3] = ["t[1] = i", "t.x = i", "t[true] = i"];
    const OCCASIONS: [&str; 3] = [
        "freeze(i == 50000 and t or {})",
        "if i == 50000 then freeze(t) end",
        "if i == 50000 then setmetatable({}, { __gc = function() freeze(t) end }) end junk = { i }",
    ];
    for (store, occasion) in STORES.into_iter().flat_map(|store| OCCASIONS.map(|occasion| (store, occasion))) {
        let lua = Lua::new();
        lua.create_table()?.freeze()?;
        let freeze = |lua: &Lua, table: Table| {
            let sum = [table.get::<Option<i64>>(1)?, table.get("x")?, table.get(true)?].into_iter().flatten().sum();
            lua.set_app_data::<i64>(sum);
            table.freeze()
        };
        lua.globals().set("freeze", lua.create_function(freeze)?)?;
        let source = format!(
            "local t = {{ 0, x = 0, [true] = 0 }}
            local _, refusal = pcall(function() for i = 1, 1e7 do {store} {occasion} end end)
            return t[1] + t.x + t[true], refusal"
        );
        let (sum, refusal): (i64, String) = lua.load(source).call(())?;
        assert!(refusal.ends_with("a frozen table") && sum == *lua.app_data_ref::<i64>().unwrap(), "{occasion}");
    }
    Ok(())
}

#[test]
fn the_host_cannot_change_one_either() -> Result<()> {
    let lua = stressed();
    let table: Table = lua.load("setmetatable({ 1, [{}] = {} }, { __index = {} })").eval()?;
    table.freeze()?;
    let refusals = [table.set(1, 2), table.raw_push(2), table.raw_remove(1), table.clear(), table.set_metatable(None)];
    assert!(refusals.iter().all(|it| it.as_ref().is_err_and(|error| error.message().ends_with("a frozen table"))));
    assert!(table.metatable()?.unwrap().get::<Table>("__index")?.is_frozen());
    assert_eq!(
        table.pairs::<Table, Table>().flatten().filter(|(key, value)| key.is_frozen() && value.is_frozen()).count(),
        1
    );
    Ok(())
}

#[test]
fn environments_share_frozen_tables_and_nothing_behind_them() -> Result<()> {
    let lua = Lua::sandboxed();
    let (frozen, open) = (lua.create_table()?, lua.create_table()?);
    frozen.freeze()?;
    lua.globals().set("all", [&frozen, &open])?;
    lua.register_module("frozen", &frozen)?;
    let (first, second, module): (Table, Table, Table) = lua.load("all[1], all[2], require 'frozen'").eval()?;
    assert!(first == frozen && module == frozen && second != open);

    for way_back in [lua.globals().into(), lua.globals().get::<perilune::Value>("load")?] {
        let table = lua.create_sequence_from([[way_back]])?;
        assert!(table.freeze().is_err() && !table.is_frozen());
    }
    lua.globals().get::<Table>("string")?.freeze()?;
    lua.globals().get::<Table>("math")?.freeze()?;
    run(&lua, "assert(getmetatable(string) == nil and not pcall(rawset, string, 'x', 1) and math.random(1) == 1)");
    Ok(())
}

#[test]
fn a_compiled_chunk_runs_anywhere_and_shares_nothing() -> Result<()> {
    let source = "local own = 0 for _ = 1, 3000 do own = own + 1 end runs = (runs or 0) + 1 return runs, own / 2 .. ''";
    let compiled = Lua::new().load(source).compile()?;
    let (plain, sandbox) = (Lua::new(), Lua::sandboxed());
    for count in 1..=50 {
        assert_eq!(plain.load(&compiled).call::<(u32, String)>(())?, (count, "1500.0".into()));
        assert_eq!(sandbox.load(&compiled).call::<u32>(())?, 1);
        let environment = sandbox.create_table_from([("runs", count)])?;
        assert_eq!(sandbox.load(&compiled).set_environment(environment).call::<u32>(())?, count + 1);
    }
    let moon = Lua::builder().dialect(Dialect::LuaJit).build()?;
    assert_eq!(moon.load(&compiled).call::<(u32, String)>(())?, (1, "1500".into()));

    let binary = plain.load(&plain.load("return 1").into_function()?.dump(true)).compile()?;
    assert_eq!(sandbox.load(&binary).exec().unwrap_err().kind(), ErrorKind::Syntax);
    assert_eq!(plain.load(&binary).set_mode(ChunkMode::Text).exec().unwrap_err().kind(), ErrorKind::Syntax);
    assert_eq!(plain.load(&compiled).set_mode(ChunkMode::Binary).exec().unwrap_err().kind(), ErrorKind::Syntax);
    plain.load(&binary).set_mode(ChunkMode::Binary).exec()?;
    assert_eq!(plain.load("if").compile().unwrap_err().kind(), ErrorKind::Syntax);
    Ok(())
}

#[test]
fn a_state_forgets_the_compiled_chunks_that_were_dropped() -> Result<()> {
    let lua = Lua::sandboxed();
    lua.set_memory_limit(2 << 20)?;
    let source = format!("return '{}'", "x".repeat(100_000));
    (0..100).try_for_each(|_| lua.load(&lua.load(&source).compile()?).exec())
}

#[test]
fn a_scripts_string_methods_are_its_own() -> Result<()> {
    for dialect in [Dialect::Lua54, Dialect::Lua55, Dialect::LuaJit] {
        let lua = Lua::builder().sandboxed().dialect(dialect).build()?;
        let source = "local mark = ... function string:wrap() return mark .. self .. mark end
            return function(text) local last for _ = 1, 5000 do last = text:wrap() end return last end";
        let compiled = lua.load(source).compile()?;
        let [stars, bars] = ["*", "|"].map(|mark| lua.load(&compiled).call::<Function>(mark).unwrap());
        for _ in 0..20 {
            assert_eq!((stars.call::<String>("a")?, bars.call::<String>("b")?), ("*a*".into(), "|b|".into()));
        }
        let other = "assert((...)('c') == '*c*' and ('').wrap == nil and getmetatable(string) == nil)";
        lua.load(other).call::<()>(stars)?;
        run(&lua, "string.own = string.upper assert(load('return (\"a\"):own()', '', 't', {})() == 'A')");
    }
    Ok(())
}

#[test]
fn a_module_can_wait_while_it_loads_and_still_cannot_yield() -> Result<()> {
    for lua in [stressed(), Lua::sandboxed()] {
        let later = lua.create_async_function(|_, number: i32| async move {
            tokio::task::yield_now().await;
            Ok(number)
        })?;
        lua.globals().set("later", later)?;
        lua.add_module_loader(|_, name| {
            Ok(Some(Module::source(match name {
                "outer" => "return later(1) + require 'inner' + coroutine.wrap(later)(4)",
                "inner" => "return select(2, pcall(later, 2))",
                "slow" => "local stop = os.clock() + 0.5 repeat until os.clock() > stop return coroutine.isyieldable() or 'no'",
                _ => "later(0) coroutine.yield()",
            })))
        })?;
        let source = "local sum = require 'outer' coroutine.yield() return sum, select(2, pcall(require, 'yielding'))";
        let (sum, refusal): (i32, String) = block_on(lua.load(source).call_async(()))?;
        assert_eq!((sum, &*refusal), (7, "attempt to yield across a C-call boundary"));

        lua.set_slice_overrun_limit(Duration::ZERO)?;
        let slow = lua.load("return (require 'slow')").call_async::<String>(());
        assert_eq!(block_on(slow.with_time_slice(Duration::from_millis(25)))?, "no");
    }
    Ok(())
}

#[test]
fn tasks_that_load_one_module_at_once_get_one_value() -> Result<()> {
    for builder in [Lua::builder(), Lua::builder().dialect(Dialect::LuaJit), Lua::builder().sandboxed()] {
        let lua = builder.gc_stress(true).build()?;
        let later = lua.create_async_function(|_, ()| futures_util::FutureExt::map(tokio::task::yield_now(), Ok))?;
        lua.globals().set("later", later)?;
        lua.add_module_loader(|_, _| Ok(Some(Module::source("later() return {}"))))?;
        let import: Function = lua.load("function(name) return (require(name)) end").eval()?;
        let task = |name| import.call_async::<Table>(name);
        let (first, second) = block_on(futures_util::future::try_join(task("shared"), task("shared")))?;
        assert_eq!([&second, &block_on(task("shared"))?], [&first, &first]);

        assert!(futures_util::FutureExt::now_or_never(task("dropped")).is_none());
        assert_ne!(block_on(task("dropped"))?, first);
    }
    Ok(())
}

#[test]
fn only_time_on_a_processor_counts_as_cpu_time() -> Result<()> {
    let lua = Lua::sandboxed();
    lua.set_cpu_time_limit(Duration::from_millis(50))?;
    let nap = |_: &Lua, ()| {
        std::thread::sleep(Duration::from_millis(40));
        Ok(())
    };
    lua.globals().set("nap", lua.create_function(nap)?)?;
    run(&lua, "for _ = 1, 3 do nap() end");
    let error = failure(&lua, "nap() nap() while true do pcall(function() while true do end end) end");
    assert_eq!((error.kind(), error.message()), (ErrorKind::Timeout, "CPU time limit exceeded"));

    let turns = Arc::new(AtomicUsize::new(0));
    let counter = turns.clone();
    let task =
        lua.load("while true do end").exec_async().with_time_slice(Duration::from_millis(1)).with_yield(move || {
            counter.fetch_add(1, Ordering::Relaxed);
            std::future::ready(())
        });
    assert_eq!(block_on(task).unwrap_err().kind(), ErrorKind::Timeout);
    assert!(turns.load(Ordering::Relaxed) > 0);
    run(&lua, "assert(true)");
    Ok(())
}

#[test]
fn slices_that_yield_as_tokio_does_let_its_timers_run() -> Result<()> {
    let (lua, runtime) = (Lua::new(), tokio::runtime::Builder::new_current_thread().enable_time().build()?);
    let turns = Arc::new(AtomicUsize::new(0));
    let counter = turns.clone();
    let busy =
        lua.load("while true do end").exec_async().with_time_slice(Duration::from_millis(2)).with_yield(move || {
            counter.fetch_add(1, Ordering::Relaxed);
            tokio::task::yield_now()
        });
    runtime.spawn(busy);
    runtime.block_on(async { tokio::time::sleep(Duration::from_millis(4)).await });
    // Each turn takes at least its slice. Without the yield there would be 61.
    assert!(turns.load(Ordering::Relaxed) < 10);
    Ok(())
}

#[test]
fn a_script_without_a_string_library_does_not_get_that_of_the_one_that_it_interrupts() -> Result<()> {
    let lua = Lua::sandboxed();
    let source = "string = nil
        local seen = {}
        local function peek() seen.count, seen.secret = (seen.count or 0) + 1, seen.secret or ('').secret end
        local function leave_garbage() setmetatable({}, { __gc = peek }) end
        leave_garbage()
        return seen, peek";
    lua.gc_stop()?;
    let (seen, handler): (Table, Function) = lua.load(source).call(())?;
    lua.globals().set("emit", lua.create_function(move |_, ()| handler.call::<()>(()))?)?;
    run(&lua, "string.secret = 'mine' collectgarbage() emit() assert(('').secret == 'mine')");
    assert_eq!((seen.get::<u32>("count")?, seen.get::<Option<String>>("secret")?), (2, None));
    run(&lua, "string.own = string.upper assert(select(2, pcall(load('return (\"a\"):own()', '', 't', {}))) == 'A')");
    Ok(())
}

#[test]
fn a_frozen_math_still_gives_each_script_its_own_generator() -> Result<()> {
    for dialect in [Dialect::Lua54, Dialect::Lua55, Dialect::LuaJit] {
        let lua = Lua::builder().sandboxed().dialect(dialect).gc_stress(true).build()?;
        lua.globals().get::<Table>("math")?.freeze()?;
        let draw: Function = lua.load("math.randomseed(1) return function() return math.random() end").eval()?;
        let expected: f64 = lua.load("math.randomseed(1) return math.random()").eval()?;
        run(&lua, "math.randomseed(2) assert(math == require 'math' and not pcall(rawset, math, 'pi', 3))");
        assert_eq!(draw.call::<f64>(())?, expected);
    }
    Ok(())
}

#[test]
fn a_module_is_suspended_wherever_other_code_would_be() -> Result<()> {
    let lua = Lua::new();
    lua.globals().set("later", lua.create_async_function(|_, ()| async { Ok(()) })?)?;
    lua.add_module_loader(|_, name| {
        Ok(Some(Module::source(match name {
            "sorting" => {
                "local list, stop = {}, os.clock() + 0.5
                for i = 1, 3000 do list[i] = i end
                repeat table.sort(list, function(a, b) return a < b end) until os.clock() > stop"
            }
            "waiting" => "pairs(setmetatable({}, { __pairs = function() later() end }))",
            _ => "pairs(setmetatable({}, { __pairs = function() later() coroutine.yield() end }))",
        })))
    })?;
    block_on(lua.load("require 'waiting' coroutine.yield()").exec_async())?;
    let refusal = block_on(lua.load("require 'yielding'").exec_async()).unwrap_err();
    assert_eq!(refusal.message(), "attempt to yield across a C-call boundary");

    let turns = Arc::new(AtomicUsize::new(0));
    let counter = turns.clone();
    lua.set_slice_overrun_limit(Duration::from_millis(300))?;
    block_on(lua.load("require 'sorting'").exec_async().with_time_slice(Duration::from_millis(1)).with_yield(
        move || {
            counter.fetch_add(1, Ordering::Relaxed);
            std::future::ready(())
        },
    ))?;
    assert!(turns.load(Ordering::Relaxed) > 0);
    Ok(())
}

#[test]
fn the_host_gives_modules_in_every_dialect() -> Result<()> {
    for dialect in [Dialect::Lua54, Dialect::Lua55, Dialect::LuaJit, Dialect::LuaJitStrict] {
        for builder in [Lua::builder(), Lua::builder().sandboxed()] {
            let lua = builder.dialect(dialect).build()?;
            lua.add_module_loader(|_, name| Ok((name == "answer").then(|| Module::source("return 6 * 7"))))?;
            run(&lua, "assert(require 'answer' == 42 and not pcall(require, 'question'))");
        }
    }
    Ok(())
}
