//! Shared libraries, for `require` and `package.loadlib`.

use crate::functions::plain_function;
use crate::lasting::terminated;
use crate::types::CFunction;
use perilune_stdlib::package::Linked;
use perilune_vm::{Result, Value, Vm};
use std::cell::RefCell;
use std::ffi::{CStr, c_void};

/// The libraries that a state has opened, with their paths. They are closed after its last finalizer.
#[derive(Default)]
struct Libraries(RefCell<Vec<(Vec<u8>, *mut c_void)>>);

impl Drop for Libraries {
    fn drop(&mut self) {
        for &(_, handle) in self.0.get_mut().iter().rev() {
            // SAFETY: each handle came from `dlopen`, and the state that used its code is gone.
            unsafe { libc::dlclose(handle) };
        }
    }
}

impl Libraries {
    fn open(&self, path: &[u8], is_global: bool) -> Option<*mut c_void> {
        if let Some(&(_, handle)) = self.0.borrow().iter().find(|(known, _)| known == path) {
            return Some(handle);
        }
        let flags = libc::RTLD_NOW | if is_global { libc::RTLD_GLOBAL } else { libc::RTLD_LOCAL };
        // SAFETY: the path ends in a NUL. Whoever lets a script load libraries trusts their code.
        let handle = unsafe { libc::dlopen(terminated(path).as_ptr().cast(), flags) };
        (!handle.is_null()).then(|| self.0.borrow_mut().push((path.to_vec(), handle)))?;
        Some(handle)
    }
}

fn last_error() -> Vec<u8> {
    // SAFETY: `dlerror` returns null or a C string.
    unsafe { libc::dlerror().as_ref().map_or(Vec::new(), |message| CStr::from_ptr(message).to_bytes().to_vec()) }
}

pub fn link(vm: &mut Vm, path: &[u8], symbol: Option<&[u8]>) -> Result<Linked> {
    let Some(handle) = vm.attachment::<Libraries>().open(path, symbol.is_none()) else {
        return Ok(Linked::NoLibrary(last_error()));
    };
    let Some(symbol) = symbol else { return Ok(Linked::Found(Value::TRUE)) };
    // SAFETY: the handle is open and the name ends in a NUL. The script says that it names a `lua_CFunction`.
    let function: Option<CFunction> =
        unsafe { std::mem::transmute(libc::dlsym(handle, terminated(symbol).as_ptr().cast())) };
    Ok(function.map_or_else(|| Linked::NoSymbol(last_error()), |function| Linked::Found(plain_function(vm, function))))
}
