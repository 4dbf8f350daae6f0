//! Concatenation, which works from the right, in place on the stack.

use super::Operand;
use crate::stack::Slot;
use crate::{Event, Result, Str, Tag, Value, Vm};
use perilune_bytecode::MAX_SHORT_STRING;
use smallvec::SmallVec;

/// How far concatenation got.
pub(crate) enum Joined {
    /// The result is in the first slot.
    Done,
    /// This many operands are left, and the last two need this metamethod.
    Needs(Value, usize),
}

impl Value {
    /// Whether the value is a string or a number.
    #[inline]
    pub fn is_text(self) -> bool {
        matches!(self.tag(), Tag::String | Tag::Integer | Tag::Float)
    }
}

impl Vm {
    /// Replaces the last `count` values of the current frame, at least one, by their concatenation.
    pub fn concatenate(&mut self, mut count: usize) -> Result<()> {
        assert!((1..=self.height()).contains(&count));
        let below = self.height() - count;
        while let Joined::Needs(function, left) = self.join_in_place(self.thread.base() + below, count)? {
            self.set_height(below + left)?;
            let arguments = [self.pop(), self.pop()];
            self.call_with(function, &[arguments[1], arguments[0]], Some(1))?;
            count = left - 1;
        }
        self.set_height(below + 1)
    }

    pub(crate) fn join_in_place(&mut self, first: Slot, mut count: usize) -> Result<Joined> {
        while count > 1 {
            let values = first.values(count);
            let run = values.iter().rev().take_while(|value| value.is_text()).count();
            if run < 2 {
                let (left, right) = (values[count - 2], values[count - 1]);
                if let Some(function) = self.binary_metamethod(left, right, Event::Concat) {
                    return Ok(Joined::Needs(function, count));
                }
                let culprit = first + (count - 2 + usize::from(left.is_text()));
                let operand = u8::try_from(culprit - self.thread.base()).map_or(Operand::Unnamed, Operand::Register);
                return Err(self.operand_error(culprit.get(), operand, "concatenate"));
            }
            let joined = self.join(&values[count - run..])?;
            count -= run - 1;
            (first + (count - 1)).set(joined);
        }
        Ok(Joined::Done)
    }

    /// Joins values that are all strings or numbers.
    #[inline]
    pub fn join(&mut self, values: &[Value]) -> Result<Str> {
        let (mut short, mut length) = ([0; MAX_SHORT_STRING], 0);
        for value in values {
            let number;
            let bytes = match (value.as_string(), value.as_number()) {
                (Some(string), _) => string.bytes(),
                (_, Some(value)) => {
                    number = self.number_text(value);
                    number.as_bytes()
                }
                _ => &[],
            };
            let Some(space) = short.get_mut(length..length + bytes.len()) else { return self.join_long(values) };
            space.copy_from_slice(bytes);
            length += bytes.len();
        }
        self.new_string(&short[..length])
    }

    fn join_long(&mut self, values: &[Value]) -> Result<Str> {
        let mut pieces = SmallVec::<[Str; 8]>::new();
        for &value in values {
            pieces.extend(self.coerce_to_string(value)?.filter(|piece| !piece.is_empty()));
        }
        let (prefix, rest) = (pieces[0], &pieces[1..]);
        if rest.is_empty() {
            return Ok(prefix);
        }
        let added = rest.iter().fold(0usize, |sum, piece| sum.saturating_add(piece.len()));
        self.extend_string(prefix, added, |mut space| {
            for piece in rest {
                let (head, tail) = space.split_at_mut(piece.len());
                head.copy_from_slice(piece.bytes());
                space = tail;
            }
        })
    }
}
