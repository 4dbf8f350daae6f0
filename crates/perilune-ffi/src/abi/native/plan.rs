//! Which registers and stack slots carry the values of a call.
//!
//! They are numbered as words: eight integer registers, eight float registers, aarch64's register for the address of a
//! result, one word of padding, and then the stack. On Windows that starts above the room for the registers.
//!
//! A plan follows the ABI of its types, which need not be the host's. So Apple's can be tried on Linux.

use crate::abi::classify::{Part, Passing, classify};
use crate::abi::{FIRST_FLOAT, FLOAT_REGISTERS, integer_registers};
use crate::types::{Abi, Kind, Scalar, TypeId, Types};
use smallvec::SmallVec;
use std::ops::Range;

const RESULT_ADDRESS: usize = FIRST_FLOAT + FLOAT_REGISTERS;
pub const REGISTER_WORDS: usize = RESULT_ADDRESS + 2;

/// The bytes of a value that one word carries.
pub struct Piece {
    pub word: usize,
    pub offset: usize,
    pub size: usize,
    pub upper_half: UpperHalf,
}

/// What RISC-V wants above a value of 32 bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UpperHalf {
    Unchanged,
    /// For an integer, even an unsigned one.
    Sign,
    /// For a float, which otherwise reads as a NaN.
    Ones,
}

