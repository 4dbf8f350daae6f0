//! The frames of a thread. Compiled code leaves the same frames as the interpreter, so one walk serves both.

use crate::call::{Link, LinkKind};
use crate::object::flag;
use crate::stack::Slot;
use crate::{Held, Thread, Value, Vm};
use perilune_bytecode::dialect::{Messages, Naming};
use perilune_bytecode::instruction::{Instruction, Operation};
use perilune_bytecode::names::{VariableName, called_name};

/// An active function. It stays valid, even if the stack moves, until that function goes on or ends.
#[derive(Clone, Copy)]
pub struct Frame {
    thread: Thread,
    base: u32,
    pc: u32,
    /// Where the next frame begins, or the top.
    end: u32,
}

impl Thread {
    /// The active functions, innermost first.
    pub fn frames(self) -> impl Iterator<Item = Frame> {
        let top =
            Frame { thread: self, base: self.index_of(self.base()), pc: self.pc.get(), end: self.index_of(self.top()) };
        std::iter::successors(Some(top), |frame| frame.is_real().then(|| frame.below()))
            .take_while(|frame| frame.is_real())
    }
}

impl Frame {
    /// Identifies the frame among those of its thread.
    pub fn id(self) -> u32 {
        self.base
    }

    pub fn base(self) -> Slot {
        self.thread.slot_at(self.base)
    }

    pub fn function(self) -> Value {
        (self.base() - 1).get()
    }

    /// The index of the instruction that a Lua function is running.
    pub fn pc(self) -> usize {
        self.pc as usize
    }

    pub fn line(self) -> Option<u32> {
        self.function().as_closure()?.proto.bytecode.line_at(self.pc())
    }

    fn is_real(self) -> bool {
        self.base > 1
    }

    /// The slot where the function was called, and its link.
    pub(crate) fn origin(self) -> (Slot, Link) {
        let function = self.base() - 1;
        let original = if function.link().kind() == LinkKind::Vararg {
            function - function.link().distance() - 1
        } else {
            function
        };
        (original, original.link())
    }

    /// The caller, which may be the empty frame at the bottom.
    pub(super) fn below(self) -> Frame {
        let (function, link) = self.origin();
        let end = self.thread.index_of(function);
        Frame { thread: self.thread, base: end - link.distance() as u32, pc: link.pc(), end }
    }

    pub fn is_tail_call(self) -> bool {
        self.origin().1.is_tail_call()
    }

    /// What the caller calls this function, whatever the dialect tells scripts.
    pub fn name(self) -> Option<VariableName> {
        if self.is_tail_call() { None } else { self.below().callee_name(Naming::Careful) }
    }

    /// Whether this is a Lua function that has tail-called the native in `callee`, which some dialects do not show.
    fn has_given_way_to(self, callee: Frame) -> bool {
        let is_tail_call = |instruction: Instruction| matches!(instruction.operation, Operation::TailCall { .. });
        callee.function().as_native().is_some()
            && self.is_real()
            && !self.is_interrupted()
            && self.function().as_closure().is_some_and(|it| it.proto.bytecode.decode(self.pc(), is_tail_call))
    }

    /// Whether what this function is calling is a hook or a finalizer.
    fn is_interrupted(self) -> bool {
        self.thread.hook.is_running_in(self.base) || self.thread.finalizer_frame.get() == self.base
    }

    /// What this function calls the one that it is calling.
    pub(crate) fn callee_name(self, naming: Naming) -> Option<VariableName> {
        if naming == Naming::Nearest && self.is_interrupted() {
            None
        } else if self.thread.hook.is_running_in(self.base) {
            Some(VariableName { kind: "hook", name: b"?".to_vec() })
        } else if self.thread.finalizer_frame.get() == self.base {
            Some(VariableName { kind: "metamethod", name: b"__gc".to_vec() })
        } else {
            called_name(&self.function().as_closure()?.proto.bytecode, self.pc(), naming)
        }
    }

    /// In a call or return hook, the position of the first value being passed, and how many there are.
    pub fn transfer(self) -> (usize, usize) {
        if self.thread.hook.is_running_in(self.base) { self.thread.hook.transfer.get() } else { (0, 0) }
    }

    /// The name and slot of a local, counted from 1; negative numbers count the extra arguments.
    pub fn local(self, number: i64, messages: &Messages) -> Option<(Held<[u8]>, Slot)> {
        let [vararg, temporary, native_temporary] = messages.unnamed_locals;
        let (proto, base) = (self.function().as_closure().map(|closure| closure.proto), self.base());
        if let (Some(proto), ..0) = (proto, number) {
            let link = Some((base - 1).link()).filter(|link| link.kind() == LinkKind::Vararg)?;
            let extra = link.distance() - usize::from(proto.param_count);
            let back = extra.checked_sub(number.unsigned_abs() as usize)?;
            return Some((Held::text(vararg), base - 2 - back));
        }
        let is_shown = |index: &usize| proto.is_none_or(|it| it.bytecode.local_name(index + 1, self.pc()) != Some(b""));
        let rank = usize::try_from(number).ok()?.checked_sub(1)?;
        let index = if messages.generic_loop_variables.contains(&"") && proto.is_some() {
            (0..=usize::from(u8::MAX)).filter(is_shown).nth(rank)?
        } else {
            rank
        };
        let in_frame = index < (self.end - self.base) as usize;
        let name = match proto {
            // Only an altered chunk names a register that the next frame has taken.
            Some(_) if !in_frame && self.base() != self.thread.base() => return None,
            Some(proto) => {
                let name = proto.held().try_part(|proto| proto.bytecode.local_name(index + 1, self.pc()));
                name.or(in_frame.then_some(Held::text(temporary)))?
            }
            None => in_frame.then_some(Held::text(native_temporary))?,
        };
        Some((name, base + index))
    }
}

