//! Equality and order.

use super::Outcome;
use crate::{Event, Result, Str, Tag, Value, Vm};
use perilune_bytecode::number::{self, Order};
use std::cmp::Ordering;

/// The truth of the outcome is the answer, or its opposite.
pub(crate) struct Comparison {
    pub outcome: Outcome,
    pub negated: bool,
}

impl Comparison {
    fn known(answer: bool) -> Comparison {
        Comparison { outcome: Outcome::Value(answer.into()), negated: false }
    }
}

impl Vm {
    /// `left == right`.
    pub fn equals(&mut self, left: Value, right: Value) -> Result<bool> {
        let comparison = self.resolve_equality(left, right);
        Ok(self.settle(comparison.outcome)?.is_truthy())
    }

    /// `left == right`, unless that takes a metamethod.
    #[inline]
    pub fn equals_plainly(&self, left: Value, right: Value) -> Option<bool> {
        match self.resolve_equality(left, right).outcome {
            Outcome::Value(answer) => Some(answer.is_truthy()),
            Outcome::Call(..) => None,
        }
    }

    /// `left < right` or `left <= right`.
    #[inline]
    pub fn compare(&mut self, order: Order, left: Value, right: Value) -> Result<bool> {
        if let Some(answer) = self.compare_plainly(order, left, right) {
            return Ok(answer);
        }
        let comparison = self.resolve_order(order, left, right)?;
        Ok(self.settle(comparison.outcome)?.is_truthy() != comparison.negated)
    }

    /// The answer for two numbers or two strings.
    #[inline]
    pub fn compare_plainly(&self, order: Order, left: Value, right: Value) -> Option<bool> {
        if let (Some(left), Some(right)) = (left.as_number(), right.as_number()) {
            return Some(if order == Order::Less {
                number::less_than(left, right)
            } else {
                number::less_equal(left, right)
            });
        }
        let ordering = self.compare_strings(left.as_string()?, right.as_string()?);
        Some(if order == Order::Less { ordering.is_lt() } else { ordering.is_le() })
    }

    #[inline]
    pub(crate) fn resolve_equality(&self, left: Value, right: Value) -> Comparison {
        let equal = left.raw_equals(right);
        let are_alike = left.tag() == right.tag() && matches!(left.tag(), Tag::Table | Tag::Userdata);
        let are_alike =
            are_alike && (!self.dialect.equality_needs_shared_metamethod || self.share_equality(left, right));
        let may_ask = !equal && (are_alike || left.is_c_data() || right.is_c_data());
        match may_ask.then(|| self.binary_metamethod(left, right, Event::Eq)).flatten() {
            Some(function) => Comparison { outcome: Outcome::Call(function, [left, right]), negated: false },
            None => Comparison::known(equal),
        }
    }

    pub(crate) fn resolve_order(&mut self, order: Order, left: Value, right: Value) -> Result<Comparison> {
        if let Some(answer) = self.compare_plainly(order, left, right) {
            return Ok(Comparison::known(answer));
        }
        let ask = |left, right, event| {
            self.binary_metamethod(left, right, event).filter(|_| self.may_order(left, right, event))
        };
        if let Some(function) = ask(left, right, order.into()) {
            return Ok(Comparison { outcome: Outcome::Call(function, [left, right]), negated: false });
        }
        if let Some(function) = ask(right, left, Event::Lt).filter(|_| self.dialect.less_than_stands_in) {
            return Ok(Comparison { outcome: Outcome::Call(function, [right, left]), negated: true });
        }
        let (left, right) = (self.descriptive_type_name(left), self.descriptive_type_name(right));
        Err(if *left == *right {
            self.runtime_error_of_parts(&[b"attempt to compare two ", &left, b" values"])
        } else {
            self.runtime_error_of_parts(&[b"attempt to compare ", &left, b" with ", &right])
        })
    }

    #[inline]
    pub fn compare_strings(&self, left: Str, right: Str) -> Ordering {
        if perilune_os::locale::collates() {
            collate(left.bytes(), right.bytes())
        } else {
            left.bytes().cmp(right.bytes())
        }
    }
}

/// The locale's order, piece by piece between NULs.
#[cold]
fn collate(left: &[u8], right: &[u8]) -> Ordering {
    let (left, right) = ([left, b"\0"].concat(), [right, b"\0"].concat());
    let is_nul = |byte: &u8| *byte == 0;
    let (mut left, mut right) = (left.split_inclusive(is_nul), right.split_inclusive(is_nul));
    loop {
        match (left.next(), right.next()) {
            // SAFETY: each piece ends in a NUL.
            (Some(a), Some(b)) => match unsafe { libc::strcoll(a.as_ptr().cast(), b.as_ptr().cast()) } {
                0 => {}
                difference => return difference.cmp(&0),
            },
            (a, b) => return a.is_some().cmp(&b.is_some()),
        }
    }
}
