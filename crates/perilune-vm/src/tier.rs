//! What the VM knows of the JIT. It works the same without one.

use crate::call::Step;
use crate::{Closure, Held, Proto, Result, Vm};
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Names a piece of compiled code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CodeId(pub u64);

pub trait Jit: Any {
    fn thresholds(&self) -> Thresholds;

    /// The code that a prototype's `entry` points to while the function is interpreted.
    fn interpreter_entry(&self) -> usize;

    /// Sets the prototype's `countdown`: to zero if it compiled the function.
    fn function_is_hot(&self, vm: &mut Vm, closure: Closure);

    /// Runs the compiled function whose frame has just been pushed.
    fn enter(&self, vm: &mut Vm, entry: usize) -> Result<Step>;

    /// Goes back into the thread's [`Parked`] frames, whose callee has returned `count` results.
    fn reenter(&self, vm: &mut Vm, count: usize) -> Result<Step>;

    /// Writes out the frames of the compiled code that is calling C, and pushes that of the callee.
    ///
    /// # Safety
    /// `record` is the [`Shared::direct_call`] of a call that is still under way.
    unsafe fn take_over_direct_call(&self, vm: &mut Vm, record: usize) -> Result<()>;

    /// Leaves the innermost run of compiled code, and the C code that it has called, with the pending error.
    ///
    /// # Safety
    /// The call has been taken over, and no frame since owns anything.
    unsafe fn abandon_run(&self, vm: &mut Vm) -> !;

    /// The current frame is about to run the header of a loop, whose counter in the instruction `back_edge` ran out.
    fn loop_is_hot(&self, vm: &mut Vm, back_edge: usize) -> Result<Step>;

    /// Something that the code took for granted is about to change.
    fn invalidate(&self, vm: &mut Vm, code: CodeId);

    /// Throws all code away, by no fault of its own.
    fn discard_all(&self, vm: &mut Vm, why: &str);

    /// Throws away the code that a function is part of, by no fault of its own.
    fn discard_function(&self, vm: &mut Vm, proto: Proto, why: &str);

    /// Drops the code that refers to unmarked objects, at the end of a major collection's marking.
    fn forget_dead(&self, vm: &mut Vm);

    /// What the machine code at `address` is doing, if it is compiled code.
    fn locate(&self, address: usize) -> Option<CodeLocation>;

    /// The state has run its last Lua code.
    fn state_closed(&self);
}

/// A place in compiled code, as a profiler needs it.
pub struct CodeLocation {
    /// A function and its instruction, and then the calls that it is inlined in. Never empty.
    pub frames: Vec<(Proto, usize)>,
    pub calling: Calling,
    /// The words of machine stack between the stack pointer and the return address.
    pub frame_words: usize,
}

/// What a place in compiled code calls, so that a word which only looks like a return address can be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calling {
    Function,
    /// The leaf at this address.
    Leaf(usize),
    Helper,
    Nothing,
}

#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    /// After how many calls of a function, and how many turns of a loop, the JIT first looks at it.
    pub calls: u32,
    pub turns: u16,
    /// How many instructions must have been interpreted for each one that is compiled. With zero, code is observed
    /// from its first run, and compiled at the first look.
    pub payback: u32,
}

/// The machine frames of the compiled code that called a thread's pending yield. They are only a shortcut: the Lua
/// stack says all that they do.
#[derive(Default)]
pub struct Parked {
    pub words: RefCell<Vec<usize>>,
    /// The epoch in which they are good.
    pub epoch: Cell<Option<u64>>,
    /// Whether they called `coroutine.yield`, which leaves nothing to do but return.
    pub is_plain: Cell<bool>,
}

/// What a native that calls C does with the result, which is the word or the float. It returns as the native would.
pub type RestOfCall = fn(&mut Vm, u64, f64) -> Result<usize>;

