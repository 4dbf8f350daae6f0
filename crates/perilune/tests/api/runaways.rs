//! Each runaway script is stopped by its limit, and leaves the state usable.

#[path = "../runaways/mod.rs"]
mod suite;

use std::time::Duration;
use suite::Limit;

#[test]
fn every_runaway_is_stopped() {
    for jit in [false, true] {
        for runaway in suite::all() {
            let lua = perilune::Lua::builder().jit(jit).build().unwrap();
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
