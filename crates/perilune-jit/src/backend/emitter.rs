//! The walk over the graph: blocks, jumps and exits. Each processor adds the methods that select instructions.

use super::moves::phi_moves;
use super::target::{self, Assembler, Label, SCRATCH};
use super::{Allocation, Assembled, Prologue};
use crate::ir::{BlockId, ExitId, Graph, Node, Op};

pub(super) struct Emitter<'a> {
    pub graph: &'a Graph,
    pub allocation: Allocation,
    pub asm: Assembler,
    pub frame_size: i32,
    pub owner: usize,
    pub start: Label,
    /// Instructions with a part that is emitted out of line: where that starts, and where it comes back to.
    pub slow_paths: Vec<(Node, Label, Label)>,
    /// The node whose subtraction of one set the flags, and where that instruction ends.
    pub decremented: Option<(Node, usize)>,
    blocks: Vec<Label>,
    exits: Vec<Option<Label>>,
    marks: Vec<(usize, Option<Node>)>,
}

pub fn emit(graph: &Graph, allocation: Allocation, prologue: Prologue, owner: usize) -> Assembled {
    let calls_c = |&node: &Node| {
        matches!(graph[node].op, Op::Call { .. } | Op::Kernel(_) | Op::Allocate(_) | Op::Barrier | Op::Charge)
    };
    let saved = graph.nodes().filter(calls_c).map(|node| allocation.live_across(node).count()).max().unwrap_or(0);
    let frame_size = target::frame_size(allocation.spill_slots as i32 + saved as i32);
    let mut asm = Assembler::default();
    let start = asm.label();
    asm.bind(start);
    let blocks = graph.blocks.iter().map(|_| asm.label()).collect();
    let exits = vec![None; graph.exits.len()];
    let (slow_paths, marks) = (Vec::new(), Vec::new());
    let mut emitter = Emitter {
        graph,
        allocation,
        asm,
        frame_size,
        owner,
        start,
        slow_paths,
        decremented: None,
        blocks,
        exits,
        marks,
    };
    let prologue_labels = emitter.prologue(prologue);
    emitter.blocks();
    emitter.mark(None);
    for (node, start, resume) in std::mem::take(&mut emitter.slow_paths) {
        emitter.asm.bind(start);
        emitter.mark(Some(node));
        emitter.slow_path(node);
        emitter.asm.jump(resume);
    }
    emitter.mark(None);
    emitter.exit_stubs();
    // It has no frame, so it lies apart from all that has.
    emitter.slow_prologue(prologue, prologue_labels);
    let (bytes, code_size) = emitter.asm.finish();
    Assembled { bytes, code_size, frame_size: frame_size as u32, allocation: emitter.allocation, marks: emitter.marks }
}

impl Emitter<'_> {
    fn mark(&mut self, node: Option<Node>) {
        self.marks.push((self.asm.position(), node));
    }

    /// What a block that does nothing else leads to.
    fn shortcut(&self, block: BlockId) -> Option<Op> {
        let &[only] = &self.graph[block].body[..] else { return None };
        Some(self.graph[only].op).filter(|&op| {
            let is_inner = block != self.graph.order[0] && !self.graph[block].is_loop_header;
            is_inner
                && match op {
                    Op::Jump(to) => phi_moves(self.graph, &self.allocation, block, to).is_empty(),
                    _ => matches!(op, Op::Exit(_)),
                }
        })
    }

    fn blocks(&mut self) {
        let graph = self.graph;
        let mut shortcuts = vec![None; graph.blocks.len()];
        graph.order.iter().for_each(|&block| shortcuts[block.0 as usize] = self.shortcut(block));
        let destination = |this: &mut Self, mut block: BlockId| loop {
            match shortcuts[block.0 as usize] {
                Some(Op::Jump(to)) => block = to,
                Some(Op::Exit(exit)) => return this.exit_label(exit),
                _ => return this.blocks[block.0 as usize],
            }
        };
        let mut order = graph.order.iter().copied().filter(|block| shortcuts[block.0 as usize].is_none()).peekable();
        while let Some(block) = order.next() {
            let next = order.peek().map(|next| self.blocks[next.0 as usize]);
            if graph[block].is_loop_header && !graph[block].is_cold {
                self.asm.align(target::LOOP_ALIGNMENT);
            }
            self.asm.bind(self.blocks[block.0 as usize]);
            self.decremented = None;
            for (index, &node) in graph[block].body.iter().enumerate() {
                self.mark(Some(node));
                if index == 0 || matches!(graph[graph[block].body[index - 1]].op, Op::CallLua { .. }) {
                    self.accept_passed(&graph[block].body[index..]);
                }
                let last = match graph[node].op {
                    Op::Jump(to) => {
                        self.transfer_all(phi_moves(graph, &self.allocation, block, to));
                        destination(self, to)
                    }
                    Op::Branch(cond, yes, no) => {
                        let labels = (destination(self, yes), destination(self, no));
                        let inverts = Some(labels.0) == next || (Some(labels.1) != next && graph[yes].is_cold);
                        self.jump_if(
                            if inverts { cond.opposite() } else { cond },
                            node,
                            if inverts { labels.1 } else { labels.0 },
                        );
                        if inverts { labels.0 } else { labels.1 }
                    }
                    Op::Exit(exit) => self.exit_label(exit),
                    _ => {
                        self.instruction(node);
                        continue;
                    }
                };
                if Some(last) != next {
                    self.asm.jump(last);
                }
            }
        }
    }

    fn instruction(&mut self, node: Node) {
        match self.graph[node].op {
            _ if self.allocation.is_folded[node.index()] => {}
            Op::Passed(_) => {}
            Op::Second => self.define(node, SCRATCH[1]),
            Op::Binary(op) => self.binary(op, node),
            Op::FloatBinary(op) => self.float_binary(op, node),
            Op::Unary(op) => self.unary(op, node),
            Op::AsFloat => self.as_float(node),
            Op::SubtractProduct => self.subtract_product(node),
            Op::FindNode(tag) => self.find_node(tag, node),
            Op::FindSlot => self.find_slot(node),
            Op::Kernel(number) => self.kernel(&self.graph.kernels[number as usize], node),
            Op::Select(cond) => self.select(cond, node),
            Op::Load(at) => self.load(at, node),
            Op::Store(at) => self.store(at, node),
            Op::Guard(cond, exit) => {
                let label = self.exit_label(exit);
                self.jump_if(cond.opposite(), node, label);
            }
            Op::Poll(_) | Op::Allocate(_) | Op::Charge | Op::Barrier => self.fast_path(node),
            _ => self.transfer_control(node),
        }
    }

    fn exit_label(&mut self, exit: ExitId) -> Label {
        *self.exits[exit.0 as usize].get_or_insert_with(|| self.asm.label())
    }

    fn exit_stubs(&mut self) {
        let common = self.asm.label();
        self.asm.bind(common);
        self.asm.load_immediate(SCRATCH[1], self.owner as i64);
        self.jump_to_exit_stub();
        for (index, label) in self.exits.iter().enumerate().filter_map(|(index, label)| Some((index, (*label)?))) {
            self.asm.bind(label);
            self.asm.load_immediate(SCRATCH[0], index as i64);
            self.asm.jump(common);
        }
    }
}
