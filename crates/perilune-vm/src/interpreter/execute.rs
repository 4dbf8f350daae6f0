//! One instruction, in full.

use crate::call::{LinkKind, Step};
use crate::rules::{Comparison, Joined, Operand, Outcome, advance_loop, continue_iteration};
use crate::stack::Slot;
use crate::table::KeySource;
use crate::{Closure, Result, Value, Vm};
use perilune_bytecode::before_nul;
use perilune_bytecode::instruction::{Arity, Condition, Instruction, Operation, Register, Source};
use perilune_bytecode::number::ArithOp;

/// The operands of a frame's instructions.
#[derive(Clone, Copy)]
pub(super) struct Operands {
    pub closure: Closure,
    pub base: Slot,
}

impl Operands {
    #[inline(always)]
    pub fn slot(self, register: Register) -> Slot {
        self.base + usize::from(register)
    }

    #[inline(always)]
    pub fn register(self, register: Register) -> Value {
        self.slot(register).get()
    }

    #[inline(always)]
    pub fn value(self, source: Source) -> Value {
        match source {
            Source::Register(register) => self.register(register),
            Source::Upvalue(index) => self.closure.upvalue(index).get(),
            _ => self.closure.proto.literal(source),
        }
    }
}

impl From<Source> for Operand {
    #[inline(always)]
    fn from(source: Source) -> Operand {
        match source {
            Source::Register(register) => Operand::Register(register),
            Source::Upvalue(index) => Operand::Upvalue(index),
            _ => Operand::Unnamed,
        }
    }
}

/// Where a test goes.
#[derive(Clone, Copy)]
pub(super) struct Fork {
    pub jumps_if: bool,
    pub target: usize,
    pub next: usize,
}

impl Vm {
    /// The function of the current frame, which is a Lua one.
    #[inline]
    pub fn current_closure(&self) -> Closure {
        (self.thread.base() - 1).get().as_closure().expect("the current frame is a Lua one")
    }

    #[inline]
    pub(super) fn advance(&mut self, by: u32) -> Result<Step> {
        self.thread.pc.update(|pc| pc + by);
        Ok(Step::Run)
    }

    #[inline]
    pub(super) fn go_to(&mut self, pc: usize) -> Result<Step> {
        self.thread.pc.set(pc as u32);
        Ok(Step::Run)
    }

    /// Runs the current frame's instruction. It may be left unfinished, with a frame to be entered.
    #[inline]
    pub(crate) fn execute(&mut self) -> Result<Step> {
        self.poll_host()?;
        self.try_execute().or_else(|raised| self.retry_after_collection(raised))
    }

    /// Runs the current frame's instruction and all that it calls, for compiled code. It ends in [`Step::Run`], or in
    /// [`Step::Returned`] if the instruction is a return.
    pub fn execute_fully(&mut self) -> Result<Step> {
        let mut step = self.execute()?;
        loop {
            step = match step {
                Step::Enter => {
                    let count = self.drive(self.thread.index_of(self.thread.base()) - 1, Ok(Step::Enter))?;
                    self.deliver(count)?
                }
                Step::Run if self.read_instruction(|it| matches!(it.operation, Operation::Fallback { .. })) => {
                    self.count_instructions(self.counts_instructions().into());
                    self.execute()?
                }
                _ => return Ok(step),
            }
        }
    }

    /// Decodes the current frame's instruction for `consume`.
    #[inline(always)]
    pub(crate) fn read_instruction<T>(&self, consume: impl FnOnce(Instruction) -> T) -> T {
        self.current_closure().proto.bytecode.decode(self.thread.pc.get() as usize, consume)
    }

    /// These instructions change nothing before they fail, so they can run again once garbage has made room.
    #[cold]
    fn retry_after_collection(&mut self, raised: crate::Raised) -> Result<Step> {
        use Operation::*;
        if !self.is_refusal(&raised) || self.in_native_frame() {
            return Err(raised);
        }
        match self.read_instruction(|instruction| instruction.operation) {
            SetList { count: Arity::Open, .. } | SetVarargsAside { .. } | GatherVarargs { .. } => {}
            Vararg { .. } | UnpackVarargs { .. } => self.raise_top_above_registers(),
            NewTable { .. } | Closure { .. } | Set { .. } | SetList { .. } | Concat { .. } => {
                self.raise_top_above_registers()
            }
            _ => return Err(raised),
        }
        self.collect_without_finalizers();
        self.try_execute()
    }

