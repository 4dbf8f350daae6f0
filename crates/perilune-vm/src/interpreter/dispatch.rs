//! The fast loop. Each case handles what is common and touches nothing before it knows that it will; anything else
//! falls out of the `match` to `execute`.
//!
//! The thread's base is always current, but its instruction index is stored only on the way out.

use super::execute::Operands;
use super::op::{Kind, Op, REGISTER};
use super::threading::threaded;
use crate::call::{Link, LinkKind, MAX_C_LEVELS, Step};
use crate::debug::Spender;
use crate::native::Leaf;
use crate::object::Gc;
use crate::rules::{advance_loop, continue_iteration, integer_loop_count};
use crate::stack::Slot;
use crate::value::keep_branch;
use crate::{Closure, Event, Native, Result, Str, Table, Tag, Value, Vm};
use perilune_bytecode::doubles::arith_as_doubles;
use perilune_bytecode::instruction::{GenericLoop, NumericLoop};
use perilune_bytecode::number::{self, ArithOp};

/// How long a hot loop that may not be compiled waits before it asks again.
const TURNS_BETWEEN_TRIES: u16 = 256;

#[inline(always)]
fn closure_at(base: Slot) -> Closure {
    // SAFETY: the loop runs only Lua frames, whose function is under their base.
    unsafe { Gc::from_address((base - 1).payload() as usize) }
}

#[inline(always)]
fn to_float(value: Value) -> Option<f64> {
    value.as_float().or_else(|| Some(value.as_integer()? as f64))
}

impl Op {
    #[inline(always)]
    fn key(&self) -> Str {
        // SAFETY: a field operation's payload is a constant of its prototype.
        unsafe { Gc::from_address(self.x as usize) }
    }

    #[inline(always)]
    fn fallback_constant(&self) -> Value {
        // SAFETY: `translate` put the tag and the payload of one number there.
        unsafe { Value::from_parts(std::mem::transmute::<u8, Tag>(self.b.get() as u8), self.x) }
    }

    #[inline(always)]
    fn constant(&self) -> Value {
        // SAFETY: `translate` put the tag and the payload of one constant there.
        unsafe { Value::from_parts(std::mem::transmute::<u8, Tag>(self.c.get() as u8), self.x) }
    }
}

impl Slot {
    /// Out of line, so that the dialect adds little to the loop.
    #[inline(never)]
    fn compute_as_doubles<const OP: usize>(self, left: Value, right: Value) -> Option<()> {
        arith_as_doubles(ArithOp::ALL[OP], left.as_number()?, right.as_number()?).map(|result| self.set(result)).ok()
    }
}

impl Vm {
    /// Comparing or looking up a long string can take long, and code with no loop can do so any number of times. So
    /// while an interrupt waits, that is left to `execute`, which lets the host stop the script.
    #[inline(always)]
    fn defers(&self, operand: Value) -> bool {
        operand.as_string().is_some_and(|string| self.interrupts.any_pending() && !string.is_short())
    }

    /// Calls a native that is not a leaf, or that declined, for a `Call` or a `CallIterator` instruction.
    #[inline(never)]
    fn call_native_in_frame(&mut self, native: Native, function: Slot, link: Link, wanted: usize) -> Result<Step> {
        function.set_link(Tag::Native, link);
        self.thread.base.set(function + 1);
        let step = self.run_native(native)?;
        let Step::Returned(count) = step else { return Ok(step) };
        let (results, _) = self.pop_frame();
        if link.kind() == LinkKind::Meta {
            self.leave_c_level();
        }
        self.thread.set_top(results + count);
        results.pad_results(count, wanted);
        self.advance(1)
    }

    /// Calls a function that has compiled code, for a `Call` instruction.
    #[inline(never)]
    fn call_compiled(&mut self, closure: Closure, function: Slot, link: Link) -> Result<Step> {
        function.set_link(Tag::Closure, link);
        self.thread.set_frame(function + 1, 0);
        let own = self.thread.index_of(function);
        match self.enter_closure(closure)? {
            Step::Returned(count) if self.thread.index_of(self.thread.base()) == own + 1 => {
                let (results, _) = self.pop_frame();
                self.thread.set_top(results + count);
                self.finish_call(results, count)
            }
            step => Ok(step),
        }
    }

