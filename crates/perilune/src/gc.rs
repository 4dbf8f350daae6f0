//! The collector, as the host controls it.

use crate::{Error, Lua, Result};
use perilune_stdlib::base::gc::{Answer, Request, serve};

/// How the collector works, with its parameters. See [`Lua::gc_set_mode`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GcMode {
    /// Each collection covers the whole heap, in steps.
    Incremental(GcIncParams),
    /// Most collections cover only young objects.
    Generational(GcGenParams),
}

macro_rules! parameters {
    ($name:ident $mode:literal: $($field:ident $meaning:literal)*) => {
        #[doc = concat!("The parameters of `collectgarbage(\"", $mode, "\")`. One that is not set keeps its value.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct $name {
            $(#[doc = $meaning] pub $field: Option<i32>,)*
        }

        impl $name {
            $(
                #[doc = $meaning]
                #[must_use]
                pub fn $field(self, value: i32) -> $name {
                    $name { $field: Some(value), ..self }
                }
            )*
        }
    };
}

parameters! { GcIncParams "incremental":
    pause "The size at which a collection starts, in percent of what the last one left."
    step_multiplier "The speed of marking, in percent of that of allocation."
    step_size "The logarithm of the bytes that an explicit step stands for."
}

parameters! { GcGenParams "generational":
    minor_multiplier "The most that young objects may be of a large heap, in percent."
    major_multiplier "How much old objects may grow before a whole collection, in percent."
}

impl Lua {
    /// The bytes that the state's objects take, garbage included. This is what the memory limit applies to.
    pub fn used_memory(&self) -> Result<usize> {
        self.enter(|context| Ok(context.with_vm(|vm| vm.memory_used())))
    }

    /// Collects all garbage, and runs its finalizers. The memory that this frees goes back to the system, so call it
    /// before a state rests.
    pub fn gc_collect(&self) -> Result<()> {
        self.enter(|context| {
            context.state().compiled.forget_dropped();
            self.collector(|vm| vm.collect_and_shrink())
        })
    }

    /// Does a little of the collector's work, as `collectgarbage("step")` does. Tells whether that ended a cycle.
    pub fn gc_step(&self) -> Result<bool> {
        self.collector(|vm| vm.gc_step(0))
    }

    /// Stops collecting by itself, except when memory runs out.
    pub fn gc_stop(&self) -> Result<()> {
        self.collector(|vm| vm.set_gc_running(false))
    }

    /// Undoes [`Lua::gc_stop`].
    pub fn gc_restart(&self) -> Result<()> {
        self.collector(|vm| vm.set_gc_running(true))
    }

    /// Whether the state collects by itself.
    pub fn gc_is_running(&self) -> bool {
        self.enter(|context| Ok(context.with_vm(|vm| vm.collector.is_running()))).unwrap_or(false)
    }

    /// Changes the mode as `collectgarbage` does, and returns the one before, without its parameters. A new state
    /// reports the incremental mode, yet has collections of young objects until that mode is asked for.
    pub fn gc_set_mode(&self, mode: GcMode) -> GcMode {
        let request = match mode {
            GcMode::Incremental(given) => Request::Incremental {
                pause: given.pause.unwrap_or(0),
                step_multiplier: given.step_multiplier.unwrap_or(0),
                step_size: given.step_size.unwrap_or(0),
            },
            GcMode::Generational(given) => Request::Generational {
                minor_multiplier: given.minor_multiplier.unwrap_or(0),
                major_multiplier: given.major_multiplier.unwrap_or(0),
            },
        };
        match self.collector(|vm| serve(vm, request)) {
            Ok(Some(Answer::PreviousMode(perilune_vm::GcMode::Generational))) => {
                GcMode::Generational(Default::default())
            }
            _ => GcMode::Incremental(Default::default()),
        }
    }

    fn collector<T>(&self, request: impl FnOnce(&mut perilune_vm::Vm) -> T) -> Result<T> {
        self.enter(|context| {
            if context.with_vm(|vm| vm.is_finalizing()) {
                return Err(Error::runtime("the collector cannot be used inside a finalizer"));
            }
            let answer = context.with_vm(request);
            context.check_not_stopped().map(|()| answer)
        })
    }
}
