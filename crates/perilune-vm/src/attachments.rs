//! What the libraries and the host keep in a state: one value of each type.

use crate::Vm;
use std::any::{Any, TypeId};
use std::hash::{Hash, Hasher};

const SHORTCUTS: usize = 64;

pub(crate) struct Attachments {
    all: Vec<Box<dyn Any>>,
    /// Each type has a fixed place here, which holds whichever type last asked for it. Hot natives rely on this.
    shortcuts: [(TypeId, *const ()); SHORTCUTS],
}

impl Default for Attachments {
    fn default() -> Attachments {
        Attachments { all: Vec::new(), shortcuts: [(TypeId::of::<Attachments>(), std::ptr::null()); SHORTCUTS] }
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

impl Vm {
    /// The state's one `T`, made on first use. It stays in place until the state is dropped, and the collector does
    /// not look into it.
    #[inline(always)]
    pub fn attachment<'a, T: Any + Default>(&mut self) -> &'a T {
        let (id, mut place) = (TypeId::of::<T>(), Place(0));
        id.hash(&mut place);
        let place = place.finish() as usize;
        if self.attachments.shortcuts[place].0 != id {
            self.attachments.shortcuts[place] = (id, self.attachments.find_or_add::<T>());
        }
        // SAFETY: the shortcut with `T`'s identifier points to a `T`, in a box that outlasts every use of the state.
        unsafe { &*self.attachments.shortcuts[place].1.cast() }
    }
}
