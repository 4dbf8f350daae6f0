//! Hooks written in Rust.

use super::{Debug, DebugEvent};
use crate::state::callback::guard;
use crate::state::cell::RustCell;
use crate::state::{Context, Side, State};
use crate::{IntoLua, Lua, Result, Thread, Value};
use perilune_vm::debug::{Hook, HookEvent, mask};
use perilune_vm::{self as vm, Vm};
use std::ops::{BitOr, BitOrAssign};

/// When a hook is called. Combine sets with `|`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HookTriggers {
    /// After each call of a function.
    pub on_calls: bool,
    /// Before each return.
    pub on_returns: bool,
    /// Before each line.
    pub every_line: bool,
    /// After every so many instructions. Alone and above 200 or so, this lets compiled code run.
    pub every_nth_instruction: Option<u32>,
}

impl HookTriggers {
    /// Only calls.
    pub const ON_CALLS: HookTriggers = HookTriggers::new().on_calls();
    /// Only returns.
    pub const ON_RETURNS: HookTriggers = HookTriggers::new().on_returns();
    /// Only lines.
    pub const EVERY_LINE: HookTriggers = HookTriggers::new().every_line();

    /// Nothing.
    pub const fn new() -> HookTriggers {
        HookTriggers { on_calls: false, on_returns: false, every_line: false, every_nth_instruction: None }
    }

    /// Adds calls.
    #[must_use]
    pub const fn on_calls(self) -> HookTriggers {
        HookTriggers { on_calls: true, ..self }
    }

    /// Adds returns.
    #[must_use]
    pub const fn on_returns(self) -> HookTriggers {
        HookTriggers { on_returns: true, ..self }
    }

    /// Adds lines.
    #[must_use]
    pub const fn every_line(self) -> HookTriggers {
        HookTriggers { every_line: true, ..self }
    }

    /// Adds a count of instructions.
    #[must_use]
    pub const fn every_nth_instruction(self, count: u32) -> HookTriggers {
        HookTriggers { every_nth_instruction: Some(count), ..self }
    }

    fn hook(self, function: vm::debug::HookFn, state: &State) -> Hook {
        let count = self.every_nth_instruction.map_or(0, |count| count.min(i32::MAX as u32) as i32);
        let events = [
            (self.on_calls, mask::CALL),
            (self.on_returns, mask::RETURN),
            (self.every_line, mask::LINE),
            (count > 0, mask::COUNT),
        ];
        let mask = events.into_iter().filter_map(|(is_wanted, bit)| is_wanted.then_some(bit)).sum();
        Hook { function, data: state.pointer() as usize, mask, count }
    }
}

impl BitOr for HookTriggers {
    type Output = HookTriggers;

    fn bitor(self, other: HookTriggers) -> HookTriggers {
        HookTriggers {
            on_calls: self.on_calls || other.on_calls,
            on_returns: self.on_returns || other.on_returns,
            every_line: self.every_line || other.every_line,
            every_nth_instruction: self.every_nth_instruction.or(other.every_nth_instruction),
        }
    }
}

impl BitOrAssign for HookTriggers {
    fn bitor_assign(&mut self, other: HookTriggers) {
        *self = *self | other;
    }
}

/// How Lua code goes on after a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VmState {
    /// As it was.
    Continue,
    /// The coroutine yields no values. That is ignored where it could not, and after a call or a return.
    Yield,
}

type BoxedHook = Box<dyn Fn(&Lua, &Debug) -> Result<VmState> + Send>;

/// The host's closure, in a userdata, so that it lives as long as its thread and while it runs.
struct Body(BoxedHook);

/// A new coroutine inherits its maker's hook. One that finds no closure for it gives it up.
fn run<const IS_GLOBAL: bool>(vm: &mut Vm, event: HookEvent, state: usize) -> vm::Result<()> {
    let (event, may_yield) = match event {
        HookEvent::Call => (DebugEvent::Call, false),
        HookEvent::TailCall => (DebugEvent::TailCall, false),
        HookEvent::Return => (DebugEvent::Ret, false),
        HookEvent::Line(_) => (DebugEvent::Line, true),
        HookEvent::Count => (DebugEvent::Count, true),
    };
    let (thread, mut next) = (vm.thread(), None);
    let Some(frame) = thread.frames().next() else { return Ok(()) };
    // SAFETY: `HookTriggers::hook` stored the address of the state, which outlasts its VM.
    guard(vm, unsafe { &*(state as *const State) }, |context| {
        let hooks = context.keep(context.side_table(Side::Hooks)?)?.as_table().expect("it is a table");
        let body = if IS_GLOBAL { hooks.get(true) } else { hooks.get(thread) };
        context.push(body)?;
        if let Some(cell) = RustCell::of(body) {
            next = Some(cell.with(|body: &Body| (body.0)(context.lua(), &Debug { context, frame, event }))??);
        }
        Ok(0)
    })?;
    match next {
        None => thread.set_hook(vm.interrupts(), None),
        Some(VmState::Yield) if may_yield => _ = vm.yield_after_hook(),
        Some(_) => {}
    }
    Ok(())
}

