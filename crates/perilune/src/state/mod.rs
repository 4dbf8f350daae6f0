//! What a [`Lua`] and its handles share, and the one way into the VM.
//!
//! Everything here is used under the state's lock, which is reentrant so that callbacks can use handles. Three rules
//! keep the VM sound. A raw value is good only until the next safepoint, and any code of the host's may reach one, so
//! what is still needed by then is on the Lua stack. The VM is borrowed for one closure at a time, and is lent before
//! the host's code runs, unless the collector keeps that code out. And the host's code runs either outside the VM's
//! frames or under `catch_unwind`: a panic crosses the VM as an abort, and is resumed on the other side.

pub(crate) mod callback;
pub(crate) mod cell;
mod context;
mod depth;
pub(crate) mod failure;
mod lock;
mod roots;
mod side;

pub use context::{Context, Raw};
pub(crate) use depth::check_depth;
pub use roots::Root;
pub(crate) use side::Side;

use crate::app_data::AppData;
use crate::builder::Flavour;
use crate::chunk::CompiledChunks;
use crate::registry::KeyIds;
use crate::task::Awaiting;
use crate::thread::Listener;
use crate::userdata::Classes;
use crate::{Error, Lua, Result};
use failure::Note;
use lock::Lock;
use perilune_host::limits::Limits;
use perilune_vm::{Held, Vm, VmAddress};
use roots::{Roots, StandingRoot};
use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Idle,
    /// A call from the host is under way. The limits apply to the outermost one.
    Entered,
    /// The collector is running a `drop` or a `trace`.
    Collecting,
    Closed,
}

pub struct State {
    lock: Lock,
    /// How often the holder of the lock has taken it.
    holds: Cell<usize>,
    /// How many [`Lua`] values keep the state open.
    owners: AtomicUsize,
    this: *const State,
    phase: Cell<Phase>,
    close_is_due: Cell<bool>,
    /// Nothing once its memory has been freed.
    vm: Cell<Option<VmAddress>>,
    /// Lives in the VM.
    limits: Held<Limits>,
    roots: Rc<Roots>,
    globals: OnceCell<StandingRoot>,
    pub(crate) has_other_globals: AtomicBool,
    pub(crate) flavour: Flavour,
    /// A panic on its way to the host.
    panic: RefCell<Option<Box<dyn Any + Send>>>,
    has_panic: Cell<bool>,
    /// The last error that a callback raised as a string.
    note: RefCell<Option<Box<Note>>>,
    /// The position in its frame of the last value that did not convert, or zero if that is not known.
    pub(crate) unconverted: Cell<usize>,
    pub(crate) classes: Classes,
    pub(crate) awaiting: Awaiting,
    pub(crate) listener: Listener,
    pub(crate) app_data: AppData,
    pub(crate) compiled: CompiledChunks,
    pub(crate) key_ids: Arc<KeyIds>,
}

// SAFETY: all but the atomics and what never changes is used only under the lock. The VM shares nothing with other
// states, and the host's values in it are `Send`, with two exceptions. A scope holds the lock for as long as it lasts.
// A local state's lock admits no other thread, and only its own thread has owners, so all is dropped there.
unsafe impl Send for State {}
// SAFETY: as for `Send`.
unsafe impl Sync for State {}

/// The lock, held. Holds are counted, since guards can end in any order.
pub struct Hold<'a> {
    state: &'a State,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl Hold<'_> {
    /// This thread has just acquired the lock.
    #[inline]
    fn count(state: &State) -> Hold<'_> {
        state.holds.update(|holds| holds + 1);
        Hold { state, stays_on_its_thread: PhantomData }
    }
}

impl Drop for Hold<'_> {
    #[inline]
    fn drop(&mut self) {
        let state = self.state;
        if state.holds.replace(state.holds.get() - 1) == 1 {
            if state.close_is_due.get() { state.close_and_unlock() } else { state.lock.release() }
        }
    }
}

/// Puts the stack back as a call from the host found it, however that call ends.
struct Visit<'a> {
    state: &'a State,
    vm: VmAddress,
    top: u32,
    is_outermost: bool,
}

impl Drop for Visit<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        let leave = |vm: &mut Vm| {
            vm.thread().set_top(vm.thread().slot_at(self.top));
            if self.is_outermost {
                self.state.limits.end_call(vm);
                self.state.phase.set(Phase::Idle);
            }
        };
        // SAFETY: the lock is still held, and the call's own borrows have ended.
        unsafe { self.vm.borrow(leave) }
    }
}

