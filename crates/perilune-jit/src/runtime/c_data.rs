//! What compiled code calls for the FFI.

use perilune_os::platform::{ABI, Abi};
use perilune_os::system_error;
use std::mem::transmute;

pub extern "C" fn truncated_division(dividend: i64, divisor: i64) -> i64 {
    dividend.checked_div(divisor).unwrap_or(i64::MIN)
}

macro_rules! indirect_calls {
    ($($name:ident, $positional:ident -> $result:ty;)*) => {$(
        /// Calls a C function that is variadic, or whose address is not a constant, with the argument registers as
        /// they are. A function ignores those that it does not declare.
        ///
        /// # Safety
        /// The function is safe to call with its arguments.
        pub unsafe extern "C" fn $name(
            a: u64, b: u64, c: u64, d: u64, e: u64, function: unsafe extern "C" fn(u64, ...) -> $result,
            s: f64, t: f64, u: f64, v: f64, w: f64, x: f64, y: f64, z: f64,
        ) -> $result {
            type Fixed = unsafe extern "C" fn(u64, u64, u64, u64, u64, f64, f64, f64, f64, f64, f64, f64, f64) -> $result;
            // SAFETY: the caller's promise.
            unsafe {
                match ABI {
                    // A variadic call would put the arguments on the stack.
                    Abi::AppleArm => transmute::<*const (), Fixed>(function as _)(a, b, c, d, e, s, t, u, v, w, x, y, z),
                    _ => function(a, b, c, d, e, s, t, u, v, w, x, y, z),
                }
            }
        }

        /// Calls any C function by Microsoft's convention, given the bits of its arguments in their order. A variadic
        /// call puts each in both of the registers that its position has.
        ///
        /// # Safety
        /// The function is safe to call with its arguments.
        pub unsafe extern "C" fn $positional(
            a: u64, b: u64, c: u64, d: u64, e: u64, function: unsafe extern "C" fn(f64, ...) -> $result,
        ) -> $result {
            let [a, b, c, d, e] = [a, b, c, d, e].map(f64::from_bits);
            // SAFETY: the caller's promise.
            system_error::lend(|| unsafe { function(a, b, c, d, e) })
        }
    )*};
}

indirect_calls! {
    call_for_integer, call_in_order_for_integer -> u64;
    call_for_float, call_in_order_for_float -> f64;
}