    fn try_execute(&mut self) -> Result<Step> {
        let (closure, pc) = (self.current_closure(), self.thread.pc.get() as usize);
        let frame = Operands { closure, base: self.thread.base() };
        closure.proto.bytecode.decode(
            pc,
            #[inline(always)]
            |instruction| self.perform(frame, pc, instruction),
        )
    }

    #[inline(always)]
    fn perform(&mut self, frame: Operands, pc: usize, Instruction { operation, next }: Instruction) -> Result<Step> {
        use Operation::*;
        let (thread, closure) = (self.thread, frame.closure);
        match operation {
            Load { target, source } => frame.slot(target).set(frame.value(source)),
            LoadNil { first, last } => frame.slot(first).clear_until(frame.slot(last) + 1),
            SetUpvalue { upvalue, value } => self.set_upvalue(closure.upvalue(upvalue), frame.register(value)),
            Get { target, object, key } => {
                let outcome = self.resolve_index(frame.value(object), frame.value(key), object.into())?;
                return self.produce(frame.slot(target), outcome, next);
            }
            GetMethod { target, object, key } => {
                let (receiver, key) = (frame.register(object), frame.value(key));
                (frame.slot(target) + 1).set(receiver);
                let outcome = self.resolve_index(receiver, key, Operand::Register(object))?;
                return self.produce(frame.slot(target), outcome, next);
            }
            Set { object, key, value } => {
                let source = if let Source::Register(_) = key { KeySource::Computed } else { KeySource::Constant };
                let (table, key, value) = (frame.value(object), frame.value(key), frame.value(value));
                if let Some((function, owner)) = self.resolve_set_index(table, key, value, object.into(), source)? {
                    return self.call_metamethod(self.registers_end(), function, &[owner, key, value]);
                }
            }
            NewTable { target, items, keys } => {
                frame.slot(target).set(self.construct_table(closure.proto, pc, [items, keys])?);
                self.collect_above(frame.slot(target))?;
            }
            SetList { table, count, start } => {
                let first = frame.slot(table) + 1;
                let count = count.fixed().unwrap_or_else(|| thread.top() - first);
                self.set_list(frame.register(table), start as usize, first.values(count))?;
            }
            Arithmetic { target, operator, addend, fallback } => {
                let first = frame.register(operator.first);
                let (op, [left, right]) = match addend {
                    Some(addend) => (ArithOp::Add, [first, i64::from(addend).into()]),
                    None => (operator.op, operator.in_order(first, frame.value(operator.second))),
                };
                let Some(result) = self.arithmetic_on_numbers(op, left, right)? else { return self.go_to(fallback) };
                frame.slot(target).set(result);
            }
            Fallback { target, operator, .. } => {
                let sources = operator.in_order(Source::Register(operator.first), operator.second);
                let values = sources.map(|source| frame.value(source));
                let outcome = self.resolve_arithmetic(operator.op, values, sources.map(Operand::from))?;
                return self.produce(frame.slot(target), outcome, next);
            }
            Unary { target, op, operand } => {
                let value = frame.register(operand);
                let outcome = match self.arithmetic_on_numbers(op, value, value)? {
                    Some(result) => Outcome::Value(result),
                    None => self.resolve_arithmetic(op, [value; 2], [Operand::Register(operand); 2])?,
                };
                return self.produce(frame.slot(target), outcome, next);
            }
            Not { target, operand } => frame.slot(target).set(!frame.register(operand).is_truthy()),
            Length { target, operand } => {
                let outcome = self.resolve_length(frame.register(operand), Operand::Register(operand))?;
                return self.produce(frame.slot(target), outcome, next);
            }
            Concat { first, count } => return self.continue_concat(frame.slot(first), count.into(), next),
            Close { level } => {
                if self.begin_closing(frame.slot(level), self.registers_end())? {
                    return Ok(Step::Enter);
                }
            }
            MarkToClose { variable } => self.mark_to_close(frame.slot(variable))?,
            Jump | Padding => {}
            Test { condition, jumps_if, target } => {
                return self.test(frame, condition, Fork { jumps_if, target, next });
            }
            Call { function, arguments, .. } => {
                self.end_arguments(frame.slot(function), arguments);
                let kind = if closure.proto.code().is_some() { LinkKind::Call } else { LinkKind::Compiled };
                return self.push_frame(frame.slot(function), kind).map(|()| Step::Enter);
            }
            TailCall { function, arguments, closes } => {
                self.end_arguments(frame.slot(function), arguments);
                return self.tail_call(frame.slot(function), closes);
            }
            Return { first, count, closes } => {
                let length = count.fixed().unwrap_or_else(|| thread.top() - frame.slot(first));
                let is_open = count == Arity::Open;
                if closes
                    && self.begin_closing(frame.base, if is_open { thread.top() } else { self.registers_end() })?
                {
                    return Ok(Step::Enter);
                }
                return self.return_values(frame.slot(first), length);
            }
            StartNumericLoop { operands, registers, exit } => {
                let operands = operands.map(|register| frame.register(register));
                if !self.start_loop(operands, registers.map(|register| frame.slot(register)))? {
                    return self.go_to(exit);
                }
            }
            AdvanceNumericLoop { registers, body } => {
                if advance_loop(registers.map(|register| frame.slot(register))) {
                    return self.go_to(body);
                }
            }
            StartGenericLoop { .. } if !self.dialect.loops_have_closing_value => {}
            StartGenericLoop { registers } => {
                let closing = frame.register(registers.arriving().closing);
                frame.slot(registers.control).set(frame.register(registers.arriving().control));
                frame.slot(registers.closing).set(closing);
                self.mark_to_close(frame.slot(registers.closing))?
            }
            CallIterator { registers, .. } => {
                let slots = registers.map(|register| frame.slot(register));
                let arguments = [slots.state.get(), slots.control.get()];
                return self.call_metamethod(slots.variables, slots.iterator.get(), &arguments);
            }
            TestGenericLoop { registers, body } => {
                if continue_iteration(registers.map(|register| frame.slot(register))) {
                    return self.go_to(body);
                }
            }
            Closure { target, child } => {
                frame.slot(target).set(self.new_child_closure(closure, frame.base, child as usize)?);
                self.collect_above(frame.slot(target))?;
            }
            Vararg { first, count } => self.copy_varargs(first, count.fixed())?,
            UnpackVarargs { first, count, table } => {
                self.unpack_varargs(frame.register(table), first, count.fixed())?
            }
            GetVararg { target, key } => frame.slot(target).set(frame.vararg(frame.register(key))),
            SetVarargsAside { .. } => return self.set_varargs_aside().and_then(|()| self.begin_body(next)),
            GatherVarargs { target } => {
                let first = frame.slot(target);
                first.set(self.new_packed(first.values(thread.top() - first))?);
                thread.set_top(first + 1);
                self.collect_above(first)?;
                return self.begin_body(next);
            }
            CheckUndefined { value, .. } if frame.register(value).is_nil() => {}
            CheckUndefined { name, .. } => {
                let name = name.and_then(|index| closure.proto.constants[index as usize].as_string());
                let name = name.as_ref().map_or(&b"?"[..], |name| before_nul(name.bytes()));
                return Err(self.runtime_error_of_parts(&[b"global '", name, b"' already defined"]));
            }
        }
        self.go_to(next)
    }

