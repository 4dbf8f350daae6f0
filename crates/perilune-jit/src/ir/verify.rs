//! The IR's invariants, checked between passes in tests.

use super::{BlockId, Class, Graph, Node, Op, UnaryOp};

impl Graph {
    /// Panics, with a listing, unless the graph is well formed.
    pub fn verify(&self, stage: &str) {
        if let Err(complaint) = self.check() {
            panic!("bad IR after {stage}: {complaint}\n{self}");
        }
    }

    /// The position in `order` of each block's immediate dominator, by position.
    fn dominators(&self, position: &[usize]) -> Vec<usize> {
        let mut dominators = vec![0; self.order.len()];
        for (index, &block) in self.order.iter().enumerate().skip(1) {
            let earlier =
                self[block].predecessors.iter().map(|from| position[from.0 as usize]).filter(|&at| at < index);
            let common = |mut a: usize, mut b: usize| {
                while a != b {
                    if a > b { a = dominators[a] } else { b = dominators[b] }
                }
                a
            };
            dominators[index] = earlier.reduce(common).unwrap_or(0);
        }
        dominators
    }

    fn check(&self) -> Result<(), String> {
        let mut position = vec![usize::MAX; self.blocks.len()];
        self.order.iter().enumerate().for_each(|(index, block)| position[block.0 as usize] = index);
        let dominators = self.dominators(&position);
        let mut definitions = vec![None; self.insts.len()];
        for (index, &block) in self.order.iter().enumerate() {
            self[block].phis.iter().for_each(|phi| definitions[phi.index()] = Some((index, 0)));
            (1..).zip(&self[block].body).for_each(|(step, node)| definitions[node.index()] = Some((index, step)));
        }
        let reaches = |value: Node, mut at: usize, step: usize| {
            let Some((home, defined)) = definitions[value.index()] else { return self[value].op.is_floating() };
            let is_local = at == home;
            while at > home {
                at = dominators[at];
            }
            at == home && (!is_local || defined < step) && self[value].class != Class::None
        };
        for (index, &id) in self.order.iter().enumerate() {
            self.check_edges(id, &position).map_err(|complaint| format!("b{index} {complaint}"))?;
            for &phi in &self[id].phis {
                let mut inputs = self[phi].args.iter().zip(&self[id].predecessors);
                let fits = |arg: Node| arg == Node::UNDEFINED || self[arg].class == self[phi].class;
                if self[phi].args.len() != self[id].predecessors.len()
                    || !inputs.all(|(&arg, from)| {
                        fits(arg) && self[arg].op != Op::Virtual && reaches(arg, position[from.0 as usize], usize::MAX)
                    })
                {
                    return Err(format!("a phi of b{index} has a bad input"));
                }
            }
            for (step, &node) in (1..).zip(&self[id].body) {
                let mut sound =
                    self[node].args.iter().all(|&arg| self[arg].op != Op::Virtual && reaches(arg, index, step));
                if let Some(snapshot) = self.snapshot_of(node) {
                    snapshot.for_each_node(|value| {
                        let is_listed = snapshot.tables.iter().any(|(name, _)| *name == value);
                        sound &= reaches(value, index, step) && (self[value].op != Op::Virtual || is_listed);
                    });
                }
                let previous = step.checked_sub(2).map(|position| self[id].body[position]);
                let follows_its_call = match self[node].op {
                    Op::Second => previous == Some(self[node].args[0]),
                    Op::Passed(_) => {
                        previous.map_or(index == 0, |it| matches!(self[it].op, Op::Passed(_) | Op::CallLua { .. }))
                    }
                    _ => true,
                };
                let is_placed = self[node].op.is_terminator() == (step == self[id].body.len()) && follows_its_call;
                if !(sound && is_placed && self.classes_agree(node)) {
                    return Err(format!("instruction {step} of b{index}, {:?}, is unsound", self[node].op));
                }
            }
        }
        Ok(())
    }

    fn check_edges(&self, id: BlockId, position: &[usize]) -> Result<(), &'static str> {
        let is_used = |block: &BlockId| position[block.0 as usize] != usize::MAX;
        let successors = self.successors(id);
        if !self[id].predecessors.iter().all(|from| is_used(from) && self.successors(*from).contains(&id)) {
            Err("has a predecessor that does not lead to it")
        } else if !successors.iter().all(|to| is_used(to) && self[*to].predecessors.contains(&id)) {
            Err("has a successor that does not know it")
        } else if successors.len() > 1 && successors.iter().any(|&to| self[to].predecessors.len() > 1) {
            Err("branches to a merge")
        } else {
            Ok(())
        }
    }

    fn classes_agree(&self, node: Node) -> bool {
        let args = &self[node].args[..];
        let (class, checked) = match self[node].op {
            Op::Guard(cond, _) | Op::Branch(cond, ..) if cond.is_float() => (Class::Float, args),
            Op::Unary(UnaryOp::IntToFloat | UnaryOp::FloatFromBits | UnaryOp::SignExtend32 | UnaryOp::SwapBytes) => {
                (Class::Int, args)
            }
            Op::FloatBinary(_) | Op::Unary(_) | Op::SubtractProduct => (Class::Float, args),
            Op::Store(_) | Op::Write(_) => (Class::Int, &args[..2]),
            Op::Call { .. } | Op::CallForeign(_) | Op::Second | Op::Kernel(_) => return true,
            Op::CallLua { .. } | Op::TailCall | Op::Return => return true,
            _ => (Class::Int, args),
        };
        checked.iter().all(|&arg| self[arg].class == class)
    }
}