pub enum Route {
    Words(SmallVec<[Piece; 2]>),
    /// Whole, so many bytes up the stack.
    Stack {
        offset: usize,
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

impl Plan {
    /// The arguments after `fixed` are variable ones. The error is a type that cannot be passed.
    pub fn new(types: &Types, result: TypeId, arguments: &[TypeId], fixed: Option<usize>) -> Result<Plan, TypeId> {
        let mut free = Free::all(types.abi);
        let result = match (types.kind(result) != Kind::Void).then(|| Shape::of(types, result)).transpose()? {
            None => Route::Words(SmallVec::new()),
            Some(Shape { passing: Passing::Memory, .. }) if types.abi.is_arm() => Route::Address(RESULT_ADDRESS),
            Some(Shape { passing: Passing::Memory, .. }) => Route::Address(free.word()),
            Some(shape) => Free::all(types.abi).registers(&shape).ok_or(result)?,
        };
        let route = |(index, &ty)| {
            let (shape, is_variable) = (Shape::of(types, ty)?, fixed.is_some_and(|fixed| index >= fixed));
            Ok(match types.abi {
                Abi::SystemV | Abi::AppleIntel => free.by_system_v(&shape),
                Abi::Aapcs | Abi::AppleArm => free.by_arm(&shape, is_variable),
                Abi::Microsoft => free.by_microsoft(&shape, fixed.is_some()),
                Abi::RiscV => free.by_riscv(&shape, is_variable),
            })
        };
        let arguments = arguments.iter().enumerate().map(route).collect::<Result<_, _>>()?;
        Ok(Plan { arguments, result, stack_words: free.stack.next_multiple_of(16) / 8 })
    }
}

/// What the conventions ask about a value.
struct Shape {
    passing: Passing,
    /// A scalar has been extended to a word, and this is that word's size.
    size: usize,
    scalar: Option<Scalar>,
    /// Whether it is aligned to 16 bytes.
    is_wide: bool,
}

impl Shape {
    fn of(types: &Types, ty: TypeId) -> Result<Shape, TypeId> {
        let is_wide = match types.kind(ty) {
            Kind::Record(id) if types.abi == Abi::Aapcs => types.record(id).member_alignment >= 16,
            Kind::Record(id) => types.record(id).alignment >= 16,
            _ => false,
        };
        let scalar = types.scalar(ty);
        let (passing, size) = match scalar.map(|scalar| if scalar.is_float() { Scalar::F64 } else { Scalar::U64 }) {
            Some(scalar) => (Passing::Like(vec![Part { scalar, offset: 0 }]), 8),
            None => classify(types, ty).zip(types.size(ty)).ok_or(ty)?,
        };
        Ok(Shape { passing, size: size as usize, scalar, is_wide })
    }

    /// Its first float.
    fn float(&self) -> Option<Scalar> {
        let Passing::Like(parts) = &self.passing else { return None };
        parts.iter().map(|part| part.scalar).find(|scalar| scalar.is_float())
    }

    fn piece(&self, word: usize, Part { scalar, offset }: Part) -> Piece {
        let upper_half = match self.scalar.unwrap_or(scalar) {
            Scalar::U32 => UpperHalf::Sign,
            Scalar::F32 => UpperHalf::Ones,
            _ => UpperHalf::Unchanged,
        };
        Piece { word, offset: offset as usize, size: scalar.size().min(self.size - offset as usize), upper_half }
    }

    fn word_piece(&self, word: usize, offset: usize) -> Piece {
        self.piece(word, Part { scalar: Scalar::U64, offset: offset as u32 })
    }
}

/// What no value has taken yet.
struct Free {
    abi: Abi,
    integers: Range<usize>,
    floats: Range<usize>,
    /// In bytes.
    stack: usize,
}

impl Free {
    fn all(abi: Abi) -> Free {
        Free { abi, integers: 0..integer_registers(abi), floats: FIRST_FLOAT..RESULT_ADDRESS, stack: 0 }
    }

    fn by_system_v(&mut self, shape: &Shape) -> Route {
        self.registers(shape).unwrap_or_else(|| self.on_stack(shape))
    }

    fn by_arm(&mut self, shape: &Shape, is_variable: bool) -> Route {
        let (is_apple, float) = (self.abi.is_apple(), shape.float());
        if is_apple && is_variable {
            (self.integers, self.floats) = (0..0, 0..0);
        }
        if shape.passing == Passing::Memory {
            return Route::Address(self.word());
        }
        if shape.is_wide && float.is_none() && !is_apple {
            self.integers.start = self.integers.start.next_multiple_of(2);
        }
        if let Some(route) = self.registers(shape) {
            return route;
        }
        // No later value takes the registers that were too few for this one.
        *(if float.is_some() { &mut self.floats } else { &mut self.integers }) = 0..0;
        // Apple gives a scalar, or a row of floats, no more room than it needs.
        let Some(unit) = shape.scalar.or(float).filter(|_| is_apple) else { return self.on_stack(shape) };
        let size = shape.scalar.map_or(shape.size, Scalar::size);
        Route::Stack { offset: self.bytes(size, if is_variable { 8 } else { unit.size() }), size }
    }

    /// Each value takes one word, and its position decides which. A variadic function may look for a float in either.
    fn by_microsoft(&mut self, shape: &Shape, is_variadic: bool) -> Route {
        let word = self.word();
        if shape.passing == Passing::Memory {
            return Route::Address(word);
        }
        let float_word = (shape.float().is_some() && word < FIRST_FLOAT).then_some(FIRST_FLOAT + word);
        let words = float_word.into_iter().chain((float_word.is_none() || is_variadic).then_some(word));
        Route::Words(words.map(|word| shape.word_piece(word, 0)).collect())
    }

    /// What finds no float registers goes as integers do, which may leave half of it on the stack.
    fn by_riscv(&mut self, shape: &Shape, is_variable: bool) -> Route {
        if let Some(route) = (shape.float().is_some() && !is_variable).then(|| self.registers(shape)).flatten() {
            return route;
        }
        if Passing::in_words(shape.size as u32) == Passing::Memory {
            return Route::Address(self.word());
        }
        if shape.is_wide && is_variable {
            self.integers.start = self.integers.start.next_multiple_of(2);
        }
        if shape.is_wide && self.integers.is_empty() {
            return self.on_stack(shape);
        }
        Route::Words((0..shape.size).step_by(8).map(|offset| shape.word_piece(self.word(), offset)).collect())
    }

    /// A value takes a register for each part, or none at all.
    fn registers(&mut self, shape: &Shape) -> Option<Route> {
        let Passing::Like(parts) = &shape.passing else { return None };
        let (mut integers, mut floats) = (self.integers.clone(), self.floats.clone());
        let place = |&part: &Part| {
            Some(shape.piece(if part.scalar.is_float() { floats.next() } else { integers.next() }?, part))
        };
        let pieces = parts.iter().map(place).collect::<Option<_>>()?;
        (self.integers, self.floats) = (integers, floats);
        Some(Route::Words(pieces))
    }

    /// An integer register, or else a word of the stack.
    fn word(&mut self) -> usize {
        self.integers.next().unwrap_or_else(|| REGISTER_WORDS + self.bytes(8, 8) / 8)
    }

    fn on_stack(&mut self, shape: &Shape) -> Route {
        let offset = self.bytes(shape.size.next_multiple_of(8), if shape.is_wide { 16 } else { 8 });
        Route::Stack { offset, size: shape.size }
    }

    fn bytes(&mut self, size: usize, alignment: usize) -> usize {
        let offset = self.stack.next_multiple_of(alignment);
        self.stack = offset + size;
        offset
    }
}
