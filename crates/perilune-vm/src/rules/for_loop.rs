//! The two kinds of `for`.

use crate::stack::Slot;
use crate::{Result, Value, Vm};
use perilune_bytecode::dialect::Wording;
use perilune_bytecode::doubles::{EXACT_LIMIT, SMALL_STEP};
use perilune_bytecode::instruction::{GenericLoop, NumericLoop};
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

fn fill<T: Into<Value> + Copy>(slots: NumericLoop<Slot>, [start, limit, step]: [T; 3]) {
    slots.index.set(start);
    slots.limit.set(limit);
    slots.step.set(step);
    slots.variable.set(start);
}

impl Vm {
    fn loop_number(&mut self, value: Value, what: &str) -> Result<Number> {
        self.to_number(value).ok_or_else(|| {
            if self.dialect.runtime_errors == Wording::Terse {
                return self.runtime_error(format!("'for' {what} must be a number"));
            }
            let found = self.descriptive_type_name(value);
            self.runtime_error_of_parts(&[b"bad 'for' ", what.as_bytes(), b" (number expected, got ", &found, b")"])
        })
    }

    /// Starts a numeric loop, and tells whether it has a first turn.
    pub(crate) fn start_loop(&mut self, [start, limit, step]: [Value; 3], slots: NumericLoop<Slot>) -> Result<bool> {
        let is_counted = || {
            let (Some(_), Some(limit), Some(step)) = (start.as_integer(), limit.as_number(), step.as_integer()) else {
                return false;
            };
            let reach = if step.unsigned_abs() <= SMALL_STEP { f64::INFINITY } else { EXACT_LIMIT as f64 };
            step != 0 && limit.to_float().abs() <= reach
        };
        if self.dialect.loops_take_any_step && !is_counted() {
            return self.start_loop_of_doubles([start, limit, step], slots);
        }
        if let (Some(start), Some(step)) = (start.as_integer(), step.as_integer()) {
            if step == 0 {
                return Err(self.runtime_error("'for' step is zero"));
            }
            slots.variable.set(start);
            let limit = integer_loop_limit(self.loop_number(limit, "limit")?, step);
            let count = limit.and_then(|limit| integer_loop_count(start, limit, step));
            return Ok(count.inspect(|&count| fill(slots, [start, count as i64, step])).is_some());
        }
        let limit = self.loop_number(limit, "limit")?.to_float();
        let step = self.loop_number(step, "step")?.to_float();
        let start = self.loop_number(start, "initial value")?.to_float();
        if step == 0.0 {
            return Err(self.runtime_error("'for' step is zero"));
        }
        let is_empty = if step > 0.0 { limit < start } else { start < limit };
        if !is_empty {
            fill(slots, [start, limit, step]);
        }
        Ok(!is_empty)
    }

    fn start_loop_of_doubles(&mut self, [start, limit, step]: [Value; 3], slots: NumericLoop<Slot>) -> Result<bool> {
        let start = self.loop_number(start, "initial value")?.to_float();
        let limit = self.loop_number(limit, "limit")?.to_float();
        let step = self.loop_number(step, "step")?.to_float();
        let has_turn = if step.is_sign_positive() { start <= limit } else { limit <= start };
        if has_turn {
            // To `advance_loop`, a step of zero descends.
            fill(slots, [start, if step == 0.0 { f64::NEG_INFINITY } else { limit }, step]);
        }
        Ok(has_turn)
    }
}

impl Slot {
    /// The slots of a generic loop whose registers start here.
    #[inline(always)]
    pub(crate) fn generic_loop(self, layout: GenericLoop) -> GenericLoop<Slot> {
        layout.map(|distance| self + usize::from(distance))
    }

    /// The slots of a numeric loop whose registers start here.
    #[inline(always)]
    pub(crate) fn numeric_loop(self, layout: NumericLoop) -> NumericLoop<Slot> {
        layout.map(|distance| self + usize::from(distance))
    }
}

/// Advances a numeric loop, and tells whether it goes on. `debug.setlocal` can put anything in its slots, so every
/// store sets its tag.
#[inline(always)]
pub(crate) fn advance_loop(slots: NumericLoop<Slot>) -> bool {
    let (index, limit, step) = (slots.index.payload(), slots.limit.payload(), slots.step.get());
    if let Some(step) = step.as_integer() {
        if limit == 0 {
            return false;
        }
        let index = (index as i64).wrapping_add(step);
        slots.limit.set(limit.wrapping_sub(1) as i64);
        slots.index.set(index);
        slots.variable.set(index);
        return true;
    }
    let (limit, step) = (f64::from_bits(limit), f64::from_bits(step.payload()));
    let index = f64::from_bits(index) + step;
    let goes_on = if step > 0.0 { index <= limit } else { limit <= index };
    if goes_on {
        slots.index.set(index);
        slots.variable.set(index);
    }
    goes_on
}

/// Tells whether a generic loop goes on with what its iterator has just given.
#[inline(always)]
pub(crate) fn continue_iteration(slots: GenericLoop<Slot>) -> bool {
    let key = slots.variables.get();
    if !key.is_nil() {
        slots.control.set(key);
    }
    !key.is_nil()
}
