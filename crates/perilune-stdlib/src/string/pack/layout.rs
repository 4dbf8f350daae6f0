//! Reads a pack format into fields.

use std::ffi::c_long;

use super::PackError;

const NATIVE_LITTLE_ENDIAN: bool = cfg!(target_endian = "little");

/// What `!` alone selects: the alignment of Lua's widest type.
const NATIVE_ALIGNMENT: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Float,
    /// A string of a stated size.
    Fixed,
    /// A string after its length.
    Counted,
    /// A string before a zero.
    Terminated,
    /// Zeros, perhaps none, that stand for no value.
    Filler,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub kind: Kind,
    /// The bytes that come first, for alignment.
    pub padding: usize,
    /// For a string of variable length, only the size of its count.
    pub size: usize,
    pub(super) little_endian: bool,
}

pub struct Layout<'a> {
    format: &'a [u8],
    little_endian: bool,
    max_alignment: usize,
    max_size: usize,
}

impl<'a> Layout<'a> {
    /// `max_size` is the greatest size that the format may state.
    pub fn new(format: &'a [u8], max_size: usize) -> Self {
        Layout { format, little_endian: NATIVE_LITTLE_ENDIAN, max_alignment: 1, max_size }
    }

    /// The next field, given how many bytes precede it.
    pub fn next_field(&mut self, offset: usize) -> Result<Option<Field>, PackError> {
        let Some(option) = self.next_option() else { return Ok(None) };
        let (kind, size) = self.describe(option)?;
        let natural_alignment = match kind {
            Kind::Fixed => 1,
            _ if option == b'X' => match self.next_option().map(|option| self.describe(option)).transpose()? {
                None | Some((Kind::Fixed, _) | (_, 0)) => return Err(PackError::NothingToAlignTo),
                Some((_, size)) => size,
            },
            _ => size.max(1),
        };
        let alignment = natural_alignment.min(self.max_alignment);
        if !alignment.is_power_of_two() {
            return Err(PackError::UnevenAlignment);
        }
        let padding = offset.wrapping_neg() & (alignment - 1);
        Ok(Some(Field { kind, padding, size, little_endian: self.little_endian }))
    }

    /// A zero byte ends a format.
    fn next_option(&mut self) -> Option<u8> {
        self.format.split_off_first().copied().filter(|&option| option != 0)
    }

    /// The kind and size of `option`. One that changes a setting does so here.
    fn describe(&mut self, option: u8) -> Result<(Kind, usize), PackError> {
        let integer = if option.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
        Ok(match option {
            b'b' | b'B' => (integer, 1),
            b'h' | b'H' => (integer, 2),
            b'i' | b'I' => (integer, self.integer_size(4)?),
            b'l' | b'L' => (integer, size_of::<c_long>()),
            b'j' | b'J' => (integer, 8),
            b'T' => (integer, size_of::<usize>()),
            b'f' => (Kind::Float, 4),
            b'd' | b'n' => (Kind::Float, 8),
            b'c' => (Kind::Fixed, self.number().ok_or(PackError::MissingSize)?),
            b's' => (Kind::Counted, self.integer_size(size_of::<usize>())?),
            b'z' => (Kind::Terminated, 0),
            b'x' => (Kind::Filler, 1),
            _ => {
                match option {
                    b' ' | b'X' => {}
                    b'<' | b'>' => self.little_endian = option == b'<',
                    b'=' => self.little_endian = NATIVE_LITTLE_ENDIAN,
                    b'!' => self.max_alignment = self.integer_size(NATIVE_ALIGNMENT)?,
                    _ => return Err(PackError::UnknownOption(option)),
                }
                (Kind::Filler, 0)
            }
        })
    }

    fn integer_size(&mut self, default: usize) -> Result<usize, PackError> {
        match self.number().unwrap_or(default) {
            size @ 1..=16 => Ok(size),
            size => Err(PackError::IntegerSize(size)),
        }
    }

    /// Reads digits while one more is sure to fit. The rest are left, to be refused as options.
    fn number(&mut self) -> Option<usize> {
        // A script can give any number of zeros.
        while let Some(rest) = self.format.strip_prefix(&[b'0'; 32]).filter(|rest| rest.starts_with(b"0")) {
            self.format = rest;
        }
        let mut number = None;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.format
            && let so_far = number.unwrap_or(0)
            && so_far <= (self.max_size - 9) / 10
        {
            number = Some(so_far * 10 + usize::from(digit - b'0'));
            self.format = rest;
        }
        number
    }
}
