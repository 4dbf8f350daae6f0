//! One instruction: specialised, or left to the runtime.

use super::analysis::{successors, written};
use super::emit::{Place, function};
use super::registers::Register;
use super::{Builder, Count, Flow};
use crate::ir::{Class, Cond, IntOp, Node, Pair, Reason};
use perilune_bytecode::number::ArithOp;
use perilune_bytecode::{Instruction, OpCode};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::{THREAD_TOP, VM_THREAD};
use perilune_vm::rules::Order;
use perilune_vm::{Tag, Value};

impl Builder<'_> {
    pub(super) fn current(&self) -> Instruction {
        self.frame.proto.bytecode.code[self.frame.pc]
    }

    pub(super) fn operand(&mut self, register: u8) -> Pair {
        self.read(self.slot(register))
    }

    fn literal(&mut self, index: impl Into<u32>) -> Pair {
        self.constant(self.frame.proto.constants[index.into() as usize])
    }

    fn stored_operand(&mut self, instruction: Instruction) -> Pair {
        if instruction.k() { self.literal(instruction.c()) } else { self.operand(instruction.c()) }
    }

    fn integer_constant(&mut self, value: impl Into<i64>) -> Pair {
        Pair::integer(self.int(value))
    }

    /// Builds the current instruction. If the current path goes on, tells at which.
    pub(super) fn instruction(&mut self) -> Flow<usize> {
        use OpCode::*;
        let (instruction, code, pc) = (self.current(), &self.frame.proto.bytecode().code, self.frame.pc);
        let (a, b, c) = (instruction.a(), instruction.b(), instruction.c());
        let target = self.slot(a);
        let immediate = || if c == 0 { i64::from(instruction.sb()).into() } else { f64::from(instruction.sb()).into() };
        let result = match instruction.opcode() {
            Move => self.operand(b),
            LoadI => self.integer_constant(instruction.sbx()),
            LoadF => self.constant(f64::from(instruction.sbx()).into()),
            LoadK => self.literal(instruction.bx()),
            LoadKX => self.literal(code[pc + 1].ax()),
            LoadFalse | LFalseSkip => self.constant(Value::FALSE),
            LoadTrue => self.constant(Value::TRUE),
            LoadNil => {
                (target + 1..=target + usize::from(b)).for_each(|slot| self.write(slot, Pair::NIL));
                Pair::NIL
            }
            GetUpval => self.get_upvalue(b, self.feedback().value.get())?,
            GetTabUp | GetTable | GetI | GetField | SelfCall => {
                let object =
                    if instruction.opcode() == GetTabUp { self.get_upvalue(b, Tags::NONE)? } else { self.operand(b) };
                let key = match instruction.opcode() {
                    GetTable => self.operand(c),
                    GetI => self.integer_constant(c),
                    SelfCall => self.stored_operand(instruction),
                    _ => self.literal(c),
                };
                if instruction.opcode() == SelfCall {
                    self.write(target + 1, object);
                }
                self.get(object, key)?
            }
            NewTable => self.new_table()?,
            opcode if (AddI..=Shr).contains(&opcode) => self.binary_operator(instruction)?,
            Unm => self.unary_operator(ArithOp::Unm, b)?,
            BNot => self.unary_operator(ArithOp::BNot, b)?,
            Not => {
                let value = self.operand(b);
                let test = self.is_truthy(value);
                self.boolean(test.opposite())
            }
            Len => {
                let value = self.operand(b);
                self.length(value)?
            }
            Concat => self.concatenate(target, b.into())?,
            Closure => self.new_closure(instruction.bx() as usize)?,
            Eq | EqK | EqI => {
                let right = match instruction.opcode() {
                    Eq => self.operand(b),
                    EqK => self.literal(b),
                    _ => self.constant(immediate()),
                };
                let left = self.operand(a);
                return Err(self.test_equality(left, right));
            }
            Lt | Le | LtI | LeI | GtI | GeI => {
                let opcode = instruction.opcode();
                let right = if matches!(opcode, Lt | Le) { self.operand(b) } else { self.constant(immediate()) };
                let (left, order) =
                    (self.operand(a), if matches!(opcode, Lt | LtI | GtI) { Order::Less } else { Order::LessEqual });
                return self.test_order(order, [left, right], matches!(opcode, GtI | GeI));
            }
            Test | TestSet => return Err(self.test_truth(instruction)),
            Call => return self.call_instruction(instruction).map(|()| pc + 1),
            TailCall => return self.tail_call_instruction(instruction),
            Return | Return0 | Return1 => return self.return_instruction(instruction),
            ForPrep => return self.start_numeric_loop(target),
            ForLoop => return self.advance_numeric_loop(target),
            TForPrep => return self.start_generic_loop(target),
            TForCall => return self.advance_generic_loop(target, c.into()),
            TForLoop => return Err(self.test_generic_loop(target)),
            _ => return self.statement(instruction).map(|()| successors(code, pc)[0]),
        };
        self.write(target, result);
        Ok(successors(code, pc)[0])
    }

    /// The instructions that give no single result and have one successor.
    fn statement(&mut self, instruction: Instruction) -> Flow {
        use OpCode::*;
        let (a, b) = (instruction.a(), instruction.b());
        match instruction.opcode() {
            SetUpval => {
                let value = self.operand(a);
                self.set_upvalue(b, value)
            }
            SetTabUp | SetTable | SetI | SetField => {
                let object =
                    if instruction.opcode() == SetTabUp { self.get_upvalue(a, Tags::NONE)? } else { self.operand(a) };
                let key = match instruction.opcode() {
                    SetTable => self.operand(b),
                    SetI => self.integer_constant(b),
                    _ => self.literal(b),
                };
                let value = self.stored_operand(instruction);
                self.set(object, key, value)
            }
            SetList => self.set_list(instruction),
            Close if !self.may_close_variables(self.frame.proto) => {
                self.close_upvalues(self.slot(a));
                Ok(())
            }
            Jmp => Ok(()),
            Vararg => self.copy_varargs(self.slot(a), usize::from(instruction.c()).checked_sub(1)),
            VarargPrep => self.set_varargs_aside(),
            _ => Err(self.fall_back()),
        }
    }

    fn concatenate(&mut self, first: usize, count: usize) -> Flow<Pair> {
        let (text, seen) = (Tags::NUMBER | Tag::String, self.feedback().left.get());
        self.frame.is_cautious |= !seen.is_within(text);
        (first..first + count).for_each(|slot| self.flush(slot));
        let args = [Node::VM, self.slot_address(first), self.size(count)];
        let string = self.call_c(function!(concatenate), Class::Int, &args);
        self.guard_that(string, Cond::Ne, 0, Reason::Declined)?;
        Ok(Pair::of(Tag::String, string))
    }

    /// The address after the open list, or zero.
    fn top_address(&mut self) -> Node {
        match self.state.open.take() {
            None => Node::ZERO,
            Some((first, Count::Known(count))) => self.slot_address(first + count),
            Some((first, Count::Dynamic(count))) => {
                let (first, size) = (self.slot_address(first), self.with_constant(IntOp::Shl, count, 4));
                self.binary(IntOp::Add, first, size)
            }
        }
    }

    /// Has the runtime do the current instruction, and returns the index of the next one, or the count of a return.
    pub(super) fn execute(&mut self) -> Node {
        let (instruction, base) = (self.current(), self.frame.base);
        self.flush_from(0);
        let args = [Node::VM, self.slot_address(base), self.size(self.frame.pc), self.top_address(), self.extent_node];
        let returns = matches!(instruction.opcode(), OpCode::Return | OpCode::Return0 | OpCode::Return1);
        let next = self.call_runtime(function!(execute), if returns { self.frame.origin + 1 } else { base }, &args);
        self.forget_everything();
        let registers = written(instruction);
        let end = self.state.registers.len().min(base + registers.end);
        self.state.registers[(base + registers.start).min(end)..end].fill(Register::UNKNOWN);
        next
    }

    /// Builds the current instruction with no speculation.
    pub(super) fn general_instruction(&mut self) -> Flow<usize> {
        let (instruction, pc) = (self.current(), self.frame.pc);
        let (target, targets) = (self.slot(instruction.a()), successors(&self.frame.proto.bytecode.code, pc));
        match instruction.opcode() {
            OpCode::Call => return self.general_call(instruction).map(|()| pc + 1),
            OpCode::TailCall => return Err(self.general_tail_call(instruction)),
            OpCode::Return | OpCode::Return0 | OpCode::Return1 => return Err(self.general_return()),
            _ => {}
        }
        let next = self.execute();
        match instruction.opcode() {
            OpCode::Vararg if instruction.c() == 0 => {
                let thread = self.load_afresh(Place::word(Node::VM, VM_THREAD));
                let (top, first) = (self.load_afresh(Place::word(thread, THREAD_TOP)), self.slot_address(target));
                let size = self.binary(IntOp::Sub, top, first);
                self.state.open = Some((target, Count::Dynamic(self.with_constant(IntOp::Shr, size, 4))));
            }
            OpCode::Close => self.state.captured.retain(|slot| usize::from(*slot) < target),
            OpCode::Closure => self.note_captures(instruction.bx() as usize),
            _ if targets.len() == 2 => {
                let test = self.test(next, Cond::Ne, targets[1] as i64);
                return Err(self.jump_if(test));
            }
            _ => {}
        }
        Ok(targets[0])
    }
}
