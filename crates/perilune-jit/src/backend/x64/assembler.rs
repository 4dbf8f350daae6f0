//! The encoding of instructions. It picks the shortest operands, which a macro assembler cannot do for registers and
//! offsets that are chosen at run time.

use super::IS_MICROSOFT;
use super::unwinding::Framed;
use crate::ir::Width;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Label(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Register(u8),
    Memory {
        base: u8,
        index: Option<(u8, u8)>,
        offset: i32,
    },
    /// A word in the pool after the code.
    Constant(u64),
}

impl Operand {
    pub fn at(base: u8, offset: i32) -> Operand {
        Operand::Memory { base, index: None, offset }
    }

    pub fn uses(self, register: u8) -> bool {
        match self {
            Operand::Register(own) => own == register,
            Operand::Memory { base, index, .. } => base == register || index.is_some_and(|index| index.0 == register),
            Operand::Constant(_) => false,
        }
    }
}

/// Condition codes, as the processor numbers them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flag {
    Below = 2,
    AboveEq,
    Equal,
    NotEqual,
    BelowEq,
    Above,
    Sign,
    Parity = 10,
    Less = 12,
    GreaterEq,
    LessEq,
    Greater,
}

/// The instructions that share one encoding, by their number in it.
#[derive(Clone, Copy)]
pub enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

/// The fields of an instruction in the VEX encoding.
#[derive(Clone, Copy)]
pub struct Vex {
    /// None, `66`, `F3` or `F2`, from 0.
    prefix: u8,
    /// `0F`, `0F 38` or `0F 3A`, from 1.
    map: u8,
    opcode: u8,
    is_wide: bool,
    is_long: bool,
}

impl Vex {
    pub const fn new(prefix: u8, map: u8, opcode: u8, is_wide: bool) -> Vex {
        Vex { prefix, map, opcode, is_wide, is_long: false }
    }

    /// On one double.
    pub const fn scalar(opcode: u8) -> Vex {
        Vex::new(3, 1, opcode, false)
    }

    /// On four doubles.
    pub const fn packed(map: u8, opcode: u8) -> Vex {
        Vex { is_long: true, ..Vex::new(1, map, opcode, false) }
    }
}

#[derive(Default)]
pub struct Assembler {
    bytes: Vec<u8>,
    labels: Vec<Option<u32>>,
    /// The 32-bit displacements still to be filled in.
    jumps: Vec<(u32, Label)>,
    pool: Vec<u64>,
    pool_uses: Vec<(u32, u32)>,
    pub framed: Framed,
}

/// The top bits of the numbers of the register, the index and the base.
#[inline]
fn extension_bits(register: u8, operand: Operand) -> u8 {
    let (index_bit, base_bit) = match operand {
        Operand::Register(other) => (0, other >> 3),
        Operand::Memory { base, index, .. } => (index.map_or(0, |index| index.0 >> 3), base >> 3),
        Operand::Constant(_) => (0, 0),
    };
    (register >> 3) << 2 | index_bit << 1 | base_bit
}

impl Assembler {
    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    pub fn position(&self) -> usize {
        self.bytes.len()
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0 as usize] = Some(self.bytes.len() as u32);
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn align(&mut self, boundary: usize) {
        const NOPS: [&[u8]; 8] = [
            &[0x90],
            &[0x66, 0x90],
            &[0x0F, 0x1F, 0],
            &[0x0F, 0x1F, 0x40, 0],
            &[0x0F, 0x1F, 0x44, 0, 0],
            &[0x66, 0x0F, 0x1F, 0x44, 0, 0],
            &[0x0F, 0x1F, 0x80, 0, 0, 0, 0],
            &[0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0],
        ];
        while let missing @ 1.. = self.bytes.len().next_multiple_of(boundary) - self.bytes.len() {
            self.raw(NOPS[missing.min(8) - 1]);
        }
    }

