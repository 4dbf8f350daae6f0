//! Samples in compiled code. By the time that it reaches a safepoint, the function that the tick fell in may have
//! returned, or may never have had a frame. So its place comes from the machine's registers and stack instead.

use super::functions::Functions;
use super::sampler::Place;
use perilune_bytecode::dialect::Naming;
use perilune_bytecode::names::called_name;
use perilune_os::timer::Ticks;
use perilune_vm::tier::{Calling, CodeLocation};
use perilune_vm::{Proto, Value, Vm};

/// How many frames inlining can have put above a compiled function's own.
const INLINED_FRAMES: usize = 10;

/// The innermost compiled code at a tick.
pub struct CompiledTick {
    location: CodeLocation,
    /// Where its machine frame starts among the tick's stack words.
    frame: usize,
    /// The address of the leaf that it had called.
    pub leaf: Option<usize>,
}

fn caller_at(vm: &Vm, ticks: &Ticks, index: usize) -> Option<CompiledTick> {
    let location = vm.jit()?.locate(ticks.stack.get(index)?.checked_sub(1)?)?;
    let leaf = if let Calling::Leaf(address) = location.calling { Some(address) } else { None };
    Some(CompiledTick { location, frame: index + 1, leaf })
}

impl CompiledTick {
    /// The tick fell in compiled code itself.
    pub fn running(vm: &Vm, ticks: &Ticks) -> Option<CompiledTick> {
        Some(CompiledTick { location: vm.jit()?.locate(ticks.program_counter)?, frame: 0, leaf: None })
    }

    /// The tick fell in a part of the runtime that compiled code had called. The frames between cannot be unwound
    /// here, so the first return address counts, though on rare occasions it is a stale one.
    pub fn helping(vm: &Vm, ticks: &Ticks) -> Option<CompiledTick> {
        let mut callers = (0..ticks.stack.len()).filter_map(|index| caller_at(vm, ticks, index));
        callers.find(|caller| matches!(caller.location.calling, Calling::Leaf(_) | Calling::Helper))
    }

    /// Puts the frames of the tick in place of those that `stack` has from the same compiled function up.
    pub fn correct(self, stack: &mut Vec<Place>, functions: &mut Functions, vm: &mut Vm, ticks: &Ticks) {
        let mut frames: Vec<(Proto, usize)> = Vec::new();
        let (leaf, mut current, mut replaced) = (self.leaf, Some(self), 0);
        while let Some(CompiledTick { location, frame, .. }) = current {
            frames.extend(location.frames);
            let outermost = functions.lua(vm, frames[frames.len() - 1].0, Value::NIL, || None);
            if let Some(index) = stack.iter().take(INLINED_FRAMES).position(|place| place.function == outermost) {
                replaced = index + 1;
                break;
            }
            // In a prologue or an epilogue the machine frame is not there.
            current = caller_at(vm, ticks, frame + location.frame_words).or_else(|| caller_at(vm, ticks, frame));
        }
        let called_by = |index: usize| {
            frames.get(index).and_then(|&(caller, pc)| called_name(&caller.bytecode, pc, Naming::Careful))
        };
        let leaf = leaf.map(|address| Place { function: functions.leaf(vm, address, || called_by(0)), line: 0 });
        let places = frames.iter().enumerate().map(|(index, &(proto, pc))| Place {
            function: functions.lua(vm, proto, Value::NIL, || called_by(index + 1)),
            line: proto.bytecode.line_at(pc).unwrap_or(0),
        });
        stack.splice(..replaced, leaf.into_iter().chain(places));
    }
}
