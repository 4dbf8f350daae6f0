//! The library functions that compiled code knows by heart.

use super::BitOp;
use super::vector::VectorOp;
use crate::Table;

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
    Select,
    SetMetatable,
    ToNumber,
    ToString,
    Type,
    CoroutineResume,
    CoroutineYield,
    MathAbs,
    MathCeil,
    MathFloor,
    MathMax,
    MathMin,
    MathSqrt,
    MathToInteger,
    MathType,
    /// With one argument, a number, gives this function of it as a float.
    FloatFunction(extern "C" fn(f64) -> f64),
    StringByte,
    StringChar,
    StringLen,
    StringSub,
    TableInsert,
    TableRemove,
    TableUnpack,
    TableNew,
    TableClear,
    TableClone,
    /// With a table, gives this function of its contents.
    TablePredicate(extern "C" fn(Table) -> bool),
    TableCount(extern "C" fn(Table) -> i64),
    Bit(BitOp),
    Vector(VectorOp),
    C(crate::c_data::CIntrinsic),
}
