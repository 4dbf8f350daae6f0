//! Calls: finding the callee, and calling it if it is not inlined.

use super::emit::{Place, Test};
use super::{Builder, Count, Edge, Ended, Flow};
use crate::ir::{Class, Cond, IntOp, Memory, Node, Op, Pair, Part, Reason, Width};
use crate::runtime::effects;
use perilune_bytecode::instruction::Arity;
use perilune_vm::call::{Link, LinkKind, MAX_C_LEVELS};
use perilune_vm::interpreter::feedback::{Callee, Tags};
use perilune_vm::layout::*;
use perilune_vm::{Closure, Event, Intrinsic, NativeInfo, Proto, Tag};
use smallvec::SmallVec;

/// A call about to be made. The function and its arguments are in registers from `slot` up.
#[derive(Clone, Copy)]
pub struct Call {
    pub slot: usize,
    pub arguments: Count,
    pub wanted: Option<usize>,
    /// The instruction that the caller is at meanwhile.
    pub pc: usize,
    pub kind: CallKind,
    /// Whether the first argument is an object that was called.
    pub is_through_object: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CallKind {
    Plain,
    Tail,
    /// Of a metamethod or an iterator.
    Counted,
    /// From the frame of `pcall` or `xpcall`, which lies just under it.
    Protected {
        has_handler: bool,
    },
}

/// The paths on which a call has returned, and how many results each has.
pub type Results = Vec<(Edge, Count)>;

impl Builder<'_> {
    pub(super) fn count_node(&mut self, count: Count) -> Node {
        match count {
            Count::Known(count) => self.ir.size(count),
            Count::Dynamic(count) => count,
        }
    }

    pub(super) fn count_plus(&mut self, count: Count, more: isize) -> Count {
        match count {
            Count::Known(count) => Count::Known(count.wrapping_add_signed(more)),
            Count::Dynamic(count) => Count::Dynamic(self.ir.with_constant(IntOp::Add, count, more as i64)),
        }
    }

    /// How many values there are from `slot` to the end of the open list.
    pub(super) fn open_list_length(&mut self, slot: usize) -> Count {
        let (first, count) = self.state.open.expect("verified bytecode opens a list before taking it");
        self.count_plus(count, first as isize - slot as isize)
    }

    /// Like [`Builder::open_list_length`], guarding the length if it has always been the same.
    pub(super) fn open_list_from(&mut self, slot: usize) -> Flow<Count> {
        let seen = self
            .frame
            .feedback()
            .length
            .get()
            .only()
            .filter(|&length| length <= 16 && !self.frame.has_failed(Reason::Count));
        if let (Some((first, Count::Dynamic(count))), Some(seen)) = (self.state.open, seen)
            && let Some(expected) = (slot + usize::from(seen)).checked_sub(first)
            && !self.frame.is_cautious
        {
            self.guard_that(count, Cond::Eq, expected as i64, Reason::Count)?;
            self.state.open = Some((first, Count::Known(expected)));
            self.register(first + expected);
            self.state.discard_from(first + expected);
        }
        Ok(self.open_list_length(slot))
    }

    /// The call that the current instruction makes, as a plain one.
    pub(super) fn describe_call(
        &mut self,
        function: u8,
        arguments: Arity,
        wanted: Option<usize>,
        speculates: bool,
    ) -> Flow<Call> {
        let slot = self.frame.slot(function);
        let arguments = match arguments {
            Arity::Open if speculates => self.open_list_from(slot + 1)?,
            Arity::Open => self.open_list_length(slot + 1),
            Arity::Fixed(count) => Count::Known(count.into()),
        };
        Ok(Call { slot, arguments, wanted, pc: self.frame.pc, kind: CallKind::Plain, is_through_object: false })
    }

    pub(super) fn call_instruction(&mut self, function: u8, arguments: Arity, wanted: Arity) -> Flow {
        let (call, mut results) = (self.describe_call(function, arguments, wanted.fixed(), true)?, Results::new());
        self.dispatch(call, &mut results);
        self.receive(call, results)
    }

    pub(super) fn general_call(&mut self, function: u8, arguments: Arity, wanted: Arity) -> Flow {
        let (call, mut results) = (self.describe_call(function, arguments, wanted.fixed(), false)?, Results::new());
        self.call_unknown(call, &mut results);
        self.receive(call, results)
    }

