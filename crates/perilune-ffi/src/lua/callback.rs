//! Lua functions that C can call.
//!
//! An error gives C the chance to finish. It waits, while that callback and any later ones return zero, until the call
//! that Lua made returns. C code that only goes on calling is abandoned, as by `longjmp`.

use super::cdata::Place;
use super::memory::Address;
use super::{Fault, Ffi, Result};
use crate::abi::{Description, Trampoline};
use crate::types::{Kind, Scalar, SignatureId, TypeId};
use foldhash::HashMap;
use perilune_os::{errno, system_error};
use perilune_vm::watch::WatchKey;
use perilune_vm::{Failure, NativeInfo, Status, Table, Type, Value, Vm, VmAddress};
use std::ffi::c_void;
use std::time::{Duration, Instant};

/// How long after an error C may still call back. A loop that waits for an answer other than zero never ends.
const GRACE: Duration = Duration::from_millis(250);

/// The key in [`Callbacks::functions`] that keeps a waiting error alive. No code lies at this address.
const ERROR_KEY: i64 = 0;

#[derive(Default)]
pub struct Callbacks {
    /// By the address of their code.
    live: HashMap<u64, Box<Callback>>,
    direct_calls: Vec<DirectCall>,
    /// Those that implicit conversions share, by their signature and the address of their function.
    shared: HashMap<(SignatureId, usize), Address>,
    descriptions: HashMap<SignatureId, Description>,
    /// The Lua functions, by the same address.
    functions: Option<Table>,
    /// Gives function pointers their methods.
    pub metatype: Option<Table>,
    pub calls_in_progress: usize,
    failure: Option<(Status, Instant)>,
}

/// A call that compiled code has made directly, and that has called back.
struct DirectCall {
    /// The thread's address, and the index of the base.
    frame: (usize, u32),
    result: Option<TypeId>,
}

struct Callback {
    vm: VmAddress,
    signature: SignatureId,
    trampoline: Option<Trampoline>,
    /// How many conversions have given it, less the calls of `free`.
    uses: u64,
}

static METHODS: [(&str, NativeInfo); 2] = [("free", NativeInfo::new(free)), ("set", NativeInfo::new(set))];

impl Ffi<'_> {
    /// The one callback that all implicit conversions of `function` to this signature give.
    pub(super) fn shared_callback(&mut self, id: SignatureId, function: Value) -> Result<Option<Address>> {
        let key = (id, function.payload() as usize);
        if let Some(&code) = self.callbacks.shared.get(&key) {
            self.callbacks.live.entry(code.0).and_modify(|callback| callback.uses += 1);
            return Ok(Some(code));
        }
        Ok(self.new_callback(id, function)?.inspect(|&code| _ = self.callbacks.shared.insert(key, code)))
    }

    /// Gives a callback another function, or none. No later conversion of the old one gives this callback.
    fn rebind_callback(&mut self, code: Address, function: Value) -> Result<()> {
        let functions = self.callback_functions()?;
        let key = (self.callbacks.live[&code.0].signature, functions.get_integer(code.0 as i64).payload() as usize);
        if self.callbacks.shared.get(&key) == Some(&code) {
            self.callbacks.shared.remove(&key);
        }
        Ok(self.vm.raw_set(functions, code.0 as i64, function)?)
    }

    /// `None` for a variadic signature.
    pub(super) fn new_callback(&mut self, id: SignatureId, function: Value) -> Result<Option<Address>> {
        let signature = self.types.signature(id);
        if signature.variadic {
            return Ok(None);
        }
        if !self.callbacks.descriptions.contains_key(&id) {
            let description = Description::new(&self.types, signature.result, &signature.parameters, None);
            let description = description.map_err(|ty| self.cannot_pass(ty))?;
            self.callbacks.descriptions.insert(id, description);
        }
        let functions = self.callback_functions()?;
        let mut callback = Box::new(Callback { vm: self.vm.address(), signature: id, trampoline: None, uses: 1 });
        // SAFETY: descriptions are kept for good, and the box for as long as the trampoline in it.
        callback.trampoline =
            unsafe { Trampoline::new(&self.callbacks.descriptions[&id], enter, (&raw mut *callback).cast()) };
        let code =
            callback.trampoline.as_ref().ok_or_else(|| Fault::new("no executable memory for a callback"))?.code();
        self.vm.raw_set(functions, code as i64, function)?;
        self.callbacks.live.insert(code as u64, callback);
        Ok(Some(Address(code as u64)))
    }

    fn callback_functions(&mut self) -> Result<Table> {
        if let Some(functions) = self.callbacks.functions {
            return Ok(functions);
        }
        let (metatype, methods) = (self.permanent_table()?, self.vm.new_library(&METHODS)?);
        self.vm.raw_set_field(metatype, "__index", methods)?;
        self.callbacks.metatype = Some(metatype);
        self.vm.declare_mutable(WatchKey::NoCallbacks);
        let functions = self.permanent_table()?;
        Ok(*self.callbacks.functions.insert(functions))
    }

    #[inline]
    pub(super) fn raise_callback_failure(&mut self) -> Result<()> {
        let Some((status, _)) = self.callbacks.failure.take() else { return Ok(()) };
        let functions = self.callback_functions()?;
        let value = functions.get_integer(ERROR_KEY);
        self.vm.raw_set(functions, ERROR_KEY, Value::FALSE)?;
        Err(self.vm.raise_failure(Failure { status, value }).into())
    }

    /// The place that holds the pointer, for `cb:set` and `cb:free`.
    fn callback_argument(&mut self) -> Result<Address> {
        let pointer = self
            .place(self.vm.argument(1))
            .filter(|place| matches!(self.types.kind(place.ty), Kind::Pointer { size: 8, .. }));
        let address = pointer.map(|place| place.address);
        address
            .filter(|address| self.callbacks.live.contains_key(&address.follow().0))
            .ok_or_else(|| Fault::new("bad callback"))
    }
}

