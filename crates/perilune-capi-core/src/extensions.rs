//! The functions of `luajit.h` and `perilune.h`, which Lua 5.4 lacks.

use crate::functions::C_FUNCTION;
use crate::state::State;
use crate::types::Text;
use perilune_vm::DirectFinalizers;
use perilune_vm::object::ThreadObject;
use std::ffi::c_int;

/// The words of a thread that `thread.exdata` and `thread.exdata2` also use.
const EXDATA: usize = 0;
const EXDATA2: usize = 1;

#[inline]
pub extern "C-unwind" fn lua_setexdata(state: State, pointer: usize) {
    state.thread().host_data[EXDATA].set(pointer);
}

#[inline]
pub extern "C-unwind" fn lua_getexdata(state: State) -> usize {
    state.thread().host_data[EXDATA].get()
}

#[inline]
pub extern "C-unwind" fn lua_setexdata2(state: State, pointer: usize) {
    state.thread().host_data[EXDATA2].set(pointer);
}

#[inline]
pub extern "C-unwind" fn lua_getexdata2(state: State) -> usize {
    state.thread().host_data[EXDATA2].get()
}

/// OpenResty's `lua_resetthread`: makes `recycled` as `lua_newthread(parent)` would make it.
#[inline]
pub extern "C-unwind" fn lua_recyclethread(parent: State, recycled: State) {
    let (main, thread) = (parent.with_vm(|vm| vm.main_thread()), recycled.thread());
    let _ = crate::core::coroutine::reset(recycled);
    thread.set_hook(&parent.host().vm().interrupts(), parent.thread().hook());
    for (word, source) in
        [(EXDATA, parent.thread()), (EXDATA2, parent.thread()), (ThreadObject::EXTRA_SPACE_WORD, main)]
    {
        thread.host_data[word].set(source.host_data[word].get());
    }
}

const PROTECTED: c_int = 0;
const DIRECT: c_int = 1;
const NON_RESURRECTING: c_int = 2;

#[inline]
pub extern "C-unwind" fn lua_setfinalizermode(state: State, mode: c_int) -> c_int {
    let promise = match mode {
        PROTECTED => None,
        DIRECT | NON_RESURRECTING => Some(DirectFinalizers { kind: &C_FUNCTION, never_resurrect: mode != DIRECT }),
        _ => return -1,
    };
    match state.with_vm(|vm| vm.collector.set_direct_finalizers(promise)) {
        None => PROTECTED,
        Some(previous) if previous.never_resurrect => NON_RESURRECTING,
        Some(_) => DIRECT,
    }
}

#[inline]
pub extern "C-unwind" fn lua_finalizercount(state: State, name: Text) -> i64 {
    let statistics = state.with_vm(|vm| vm.gc_statistics());
    let direct = statistics.direct_finalizers;
    let count = match name.bytes() {
        b"finalizer_calls" => statistics.finalizers_run,
        b"finalizer_direct_cfunc_calls" => direct.calls,
        b"finalizer_direct_cfunc_nonzero_results" => direct.nonzero_results,
        b"finalizer_direct_cfunc_errors" => direct.errors,
        b"finalizer_direct_cfunc_fallbacks" => direct.fallbacks,
        b"finalizer_nonresurrecting_cfunc_frees" => direct.nonresurrecting_frees,
        b"finalizer_nonresurrecting_cfunc_fallbacks" => direct.nonresurrecting_fallbacks,
        _ => return -1,
    };
    count as i64
}
