//! `thread.exdata` and `thread.exdata2`: two pointers in each thread, which the C API shares.

use perilune_ffi::{cast_to_pointer, is_cdata, new_pointer};
use perilune_vm::{Leaf, NativeData, NativeInfo, Result, Tag, Vm};

pub static FIRST: NativeInfo = NativeInfo::new(access::<0>).with_leaf(read::<0>);
pub static SECOND: NativeInfo = NativeInfo::new(access::<1>).with_leaf(read::<1>);

fn access<const WORD: usize>(vm: &mut Vm) -> Result<usize> {
    let (thread, value) = (vm.thread(), vm.argument(1));
    if vm.height() == 0 {
        if crate::loaded_library(vm, "ffi")?.is_none() {
            return Err(vm.error("ffi module not loaded (yet)"));
        }
        vm.current_native().data.set(NativeData::Checked);
        let pointer = new_pointer(vm, thread.host_data[WORD].get() as *mut _)?;
        return vm.give(pointer);
    }
    // Without the `LL` suffix, 5.4 writes an address as an integer.
    let is_address = is_cdata(value) || (value.tag() == Tag::Integer && vm.dialect().has_integer_subtype);
    let pointer = if is_address { cast_to_pointer(vm, value)? } else { None };
    thread.host_data[WORD].set(pointer.ok_or_else(|| vm.type_error(1, "cdata"))? as usize);
    Ok(0)
}

/// The function's data says that a read has found `ffi` loaded.
fn read<const WORD: usize>(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.native().filter(|native| call.arguments().is_empty() && native.data.get() == NativeData::Checked)?;
    call.give(new_pointer(vm, vm.thread().host_data[WORD].get() as *mut _).ok()?)
}
