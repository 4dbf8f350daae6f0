//! Between strings and numbers: arithmetic on numerals, `tonumber` and `tostring`.

use super::calls::Call;
use super::emit::Test;
use super::{Builder, Flow};
use crate::ir::{Cond, Node, Pair, Reason};
use crate::runtime::effects;
use perilune_bytecode::number::ArithOp;
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::{Event, Intrinsic, Tag, Value};

impl Builder<'_> {
    /// A number or nil.
    pub(super) fn string_to_number(&mut self, string: Pair) -> Flow<Pair> {
        let has_integers = self.heap.dialect().has_integer_subtype;
        let function = if has_integers { effects::STRING_TO_NUMBER } else { effects::STRING_TO_DOUBLE };
        let number = self.look_up(function, &[string.payload])?;
        self.ir.limit_tags(number.tag, Tags::NUMBER | Tag::Nil);
        Ok(number)
    }

    /// The metamethod of all values with a tag, which may be nil, for as long as the code lives.
    pub(super) fn type_metamethod(&mut self, tag: Tag, event: Event) -> Option<Value> {
        let name = self.heap.event_name(event);
        self.heap.type_metatable(tag.lua_type())?.map_or(Some(Value::NIL), |metatable| self.heap.field(metatable, name))
    }

    /// The result of an operator, if an operand has always been a string that it, or the library, converts.
    pub(super) fn arithmetic_on_numerals(&mut self, op: ArithOp, operands: [(Pair, Tags); 2]) -> Option<Flow<Pair>> {
        let is_string = operands.map(|(value, seen)| self.ir.likely(value, seen) == Tag::String.into());
        let converted = self.frame.feedback().value.get();
        if is_string == [false; 2] || !converted.is_within(Tags::NUMBER) {
            return None;
        }
        let converts = self.heap.dialect().operators_read_numerals || {
            let handler = self.type_metamethod(Tag::String, op.into())?.as_native()?;
            matches!(handler.info.intrinsic, Intrinsic::StringArithmetic(own) if own == op)
                && (is_string[0] || self.heap.lacks_metatable(Tag::Integer.lua_type()))
        };
        converts.then(|| {
            let mut numbers = operands;
            for (number, _) in numbers.iter_mut().zip(is_string).filter(|(_, is_string)| *is_string) {
                let string = self.expect(number.0, Tag::String)?;
                *number = (self.string_to_number(string)?, if converted.is_empty() { Tags::NUMBER } else { converted });
            }
            self.arithmetic(op, numbers)
        })
    }

    /// `tostring`, or nothing if it is to be called.
    pub(super) fn display(&mut self, value: Pair, likely: Tags, call: Call) -> Flow<Option<Pair>> {
        if likely == Tag::Table.into() {
            return self.display_object(value, call);
        }
        let is_text = likely == Tag::String.into() || likely.is_within(Tags::NUMBER);
        let tag = likely.iter().next().filter(|_| is_text);
        if !tag.and_then(|tag| self.type_metamethod(tag, Event::ToString)).is_some_and(Value::is_nil) {
            return Ok(None);
        }
        let value = self.expect(value, likely)?;
        if tag == Some(Tag::String) {
            return Ok(Some(value));
        }
        let args = [Node::VM, self.bits(value), value.tag];
        self.attempt(effects::NUMBER_TO_STRING, &args, Reason::Declined).map(|text| Some(Pair::of(Tag::String, text)))
    }

    fn display_object(&mut self, object: Pair, call: Call) -> Flow<Option<Pair>> {
        let site = self.frame.site();
        let Some(&[lineage]) = site.lineages.all() else { return Ok(None) };
        let handler = lineage.handler.and_then(Value::from_object).and_then(Value::as_closure);
        let Some((metatable, handler)) = lineage.metatable.only().zip(handler) else { return Ok(None) };
        let name = self.heap.event_name(Event::ToString);
        if self.heap.field(metatable, name).and_then(Value::as_closure) != Some(handler) {
            return Ok(None);
        }
        let object = self.expect(object, Tag::Table)?;
        let (actual, expected) = (self.metatable_of(object), self.address_of(metatable));
        let actual = self.escape(actual);
        self.guard(Test::new(actual, Cond::Eq, expected), Reason::Intrinsic)?;
        let values = [self.constant(handler.into()), self.refine(object)];
        let Some(results) = self.call_purely(handler.proto, &values, 1, call) else { return Ok(None) };
        self.expect(results[0], Tag::String).map(Some)
    }
}
