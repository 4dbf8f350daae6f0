//! Rust closures as Lua functions.
//!
//! Each type of closure gets a native of its own, so its conversions and its body compile into one piece.

use super::cell::{RustCell, Tenure};
use super::{Context, State};
use crate::{Error, ErrorKind, FromLuaMulti, Function, IntoLuaMulti, Lua, Result};
use perilune_vm::{self as vm, Held, Native, NativeData, NativeInfo, Vm};
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The body of a native. It finds its arguments in the frame, pushes its results, and returns their count.
pub trait Callback: Fn(Context) -> Result<usize> {}

impl<F: Fn(Context) -> Result<usize>> Callback for F {}

/// Runs the host's code in the frame of a native, and turns its error or its panic into the VM's.
#[inline]
pub fn guard(vm: &mut Vm, state: &State, body: impl FnOnce(Context) -> Result<usize>) -> vm::Result<usize> {
    let lua = state.as_lua();
    let outcome = vm.lend(|address| {
        // SAFETY: the VM runs only under a call from the host, which holds the lock.
        let context = unsafe { Context::new(&lua, address) };
        catch_unwind(AssertUnwindSafe(|| body(context).map_err(|error| context.push_error(error).is_ok())))
    });
    match outcome {
        Ok(Ok(count)) if !vm.is_aborting() => Ok(count),
        Ok(Err(true)) => {
            let error = vm.pop();
            Err(vm.raise(error))
        }
        // An abort takes the place of any error, and nothing else keeps one from being pushed but a lack of memory.
        Ok(_) => Err(vm.memory_error()),
        Err(payload) => {
            state.carry_panic(payload);
            Err(vm.abort(vm::Value::NIL))
        }
    }
}

#[cold]
fn ended() -> Error {
    Error::CallbackDestructed
}

/// # Safety
/// `cell` was made with an `F`.
#[inline(always)]
pub(super) unsafe fn run<F: Callback>(context: Context, cell: &RustCell) -> Result<usize> {
    // SAFETY: the value is an `F`. It is only ever shared, and a scope cannot end inside a call of its own function.
    let body = unsafe { &*cell.value().ok_or_else(ended)?.cast::<F>() };
    body(context)
}

fn enter<F: Callback, const AWAITS: bool>(vm: &mut Vm) -> vm::Result<usize> {
    let NativeData::HostClosure(address) = vm.current_native().data.get() else {
        // SAFETY: `new_callback` gives every native of this kind its closure.
        unsafe { std::hint::unreachable_unchecked() }
    };
    // SAFETY: `new_callback` stored the address, where no script can write, and the upvalue keeps the cell alive.
    let cell = unsafe { &*(address as *const RustCell) };
    if AWAITS {
        crate::task::check_can_wait(vm, cell.state())?;
    }
    // SAFETY: it made this native for an `F`.
    let count = guard(vm, cell.state(), |context| unsafe { run::<F>(context, cell) })?;
    if AWAITS { Err(crate::task::wait(vm, cell.state())) } else { Ok(count) }
}

/// The cell of a function, if that is a Rust closure.
#[inline]
pub fn cell_of(function: vm::Value) -> Option<Held<RustCell>> {
    RustCell::of(function.as_native().filter(|native| native.upvalue_count() == 1)?.upvalue(0))
}

impl Context<'_> {
    /// A function that runs `body`. One that `AWAITS` leaves a future for the task, which then waits for it.
    ///
    /// # Safety
    /// All that `body` owns is `'static`, and is `Send` unless the state is local.
    pub(crate) unsafe fn new_function<F: Callback, const AWAITS: bool>(self, body: F) -> Result<Function> {
        // SAFETY: the caller's promise.
        Ok(Function(self.root(unsafe { self.new_callback::<F, AWAITS>(body, Tenure::Owned) }?)))
    }

    /// A native whose only upvalue is the cell of `body`.
    ///
    /// # Safety
    /// As for [`Context::new_callback_cell`]. After an error, the body has been dropped.
    pub(crate) unsafe fn new_callback<F: Callback, const AWAITS: bool>(
        self,
        body: F,
        tenure: Tenure,
    ) -> Result<Native> {
        let info = const { &NativeInfo::new(enter::<F, AWAITS>) };
        let native = self.allocate(|vm| vm.new_native(info, &[vm::Value::NIL]))?;
        self.push(native)?;
        // SAFETY: the caller's promise.
        let cell = unsafe { self.new_callback_cell::<F, AWAITS>(body, tenure) }?;
        self.with_vm(|vm| vm.pop());
        self.with_vm(|vm| vm.set_native_upvalue(native, 0, cell.into()));
        native.data.set(NativeData::HostClosure(cell.data() as usize));
        Ok(native)
    }

    /// The arguments of the running callback, from `position` on.
    #[inline(always)]
    pub(crate) fn arguments<A: FromLuaMulti>(self, position: usize) -> Result<A> {
        A::read_all(self, position).map_err(|error| self.blame_argument(error))
    }

    /// Notes which value of the frame did not convert.
    #[cold]
    #[inline(never)]
    pub(crate) fn blame_position(self, position: usize, error: Error) -> Error {
        self.state().unconverted.set(position);
        error
    }

    #[cold]
    fn blame_argument(self, error: Error) -> Error {
        match self.state().unconverted.take() {
            position @ 1.. if error.kind() == ErrorKind::Conversion => error.for_argument(position),
            _ => error,
        }
    }

    /// Pushes a list of values, such as the results of the running callback, and counts them.
    #[inline(always)]
    pub(crate) fn give<R: IntoLuaMulti>(self, results: R) -> Result<usize> {
        let height = self.height();
        results.push_all_onto(self)?;
        Ok(R::COUNT.0.unwrap_or_else(|| self.height() - height))
    }
}

/// The body for a closure with typed arguments and results.
pub fn typed<A: FromLuaMulti, R: IntoLuaMulti>(function: impl Fn(&Lua, A) -> Result<R>) -> impl Callback {
    #[inline(always)]
    move |context: Context| context.give(function(context.lua(), context.arguments(1)?)?)
}

/// Lets a closure that mutates be called through a shared reference, though not from inside itself.
pub fn unshared<L, A, R>(function: impl FnMut(&L, A) -> Result<R>) -> impl Fn(&L, A) -> Result<R> {
    let function = RefCell::new(function);
    move |lua, arguments| function.try_borrow_mut().map_err(|_| Error::RecursiveMutCallback)?(lua, arguments)
}
