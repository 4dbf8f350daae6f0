//! Register allocation: each value gets one place for its whole life, the busiest first.
//!
//! Ranges are never split. That costs little here, because the builder keeps nothing in registers across a Lua call,
//! and the few live registers are saved around other calls. It makes an exit one table for the whole function.

use super::liveness::{Liveness, Ranges, frequency};
use crate::bits::Bits;
use crate::budget::{Abandoned, Pay};
use crate::ir::{Class, Graph, Node, Op};

/// The registers that may be allocated, for integers and for floats.
pub struct Registers {
    /// Those that a C function may overwrite.
    pub volatile: [&'static [u8]; 2],
    pub preserved: [&'static [u8]; 2],
    /// For each kind of [`Passing`](crate::ir::Passing).
    pub passed: [u8; 5],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// A constant, a fixed register, or a node that was folded.
    None,
    Int(u8),
    Float(u8),
    Spill(u32),
}

pub struct Allocation {
    pub locations: Vec<Location>,
    pub spill_slots: u32,
    pub is_folded: Vec<bool>,
    positions: Vec<u32>,
    /// For each class and register, the positions at which it is taken.
    occupied: [[Bits; 32]; 2],
    registers: &'static Registers,
}

impl Allocation {
    pub fn location(&self, node: Node) -> Location {
        self.locations[node.index()]
    }

    /// The registers that a C call made by `node` must keep for later.
    pub fn live_across(&self, node: Node) -> impl Iterator<Item = Location> {
        let after = self.positions[node.index()] as usize + 1;
        let live = move |class: usize| {
            self.registers.volatile[class]
                .iter()
                .copied()
                .filter(move |&r| self.occupied[class][usize::from(r)].contains(after))
        };
        live(0)
            .map(Location::Int)
            .chain(live(1).map(Location::Float))
            .filter(move |&place| place != self.location(node))
    }
}

/// The positions of the calls to C on hot paths, each with how often it and those before it run.
#[derive(Default)]
struct CCalls(Vec<(u32, f64)>);

impl CCalls {
    fn add(&mut self, position: u32, frequency: f32) {
        self.0.push((position, self.before(position) + f64::from(frequency)));
    }

    fn before(&self, position: u32) -> f64 {
        self.0[..self.0.partition_point(|call| call.0 < position)].last().map_or(0.0, |call| call.1)
    }

    /// A call is crossed by what is live both where it reads and where it writes.
    fn crossed_by(&self, ranges: &Ranges) -> f32 {
        ranges.iter().map(|&(start, end)| self.before(end - 1) - self.before(start)).sum::<f64>() as f32
    }
}

/// Moves the ranges of `added` into `kept`, unless they overlap. A long chain of phis joins one short list at a time
/// to a long one, so the long one is only searched.
fn join_ranges(kept: &mut Ranges, added: &mut Ranges) -> bool {
    let (short, long) = if added.len() <= kept.len() { (&*added, &*kept) } else { (&*kept, &*added) };
    let place = |long: &Ranges, start: u32| long.partition_point(|range| range.1 <= start);
    if short.iter().any(|&(start, end)| long.get(place(long, start)).is_some_and(|next| next.0 < end)) {
        return false;
    }
    if added.len() > kept.len() {
        std::mem::swap(kept, added);
    }
    added.iter().for_each(|&range| kept.insert(place(kept, range.0), range));
    added.clear();
    true
}

fn leader(leaders: &[Node], mut node: Node) -> Node {
    while leaders[node.index()] != node {
        node = leaders[node.index()];
    }
    node
}

/// Gives a phi and its inputs one place where their lives do not overlap, so that no move is needed. Returns for each
/// node another of its group, on the way to the one that has the group's ranges.
fn coalesce(graph: &Graph, liveness: &mut Liveness, pay: &impl Pay) -> Result<Vec<Node>, Abandoned> {
    let mut leaders: Vec<Node> = (0..graph.insts.len() as u32).map(Node).collect();
    let mut copies = Vec::new();
    for &block in &graph.order {
        for &phi in &graph[block].phis {
            for (&arg, &from) in graph[phi].args.iter().zip(&graph[block].predecessors) {
                // Joining a value from outside a loop would make it compete for the register over both lives.
                let enters_loop = graph[block].is_loop_header && from == graph[block].predecessors[0];
                if !graph[arg].op.is_floating() && !enters_loop {
                    copies.push((graph[from].is_cold, u8::MAX - graph[from].loop_depth, phi, arg));
                }
            }
        }
    }
    copies.sort_unstable();
    for (_, _, phi, arg) in copies {
        let (kept, joined) = (leader(&leaders, phi), leader(&leaders, arg));
        let Ok([own, added]) = liveness.ranges.get_disjoint_mut([kept.index(), joined.index()]) else { continue };
        pay(own.len() * added.len() / 4)?;
        if join_ranges(own, added) {
            liveness.weights[kept.index()] += liveness.weights[joined.index()];
            leaders[joined.index()] = kept;
        }
    }
    Ok(leaders)
}

pub fn allocate(
    graph: &Graph,
    registers: &'static Registers,
    is_folded: Vec<bool>,
    pay: &impl Pay,
) -> Result<Allocation, Abandoned> {
    let mut liveness = Liveness::of(graph, &is_folded, pay)?;
    let leaders = coalesce(graph, &mut liveness, pay)?;
    let (mut c_calls, mut lua_calls, mut foreign_calls) = (CCalls::default(), Bits::default(), Bits::default());
    let mut passed_in = vec![None; graph.insts.len()];
    let mut hints = vec![[Node::UNDEFINED; 2]; graph.insts.len()];
    let mut queue = Vec::new();
    let mut hot_end = 0;
    for &block in &graph.order {
        for &node in graph[block].phis.iter().chain(&graph[block].body) {
            let (inst, position) = (&graph[node], liveness.positions[node.index()]);
            let mut wish_for = |value: Node, word: usize| {
                // The count has a scratch register.
                passed_in[leader(&leaders, value).index()] = (word > 0).then(|| registers.passed[word]);
            };
            match inst.op {
                Op::Passed(word) => wish_for(node, word as usize),
                Op::CallLua { .. } | Op::TailCall => (0..5).for_each(|word| wish_for(inst.args[word + 1], word)),
                Op::Return => (0..3).for_each(|word| wish_for(inst.args[word], word)),
                _ => {}
            }
            match inst.op {
                Op::CallForeign(_) => foreign_calls.insert(position as usize),
                op if op.clobbers_all_registers() => lua_calls.insert(position as usize),
                Op::Call { .. } if !graph[block].is_cold => c_calls.add(position, frequency(graph, block)),
                Op::Phi | Op::Binary(_) | Op::FloatBinary(_) | Op::Unary(_) => {
                    let (result, operand) = (leader(&leaders, node), leader(&leaders, inst.args[0]));
                    hints[result.index()][0] = operand;
                    hints[operand.index()][1] = result;
                }
                _ => {}
            }
            hot_end = if graph[block].is_cold { hot_end } else { position + 2 };
        }
    }
    for node in graph.nodes().filter(|node| !liveness.ranges[node.index()].is_empty()) {
        let length: u32 =
            liveness.ranges[node.index()].iter().map(|range| range.1.min(hot_end).saturating_sub(range.0)).sum();
        // Positive floats order as their bits do.
        queue.push((u32::MAX - (liveness.weights[node.index()] / (length + 16) as f32).to_bits(), node));
    }
    queue.sort_unstable();

    let mut occupied: [[Bits; 32]; 2] = Default::default();
    let (mut locations, mut spill_slots) = (vec![Location::None; graph.insts.len()], 0);
    for (_, node) in queue {
        let own = &liveness.ranges[node.index()][..];
        let ranges = || own.iter().map(|&(start, end)| start as usize..end as usize);
        pay((own[own.len() - 1].1 - own[0].0) as usize / 64)?;
        let crosses =
            |calls: &Bits| ranges().any(|range| range.len() > 1 && calls.overlaps(range.start..range.end - 1));
        // A callback finds only the preserved registers, and the frame.
        let (crosses_lua_call, crosses_foreign_call) = (crosses(&lua_calls), crosses(&foreign_calls));
        let class = usize::from(graph[node].class == Class::Float);
        let calls_crossed = c_calls.crossed_by(&liveness.ranges[node.index()]);
        let crosses_c_call = calls_crossed > 0.0 || crosses_foreign_call;
        // Saving and restoring a register around each call may cost more than keeping the value in memory.
        let is_worth_saving = !crosses_foreign_call && 2.0 * calls_crossed <= liveness.weights[node.index()];
        let volatile = if is_worth_saving { registers.volatile[class] } else { &[] };
        let preserved = registers.preserved[class];
        let hinted = hints[node.index()].into_iter().filter_map(|hint| match locations[hint.index()] {
            Location::Int(register) | Location::Float(register) if graph[hint].class == graph[node].class => {
                Some(register).filter(|register| !crosses_c_call || preserved.contains(register))
            }
            _ => None,
        });
        let preferred = if crosses_c_call { [preserved, volatile] } else { [volatile, preserved] };
        let is_free = |&register: &u8| !ranges().any(|range| occupied[class][usize::from(register)].overlaps(range));
        let passed = passed_in[node.index()].filter(|_| class == 0 && !crosses_c_call);
        let mut candidates = passed.into_iter().chain(hinted).chain(preferred.into_iter().flatten().copied());
        locations[node.index()] = match if crosses_lua_call { None } else { candidates.find(is_free) } {
            Some(register) => {
                ranges().for_each(|range| occupied[class][usize::from(register)].insert_range(range));
                if class == 0 { Location::Int(register) } else { Location::Float(register) }
            }
            None => {
                spill_slots += 1;
                Location::Spill(spill_slots - 1)
            }
        };
    }
    for index in 0..locations.len() {
        locations[index] = locations[leader(&leaders, Node(index as u32)).index()];
    }
    Ok(Allocation { locations, spill_slots, is_folded, positions: liveness.positions, occupied, registers })
}
