//! Gives each operation of the fast loop its own jump to the next, which the processor predicts far better.
//!
//! The compiler copies a `match`'s jump into the blocks that lead to it, but only while there are at most sixteen.
//! So the operations leave by a dozen exits, each of which gets a copy, and then passes copies on to the dozen or so
//! blocks that lead to it. Nothing but speed depends on this.

use super::op::Kind;

impl Kind {
    /// The kinds are dealt to the exits in turn, which spreads those with many ways out, such as arithmetic.
    pub(super) const fn exit(self) -> u8 {
        self as u8 % 12
    }
}

/// Runs the case for `$kind`, and `$declined` if that falls through. In a case, `go!(next)` sets `$ip`, and `$kind`
/// from `$fetch`, and continues the loop `$again` by way of the exit of the case's first kind.
macro_rules! threaded {
    (
        $again:lifetime: $ip:ident => $kind:ident = $fetch:expr;
        match { $(Kind::$first:ident $(| Kind::$other:ident)* $(if $guard:expr)? => $case:expr,)* } else $declined:block
    ) => {
        threaded!(@exits 'a 'b 'c 'd 'e 'f 'g 'h 'i 'j 'k 'l; $again; 0; $kind = $fetch; {
            macro_rules! go {
                ($next:expr) => {{
                    $ip = $next;
                    match EXIT {
                        0 => break 'a,
                        1 => break 'b,
                        2 => break 'c,
                        3 => break 'd,
                        4 => break 'e,
                        5 => break 'f,
                        6 => break 'g,
                        7 => break 'h,
                        8 => break 'i,
                        9 => break 'j,
                        10 => break 'k,
                        _ => break 'l,
                    }
                }};
            }
            match $kind {
                $(Kind::$first $(| Kind::$other)* $(if $guard)? => {
                    #[allow(dead_code, reason = "some cases only decline")]
                    const EXIT: u8 = Kind::$first.exit();
                    $case
                })*
            }
            $declined
        })
    };
    (
        @exits $exit:lifetime $($others:lifetime)*;
        $again:lifetime; $number:expr; $kind:ident = $fetch:expr; $cases:block
    ) => {{
        $exit: {
            threaded!(@exits $($others)*; $again; $number + 1; $kind = $fetch; $cases)
        }
        $kind = $fetch;
        // These keep the exits apart, and make each too long to be copied before it has its jump.
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        for _ in 0..4 {
            // SAFETY: there are no instructions.
            unsafe { std::arch::asm!("/* {} */", const $number, options(nomem, nostack, preserves_flags)) };
        }
        continue $again;
    }};
    (@exits; $again:lifetime; $number:expr; $kind:ident = $fetch:expr; $cases:block) => {
        $cases
    };
}

pub(super) use threaded;
