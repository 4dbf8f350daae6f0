//! Recording feedback, just before an instruction runs. Nothing here has an effect that a program can see.

use super::fallback_operands;
use super::feedback::{Callee, Feedback, Lineage, Seen, Tags, event};
use crate::native::Intrinsic;
use crate::object::flag;
use crate::stack::Slot;
use crate::watch::WatchKey;
use crate::{Closure, Event, Proto, Table, Tag, Value, Vm};
use perilune_bytecode::OpCode;
use perilune_bytecode::doubles::exact_result;
use perilune_bytecode::number::ArithOp;
use std::cell::Cell;

fn note(tags: &Cell<Tags>, value: Value) {
    tags.update(|tags| tags | value.tag());
}

/// A site, and its share of the lists that those with several answers spill into.
const SITE_BYTES: usize = 256;

impl Feedback {
    fn note_event(&self, event: u8) {
        self.events.update(|events| events | event);
    }

    fn note_operands(&self, left: Value, right: Value) {
        note(&self.left, left);
        note(&self.right, right);
        if [left, right].iter().any(|value| value.as_string().is_some_and(|string| !string.is_short())) {
            self.note_event(event::LONG_STRING);
        }
    }

    fn note_c_operands(&self, operands: &[Value]) {
        if !operands.iter().any(|operand| operand.is_c_data()) {
            return;
        }
        let seen = &mut self.site_mut().c_operands;
        seen.resize_with(seen.len().max(operands.len().min(16)), Default::default);
        for ((tags, metatables), operand) in seen.iter_mut().zip(operands) {
            *tags = *tags | operand.tag();
            let metatable = operand.as_userdata().filter(|_| operand.is_c_data()).and_then(|data| data.metatable());
            if let Some(metatable) = metatable.filter(|metatable| !metatables.items.contains(metatable)) {
                metatables.push(metatable);
            }
        }
    }

    fn note_length(&self, length: usize) {
        let mut seen = self.length.get();
        match u8::try_from(length) {
            Ok(length) => _ = seen.add(length),
            Err(_) => seen = Seen::Several,
        }
        self.length.set(seen);
    }
}

impl Vm {
    /// Charges for the site that an instruction's first run may make, and tells whether there is room for it.
    #[inline(never)]
    fn pay_for_feedback(&mut self, proto: Proto, opcode: OpCode) -> bool {
        use OpCode::*;
        let has_site =
            (GetTabUp..=SetField).contains(&opcode) || matches!(opcode, SelfCall | Call | TailCall | TForCall);
        let is_costly = has_site || opcode.is_fallback() || matches!(opcode, Unm | BNot | Len | Concat | Eq | Lt | Le);
        let charge = &proto.feedback_charge;
        !is_costly || (self.heap.is_comfortable() && charge.try_set(charge.bytes() + SITE_BYTES))
    }

