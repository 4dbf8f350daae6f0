//! Hooks. A thread that has one runs the instructions that they may be due for one at a time, and those in between in
//! the fast loop.

use super::Frame;
use crate::call::Step;
use crate::interrupt::{Interrupts, Reason};
use crate::object::ThreadStatus;
use crate::{Proto, Result, Thread, Vm};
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

/// Stands for an instruction of another function.
const ELSEWHERE: u32 = u32::MAX;

#[derive(Default)]
pub struct HookState {
    /// The hook's, but none while a hook that does not count is running: nothing that it does then concerns it.
    mask: Cell<u8>,
    /// Set while a hook or a finalizer runs.
    pub(crate) blocked: Cell<bool>,
    /// A hook asked to yield; once resumed, that the instruction has had its hooks.
    yields: Cell<bool>,
    hook: Cell<Option<Hook>>,
    pub(crate) countdown: Cell<i32>,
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
        self.last_pc.update(|last| if last == ELSEWHERE { 0 } else { last });
        self.countdown.set(hook.filter(|hook| hook.mask != 0).map_or(0, |hook| hook.count));
        self.mask.set(hook.map_or(0, |hook| hook.mask));
    }

    pub(crate) fn inherit(&self, parent: &HookState) {
        self.set(parent.hook.get());
    }

    /// Takes over the hook of a thread that has just given way. What a running hook resumes is not hooked.
    #[cold]
    pub(crate) fn take_over(&self, previous: Thread, interrupts: &Interrupts) {
        let (from, was_set) = (&previous.hook, self.is_set());
        let is_in_hook = from.blocked.get() && previous.status() == ThreadStatus::Ok && previous.has_frames();
        let is_muted = is_in_hook || self.blocked.get();
        self.hook.set(from.hook.get());
        // A thread whose hook has yielded counts one more instruction, for which it has had its hook.
        let left = from.hook.get().filter(|_| from.yields.get()).map_or(from.countdown.get(), |hook| hook.count);
        self.countdown.set(if self.yields.get() { 1 } else { left });
        self.mask.set(from.hook.get().filter(|_| !is_muted).map_or(0, |hook| hook.mask));
        if self.is_set() && !was_set {
            interrupts.raise(Reason::Hook);
        }
    }

    /// Runs `work`, of which the hook hears and counts nothing.
    pub(super) fn unseen<T>(&self, work: impl FnOnce() -> T) -> T {
        let (blocked, countdown, last_pc) = (self.blocked.replace(true), self.countdown.get(), self.last_pc.get());
        let was_set = self.is_set();
        let result = work();
        self.blocked.set(blocked);
        if was_set {
            self.countdown.set(countdown);
            self.last_pc.set(last_pc);
        }
        result
    }

    pub(super) fn is_running_in(&self, base: u32) -> bool {
        self.frame.get() == base
    }

    /// An error has gone back to the frame at `base`.
    pub(crate) fn unwind_to(&self, base: u32, blocked: bool) {
        self.blocked.set(blocked);
        if !blocked {
            self.end_call();
        } else if self.frame.get() > base {
            self.frame.set(0);
        }
    }

    fn end_call(&self) {
        self.frame.set(0);
        self.blocked.set(false);
        self.mask.set(self.hook.get().map_or(0, |hook| hook.mask));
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
            Operation::SetVarargsAside { .. } | Operation::GatherVarargs { .. } => Role::Silent,
            Operation::TestGenericLoop { .. } => Role::Silent,
            Operation::StartGenericLoop { .. } => Role::StartsLoop,
            _ if operation.takes_open_list() => Role::TakesOpenList,
            _ => Role::Plain,
        }
    }
}

/// What hooks make of an operation of the fast loop. Only the total that it counts has to be right, since it stops short
/// of where a count runs out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum QuickRole {
    Plain,
    /// The jump that is part of the test before it.
    EndsTest,
    /// Silent, or counted with the call of the iterator that comes next.
    Uncounted,
    /// It may call or return.
    ChangesFrame,
    General,
}

