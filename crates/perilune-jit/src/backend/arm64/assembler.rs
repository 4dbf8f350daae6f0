//! The encoding of instructions. Constants and offsets may have any size: one that does not fit in its instruction
//! goes through `x17`, which nothing else uses.

use super::{SP, ZERO};
use crate::ir::Width;
use hashbrown::HashMap;

const X17: u8 = 17;
const NOP: u32 = 0xD503_201F;
/// Makes a branch a call.
const LINKS: u32 = 1 << 31;
const BRANCH: u32 = 0x1400_0000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);

/// Condition codes, as the processor numbers them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flag {
    Equal,
    NotEqual,
    AboveEq,
    Below,
    Negative,
    NotNegative,
    Above = 8,
    BelowEq,
    GreaterEq,
    Less,
    Greater,
    LessEq,
}

/// Instructions with a result and two operands, all in registers.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Binary {
    Add = 0x8B00_0000,
    Sub = 0xCB00_0000,
    SubSettingFlags = 0xEB00_0000,
    /// The first operand may be the stack pointer.
    SubFromStackSettingFlags = 0xEB20_6000,
    And = 0x8A00_0000,
    Or = 0xAA00_0000,
    Xor = 0xCA00_0000,
    AndSettingFlags = 0xEA00_0000,
    Mul = 0x9B00_7C00,
    MulHigh = 0x9BC0_7C00,
    UnsignedDiv = 0x9AC0_0800,
    Shl = 0x9AC0_2000,
    Shr = 0x9AC0_2400,
    Sar = 0x9AC0_2800,
    RotateRight32 = 0x1AC0_2C00,
    RotateRight = 0x9AC0_2C00,
    // On two doubles.
    VectorAdd = 0x4E60_D400,
    VectorSub = 0x4EE0_D400,
    VectorMul = 0x6E60_DC00,
    VectorDiv = 0x6E60_FC00,
    FloatAdd = 0x1E60_2800,
    FloatSub = 0x1E60_3800,
    FloatMul = 0x1E60_0800,
    FloatDiv = 0x1E60_1800,
    /// Its result is only the flags, and is given as register zero.
    FloatCompare = 0x1E60_2000,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Unary {
    FloatMove = 0x1E60_4000,
    FloatAbs = 0x1E60_C000,
    FloatNeg = 0x1E61_4000,
    Sqrt = 0x1E61_C000,
    ToSingle = 0x1E62_4000,
    FromSingle = 0x1E22_C000,
    Ceil = 0x1E64_C000,
    Floor = 0x1E65_4000,
    IntToFloat = 0x9E62_0000,
    FloatToInt = 0x9E78_0000,
    FloatToBits = 0x9E66_0000,
    FloatFromBits = 0x9E67_0000,
    SignExtend32 = 0x9340_7C00,
    SwapBytes = 0xDAC0_0C00,
    /// The first double into both halves.
    VectorSpread = 0x4E08_0400,
    VectorSqrt = 0x6EE1_F800,
    /// Of two doubles, at the address in the operand.
    VectorLoad = 0x3DC0_0000,
    VectorStore = 0x3D80_0000,
}

