//! Hooks. A thread that has one runs one instruction at a time, and enters no compiled code.

use crate::call::Step;
use crate::interrupt::{Interrupts, Reason};
use crate::{Result, Thread, Vm};
use perilune_bytecode::instruction::Operation;
use std::cell::Cell;

/// The events that a hook can ask for, as in the C API.
pub mod mask {
    pub const CALL: u8 = 1;
    pub const RETURN: u8 = 2;
    pub const LINE: u8 = 4;
    pub const COUNT: u8 = 8;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookEvent {
    Call,
    Return,
    /// Stripped code has no lines.
    Line(Option<u32>),
    Count,
    TailCall,
}

/// Runs in the frame of the hooked function, above its values, with the hook's `data`.
pub type HookFn = fn(&mut Vm, HookEvent, usize) -> Result<()>;

#[derive(Clone, Copy)]
pub struct Hook {
    pub function: HookFn,
    pub data: usize,
    pub mask: u8,
    pub count: i32,
}

#[derive(Default)]
pub struct HookState {
    mask: Cell<u8>,
    /// Set while a hook or a finalizer runs.
    pub(crate) blocked: Cell<bool>,
    /// A hook asked to yield; once resumed, that the instruction has had its hooks.
    yields: Cell<bool>,
    hook: Cell<Option<Hook>>,
    countdown: Cell<i32>,
    /// The last instruction that was considered for a line event.
    last_pc: Cell<u32>,
    /// The base of the frame whose hook is running, or zero.
    frame: Cell<u32>,
    /// The calls whose functions lie under this index were in progress at the last yield.
    pub(crate) yielded_across: Cell<u32>,
    pub(super) transfer: Cell<(usize, usize)>,
}

impl HookState {
    #[inline]
    pub(crate) fn is_set(&self) -> bool {
        self.mask.get() != 0
    }

    fn wants(&self, mask: u8) -> bool {
        self.mask.get() & mask != 0
    }

    fn set(&self, hook: Option<Hook>) {
        self.hook.set(hook.filter(|hook| hook.mask != 0));
        self.countdown.set(hook.map_or(0, |hook| hook.count));
        self.mask.set(hook.map_or(0, |hook| hook.mask));
    }

    pub(crate) fn inherit(&self, parent: &HookState) {
        self.set(parent.hook.get());
    }

    pub(super) fn is_running_in(&self, base: u32) -> bool {
        self.frame.get() == base
    }

    /// An error has gone back to the frame at `base`.
    pub(crate) fn unwind_to(&self, base: u32, blocked: bool) {
        self.blocked.set(blocked);
        if !blocked || self.frame.get() > base {
            self.frame.set(0);
        }
    }
}

impl Thread {
    pub fn hook(self) -> Option<Hook> {
        self.hook.hook.get()
    }

    #[inline]
    pub fn has_hook(self) -> bool {
        self.hook.is_set()
    }
}

impl Thread {
    /// Sets or removes the hook. This borrows no state, so a signal handler may call it while the state is running.
    pub fn set_hook(self, interrupts: &Interrupts, hook: Option<Hook>) {
        self.hook.set(hook);
        if self.hook.is_set() {
            interrupts.raise(Reason::Hook);
        }
    }
}

/// What hooks make of an instruction.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    /// They see it as part of the one before.
    Silent,
    /// They see the first call of the loop's iterator as part of it.
    StartsLoop,
    /// The top marks the end of its operands, and must stay.
    TakesOpenList,
}

impl Role {
    #[inline(always)]
    fn of(operation: &Operation) -> Role {
        match operation {
            Operation::SetVarargsAside | Operation::TestGenericLoop { .. } => Role::Silent,
            Operation::StartGenericLoop { .. } => Role::StartsLoop,
            _ if operation.takes_open_list() => Role::TakesOpenList,
            _ => Role::Plain,
        }
    }
}

impl Vm {
    /// Has the running line or count hook yield when it returns. Tells whether that is possible.
    pub fn yield_after_hook(&mut self) -> bool {
        let possible = self.can_preempt() && self.thread.hook.is_running_in(self.thread.index_of(self.thread.base()));
        self.thread.hook.yields.set(possible);
        possible
    }

