//! The runtime's part of the checking mode. A false fact is a fault of the JIT, and ends the process.

use crate::code::Code;
use crate::{Engine, log};
use perilune_vm::Vm;
use perilune_vm::tier::CodeId;

#[cold]
pub(super) fn report_false_claim(code: &Code, exit: usize) -> ! {
    let (claim, (_, snapshot)) = (code.exits.claim(exit).expect("such an exit has a claim"), code.exits.get(exit));
    let line = snapshot.proto.bytecode.line_at(snapshot.pc as usize).unwrap_or(0);
    panic!("false fact in {}, at line {line}: {claim}", log::title(code));
}

pub extern "C" fn check_assumptions(vm: &mut Vm, code: u64) {
    let code = Engine::of(vm).expect("only a JIT makes compiled code").code(CodeId(code));
    if let Some(broken) = code.assumptions.iter().find(|assumption| !assumption.holds(vm)) {
        panic!("false fact in {}: it assumes that {}", log::title(&code), broken.describe());
    }
}
