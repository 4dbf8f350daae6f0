//! C types, and the names that declarations give them. Types are interned, so equal types have equal ids.

mod compatible;
pub mod layout;
mod name;
mod record;
mod scalar;

pub use compatible::Leniency;
pub use perilune_intrinsics::c_data::{Bits, Scalar};
pub use perilune_os::platform::{ABI, Abi};
pub use record::{Enum, Field, Member, Record};

use foldhash::HashMap;

/// The size of the largest C object.
pub const MAX_SIZE: u32 = i32::MAX as u32;
/// Bounds every recursion over a type.
const MAX_DEPTH: u8 = 200;

pub type Name = Box<[u8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub(crate) u32);

impl TypeId {
    /// What scripts know it by. No type has zero.
    pub fn number(self) -> i64 {
        i64::from(self.0) + 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RecordId(pub(crate) u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EnumId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SignatureId(pub(crate) u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub constant: bool,
    pub volatile: bool,
}

impl Qualifiers {
    pub const NONE: Qualifiers = Qualifiers { constant: false, volatile: false };
    pub const CONST: Qualifiers = Qualifiers { constant: true, volatile: false };

    pub fn union(self, other: Qualifiers) -> Qualifiers {
        Qualifiers { constant: self.constant | other.constant, volatile: self.volatile | other.volatile }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Fixed(u32),
    /// `[]`
    Unknown,
    /// `[?]`: each object has its own.
    Variable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Bool { size: u8 },
    Integer { size: u8, signed: bool },
    Float { size: u8 },
    Complex { part: TypeId },
    Vector { element: TypeId, count: u32 },
    Enum(EnumId),
    Pointer { target: TypeId, size: u8 },
    Reference(TypeId),
    Array { element: TypeId, length: Length },
    Record(RecordId),
    Function(SignatureId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Type {
    kind: Kind,
    /// An array has those of its elements.
    qualifiers: Qualifiers,
    /// Set by an attribute, in place of the natural one.
    alignment: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: TypeId,
    pub parameters: Box<[TypeId]>,
    pub variadic: bool,
}

/// An integer with its C type. `value` is extended from that type's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    pub ty: TypeId,
    pub value: i64,
}

/// What an ordinary identifier stands for.
#[derive(Clone, Debug)]
pub enum Symbol {
    Typedef(TypeId),
    Constant(Constant),
    /// A function or variable, and its name for the linker if `asm` gave one.
    External(TypeId, Option<Name>),
}

macro_rules! fixed_types {
    ($($name:ident = $id:literal: $kind:expr,)*) => {
        impl TypeId {
            $(pub const $name: TypeId = TypeId($id);)*
        }
        const FIXED_KINDS: &[Kind] = &[$($kind),*];
    };
}

fixed_types! {
    VOID = 0: Kind::Void,
    BOOL = 1: Kind::Bool { size: 1 },
    I8 = 2: Kind::Integer { size: 1, signed: true },
    U8 = 3: Kind::Integer { size: 1, signed: false },
    I16 = 4: Kind::Integer { size: 2, signed: true },
    U16 = 5: Kind::Integer { size: 2, signed: false },
    I32 = 6: Kind::Integer { size: 4, signed: true },
    U32 = 7: Kind::Integer { size: 4, signed: false },
    I64 = 8: Kind::Integer { size: 8, signed: true },
    U64 = 9: Kind::Integer { size: 8, signed: false },
    FLOAT = 10: Kind::Float { size: 4 },
    DOUBLE = 11: Kind::Float { size: 8 },
    LONG_DOUBLE = 12: Kind::Float { size: 16 },
    COMPLEX = 13: Kind::Complex { part: TypeId::DOUBLE },
    VOID_POINTER = 14: Kind::Pointer { target: TypeId::VOID, size: 8 },
    BYTE_POINTER = 15: Kind::Pointer { target: TypeId::U8, size: 8 },
}

impl TypeId {
    /// `Types::new` makes these right after the fixed ones.
    pub const CONST_BYTE: TypeId = TypeId(FIXED_KINDS.len() as u32);
    pub const CONST_VOID: TypeId = TypeId(FIXED_KINDS.len() as u32 + 1);
}

/// Something that a failed declaration must take back.
enum Change {
    Symbol(Name),
    Tag(Name),
    Defined(TypeId),
}

/// Every type and name that one state knows.
pub struct Types {
    /// Whether an `enum` with both negative values and unsigned ones of 32 bits has that size, against C's rule.
    pub has_narrow_enums: bool,
    pub abi: Abi,
    types: Vec<(Type, u8)>,
    ids: HashMap<Type, TypeId>,
    records: Vec<Record>,
    enums: Vec<Enum>,
    signatures: Vec<Signature>,
    signature_ids: HashMap<Signature, SignatureId>,
    symbols: HashMap<Name, Symbol>,
    tags: HashMap<Name, TypeId>,
    changes: Vec<Change>,
}

impl Types {
    pub fn new(abi: Abi) -> Types {
        let mut types = Types {
            has_narrow_enums: false,
            abi,
            types: Vec::new(),
            ids: HashMap::default(),
            records: Vec::new(),
            enums: Vec::new(),
            signatures: Vec::new(),
            signature_ids: HashMap::default(),
            symbols: HashMap::default(),
            tags: HashMap::default(),
            changes: Vec::new(),
        };
        for &kind in FIXED_KINDS {
            types.intern(kind);
        }
        types.qualified(TypeId::U8, Qualifiers::CONST);
        types.qualified(TypeId::VOID, Qualifiers::CONST);
        let wide_char = types.integer(abi.size_of_wchar() as u8, abi.is_wchar_signed());
        let predefined = [
            ("int8_t", TypeId::I8),
            ("uint8_t", TypeId::U8),
            ("int16_t", TypeId::I16),
            ("uint16_t", TypeId::U16),
            ("int32_t", TypeId::I32),
            ("uint32_t", TypeId::U32),
            ("int64_t intptr_t ptrdiff_t ssize_t", TypeId::I64),
            ("uint64_t uintptr_t size_t", TypeId::U64),
            ("wchar_t", wide_char),
            ("va_list __builtin_va_list __gnuc_va_list", TypeId::VOID_POINTER),
            ("__int128_t", types.integer(16, true)),
            ("__uint128_t", types.integer(16, false)),
            ("_Float32", TypeId::FLOAT),
            ("_Float64 _Float32x", TypeId::DOUBLE),
            ("_Float128 _Float64x __float128", TypeId::LONG_DOUBLE),
        ];
        for (names, ty) in predefined {
            for name in names.split(' ') {
                types.symbols.insert(name.as_bytes().into(), Symbol::Typedef(ty));
            }
        }
        types
    }

    pub fn char_type(&self) -> TypeId {
        if self.abi.is_char_signed() { TypeId::I8 } else { TypeId::U8 }
    }

    fn intern_type(&mut self, ty: Type) -> TypeId {
        if let Some(&id) = self.ids.get(&ty) {
            return id;
        }
        let below = match ty.kind {
            Kind::Pointer { target: inner, .. } | Kind::Reference(inner) | Kind::Array { element: inner, .. } => {
                self.depth(inner)
            }
            Kind::Function(signature) => self.depth(self.signature(signature).result),
            _ => 0,
        };
        let id = TypeId(self.types.len() as u32);
        self.types.push((ty, below.saturating_add(1)));
        self.ids.insert(ty, id);
        id
    }

    fn depth(&self, ty: TypeId) -> u8 {
        match self.kind(ty) {
            Kind::Record(record) => self.record(record).depth,
            _ => self.types[ty.0 as usize].1,
        }
    }

    /// The type that has a [`TypeId::number`].
    pub fn numbered(&self, number: i64) -> Option<TypeId> {
        u32::try_from(number.checked_sub(1)?).ok().filter(|&index| (index as usize) < self.count()).map(TypeId)
    }

    pub(crate) fn count(&self) -> usize {
        self.types.len()
    }

    pub(crate) fn is_too_deep(&self, ty: TypeId) -> bool {
        self.depth(ty) > MAX_DEPTH
    }

    pub fn intern(&mut self, kind: Kind) -> TypeId {
        let qualifiers = match kind {
            Kind::Array { element, .. } => self.qualifiers(element),
            _ => Qualifiers::NONE,
        };
        self.intern_type(Type { kind, qualifiers, alignment: None })
    }

    pub fn integer(&mut self, size: u8, signed: bool) -> TypeId {
        self.intern(Kind::Integer { size, signed })
    }

    pub fn pointer_to(&mut self, target: TypeId) -> TypeId {
        self.intern(Kind::Pointer { target, size: 8 })
    }

    pub fn function(&mut self, signature: Signature) -> TypeId {
        let next = SignatureId(self.signatures.len() as u32);
        let id = *self.signature_ids.entry(signature.clone()).or_insert(next);
        if id == next {
            self.signatures.push(signature);
        }
        self.intern(Kind::Function(id))
    }

    /// `ty` with `qualifiers` added.
    pub fn qualified(&mut self, ty: TypeId, qualifiers: Qualifiers) -> TypeId {
        if qualifiers == Qualifiers::NONE {
            return ty;
        }
        let mut ty = self.get(ty);
        match &mut ty.kind {
            Kind::Array { element, .. } => *element = self.qualified(*element, qualifiers),
            Kind::Function(_) | Kind::Reference(_) => return self.intern_type(ty),
            _ => {}
        }
        self.intern_type(Type { qualifiers: ty.qualifiers.union(qualifiers), ..ty })
    }

    /// `ty` without its own qualifiers and attributes.
    pub fn unqualified(&mut self, ty: TypeId) -> TypeId {
        self.intern(self.kind(ty))
    }

    pub fn aligned(&mut self, ty: TypeId, alignment: u32) -> TypeId {
        self.intern_type(Type { alignment: Some(alignment), ..self.get(ty) })
    }

    #[inline]
    fn get(&self, ty: TypeId) -> Type {
        self.types[ty.0 as usize].0
    }

    #[inline]
    pub fn kind(&self, ty: TypeId) -> Kind {
        self.get(ty).kind
    }

    #[inline]
    pub fn qualifiers(&self, ty: TypeId) -> Qualifiers {
        self.get(ty).qualifiers
    }

    /// What a reference refers to; any other type itself.
    #[inline]
    pub fn referent(&self, ty: TypeId) -> TypeId {
        if let Kind::Reference(target) = self.kind(ty) { target } else { ty }
    }

    /// The integer type that holds an enum; any other type itself.
    #[inline]
    pub fn underlying(&self, ty: TypeId) -> TypeId {
        if let Kind::Enum(id) = self.kind(ty) { self.enumeration(id).base.unwrap_or(TypeId::U32) } else { ty }
    }

    #[inline]
    pub fn record(&self, id: RecordId) -> &Record {
        &self.records[id.0 as usize]
    }

    pub fn enumeration(&self, id: EnumId) -> &Enum {
        &self.enums[id.0 as usize]
    }

    #[inline]
    pub fn signature(&self, id: SignatureId) -> &Signature {
        &self.signatures[id.0 as usize]
    }

    /// `None` for a type that is incomplete, has a variable length, or is not that of an object.
    #[inline]
    pub fn size(&self, ty: TypeId) -> Option<u32> {
        match self.kind(ty) {
            Kind::Void | Kind::Function(_) => None,
            Kind::Bool { size } | Kind::Integer { size, .. } | Kind::Float { size } | Kind::Pointer { size, .. } => {
                Some(size.into())
            }
            Kind::Reference(_) => Some(8),
            Kind::Record(id) => self.record(id).size.filter(|_| self.record(id).variable_element.is_none()),
            Kind::Enum(id) => self.size(self.enumeration(id).base?),
            Kind::Complex { part } => Some(2 * self.size(part)?),
            Kind::Vector { element, count } | Kind::Array { element, length: Length::Fixed(count) } => {
                Some(self.size(element)? * count)
            }
            Kind::Array { .. } => None,
        }
    }

    /// For a type that ends in `[?]`: the size of the part before, and that of an element.
    pub fn variable_parts(&self, ty: TypeId) -> Option<(u32, u32)> {
        match self.kind(ty) {
            Kind::Array { element, length: Length::Variable } => Some((0, self.size(element)?)),
            Kind::Record(id) => Some((self.record(id).size?, self.record(id).variable_element?)),
            _ => None,
        }
    }

    /// The size of an object of a variable-length type with `count` elements, if there can be one.
    pub fn variable_size(&self, ty: TypeId, count: i64) -> Option<u32> {
        let (fixed, element) = self.variable_parts(ty)?;
        let size = u32::try_from(count).ok()?.checked_mul(element)?.checked_add(fixed)?;
        (size <= MAX_SIZE).then_some(size)
    }

    pub fn alignment(&self, ty: TypeId) -> u32 {
        self.get(ty).alignment.unwrap_or_else(|| match self.kind(ty) {
            Kind::Complex { part: element } | Kind::Array { element, .. } => self.alignment(element),
            Kind::Record(id) => self.record(id).alignment,
            _ => self.size(ty).unwrap_or(1).min(16),
        })
    }

    /// Whether an object of this type cannot be assigned as a whole.
    pub fn is_read_only(&self, ty: TypeId) -> bool {
        self.qualifiers(ty).constant
            || match self.kind(ty) {
                Kind::Record(id) => self.record(id).has_constant_member,
                Kind::Array { element, .. } => self.is_read_only(element),
                _ => false,
            }
    }

    /// Wraps `value` to the range of the integer, enum or boolean type `ty`.
    pub fn wrap(&self, ty: TypeId, value: i64) -> i64 {
        match self.kind(self.underlying(ty)) {
            Kind::Bool { .. } => i64::from(value != 0),
            Kind::Integer { size: size @ ..8, signed } => {
                let unused = 64 - 8 * u32::from(size);
                if signed { value << unused >> unused } else { ((value as u64) << unused >> unused) as i64 }
            }
            _ => value,
        }
    }

    pub fn symbol(&self, name: &[u8]) -> Option<&Symbol> {
        self.symbols.get(name)
    }

    /// Tells whether the name was free. If not, it keeps its meaning.
    pub(crate) fn declare(&mut self, name: &[u8], symbol: Symbol) -> bool {
        let free = !self.symbols.contains_key(name);
        if free {
            self.symbols.insert(name.into(), symbol);
            self.changes.push(Change::Symbol(name.into()));
        }
        free
    }

    pub(crate) fn retype_constant(&mut self, name: &[u8], ty: TypeId) {
        if let Some(Symbol::Constant(constant)) = self.symbols.get_mut(name) {
            constant.ty = ty;
        }
    }

    pub(crate) fn tag(&self, name: &[u8]) -> Option<TypeId> {
        self.tags.get(name).copied()
    }

    fn new_tagged(&mut self, kind: Kind, tag: Option<&[u8]>) -> TypeId {
        let ty = self.intern(kind);
        if let Some(tag) = tag {
            self.tags.insert(tag.into(), ty);
            self.changes.push(Change::Tag(tag.into()));
        }
        ty
    }

    pub(crate) fn new_record(&mut self, tag: Option<&[u8]>, is_union: bool) -> TypeId {
        self.records.push(Record::incomplete(tag.map(Name::from), is_union));
        self.new_tagged(Kind::Record(RecordId(self.records.len() as u32 - 1)), tag)
    }

    pub(crate) fn new_enum(&mut self, tag: Option<&[u8]>) -> TypeId {
        self.enums.push(Enum { tag: tag.map(Name::from), base: None, constants: HashMap::default() });
        self.new_tagged(Kind::Enum(EnumId(self.enums.len() as u32 - 1)), tag)
    }

    pub(crate) fn define_record(&mut self, ty: TypeId, record: Record) {
        if let Kind::Record(id) = self.kind(ty) {
            self.records[id.0 as usize] = record;
            self.changes.push(Change::Defined(ty));
        }
    }

    pub(crate) fn define_enum(&mut self, ty: TypeId, base: TypeId, constants: HashMap<Name, i64>) {
        if let Kind::Enum(id) = self.kind(ty) {
            let definition = &mut self.enums[id.0 as usize];
            (definition.base, definition.constants) = (Some(base), constants);
            self.changes.push(Change::Defined(ty));
        }
    }

    /// Runs `declare`, and leaves no trace of it if it fails.
    pub(crate) fn transaction<T, E>(&mut self, declare: impl FnOnce(&mut Types) -> Result<T, E>) -> Result<T, E> {
        let counts = (self.types.len(), self.records.len(), self.enums.len(), self.signatures.len());
        let result = declare(self);
        let changes = std::mem::take(&mut self.changes);
        if result.is_err() {
            changes.into_iter().for_each(|change| self.undo(change));
            for (ty, _) in self.types.drain(counts.0..) {
                self.ids.remove(&ty);
            }
            self.records.truncate(counts.1);
            self.enums.truncate(counts.2);
            for signature in self.signatures.drain(counts.3..) {
                self.signature_ids.remove(&signature);
            }
        }
        result
    }

    fn undo(&mut self, change: Change) {
        match change {
            Change::Symbol(name) => drop(self.symbols.remove(&name)),
            Change::Tag(name) => drop(self.tags.remove(&name)),
            Change::Defined(ty) => match self.kind(ty) {
                Kind::Record(id) => {
                    let record = &mut self.records[id.0 as usize];
                    *record = Record::incomplete(record.tag.take(), record.is_union);
                }
                Kind::Enum(id) => {
                    self.enums[id.0 as usize].base = None;
                    self.enums[id.0 as usize].constants.clear();
                }
                _ => {}
            },
        }
    }
}
