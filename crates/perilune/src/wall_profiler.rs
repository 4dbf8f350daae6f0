//! The sampling profiler, on wall time.

use crate::{Lua, Result};
use perilune_host::profiler::{Clock, Recording};
use std::time::Duration;

impl Lua {
    /// Like [`Lua::start_profiler`], but also samples the time that the calling thread spends waiting within a call.
    ///
    /// ```
    /// use {perilune::profiler::Activity, std::time::Duration};
    ///
    /// let lua = perilune::Lua::new();
    /// let nap = lua.create_function(|_, ()| Ok(std::thread::sleep(Duration::from_millis(200))))?;
    /// lua.start_wall_profiler(Duration::from_millis(1))?;
    /// lua.load("local nap = ... nap()").call::<()>(nap)?;
    /// assert!(lua.stop_profiler().is_some_and(|profile| profile.samples_in(Activity::Waiting) > 0));
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn start_wall_profiler(&self, interval: Duration) -> Result<()> {
        self.enter(|context| Ok(context.with_vm(|vm| Recording::start_on(vm, Clock::Wall, interval)).map(drop)?))
    }
}
