//! `lua_State *`, and how an entry point gets from it into the VM and back.
//!
//! C code may name any thread, while the VM works on its current one. An entry point that only reads and pushes
//! touches the thread itself. Any other runs a closure with that thread made current, and leaves for the C caller's
//! landing only when the closure has returned its error.

use crate::host::Host;
use crate::types::Text;
use perilune_os::stack::exceptions;
use perilune_vm::call::Handler;
use perilune_vm::object::ThreadObject;
use perilune_vm::{Raised, Result, Status, Str, Thread, Value, Vm};
use std::ptr::NonNull;

/// Points to the word in a thread that holds the address of its state's [`Host`].
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct State(NonNull<usize>);

impl State {
    #[inline(always)]
    pub fn of(vm: &mut Vm, thread: Thread) -> State {
        let word = thread.state_word();
        // SAFETY: the word is in the thread, and is the C API's own.
        unsafe {
            if word.read() == 0 {
                word.write(std::ptr::from_ref(&*Host::of(vm)) as usize);
            }
        }
        State(word)
    }

    #[inline(always)]
    pub fn current(vm: &mut Vm) -> State {
        State::of(vm, vm.thread())
    }

    /// # Safety
    /// `pointer` is a `lua_State *`.
    pub unsafe fn from_pointer(pointer: *mut std::ffi::c_void) -> State {
        // SAFETY: the caller's promise rules out null.
        State(unsafe { NonNull::new_unchecked(pointer.cast()) })
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.as_ptr() as usize
    }

    #[inline(always)]
    pub fn thread(self) -> Thread {
        // SAFETY: the word lies at this offset in a thread, which C code keeps alive while it uses it.
        unsafe { Thread::from_address(self.address() - ThreadObject::STATE_WORD_OFFSET) }
    }

    #[inline(always)]
    pub fn host(&self) -> &Host {
        // SAFETY: `of` has set the word, and the record lasts as long as the state.
        unsafe { &*(self.0.read() as *const Host) }
    }

    /// Borrows the VM, whose current thread may be another.
    #[inline(always)]
    pub fn with_vm<T>(self, body: impl FnOnce(&mut Vm) -> T) -> T {
        self.host().with_vm(body)
    }

    /// Whether the calling C code runs on this thread, or on none. The thread is then current.
    #[inline(always)]
    pub fn is_running(self) -> bool {
        self.with_vm(|vm| vm.thread() == self.thread() || vm.try_to_take_over(self.thread()))
    }

    /// Runs `body` with this thread as the current one.
    #[inline(always)]
    pub fn enter<T>(self, body: impl FnOnce(&mut Vm) -> T) -> T {
        self.with_vm(|vm| {
            let thread = self.thread();
            let visit = if vm.thread() == thread { None } else { vm.begin_visit(thread) };
            let result = body(vm);
            if let Some(visit) = visit {
                vm.end_visit(visit);
            }
            result
        })
    }

    /// Runs what may fail, but calls no Lua code.
    #[inline(always)]
    pub fn attempt<T>(self, body: impl FnOnce(&mut Vm) -> Result<T>) -> T {
        self.enter(body).unwrap_or_else(|raised| self.throw(raised))
    }

    /// Like [`State::attempt`], for what can be tried again once garbage has made room.
    #[inline(always)]
    pub fn allocate<T>(self, body: impl Fn(&mut Vm) -> Result<T>) -> T {
        self.attempt(|vm| retrying(vm, body))
    }

    /// Pushes a new object, and lets the collector catch up.
    #[inline(always)]
    pub fn create<T: Into<Value> + Copy>(self, make: impl Fn(&mut Vm) -> Result<T>) -> T {
        let object = self.allocate(make);
        self.push(object);
        self.collect_if_due();
        object
    }

    #[inline(always)]
    pub fn collect_if_due(self) {
        if self.host().vm().interrupts().any_pending() {
            self.collect();
        }
    }

