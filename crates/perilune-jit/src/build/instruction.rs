//! One instruction: specialised, or left to the runtime.

use super::analysis::written;
use super::emit::Place;
use super::state::Register;
use super::{Builder, Count, Flow};
use crate::ir::{Cond, IntOp, Node, Pair, Reason};
use crate::runtime::effects;
use perilune_bytecode::instruction::{Arity, Condition, Instruction, Operation, Source};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::{THREAD_TOP, VM_THREAD};
use perilune_vm::{Event, Tag};

impl Builder<'_> {
    pub(super) fn operand(&mut self, register: u8) -> Pair {
        self.read(self.frame.slot(register))
    }

    /// The value of anything but an upvalue, whose load has guards.
    pub(super) fn value_of(&mut self, source: Source) -> Pair {
        match source {
            Source::Register(register) => self.operand(register),
            Source::Integer(integer) => Pair::integer(self.ir.int(integer)),
            _ => self.constant(self.frame.proto.literal(source)),
        }
    }

    fn load_source(&mut self, source: Source, seen: Tags) -> Flow<Pair> {
        match source {
            Source::Upvalue(index) => self.get_upvalue(index, seen),
            _ => Ok(self.value_of(source)),
        }
    }

    /// Builds the current instruction. If the current path goes on, tells at which.
    pub(super) fn instruction(&mut self) -> Flow<usize> {
        use Operation::*;
        let Instruction { operation, next } = self.frame.current();
        let (target, result) = match operation {
            // A flag changes type as it flips, and its test needs none.
            Load { target, source: Source::Upvalue(index) } if self.frame.only_tests(target, next) => {
                (target, self.get_upvalue(index, Tags::ANY)?)
            }
            Load { target, source } => (target, self.load_source(source, self.frame.feedback().value.get())?),
            LoadNil { first, last } => {
                (self.frame.slot(first) + 1..=self.frame.slot(last)).for_each(|slot| self.write(slot, Pair::NIL));
                (first, Pair::NIL)
            }
            Get { target, object, key } => {
                let (object, key) = (self.load_source(object, Tags::NONE)?, self.value_of(key));
                (target, self.get(object, key)?)
            }
            GetMethod { target, object, key } => {
                let (object, key) = (self.operand(object), self.value_of(key));
                self.write(self.frame.slot(target) + 1, object);
                (target, self.get(object, key)?)
            }
            GetVararg { target, key } => (target, self.get_vararg(key)?),
            NewTable { target, .. } => (target, self.new_table()?),
            Arithmetic { target, operator, addend, fallback } => {
                (target, self.binary_operator(operator, addend, fallback)?)
            }
            Unary { target, op, operand } => (target, self.unary_operator(op, operand)?),
            Not { target, operand } => {
                let value = self.operand(operand);
                let test = self.ir.is_truthy(value);
                (target, self.ir.boolean(test.opposite()))
            }
            Length { target, operand } => {
                let value = self.operand(operand);
                (target, self.length(value)?)
            }
            Concat { first, count } => (first, self.concatenate(self.frame.slot(first), count.into())?),
            Closure { target, child } => (target, self.new_closure(child as usize)?),
            Test { condition: Condition::Equal { left, right }, .. } => {
                let (right, left) = (self.value_of(right), self.operand(left));
                return Err(self.test_equality(left, right));
            }
            Test { condition: Condition::Order(operator), .. } => {
                let (second, first) = (self.value_of(operator.second), self.operand(operator.first));
                return self.test_order(operator.op, [first, second], operator.is_swapped);
            }
            Test { condition: Condition::Truth { value, copy }, jumps_if, .. } => {
                return Err(self.test_truth(value, copy, jumps_if));
            }
            Call { function, arguments, results } => {
                return self.call_instruction(function, arguments, results).map(|()| next);
            }
            TailCall { function, arguments, .. } => return self.tail_call_instruction(function, arguments),
            Return { first, count, closes } => return self.return_instruction(first, count, closes),
            StartNumericLoop { operands, registers, .. } => return self.start_numeric_loop(operands, registers),
            AdvanceNumericLoop { registers, .. } => return self.advance_numeric_loop(registers),
            StartGenericLoop { registers } => return self.start_generic_loop(registers, next),
            CallIterator { registers, count } => return self.advance_generic_loop(registers, count.into(), next),
            TestGenericLoop { registers, .. } => return Err(self.test_generic_loop(registers)),
            _ => return self.statement(operation).map(|()| next),
        };
        self.write(self.frame.slot(target), result);
        Ok(next)
    }

    /// The operations that give no single result and have one successor.
    fn statement(&mut self, operation: Operation) -> Flow {
        use Operation::*;
        match operation {
            SetUpvalue { upvalue, value } => {
                let value = self.operand(value);
                self.set_upvalue(upvalue, value)
            }
            Set { object, key, value } => {
                let object = self.load_source(object, Tags::NONE)?;
                let (key, value) = (self.value_of(key), self.value_of(value));
                self.set(object, key, value)
            }
            SetList { table, count, start } => self.set_list(self.frame.slot(table), count, start as usize),
            Close { level } if !self.may_close_variables(self.frame.proto) => {
                self.end_scope(self.frame.slot(level), 0..0);
                Ok(())
            }
            Jump => Ok(()),
            Vararg { first, count } => self.copy_varargs(self.frame.slot(first), count.fixed()),
            UnpackVarargs { first, count, table } => self.unpack_varargs(table, self.frame.slot(first), count.fixed()),
            SetVarargsAside { blank } => {
                self.set_varargs_aside()?;
                blank.into_iter().for_each(|register| self.write(self.frame.slot(register), Pair::NIL));
                Ok(())
            }
            GatherVarargs { target } => self.gather_varargs(self.frame.slot(target)),
            _ => Err(self.fall_back()),
        }
    }

    fn concatenate(&mut self, first: usize, count: usize) -> Flow<Pair> {
        let (text, feedback) = (Tags::NUMBER | Tag::String, self.frame.feedback());
        let seen = feedback.left.get() | feedback.right.get();
        if count == 2 && !seen.is_within(text) {
            let operands = [(self.read(first), feedback.left.get()), (self.read(first + 1), feedback.right.get())];
            if let Some(result) = self.operator_metamethod(Event::Concat, operands, self.frame.pc) {
                return result;
            }
        }
        self.frame.is_cautious |= !seen.is_within(text);
        (first..first + count).for_each(|slot| self.flush(slot));
        let args = [Node::VM, self.slot_address(first), self.ir.size(count)];
        let string = self.attempt(effects::CONCATENATE, &args, Reason::Declined)?;
        Ok(Pair::of(Tag::String, string))
    }

    /// The address after the open list, or zero.
    fn top_address(&mut self) -> Node {
        match self.state.open.take() {
            None => Node::ZERO,
            Some((first, Count::Known(count))) => self.slot_address(first + count),
            Some((first, Count::Dynamic(count))) => {
                let (first, size) = (self.slot_address(first), self.ir.with_constant(IntOp::Shl, count, 4));
                self.ir.binary(IntOp::Add, first, size)
            }
        }
    }

    /// Has the runtime do the current instruction, and returns the index of the next one, or the count of a return.
    pub(super) fn execute(&mut self) -> Node {
        let (operation, base) = (self.frame.current().operation, self.frame.base);
        self.flush_all();
        let args =
            [Node::VM, self.slot_address(base), self.ir.size(self.frame.pc), self.top_address(), self.extent_node];
        let returns = matches!(operation, Operation::Return { .. });
        let next = self.call_runtime(effects::EXECUTE, if returns { self.frame.origin + 1 } else { base }, &args);
        self.forget_registers();
        let registers = written(&operation);
        let end = self.state.registers.len().min(base + registers.end);
        self.state.registers[(base + registers.start).min(end)..end].fill(Register::UNKNOWN);
        next
    }

    /// Builds the current instruction with no speculation.
    pub(super) fn general_instruction(&mut self) -> Flow<usize> {
        let instruction = self.frame.current();
        match instruction.operation {
            Operation::Call { function, arguments, results } => {
                return self.general_call(function, arguments, results).map(|()| instruction.next);
            }
            Operation::TailCall { function, arguments, .. } => return Err(self.general_tail_call(function, arguments)),
            Operation::Return { .. } => return Err(self.general_return()),
            _ => {}
        }
        let reached = self.execute();
        match instruction.operation {
            Operation::Vararg { first, count: Arity::Open }
            | Operation::UnpackVarargs { first, count: Arity::Open, .. } => {
                let (thread, target) = (self.ir.load_afresh(Place::word(Node::VM, VM_THREAD)), self.frame.slot(first));
                let (top, first) = (self.ir.load_afresh(Place::word(thread, THREAD_TOP)), self.slot_address(target));
                let size = self.ir.binary(IntOp::Sub, top, first);
                self.state.open = Some((target, Count::Dynamic(self.ir.with_constant(IntOp::Shr, size, 4))));
            }
            Operation::Close { level } => {
                let level = self.frame.slot(level);
                self.state.captured.retain(|slot| usize::from(*slot) < level);
            }
            Operation::Closure { child, .. } => self.note_captures(child as usize),
            _ if instruction.branch().is_some() => {
                let test = self.ir.test(reached, Cond::Ne, instruction.next as i64);
                return Err(self.jump_if(test));
            }
            _ => {}
        }
        Ok(instruction.next)
    }
}
