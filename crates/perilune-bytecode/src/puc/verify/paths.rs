//! Follows every path through a function, to check each instruction against its frame. The other checks have passed.
//!
//! A block is walked again only when a register joins or leaves one of its frame's sets, which bounds the work by a
//! constant times the size of the code. Compiled code settles in a pass or two.

use std::collections::BTreeSet;

use super::Result;
use super::flow::successors;
use super::frame::Frame;
use super::registers::Registers;
use crate::Prototype;

pub(super) fn check(function: &Prototype, loops_close: bool) -> Result {
    let code = &function.code[..];
    let captured_by = |child: &Prototype| {
        let captured = child.upvalues.iter().filter(|upvalue| upvalue.in_stack);
        captured.fold(Registers::NONE, |set, upvalue| set | Registers::one(upvalue.index.into()))
    };
    let captures: Vec<_> = function.children.iter().map(|child| captured_by(child)).collect();

    let targets = code.iter().enumerate().filter_map(|(pc, &instruction)| successors(instruction, pc).1);
    let mut starts: Vec<usize> = targets.chain([0]).collect();
    starts.sort_unstable();
    starts.dedup();
    let mut entries = vec![None; starts.len()];
    entries[0] = Some(Frame::at_entry(function.param_count));

    // Taking the earliest block first lets forward paths meet before their successor is walked.
    let mut pending = BTreeSet::from([0]);
    while let Some(block) = pending.pop_first() {
        let mut frame = entries[block].expect("a pending block has been reached");
        let mut reach = |block: usize, frame: Frame| {
            let merged = Some(entries[block].map_or(frame, |known| frame.merge(known)));
            if std::mem::replace(&mut entries[block], merged) != merged {
                pending.insert(block);
            }
        };
        for (pc, &instruction) in code.iter().enumerate().skip(starts[block]) {
            if starts.get(block + 1) == Some(&pc) {
                reach(block + 1, frame);
                break;
            }
            let after = frame.step(code, pc, &captures, loops_close)?;
            let (goes_on, target) = successors(instruction, pc);
            if let Some(target) = target {
                reach(starts.partition_point(|&start| start < target), after.jumped);
            }
            if !goes_on {
                break;
            }
            frame = after.next;
        }
    }
    Ok(())
}
