//! One standard instruction, in full.

use crate::call::{LinkKind, Step};
use crate::rules::{Comparison, Joined, Operand, Order, Outcome};
use crate::stack::Slot;
use crate::table::KeySource;
use crate::{Closure, Event, Proto, Result, Value, Vm};
use perilune_bytecode::number::ArithOp;
use perilune_bytecode::{Instruction, OpCode};

/// The operator and the second operand of an arithmetic instruction, from the `MmBin*` after it: a register or a
/// constant, and whether it is really the left one. The first operand is that instruction's register A.
pub fn fallback_operands(proto: Proto, fallback: Instruction) -> (ArithOp, Result<u8, Value>, bool) {
    let op = ArithOp::from_event(fallback.c()).expect("verified bytecode names an operator");
    match fallback.opcode() {
        OpCode::MmBin => (op, Ok(fallback.b()), false),
        OpCode::MmBinI => (op, Err(i64::from(fallback.sb()).into()), fallback.k()),
        _ => (op, Err(proto.constants[usize::from(fallback.b())]), fallback.k()),
    }
}

/// How many elements come before those that the `SetList` at `pc` stores.
pub fn list_start(code: &[Instruction], pc: usize) -> usize {
    usize::from(code[pc].c()) + if code[pc].k() { (code[pc + 1].ax() as usize) << 8 } else { 0 }
}

impl Vm {
    /// The function of the current frame, which is a Lua one.
    #[inline]
    pub fn current_closure(&self) -> Closure {
        (self.thread.base() - 1).get().as_closure().expect("the current frame is a Lua one")
    }

