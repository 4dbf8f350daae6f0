//! Roots: how handles keep Lua objects alive.
//!
//! A handle points to a slot, which counts its handles. Cloning and dropping one touch only that count, so they need
//! no lock; slots whose count has reached zero are picked up later, under the lock.
//!
//! A major collection asks each userdata which handles it holds. A slot whose handles are all held that way is no
//! root, and is marked only if such a userdata is. Since safe code gives those answers, they may be wrong: a slot
//! whose object dies anyway is *severed*, and using its handles is an error. *Pinned* slots are always roots, because
//! references into their objects are used without the lock.
//!
//! An open state keeps itself alive. When it closes, each slot still in use becomes an *orphan*, which owns a count
//! of the state instead.

use super::State;
use super::cell::RustCell;
use perilune_vm::object::Object;
use perilune_vm::{Held, HostRoots, Value};
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The bit of a slot's count that marks an orphan.
const ORPHAN: usize = 1 << (usize::BITS - 1);
const MIN_CHUNK: usize = 32;
const KEPT_CHUNK: usize = 1024;

/// `value` and `bytes` change only while the count is zero. The other cells are used only under the lock.
struct Slot {
    count: AtomicUsize,
    state: *const State,
    value: Cell<Value>,
    /// The bytes of a string, as they lay when the slot was filled.
    bytes: Cell<*const [u8]>,
    /// How many of the handles userdata have reported.
    reported: Cell<usize>,
    pinned: Cell<bool>,
    severed: Cell<bool>,
}

impl Slot {
    fn in_use(&self) -> bool {
        self.count.load(Ordering::Acquire) != 0
    }

    fn object(&self) -> Option<Object> {
        self.value.get().as_object().filter(|_| !self.severed.get())
    }
}

/// A counted reference to a slot.
pub struct Root(NonNull<Slot>);

// SAFETY: without the lock, a root uses only its slot's atomic count and what cannot change while that is above zero.
unsafe impl Send for Root {}
// SAFETY: as for `Send`.
unsafe impl Sync for Root {}

impl Root {
    /// The bytes that the state takes for each.
    pub const FOOTPRINT: usize = size_of::<Slot>() + 2 * size_of::<usize>();

    #[inline]
    fn slot(&self) -> &Slot {
        // SAFETY: a slot lasts as long as its state, which outlasts its roots (see the module's docs).
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub fn state(&self) -> &State {
        // SAFETY: as in `slot`.
        unsafe { &*self.slot().state }
    }

    /// The value, if the root is one of `state` and is not severed. The caller holds that state's lock.
    #[inline]
    pub fn value_in(&self, state: &State) -> Option<Value> {
        let slot = self.slot();
        (std::ptr::eq(slot.state, state) && !slot.severed.get()).then(|| slot.value.get())
    }

    pub fn address(&self) -> usize {
        self.slot().value.get().payload() as usize
    }

    /// The bytes of a string, and none for any other value.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: a string's slot is pinned, which keeps the bytes in place even after the state has closed.
        unsafe { &*self.slot().bytes.get() }
    }

    /// Notes that a userdata holds this root. The caller is the collector of its state.
    fn report(&self) {
        self.slot().reported.update(|reported| reported + 1);
    }
}

impl PartialEq for Root {
    fn eq(&self, other: &Root) -> bool {
        self.address() == other.address() && std::ptr::eq(self.state(), other.state())
    }
}

impl Clone for Root {
    #[inline]
    fn clone(&self) -> Root {
        self.slot().count.fetch_add(1, Ordering::Relaxed);
        Root(self.0)
    }
}

impl Drop for Root {
    #[inline]
    fn drop(&mut self) {
        let state = self.slot().state;
        if self.slot().count.fetch_sub(1, Ordering::AcqRel) == ORPHAN | 1 {
            // SAFETY: the orphan owned this count, and this was its last root.
            unsafe { Arc::decrement_strong_count(state) };
        }
    }
}

/// A root that the state itself holds while it is open, and can hand out at any time.
pub struct StandingRoot(NonNull<Slot>);

impl StandingRoot {
    /// The caller holds a count of the state.
    pub fn share(&self) -> Root {
        let root = Root(self.0);
        if root.slot().count.fetch_add(1, Ordering::AcqRel) == ORPHAN {
            // SAFETY: the state is alive, and an orphan that has roots again owns a count of it again.
            unsafe { Arc::increment_strong_count(root.slot().state) };
        }
        root
    }
}

#[derive(Default)]
struct Slots {
    chunks: Vec<NonNull<[Slot]>>,
    free: Vec<NonNull<Slot>>,
    /// Filled since the last collection: all that a minor one looks at.
    young: Vec<NonNull<Slot>>,
    old: Vec<NonNull<Slot>>,
}

fn slot(pointer: NonNull<Slot>) -> Held<Slot> {
    // SAFETY: the lists name only slots of the chunks, which last as long as the lists.
    unsafe { Held::new(pointer.as_ptr()) }
}

