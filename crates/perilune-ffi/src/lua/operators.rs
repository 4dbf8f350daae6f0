//! Arithmetic and comparison: of 64-bit integers, of pointers, and otherwise by a metatype.

use super::cdata::Place;
use super::memory::Address;
use super::number::CNumber;
use super::{Cdata, Fault, Ffi, Result};
use crate::types::{Kind, Leniency, TypeId};
use perilune_vm::{Event, Leaf, NativeInfo, Value, Vm};

macro_rules! operators {
    ($($event:ident)*) => {
        pub static OPERATORS: [(Event, NativeInfo); [$(Event::$event),*].len()] = [$((
            Event::$event,
            NativeInfo::new(|vm| apply(vm, Event::$event))
                .with_leaf(|vm, call| apply_leaf(vm, call, Event::$event))
                .with_intrinsic(super::METAMETHOD),
        )),*];
    };
}

operators!(Add Sub Mul Mod Pow Div IDiv BAnd BOr BXor Shl Shr Unm BNot Eq Lt Le Len Concat);

/// The result of a division by zero.
const UNDEFINED: u64 = 1 << 63;

/// C's operator on two 64-bit integers, unless the event is none.
pub fn integer_operator(event: Event, a: u64, b: u64, signed: bool) -> Option<u64> {
    let exact = |word: u64| if signed { i128::from(word as i64) } else { i128::from(word) };
    // As in Lua, a negative count shifts the other way, and a large one shifts everything out.
    let shift_left = |count: i64| match count.unsigned_abs().min(64) {
        distance if count < 0 => (exact(a) >> distance) as u64,
        distance => (exact(a) << distance) as u64,
    };
    Some(match event {
        Event::Add => a.wrapping_add(b),
        Event::Sub => a.wrapping_sub(b),
        Event::Mul => a.wrapping_mul(b),
        Event::Div | Event::IDiv | Event::Mod if b == 0 => UNDEFINED,
        Event::Div | Event::IDiv if signed => (a as i64).wrapping_div(b as i64) as u64,
        Event::Div | Event::IDiv => a / b,
        Event::Mod if signed => (a as i64).wrapping_rem(b as i64) as u64,
        Event::Mod => a % b,
        Event::Pow if exact(b) >= 0 => power(a, b),
        Event::Pow => match a as i64 {
            0 => i64::MAX as u64,
            1 | -1 => power(a, b & 1),
            _ => 0,
        },
        Event::BAnd => a & b,
        Event::BOr => a | b,
        Event::BXor => a ^ b,
        Event::Shl => shift_left(b as i64),
        Event::Shr => shift_left((b as i64).saturating_neg()),
        Event::Unm => a.wrapping_neg(),
        Event::BNot => !a,
        Event::Eq => (a == b).into(),
        Event::Lt => (exact(a) < exact(b)).into(),
        Event::Le => (exact(a) <= exact(b)).into(),
        _ => return None,
    })
}

fn power(base: u64, exponent: u64) -> u64 {
    (0..64 - exponent.leading_zeros()).rev().fold(1, |result: u64, bit| {
        result.wrapping_mul(result).wrapping_mul(if exponent >> bit & 1 == 1 { base } else { 1 })
    })
}

#[derive(Clone, Copy)]
enum Operand {
    Number(CNumber),
    /// What a pointer, array or function points to.
    Pointer(Place),
    Other,
}