impl Proto {
    /// Like [`Prototype::line_at`](perilune_bytecode::Prototype::line_at), without a search.
    #[inline]
    fn line_for_hook(self, pc: usize) -> Option<u32> {
        match self.code() {
            Some(code) => code.lines.get_or_init(|| self.bytecode.instruction_lines().collect()).get(pc).copied(),
            None => self.bytecode.line_at(pc),
        }
    }
}

impl HookState {
    /// Whether the hook has only a count, so that calls and lines are nothing to it.
    #[inline]
    pub(crate) fn only_counts(&self) -> bool {
        self.mask.get() == mask::COUNT
    }

    /// Whether the fast loop may run an operation, which is then counted. `place` gives its function and index.
    #[inline(always)]
    pub(crate) fn lets_pass(&self, role: QuickRole, place: impl FnOnce() -> (Proto, usize)) -> bool {
        if role == QuickRole::EndsTest {
            return true;
        }
        let left = self.countdown.get();
        if (left == 1 && self.wants(mask::COUNT)) || role == QuickRole::General {
            return false;
        }
        if !self.only_counts() && (role != QuickRole::Plain || (self.wants(mask::LINE) && !self.stays_on_line(place())))
        {
            return false;
        }
        self.countdown.set(left.wrapping_sub((role != QuickRole::Uncounted).into()));
        true
    }

    /// Moves on to an instruction, unless a line event is due there.
    #[inline]
    fn stays_on_line(&self, (proto, pc): (Proto, usize)) -> bool {
        let stays = !self.is_new_line(proto, pc);
        if stays {
            self.last_pc.set(pc as u32);
        }
        stays
    }

    #[inline]
    fn is_new_line(&self, proto: Proto, pc: usize) -> bool {
        let last = Some(self.last_pc.get() as usize).filter(|&last| last < proto.bytecode.length()).unwrap_or(0);
        let has_come_back = pc <= last || self.last_pc.get() == ELSEWHERE;
        !self.blocked.get() && (has_come_back || proto.line_for_hook(pc) != proto.line_for_hook(last))
    }
}

/// Code that counts instructions runs only while more than this many are left, and makes sure of that as often.
pub const HOOK_MARGIN: i32 = 48;
/// What a thread with no hook counts down from, in code that counts.
const IDLE_COUNT: i32 = 1 << 30;

/// Compiled code can serve a hook that only counts, if it was compiled to.
impl Vm {
    #[inline]
    pub fn hooks_admit_compiled_code(&self) -> bool {
        !self.thread.hook.is_set() || (self.tier.counts_instructions && self.thread.hook.only_counts())
    }

    /// Whether the current thread's hook is worth running compiled code under. All code counts from then on.
    #[cold]
    pub(crate) fn adapt_jit_to_hook(&mut self) -> bool {
        let state = &self.thread.hook;
        let is_rare = state.only_counts() && state.hook.get().is_some_and(|hook| hook.count > 4 * HOOK_MARGIN);
        if is_rare {
            self.set_counting(true);
        }
        is_rare
    }

    fn set_counting(&mut self, counts: bool) {
        if std::mem::replace(&mut self.tier.counts_instructions, counts) != counts {
            self.jit().inspect(|jit| jit.discard_all(self, "a count hook has come or gone"));
        }
    }

    /// Whether compiled code has to count its instructions, as the interpreter would.
    pub fn counts_instructions(&self) -> bool {
        self.tier.counts_instructions
    }

    #[inline]
    pub fn count_instructions(&self, count: i32) {
        self.thread.hook.countdown.update(|left| left.wrapping_sub(count));
    }

    /// Compiled code has come within the margin. After a long time with no hook, it stops counting.
    pub fn count_runs_out(&mut self) {
        if !self.thread.hook.is_set() && self.thread.hook.countdown.replace(IDLE_COUNT) > 0 {
            self.set_counting(false);
        }
    }

    pub(crate) fn is_hook_imminent(&self) -> bool {
        self.thread.hook.is_set() && self.thread.hook.countdown.get() <= HOOK_MARGIN
    }
}

