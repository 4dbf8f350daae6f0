//! Each runaway script is stopped by its limit, and leaves the state usable.

#[path = "../runaways/mod.rs"]
mod suite;

use perilune::{Dialect, Lua};
use std::collections::BTreeSet;
use std::time::Duration;
use suite::Limit;
use suite::largest_calls::{Outcome, Scale, sweep};

#[test]
fn every_runaway_is_stopped() {
    for (jit, dialect) in [(false, Dialect::Lua54), (true, Dialect::Lua54), (true, Dialect::Lua55)] {
        // Lua 5.5 ends that one with an error of its own.
        for runaway in suite::all().filter(|it| dialect != Dialect::Lua55 || it.name != "chain of __call") {
            let lua = Lua::builder().jit(jit).dialect(dialect).build().unwrap();
            lua.set_memory_limit(if runaway.limit == Limit::Memory { 4 << 20 } else { suite::AMPLE_MEMORY }).unwrap();
            let patience = if runaway.limit == Limit::Time { 30 } else { 120_000 };
            lua.set_time_limit(Duration::from_millis(patience)).unwrap();
            let error = lua.load(runaway.source).exec().expect_err(runaway.name);
            assert_eq!(error.kind(), runaway.limit.error_kind(), "{}: {error}", runaway.name);

            lua.set_time_limit(Duration::from_secs(120)).unwrap();
            let afterwards = lua.load("local t = {} for i = 1, 1000 do t[i] = tostring(i) end return #t").eval::<i32>();
            assert_eq!(afterwards.expect(runaway.name), 1000);
            lua.set_time_limit(Duration::from_millis(5)).unwrap();
        }
    }
}

/// At this scale a pass over one argument takes milliseconds, and a pass for each argument many seconds.
#[test]
fn every_library_function_heeds_its_deadline() {
    library_heeds_deadlines(Dialect::Lua54);
}

#[test]
fn so_does_every_function_of_lua_55() {
    library_heeds_deadlines(Dialect::Lua55);
}

fn library_heeds_deadlines(dialect: Dialect) {
    const PATIENCE: Duration = Duration::from_secs(1);
    let scale = Scale { memory: 16 << 20, size: 1 << 20, count: 1 << 14, time: Duration::from_millis(1) };
    let (mut called, mut stopped) = (BTreeSet::new(), BTreeSet::new());
    let check = |outcome: Outcome| {
        assert!(outcome.overrun < PATIENCE, "{}({}) was not stopped", outcome.function, outcome.arguments);
        called.insert(outcome.function.to_owned());
        stopped.extend(outcome.was_stopped.then(|| outcome.function.to_owned()));
    };
    let lua = Lua::builder().dialect(dialect).build().unwrap();
    crate::run(&lua, "warn '@off'");
    sweep(lua, &scale, "", check).unwrap();
    assert!(called.len() > 150 && called.contains("buffer:putf") && called.contains("vector:dot"), "{called:?}");
    assert!(["string.format", "table.unpack", "os.date"].iter().all(|&name| stopped.contains(name)), "{stopped:?}");
}
