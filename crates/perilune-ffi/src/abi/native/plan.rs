//! Which registers and stack slots carry the values of a call.
//!
//! They are numbered as words: eight integer registers, eight float registers, aarch64's register for the address of a
//! result, one word of padding, and then the stack.

use crate::abi::classify::{Passing, classify};
use crate::abi::{FIRST_FLOAT, FLOAT_REGISTERS, INTEGER_REGISTERS};
use crate::types::{Kind, Scalar, TypeId, Types};
use smallvec::SmallVec;
use std::ops::Range;

const IS_AARCH64: bool = cfg!(target_arch = "aarch64");
const RESULT_ADDRESS: usize = FIRST_FLOAT + FLOAT_REGISTERS;
pub const REGISTER_WORDS: usize = RESULT_ADDRESS + 2;

/// The bytes of a value that one register carries.
pub struct Piece {
    pub word: usize,
    pub offset: usize,
    pub size: usize,
}

pub enum Route {
    Registers(SmallVec<[Piece; 2]>),
    Stack {
        word: usize,
        size: usize,
    },
    /// The value stays in memory, and this word points to it.
    Address(usize),
}

pub struct Plan {
    pub arguments: Vec<Route>,
    pub result: Route,
    /// Even, which keeps the stack aligned.
    pub stack_words: usize,
}

/// What no value has taken yet.
struct Free {
    integers: Range<usize>,
    floats: Range<usize>,
    stack: usize,
}

impl Plan {
    /// The error is a type that cannot be passed.
    pub fn new(types: &Types, result: TypeId, arguments: &[TypeId]) -> Result<Plan, TypeId> {
        let mut free = Free::all();
        let result = match (types.kind(result) != Kind::Void).then(|| passing(types, result)).transpose()? {
            None => Route::Registers(SmallVec::new()),
            Some((Passing::Like(members), size)) => Free::all().registers(&members, size).ok_or(result)?,
            Some((Passing::Memory, _)) if IS_AARCH64 => Route::Address(RESULT_ADDRESS),
            Some((Passing::Memory, _)) => Route::Address(free.address()),
        };
        let arguments = arguments.iter().map(|&ty| free.argument(types, ty)).collect::<Result<_, _>>()?;
        Ok(Plan { arguments, result, stack_words: (free.stack - REGISTER_WORDS).next_multiple_of(2) })
    }
}

/// How a value travels, and its size. A scalar fills a word.
fn passing(types: &Types, ty: TypeId) -> Result<(Passing, usize), TypeId> {
    match types.scalar(ty) {
        Some(scalar) => Ok((Passing::Like(vec![if scalar.is_float() { Scalar::F64 } else { Scalar::U64 }]), 8)),
        None => classify(types, ty).zip(types.size(ty).map(|size| size as usize)).ok_or(ty),
    }
}

impl Free {
    fn all() -> Free {
        Free { integers: 0..INTEGER_REGISTERS, floats: FIRST_FLOAT..RESULT_ADDRESS, stack: REGISTER_WORDS }
    }

    fn argument(&mut self, types: &Types, ty: TypeId) -> Result<Route, TypeId> {
        let is_wide = match types.kind(ty) {
            Kind::Record(id) if IS_AARCH64 => types.record(id).member_alignment >= 16,
            Kind::Record(id) => types.record(id).alignment >= 16,
            _ => false,
        };
        let (passing, size) = passing(types, ty)?;
        match passing {
            Passing::Memory if IS_AARCH64 => return Ok(Route::Address(self.address())),
            Passing::Memory => {}
            Passing::Like(members) => {
                let is_float = members.iter().any(|member| member.is_float());
                if IS_AARCH64 && is_wide && !is_float {
                    self.integers.start = self.integers.start.next_multiple_of(2);
                }
                if let Some(route) = self.registers(&members, size) {
                    return Ok(route);
                }
                // On aarch64 no later value takes the registers that were too few for this one.
                if IS_AARCH64 {
                    *(if is_float { &mut self.floats } else { &mut self.integers }) = 0..0;
                }
            }
        }
        Ok(Route::Stack { word: self.slots(size, is_wide), size })
    }

    /// A value takes a register for each member, or none at all.
    fn registers(&mut self, members: &[Scalar], size: usize) -> Option<Route> {
        let (mut integers, mut floats, mut end) = (self.integers.clone(), self.floats.clone(), 0);
        let place = |member: &Scalar| {
            let (word, offset) = (if member.is_float() { floats.next() } else { integers.next() }?, end);
            end = size.min(offset + if *member == Scalar::F32 { 4 } else { 8 });
            Some(Piece { word, offset, size: end - offset })
        };
        let pieces = members.iter().map(place).collect::<Option<_>>()?;
        (self.integers, self.floats) = (integers, floats);
        Some(Route::Registers(pieces))
    }

    fn address(&mut self) -> usize {
        self.integers.next().unwrap_or_else(|| self.slots(8, false))
    }

    fn slots(&mut self, size: usize, is_wide: bool) -> usize {
        let word = self.stack.next_multiple_of(if is_wide { 2 } else { 1 });
        self.stack = word + size.div_ceil(8);
        word
    }
}