    #[inline(never)]
    pub(super) fn observe(&mut self, closure: Closure, pc: usize) {
        use OpCode::*;
        let (proto, base) = (closure.proto, self.thread.base());
        let Some(code) = proto.code() else { return };
        if let Some(counts) = &code.counts {
            return counts.count_instruction(pc);
        }
        let (instruction, feedback) = (proto.bytecode.code[pc], code.feedback(pc));
        // With no memory for feedback the instruction stays observed, and looks to the JIT as if it had never run.
        if feedback.count.get() == 0 && !self.pay_for_feedback(proto, instruction.opcode()) {
            return;
        }
        let (a, b, c) = (instruction.a(), instruction.b(), instruction.c());
        let slot = |index: u8| base + usize::from(index);
        let register = |index: u8| slot(index).get();
        let constant = |index: u8| proto.constants[usize::from(index)];
        let stored = || if instruction.k() { constant(c) } else { register(c) };
        feedback.count.update(|count| count.saturating_add(1));
        feedback.runs_left.update(|runs| runs.saturating_sub(1));
        if feedback.runs_left.get() == 0 {
            code.ops[pc].kind.set(code.ops[pc].real);
        }
        if matches!(instruction.opcode(), GetUpval | SetUpval | GetTabUp | SetTabUp) {
            let index = if instruction.opcode() == SetTabUp { a } else { b };
            let (upvalue, mut seen) = (closure.upvalue(index), code.upvalues[usize::from(index)].get());
            if seen.add(upvalue) {
                self.keep_until_major(upvalue.object());
            }
            code.upvalues[usize::from(index)].set(seen);
        }
        match instruction.opcode() {
            GetUpval => note(&feedback.value, closure.upvalue(b).get()),
            GetTabUp => self.observe_get(feedback, closure.upvalue(b).get(), constant(c)),
            GetTable => self.observe_get(feedback, register(b), register(c)),
            GetI => self.observe_get(feedback, register(b), i64::from(c).into()),
            GetField => self.observe_get(feedback, register(b), constant(c)),
            SelfCall => self.observe_get(feedback, register(b), stored()),
            SetTabUp => self.observe_set(feedback, closure.upvalue(a).get(), constant(b), stored(), true),
            SetTable => self.observe_set(feedback, register(a), register(b), stored(), false),
            SetI => self.observe_set(feedback, register(a), i64::from(b).into(), stored(), true),
            SetField => self.observe_set(feedback, register(a), constant(b), stored(), true),
            opcode if (AddI..=Shr).contains(&opcode) => {
                let (op, second, _) = fallback_operands(proto, proto.bytecode.code[pc + 1]);
                self.observe_operator(feedback, register(b), second.map_or_else(|value| value, register), op.into());
            }
            Unm => self.observe_operator(feedback, register(b), register(b), Event::Unm),
            BNot => self.observe_operator(feedback, register(b), register(b), Event::BNot),
            Len => self.observe_operator(feedback, register(b), register(b), Event::Len),
            Eq => self.observe_operator(feedback, register(a), register(b), Event::Eq),
            Lt => self.observe_operator(feedback, register(a), register(b), Event::Lt),
            Le => self.observe_operator(feedback, register(a), register(b), Event::Le),
            EqK | EqI | LtI | LeI | GtI | GeI if register(a).is_c_data() => {
                note(&feedback.left, register(a));
                feedback.note_c_operands(&[register(a)]);
            }
            EqK | EqI | LtI | LeI | GtI | GeI | Test => note(&feedback.left, register(a)),
            TestSet => note(&feedback.left, register(b)),
            Concat => slot(a).values(b.into()).iter().for_each(|&operand| note(&feedback.left, operand)),
            Call | TailCall => {
                let count = usize::from(b).checked_sub(1).unwrap_or_else(|| self.thread.top() - slot(a) - 1);
                feedback.note_length(count);
                self.observe_call(feedback, slot(a), count);
            }
            Return | SetList if b == 0 => feedback.note_length(self.thread.top() - slot(a)),
            VarargPrep => feedback.note_length(self.height() - usize::from(proto.param_count)),
            ForPrep | ForLoop => {
                note(&feedback.left, register(a));
                note(&feedback.right, register(a + 1));
                note(&feedback.value, register(a + 2));
            }
            TForPrep => note(&feedback.left, register(a + 3)),
            TForCall => self.observe_iteration(feedback, slot(a)),
            _ => code.ops[pc].kind.set(code.ops[pc].real),
        }
    }

    fn observe_operator(&mut self, feedback: &Feedback, left: Value, right: Value, event: Event) {
        feedback.note_operands(left, right);
        feedback.note_c_operands(&[left, right]);
        if !self.dialect.has_integer_subtype
            && let (Some(left), Some(right)) = (left.as_integer(), right.as_integer())
            && ArithOp::ALL.get(event as usize).is_some_and(|&op| exact_result(op, left, right).is_none())
        {
            feedback.note_event(event::INEXACT);
        }
        if event != Event::Eq || left.tag() == right.tag() {
            for operand in
                [left, right].into_iter().filter(|operand| matches!(operand.tag(), Tag::Table | Tag::Userdata))
            {
                self.observe_lineage(feedback, operand, event);
                let class = operand.as_userdata().and_then(|userdata| userdata.class);
                if event != Event::Eq && class.is_some_and(|class| class.decides_operators) {
                    break;
                }
            }
        }
    }

    fn observe_get(&mut self, feedback: &Feedback, object: Value, key: Value) {
        feedback.note_c_operands(&[object, key]);
        let own = self.observe_access(feedback, object, key);
        if own.is_nil() {
            self.observe_lineage(feedback, object, Event::Index);
        } else {
            note(&feedback.value, own);
        }
    }

    fn observe_set(&mut self, feedback: &Feedback, object: Value, key: Value, value: Value, is_named: bool) {
        note(&feedback.value, value);
        feedback.note_c_operands(&[object, key, value]);
        if self.observe_access(feedback, object, key).is_nil() {
            return self.observe_lineage(feedback, object, Event::NewIndex);
        }
        let (Some(table), Some(key)) = (object.as_table(), key.as_string().filter(|key| key.is_short())) else {
            return;
        };
        if let Some(slot) = table.shape().slot_of(key) {
            table.shape().note_overwritten(slot);
        } else if is_named && !table.has_flag(flag::WATCHED) && Some(table) == self.globals().as_table() {
            self.declare_mutable(WatchKey::Field(table, key));
        }
    }