impl Vm {
    /// The thread that has the hook which applies to `thread`.
    pub fn hook_owner(&self, thread: Thread) -> Thread {
        if self.dialect.hook_is_shared { self.thread } else { thread }
    }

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
        state.transfer.set(if count == 0 && !self.dialect.empty_transfers_have_place {
            (0, 0)
        } else {
            (first, count)
        });
        if hook.mask & mask::COUNT == 0 {
            state.mask.set(0);
        }
        (hook.function)(self, event, hook.data)?;
        state.end_call();
        thread.set_top(thread.slot_at(top));
        Ok(())
    }

    /// The current Lua function is about to run its first line.
    pub(crate) fn hook_lua_call(&mut self) -> Result<()> {
        let (thread, proto) = (self.thread, self.current_closure().proto);
        let is_tail_call =
            !self.dialect.tail_calls_are_invisible && thread.frames().next().is_some_and(|frame| frame.is_tail_call());
        thread.hook.last_pc.set(0);
        self.call_hook(if is_tail_call { HookEvent::TailCall } else { HookEvent::Call }, 1, proto.param_count.into())?;
        thread.hook.last_pc.set(thread.pc.get());
        Ok(())
    }

    /// The current function is about to return `count` values from `offset` in its frame.
    pub(crate) fn hook_return(&mut self, offset: usize, count: usize) -> Result<()> {
        if self.dialect.natives_have_return_events || !self.in_native_frame() && !self.ends_in_native_call() {
            self.call_hook(HookEvent::Return, offset + 1, count)?;
        }
        let proto = |frame: Frame| Some(frame.function().as_closure()?.proto);
        let (last_pc, mut frames) = (&self.thread.hook.last_pc, self.thread.frames());
        let (own, caller) = (frames.next().and_then(proto), frames.next());
        if self.dialect.returns_repeat_line_events && (own.is_some() || last_pc.get() == ELSEWHERE) {
            last_pc.set(if own.is_some() && own == caller.and_then(proto) { last_pc.get() } else { ELSEWHERE });
        } else if let Some(caller) = caller.filter(|&caller| proto(caller).is_some()) {
            last_pc.set(caller.pc() as u32);
        }
        Ok(())
    }

    /// Whether the current Lua function is returning what a native that it tail-called has given.
    fn ends_in_native_call(&self) -> bool {
        let (bytecode, pc) = (&self.current_closure().proto.bytecode, self.thread.pc());
        let is_tail_call = |pc| bytecode.decode(pc, |it| matches!(it.operation, Operation::TailCall { .. }));
        is_tail_call(pc) || pc.checked_sub(1).is_some_and(is_tail_call)
    }

    pub(crate) fn interpret_with_hooks(&mut self, floor: u32) -> Result<Step> {
        let mut previous = Role::Plain;
        while self.thread.hook.is_set() {
            let (proto, pc) = (self.current_closure().proto, self.thread.pc());
            self.prepare_if_need_be(proto);
            let quick_role = proto.code().filter(|_| proto.counts().is_none()).map(|code| code.ops[pc].hook_role());
            let role = match quick_role {
                Some(QuickRole::Plain) => Role::Plain,
                _ => self.read_instruction(
                    #[inline(always)]
                    |instruction| Role::of(&instruction.operation),
                ),
            };
            if role != Role::Silent && previous != Role::StartsLoop {
                if role != Role::TakesOpenList {
                    self.raise_top_above_registers();
                }
                self.poll()?;
                self.hook_instruction()?;
            }
            proto.counts().inspect(|counts| counts.count_instruction(pc));
            let is_quick = match quick_role {
                Some(QuickRole::Plain) => true,
                Some(QuickRole::ChangesFrame) => self.thread.hook.only_counts(),
                _ => false,
            };
            if !is_quick && proto.code().is_some_and(|code| code.is_trapped(pc)) {
                self.report_trap()?;
            }
            match if is_quick { self.dispatch_between_hooks(floor) } else { self.execute() }? {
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
            let (proto, pc) = (self.current_closure().proto, thread.pc());
            if state.is_new_line(proto, pc) {
                self.call_hook(HookEvent::Line(proto.line_for_hook(pc)), 0, 0)?;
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
