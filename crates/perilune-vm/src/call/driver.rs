//! The driver: it enters frames, and hands their results to whoever called them.

use super::{Link, LinkKind};
use crate::debug::{HookEvent, Spender};
use crate::native::Leaf;
use crate::rules::Operand;
use crate::stack::Slot;
use crate::{Closure, Event, Native, Raised, Result, Status, Value, Vm};
use perilune_bytecode::dialect::Wording;

/// What a native returns, in place of a count, when it has pushed a frame for the driver to enter.
pub(crate) const FRAME_PUSHED: usize = usize::MAX;

/// What the current frame needs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// It has just been pushed, with its arguments up to the top.
    Enter,
    /// It is a Lua frame, to be run from the thread's instruction.
    Run,
    /// It has ended, and this many results start at its function's slot.
    Returned(usize),
}

impl Vm {
    /// Runs until the frame whose function is at index `floor` returns, and gives the count of its results. That
    /// frame is left for the caller to pop.
    #[inline]
    pub fn drive(&mut self, floor: u32, mut outcome: Result<Step>) -> Result<usize> {
        loop {
            outcome = match outcome {
                Ok(Step::Enter) => self.enter(),
                Ok(Step::Run) => self.interpret(floor),
                Ok(Step::Returned(count)) if self.thread.index_of(self.thread.base()) == floor + 1 => return Ok(count),
                Ok(Step::Returned(count)) => self.deliver(count),
                Err(raised) if self.can_catch(floor) => self.catch(raised),
                Err(raised) => return Err(raised),
            };
        }
    }

    /// Makes the function in `function`, with the arguments up to the top, the current frame.
    #[inline(always)]
    pub fn push_frame(&mut self, function: Slot, kind: LinkKind) -> Result<()> {
        if !function.get().is_function() {
            return self.push_frame_of_object(function, kind);
        }
        self.link_callee(function, kind, 0);
        Ok(())
    }

    #[cold]
    fn push_frame_of_object(&mut self, object: Slot, kind: LinkKind) -> Result<()> {
        self.insert_call_metamethods(object).map(|(function, added)| self.link_callee(function, kind, added))
    }

    /// [`Vm::push_frame`] for what is known to be a function, to whose arguments `__call` has `added` some.
    #[inline(always)]
    pub(crate) fn link_callee(&mut self, function: Slot, kind: LinkKind, added: usize) {
        let thread = self.thread;
        function.link_frame(Link::new(kind, function - thread.base(), thread.pc.get()).with_added_arguments(added));
        thread.base.set(function + 1);
        thread.pc.set(0);
    }

    /// Makes the caller the current frame. Returns the function's slot and its link.
    #[inline]
    pub fn pop_frame(&mut self) -> (Slot, Link) {
        let thread = self.thread;
        let function = thread.base() - 1;
        let link = function.link();
        thread.base.set(function - link.distance());
        thread.pc.set(link.pc());
        (function, link)
    }

    fn call_error(&mut self, callee: Value) -> Raised {
        let called = || self.thread.frames().next()?.callee_name(self.dialect.naming);
        if self.dialect.runtime_errors == Wording::Terse && called().is_some_and(|it| it.kind == "metamethod") {
            let message = format!("attempt to call a {} value", callee.type_name());
            return self.raise_message(Status::Runtime, message.as_bytes());
        }
        self.operand_error(callee, Operand::Callee, "call")
    }