impl State {
    /// An open state with one owner.
    ///
    /// # Safety
    /// Nothing is using the VM, whose `limits` these are. It came from a box, unless its owner calls [`State::detach`].
    pub(crate) unsafe fn open(vm: VmAddress, limits: Held<Limits>, flavour: Flavour, is_local: bool) -> Arc<State> {
        let roots = Rc::new(Roots::default());
        // SAFETY: the caller's promise.
        let globals = unsafe {
            vm.borrow(|vm| {
                vm.collector.set_host_roots(roots.clone());
                vm.globals()
            })
        };
        let state = Arc::new_cyclic(|this| State {
            lock: if is_local { Lock::local() } else { Lock::default() },
            holds: Cell::new(0),
            owners: AtomicUsize::new(1),
            this: this.as_ptr(),
            phase: Cell::new(Phase::Idle),
            close_is_due: Cell::new(false),
            vm: Cell::new(Some(vm)),
            limits,
            roots,
            globals: OnceCell::new(),
            panic: RefCell::new(None),
            has_panic: Cell::new(false),
            has_other_globals: AtomicBool::new(false),
            flavour,
            note: RefCell::default(),
            unconverted: Cell::new(0),
            classes: Classes::default(),
            awaiting: Awaiting::default(),
            listener: Listener::default(),
            app_data: AppData::default(),
            compiled: CompiledChunks::default(),
            key_ids: Arc::default(),
        });
        state.globals.get_or_init(|| state.roots.add_standing(&state, globals));
        // The count that an open state holds of itself.
        std::mem::forget(state.clone());
        state
    }

    /// The address of the state, as its `Arc` gives it.
    #[inline]
    pub(crate) fn pointer(&self) -> *const State {
        self.this
    }

    /// The state as callbacks see it.
    #[inline]
    pub(crate) fn as_lua(&self) -> ManuallyDrop<Lua> {
        // SAFETY: the state lives in an `Arc`, and this one is never dropped.
        ManuallyDrop::new(Lua::guest(unsafe { Arc::from_raw(self.this) }))
    }

    fn standing_globals(&self) -> &StandingRoot {
        self.globals.get().expect("an open state has globals")
    }

    /// The table that the state began with.
    pub(crate) fn first_globals(&self) -> Root {
        self.standing_globals().share()
    }

    pub(crate) fn is_local(&self) -> bool {
        self.lock.is_local()
    }

    pub(crate) fn is_at_home(&self) -> bool {
        self.lock.is_at_home()
    }

