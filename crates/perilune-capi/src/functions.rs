//! C functions as Lua values, and Lua's own functions as C ones.
//!
//! A C function is a native of the kind [`C_FUNCTION`], with its address in its first data word.

use crate::state::State;
use crate::types::{CFunction, KFunction, MIN_STACK, status_code};
use foldhash::HashMap;
use perilune_vm::call::Continuation;
use perilune_vm::object::ImmortalNative;
use perilune_vm::{Native, NativeInfo, Result, Status, Value, Vm};
use std::ffi::c_int;
use std::sync::OnceLock;

pub static C_FUNCTION: NativeInfo = NativeInfo::new(call_function);

fn call_function(vm: &mut Vm) -> Result<usize> {
    let function = vm.current_native().data[0].get();
    // SAFETY: natives of this kind hold a `lua_CFunction`.
    unsafe { run_body(vm, function, [0, 0]) }
}

pub fn continuation(function: KFunction, context: isize) -> Continuation {
    fn call(vm: &mut Vm, status: Status, [function, context]: [usize; 2]) -> Result<usize> {
        // SAFETY: the data below holds a `lua_KFunction`.
        unsafe { run_body(vm, function, [status_code(status) as usize, context]) }
    }
    Continuation { function: call, data: [function as usize, context as usize] }
}

/// Runs C code as the body of the current frame.
///
/// # Safety
/// `function` takes a state and perhaps these two arguments, and returns the count of its results.
#[inline(always)]
pub unsafe fn run_body(vm: &mut Vm, function: usize, [second, third]: [usize; 2]) -> Result<usize> {
    vm.reserve(MIN_STACK)?;
    let state = State::current(vm);
    // SAFETY: the caller's promise.
    let call = || unsafe { state.host().call(function, [state.address(), second, third]) };
    let count = state.with_room(MIN_STACK, call)? as c_int;
    state.require_values(count);
    let count = (count as u32 as usize).min(state.height());
    if state.thread().has_variable_to_close(state.thread().base()) {
        return vm.close_variables_and_return(count);
    }
    Ok(count)
}

/// The one value of each C function without upvalues. In Lua such functions are equal when their addresses are, and
/// pushing one raises no error.
#[derive(Default)]
pub struct PlainFunctions {
    by_address: HashMap<usize, Native>,
    #[expect(clippy::vec_box, reason = "Lua values point into the boxes")]
    storage: Vec<Box<ImmortalNative>>,
}

impl PlainFunctions {
    #[inline]
    pub fn get(&mut self, function: CFunction) -> Native {
        *self.by_address.entry(function as usize).or_insert_with(|| {
            let storage = Box::new(ImmortalNative::new(&C_FUNCTION));
            let native = storage.native();
            native.data[0].set(function as usize);
            self.storage.push(storage);
            native
        })
    }
}

pub fn plain_function(vm: &mut Vm, function: CFunction) -> Value {
    State::current(vm).host().functions.borrow_mut().get(function).into()
}

/// The kinds of built-in function that have been given an address, in the whole process.
static ADDRESSED: [OnceLock<&NativeInfo>; 256] = [const { OnceLock::new() }; 256];

macro_rules! thunks {
    ($($row:literal)*) => { [$(thunks!(@row $row 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*] };
    (@row $row:literal $($column:literal)*) => { [$(thunk::<{ $row * 16 + $column }>),*] };
}

static THUNKS: [[CFunction; 16]; 16] = thunks!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

extern "C" fn thunk<const INDEX: usize>(state: State) -> c_int {
    call_built_in(state, INDEX)
}

#[inline(never)]
fn call_built_in(state: State, index: usize) -> c_int {
    let kind = ADDRESSED[index].get().expect("a thunk is handed out once it has a function");
    let arguments = state.height();
    let count = state.run_consuming(arguments, |vm| {
        let native = vm.new_native(kind, &[])?;
        vm.insert(1, native)?;
        vm.call(arguments, None)
    });
    count as c_int
}

extern "C" fn without_address(state: State) -> c_int {
    state.fail(|vm| vm.error("this built-in function cannot be called through its address"))
}

/// What `lua_tocfunction` gives. Pushing it again in the same state gives back a plain function itself.
pub fn address_of(state: State, native: Native) -> usize {
    if native.is(&C_FUNCTION) {
        return native.data[0].get();
    }
    let is_plain = native.upvalue_count() == 0 && native.data.iter().all(|word| word.get() == 0);
    let claims = |place: &OnceLock<&'static NativeInfo>| native.is(place.get_or_init(|| native.info));
    let Some(index) = is_plain.then(|| ADDRESSED.iter().position(claims)).flatten() else {
        return without_address as CFunction as usize;
    };
    let address = THUNKS.as_flattened()[index] as usize;
    state.host().functions.borrow_mut().by_address.entry(address).or_insert_with(|| state.vm().make_permanent(native));
    address
}
