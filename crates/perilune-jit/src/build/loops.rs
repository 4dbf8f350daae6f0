//! Loops.
//!
//! A header is built on the guess that the loop keeps what is true on entry. If a back edge disagrees, the guess is
//! weakened and the body built again. A small inner loop first has one turn peeled: whatever that turn loads or checks,
//! and the loop does not change, is then known in the loop, which hoists it with no pass of its own.

use super::Effort;
use super::analysis::{captures, written};
use super::carried::Carried;
use super::emit::Known;
use super::flow::Outcomes;
use super::state::Register;
use super::{Builder, Edge, Flow, Varargs};
use crate::bits::Bits;
use crate::budget::Abandoned;
use crate::ir::{BlockId, Class, Cond, Hoisting, Memory, Op, Pair, Reason};
use crate::options::Pass;
use crate::runtime::effects;
use hashbrown::HashMap;
use perilune_bytecode::instruction::{NumericLoop, Operation, Source};
use perilune_vm::interpreter::feedback::{Tags, event};
use perilune_vm::{Proto, Tag};
use smallvec::SmallVec;
use std::ops::Range;

const MAX_PEELED_INSTRUCTIONS: usize = 150;
const MAX_THRIFTY_PEEL: usize = 24;
const MAX_PEELED_NODES: usize = 700;

/// What a loop has turned out to change.
#[derive(Clone, Default, PartialEq)]
struct Lesson {
    killed: Memory,
    /// The tags that back edges bring to slots.
    tags: Vec<(usize, Tags)>,
    captured: SmallVec<[u16; 4]>,
    /// Whether a `for` variable can differ from the hidden index at the header.
    variable_differs: bool,
    is_too_large_to_peel: bool,
    is_spared_peeling: bool,
    /// The slots whose userdata cannot stay virtual.
    uncarried: SmallVec<[u16; 4]>,
    /// Where integers stand for doubles, the slots whose integers turn into floats, and so may as well enter as those.
    widened: SmallVec<[u16; 4]>,
}

impl Lesson {
    fn has_calls(&self) -> bool {
        self.killed == Memory::ALL
    }

    fn tags(&self, slot: usize) -> Tags {
        self.tags.iter().filter(|entry| entry.0 == slot).fold(Tags::NONE, |all, entry| all | entry.1)
    }
}

#[derive(Default)]
pub struct Loops {
    /// Kept by function, header and base, so that rebuilding an outer loop does not relearn its inner ones.
    lessons: HashMap<(Proto, usize, usize), Lesson>,
    built: usize,
    pub is_peeling: bool,
}

/// How a register passes through a header.
#[derive(Clone, Copy)]
enum Form {
    /// In its slot, with one of these tags.
    Memory(Tags),
    Phi(Pair, Tags),
    /// As the same value as another slot.
    Like(usize),
    Carried(Carried),
}

/// Enough to undo an attempt.
pub struct Mark {
    entry: Edge,
    blocks: usize,
    order: usize,
    inlined: usize,
}

