//! Binary chunks, in the formats of `luac` 5.4 and 5.5.
//!
//! Instructions and floats are in the machine's byte order. Counts and lines are in groups of seven bits, most
//! significant first. A string is its length plus one, then its bytes.
//!
//! | | 5.4 | 5.5 |
//! |---|---|---|
//! | The top bit of a group | is set on the last | is set on the others |
//! | A string | has length 0 if there is none | ends in a NUL. After length 0 comes the number of an earlier one, or 0 |
//! | An integer | has eight bytes | is in groups, with its sign in the lowest bit |
//! | A function's source | comes first, and only if its parent's differs | comes after its children |
//! | The anchors of lines | are in groups | have four bytes a number, and are aligned, as the code is |

mod numbering;
mod read;
mod write;

pub use read::{undump, undump_own, undump_pieces, undump_watched};
pub use write::{dump, dump_size_bound};

/// How a binary chunk starts. Its first byte alone tells it from source text.
pub const SIGNATURE: &[u8] = b"\x1bLua";

/// A format of binary chunks, and the set of instructions that it can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChunkFormat {
    Lua54,
    Lua55,
}

/// The fields of a header, each with the complaint when a chunk's differs.
type Header = &'static [(&'static [u8], &'static str)];

const HEADER_54: Header = &[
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

const HEADER_55: Header = &[
    HEADER_54[0],
    (&[0x55], "version mismatch"),
    HEADER_54[2],
    HEADER_54[3],
    (&[4], "int size mismatch"),
    (&(-0x5678i32).to_ne_bytes(), "int format mismatch"),
    (&[4], "instruction size mismatch"),
    (&0x1234_5678u32.to_ne_bytes(), "instruction format mismatch"),
    (&[8], "Lua integer size mismatch"),
    (&(-0x5678i64).to_ne_bytes(), "Lua integer format mismatch"),
    (&[8], "Lua number size mismatch"),
    (&(-370.5f64).to_ne_bytes(), "Lua number format mismatch"),
];

impl ChunkFormat {
    fn header(self) -> Header {
        match self {
            ChunkFormat::Lua54 => HEADER_54,
            ChunkFormat::Lua55 => HEADER_55,
        }
    }
}

/// The bits of a function's byte of flags in 5.5.
mod flag {
    pub const VARARGS_ASIDE: u8 = 1;
    pub const VARARG_TABLE: u8 = 2;
}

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
