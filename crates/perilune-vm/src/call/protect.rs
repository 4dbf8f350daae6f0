//! Catching errors.
//!
//! [`Vm::protect`] catches in Rust, and nothing yields across it. `pcall` and the C API's yieldable calls only leave a
//! [`Protection`] on the thread, and whichever driver is running their frame catches for them.

use super::exceptions::Landmark;
use super::{FRAME_PUSHED, LinkKind, Step};
use super::{Link, MAX_C_LEVELS};
use crate::debug::Frame;
use crate::interpreter::feedback::event;
use crate::stack::Slot;
use crate::{Failure, Raised, Result, Status, Tag, Value, Vm};

/// The message handler of a protected call.
#[derive(Clone, Copy)]
pub enum Handler {
    None,
    /// The value at this position of the current frame, counted from 1.
    At(usize),
    /// The handler of the enclosing protected call.
    Inherited,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Catcher {
    Rust,
    Pcall,
    Continuation,
}

/// What a thread goes back to when an error is caught. Positions are indices into its stack.
#[derive(Clone, Copy)]
pub(crate) struct Protection {
    catcher: Catcher,
    /// The status of the error for which variables are being closed.
    status: Status,
    hooks_blocked: bool,
    /// The protecting frame, and its instruction if it is a Lua one.
    base: u32,
    pc: u32,
    /// Where the stack is cut.
    level: u32,
    /// Zero if there is none.
    handler: u32,
    c_levels: u32,
    unyieldable: u32,
    continuations: u32,
}

#[cold]
#[inline(never)]
fn make_room(protections: &mut Vec<Protection>) {
    protections.reserve(1);
}

impl Vm {
    /// Returns how many there were before.
    #[inline]
    pub(super) fn push_protection(&mut self, catcher: Catcher, level: Slot, handler: Handler) -> usize {
        let thread = self.thread;
        let mut records = thread.records.borrow_mut();
        // First, so that the fields need not be saved across a call.
        let depth = records.protections.len();
        if depth == records.protections.capacity() {
            make_room(&mut records.protections);
        }
        let base = thread.index_of(thread.base());
        let protection = Protection {
            catcher,
            status: Status::Runtime,
            hooks_blocked: thread.hook.blocked.get(),
            base,
            pc: thread.pc.get(),
            level: thread.index_of(level),
            handler: match handler {
                Handler::None => 0,
                Handler::At(position) => base + position as u32 - 1,
                Handler::Inherited => records.protections.last().map_or(0, |outer| outer.handler),
            },
            c_levels: self.c_levels,
            unyieldable: thread.unyieldable.get(),
            continuations: records.continuations.len() as u32,
        };
        // SAFETY: there is room for one more, and it is written before it is counted.
        unsafe {
            records.protections.as_mut_ptr().add(depth).write(protection);
            records.protections.set_len(depth + 1);
        }
        depth
    }

    #[inline]
    pub(super) fn pop_protection(&mut self) {
        self.thread.records.borrow_mut().protections.pop();
    }

    /// Whether an error raised now would be caught on this thread.
    pub fn is_protected(&self) -> bool {
        !self.thread.records.borrow().protections.is_empty()
    }

    /// Whether Rust or C code has a protected call on this thread, which will hear of any error.
    pub(super) fn has_host_protection(&self) -> bool {
        self.thread.records.borrow().protections.iter().any(|protection| protection.catcher == Catcher::Rust)
    }

    /// The active functions of this thread since Rust code last made a protected call, as the host and the collector do.
    pub fn frames_of_protected_call(&self) -> impl Iterator<Item = Frame> + use<> {
        let records = self.thread.records.borrow();
        let floor = records.protections.iter().rfind(|it| it.catcher == Catcher::Rust).map_or(0, |it| it.base);
        self.thread.frames().take_while(move |frame| frame.id() > floor)
    }

    /// The identifier of the frame on `thread` that would catch an error now.
    pub fn catching_frame(&self, thread: crate::Thread) -> Option<u32> {
        thread.records.borrow().protections.last().map(|protection| protection.base)
    }

