//! How the vectors of `math` lie in memory, which their library and compiled code must agree on.
//!
//! A vector is a userdata of one double for each component, each rounded to single precision.

use perilune_vm::object::UserdataClass;
use perilune_vm::{Table, Value, Vm};
use smallvec::SmallVec;
use std::cell::OnceCell;

#[repr(C)]
pub struct VectorKind {
    pub class: UserdataClass,
    pub size: usize,
    pub is_mutable: bool,
}

const fn kind(size: usize, is_mutable: bool) -> VectorKind {
    VectorKind { class: UserdataClass { decides_operators: true, ..UserdataClass::PLAIN }, size, is_mutable }
}

pub static VECTOR_KINDS: [VectorKind; 6] =
    [kind(2, false), kind(3, false), kind(4, false), kind(2, true), kind(3, true), kind(4, true)];

/// What a letter of a swizzle such as `xy01` selects.
#[derive(Clone, Copy)]
pub enum VectorPart {
    Component(usize),
    Constant(f64),
}

impl VectorKind {
    #[inline]
    pub fn of(value: Value) -> Option<&'static VectorKind> {
        let offset =
            (std::ptr::from_ref(value.as_userdata()?.class?) as usize).wrapping_sub(VECTOR_KINDS.as_ptr() as usize);
        VECTOR_KINDS.get(offset / size_of::<VectorKind>())
    }

    /// Its place in [`VECTOR_KINDS`].
    #[inline]
    pub fn index(&self) -> usize {
        self.size - 2 + 3 * usize::from(self.is_mutable)
    }

    #[inline]
    pub fn with_size(&self, size: usize) -> &'static VectorKind {
        &VECTOR_KINDS[self.index() + size - self.size]
    }

    /// The one to four parts that `name` selects, if it is a swizzle.
    #[inline]
    pub fn swizzle(&self, name: &[u8]) -> Option<SmallVec<[VectorPart; 4]>> {
        let part = |letter: &u8| match letter {
            b'0' | b'1' => Some(VectorPart::Constant((letter - b'0').into())),
            _ => b"xyzw"[..self.size].iter().position(|known| known == letter).map(VectorPart::Component),
        };
        (1..=4).contains(&name.len()).then(|| name.iter().map(part).collect())?
    }
}

/// A state's attachment: the permanent tables of the vectors made so far, which never change.
#[derive(Default)]
pub struct VectorTables {
    /// By [`VectorKind::index`].
    pub metatables: [OnceCell<Table>; 6],
    /// By size, from 2.
    pub methods: [OnceCell<Table>; 3],
}

impl VectorTables {
    pub fn metatable(vm: &Vm, kind: &VectorKind) -> Option<Table> {
        vm.existing_attachment::<VectorTables>()?.metatables[kind.index()].get().copied()
    }

    pub fn methods(vm: &Vm, kind: &VectorKind) -> Option<Table> {
        vm.existing_attachment::<VectorTables>()?.methods[kind.size - 2].get().copied()
    }

    /// The kind that a metatable was made for.
    pub fn kind_served_by(vm: &Vm, metatable: Table) -> Option<&'static VectorKind> {
        let metatables = &vm.existing_attachment::<VectorTables>()?.metatables;
        metatables.iter().position(|known| known.get() == Some(&metatable)).map(|index| &VECTOR_KINDS[index])
    }
}

/// A constructor, metamethod or method of vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorOp {
    /// With the kind's index.
    New(usize),
    Index,
    Assign,
    Add,
    Subtract,
    Negate,
    /// By a number on either side, or the dot product.
    Multiply,
    Divide,
    Equal,
    Dot,
    Cross,
    Length,
    LengthSquared,
    Normalize,
    MultiplyEach,
    DivideEach,
    Rotate,
}
