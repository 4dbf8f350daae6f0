//! Code for another front end, which says what is to be done and leaves the choice of instructions to this.
//!
//! Nothing is checked here but that operands fit. The result goes through the verifier.

use std::collections::HashMap;

use super::{OpCode, Word, verify};
use crate::doubles::BoxedNumeral;
use crate::number::{ArithOp, Order};
use crate::{Bytes, Constant, LineTableBuilder, MAX_SHORT_STRING, Prototype};

/// How many items of a list gather in registers.
const BATCH: usize = 50;

pub enum Input {
    Register(usize),
    Constant(Constant),
}

#[derive(Clone, Copy)]
pub enum Container {
    Register(usize),
    Upvalue(usize),
}

#[derive(Clone, Copy)]
pub enum Unary {
    Minus,
    Not,
    Length,
}

/// A conditional jump, to a label.
#[derive(Clone, Copy)]
pub struct Branch {
    pub jumps_if: bool,
    pub label: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum PoolKey {
    Nil,
    Boolean(bool),
    Integer(i64),
    Float(u64),
    Short(Bytes),
    /// By its address, since hashing it for each use could take long.
    Long(usize),
    Boxed(BoxedNumeral),
}

pub struct Assembler {
    function: Prototype,
    lines: LineTableBuilder,
    pool: HashMap<PoolKey, u32>,
    /// The position of each label so far. They are numbered in order.
    labels: Vec<u32>,
    jumps: Vec<(usize, usize)>,
    /// The positions at which the open loops start.
    loops: Vec<usize>,
    closes: bool,
    has_overflowed: bool,
    pub line: u32,
    /// The first register that the next instruction may use for itself.
    pub scratch: usize,
}

impl Assembler {
    /// Starts on a function that has all but its code. If it `closes`, its closures capture its registers.
    pub fn new(function: Prototype, closes: bool) -> Assembler {
        let (line, lines) = (function.line_defined, LineTableBuilder::new(function.line_defined));
        let mut assembler = Assembler {
            function,
            lines,
            pool: HashMap::new(),
            labels: Vec::new(),
            jumps: Vec::new(),
            loops: Vec::new(),
            closes,
            has_overflowed: false,
            line,
            scratch: 0,
        };
        assembler.function.max_stack = assembler.function.param_count.max(2);
        if assembler.function.is_vararg {
            assembler.emit(Word::abc(OpCode::VarargPrep, assembler.function.param_count, 0, 0));
        }
        assembler
    }

    /// Puts the next label here, and gives its position.
    pub fn label(&mut self) -> u32 {
        self.labels.push(self.function.code.len() as u32);
        self.function.code.len() as u32
    }

    pub fn length(&self) -> usize {
        self.function.code.len()
    }

    /// `complete` adds the children and the locals.
    pub fn finish(mut self, complete: impl FnOnce(&mut Prototype)) -> Option<Prototype> {
        self.give_back(0, Some(0));
        for (pc, label) in self.jumps {
            self.function.code[pc] = Word::jump(i64::from(*self.labels.get(label)?) - pc as i64 - 1)?;
        }
        self.function.lines = self.lines.finish();
        complete(&mut self.function);
        (!self.has_overflowed && verify(&self.function, &crate::dialect::Dialect::LUAJIT).is_ok())
            .then_some(self.function)
    }

    fn emit(&mut self, instruction: Word) {
        self.function.code.push(instruction);
        self.lines.push(self.line);
    }

    fn fitted<T: TryFrom<usize> + Default>(&mut self, number: usize) -> T {
        T::try_from(number).inspect_err(|_| self.has_overflowed = true).unwrap_or_default()
    }

    fn bounded(&mut self, number: usize, most: u32) -> u32 {
        self.has_overflowed |= number > most as usize;
        number.min(most as usize) as u32
    }

    /// The first of `count` registers, for which the frame gets room.
    fn registers(&mut self, first: usize, count: usize) -> u8 {
        self.function.max_stack = self.fitted::<u8>(first + count).max(self.function.max_stack);
        self.fitted(first)
    }

    fn register(&mut self, index: usize) -> u8 {
        self.registers(index, 1)
    }

    /// An operand that counts from 1, and is zero for an open list.
    fn count(&mut self, count: Option<usize>) -> u8 {
        count.map_or(0, |count| self.fitted(count + 1))
    }