    /// Puts `__call` metamethods before a value that is not a function. Returns its slot, since the stack may move,
    /// and how many there were.
    #[cold]
    pub(crate) fn insert_call_metamethods(&mut self, function: Slot) -> Result<(Slot, usize)> {
        let (position, mut added) = (function - self.thread.base() + 1, 0);
        loop {
            let function = self.thread.base() + (position - 1);
            if function.get().is_function() {
                return Ok((function, added));
            }
            let metamethod = self.metamethod(function.get(), Event::Call);
            if metamethod.is_nil() || !(metamethod.is_function() || self.dialect.call_metamethods_chain) {
                return Err(self.call_error(function.get()));
            }
            if added == Link::MAX_ADDED_ARGUMENTS && self.dialect.counts_call_metamethods {
                return Err(self.runtime_error("'__call' chain too long"));
            }
            // A value that is its own `__call` would take quadratic time to overflow the stack.
            if self.height() - position > 1 << 15 && self.is_call_cycle(metamethod) {
                return Err(self.stack_error(crate::stack::MAX_STACK));
            }
            self.poll_host()?;
            self.insert(position, metamethod)?;
            added += 1;
        }
    }

    fn is_call_cycle(&self, start: Value) -> bool {
        let next = |value: &Value| Some(self.metamethod(*value, Event::Call)).filter(|next| !next.is_nil());
        std::iter::successors(Some(start), |value| next(value).filter(|next| !next.is_function()))
            .nth(1 << 15)
            .is_some()
    }

    #[inline]
    fn enter(&mut self) -> Result<Step> {
        let function = (self.thread.base() - 1).get();
        match (function.as_closure(), function.as_native()) {
            (Some(closure), _) => self.enter_closure(closure),
            (_, Some(native)) => self.enter_native(native),
            _ => unreachable!("only functions get frames"),
        }
    }

    #[inline(always)]
    pub(crate) fn enter_closure(&mut self, closure: Closure) -> Result<Step> {
        let proto = closure.proto;
        let is_compiled = match proto.countdown.get() {
            0 if !self.thread.hook.is_set() => true,
            0 | 1 => self.count_last_call(closure),
            left => {
                proto.countdown.set(left - 1);
                false
            }
        };
        if is_compiled
            && self.has_room_for_compiled_code()
            && let Some(jit) = self.jit()
        {
            return jit.enter(self, proto.entry.get());
        }
        self.start_interpreting(closure)
    }

    /// Tells whether the function has machine code that any hook allows.
    #[cold]
    #[inline(never)]
    fn count_last_call(&mut self, closure: Closure) -> bool {
        let proto = closure.proto;
        let is_allowed = !self.thread.hook.is_set() || (proto.code().is_some() && self.adapt_jit_to_hook());
        match proto.countdown.get() {
            0 => {}
            1 => self.count_ran_out(closure),
            left => proto.countdown.set(left - 1),
        }
        is_allowed && proto.countdown.get() == 0
    }

    /// Sets up the frame that has just been pushed for the interpreter.
    pub fn start_interpreting(&mut self, closure: Closure) -> Result<Step> {
        let (proto, thread) = (closure.proto, self.thread);
        thread.pc.set(0);
        if !thread.reaches(thread.base() + usize::from(proto.max_stack)) {
            self.grow_for_frame(proto.max_stack.into())?;
        }
        let parameters_end = thread.base() + usize::from(proto.param_count);
        thread.top().clear_until(parameters_end);
        thread.set_top(thread.top().max(parameters_end));
        self.poll_at_entry()?;
        if thread.hook.is_set() && !proto.bytecode.is_vararg {
            self.hook_lua_call()?;
        }
        Ok(Step::Run)
    }

    /// The safepoint at the start of a function.
    #[inline]
    pub fn poll_at_entry(&mut self) -> Result<()> {
        self.offer_sample(Spender::Caller);
        self.poll()
    }

    /// An overflow belongs to the caller, as the function has not begun.
    #[cold]
    fn grow_for_frame(&mut self, size: usize) -> Result<()> {
        if self.try_reserve_collecting(size) {
            return Ok(());
        }
        self.pop_frame();
        let raised = self.stack_error(size);
        Err(self.give_up(raised))
    }

