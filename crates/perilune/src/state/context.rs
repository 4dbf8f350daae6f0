//! The VM, as a call from the host or a callback sees it.

use super::{Root, State};
use crate::{AnyUserData, Error, Function, LightUserData, Lua, LuaString, Result, Table, Thread, Value};
use perilune_bytecode::number::float_to_integer;
use perilune_host::limits::Limits;
use perilune_vm::call::Handler;
use perilune_vm::{self as vm, Status, Variant, Vm, VmAddress};

/// Proof that this thread holds the lock of an open state.
///
/// The hidden methods of the conversion traits take one. Other crates cannot name it, so they can neither call those
/// methods nor replace them.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    lua: &'a Lua,
    vm: VmAddress,
}

/// A value as the VM has it, good until the next safepoint.
#[derive(Clone, Copy)]
pub struct Raw(pub(crate) vm::Value);

/// Where all numbers are doubles, integers stand for them up to here.
const MAX_EXACT: u64 = 1 << 53;

/// Where all numbers are doubles, which kind the VM has for a whole one is chance. The host always sees an integer.
fn whole(float: f64) -> Option<i64> {
    float_to_integer(float)
        .filter(|&integer| integer.unsigned_abs() <= MAX_EXACT && (integer != 0 || float.is_sign_positive()))
}

#[inline(never)]
fn as_double(integer: i64) -> vm::Value {
    if integer.unsigned_abs() <= MAX_EXACT { integer.into() } else { (integer as f64).into() }
}

impl<'a> Context<'a> {
    /// # Safety
    /// `vm` is that of `lua`, which this thread keeps locked and open for `'a`.
    #[inline]
    pub(super) unsafe fn new(lua: &'a Lua, vm: VmAddress) -> Context<'a> {
        Context { lua, vm }
    }

    #[inline]
    pub(crate) fn lua(self) -> &'a Lua {
        self.lua
    }

