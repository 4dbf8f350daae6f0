//! What the JIT knows of the FFI's values. Each C type has a metatable of its own, by which [`CRules`] says how to
//! compile an operation.

use perilune_vm::object::UserdataLayout;
use perilune_vm::{Str, Table, Vm};
use std::cell::Cell;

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
    /// Nothing if it would be boxed as a type that has no layout yet.
    pub reading: Option<Reading>,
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
    /// A pointer, array or function.
    Pointer {
        storage: Storage,
        target: CType,
        /// The size of the target, if it has one.
        stride: Option<u32>,
        /// What adding a number makes.
        sum: Option<UserdataLayout>,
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
    Copy,
    Metamethod,
}

/// Permanent strings.
#[derive(Clone, Copy)]
pub struct Names {
    /// What `type` calls C data.
    pub c_data: Str,
    /// The field of a C type's metatable that holds its metatype, once it has one.
    pub metatype: Str,
    /// The field of a metatype that holds its constructor.
    pub constructor: Str,
}

/// The FFI's answers to the JIT. They never change. `None` leaves an operation to the FFI's natives.
///
/// Asking makes nothing in the Lua heap, so a type has no layout until the natives have made its first object.
pub trait CRules {
    fn names(&self) -> Names;

    /// The type of the C data that have this metatable.
    fn type_of(&self, metatable: Table) -> Option<CType>;

    /// The type that a text has been read as before.
    fn type_named(&self, text: Str) -> Option<CType>;

    fn operand(&self, metatable: Table) -> Option<COperand>;

    /// What a name selects, or else an index.
    fn select(&self, metatable: Table, name: Option<Str>) -> Option<Selection>;

    /// How C data converts to a pointer to `target`, or in a cast to any pointer.
    fn pointer_from(&self, metatable: Table, target: Option<CType>) -> Option<Storage>;

    /// The metatable of files, once the FFI has had to tell a userdata from one.
    fn files(&self) -> Option<Table>;

    /// `void` and `const void`.
    fn any_targets(&self) -> [CType; 2];

    fn takes_strings(&self, target: CType) -> bool;

    /// Whether pointers to these can be ordered and subtracted.
    fn are_comparable(&self, targets: [CType; 2]) -> bool;

    fn is_function(&self, metatable: Table) -> bool;

    fn signature(&self, metatable: Table) -> Option<CSignature>;

    fn recipe(&self, ty: CType) -> Option<Recipe>;

    fn wide_integer(&self, signed: bool) -> Option<UserdataLayout>;

    fn is_instance(&self, ty: CType, of: CType) -> bool;

    fn size_of(&self, ty: CType) -> Option<u32>;
}

/// Finds a state's rules, which lie in the FFI's own attachment.
pub type FindRules = fn(&Vm) -> Option<&dyn CRules>;

#[derive(Default)]
struct Provider(Cell<Option<FindRules>>);

/// Precedes [`Vm::enable_c_data`].
pub fn provide_rules(vm: &mut Vm, find: FindRules) {
    vm.attachment::<Provider>().0.set(Some(find));
}

/// Nothing if the state has never had C data.
pub fn rules(vm: &Vm) -> Option<&dyn CRules> {
    if vm.has_c_data() { vm.existing_attachment::<Provider>()?.0.get()?(vm) } else { None }
}
