//! Calls between machine code and C, with no knowledge of Lua.
//!
//! The caller fills a frame of words at the offsets that an [`Interface`] gives. When every argument has a register,
//! the frame is simply loaded into all the argument registers; `general` makes every other call.

mod classify;
#[cfg_attr(any(target_arch = "x86_64", target_arch = "aarch64"), path = "native/mod.rs")]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), path = "libffi.rs")]
mod general;

pub use general::{Description, Trampoline};

use crate::types::{Kind, Scalar, TypeId, Types};
use smallvec::SmallVec;
use std::ffi::c_void;

/// Whether the host's convention is one that [`call_with_registers`] knows.
const KNOWS_REGISTERS: bool = cfg!(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")));
pub const INTEGER_REGISTERS: usize = if cfg!(target_arch = "aarch64") { 8 } else { 6 };
const FLOAT_REGISTERS: usize = 8;
/// In a frame for registers: eight integers, eight floats, then the result.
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
        if let Some(interface) = Interface::in_registers(types, result, arguments) {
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

    /// The interface, if every argument is a scalar with a register.
    pub fn in_registers(types: &Types, result: TypeId, arguments: &[TypeId]) -> Option<Interface> {
        let returns_float = types.kind(result) != Kind::Void && types.scalar(result)?.is_float();
        let (mut integers, mut floats) = (0..INTEGER_REGISTERS, FIRST_FLOAT..FIRST_FLOAT + FLOAT_REGISTERS);
        let place = |&ty| if types.scalar(ty).map(Scalar::is_float)? { floats.next() } else { integers.next() };
        let arguments = arguments.iter().map(place).collect::<Option<_>>()?;
        let result = REGISTER_FRAME - 1;
        KNOWS_REGISTERS.then_some(Interface {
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

/// Both ABIs assign integer and float registers independently, and a function ignores those it does not declare. The
/// call is variadic so that x86-64's count of float registers is set.
#[inline]
unsafe fn call_with_registers(function: usize, frame: &mut [u64; REGISTER_FRAME], returns_float: bool) {
    let float = |index: usize| f64::from_bits(frame[FIRST_FLOAT + index]);
    macro_rules! call {
        ($result:ty) => {{
            let function = std::mem::transmute::<usize, unsafe extern "C-unwind" fn(u64, ...) -> $result>(function);
            let [a, b, c, d, e, f, g, h, ..] = *frame;
            let [s, t, u, v, w, x, y, z] = std::array::from_fn(float);
            match INTEGER_REGISTERS {
                6 => function(a, b, c, d, e, f, s, t, u, v, w, x, y, z),
                _ => function(a, b, c, d, e, f, g, h, s, t, u, v, w, x, y, z),
            }
        }};
    }
    // SAFETY: the promise of `Interface::call`.
    frame[REGISTER_FRAME - 1] = unsafe { if returns_float { call!(f64).to_bits() } else { call!(u64) } };
}
