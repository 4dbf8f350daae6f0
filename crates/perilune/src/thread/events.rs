//! Hearing of what the host does with coroutines.

use super::Thread;
use crate::state::Context;
use crate::{Lua, Result};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// What [`Lua::create_thread`], [`Thread::resume`] or [`Thread::resume_for`] has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ThreadEvent {
    /// The coroutine has been made.
    Create(Thread),
    /// It is about to be resumed.
    Resume(Thread),
    /// It has yielded.
    Yield(Thread),
}

/// Which kinds of [`ThreadEvent`] to hear of. Combine sets with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ThreadTriggers {
    /// [`ThreadEvent::Create`].
    pub on_create: bool,
    /// [`ThreadEvent::Resume`].
    pub on_resume: bool,
    /// [`ThreadEvent::Yield`].
    pub on_yield: bool,
}

macro_rules! triggers {
    ($($constant:ident $field:ident)*) => {
        impl ThreadTriggers {
            /// None.
            pub const fn new() -> ThreadTriggers {
                ThreadTriggers { $($field: false),* }
            }

            $(
                /// Only this kind.
                pub const $constant: ThreadTriggers = ThreadTriggers::new().$field();

                /// Adds this kind.
                #[must_use]
                pub const fn $field(self) -> ThreadTriggers {
                    ThreadTriggers { $field: true, ..self }
                }
            )*
        }

        impl std::ops::BitOr for ThreadTriggers {
            type Output = ThreadTriggers;

            fn bitor(self, other: ThreadTriggers) -> ThreadTriggers {
                ThreadTriggers { $($field: self.$field || other.$field),* }
            }
        }
    };
}

triggers!(ON_CREATE on_create ON_RESUME on_resume ON_YIELD on_yield);

type Callback = Rc<RefCell<dyn FnMut(&Lua, ThreadEvent) -> Result<()> + Send>>;

/// Used only under the state's lock.
#[derive(Default)]
pub struct Listener {
    triggers: Cell<ThreadTriggers>,
    callback: RefCell<Option<Callback>>,
}

impl Listener {
    pub fn clear(&self) {
        self.triggers.take();
        drop(self.callback.take());
    }
}

impl Context<'_> {
    /// The callback hears nothing of what it does itself.
    #[inline]
    pub(crate) fn announce(
        self,
        is_wanted: impl FnOnce(ThreadTriggers) -> bool,
        event: impl FnOnce() -> ThreadEvent,
    ) -> Result<()> {
        let listener = &self.state().listener;
        let Some(callback) = is_wanted(listener.triggers.get()).then(|| listener.callback.borrow().clone()).flatten()
        else {
            return Ok(());
        };
        callback.try_borrow_mut().map_or(Ok(()), |mut callback| callback(self.lua(), event()))
    }
}

impl Lua {
    /// Has `callback` hear of the coroutines that the host makes and resumes, in place of any earlier one. Its error
    /// is that of the call. It hears nothing of async calls, or of the `coroutine` library.
    pub fn set_thread_event_callback<F>(&self, triggers: ThreadTriggers, callback: F)
    where
        F: FnMut(&Lua, ThreadEvent) -> Result<()> + Send + 'static,
    {
        let _ = self.enter(|context| {
            context.state().listener.triggers.set(triggers);
            drop(context.state().listener.callback.replace(Some(Rc::new(RefCell::new(callback)))));
            Ok(())
        });
    }

    /// Removes the callback of [`Lua::set_thread_event_callback`].
    pub fn remove_thread_event_callback(&self) {
        let _ = self.enter(|context| {
            context.state().listener.clear();
            Ok(())
        });
    }
}
