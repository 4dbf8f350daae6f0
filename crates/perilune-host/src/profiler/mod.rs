//! The sampling profiler.
//!
//! A timer's signal notes the machine's registers and interrupts the state. The state offers its stack before the
//! running function changes, and `sampler` joins the two into a sample. `profile` adds samples up, and `lua` passes
//! them to a script. For a profile of wall time, `waits` counts the time in which that timer stands still.

mod compiled;
#[cfg(feature = "flamegraph")]
mod flamegraph;
mod functions;
mod lua;
#[warn(missing_docs)]
mod profile;
mod report;
mod sampler;
mod waits;

pub use lua::open as open_module;
pub use profile::{Activity, HotFunction, HotLine, Profile};
pub use report::Layout;

use perilune_vm::Vm;
use perilune_vm::debug::Spender;
use sampler::Sampler;
use std::cell::RefCell;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// The time that a profile divides up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Clock {
    /// That in which the thread runs.
    #[default]
    Cpu,
    /// That, and the time in which it waits.
    Wall,
}

/// The profile that a state is recording. It can be read even while the state is in use.
#[derive(Clone)]
pub struct Recording(Arc<Mutex<Option<(Sampler, Profile)>>>);

/// Stops the timer before the state goes.
#[derive(Default)]
struct Current(RefCell<Option<Recording>>);

impl Drop for Current {
    fn drop(&mut self) {
        self.0.take().and_then(Recording::finish);
    }
}

impl Recording {
    /// Samples the state after each `interval` of this thread's CPU time, in place of any earlier recording.
    pub fn start(vm: &mut Vm, interval: Duration) -> io::Result<Recording> {
        Recording::start_on(vm, Clock::Cpu, interval)
    }

    /// Like [`Recording::start`], on either clock.
    pub fn start_on(vm: &mut Vm, clock: Clock, interval: Duration) -> io::Result<Recording> {
        Recording::stop(vm);
        // SAFETY: `Current` drops the sampler with the state.
        let sampler = unsafe { Sampler::start(vm, clock, interval) }?;
        let recording = Recording(Arc::new(Mutex::new(Some((sampler, Profile::default())))));
        vm.attachment::<Current>().0.replace(Some(recording.clone()));
        Ok(recording)
    }

    pub fn stop(vm: &mut Vm) -> Option<Profile> {
        vm.attachment::<Current>().0.take()?.finish()
    }

    /// Gives the profile, unless that was done before.
    pub fn finish(self) -> Option<Profile> {
        let (sampler, profile) = self.0.lock().unwrap().take()?;
        let (cpu_time, wall_time) = (sampler.elapsed(), sampler.wall_time());
        Some(Profile { cpu_time, wall_time, functions: sampler.functions.into_list(), ..profile })
    }
}

fn observe(vm: &mut Vm, spender: Spender) {
    if let Some(recording) = &*vm.attachment::<Current>().0.borrow()
        && let Some((sampler, profile)) = &mut *recording.0.lock().unwrap()
    {
        sampler.take(vm, spender).into_iter().for_each(|sample| profile.add(sample));
        sampler.take_wait(vm, spender).into_iter().for_each(|sample| profile.add(sample));
    }
    lua::observe(vm, spender);
}
