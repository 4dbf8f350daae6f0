//! Rust values in the Lua heap: userdata, and the closures of functions.

use super::callback::{self, Callback};
use super::roots::Root;
use super::{Context, State};
use crate::userdata::Tracer;
use crate::{Error, Result, UserData};
use perilune_vm::object::UserdataClass;
use perilune_vm::{Held, Userdata, Value};
use std::any::TypeId;
use std::cell::Cell;
use std::marker::PhantomData;

/// The count of borrows while the value is borrowed mutably.
const EXCLUSIVE: i32 = -1;

/// What a cell knows of its value's type.
pub struct Content {
    type_id: TypeId,
    drop: unsafe fn(*mut ()),
    trace: Option<unsafe fn(*const (), &mut Tracer)>,
    run: Option<Runner>,
    #[cfg(feature = "serde")]
    as_serialize: Option<AsSerialize>,
}

/// Views a value of the content's type.
#[cfg(feature = "serde")]
type AsSerialize = fn(*const ()) -> *const dyn erased_serde::Serialize;

/// A [`Content`] that is known to describe a `T`.
pub struct ContentOf<T>(&'static Content, PhantomData<fn(T) -> T>);

/// Tells whose methods a userdata accepts: those of its type, or for one with a lifetime, only its own. No two in a
/// state are alike.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Brand(u64);

impl Brand {
    /// That of a cell which is the `self` of no method.
    pub const NONE: Brand = Brand(0);

    pub fn next(self) -> Brand {
        Brand(self.0 + 1)
    }
}

/// Runs the callback in a cell of its own type.
type Runner = unsafe fn(Context, &RustCell) -> Result<usize>;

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
    /// It cannot be asked for by its type.
    const fn nameless<T>() -> Content {
        Content {
            type_id: TypeId::of::<Content>(),
            drop: drop_value::<T>,
            trace: None,
            run: None,
            #[cfg(feature = "serde")]
            as_serialize: None,
        }
    }

    const fn named<T: 'static>() -> Content {
        Content { type_id: TypeId::of::<T>(), ..Content::nameless::<T>() }
    }
}

impl<T> ContentOf<T> {
    pub fn nameless() -> ContentOf<T> {
        ContentOf(const { &Content::nameless::<T>() }, PhantomData)
    }
}

impl<T: 'static> ContentOf<T> {
    pub fn any() -> ContentOf<T> {
        ContentOf(const { &Content::named::<T>() }, PhantomData)
    }
}

impl<T: UserData + 'static> ContentOf<T> {
    const TRACED: Content = Content { trace: Some(trace_value::<T>), ..Content::named::<T>() };

    pub fn userdata() -> ContentOf<T> {
        ContentOf(&Self::TRACED, PhantomData)
    }
}

#[cfg(feature = "serde")]
impl<T: serde::Serialize + 'static> ContentOf<T> {
    const VIEW: Option<AsSerialize> = Some(|value| value.cast::<T>());

    pub fn serializable_any() -> ContentOf<T> {
        ContentOf(const { &Content { as_serialize: Self::VIEW, ..Content::named::<T>() } }, PhantomData)
    }

    pub fn serializable_userdata() -> ContentOf<T>
    where
        T: UserData,
    {
        ContentOf(const { &Content { as_serialize: Self::VIEW, ..Self::TRACED } }, PhantomData)
    }
}

