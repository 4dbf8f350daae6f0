//! The list of the libraries, and opening a choice of them.

use crate::fields::{LOADED, registry_table, set_field};
use perilune_vm::{Result, Table, Vm};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    Base,
    Package,
    Coroutine,
    Table,
    Io,
    Os,
    String,
    Math,
    Utf8,
    Debug,
}

impl Library {
    /// In the order of `luaL_openlibs`.
    pub const ALL: [Library; 10] = {
        use Library::*;
        [Base, Package, Coroutine, Table, Io, Os, String, Math, Utf8, Debug]
    };

    /// Its name as a global and in `package.loaded`.
    pub fn name(self) -> &'static str {
        ["_G", "package", "coroutine", "table", "io", "os", "string", "math", "utf8", "debug"][self as usize]
    }

    /// Makes the library's table, as its `luaopen_` function does.
    pub fn open(self, vm: &mut Vm) -> Result<Table> {
        match self {
            Library::Base => crate::base::open(vm),
            Library::Package => crate::package::open(vm),
            Library::Coroutine => crate::coroutine::open(vm),
            Library::Table => crate::table::open(vm),
            Library::Io => crate::io::open(vm),
            Library::Os => crate::os::open(vm),
            Library::String => crate::string::open(vm),
            Library::Math => crate::math::open(vm),
            Library::Utf8 => crate::utf8::open(vm),
            Library::Debug => crate::debug::open(vm),
        }
    }
}

/// Opens each library unless it is loaded already, and makes it a global.
pub fn open_libraries(vm: &mut Vm, libraries: &[Library]) -> Result<()> {
    for &library in libraries {
        let loaded = registry_table(vm, LOADED)?;
        let mut module = vm.raw_get_field(loaded, library.name())?;
        if !module.is_truthy() {
            module = library.open(vm)?.into();
            let loaded = registry_table(vm, LOADED)?;
            vm.raw_set_field(loaded, library.name(), module)?;
        }
        set_field(vm, vm.globals(), library.name(), module)?;
    }
    Ok(())
}

/// `luaL_openlibs`.
pub fn open_all(vm: &mut Vm) -> Result<()> {
    open_libraries(vm, &Library::ALL)
}
