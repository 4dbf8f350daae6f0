//! Which tests of the bytecode are branches of the source.

use perilune_bytecode::Prototype;
use perilune_bytecode::instruction::{Operation, Source};

/// Whether the instruction at `pc` is a test that chooses between two paths. One that only makes a boolean, as in
/// `return a < b`, does not. Nor does one with an empty block.
pub fn is_branch(function: &Prototype, pc: usize) -> bool {
    let instruction = function.instruction(pc);
    let Operation::Test { target, .. } = instruction.operation else { return false };
    let (first, second) = (instruction.next.min(target), instruction.next.max(target));
    let way = function.instruction(first);
    let loads_false = matches!(way.operation, Operation::Load { source: Source::Boolean(false), .. });
    first != second && !(loads_false && second == first + 1 && way.next == second + 1)
}
