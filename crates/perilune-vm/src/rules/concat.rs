//! Concatenation, which works from the right, in place on the stack.

use super::Operand;
use crate::stack::Slot;
use crate::{Event, Result, Str, Tag, Value, Vm};
use perilune_bytecode::MAX_SHORT_STRING;
use perilune_bytecode::number::{NumberText, small_digits};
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
    pub fn join(&mut self, values: &[Value]) -> Result<Str> {
        self.join_tiny(values).unwrap_or_else(|| self.join_short(values))
    }

    #[inline(never)]
    fn join_short(&mut self, values: &[Value]) -> Result<Str> {
        let (mut short, mut length) = ([0; MAX_SHORT_STRING + 2 * Str::COPY_SLACK], 0);
        for value in values {
            if let Some(string) = value.as_string() {
                if string.len() > MAX_SHORT_STRING - length {
                    return self.join_long(values);
                }
                // SAFETY: the string ends within a short one's length, which leaves the slack.
                unsafe { string.copy_to(short.as_mut_ptr().add(length)) };
                length += string.len();
            } else if let Some((digits, count)) = value.as_integer().and_then(small_digits) {
                short[length..][..8].copy_from_slice(&digits.to_le_bytes());
                length += count;
            } else if let Some(number) = value.as_number() {
                let text = self.number_text(number);
                short[length..][..text.padded().len()].copy_from_slice(text.padded());
                length += text.as_bytes().len();
            }
            if length > MAX_SHORT_STRING {
                return self.join_long(values);
            }
        }
        self.new_string_within(&short, 0..length)
    }

    /// The result is too long to be interned.
    #[inline(never)]
    fn join_long(&mut self, values: &[Value]) -> Result<Str> {
        if let [left, right] = values
            && let (Some(left), Some(right)) = (left.as_string(), right.as_string())
            && !left.is_empty()
            && !right.is_empty()
        {
            return self.extend_string(left, right.len(), |space| _ = space.put(right.bytes()));
        }
        let skipped = values.iter().take_while(|value| value.as_string().is_some_and(Str::is_empty)).count();
        let prefix = values[skipped].as_string();
        let rest = &values[skipped + usize::from(prefix.is_some())..];
        let (mut numbers, mut added) = (SmallVec::<[NumberText; 4]>::new(), 0usize);
        for value in rest {
            added = added.saturating_add(match value.as_number().map(|number| self.number_text(number)) {
                Some(text) => {
                    numbers.push(text);
                    text.as_bytes().len()
                }
                None => value.as_string().map_or(0, Str::len),
            });
        }
        let prefix = match prefix {
            Some(whole) if added == 0 => return Ok(whole),
            _ => prefix.map_or_else(|| self.new_string(b""), Ok)?,
        };
        let mut numbers = numbers.iter();
        self.extend_string(prefix, added, |space| {
            for value in rest {
                let piece = value.as_bytes().or_else(|| numbers.next().map(NumberText::as_bytes));
                space.put(piece.unwrap_or_default());
            }
        })
    }
}