#[derive(Default)]
pub(crate) struct Tier {
    /// With its address, which the `Rc` would work out anew for each call.
    jit: Option<(Rc<dyn Jit>, *const dyn Jit)>,
    pub interpreter_entry: usize,
    /// Counts the events after which compiled frames must not go on.
    pub epoch: u64,
    pub counts_instructions: bool,
    rest_of_direct_call: Option<RestOfCall>,
    pub shared: Shared,
}

/// What compiled code and its runtime keep in the state, since both have its address at hand.
#[derive(Default)]
pub struct Shared {
    /// The stack pointer under which the innermost run of compiled code has its frames. It belongs to the running call.
    pub entry_stack: usize,
    /// While compiled code calls C with its frames unwritten, where it has left its registers. Otherwise zero.
    pub direct_call: usize,
    /// How many more allocations may be removed before the collector is told.
    pub credit: usize,
    /// The state of the generator by which guards fail at random.
    pub chaos: u64,
    /// How the driver is to go on once compiled frames have been dropped. Nothing if an error or a yield is pending.
    pub next_step: Option<Step>,
    /// The index of the function whose frame an exit is leaving, unless the code that called it has been disturbed.
    pub exit_floor: Option<u32>,
}

impl Vm {
    /// Installs a JIT, once, before any chunk is loaded.
    pub fn set_jit(&mut self, jit: Rc<dyn Jit>) {
        assert!(self.tier.jit.is_none(), "a state keeps its JIT");
        self.tier.interpreter_entry = jit.interpreter_entry();
        self.tier.jit = Some((jit.clone(), Rc::as_ptr(&jit)));
    }

    /// The JIT, which stays for as long as the state.
    #[inline]
    pub fn jit(&self) -> Option<Held<dyn Jit>> {
        // SAFETY: the state holds its JIT until it is dropped.
        self.tier.jit.as_ref().map(|&(_, jit)| unsafe { Held::new(jit) })
    }

    /// Makes every compiled frame now on the machine stack hand over to the interpreter when control returns to it.
    #[inline]
    pub fn disturb(&mut self) {
        self.tier.epoch += 1;
    }

    /// Changes with each [`Vm::disturb`].
    #[inline]
    pub fn epoch(&self) -> u64 {
        self.tier.epoch
    }

    #[inline]
    pub fn shared_with_jit(&mut self) -> &mut Shared {
        &mut self.tier.shared
    }

    /// For C code that is about to run Lua code. If compiled code has called it directly, this makes the frames that
    /// the interpreter would have, and says so. When the C code returns, `rest` runs in the last of them.
    pub fn take_over_direct_call(&mut self, rest: RestOfCall) -> Option<Result<()>> {
        let record = Some(std::mem::take(&mut self.tier.shared.direct_call)).filter(|&record| record != 0)?;
        self.tier.rest_of_direct_call = Some(rest);
        // SAFETY: the record is cleared when its call ends.
        Some(unsafe { self.jit()?.take_over_direct_call(self, record) })
    }

    #[inline(always)]
    pub fn is_in_direct_call(&self) -> bool {
        self.tier.shared.direct_call != 0
    }

    pub fn finish_direct_call(&mut self, word: u64, float: f64) -> Result<Step> {
        let count = self.tier.rest_of_direct_call.expect("the call has been taken over")(self, word, float)?;
        self.finish_native(count)
    }

    /// Whether code may be compiled, and run. It cannot collect where it allocates, so it needs the heap's reserves.
    pub fn has_memory_for_compiled_code(&self) -> bool {
        self.heap.has_reserves()
    }

    /// Leaves the last of the memory to the interpreter, which collects and tries again when it is refused.
    pub(crate) fn drop_code_if_memory_is_short(&mut self) {
        if let Some(jit) = self.jit().filter(|_| !self.has_memory_for_compiled_code()) {
            jit.discard_all(self, "memory is short");
        }
    }

    pub(crate) fn forget_dead_in_compiled_code(&mut self) {
        if let Some(jit) = self.jit() {
            jit.forget_dead(self);
        }
    }
}