    fn pooled(&mut self, constant: &Constant) -> u32 {
        let key = match constant {
            Constant::Nil => PoolKey::Nil,
            Constant::Boolean(boolean) => PoolKey::Boolean(*boolean),
            Constant::Integer(integer) => PoolKey::Integer(*integer),
            Constant::Float(float) => PoolKey::Float(float.to_bits()),
            Constant::String(text) if text.len() <= MAX_SHORT_STRING => PoolKey::Short(text.clone()),
            Constant::String(text) => PoolKey::Long(text.as_ptr() as usize),
            Constant::Boxed(numeral) => PoolKey::Boxed(*numeral),
        };
        let constants = &mut self.function.constants;
        *self.pool.entry(key).or_insert_with(|| {
            constants.push(constant.clone());
            constants.len() as u32 - 1
        })
    }

    /// The index of a constant that suits, if that fits in an operand.
    fn near_constant(&mut self, input: &Input, suits: fn(&Constant) -> bool) -> Option<u8> {
        let Input::Constant(constant) = input else { return None };
        suits(constant).then(|| self.pooled(constant))?.try_into().ok()
    }

    fn in_register(&mut self, input: &Input) -> u8 {
        if let Input::Register(register) = *input {
            return self.register(register);
        }
        self.load(self.scratch, input);
        self.take_scratch()
    }

    fn take_scratch(&mut self) -> u8 {
        self.scratch += 1;
        self.register(self.scratch - 1)
    }

    pub fn load(&mut self, target: usize, input: &Input) {
        let a = self.register(target);
        let instruction = match input {
            Input::Register(source) if *source == target => return,
            Input::Register(source) => Word::abc(OpCode::Move, a, self.register(*source), 0),
            Input::Constant(Constant::Nil) => Word::abc(OpCode::LoadNil, a, 0, 0),
            Input::Constant(Constant::Boolean(false)) => Word::abc(OpCode::LoadFalse, a, 0, 0),
            Input::Constant(Constant::Boolean(true)) => Word::abc(OpCode::LoadTrue, a, 0, 0),
            Input::Constant(constant) => {
                let immediate = integer_of(input).and_then(|integer| Word::asbx(OpCode::LoadI, a, integer));
                match immediate.ok_or_else(|| self.pooled(constant)) {
                    Ok(instruction) => instruction,
                    Err(index @ ..=Word::MAX_BX) => Word::abx(OpCode::LoadK, a, index),
                    Err(index) => {
                        self.emit(Word::abx(OpCode::LoadKX, a, 0));
                        Word::extra_arg(self.bounded(index as usize, Word::MAX_AX))
                    }
                }
            }
        };
        self.emit(instruction);
    }

    pub fn load_nil(&mut self, first: usize, more: usize) {
        let (a, b) = (self.registers(first, more + 1), self.fitted(more));
        self.emit(Word::abc(OpCode::LoadNil, a, b, 0));
    }

    pub fn get_upvalue(&mut self, target: usize, index: usize) {
        let (a, b) = (self.register(target), self.fitted(index));
        self.emit(Word::abc(OpCode::GetUpval, a, b, 0));
    }

    pub fn set_upvalue(&mut self, index: usize, value: &Input) {
        let (a, b) = (self.in_register(value), self.fitted(index));
        self.emit(Word::abc(OpCode::SetUpval, a, b, 0));
    }

    /// The operation among `[upvalue, field, integer, general]`, and its operands for the container and the key.
    fn place(&mut self, container: Container, key: &Input, ops: [OpCode; 4]) -> (OpCode, u8, u8) {
        let name = self.near_constant(key, |it| matches!(it, Constant::String(text) if text.len() <= MAX_SHORT_STRING));
        let table = match (container, name) {
            (Container::Upvalue(index), Some(name)) => return (ops[0], self.fitted(index), name),
            (Container::Upvalue(index), None) => {
                self.get_upvalue(self.scratch, index);
                self.take_scratch()
            }
            (Container::Register(register), _) => self.register(register),
        };
        match (name, integer_of(key).and_then(|integer| integer.try_into().ok())) {
            (Some(name), _) => (ops[1], table, name),
            (_, Some(integer)) => (ops[2], table, integer),
            _ => (ops[3], table, self.in_register(key)),
        }
    }

    pub fn get(&mut self, target: usize, container: Container, key: &Input) {
        let (op, b, c) =
            self.place(container, key, [OpCode::GetTabUp, OpCode::GetField, OpCode::GetI, OpCode::GetTable]);
        let a = self.register(target);
        self.emit(Word::abc(op, a, b, c));
    }

    pub fn set(&mut self, container: Container, key: &Input, value: &Input) {
        let (op, a, b) =
            self.place(container, key, [OpCode::SetTabUp, OpCode::SetField, OpCode::SetI, OpCode::SetTable]);
        let constant = self.near_constant(value, |_| true);
        let c = constant.unwrap_or_else(|| self.in_register(value));
        self.emit(Word::abck(op, a, b, c, constant.is_some()));
    }

