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
mod failure;
mod lock;
mod roots;

pub use context::{Context, Raw};
pub(crate) use depth::check_depth;
pub use roots::Root;

use crate::task::Awaiting;
use crate::{Error, ErrorKind, Lua, Result};
use lock::Lock;
use perilune_host::limits::Limits;
use perilune_vm::{Held, Table, Vm, VmAddress};
use roots::{Roots, StandingRoot};
use std::any::{Any, TypeId};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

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
    /// A panic on its way to the host.
    panic: RefCell<Option<Box<dyn Any + Send>>>,
    has_panic: Cell<bool>,
    /// The metatable of each type of userdata. They are permanent objects.
    pub(crate) metatables: RefCell<HashMap<TypeId, Table, foldhash::fast::RandomState>>,
    pub(crate) awaiting: Awaiting,
}

// SAFETY: all but the atomics and what never changes is used only under the lock. The VM shares nothing with other
// states, and the host's values in it are `Send`, except those of a scope, which holds the lock for as long as it lasts.
unsafe impl Send for State {}
// SAFETY: as for `Send`.
unsafe impl Sync for State {}

/// The lock, held.
pub struct Hold<'a> {
    state: &'a State,
    is_outermost: bool,
}

impl Drop for Hold<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.is_outermost {
            if self.state.close_is_due.get() { self.state.close_and_unlock() } else { self.state.lock.release() }
        }
    }
}

/// Puts the stack back as a call from the host found it, however that call ends.
struct Visit<'a> {
    context: Context<'a>,
    top: u32,
    is_outermost: bool,
}

impl Drop for Visit<'_> {
    #[inline]
    fn drop(&mut self) {
        let (state, thread) = (self.context.state(), self.context.with_vm(|vm| vm.thread()));
        thread.set_top(thread.slot_at(self.top));
        if self.is_outermost {
            self.context.with_vm(|vm| state.limits.end_call(vm));
            state.phase.set(Phase::Idle);
        }
    }
}

impl State {
    /// An open state with one owner.
    pub(crate) fn open(mut vm: Box<Vm>, limits: Held<Limits>) -> Arc<State> {
        let (roots, globals) = (Rc::new(Roots::default()), vm.globals());
        vm.collector.set_host_roots(roots.clone());
        let state = Arc::new_cyclic(|this| State {
            lock: Lock::default(),
            owners: AtomicUsize::new(1),
            this: this.as_ptr(),
            phase: Cell::new(Phase::Idle),
            close_is_due: Cell::new(false),
            vm: Cell::new(Some(VmAddress::leak(vm))),
            limits,
            roots,
            globals: OnceCell::new(),
            panic: RefCell::new(None),
            has_panic: Cell::new(false),
            metatables: RefCell::default(),
            awaiting: Awaiting::default(),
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

    pub(crate) fn globals(&self) -> Root {
        self.standing_globals().share()
    }

    #[inline]
    pub(crate) fn hold(&self) -> Hold<'_> {
        Hold { state: self, is_outermost: self.lock.acquire() }
    }

    /// Runs `body` with the VM.
    #[inline]
    pub(crate) fn enter<T>(&self, body: impl FnOnce(Context) -> Result<T>) -> Result<T> {
        check_depth()?;
        let _hold = self.hold();
        let phase = self.phase.get();
        let (Phase::Idle | Phase::Entered, Some(vm)) = (phase, self.vm.get()) else { return Err(self.refusal()) };
        let lua = self.as_lua();
        // SAFETY: the lock is held, and the state stays open until it is released.
        let context = unsafe { Context::new(&lua, vm) };
        let thread = context.with_vm(|vm| vm.thread());
        let _visit = Visit { context, top: thread.index_of(thread.top()), is_outermost: phase == Phase::Idle };
        if phase == Phase::Idle {
            self.phase.set(Phase::Entered);
            context.with_vm(|vm| self.limits.begin_call(vm));
        }
        let outcome = body(context);
        if self.has_panic.get() {
            self.resume_panic(context);
        }
        outcome
    }

    #[cold]
    fn refusal(&self) -> Error {
        match self.phase.get() {
            Phase::Collecting => Error::new(ErrorKind::Borrow, "a state cannot be used while its collector is running"),
            _ => Error::new(ErrorKind::Expired, "the Lua state has been closed"),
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

    /// After the last owner, the state closes as soon as nothing is running in it.
    pub(crate) fn remove_owner(&self) {
        if self.owners.fetch_sub(1, Ordering::AcqRel) == 1 {
            let _hold = self.hold();
            self.close_is_due.set(true);
        }
    }

    #[cold]
    fn close_and_unlock(&self) {
        self.close_is_due.set(false);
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
        if !self.roots.orphan_all(self.standing_globals()) {
            self.free_vm();
        }
        let panic = self.take_panic();
        self.lock.release();
        // SAFETY: this is the count that `open` took. The caller has another, through a `Lua` or an orphan.
        unsafe { Arc::decrement_strong_count(self.this) };
        if let Some(payload) = panic.filter(|_| !std::thread::panicking()) {
            resume_unwind(payload);
        }
    }

    fn free_vm(&self) {
        if let Some(vm) = self.vm.take() {
            // SAFETY: `open` leaked this box, and nothing refers into its heap any more.
            drop(unsafe { vm.into_box() });
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        self.free_vm();
    }
}
