//! Lua's own functions as C ones, for `lua_tocfunction`.
//!
//! Each kind of native gets a *thunk* the first time that it is asked for. As in Lua's library, calling it runs the
//! function in the caller's own frame, on that frame's arguments and upvalues.

use crate::state::State;
use crate::types::CFunction;
use perilune_vm::{Native, NativeData, NativeInfo, Result, Value, Vm};
use std::ffi::c_int;
use std::sync::OnceLock;

/// A function's code, and how many upvalues that reads.
#[derive(Clone, Copy)]
pub struct BuiltIn {
    pub info: &'static NativeInfo,
    upvalues: usize,
}

/// What the thunks stand for, in the whole process: hosts copy functions from one state to another.
static ADDRESSED: [OnceLock<BuiltIn>; 512] = [const { OnceLock::new() }; 512];

macro_rules! thunks {
    ($($row:literal)*) => { [$(thunks!(@row $row 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
    (@row $row:literal $($column:literal)*) => { [$(thunk::<{ $row * 16 + $column }>),*] };
}

static THUNKS: [[CFunction; 16]; 32] =
    thunks!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

extern "C-unwind" fn thunk<const INDEX: usize>(state: State) -> c_int {
    call(state, INDEX)
}

#[inline(never)]
fn call(state: State, index: usize) -> c_int {
    let built_in = *ADDRESSED[index].get().expect("a thunk is handed out once it has a function");
    let has_frame = state.is_running() && state.with_vm(|vm| vm.in_native_frame());
    let run = |vm: &mut Vm| if has_frame { run_in_frame(vm, built_in) } else { run_without_frame(vm, built_in) };
    let count = state.run_consuming(state.height(), |vm| vm.with_machine_stack(run));
    state.extend_room(0);
    count as c_int
}

/// The frame's own function is off the stack meanwhile, so it waits in a table, under a key that no other call has.
fn run_in_frame(vm: &mut Vm, built_in: BuiltIn) -> Result<usize> {
    let own = vm.current_native();
    let native = built_in.instantiate(vm, &Vec::from_iter((0..own.upvalue_count()).map(|index| own.upvalue(index))))?;
    if own.upvalue_count() == 0 {
        return vm.run_in_current_frame(native);
    }
    let state = State::current(vm);
    let displaced = &state.host().displaced;
    let table = displaced.get().map_or_else(|| vm.new_table().map(|table| vm.make_permanent(table)), Ok)?;
    displaced.set(Some(table));
    let key = Value::light_userdata((&raw const own).cast_mut().cast());
    vm.raw_set(table, key, own)?;
    let outcome = vm.run_in_current_frame(native);
    vm.raw_set(table, key, Value::NIL).and(outcome)
}

/// For a host that calls from outside any C function.
fn run_without_frame(vm: &mut Vm, built_in: BuiltIn) -> Result<usize> {
    let (arguments, native) = (vm.height(), built_in.instantiate(vm, &[])?);
    vm.insert(1, native)?;
    vm.call(arguments, None)
}

impl BuiltIn {
    fn instantiate(self, vm: &mut Vm, upvalues: &[Value]) -> Result<Native> {
        let own = upvalues.get(..self.upvalues);
        let own = own.ok_or_else(|| vm.error("a built-in function was called without its upvalues"))?;
        vm.new_native(self.info, own)
    }
}

extern "C-unwind" fn without_address(state: State) -> c_int {
    state.fail(|vm| vm.error("this built-in function cannot be called through its address"))
}

/// What `lua_tocfunction` gives. Pushing it again in the same state gives back a plain function itself.
pub fn address_of(state: State, native: Native) -> usize {
    if let NativeData::CFunction(address) = native.data.get() {
        return address;
    }
    let own = BuiltIn { info: native.info, upvalues: native.upvalue_count() };
    let claims = |place: &OnceLock<BuiltIn>| {
        let claimed = place.get_or_init(|| own);
        native.is(claimed.info) && claimed.upvalues == own.upvalues
    };
    // A copy could not have the data, which C cannot read.
    let can_be_copied = native.data.get() == NativeData::None;
    let Some(index) = can_be_copied.then(|| ADDRESSED.iter().position(claims)).flatten() else {
        return without_address as CFunction as usize;
    };
    let (thunk, host) = (THUNKS.as_flattened()[index], state.host());
    if own.upvalues == 0 {
        host.functions.borrow_mut().alias(thunk, || state.with_vm(|vm| vm.make_permanent(native)));
    } else if closure_kind(state, thunk, own.upvalues).is_none() {
        host.closure_kinds.borrow_mut().push((thunk as usize, own));
    }
    thunk as usize
}

/// The kind of native that a closure of `function` is, if that is a built-in function with this many upvalues. Such
/// a closure keeps its data from one call to the next.
#[inline]
pub fn closure_kind(state: State, function: CFunction, upvalues: usize) -> Option<&'static NativeInfo> {
    let kinds = state.host().closure_kinds.borrow();
    kinds.iter().find(|(thunk, kind)| *thunk == function as usize && kind.upvalues == upvalues).map(|it| it.1.info)
}
