//! Recording feedback, just before an instruction runs. Nothing here has an effect that a program can see.

use super::Code;
use super::execute::Operands;
use super::feedback::{Callee, Feedback, LONG_LOOP, Lineage, Seen, Tags, VAST_LOOP, event};
use crate::native::Intrinsic;
use crate::object::flag;
use crate::stack::Slot;
use crate::watch::WatchKey;
use crate::{Closure, Event, Proto, Str, Table, Tag, Value, Vm};
use perilune_bytecode::doubles::exact_result;
use perilune_bytecode::instruction::{Arity, Binary, Condition, GenericLoop, Operation, Source};
use perilune_bytecode::number::ArithOp;
use std::cell::Cell;

fn note(tags: &Cell<Tags>, value: Value) {
    tags.update(|tags| tags | value.tag());
}

/// A site, and its share of the lists that those with several answers spill into.
const SITE_BYTES: usize = 256;

impl Feedback {
    pub(crate) fn note_event(&self, event: u16) {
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

    fn note_loop(&self, [index, limit, step]: [Value; 3]) {
        note(&self.left, index);
        note(&self.right, limit);
        note(&self.value, step);
    }

    fn note_turns_left(&self, count: Value) {
        let count = count.as_integer().unwrap_or(0) as u64;
        let beyond = |limit, event| if count >= limit { event } else { 0 };
        self.note_event(beyond(LONG_LOOP, event::LONG_LOOP) | beyond(VAST_LOOP, event::VAST_LOOP));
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

/// Whether observing an operation may make a site.
#[inline(always)]
fn may_have_site(operation: &Operation) -> bool {
    use Operation::*;
    match operation {
        Get { .. } | GetMethod { .. } | Set { .. } | Call { .. } | TailCall { .. } | CallIterator { .. } => true,
        Fallback { .. } | Unary { .. } | Length { .. } | Concat { .. } => true,
        Test {
            condition: Condition::Equal { right: second, .. } | Condition::Order(Binary { second, .. }), ..
        } => {
            matches!(second, Source::Register(_))
        }
        _ => false,
    }
}

impl Vm {
    /// Charges for the site that an instruction's first run may make, and tells whether there is room for it.
    #[inline(never)]
    fn pay_for_feedback(&mut self, proto: Proto, pc: usize) -> bool {
        let charge = &proto.feedback_charge;
        !proto.bytecode.decode(
            pc,
            #[inline(always)]
            |instruction| may_have_site(&instruction.operation),
        ) || (self.heap.is_comfortable() && charge.try_set(charge.bytes() + SITE_BYTES))
    }

    #[inline(never)]
    pub(super) fn observe(&mut self, closure: Closure, pc: usize) {
        let (proto, frame) = (closure.proto, Operands { closure, base: self.thread.base() });
        let Some(code) = proto.code() else { return };
        if let Some(counts) = &code.counts {
            // The profile of allocations reads the line.
            self.thread.pc.set(pc as u32);
            return counts.count_instruction(pc);
        }
        let feedback = code.feedback(pc);
        // With no memory for feedback the instruction stays observed, and looks to the JIT as if it had never run.
        if feedback.count.get() == 0 && !self.pay_for_feedback(proto, pc) {
            return;
        }
        feedback.count.update(|count| count.saturating_add(1));
        feedback.runs_left.update(|runs| runs.saturating_sub(1));
        let has_more = proto.bytecode.decode(
            pc,
            #[inline(always)]
            |it| self.observe_operation(code, feedback, frame, it.operation),
        );
        if !has_more || feedback.runs_left.get() == 0 {
            code.ops[pc].set_observed(false);
        }
    }

    /// Tells whether further runs could show anything new.
    #[inline(always)]
    fn observe_operation(&mut self, code: &Code, feedback: &Feedback, frame: Operands, operation: Operation) -> bool {
        use Operation::*;
        match operation {
            Load { source: source @ Source::Upvalue(_), .. } => {
                note(&feedback.value, self.observe_source(code, frame, source))
            }
            SetUpvalue { upvalue, .. } => self.observe_upvalue(code, frame.closure, upvalue),
            Get { object, key, .. } => {
                let object = self.observe_source(code, frame, object);
                self.observe_get(feedback, object, frame.value(key));
            }
            GetMethod { object, key, .. } => self.observe_get(feedback, frame.register(object), frame.value(key)),
            Set { object, key, value } => {
                let (object, is_named) =
                    (self.observe_source(code, frame, object), !matches!(key, Source::Register(_)));
                self.observe_set(feedback, object, frame.value(key), frame.value(value), is_named);
            }
            Arithmetic { operator: Binary { op, first, second, .. }, .. } => {
                self.observe_operator(feedback, frame.register(first), frame.value(second), op.into())
            }
            Unary { op, operand, .. } => {
                self.observe_operator(feedback, frame.register(operand), frame.register(operand), op.into())
            }
            Length { operand, .. } => {
                self.observe_operator(feedback, frame.register(operand), frame.register(operand), Event::Len)
            }
            Test { condition: Condition::Equal { left, right }, .. } => {
                self.observe_comparison(feedback, frame, left, right, Event::Eq)
            }
            Test { condition: Condition::Order(Binary { op, first, second, .. }), .. } => {
                self.observe_comparison(feedback, frame, first, second, op.into())
            }
            Test { condition: Condition::Truth { value, .. }, .. } => note(&feedback.left, frame.register(value)),
            Concat { first, count: 2 } => {
                self.observe_operator(feedback, frame.register(first), frame.register(first + 1), Event::Concat)
            }
            Concat { first, count } => {
                frame.slot(first).values(count.into()).iter().for_each(|&operand| note(&feedback.left, operand))
            }
            Call { function, arguments, .. } | TailCall { function, arguments, .. } => {
                let count = arguments.fixed().unwrap_or_else(|| self.thread.top() - frame.slot(function) - 1);
                feedback.note_length(count);
                self.observe_call(feedback, frame.slot(function), count);
            }
            Return { first, count: Arity::Open, .. } | SetList { table: first, count: Arity::Open, .. } => {
                feedback.note_length(self.thread.top() - frame.slot(first))
            }
            SetVarargsAside { .. } | GatherVarargs { .. } => {
                feedback.note_length(self.height() - usize::from(frame.closure.proto.param_count))
            }
            GetVararg { key, .. } => {
                note(&feedback.right, frame.register(key));
                note(&feedback.value, frame.vararg(frame.register(key)));
            }
            StartNumericLoop { operands, .. } => feedback.note_loop(operands.map(|register| frame.register(register))),
            AdvanceNumericLoop { registers, .. } => {
                let state = [registers.index, registers.limit, registers.step].map(|register| frame.register(register));
                feedback.note_loop(state);
                feedback.note_turns_left(state[1]);
            }
            StartGenericLoop { registers } => note(&feedback.left, frame.register(registers.arriving().closing)),
            CallIterator { registers, .. } => {
                self.observe_iteration(feedback, registers.map(|register| frame.slot(register)))
            }
            _ => return false,
        }
        true
    }

    #[inline(always)]
    fn observe_source(&mut self, code: &Code, frame: Operands, source: Source) -> Value {
        if let Source::Upvalue(index) = source {
            self.observe_upvalue(code, frame.closure, index);
        }
        frame.value(source)
    }

    #[inline]
    fn observe_upvalue(&mut self, code: &Code, closure: Closure, index: u8) {
        let (upvalue, mut seen) = (closure.upvalue(index), code.upvalues_seen()[usize::from(index)].get());
        if seen.add(upvalue) {
            self.keep_until_major(upvalue.object());
        }
        code.upvalues_seen()[usize::from(index)].set(seen);
    }

    #[inline(always)]
    fn observe_comparison(&mut self, feedback: &Feedback, frame: Operands, first: u8, second: Source, event: Event) {
        let first = frame.register(first);
        if let Source::Register(second) = second {
            return self.observe_operator(feedback, first, frame.register(second), event);
        }
        note(&feedback.left, first);
        if first.is_c_data() {
            feedback.note_c_operands(&[first]);
        }
    }

    fn observe_operator(&mut self, feedback: &Feedback, left: Value, right: Value, event: Event) {
        feedback.note_operands(left, right);
        feedback.note_c_operands(&[left, right]);
        if (event as usize) < ArithOp::ALL.len() {
            let numerals = [left, right].into_iter().filter(|operand| operand.as_string().is_some_and(Str::is_short));
            numerals.for_each(|numeral| note(&feedback.value, self.to_number(numeral).into()));
        }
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
        let (own, index) = (table.get(key), key.as_number().map(|number| number.to_integer()));
        let is_in_array = index.flatten().is_some_and(|index| table.array_get(index).is_some());
        feedback.note_event(match index {
            Some(Some(_)) => [event::PAST_ARRAY, event::IN_ARRAY][usize::from(is_in_array)],
            Some(None) => event::INEXACT,
            None => 0,
        });
        if index.is_some() && (table.hash_part().size() > 0 || table.metatable().is_some()) {
            feedback.note_event(event::MORE_THAN_LIST);
        }
        if key.tag() == Tag::String {
            self.observe_table(feedback, table);
        }
        if own.is_nil() || !is_in_array {
            feedback.note_event(if own.is_nil() { event::MISSED } else { event::FOUND });
        }
        own
    }

    fn observe_table(&mut self, feedback: &Feedback, table: Table) {
        let (mut site, shape) = (feedback.site_mut(), table.shape());
        feedback.note_event(if shape.is_dictionary() { event::DICTIONARY } else { event::SHAPED });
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
        let is_own_call = !matches!(event, Event::Call | Event::Eq) && !site.calls_natives();
        if let Some(closure) = handler.as_closure().filter(|_| is_own_call) {
            // Two closures of one function are likely two of many.
            let is_sibling = |other: Closure| other != closure && other.proto == closure.proto;
            let mut others = site.lineages.items.iter().filter_map(|it| Value::from_object(it.handler?)?.as_closure());
            site.lineages.overflowed |= others.any(is_sibling);
            let callee = Callee::Lua(closure.proto);
            if !site.callees.items.contains(&callee) && site.callees.push(callee) {
                self.keep_until_major(closure.proto.object());
            }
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
        if let Some(native) = function.get().as_native() {
            self.observe_intrinsic(feedback, native.info.intrinsic, (function + 1).values(count));
        }
    }

    /// Records what the instruction that does the same would.
    fn observe_intrinsic(&mut self, feedback: &Feedback, intrinsic: Intrinsic, arguments: &[Value]) {
        match (intrinsic, arguments) {
            (Intrinsic::RawGet | Intrinsic::RawSet, &[table, key, ..]) => {
                let operands = (feedback.left.get(), feedback.right.get());
                self.observe_access(feedback, table, key);
                feedback.left.set(operands.0);
                feedback.right.set(operands.1);
            }
            (Intrinsic::ToString, &[value]) if value.tag() == Tag::Table => {
                self.observe_lineage(feedback, value, Event::ToString)
            }
            (Intrinsic::Pcall | Intrinsic::Xpcall, &[function, ..]) => {
                if let Some(closure) = function.as_closure()
                    && feedback.site_mut().protected.add(closure.proto)
                {
                    self.note_called(closure);
                }
            }
            _ => {}
        }
    }

    fn note_called(&mut self, closure: Closure) {
        self.keep_until_major(closure.proto.object());
        if closure.proto.has_one_closure() {
            closure.proto.first_closure.set(Some(closure));
            self.keep_until_major(closure.object());
        }
    }

    fn observe_callee(&mut self, feedback: &Feedback, function: Value) {
        let callee = match (function.as_closure(), function.as_native()) {
            (Some(closure), _) => Callee::Lua(closure.proto),
            (_, Some(native)) => Callee::Native(native.info),
            _ => return self.observe_lineage(feedback, function, Event::Call),
        };
        if let Some(closure) = function.as_closure()
            && feedback.site_mut().closure.add(closure)
        {
            self.keep_until_major(closure.object());
        }
        let callees = &mut feedback.site_mut().callees;
        if !callees.items.contains(&callee)
            && callees.push(callee)
            && let Some(closure) = function.as_closure()
        {
            self.note_called(closure);
        }
    }

    /// `right` takes the tags of the loop's state, and `value` those of what `next` and `ipairs` are about to give.
    fn observe_iteration(&mut self, feedback: &Feedback, slots: GenericLoop<Slot>) {
        let (function, table, control) = (slots.iterator.get(), slots.state.get(), slots.control.get());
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
                if let Ok(Some((key, value))) = table.entry_after(control, &mut (slots.closing.payload() as usize)) {
                    let in_array = key.as_integer().is_some_and(|key| table.array_get(key).is_some());
                    feedback.note_event(if in_array { event::IN_ARRAY } else { event::PAST_ARRAY });
                    note(&feedback.value, value);
                }
            }
            _ => {}
        }
    }
}