impl Builder<'_> {
    /// Compiles just one loop, for the current frame of the running thread.
    pub(super) fn build_from_loop(&mut self, header: usize) -> Result<(), Abandoned> {
        let (proto, analysis) = (self.frame.proto, self.frame.analysis.clone());
        self.frame.varargs = if proto.bytecode.sets_varargs_aside() { Varargs::Dynamic } else { Varargs::None };
        let captured = analysis.captured_at(&proto.bytecode, header, &self.budget.payer(self.heap.interrupts()))?;
        self.state.captured = captured.map(|register| u16::from(register) + 1).collect();
        self.register(analysis.live_end(header));
        self.begin_instruction(header);
        self.frame.is_cautious = false;
        if self.frame.has_failed(Reason::LoopEntry) || self.expect_entry_types(header).is_ok() {
            let body = analysis.loop_at(header).expect("a back edge leads to a header");
            self.walk_loop(body.clone());
            self.walk_pending(body);
        }
        for (pc, edge) in std::mem::take(&mut self.frame.pending).take(0..usize::MAX) {
            self.check_budget()?;
            self.resume(edge);
            (self.frame.pc, self.frame.cost) = (pc, 0);
            self.exit(Reason::Leave);
        }
        Ok(())
    }

    /// Guards that the registers which the loop assigns, and a `for` step, are as they are now.
    fn expect_entry_types(&mut self, header: usize) -> Flow {
        let assigned = self.assigned_in(self.frame.analysis.loop_at(header).unwrap_or_default());
        for register in (0..self.frame.analysis.live_end(header)).filter(|&register| assigned.contains(register)) {
            let actual = self.heap.current_register(register);
            if Tags::NUMBER.has(actual.tag()) {
                let value = self.read(register + 1);
                let test = self.ir.is(value, actual.tag());
                self.guard(test, Reason::LoopEntry)?;
            }
        }
        if let Some(numeric) = self.numeric_loop_at(header) {
            // The step is the last operand to be computed before the loop starts.
            let last = self.frame.instruction_at(header - 2).operation;
            let is_literal = matches!(last, Operation::Load { source: Source::Integer(_), .. });
            let (step, actual) = (self.read(numeric.step), self.heap.current_register(numeric.step - self.frame.base));
            if let (true, Some(actual), Some(Tag::Integer)) = (is_literal, actual.as_integer(), self.ir.tag(step)) {
                self.guard_that(step.payload, Cond::Eq, actual, Reason::LoopEntry)?;
            }
        }
        Ok(())
    }

    /// The slots of the numeric `for` that has its header at `header`.
    fn numeric_loop_at(&self, header: usize) -> Option<NumericLoop<usize>> {
        match self.frame.instruction_at(header.checked_sub(2)? + 1).operation {
            Operation::StartNumericLoop { registers, .. } => Some(registers.map(|register| self.frame.slot(register))),
            _ => None,
        }
    }

    fn assigned_in(&self, body: Range<usize>) -> Bits {
        let mut assigned = Bits::default();
        for pc in body {
            let operation = self.frame.instruction_at(pc).operation;
            // A closure that is never made assigns to the registers themselves.
            if let Operation::Closure { child, .. } = operation {
                captures(&self.frame.proto.bytecode, child).for_each(|register| assigned.insert(register.into()));
            }
            let registers = written(&operation);
            if !registers.is_empty() {
                assigned.insert_range(registers);
            }
        }
        assigned
    }

    pub(super) fn mark(&mut self) -> Mark {
        let block = self.ir.new_block(&[self.ir.block]);
        self.ir.terminate(Op::Jump(block), &[]);
        self.ir.block = block;
        let entry = self.copy_path(block);
        let (blocks, order) = (self.ir.graph.blocks.len(), self.ir.graph.order.len());
        Mark { entry, blocks, order, inlined: self.inlining.size }
    }

    pub(super) fn undo(&mut self, mark: &Mark) {
        let is_older = |edge: &Edge| (edge.block.0 as usize) < mark.blocks && edge.block != mark.entry.block;
        self.frame.pending.retain(is_older);
        self.frame.returns.retain(|(edge, _)| is_older(edge));
        self.ir.graph.blocks.truncate(mark.blocks);
        self.ir.graph.order.truncate(mark.order);
        self.ir.graph[mark.entry.block].body.clear();
        self.inlining.size = mark.inlined;
        self.resume(mark.entry.clone());
    }

    /// Builds a loop from the current path, which is at its header.
    pub(super) fn walk_loop(&mut self, body: Range<usize>) {
        // A `goto` into the middle gets a copy of the loop to itself, later.
        let side_entries: Vec<_> = self.frame.pending.take(body.clone()).collect();
        let key = (self.frame.proto, body.start, self.frame.base);
        self.budget.spend(body.len() + self.frame.pending.len());
        let mut lesson = self.loops.lessons.remove(&key).unwrap_or_default();
        let (first_block, killed_before) = (self.ir.graph.blocks.len(), std::mem::take(&mut self.ir.knowledge.killed));
        self.loops.built += 1;
        if self.turn_makes_real_call(&body) {
            lesson.killed = Memory::ALL;
        }
        if self.peel(&body, &mut lesson).is_ok() {
            self.walk_turns(&body, &mut lesson);
        }
        let is_new = |edge: &&mut Edge| edge.block.0 as usize >= first_block;
        let exits = self.frame.pending.edges().chain(self.frame.returns.iter_mut().map(|r| &mut r.0));
        exits.filter(is_new).for_each(|edge| edge.knowledge.killed |= killed_before | lesson.killed);
        self.loops.lessons.insert(key, lesson);
        side_entries.into_iter().for_each(|(pc, edge)| self.frame.pending.add(pc, edge));
    }

    /// Walks the body once from the current path, and returns the paths that come back to the header.
    fn walk_turn(&mut self, body: &Range<usize>) -> Outcomes {
        self.walk_straight(body.start, body.end);
        self.walk_pending(body.start + 1..body.end);
        self.take_pending(body.start)
    }

    /// Builds the first turn apart, if that is worth it. The current path is then at the header again.
    fn peel(&mut self, body: &Range<usize>, lesson: &mut Lesson) -> Flow {
        let is_innermost = self.frame.analysis.is_innermost(body);
        let is_wanted = self.request.effort != Effort::Least
            && self.options.runs(Pass::Peel)
            && body.len() <= MAX_PEELED_INSTRUCTIONS;
        if !is_wanted || !is_innermost || lesson.has_calls() || lesson.is_too_large_to_peel {
            return Ok(());
        }
        if self.is_thrifty() && body.len() > MAX_THRIFTY_PEEL && !self.is_whole_job(body) {
            lesson.is_spared_peeling = true;
            return Ok(());
        }
        let (mark, nodes, loops) = (self.mark(), self.node_count(), self.loops.built);
        let was_peeling = std::mem::replace(&mut self.loops.is_peeling, true);
        let back_edges = self.walk_turn(body);
        self.loops.is_peeling = was_peeling;
        lesson.killed |= back_edges.iter().fold(Memory::NONE, |killed, edge| killed | edge.knowledge.killed);
        lesson.is_too_large_to_peel = self.loops.built > loops || self.node_count() - nodes > MAX_PEELED_NODES;
        if lesson.has_calls() || lesson.is_too_large_to_peel {
            self.undo(&mark);
            return Ok(());
        }
        self.inlining.size = mark.inlined;
        self.merge(back_edges)
    }

    fn is_whole_job(&self, body: &Range<usize>) -> bool {
        self.request.header == Some(body.start) && self.inlining.active.len() == 1
    }

    fn walk_turns(&mut self, body: &Range<usize>, lesson: &mut Lesson) {
        self.escape_uncarried(|_| true);
        self.settle_count();
        let (assigned, mut allowed) = (self.assigned_in(body.clone()), self.ir.knowledge.known.clone());
        let mark = self.mark();
        let unlearned: SmallVec<[u16; 4]> =
            self.state.captured.iter().copied().filter(|slot| !lesson.captured.contains(slot)).collect();
        lesson.captured.extend(unlearned);
        loop {
            let before = lesson.clone();
            if lesson.has_calls() || !self.options.runs(Pass::Hoist) {
                allowed.clear();
            }
            let polled = effects::POLL;
            #[cfg(test)]
            let polled = if crate::planted::omits("poll") { Memory::NONE } else { polled };
            self.ir.subtract_for_loop(&mut allowed, lesson.killed | polled);
            self.ir.loop_depth += 1;
            let (header, forms) = self.open_header(body.start, &assigned, lesson, &allowed);
            let mut back_edges = self.walk_turn(body);
            let mut holds = true;
            for edge in &mut back_edges {
                holds &= allowed.is_within(&edge.knowledge.known);
                allowed.intersect(&edge.knowledge.known);
                self.within(edge, |builder| builder.learn_from_back_edge(&forms, lesson));
            }
            let holds = holds
                && lesson.has_calls() == before.has_calls()
                && *lesson == Lesson { killed: lesson.killed, ..before };
            if holds {
                back_edges.into_iter().for_each(|edge| self.close_back_edge(edge, header, &forms));
            }
            self.ir.loop_depth -= 1;
            if holds || self.check_budget().is_err() {
                return;
            }
            self.undo(&mark);
        }
    }

    fn open_header(
        &mut self,
        pc: usize,
        assigned: &Bits,
        lesson: &Lesson,
        known: &Known,
    ) -> (BlockId, Vec<(usize, Form)>) {
        for &slot in &lesson.captured {
            if !self.state.captured.contains(&slot) {
                self.state.captured.push(slot);
            }
        }
        let is_uncarried =
            |slot: usize| [&lesson.uncarried, &lesson.captured].iter().any(|slots| slots.contains(&(slot as u16)));
        self.escape_uncarried(|slot| !lesson.has_calls() && !is_uncarried(slot));
        let first_carried = self.state.tables.len();
        let numeric = self.numeric_loop_at(pc);
        for slot in lesson.widened.iter().filter(|slot| !lesson.captured.contains(slot)).map(|&slot| slot.into()) {
            let (register, is_hidden) =
                (*self.register(slot), numeric.is_some_and(|it| (it.index..=it.variable).contains(&slot)));
            if self.register_tags(register).is_within(Tags::NUMBER) && !is_hidden {
                let number = self.read(slot);
                let float = self.number_as_float(number);
                self.write(slot, Pair::float(float));
            }
        }
        let header = self.ir.new_block(&[self.ir.block]);
        self.ir.graph[header].is_loop_header = true;
        let (mut forms, mut registers) = (Vec::new(), Vec::<Register>::new());
        for slot in 0..self.state.registers.len() {
            let register = self.state.registers[slot];
            let is_captured = self.state.captured.contains(&(slot as u16));
            let is_step = numeric.is_some_and(|numeric| slot == numeric.step);
            let is_assigned = slot >= self.frame.base && assigned.contains(slot - self.frame.base) && !is_step;
            let tags = if is_captured { Tags::ANY } else { self.register_tags(register) | lesson.tags(slot) };
            let form = if is_captured || lesson.has_calls() {
                self.flush(slot);
                let kept = self.unloaded(self.state.registers[slot]);
                registers.push(if is_assigned || is_captured { Register::in_memory(tags) } else { kept });
                Form::Memory(if is_assigned || is_captured { tags } else { Tags::ANY })
            } else if let Some((value, carried)) = self.carry_in(header, slot) {
                registers.push(Register::holding(value));
                Form::Carried(carried)
            } else if !is_assigned {
                // A poll writes the slots that are out of date.
                let value = register.value.map(|value| self.refine(value));
                registers.push(Register { value, stored_tag: None, ..register });
                continue;
            } else if let Some(NumericLoop { index, variable, .. }) = numeric
                && slot == variable
                && registers.get(index).is_some_and(|register| register.value.is_some())
                && self.read(index) == self.read(slot)
                && !lesson.variable_differs
            {
                registers.push(Register { is_stored: false, ..registers[index] });
                Form::Like(index)
            } else {
                let phi = self.header_phi(header, slot, tags);
                registers.push(Register::holding(phi));
                Form::Phi(phi, tags)
            };
            forms.push((slot, form));
        }
        self.ir.terminate(Op::Jump(header), &[]);
        (self.state.registers, self.ir.knowledge.known, self.ir.knowledge.killed) =
            (registers, known.clone(), Memory::NONE);
        self.state.tables.drain(..first_carried);
        (self.ir.block, self.ir.knowledge.countable) = (header, 0);
        self.begin_instruction(pc);
        self.ir.graph[header].hoisting = self.hoisting(numeric.is_some());
        let exit = self.new_exit(Reason::Interrupt);
        self.ir.push(Op::Poll(exit), Class::None, &[]);
        self.check_everything("a poll");
        if lesson.is_spared_peeling && !lesson.has_calls() {
            self.count_spared(self.frame.analysis.loop_at(pc).map_or(0, |body| body.len()));
        }
        (header, forms)
    }

    /// What may be checked once for all turns of the loop whose header is the current instruction.
    fn hoisting(&self, is_numeric: bool) -> Hoisting {
        let end = self.frame.analysis.loop_at(self.frame.pc).map_or(0, |body| body.end - 1);
        let (feedback, may) = (self.frame.feedback_at(end), |reason| !self.frame.has_failed(reason));
        let is_long = is_numeric && self.restart.is_none() && feedback.saw(event::LONG_LOOP);
        Hoisting {
            bounds: is_long && may(Reason::Span),
            tags: is_long && may(Reason::Uniform),
            poll: is_long && may(Reason::Turns) && !feedback.saw(event::VAST_LOOP),
        }
    }

    fn header_phi(&mut self, header: BlockId, slot: usize, tags: Tags) -> Pair {
        let entry = self.read(slot);
        let input = self.phi_input(entry, tags);
        let mut phi = |class, input| {
            let phi = self.ir.graph.add(Op::Phi, class, &[input]);
            self.ir.graph[header].phis.push(phi);
            phi
        };
        let payload = phi(Self::payload_class(tags), input);
        let tag = tags.single().map_or_else(|| phi(Class::Int, entry.tag), |tag| Pair::of(tag, payload).tag);
        self.ir.limit_tags(tag, tags);
        Pair { tag, payload }
    }

    fn learn_from_back_edge(&mut self, forms: &[(usize, Form)], lesson: &mut Lesson) {
        self.escape_closures(0..self.state.registers.len(), 0);
        lesson.killed |= self.ir.knowledge.killed;
        for &slot in &self.state.captured {
            if !lesson.captured.contains(&slot) {
                lesson.captured.push(slot);
            }
        }
        for &(slot, form) in forms {
            let register = *self.register(slot);
            if let Form::Phi(_, tags) = form
                && !self.heap.dialect().has_integer_subtype
                && tags.has(Tag::Integer)
                && self.register_tags(register) == Tag::Float.into()
                && !lesson.widened.contains(&(slot as u16))
            {
                lesson.widened.push(slot as u16);
            }
            match form {
                Form::Carried(carried) if !self.can_carry_back(slot, carried) => lesson.uncarried.push(slot as u16),
                Form::Like(other) => lesson.variable_differs |= self.read(other) != self.read(slot),
                Form::Memory(tags) | Form::Phi(_, tags) if !self.register_tags(register).is_within(tags) => {
                    lesson.tags.push((slot, self.register_tags(register)));
                }
                _ => {}
            }
        }
    }

    fn close_back_edge(&mut self, edge: Edge, header: BlockId, forms: &[(usize, Form)]) {
        self.resume(edge);
        self.settle_count();
        for &(slot, form) in forms {
            match form {
                Form::Memory(_) => self.flush(slot),
                Form::Like(_) => {}
                Form::Carried(carried) => self.carry_back(slot, carried),
                Form::Phi(phi, tags) => {
                    let value = self.read(slot);
                    let input = self.phi_input(value, tags);
                    self.ir.graph[phi.payload].args.push(input);
                    if tags.single().is_none() {
                        self.ir.graph[phi.tag].args.push(value.tag);
                    }
                }
            }
        }
        self.ir.graph[header].predecessors.push(self.ir.block);
        self.ir.terminate(Op::Jump(header), &[]);
    }
}