    /// Puts the method in `target`, and the object after it.
    pub fn method(&mut self, target: usize, object: usize, name: &Input) {
        let constant = self.near_constant(name, |_| true);
        let c = constant.unwrap_or_else(|| self.in_register(name));
        let (a, b) = (self.registers(target, 2), self.register(object));
        self.emit(Word::abck(OpCode::SelfCall, a, b, c, constant.is_some()));
    }

    pub fn arithmetic(&mut self, op: ArithOp, target: usize, left: &Input, right: &Input) {
        let swaps = matches!((op, left), (ArithOp::Add | ArithOp::Mul, Input::Constant(_)));
        let (variable, other) = if swaps { (right, left) } else { (left, right) };
        let addend = integer_of(other).and_then(|integer| match op {
            ArithOp::Add => immediate(integer).zip(immediate(integer)),
            // Adding zero would lose the sign of a zero.
            ArithOp::Sub if integer != 0 => immediate(-integer).zip(immediate(integer)),
            _ => None,
        });
        let (opcode, fallback, b, [c, written], k) = if let Some(operands) = addend {
            (OpCode::AddI, OpCode::MmBinI, self.in_register(variable), operands.into(), swaps)
        } else if let Some((opcode, index)) = OpCode::on_constant(op).zip(self.near_constant(other, |_| true)) {
            (opcode, OpCode::MmBinK, self.in_register(variable), [index; 2], swaps)
        } else {
            (OpCode::on_registers(op), OpCode::MmBin, self.in_register(left), [self.in_register(right); 2], false)
        };
        let a = self.register(target);
        self.emit(Word::abc(opcode, a, b, c));
        self.emit(Word::abck(fallback, b, written, op.event(), k));
    }

    pub fn unary(&mut self, op: Unary, target: usize, operand: usize) {
        let (a, b) = (self.register(target), self.register(operand));
        self.emit(Word::abc([OpCode::Unm, OpCode::Not, OpCode::Len][op as usize], a, b, 0));
    }

    /// The result takes the place of the first operand. No register after the last is live.
    pub fn concatenate(&mut self, first: usize, count: usize) {
        let (a, b) = (self.registers(first, count), self.fitted(count));
        self.emit(Word::abc(OpCode::Concat, a, b, 0));
    }

    pub fn jump(&mut self, label: usize) {
        self.jumps.push((self.length(), label));
        self.emit(Word::abc(OpCode::Jmp, 0, 0, 0));
    }

    fn branch(&mut self, op: OpCode, a: u8, b: u8, branch: Branch) {
        self.emit(Word::abck(op, a, b, 0, branch.jumps_if));
        self.jump(branch.label);
    }

    pub fn if_equal(&mut self, left: usize, right: &Input, branch: Branch) {
        let is_plain = |constant: &Constant| !matches!(constant, Constant::Boxed(_));
        let (op, b) = match integer_of(right).and_then(immediate) {
            Some(integer) => (OpCode::EqI, integer),
            None => match self.near_constant(right, is_plain) {
                Some(index) => (OpCode::EqK, index),
                None => (OpCode::Eq, self.in_register(right)),
            },
        };
        let a = self.register(left);
        self.branch(op, a, b, branch);
    }

    pub fn if_ordered(&mut self, order: Order, left: usize, right: usize, branch: Branch) {
        let (a, b) = (self.register(left), self.register(right));
        self.branch(if order == Order::Less { OpCode::Lt } else { OpCode::Le }, a, b, branch);
    }

    /// If it jumps, the value goes to `copy`.
    pub fn if_true(&mut self, value: usize, copy: Option<usize>, branch: Branch) {
        let value = self.register(value);
        match copy.map(|copy| self.register(copy)) {
            Some(copy) => self.branch(OpCode::TestSet, copy, value, branch),
            None => self.branch(OpCode::Test, value, 0, branch),
        }
    }

    pub fn close(&mut self, level: usize) {
        let a = self.registers(level, 0);
        self.emit(Word::abc(OpCode::Close, a, 0, 0));
    }

    /// No register after `target` is live.
    pub fn closure(&mut self, target: usize, child: usize) {
        let (a, index) = (self.register(target), self.bounded(child, Word::MAX_BX));
        self.emit(Word::abx(OpCode::Closure, a, index));
    }