impl Vm {
    /// The active functions of a thread that scripts can see, innermost first.
    pub fn levels(&self, thread: Thread) -> impl Iterator<Item = Frame> + use<> {
        let (hides, mut callee) = (self.dialect.tail_calls_are_invisible, None);
        thread
            .frames()
            .take_while(move |frame| frame.id() > thread.ending_frame.get())
            .filter(move |&frame| !(hides && callee.replace(frame).is_some_and(|it| frame.has_given_way_to(it))))
    }

    /// What its caller calls the function in `frame`.
    pub fn name_of_call(&self, frame: Frame) -> Option<VariableName> {
        let caller = match frame.below() {
            caller if caller.id() <= frame.thread.ending_frame.get() => return None,
            caller if self.dialect.tail_calls_are_invisible && caller.has_given_way_to(frame) => caller.below(),
            _ if frame.is_tail_call() && !self.dialect.tail_calls_are_invisible => return None,
            caller => caller,
        };
        caller.callee_name(self.dialect.naming)
    }

    /// How many of the arguments in `frame` are objects that were called, as far as the dialect tells.
    pub fn added_arguments(&self, frame: Frame) -> usize {
        if self.dialect.counts_call_metamethods { frame.origin().1.added_arguments() } else { 0 }
    }

    /// Stores into a slot that [`Frame::local`] gave.
    pub fn set_local(&mut self, frame: Frame, slot: Slot, value: Value) {
        // A native may still be using the object that it was given.
        if let (Some(_), Some(object)) = (frame.function().as_native(), slot.get().as_object()) {
            self.make_permanent(object);
        }
        match frame.thread.open_upvalues().find(|upvalue| upvalue.open_slot() == Some(slot)) {
            Some(upvalue) => self.set_upvalue(upvalue, value),
            None => slot.set(value),
        }
        self.remember(frame.thread.object());
        self.disturb();
    }

    /// The name and value of a function's upvalue, counted from zero.
    pub fn upvalue_of(&self, function: Value, index: usize) -> Option<(Held<[u8]>, Value)> {
        if let Some(native) = function.as_native() {
            return Some((Held::text(""), native.upvalues().get(index)?.get()));
        }
        let closure = function.as_closure()?;
        let described = closure.proto.held().try_part(|proto| proto.bytecode.upvalues.get(index))?;
        let name =
            described.try_part(|it| it.name.as_deref()).unwrap_or(Held::text(self.dialect.messages.unnamed_upvalue));
        Some((name, closure.upvalues()[index].get().get()))
    }

    /// `debug.setupvalue`. Returns the upvalue's name.
    pub fn set_upvalue_of(&mut self, function: Value, index: usize, value: Value) -> Option<Held<[u8]>> {
        let (name, _) = self.upvalue_of(function, index)?;
        match function.as_closure() {
            Some(closure) => {
                let upvalue = closure.upvalues()[index].get();
                // `load` gives a function its environment this way, which is no sign that it will change again.
                let stays_constant = !upvalue.has_flag(flag::ASSIGNED | flag::WATCHED);
                self.set_upvalue(upvalue, value);
                if stays_constant {
                    upvalue.clear_flag(flag::ASSIGNED);
                }
                if closure.proto.code().is_some() || closure.proto.has_run.get() {
                    self.disturb();
                }
            }
            None => self.set_native_upvalue(function.as_native()?, index, value),
        }
        Some(name)
    }

    /// An address that identifies a function's upvalue.
    pub fn upvalue_id(&self, function: Value, index: usize) -> Option<usize> {
        match function.as_closure() {
            Some(closure) => Some(closure.upvalues().get(index)?.get().address()),
            None => Some(function.as_native()?.upvalues().get(index)?.as_ptr() as usize),
        }
    }
}

/// What `getinfo` says of a function for the options `S` and `u`.
pub struct FunctionInfo {
    pub source: Held<[u8]>,
    pub line_defined: i64,
    pub last_line_defined: i64,
    /// "Lua", "C" or "main".
    pub what: &'static str,
    pub upvalue_count: usize,
    pub param_count: u8,
    pub is_vararg: bool,
}

impl FunctionInfo {
    pub fn of(function: Value) -> FunctionInfo {
        let Some(bytecode) = function.as_closure().map(|closure| closure.proto.held().part(|proto| &*proto.bytecode))
        else {
            let upvalue_count = function.as_native().map_or(0, |native| native.upvalue_count());
            let (source, what) = (Held::text("=[C]"), "C");
            return Self {
                source,
                line_defined: -1,
                last_line_defined: -1,
                what,
                upvalue_count,
                param_count: 0,
                is_vararg: true,
            };
        };
        let is_on_line_zero = bytecode.line_at(bytecode.length() - 1) == Some(0);
        let line = |line: u32| if is_on_line_zero { 0 } else { line.into() };
        Self {
            source: bytecode.part(|bytecode| bytecode.source.as_deref().unwrap_or(b"=?")),
            line_defined: line(bytecode.line_defined),
            last_line_defined: line(bytecode.last_line_defined),
            what: if bytecode.line_defined == 0 && !is_on_line_zero { "main" } else { "Lua" },
            upvalue_count: bytecode.upvalues.len(),
            param_count: bytecode.param_count,
            is_vararg: bytecode.is_vararg,
        }
    }
}
