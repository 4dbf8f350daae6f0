//! Calls from Rust and C, and the count of levels that bounds their nesting.

use super::{LinkKind, Step};
use crate::stack::Slot;
use crate::{Closure, Raised, Result, Value, Vm};

/// The level at which "C stack overflow" is raised. A message handler may go a tenth further.
pub const MAX_C_LEVELS: u32 = crate::Dialect::LUA_54.c_level_limit;

impl Vm {
    #[inline]
    pub(crate) fn enter_c_level(&mut self) -> Result<()> {
        self.c_levels += 1;
        self.check_c_level()
    }

    #[inline]
    pub(super) fn check_c_level(&mut self) -> Result<()> {
        if self.c_levels >= MAX_C_LEVELS { self.check_deep_c_level() } else { Ok(()) }
    }

    #[cold]
    fn check_deep_c_level(&mut self) -> Result<()> {
        let limit = self.dialect.c_level_limit;
        if self.c_levels == limit {
            Err(self.c_stack_overflow())
        } else if self.c_levels >= limit / 10 * 11 {
            Err(self.error_in_handler())
        } else {
            Ok(())
        }
    }

    pub(crate) fn c_stack_overflow(&mut self) -> Raised {
        self.runtime_error("C stack overflow")
    }

    /// A resumed coroutine starts its count afresh, so it may leave levels that it never entered.
    #[inline]
    pub fn leave_c_level(&mut self) {
        self.c_levels = self.c_levels.saturating_sub(1);
    }

    /// Forgets every call in progress, once an error that nothing catches has left them all.
    pub fn leave_all_c_levels(&mut self) {
        self.c_levels = 0;
    }

    /// Calls the function that lies under the last `arguments` values, and leaves its results in their place: `wanted`
    /// of them, or all. Returns how many. The callee cannot yield.
    #[inline]
    pub fn call(&mut self, arguments: usize, wanted: Option<usize>) -> Result<usize> {
        let thread = self.thread;
        thread.unyieldable.update(|count| count + 1);
        let count = self.call_from_host(arguments, wanted)?;
        thread.unyieldable.update(|count| count - 1);
        Ok(count)
    }

    /// Pushes the function and the arguments, and calls it as [`Vm::call`] does.
    #[inline]
    pub fn call_with(&mut self, function: Value, arguments: &[Value], wanted: Option<usize>) -> Result<usize> {
        self.reserve(arguments.len() + 1)?;
        self.push_reserved(function);
        arguments.iter().for_each(|&argument| self.push_reserved(argument));
        self.call(arguments.len(), wanted)
    }

    /// Calls a function for its first result, which is not left on the stack.
    #[inline]
    pub fn call_for_value(&mut self, function: Value, arguments: &[Value]) -> Result<Value> {
        self.call_with(function, arguments, Some(1))?;
        Ok(self.pop())
    }

    /// [`Vm::call_for_value`] for a native that calls one function many times over. All of it is inlined there.
    #[inline(always)]
    pub fn call_back(&mut self, function: Value, arguments: &[Value]) -> Result<Value> {
        let (thread, levels, slot) = (self.thread, self.c_levels, self.thread.top());
        let top = slot + 1 + arguments.len();
        let is_roomy =
            (1..MAX_C_LEVELS - 1).contains(&levels) && thread.reaches(top) && self.has_room_for_compiled_code();
        let Some(closure) = function.as_closure().filter(|_| is_roomy) else {
            return self.call_back_slowly(function, arguments);
        };
        (1..).zip(arguments).for_each(|(position, &argument)| (slot + position).set(argument));
        slot.set(closure);
        thread.set_top(top);
        self.push_frame(slot, LinkKind::Host)?;
        self.c_levels = levels + 1;
        thread.unyieldable.update(|count| count + 1);
        let count = self.run_closure(closure, thread.index_of(slot))?;
        thread.unyieldable.update(|count| count - 1);
        self.c_levels = levels;
        let (results, _) = self.pop_frame();
        thread.set_top(results);
        Ok(if count == 0 { Value::NIL } else { results.get() })
    }

    #[inline(never)]
    fn call_back_slowly(&mut self, function: Value, arguments: &[Value]) -> Result<Value> {
        self.call_for_value(function, arguments)
    }

    /// Runs the frame that has just been pushed for a closure. Compiled code that simply returns needs no driver.
    #[inline(always)]
    fn run_closure(&mut self, closure: Closure, floor: u32) -> Result<usize> {
        let thread = self.thread;
        match self.enter_closure(closure) {
            Ok(Step::Returned(count)) if thread.index_of(thread.base()) == floor + 1 => Ok(count),
            outcome => self.drive_out_of_line(floor, outcome),
        }
    }

    #[inline(never)]
    fn drive_out_of_line(&mut self, floor: u32, outcome: Result<Step>) -> Result<usize> {
        self.drive(floor, outcome)
    }

    #[inline(always)]
    pub(super) fn call_from_host(&mut self, arguments: usize, wanted: Option<usize>) -> Result<usize> {
        if self.is_in_region() {
            self.call_here(arguments, wanted)
        } else {
            self.call_on_another_stack(arguments, wanted)
        }
    }

    /// [`Vm::call`], copied into its caller. That must be the body of [`Vm::protect`], which keeps it from yielding.
    #[inline(always)]
    pub fn call_inlined(&mut self, arguments: usize, wanted: Option<usize>) -> Result<usize> {
        if self.is_in_region() {
            self.run_call(arguments, wanted)
        } else {
            self.call_on_another_stack(arguments, wanted)
        }
    }

    #[inline(never)]
    fn call_here(&mut self, arguments: usize, wanted: Option<usize>) -> Result<usize> {
        self.run_call(arguments, wanted)
    }

    #[inline(always)]
    fn run_call(&mut self, arguments: usize, wanted: Option<usize>) -> Result<usize> {
        let (thread, levels) = (self.thread, self.c_levels);
        let function = thread.top() - arguments - 1;
        assert!(function >= thread.base(), "a call needs a function");
        self.enter_c_level()?;
        let (floor, closure) = (thread.index_of(function), function.get().as_closure());
        self.push_frame(function, LinkKind::Host)?;
        let count = match closure {
            Some(closure) => self.run_closure(closure, floor)?,
            None => self.drive_out_of_line(floor, Ok(Step::Enter))?,
        };
        self.c_levels = levels;
        let (results, _) = self.pop_frame();
        thread.set_top(results + count);
        if wanted.is_none_or(|wanted| wanted == count) { Ok(count) } else { self.adjust_results(results, wanted) }
    }

    #[inline(never)]
    fn call_on_another_stack(&mut self, arguments: usize, wanted: Option<usize>) -> Result<usize> {
        self.change_machine_stack(
            #[inline(always)]
            move |vm| vm.run_call(arguments, wanted),
        )
    }

    /// Cuts or pads the values from `results` to the top.
    #[inline]
    pub(super) fn adjust_results(&mut self, results: Slot, wanted: Option<usize>) -> Result<usize> {
        let count = self.thread.top() - results;
        match wanted {
            Some(wanted) if wanted != count => self.set_height(results - self.thread.base() + wanted).map(|()| wanted),
            _ => Ok(count),
        }
    }
}
