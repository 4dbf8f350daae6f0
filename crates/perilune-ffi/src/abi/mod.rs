//! Calls between machine code and C, with no knowledge of Lua.
//!
//! The caller fills a frame of words at the offsets that an [`Interface`] gives. When every argument has a register,
//! the frame is simply loaded into all the argument registers; `general` makes every other call.

mod classify;
#[cfg_attr(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"), path = "native/mod.rs")]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64")), path = "libffi.rs")]
mod general;

pub use general::{Description, Trampoline};

use crate::types::{ABI, Abi, Kind, Scalar, TypeId, Types};
use smallvec::SmallVec;
use std::ffi::c_void;
use std::mem::transmute;

const fn integer_registers(abi: Abi) -> usize {
    match abi {
        Abi::Microsoft => 4,
        Abi::SystemV | Abi::AppleIntel => 6,
        Abi::Aapcs | Abi::AppleArm | Abi::RiscV => 8,
    }
}

const FLOAT_REGISTERS: usize = 8;
/// In a frame for registers: eight integers, eight floats, then the result. On Windows the first eight words are the
/// arguments in their order, of whatever type.
const FIRST_FLOAT: usize = 8;
pub const REGISTER_FRAME: usize = 17;

/// Gets the address for the result, those of the arguments, and the context of its [`Trampoline`].
pub type Handler = unsafe fn(*mut c_void, *mut *mut c_void, *mut c_void);

pub struct Interface {
    /// The word at which each argument starts.
    pub arguments: SmallVec<[usize; 8]>,
    pub result: usize,
    pub frame_words: usize,
    returns_float: bool,
    general: Option<Description>,
}

impl Interface {
    /// `fixed` is the number of named parameters of a variadic function. The error is a type that cannot be passed.
    pub fn new(types: &Types, result: TypeId, arguments: &[TypeId], fixed: Option<usize>) -> Result<Interface, TypeId> {
        let is_on_stack = types.abi == Abi::AppleArm && fixed.is_some_and(|fixed| fixed < arguments.len());
        if let Some(interface) = Interface::in_registers(types, result, arguments).filter(|_| !is_on_stack) {
            return Ok(interface);
        }
        let general = Some(Description::new(types, result, arguments, fixed)?);
        let mut frame_words = 0;
        let mut reserve = |ty| {
            let start = frame_words;
            frame_words += (types.size(ty).unwrap_or(8) as usize).next_multiple_of(16) / 8;
            start
        };
        let result = reserve(result);
        let arguments = arguments.iter().map(|&ty| reserve(ty)).collect();
        Ok(Interface { arguments, result, frame_words, returns_float: false, general })
    }

    /// The interface, if every argument is a scalar with a register. RISC-V's want more than the word of a frame.
    pub fn in_registers(types: &Types, result: TypeId, arguments: &[TypeId]) -> Option<Interface> {
        let returns_float = types.kind(result) != Kind::Void && types.scalar(result)?.is_float();
        let mut integers = 0..if ABI == Abi::Microsoft { FIRST_FLOAT } else { integer_registers(ABI) };
        let mut floats = FIRST_FLOAT..FIRST_FLOAT + FLOAT_REGISTERS;
        let place = |&ty| match types.scalar(ty).map(Scalar::is_float)? {
            true if ABI != Abi::Microsoft => floats.next(),
            _ => integers.next(),
        };
        let (arguments, result) = (arguments.iter().map(place).collect::<Option<_>>()?, REGISTER_FRAME - 1);
        (ABI != Abi::RiscV).then_some(Interface {
            arguments,
            result,
            frame_words: REGISTER_FRAME,
            returns_float,
            general: None,
        })
    }

    /// # Safety
    /// `function` has this interface and is safe to call with these arguments. `frame` has `frame_words` initialized
    /// words, is aligned to 16 bytes, and holds each scalar argument extended to a word.
    #[inline]
    pub unsafe fn call(&self, function: usize, frame: *mut u64) {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.general {
                None => call_with_registers(function, &mut *frame.cast(), self.returns_float),
                Some(description) => {
                    let mut arguments: SmallVec<[_; 16]> =
                        self.arguments.iter().map(|&word| frame.add(word).cast()).collect();
                    description.call(function, frame.add(self.result).cast(), &mut arguments);
                }
            }
        }
    }
}

/// A function ignores the registers that it does not declare. On x86-64 the call is variadic: that sets System V's count
/// of float registers, and has Microsoft's convention put each float in the integer register of its position too.
#[inline]
unsafe fn call_with_registers(function: usize, frame: &mut [u64; REGISTER_FRAME], returns_float: bool) {
    type Fixed<R> = unsafe extern "C-unwind" fn(
        u64,
        u64,
        u64,
        u64,
        u64,
        u64,
        u64,
        u64,
        f64,
        f64,
        f64,
        f64,
        f64,
        f64,
        f64,
        f64,
    ) -> R;
    macro_rules! call {
        ($result:ty) => {{
            let [a, b, c, d, e, f, g, h, ..] = *frame;
            let first_float = if ABI == Abi::Microsoft { 0 } else { FIRST_FLOAT };
            let [s, t, u, v, w, x, y, z] = std::array::from_fn(|index| f64::from_bits(frame[first_float + index]));
            type Positional = unsafe extern "C-unwind" fn(f64, ...) -> $result;
            type Counted = unsafe extern "C-unwind" fn(u64, ...) -> $result;
            match ABI {
                Abi::Microsoft => transmute::<usize, Positional>(function)(s, t, u, v, w, x, y, z),
                Abi::SystemV | Abi::AppleIntel => {
                    transmute::<usize, Counted>(function)(a, b, c, d, e, f, s, t, u, v, w, x, y, z)
                }
                _ => transmute::<usize, Fixed<$result>>(function)(a, b, c, d, e, f, g, h, s, t, u, v, w, x, y, z),
            }
        }};
    }
    // SAFETY: the promise of `Interface::call`.
    frame[REGISTER_FRAME - 1] = unsafe { if returns_float { call!(f64).to_bits() } else { call!(u64) } };
}
