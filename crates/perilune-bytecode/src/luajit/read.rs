//! The parts of one function. Lists grow only as their items are read, whatever the counts claim.

use super::instruction::Instruction;
use super::translate::Translated;
use crate::doubles::{BoxedNumeral, narrow};
use crate::{Bytes, Constant, LocalInfo, Prototype, UpvalueInfo};

const IS_VARARG: u8 = 2;
const CAPTURES_REGISTER: u16 = 0x8000;
const HIDDEN_NAMES: [&str; 6] =
    ["(for index)", "(for limit)", "(for step)", "(for generator)", "(for state)", "(for control)"];

pub struct Reader<'a>(&'a [u8]);

/// Seven bits at a time, least significant first. Only a number's first half needs more than 32.
pub fn varint(bytes: impl Iterator<Item = u8>) -> Option<u64> {
    let mut number = 0;
    for (shift, byte) in (0..35).step_by(7).zip(bytes) {
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Reader(bytes)
    }

    pub fn is_at_end(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn word(&mut self) -> Option<u32> {
        varint(std::iter::from_fn(|| self.byte())).map(|number| number as u32)
    }

    pub fn count(&mut self) -> Option<usize> {
        self.word().map(|word| word as usize)
    }

    fn two_words(&mut self) -> Option<u64> {
        Some(u64::from(self.word()?) | u64::from(self.word()?) << 32)
    }

    fn name(&mut self) -> Option<Bytes> {
        let length = self.0.iter().position(|&byte| byte == 0)?;
        self.take(length + 1).map(|name| name[..length].into())
    }

    fn list<T>(&mut self, count: usize, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..count).map(|_| item(self)).collect()
    }

    /// The bits of a double.
    fn number(&mut self) -> Option<u64> {
        let first = varint(std::iter::from_fn(|| self.byte()))?;
        let low = (first >> 1) as u32;
        Some(if first & 1 == 0 {
            f64::from(low as i32).to_bits()
        } else {
            u64::from(low) | u64::from(self.word()?) << 32
        })
    }

    fn table_constant(&mut self) -> Option<Constant> {
        Some(match self.count()? {
            0 => Constant::Nil,
            tag @ (1 | 2) => Constant::Boolean(tag == 2),
            3 => Constant::Integer((self.word()? as i32).into()),
            4 => number_constant(self.two_words()?),
            tag => Constant::String(self.take(tag - 5)?.into()),
        })
    }

    fn object(&mut self, waiting: &mut Vec<Translated>) -> Option<Object> {
        let boxed = |numeral| Object::Constant(Constant::Boxed(numeral));
        Some(match self.count()? {
            0 => Object::Child(Box::new(waiting.pop()?)),
            1 => {
                let (items, keys) = (self.count()?, self.count()?);
                let items = self.list(items, Self::table_constant)?;
                Object::Template {
                    items,
                    entries: self.list(keys, |it| Some((it.table_constant()?, it.table_constant()?)))?,
                }
            }
            2 => boxed(BoxedNumeral::Signed(self.two_words()? as i64)),
            3 => boxed(BoxedNumeral::Unsigned(self.two_words()?)),
            4 => boxed(
                self.two_words().filter(|&real| real << 1 == 0).and(self.two_words()).map(BoxedNumeral::Imaginary)?,
            ),
            tag => Object::Constant(Constant::String(self.take(tag - 5)?.into())),
        })
    }

    /// The positions count the instruction that starts a function, which is not stored.
    fn locals(&mut self) -> Option<Vec<LocalInfo>> {
        let (mut locals, mut start) = (Vec::new(), 0u32);
        while let Some(&first @ 1..) = self.0.first() {
            let hidden = HIDDEN_NAMES.get(usize::from(first) - 1);
            let name = match hidden {
                Some(name) => self.byte().map(|_| name.as_bytes().into())?,
                None => self.name()?,
            };
            start = start.checked_add(self.word()?)?;
            let (start_pc, end_pc) = (start.saturating_sub(1), start.checked_add(self.word()?)?.saturating_sub(1));
            locals.push(LocalInfo { name, start_pc, end_pc });
            if hidden == HIDDEN_NAMES.last() {
                locals.push(LocalInfo { name: b""[..].into(), start_pc, end_pc });
            }
        }
        Some(locals)
    }
}