    /// A vararg function has dealt with its extra arguments, and only now counts as called.
    fn begin_body(&mut self, next: usize) -> Result<Step> {
        self.go_to(next)?;
        if self.thread.hook.is_set() {
            self.hook_lua_call()?;
        }
        Ok(Step::Run)
    }

    pub(super) fn registers_end(&self) -> Slot {
        self.thread.base() + usize::from(self.current_closure().proto.max_stack)
    }

    /// Sets the top after a call's arguments, where it already is for an open list.
    fn end_arguments(&mut self, function: Slot, arguments: Arity) {
        if let Some(count) = arguments.fixed() {
            self.thread.set_top(function + 1 + count);
        }
    }

    /// A safepoint after an instruction that allocates into `target`, above which no register is live.
    #[inline]
    pub(super) fn collect_above(&mut self, target: Slot) -> Result<()> {
        if !self.interrupts.any_pending() {
            return Ok(());
        }
        self.thread.set_top(target + 1);
        self.collect_if_requested();
        self.leave_if_closed()
    }

    /// Pushes the frame of a metamethod or an iterator at `at`.
    fn call_metamethod(&mut self, at: Slot, function: Value, arguments: &[Value]) -> Result<Step> {
        self.thread.set_top(at);
        self.push_reserved(function);
        arguments.iter().for_each(|&argument| self.push_reserved(argument));
        self.enter_c_level()?;
        self.push_frame(at, LinkKind::Meta)?;
        Ok(Step::Enter)
    }

