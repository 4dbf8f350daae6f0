//! Which light userdata may be decoded. A host trusts that each one came from itself, and the bytes may be anything.

use perilune_vm::{Result, Value, Vm};
use std::cell::Cell;

/// The field of the registry by which a host lets every light userdata be decoded.
pub const DECODE_POINTERS: &str = "PERILUNE_DECODE_POINTERS";

/// Set once the null pointer has been encoded, which shows that scripts are given it, as JSON libraries do.
#[derive(Default)]
struct NullIsKnown(Cell<bool>);

pub fn note_null(vm: &mut Vm) {
    vm.attachment::<NullIsKnown>().0.set(true);
}

pub fn decode(vm: &mut Vm, address: u64) -> Result<Value> {
    let is_allowed = crate::ffi_is_offered(vm)
        || (address == 0 && vm.attachment::<NullIsKnown>().0.get())
        || vm.raw_get_field(vm.registry(), DECODE_POINTERS)?.is_truthy();
    if is_allowed {
        Ok(Value::light_userdata(address as *mut _))
    } else {
        Err(vm.error("cannot deserialize light userdata in this state"))
    }
}
