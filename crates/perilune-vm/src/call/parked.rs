//! The short way from compiled code into a coroutine whose compiled frames are parked, and back.

use super::{Resumed, Step};
use crate::object::ThreadStatus;
use crate::stack::Slot;
use crate::{Intrinsic, Result, Status, Thread, Vm};

/// Describes a native that resumes a coroutine.
#[derive(Clone, Copy, Debug)]
pub struct Resumer {
    /// Whether the coroutine is its upvalue, and it gives only the values. Otherwise the coroutine is its first
    /// argument, and `true` comes first.
    pub is_wrapped: bool,
    /// The rest of the native, once the coroutine has stopped. The values that were passed to that are gone.
    pub finish: fn(&mut Vm, Thread, Resumed) -> Result<usize>,
}

impl Vm {
    #[inline(always)]
    fn is_quiet(&self) -> bool {
        !self.thread.hook.is_set() && !self.interrupts.any_pending()
    }

    /// The coroutine that a call of the resumer in `function` is for, if nothing about resuming it is unusual.
    #[inline(always)]
    pub fn parked_coroutine(&self, function: Slot, count: usize) -> Option<(Thread, Resumer)> {
        let native = function.get().as_native()?;
        let Intrinsic::Resume(resumer) = native.info.intrinsic else { return None };
        let holder = if resumer.is_wrapped { native.upvalue(0) } else { (count > 0).then(|| (function + 1).get())? };
        let thread = holder.as_thread()?;
        let is_ready = thread.parked.epoch.get() == Some(self.epoch())
            && thread.parked.is_plain.get()
            && thread.status() == ThreadStatus::Yielded
            && !thread.hook.is_set()
            && thread.reaches(thread.base() + count);
        let has_room = self.c_levels < self.dialect.c_level_limit && self.has_room_for_compiled_code();
        (is_ready && has_room && self.is_quiet()).then_some((thread, resumer))
    }

    /// Runs the current frame, which is the resumer's, and gives the count of its results. `reenter` returns a count
    /// of values to the parked frames.
    #[inline(always)]
    pub fn resume_parked(
        &mut self,
        (thread, resumer): (Thread, Resumer),
        reenter: impl FnOnce(&mut Vm, usize) -> Result<Step>,
    ) -> Result<usize> {
        let (own, skipped, levels) = (self.thread, usize::from(!resumer.is_wrapped), self.c_levels);
        let (values, count) = (own.base() + skipped, self.height() - skipped);
        own.set_top(values);
        (thread.base() - 1).copy_down_from(values, count);
        thread.set_top(thread.base() + count);
        thread.parked.epoch.set(None);
        thread.status.set(ThreadStatus::Ok);
        let (unyieldable, relay) = (thread.unyieldable.replace(0), thread.relay.replace(Some(own)));
        self.switch_thread(thread);
        self.c_levels = levels + 1;

        let resumed = match reenter(self, count) {
            Err(_) if self.error.status == Status::Yield => {
                thread.unyieldable.set(unyieldable);
                thread.status.set(ThreadStatus::Yielded);
                Resumed::Yielded(thread.yielded.get() as usize)
            }
            step => self.go_on_slowly(thread, step, unyieldable),
        };

        self.c_levels = levels;
        self.switch_thread(own);
        thread.relay.set(relay);
        match resumed {
            Resumed::Yielded(count) if self.can_pass_back(count) => {
                let function = own.base() - 1;
                thread.set_top(thread.top() - count);
                if !resumer.is_wrapped {
                    function.set(true);
                }
                (function + skipped).copy_down_from(thread.top(), count);
                Ok(count + skipped)
            }
            _ => self.finish_resumer(thread, resumer, resumed),
        }
    }

    #[inline(always)]
    fn can_pass_back(&self, count: usize) -> bool {
        let is_for_host = self.is_suspending() || self.handlers.host_awaits_yieldable;
        !is_for_host && self.is_quiet() && self.thread.reaches(self.thread.base() + count)
    }

    #[inline(never)]
    fn go_on_slowly(&mut self, thread: Thread, step: Result<Step>, unyieldable: u32) -> Resumed {
        self.go_on_with_coroutine(thread, step, unyieldable)
    }

    #[inline(never)]
    fn finish_resumer(&mut self, thread: Thread, resumer: Resumer, resumed: Resumed) -> Result<usize> {
        let count = (resumer.finish)(self, thread, resumed)?;
        self.finish_native(count).map(|_| count)
    }
}
