//! The `coroutine` library. A new thread has the environment of the one that makes it.

use super::{environment, result, run_original};
use perilune_vm::{NativeInfo, Result, Vm};

pub static FUNCTIONS: [(&str, NativeInfo); 4] = [
    ("create", NativeInfo::new(create)),
    ("isyieldable", NativeInfo::new(|vm| vm.give(vm.thread().is_yieldable()))),
    ("running", NativeInfo::new(|vm| vm.give(Some(vm.thread()).filter(|&thread| thread != vm.main_thread())))),
    ("wrap", NativeInfo::new(create)),
];

fn create(vm: &mut Vm) -> Result<usize> {
    let count = run_original(vm)?;
    let made = result(vm, count, 0);
    let thread = made.as_native().map_or(made, |wrapper| wrapper.upvalue(0));
    vm.retrying([], |vm| environment::bequeath(vm, thread)).map(|()| count)
}