    /// Pops the frame of an iterator or an operator's metamethod, and returns the operation that comes next.
    #[inline(never)]
    fn quick_meta_return(&mut self, count: usize) -> Option<*const Op> {
        let results = self.thread.base() - 1;
        let base = results - results.link().distance();
        let proto = (base - 1).get().as_closure()?.proto;
        let ops = &proto.code()?.ops;
        let pc = results.link().pc() as usize;
        match ops[pc].real {
            Kind::CallIterator | Kind::CallCompactIterator => results.pad_results(count, ops[pc].c.get().into()),
            Kind::Fallback | Kind::FallbackK if count > 0 => base.at(ops[pc - 1].a).set(results.get()),
            _ => return None,
        }
        self.leave_c_level();
        self.thread.base.set(base);
        Some(ops.as_ptr().wrapping_add(pc + 1))
    }

    /// The current frame has taken the back edge at `pc`, and has to poll or is hot.
    #[inline(never)]
    fn pause_loop(&mut self, op: &Op, pc: usize) -> Result<Step> {
        self.raise_top_above_registers();
        let is_hot = op.c.get() == 0;
        if is_hot {
            op.c.set(if self.jit().is_some() { 1 } else { u16::MAX });
        }
        self.poll()?;
        let Some(jit) = self.jit().filter(|_| is_hot) else { return Ok(Step::Run) };
        if self.current_closure().proto.counts().is_some() || (self.thread.hook.is_set() && !self.adapt_jit_to_hook()) {
            op.c.set(TURNS_BETWEEN_TRIES);
            return Ok(Step::Run);
        }
        if self.is_hook_imminent() { Ok(Step::Run) } else { jit.loop_is_hot(self, pc) }
    }

    /// Runs the current Lua frame, and those that it calls and returns to, for as long as no other step is needed.
    /// The frame whose function is at index `floor` returns to the driver.
    pub(crate) fn interpret(&mut self, floor: u32) -> Result<Step> {
        loop {
            if self.thread.hook.is_set() {
                return self.interpret_with_hooks(floor);
            }
            let proto = closure_at(self.thread.base()).proto;
            match if proto.ops.get().is_null() { self.interpret_once(proto) } else { self.dispatch::<false>(floor) }? {
                Step::Run => {}
                step => return Ok(step),
            }
        }
    }

    /// Runs the current instruction, which has had its hooks, and those after it for which no hook is due. The function
    /// has been prepared.
    #[inline(never)]
    pub(crate) fn dispatch_between_hooks(&mut self, floor: u32) -> Result<Step> {
        self.dispatch::<true>(floor)
    }

