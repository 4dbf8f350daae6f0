//! A state, and making values in it.

use crate::state::callback::{typed, unshared};
use crate::state::{Context, Hold, State};
use crate::task::awaited;
use crate::{
    Builder, Error, FromLuaMulti, Function, IntoLua, IntoLuaMulti, LuaOptions, LuaString, Result, StdLib, Table,
    Thread, ThreadEvent, Value,
};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

/// A Lua state.
///
/// It is `Send` and `Sync`, as are its handles: one thread at a time runs in it, and others wait. Clones share the
/// state, which closes when the last is dropped. Handles do not keep it open, and neither does the `Lua` that a
/// callback is given, so a callback may keep a clone of that one without leaking the state.
///
/// ```
/// use perilune::Lua;
///
/// let lua = Lua::new();
/// lua.globals().set("greet", lua.create_function(|_, name: String| Ok(format!("Hello, {name}!")))?)?;
///
/// let worker = std::thread::spawn(move || lua.load("greet('moon'):upper()").eval::<String>());
/// assert_eq!(worker.join().unwrap()?, "HELLO, MOON!");
/// # Ok::<(), perilune::Error>(())
/// ```
pub struct Lua {
    state: Arc<State>,
    keeps_open: bool,
}

impl Clone for Lua {
    fn clone(&self) -> Lua {
        // A local state must close on its own thread, which a `Lua` can leave.
        if self.state.is_local() { Lua::guest(self.state.clone()) } else { self.share() }
    }
}

impl Drop for Lua {
    fn drop(&mut self) {
        if self.keeps_open {
            self.state.remove_owner();
        }
    }
}

impl Default for Lua {
    fn default() -> Lua {
        Lua::new()
    }
}

impl std::fmt::Debug for Lua {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Lua({:p})", self.state)
    }
}

impl Lua {
    pub(crate) fn owner(state: Arc<State>) -> Lua {
        Lua { state, keeps_open: true }
    }

    #[inline]
    pub(crate) fn guest(state: Arc<State>) -> Lua {
        Lua { state, keeps_open: false }
    }

    /// A clone that keeps the state open if this one does.
    pub(crate) fn share(&self) -> Lua {
        if self.keeps_open {
            self.state.add_owner();
        }
        Lua { state: self.state.clone(), keeps_open: self.keeps_open }
    }

    #[inline]
    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    #[inline]
    pub(crate) fn enter<T>(&self, body: impl FnOnce(Context) -> Result<T>) -> Result<T> {
        self.state.enter(body)
    }

    /// A state with the standard libraries, less what could cause undefined behaviour: see [`Builder::unrestricted`].
    /// Its scripts can use files and run programs. For scripts that you do not trust, use [`Lua::sandboxed`].
    ///
    /// # Panics
    /// If the system refuses memory. [`Builder::build`] reports that instead.
    pub fn new() -> Lua {
        Lua::builder().build().expect("a new state has enough memory")
    }

    /// A state whose scripts have no files, processes, environment variables, `debug`, `ffi`, C modules or binary
    /// chunks, and cannot change each other's libraries.
    ///
    /// Its [globals](Lua::globals) are a template. Each chunk runs in a fresh copy of them and of the tables in them,
    /// unless it is given one from [`Lua::create_environment`]. A sandbox has no limits until you set them.
    ///
    /// ```
    /// let lua = perilune::Lua::sandboxed();
    /// lua.load("secret = 1; math.pi = 3").exec()?;
    /// assert!(lua.load("secret == nil and math.pi > 3 and io == nil").eval::<bool>()?);
    /// # Ok::<(), perilune::Error>(())
    /// ```
    ///
    /// # Panics
    /// As [`Lua::new`] does.
    pub fn sandboxed() -> Lua {
        Lua::builder().sandboxed().build().expect("a new state has enough memory")
    }

    /// A state with everything, `ffi`, C modules and all of `debug` included.
    ///
    /// # Safety
    /// As for [`Builder::unrestricted`]. So this does not compile:
    ///
    /// ```compile_fail,E0133
    /// perilune::Lua::unsafe_new();
    /// ```
    ///
    /// # Panics
    /// As [`Lua::new`] does.
    pub unsafe fn unsafe_new() -> Lua {
        // SAFETY: the caller's promise.
        unsafe { Lua::builder().unrestricted() }.build().expect("a new state has enough memory")
    }

    /// Settings for a state, starting from those of [`Lua::new`].
    pub fn builder() -> Builder {
        Builder::new()
    }

    /// A state like that of [`Lua::new`], with only some libraries. [`Lua::builder`] has more settings.
    pub fn new_with(libraries: StdLib, options: LuaOptions) -> Result<Lua> {
        Lua::builder().libraries(libraries).thread_pool_size(options.thread_pool_size).build()
    }

