//! The binary formats of `string.pack`, `string.unpack` and `string.packsize`.

mod layout;
mod record;

use std::fmt;

use crate::buffer::Buffer;
pub use layout::{Field, Kind, Layout};
pub use record::Record;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PackError {
    UnknownOption(u8),
    IntegerSize(usize),
    MissingSize,
    NothingToAlignTo,
    UnevenAlignment,
    VariableLength,
    TooLarge,
    SignedOverflow,
    UnsignedOverflow,
    StringTooLong,
    LengthOverflow,
    ContainsZeros,
    DataTooShort,
    Unterminated,
    IntegerTooWide(usize),
}

/// The argument that an error's message names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culprit {
    None,
    Format,
    /// The value being packed, or the data being unpacked.
    Operand,
}

impl PackError {
    pub fn culprit(self) -> Culprit {
        match self {
            Self::UnknownOption(_) | Self::IntegerSize(_) | Self::MissingSize | Self::IntegerTooWide(_) => {
                Culprit::None
            }
            Self::NothingToAlignTo | Self::UnevenAlignment | Self::VariableLength | Self::TooLarge => Culprit::Format,
            _ => Culprit::Operand,
        }
    }

    /// Bytes, because it may quote the format.
    pub fn message(self) -> Vec<u8> {
        let formatted = |text: fmt::Arguments| fmt::format(text).into_bytes();
        let text = match self {
            Self::UnknownOption(option) => return [b"invalid format option '", &[option][..], b"'"].concat(),
            Self::IntegerSize(size) => {
                return formatted(format_args!("integral size ({}) out of limits [1,16]", size as i32));
            }
            Self::IntegerTooWide(size) => {
                return formatted(format_args!("{size}-byte integer does not fit into Lua Integer"));
            }
            Self::MissingSize => "missing size for format option 'c'",
            Self::NothingToAlignTo => "invalid next option for option 'X'",
            Self::UnevenAlignment => "format asks for alignment not power of 2",
            Self::VariableLength => "variable-length format",
            Self::TooLarge => "format result too large",
            Self::SignedOverflow => "integer overflow",
            Self::UnsignedOverflow => "unsigned overflow",
            Self::StringTooLong => "string longer than given size",
            Self::LengthOverflow => "string length does not fit in given size",
            Self::ContainsZeros => "string contains zeros",
            Self::DataTooShort => "data string too short",
            Self::Unterminated => "unfinished string for format 'z'",
        };
        text.into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unpacked<'a> {
    Integer(i64),
    Float(f64),
    String(&'a [u8]),
}

/// The size of what `format` packs. It asks `go_on` before each field, and if refused gives the size so far.
pub fn size(format: &[u8], max_size: usize, mut go_on: impl FnMut() -> bool) -> Result<usize, PackError> {
    let (mut layout, mut total) = (Layout::new(format, max_size), 0);
    while go_on()
        && let Some(field) = layout.next_field(total)?
    {
        if matches!(field.kind, Kind::Counted | Kind::Terminated) {
            return Err(PackError::VariableLength);
        }
        total += field.padding + field.size;
        if total > max_size {
            return Err(PackError::TooLarge);
        }
    }
    Ok(total)
}

/// The writers leave the padding to their caller.
impl Field {
    pub fn write_integer(&self, value: i64, out: &mut Buffer) -> Result<(), PackError> {
        let signed = self.kind == Kind::Signed;
        let wide = if signed { value as u128 } else { u128::from(value as u64) };
        if self.extend(wide) != wide {
            return Err(if signed { PackError::SignedOverflow } else { PackError::UnsignedOverflow });
        }
        self.write_bits(wide, out);
        Ok(())
    }

    pub fn write_float(&self, value: f64, out: &mut Buffer) {
        self.write_bits(if self.size == 4 { (value as f32).to_bits().into() } else { value.to_bits().into() }, out);
    }

    pub fn write_string(&self, text: &[u8], out: &mut Buffer) -> Result<(), PackError> {
        let zeros = match self.kind {
            Kind::Counted => {
                self.write_integer(text.len() as i64, out).map_err(|_| PackError::LengthOverflow)?;
                0
            }
            Kind::Terminated if text.contains(&0) => return Err(PackError::ContainsZeros),
            Kind::Terminated => 1,
            _ => self.size.checked_sub(text.len()).ok_or(PackError::StringTooLong)?,
        };
        out.extend(text);
        out.fill(0, zeros);
        Ok(())
    }

    /// Reads this field, padding included, from the front of `data`.
    pub fn read<'a>(&self, data: &mut &'a [u8]) -> Result<Option<Unpacked<'a>>, PackError> {
        let bytes = &take(data, self.padding + self.size)?[self.padding..];
        Ok(Some(match self.kind {
            Kind::Signed | Kind::Unsigned => Unpacked::Integer(self.read_integer(bytes)?),
            Kind::Float if self.size == 4 => Unpacked::Float(f32::from_bits(self.read_bits(bytes) as u32).into()),
            Kind::Float => Unpacked::Float(f64::from_bits(self.read_bits(bytes) as u64)),
            Kind::Fixed => Unpacked::String(bytes),
            Kind::Counted => Unpacked::String(take(data, self.read_integer(bytes)? as usize)?),
            Kind::Terminated => {
                let length = memchr::memchr(0, data).ok_or(PackError::Unterminated)?;
                Unpacked::String(&take(data, length + 1)?[..length])
            }
            Kind::Filler => return Ok(None),
        }))
    }

    fn read_integer(&self, bytes: &[u8]) -> Result<i64, PackError> {
        let wide = self.extend(self.read_bits(bytes));
        let fits = if self.kind == Kind::Signed { wide as i64 as u128 == wide } else { wide >> 64 == 0 };
        if fits { Ok(wide as i64) } else { Err(PackError::IntegerTooWide(self.size)) }
    }

    /// Cuts `bits` to this field's size and widens them again.
    fn extend(&self, bits: u128) -> u128 {
        let unused = 128 - 8 * self.size;
        if self.kind == Kind::Signed { ((bits << unused) as i128 >> unused) as u128 } else { bits << unused >> unused }
    }

    fn read_bits(&self, bytes: &[u8]) -> u128 {
        let append = |bits: u128, &byte: &u8| bits << 8 | u128::from(byte);
        if self.little_endian { bytes.iter().rfold(0, append) } else { bytes.iter().fold(0, append) }
    }

    fn write_bits(&self, bits: u128, out: &mut Buffer) {
        if self.little_endian {
            out.extend(&bits.to_le_bytes()[..self.size]);
        } else {
            out.extend(&bits.to_be_bytes()[16 - self.size..]);
        }
    }
}

fn take<'a>(data: &mut &'a [u8], count: usize) -> Result<&'a [u8], PackError> {
    data.split_off(..count).ok_or(PackError::DataTooShort)
}
