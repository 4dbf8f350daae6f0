//! The library functions that compiled code knows by heart.

use perilune_bytecode::number::ArithOp;
use std::any::Any;

/// An integer of one, two, four or eight bytes.
#[derive(Clone, Copy)]
pub struct PackedInteger {
    pub offset: usize,
    pub size: usize,
    pub is_signed: bool,
    pub is_little_endian: bool,
}

pub struct PackedRecord {
    pub integers: Vec<PackedInteger>,
    pub size: usize,
}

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
    RawSet,
    Resume(crate::call::Resumer),
    Select,
    SetMetatable,
    ToNumber,
    ToString,
    Type,
    Xpcall,
    Yield,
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
    /// The metamethod of strings for this operator.
    StringArithmetic(ArithOp),
    StringByte,
    StringChar,
    StringLen,
    StringSub,
    /// Describes the formats that have only integers.
    StringUnpack(fn(&[u8]) -> Option<PackedRecord>),
    TableInsert,
    TableRemove,
    TableUnpack,
    /// A function outside the standard library. Only its library and the JIT know the type that describes it.
    Extension(&'static (dyn Any + Send + Sync)),
}