#[derive(Clone, Copy)]
pub enum Memory {
    At(u8, i32),
    /// A base and an index, and whether the index counts in units of the access.
    Indexed(u8, u8, bool),
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Access {
    Store = 0x3800_0000,
    Load = 0x3840_0000,
    StoreFloat = 0x3C00_0000,
    LoadFloat = 0x3C40_0000,
}

/// How far an index is shifted to count in units of this width.
pub fn scale(width: Width) -> u8 {
    match width {
        Width::Byte => 0,
        Width::Short => 1,
        Width::Half => 2,
        Width::Word => 3,
    }
}

/// The fields for a constant of a logical instruction, which must be a rotated run of ones, repeated.
fn bit_pattern(value: u64) -> Option<u32> {
    let size = [2, 4, 8, 16, 32].into_iter().find(|&size| value.rotate_right(size) == value).unwrap_or(64);
    // Turned so that a run starts at the lowest bit.
    let rotation = (value & !value.rotate_left(1)).trailing_zeros();
    let ones = value.rotate_right(rotation).trailing_ones();
    let is_one_run = value != 0 && value != u64::MAX && ones * (64 / size) == value.count_ones();
    let length = (!(size * 2 - 1) | ones.wrapping_sub(1)) & 63;
    is_one_run.then(|| u32::from(size == 64) << 22 | ((size - rotation) % size) << 16 | length << 10)
}

/// The fields for a constant of a sum: twelve bits, perhaps shifted by twelve.
fn small_constant(value: u64) -> Option<u32> {
    match value {
        0..0x1000 => Some((value as u32) << 10),
        _ => (value & !0xFF_F000 == 0).then_some(1 << 22 | (value as u32) >> 2),
    }
}

#[derive(Default)]
pub struct Assembler {
    words: Vec<u32>,
    labels: Vec<Option<usize>>,
    /// The instructions whose displacements are still to be filled in.
    uses: Vec<(usize, Label)>,
    pool: Vec<(u64, Label)>,
    pooled: HashMap<u64, Label>,
}

impl Assembler {
    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn position(&self) -> usize {
        self.words.len() * 4
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.words.len());
    }

    pub fn align(&mut self, boundary: usize) {
        self.words.resize(self.words.len().next_multiple_of(boundary / 4), NOP);
    }

    fn emit(&mut self, bits: u32, result: u8, operand: u8) {
        self.words.push(bits | u32::from(operand) << 5 | u32::from(result));
    }

    fn emit_towards(&mut self, bits: u32, register: u8, label: Label) {
        self.uses.push((self.words.len(), label));
        self.emit(bits, register, 0);
    }

    pub fn unary(&mut self, op: Unary, result: u8, operand: u8) {
        self.emit(op as u32, result, operand);
    }

    pub fn binary(&mut self, op: Binary, result: u8, left: u8, right: u8) {
        self.emit(op as u32 | u32::from(right) << 16, result, left);
    }

    pub fn subtract_product(&mut self, result: u8, [left, right, minuend]: [u8; 3]) {
        self.emit(0x1F40_8000 | u32::from(right) << 16 | u32::from(minuend) << 10, result, left);
    }

    pub fn add_shifted(&mut self, result: u8, left: u8, right: u8, shift: u8) {
        self.emit(Binary::Add as u32 | u32::from(right) << 16 | u32::from(shift) << 10, result, left);
    }

    /// An operation on integers whose right operand is a constant.
    pub fn binary_immediate(&mut self, op: Binary, result: u8, left: u8, value: i64) {
        const SUBTRACTS: u32 = 1 << 30;
        let (variant, count) = (op as u32 & 0xE000_0000, value as u32 & 63);
        let bits = match op {
            Binary::Add | Binary::Sub | Binary::SubSettingFlags => small_constant(value.unsigned_abs())
                .map(|fields| (variant ^ if value < 0 { SUBTRACTS } else { 0 }) | 0x1100_0000 | fields),
            Binary::And | Binary::Or | Binary::Xor | Binary::AndSettingFlags => {
                bit_pattern(value as u64).map(|fields| variant | 0x1200_0000 | fields)
            }
            Binary::Shl => Some(0xD340_0000 | ((64 - count) % 64) << 16 | (63 - count) << 10),
            Binary::Shr => Some(0xD340_FC00 | count << 16),
            Binary::Sar => Some(0x9340_FC00 | count << 16),
            _ => None,
        };
        if let Some(bits) = bits {
            return self.emit(bits, result, left);
        }
        self.load_immediate(X17, value);
        self.binary(op, result, left, X17);
    }

