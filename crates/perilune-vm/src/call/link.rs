//! The link from a frame to its caller.

use crate::Tag;

/// What is to be done with a frame's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum LinkKind {
    /// The caller is interpreted, and is running a `Call` instruction.
    Call,
    /// The caller is compiled, has no private form yet, or is running a tail call. Unless a machine frame is waiting for the results, the
    /// driver finishes its instruction.
    Compiled,
    /// A metamethod or an iterator, which counts as a C level.
    Meta,
    /// The caller is Rust or C code. If a yield has unwound that, it left a continuation.
    Host,
    /// The caller is `pcall` or `xpcall`.
    Protected,
    /// The frame is the copy of a vararg function above its extra arguments. The original has the real link.
    Vararg,
    /// A `__close` call that a caught error makes.
    Recover,
    /// The empty frame at the bottom of a stack.
    Root,
}

/// From the low bits up: the function's tag (8), the kind (3), whether a tail call replaced the first function (1),
/// the distance from the caller's base to the function (20), how many arguments `__call` has added (4), and the index
/// of the caller's instruction (28).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Link(u64);

impl Link {
    pub const KIND_SHIFT: u32 = 8;
    pub const TAIL_BIT: u64 = 1 << 11;
    pub const DISTANCE_SHIFT: u32 = 12;
    pub const MAX_ADDED_ARGUMENTS: usize = 15;
    const ADDED_SHIFT: u32 = 32;
    const PC_SHIFT: u32 = 36;

    #[inline]
    pub fn new(kind: LinkKind, distance: usize, pc: u32) -> Link {
        const { assert!(perilune_bytecode::MAX_CODE_LENGTH >> (64 - Self::PC_SHIFT) == 0) };
        debug_assert!(distance < 1 << 20);
        Link(
            (kind as u64) << Self::KIND_SHIFT
                | (distance as u64) << Self::DISTANCE_SHIFT
                | u64::from(pc) << Self::PC_SHIFT,
        )
    }

    #[inline]
    pub(crate) fn from_bits(bits: u64) -> Link {
        Link(bits)
    }

    /// The second word of the function's slot.
    #[inline]
    pub fn with_tag(self, tag: Tag) -> u64 {
        self.0 & !0xFF | tag as u64
    }

    #[inline]
    pub fn kind(self) -> LinkKind {
        const { assert!(LinkKind::Root as u8 == 7) };
        // SAFETY: three bits give exactly the numbers of the eight kinds.
        unsafe { std::mem::transmute((self.0 >> Self::KIND_SHIFT) as u8 & 7) }
    }

    #[inline]
    pub fn distance(self) -> usize {
        (self.0 as u32 >> Self::DISTANCE_SHIFT) as usize
    }

    #[inline]
    pub fn pc(self) -> u32 {
        (self.0 >> Self::PC_SHIFT) as u32
    }

    #[inline]
    pub fn added_arguments(self) -> usize {
        (self.0 >> Self::ADDED_SHIFT) as usize & Self::MAX_ADDED_ARGUMENTS
    }

    #[inline]
    pub fn with_added_arguments(self, count: usize) -> Link {
        Link(self.0 | (count.min(Self::MAX_ADDED_ARGUMENTS) as u64) << Self::ADDED_SHIFT)
    }

    #[inline]
    pub fn is_tail_call(self) -> bool {
        self.0 & Self::TAIL_BIT != 0
    }

    #[inline]
    pub fn as_tail_call(self) -> Link {
        Link(self.0 | Self::TAIL_BIT)
    }
}
