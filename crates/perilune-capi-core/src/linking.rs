//! Shared libraries, for `require` and `package.loadlib`.

use crate::functions::plain_function;
use crate::types::CFunction;
use perilune_bytecode::to_c_string;
use perilune_os::library::{Binding, Complaint, Library, offer_c_api};
use perilune_stdlib::package::Linked;
use perilune_vm::{Result, Value, Vm};
use std::cell::RefCell;
use std::ffi::c_void;

/// The libraries that a state has opened, with their paths. They are closed after its last finalizer.
#[derive(Default)]
struct Libraries(RefCell<Vec<(Vec<u8>, Library)>>);

impl Drop for Libraries {
    fn drop(&mut self) {
        for &(_, library) in self.0.get_mut().iter().rev() {
            // SAFETY: the state that used its code is gone.
            unsafe { library.close() };
        }
    }
}

impl Libraries {
    fn open(&self, path: &[u8], is_global: bool) -> Result<Library, Complaint> {
        if let Some(&(_, library)) = self.0.borrow().iter().find(|(known, _)| known == path) {
            return Ok(library);
        }
        offer_c_api()?;
        // SAFETY: whoever lets a script load libraries trusts their code.
        let library = unsafe { Library::open(&to_c_string(path), Binding::AtOpening, is_global) }?;
        self.0.borrow_mut().push((path.to_vec(), library));
        Ok(library)
    }
}

pub fn link(vm: &mut Vm, path: &[u8], symbol: Option<&[u8]>) -> Result<Linked> {
    let library = match vm.attachment::<Libraries>().open(path, symbol.is_none()) {
        Ok(library) => library,
        Err(complaint) => return Ok(Linked::NoLibrary(complaint)),
    };
    let Some(symbol) = symbol else { return Ok(Linked::Found(Value::TRUE)) };
    Ok(library.symbol(&to_c_string(symbol)).map_or_else(Linked::NoSymbol, |address| {
        // SAFETY: the script says that the symbol names a `lua_CFunction`.
        let function = unsafe { std::mem::transmute::<*mut c_void, CFunction>(address.as_ptr()) };
        Linked::Found(plain_function(vm, function))
    }))
}