    /// Runs `body`, catching its errors. After one, the stack is as high as it was before.
    #[inline]
    pub fn protect<T>(&mut self, body: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T, Failure> {
        self.protect_with(Handler::None, 0, body)
    }

    /// Like [`Vm::protect`], with a message handler. An error also drops the last `consumed` values from before.
    #[inline]
    pub fn protect_with<T>(
        &mut self,
        handler: Handler,
        consumed: usize,
        body: impl FnOnce(&mut Vm) -> Result<T>,
    ) -> Result<T, Failure> {
        let thread = self.thread;
        let depth = self.push_protection(Catcher::Rust, thread.top() - consumed, handler);
        let unyieldable = thread.unyieldable.replace(thread.unyieldable.get() + 1);
        let leave = || {
            thread.unyieldable.set(unyieldable);
            thread.records.borrow_mut().protections.truncate(depth);
        };
        // The paths do not join, so a result is never moved as if it were a failure.
        match body(self) {
            Ok(result) => {
                leave();
                Ok(result)
            }
            Err(raised) => {
                self.switch_thread(thread);
                let failure = self.recover_in_rust(depth, raised);
                leave();
                Err(failure)
            }
        }
    }

    /// Catches an error in the frame of `landmark`, with the message handler that is in force.
    pub(super) fn catch_at(&mut self, landmark: Landmark, c_levels: u32, raised: Raised) -> Failure {
        let thread = self.thread;
        let called = thread.frames().take_while(|frame| frame.id() > landmark.base).last();
        let level = called.map_or(thread.top(), |frame| frame.origin().0);
        let depth = self.push_protection(Catcher::Rust, level, Handler::Inherited);
        if let Some(protection) = thread.records.borrow_mut().protections.last_mut() {
            (protection.base, protection.c_levels, protection.unyieldable) =
                (landmark.base, c_levels, landmark.unyieldable);
        }
        let failure = self.recover_in_rust(depth, raised);
        thread.unyieldable.set(landmark.unyieldable);
        thread.records.borrow_mut().protections.truncate(depth);
        failure
    }

    #[cold]
    fn recover_in_rust(&mut self, depth: usize, mut raised: Raised) -> Failure {
        let thread = self.thread;
        let protection = thread.records.borrow().protections[depth];
        loop {
            let failure = self.unwind(&protection, raised);
            thread.records.borrow_mut().protections.truncate(depth + 1);
            thread.unyieldable.set(protection.unyieldable + 1);
            match self.close_with_error(protection.level, failure) {
                Ok(()) => {
                    thread.set_top(thread.slot_at(protection.level));
                    self.after_catch(failure);
                    return failure;
                }
                Err(again) => raised = again,
            }
        }
    }

    fn after_catch(&mut self, failure: Failure) {
        self.end_stack_overflow();
        if failure.status == Status::Memory {
            self.request_emergency_collection();
        }
    }

    /// Runs the message handler on the stack of the throw, and then goes back to the protecting frame.
    fn unwind(&mut self, protection: &Protection, raised: Raised) -> Failure {
        self.report_error();
        let thread = self.thread;
        let is_handled = self.error.is_handled;
        let mut failure = self.take_error(raised);
        while protection.handler != 0 && !is_handled && failure.status == Status::Runtime {
            // The levels of a failed handler stay counted, which ends a handler that keeps failing.
            self.raise_top_above_registers();
            let handler = thread.slot_at(protection.handler).get();
            if !self.dialect.handlers_get_own_errors {
                thread.records.borrow_mut().protections.last_mut().into_iter().for_each(|it| it.handler = 0);
            }
            match self.call_for_value(handler, &[failure.value]) {
                Ok(value) => {
                    failure.value = value;
                    break;
                }
                Err(raised) if self.dialect.handlers_get_own_errors || self.error.status != Status::Runtime => {
                    failure = self.take_error(raised)
                }
                Err(raised) => {
                    let raised = if self.error.foreign.is_some() { raised } else { self.error_in_handler() };
                    failure = self.take_error(raised);
                    break;
                }
            }
        }
        let failure = self.as_delivered(failure);
        thread.base.set(thread.slot_at(protection.base));
        thread.pc.set(protection.pc);
        thread.hook.unwind_to(protection.base, protection.hooks_blocked);
        thread.unyieldable.set(protection.unyieldable);
        thread.records.borrow_mut().continuations.truncate(protection.continuations as usize);
        self.c_levels = protection.c_levels;
        self.close_upvalues(thread.slot_at(protection.level));
        failure
    }

    /// In a Lua frame the top is not kept up to date. This makes it safe to push.
    pub fn raise_top_above_registers(&mut self) {
        let thread = self.thread;
        if let Some(closure) = (thread.base() - 1).get().as_closure() {
            thread.set_top((thread.base() + usize::from(closure.proto.max_stack)).min(thread.limit.get()));
        }
    }

    /// Whether the pending error belongs to a driver that runs the frames from `floor` up.
    #[inline]
    pub(super) fn can_catch(&self, floor: u32) -> bool {
        !matches!(self.error.status, Status::Yield | Status::Abort)
            && (self.thread.records.borrow().protections.last())
                .is_some_and(|protection| protection.catcher != Catcher::Rust && protection.base > floor)
    }

    fn last_protection(&self) -> Protection {
        *self.thread.records.borrow().protections.last().expect("a protection outlasts its recovery")
    }

    #[cold]
    pub(super) fn catch(&mut self, raised: Raised) -> Result<Step> {
        let thread = self.thread;
        let depth = thread.records.borrow().protections.len();
        let protection = self.last_protection();
        let failure = self.unwind(&protection, raised);
        if failure.status == Status::Abort {
            return Err(self.raise_failure(failure));
        }
        let mut records = thread.records.borrow_mut();
        records.protections.truncate(depth);
        records.protections[depth - 1].status = failure.status;
        let above = records.to_close.last().map_or(0, |slot| slot + 1).max(protection.level);
        drop(records);
        thread.set_top(thread.slot_at(above));
        self.push_reserved(failure.value);
        self.continue_recovery()
    }

    /// The error is on top. Closes the next variable, or gives the error to the protecting frame.
    pub(super) fn continue_recovery(&mut self) -> Result<Step> {
        let (thread, protection) = (self.thread, self.last_protection());
        let error = self.pop();
        if let Some(slot) = self.take_variable_to_close(protection.level) {
            thread.set_top(slot + 1);
            self.push_reserved(error);
            let call = self.closing_call(slot, error);
            self.push_reserved(call.function);
            call.arguments().iter().for_each(|&value| self.push_reserved(value));
            self.enter_c_level()?;
            self.push_frame(slot + 2, LinkKind::Recover)?;
            return Ok(Step::Enter);
        }
        self.pop_protection();
        thread.set_top(thread.slot_at(protection.level));
        if protection.catcher == Catcher::Pcall {
            self.note_catch();
            self.push_reserved(Value::FALSE);
        }
        self.push_reserved(error);
        self.after_catch(Failure { status: protection.status, value: error });
        match protection.catcher {
            Catcher::Pcall => self.finish_native(2),
            _ => self.run_continuation(protection.status),
        }
    }

    /// The body of `pcall` and `xpcall`: calls the value at `position` with those after it.
    #[inline]
    pub(crate) fn begin_protected_call(&mut self, position: usize, handler: Handler) -> Result<usize> {
        let function = self.thread.base() + (position - 1);
        self.push_protection(Catcher::Pcall, function, handler);
        self.enter_c_level()?;
        self.push_frame(function, LinkKind::Protected)?;
        Ok(FRAME_PUSHED)
    }

    /// Makes the `pcall` or `xpcall` in `function` a protecting frame, for compiled code that will push the callee's
    /// itself: above it, or above the handler. Declines near the limit of nesting.
    #[inline]
    pub fn protect_frame(&mut self, function: Slot, link: Link, has_handler: bool) -> bool {
        if self.c_levels + 1 >= MAX_C_LEVELS {
            return false;
        }
        function.set_link(Tag::Native, link);
        self.thread.set_frame(function + 1, 0);
        let handler = if has_handler { Handler::At(1) } else { Handler::None };
        self.push_protection(Catcher::Pcall, function + 1 + usize::from(has_handler), handler);
        self.c_levels += 1;
        true
    }

    /// The callee of a protecting frame has returned.
    #[inline]
    pub fn unprotect_frame(&mut self) {
        self.pop_protection();
        self.leave_c_level();
    }

    /// Tells the JIT that the call which made the current frame has caught an error.
    fn note_catch(&self) {
        let function = self.thread.base() - 1;
        let (link, is_from_lua) =
            (function.link(), matches!(function.link().kind(), LinkKind::Call | LinkKind::Compiled));
        let caller = is_from_lua.then(|| (function - link.distance() - 1).get().as_closure()).flatten();
        if let Some(code) = caller.as_ref().and_then(|caller| caller.proto.code()).filter(|code| code.has_feedback()) {
            code.feedback(link.pc() as usize).note_event(event::CAUGHT);
        }
    }

    pub(super) fn finish_protected_call(&mut self, results: Slot, count: usize) -> Result<Step> {
        self.unprotect_frame();
        let base = self.thread.base();
        if self.thread.hook.is_set() {
            self.insert(results - base + 1, true)?;
            return self.finish_native(count + 1);
        }
        if results != base {
            base.copy_down_from(results, count);
        }
        (base - 1).set_tag(Tag::True);
        Ok(Step::Returned(count + 1))
    }
}