    /// `first` and `count` locate the values that a call or a return passes.
    pub(crate) fn call_hook(&mut self, event: HookEvent, first: usize, count: usize) -> Result<()> {
        let (thread, mask) = (
            self.thread,
            match event {
                HookEvent::Call | HookEvent::TailCall => mask::CALL,
                HookEvent::Return => mask::RETURN,
                HookEvent::Line(_) => mask::LINE,
                HookEvent::Count => mask::COUNT,
            },
        );
        let state = &thread.hook;
        let Some(hook) = state.hook.get().filter(|_| state.wants(mask) && !state.blocked.get()) else { return Ok(()) };
        let top = thread.top();
        self.raise_top_above_registers();
        thread.set_top(top.max(thread.top()));
        let top = thread.index_of(top);
        state.blocked.set(true);
        state.frame.set(thread.index_of(thread.base()));
        state.transfer.set(if count == 0 { (0, 0) } else { (first, count) });
        (hook.function)(self, event, hook.data)?;
        state.frame.set(0);
        state.blocked.set(false);
        thread.set_top(thread.slot_at(top));
        Ok(())
    }

    /// The current Lua function is about to run its first line.
    pub(crate) fn hook_lua_call(&mut self) -> Result<()> {
        let (thread, proto) = (self.thread, self.current_closure().proto);
        let is_tail_call = thread.frames().next().is_some_and(|frame| frame.is_tail_call());
        thread.hook.last_pc.set(0);
        self.call_hook(if is_tail_call { HookEvent::TailCall } else { HookEvent::Call }, 1, proto.param_count.into())?;
        thread.hook.last_pc.set(thread.pc.get());
        Ok(())
    }

    /// The current function is about to return `count` values from `offset` in its frame.
    pub(crate) fn hook_return(&mut self, offset: usize, count: usize) -> Result<()> {
        self.call_hook(HookEvent::Return, offset + 1, count)?;
        if let Some(caller) = self.thread.frames().nth(1).filter(|caller| caller.function().as_closure().is_some()) {
            self.thread.hook.last_pc.set(caller.pc() as u32);
        }
        Ok(())
    }

    pub(crate) fn interpret_with_hooks(&mut self) -> Result<Step> {
        let mut previous = Role::Plain;
        while self.thread.hook.is_set() {
            let role = self.read_instruction(
                #[inline(always)]
                |instruction| Role::of(&instruction.operation),
            );
            if role != Role::Silent && previous != Role::StartsLoop {
                if role != Role::TakesOpenList {
                    self.raise_top_above_registers();
                }
                self.poll()?;
                self.hook_instruction()?;
            }
            if let Some(counts) = self.current_closure().proto.counts() {
                counts.count_instruction(self.thread.pc.get() as usize);
            }
            match self.execute()? {
                Step::Run => previous = role,
                step => return Ok(step),
            }
        }
        Ok(Step::Run)
    }

    fn hook_instruction(&mut self) -> Result<()> {
        let thread = self.thread;
        let state = &thread.hook;
        let mut is_counted = false;
        if let Some(hook) = state.hook.get().filter(|_| state.wants(mask::COUNT)) {
            state.countdown.update(|left| left.wrapping_sub(1));
            is_counted = state.countdown.get() == 0;
            if is_counted {
                state.countdown.set(hook.count);
            }
        }
        if !(is_counted || state.wants(mask::LINE)) || (!state.blocked.get() && state.yields.replace(false)) {
            return Ok(());
        }
        let wants_line = state.wants(mask::LINE);
        if is_counted {
            self.call_hook(HookEvent::Count, 0, 0)?;
        }
        if wants_line {
            let proto = self.current_closure().proto;
            let (bytecode, pc) = (&proto.bytecode, thread.pc.get() as usize);
            let last = Some(state.last_pc.get() as usize).filter(|&last| last < bytecode.length()).unwrap_or(0);
            if !state.blocked.get() && (pc <= last || bytecode.line_at(pc) != bytecode.line_at(last)) {
                self.call_hook(HookEvent::Line(bytecode.line_at(pc)), 0, 0)?;
            }
            state.last_pc.set(pc as u32);
        }
        if state.yields.get() && !state.blocked.get() {
            if is_counted {
                state.countdown.set(1);
            }
            return Err(self.preempt());
        }
        Ok(())
    }
}
