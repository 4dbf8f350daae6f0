//! How assembly names a frame's personality routine, which the operand `personality` is.
//!
//! `catching!` comes before the first instruction of the frame that catches exceptions,
//! `pad!` labels where it goes on then, and `end_catching!` follows its code.
//! `cancelling!` and `end_cancelling!` do the like for the frame that redirects a cancellation.

/// A routine is named by a 32-bit offset to a local jump, so a library needs no relocation for it. The pad's address
/// takes the place of the frame's data.
#[cfg(not(target_vendor = "apple"))]
#[macro_use]
mod format {
    macro_rules! catching {
        () => {
            ".cfi_personality 0x1b, .Lperilune_catch\n.cfi_lsda 0x1b, .Lperilune_caught"
        };
    }

    macro_rules! pad {
        () => {
            ".Lperilune_caught:"
        };
    }

    macro_rules! end_catching {
        ($jump:literal) => {
            concat!(".Lperilune_catch: ", $jump, " {personality}")
        };
    }

    macro_rules! cancelling {
        () => {
            ".cfi_personality 0x1b, .Lperilune_leave_segment"
        };
    }

    macro_rules! end_cancelling {
        ($jump:literal) => {
            concat!(".Lperilune_leave_segment: ", $jump, " {personality}")
        };
    }

    /// # Safety
    /// `data` is that of the frame that catches.
    pub unsafe fn landing_pad(data: usize, _context: usize) -> usize {
        data
    }
}

/// Apple's linker takes only the encodings that compilers use, and data that lies in the section for it. That data is
/// the pad's distance from a label at the start of the frame. A cancellation does not unwind there.
#[cfg(target_vendor = "apple")]
#[macro_use]
mod format {
    macro_rules! catching {
        () => {
            "Lperilune_catching:\n.cfi_personality 155, {personality}\n.cfi_lsda 16, Lperilune_table"
        };
    }

    macro_rules! pad {
        () => {
            "Lperilune_caught:"
        };
    }

    macro_rules! end_catching {
        ($jump:literal) => {
            ".pushsection __TEXT,__gcc_except_tab
            .p2align 2
            GCC_except_table_perilune:
            Lperilune_table: .long Lperilune_caught - Lperilune_catching
            .popsection"
        };
    }

    macro_rules! cancelling {
        () => {
            ""
        };
    }

    macro_rules! end_cancelling {
        ($jump:literal) => {
            "/* {personality} */"
        };
    }

    /// # Safety
    /// `data` and `context` are those of the frame that catches.
    pub unsafe fn landing_pad(data: usize, context: usize) -> usize {
        unsafe extern "C" {
            fn _Unwind_GetRegionStart(context: usize) -> usize;
        }
        // SAFETY: the caller's promise.
        unsafe { _Unwind_GetRegionStart(context) + (data as *const u32).read() as usize }
    }
}

pub use format::landing_pad;