impl Context<'_> {
    /// Sets or removes the hook of a thread, which is on the stack or running.
    fn set_hook(self, thread: vm::Thread, is_global: bool, hook: Option<(HookTriggers, BoxedHook)>) -> Result<()> {
        let is_global = is_global || self.with_vm(|vm| vm.dialect().hook_is_shared);
        let (triggers, body) = hook.unzip();
        let body = body.map(|body| self.lua().create_any_userdata(Body(body))).transpose()?;
        let key = if is_global { true.into_lua(self.lua())? } else { Value::Thread(Thread(self.root(thread))) };
        self.side_table(Side::Hooks)?.raw_set(key, body)?;
        let function = if is_global { run::<true> } else { run::<false> };
        let hook = triggers.map(|triggers| triggers.hook(function, self.state()));
        self.with_vm(|vm| {
            vm.hook_owner(thread).set_hook(vm.interrupts(), hook);
            if thread == vm.main_thread() || vm.dialect().hook_is_shared {
                self.limits().host_hook.set(hook);
            }
        });
        Ok(())
    }

    fn running_thread(self) -> vm::Thread {
        self.with_vm(|vm| vm.thread())
    }
}

impl Lua {
    /// Has `hook` called while the running coroutine runs, or outside any the main one. It replaces the hook that was
    /// there, and its error is raised in the hooked code.
    ///
    /// Hooked code is interpreted. To stop a script, [`Lua::set_time_limit`] costs nothing, and cannot be caught.
    ///
    /// ```
    /// use perilune::{HookTriggers, Lua, VmState};
    ///
    /// let (lua, (lines, seen)) = (Lua::new(), std::sync::mpsc::channel());
    /// lua.set_hook(HookTriggers::EVERY_LINE, move |_, debug| {
    ///     lines.send(debug.current_line()).unwrap();
    ///     Ok(VmState::Continue)
    /// })?;
    /// lua.load("local a = 1\n\nlocal b = 2").exec()?;
    /// assert!(seen.try_iter().eq([Some(1), Some(3)]));
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn set_hook<F>(&self, triggers: HookTriggers, hook: F) -> Result<()>
    where
        F: Fn(&Lua, &Debug) -> Result<VmState> + Send + 'static,
    {
        self.enter(|context| context.set_hook(context.running_thread(), false, Some((triggers, Box::new(hook)))))
    }

    /// Like [`Lua::set_hook`], for the coroutines that are made from now on too, those of async calls included.
    pub fn set_global_hook<F>(&self, triggers: HookTriggers, hook: F) -> Result<()>
    where
        F: Fn(&Lua, &Debug) -> Result<VmState> + Send + 'static,
    {
        self.enter(|context| context.set_hook(context.running_thread(), true, Some((triggers, Box::new(hook)))))
    }

    /// Removes the hook of the running coroutine.
    pub fn remove_hook(&self) {
        let _ = self.enter(|context| context.set_hook(context.running_thread(), false, None));
    }

    /// Removes the hook of [`Lua::set_global_hook`] from every coroutine.
    pub fn remove_global_hook(&self) {
        let _ = self.enter(|context| context.side_table(Side::Hooks)?.raw_set(true, Value::Nil));
    }
}

impl Thread {
    /// Like [`Lua::set_hook`], for this coroutine. In LuaJIT's dialect all coroutines have one hook.
    pub fn set_hook<F>(&self, triggers: HookTriggers, hook: F) -> Result<()>
    where
        F: Fn(&Lua, &Debug) -> Result<VmState> + Send + 'static,
    {
        self.enter(|context, thread| context.set_hook(thread, false, Some((triggers, Box::new(hook)))))
    }

    /// Removes the hook of this coroutine.
    pub fn remove_hook(&self) {
        let _ = self.enter(|context, thread| context.set_hook(thread, false, None));
    }
}