    /// Calls a metamethod or an iterator.
    pub(super) fn call_counted(&mut self, slot: usize, arguments: usize, wanted: usize, pc: usize) -> Flow {
        let call = Call {
            slot,
            arguments: Count::Known(arguments),
            wanted: Some(wanted),
            pc,
            kind: CallKind::Counted,
            is_through_object: false,
        };
        let mut results = Results::new();
        self.dispatch(call, &mut results);
        self.receive(call, results)
    }

    /// Merges the paths on which a call has returned.
    pub(super) fn receive(&mut self, call: Call, results: Results) -> Flow {
        let with_list = |(mut edge, count): (Edge, Count)| {
            edge.state.open = call.wanted.is_none().then_some((call.slot, count));
            edge
        };
        self.merge(results.into_iter().map(with_list).collect())
    }

    /// Ends the current path, on which a call's results start at its slot.
    pub(super) fn deliver(&mut self, call: Call, count: Count, results: &mut Results) {
        self.state.open = None;
        if call.kind == CallKind::Tail {
            self.return_values(call.slot, count);
        } else {
            let count = self.adjust_results(call.slot, count, call.wanted);
            results.push((self.suspend(), count));
        }
    }

    /// Cuts or pads a list of values.
    pub(super) fn adjust_results(&mut self, first: usize, count: Count, wanted: Option<usize>) -> Count {
        match (count, wanted) {
            (Count::Known(count), _) => {
                (count..wanted.unwrap_or(0)).for_each(|index| self.write(first + index, Pair::NIL))
            }
            (Count::Dynamic(_), None) => {
                self.flush(first);
                return count;
            }
            // A list of no results has nil in its first slot.
            (Count::Dynamic(count), Some(wanted)) => self.pad_list(first, count, 1..wanted),
        }
        let length = wanted.unwrap_or(if let Count::Known(count) = count { count } else { 0 });
        self.register(first + length);
        self.state.discard_from(first + length);
        Count::Known(length)
    }

    /// Makes nil those of the `positions` that a list of `count` values does not reach.
    pub(super) fn pad_list(&mut self, first: usize, count: Node, positions: std::ops::Range<usize>) {
        for index in positions {
            let (value, is_there) = (self.read(first + index), self.ir.test(count, Cond::Above, index as i64));
            let tag = self.ir.select(is_there, value.tag, Node::ZERO);
            self.write(first + index, Pair { tag, ..value });
        }
    }

    /// The function in a register, if enough is known of it.
    pub(super) fn known_callee(&mut self, function: Pair) -> Option<Callee> {
        if let Some(origin) = self.virtual_closure(function) {
            return Some(Callee::Lua(origin.proto));
        }
        match self.as_constant(function) {
            Some(value) => value
                .as_closure()
                .map(|closure| Callee::Lua(closure.proto))
                .or(value.as_native().map(|n| Callee::Native(n.info))),
            None if self.ir.tag(function) == Some(Tag::Closure) => {
                let proto = self.ir.simplest(self.ir.recall_part(function.payload, Part::Proto)?);
                // SAFETY: a constant that a closure's prototype is known to equal came from `address_of`.
                self.ir.graph.as_int(proto).map(|address| Callee::Lua(unsafe { Proto::from_address(address as usize) }))
            }
            None => None,
        }
    }

