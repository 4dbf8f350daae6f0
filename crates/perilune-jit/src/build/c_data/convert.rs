//! Between Lua values and C's scalars. A scalar is a node: an integer extended to a word, a double, or a single in
//! the low half of a float register.

use super::super::emit::{Place, Test};
use super::super::flow::Outcomes;
use super::super::{Builder, Flow};
use super::Given;
use crate::ir::{Cond, IntOp, Memory, Node, Pair, Reason, UnaryOp, Width};
use perilune_intrinsics::c_data::{COperand, CScalar, CType, Reading, Scalar, Storage, Writing};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::{OBJECT_FLAGS, STRING_DATA, USERDATA_CLASS, USERDATA_TAIL, USERDATA_VALUE_COUNT};
use perilune_vm::object::flag;
use perilune_vm::{Tag, Value};

pub fn width_of(scalar: Scalar) -> Width {
    [Width::Byte, Width::Short, Width::Half, Width::Word][scalar.size().ilog2() as usize]
}

/// A Lua number, or the bits of a `uint64_t` as an integer.
#[derive(Clone, Copy)]
pub struct CNumber {
    pub value: Pair,
    pub is_unsigned: bool,
}

impl Builder<'_> {
    /// The scalar whose bits are the low ones of `raw`.
    pub(super) fn extend(&mut self, scalar: Scalar, raw: Node) -> Node {
        if scalar.is_float() {
            return self.ir.float_payload(Pair::float(raw));
        }
        let (raw, unused) = (self.bits(Pair::integer(raw)), 64 - 8 * scalar.size() as i64);
        if scalar == Scalar::I32 {
            self.ir.unary(UnaryOp::SignExtend32, raw)
        } else if scalar.is_signed() {
            let high = self.ir.with_constant(IntOp::Shl, raw, unused);
            self.ir.with_constant(IntOp::Sar, high, unused)
        } else {
            self.ir.with_constant(IntOp::And, raw, (u64::MAX >> unused) as i64)
        }
    }

    /// The scalar that a load gave.
    pub(super) fn loaded(&mut self, scalar: Scalar, raw: Node) -> Node {
        if scalar.is_signed() || scalar.is_float() { self.extend(scalar, raw) } else { self.bits(Pair::integer(raw)) }
    }

    fn number_of(&mut self, scalar: Scalar, node: Node) -> Pair {
        match scalar {
            Scalar::F32 => Pair::float(self.ir.unary(UnaryOp::FromSingle, node)),
            Scalar::F64 => Pair::float(node),
            _ => Pair::integer(node),
        }
    }

    pub(super) fn lua_value(&mut self, scalar: Scalar, reading: Reading, node: Node) -> Pair {
        match reading {
            Reading::Number => self.number_of(scalar, node),
            Reading::Boolean => {
                let test = self.ir.test(node, Cond::Ne, 0);
                self.ir.boolean(test)
            }
            Reading::Boxed(layout) => self.new_userdata(layout, &[node]),
        }
    }

    /// The number that C data holds, which never changes.
    pub(super) fn held_number(&mut self, object: Pair, scalar: Scalar) -> CNumber {
        let raw = self.load_raw(Place::new(width_of(scalar), object.payload, USERDATA_TAIL), Memory::FIXED);
        let node = self.loaded(scalar, raw);
        CNumber { value: self.number_of(scalar, node), is_unsigned: scalar == Scalar::U64 }
    }

    /// A Lua number or numeric C data.
    pub(super) fn c_number(&mut self, given: &Given) -> Flow<CNumber> {
        if !given.is_c_data() {
            return Ok(CNumber { value: self.insist(given.value, given.likely, Tags::NUMBER)?, is_unsigned: false });
        }
        let mut is_unsigned = false;
        let value = self.by_c_type(given, |builder, object, metatable| match builder.rules().operand(metatable) {
            Some(COperand::Number(scalar)) if given.types.len() == 1 || scalar != Scalar::U64 => {
                is_unsigned = scalar == Scalar::U64;
                Ok(builder.held_number(object, scalar).value)
            }
            _ => Err(builder.fall_back()),
        })?;
        Ok(CNumber { value, is_unsigned })
    }

    pub(super) fn truncate(&mut self, CNumber { value, .. }: CNumber) -> Flow<Node> {
        let is_integer = self.ir.is(value, Tag::Integer);
        let from_float = |builder: &mut Self| {
            let float = builder.ir.float_payload(value);
            // What does not fit converts to an extreme, so it is enough to check that the result is far from those.
            let integer = builder.ir.unary(UnaryOp::FloatToInt, float);
            let top = builder.ir.with_constant(IntOp::Sar, integer, 62);
            let biased = builder.ir.with_constant(IntOp::Add, top, 1);
            builder.guard_that(biased, Cond::Below, 2, Reason::Range).map(|()| Pair::integer(integer))
        };
        Ok(self.choose(is_integer, |_| Ok(Pair::integer(value.payload)), from_float)?.payload)
    }

    /// Where C data's own bytes, or the address in them, lead. The base may be a virtual userdata.
    pub(super) fn memory_of(&mut self, object: Pair, storage: Storage) -> Place {
        match storage {
            Storage::Inline => Place::word(object.payload, USERDATA_TAIL),
            Storage::Indirect => Place::word(self.held_address(object), 0),
        }
    }

    pub(super) fn place_address(&mut self, place: Place) -> Node {
        let (base, scaled) =
            (self.escape(place.base), self.ir.with_constant(IntOp::Shl, place.index, place.at.shift.into()));
        let sum = self.ir.binary(IntOp::Add, base, scaled);
        self.ir.with_constant(IntOp::Add, sum, place.at.offset.into())
    }

    /// An operand as a pointer to `target`, or in a cast as any pointer.
    pub(super) fn c_pointer(&mut self, given: &Given, target: Option<CType>) -> Flow<Node> {
        let (mut outcomes, tags) = (Outcomes::new(), given.likely.iter().collect::<Vec<_>>());
        let has_tag = |builder: &mut Self, tag: Tag| builder.ir.is(given.value, tag);
        self.switch(&tags, Reason::Type, has_tag, |builder, tag| {
            let given = Given { value: builder.refine(given.value), likely: tag.into(), ..given.clone() };
            let outcome = builder.pointer_of_tag(&given, tag, target).map(Pair::integer);
            builder.finish_case(outcome, &mut outcomes);
        });
        Ok(self.join(outcomes)?.payload)
    }

    fn pointer_of_tag(&mut self, given: &Given, tag: Tag, target: Option<CType>) -> Flow<Node> {
        let value = given.value;
        match tag {
            Tag::Nil => Ok(Node::ZERO),
            Tag::LightUserdata => Ok(value.payload),
            Tag::Integer | Tag::Float if target.is_none() => self.truncate(CNumber { value, is_unsigned: false }),
            Tag::String if target.is_none_or(|target| self.rules().takes_strings(target)) => {
                // Only a string in a shared buffer may lack its final zero.
                let flags = self.ir.load_afresh(Place::byte(value.payload, OBJECT_FLAGS));
                self.guard_that(flags, Cond::Disjoint, flag::BUFFERED, Reason::Declined)?;
                Ok(self.ir.load(Place::word(value.payload, STRING_DATA), Memory::FIXED))
            }
            Tag::Userdata if given.types.is_empty() => self.block_of(value),
            Tag::Userdata => {
                let address = self.by_c_type(given, |builder, object, metatable| {
                    match (builder.rules().pointer_from(metatable, target), builder.rules().operand(metatable)) {
                        (Some(storage), _) => {
                            let place = builder.memory_of(object, storage);
                            Ok(Pair::integer(builder.place_address(place)))
                        }
                        (_, Some(COperand::Number(scalar @ (Scalar::I64 | Scalar::U64)))) if target.is_none() => {
                            Ok(builder.held_number(object, scalar).value)
                        }
                        _ => Err(builder.fall_back()),
                    }
                });
                address.map(|address| address.payload)
            }
            _ => Err(self.fall_back()),
        }
    }

    /// The bytes of a userdata that C code has made. A file stands for its `FILE *`, which is left to the FFI.
    fn block_of(&mut self, userdata: Pair) -> Flow<Node> {
        if self.frame.has_failed(Reason::Declined) {
            return Err(self.fall_back());
        }
        let object = self.escape(userdata.payload);
        let class = self.ir.load(Place::word(object, USERDATA_CLASS), Memory::FIXED);
        self.guard_that(class, Cond::Eq, 0, Reason::Declined)?;
        let files = self.rules().files();
        let (metatable, files) = (self.metatable_of(userdata), self.or_fall_back(files)?);
        let files = self.address_of(files);
        self.guard(Test::new(metatable, Cond::Ne, files), Reason::Declined)?;
        let count = self.ir.load(Place::new(Width::Short, object, USERDATA_VALUE_COUNT), Memory::FIXED);
        let offset = self.ir.with_constant(IntOp::Mul, count, size_of::<Value>() as i64);
        let start = self.ir.with_constant(IntOp::Add, object, USERDATA_TAIL.into());
        Ok(self.ir.binary(IntOp::Add, start, offset))
    }

    /// An operand converted as by assignment. An integer may have more bits than its type.
    pub(super) fn c_scalar(&mut self, given: &Given, to: CScalar) -> Flow<Node> {
        match to.writing {
            Writing::Pointer(target) => self.c_pointer(given, Some(target)),
            Writing::Boolean => {
                let boolean = self.insist(given.value, given.likely, Tags::BOOLEAN)?;
                Ok(self.ir.with_constant(IntOp::Sub, boolean.tag, Tag::False as i64))
            }
            Writing::Number => {
                let number = self.c_number(given)?;
                if !to.scalar.is_float() {
                    return self.truncate(number);
                }
                if number.is_unsigned {
                    self.guard_that(number.value.payload, Cond::Ge, 0, Reason::Range)?;
                }
                let double = self.number_as_float(number.value);
                Ok(if to.scalar == Scalar::F32 { self.ir.unary(UnaryOp::ToSingle, double) } else { double })
            }
        }
    }
}
