//! Checks bounds, types and interrupts once before a counted loop.

use super::{Counted, Linear};
use crate::ir::{Class, Cond, Exit, ExitId, Graph, Half, Inst, IntOp, Node, Op, Part, Reason};
use crate::runtime::effects;
use perilune_vm::interpreter::feedback::{LONG_LOOP, VAST_LOOP};

/// A loop goes without a poll only if it then runs no more instructions than this: a few milliseconds.
const MAX_UNPOLLED: u64 = 1 << 24;
/// With fewer turns than this, no index can wrap around between the first and the last.
const MAX_TURNS: i64 = 1 << 32;

struct Hoister<'a> {
    graph: &'a mut Graph,
    counted: &'a Counted,
    /// The interpreter's state at the header, on entry.
    snapshot: u32,
    removed: Vec<Node>,
    /// The positions that have been checked against each size.
    spans: Vec<(Node, Linear)>,
}

/// The elements that a loop reads at `first` and up to `extra` after it. Both ends are in bounds in every turn.
struct Scan {
    array: Node,
    tag: Node,
    first: Linear,
    extra: i64,
}

pub fn hoist_checks(graph: &mut Graph) {
    for counted in Counted::all(graph) {
        let (poll, hoisting) = (graph[counted.header].body[0], graph[counted.header].hoisting);
        let Some(mut snapshot) = graph.snapshot_of(poll).filter(|_| matches!(graph[poll].op, Op::Poll(_))).cloned()
        else {
            continue;
        };
        snapshot
            .rewrite(|node| if counted.is_invariant(node) || node == Node::BASE { node } else { graph[node].args[0] });
        graph.snapshots.push(snapshot);
        let snapshot = graph.snapshots.len() as u32 - 1;
        let mut hoister = Hoister { graph, counted: &counted, snapshot, removed: Vec::new(), spans: Vec::new() };
        let is_bounded = hoisting.poll && hoister.hoist_poll(poll);
        if hoisting.bounds {
            hoister.hoist_bounds(is_bounded);
        }
        if hoisting.tags && is_bounded {
            hoister.hoist_tags();
        }
        if is_bounded {
            hoister.carry_store();
        }
        let removed = hoister.removed;
        counted.blocks.iter().for_each(|&block| graph[block].body.retain(|node| !removed.contains(node)));
    }
}

