//! Fields and elements.

use super::super::emit::Place;
use super::super::{Builder, Flow};
use super::Given;
use super::convert::width_of;
use crate::ir::{Address, IntOp, Memory, Node, Pair, Width};
use perilune_intrinsics::c_data::{Bits, Content, Part, Selection};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::{Event, Table, Tag};

fn with_width(place: Place, width: Width) -> Place {
    Place { at: Address { width, ..place.at }, ..place }
}

/// The access that covers a bit field and no other byte, if there is one.
fn span_of(bits: Bits) -> Option<Width> {
    [None, Some(Width::Byte), Some(Width::Short), None, Some(Width::Half)].get(bits.span()).copied().flatten()
}

impl Builder<'_> {
    /// `object[key]`, if the object has always been C data.
    pub(in super::super) fn get_c_part(&mut self, object: Pair, key: Pair) -> Option<Flow<Pair>> {
        let (object, key) = self.c_access(object, key)?;
        Some(self.by_c_type(&object, |builder, object, metatable| match builder.select_part(metatable, &key)? {
            Selection::Part(part) => {
                let index = builder.part_index(part, &key)?;
                let place = builder.part_place(object, part, index);
                builder.read_part(place, part)
            }
            Selection::Constant(value) => Ok(Pair::integer(builder.ir.int(value))),
            Selection::Unknown => builder.get_from_metatype(metatable, object, key.value),
        }))
    }

    /// `object[key] = value`, if the object has always been C data.
    pub(in super::super) fn set_c_part(&mut self, object: Pair, key: Pair, value: Pair) -> Option<Flow> {
        let (object, key) = self.c_access(object, key)?;
        let value = self.given(value, 2, self.frame.feedback().value.get());
        let stored =
            self.by_c_type(&object, |builder, object, metatable| match builder.select_part(metatable, &key)? {
                Selection::Part(part) if !part.is_constant => {
                    builder.write_part(object, part, &key, &value).map(|()| Pair::NIL)
                }
                _ => Err(builder.fall_back()),
            });
        Some(stored.map(drop))
    }

    fn c_access(&mut self, object: Pair, key: Pair) -> Option<(Given, Given)> {
        let feedback = self.heap.has_c_data().then(|| self.frame.feedback())?;
        let object = Some(self.given(object, 0, feedback.left.get())).filter(Given::is_c_data)?;
        Some((object, self.given(key, 1, feedback.right.get())))
    }

    fn select_part(&mut self, metatable: Table, key: &Given) -> Flow<Selection> {
        let name = self.constant_name(key.value);
        let is_known = name.is_some() || !key.likely.has(Tag::String);
        let selection = self.rules().select(metatable, name).filter(|_| is_known);
        self.or_fall_back(selection)
    }

    fn part_index(&mut self, part: Part, key: &Given) -> Flow<Node> {
        if self.constant_name(key.value).is_some() {
            return Ok(Node::ZERO);
        }
        let index = self.c_number(key).and_then(|number| self.truncate(number))?;
        Ok(if part.stride == 0 { Node::ZERO } else { index })
    }

    fn part_place(&mut self, object: Pair, part: Part, index: Node) -> Place {
        let start = self.memory_of(object, part.storage);
        let (base, offset) = self.ir.split_offset(start.base);
        let offset = offset.wrapping_add(start.at.offset.into()).wrapping_add(part.offset.into());
        let place = match i16::try_from(offset) {
            Ok(offset) => Place::word(base, offset.into()),
            Err(_) => {
                let base = self.escape(base);
                Place::word(self.ir.with_constant(IntOp::Add, base, offset), 0)
            }
        };
        let shift = part.stride.trailing_zeros().min(3);
        let index = self.ir.with_constant(IntOp::Mul, index, (part.stride >> shift).into());
        let place = self.ir.indexed(place, index, shift as u8);
        self.ir.with_index_from_base(place).unwrap_or(place)
    }

    fn load_part(&mut self, place: Place, part: Part) -> Node {
        if !part.is_volatile {
            return self.load_raw(place, Memory::RAW);
        }
        let base = self.escape(place.base);
        self.ir.load_afresh(Place { base, ..place })
    }

    fn read_part(&mut self, place: Place, part: Part) -> Flow<Pair> {
        let (from, node) = match part.content {
            Content::Aggregate(reference) => {
                let address = self.place_address(place);
                return Ok(self.new_userdata(reference, &[address]));
            }
            Content::Scalar(from) => {
                let raw = self.load_part(with_width(place, width_of(from.scalar)), part);
                (from, self.loaded(from.scalar, raw))
            }
            Content::BitField(from, bits) => {
                let width = self.or_fall_back(span_of(bits))?;
                let (span, unused) = (self.load_part(with_width(place, width), part), i64::from(64 - bits.width));
                let high = self.ir.with_constant(IntOp::Shl, span, unused - i64::from(bits.shift));
                (
                    from,
                    self.ir.with_constant(if from.scalar.is_signed() { IntOp::Sar } else { IntOp::Shr }, high, unused),
                )
            }
        };
        let reading = self.or_fall_back(from.reading)?;
        Ok(self.lua_value(from.scalar, reading, node))
    }

    fn write_part(&mut self, object: Pair, part: Part, key: &Given, value: &Given) -> Flow {
        let (to, width) = match part.content {
            Content::Scalar(to) => (to, width_of(to.scalar)),
            Content::BitField(to, bits) => (to, self.or_fall_back(span_of(bits))?),
            Content::Aggregate(_) => return Err(self.fall_back()),
        };
        // The index comes first: it may merge paths, after which a userdata that has escaped is not known by its name.
        let (index, mut node) = (self.part_index(part, key)?, self.c_scalar(value, to)?);
        let place = with_width(self.part_place(self.refine(object), part, index), width);
        if let Content::BitField(_, bits) = part.content {
            let span = self.load_part(place, part);
            node = self.insert_bits(span, node, bits.shift.into(), bits.width.into());
        }
        self.store_raw(place, node);
        Ok(())
    }

    fn get_from_metatype(&mut self, metatable: Table, object: Pair, key: Pair) -> Flow<Pair> {
        let (handler, name) =
            (self.metatype_field(metatable, self.heap.event_name(Event::Index)), self.constant_name(key));
        match (self.or_fall_back(handler)?, name) {
            (handler, _) if handler.is_function() => {
                // A key that was a number may yet be the name of a field.
                let key = if name.is_some() { key } else { self.expect(key, Tags::NUMBER)? };
                self.call_metamethod(handler, &[object, key], self.frame.pc)
            }
            (handler, Some(name)) => {
                let found = handler.as_table().and_then(|table| self.inherited_field(table, name));
                let value = self.or_fall_back(found)??;
                if self.ir.tags(value).has(Tag::Nil) { Err(self.fall_back()) } else { Ok(value) }
            }
            _ => Err(self.fall_back()),
        }
    }
}
