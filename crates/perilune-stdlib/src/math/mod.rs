//! The `math` library.
//!
//! Most are written once, against [`Operands`] that either raise errors or, in a leaf, decline.

mod random;
pub mod xoshiro;

pub use random::use_own_generator;

use perilune_bytecode::number::{self, Number, ceil_to_integer, floor_to_integer};
use perilune_vm::rules::Order;
use perilune_vm::{Intrinsic, Leaf, NativeInfo, Raised, Result, Table, Tag, Value, Vm};

use crate::operands::LeafArguments;

/// The C library's functions, whose last digits scripts can see. They are safe to call with any argument.
mod c {
    use std::ffi::c_int;

    unsafe extern "C" {
        pub safe fn sin(x: f64) -> f64;
        pub safe fn cos(x: f64) -> f64;
        pub safe fn tan(x: f64) -> f64;
        pub safe fn asin(x: f64) -> f64;
        pub safe fn acos(x: f64) -> f64;
        pub safe fn atan2(y: f64, x: f64) -> f64;
        pub safe fn sinh(x: f64) -> f64;
        pub safe fn cosh(x: f64) -> f64;
        pub safe fn tanh(x: f64) -> f64;
        pub safe fn exp(x: f64) -> f64;
        pub safe fn log(x: f64) -> f64;
        pub safe fn log2(x: f64) -> f64;
        pub safe fn log10(x: f64) -> f64;
        pub safe fn pow(x: f64, y: f64) -> f64;
        pub safe fn fmod(x: f64, y: f64) -> f64;
        pub safe fn ldexp(x: f64, exponent: c_int) -> f64;
        pub safe fn frexp(x: f64, exponent: &mut c_int) -> f64;
    }
}

/// Numeric arguments, counted from 1.
trait Operands {
    type Refusal;

    fn count(&self) -> usize;
    fn value(&self, position: usize) -> Value;
    fn float(&mut self, position: usize) -> Result<f64, Self::Refusal>;
    fn integer(&mut self, position: usize) -> Result<i64, Self::Refusal>;
    /// Refuses an argument, or with no position the whole call.
    fn refuse(&mut self, position: Option<usize>, complaint: &str) -> Self::Refusal;

    #[inline(always)]
    fn optional_float(&mut self, position: usize) -> Result<Option<f64>, Self::Refusal> {
        if self.value(position).is_nil() { Ok(None) } else { self.float(position).map(Some) }
    }
}

impl Operands for Vm {
    type Refusal = Raised;

    fn count(&self) -> usize {
        self.height()
    }

    fn value(&self, position: usize) -> Value {
        self.argument(position)
    }

    fn float(&mut self, position: usize) -> Result<f64> {
        self.check_float(position)
    }

    fn integer(&mut self, position: usize) -> Result<i64> {
        self.check_integer(position)
    }

    fn refuse(&mut self, position: Option<usize>, complaint: &str) -> Raised {
        match position {
            Some(position) => self.argument_error(position, complaint),
            None => self.error(complaint),
        }
    }
}

impl Operands for Leaf {
    type Refusal = ();

    #[inline(always)]
    fn count(&self) -> usize {
        self.arguments().len()
    }

    #[inline(always)]
    fn value(&self, position: usize) -> Value {
        self.argument(position)
    }

    #[inline(always)]
    fn float(&mut self, position: usize) -> Result<f64, ()> {
        LeafArguments::float(*self, position).ok_or(())
    }

    #[inline(always)]
    fn integer(&mut self, position: usize) -> Result<i64, ()> {
        LeafArguments::integer(*self, position).ok_or(())
    }

    fn refuse(&mut self, _: Option<usize>, _: &str) {}
}

/// Both forms of a function from [`Operands`] to an array of values.
macro_rules! pure {
    ($function:expr) => {
        NativeInfo::new(|vm| $function(vm).and_then(|results| vm.push_all(results)))
            .with_leaf(|_, mut call| $function(&mut call).ok().and_then(|results| call.give_all(results)))
    };
}

/// Both forms of a function of one float, which compiled code may call directly.
macro_rules! float_function {
    ($function:path) => {
        pure!(|operands| apply(operands, $function)).with_intrinsic(Intrinsic::FloatFunction($function))
    };
}