    /// An instruction with a ModRM byte. No immediate may follow a pool operand.
    #[inline]
    pub fn encode(&mut self, prefix: Option<u8>, width: Width, opcode: &[u8], register: u8, operand: Operand) {
        self.bytes.extend(prefix.or((width == Width::Short).then_some(0x66)));
        let rex = u8::from(width == Width::Word) << 3 | extension_bits(register, operand);
        // Without a prefix, the byte registers 4 to 7 would be the upper halves of the first four.
        if rex != 0 || (width == Width::Byte && (register >= 4 || matches!(operand, Operand::Register(4..)))) {
            self.bytes.push(0x40 | rex);
        }
        opcode.iter().for_each(|&byte| self.bytes.push(byte));
        self.operands(register, operand);
    }

    /// An instruction whose result need not overwrite its first operand. One that has no such operand is given zero.
    pub fn vex(&mut self, Vex { prefix, map, opcode, is_wide, is_long }: Vex, result: u8, first: u8, second: Operand) {
        let (inverted, last) =
            (!extension_bits(result, second) << 5, !first << 3 & 0x78 | u8::from(is_long) << 2 | prefix);
        match inverted & 0x60 {
            0x60 if map == 1 && !is_wide => self.raw(&[0xC5, inverted & 0x80 | last, opcode]),
            _ => self.raw(&[0xC4, inverted | map, u8::from(is_wide) << 7 | last, opcode]),
        }
        self.operands(result, second);
    }

    #[inline]
    fn operands(&mut self, register: u8, operand: Operand) {
        let register = (register & 7) << 3;
        match operand {
            Operand::Register(other) => self.bytes.push(0xC0 | register | other & 7),
            Operand::Memory { base, index, offset } => {
                let mode = match i8::try_from(offset) {
                    Ok(0) if base & 7 != 5 => 0,
                    Ok(_) => 0x40,
                    Err(_) => 0x80,
                };
                match index {
                    Some((index, shift)) => self.raw(&[mode | register | 4, shift << 6 | (index & 7) << 3 | base & 7]),
                    None if base & 7 == 4 => self.raw(&[mode | register | 4, 0x24]),
                    None => self.bytes.push(mode | register | base & 7),
                }
                match mode {
                    0x40 => self.bytes.push(offset as u8),
                    0x80 => self.raw(&offset.to_le_bytes()),
                    _ => {}
                }
            }
            Operand::Constant(word) => {
                let index = self.pool.iter().rev().take(64).position(|&other| other == word).unwrap_or_else(|| {
                    self.pool.push(word);
                    0
                });
                self.pool_uses.push((self.bytes.len() as u32 + 1, (self.pool.len() - 1 - index) as u32));
                self.raw(&[register | 5, 0, 0, 0, 0]);
            }
        }
    }

    /// A 64-bit integer instruction.
    pub fn wide(&mut self, opcode: &[u8], register: u8, operand: Operand) {
        self.encode(None, Width::Word, opcode, register, operand);
    }

    /// A scalar or packed instruction on doubles.
    pub fn sse(&mut self, prefix: u8, opcode: u8, register: u8, operand: Operand) {
        self.encode(Some(prefix), Width::Half, &[0x0F, opcode], register, operand);
    }

    pub fn load(&mut self, width: Width, register: u8, operand: Operand) {
        match width {
            Width::Byte => self.encode(None, Width::Half, &[0x0F, 0xB6], register, operand),
            Width::Short => self.encode(None, Width::Half, &[0x0F, 0xB7], register, operand),
            _ if width == Width::Word && operand == Operand::Register(register) => {}
            _ => self.encode(None, width, &[0x8B], register, operand),
        }
    }

    pub fn store(&mut self, width: Width, operand: Operand, register: u8) {
        self.encode(None, width, &[if width == Width::Byte { 0x88 } else { 0x89 }], register, operand);
    }

    pub fn store_immediate(&mut self, width: Width, operand: Operand, value: i32) {
        self.encode(None, width, &[if width == Width::Byte { 0xC6 } else { 0xC7 }], 0, operand);
        self.immediate(width, value);
    }

    fn immediate(&mut self, width: Width, value: i32) {
        self.raw(&value.to_le_bytes()[..[1, 2, 4, 4][width as usize]]);
    }