    /// Waits for the lock.
    #[inline]
    pub(crate) fn hold(&self) -> Result<Hold<'_>> {
        if self.lock.acquire() { Ok(Hold::count(self)) } else { Err(Error::WrongThread) }
    }

    pub(crate) fn try_hold(&self) -> Option<Hold<'_>> {
        self.lock.try_acquire().then(|| Hold::count(self))
    }

    /// Runs `body` with the VM.
    #[inline(always)]
    pub(crate) fn enter<T>(&self, body: impl FnOnce(Context) -> Result<T>) -> Result<T> {
        check_depth()?;
        let hold = self.hold()?;
        let phase = self.phase.get();
        let (Phase::Idle | Phase::Entered, Some(vm)) = (phase, self.vm.get()) else { return Err(self.refusal()) };
        let lua = self.as_lua();
        // SAFETY: the lock is held, and the state stays open until it is released.
        let context = unsafe { Context::new(&lua, vm) };
        let thread = context.with_vm(|vm| vm.thread());
        let visit = Visit { state: self, vm, top: thread.index_of(thread.top()), is_outermost: phase == Phase::Idle };
        if phase == Phase::Idle {
            self.phase.set(Phase::Entered);
            context.with_vm(|vm| self.limits.begin_call(vm));
        }
        // An error is large. Boxed, it lets a result stay in registers while the guards are dropped.
        let outcome = body(context).map_err(Box::new);
        if self.has_panic.get() {
            self.resume_panic(context);
        }
        drop(visit);
        drop(hold);
        outcome.map_err(|error| *error)
    }

    #[cold]
    fn refusal(&self) -> Error {
        match self.phase.get() {
            Phase::Collecting => Error::InUse("a state cannot be used while its collector is running"),
            _ => Error::Expired("the Lua state has been closed"),
        }
    }

    /// Stops the running Lua code at its next safepoint, to take a panic to the host. Only the first one gets there.
    #[cold]
    fn carry_panic(&self, payload: Box<dyn Any + Send>) {
        if self.has_panic.replace(true) {
            // Its destructor might panic too, and this may be inside the collector.
            std::mem::forget(payload);
            return;
        }
        self.panic.replace(Some(payload));
        if let Some(vm) = self.vm.get() {
            self.limits.note_panic(&vm.interrupts());
        }
    }

    fn take_panic(&self) -> Option<Box<dyn Any + Send>> {
        self.has_panic.set(false);
        self.panic.take()
    }

    #[cold]
    fn resume_panic(&self, context: Context) {
        if let Some(payload) = self.take_panic() {
            context.with_vm(|vm| self.limits.end_panic(vm));
            resume_unwind(payload);
        }
    }

    /// Runs the host's code for the collector, and keeps it out of the state meanwhile.
    fn inside_collector(&self, body: impl FnOnce()) {
        let phase = self.phase.get();
        if phase != Phase::Closed {
            self.phase.set(Phase::Collecting);
        }
        self.shield(body);
        self.phase.set(phase);
    }

    /// Runs the host's code where the VM cannot be told of a panic at once.
    pub(crate) fn shield(&self, body: impl FnOnce()) {
        if let Err(payload) = catch_unwind(AssertUnwindSafe(body)) {
            self.carry_panic(payload);
        }
    }

    pub(crate) fn add_owner(&self) {
        self.owners.fetch_add(1, Ordering::Relaxed);
    }

    /// Adds an owner, unless the last has gone. A local state gets none, since this may be another thread.
    pub(crate) fn revive(self: Arc<State>) -> Option<Lua> {
        if self.is_local() {
            return (self.owners.load(Ordering::Acquire) > 0).then(|| Lua::guest(self));
        }
        let add = |owners: usize| (owners > 0).then_some(owners + 1);
        self.owners.fetch_update(Ordering::AcqRel, Ordering::Acquire, add).ok().map(|_| Lua::owner(self))
    }

    /// After the last owner, the state closes as soon as nothing is running in it.
    pub(crate) fn remove_owner(&self) {
        if self.owners.fetch_sub(1, Ordering::AcqRel) == 1 {
            let _hold = self.hold().expect("the owners of a local state stay on its thread");
            self.close_is_due.set(true);
        }
    }

    #[cold]
    fn close_and_unlock(&self) {
        self.close_is_due.set(false);
        // Finalizers and destructors take the lock again, and must not release it.
        self.holds.set(1);
        let close = |vm: &mut Vm| {
            self.phase.set(Phase::Entered);
            self.limits.begin_call(vm);
            vm.close();
            self.phase.set(Phase::Closed);
            vm.shut_down();
            vm.handlers.warn = None;
        };
        // SAFETY: the lock is held, and nothing is running in the VM.
        unsafe { self.vm.get().expect("a state closes once").borrow(close) };
        self.drop_host_values();
        if !self.roots.orphan_all(self.standing_globals()) {
            self.free_vm();
        }
        let panic = self.take_panic();
        self.holds.set(0);
        self.lock.release();
        // SAFETY: this is the count that `open` took. The caller has another, through a `Lua` or an orphan.
        unsafe { Arc::decrement_strong_count(self.this) };
        if let Some(payload) = panic.filter(|_| !std::thread::panicking()) {
            resume_unwind(payload);
        }
    }

    /// Drops what the state keeps beside the heap, which may hold handles to it.
    fn drop_host_values(&self) {
        self.shield(|| self.app_data.clear());
        self.shield(|| self.listener.clear());
        self.shield(|| self.awaiting.clear());
        self.compiled.clear();
        self.note.take();
    }

    /// For a VM that C code owns, and has just closed.
    #[cfg(feature = "ffi")]
    pub(crate) fn detach(&self) {
        let _hold = self.hold();
        self.phase.set(Phase::Closed);
        self.vm.set(None);
        self.owners.store(0, Ordering::Release);
        self.drop_host_values();
        self.roots.orphan_all(self.standing_globals());
        // SAFETY: this is the count that `open` took. The caller has another.
        unsafe { Arc::decrement_strong_count(self.this) };
    }

    fn free_vm(&self) {
        if let Some(vm) = self.vm.take() {
            // SAFETY: the VM came from a box, and nothing refers into its heap any more.
            drop(unsafe { vm.into_box() });
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.free_vm();
    }
}
