//! Rust values in the Lua heap: userdata, and the closures of functions.

use super::callback::{self, Callback};
use super::roots::Root;
use super::{Context, State};
use crate::userdata::Tracer;
use crate::{Error, ErrorKind, Result, UserData};
use perilune_vm::object::UserdataClass;
use perilune_vm::{self as vm, Held, Userdata, Value, Vm};
use std::any::TypeId;
use std::cell::Cell;

/// The count of borrows while the value is borrowed mutably.
const EXCLUSIVE: i32 = -1;

/// What a cell knows of its value's type.
pub struct Content {
    type_id: TypeId,
    drop: unsafe fn(*mut ()),
    trace: Option<unsafe fn(*const (), &mut Tracer)>,
    run: Option<Runner>,
}

/// Runs the callback in a cell of its own type.
type Runner = unsafe fn(&mut Vm, &RustCell) -> vm::Result<usize>;

/// # Safety
/// `value` points to a `T` that is not used again.
unsafe fn drop_value<T>(value: *mut ()) {
    // SAFETY: the caller's promise.
    unsafe { value.cast::<T>().drop_in_place() }
}

/// # Safety
/// `value` points to a `T` that is not mutably borrowed.
unsafe fn trace_value<T: UserData>(value: *const (), tracer: &mut Tracer) {
    // SAFETY: the caller's promise.
    unsafe { &*value.cast::<T>() }.trace(tracer)
}

impl Content {
    fn of_userdata<T: UserData + 'static>() -> &'static Content {
        const { &Content { type_id: TypeId::of::<T>(), drop: drop_value::<T>, trace: Some(trace_value::<T>), run: None } }
    }

    /// It cannot be asked for by its type.
    fn of_callback<F: Callback>() -> &'static Content {
        const {
            &Content {
                type_id: TypeId::of::<Content>(),
                drop: drop_value::<F>,
                trace: None,
                run: Some(callback::run::<F>),
            }
        }
    }
}

/// Who the value belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tenure {
    /// The state, so the value is `Send + 'static`.
    Owned,
    /// The last borrower: the state closed during the borrow.
    Abandoned,
    /// A scope, which destroys it as it ends.
    Scoped,
    /// The host, which has lent it to a scope.
    Lent,
    LentReadOnly,
}

/// The start of a userdata's bytes. A value that is not lent follows it. Used only under the state's lock.
pub struct RustCell {
    state: *const State,
    content: &'static Content,
    /// Null once the value is gone.
    value: Cell<*mut ()>,
    borrows: Cell<i32>,
    tenure: Cell<Tenure>,
}

static COLLECTED: UserdataClass =
    UserdataClass { drop: Some(drop_cell), trace: Some(trace_cell), ..UserdataClass::PLAIN };
/// For a value that the collector need not destroy. It holds no handles, or else they stay roots.
static PLAIN: UserdataClass = UserdataClass::PLAIN;

unsafe fn drop_cell(data: *mut u8) {
    // SAFETY: the class is given only to userdata that start with a cell.
    let cell = unsafe { &*data.cast::<RustCell>() };
    if cell.borrows.get() == 0 {
        cell.state().inside_collector(|| cell.destroy());
    } else {
        cell.tenure.set(Tenure::Abandoned);
    }
}

unsafe fn trace_cell(data: *mut u8, visit: &mut dyn FnMut(Value)) {
    // SAFETY: as in `drop_cell`.
    unsafe { &*data.cast::<RustCell>() }.trace(&mut |_, value| visit(value));
}

impl RustCell {
    /// The cell of a value. It is good for as long as the value is kept alive.
    #[inline]
    pub fn of(value: Value) -> Option<Held<RustCell>> {
        let userdata = value.as_userdata().filter(|userdata| userdata.is(&COLLECTED) || userdata.is(&PLAIN))?;
        // SAFETY: as in `drop_cell`.
        Some(unsafe { Held::new(userdata.data().cast()) })
    }

    #[inline]
    pub fn state(&self) -> &State {
        // SAFETY: the state outlasts its heap.
        unsafe { &*self.state }
    }