    #[inline]
    pub(super) fn advance(&mut self, by: i32) -> Result<Step> {
        self.thread.pc.update(|pc| pc.wrapping_add_signed(by));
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
                Step::Run if self.current_instruction().opcode().is_fallback() => self.execute()?,
                _ => return Ok(step),
            }
        }
    }

    #[inline]
    pub(crate) fn current_instruction(&self) -> Instruction {
        self.current_closure().proto.bytecode.code[self.thread.pc.get() as usize]
    }

    /// These instructions change nothing before they fail, so they can run again once garbage has made room.
    #[cold]
    fn retry_after_collection(&mut self, raised: crate::Raised) -> Result<Step> {
        use OpCode::*;
        if !self.is_refusal(&raised) || self.in_native_frame() {
            return Err(raised);
        }
        let instruction = self.current_instruction();
        match instruction.opcode() {
            SetList if instruction.b() == 0 => {}
            VarargPrep => {}
            NewTable | Closure | SetTabUp | SetTable | SetI | SetField | SetList | Concat | Vararg => {
                self.raise_top_above_registers()
            }
            _ => return Err(raised),
        }
        self.collect_without_finalizers();
        self.try_execute()
    }

    fn try_execute(&mut self) -> Result<Step> {
        use OpCode::*;
        let (thread, closure) = (self.thread, self.current_closure());
        let (proto, base, pc) = (closure.proto, thread.base(), thread.pc.get() as usize);
        let instruction = proto.bytecode.code[pc];
        let (a, b, c) = (instruction.a(), instruction.b(), instruction.c());
        let target = base + usize::from(a);
        let register = |index: u8| (base + usize::from(index)).get();
        let constant = |index: u8| proto.constants[usize::from(index)];
        let stored = || if instruction.k() { constant(c) } else { register(c) };
        let immediate = || if c == 0 { i64::from(instruction.sb()).into() } else { f64::from(instruction.sb()).into() };
        match instruction.opcode() {
            Move => target.set(register(b)),
            LoadI => target.set(i64::from(instruction.sbx())),
            LoadF => target.set(f64::from(instruction.sbx())),
            LoadK => target.set(proto.constants[instruction.bx() as usize]),
            LoadKX => {
                target.set(proto.constants[proto.bytecode.code[pc + 1].ax() as usize]);
                return self.advance(2);
            }
            LoadFalse => target.set(false),
            LFalseSkip => {
                target.set(false);
                return self.advance(2);
            }
            LoadTrue => target.set(true),
            LoadNil => target.clear_until(target + usize::from(b) + 1),
            GetUpval => target.set(closure.upvalue(b).get()),
            SetUpval => self.set_upvalue(closure.upvalue(b), target.get()),
            GetTabUp => return self.get(target, closure.upvalue(b).get(), constant(c), Operand::Upvalue(b)),
            GetTable => return self.get(target, register(b), register(c), Operand::Register(b)),
            GetI => return self.get(target, register(b), i64::from(c).into(), Operand::Register(b)),
            GetField => return self.get(target, register(b), constant(c), Operand::Register(b)),
            SelfCall => {
                let (object, key) = (register(b), stored());
                (target + 1).set(object);
                return self.get(target, object, key, Operand::Register(b));
            }
            SetTabUp => {
                return self.set(
                    [closure.upvalue(a).get(), constant(b), stored()],
                    Operand::Upvalue(a),
                    KeySource::Constant,
                );
            }
            SetTable => {
                return self.set([target.get(), register(b), stored()], Operand::Register(a), KeySource::Computed);
            }
            SetI => {
                return self.set(
                    [target.get(), i64::from(b).into(), stored()],
                    Operand::Register(a),
                    KeySource::Constant,
                );
            }
            SetField => {
                return self.set([target.get(), constant(b), stored()], Operand::Register(a), KeySource::Constant);
            }
            NewTable => {
                let plan = self.plan_table(proto, pc)?;
                target.set(self.new_table_planned(&plan)?);
                self.collect_above(target);
                return self.advance(2);
            }
            AddI | AddK | SubK | MulK | ModK | PowK | DivK | IDivK | BAndK | BOrK | BXorK | ShrI | ShlI | Add | Sub
            | Mul | Mod | Pow | Div | IDiv | BAnd | BOr | BXor | Shl | Shr => {
                let (op, [mut left, mut right], _) = self.arithmetic_operands(proto, proto.bytecode.code[pc + 1]);
                // `x - 0` is compiled as `x + 0`, and the two differ for a negative zero.
                let op = if instruction.opcode() == AddI { ArithOp::Add } else { op };
                if instruction.opcode() == AddI {
                    (left, right) = (register(b), i64::from(instruction.sc()).into());
                }
                if let Some(result) = self.arithmetic_on_numbers(op, left, right)? {
                    target.set(result);
                    return self.advance(2);
                }
            }
            MmBin | MmBinI | MmBinK => {
                let (op, values, operands) = self.arithmetic_operands(proto, instruction);
                let outcome = self.resolve_arithmetic(op, values, operands)?;
                return self.produce(target, outcome);
            }
            Unm | BNot => {
                let (op, value) = (if instruction.opcode() == Unm { ArithOp::Unm } else { ArithOp::BNot }, register(b));
                let outcome = match self.arithmetic_on_numbers(op, value, value)? {
                    Some(result) => Outcome::Value(result),
                    None => self.resolve_arithmetic(op, [value; 2], [Operand::Register(b); 2])?,
                };
                return self.produce(target, outcome);
            }
            Not => target.set(!register(b).is_truthy()),
            Len => {
                let outcome = self.resolve_length(register(b), Operand::Register(b))?;
                return self.produce(target, outcome);
            }
            Concat => return self.continue_concat(target, b.into()),
            Close => {
                if self.begin_closing(target, self.registers_end())? {
                    return Ok(Step::Enter);
                }
            }
            Tbc => self.mark_to_close(target)?,
            Jmp => return self.advance(1 + instruction.sj()),
            Eq => return self.decide(instruction, self.resolve_equality(target.get(), register(b))),
            Lt => return self.order(instruction, Order::Less, target.get(), register(b)),
            Le => return self.order(instruction, Order::LessEqual, target.get(), register(b)),
            EqK => return self.decide(instruction, self.resolve_equality(target.get(), constant(b))),
            EqI => return self.decide(instruction, self.resolve_equality(target.get(), immediate())),
            LtI => return self.order(instruction, Order::Less, target.get(), immediate()),
            LeI => return self.order(instruction, Order::LessEqual, target.get(), immediate()),
            GtI => return self.order(instruction, Order::Less, immediate(), target.get()),
            GeI => return self.order(instruction, Order::LessEqual, immediate(), target.get()),
            Test => return self.branch(instruction, target.get().is_truthy()),
            TestSet => {
                let value = register(b);
                if value.is_truthy() == instruction.k() {
                    target.set(value);
                }
                return self.branch(instruction, value.is_truthy());
            }
            Call => {
                self.end_list_at(target, b);
                return self.push_frame(target, LinkKind::Call).map(|()| Step::Enter);
            }
            TailCall => {
                self.end_list_at(target, b);
                return self.tail_call(target, instruction.k());
            }
            Return => {
                let count = if b == 0 { thread.top() - target } else { usize::from(b) - 1 };
                if instruction.k()
                    && self.begin_closing(base, if b == 0 { thread.top() } else { self.registers_end() })?
                {
                    return Ok(Step::Enter);
                }
                return self.return_values(target, count);
            }
            Return0 => return self.return_values(target, 0),
            Return1 => return self.return_values(target, 1),
            ForLoop if target.advance_loop() => return self.advance(1 - instruction.bx() as i32),
            ForPrep if !self.start_loop(target)? => return self.advance(2 + instruction.bx() as i32),
            TForPrep => {
                self.mark_to_close(target + 3)?;
                return self.advance(1 + instruction.bx() as i32);
            }
            TForCall => {
                return self.call_metamethod(target + 4, target.get(), &[(target + 1).get(), (target + 2).get()]);
            }
            TForLoop if !(target + 4).get().is_nil() => {
                (target + 2).set((target + 4).get());
                return self.advance(1 - instruction.bx() as i32);
            }
            ForLoop | ForPrep | TForLoop | ExtraArg => {}
            SetList => {
                let count = if b == 0 { thread.top() - target - 1 } else { b.into() };
                self.set_list(target.get(), list_start(&proto.bytecode.code, pc), (target + 1).values(count))?;
                return self.advance(1 + i32::from(instruction.k()));
            }
            Closure => {
                target.set(self.new_child_closure(closure, base, instruction.bx() as usize)?);
                self.collect_above(target);
            }
            Vararg => self.copy_varargs(a, usize::from(c).checked_sub(1))?,
            VarargPrep => {
                self.set_varargs_aside()?;
                self.advance(1)?;
                if thread.hook.is_set() {
                    self.hook_lua_call()?;
                }
                return Ok(Step::Run);
            }
        }
        self.advance(1)
    }

    fn arithmetic_operands(&self, proto: Proto, fallback: Instruction) -> (ArithOp, [Value; 2], [Operand; 2]) {
        let (op, second, swapped) = fallback_operands(proto, fallback);
        let register = |index: u8| ((self.thread.base() + usize::from(index)).get(), Operand::Register(index));
        let (first, second) = (register(fallback.a()), second.map_or_else(|value| (value, Operand::Unnamed), register));
        let (left, right) = if swapped { (second, first) } else { (first, second) };
        (op, [left.0, right.0], [left.1, right.1])
    }

    pub(super) fn registers_end(&self) -> Slot {
        self.thread.base() + usize::from(self.current_closure().proto.max_stack)
    }

    /// Sets the top after the `count` values from `first`, unless the count is zero and the top is already there.
    fn end_list_at(&mut self, first: Slot, count: u8) {
        if count != 0 {
            self.thread.set_top(first + usize::from(count));
        }
    }

    /// A safepoint after an instruction that allocates into `target`, above which no register is live.
    #[inline]
    pub(super) fn collect_above(&mut self, target: Slot) {
        if self.interrupts.any_pending() {
            self.thread.set_top(target + 1);
            self.collect_if_requested();
        }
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

    fn produce(&mut self, target: Slot, outcome: Outcome) -> Result<Step> {
        match outcome {
            Outcome::Value(value) => {
                target.set(value);
                self.advance(1)
            }
            Outcome::Call(function, arguments) => self.call_metamethod(self.registers_end(), function, &arguments),
        }
    }

    fn get(&mut self, target: Slot, object: Value, key: Value, operand: Operand) -> Result<Step> {
        let outcome = self.resolve_index(object, key, operand)?;
        self.produce(target, outcome)
    }

    fn set(&mut self, [object, key, value]: [Value; 3], operand: Operand, source: KeySource) -> Result<Step> {
        match self.resolve_set_index(object, key, value, operand, source)? {
            Some((function, object)) => self.call_metamethod(self.registers_end(), function, &[object, key, value]),
            None => self.advance(1),
        }
    }

    fn order(&mut self, test: Instruction, order: Order, left: Value, right: Value) -> Result<Step> {
        let comparison = self.resolve_order(order, left, right)?;
        self.decide(test, comparison)
    }

    /// A metamethod whose answer is to be negated is called one slot higher, which tells so when it returns.
    fn decide(&mut self, test: Instruction, comparison: Comparison) -> Result<Step> {
        match comparison.outcome {
            Outcome::Value(answer) => self.branch(test, answer.is_truthy()),
            Outcome::Call(function, arguments) => {
                self.call_metamethod(self.registers_end() + usize::from(comparison.negated), function, &arguments)
            }
        }
    }

    /// Skips the jump after a test, or goes to it. Hooks see a test and its jump as one instruction.
    pub(super) fn branch(&mut self, test: Instruction, condition: bool) -> Result<Step> {
        if condition != test.k() {
            return self.advance(2);
        }
        self.advance(1)?;
        if self.thread.hook.is_set() { self.advance(1 + self.current_instruction().sj()) } else { Ok(Step::Run) }
    }

    pub(super) fn continue_concat(&mut self, first: Slot, count: usize) -> Result<Step> {
        match self.join_in_place(first, count)? {
            Joined::Done => {
                self.collect_above(first);
                self.advance(1)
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
        self.call_metamethod(free, self.metamethod(slot.get(), Event::Close), &[slot.get(), Value::NIL]).map(|_| true)
    }

    /// Stores a constructor's `values` after its first `start` elements.
    #[inline]
    pub fn set_list(&mut self, table: Value, start: usize, values: &[Value]) -> Result<()> {
        let table = table.as_table().ok_or_else(|| self.operand_error(table, Operand::Unnamed, "index"))?;
        self.reserve_array(table, start + values.len())?;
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
