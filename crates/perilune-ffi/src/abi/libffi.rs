//! The general call, and machine code that C can call back, through libffi. It serves processors other than x86-64,
//! aarch64 and RISC-V.

use super::Handler;
use super::classify::{Passing, classify};
use crate::types::{Kind, Scalar, TypeId, Types};
use libffi::low::{self, CodePtr, ffi_cif, ffi_closure, ffi_type, type_tag};
use libffi::raw;
use std::ffi::c_void;
use std::ptr::null_mut;

/// A signature as libffi takes it. It points into its own vectors, whose buffers never move.
pub struct Description {
    cif: Box<ffi_cif>,
    structs: Vec<Box<[ffi_type]>>,
    lists: Vec<Vec<*mut ffi_type>>,
}

fn scalar_type(scalar: Scalar) -> *mut ffi_type {
    match scalar {
        Scalar::I8 => &raw mut low::types::sint8,
        Scalar::U8 => &raw mut low::types::uint8,
        Scalar::I16 => &raw mut low::types::sint16,
        Scalar::U16 => &raw mut low::types::uint16,
        Scalar::I32 => &raw mut low::types::sint32,
        Scalar::U32 => &raw mut low::types::uint32,
        Scalar::I64 => &raw mut low::types::sint64,
        Scalar::U64 => &raw mut low::types::uint64,
        Scalar::F32 => &raw mut low::types::float,
        Scalar::F64 => &raw mut low::types::double,
    }
}

impl Description {
    /// See [`super::Interface::new`].
    pub fn new(types: &Types, result: TypeId, arguments: &[TypeId], fixed: Option<usize>) -> Result<Self, TypeId> {
        let mut this = Description { cif: Box::default(), structs: Vec::new(), lists: Vec::new() };
        let described_result = this.describe(types, result)?;
        let list = arguments.iter().map(|&ty| this.describe(types, ty)).collect::<Result<_, _>>()?;
        let list = this.keep_list(list);
        let (cif, abi, count) = (&raw mut *this.cif, low::ffi_abi_FFI_DEFAULT_ABI, arguments.len());
        // SAFETY: the list has `count` types, and they live as long as the cif.
        let prepared = unsafe {
            match fixed {
                None => low::prep_cif(cif, abi, count, described_result, list),
                Some(fixed) => low::prep_cif_var(cif, abi, fixed, count, described_result, list),
            }
        };
        prepared.map(|()| this).or(Err(result))
    }

    fn describe(&mut self, types: &Types, ty: TypeId) -> Result<*mut ffi_type, TypeId> {
        if types.kind(ty) == Kind::Void {
            return Ok(&raw mut low::types::void);
        }
        if let Some(scalar) = types.scalar(ty) {
            return Ok(scalar_type(scalar));
        }
        let members = match classify(types, ty).ok_or(ty)? {
            Passing::Like(parts) => parts.into_iter().map(|part| scalar_type(part.scalar)).collect(),
            // A member too large for registers sends the whole struct to memory, whatever size that claims.
            Passing::Memory => vec![self.keep_struct(64, 1, vec![scalar_type(Scalar::U8)])],
        };
        Ok(self.keep_struct(types.size(ty).ok_or(ty)?, types.alignment(ty), members))
    }

    fn keep_list(&mut self, mut list: Vec<*mut ffi_type>) -> *mut *mut ffi_type {
        list.push(null_mut());
        let start = list.as_mut_ptr();
        self.lists.push(list);
        start
    }

    /// libffi computes the layout only of a struct whose size is zero.
    fn keep_struct(&mut self, size: u32, alignment: u32, members: Vec<*mut ffi_type>) -> *mut ffi_type {
        let elements = self.keep_list(members);
        let described =
            ffi_type { size: size as usize, alignment: alignment as u16, type_: type_tag::STRUCT, elements };
        self.structs.push(Box::new([described]));
        self.structs.last_mut().map_or(null_mut(), |kept| kept.as_mut_ptr())
    }

    fn cif(&self) -> *mut ffi_cif {
        (&raw const *self.cif).cast_mut()
    }

    pub(super) unsafe fn call(&self, function: usize, result: *mut c_void, arguments: &mut [*mut c_void]) {
        let function = CodePtr(function as *mut c_void);
        // SAFETY: the promise of `Interface::call`. A call does not change the cif.
        unsafe { raw::ffi_call(self.cif(), Some(*function.as_fun()), result, arguments.as_mut_ptr()) }
    }
}

type Receiver = (Handler, *mut c_void);

unsafe extern "C" fn dispatch(_: *mut ffi_cif, result: *mut c_void, arguments: *mut *mut c_void, data: *mut c_void) {
    // SAFETY: the promise of `Trampoline::new`.
    unsafe {
        let (handler, context) = *data.cast::<Receiver>();
        handler(result, arguments, context);
    }
}

/// A C function that passes its arguments to a [`Handler`].
pub struct Trampoline {
    closure: *mut ffi_closure,
    code: usize,
    receiver: Box<Receiver>,
}

impl Trampoline {
    /// `None` if the system refuses memory for code.
    ///
    /// # Safety
    /// `description` and `context` live as long as the code is called.
    pub unsafe fn new(description: &Description, handler: Handler, context: *mut c_void) -> Option<Trampoline> {
        let (closure, code) = low::try_closure_alloc()?;
        let mut trampoline = Trampoline { closure, code: code.0 as usize, receiver: Box::new((handler, context)) };
        let data = (&raw mut *trampoline.receiver).cast();
        // SAFETY: the closure and its code were allocated together just now.
        let status = unsafe { raw::ffi_prep_closure_loc(closure, description.cif(), Some(dispatch), data, code.0) };
        (status == raw::ffi_status_FFI_OK).then_some(trampoline)
    }

    pub fn code(&self) -> usize {
        self.code
    }
}

impl Drop for Trampoline {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it.
        unsafe { low::closure_free(self.closure) }
    }
}
