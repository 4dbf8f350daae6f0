//! What the checking mode verifies.

use super::Op;
use std::fmt::{self, Display, Formatter};

/// Something that compiled code holds to be true.
#[derive(Clone, Copy)]
pub enum Held {
    /// That a load, a read or a call would give what it gave before.
    Result(Op),
    /// That an object needs no barrier.
    Fresh,
    /// What a slot holds, or its type.
    Slot(usize),
}

#[derive(Clone, Copy)]
pub struct Claim {
    pub held: Held,
    /// What has just run.
    pub after: &'static str,
}

impl Display for Claim {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "after {}, ", self.after)?;
        match self.held {
            Held::Result(Op::Read(part)) => write!(f, "a known {part:?} has changed"),
            Held::Result(Op::Load(at)) => write!(f, "a known word at the offset {} has changed", at.offset),
            Held::Result(_) => write!(f, "a known lookup has changed"),
            Held::Fresh => write!(f, "an object that was known to be new needs a barrier"),
            Held::Slot(slot) => write!(f, "slot {slot} does not hold what it was known to"),
        }
    }
}