impl Ffi<'_> {
    #[inline]
    fn operand(&self, value: Value, other: Value) -> Operand {
        if value.is_nil() {
            return Operand::Pointer(Place { ty: TypeId::VOID, address: Address::NULL });
        }
        let number = self.number(value).or_else(|| self.enum_constant(value, other));
        number
            .map(Operand::Number)
            .or_else(|| self.target(self.place(value)?).map(Operand::Pointer))
            .unwrap_or(Operand::Other)
    }

    fn enum_constant(&self, name: Value, of: Value) -> Option<CNumber> {
        let name = name.as_string()?;
        let Kind::Enum(id) = self.types.kind(self.place(of)?.ty) else { return None };
        self.types.enumeration(id).constants.get(name.bytes()).map(|&value| CNumber::Signed(value))
    }

    /// The result, if C defines one.
    #[inline]
    fn predefined(&mut self, event: Event, left: Value, right: Value) -> Result<Option<Value>> {
        use Operand::{Number, Pointer};
        match (event, self.operand(left, right), self.operand(right, left)) {
            (_, Number(a), Number(b)) => {
                let is_unsigned = |number| matches!(number, CNumber::Unsigned(_));
                let signed = !is_unsigned(a) && (!is_unsigned(b) || matches!(event, Event::Shl | Event::Shr));
                match integer_operator(event, a.bits(), b.bits(), signed) {
                    Some(word) if matches!(event, Event::Eq | Event::Lt | Event::Le) => Ok(Some((word != 0).into())),
                    // The result stays boxed, so that the next operator is C's too.
                    word => {
                        word.map(|word| self.box_word(if signed { TypeId::I64 } else { TypeId::U64 }, word)).transpose()
                    }
                }
            }
            (Event::Add, Pointer(first), Number(count)) | (Event::Add, Number(count), Pointer(first)) => {
                self.advance(first, count.bits() as i64)
            }
            (Event::Sub, Pointer(first), Number(count)) => self.advance(first, count.bits().wrapping_neg() as i64),
            (Event::Eq, Pointer(a), Pointer(b)) => Ok(Some((a.address == b.address).into())),
            (_, Pointer(a), Pointer(b)) if self.types.targets_match(a.ty, b.ty, Leniency::Identity) => {
                Ok(match event {
                    Event::Lt => Some((a.address < b.address).into()),
                    Event::Le => Some((a.address <= b.address).into()),
                    Event::Sub => self
                        .types
                        .size(a.ty)
                        .filter(|&size| size > 0)
                        .map(|size| Value::from(a.address.0.wrapping_sub(b.address.0) as i64 / i64::from(size))),
                    _ => None,
                })
            }
            _ => Ok(None),
        }
    }

    fn advance(&mut self, first: Place, count: i64) -> Result<Option<Value>> {
        let Some(size) = self.types.size(first.ty) else { return Ok(None) };
        let pointer = self.pointer_to(first.ty);
        self.box_word(pointer, first.address.offset(count.wrapping_mul(size.into())).0).map(Some)
    }

    fn either_metamethod(&self, event: Event, operands: [Value; 2]) -> Option<Value> {
        operands.into_iter().filter_map(|value| self.place(value)).find_map(|place| self.metamethod(place.ty, event))
    }

    /// Without a rule, two things are equal if they lie at one address.
    fn unrelated(&mut self, event: Event, [left, right]: [Value; 2]) -> Result<Value> {
        if event == Event::Eq {
            let address = |value: Value| match value.as_string() {
                Some(string) => Some(Address::of(string.bytes().as_ptr())),
                None => self.place(value).map(|place| self.target(place).unwrap_or(place).address),
            };
            return Ok((address(left).is_some() && address(left) == address(right)).into());
        }
        for (name, other) in [(left, right), (right, left)] {
            if let Some(place) = self.place(other).filter(|_| name.as_string().is_some())
                && let Kind::Enum(_) = self.types.kind(place.ty)
            {
                return Err(self.cannot_convert(name, place.ty));
            }
        }
        let describe = |value| match Cdata::from_value(value) {
            Some(cdata) if cdata.is_ctype() => format!("ctype<{}>", self.describe(value)),
            _ => self.describe(value),
        };
        let (left, right) = (describe(left), describe(right));
        Err(Fault::new(match event {
            Event::Len => format!("attempt to get length of '{left}'"),
            Event::Concat => format!("attempt to concatenate '{left}' and '{right}'"),
            Event::Lt | Event::Le => format!("attempt to compare '{left}' with '{right}'"),
            _ => format!("attempt to perform arithmetic on '{left}' and '{right}'"),
        }))
    }
}

fn apply(vm: &mut Vm, event: Event) -> perilune_vm::Result<usize> {
    let operands = [vm.argument(1), vm.argument(2)];
    if let Some(result) = Ffi::run(vm, |ffi| ffi.predefined(event, operands[0], operands[1]))? {
        return vm.give(result);
    }
    let handler = Ffi::new(vm).either_metamethod(event, operands);
    match handler {
        Some(handler) => vm.pass_call_to(handler),
        None => Ffi::give(vm, |ffi| ffi.unrelated(event, operands)),
    }
}

fn apply_leaf(vm: &mut Vm, call: Leaf, event: Event) -> Option<usize> {
    call.give(Ffi::new(vm).predefined(event, call.argument(1), call.argument(2)).ok()??)
}
