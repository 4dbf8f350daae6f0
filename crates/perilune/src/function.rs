//! Functions.

use crate::state::{Context, Root};
use crate::{AsyncThread, FromLuaMulti, IntoLuaMulti, MultiValue, Result, Thread};

/// A handle to a function, written in Lua or not. Clones refer to the same function, and `==` is identity.
///
/// ```
/// use perilune::{Function, Lua};
///
/// let lua = Lua::new();
/// let divide: Function = lua.load("function(a, b) return a // b, a % b end").eval()?;
/// assert_eq!(divide.call::<(i64, i64)>((17, 5))?, (3, 2));
/// # Ok::<(), perilune::Error>(())
/// ```
#[derive(Clone)]
pub struct Function(pub(crate) Root);

impl Context<'_> {
    /// Calls the value at position `function` with the values above it, and then `arguments`.
    #[inline]
    pub(crate) fn call<R: FromLuaMulti>(self, function: usize, arguments: impl IntoLuaMulti) -> Result<R> {
        arguments.push_all_onto(self)?;
        let count = self.height() - function;
        self.protect(count + 1, |vm| vm.call_inlined(count, None))?;
        R::read_all(self, function)
    }
}

impl Function {
    /// Calls the function. Several arguments or results are a tuple, and none is `()`.
    ///
    /// As in Lua, missing results are `nil` and extra ones are dropped.
    #[inline]
    pub fn call<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        self.0.state().enter(|context| {
            context.push(context.resolve(&self.0)?)?;
            context.call(context.height(), arguments)
        })
    }

    /// Calls the function in a new coroutine, in which it can wait for async Rust functions.
    ///
    /// See [`Lua::create_async_function`](crate::Lua::create_async_function).
    pub fn call_async<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> AsyncThread<R> {
        AsyncThread::new(self.0.state().enter(|context| Thread::new(context, self)), arguments)
    }

    /// A function that calls this one with `arguments`, followed by its own.
    pub fn bind(&self, arguments: impl IntoLuaMulti) -> Result<Function> {
        // In Lua, so that the callee can yield and the collector sees the arguments.
        const BIND: &str = "local f, first = ... return function(...) return f(first, ...) end";
        self.0.state().enter(|context| {
            let arguments: MultiValue = arguments.into_lua_multi(context.lua())?;
            let binder = context.protect(0, |vm| vm.load(BIND.as_bytes(), b"=(bind)", b"t"))?;
            let binder = Function(context.root(binder));
            arguments.into_iter().try_fold(self.clone(), |function, argument| binder.call((function, argument)))
        })
    }

    /// The binary chunk of a Lua function, as from `string.dump`. With `strip`, it has no debug information.
    pub fn dump(&self, strip: bool) -> Result<Vec<u8>> {
        self.0.state().enter(|context| {
            let closure = context.resolve(&self.0)?.as_closure();
            let closure = closure.ok_or_else(|| crate::Error::runtime("unable to dump given function"))?;
            Ok(perilune_bytecode::lua54::dump(&closure.proto.bytecode, strip))
        })
    }
}