pub fn number_constant(bits: u64) -> Constant {
    narrow(f64::from_bits(bits)).into()
}

pub enum Object {
    Constant(Constant),
    Child(Box<Translated>),
    /// The items start at the key zero.
    Template {
        items: Vec<Constant>,
        entries: Vec<(Constant, Constant)>,
    },
    /// A child or a template, which only one instruction may use.
    Used,
}

pub struct Function {
    /// All but the code, the constants, the children and the locals. The first upvalue is the environment.
    pub outline: Prototype,
    pub frame_size: usize,
    pub code: Vec<Instruction>,
    pub objects: Vec<Object>,
    /// The bits of each.
    pub numbers: Vec<u64>,
    /// Empty if stripped.
    pub lines: Vec<u32>,
    pub locals: Vec<LocalInfo>,
    /// Its bytes, less those of its strings.
    pub plain_size: usize,
}

/// Takes the function's children from the end of `waiting`.
pub fn function(bytes: &[u8], source: &Bytes, is_stripped: bool, waiting: &mut Vec<Translated>) -> Option<Function> {
    let reader = &mut Reader(bytes);
    let [flags, param_count, frame_size, upvalue_count] = reader.array()?;
    let (object_count, number_count, length) = (reader.count()?, reader.count()?, reader.count()?);
    let debug_size = if is_stripped { 0 } else { reader.count()? };
    let (first_line, line_count) = if debug_size == 0 { (0, 0) } else { (reader.word()?, reader.word()?) };
    let code = (0..length).map(|pc| Instruction::decode(reader.array()?, pc)).collect::<Option<_>>()?;
    let captures = reader.list(upvalue_count.into(), |reader| reader.array().map(u16::from_le_bytes))?;
    let mut objects = reader.list(object_count, |reader| reader.object(waiting))?;
    objects.reverse();
    let numbers = reader.list(number_count, Reader::number)?;
    (reader.0.len() == debug_size).then_some(())?;

    let width = [1 << 8, 1 << 16].iter().position(|&limit| line_count < limit).map_or(4, |index| index + 1);
    let line = |reader: &mut Reader| {
        let offset = reader.take(width)?.iter().rev().fold(0, |line, &byte| line << 8 | u32::from(byte));
        first_line.checked_add(offset).filter(|&line| line <= i32::MAX as u32)
    };
    let lines = reader.list(if debug_size == 0 { 0 } else { length }, line)?;
    let mut upvalues = vec![UpvalueInfo { name: Some(b"_ENV"[..].into()), in_stack: false, index: 0, kind: 0 }];
    for capture in captures {
        let (in_stack, index) = (capture & CAPTURES_REGISTER != 0, capture as u8);
        let name = Some(if debug_size == 0 { Bytes::default() } else { reader.name()? });
        upvalues.push(UpvalueInfo { name, in_stack, index: index.checked_add((!in_stack).into())?, kind: 0 });
    }
    let outline = Prototype {
        source: Some(source.clone()),
        line_defined: first_line,
        last_line_defined: first_line.checked_add(line_count).filter(|&line| line <= i32::MAX as u32)?,
        param_count,
        is_vararg: flags & IS_VARARG != 0,
        upvalues,
        ..Prototype::default()
    };
    let text_size =
        |object: &Object| if let Object::Constant(Constant::String(text)) = object { text.len() } else { 0 };
    let plain_size = bytes.len() - objects.iter().map(text_size).sum::<usize>();
    let (frame_size, locals) = (frame_size.into(), reader.locals()?);
    Some(Function { outline, frame_size, code, objects, numbers, lines, locals, plain_size })
}