    #[cold]
    fn count_ran_out(&mut self, closure: Closure) {
        let proto = closure.proto;
        match self.jit() {
            _ if proto.code().is_none() => self.enter_unprepared(proto),
            _ if proto.counts().is_some() => {}
            Some(jit) => jit.function_is_hot(self, closure),
            None => proto.countdown.set(u32::MAX),
        }
        if let Some(counts) = proto.counts() {
            counts.count_call();
            proto.countdown.set(1);
        }
    }

    #[inline]
    pub fn enter_native(&mut self, native: Native) -> Result<Step> {
        if let Some(leaf) = native.info.leaf
            && !self.thread.hook.is_set()
            && !self.interrupts.any_pending()
            && let Some(count) = leaf(self, Leaf::new(self.thread.base() - 1, self.height()))
        {
            return Ok(Step::Returned(count));
        }
        self.run_native(native)
    }

    /// Runs the general form of the native whose frame has just been pushed.
    #[inline(always)]
    pub fn run_native(&mut self, native: Native) -> Result<Step> {
        if self.thread.hook.is_set() || self.interrupts.any_pending() {
            self.poll_at_entry()?;
            self.call_hook(HookEvent::Call, 1, self.height())?;
        }
        match (native.info.function)(self)? {
            FRAME_PUSHED => Ok(Step::Enter),
            count => self.finish_native(count),
        }
    }

    /// Ends the current native with a tail call of `function` on the values of its frame. The native returns this.
    pub fn pass_call_to(&mut self, function: Value) -> Result<usize> {
        self.insert(1, function)?;
        let (function, _) = self.insert_call_metamethods(self.thread.base())?;
        let (own, count) = (function - 1, self.height());
        let link = own.link();
        own.copy_down_from(function, count);
        own.link_frame(link);
        self.thread.set_top(own + count);
        Ok(FRAME_PUSHED)
    }

    /// Runs `native` in the frame of the current native, as if that had been it, and then gives the frame back with the
    /// results on top. After an error or a yield the frame stays `native`'s. The caller keeps the other one alive.
    pub fn run_in_current_frame(&mut self, native: Native) -> Result<usize> {
        let thread = self.thread;
        let (own, floor) = (self.current_native(), thread.index_of(thread.base()) - 1);
        thread.slot_at(floor).set(native);
        let mut count = (native.info.function)(self)?;
        if count == FRAME_PUSHED {
            count = self.drive(floor, Ok(Step::Enter))?;
            thread.set_top(thread.slot_at(floor) + count);
            self.reserve(1)?;
            let function = thread.slot_at(floor);
            (0..count).rev().for_each(|index| (function + index + 1).set((function + index).get()));
            thread.set_top(function + count + 1);
        }
        thread.slot_at(floor).set(own);
        Ok(count)
    }

    /// Ends the current native frame, whose results are its last `count` values.
    #[inline]
    pub(crate) fn finish_native(&mut self, count: usize) -> Result<Step> {
        assert!(count <= self.height(), "a native returns only values that it has");
        self.offer_sample(Spender::CurrentFrame);
        self.note_native_return();
        let thread = self.thread;
        if thread.hook.is_set() {
            self.hook_return(self.height() - count, count)?;
        }
        (thread.base() - 1).copy_down_from(thread.top() - count, count);
        Ok(Step::Returned(count))
    }

    /// Pops the frame that has returned, and lets its caller go on.
    pub fn deliver(&mut self, count: usize) -> Result<Step> {
        let (results, link) = self.pop_frame();
        self.thread.set_top(results + count);
        match link.kind() {
            LinkKind::Call => self.finish_call(results, count),
            LinkKind::Compiled => self.finish_instruction(results, count),
            LinkKind::Meta => {
                self.leave_c_level();
                self.finish_instruction(results, count)
            }
            LinkKind::Protected => self.finish_protected_call(results, count),
            LinkKind::Recover => {
                self.leave_c_level();
                self.thread.set_top(results);
                self.continue_recovery()
            }
            LinkKind::Host => self.continue_after_call(results),
            LinkKind::Vararg | LinkKind::Root => unreachable!("such frames do not return"),
        }
    }
}
