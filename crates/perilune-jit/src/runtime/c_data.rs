//! What compiled code calls for the FFI.

pub extern "C" fn truncated_division(dividend: i64, divisor: i64) -> i64 {
    dividend.checked_div(divisor).unwrap_or(i64::MIN)
}

macro_rules! indirect_calls {
    ($($name:ident -> $result:ty;)*) => {$(
        /// Calls a C function that is variadic, or whose address is not a constant, with the argument registers as
        /// they are. A function ignores those that it does not declare.
        ///
        /// # Safety
        /// The function is safe to call with its arguments.
        pub unsafe extern "C" fn $name(
            a: u64, b: u64, c: u64, d: u64, e: u64, function: unsafe extern "C" fn(u64, ...) -> $result,
            s: f64, t: f64, u: f64, v: f64, w: f64, x: f64, y: f64, z: f64,
        ) -> $result {
            // SAFETY: the caller's promise.
            unsafe { function(a, b, c, d, e, s, t, u, v, w, x, y, z) }
        }
    )*};
}

indirect_calls! {
    call_for_integer -> u64;
    call_for_float -> f64;
}
