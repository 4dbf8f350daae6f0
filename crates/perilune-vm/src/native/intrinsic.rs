//! The library functions that compiled code knows by heart.

use std::any::Any;

/// Promises that a native behaves as the standard function of that name, at least on the arguments that raise no
/// error. The JIT compiles the common cases and calls the native for the rest.
#[derive(Clone, Copy, Debug)]
pub enum Intrinsic {
    None,
    Assert,
    GetMetatable,
    Ipairs,
    IpairsStep,
    Next,
    Pairs,
    Pcall,
    RawEqual,
    RawGet,
    RawLen,
    Select,
    SetMetatable,
    ToNumber,
    Type,
    MathAbs,
    MathCeil,
    MathFloor,
    MathMax,
    MathMin,
    MathSqrt,
    MathToInteger,
    MathType,
    MathUnsignedLess,
    /// With one argument, a number, gives this function of it as a float.
    FloatFunction(extern "C" fn(f64) -> f64),
    StringByte,
    StringChar,
    StringLen,
    StringSub,
    TableInsert,
    TableRemove,
    TableUnpack,
    /// A function outside the standard library. Only its library and the JIT know the type that describes it.
    Extension(&'static (dyn Any + Send + Sync)),
}