    /// A reference that does not keep the state open.
    pub fn weak(&self) -> WeakLua {
        WeakLua(Arc::downgrade(&self.state))
    }

    /// Keeps other threads out of the state until the guard is dropped, so that several calls happen as one.
    pub fn lock(&self) -> Result<LuaGuard<'_>> {
        Ok(LuaGuard { lua: self, _hold: self.state.hold()? })
    }

    /// Like [`Lua::lock`], but gives nothing rather than wait for another thread.
    ///
    /// ```
    /// let lua = perilune::Lua::new();
    /// let guard = lua.try_lock().expect("no other thread is using it");
    /// std::thread::scope(|threads| assert!(threads.spawn(|| lua.try_lock().is_none()).join().unwrap()));
    /// guard.load("ticks = (ticks or 0) + 1").exec()?;
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn try_lock(&self) -> Option<LuaGuard<'_>> {
        Some(LuaGuard { lua: self, _hold: self.state.try_hold()? })
    }

    /// The table of globals.
    pub fn globals(&self) -> Table {
        let current =
            || self.enter(|context| Ok(context.with_vm(|vm| vm.globals()).as_table().map(|it| context.root(it))));
        let other = self.state.has_other_globals.load(Ordering::Relaxed).then(current);
        Table(other.and_then(|other| other.ok()?).unwrap_or_else(|| self.state.first_globals()))
    }

    /// Replaces the table of globals for the chunks that are loaded from now on. A sandbox refuses this.
    pub fn set_globals(&self, globals: Table) -> Result<()> {
        self.enter(|context| {
            if context.limits().is_sandboxed() {
                return Err(Error::runtime("cannot change globals in a sandboxed Lua state"));
            }
            let globals = context.keep(globals)?;
            self.state.has_other_globals.store(true, Ordering::Relaxed);
            context.allocate(|vm| vm.set_globals(globals))
        })
    }

    /// A fresh copy of the globals and of every table in them, for [`Chunk::set_environment`](crate::Chunk). Functions,
    /// userdata and [frozen](Table::freeze) tables are shared. It keeps scripts apart only in a sandbox.
    ///
    /// ```
    /// let lua = perilune::Lua::sandboxed();
    /// let settings = lua.create_environment()?;
    /// lua.load("width = 4 * 20").set_environment(settings.clone()).exec()?;
    /// assert_eq!(settings.get::<u32>("width")?, 80);
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn create_environment(&self) -> Result<Table> {
        self.enter(|context| Ok(Table(context.root(context.allocate(perilune_host::sandbox::new_environment)?))))
    }

    /// A string with a copy of the bytes.
    pub fn create_string(&self, bytes: impl AsRef<[u8]>) -> Result<LuaString> {
        let bytes = bytes.as_ref();
        self.enter(|context| Ok(LuaString(context.root(context.new_string(bytes)?))))
    }

    /// An empty table.
    pub fn create_table(&self) -> Result<Table> {
        self.create_table_with_capacity(0, 0)
    }

    /// An empty table with room for a sequence of `elements` values, and `others` more entries.
    pub fn create_table_with_capacity(&self, elements: usize, others: usize) -> Result<Table> {
        self.enter(|context| Ok(Table(context.root(context.allocate(|vm| vm.new_table_sized(elements, others))?))))
    }

    /// A table of the given keys and values.
    pub fn create_table_from<K: IntoLua, V: IntoLua>(
        &self,
        entries: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Table> {
        self.enter(|_| {
            let table = self.create_table()?;
            entries.into_iter().try_for_each(|(key, value)| table.raw_set(key, value)).map(|()| table)
        })
    }

    /// A table with the given values at 1, 2, 3 and so on.
    pub fn create_sequence_from<T: IntoLua>(&self, values: impl IntoIterator<Item = T>) -> Result<Table> {
        self.enter(|_| {
            let values = values.into_iter();
            let table = self.create_table_with_capacity(values.size_hint().0, 0)?;
            (1i64..).zip(values).try_for_each(|(index, value)| table.raw_set(index, value)).map(|()| table)
        })
    }

    /// A Lua function that calls a Rust closure.
    ///
    /// Several arguments or results are a tuple. An argument that does not convert is Lua's usual "bad argument" error.
    /// A panic passes through the Lua code, which cannot catch it, and goes on in the Rust code that called Lua.
    ///
    /// ```
    /// let lua = perilune::Lua::new();
    /// let pad = lua.create_function(|_, (text, width): (String, Option<usize>)| {
    ///     Ok(format!("{text:>0$}", width.unwrap_or(8)))
    /// })?;
    /// assert_eq!(pad.call::<String>(("up", 4))?, "  up");
    /// # Ok::<(), perilune::Error>(())
    /// ```
    ///
    /// The closure may move to another thread with the state, and may live as long as it does. So it must be `Send`,
    /// unless the state is a [`LocalLua`](crate::LocalLua):
    ///
    /// ```compile_fail,E0277
    /// let shared = std::rc::Rc::new(1);
    /// perilune::Lua::new().create_function(move |_, ()| Ok(*shared));
    /// ```
    ///
    /// And it must borrow nothing. [`Lua::scope`] lifts both rules.
    ///
    /// ```compile_fail,E0373
    /// let local = 1;
    /// perilune::Lua::new().create_function(|_, ()| Ok(local + 1));
    /// ```
    pub fn create_function<F, A, R>(&self, function: F) -> Result<Function>
    where
        F: Fn(&Lua, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        // SAFETY: the body owns only the closure.
        self.enter(|context| unsafe { context.new_function::<_, false>(typed(function)) })
    }

    /// Like [`Lua::create_function`], for a closure that mutates. Calling it from inside itself is an error.
    pub fn create_function_mut<F, A, R>(&self, function: F) -> Result<Function>
    where
        F: FnMut(&Lua, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti,
        R: IntoLuaMulti,
    {
        // SAFETY: the body owns only the closure.
        self.enter(|context| unsafe { context.new_function::<_, false>(typed(unshared(function))) })
    }

    /// A Lua function that waits for a future. To the script it is an ordinary call.
    ///
    /// It works in code that runs under [`Function::call_async`] or its kin, also inside coroutines that such code
    /// resumes, wherever a yield would. The state is free for other tasks and threads while the future is polled.
    ///
    /// ```
    /// # futures_executor::block_on(async {
    /// let lua = perilune::Lua::new();
    /// let fetch = lua.create_async_function(|_, key: String| async move { Ok(format!("value of {key}")) })?;
    /// lua.globals().set("fetch", fetch)?;
    /// assert_eq!(lua.load("#fetch('a') + #fetch('bc')").eval_async::<i64>().await?, 21);
    /// # Ok::<(), perilune::Error>(())
    /// # }).unwrap();
    /// ```
    ///
    /// The future must be `Send`, since the task may move between threads:
    ///
    /// ```compile_fail
    /// perilune::Lua::new().create_async_function(|_, ()| async {
    ///     let local = std::rc::Rc::new(1);
    ///     std::future::ready(()).await;
    ///     Ok(*local)
    /// });
    /// ```
    pub fn create_async_function<F, A, Fut, R>(&self, function: F) -> Result<Function>
    where
        F: Fn(Lua, A) -> Fut + Send + 'static,
        A: FromLuaMulti,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        // SAFETY: the body owns only the closure.
        self.enter(|context| unsafe { context.new_function::<_, true>(awaited(function)) })
    }

    /// A coroutine that will run `body`.
    pub fn create_thread(&self, body: Function) -> Result<Thread> {
        self.enter(|context| {
            let thread = Thread::new(context, &body)?;
            context.announce(|triggers| triggers.on_create, || ThreadEvent::Create(thread.clone())).map(|()| thread)
        })
    }

    /// The coroutine that is running: in a callback, the one that called it.
    pub fn current_thread(&self) -> Result<Thread> {
        self.enter(|context| Ok(Thread(context.root(context.with_vm(|vm| vm.thread())))))
    }
}

