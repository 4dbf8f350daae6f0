//! Library functions that are compiled in place. Each handles its common arguments, guards for them, and otherwise
//! lets the function be called.

use super::calls::Call;
use super::compare::Verdict;
use super::emit::{Place, Test};
use super::flow::Outcomes;
use super::get::Expected;
use super::{Builder, Count, Flow};
use crate::ir::{Cond, IntOp, Memory, Node, Pair, Part, Reason, UnaryOp};
use crate::runtime::effects::{self, Function};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::*;
use perilune_vm::native::Builtin;
use perilune_vm::object::flag;
use perilune_vm::{Event, Intrinsic, NativeInfo, Tag, Type, Value};
use smallvec::{SmallVec, smallvec};

/// The results, or nothing if the function is to be called after all.
type Compiled = Flow<Option<SmallVec<[Pair; 3]>>>;

fn one(value: Pair) -> Compiled {
    Ok(Some(smallvec![value]))
}

impl Builder<'_> {
    /// Puts the results at the call's slot, and returns their count; or declines, having only guarded.
    pub(super) fn intrinsic(&mut self, info: &'static NativeInfo, call: Call) -> Flow<Option<Count>> {
        let Count::Known(count) = call.arguments else { return Ok(self.count_selected(info, call)) };
        if matches!(info.intrinsic, Intrinsic::None) {
            return Ok(None);
        }
        let arguments: SmallVec<[Pair; 4]> = (1..=count).map(|index| self.read(call.slot + index)).collect();
        let is_access = matches!(info.intrinsic, Intrinsic::RawGet | Intrinsic::RawSet);
        let is_learned_from = |reason| reason == Reason::Metatable || (is_access && reason != Reason::Declined);
        // Any other guard that fails here is a reason to call the function next time.
        let first_exit = self.ir.graph.exits.len();
        let compiled = match self.c_intrinsic(info.intrinsic, call, count) {
            Some(result) => result.map(|result| Some(result.into_iter().collect())),
            None => self.compile_intrinsic(info.intrinsic, &arguments, call),
        };
        let exits = self.ir.graph.exits[first_exit..].iter_mut();
        exits
            .filter(|exit| exit.reason.is_failure() && !is_learned_from(exit.reason))
            .for_each(|exit| exit.reason = Reason::Intrinsic);
        let Some(results) = compiled? else { return Ok(None) };
        (call.slot..).zip(&results).for_each(|(slot, &value)| self.write(slot, value));
        Ok(Some(Count::Known(results.len())))
    }

    /// `select("#", ...)` with any number of arguments.
    fn count_selected(&mut self, info: &NativeInfo, call: Call) -> Option<Count> {
        let (Intrinsic::Select, Some((first, count))) = (info.intrinsic, self.state.open) else { return None };
        let selector = Some(self.read(call.slot + 1)).filter(|_| first == call.slot + 2)?;
        self.constant_name(selector).filter(|name| name.bytes() == b"#")?;
        let count = self.count_node(count);
        self.write(call.slot, Pair::integer(count));
        Some(Count::Known(1))
    }

    /// The tags that an argument is likely to have. There is feedback for the first two.
    pub(super) fn likely_argument(&self, arguments: &[Pair], index: usize) -> Tags {
        let feedback = self.frame.feedback();
        let seen = [feedback.right.get(), feedback.value.get()].get(index).copied().unwrap_or(Tags::ANY);
        arguments.get(index).map_or(Tags::NONE, |&argument| self.ir.likely(argument, seen))
    }

    /// The first arguments, guarded to have these tags; or nothing if one has been seen with another.
    pub(super) fn typed<const N: usize>(&mut self, arguments: &[Pair], tags: [Tags; N]) -> Flow<Option<[Pair; N]>> {
        let likely: [Tags; N] = std::array::from_fn(|index| self.likely_argument(arguments, index));
        // A whole float does for an integer.
        let converts = |index: usize| {
            tags[index] == Tag::Integer.into() && likely[index].has(Tag::Float) && likely[index].is_within(Tags::NUMBER)
        };
        let fits = |index: usize| {
            let is_unconstrained = index >= 2 || tags[index] == Tags::ANY;
            !(likely[index] & tags[index]).is_empty() && (is_unconstrained || likely[index].is_within(tags[index]))
        };
        if !(0..N).all(|index| fits(index) || converts(index)) {
            return Ok(None);
        }
        let mut typed = [Pair::NIL; N];
        for index in 0..N {
            if converts(index) {
                let number = self.expect(arguments[index], likely[index])?;
                typed[index] = Pair::integer(self.exact_integer(number)?);
                continue;
            }
            let expected = if tags[index] == Tags::ANY { Tags::ANY } else { likely[index] & tags[index] };
            typed[index] = self.expect(arguments[index], expected)?;
        }
        Ok(Some(typed))
    }

    fn compile_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Pair], call: Call) -> Compiled {
        use Intrinsic::*;
        const ANY: Tags = Tags::ANY;
        const INTEGER: Tags = Tags::of(Tag::Integer);
        const NUMBER: Tags = Tags::NUMBER;
        const STRING: Tags = Tags::of(Tag::String);
        const TABLE: Tags = Tags::of(Tag::Table);
        macro_rules! with {
            ($($name:ident: $tags:expr),* => $body:expr) => {{
                let Some([$($name),*]) = self.typed(arguments, [$($tags),*])? else { return Ok(Option::None) };
                $body
            }};
        }
        match (intrinsic, arguments.len()) {
            (Assert, 1..) => {
                let test = self.ir.is_truthy(arguments[0]);
                self.guard(test, Reason::Intrinsic).map(|()| Some(SmallVec::from_slice(arguments)))
            }
            (Type, 1..) => self.type_name(arguments[0], self.likely_argument(arguments, 0)),
            (Select, 1..) => Ok(self.selected(arguments)),
            (RawEqual, 2) => self.raw_equal(arguments),
            (RawGet, 2) => with!(table: TABLE => {
                let key = self.raw_key(arguments[1])?;
                one(self.raw_get(table.payload, key, Expected::Anything)?)
            }),
            (RawSet, 3) => with!(table: TABLE => {
                let key = self.raw_key(arguments[1])?;
                self.raw_set(table.payload, key, arguments[2], false).and_then(|()| one(table))
            }),
            (RawLen, 1) => with!(table: TABLE => one(Pair::integer(self.raw_length(table.payload)))),
            (GetMetatable, 1) => with!(table: TABLE => self.get_metatable(table)),
            (SetMetatable, 2) => with!(table: TABLE, metatable: TABLE => self.set_metatable(table, metatable)),
            (Ipairs, 1) => {
                if self.heap.dialect().ipairs_is_raw {
                    self.expect(arguments[0], TABLE)?;
                }
                let step = self.constant(self.heap.builtin(Builtin::IpairsStep));
                Ok(Some(smallvec![step, arguments[0], Pair::integer(Node::ZERO)]))
            }
            (Pairs, 1) => with!(table: TABLE => {
                if self.heap.dialect().has_pairs_metamethod {
                    self.require_no_metamethod(table, Event::Pairs)?;
                }
                let mut results = smallvec![self.constant(self.heap.builtin(Builtin::Next)), table];
                results.resize(self.heap.dialect().pairs_results, Pair::NIL);
                Ok(Some(results))
            }),
            (ToString, 1) => {
                Ok(self.display(arguments[0], self.likely_argument(arguments, 0), call)?.map(|text| smallvec![text]))
            }
            (ToNumber, 1) if self.likely_argument(arguments, 0) == STRING => {
                with!(string: STRING => one(self.string_to_number(string)?))
            }
            (ToNumber, 1) => with!(number: NUMBER => one(number)),
            (MathAbs | MathFloor | MathCeil, 1) => with!(number: NUMBER => self.round(intrinsic, number)),
            (MathMin | MathMax, 2..=4) => self.extreme(matches!(intrinsic, MathMax), arguments),
            (MathSqrt, 1) => with!(number: NUMBER => {
                let float = self.number_as_float(number);
                one(Pair::float(self.ir.unary(UnaryOp::Sqrt, float)))
            }),
            (FloatFunction(function), 1) => with!(number: NUMBER => {
                let (function, float) = (Function::math(function as usize), self.number_as_float(number));
                one(Pair::float(self.ir.compute(function, &[float])))
            }),
            (MathToInteger, 1) => with!(integer: INTEGER => one(integer)),
            (MathType, 1) => with!(number: NUMBER => self.number_type(number)),
            (MathUnsignedLess, 2) => with!(left: INTEGER, right: INTEGER => {
                one(self.ir.boolean(Test::new(left.payload, Cond::Below, right.payload)))
            }),
            (StringLen, 1) => with!(string: STRING => one(Pair::integer(self.string_length(string)))),
            (StringByte, 1) => with!(string: STRING => {
                let first = self.ir.int(1);
                one(Pair::integer(self.string_byte(string, first)?))
            }),
            (StringByte, 2) => {
                with!(string: STRING, at: INTEGER => one(Pair::integer(self.string_byte(string, at.payload)?)))
            }
            (StringByte, 3) => with!(string: STRING, first: INTEGER, last: INTEGER => {
                self.string_bytes(string, first.payload, last.payload, call.wanted)
            }),
            (StringChar, 1) => with!(byte: INTEGER => {
                self.guard_that(byte.payload, Cond::Below, 256, Reason::Intrinsic)?;
                one(self.byte_string(byte.payload))
            }),
            (StringSub, 2) => with!(string: STRING, start: INTEGER => {
                let end = self.ir.int(-1);
                one(self.substring(string, start.payload, end)?)
            }),
            (StringSub, 3) => with!(string: STRING, start: INTEGER, end: INTEGER => {
                one(self.substring(string, start.payload, end.payload)?)
            }),
            (StringUnpack(describe), 2..=3) => {
                let format = self.as_constant(arguments[0]).and_then(Value::as_string);
                let Some(record) = format.and_then(|format| describe(format.bytes())) else { return Ok(Option::None) };
                let given =
                    [arguments[0], arguments[1], arguments.get(2).copied().unwrap_or(Pair::integer(self.ir.int(1)))];
                let Some([_, string, at]) = self.typed(&given, [ANY, STRING, INTEGER])? else {
                    return Ok(Option::None);
                };
                self.unpack_record(&record, string, at.payload).map(Some)
            }
            (TableInsert, 2) => with!(table: TABLE, value: ANY => self.append(table, value)),
            (TableRemove, 1) => with!(table: TABLE => self.remove_last(table)),
            (TableUnpack, 1) => Ok(self.unpack_virtual(arguments[0])),
            _ => self.extension(intrinsic, arguments),
        }
    }

    fn type_name(&mut self, value: Pair, likely: Tags) -> Compiled {
        // A userdata's class can give it another name.
        if likely.has(Tag::Userdata) {
            return Ok(None);
        }
        let types = |tags: Tags| tags.iter().map(Tag::lua_type);
        let known = Some(self.ir.tags(value)).filter(|&tags| types(tags).all(|own| Some(own) == types(tags).next()));
        if let Some(lua_type) = known.and_then(|tags| types(tags).next()) {
            return one(self.constant(self.heap.type_name(lua_type).into()));
        }
        let value = self.expect(value, Tags::ANY - Tag::Userdata)?;
        let place = self.ir.indexed(Place::word(Node::VM, VM_TAG_NAMES), value.tag, 3);
        one(Pair::of(Tag::String, self.ir.load(place, Memory::FIXED)))
    }

    /// If one value is what `type` gave and the other a constant, the test that they are equal, as a test of a tag.
    pub(super) fn type_test(&mut self, name: Pair, constant: Pair) -> Option<Test> {
        let (inst, constant) = (&self.ir.graph[name.payload], self.constant_name(constant)?);
        let is_name = matches!(inst.op, crate::ir::Op::Load(at) if at.offset == VM_TAG_NAMES && at.shift == 3);
        let tag = is_name.then(|| inst.args[1]).filter(|_| inst.args[0] == Node::VM)?;
        let named = |lua_type: Type| self.heap.type_name(lua_type) == constant;
        let tags = Tags::ANY.iter().filter(|tag| named(tag.lua_type())).fold(Tags::NONE, |tags, tag| tags | tag);
        Some(self.ir.is(Pair { tag, payload: Node::UNDEFINED }, tags))
    }

    fn selected(&mut self, arguments: &[Pair]) -> Option<SmallVec<[Pair; 3]>> {
        let (selector, rest) = (self.as_constant(arguments[0])?, &arguments[1..]);
        if selector.as_string().is_some_and(|text| text.bytes() == b"#") {
            return Some(smallvec![Pair::integer(self.ir.size(rest.len()))]);
        }
        let skipped = match selector.as_integer()? {
            position @ 1.. => (position as usize - 1).min(rest.len()),
            position => rest.len().checked_sub(position.unsigned_abs() as usize).filter(|_| position < 0)?,
        };
        Some(SmallVec::from_slice(&rest[skipped..]))
    }

    fn raw_equal(&mut self, arguments: &[Pair]) -> Compiled {
        let (mut verdict, mut outcomes) = (Verdict::default(), Outcomes::new());
        let operands = [0, 1].map(|index| (arguments[index], self.likely_argument(arguments, index)));
        let _ = self.equality(operands, false, &mut verdict);
        for (edges, answer) in [(verdict.yes, Value::TRUE), (verdict.no, Value::FALSE)] {
            let outcome = self.merge(edges).map(|()| self.constant(answer));
            self.finish_case(outcome, &mut outcomes);
        }
        one(self.join(outcomes)?)
    }

    fn raw_key(&mut self, key: Pair) -> Flow<Pair> {
        let seen = self.frame.feedback().value.get();
        self.speculate(key, seen).and_then(|key| self.normalized_key(key, seen))
    }

    fn get_metatable(&mut self, table: Pair) -> Compiled {
        let metatable = self.metatable_of(table);
        self.require_lack(metatable, Event::Metatable, &[])?;
        let metatable = self.escape(metatable);
        let tag = self.ir.select(Test::new(metatable, Cond::Eq, Node::ZERO), Node::ZERO, self.ir.tag_node(Tag::Table));
        self.ir.limit_tags(tag, Tags::of(Tag::Nil) | Tag::Table);
        one(Pair { tag, payload: metatable })
    }

    fn set_metatable(&mut self, table: Pair, metatable: Pair) -> Compiled {
        let old = self.metatable_of(table);
        if self.is_virtual(old) {
            return Ok(None);
        }
        self.guard_that(old, Cond::Eq, 0, Reason::Intrinsic)?;
        self.require_lack(metatable.payload, Event::Gc, &[])?;
        let address = self.state.resolve(metatable.payload);
        if self.state.change_virtual(table.payload, |table| table.metatable = address).is_some() {
            return one(table);
        }
        let (table, metatable) = (self.escaped(table), self.escaped(metatable));
        let flags = self.ir.load_afresh(Place::byte(table.payload, OBJECT_FLAGS));
        self.guard_that(flags, Cond::Disjoint, flag::WATCHED | flag::FROZEN, Reason::Intrinsic)?;
        self.ir.kill(Memory::METATABLE | Memory::LOOKUP);
        self.ir.write(table.payload, Part::Metatable, metatable.payload);
        self.ir.barrier(table.payload, metatable);
        one(table)
    }

    fn round(&mut self, intrinsic: Intrinsic, number: Pair) -> Compiled {
        let is_abs = matches!(intrinsic, Intrinsic::MathAbs);
        let on_integer = |builder: &mut Self| {
            let (is_negative, negated) = (
                builder.ir.test(number.payload, Cond::Lt, 0),
                builder.ir.binary(IntOp::Sub, Node::ZERO, number.payload),
            );
            Ok(Pair::integer(if is_abs {
                builder.ir.select(is_negative, negated, number.payload)
            } else {
                number.payload
            }))
        };
        let on_float = |builder: &mut Self| {
            let float = builder.ir.float_payload(number);
            if is_abs {
                return Ok(Pair::float(builder.ir.unary(UnaryOp::Abs, float)));
            }
            let rounded = builder
                .ir
                .unary(if matches!(intrinsic, Intrinsic::MathFloor) { UnaryOp::Floor } else { UnaryOp::Ceil }, float);
            if !builder.heap.dialect().has_integer_subtype {
                // No integer stands for a negative zero.
                if builder.frame.has_failed(Reason::Range) {
                    return Ok(Pair::float(rounded));
                }
                let bits = builder.bits(Pair::float(rounded));
                builder.guard_that(bits, Cond::Ne, i64::MIN, Reason::Range)?;
                return builder.rounded_to_integer(rounded, Reason::Range).map(Pair::integer);
            }
            builder.rounded_to_integer(rounded, Reason::Intrinsic).map(Pair::integer)
        };
        let is_integer = self.ir.is(number, Tag::Integer);
        one(self.choose(is_integer, on_integer, on_float)?)
    }

    fn extreme(&mut self, wants_greatest: bool, arguments: &[Pair]) -> Compiled {
        let Some([mut best, _]) = self.typed(arguments, [Tags::NUMBER; 2])? else { return Ok(None) };
        for &candidate in &arguments[1..] {
            let (mut candidate, mut verdict) = (self.expect(candidate, Tags::NUMBER)?, Verdict::default());
            if self.heap.dialect().extremes_prefer_later {
                std::mem::swap(&mut best, &mut candidate);
            }
            let (low, high) = if wants_greatest { (best, candidate) } else { (candidate, best) };
            if self.ir.tag(low) == Some(Tag::Integer) && self.ir.tag(high) == Some(Tag::Integer) {
                best = Pair::integer(self.ir.select(
                    Test::new(low.payload, Cond::Lt, high.payload),
                    candidate.payload,
                    best.payload,
                ));
                continue;
            }
            let _ = self.compare_numbers([Cond::Lt, Cond::FloatLt], low, high, &mut verdict);
            let mut outcomes = Outcomes::new();
            for (edges, value) in [(verdict.yes, candidate), (verdict.no, best)] {
                let outcome = self.merge(edges).map(|()| value);
                self.finish_case(outcome, &mut outcomes);
            }
            best = self.join(outcomes)?;
        }
        one(best)
    }

    fn number_type(&mut self, number: Pair) -> Compiled {
        let (Some(integer), Some(float)) = (self.heap.string("integer"), self.heap.string("float")) else {
            return Ok(None);
        };
        let (is_integer, integer, float) =
            (self.ir.is(number, Tag::Integer), self.address_of(integer), self.address_of(float));
        one(Pair::of(Tag::String, self.ir.select(is_integer, integer, float)))
    }

    fn is_within_string(&mut self, string: Pair, position: Node) -> Test {
        Test::new(self.string_length(string), Cond::Above, self.ir.with_constant(IntOp::Sub, position, 1))
    }

    /// The byte at a position that is within the string.
    fn load_byte(&mut self, string: Pair, position: Node) -> Node {
        // A string that shares its buffer gets a copy of its own when C needs one.
        let data = self.ir.load(Place::word(string.payload, STRING_DATA), Memory::RAW);
        let place = self.ir.indexed(Place::byte(data, -1), position, 0);
        self.ir.load(place, Memory::FIXED)
    }

    fn string_byte(&mut self, string: Pair, position: Node) -> Flow<Node> {
        let is_within = self.is_within_string(string, position);
        self.guard(is_within, Reason::Intrinsic).map(|()| self.load_byte(string, position))
    }

    /// The bytes of a range within the string, if it has a small length: a constant, or as many as are wanted.
    fn string_bytes(&mut self, string: Pair, first: Node, last: Node, wanted: Option<usize>) -> Compiled {
        let split = |node| self.ir.graph.as_int(node).map_or_else(|| self.ir.split_offset(node), |at| (Node::ZERO, at));
        let ((base, from), (other, to)) = (split(first), split(last));
        let more = if base == other { to.checked_sub(from) } else { wanted.map(|wanted| wanted as i64 - 1) };
        let Some(more @ 0..16) = more else { return Ok(None) };
        let end = self.ir.with_constant(IntOp::Add, first, more);
        self.guard(Test::new(end, Cond::Eq, last), Reason::Intrinsic)?;
        for end in [first, last] {
            let is_within = self.is_within_string(string, end);
            self.guard(is_within, Reason::Intrinsic)?;
        }
        let byte = |offset| {
            let position = self.ir.with_constant(IntOp::Add, first, offset);
            Pair::integer(self.load_byte(string, position))
        };
        Ok(Some((0..=more).map(byte).collect()))
    }

    fn byte_string(&mut self, byte: Node) -> Pair {
        self.heap.will_load_byte_strings();
        let place = self.ir.indexed(Place::word(Node::VM, VM_BYTE_STRINGS), byte, 3);
        Pair::of(Tag::String, self.ir.load(place, Memory::FIXED))
    }

    fn substring(&mut self, string: Pair, start: Node, end: Node) -> Flow<Pair> {
        let in_general = |builder: &mut Self| {
            builder
                .attempt(effects::SUBSTRING, &[Node::VM, string.payload, start, end], Reason::Intrinsic)
                .map(|piece| Pair::of(Tag::String, piece))
        };
        if start != end {
            return in_general(self);
        }
        let is_within = self.is_within_string(string, start);
        let one_byte = |builder: &mut Self| {
            let byte = builder.load_byte(string, start);
            Ok(builder.byte_string(byte))
        };
        self.choose(is_within, one_byte, in_general)
    }

    /// Guards that the table library can treat a table as it would a plain one.
    fn require_plain(&mut self, table: Pair, events: &[Event]) -> Flow {
        events.iter().try_for_each(|&event| self.require_no_metamethod(table, event))
    }

    fn append(&mut self, table: Pair, value: Pair) -> Compiled {
        self.require_plain(table, &[Event::Len, Event::NewIndex])?;
        let length = self.raw_length(table.payload);
        let key = self.ir.with_constant(IntOp::Add, length, 1);
        self.set_element(self.state.resolve(table.payload), key, value, false, false).map(|()| Some(SmallVec::new()))
    }

    fn remove_last(&mut self, table: Pair) -> Compiled {
        let table = self.escaped(table);
        self.require_plain(table, &[Event::Len])?;
        let length = self.raw_length(table.payload);
        let in_array = self.ir.is_in_array(table.payload, length);
        self.guard(in_array, Reason::Intrinsic)?;
        let cell = self.ir.element_cell(table.payload, length);
        let last = self.load_value(cell);
        self.set_element(table.payload, length, Pair::NIL, false, true)?;
        one(last)
    }

    fn unpack_virtual(&mut self, table: Pair) -> Option<SmallVec<[Pair; 3]>> {
        self.state.virtual_table(table.payload).filter(|planned| planned.metatable == Node::ZERO)?;
        let length = self.virtual_length(table.payload)?;
        self.state.virtual_table(table.payload).map(|planned| SmallVec::from_slice(&planned.elements[..length]))
    }
}
