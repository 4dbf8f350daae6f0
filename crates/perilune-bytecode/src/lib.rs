//! Bytecode: prototypes, the decoded form of their instructions, and the front end that encodes them. Internal to
//! Perilune: this API may change in any release.

#![forbid(unsafe_code)]

pub mod dialect;
pub mod doubles;
pub mod instruction;
mod lines;
pub mod luajit;
pub mod names;
pub mod number;
mod prototype;
pub mod puc;
mod text;

pub use lines::{LineTable, LineTableBuilder};
pub use prototype::{Bytes, Constant, LocalInfo, MAX_CODE_LENGTH, MAX_SHORT_STRING, Prototype, UpvalueInfo};
pub use text::{before_nul, chunk_id, push_utf8, to_c_string};