unsafe fn enter(result: *mut c_void, arguments: *mut *mut c_void, context: *mut c_void) {
    // SAFETY: the context is the callback, which C may call only until it is freed, and only on the state's thread.
    // The Rust code that called C has lent the state. The callback may free itself, so it is not kept.
    unsafe {
        let Callback { vm, signature, ref trampoline, .. } = *context.cast::<Callback>();
        let code = trampoline.as_ref().map_or(0, Trampoline::code);
        system_error::keep();
        vm.borrow(|vm| serve(vm, signature, code, Address::of(arguments), Address::of(result)));
        system_error::restore();
    }
}

/// Has compiled code ready for any C function to use the state, not only by a callback.
pub fn expect_reentry(vm: &mut Vm) {
    vm.declare_mutable(WatchKey::NoCallbacks);
}

fn frame_of(vm: &Vm) -> (usize, u32) {
    (vm.thread().address(), vm.thread().index_of(vm.thread().base()))
}

/// If compiled code has called C directly, makes it as if the general form of the call had.
#[cold]
pub fn take_over_direct_call(vm: &mut Vm) {
    let number = errno::get();
    let Some(outcome) = vm.take_over_direct_call(finish_direct_call) else { return };
    let outcome = outcome.map_err(|raised| vm.take_error(raised));
    let mut ffi = Ffi::new(vm);
    let call =
        DirectCall { frame: frame_of(ffi.vm), result: outcome.is_ok().then(|| ffi.result_of_callee()).flatten() };
    ffi.callbacks.direct_calls.push(call);
    ffi.callbacks.calls_in_progress += 1;
    let functions = ffi.callbacks.functions;
    drop(ffi);
    if let (Err(failure), Some(functions)) = (outcome, functions) {
        keep_failure(vm, functions, failure);
    }
    errno::set(number);
}

fn finish_direct_call(vm: &mut Vm, word: u64, float: f64) -> perilune_vm::Result<usize> {
    Ffi::run(vm, |ffi| {
        let (frame, calls) = (frame_of(ffi.vm), &mut ffi.callbacks.direct_calls);
        let call = calls.iter().rposition(|call| call.frame == frame).map(|index| calls.remove(index));
        ffi.callbacks.calls_in_progress -= 1;
        ffi.raise_callback_failure()?;
        let Some(ty) = call.and_then(|call| call.result) else { return Ok(0) };
        let mut bits = if matches!(ffi.types.kind(ty), Kind::Float { .. }) { float.to_bits() } else { word };
        let result = ffi.read_temporary(Place { ty, address: Address::of(&raw mut bits) })?;
        Ok(ffi.vm.give(result)?)
    })
}