impl Hoister<'_> {
    fn exit(&mut self, reason: Reason) -> ExitId {
        self.graph.exits.push(Exit { reason, snapshot: self.snapshot });
        ExitId(self.graph.exits.len() as u32 - 1)
    }

    fn guard(&mut self, left: Node, cond: Cond, right: Node, reason: Reason) {
        let exit = self.exit(reason);
        self.counted.prepend(self.graph, Op::Guard(cond, exit), Class::None, &[left, right]);
    }

    fn turns(&self) -> Node {
        self.graph[self.counted.count].args[0]
    }

    fn limit_turns(&mut self, most: i64, reason: Reason) {
        let most = self.graph.int(most);
        self.guard(self.turns(), Cond::Below, most, reason);
    }

    /// Whatever calls may take long, or make work for the collector.
    fn hoist_poll(&mut self, poll: Node) -> bool {
        let is_quick = |node: Node| match self.graph[node].op {
            Op::Guard(..) | Op::Store(_) | Op::Write(_) | Op::Barrier | Op::Jump(_) | Op::Branch(..) => true,
            Op::Call { .. } | Op::FindNode(_) => false,
            op => op.is_removable() || node == poll,
        };
        let most = MAX_UNPOLLED / self.counted.defined.len() as u64;
        if most < VAST_LOOP || !self.counted.instructions(self.graph).all(is_quick) {
            return false;
        }
        let exit = self.exit(Reason::Interrupt);
        self.counted.prepend(self.graph, Op::Poll(exit), Class::None, &[]);
        self.limit_turns(most as i64, Reason::Turns);
        self.removed.push(poll);
        true
    }

    fn trunk_guards(&self, cond: Cond) -> Vec<Node> {
        let nodes = self.counted.trunk.iter().flat_map(|&block| &self.graph[block].body).copied();
        nodes.filter(|&node| matches!(self.graph[node].op, Op::Guard(own, _) if own == cond)).collect()
    }

    /// Its values in the first turn and in the last.
    fn ends(&mut self, Linear { phi, step, addend, offset }: Linear) -> [Node; 2] {
        let (counted, turns, start) = (self.counted, self.turns(), self.graph[phi].args[0]);
        let [step, offset] = [step, offset].map(|constant| self.graph.int(constant));
        let moved = counted.compute(self.graph, IntOp::Add, start, addend);
        let first = counted.compute(self.graph, IntOp::Add, moved, offset);
        let distance = counted.compute(self.graph, IntOp::Mul, turns, step);
        [first, counted.compute(self.graph, IntOp::Add, first, distance)]
    }

    fn hoist_bounds(&mut self, mut is_bounded: bool) {
        for guard in self.trunk_guards(Cond::InBounds) {
            let (size, position) = (self.graph[guard].args[0], self.graph[guard].args[1]);
            let linear = self.counted.linear(self.graph, position).filter(|_| self.counted.is_invariant(size));
            let Some(linear) = linear else { continue };
            if !std::mem::replace(&mut is_bounded, true) {
                self.limit_turns(MAX_TURNS, Reason::Span);
            }
            if !self.spans.contains(&(size, linear)) {
                self.ends(linear).into_iter().for_each(|end| self.guard(size, Cond::InBounds, end, Reason::Span));
                self.spans.push((size, linear));
            }
            self.removed.push(guard);
        }
    }

    /// The position of the element that a read with this index and bias is of, if every turn's is known to be in bounds.
    fn checked_position(&self, array: Node, index: Node, bias: i16) -> Option<Linear> {
        let index = self.counted.linear(self.graph, index).filter(|_| self.counted.is_invariant(array))?;
        let position = Linear { offset: index.offset.wrapping_add(i64::from(bias) - 1), ..index };
        let table_of =
            |node: Node, part| Some(&self.graph[node]).filter(|it| it.op == Op::Read(part)).map(|it| it.args[0]);
        let table = table_of(array, Part::Array)?;
        let is_it = |&(size, span): &(Node, Linear)| span == position && table_of(size, Part::ArraySize) == Some(table);
        self.spans.iter().any(is_it).then_some(position)
    }

    /// Where a turn reads the element that the turn before has stored, and nothing else is stored, the value stays in a
    /// register. A recurrence then does not wait for memory.
    fn carry_store(&mut self) -> Option<()> {
        let is_store = |&node: &Node| matches!(self.graph[node].op, Op::Write(Part::Element(Half::Payload, _)));
        let &[store] = &self.counted.instructions(self.graph).filter(is_store).collect::<Vec<_>>()[..] else {
            return None;
        };
        let (Op::Write(Part::Element(_, bias)), &[array, negated, value]) =
            (self.graph[store].op, &self.graph[store].args[..])
        else {
            return None;
        };
        let is_negation = self.graph[negated].op == Op::Binary(IntOp::Sub) && self.graph[negated].args[0] == Node::ZERO;
        let is_sure = self.counted.trunk.iter().any(|&block| self.graph[block].body.contains(&store));
        let index = (is_negation && is_sure).then(|| self.graph[negated].args[1])?;
        let earlier = i16::try_from(i64::from(bias) - self.counted.linear(self.graph, index)?.step)
            .ok()
            .filter(|&it| it != bias)?;
        let (op, class) = (Op::Read(Part::Element(Half::Payload, earlier)), self.graph[value].class);
        let is_it = |inst: &Inst| inst.op == op && inst.args[..] == [array, negated] && inst.class == class;
        let read = self.counted.instructions(self.graph).find(|&node| is_it(&self.graph[node]))?;
        let [position, _] = self.ends(self.checked_position(array, index, earlier)?);
        let negated = self.counted.compute(self.graph, IntOp::Sub, Node::ZERO, position);
        let first =
            self.counted.prepend(self.graph, Op::Read(Part::Element(Half::Payload, 1)), class, &[array, negated]);
        let phi = self.graph.add(Op::Phi, class, &[first, value]);
        self.graph[self.counted.header].phis.push(phi);
        self.graph.replace_uses(|node| if node == read { phi } else { node });
        self.removed.push(read);
        Some(())
    }

    /// The array, the position and the tag that a guard is about, if every turn's position is known to be in bounds.
    fn checked_element(&self, guard: Node) -> Option<(Node, Linear, Node)> {
        let (read, tag) = (&self.graph[self.graph[guard].args[0]], self.graph[guard].args[1]);
        let Op::Read(Part::Element(Half::Tag, bias)) = read.op else { return None };
        let (array, position) = (read.args[0], self.checked_position(read.args[0], read.args[1], bias)?);
        (self.graph.as_int(tag).is_some() && position.step.abs() == 1).then_some((array, position, tag))
    }

    /// A scan of the tags takes many at a time. It holds for as long as the loop stores no other tag.
    fn hoist_tags(&mut self) {
        if super::vectorize::applies(self.graph, self.counted, &self.removed) {
            return;
        }
        let mut scans = Vec::new();
        for guard in self.trunk_guards(Cond::Eq) {
            let Some((array, position, tag)) = self.checked_element(guard) else { continue };
            let spoils = |node: Node| {
                matches!(self.graph[node].op, Op::Write(Part::Element(Half::Tag, _))) && self.graph[node].args[2] != tag
            };
            if self.counted.instructions(self.graph).any(spoils) {
                continue;
            }
            let is_near = |scan: &&mut Scan| {
                let aligned = Linear { offset: scan.first.offset, ..position };
                (scan.array, scan.tag, scan.first) == (array, tag, aligned)
                    && scan.first.offset.abs_diff(position.offset) <= LONG_LOOP
            };
            match scans.iter_mut().find(is_near) {
                Some(scan) => {
                    let last = (scan.first.offset + scan.extra).max(position.offset);
                    scan.first.offset = scan.first.offset.min(position.offset);
                    scan.extra = last - scan.first.offset;
                }
                None => scans.push(Scan { array, tag, first: position, extra: 0 }),
            }
            self.removed.push(guard);
        }
        scans.into_iter().for_each(|scan| self.scan(scan));
    }

    fn scan(&mut self, Scan { array, tag, first, extra }: Scan) {
        let (lowest, more, turns) =
            (self.ends(first)[usize::from(first.step < 0)], self.graph.int(1 + extra), self.turns());
        let count = self.counted.compute(self.graph, IntOp::Add, turns, more);
        let call = Op::Call { address: effects::IS_UNIFORM.address(), has_effects: false };
        self.graph.symbols.push((effects::IS_UNIFORM.address(), effects::IS_UNIFORM.name));
        let is_uniform = self.counted.prepend(self.graph, call, Class::Int, &[array, lowest, count, tag]);
        self.guard(is_uniform, Cond::Ne, Node::ZERO, Reason::Uniform);
    }
}
