//! The checking mode: code that verifies what the builder holds to be true.
//!
//! After each call that has effects, every known load and lookup is made again and compared. After each safepoint, and
//! each instruction that called or stored, so are the registers' slots and the code's assumptions. The checks teach
//! the builder nothing, so the rest of the code is what it would be without them.

use super::emit::{Key, Place};
use super::{Allocation, Builder};
use crate::bits::Bits;
use crate::ir::{Claim, Class, Cond, Exit, ExitId, Held, IntOp, Node, Op, Reason, Snapshot, UnaryOp};
use crate::runtime::effects;
use perilune_vm::Tag;
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::OBJECT_FLAGS;
use perilune_vm::object::flag;
use perilune_vm::tier::CodeId;

pub struct Checker {
    code: CodeId,
    /// How many of the graph's nodes are checks.
    nodes: usize,
}

impl Checker {
    pub fn new(code: CodeId) -> Checker {
        Checker { code, nodes: 0 }
    }
}

/// One place at which facts are checked.
#[derive(Clone, Copy)]
struct Checkpoint {
    after: &'static str,
    /// It only names the instruction, since nothing goes on after a failed check.
    snapshot: u32,
}

impl Builder<'_> {
    /// The size of the graph without its checks.
    pub(super) fn node_count(&self) -> usize {
        self.ir.graph.insts.len() - self.checker.as_ref().map_or(0, |checker| checker.nodes)
    }

    #[inline]
    pub(super) fn check_facts(&mut self, after: &'static str) {
        if self.checker.is_some() {
            self.add_checks(after, Self::check_heap);
        }
    }

    /// Between instructions.
    #[inline]
    pub(super) fn check_everything(&mut self, after: &'static str) {
        self.ir.knowledge.is_unchecked = false;
        if let Some(Checker { code, .. }) = self.checker {
            self.add_checks(after, |builder, at| {
                let op = Op::Call { address: effects::CHECK_ASSUMPTIONS.address(), has_effects: true };
                let code = builder.ir.int(code.0 as i64);
                builder.ir.append(op, Class::None, &[Node::VM, code]);
                builder.check_slots(at);
                builder.check_heap(at);
            });
        }
    }

    #[cold]
    fn add_checks(&mut self, after: &'static str, add: impl FnOnce(&mut Self, Checkpoint)) {
        let (proto, pc, before) = (self.frame.proto, self.frame.pc as u32, self.ir.graph.insts.len());
        let snapshot =
            Snapshot { uncounted: 0, proto, pc, base: 1, top: (1, Node::ZERO), slots: [].into(), tables: [].into() };
        self.ir.graph.snapshots.push(snapshot);
        add(self, Checkpoint { after, snapshot: self.ir.graph.snapshots.len() as u32 - 1 });
        self.checker.as_mut().expect("this is the checking mode").nodes += self.ir.graph.insts.len() - before;
    }

    fn claim(&mut self, at: Checkpoint, held: Held, left: Node, cond: Cond, right: Node) {
        let [left, right] = [left, right].map(|node| match self.ir.graph[node].class {
            Class::Float => self.ir.append(Op::Unary(UnaryOp::FloatToBits), Class::Int, &[node]),
            _ => node,
        });
        let exit = ExitId(self.ir.graph.exits.len() as u32);
        self.ir.graph.exits.push(Exit { reason: Reason::Refuted, snapshot: at.snapshot });
        self.ir.graph.claims.push((exit, Claim { held, after: at.after }));
        self.ir.append(Op::Guard(cond, exit), Class::None, &[left, right]);
    }

    /// Claims that two payloads are the same, unless `tag` is one that has none.
    fn claim_payload(&mut self, at: Checkpoint, held: Held, tag: Node, actual: Node, expected: Node) {
        let last_without = self.ir.tag_node(Tag::True);
        let actual = self.ir.append(Op::Select(Cond::Above), Class::Int, &[tag, last_without, actual, expected]);
        self.claim(at, held, actual, Cond::Eq, expected);
    }

    fn check_slots(&mut self, at: Checkpoint) {
        for slot in 0..self.state.registers.len() {
            let (register, held) = (self.state.registers[slot], Held::Slot(slot));
            let tags = match register.is_stored {
                true => self.register_tags(register),
                false => register.stored_tag.map_or(Tags::ANY, Tags::of),
            };
            let value = register.value.filter(|_| register.is_stored).map(|value| self.refine(value));
            if tags == Tags::ANY && value.is_none() {
                continue;
            }
            let tag = self.ir.load_afresh(Self::tag_place(slot));
            let (set, one) = (self.ir.int(tags.0), self.ir.int(1));
            let shifted = self.ir.append(Op::Binary(IntOp::Shr), Class::Int, &[set, tag]);
            self.claim(at, held, shifted, Cond::Overlaps, one);
            let Some(value) = value else { continue };
            self.claim(at, held, tag, Cond::Eq, value.tag);
            if value.payload != Node::UNDEFINED {
                let payload = self.ir.load_afresh(Self::payload_place(slot));
                match self.ir.graph[value.payload].class {
                    Class::Float => self.claim(at, held, payload, Cond::Eq, value.payload),
                    _ => self.claim_payload(at, held, tag, payload, value.payload),
                }
            }
        }
    }

    /// A fact may outlive its object, or the storage that it was loaded from, since nothing can ask for it then. So
    /// facts are checked outward from the registers and the constants, each once its object has been found.
    fn check_heap(&mut self, at: Checkpoint) {
        let mut found = Bits::default();
        self.state.values().flatten().for_each(|value| found.insert(self.state.resolve(value.payload).index()));
        for (_, allocation) in &self.state.tables {
            let Allocation::Virtual(table) = allocation else { continue };
            if self.state.values().flatten().any(|value| self.state.virtual_table(value.payload) == Some(table)) {
                table.nodes().for_each(|node| found.insert(node.index()));
            }
        }
        let mut waiting = self.ir.held_facts();
        loop {
            let before = waiting.len();
            waiting.retain(|&(key, value)| {
                let is_found = |node: Node| found.contains(node.index()) || self.ir.graph[node].op.is_floating();
                match key {
                    Key::Value(op @ (Op::Load(_) | Op::Read(_)), base, index) if is_found(base) => {
                        if value != Node::UNDEFINED {
                            let actual = self.ir.append(op, Class::Int, &[base, index]);
                            self.claim(at, Held::Result(op), actual, Cond::Eq, value);
                        }
                        found.insert(value.index());
                    }
                    Key::Value(Op::Call { .. }, first, last) if is_found(first) && is_found(last) => {
                        found.insert(value.index());
                        self.check_call(at, value).inspect(|second| found.insert(second.index()));
                    }
                    Key::Fresh(object) if is_found(object) => {
                        let flags = self.ir.load_afresh(Place::byte(object, OBJECT_FLAGS));
                        let barrier = self.ir.int(flag::BARRIER);
                        self.claim(at, Held::Fresh, flags, Cond::Disjoint, barrier);
                    }
                    Key::Value(Op::Load(_) | Op::Read(_) | Op::Call { .. }, ..) | Key::Fresh(_) => return true,
                    _ => {}
                }
                false
            });
            if waiting.len() == before {
                return;
            }
        }
    }

    /// Makes a call again. Returns the known payload, if it gives a value.
    fn check_call(&mut self, at: Checkpoint, call: Node) -> Option<Node> {
        let (inst, second) =
            (self.ir.graph[call].clone(), self.ir.recall(Key::Value(Op::Second, call, Node::UNDEFINED)));
        let actual = self.ir.append(inst.op, inst.class, &inst.args);
        let payloads = second.map(|expected| (self.ir.append(Op::Second, Class::Int, &[actual]), expected));
        self.claim(at, Held::Result(inst.op), actual, Cond::Eq, call);
        payloads.inspect(|&(payload, expected)| self.claim_payload(at, Held::Result(inst.op), call, payload, expected));
        second
    }
}