    #[inline]
    pub(crate) fn state(self) -> &'a State {
        self.lua.state()
    }

    /// Borrows the VM. `body` uses no context, and runs none of the host's code unless it lends the VM.
    #[inline(always)]
    pub(crate) fn with_vm<T>(self, body: impl FnOnce(&mut Vm) -> T) -> T {
        // SAFETY: the lock is held, and by the rule above, whoever has borrowed the VM has lent it.
        unsafe { self.vm.borrow(body) }
    }

    #[inline]
    pub(crate) fn limits(self) -> &'a Limits {
        &self.state().limits
    }

    #[inline]
    pub(crate) fn height(self) -> usize {
        self.with_vm(|vm| vm.height())
    }

    /// The value at `position` in the current frame, counted from 1, or nil.
    #[inline]
    pub(crate) fn at(self, position: usize) -> Raw {
        Raw(self.with_vm(|vm| vm.argument(position)))
    }

    #[inline]
    pub(crate) fn push(self, value: impl Into<vm::Value>) -> Result<()> {
        self.with_vm(|vm| vm.push(value)).map_err(|raised| self.error_of(raised))
    }

    /// An integer as the dialect has it.
    #[inline]
    pub(crate) fn integer(self, integer: i64) -> vm::Value {
        if self.state().flavour.has_integers() { integer.into() } else { as_double(integer) }
    }

    /// Pushes a value of the host's, and returns it raw. It is good for as long as it stays on the stack.
    #[inline]
    pub(crate) fn keep(self, value: impl crate::IntoLua) -> Result<vm::Value> {
        value.push_onto(self)?;
        Ok((self.with_vm(|vm| vm.thread()).top() - 1).get())
    }

    #[inline]
    pub(crate) fn root(self, value: impl Into<vm::Value>) -> Root {
        self.state().roots.add(self.state(), value.into(), false)
    }

    /// A root whose object stays in memory whatever tracers say, and even after the state has closed.
    pub(crate) fn pin(self, value: impl Into<vm::Value>) -> Root {
        self.state().roots.add(self.state(), value.into(), true)
    }

    /// What a handle refers to.
    #[inline]
    pub(crate) fn resolve(self, root: &Root) -> Result<vm::Value> {
        root.value_in(self.state()).ok_or_else(|| self.unusable(root))
    }

    #[cold]
    fn unusable(self, root: &Root) -> Error {
        if std::ptr::eq(root.state(), self.state()) {
            Error::Expired("the value was freed with the userdata that reported holding it")
        } else {
            Error::WrongState
        }
    }

    /// A value that the host can keep.
    #[inline]
    pub(crate) fn adopt(self, value: vm::Value) -> Value {
        match value.variant() {
            Variant::Nil => Value::Nil,
            Variant::Boolean(boolean) => Value::Boolean(boolean),
            Variant::Integer(integer) => Value::Integer(integer),
            Variant::Float(float) if self.state().flavour.has_integers() => Value::Number(float),
            Variant::Float(float) => whole(float).map_or(Value::Number(float), Value::Integer),
            Variant::LightUserdata(pointer) => Value::LightUserData(LightUserData(pointer)),
            Variant::String(_) => Value::String(LuaString(self.root(value))),
            Variant::Table(_) => Value::Table(Table(self.root(value))),
            Variant::Closure(_) | Variant::Native(_) => Value::Function(Function(self.root(value))),
            Variant::Userdata(_) if value.is_c_data() => Value::Other(AnyUserData(self.root(value))),
            Variant::Userdata(_) => match super::failure::error_in(value) {
                Some(error) => Value::Error(error),
                None => Value::UserData(AnyUserData(self.root(value))),
            },
            Variant::Thread(_) => Value::Thread(Thread(self.root(value))),
        }
    }

    /// Runs what may call Lua. After an error, the last `consumed` values from before are gone too.
    #[inline]
    pub(crate) fn protect<T>(self, consumed: usize, body: impl FnOnce(&mut Vm) -> vm::Result<T>) -> Result<T> {
        self.protect_then(consumed, body, Ok)
    }

    /// Like [`Context::protect`] and then `and_then`, without the large `Result` between them.
    #[inline(always)]
    pub(crate) fn protect_then<T, U>(
        self,
        consumed: usize,
        body: impl FnOnce(&mut Vm) -> vm::Result<T>,
        finish: impl FnOnce(T) -> Result<U>,
    ) -> Result<U> {
        let mut traceback = None;
        // The frames of the throw stay until the error is caught, so no message handler is needed.
        let traced =
            |vm: &mut Vm| body(vm).map_err(|raised| super::failure::note_traceback(vm, raised, &mut traceback));
        let outcome = self.with_vm(
            #[inline(always)]
            |vm| vm.protect_with(Handler::None, consumed, traced),
        );
        match outcome {
            Ok(result) => {
                // There is none after a success.
                std::mem::forget(traceback);
                if self.with_vm(|vm| vm.is_aborting()) { Err(self.stop_error()) } else { finish(result) }
            }
            Err(failure) => Err(self.error_from(failure, traceback)),
        }
    }

    #[inline]
    pub(crate) fn check_not_stopped(self) -> Result<()> {
        if self.with_vm(|vm| vm.is_aborting()) { Err(self.stop_error()) } else { Ok(()) }
    }

    /// Runs what may allocate but calls no Lua, and changes nothing if it fails. This is a safepoint.
    #[inline]
    pub(crate) fn allocate<T>(self, mut attempt: impl FnMut(&mut Vm) -> vm::Result<T>) -> Result<T> {
        self.with_vm(|vm| vm.collect_if_requested());
        self.with_vm(&mut attempt).or_else(|raised| self.attempt_again(raised, &mut attempt))
    }

    #[cold]
    fn attempt_again<T>(self, raised: vm::Raised, attempt: &mut dyn FnMut(&mut Vm) -> vm::Result<T>) -> Result<T> {
        if self.with_vm(|vm| vm.pending_status(&raised)) != Status::Memory {
            return Err(self.error_of(raised));
        }
        self.with_vm(|vm| vm.collect_without_finalizers());
        self.with_vm(attempt).map_err(|raised| self.error_of(raised))
    }

    #[inline]
    pub(crate) fn new_string(self, bytes: &[u8]) -> Result<vm::Str> {
        self.allocate(|vm| vm.new_string(bytes))
    }
}
