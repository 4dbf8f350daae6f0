//! Cdata as text.

use super::cdata::Place;
use super::memory::Address;
use super::{Cdata, Ffi};
use crate::types::{Kind, Scalar};
use perilune_bytecode::number::Number;
use perilune_vm::{Event, Result, Vm};

pub fn to_string(vm: &mut Vm) -> Result<usize> {
    let cdata = Ffi::run(vm, |ffi| ffi.cdata_argument(1))?;
    let handler = Ffi::new(vm).metamethod(cdata.ty(), Event::ToString);
    if let Some(handler) = handler.filter(|_| !cdata.is_ctype()) {
        return vm.pass_call_to(handler);
    }
    let text = Ffi::new(vm).text(cdata)?;
    vm.give_string(text)
}

impl Ffi<'_> {
    fn text(&mut self, cdata: Cdata) -> Result<String> {
        let name = self.types.name(cdata.ty());
        let Some(place) = self.place(cdata.into()) else { return Ok(format!("ctype<{name}>")) };
        if let Some([real, imaginary]) = self.complex(cdata.into()) {
            let (real, imaginary) = (self.part_text(real.to_float())?, self.part_text(imaginary.to_float())?);
            let sign = if imaginary.starts_with('-') { "" } else { "+" };
            let unit = if imaginary.ends_with(|last: char| last.is_ascii_digit()) { 'i' } else { 'I' };
            return Ok(format!("{real}{sign}{imaginary}{unit}"));
        }
        let word = || self.number_at(place).map_or(0, |number| number.bits());
        Ok(match (self.types.kind(place.ty), self.types.scalar(place.ty), self.target(place).unwrap_or(place)) {
            (Kind::Enum(_), ..) => format!("cdata<{name}>: {}", word() as i64),
            (Kind::Integer { .. }, Some(Scalar::I64), _) => format!("{}LL", word() as i64),
            (Kind::Integer { .. }, Some(Scalar::U64), _) => format!("{}ULL", word()),
            (.., Place { address: Address::NULL, .. }) => format!("cdata<{name}>: NULL"),
            (.., Place { address, .. }) => format!("cdata<{name}>: {:#010x}", address.0),
        })
    }

    fn part_text(&mut self, part: f64) -> Result<String> {
        if part.is_nan() {
            return Ok("nan".into());
        }
        let text = self.vm.number_to_string(Number::Float(part))?;
        let text = String::from_utf8_lossy(text.bytes());
        Ok(text.strip_suffix(".0").unwrap_or(&text).into())
    }
}
