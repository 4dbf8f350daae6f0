//! Steps. Each sets traps all through the functions in which it can end, and no others.

use perilune_vm::call::CoroutineStatus;
use perilune_vm::debug::Frame;
use perilune_vm::{Proto, Thread, Value, Vm};
use std::collections::HashSet;

/// How far a step goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// To the next line that runs, in any function or coroutine.
    Into,
    /// To the next line of this function, or its caller. A yield is a call like any other.
    Over,
    /// To the caller. From the body of a coroutine, to its resumer.
    Out,
}

/// How a stopped program goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resume {
    /// Until something stops it.
    Continue,
    /// By a step of the thread with this identifier.
    Step(Stride, u64),
}

/// The registry's key for the thread of the step under way, which keeps that alive.
const STEPPING_THREAD: &str = "perilune.debugger.step";

pub struct Step {
    stride: Stride,
    thread: Thread,
    frame: u32,
    /// The address of the frame's function, since a tail call keeps the frame.
    function: usize,
    line: Option<u32>,
    /// The latest instruction of the frame, to tell when a loop has turned.
    pc: usize,
    ends_at_yield: bool,
    /// The addresses of the functions that have frames under the step's.
    waiting: HashSet<usize>,
}

fn lua_frames(thread: Thread) -> impl Iterator<Item = (Frame, Proto)> {
    thread.frames().filter_map(|frame| Some((frame, frame.function().as_closure()?.proto)))
}

impl Step {
    /// Nothing if the thread has no Lua function, or there is no memory.
    pub fn begin(vm: &mut Vm, stride: Stride, thread: Thread) -> Option<Step> {
        let (frame, proto) = lua_frames(thread).next()?;
        vm.protect(|vm| vm.raw_set_field(vm.registry(), STEPPING_THREAD, thread)).ok()?;
        let mut others = vm.threads_with_frames();
        others.retain(|&other| other != thread && vm.coroutine_status(other) == CoroutineStatus::Normal);
        let own = lua_frames(thread).skip((stride == Stride::Out).into());
        Some(Step {
            stride,
            thread,
            frame: frame.id(),
            function: proto.address(),
            line: frame.line(),
            pc: frame.pc(),
            ends_at_yield: stride == Stride::Out && lua_frames(thread).nth(1).is_none(),
            waiting: own.chain(others.into_iter().flat_map(lua_frames)).map(|(_, proto)| proto.address()).collect(),
        })
    }

    pub fn end(self, vm: &mut Vm) {
        let _ = vm.protect(|vm| vm.raw_set_field(vm.registry(), STEPPING_THREAD, Value::NIL));
    }

    /// A script can take the thread out of the registry, so it is used only as found there.
    fn status(&self, vm: &mut Vm) -> CoroutineStatus {
        let rooted = vm.protect(|vm| vm.raw_get_field(vm.registry(), STEPPING_THREAD)).ok().and_then(Value::as_thread);
        rooted.filter(|&it| it == self.thread).map_or(CoroutineStatus::Dead, |thread| vm.coroutine_status(thread))
    }

    pub fn may_end_in(&self, proto: Proto) -> bool {
        proto.bytecode.line_at(0).is_some() && (self.stride == Stride::Into || self.waiting.contains(&proto.address()))
    }

    /// Whether the step ends at the instruction that the current `frame` is about to run.
    pub fn ends_at(&mut self, vm: &mut Vm, frame: Frame, proto: Proto) -> bool {
        if vm.thread() != self.thread {
            return self.stride == Stride::Into
                || match self.status(vm) {
                    CoroutineStatus::Dead => true,
                    CoroutineStatus::Suspended => self.ends_at_yield,
                    _ => false,
                };
        }
        if frame.id() != self.frame {
            return frame.id() < self.frame || self.stride == Stride::Into;
        }
        let has_turned = frame.pc() <= std::mem::replace(&mut self.pc, frame.pc());
        self.stride != Stride::Out && (has_turned || frame.line() != self.line || proto.address() != self.function)
    }
}
