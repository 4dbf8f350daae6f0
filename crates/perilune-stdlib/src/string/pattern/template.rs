//! The replacement strings of `gsub`.

use std::ops::Range;

use super::{Capture, Pattern, PatternError, find_plain};
use crate::buffer::Buffer;

/// A replacement string. Like a pattern, it is faulty only once it is used.
pub struct Template<'a> {
    /// The text before the first `%`, which is usually all of it.
    head: &'a [u8],
    rest: &'a [u8],
    is_lenient: bool,
}

impl<'a> Template<'a> {
    /// About the length of one of [`Template::parts`].
    pub const PART: usize = 1 << 16;

    #[inline]
    pub fn new(source: &'a [u8]) -> Self {
        let (head, rest) = source.split_at(find_plain(source, b"%").unwrap_or(source.len()));
        Template { head, rest, is_lenient: false }
    }

    /// Splits a long replacement, between escapes, into parts that each take a moment to expand.
    pub fn parts(mut source: &'a [u8]) -> impl Iterator<Item = Template<'a>> {
        std::iter::from_fn(move || {
            let part = &source[..source.len().min(Self::PART)];
            let is_inside_escape = part.iter().rev().take_while(|&&byte| byte == b'%').count() % 2 == 1;
            let length = (part.len() + usize::from(is_inside_escape)).min(source.len());
            source.split_off(..length).filter(|part| !part.is_empty()).map(Template::new)
        })
    }

    /// If so, as in Lua 5.1, `%` before any other byte stands for that byte, and at the end for a NUL.
    #[must_use]
    pub fn lenient(self, is_lenient: bool) -> Self {
        Template { is_lenient, ..self }
    }

    /// Writes the replacement for `pattern`'s latest match, which spans `whole` in `subject`.
    #[inline]
    pub fn expand(
        &self,
        pattern: &Pattern,
        subject: &[u8],
        whole: &Range<usize>,
        out: &mut Buffer,
    ) -> Result<(), PatternError> {
        out.extend(self.head);
        let mut escape = self.rest;
        while !escape.is_empty() {
            match escape.get(1) {
                Some(b'%') => out.push(b'%'),
                Some(b'0') => out.extend(&subject[whole.clone()]),
                Some(digit @ b'1'..=b'9') => match pattern.capture(usize::from(digit - b'1'), whole)? {
                    Capture::Text(range) => out.extend(&subject[range]),
                    Capture::Position(offset) => out.push_integer(offset as i64 + 1),
                },
                Some(&byte) if self.is_lenient => out.push(byte),
                None if self.is_lenient => out.push(0),
                _ => return Err(PatternError::InvalidReplacement),
            }
            let following = Template::new(escape.get(2..).unwrap_or_default());
            out.extend(following.head);
            escape = following.rest;
        }
        Ok(())
    }
}