static FUNCTIONS: [(&str, NativeInfo); 23] = [
    ("abs", pure!(abs).with_intrinsic(Intrinsic::MathAbs)),
    ("acos", float_function!(c::acos)),
    ("asin", float_function!(c::asin)),
    ("atan", pure!(atan)),
    ("ceil", pure!(|operands| round(operands, ceil_to_integer)).with_intrinsic(Intrinsic::MathCeil)),
    ("cos", float_function!(c::cos)),
    ("deg", float_function!(degrees)),
    ("exp", float_function!(c::exp)),
    ("floor", pure!(|operands| round(operands, floor_to_integer)).with_intrinsic(Intrinsic::MathFloor)),
    ("fmod", pure!(fmod)),
    ("frexp", pure!(frexp)),
    ("ldexp", pure!(ldexp)),
    ("log", pure!(log).with_intrinsic(Intrinsic::FloatFunction(c::log))),
    ("max", NativeInfo::new(extreme::<true>).with_leaf(extreme_leaf::<true>).with_intrinsic(Intrinsic::MathMax)),
    ("min", NativeInfo::new(extreme::<false>).with_leaf(extreme_leaf::<false>).with_intrinsic(Intrinsic::MathMin)),
    ("modf", pure!(modf)),
    ("rad", float_function!(radians)),
    ("sin", float_function!(c::sin)),
    ("sqrt", pure!(|operands| apply(operands, square_root)).with_intrinsic(Intrinsic::MathSqrt)),
    ("tan", float_function!(c::tan)),
    ("tointeger", pure!(to_integer).with_intrinsic(Intrinsic::MathToInteger)),
    ("type", NativeInfo::new(subtype).with_leaf(subtype_leaf).with_intrinsic(Intrinsic::MathType)),
    ("ult", pure!(unsigned_less).with_intrinsic(Intrinsic::MathUnsignedLess)),
];

static DEPRECATED: [(&str, NativeInfo); 5] = [
    ("cosh", float_function!(c::cosh)),
    ("log10", float_function!(c::log10)),
    ("pow", pure!(pow)),
    ("sinh", float_function!(c::sinh)),
    ("tanh", float_function!(c::tanh)),
];

pub fn open(vm: &mut Vm) -> Result<Table> {
    let library = vm.new_dictionary(FUNCTIONS.len() + DEPRECATED.len() + 7)?;
    vm.set_functions(library, &FUNCTIONS)?;
    random::add_functions(vm, library)?;
    if vm.dialect().keeps_deprecated_functions {
        vm.set_functions(library, &DEPRECATED)?;
        let atan = vm.raw_get_field(library, "atan")?;
        vm.raw_set_field(library, "atan2", atan)?;
    }
    vm.raw_set_field(library, "pi", std::f64::consts::PI)?;
    vm.raw_set_field(library, "huge", f64::INFINITY)?;
    vm.raw_set_field(library, "maxinteger", i64::MAX)?;
    vm.raw_set_field(library, "mininteger", i64::MIN)?;
    Ok(library)
}

type Results<O, const N: usize = 1> = Result<[Value; N], <O as Operands>::Refusal>;

extern "C" fn degrees(radians: f64) -> f64 {
    radians * (180.0 / std::f64::consts::PI)
}

extern "C" fn radians(degrees: f64) -> f64 {
    degrees * (std::f64::consts::PI / 180.0)
}

extern "C" fn square_root(x: f64) -> f64 {
    x.sqrt()
}

#[inline(always)]
fn apply<O: Operands>(operands: &mut O, function: extern "C" fn(f64) -> f64) -> Results<O> {
    Ok([function(operands.float(1)?).into()])
}

fn abs<O: Operands>(operands: &mut O) -> Results<O> {
    Ok([match operands.value(1).as_integer() {
        Some(integer) => integer.wrapping_abs().into(),
        None => operands.float(1)?.abs().into(),
    }])
}

fn atan<O: Operands>(operands: &mut O) -> Results<O> {
    Ok([c::atan2(operands.float(1)?, operands.optional_float(2)?.unwrap_or(1.0)).into()])
}

