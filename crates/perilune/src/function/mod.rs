//! Functions.

mod wrap;

pub use wrap::{LuaNativeFn, LuaNativeFnMut};

use crate::debug::DebugStack;
use crate::state::{Context, Root};
use crate::{AsyncThread, Error, FromLuaMulti, IntoLuaMulti, MultiValue, Result, Table};
use perilune_vm::Closure;
use perilune_vm::Vm;
use std::borrow::Cow;

/// Each bound argument costs a call that passes on all the others.
const MAX_BOUND: usize = 10_000;

/// What [`Function::info`] tells. Its fields are those of [`DebugSource`](crate::debug::DebugSource) and
/// [`DebugStack`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionInfo {
    /// The name under which the globals or a loaded module have it, as in "string.rep".
    pub name: Option<String>,
    /// "Lua", "C" for one in Rust or C, or "main" for a chunk.
    pub what: &'static str,
    /// The name of its chunk.
    pub source: Option<String>,
    /// That name as messages show it.
    pub short_src: Option<String>,
    /// Its first line, if it is written in Lua.
    pub line_defined: Option<usize>,
    /// Its last line.
    pub last_line_defined: Option<usize>,
    /// How many upvalues it has.
    pub num_upvalues: u8,
    /// How many named parameters.
    pub num_params: u8,
    /// Whether it takes more.
    pub is_vararg: bool,
}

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
    #[inline(always)]
    pub(crate) fn call<R: FromLuaMulti>(self, function: usize, arguments: impl IntoLuaMulti) -> Result<R> {
        let count = self.height() - function + self.give(arguments)?;
        let call = |vm: &mut Vm| vm.call_inlined(count, None).map(drop);
        self.protect_then(count + 1, call, |()| R::read_all(self, function))
    }
}

impl Function {
    /// Calls the function. Several arguments or results are a tuple, and none is `()`.
    ///
    /// As in Lua, missing results are `nil` and extra ones are dropped.
    #[inline]
    pub fn call<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        self.0.state().enter(
            #[inline(always)]
            |context| {
                context.push(context.resolve(&self.0)?)?;
                context.call(context.height(), arguments)
            },
        )
    }

    /// Calls the function in a new coroutine, in which it can wait for async Rust functions.
    ///
    /// See [`Lua::create_async_function`](crate::Lua::create_async_function).
    pub fn call_async<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> AsyncThread<R> {
        AsyncThread::call(Ok(self.clone()), arguments)
    }

    /// A function that calls this one with `arguments`, followed by its own.
    pub fn bind(&self, arguments: impl IntoLuaMulti) -> Result<Function> {
        // In Lua, so that the callee can yield and the collector sees the arguments.
        const BIND: &str = "local f, first = ... return function(...) return f(first, ...) end";
        self.0.state().enter(|context| {
            let arguments: MultiValue = arguments.into_lua_multi(context.lua())?;
            if arguments.len() > MAX_BOUND {
                return Err(Error::runtime("too many arguments to bind"));
            }
            let binder = context.protect(0, |vm| vm.load(BIND.as_bytes(), b"=(bind)", b"t"))?;
            let binder = Function(context.root(binder));
            arguments.into_iter().try_fold(self.clone(), |function, argument| binder.call((function, argument)))
        })
    }

    /// Runs `body` with the closure on the stack and the index of its `_ENV`, if it is written in Lua and has one.
    fn with_environment<T>(&self, body: impl FnOnce(Context, Closure, usize) -> Result<T>) -> Result<Option<T>> {
        self.0.state().enter(|context| {
            let Some(closure) = context.keep(self)?.as_closure() else { return Ok(None) };
            let (bytecode, is_named) =
                (&closure.proto.bytecode, context.with_vm(|vm| vm.dialect().environment_has_name));
            let named = bytecode.upvalues.iter().position(|upvalue| upvalue.name.as_deref() == Some(b"_ENV"));
            let is_first = (!is_named || bytecode.line_defined == 0) && !bytecode.upvalues.is_empty();
            is_first.then_some(0).or(named).map(|index| body(context, closure, index)).transpose()
        })
    }

    /// The table in which it finds its globals. Nothing if it uses none, or is not written in Lua.
    pub fn environment(&self) -> Option<Table> {
        let read = |context: Context, closure: Closure, index: usize| {
            Ok(closure.upvalues()[index].get().get().as_table().map(|table| Table(context.root(table))))
        };
        self.with_environment(read).ok()??
    }

    /// Gives it, and the functions that it makes from now on, another table of globals. Tells whether it had one.
    pub fn set_environment(&self, environment: Table) -> Result<bool> {
        let join = |context: Context, closure, index| {
            let environment = context.keep(environment)?;
            let upvalue = context.allocate(|vm| vm.new_upvalue(environment))?;
            context.with_vm(|vm| vm.join_upvalue(closure, index, upvalue));
            Ok(())
        };
        Ok(self.with_environment(join)?.is_some())
    }

    /// Where it was written, and what it takes.
    pub fn info(&self) -> FunctionInfo {
        let describe = |context: Context| {
            let function = context.keep(self)?;
            let (source, stack) = (context.source_of(function), DebugStack::of(function));
            Ok(FunctionInfo {
                name: context.with_vm(|vm| vm.global_name(function)).map(|name| String::from_utf8_lossy(&name).into()),
                what: source.what,
                source: source.source.map(Cow::into_owned),
                short_src: source.short_src.map(Cow::into_owned),
                line_defined: source.line_defined,
                last_line_defined: source.last_line_defined,
                num_upvalues: stack.num_upvalues,
                num_params: stack.num_params,
                is_vararg: stack.is_vararg,
            })
        };
        self.0.state().enter(describe).unwrap_or_default()
    }

    /// The binary chunk of a Lua function, as from `string.dump`. With `strip`, it has no debug information.
    pub fn dump(&self, strip: bool) -> Result<Vec<u8>> {
        self.0.state().enter(|context| {
            let closure = context.resolve(&self.0)?.as_closure();
            let closure = closure.ok_or_else(|| Error::runtime("unable to dump given function"))?;
            Ok(perilune_bytecode::puc::dump(
                &closure.proto.bytecode,
                context.with_vm(|vm| vm.dialect().chunk_format),
                strip,
            ))
        })
    }
}
