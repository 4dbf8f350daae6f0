//! What the libraries and the host keep in a state: one value of each type.

use crate::{Held, Vm};
use std::any::{Any, TypeId};
use std::hash::{Hash, Hasher};

const SHORTCUTS: usize = 64;

type EmptyCache = Box<dyn Fn(&dyn Any)>;

pub(crate) struct Attachments {
    all: Vec<Box<dyn Any>>,
    caches: Vec<(TypeId, EmptyCache)>,
    /// Each type has a fixed place here, which holds whichever type last asked for it. Hot natives rely on this.
    shortcuts: [(TypeId, *const ()); SHORTCUTS],
}

impl Default for Attachments {
    fn default() -> Attachments {
        Attachments {
            all: Vec::new(),
            caches: Vec::new(),
            shortcuts: [(TypeId::of::<Attachments>(), std::ptr::null()); SHORTCUTS],
        }
    }
}

/// A type's identifier is a hash already, so its place is a constant once this is inlined.
struct Place(u64);

impl Hasher for Place {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.first().map_or(0, |&byte| byte.into());
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0 % SHORTCUTS as u64
    }
}

impl Attachments {
    pub fn empty_caches(&self) {
        for (_, empty) in &self.caches {
            self.all.iter().for_each(|attachment| empty(&**attachment));
        }
    }

    #[cold]
    #[inline(never)]
    fn find_or_add<T: Any + Default>(&mut self) -> *const () {
        let index = self.all.iter().position(|attachment| attachment.is::<T>()).unwrap_or_else(|| {
            self.all.push(Box::<T>::default());
            self.all.len() - 1
        });
        std::ptr::from_ref(&*self.all[index]).cast()
    }
}

#[inline(always)]
fn shortcut_of<T: Any>() -> (TypeId, usize) {
    let (id, mut place) = (TypeId::of::<T>(), Place(0));
    id.hash(&mut place);
    (id, place.finish() as usize)
}

impl Vm {
    /// Has `empty` called on the state's `T` whenever memory is short. Asking again changes nothing.
    pub fn add_cache<T: Any>(&mut self, empty: fn(&T)) {
        let (caches, id) = (&mut self.attachments.caches, TypeId::of::<T>());
        if caches.iter().all(|cache| cache.0 != id) {
            caches.push((id, Box::new(move |attachment| attachment.downcast_ref().into_iter().for_each(empty))));
        }
    }

    /// The state's `T`, if it has been made. This searches, and so is not for hot paths.
    pub fn existing_attachment<T: Any>(&self) -> Option<&T> {
        self.attachments.all.iter().find_map(|attachment| attachment.downcast_ref())
    }

    /// The state's one `T`, made on first use. It stays in place until the state is dropped, and the collector does
    /// not look into it.
    #[inline(always)]
    pub fn attachment<T: Any + Default>(&mut self) -> Held<T> {
        let (id, place) = shortcut_of::<T>();
        if self.attachments.shortcuts[place].0 != id {
            self.attachments.shortcuts[place] = (id, self.attachments.find_or_add::<T>());
        }
        // SAFETY: the shortcut with `T`'s identifier points to a `T`, in a box that outlasts every use of the state.
        unsafe { Held::new(self.attachments.shortcuts[place].1.cast()) }
    }

    /// The state's `T`, if [`Vm::attachment`] would find it without a search.
    #[inline(always)]
    pub fn recent_attachment<T: Any>(&self) -> Option<&T> {
        let (id, place) = shortcut_of::<T>();
        let (known, address) = self.attachments.shortcuts[place];
        // SAFETY: as in `attachment`.
        (known == id).then(|| unsafe { &*address.cast() })
    }

    /// The state and its `T`, borrowed side by side.
    #[inline(always)]
    pub fn beside_attachment<T: Any + Default>(&mut self) -> (&mut Vm, &T) {
        let attachment = std::ptr::from_ref(&*self.attachment::<T>());
        // SAFETY: its box outlasts this borrow of the state, which never gives out more than shared references to it.
        (self, unsafe { &*attachment })
    }
}
