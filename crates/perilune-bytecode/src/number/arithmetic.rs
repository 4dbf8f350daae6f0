//! The arithmetic and bitwise operators.

use super::Number;

/// An operator, numbered as `lua_arith` numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum ArithOp {
    Add,
    Sub,
    Mul,
    Mod,
    Pow,
    Div,
    IDiv,
    BAnd,
    BOr,
    BXor,
    Shl,
    Shr,
    Unm,
    BNot,
}

impl ArithOp {
    /// Every operator, indexed by its number.
    pub const ALL: [ArithOp; 14] = {
        use ArithOp::*;
        [Add, Sub, Mul, Mod, Pow, Div, IDiv, BAnd, BOr, BXor, Shl, Shr, Unm, BNot]
    };

    #[inline]
    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::BAnd | Self::BOr | Self::BXor | Self::Shl | Self::Shr | Self::BNot)
    }

    /// The metamethod's name without its underscores.
    pub fn name(self) -> &'static str {
        ["add", "sub", "mul", "mod", "pow", "div", "idiv", "band", "bor", "bxor", "shl", "shr", "unm", "bnot"]
            [self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArithError {
    ModuloByZero,
    DivideByZero,
    NoIntegerRepresentation,
}

/// Applies `op`. A unary operator takes `left` and ignores `right`.
#[inline]
pub fn arith(op: ArithOp, left: Number, right: Number) -> Result<Number, ArithError> {
    use Number::{Float, Integer};
    let exact = |number: Number| number.to_integer().ok_or(ArithError::NoIntegerRepresentation);
    Ok(match (op, left, right) {
        (ArithOp::Add, Integer(a), Integer(b)) => Integer(a.wrapping_add(b)),
        (ArithOp::Sub, Integer(a), Integer(b)) => Integer(a.wrapping_sub(b)),
        (ArithOp::Mul, Integer(a), Integer(b)) => Integer(a.wrapping_mul(b)),
        (ArithOp::Mod, Integer(_), Integer(0)) => return Err(ArithError::ModuloByZero),
        (ArithOp::Mod, Integer(a), Integer(b)) => Integer(int_mod(a, b)),
        (ArithOp::IDiv, Integer(_), Integer(0)) => return Err(ArithError::DivideByZero),
        (ArithOp::IDiv, Integer(a), Integer(b)) => Integer(int_floor_div(a, b)),
        (ArithOp::Unm, Integer(a), _) => Integer(a.wrapping_neg()),
        (ArithOp::Unm, Float(a), _) => Float(-a),
        (ArithOp::Add, a, b) => Float(a.to_float() + b.to_float()),
        (ArithOp::Sub, a, b) => Float(a.to_float() - b.to_float()),
        (ArithOp::Mul, a, b) => Float(a.to_float() * b.to_float()),
        (ArithOp::Div, a, b) => Float(a.to_float() / b.to_float()),
        (ArithOp::Mod, a, b) => Float(float_mod(a.to_float(), b.to_float())),
        (ArithOp::Pow, a, b) => Float(float_pow(a.to_float(), b.to_float())),
        (ArithOp::IDiv, a, b) => Float(float_floor_div(a.to_float(), b.to_float())),
        (ArithOp::BAnd, a, b) => Integer(exact(a)? & exact(b)?),
        (ArithOp::BOr, a, b) => Integer(exact(a)? | exact(b)?),
        (ArithOp::BXor, a, b) => Integer(exact(a)? ^ exact(b)?),
        (ArithOp::Shl, a, b) => Integer(shift_left(exact(a)?, exact(b)?)),
        (ArithOp::Shr, a, b) => Integer(shift_right(exact(a)?, exact(b)?)),
        (ArithOp::BNot, a, _) => Integer(!exact(a)?),
    })
}

/// The remainder with the divisor's sign. The divisor must not be zero.
#[inline]
pub fn int_mod(dividend: i64, divisor: i64) -> i64 {
    let remainder = dividend.wrapping_rem(divisor);
    if remainder != 0 && (remainder ^ divisor) < 0 { remainder + divisor } else { remainder }
}

/// The quotient rounded down. The divisor must not be zero.
#[inline]
pub fn int_floor_div(dividend: i64, divisor: i64) -> i64 {
    let inexact = dividend.wrapping_rem(divisor) != 0;
    dividend.wrapping_div(divisor) - i64::from(inexact && (dividend ^ divisor) < 0)
}

#[inline]
pub fn float_mod(dividend: f64, divisor: f64) -> f64 {
    let quotient = dividend / divisor;
    if divisor > 0.0 && quotient.abs() < EXACT_QUOTIENT {
        // One rounding gives the exact remainder, unless the quotient was rounded up to a whole number.
        let remainder = (-quotient.floor()).mul_add(divisor, dividend);
        if remainder >= 0.0 {
            return if remainder == 0.0 { 0f64.copysign(dividend) } else { remainder };
        }
    }
    float_mod_in_full(dividend, divisor)
}

/// Below this, a rounded quotient's floor is right or one too high.
pub const EXACT_QUOTIENT: f64 = (1u64 << 52) as f64;

fn float_mod_in_full(dividend: f64, divisor: f64) -> f64 {
    let remainder = dividend % divisor;
    let signs_differ = if remainder > 0.0 { divisor < 0.0 } else { remainder < 0.0 && divisor > 0.0 };
    if signs_differ { remainder + divisor } else { remainder }
}

#[inline]
pub fn float_floor_div(dividend: f64, divisor: f64) -> f64 {
    (dividend / divisor).floor()
}

#[inline]
pub fn float_pow(base: f64, exponent: f64) -> f64 {
    if exponent == 2.0 { base * base } else { base.powf(exponent) }
}

/// A logical shift; a negative count shifts the other way.
#[inline]
pub fn shift_left(value: i64, count: i64) -> i64 {
    match count {
        0..64 => value << count,
        -63..0 => (value as u64 >> -count) as i64,
        _ => 0,
    }
}

#[inline]
pub fn shift_right(value: i64, count: i64) -> i64 {
    shift_left(value, count.wrapping_neg())
}

#[cfg(test)]
mod quick_remainders {
    use super::*;

    #[test]
    fn agree_with_the_long_way() {
        let seeds = [0.0, 5e-324, 1e-300, 0.1, 0.3, 0.5, 1.0, 3.0, 1e7, 4294967296.0, 9e15, 1e300, f64::INFINITY];
        let near = seeds.into_iter().flat_map(|x: f64| [x, x.next_up(), x.next_down(), x * 3.0, x * 1234567.0]);
        let values: Vec<f64> = near.flat_map(|x| [x, -x]).collect();
        for (&a, &b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
            assert_eq!(float_mod(a, b).to_bits(), float_mod_in_full(a, b).to_bits(), "{a} % {b}");
        }
    }
}
