//! Bytes to values. The bytes may be anything: no count is believed before the input is seen to be long enough.

use super::format::*;
use super::pointers;
use super::queue::Dictionaries;
use perilune_bytecode::doubles::narrow;
use perilune_ffi::{Boxed, new_boxed};
use perilune_vm::{Raised, Result, Table, Value, Vm};

/// The first value in `bytes`, and how many bytes it took.
pub fn decode(vm: &mut Vm, bytes: &[u8], dictionaries: Dictionaries) -> Result<(Value, usize)> {
    let mut decoder = Decoder { vm, rest: bytes, dictionaries, promised: 0 };
    Ok((decoder.value(0)?, bytes.len() - decoder.rest.len()))
}

struct Decoder<'a> {
    vm: &'a mut Vm,
    rest: &'a [u8],
    dictionaries: Dictionaries,
    /// How many values the open tables still wait for. Each will take a byte at least.
    promised: usize,
}

impl<'a> Decoder<'a> {
    #[cold]
    fn ended(&mut self) -> Raised {
        self.vm.error("unexpected end of buffer")
    }

    #[cold]
    fn bad_tag(&mut self, tag: u32) -> Raised {
        self.vm.error(format!("cannot deserialize tag {tag:#04x}"))
    }

    #[inline]
    fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| self.ended())
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.bytes(N).map(|bytes| bytes.try_into().expect("as many were taken"))
    }

    #[inline]
    fn count(&mut self) -> Result<u32> {
        Ok(match self.array()? {
            [FIVE_BYTE_MARK] => u32::from_le_bytes(self.array()?),
            [first] if u32::from(first) < TWO_BYTE_COUNT => first.into(),
            [first] => TWO_BYTE_COUNT + u32::from(u16::from_be_bytes([first & 0x1f, self.array::<1>()?[0]])),
        })
    }

    fn entry(&mut self, dictionary: Option<Table>) -> Result<Value> {
        let position = i64::from(self.count()?) + 1;
        let entry = dictionary.map(|dictionary| dictionary.get_integer(position)).filter(|entry| entry.is_truthy());
        entry.ok_or_else(|| self.vm.error(format!("cannot deserialize dictionary index {position}")))
    }

    fn value(&mut self, depth: u32) -> Result<Value> {
        Ok(match self.count()? {
            tag @ STRING.. => {
                let bytes = self.bytes((tag - STRING) as usize)?;
                self.vm.new_string(bytes)?.into()
            }
            NIL => Value::NIL,
            FALSE => Value::FALSE,
            TRUE => Value::TRUE,
            NULL => pointers::decode(self.vm, 0)?,
            POINTER_32 => self.array().and_then(|bytes| pointers::decode(self.vm, u32::from_le_bytes(bytes).into()))?,
            POINTER_64 => self.array().and_then(|bytes| pointers::decode(self.vm, u64::from_le_bytes(bytes)))?,
            INT_32 => i64::from(i32::from_le_bytes(self.array()?)).into(),
            DOUBLE if !self.vm.dialect().has_integer_subtype => narrow(f64::from_le_bytes(self.array()?)).into(),
            DOUBLE => f64::from_le_bytes(self.array()?).into(),
            STRING_ENTRY => self.entry(self.dictionaries.strings)?,
            METATABLE_ENTRY => {
                let (metatable, tag) = (self.entry(self.dictionaries.metatables)?, self.count()?);
                let table = self.table(tag, depth)?;
                self.vm.set_metatable(table, metatable.as_table());
                table
            }
            INT_64 => {
                let integer = i64::from_le_bytes(self.array()?);
                crate::int64(self.vm, integer)?
            }
            UINT_64 => {
                let integer = u64::from_le_bytes(self.array()?);
                new_boxed(self.vm, Boxed::Uint64(integer))?
            }
            COMPLEX => {
                let (real, imaginary) = (f64::from_le_bytes(self.array()?), f64::from_le_bytes(self.array()?));
                new_boxed(self.vm, Boxed::Complex(real, imaginary))?
            }
            tag => self.table(tag, depth)?,
        })
    }

    fn member(&mut self, depth: u32) -> Result<Value> {
        self.promised -= 1;
        self.vm.poll_host()?;
        self.value(depth + 1)
    }

    fn table(&mut self, tag: u32, depth: u32) -> Result<Value> {
        if !(TABLE..METATABLE_ENTRY).contains(&tag) {
            return Err(self.bad_tag(tag));
        }
        if depth == MAX_DEPTH {
            return Err(self.vm.error(TOO_DEEP));
        }
        let end = if tag & (ARRAY_FROM_ZERO | ARRAY_FROM_ONE) == 0 { 0 } else { self.count()? as usize };
        let pairs = if tag & HAS_PAIRS == 0 { 0 } else { self.count()? as usize };
        let keys = usize::from(tag & ARRAY_FROM_ONE != 0)..end;
        self.promised += keys.len() + 2 * pairs;
        if self.promised > self.rest.len() {
            return Err(self.ended());
        }
        let table = self.vm.new_table_sized(end.saturating_sub(1), pairs)?;
        for key in keys {
            let value = self.member(depth)?;
            self.vm.raw_set_integer(table, key as i64, value)?;
        }
        for _ in 0..pairs {
            let key = self.member(depth)?;
            if !table.get(key).is_nil() {
                return Err(self.vm.error("duplicate table key"));
            }
            let value = self.member(depth)?;
            self.vm.raw_set(table, key, value)?;
        }
        Ok(table.into())
    }
}
