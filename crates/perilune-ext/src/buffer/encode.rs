//! Values to bytes.

use super::format::*;
use super::queue::{Dictionaries, MAX_LENGTH, Queue};
use perilune_ffi::{Boxed, as_boxed};
use perilune_vm::{Result, Table, Tag, Value, Variant, Vm};

/// Appends the encoding of `value`, or on an error nothing.
pub fn encode(vm: &mut Vm, queue: Queue, value: Value) -> Result<()> {
    let before = queue.len();
    let mut encoder = Encoder { vm, queue, dictionaries: queue.dictionaries() };
    encoder.value(value, 0).inspect_err(|_| queue.truncate(before))
}

struct Encoder<'a> {
    vm: &'a mut Vm,
    queue: Queue,
    dictionaries: Dictionaries,
}

/// The number, from zero, under which a dictionary has `value`.
fn entry_number(dictionary: Option<Table>, value: Value) -> Option<u32> {
    dictionary?.get(value).as_integer().map(|position| position as u32 - 1)
}

impl Encoder<'_> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.queue.put(self.vm, bytes)
    }

    /// Tags are counts too.
    #[inline]
    fn count(&mut self, count: u32) -> Result<()> {
        match count {
            ..TWO_BYTE_COUNT => self.put(&[count as u8]),
            TWO_BYTE_COUNT..FIVE_BYTE_COUNT => {
                self.put(&((TWO_BYTE_COUNT << 8 | (count - TWO_BYTE_COUNT)) as u16).to_be_bytes())
            }
            _ => self.put(&[FIVE_BYTE_MARK]).and_then(|()| self.put(&count.to_le_bytes())),
        }
    }

    #[inline]
    fn tagged(&mut self, tag: u32, bytes: &[u8]) -> Result<()> {
        self.count(tag)?;
        self.put(bytes)
    }

    fn value(&mut self, value: Value, depth: u32) -> Result<()> {
        self.vm.poll_host()?;
        match value.variant() {
            Variant::Nil => self.count(NIL),
            Variant::Boolean(boolean) => self.count(if boolean { TRUE } else { FALSE }),
            Variant::Integer(integer) => match i32::try_from(integer) {
                _ if !self.vm.dialect().has_integer_subtype => self.tagged(DOUBLE, &(integer as f64).to_le_bytes()),
                Ok(small) => self.tagged(INT_32, &small.to_le_bytes()),
                Err(_) => self.tagged(INT_64, &integer.to_le_bytes()),
            },
            Variant::Float(float) => self.tagged(DOUBLE, &float.to_le_bytes()),
            Variant::String(text) if text.len() > MAX_LENGTH => Err(self.vm.memory_error()),
            Variant::String(text) => self.tagged(STRING + text.len() as u32, text.bytes()),
            Variant::LightUserdata(pointer) => match u32::try_from(pointer as usize) {
                Ok(0) => {
                    super::pointers::note_null(self.vm);
                    self.count(NULL)
                }
                Ok(low) => self.tagged(POINTER_32, &low.to_le_bytes()),
                Err(_) => self.tagged(POINTER_64, &(pointer as u64).to_le_bytes()),
            },
            Variant::Table(_) if depth == MAX_DEPTH => Err(self.vm.error(TOO_DEEP)),
            Variant::Table(table) => self.table(table, depth + 1),
            _ => match as_boxed(self.vm, value) {
                Some(Boxed::Int64(integer)) => self.tagged(INT_64, &integer.to_le_bytes()),
                Some(Boxed::Uint64(integer)) => self.tagged(UINT_64, &integer.to_le_bytes()),
                Some(Boxed::Complex(real, imaginary)) => {
                    self.tagged(COMPLEX, [real.to_le_bytes(), imaginary.to_le_bytes()].as_flattened())
                }
                None => Err(self.vm.error(format!("cannot serialize '{}'", value.type_name()))),
            },
        }
    }

    fn table(&mut self, table: Table, depth: u32) -> Result<()> {
        if let Some(number) = entry_number(self.dictionaries.metatables, table.metatable().into()) {
            self.count(METATABLE_ENTRY)?;
            self.count(number)?;
        }
        let length = table.array_tags().iter().rposition(|&tag| tag != Tag::Nil).map_or(0, |last| last + 1);
        let pairs = || {
            let mut position = table.array_size();
            std::iter::from_fn(move || table.entry_from(&mut position))
        };
        let pair_count = pairs().count();
        self.count(TABLE + if length > 0 { ARRAY_FROM_ONE } else { 0 } + if pair_count > 0 { HAS_PAIRS } else { 0 })?;
        if length > 0 {
            self.count(length as u32 + 1)?;
        }
        if pair_count > 0 {
            self.count(pair_count as u32)?;
        }
        (1..=length as i64).try_for_each(|key| self.value(table.get_integer(key), depth))?;
        pairs().try_for_each(|(key, value)| {
            match entry_number(self.dictionaries.strings, key).filter(|_| key.tag() == Tag::String) {
                Some(number) => self.count(STRING_ENTRY).and_then(|()| self.count(number))?,
                None => self.value(key, depth)?,
            }
            self.value(value, depth)
        })
    }
}