    /// Returns what the object, if it is a table, itself has for the key.
    fn observe_access(&mut self, feedback: &Feedback, object: Value, key: Value) -> Value {
        feedback.note_operands(object, key);
        let Some(table) = object.as_table() else { return Value::NIL };
        if let Some(key) = key.as_integer() {
            feedback.note_event(if table.array_get(key).is_some() { event::IN_ARRAY } else { event::PAST_ARRAY });
        } else if key.tag() == Tag::String {
            self.observe_table(feedback, table);
        }
        let own = table.get(key);
        if own.is_nil() {
            feedback.note_event(event::MISSED);
        }
        own
    }

    fn observe_table(&mut self, feedback: &Feedback, table: Table) {
        let (mut site, shape) = (feedback.site_mut(), table.shape());
        if site.table.add(table) {
            self.keep_until_major(table.object());
        }
        if !site.shapes.items.contains(&shape) {
            site.shapes.push(shape);
        }
    }

    fn observe_lineage(&mut self, feedback: &Feedback, object: Value, event: Event) {
        let Some(metatable) = self.metatable_of(object) else { return feedback.note_event(event::BARE) };
        let (mut site, handler) = (feedback.site_mut(), self.metamethod_in(metatable, event));
        if !handler.is_nil() && handler.as_object().is_none() {
            site.lineages.overflowed = true;
        }
        let (lineages, handler) = (&mut site.lineages, handler.as_object());
        if let Some(known) = lineages.items.iter_mut().find(|lineage| lineage.handler == handler) {
            known.metatable.add(metatable);
            known.shape.add(metatable.shape());
        } else if lineages.push(Lineage {
            handler,
            metatable: Seen::Only(metatable),
            shape: Seen::Only(metatable.shape()),
        }) {
            handler.into_iter().chain([metatable.object()]).for_each(|object| self.keep_until_major(object));
        }
    }

    /// `right` and `value` take the tags of the first two arguments, by which intrinsics are specialised.
    fn observe_call(&mut self, feedback: &Feedback, function: Slot, count: usize) {
        note(&feedback.left, function.get());
        if function.get().as_closure().is_none() {
            feedback.note_c_operands(function.values(count + 1));
        }
        for (tags, &argument) in [&feedback.right, &feedback.value].into_iter().zip((function + 1).values(count)) {
            note(tags, argument);
        }
        self.observe_callee(feedback, function.get());
    }

    fn observe_callee(&mut self, feedback: &Feedback, function: Value) {
        let callee = match (function.as_closure(), function.as_native()) {
            (Some(closure), _) => Callee::Lua(closure.proto),
            (_, Some(native)) => Callee::Native(native.info),
            _ => return self.observe_lineage(feedback, function, Event::Call),
        };
        let callees = &mut feedback.site_mut().callees;
        if !callees.items.contains(&callee)
            && callees.push(callee)
            && let Some(closure) = function.as_closure()
        {
            self.keep_until_major(closure.proto.object());
            if closure.proto.has_one_closure() {
                closure.proto.first_closure.set(Some(closure));
                self.keep_until_major(closure.object());
            }
        }
    }

    /// `right` takes the tags of the loop's state, and `value` those of what `next` and `ipairs` are about to give.
    fn observe_iteration(&mut self, feedback: &Feedback, state: Slot) {
        let (function, table, control) = (state.get(), (state + 1).get(), (state + 2).get());
        feedback.note_operands(function, table);
        self.observe_callee(feedback, function);
        match (function.as_native().map(|native| native.info.intrinsic), table.as_table(), control.as_integer()) {
            (Some(Intrinsic::IpairsStep), Some(_), Some(index)) => {
                let operands = (feedback.left.get(), feedback.right.get());
                self.observe_get(feedback, table, index.wrapping_add(1).into());
                feedback.left.set(operands.0);
                feedback.right.set(operands.1);
            }
            (Some(Intrinsic::Next), Some(table), _) => {
                if let Ok(Some((key, value))) = table.entry_after(control, &mut ((state + 3).payload() as usize)) {
                    let in_array = key.as_integer().is_some_and(|key| table.array_get(key).is_some());
                    feedback.note_event(if in_array { event::IN_ARRAY } else { event::PAST_ARRAY });
                    note(&feedback.value, value);
                }
            }
            _ => {}
        }
    }
}