    #[inline(always)]
    fn dispatch<const IS_HOOKED: bool>(&mut self, floor: u32) -> Result<Step> {
        let thread = self.thread;
        let mut base = thread.base();
        let mut ip = closure_at(base).proto.ops.get().wrapping_add(thread.pc.get() as usize);
        macro_rules! current {
            () => {
                // SAFETY: verified bytecode keeps control within the operations, which live as long as the frame.
                unsafe { &*ip }
            };
        }
        macro_rules! pc_of {
            ($ip:expr) => {
                ($ip as usize - closure_at(base).proto.ops.get() as usize) / size_of::<Op>()
            };
        }
        let mut kind = current!().kind.get();
        let mut has_had_hooks = true;
        'dispatch: loop {
            let op = current!();
            if IS_HOOKED
                && !std::mem::take(&mut has_had_hooks)
                && !thread.hook.lets_pass(op.hook_role(), || (closure_at(base).proto, pc_of!(ip)))
            {
                return self.go_to(pc_of!(ip));
            }
            macro_rules! next {
                ($count:expr) => {
                    go!(ip.wrapping_add($count))
                };
            }
            macro_rules! jump {
                () => {
                    go!(ip.wrapping_byte_add(op.x as usize))
                };
            }
            macro_rules! slot {
                (a) => {
                    base.at(op.a)
                };
                ($operand:ident) => {
                    base.at(op.$operand.get())
                };
            }
            macro_rules! value {
                (k) => {
                    op.constant()
                };
                (stored) => {
                    closure_at(base).proto.constants[usize::from(op.c.get())]
                };
                (immediate) => {
                    Value::from(i64::from(op.b.get() as i16))
                };
                ($operand:ident) => {
                    slot!($operand).get()
                };
            }
            macro_rules! load {
                ($value:expr) => {
                    if let Some(value) = $value {
                        slot!(a).set(value);
                        next!(1);
                    }
                };
            }
            macro_rules! store {
                ($stored:expr) => {
                    if $stored {
                        next!(1);
                    }
                };
            }
            macro_rules! index {
                ($object:expr, $key:expr, $lookup:ident $(, $hint:expr)?) => {
                    if let Some(table) = $object.as_table() {
                        store!(self.$lookup(slot!(a), table, $key $(, $hint)?));
                    }
                };
            }
            macro_rules! integers {
                ($right:expr, $operation:expr) => {
                    if let (Some(left), Some(right)) = (value!(b).as_integer(), $right.as_integer())
                        && let Some(result) = $operation(left, right)
                    {
                        slot!(a).set(result);
                        next!(2);
                    }
                };
            }
            macro_rules! floats {
                ($right:expr, $operation:expr) => {{
                    let (left, right) = (value!(b), $right);
                    if let (Some(left), Some(right)) = (left.as_float(), right.as_float()) {
                        slot!(a).set($operation(left, right));
                        next!(2);
                    }
                    if let (Some(left), Some(right)) = (to_float(left), to_float(right)) {
                        slot!(a).set($operation(left, right));
                        next!(2);
                    }
                    if left.tag() == Tag::Table || right.tag() == Tag::Table {
                        next!(1);
                    }
                }};
            }
            macro_rules! ring {
                ($right:expr, $on_integers:ident, $operator:tt) => {{
                    integers!($right, |left: i64, right| Some(left.$on_integers(right)));
                    floats!($right, |left: f64, right: f64| left $operator right)
                }};
            }
            macro_rules! division {
                ($right:expr, $on_integers:ident, $on_floats:ident) => {
                    if value!(b).tag() == Tag::Integer && $right.tag() == Tag::Integer {
                        integers!($right, |left, right| (right != 0).then(|| number::$on_integers(left, right)))
                    } else {
                        floats!($right, number::$on_floats)
                    }
                };
            }
            macro_rules! doubles {
                ($right:expr, $op:ident) => {
                    if slot!(a).compute_as_doubles::<{ ArithOp::$op as usize }>(value!(b), $right).is_some() {
                        next!(2);
                    }
                };
            }
            macro_rules! bits {
                ($right:expr, $operation:expr) => {
                    integers!($right, |left: i64, right: i64| Some($operation(left, right)))
                };
            }
            macro_rules! branch {
                ($jumps:expr) => {{
                    if $jumps {
                        keep_branch();
                        jump!();
                    }
                    next!(2);
                }};
            }
            macro_rules! test {
                ($condition:expr) => {
                    branch!(u16::from($condition) == op.c.get())
                };
            }
            macro_rules! order {
                ($right:ident, $operator:tt) => {{
                    let (left, right) = (value!(a), value!($right));
                    if let (Some(left), Some(right)) = (left.as_integer(), right.as_integer()) {
                        test!(left $operator right);
                    }
                    // Integers up to 2^53 convert exactly.
                    let exact = |value: Value| to_float(value).filter(|f| value.tag() == Tag::Float || f.abs() < 9e15);
                    if let (Some(left), Some(right)) = (exact(left), exact(right)) {
                        test!(left $operator right);
                    }
                    if let (Some(left), Some(right)) = (left.as_string(), right.as_string())
                        && !self.defers(left.into())
                    {
                        test!(self.compare_strings(left, right) $operator std::cmp::Ordering::Equal);
                    }
                }};
            }
            macro_rules! string_test {
                ($jumps_if:expr) => {{
                    if (slot!(a).payload() == op.x && slot!(a).tag() == Tag::String) == $jumps_if {
                        keep_branch();
                        next!(usize::from(op.b.get()));
                    }
                    next!(2);
                }};
            }
            macro_rules! back_edge {
                () => {{
                    op.c.update(|turns| turns.wrapping_sub(1));
                    if op.c.get() != 0 && !self.interrupts.any_pending() {
                        jump!();
                    }
                    thread.pc.set(pc_of!(ip.wrapping_byte_add(op.x as usize)) as u32);
                    return self.pause_loop(op, pc_of!(ip));
                }};
            }
            // Whether a function can be entered here with its base at `$base`.
            macro_rules! admits {
                ($proto:expr, $base:expr) => {
                    $proto.countdown.get() > 1
                        && thread.reaches($base + usize::from($proto.max_stack))
                        && !self.interrupts.any_pending()
                };
            }
            macro_rules! enter {
                ($proto:expr, $top:expr) => {{
                    let parameters_end = base + usize::from($proto.param_count);
                    $proto.countdown.update(|left| left - 1);
                    if $top < parameters_end {
                        $top.clear_until(parameters_end);
                        thread.set_top(parameters_end);
                    } else {
                        thread.set_top($top);
                    }
                    go!($proto.ops.get());
                }};
            }
            // Enters a metamethod or an iterator written in Lua, with its frame at `$at`.
            macro_rules! call_metamethod {
                ($at:expr, $function:expr, $first:expr, $second:expr) => {{
                    let (at, function, first, second) = ($at, $function, $first, $second);
                    if let Some(proto) = function.as_closure().map(|closure| closure.proto)
                        && admits!(proto, at + 1)
                        && self.c_levels + 1 < MAX_C_LEVELS
                    {
                        self.c_levels += 1;
                        at.set_payload(function.payload());
                        at.set_link(Tag::Closure, Link::new(LinkKind::Meta, at - base, pc_of!(ip) as u32));
                        base = at + 1;
                        base.set(first);
                        (base + 1).set(second);
                        thread.base.set(base);
                        enter!(proto, base + 2);
                    }
                }};
            }
            // Goes back to the original of a vararg function's frame.
            macro_rules! leave_varargs {
                () => {
                    if op.x != 0 {
                        base = base - 1 - (base - 1).link().distance();
                        thread.base.set(base);
                    }
                };
            }
            // The results are in place.
            macro_rules! leave {
                ($count:expr) => {{
                    let (results, link) = (base - 1, (base - 1).link());
                    if link.kind() != LinkKind::Call {
                        let resumed = match link.kind() {
                            LinkKind::Meta if thread.index_of(results) != floor => self.quick_meta_return($count),
                            _ => None,
                        };
                        let Some(resumed) = resumed else { return Ok(Step::Returned($count)) };
                        base = thread.base();
                        go!(resumed);
                    }
                    base = results - link.distance();
                    thread.base.set(base);
                    ip = closure_at(base).proto.ops.get().wrapping_add(link.pc() as usize);
                    complete_call!(current!(), results, $count)
                }};
            }
            macro_rules! complete_call {
                ($call:expr, $results:expr, $count:expr) => {{
                    let wanted = usize::from($call.c.get());
                    if wanted == 0 {
                        thread.set_top($results + $count);
                    } else if wanted > $count + 1 {
                        $results.pad_results($count, wanted - 1);
                    }
                    next!(1);
                }};
            }
            macro_rules! after_leaf {
                ($native:expr) => {
                    if self.interrupts.any_pending() {
                        thread.pc.set(pc_of!(ip) as u32);
                        self.offer_sample(Spender::Leaf($native));
                    }
                };
            }
            macro_rules! arguments_end {
                () => {
                    if op.b.get() == 0 { thread.top() } else { slot!(a).at(op.b.get()) }
                };
            }
            macro_rules! start_numeric_loop {
                ($layout:expr) => {{
                    let slots = slot!(a).numeric_loop($layout);
                    if let [Some(start), Some(limit), Some(step)] =
                        [0, 1, 2].map(|at| (slot!(a) + at).get().as_integer())
                        && step != 0
                    {
                        let Some(count) = integer_loop_count(start, limit, step) else { jump!() };
                        slots.limit.set(count as i64);
                        slots.variable.set(start);
                        if $layout.is_compact() {
                            slots.step.set(step);
                        }
                        next!(1);
                    }
                }};
            }
            macro_rules! turn {
                ($goes_on:expr) => {{
                    if $goes_on {
                        back_edge!();
                    }
                    next!(1);
                }};
            }
            // The call may overwrite the control value, so nothing is left to `execute` after that.
            macro_rules! call_iterator {
                ($layout:expr) => {{
                    let slots = slot!(a).generic_loop($layout);
                    let (iterator, results) = (slots.iterator.get(), slots.variables);
                    if let Some(native) = iterator.as_native() {
                        if Self::quick_iteration(slots, &native.info.intrinsic).is_some() {
                            results.pad_results(2, op.c.get().into());
                            next!(1);
                        }
                        if self.c_levels + 1 < MAX_C_LEVELS {
                            (results + 2).set(slots.control.get());
                            (results + 1).set(slots.state.get());
                            results.set(native);
                            if let Some(count) = native.info.leaf.and_then(|leaf| leaf(self, Leaf::new(results, 2))) {
                                after_leaf!(native);
                                results.pad_results(count, op.c.get().into());
                                next!(1);
                            }
                            self.c_levels += 1;
                            thread.set_top(results + 3);
                            let link = Link::new(LinkKind::Meta, results - base, pc_of!(ip) as u32);
                            return self.call_native_in_frame(native, results, link, op.c.get().into());
                        }
                    } else {
                        call_metamethod!(results, iterator, slots.state.get(), slots.control.get());
                    }
                }};
            }
            // An instruction that allocated leaves for a safepoint if one is wanted.
            macro_rules! allocated {
                ($object:expr, $length:expr) => {
                    if let Ok(object) = $object {
                        slot!(a).set(object);
                        if !self.interrupts.any_pending() {
                            next!($length);
                        }
                        thread.pc.set(pc_of!(ip) as u32);
                        self.collect_above(slot!(a))?;
                        return self.advance($length);
                    }
                };
            }

            #[rustfmt::skip]
            threaded! {
                'dispatch: ip => kind = current!().kind.get();
                match {
                    Kind::General => {},
                    Kind::Observe => {
                        self.observe(closure_at(base), pc_of!(ip));
                        (kind, has_had_hooks) = (op.real, true);
                        continue 'dispatch;
                    },
                    Kind::Trap => {
                        thread.pc.set(pc_of!(ip) as u32);
                        return self.spring_trap();
                    },
                    Kind::Move => load!(Some(value!(b))),
                    Kind::Load => load!(Some(value!(k))),
                    Kind::LoadNil => {
                        slot!(a).clear_until(slot!(a).at(op.b.get() + REGISTER));
                        next!(1);
                    },
                    Kind::LoadFalseAndSkip => {
                        slot!(a).set_tag(Tag::False);
                        next!(2);
                    },
                    Kind::GetUpvalue => load!(Some(closure_at(base).upvalue(op.b.get() as u8).get())),
                    Kind::SetUpvalue => {
                        self.set_upvalue(closure_at(base).upvalue(op.b.get() as u8), value!(a));
                        next!(1);
                    },
                    Kind::GetUpvalueField => {
                        index!(closure_at(base).upvalue(op.b.get() as u8).get(), op.key(), quick_field, &op.c)
                    },
                    Kind::GetTable if self.defers(value!(c)) => {},
                    Kind::GetTable => index!(value!(b), value!(c), quick_get),
                    Kind::GetI => index!(value!(b), (op.x as i64).into(), quick_get),
                    Kind::GetField => index!(value!(b), op.key(), quick_field, &op.c),
                    Kind::GetMethod => {
                        let object = value!(b);
                        (slot!(a) + 1).set(object);
                        store!(self.quick_method(slot!(a), object, op.key(), &op.c));
                    },
                    Kind::SetTable if self.defers(value!(b)) => {},
                    Kind::SetTable => store!(self.quick_set(value!(a), value!(b), value!(c))),
                    Kind::SetTableK if self.defers(value!(b)) => {},
                    Kind::SetTableK => store!(self.quick_set(value!(a), value!(b), value!(stored))),
                    Kind::SetI => store!(self.quick_set(value!(a), (op.x as i64).into(), value!(c))),
                    Kind::SetIK => store!(self.quick_set(value!(a), (op.x as i64).into(), value!(stored))),
                    Kind::SetField => store!(self.quick_set_field(value!(a), op.key(), &op.b, value!(c))),
                    Kind::SetFieldK => store!(self.quick_set_field(value!(a), op.key(), &op.b, value!(stored))),
                    Kind::NewTable => {
                        if let Some(plan) =
                            closure_at(base).proto.code().and_then(|code| code.plans[op.x as usize].get())
                        {
                            allocated!(self.new_table_planned(&plan), 2);
                        }
                    },
                    Kind::SetList => {
                        let first = slot!(a) + 1;
                        let count = if op.b.get() == 0 { thread.top() - first } else { op.b.get().into() };
                        store!(
                            slot!(a).tag() == Tag::Table
                                && self.set_list(value!(a), op.x as usize, first.values(count)).is_ok()
                        );
                    },
                    Kind::AddI => ring!(Value::from(op.x as i64), wrapping_add, +),
                    Kind::AddK => ring!(value!(k), wrapping_add, +),
                    Kind::SubK => ring!(value!(k), wrapping_sub, -),
                    Kind::MulK => ring!(value!(k), wrapping_mul, *),
                    Kind::ModK => division!(value!(k), int_mod, float_mod),
                    Kind::DivK => floats!(value!(k), |left: f64, right: f64| left / right),
                    Kind::IDivK => division!(value!(k), int_floor_div, float_floor_div),
                    Kind::BAndK => bits!(value!(k), |left, right| left & right),
                    Kind::BOrK => bits!(value!(k), |left, right| left | right),
                    Kind::BXorK => bits!(value!(k), |left, right| left ^ right),
                    Kind::ShlK => bits!(Value::from(op.x as i64), number::shift_left),
                    Kind::Add => ring!(value!(c), wrapping_add, +),
                    Kind::Sub => ring!(value!(c), wrapping_sub, -),
                    Kind::Mul => ring!(value!(c), wrapping_mul, *),
                    Kind::Mod => division!(value!(c), int_mod, float_mod),
                    Kind::Div => floats!(value!(c), |left: f64, right: f64| left / right),
                    Kind::IDiv => division!(value!(c), int_floor_div, float_floor_div),
                    Kind::BAnd => bits!(value!(c), |left, right| left & right),
                    Kind::BOr => bits!(value!(c), |left, right| left | right),
                    Kind::BXor => bits!(value!(c), |left, right| left ^ right),
                    Kind::Shl => bits!(value!(c), number::shift_left),
                    Kind::Shr => bits!(value!(c), number::shift_right),
                    Kind::DoubleAdd => doubles!(value!(c), Add),
                    Kind::DoubleAddK => doubles!(value!(k), Add),
                    Kind::DoubleSub => doubles!(value!(c), Sub),
                    Kind::DoubleSubK => doubles!(value!(k), Sub),
                    Kind::DoubleMul => doubles!(value!(c), Mul),
                    Kind::DoubleMulK => doubles!(value!(k), Mul),
                    Kind::DoubleMod => doubles!(value!(c), Mod),
                    Kind::DoubleModK => doubles!(value!(k), Mod),
                    Kind::Fallback | Kind::FallbackK => {
                        let (left, right) =
                            (value!(a), if op.real == Kind::Fallback { value!(b) } else { op.fallback_constant() });
                        let (left, right) = if op.c.get() >> 8 == 0 { (left, right) } else { (right, left) };
                        let (owner, event) = (if left.as_number().is_some() { right } else { left }, op.c.get() as u8);
                        if let Some(metatable) = owner.as_table().and_then(Table::metatable)
                            && (left.tag() == Tag::Table || self.type_metatable(crate::Type::Number).is_none())
                        {
                            let end = base + usize::from(closure_at(base).proto.max_stack);
                            call_metamethod!(
                                end,
                                self.metamethod_in(metatable, Event::ALL[usize::from(event)]),
                                left,
                                right
                            );
                        }
                    },
                    Kind::Unm => {
                        load!(value!(b).as_integer().map(i64::wrapping_neg));
                        load!(value!(b).as_float().map(|float| -float));
                    },
                    Kind::Not => load!(Some(!value!(b).is_truthy())),
                    Kind::Len => load!(value!(b).plain_length()),
                    Kind::Concat => {
                        let first = slot!(a);
                        let operands = first.values(op.b.get().into());
                        if operands.iter().all(|operand| operand.is_text()) {
                            allocated!(self.join(operands), 1);
                        }
                    },
                    Kind::Close => {
                        if !self.has_variable_to_close(slot!(a)) {
                            self.close_upvalues(slot!(a));
                            next!(1);
                        }
                    },
                    Kind::Closure => allocated!(self.new_child_closure(closure_at(base), base, op.x as usize), 1),
                    Kind::Jump => jump!(),
                    Kind::Loop => back_edge!(),
                    Kind::Eq => {
                        let (left, right) = (value!(a), value!(b));
                        if left.tag() == Tag::Integer && right.tag() == Tag::Integer {
                            test!(left.payload() == right.payload());
                        }
                        if let (Some(left), Some(right)) = (left.as_string(), right.as_string())
                            && !self.defers(left.into())
                        {
                            test!(left.equals(right));
                        }
                        let may_ask = match (left.as_table(), right.as_table()) {
                            (Some(left), Some(right)) => {
                                if left == right
                                    || left.lacks_metamethod(Event::Eq) && right.lacks_metamethod(Event::Eq)
                                {
                                    test!(left == right);
                                }
                                true
                            }
                            _ => left.tag() == Tag::Userdata || right.tag() == Tag::Userdata,
                        };
                        if !may_ask && !self.defers(left) {
                            test!((left.tag() == right.tag() || left.as_number().is_some()) && left.raw_equals(right));
                        }
                    },
                    Kind::Lt => order!(b, <),
                    Kind::Le => order!(b, <=),
                    // C data may equal a constant of any type.
                    Kind::EqTag | Kind::EqString | Kind::NeString | Kind::EqI if slot!(a).tag() == Tag::Userdata => {},
                    Kind::EqTag => test!(slot!(a).tag() as u16 == op.b.get()),
                    Kind::EqString => string_test!(true),
                    Kind::NeString => string_test!(false),
                    Kind::EqI => {
                        let (value, immediate) = (value!(a), op.b.get() as i16);
                        test!(
                            value
                                .as_integer()
                                .map_or(value.as_float() == Some(immediate.into()), |i| i == immediate.into())
                        );
                    },
                    Kind::LtI => order!(immediate, <),
                    Kind::LeI => order!(immediate, <=),
                    Kind::GtI => order!(immediate, >),
                    Kind::GeI => order!(immediate, >=),
                    Kind::IfTrue => branch!(value!(a).is_truthy()),
                    Kind::IfFalse => branch!(!value!(a).is_truthy()),
                    Kind::TestSet => {
                        if value!(b).is_truthy() == (op.c.get() != 0) {
                            slot!(a).set(value!(b));
                            jump!();
                        }
                        next!(2);
                    },
                    Kind::Call => {
                        let (function, top) = (slot!(a), arguments_end!());
                        if let Some(closure) = function.get().as_closure() {
                            let proto = closure.proto;
                            if admits!(proto, function + 1) {
                                function.set_link(Tag::Closure, Link::from_bits(op.x));
                                base = function + 1;
                                thread.base.set(base);
                                enter!(proto, top);
                            }
                            if proto.countdown.get() == 0 {
                                thread.set_top(top);
                                return self.call_compiled(closure, function, Link::from_bits(op.x));
                            }
                        } else if let Some(native) = function.get().as_native() {
                            if let Some(leaf) = native.info.leaf
                                && !self.interrupts.any_pending()
                                && let Some(count) = leaf(self, Leaf::new(function, top - function - 1))
                            {
                                after_leaf!(native);
                                complete_call!(op, function, count);
                            }
                            thread.set_top(top);
                            let wanted = usize::from(op.c.get()).saturating_sub(1);
                            return self.call_native_in_frame(native, function, Link::from_bits(op.x), wanted);
                        }
                    },
                    // A profiler may want to see the frame before it goes.
                    Kind::TailCall | Kind::Return | Kind::Return0 | Kind::Return1
                        if self.interrupts.any_pending() => {},
                    Kind::TailCall => {
                        let (function, count) = (slot!(a), arguments_end!() - slot!(a));
                        if op.c.get() != 0 {
                            self.close_upvalues(base);
                        }
                        if let Some(closure) = function.get().as_closure() {
                            let proto = closure.proto;
                            if admits!(proto, base) {
                                leave_varargs!();
                                let own = base - 1;
                                own.copy_down_from(function, count);
                                own.set_link(Tag::Closure, own.link().as_tail_call());
                                enter!(proto, own + count);
                            }
                        } else if let Some(native) = function.get().as_native()
                            && let Some(leaf) = native.info.leaf
                            && let Some(count) = leaf(self, Leaf::new(function, count - 1))
                        {
                            after_leaf!(native);
                            leave_varargs!();
                            (base - 1).copy_down_from(function, count);
                            leave!(count);
                        }
                    },
                    Kind::Return => {
                        if op.c.get() == 0 || !self.has_variable_to_close(base) {
                            if op.c.get() != 0 {
                                self.close_upvalues(base);
                            }
                            let count =
                                usize::from(op.b.get()).checked_sub(1).unwrap_or_else(|| thread.top() - slot!(a));
                            let first = slot!(a);
                            leave_varargs!();
                            (base - 1).copy_down_from(first, count);
                            leave!(count);
                        }
                    },
                    Kind::Return0 => leave!(0usize),
                    Kind::Return1 => {
                        (base - 1).set(value!(a));
                        leave!(1usize);
                    },
                    Kind::StartNumericLoop => start_numeric_loop!(NumericLoop::CONSECUTIVE),
                    Kind::StartCompactNumericLoop => start_numeric_loop!(NumericLoop::COMPACT),
                    Kind::AdvanceNumericLoop => turn!(advance_loop(slot!(a).numeric_loop(NumericLoop::CONSECUTIVE))),
                    Kind::AdvanceCompactNumericLoop => turn!(advance_loop(slot!(a).numeric_loop(NumericLoop::COMPACT))),
                    Kind::StartGenericLoop => {
                        if slot!(a).generic_loop(GenericLoop::CONSECUTIVE).closing.tag() == Tag::Nil {
                            jump!();
                        }
                    },
                    Kind::StartCompactGenericLoop => {
                        let slots = slot!(a).generic_loop(GenericLoop::COMPACT);
                        if slots.control.tag() == Tag::Nil {
                            slots.control.set(slots.closing.get());
                            slots.closing.set_tag(Tag::Nil);
                            jump!();
                        }
                    },
                    Kind::CallIterator => call_iterator!(GenericLoop::CONSECUTIVE),
                    Kind::CallCompactIterator => call_iterator!(GenericLoop::COMPACT),
                    Kind::TestGenericLoop => turn!(continue_iteration(slot!(a).generic_loop(GenericLoop::CONSECUTIVE))),
                    Kind::TestCompactGenericLoop => turn!(slot!(a).generic_loop(GenericLoop::COMPACT).control.tag() != Tag::Nil),
                    Kind::GetVararg => load!(Some(Operands { closure: closure_at(base), base }.vararg(value!(b)))),
                    Kind::SetVarargsAside => {
                        if thread.reaches(thread.top().at(op.b.get())) && self.set_varargs_aside().is_ok() {
                            base = thread.base();
                            next!(1);
                        }
                    },
                    Kind::Vararg => {
                        let available = (base - 1).link().distance() - usize::from(op.b.get());
                        let (target, wanted) = (slot!(a), usize::from(op.c.get()).checked_sub(1).unwrap_or(available));
                        if thread.reaches(target + wanted) {
                            target.copy_down_from(base - 1 - available, wanted.min(available));
                            target.pad_results(available, wanted);
                            thread.set_top(target + wanted);
                            next!(1);
                        }
                    },
                } else {
                    thread.pc.set(pc_of!(ip) as u32);
                    return self.execute();
                }
            }
        }
    }
}