    /// Leaves the flags alone.
    pub fn load_immediate(&mut self, register: u8, value: i64) {
        if let Ok(value) = u32::try_from(value) {
            self.bytes.extend((register >= 8).then_some(0x41));
            self.bytes.push(0xB8 | register & 7);
            self.raw(&value.to_le_bytes());
        } else if let Ok(value) = i32::try_from(value) {
            self.store_immediate(Width::Word, Operand::Register(register), value);
        } else {
            self.raw(&[0x48 | register >> 3, 0xB8 | register & 7]);
            self.raw(&value.to_le_bytes());
        }
    }

    pub fn lea(&mut self, register: u8, operand: Operand) {
        self.wide(&[0x8D], register, operand);
    }

    pub fn alu(&mut self, alu: Alu, register: u8, operand: Operand) {
        self.wide(&[(alu as u8) << 3 | 3], register, operand);
    }

    pub fn alu_immediate(&mut self, alu: Alu, width: Width, operand: Operand, value: i32) {
        let is_short = width == Width::Byte || i8::try_from(value).is_ok();
        let opcode = if width == Width::Byte {
            0x80
        } else if is_short {
            0x83
        } else {
            0x81
        };
        self.encode(None, width, &[opcode], alu as u8, operand);
        self.immediate(if is_short { Width::Byte } else { width }, value);
    }

    pub fn test_immediate(&mut self, width: Width, operand: Operand, value: i32) {
        self.encode(None, width, &[if width == Width::Byte { 0xF6 } else { 0xF7 }], 0, operand);
        self.immediate(width, value);
    }

    pub fn call(&mut self, target: Operand) {
        self.encode(None, Width::Half, &[0xFF], 2, target);
    }

    pub fn call_label(&mut self, label: Label) {
        self.towards(&[0xE8], label);
    }

    /// Into one of the first eight registers.
    pub fn load_address(&mut self, register: u8, label: Label) {
        self.towards(&[0x48, 0x8D, register << 3 | 5], label);
    }

    pub fn jump_indirect(&mut self, target: Operand) {
        // The prefix tells Windows' unwinder that the jump leaves the function.
        self.encode(None, if IS_MICROSOFT { Width::Word } else { Width::Half }, &[0xFF], 4, target);
    }

    pub fn jump(&mut self, label: Label) {
        self.jump_with(0xEB, &[0xE9], label);
    }

    pub fn jump_if(&mut self, flag: Flag, label: Label) {
        self.jump_with(0x70 | flag as u8, &[0x0F, 0x80 | flag as u8], label);
    }

    fn jump_with(&mut self, short: u8, near: &[u8], label: Label) {
        let distance = self.labels[label.0 as usize].map(|target| i64::from(target) - self.bytes.len() as i64 - 2);
        if let Some(distance) = distance.and_then(|distance| i8::try_from(distance).ok()) {
            return self.raw(&[short, distance as u8]);
        }
        self.towards(near, label);
    }

    /// An instruction that ends in a 32-bit displacement.
    fn towards(&mut self, start: &[u8], label: Label) {
        self.raw(start);
        self.jumps.push((self.bytes.len() as u32, label));
        self.raw(&[0; 4]);
    }

    /// The code followed by its pool, and the size of the code.
    pub fn finish(mut self) -> (Vec<u8>, usize) {
        let code_size = self.bytes.len();
        self.align(8);
        let pool = self.bytes.len() as u32;
        self.bytes.extend(self.pool.iter().flat_map(|word| word.to_le_bytes()));
        let jumps =
            self.jumps.iter().map(|&(at, label)| (at, self.labels[label.0 as usize].expect("every label is bound")));
        for (at, target) in jumps.chain(self.pool_uses.iter().map(|&(at, index)| (at, pool + index * 8))) {
            self.bytes[at as usize..][..4].copy_from_slice(&target.wrapping_sub(at + 4).to_le_bytes());
        }
        if IS_MICROSOFT {
            self.framed.describe(&mut self.bytes);
        }
        (self.bytes, code_size)
    }
}