/// A reference to a state that does not keep it open, from [`Lua::weak`].
#[derive(Clone, Debug)]
pub struct WeakLua(Weak<State>);

impl WeakLua {
    /// The state, unless it has closed.
    pub fn try_upgrade(&self) -> Option<Lua> {
        self.0.upgrade()?.revive()
    }

    /// The state.
    ///
    /// # Panics
    /// If it has closed.
    #[track_caller]
    pub fn upgrade(&self) -> Lua {
        self.try_upgrade().expect("Lua instance is destroyed")
    }
}

impl PartialEq for WeakLua {
    fn eq(&self, other: &WeakLua) -> bool {
        self.0.ptr_eq(&other.0)
    }
}

impl Eq for WeakLua {}

/// A state that this thread has to itself, from [`Lua::lock`]. The guard cannot leave the thread:
///
/// ```compile_fail,E0277
/// let lua = perilune::Lua::new();
/// let guard = lua.lock().unwrap();
/// std::thread::scope(|threads| drop(threads.spawn(move || drop(guard))));
/// ```
pub struct LuaGuard<'a> {
    lua: &'a Lua,
    _hold: Hold<'a>,
}

impl std::ops::Deref for LuaGuard<'_> {
    type Target = Lua;

    fn deref(&self) -> &Lua {
        self.lua
    }
}

impl std::fmt::Debug for LuaGuard<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.lua.fmt(f)
    }
}

const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(Lua, Value, Error, crate::InterruptHandle, WeakLua, crate::RegistryKey, crate::CompiledChunk)>();
};