    /// Adds less than 2^24 to a register, which may be the stack pointer.
    pub fn adjust(&mut self, register: u8, by: i32) {
        debug_assert!(register != SP || by.unsigned_abs() < 1 << 24);
        for part in [by - by % 0x1000, by % 0x1000].into_iter().filter(|&part| part != 0) {
            self.binary_immediate(Binary::Add, register, register, part.into());
        }
    }

    pub fn copy(&mut self, to: u8, from: u8) {
        if to != from {
            self.binary(Binary::Or, to, ZERO, from);
        }
    }

    pub fn select(&mut self, flag: Flag, result: u8, yes: u8, no: u8) {
        self.emit(0x9A80_0000 | u32::from(no) << 16 | (flag as u32) << 12, result, yes);
    }

    /// Takes at most two instructions, and leaves the flags alone.
    pub fn load_immediate(&mut self, register: u8, value: i64) {
        const MOVE_INVERTED: u32 = 0x9280_0000;
        const MOVE: u32 = 0xD280_0000;
        const INSERT: u32 = 0xF280_0000;
        let piece = |index: u32| (value >> (index * 16)) as u16;
        let fields = |index: u32, piece: u16| index << 21 | u32::from(piece) << 5;
        let (background, start) = if value < 0 { (u16::MAX, MOVE_INVERTED) } else { (0, MOVE) };
        let mut needed = (0..4).filter(|&index| piece(index) != background);
        let (first, second) = (needed.next().unwrap_or(0), needed.next());
        if let Some(pattern) = second.and_then(|_| bit_pattern(value as u64)) {
            self.emit(0xB200_0000 | pattern, register, ZERO);
        } else if needed.next().is_some() {
            self.load_pooled(0x5800_0000, register, value as u64);
        } else {
            self.emit(start | fields(first, piece(first) ^ background), register, 0);
            second.inspect(|&index| self.emit(INSERT | fields(index, piece(index)), register, 0));
        }
    }

    pub fn load_float_immediate(&mut self, register: u8, bits: u64) {
        match bits {
            0 => self.unary(Unary::FloatFromBits, register, ZERO),
            _ => self.load_pooled(0x5C00_0000, register, bits),
        }
    }

    fn load_pooled(&mut self, bits: u32, register: u8, value: u64) {
        let label = self.pooled.get(&value).copied().unwrap_or_else(|| {
            let label = self.label();
            self.pool.push((value, label));
            self.pooled.insert(value, label);
            label
        });
        self.emit_towards(bits, register, label);
    }

    pub fn access(&mut self, access: Access, width: Width, register: u8, memory: Memory) {
        let scale = scale(width);
        let bits = access as u32 | u32::from(scale) << 30;
        match memory {
            Memory::At(base, offset) if offset % (1 << scale) == 0 && (0..0x1000).contains(&(offset >> scale)) => {
                self.emit(bits | 1 << 24 | (offset as u32 >> scale) << 10, register, base);
            }
            Memory::At(base, offset @ -256..256) => self.emit(bits | (offset as u32 & 0x1FF) << 12, register, base),
            Memory::At(base, offset) => {
                self.load_immediate(X17, offset.into());
                self.access(access, width, register, Memory::Indexed(base, X17, false));
            }
            Memory::Indexed(base, index, is_scaled) => {
                self.emit(bits | 0x0020_6800 | u32::from(index) << 16 | u32::from(is_scaled) << 12, register, base);
            }
        }
    }

    pub fn load(&mut self, register: u8, base: u8, offset: i32) {
        self.access(Access::Load, Width::Word, register, Memory::At(base, offset));
    }

    pub fn store(&mut self, register: u8, base: u8, offset: i32) {
        self.access(Access::Store, Width::Word, register, Memory::At(base, offset));
    }

    pub fn call(&mut self, register: u8) {
        self.emit(0xD63F_0000, 0, register);
    }

    pub fn call_label(&mut self, label: Label) {
        self.emit_towards(BRANCH | LINKS, 0, label);
    }

