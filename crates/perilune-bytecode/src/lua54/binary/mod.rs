//! Binary chunks, in the format of `luac` 5.4.
//!
//! Instructions and numbers are in the machine's byte order. Counts and lines are in groups of seven bits, most
//! significant first, with the top bit set on the last. A string is its length plus one, then its bytes; 0 means none.

mod read;
mod write;

pub use read::{undump, undump_own, undump_pieces, undump_watched};
pub use write::{dump, dump_size_bound};

/// How a binary chunk starts. Its first byte alone tells it from source text.
pub const SIGNATURE: &[u8] = b"\x1bLua";

/// The fields of the header, each with the complaint when a chunk's differs.
const HEADER: [(&[u8], &str); 9] = [
    (SIGNATURE, "not a binary chunk"),
    (&[0x54], "version mismatch"),
    (&[0], "format mismatch"),
    (b"\x19\x93\r\n\x1a\n", "corrupted chunk"),
    (&[4], "Instruction size mismatch"),
    (&[8], "lua_Integer size mismatch"),
    (&[8], "lua_Number size mismatch"),
    (&0x5678i64.to_ne_bytes(), "integer format mismatch"),
    (&370.5f64.to_ne_bytes(), "float format mismatch"),
];

/// The byte before each constant.
mod tag {
    pub const NIL: u8 = 0x00;
    pub const FALSE: u8 = 0x01;
    pub const TRUE: u8 = 0x11;
    pub const INTEGER: u8 = 0x03;
    pub const FLOAT: u8 = 0x13;
    pub const SHORT_STRING: u8 = 0x04;
    pub const LONG_STRING: u8 = 0x14;
    /// Not in 5.4: the form of a `BoxedNumeral` follows, and its eight bytes.
    pub const BOXED: u8 = 0x07;
}