    #[inline]
    fn produce(&mut self, target: Slot, outcome: Outcome, next: usize) -> Result<Step> {
        match outcome {
            Outcome::Value(value) => {
                target.set(value);
                self.go_to(next)
            }
            Outcome::Call(function, arguments) => self.call_metamethod(self.registers_end(), function, &arguments),
        }
    }

    /// A metamethod whose answer is to be negated is called one slot higher, which tells so when it returns.
    #[inline(always)]
    fn test(&mut self, frame: Operands, condition: Condition, fork: Fork) -> Result<Step> {
        let Comparison { outcome, negated } = match condition {
            Condition::Equal { left, right } => self.resolve_equality(frame.register(left), frame.value(right)),
            Condition::Order(operator) => {
                let [left, right] = operator.in_order(frame.register(operator.first), frame.value(operator.second));
                self.resolve_order(operator.op, left, right)?
            }
            Condition::Truth { value, copy } => {
                let value = frame.register(value);
                if let Some(copy) = copy.filter(|_| value.is_truthy() == fork.jumps_if) {
                    frame.slot(copy).set(value);
                }
                return self.branch(fork, value.is_truthy());
            }
        };
        match outcome {
            Outcome::Value(answer) => self.branch(fork, answer.is_truthy()),
            Outcome::Call(function, arguments) => {
                self.call_metamethod(self.registers_end() + usize::from(negated), function, &arguments)
            }
        }
    }

    /// A test that branches goes to the jump after it, which counts turns. Hooks see the two as one instruction.
    #[inline]
    pub(super) fn branch(&mut self, fork: Fork, condition: bool) -> Result<Step> {
        match condition == fork.jumps_if {
            false => self.go_to(fork.next),
            true if self.thread.hook.is_set() => self.go_to(fork.target),
            true => self.advance(1),
        }
    }

    pub(super) fn continue_concat(&mut self, first: Slot, count: usize, next: usize) -> Result<Step> {
        match self.join_in_place(first, count)? {
            Joined::Done => {
                self.collect_above(first)?;
                self.go_to(next)
            }
            Joined::Needs(function, left) => {
                self.call_metamethod(first + left, function, &[(first + (left - 2)).get(), (first + (left - 1)).get()])
            }
        }
    }

    /// Closes the upvalues from `level` up. If a variable waits too, pushes its `__close` at `free` and says so; the
    /// instruction then runs again.
    fn begin_closing(&mut self, level: Slot, free: Slot) -> Result<bool> {
        self.close_upvalues(level);
        let Some(slot) = self.take_variable_to_close(self.thread.index_of(level)) else { return Ok(false) };
        self.thread.hook.yielded_across.update(|index| index.min(self.thread.index_of(free)));
        let call = self.closing_call(slot, Value::NIL);
        self.call_metamethod(free, call.function, call.arguments()).map(|_| true)
    }

    /// Stores a constructor's `values` after its first `start` elements.
    #[inline]
    pub fn set_list(&mut self, table: Value, start: usize, values: &[Value]) -> Result<()> {
        let table = table.as_table().ok_or_else(|| self.operand_error(table, Operand::Unnamed, "index"))?;
        if start + values.len() > table.array_size() {
            self.resize_array(
                table,
                self.dialect.array_rule.size_for_open_list(table.array_size(), start + values.len()),
            )?;
        }
        self.array_fill(table, start, values);
        Ok(())
    }

    /// A closure of the child at `index`, for a frame of `parent` at `base`.
    #[inline]
    pub fn new_child_closure(&mut self, parent: Closure, base: Slot, index: usize) -> Result<Closure> {
        let proto = parent.proto.children[index];
        let sources = &proto.bytecode.upvalues;
        self.new_closure(proto, |vm, index| match &sources[index] {
            source if source.in_stack => vm.capture(base + usize::from(source.index)),
            source => Ok(parent.upvalue(source.index)),
        })
    }
}