    /// Makes a call, which ends the current path.
    pub(super) fn dispatch(&mut self, call: Call, results: &mut Results) {
        let function = self.read(call.slot);
        if let Some(callee) = self.known_callee(function) {
            self.count_spared_call(&[callee], call);
            return self.call_known(callee, call, results);
        }
        let (site, likely) = (self.frame.site(), self.ir.likely(function, self.frame.feedback().left.get()));
        if matches!(likely.single(), Some(Tag::Table | Tag::Userdata)) && call.kind != CallKind::Counted {
            return self.call_object(function, likely, call, results);
        }
        let is_useful = |builder: &mut Self, callee: &Callee| match *callee {
            Callee::Lua(proto) => builder.should_inline(proto, call),
            Callee::Native(info) => info.leaf.is_some() || !matches!(info.intrinsic, Intrinsic::None),
        };
        let seen = site.callees.all().unwrap_or_default();
        self.count_spared_call(seen, call);
        let useful: SmallVec<[Callee; 4]> =
            seen.iter().filter(|callee| is_useful(self, callee)).take(3).copied().collect();
        let is_complete = useful.len() == seen.len() && likely.is_within(Tags::of(Tag::Closure) | Tag::Native);
        for (index, &callee) in useful.iter().enumerate() {
            let mut rest = Vec::new();
            let is_last = is_complete && index + 1 == useful.len() && !self.frame.has_failed(Reason::Callee);
            if self.check_callee(call.slot, callee, (!is_last).then_some(&mut rest)).is_ok() {
                self.call_known(callee, call, results);
            }
            if self.merge(rest).is_err() {
                return;
            }
        }
        self.call_unknown(call, results);
    }

    /// Goes on where the function in `slot` is `callee`. The other paths are added to `rest`, or fail a guard.
    pub(super) fn check_callee(
        &mut self,
        slot: usize,
        callee: Callee,
        mut rest: Option<&mut super::flow::Outcomes>,
    ) -> Flow {
        let is_last = rest.is_none();
        let mut check = |builder: &mut Self, test: Test| match &mut rest {
            Some(rest) => builder.divert(test, rest),
            None => builder.guard(test, Reason::Callee),
        };
        let function = self.read(slot);
        let has_tag = self.ir.is(function, if matches!(callee, Callee::Lua(_)) { Tag::Closure } else { Tag::Native });
        check(self, has_tag)?;
        let function = self.read(slot);
        // What a closure has captured is constant, where it is known by more than its function.
        if let (Callee::Lua(proto), true, None) = (callee, is_last, self.known_callee(function))
            && let Some(closure) = self.lone_closure(proto)
        {
            let test = Test::new(function.payload, Cond::Eq, self.address_of(closure));
            return self.guard(test, Reason::Identity);
        }
        let test = match (callee, self.known_callee(function)) {
            (_, Some(known)) => Test::known(known == callee),
            (Callee::Lua(proto), _) => match proto.only_closure() {
                Some(closure) => Test::new(function.payload, Cond::Eq, self.address_of(closure)),
                None => Test::new(self.ir.read(function.payload, Part::Proto), Cond::Eq, self.address_of(proto)),
            },
            (Callee::Native(info), _) => {
                let actual = self.ir.load(Place::word(function.payload, NATIVE_INFO), Memory::FIXED);
                Test::new(actual, Cond::Eq, self.ir.size(std::ptr::from_ref(info) as usize))
            }
        };
        check(self, test)
    }

    /// The closure that the current instruction has always called, though its function has others.
    fn lone_closure(&self, proto: Proto) -> Option<Closure> {
        let may_ask = !self.frame.has_failed(Reason::Identity) && !self.frame.is_cautious && !proto.has_one_closure();
        self.frame.feedback().site()?.closure.only().filter(|closure| may_ask && closure.proto == proto)
    }

    /// Calls a table or userdata through `__call`.
    fn call_object(&mut self, object: Pair, tags: Tags, call: Call, results: &mut Results) {
        let Count::Known(count) = call.arguments else { return self.call_unknown(call, results) };
        if self.call_c_data(call, count, results) {
            return;
        }
        let Ok(object) = self.expect(object, tags) else { return };
        self.for_metamethod(object, Event::Call, &mut |builder, handler| {
            let handler = match handler {
                Some(handler) => Ok(builder.constant(handler)),
                None => builder.search_metamethod(object, Event::Call),
            };
            let (Ok(handler), mut others) = (handler, Vec::new()) else { return };
            let is_closure = builder.ir.is(handler, Tag::Closure);
            if builder.divert(is_closure, &mut others).is_ok() {
                builder.call_through(builder.refine(handler), Call { is_through_object: true, ..call }, count, results);
            }
            if builder.merge(others).is_ok() {
                builder.call_unknown(call, results);
            }
        });
    }