/// # Safety
/// As for [`Vm::escape`], by which this may leave.
unsafe fn serve(vm: &mut Vm, signature: SignatureId, code: usize, arguments: Address, result: Address) {
    take_over_direct_call(vm);
    let ffi = Ffi::new(vm);
    let result = Place { ty: ffi.types.signature(signature).result, address: result };
    let result_size =
        ffi.types.size(result.ty).map_or(0, |size| if ffi.types.scalar(result.ty).is_some() { 8 } else { size });
    let (Some(functions), failure) = (ffi.callbacks.functions, ffi.callbacks.failure) else { return };
    let is_direct = ffi.callbacks.direct_calls.last().is_some_and(|call| call.frame == frame_of(ffi.vm));
    drop(ffi);
    if failure.is_some_and(|(status, since)| status == Status::Abort || since.elapsed() > GRACE) {
        if let Some(jit) = vm.jit().filter(|_| is_direct) {
            let _ = finish_direct_call(vm, 0, 0.0);
            // SAFETY: as below.
            unsafe { jit.abandon_run(vm) }
        }
        let raised = vm.raise_failure(Failure { status: Status::Runtime, value: functions.get_integer(ERROR_KEY) });
        // SAFETY: the frames since the call to C own nothing but, for a signature of many arguments, their list.
        let _ = unsafe { vm.escape(vm.thread(), raised) };
    }
    let has_failed = failure.is_some();
    let function = functions.get_integer(code as i64);
    let outcome = (!has_failed).then(|| vm.protect(|vm| run(vm, function, signature, arguments, result)));
    if !matches!(outcome, Some(Ok(()))) {
        result.address.fill(0, result_size as usize);
    }
    if let Some(Err(mut failure)) = outcome {
        if Ffi::new(vm).callbacks.calls_in_progress == 0 {
            // A function of the C API made the call, and is left as by any error of Lua's.
            let raised = vm.raise_failure(failure);
            // SAFETY: as above.
            let raised = unsafe { vm.escape(vm.thread(), raised) };
            failure = vm.take_error(raised);
        }
        let number = errno::get();
        keep_failure(vm, functions, failure);
        errno::set(number);
    }
}

fn run(vm: &mut Vm, function: Value, id: SignatureId, arguments: Address, result: Place) -> perilune_vm::Result<()> {
    // The first copy keeps the function alive even if the callback frees itself.
    vm.push_all([function, function])?;
    let count = Ffi::run(vm, |ffi| {
        let count = ffi.types.signature(id).parameters.len();
        for index in 0..count {
            let ty = ffi.types.signature(id).parameters[index];
            let argument = ffi.read_temporary(Place { ty, address: arguments.offset(8 * index as i64).follow() })?;
            ffi.vm.push(argument)?;
        }
        Ok(count)
    })?;
    vm.call(count, Some(1))?;
    let (value, _) = (vm.pop(), vm.pop());
    let mut ffi = Ffi::new(vm);
    let written = if ffi.types.kind(result.ty) == Kind::Void { Ok(()) } else { ffi.write_widened(result, value) };
    drop(ffi);
    written.map_err(|fault| match (fault, function.as_closure()) {
        (Fault::Message(message), Some(closure)) => {
            let line = format!(":{}: {message}", closure.proto.bytecode.last_line_defined);
            vm.raise_message(Status::Runtime, &[closure.proto.short_source(), line.into_bytes()].concat())
        }
        (fault, _) => fault.raise(vm),
    })
}

/// With no call from Lua to return to, as when the host itself made the call, the error can only be a warning.
fn keep_failure(vm: &mut Vm, functions: Table, failure: Failure) {
    let mut ffi = Ffi::new(vm);
    if ffi.callbacks.calls_in_progress > 0 {
        let kept = ffi.vm.raw_set(functions, ERROR_KEY, failure.value);
        let status = kept.map_or_else(|raised| ffi.vm.take_error(raised).status, |()| failure.status);
        ffi.callbacks.failure = Some((status, Instant::now()));
        return;
    }
    drop(ffi);
    let message = failure.value.as_bytes().unwrap_or(b"error object is not a string");
    vm.warn(&[b"error in callback (", message, b")"].concat(), false);
}

fn free(vm: &mut Vm) -> perilune_vm::Result<usize> {
    Ffi::run(vm, |ffi| {
        let pointer = ffi.callback_argument()?;
        let code = pointer.follow();
        if ffi.callbacks.live[&code.0].uses > 1 {
            ffi.callbacks.live.entry(code.0).and_modify(|callback| callback.uses -= 1);
        } else {
            ffi.rebind_callback(code, Value::NIL)?;
            ffi.callbacks.live.remove(&code.0);
        }
        pointer.store(Scalar::U64, 0);
        Ok(0)
    })
}

fn set(vm: &mut Vm) -> perilune_vm::Result<usize> {
    let function = vm.check_type(2, Type::Function)?;
    Ffi::run(vm, |ffi| {
        let code = ffi.callback_argument()?.follow();
        if ffi.callbacks.live[&code.0].uses > 1 {
            return Err(Fault::new("cannot set a callback that several conversions share; make it with ffi.cast"));
        }
        ffi.rebind_callback(code, function).map(|()| 0)
    })
}
