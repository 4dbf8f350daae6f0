//! The sampling profiler: see [`Lua::start_profiler`].

pub use perilune_host::profiler::{Activity, HotFunction, HotLine, Profile};

use crate::{Lua, Result};
use perilune_host::profiler::Recording;
use std::time::Duration;

impl Lua {
    /// Starts sampling the state after each `interval` of the calling thread's CPU time, dropping any earlier samples.
    ///
    /// ```
    /// let lua = perilune::Lua::new();
    /// lua.start_profiler(std::time::Duration::from_millis(1))?;
    /// lua.load("local stop = os.clock() + 0.1 repeat until os.clock() > stop").exec()?;
    /// assert!(lua.stop_profiler().is_some_and(|profile| profile.cpu_time().as_millis() > 0));
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn start_profiler(&self, interval: Duration) -> Result<()> {
        self.enter(|context| Ok(context.with_vm(|vm| Recording::start(vm, interval)).map(drop)?))
    }

    /// Stops sampling, and gives the profile. Nothing if the profiler was not running, or the state has closed.
    pub fn stop_profiler(&self) -> Option<Profile> {
        self.enter(|context| Ok(context.with_vm(Recording::stop))).ok()?
    }
}
