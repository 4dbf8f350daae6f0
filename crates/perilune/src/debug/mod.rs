//! Looking at running code: see [`Lua::inspect_stack`] and [`Lua::set_hook`].

mod hook;

pub use hook::{HookTriggers, VmState};

use crate::state::Context;
use crate::{Function, Lua, Result};
use perilune_vm::debug::{Frame, FunctionInfo};
use std::borrow::Cow;

/// Why a hook was called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DebugEvent {
    /// A function has been called.
    Call,
    /// A function is about to return.
    Ret,
    /// A function has been called in place of its caller.
    TailCall,
    /// A line is about to run.
    Line,
    /// The count of instructions has run out.
    Count,
    /// This is no hook, but [`Lua::inspect_stack`].
    Unknown,
}

/// What its caller calls an active function.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugNames<'a> {
    /// The name, if the call gives one.
    pub name: Option<Cow<'a, str>>,
    /// What kind of name it is: "global", "local", "method", "field" or "upvalue", among others.
    pub name_what: Option<&'static str>,
}

/// Where a function was written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugSource<'a> {
    /// The name of its chunk.
    pub source: Option<Cow<'a, str>>,
    /// That name as messages show it.
    pub short_src: Option<Cow<'a, str>>,
    /// Its first line, if it is written in Lua.
    pub line_defined: Option<usize>,
    /// Its last line.
    pub last_line_defined: Option<usize>,
    /// "Lua", "C" for one in Rust or C, or "main" for a chunk.
    pub what: &'static str,
}

/// What a function takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DebugStack {
    /// How many upvalues it has.
    pub num_upvalues: u8,
    /// How many named parameters.
    pub num_params: u8,
    /// Whether it takes more.
    pub is_vararg: bool,
}

/// An active function. It is good only inside the closure that is given it:
///
/// ```compile_fail
/// let lua = perilune::Lua::new();
/// lua.inspect_stack(0, |debug| debug);
/// ```
pub struct Debug<'a> {
    context: Context<'a>,
    frame: Frame,
    event: DebugEvent,
}

fn text(bytes: &[u8]) -> Option<Cow<'static, str>> {
    Some(String::from_utf8_lossy(bytes).into_owned().into())
}

impl Context<'_> {
    pub(crate) fn source_of(self, function: perilune_vm::Value) -> DebugSource<'static> {
        let info = FunctionInfo::of(function);
        DebugSource {
            source: text(&info.source),
            short_src: text(&self.with_vm(|vm| vm.chunk_id(&info.source))),
            line_defined: info.line_defined.try_into().ok(),
            last_line_defined: info.last_line_defined.try_into().ok(),
            what: info.what,
        }
    }
}

impl DebugStack {
    pub(crate) fn of(function: perilune_vm::Value) -> DebugStack {
        let info = FunctionInfo::of(function);
        DebugStack { num_upvalues: info.upvalue_count as u8, num_params: info.param_count, is_vararg: info.is_vararg }
    }
}

impl Debug<'_> {
    /// Why the hook was called.
    pub fn event(&self) -> DebugEvent {
        self.event
    }

    /// The function.
    pub fn function(&self) -> Function {
        Function(self.context.root(self.frame.function()))
    }

    /// What its caller calls it.
    pub fn names(&self) -> DebugNames<'_> {
        // The collector may be running a `drop`, and then the VM cannot be borrowed.
        let called = self.context.lua().enter(|context| Ok(context.with_vm(|vm| vm.name_of_call(self.frame))));
        let called = called.ok().flatten();
        DebugNames { name: called.as_ref().and_then(|called| text(&called.name)), name_what: called.map(|it| it.kind) }
    }

    /// Where it was written.
    pub fn source(&self) -> DebugSource<'_> {
        self.context.lua().enter(|context| Ok(context.source_of(self.frame.function()))).unwrap_or_default()
    }

    /// The line that it is running, if it is written in Lua and has not been stripped.
    pub fn current_line(&self) -> Option<usize> {
        self.frame.line().map(|line| line as usize)
    }

    /// Whether it has taken the place of its caller.
    pub fn is_tail_call(&self) -> bool {
        self.frame.is_tail_call()
    }

    /// What it takes.
    pub fn stack(&self) -> DebugStack {
        DebugStack::of(self.frame.function())
    }
}

impl std::fmt::Debug for Debug<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Debug").field("event", &self.event).finish_non_exhaustive()
    }
}

impl Lua {
    /// Shows `inspect` the active function at a level of the running coroutine: 0 is the callback itself, and 1 its
    /// caller. Nothing if there is no such level.
    ///
    /// ```
    /// let lua = perilune::Lua::new();
    /// let line = lua.create_function(|lua, ()| Ok(lua.inspect_stack(1, |caller| caller.current_line())))?;
    /// assert_eq!(lua.load("local line = ...\nreturn (line())").call::<usize>(line)?, 2);
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn inspect_stack<R>(&self, level: usize, inspect: impl FnOnce(&Debug) -> R) -> Option<R> {
        self.enter(|context| {
            let frame = context.with_vm(|vm| vm.levels(vm.thread()).nth(level));
            Ok(frame.map(|frame| inspect(&Debug { context, frame, event: DebugEvent::Unknown })))
        })
        .ok()?
    }

    /// In a callback, the Lua stack from its caller up, as `debug.traceback` shows it.
    pub fn traceback(&self) -> Result<String> {
        self.enter(|context| {
            Ok(String::from_utf8_lossy(&context.with_vm(|vm| vm.traceback(vm.thread(), 1))).into_owned())
        })
    }
}
