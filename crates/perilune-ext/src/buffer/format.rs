//! What the encoder and the decoder share of the serialization format. It is LuaJIT's, and it is stored: no byte of it
//! may change its meaning. `docs/extensions.md` has the grammar.

pub const NIL: u32 = 0x00;
pub const FALSE: u32 = 0x01;
pub const TRUE: u32 = 0x02;
pub const NULL: u32 = 0x03;
pub const POINTER_32: u32 = 0x04;
pub const POINTER_64: u32 = 0x05;
pub const INT_32: u32 = 0x06;
pub const DOUBLE: u32 = 0x07;
/// Plus [`HAS_PAIRS`], and plus one of [`ARRAY_FROM_ZERO`] and [`ARRAY_FROM_ONE`].
pub const TABLE: u32 = 0x08;
pub const METATABLE_ENTRY: u32 = 0x0e;
pub const STRING_ENTRY: u32 = 0x0f;
pub const INT_64: u32 = 0x10;
pub const UINT_64: u32 = 0x11;
pub const COMPLEX: u32 = 0x12;
/// Plus the length.
pub const STRING: u32 = 0x20;

pub const HAS_PAIRS: u32 = 1;
pub const ARRAY_FROM_ZERO: u32 = 2;
pub const ARRAY_FROM_ONE: u32 = 4;

/// The least count that takes two bytes, and the least that takes five.
pub const TWO_BYTE_COUNT: u32 = 0xe0;
pub const FIVE_BYTE_COUNT: u32 = 0x1fe0;
pub const FIVE_BYTE_MARK: u8 = 0xff;

/// How deeply tables may nest.
pub const MAX_DEPTH: u32 = 100;
pub const TOO_DEEP: &str = "too deep to serialize";
