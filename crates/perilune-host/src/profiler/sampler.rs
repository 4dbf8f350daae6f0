//! From a timer's ticks and a state's frames to a sample.

use super::Activity;
use super::compiled::CompiledTick;
use super::functions::{FunctionId, Functions};
use perilune_bytecode::dialect::Naming;
use perilune_bytecode::names::called_name;
use perilune_os::library::is_generated_code;
use perilune_os::timer::{Ticks, Timer};
use perilune_vm::call::LinkKind;
use perilune_vm::debug::{Frame, Spender};
use perilune_vm::interrupt::Reason;
use perilune_vm::{Thread, Vm};
use std::io;
use std::time::Duration;

/// Of a deeper stack, the outer frames are left out, which bounds the cost of a sample.
const MAX_DEPTH: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub function: FunctionId,
    /// Zero if there is none.
    pub line: u32,
}

pub struct Sample {
    /// Innermost first.
    pub stack: Vec<Place>,
    pub activity: Activity,
    pub count: u32,
}

impl Sample {
    pub const MOST_BYTES: usize = size_of::<Sample>() + MAX_DEPTH * size_of::<Place>();
}

pub struct Sampler {
    timer: Timer,
    pub functions: Functions,
}

impl Sampler {
    /// # Safety
    /// The sampler is dropped before the state.
    pub unsafe fn start(vm: &mut Vm, interval: Duration) -> io::Result<Sampler> {
        vm.handlers.sample_observer = Some(super::observe);
        // SAFETY: the caller's promise. Raising an interrupt only stores to atomics.
        let timer = unsafe { Timer::start(vm.interrupts(), |interrupts| interrupts.raise(Reason::Sample), interval) }?;
        Ok(Sampler { timer, functions: Functions::default() })
    }

    pub fn elapsed(&self) -> Duration {
        self.timer.elapsed()
    }

    /// Charges the ticks since the last call. Those that fell in the host's own code are dropped.
    pub fn take(&mut self, vm: &mut Vm, spender: Spender) -> Option<Sample> {
        let ticks = self.timer.take()?;
        let skipped = usize::from(spender == Spender::Caller);
        let frame = vm.thread().frames().nth(skipped)?;
        let mut stack = walk(&mut self.functions, vm, vm.thread(), skipped, MAX_DEPTH);
        let activity = match spender {
            Spender::Collector => Activity::Collector,
            Spender::Compiler => Activity::Compiler,
            Spender::Leaf(native) => {
                let name = || called_name(&frame.function().as_closure()?.proto.bytecode, frame.pc(), Naming::Careful);
                stack.insert(0, Place { function: self.functions.native(vm, native, name), line: 0 });
                Activity::Library
            }
            _ => self.settle(vm, spender, frame, &ticks, &mut stack),
        };
        Some(Sample { stack, activity, count: ticks.count })
    }

    /// Finds what `frame`, the first of `stack`, was doing at the tick, and corrects the stack to match.
    fn settle(
        &mut self,
        vm: &mut Vm,
        spender: Spender,
        frame: Frame,
        ticks: &Ticks,
        stack: &mut Vec<Place>,
    ) -> Activity {
        let was_compiled = spender == Spender::CompiledFrame
            || (spender == Spender::Caller && (vm.thread().base() - 1).link().kind() == LinkKind::Compiled);
        let compiled = match (CompiledTick::running(vm, ticks), interpreted_line(frame, ticks)) {
            (Some(running), _) => Some(running),
            _ if frame.function().as_native().is_some() => return Activity::Library,
            (_, Some(line)) if !was_compiled => {
                stack[0].line = line;
                return Activity::Interpreter;
            }
            _ => CompiledTick::helping(vm, ticks),
        };
        let Some(compiled) = compiled else {
            // The code may have been thrown away since.
            let is_compiled = spender == Spender::CompiledFrame || is_generated_code(ticks.program_counter);
            return if is_compiled { Activity::CompiledCode } else { Activity::Interpreter };
        };
        let activity = if compiled.leaf.is_some() { Activity::Library } else { Activity::CompiledCode };
        compiled.correct(stack, &mut self.functions, vm, ticks);
        activity
    }
}

/// The frames of a thread from `level` on, innermost first. The native at the bottom of a program is left out.
pub fn walk(functions: &mut Functions, vm: &mut Vm, thread: Thread, level: usize, depth: usize) -> Vec<Place> {
    let place = |frame: Frame| {
        let (value, name) = (frame.function(), || frame.name());
        let function = match value.as_closure() {
            Some(closure) => functions.lua(vm, closure.proto, value, name),
            None => functions.native(vm, value.as_native()?, name),
        };
        Some(Place { function, line: frame.line().unwrap_or(0) })
    };
    let mut stack: Vec<Place> = thread.frames().skip(level).take(depth).filter_map(place).collect();
    if let [_, .., last] = stack[..]
        && let function = functions.get(last.function)
        && function.source.is_none()
        && function.name.is_none()
    {
        stack.pop();
    }
    stack
}

/// The interpreter stores its position only now and then. At the tick it was in a register, or a helper had saved it.
fn interpreted_line(frame: Frame, ticks: &Ticks) -> Option<u32> {
    let proto = frame.function().as_closure()?.proto;
    let code = proto.code()?;
    let words = ticks.registers.iter().chain(&ticks.stack);
    // The start of the code is also kept, to compute positions from.
    proto.bytecode.line_at(words.filter_map(|&word| code.instruction_at(word)).find(|&pc| pc > 0)?)
}