    #[cold]
    fn collect(self) {
        self.attempt(|vm| {
            vm.collect_if_requested();
            vm.leave_if_closed()?;
            if vm.is_finalizing() { Ok(()) } else { vm.raise_deferred_error() }
        });
    }

    /// Runs what may call Lua code, above the values on the stack.
    #[inline(always)]
    pub fn run<T>(self, body: impl FnOnce(&mut Vm) -> Result<T>) -> T {
        self.run_consuming(0, body)
    }

    /// Like [`State::run`], for a body whose frames may replace the last `count` values.
    #[inline(always)]
    pub fn run_consuming<T>(self, count: usize, body: impl FnOnce(&mut Vm) -> Result<T>) -> T {
        let outcome = match self.is_running() {
            true => self.with_vm(
                #[inline(always)]
                |vm| {
                    let landmark = vm.landmark();
                    body(vm).map_err(|raised| vm.return_to(landmark, raised))
                },
            ),
            false => self.run_aside(count, body),
        };
        outcome.unwrap_or_else(|raised| self.throw(raised))
    }

    /// An error goes to the running thread, so this one must be unwound first.
    #[inline(never)]
    fn run_aside<T>(self, count: usize, body: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T> {
        self.enter(|vm| vm.protect_with(Handler::None, count, body).map_err(|failure| vm.raise_failure(failure)))
    }

    /// Raises the error that `make` builds.
    #[inline(always)]
    pub fn fail(self, make: impl FnOnce(&mut Vm) -> Raised) -> ! {
        self.throw(self.enter(make))
    }

    #[inline(always)]
    pub fn throw(self, raised: Raised) -> ! {
        // SAFETY: entry points get here with nothing to drop: they do their work in closures that return a `Result`.
        self.panic(self.with_vm(|vm| unsafe { vm.escape_or_throw(self.thread(), raised) }))
    }

    /// The host may catch the error as an exception, or its panic function jump out or throw, and go on using the state.
    #[cold]
    #[inline(never)]
    fn panic(self, raised: Raised) -> ! {
        let foreign = self.with_vm(Vm::take_foreign_exception);
        let (failure, thread) = (self.with_vm(|vm| vm.take_error(raised)), self.thread());
        if self.is_running() {
            self.with_vm(Vm::leave_all_c_levels);
        }
        self.push(self.enter(|vm| vm.close_thread_after(thread, Some(failure))).err().unwrap_or(failure).value);
        let can_be_caught = exceptions::are_in_use() && self.with_vm(|vm| vm.dialect().exceptions_can_be_caught);
        // SAFETY: entry points own nothing here, and the state has no call in progress to unwind.
        unsafe {
            match foreign {
                Some(foreign) => foreign.throw(),
                None if can_be_caught => exceptions::throw(None, std::rc::Rc::new(())),
                None => {}
            }
        }
        if let Some(panic) = self.host().panic.get() {
            panic(self);
        }
        std::process::abort()
    }

    /// A C string as a Lua one, which is not rooted.
    #[inline(always)]
    pub fn string(self, text: Text) -> Str {
        self.host().recent_string(text).unwrap_or_else(|| self.new_recent_string(text))
    }

    #[inline(never)]
    fn new_recent_string(self, text: Text) -> Str {
        let string = self.allocate(|vm| vm.new_string(text.bytes()));
        self.host().note_recent_string(text, string);
        string
    }
}

/// Runs `body`, and once more after a collection if memory was refused. All that it uses must be rooted.
#[inline(always)]
pub fn retrying<T>(vm: &mut Vm, body: impl Fn(&mut Vm) -> Result<T>) -> Result<T> {
    match body(vm) {
        Ok(result) => Ok(result),
        Err(raised) => retry(vm, raised, body),
    }
}

#[cold]
#[inline(never)]
fn retry<T>(vm: &mut Vm, raised: Raised, body: impl Fn(&mut Vm) -> Result<T>) -> Result<T> {
    if vm.pending_status(&raised) != Status::Memory {
        return Err(raised);
    }
    vm.collect_without_finalizers();
    body(vm)
}
