//! A format of numbers alone, read once. Programs unpack one such record after another, and reading the format takes
//! several times as long as reading the data.

use super::{Field, Kind, Layout};
use perilune_vm::Value;
use perilune_vm::native::{PackedInteger, PackedRecord};

/// Longer formats are not kept.
const MAX_FORMAT: usize = 128;

#[derive(Default)]
pub struct Record {
    format: Vec<u8>,
    /// Each with its offset. Nothing if the format has anything but unaligned numbers of up to eight bytes, and gaps.
    fields: Option<Vec<(usize, Field)>>,
    size: usize,
}

impl Record {
    pub fn is_for(&self, format: &[u8]) -> bool {
        self.format == format
    }

    pub fn new(format: &[u8]) -> Option<Record> {
        let mut record =
            Record { format: format.get(..MAX_FORMAT).is_none().then(|| format.to_vec())?, ..Record::default() };
        record.fields = record.read_format();
        Some(record)
    }

    fn read_format(&mut self) -> Option<Vec<(usize, Field)>> {
        // Alignment depends on where the data starts.
        (!self.format.contains(&b'!')).then_some(())?;
        let (mut layout, mut fields) = (Layout::new(&self.format, i32::MAX as usize), Vec::new());
        while let Some(field) = layout.next_field(self.size).ok()? {
            match field.kind {
                Kind::Signed | Kind::Unsigned | Kind::Float if field.size <= 8 => fields.push((self.size, field)),
                Kind::Filler => {}
                _ => return None,
            }
            self.size += field.size;
        }
        Some(fields)
    }

    /// For the JIT, which reads a few integers of the processor's sizes in place.
    pub fn describe(format: &[u8]) -> Option<PackedRecord> {
        let record = Record::new(format)?;
        let integers = record.fields.filter(|fields| fields.len() <= 32)?.into_iter().map(|(offset, field)| {
            let (size, is_signed, is_little_endian) =
                (field.size, matches!(field.kind, Kind::Signed), field.little_endian);
            let is_plain = size.is_power_of_two() && !matches!(field.kind, Kind::Float);
            is_plain.then_some(PackedInteger { offset, size, is_signed, is_little_endian })
        });
        Some(PackedRecord { integers: integers.collect::<Option<_>>()?, size: record.size })
    }

    /// The numbers at the start of `data` and the bytes that they take, unless it is too short.
    #[inline]
    pub fn read(&self, data: &[u8]) -> Option<(impl ExactSizeIterator<Item = Value>, usize)> {
        let fields = self.fields.as_ref().filter(|_| self.size <= data.len())?;
        Some((fields.iter().map(|(offset, field)| field.read_number(&data[*offset..])), self.size))
    }
}

impl Field {
    #[inline(always)]
    fn read_number(&self, data: &[u8]) -> Value {
        let padded = || std::array::from_fn(|index| data.get(index).copied().unwrap_or(0));
        let (bytes, unused) = (data.first_chunk().copied().unwrap_or_else(padded), 64 - 8 * self.size as u32);
        let high = if self.little_endian { u64::from_le_bytes(bytes) << unused } else { u64::from_be_bytes(bytes) };
        match self.kind {
            Kind::Unsigned => Value::from((high >> unused) as i64),
            Kind::Signed => Value::from(high as i64 >> unused),
            _ if self.size == 4 => Value::from(f64::from(f32::from_bits((high >> 32) as u32))),
            _ => Value::from(f64::from_bits(high)),
        }
    }
}
