//! Telling the collector which handles a userdata holds.

use crate::state::Root;
use crate::{AnyUserData, Function, LuaString, Table, Thread, Value};
use std::collections::{BTreeMap, HashMap, VecDeque};

/// Hears from [`UserData::trace`](crate::UserData::trace) which handles a value owns.
///
/// A handle keeps its object alive. So a userdata that holds a function, which refers back to that userdata, is never
/// freed, unless it reports the handle: then the object lives only as long as the userdata does.
///
/// Report each handle once, and only if nothing else can get at it, as through an `Arc`. A mistake is safe: a missed
/// handle leaks at worst, and a wrongly reported one becomes an [`Expired`](crate::ErrorKind::Expired) error.
///
/// ```
/// use perilune::{Function, Lua, Tracer, UserData, UserDataMethods};
/// use std::sync::Arc;
///
/// struct Button {
///     on_click: Option<Function>,
///     _alive: Arc<()>,
/// }
///
/// impl UserData for Button {
///     fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
///         methods.add_method_mut("on_click", |_, this, handler| Ok(this.on_click = handler));
///     }
///
///     fn trace(&self, tracer: &mut Tracer) {
///         tracer.visit(&self.on_click);
///     }
/// }
///
/// let (lua, alive) = (Lua::new(), Arc::new(()));
/// let script = lua.load("local button = ...; button:on_click(function() print(button) end)");
/// script.call::<()>(Button { on_click: None, _alive: alive.clone() })?;
/// lua.gc_collect()?;
/// assert_eq!(Arc::strong_count(&alive), 1);
/// # Ok::<(), perilune::Error>(())
/// ```
pub struct Tracer<'a>(&'a mut dyn FnMut(&Root));

impl<'a> Tracer<'a> {
    pub(crate) fn new(visit: &'a mut dyn FnMut(&Root)) -> Tracer<'a> {
        Tracer(visit)
    }

    /// Reports a handle, or all those in a collection.
    pub fn visit(&mut self, handles: &(impl Trace + ?Sized)) {
        handles.trace(self);
    }
}

impl std::fmt::Debug for Tracer<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tracer").finish_non_exhaustive()
    }
}

/// A handle, or something that owns handles. Maps report their values, not their keys.
pub trait Trace {
    /// Reports each handle to the tracer.
    fn trace(&self, tracer: &mut Tracer);
}

macro_rules! handles {
    ($($handle:ty),*) => {$(
        impl Trace for $handle {
            fn trace(&self, tracer: &mut Tracer) {
                (tracer.0)(&self.0);
            }
        }
    )*};
}

handles!(Table, Function, Thread, AnyUserData, LuaString);

impl Trace for Value {
    fn trace(&self, tracer: &mut Tracer) {
        self.root().into_iter().for_each(&mut tracer.0);
    }
}

macro_rules! collections {
    ($([$($parameter:tt)*] $collection:ty, $members:ident;)*) => {$(
        impl<T: Trace, $($parameter)*> Trace for $collection {
            fn trace(&self, tracer: &mut Tracer) {
                self.$members().for_each(|member| member.trace(tracer));
            }
        }
    )*};
}

collections! {
    [] Option<T>, iter;
    [] [T], iter;
    [const N: usize] [T; N], iter;
    [] Vec<T>, iter;
    [] VecDeque<T>, iter;
    [K, S] HashMap<K, T, S>, values;
    [K] BTreeMap<K, T>, values;
}

impl<T: Trace + ?Sized> Trace for Box<T> {
    fn trace(&self, tracer: &mut Tracer) {
        T::trace(self, tracer);
    }
}
