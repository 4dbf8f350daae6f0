//! From a timer's ticks and a state's frames to a sample.

use super::compiled::CompiledTick;
use super::functions::{FunctionId, Functions};
use super::waits::{Intervals, WaitWatch};
use super::{Activity, Clock};
use perilune_bytecode::dialect::Naming;
use perilune_bytecode::names::called_name;
use perilune_os::library::is_generated_code;
use perilune_os::timer::{Ticks, Timer};
use perilune_vm::call::LinkKind;
use perilune_vm::debug::{Frame, Spender};
use perilune_vm::interrupt::Reason;
use perilune_vm::{Native, Thread, Vm};
use std::io;
use std::time::Duration;

/// Of a deeper stack, the outer frames are left out, which bounds the cost of a sample.
const MAX_DEPTH: usize = 128;
/// The thread that looks for waits wakes no more often.
const MIN_WALL_INTERVAL: Duration = Duration::from_micros(100);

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
    wall: Option<WallClock>,
    pub functions: Functions,
}

/// Ticks may come more slowly than they were asked to. Beside waits, each must count for the time that it stands for.
struct WallClock {
    waits: WaitWatch,
    running: Intervals,
    interval: Duration,
}

impl Sampler {
    /// # Safety
    /// The sampler is dropped before the state.
    pub unsafe fn start(vm: &mut Vm, clock: Clock, interval: Duration) -> io::Result<Sampler> {
        vm.handlers.sample_observer = Some(super::observe);
        // SAFETY: the caller's promise. Raising an interrupt only stores to atomics.
        let timer = unsafe { Timer::start(vm.interrupts(), |interrupts| interrupts.raise(Reason::Sample), interval) }?;
        let interval = interval.max(MIN_WALL_INTERVAL);
        // SAFETY: the caller's promise.
        let waits = (clock == Clock::Wall).then(|| unsafe { WaitWatch::start(vm, interval, timer.stopwatch()) });
        let wall = waits.transpose()?.map(|waits| WallClock { waits, running: Intervals::default(), interval });
        Ok(Sampler { timer, wall, functions: Functions::default() })
    }

    pub fn wall_time(&self) -> Option<Duration> {
        self.wall.as_ref().map(|wall| wall.waits.elapsed())
    }

    pub fn elapsed(&self) -> Duration {
        self.timer.elapsed()
    }

    /// Charges the ticks since the last call. Those that fell in the host's own code are dropped.
    pub fn take(&mut self, vm: &mut Vm, spender: Spender) -> Option<Sample> {
        let ticks = self.timer.take()?;
        let count = match &mut self.wall {
            Some(wall) => Some(wall.running.advance_to(self.timer.elapsed(), wall.interval)).filter(|&it| it > 0)?,
            None => ticks.count,
        };
        let skipped = usize::from(spender == Spender::Caller);
        let frame = vm.thread().frames().nth(skipped)?;
        let mut stack = walk(&mut self.functions, vm, vm.thread(), skipped, MAX_DEPTH);
        let activity = match spender {
            Spender::Collector => Activity::Collector,
            Spender::Compiler => Activity::Compiler,
            Spender::Leaf(native) => {
                stack.insert(0, self.leaf_place(vm, frame, native));
                Activity::Library
            }
            _ => self.settle(vm, spender, frame, &ticks, &mut stack),
        };
        Some(Sample { stack, activity, count })
    }

    /// Charges the waiting since the last call, on the wall clock. That in the host's own code is dropped.
    pub fn take_wait(&mut self, vm: &mut Vm, spender: Spender) -> Option<Sample> {
        let count = Some(self.wall.as_ref()?.waits.take()).filter(|&count| count > 0)?;
        let skipped = usize::from(spender == Spender::Caller);
        let frame = vm.thread().frames().nth(skipped)?;
        let mut stack = walk(&mut self.functions, vm, vm.thread(), skipped, MAX_DEPTH);
        if let Spender::Leaf(native) = spender {
            stack.insert(0, self.leaf_place(vm, frame, native));
        }
        Some(Sample { stack, activity: Activity::Waiting, count })
    }

    fn leaf_place(&mut self, vm: &mut Vm, caller: Frame, native: Native) -> Place {
        let name = || called_name(&caller.function().as_closure()?.proto.bytecode, caller.pc(), Naming::Careful);
        Place { function: self.functions.native(vm, native, name), line: 0 }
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