    /// Calls a closure with the callee, and then its `count` arguments.
    pub(super) fn call_through(&mut self, handler: Pair, call: Call, count: usize, results: &mut Results) {
        let (callee, shifted) = (self.known_callee(handler), Call { arguments: Count::Known(count + 1), ..call });
        self.count_spared_call(callee.as_slice(), shifted);
        // Once the arguments have moved, the instruction cannot run again, so no guard may follow.
        for slot in (call.slot..=call.slot + count).rev() {
            let value = self.read(slot);
            self.write(slot + 1, value);
        }
        self.write(call.slot, handler);
        self.call_closure_in(shifted, results);
    }

    fn call_known(&mut self, callee: Callee, call: Call, results: &mut Results) {
        match callee {
            Callee::Lua(proto) if self.should_inline(proto, call) => self.inline(proto, call, results),
            Callee::Lua(proto) => self.call_closure(Some(proto), call, results),
            Callee::Native(info) => self.call_native(info, call, results),
        }
    }

    /// Calls what is known to be a closure, with no further guard.
    pub(super) fn call_closure_in(&mut self, call: Call, results: &mut Results) {
        let function = self.read(call.slot);
        match self.known_callee(function) {
            Some(callee) => self.call_known(callee, call, results),
            None => self.call_closure(None, call, results),
        }
    }

    pub(super) fn call_unknown(&mut self, call: Call, results: &mut Results) {
        let function = self.read(call.slot);
        let (seen, is_closure) = (self.frame.feedback().left.get(), self.ir.is(function, Tag::Closure));
        if self.ir.decide(is_closure).is_none()
            && seen == Tag::Closure.into()
            && !self.frame.is_cautious
            && !self.frame.has_failed(Reason::Callee)
        {
            if self.guard(is_closure, Reason::Callee).is_ok() {
                self.call_closure(None, call, results);
            }
            return;
        }
        let (closure, other) = self.fork(is_closure);
        if let Some(edge) = closure {
            self.resume(edge);
            self.call_closure(None, call, results);
        }
        if let Some(edge) = other {
            self.resume(edge);
            let is_native = self.ir.is(function, Tag::Native);
            // A tail call through `__call` must not grow the stack.
            if call.kind == CallKind::Tail && self.ir.decide(is_native) != Some(true) {
                let exit = self.new_exit(Reason::Leave);
                self.ir.push(Op::Guard(is_native.cond, exit), Class::None, &[is_native.left, is_native.right]);
            }
            self.call_by_runtime(Intrinsic::None, call, results);
        }
    }

    pub(super) fn link_for(&self, call: Call, kind: LinkKind) -> Link {
        let link = match call.kind {
            CallKind::Protected { has_handler } => Link::new(LinkKind::Protected, has_handler.into(), 0),
            _ => Link::new(kind, call.slot - self.frame.base, call.pc as u32),
        };
        link.with_added_arguments(call.is_through_object.into())
    }

    /// The address of the code for a closure, or nothing if that is the code being built.
    pub(super) fn entry_of(&mut self, closure: Node, proto: Option<Proto>) -> Node {
        let proto = match proto {
            Some(proto) if proto == self.request.closure.proto && self.request.header.is_none() => {
                return Node::UNDEFINED;
            }
            Some(proto) => self.address_of(proto),
            None => self.ir.read(self.state.resolve(closure), Part::Proto),
        };
        self.ir.load_afresh(Place::word(proto, PROTO_ENTRY))
    }

    /// Calls the closure in `slot`. Its first result is left in that register, and the rest in their slots.
    pub(super) fn enter_closure(&mut self, proto: Option<Proto>, slot: usize, arguments: Count, link: Link) -> Count {
        let closure = self.read(slot).payload;
        self.push_link(slot, link);
        let passed = self.pass_arguments(slot, arguments);
        self.flush_all();
        self.inlining.links.pop();
        let args: SmallVec<[Node; 6]> = [self.entry_of(closure, proto)].into_iter().chain(passed).collect();
        self.ir.push(Op::CallLua { shift: Self::slot_offset(slot + 1) }, Class::None, &args);
        self.ir.kill(effects::CALL_LUA);
        self.accept_results(slot)
    }

    /// Guards that a call which 5.4.8 makes on the C stack would not overflow it, and gives the depth before that call.
    pub(super) fn require_c_level(&mut self) -> Flow<Node> {
        let depth = self.ir.load_afresh(Place::new(Width::Half, Node::VM, VM_C_LEVELS));
        self.guard_that(depth, Cond::Below, MAX_C_LEVELS - 1, Reason::Depth).map(|()| depth)
    }

