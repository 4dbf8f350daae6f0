//! What a native keeps for itself.

use perilune_os::library::Library;

/// Unlike an upvalue, it is out of every script's reach, and refers to nothing that the collector must keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum NativeData {
    #[default]
    None,
    /// The address of the C function that the native stands for.
    CFunction(usize),
    /// The address of the Rust host's closure that the native stands for.
    HostClosure(usize),
    /// The shared library in which it finds symbols.
    Library(Library),
    /// A place in a list that its own library keeps.
    Index(usize),
    /// How far an iterator has come in a string.
    Cursor { offset: usize, is_after_match: bool },
    /// Its general form has checked what its leaf relies on.
    Checked,
}

const _: () = assert!(size_of::<NativeData>() == 2 * size_of::<usize>());

impl NativeData {
    /// # Panics
    /// If it is not an index.
    pub fn index(self) -> usize {
        let NativeData::Index(index) = self else { unreachable!("this kind of native is made with an index") };
        index
    }
}
