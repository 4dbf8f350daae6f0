//! What the VM and the JIT know of the FFI's values. They are userdata, but may equal a value of any type, and may be
//! numbers. Each C type has a metatable of its own, by which [`CRules`] says how to compile an operation.

use crate::object::UserdataLayout;
use crate::watch::WatchKey;
use crate::{Str, Table, Value, Vm};
use perilune_bytecode::number::Number;

/// The field of a C type's metatable that holds its metatype, once it has one.
pub const METATYPE_FIELD: &str = "__metatype";

/// How a value that fits a register lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Scalar {
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F32 | Scalar::F64)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    #[inline]
    pub fn size(self) -> usize {
        [1, 1, 2, 2, 4, 4, 8, 8, 4, 8][self as usize]
    }

    /// Extends the low bits of `word` as this type does. The bits of a float stay as they are.
    #[inline]
    pub fn extend(self, word: u64) -> u64 {
        match self {
            Scalar::I8 => word as i8 as u64,
            Scalar::U8 => word as u8 as u64,
            Scalar::I16 => word as i16 as u64,
            Scalar::U16 => word as u16 as u64,
            Scalar::I32 => word as i32 as u64,
            Scalar::U32 | Scalar::F32 => word as u32 as u64,
            Scalar::I64 | Scalar::U64 | Scalar::F64 => word,
        }
    }
}

/// The place of a bit field, counted from the lowest bit of the byte at its offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    /// Less than 8.
    pub shift: u8,
    pub width: u8,
}

impl Bits {
    /// How many bytes the field touches.
    pub fn span(self) -> usize {
        usize::from(self.shift + self.width).div_ceil(8)
    }
}

/// Names a C type to the rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CType(pub u32);

/// How C data leads to the memory that it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// That is its own bytes.
    Inline,
    /// Its bytes are the address.
    Indirect,
}

/// What a scalar is to Lua, when it is read.
#[derive(Clone, Copy)]
pub enum Reading {
    Number,
    Boolean,
    Boxed(UserdataLayout),
}

/// What a scalar takes from Lua, when it is written.
#[derive(Clone, Copy)]
pub enum Writing {
    Number,
    Boolean,
    /// A pointer to this type.
    Pointer(CType),
}

#[derive(Clone, Copy)]
pub struct CScalar {
    pub scalar: Scalar,
    pub reading: Reading,
    pub writing: Writing,
}

#[derive(Clone, Copy)]
pub enum Content {
    Scalar(CScalar),
    BitField(CScalar, Bits),
    /// It is read as a reference.
    Aggregate(UserdataLayout),
}

/// A field or an element.
#[derive(Clone, Copy)]
pub struct Part {
    pub storage: Storage,
    pub offset: u32,
    /// What an index is multiplied by.
    pub stride: u32,
    pub content: Content,
    pub is_constant: bool,
    pub is_volatile: bool,
}

pub enum Selection {
    Part(Part),
    Constant(i64),
    /// C has nothing for the key, so the metatype decides.
    Unknown,
}

/// What C data is to an operator.
#[derive(Clone, Copy)]
pub enum COperand {
    Number(Scalar),
    /// A pointer, array or function. If it can be added to, `step` is the size of its target and the kind of the sum.
    Pointer {
        storage: Storage,
        target: CType,
        step: Option<(u32, UserdataLayout)>,
    },
    Record,
    /// A ctype.
    Type,
}

/// A C function whose arguments and result are all scalars in registers. Its C data holds its address.
pub struct CSignature {
    pub parameters: Vec<CScalar>,
    pub result: Option<CScalar>,
    pub is_variadic: bool,
}

/// How to make a small object from a list of values.
pub struct Recipe {
    pub layout: UserdataLayout,
    /// The offsets and types that the values go to, as far as they are scalars.
    pub parts: Vec<(u32, CScalar)>,
    /// Whether a lone value goes to all of them.
    pub repeats: bool,
    /// What the object is as the result of a cast.
    pub scalar: Option<CScalar>,
    /// Whether its metatype can give it a finalizer.
    pub is_record: bool,
}

/// The functions of `ffi` that compiled code knows, and the metamethods that apply C's rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CIntrinsic {
    New,
    Cast,
    IsType,
    SizeOf,
    Metamethod,
}

/// The FFI's answers to the JIT. They never change. `None` leaves an operation to the FFI's natives.
pub trait CRules: Sync {
    /// See [`Vm::c_data_number`].
    fn to_number(&self, vm: &mut Vm, value: Value, wrap: bool) -> Option<Number>;

    /// The type of the C data that have this metatable.
    fn type_of(&self, vm: &mut Vm, metatable: Table) -> Option<CType>;

    /// The type that a text has been read as before.
    fn type_named(&self, vm: &mut Vm, text: Str) -> Option<CType>;

    fn operand(&self, vm: &mut Vm, metatable: Table) -> Option<COperand>;

    /// What a name selects, or else an index.
    fn select(&self, vm: &mut Vm, metatable: Table, name: Option<Str>) -> Option<Selection>;

    /// How C data converts to a pointer to `target`, or in a cast to any pointer.
    fn pointer_from(&self, vm: &mut Vm, metatable: Table, target: Option<CType>) -> Option<Storage>;

    fn takes_strings(&self, vm: &mut Vm, target: CType) -> bool;

    /// Whether pointers to these can be ordered and subtracted.
    fn are_comparable(&self, vm: &mut Vm, targets: [CType; 2]) -> bool;

    fn signature(&self, vm: &mut Vm, metatable: Table) -> Option<CSignature>;

    fn recipe(&self, vm: &mut Vm, ty: CType) -> Option<Recipe>;

    fn wide_integer(&self, vm: &mut Vm, signed: bool) -> Option<UserdataLayout>;

    fn is_instance(&self, vm: &mut Vm, ty: CType, of: CType) -> bool;

    fn size_of(&self, vm: &mut Vm, ty: CType) -> Option<u32>;
}

impl Value {
    #[inline]
    pub fn is_c_data(self) -> bool {
        self.as_userdata().is_some_and(|userdata| userdata.c_type != 0)
    }
}

impl Vm {
    /// Precedes the first C data. Until then, values of different types are never equal.
    pub fn enable_c_data(&mut self, rules: &'static dyn CRules) {
        self.fire_watch(WatchKey::NoCData);
        self.c_rules = Some(rules);
    }

    pub fn c_rules(&self) -> Option<&'static dyn CRules> {
        self.c_rules
    }

    pub fn has_c_data(&self) -> bool {
        self.c_rules.is_some()
    }

    /// The number that C data holds. With `wrap`, a large `uint64_t` is the integer of the same bits, not a float.
    pub fn c_data_number(&mut self, value: Value, wrap: bool) -> Option<Number> {
        self.c_rules.filter(|_| value.is_c_data())?.to_number(self, value, wrap)
    }
}