    pub fn load_address(&mut self, register: u8, label: Label) {
        self.emit_towards(0x1000_0000, register, label);
    }

    pub fn jump_indirect(&mut self, register: u8) {
        self.emit(0xD61F_0000, 0, register);
    }

    pub fn return_through(&mut self, register: u8) {
        self.emit(0xD65F_0000, 0, register);
    }

    pub fn jump(&mut self, label: Label) {
        self.emit_towards(BRANCH, 0, label);
    }

    pub fn jump_if(&mut self, flag: Flag, label: Label) {
        self.emit_towards(0x5400_0000, flag as u8, label);
    }

    /// Jumps if whether the register is zero is as `is_zero` says.
    pub fn jump_on_zero(&mut self, is_zero: bool, register: u8, label: Label) {
        self.emit_towards(if is_zero { 0xB400_0000 } else { 0xB500_0000 }, register, label);
    }

    /// The code followed by its pool, and the size of the code. It is of no use from `MAX_CODE_SIZE` bytes on.
    pub fn finish(mut self) -> (Vec<u8>, usize) {
        let code_size = self.position();
        self.align(8);
        for (value, label) in std::mem::take(&mut self.pool) {
            self.bind(label);
            self.words.extend([value as u32, (value >> 32) as u32]);
        }
        for &(at, label) in &self.uses {
            let distance = self.labels[label.0 as usize].expect("every label is bound").wrapping_sub(at) as u32;
            self.words[at] |=
                if self.words[at] & !LINKS == BRANCH { distance & 0x3FF_FFFF } else { (distance & 0x7_FFFF) << 5 };
        }
        (self.words.iter().flat_map(|word| word.to_le_bytes()).collect(), code_size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::IntOp;
    use crate::memory::CodeMemory;

    /// Has the processor say what the instructions do to `x0`.
    fn run(memory: &mut CodeMemory, argument: i64, write: impl FnOnce(&mut Assembler)) -> i64 {
        let mut asm = Assembler::default();
        write(&mut asm);
        asm.return_through(super::super::LINK);
        let code = memory.install(&asm.finish().0).unwrap();
        // SAFETY: the code is a function that touches only `x0`, `x17` and the flags.
        let result = unsafe { std::mem::transmute::<usize, extern "C" fn(i64) -> i64>(code.start)(argument) };
        memory.release(code);
        result
    }

    #[test]
    fn constants_of_every_form_have_their_values() {
        const ARGUMENT: i64 = -0x1234_5678_9ABC_DEF1;
        let seeds = [0, 1, 5, 0xFFF, 0x1001, 0xFFFF_FFFF, 0x5555_5555_5555_5555, 0x0F00_0F00_0F00_0F00, ARGUMENT];
        let turned = seeds.into_iter().flat_map(|seed| [0, 1, 12, 16, 31, 40, 63].map(|by| seed.rotate_left(by)));
        let memory = &mut CodeMemory::default();
        for value in turned.flat_map(|value| [value, !value, value.wrapping_neg()]) {
            assert_eq!(run(memory, 0, |asm| asm.load_immediate(0, value)), value);
            for op in [IntOp::Add, IntOp::Sub, IntOp::And, IntOp::Or, IntOp::Xor, IntOp::Shl, IntOp::Shr, IntOp::Sar] {
                let result = run(memory, ARGUMENT, |asm| asm.binary_immediate(op.into(), 0, 0, value));
                assert_eq!(result, op.apply(ARGUMENT, value), "{op:?} {value:#x}");
            }
        }
    }

    #[test]
    fn a_conditional_branch_crosses_the_largest_code() {
        let result = run(&mut CodeMemory::default(), 0, |asm| {
            let end = asm.label();
            asm.jump_on_zero(true, 0, end);
            while asm.position() < super::super::MAX_CODE_SIZE - 16 {
                asm.adjust(0, 1);
            }
            asm.bind(end);
        });
        assert_eq!(result, 0);
    }
}
