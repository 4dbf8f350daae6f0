//! Puts a [`Kernel`] before a loop that maps arrays of floats to arrays of floats, once its bounds have been checked.
//!
//! The loop stays as it is, and starts where the kernel has stopped. It always has the last turn, so whatever is used
//! after it, and whatever is unusual, is its business alone. Sums are left alone, since their order decides their bits.

use super::Counted;
use crate::backend;
use crate::ir::{Class, Cond, Graph, Half, IntOp, Kernel, Lane, Node, Op, Part, Stream, UnaryOp};
use perilune_vm::Tag;

/// No kernel runs for longer than a few milliseconds.
const MAX_TURNS: i64 = 1 << 22;

#[derive(Default)]
struct Plan {
    index: Option<Node>,
    arrays: Vec<Node>,
    scalars: Vec<Node>,
    /// The nodes that are the values after the scalars.
    values: Vec<Node>,
    kernel: Kernel,
}

impl Plan {
    fn of(graph: &Graph, counted: &Counted, ignored: &[Node]) -> Option<Plan> {
        let &[first, second] = &graph[counted.header].phis[..] else { return None };
        let index = if first == counted.count { second } else { first };
        (backend::has_vectors() && counted.blocks.len() == 2 && counted.linear(graph, index)?.step == 1)
            .then_some(())?;
        let body: Vec<Node> = counted.instructions(graph).filter(|node| !ignored.contains(node)).collect();
        let mut plan = Plan { index: Some(index), ..Plan::default() };
        for &argument in body.iter().flat_map(|&node| &graph[node].args) {
            if graph[argument].class == Class::Float
                && counted.is_invariant(argument)
                && !plan.scalars.contains(&argument)
            {
                plan.scalars.push(argument);
            }
        }
        plan.kernel.scalars = plan.scalars.len() as u8;
        body.into_iter().try_for_each(|node| plan.add(graph, node))?;
        let fits = plan.arrays.len() <= Kernel::MAX_ARRAYS
            && plan.scalars.len() <= Kernel::MAX_SCALARS
            && plan.scalars.len() + plan.values.len() <= Kernel::MAX_VALUES;
        let is_apart =
            plan.conflicts().all(|(a, b)| a != b) && plan.arrays.iter().all(|&array| counted.is_invariant(array));
        (fits && is_apart && plan.stored().next().is_some()).then_some(plan)
    }

    fn stored(&self) -> impl Iterator<Item = Stream> {
        self.kernel.steps.iter().filter_map(|step| if let Lane::Store(stream, _) = step { Some(*stream) } else { None })
    }

    /// The pairs of arrays that must differ, or one turn would see what another stores.
    fn conflicts(&self) -> impl Iterator<Item = (Node, Node)> {
        let array = |stream: Stream| self.arrays[usize::from(stream.array)];
        self.stored().flat_map(move |stored| {
            let shifted = self.kernel.streams.iter().filter(move |other| other.bias != stored.bias);
            shifted.map(move |&other| (array(stored), array(other)))
        })
    }

    /// The stream that a read or a write of an element is in.
    fn stream(&mut self, graph: &Graph, access: Node) -> Option<Stream> {
        let (Op::Read(Part::Element(half, bias)) | Op::Write(Part::Element(half, bias))) = graph[access].op else {
            return None;
        };
        let (array, at) = (graph[access].args[0], graph[access].args[1]);
        let is_negated = graph[at].op == Op::Binary(IntOp::Sub) && graph[at].args[..] == [Node::ZERO, self.index?];
        if half == Half::Tag { Some(at) == self.index } else { is_negated }.then_some(())?;
        if !self.arrays.contains(&array) {
            self.arrays.push(array);
        }
        let stream = Stream { array: self.arrays.iter().position(|&other| other == array)? as u8, bias };
        if !self.kernel.streams.contains(&stream) {
            self.kernel.streams.push(stream);
        }
        Some(stream)
    }

    fn value(&self, node: Node) -> Option<u8> {
        self.scalars.iter().chain(&self.values).position(|&other| other == node).map(|number| number as u8)
    }

    /// The kernel runs only where every element that it touches is a float, which settles all guards on their tags.
    fn add(&mut self, graph: &Graph, node: Node) -> Option<()> {
        let (args, float) = (&graph[node].args, Tag::Float as u64);
        let step = match graph[node].op {
            Op::Poll(_) | Op::Jump(_) | Op::Branch(..) | Op::Binary(_) => return Some(()),
            Op::Read(Part::Element(Half::Tag, _)) => return self.stream(graph, node).map(drop),
            Op::Write(Part::Element(Half::Tag, _)) if graph.as_bits(args[2]) == Some(float) => {
                return self.stream(graph, node).map(drop);
            }
            Op::Guard(cond @ (Cond::Eq | Cond::Ne), _)
                if matches!(graph[args[0]].op, Op::Read(Part::Element(Half::Tag, _))) =>
            {
                return self.stream(graph, args[0]).and(cond.holds(float, graph.as_bits(args[1])?).then_some(()));
            }
            Op::Read(Part::Element(Half::Payload, _)) if graph[node].class == Class::Float => {
                Lane::Load(self.stream(graph, node)?)
            }
            Op::Write(Part::Element(Half::Payload, _)) => Lane::Store(self.stream(graph, node)?, self.value(args[2])?),
            Op::FloatBinary(op) => Lane::Binary(op, self.value(args[0])?, self.value(args[1])?),
            Op::Unary(UnaryOp::Sqrt) => Lane::Sqrt(self.value(args[0])?),
            _ => return None,
        };
        self.kernel.steps.push(step);
        self.values.extend(Some(node).filter(|_| !matches!(step, Lane::Store(..))));
        Some(())
    }
}

/// Whether a loop will get a kernel, once the `removed` instructions are gone.
pub(super) fn applies(graph: &Graph, counted: &Counted, removed: &[Node]) -> bool {
    Plan::of(graph, counted, removed).is_some()
}

pub fn vectorize(graph: &mut Graph) {
    for counted in Counted::all(graph) {
        let Some(plan) = Plan::of(graph, &counted, &[]) else { continue };
        let (index, most) = (plan.index.expect("a plan has an index"), graph.int(MAX_TURNS));
        let (start, count) = (graph[index].args[0], graph[counted.count].args[0]);
        let mut turns = counted.prepend(graph, Op::Select(Cond::Below), Class::Int, &[count, most, count, most]);
        for (stored, other) in plan.conflicts() {
            turns = counted.prepend(graph, Op::Select(Cond::Eq), Class::Int, &[stored, other, Node::ZERO, turns]);
        }
        let args =
            [&[start, counted.compute(graph, IntOp::Add, start, turns)], &plan.arrays[..], &plan.scalars].concat();
        let reached = counted.prepend(graph, Op::Kernel(graph.kernels.len() as u32), Class::Int, &args);
        graph.kernels.push(plan.kernel);
        let done = counted.compute(graph, IntOp::Sub, reached, start);
        (graph[index].args[0], graph[counted.count].args[0]) =
            (reached, counted.compute(graph, IntOp::Sub, count, done));
    }
}
