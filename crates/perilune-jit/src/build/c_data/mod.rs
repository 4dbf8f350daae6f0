//! The FFI's values.
//!
//! Each C type has its own metatable, so one compare guards the type, and the FFI's rules then say what an operation
//! is in loads, stores and conversions. Pointers, references, 64-bit integers and small structs are made as virtual
//! userdata, so most are never allocated. Whatever the rules do not describe is left to the FFI's natives.

mod access;
mod bit;
mod calls;
mod convert;
mod operators;

use super::emit::{Place, Test};
use super::flow::Outcomes;
use super::{Builder, Flow};
use crate::ir::{Cond, Memory, Node, Pair, Part, Reason};
use perilune_intrinsics::c_data::CRules;
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::USERDATA_TAIL;
use perilune_vm::{Str, Table, Tag, Value};
use smallvec::SmallVec;

/// An operand, with what it is likely to be.
#[derive(Clone)]
struct Given {
    value: Pair,
    likely: Tags,
    /// The metatables of its C types, if they are few.
    types: SmallVec<[Table; 3]>,
}

impl Given {
    fn is_c_data(&self) -> bool {
        self.likely == Tag::Userdata.into() && !self.types.is_empty()
    }
}

impl Builder<'_> {
    fn rules(&self) -> &dyn CRules {
        self.heap.c_rules().expect("C data has been met")
    }

    /// The metatable of a userdata, if that is a constant.
    fn known_metatable(&self, value: Pair) -> Option<Table> {
        if let Some(constant) = self.as_constant(value) {
            return constant.as_userdata()?.metatable();
        }
        let address = self.state.resolve(value.payload);
        let planned = self.state.virtual_table(address).map(|planned| planned.metatable);
        let metatable = planned.or_else(|| self.ir.recall_part(address, Part::UserdataMetatable))?;
        self.constant_table(metatable).filter(|_| self.ir.tag(value) == Some(Tag::Userdata))
    }

    /// The operand at `position` of the current instruction. `seen` is what other feedback says of its tag.
    fn given(&mut self, value: Pair, position: usize, seen: Tags) -> Given {
        let (value, feedback) = (self.refine(value), self.frame.feedback());
        let site = feedback.site();
        let noted = site.as_ref().and_then(|site| site.c_operands.get(position));
        let seen = Some(seen | noted.map_or(Tags::NONE, |noted| noted.0)).filter(|seen| !seen.is_empty());
        let likely = self.ir.likely(value, seen.unwrap_or(Tags::NUMBER));
        let types = match self.known_metatable(value) {
            Some(known) if self.heap.has_c_data() => self.rules().type_of(known).map(|_| known).into_iter().collect(),
            _ if likely.has(Tag::Userdata) => noted.and_then(|noted| noted.1.all()).unwrap_or_default().into(),
            _ => SmallVec::new(),
        };
        Given { value, likely, types }
    }

    /// Splits the current path by the C type of an operand, and runs `case` on each part, which must end it.
    fn for_c_type(&mut self, given: &Given, mut case: impl FnMut(&mut Self, Pair, Table)) {
        let Ok(value) = self.expect(given.value, Tag::Userdata) else { return };
        if let Some(known) = self.known_metatable(value).filter(|known| given.types.contains(known)) {
            return case(self, value, known);
        }
        let actual = self.metatable_of(value);
        let is_it = |builder: &mut Self, metatable: Table| Test::new(actual, Cond::Eq, builder.address_of(metatable));
        self.switch(&given.types, Reason::Metatable, is_it, |builder, metatable| case(builder, value, metatable));
    }

    /// A value that is computed in one way for each C type.
    fn by_c_type(&mut self, given: &Given, mut case: impl FnMut(&mut Self, Pair, Table) -> Flow<Pair>) -> Flow<Pair> {
        let mut outcomes = Outcomes::new();
        self.for_c_type(given, |builder, value, metatable| {
            let outcome = case(builder, value, metatable);
            builder.finish_case(outcome, &mut outcomes);
        });
        self.join(outcomes)
    }

    /// Goes on with an answer of the rules, or leaves the instruction to the runtime.
    fn or_fall_back<T>(&mut self, answer: Option<T>) -> Flow<T> {
        answer.ok_or_else(|| self.fall_back())
    }

    /// A C type's metatype, or nil, for as long as the code lives. Only getting one changes the type's metatable.
    fn metatype(&mut self, metatable: Table) -> Option<Value> {
        let field = self.rules().names().metatype;
        self.heap.field_set_once(metatable, field)
    }

    fn metatype_field(&mut self, metatable: Table, name: Str) -> Option<Value> {
        self.metatype(metatable)?.as_table().map_or(Some(Value::NIL), |metatype| self.heap.field(metatype, name))
    }

    /// The address that a pointer, reference or function holds. It never changes.
    fn held_address(&mut self, object: Pair) -> Node {
        let constant = self.as_constant(object).and_then(Value::as_userdata);
        // SAFETY: the FFI's rules have said that the type holds an address.
        if let Some(address) = constant.and_then(|holder| unsafe { self.heap.held_address(holder) }) {
            return self.ir.int(address);
        }
        let word = self.load_raw(Place::word(object.payload, USERDATA_TAIL), Memory::FIXED);
        self.bits(Pair::integer(word))
    }
}