impl Slots {
    #[cold]
    fn replenish(&mut self, state: &State) -> NonNull<Slot> {
        self.free.extend(self.young.extract_if(.., |&mut pointer| !slot(pointer).in_use()));
        // With as many free slots as busy ones, the next search is paid for before it happens.
        if self.free.len() <= self.young.len() {
            let blank = |_| Slot {
                count: AtomicUsize::new(0),
                state: state.pointer(),
                value: Cell::new(Value::NIL),
                bytes: Cell::new(&[]),
                reported: Cell::new(0),
                pinned: Cell::new(false),
                severed: Cell::new(false),
            };
            let chunk: &[Slot] = Box::leak((0..self.young.len().max(MIN_CHUNK)).map(blank).collect());
            self.chunks.push(chunk.into());
            self.free.extend(chunk.iter().map(NonNull::from));
        }
        self.free.pop().expect("slots have just been freed or added")
    }

    /// Frees the large chunks that a burst of handles has left unused. All slots but the old ones are free.
    fn trim(&mut self) {
        let is_large = |chunk: &NonNull<[Slot]>| chunk.len() > KEPT_CHUNK;
        if self.free.len() <= 4 * self.old.len() || !self.chunks.iter().any(is_large) {
            return;
        }
        let holds = |chunk: &NonNull<[Slot]>, pointer: &NonNull<Slot>| {
            pointer.addr().get().wrapping_sub(chunk.addr().get()) < chunk.len() * size_of::<Slot>()
        };
        let is_unused = |chunk: &mut _| is_large(chunk) && !self.old.iter().any(|pointer| holds(chunk, pointer));
        for chunk in self.chunks.extract_if(.., is_unused) {
            self.free.retain(|pointer| !holds(&chunk, pointer));
            // SAFETY: the chunk is a leaked box, no root points into it, and no list names its slots any more.
            drop(unsafe { Box::from_raw(chunk.as_ptr()) });
        }
        [&mut self.free, &mut self.young].into_iter().for_each(|list| list.shrink_to(KEPT_CHUNK));
    }

    fn filled(&self, with_old: bool) -> impl Iterator<Item = Held<Slot>> {
        self.young.iter().chain(if with_old { &self.old[..] } else { &[] }).map(|&pointer| slot(pointer))
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        // SAFETY: each chunk is a leaked box, and no root outlasts the state.
        self.chunks.iter().for_each(|chunk| drop(unsafe { Box::from_raw(chunk.as_ptr()) }));
    }
}

/// The slots of a state. Used only under its lock.
#[derive(Default)]
pub struct Roots(RefCell<Slots>);

impl Roots {
    #[inline]
    pub fn add(&self, state: &State, value: Value, pinned: bool) -> Root {
        let mut slots = self.0.borrow_mut();
        let pointer = slots.free.pop().unwrap_or_else(|| slots.replenish(state));
        slots.young.push(pointer);
        let (slot, string) = (slot(pointer), value.as_string());
        slot.value.set(value);
        slot.bytes.set(string.map_or(&[][..], |string| string.bytes()));
        slot.pinned.set(pinned || string.is_some());
        slot.severed.set(false);
        slot.count.store(1, Ordering::Relaxed);
        Root(pointer)
    }

    pub fn add_standing(&self, state: &State, value: Value) -> StandingRoot {
        StandingRoot(std::mem::ManuallyDrop::new(self.add(state, value, false)).0)
    }

    /// Makes orphans of the slots, as the state closes. Tells whether any of them still needs the heap's memory.
    pub fn orphan_all(&self, standing: &StandingRoot) -> bool {
        let mut heap_is_needed = false;
        for slot in self.0.borrow().filled(true) {
            // SAFETY: the state still holds its own count. One more is taken first, as the slot's last root may drop
            // on another thread the moment that the slot is an orphan.
            unsafe {
                Arc::increment_strong_count(slot.state);
                match slot.count.fetch_or(ORPHAN, Ordering::AcqRel) {
                    0 => Arc::decrement_strong_count(slot.state),
                    _ => heap_is_needed |= slot.pinned.get(),
                }
            }
        }
        drop(Root(standing.0));
        heap_is_needed
    }
}

impl HostRoots for Roots {
    fn gather(&self, major: bool, owners: &[Object], roots: &mut Vec<Object>) {
        let slots = self.0.borrow();
        slots.filled(major).for_each(|slot| slot.reported.set(0));
        if major {
            // What a marked userdata holds stays a root: it may have been given more since it was scanned.
            let unmarked = owners.iter().filter(|owner| !owner.is_marked());
            let cells = unmarked.filter_map(|&owner| RustCell::of(Value::from_object(owner)?));
            cells.for_each(|cell| cell.trace(&mut |root, _| root.report()));
        }
        let is_root = |slot: &Held<Slot>| {
            slot.count.load(Ordering::Acquire) > if slot.pinned.get() { 0 } else { slot.reported.get() }
        };
        roots.extend(slots.filled(major).filter(is_root).filter_map(|slot| slot.object()));
    }

    fn forget_dead(&self, major: bool) {
        let mut slots = self.0.borrow_mut();
        let Slots { free, young, old, .. } = &mut *slots;
        if major {
            young.append(old);
        }
        for pointer in young.drain(..) {
            let slot = slot(pointer);
            if slot.in_use() {
                slot.severed.set(slot.object().is_none_or(|object| !object.is_marked()));
                old.push(pointer);
            } else {
                free.push(pointer);
            }
        }
        if major {
            slots.trim();
        }
    }
}