/// Who the value belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tenure {
    /// The state, so the value is `'static`, and `Send` unless the state is local.
    Owned,
    /// The last guard: the userdata was destroyed, or the state closed, during the borrow.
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
    brand: Brand,
    borrows: Cell<i32>,
    /// How many of the borrows are guards, and not calls that are under way.
    guards: Cell<i32>,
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
        cell.state().inside_collector(cell.detach());
    } else {
        cell.abandon();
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

    #[inline]
    pub fn has_brand(&self, brand: Brand) -> bool {
        self.brand == brand
    }

    pub fn type_id(&self) -> Option<TypeId> {
        Some(self.content.type_id).filter(|&id| id != TypeId::of::<Content>())
    }

    /// What gives the value to `serde`, if the userdata was made for that.
    #[cfg(feature = "serde")]
    pub fn as_serialize(&self) -> Option<AsSerialize> {
        self.content.as_serialize
    }

    /// Runs the value in the current frame, if it is a callback. That spares `__index` and `__newindex` a second frame.
    #[inline]
    pub fn run(&self, context: Context) -> Option<Result<usize>> {
        // SAFETY: the content describes the value.
        self.content.run.map(|run| unsafe { run(context, self) })
    }

    #[inline]
    pub fn is_runnable(&self) -> bool {
        self.content.run.is_some()
    }

    pub fn is_owned(&self) -> bool {
        self.tenure.get() == Tenure::Owned
    }

    /// The address of the value, unless it is gone.
    #[inline]
    pub fn value(&self) -> Option<*mut ()> {
        Some(self.value.get()).filter(|value| !value.is_null())
    }

    /// Counts a borrow, which [`RustCell::release`] must end.
    #[inline]
    pub fn borrow(&self, exclusive: bool) -> Result<*mut ()> {
        let (value, borrows) = (self.value().ok_or_else(gone)?, self.borrows.get());
        let allowed = match exclusive {
            true => borrows == 0 && self.tenure.get() != Tenure::LentReadOnly,
            false => (0..i32::MAX).contains(&borrows),
        };
        if !allowed {
            return Err(self.refusal(exclusive));
        }
        self.borrows.set(if exclusive { EXCLUSIVE } else { borrows + 1 });
        Ok(value)
    }

    #[cold]
    fn refusal(&self, exclusive: bool) -> Error {
        match exclusive {
            true if self.tenure.get() == Tenure::LentReadOnly => Error::InUse("the userdata is read-only"),
            true => Error::UserDataBorrowMutError,
            false => Error::UserDataBorrowError,
        }
    }

    #[inline]
    pub fn release(&self) {
        self.borrows.update(|borrows| borrows.max(1) - 1);
    }

    /// Like [`RustCell::borrow`], for a guard, which [`RustCell::release_guard`] must end.
    pub fn borrow_for_guard(&self, exclusive: bool) -> Result<*mut ()> {
        self.borrow(exclusive).inspect(|_| self.guards.update(|guards| guards + 1))
    }

    /// # Safety
    /// [`RustCell::borrow_for_guard`] gave `value`, and this ends that borrow.
    pub unsafe fn release_guard(&self, value: *mut ()) {
        self.release();
        self.guards.update(|guards| guards - 1);
        if self.borrows.get() == 0 && self.tenure.get() == Tenure::Abandoned {
            // SAFETY: the content describes the value, which only the guards could still reach.
            unsafe { (self.content.drop)(value) };
        }
    }

    /// Leaves the value to the guards, which are all that borrow it.
    fn abandon(&self) {
        self.value.set(std::ptr::null_mut());
        self.tenure.set(Tenure::Abandoned);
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

    /// Drops the value now, or with its last guard.
    pub fn destroy(&self) -> Result<()> {
        self.value().ok_or_else(gone)?;
        match self.borrows.get().abs() {
            0 => self.detach()(),
            borrows if borrows == self.guards.get() => self.abandon(),
            _ => return Err(Error::UserDataBorrowMutError),
        }
        Ok(())
    }

    /// Moves the value out.
    ///
    /// # Safety
    /// It is a `T`.
    pub unsafe fn take<T>(&self) -> Result<T> {
        let value = self.borrow(true)?;
        self.release();
        if self.tenure.get() == Tenure::Lent {
            return Err(lent());
        }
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
    Error::UserDataDestructed
}

#[cold]
pub fn lent() -> Error {
    Error::InUse("the userdata is lent to a scope, and cannot be kept or taken")
}

impl Context<'_> {
    /// A userdata with no metatable that owns `value`.
    ///
    /// # Safety
    /// The methods of `brand` are for a `T`. Either `T` is `'static`, and `Send` unless the state is local, or the
    /// tenure is `Scoped` and the cell is detached before `T` expires or the state is unlocked.
    #[inline]
    pub unsafe fn new_userdata<T>(
        self,
        value: T,
        content: ContentOf<T>,
        brand: Brand,
        tenure: Tenure,
    ) -> Result<Userdata> {
        self.new_cell(value, content.0, brand, tenure)
    }

    /// A userdata that owns a callback, and never gives it out. One that awaits can run only as its own native.
    ///
    /// # Safety
    /// As for [`Context::new_userdata`].
    pub(super) unsafe fn new_callback_cell<F: Callback, const AWAITS: bool>(
        self,
        body: F,
        tenure: Tenure,
    ) -> Result<Userdata> {
        let content = const {
            &Content { run: if AWAITS { None } else { Some(callback::run::<F>) }, ..Content::nameless::<F>() }
        };
        self.new_cell(body, content, Brand::NONE, tenure)
    }

    /// A userdata for a value that stays where it is.
    ///
    /// # Safety
    /// The methods of `brand` are for a `T`. Until the cell is detached, the state stays locked and `value` may be used
    /// as `tenure`, a lent one, allows.
    pub unsafe fn new_loan<T: 'static>(self, value: *mut T, brand: Brand, tenure: Tenure) -> Result<Userdata> {
        let userdata = self.new_cell((), ContentOf::<T>::any().0, brand, tenure)?;
        RustCell::of(userdata.into()).expect("the userdata has a cell").value.set(value.cast());
        Ok(userdata)
    }

    fn new_cell<T>(self, value: T, content: &'static Content, brand: Brand, tenure: Tenure) -> Result<Userdata> {
        let class = if std::mem::needs_drop::<T>() && tenure == Tenure::Owned { &COLLECTED } else { &PLAIN };
        let padding = align_of::<T>().saturating_sub(align_of::<RustCell>());
        let size = size_of::<RustCell>() + padding + size_of::<T>();
        // SAFETY: it is filled below.
        let userdata = self.allocate(|vm| unsafe { vm.new_userdata_of_class(size, class) })?;
        let start = userdata.data().cast::<RustCell>();
        let place = start.wrapping_add(1).map_addr(|address| address.next_multiple_of(align_of::<T>())).cast::<T>();
        let (state, borrows, guards, tenure) = (self.state().pointer(), Cell::new(0), Cell::new(0), Cell::new(tenure));
        // SAFETY: the bytes are new and aligned for a cell, and have room for it, the padding and the value.
        unsafe {
            place.write(value);
            start.write(RustCell { state, content, value: Cell::new(place.cast()), brand, borrows, guards, tenure });
        }
        Ok(userdata)
    }
}
