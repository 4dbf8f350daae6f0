//! Replaces each operation at Lua's level with the one instruction that does it. The builder has already shared and
//! hoisted what those need, such as the address of an array, so nothing is added or moved here.

use crate::ir::{Address, Cond, Graph, Inst, Node, Op, Part};
use crate::runtime::effects;

pub fn lower(graph: &mut Graph) {
    graph.insts.iter_mut().for_each(|inst| inst.op = lowered(inst));
}

fn lowered(inst: &Inst) -> Op {
    match inst.op {
        Op::Read(part) => Op::Load(address(part, inst.args[1])),
        Op::Write(part) => Op::Store(address(part, inst.args[1])),
        Op::Guard(cond, exit) => Op::Guard(condition(cond), exit),
        Op::Branch(cond, yes, no) => Op::Branch(condition(cond), yes, no),
        Op::Select(cond) => Op::Select(condition(cond)),
        Op::NewClosure | Op::CloseUpvalues => {
            Op::Call { address: effects::behind(inst.op).address(), has_effects: true }
        }
        Op::CallProtected { shift } => Op::CallRuntime { address: effects::behind(inst.op).address(), shift },
        op => op,
    }
}

fn address(part: Part, index: Node) -> Address {
    if index == Node::ZERO { Address { shift: 0, ..part.address() } } else { part.address() }
}

/// A key under 1 wraps round to a position that no array has.
fn condition(cond: Cond) -> Cond {
    match cond {
        Cond::InBounds => Cond::Above,
        Cond::OutOfBounds => Cond::BelowEq,
        _ => cond,
    }
}