    /// No register after `target` is live.
    pub fn new_table(&mut self, target: usize, items: usize, keys: usize) {
        let keys_log = if keys == 0 { 0 } else { keys.next_power_of_two().ilog2() as u8 + 1 };
        let (a, high) = (self.register(target), self.bounded(items >> 8, Word::MAX_AX));
        self.emit(Word::abck(OpCode::NewTable, a, keys_log, items as u8, high > 0));
        self.emit(Word::extra_arg(high));
    }

    /// Stores the `count` values after a new table, or an open list, after its first `start` items.
    pub fn set_list(&mut self, table: usize, start: usize, count: Option<usize>) {
        let (a, b) = (self.registers(table, count.unwrap_or(0) + 1), self.fitted(count.unwrap_or(0)));
        let high = self.bounded(start >> 8, Word::MAX_AX);
        self.emit(Word::abck(OpCode::SetList, a, b, start as u8, high > 0));
        if high > 0 {
            self.emit(Word::extra_arg(high));
        }
    }

    pub fn fill_list(&mut self, table: usize, items: &[Constant]) {
        let batch = usize::from(u8::MAX - 1).saturating_sub(table).clamp(1, BATCH);
        for (index, items) in items.chunks(batch).enumerate() {
            (table + 1..).zip(items).for_each(|(register, item)| self.load(register, &Input::Constant(item.clone())));
            self.set_list(table, index * batch, Some(items.len()));
        }
    }

    pub fn call(&mut self, function: usize, arguments: Option<usize>, results: Option<usize>) {
        let a = self.registers(function, (arguments.unwrap_or(0) + 1).max(results.unwrap_or(0)));
        let (b, c) = (self.count(arguments), self.count(results));
        self.emit(Word::abc(OpCode::Call, a, b, c));
    }

    fn leave(&mut self, op: OpCode, a: u8, b: u8) {
        let shift = if self.function.is_vararg { usize::from(self.function.param_count) + 1 } else { 0 };
        let c = self.fitted(shift);
        self.emit(Word::abck(op, a, b, c, self.closes));
    }

    pub fn tail_call(&mut self, function: usize, arguments: Option<usize>) {
        let (a, b) = (self.registers(function, arguments.unwrap_or(0) + 1), self.count(arguments));
        self.leave(OpCode::TailCall, a, b);
        self.leave(OpCode::Return, a, 0);
    }

    pub fn give_back(&mut self, first: usize, count: Option<usize>) {
        let (a, b) = (self.registers(first, count.unwrap_or(0)), self.count(count));
        let op = match count.filter(|_| !self.closes && !self.function.is_vararg) {
            Some(0) => OpCode::Return0,
            Some(1) => OpCode::Return1,
            _ => OpCode::Return,
        };
        self.leave(op, a, b);
    }

    pub fn varargs(&mut self, first: usize, count: Option<usize>) {
        let (a, c) = (self.registers(first, count.unwrap_or(1).max(1)), self.count(count));
        self.emit(Word::abc(OpCode::Vararg, a, 0, c));
    }

    /// The start, the limit and the step are from `base` on, and the variable follows.
    pub fn begin_numeric_loop(&mut self, base: usize) {
        let a = self.registers(base, 4);
        self.loops.push(self.length());
        self.emit(Word::abx(OpCode::ForPrep, a, 0));
    }

    /// The iterator, the state and the control value are from `base` on. The variables follow after one more register.
    pub fn begin_generic_loop(&mut self, base: usize) {
        let a = self.registers(base, 7);
        self.load_nil(base + 3, 0);
        self.loops.push(self.length());
        self.emit(Word::abx(OpCode::TForPrep, a, 0));
    }

    /// Ends the innermost loop. A generic one has so many `variables`.
    pub fn end_loop(&mut self, variables: Option<usize>) -> Option<()> {
        let start = self.loops.pop()?;
        let (opening, body) = (self.function.code[start], self.bounded(self.length() - start - 1, Word::MAX_BX));
        self.function.code[start] = Word::abx(opening.opcode(), opening.a(), body);
        if let Some(count) = variables {
            self.registers(usize::from(opening.a()) + 4, count);
            let c = self.fitted(count);
            self.emit(Word::abc(OpCode::TForCall, opening.a(), 0, c));
        }
        let distance = self.bounded(self.length() - start, Word::MAX_BX);
        self.emit(Word::abx(
            if variables.is_some() { OpCode::TForLoop } else { OpCode::ForLoop },
            opening.a(),
            distance,
        ));
        Some(())
    }
}

fn integer_of(input: &Input) -> Option<i64> {
    if let Input::Constant(Constant::Integer(integer)) = input { Some(*integer) } else { None }
}

fn immediate(integer: i64) -> Option<u8> {
    integer.checked_add(Word::BYTE_BIAS.into())?.try_into().ok()
}