    fn call_closure(&mut self, proto: Option<Proto>, call: Call, results: &mut Results) {
        let levels = Place::new(Width::Half, Node::VM, VM_C_LEVELS);
        let count = match call.kind {
            CallKind::Tail => return self.tail_call_closure(proto, call),
            CallKind::Plain | CallKind::Protected { .. } => {
                self.enter_closure(proto, call.slot, call.arguments, self.link_for(call, LinkKind::Compiled))
            }
            CallKind::Counted => {
                let Ok(before) = self.require_c_level() else { return };
                let during = self.ir.with_constant(IntOp::Add, before, 1);
                self.ir.store(levels, during);
                let count = self.enter_closure(proto, call.slot, call.arguments, self.link_for(call, LinkKind::Meta));
                let during = self.ir.load_afresh(levels);
                // A coroutine that has been resumed since starts its count afresh.
                let after = self.ir.with_constant(IntOp::Sub, during, 1);
                let after = self.ir.select(Test::new(during, Cond::Eq, Node::ZERO), during, after);
                self.ir.store(levels, after);
                count
            }
        };
        self.deliver(call, count, results);
    }

    /// Calls anything but a closure.
    pub(super) fn call_by_runtime(&mut self, intrinsic: Intrinsic, call: Call, results: &mut Results) {
        self.flush_all();
        if call.kind == CallKind::Tail {
            self.close_upvalues(self.frame.base);
        }
        let link = self.link_for(call, LinkKind::Compiled).with_tag(Tag::Native);
        let args = [Node::VM, self.slot_address(call.slot), self.count_node(call.arguments), self.ir.int(link as i64)];
        let count = match intrinsic {
            Intrinsic::Yield => {
                let op =
                    Op::CallYielding { address: effects::YIELD.address(), shift: Self::slot_offset(call.slot + 1) };
                self.ir.push_call(op, effects::YIELD, &args)
            }
            Intrinsic::Resume(_) => self.call_runtime(effects::RESUME, call.slot + 1, &args),
            Intrinsic::Pcall | Intrinsic::Xpcall => {
                let op = Op::CallProtected { shift: Self::slot_offset(call.slot + 1) };
                self.ir.push_call(op, effects::behind(op), &args)
            }
            _ => self.call_runtime(effects::CALL_VALUE, call.slot + 1, &args),
        };
        self.state.discard_from(call.slot);
        self.forget_registers();
        self.deliver(call, Count::Dynamic(count), results);
    }

    fn call_native(&mut self, info: &'static NativeInfo, call: Call, results: &mut Results) {
        let has_handler = matches!(info.intrinsic, Intrinsic::Xpcall);
        if (has_handler || matches!(info.intrinsic, Intrinsic::Pcall))
            && self.call_protected(has_handler, call, results)
        {
            return;
        }
        if call.kind != CallKind::Counted && !self.frame.has_failed(Reason::Intrinsic) {
            match self.intrinsic(info, call) {
                Ok(Some(count)) => return self.deliver(call, count, results),
                Ok(None) => {}
                Err(Ended) => return,
            }
        }
        let Some(leaf) = info.leaf.filter(|_| !info.leaf_writes) else {
            return self.call_by_runtime(info.intrinsic, call, results);
        };
        self.flush_from(call.slot);
        let args =
            [Node::VM, self.slot_address(call.slot), self.count_node(call.arguments), self.ir.size(leaf as usize)];
        let count = self.call(effects::CALL_LEAF, &args);
        let (is_done, mut declined) = (self.ir.has_accepted(effects::CALL_LEAF, count), Vec::new());
        let went_on = match self.frame.has_failed(Reason::Declined) {
            true => self.divert(is_done, &mut declined),
            false => self.guard(is_done, Reason::Declined),
        };
        if went_on.is_ok() {
            self.state.discard_from(call.slot);
            self.deliver(call, Count::Dynamic(count), results);
        }
        if self.merge(declined).is_ok() {
            self.ir.mark_cold();
            self.call_by_runtime(info.intrinsic, call, results);
        }
    }
}