/// A float that no integer can stand for is already whole, or is not a number.
#[inline(always)]
fn round<O: Operands>(operands: &mut O, rounding: fn(f64) -> Option<i64>) -> Results<O> {
    if operands.value(1).tag() == Tag::Integer {
        return Ok([operands.value(1)]);
    }
    let float = operands.float(1)?;
    Ok([rounding(float).map_or(float.into(), Value::from)])
}

fn fmod<O: Operands>(operands: &mut O) -> Results<O> {
    Ok([match (operands.value(1).as_integer(), operands.value(2).as_integer()) {
        (Some(_), Some(0)) => return Err(operands.refuse(Some(2), "zero")),
        (Some(dividend), Some(divisor)) => dividend.wrapping_rem(divisor).into(),
        _ => {
            // With both at fault, the reference blames the second.
            let divisor = operands.float(2)?;
            c::fmod(operands.float(1)?, divisor).into()
        }
    }])
}

fn modf<O: Operands>(operands: &mut O) -> Results<O, 2> {
    if operands.value(1).tag() == Tag::Integer {
        return Ok([operands.value(1), 0.0.into()]);
    }
    let float = operands.float(1)?;
    let whole = float.trunc();
    let fraction = if whole == float { 0.0 } else { float - whole };
    Ok([number::float_to_integer(whole).map_or(whole.into(), Value::from), fraction.into()])
}

fn frexp<O: Operands>(operands: &mut O) -> Results<O, 2> {
    let mut exponent = 0;
    Ok([c::frexp(operands.float(1)?, &mut exponent).into(), i64::from(exponent).into()])
}

fn ldexp<O: Operands>(operands: &mut O) -> Results<O> {
    Ok([c::ldexp(operands.float(1)?, operands.integer(2)? as i32).into()])
}

fn log<O: Operands>(operands: &mut O) -> Results<O> {
    let x = operands.float(1)?;
    let logarithm = match operands.optional_float(2)? {
        None => c::log(x),
        Some(2.0) => c::log2(x),
        Some(10.0) => c::log10(x),
        Some(base) => c::log(x) / c::log(base),
    };
    Ok([logarithm.into()])
}

fn pow<O: Operands>(operands: &mut O) -> Results<O> {
    Ok([c::pow(operands.float(1)?, operands.float(2)?).into()])
}

fn to_integer<O: Operands>(operands: &mut O) -> Results<O> {
    if operands.count() == 0 {
        return Err(operands.refuse(Some(1), "value expected"));
    }
    Ok([operands.value(1).to_integer().into()])
}

fn unsigned_less<O: Operands>(operands: &mut O) -> Results<O> {
    Ok([((operands.integer(1)? as u64) < operands.integer(2)? as u64).into()])
}

/// `max` and `min` order any values that `<` does.
fn extreme<const GREATEST: bool>(vm: &mut Vm) -> Result<usize> {
    let mut best = vm.check_any(1)?;
    for position in 2..=vm.height() {
        let other = vm.argument(position);
        let (low, high) = if GREATEST { (best, other) } else { (other, best) };
        vm.poll_host()?;
        if vm.compare(Order::Less, low, high)? {
            best = other;
        }
    }
    vm.give(best)
}

fn extreme_leaf<const GREATEST: bool>(_: &mut Vm, call: Leaf) -> Option<usize> {
    let (first, others) = call.arguments().split_first()?;
    let mut best = first.as_number()?;
    for other in others {
        let other = other.as_number()?;
        if if GREATEST { number::less_than(best, other) } else { number::less_than(other, best) } {
            best = other;
        }
    }
    call.give(best)
}

fn subtype_name(vm: &mut Vm, value: Value) -> Result<Value> {
    match value.as_number() {
        Some(Number::Integer(_)) => vm.new_string(b"integer").map(Value::from),
        Some(Number::Float(_)) => vm.new_string(b"float").map(Value::from),
        None => Ok(Value::NIL),
    }
}

fn subtype(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_any(1)?;
    let name = subtype_name(vm, value)?;
    vm.give(name)
}

fn subtype_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(subtype_name(vm, *call.arguments().first()?).ok()?)
}
