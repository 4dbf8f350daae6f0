//! The numeric `for`. Its four registers are the index, the limit, the step and the visible variable. An integer loop
//! replaces the limit by the count of turns left, so that it cannot overflow.

use crate::stack::Slot;
use crate::{Result, Value, Vm};
use perilune_bytecode::instruction::GenericLoop;
use perilune_bytecode::number::{Number, ceil_to_integer, floor_to_integer};

/// The last value that an integer loop may take, or nothing if the limit rules out every integer.
#[inline]
pub fn integer_loop_limit(limit: Number, step: i64) -> Option<i64> {
    let Number::Float(float) = limit else { return limit.to_integer() };
    let rounded = if step < 0 { ceil_to_integer(float) } else { floor_to_integer(float) };
    rounded.or(if float > 0.0 { (step > 0).then_some(i64::MAX) } else { (step < 0).then_some(i64::MIN) })
}

/// How many turns follow the first, or nothing if there is none. The step is not zero.
#[inline]
pub fn integer_loop_count(start: i64, limit: i64, step: i64) -> Option<u64> {
    let (low, high) = if step > 0 { (start, limit) } else { (limit, start) };
    let span = high.wrapping_sub(low) as u64;
    (low <= high).then(|| if step.unsigned_abs() == 1 { span } else { span / step.unsigned_abs() })
}

impl Vm {
    fn loop_number(&mut self, value: Value, what: &str) -> Result<Number> {
        value.to_number().ok_or_else(|| {
            let found = self.descriptive_type_name(value);
            self.runtime_error_of_parts(&[b"bad 'for' ", what.as_bytes(), b" (number expected, got ", &found, b")"])
        })
    }

    /// Starts the loop whose registers begin at `state`, and tells whether it has a first turn.
    pub(crate) fn start_loop(&mut self, state: Slot) -> Result<bool> {
        let (start, limit, step) = (state.get(), (state + 1).get(), (state + 2).get());
        if let (Some(start), Some(step)) = (start.as_integer(), step.as_integer()) {
            if step == 0 {
                return Err(self.runtime_error("'for' step is zero"));
            }
            (state + 3).set(start);
            let limit = integer_loop_limit(self.loop_number(limit, "limit")?, step);
            let count = limit.and_then(|limit| integer_loop_count(start, limit, step));
            return Ok(count.inspect(|&count| (state + 1).set(count as i64)).is_some());
        }
        let limit = self.loop_number(limit, "limit")?.to_float();
        let step = self.loop_number(step, "step")?.to_float();
        let start = self.loop_number(start, "initial value")?.to_float();
        if step == 0.0 {
            return Err(self.runtime_error("'for' step is zero"));
        }
        let is_empty = if step > 0.0 { limit < start } else { start < limit };
        if !is_empty {
            [start, limit, step, start].into_iter().enumerate().for_each(|(index, value)| (state + index).set(value));
        }
        Ok(!is_empty)
    }
}

impl Slot {
    /// The slots of a generic loop whose registers are consecutive from here.
    #[inline(always)]
    pub fn generic_loop(self) -> GenericLoop<Slot> {
        GenericLoop::CONSECUTIVE.map(|distance| self + usize::from(distance))
    }

    /// Advances the loop whose registers begin here, and tells whether it goes on. `debug.setlocal` can put anything
    /// in them, so every store sets its tag.
    #[inline(always)]
    pub(crate) fn advance_loop(self) -> bool {
        let (index, limit, step) = (self.payload(), (self + 1).payload(), (self + 2).get());
        if let Some(step) = step.as_integer() {
            if limit == 0 {
                return false;
            }
            let index = (index as i64).wrapping_add(step);
            (self + 1).set(limit.wrapping_sub(1) as i64);
            self.set(index);
            (self + 3).set(index);
            return true;
        }
        let (limit, step) = (f64::from_bits(limit), f64::from_bits(step.payload()));
        let index = f64::from_bits(index) + step;
        let goes_on = if step > 0.0 { index <= limit } else { limit <= index };
        if goes_on {
            self.set(index);
            (self + 3).set(index);
        }
        goes_on
    }
}