    #[inline]
    pub fn holds<T: 'static>(&self) -> bool {
        self.content.type_id == TypeId::of::<T>()
    }

    /// Runs the value in the current frame, if it is a callback. That spares `__index` and `__newindex` a second frame.
    #[inline]
    pub fn run(&self, vm: &mut Vm) -> Option<vm::Result<usize>> {
        // SAFETY: the content describes the value.
        self.content.run.map(|run| unsafe { run(vm, self) })
    }

    pub fn is_owned(&self) -> bool {
        self.tenure.get() == Tenure::Owned
    }

    /// The address of the value, unless it is gone.
    #[inline]
    pub fn value(&self) -> Result<*mut ()> {
        Some(self.value.get()).filter(|value| !value.is_null()).ok_or_else(gone)
    }

    /// Counts a borrow, which [`RustCell::release`] must end.
    #[inline]
    pub fn borrow(&self, exclusive: bool) -> Result<*mut ()> {
        let (value, borrows) = (self.value()?, self.borrows.get());
        let allowed = match exclusive {
            true => borrows == 0 && self.tenure.get() != Tenure::LentReadOnly,
            false => (0..i32::MAX).contains(&borrows),
        };
        if !allowed {
            return Err(self.refusal());
        }
        self.borrows.set(if exclusive { EXCLUSIVE } else { borrows + 1 });
        Ok(value)
    }

    #[cold]
    fn refusal(&self) -> Error {
        let message = match self.borrows.get() {
            EXCLUSIVE => "the userdata is already borrowed mutably",
            _ if self.tenure.get() == Tenure::LentReadOnly => "the userdata is read-only",
            _ => "the userdata is already borrowed",
        };
        Error::new(ErrorKind::Borrow, message)
    }

    #[inline]
    pub fn release(&self) {
        self.borrows.update(|borrows| borrows.max(1) - 1);
    }

    /// Like [`RustCell::release`], for a borrow that may have outlasted the state.
    pub fn release_guard(&self) {
        self.release();
        if self.borrows.get() == 0 && self.tenure.get() == Tenure::Abandoned {
            self.destroy();
        }
    }

    /// Makes the value unreachable, and returns what drops it if the cell owned it. It must not be borrowed.
    pub fn detach(&self) -> impl FnOnce() + use<> {
        let (value, drop) = (self.value.replace(std::ptr::null_mut()), self.content.drop);
        let is_ours = !value.is_null() && !matches!(self.tenure.get(), Tenure::Lent | Tenure::LentReadOnly);
        move || {
            if is_ours {
                // SAFETY: the content describes the value, and nothing else can reach it now.
                unsafe { drop(value) };
            }
        }
    }

    fn destroy(&self) {
        self.detach()();
    }

    /// Moves the value out.
    pub fn take<T: 'static>(&self) -> Result<T> {
        assert!(self.holds::<T>() && self.is_owned());
        let value = self.borrow(true)?;
        self.release();
        self.value.set(std::ptr::null_mut());
        // SAFETY: the cell owned a `T`, and has forgotten it.
        Ok(unsafe { value.cast::<T>().read() })
    }

    /// Visits the roots of this state that the value reports.
    pub fn trace(&self, visit: &mut dyn FnMut(&Root, Value)) {
        let (state, value) = (self.state(), self.value.get());
        if let Some(trace) = self.content.trace.filter(|_| !value.is_null() && self.borrows.get() != EXCLUSIVE) {
            let mut own = |root: &Root| root.value_in(state).into_iter().for_each(|value| visit(root, value));
            // SAFETY: the content describes the value, which is not mutably borrowed.
            state.inside_collector(|| unsafe { trace(value, &mut Tracer::new(&mut own)) });
        }
    }
}

#[cold]
fn gone() -> Error {
    Error::new(ErrorKind::Expired, "the Rust value is gone: it was taken, or its scope has ended")
}

impl Context<'_> {
    /// A userdata that owns `value`.
    pub fn new_userdata<T: UserData + Send + 'static>(self, value: T) -> Result<Userdata> {
        self.new_cell(value, Content::of_userdata::<T>(), Tenure::Owned)
    }

    /// A userdata that owns a callback, and never gives it out.
    ///
    /// # Safety
    /// Either `F` is `Send + 'static`, or the tenure is `Scoped` and the cell is detached before `F` expires or the
    /// state is unlocked.
    pub(super) unsafe fn new_callback_cell<F: Callback>(self, body: F, tenure: Tenure) -> Result<Userdata> {
        self.new_cell(body, Content::of_callback::<F>(), tenure)
    }

    /// A userdata for a value that stays where it is.
    ///
    /// # Safety
    /// Until the cell is detached, the state stays locked and `value` may be used as `tenure`, a lent one, allows.
    pub unsafe fn new_loan<T: UserData + 'static>(self, value: *mut T, tenure: Tenure) -> Result<Userdata> {
        let userdata = self.new_cell((), Content::of_userdata::<T>(), tenure)?;
        RustCell::of(userdata.into()).expect("the userdata has a cell").value.set(value.cast());
        Ok(userdata)
    }

    fn new_cell<T>(self, value: T, content: &'static Content, tenure: Tenure) -> Result<Userdata> {
        let class = if std::mem::needs_drop::<T>() && tenure == Tenure::Owned { &COLLECTED } else { &PLAIN };
        let padding = align_of::<T>().saturating_sub(align_of::<RustCell>());
        let size = size_of::<RustCell>() + padding + size_of::<T>();
        // SAFETY: it is filled below.
        let userdata = self.allocate(|vm| unsafe { vm.new_userdata_of_class(size, class) })?;
        let start = userdata.data().cast::<RustCell>();
        let place = start.wrapping_add(1).map_addr(|address| address.next_multiple_of(align_of::<T>())).cast::<T>();
        let (state, borrows, tenure) = (self.state().pointer(), Cell::new(0), Cell::new(tenure));
        // SAFETY: the bytes are new and aligned for a cell, and have room for it, the padding and the value.
        unsafe {
            place.write(value);
            start.write(RustCell { state, content, value: Cell::new(place.cast()), borrows, tenure });
        }
        Ok(userdata)
    }
}
