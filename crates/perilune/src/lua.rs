//! A state, and making values in it.

use crate::state::callback::{typed, unshared};
use crate::state::{Context, State};
use crate::task::awaited;
use crate::{
    AnyUserData, Builder, Error, FromLua, FromLuaMulti, Function, IntoLua, IntoLuaMulti, LuaString, Result, Table,
    Thread, UserData, Value,
};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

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
        if self.keeps_open {
            self.state.add_owner();
        }
        Lua { state: self.state.clone(), keeps_open: self.keeps_open }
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

    /// The table of globals.
    pub fn globals(&self) -> Table {
        Table(self.state.globals())
    }

    /// A fresh copy of the globals and of every table in them, for [`Chunk::set_environment`](crate::Chunk). Functions
    /// and userdata are shared. It keeps scripts apart only in a sandbox.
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
    /// The closure may move to another thread with the state, and may live as long as it does. So it must be `Send`:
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
        A: FromLuaMulti + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.enter(|context| context.new_function(typed(function)))
    }

    /// Like [`Lua::create_function`], for a closure that mutates. Calling it from inside itself is an error.
    pub fn create_function_mut<F, A, R>(&self, function: F) -> Result<Function>
    where
        F: FnMut(&Lua, A) -> Result<R> + Send + 'static,
        A: FromLuaMulti + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.create_function(unshared(function))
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
        A: FromLuaMulti + 'static,
        Fut: Future<Output = Result<R>> + Send + 'static,
        R: IntoLuaMulti + 'static,
    {
        self.enter(|context| context.new_awaiting_function(awaited(function)))
    }

    /// A coroutine that will run `body`.
    pub fn create_thread(&self, body: Function) -> Result<Thread> {
        self.enter(|context| Thread::new(context, &body))
    }

    /// A userdata that owns `value`.
    pub fn create_userdata<T: UserData + Send + 'static>(&self, value: T) -> Result<AnyUserData> {
        self.enter(|context| AnyUserData::new(context, value))
    }

    /// Converts a Rust value to another, by way of Lua's rules.
    pub fn convert<T: FromLua>(&self, value: impl IntoLua) -> Result<T> {
        self.enter(|context| T::read(context, crate::state::Raw(context.keep(value)?)))
    }

    /// The coroutine that is running: in a callback, the one that called it.
    pub fn current_thread(&self) -> Result<Thread> {
        self.enter(|context| Ok(Thread(context.root(context.with_vm(|vm| vm.thread())))))
    }

    /// In a callback, the Lua stack from its caller up, as `debug.traceback` shows it.
    pub fn traceback(&self) -> Result<String> {
        self.enter(|context| {
            Ok(String::from_utf8_lossy(&context.with_vm(|vm| vm.traceback(vm.thread(), 1))).into_owned())
        })
    }

    /// Sends warnings to `handler` instead of standard error: those of `warn`, control messages such as "@on"
    /// included, and the errors of finalizers.
    pub fn set_warning_function(&self, handler: impl Fn(&str) + Send + 'static) -> Result<()> {
        /// The rest is dropped, since this copy is outside the memory limit.
        const MAX_LENGTH: usize = 64 * 1024;
        let (lua, message) = (Lua::clone(&self.state.as_lua()), RefCell::new(Vec::new()));
        let handler = self.create_function(move |_, message: String| {
            handler(&message);
            Ok(())
        })?;
        let warn = move |vm: &mut perilune_vm::Vm, piece: &[u8], continued: bool| {
            let room = MAX_LENGTH - message.borrow().len();
            message.borrow_mut().extend(&piece[..piece.len().min(room)]);
            if !continued {
                // The call fails only if the state is out of memory or is being stopped, which its caller will hear of.
                vm.lend(|_| lua.state.shield(|| drop(handler.call::<()>(String::from_utf8_lossy(&message.take())))));
            }
        };
        self.enter(|context| {
            context.with_vm(|vm| vm.handlers.warn = Some(Rc::new(warn)));
            Ok(())
        })
    }

    /// The bytes that the state's objects take, garbage included. This is what the memory limit applies to.
    pub fn used_memory(&self) -> Result<usize> {
        self.enter(|context| Ok(context.with_vm(|vm| vm.memory_used())))
    }

    /// Collects all garbage, and runs its finalizers.
    pub fn gc_collect(&self) -> Result<()> {
        self.collector(|vm| vm.collect_garbage())
    }

    /// Does a little of the collector's work, as `collectgarbage("step")` does. Tells whether that ended a cycle.
    pub fn gc_step(&self) -> Result<bool> {
        self.collector(|vm| vm.gc_step(0))
    }

    /// Stops collecting by itself, except when memory runs out.
    pub fn gc_stop(&self) -> Result<()> {
        self.collector(|vm| vm.set_gc_running(false))
    }

    /// Undoes [`Lua::gc_stop`].
    pub fn gc_restart(&self) -> Result<()> {
        self.collector(|vm| vm.set_gc_running(true))
    }

    fn collector<T>(&self, request: impl FnOnce(&mut perilune_vm::Vm) -> T) -> Result<T> {
        self.enter(|context| {
            if context.with_vm(|vm| vm.is_finalizing()) {
                return Err(Error::runtime("the collector cannot be used inside a finalizer"));
            }
            let answer = context.with_vm(request);
            context.check_not_stopped().map(|()| answer)
        })
    }
}

const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(Lua, Value, Error, crate::InterruptHandle)>();
};
