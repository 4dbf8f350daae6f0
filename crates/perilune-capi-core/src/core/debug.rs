//! The debug interface: frames, locals and upvalues.

use super::debug_record::{CallFields, NarrowCall, WideCall};
use crate::index::misuse;
use crate::state::State;
use crate::types::Text;
use perilune_vm::debug::{Frame, FunctionInfo, HookEvent};
use perilune_vm::{Closure, Result, Value, Vm};
use std::ffi::{c_char, c_int};
use std::ptr;

/// `lua_Debug`. C code passes it uninitialized, so a field is read only after it has been written.
#[repr(C)]
pub struct Activation<C = NarrowCall> {
    pub event: c_int,
    pub name: *const c_char,
    pub name_kind: *const c_char,
    pub what: *const c_char,
    pub source: *const c_char,
    pub source_length: usize,
    pub current_line: c_int,
    pub line_defined: c_int,
    pub last_line_defined: c_int,
    pub upvalue_count: u8,
    pub param_count: u8,
    pub is_vararg: u8,
    /// What this says depends on `C`.
    pub call_byte: u8,
    pub call: C,
    pub short_source: [u8; 60],
    /// [`Frame::id`].
    pub frame: usize,
}

const _: () = assert!(size_of::<Activation>() == 136 && size_of::<Activation<WideCall>>() == 144);

impl<C: CallFields> Activation<C> {
    pub fn of_event(event: HookEvent, frame: u32) -> Activation<C> {
        let (event, line) = match event {
            HookEvent::Call => (0, None),
            HookEvent::Return => (1, None),
            HookEvent::Line(line) => (2, line),
            HookEvent::Count => (3, None),
            HookEvent::TailCall => (4, None),
        };
        // SAFETY: every field is a number or a raw pointer.
        let empty = unsafe { std::mem::zeroed() };
        Activation { event, current_line: line_number(line), frame: frame as usize, ..empty }
    }

    pub fn event(&self) -> HookEvent {
        match self.event {
            0 => HookEvent::Call,
            1 => HookEvent::Return,
            2 => HookEvent::Line(self.current_line.try_into().ok()),
            3 => HookEvent::Count,
            _ => HookEvent::TailCall,
        }
    }

    /// The frame, and those of its callers.
    fn frames(&self, state: State) -> impl Iterator<Item = Frame> + use<C> {
        let id = self.frame as u32;
        state.thread().frames().skip_while(move |frame| frame.id() != id)
    }

    pub fn frame(&self, state: State) -> Frame {
        self.frames(state).next().unwrap_or_else(|| misuse("the lua_Debug names no active function"))
    }

    fn describe_source(&mut self, state: State, function: Value) {
        let info = FunctionInfo::of(function);
        self.source = state.host().texts.borrow_mut().source(function, &info.source);
        self.source_length = info.source.len();
        self.what = lasting_name(state, Value::NIL, info.what.as_bytes());
        (self.line_defined, self.last_line_defined) = (info.line_defined as c_int, info.last_line_defined as c_int);
        let short = state.with_vm(|vm| vm.chunk_id(&info.source));
        self.short_source[..short.len()].copy_from_slice(&short);
        self.short_source[short.len()] = 0;
    }

    fn describe_name(&mut self, state: State, frame: Option<Frame>) {
        (self.name, self.name_kind) = (ptr::null(), c"".as_ptr());
        if let Some(name) = frame.and_then(|frame| state.with_vm(|vm| vm.name_of_call(frame))) {
            let caller = self.frames(state).nth(1).map_or(Value::NIL, Frame::function);
            self.name = lasting_name(state, caller, &name.name);
            self.name_kind = lasting_name(state, Value::NIL, name.kind.as_bytes());
        }
    }
}

fn line_number(line: Option<u32>) -> c_int {
    line.map_or(-1, |line| line as c_int)
}

fn lasting_name(state: State, function: Value, name: &[u8]) -> *const c_char {
    state.host().texts.borrow_mut().name(function, name)
}

#[inline]
pub extern "C-unwind" fn lua_getstack<C>(state: State, level: c_int, activation: &mut Activation<C>) -> c_int {
    let frame = usize::try_from(level).ok().and_then(|level| state.with_vm(|vm| vm.levels(state.thread()).nth(level)));
    frame.map(|frame| activation.frame = frame.id() as usize).is_some().into()
}

#[inline]
pub extern "C-unwind" fn lua_getinfo<C: CallFields>(
    state: State,
    options: Text,
    activation: &mut Activation<C>,
) -> c_int {
    let (options, frame) = match options.bytes() {
        [b'>', options @ ..] => (options, None),
        options => (options, Some(activation.frame(state))),
    };
    let function = frame.map_or_else(|| state.value(-1), Frame::function);
    require!(function.is_function(), "function expected");
    let mut is_valid = true;
    for option in options {
        match option {
            b'S' => activation.describe_source(state, function),
            b'n' => activation.describe_name(state, frame),
            b'l' => activation.current_line = line_number(frame.and_then(Frame::line)),
            b't' => {
                let added = frame.map_or(0, |frame| state.with_vm(|vm| vm.added_arguments(frame)));
                activation.call_byte = activation.call.describe(frame.is_some_and(Frame::is_tail_call), added as u8);
            }
            b'u' => {
                let info = FunctionInfo::of(function);
                activation.upvalue_count = info.upvalue_count as u8;
                (activation.param_count, activation.is_vararg) = (info.param_count, info.is_vararg.into());
            }
            b'r' => activation.call.set_transfer(frame.map_or((0, 0), Frame::transfer)),
            b'f' | b'L' => {}
            _ => is_valid = false,
        }
    }
    // The table is made while the function is still on the stack, since making it may collect.
    let lines = options.contains(&b'L').then(|| state.allocate(|vm| active_lines(vm, function)));
    state.discard(frame.is_none().into());
    for value in options.contains(&b'f').then_some(function).into_iter().chain(lines) {
        state.push(value);
    }
    is_valid.into()
}

fn active_lines(vm: &mut Vm, function: Value) -> Result<Value> {
    let Some(closure) = function.as_closure() else { return Ok(Value::NIL) };
    let table = vm.new_table()?;
    closure.proto.bytecode.active_lines().into_iter().try_for_each(|line| vm.raw_set(table, i64::from(line), true))?;
    Ok(table.into())
}

#[inline]
pub extern "C-unwind" fn lua_getlocal<C: CallFields>(
    state: State,
    activation: Option<&Activation<C>>,
    number: c_int,
) -> *const c_char {
    let Some(frame) = activation.map(|activation| activation.frame(state)) else {
        let function = state.value(-1);
        let closure = function.as_closure();
        let parameter = || closure.as_ref()?.proto.bytecode.local_name(number.try_into().ok()?, 0);
        return parameter().map_or(ptr::null(), |name| lasting_name(state, function, name));
    };
    let Some((name, slot)) = frame.local(number.into(), state.with_vm(|vm| vm.dialect().messages)) else {
        return ptr::null();
    };
    state.push(slot.get());
    lasting_name(state, frame.function(), &name)
}

#[inline]
pub extern "C-unwind" fn lua_setlocal<C: CallFields>(
    state: State,
    activation: &Activation<C>,
    number: c_int,
) -> *const c_char {
    let frame = activation.frame(state);
    let Some((name, slot)) = frame.local(number.into(), state.with_vm(|vm| vm.dialect().messages)) else {
        return ptr::null();
    };
    let value = state.pop();
    state.with_vm(|vm| vm.set_local(frame, slot, value));
    lasting_name(state, frame.function(), &name)
}

/// An upvalue's number as an index. A number below 1 gives one that no function has.
fn upvalue_index(number: c_int) -> usize {
    (number as usize).wrapping_sub(1)
}

#[inline]
pub extern "C-unwind" fn lua_getupvalue(state: State, index: c_int, number: c_int) -> *const c_char {
    let function = state.value(index);
    let Some((name, value)) = state.with_vm(|vm| vm.upvalue_of(function, upvalue_index(number))) else {
        return ptr::null();
    };
    state.push(value);
    lasting_name(state, function, &name)
}

#[inline]
pub extern "C-unwind" fn lua_setupvalue(state: State, index: c_int, number: c_int) -> *const c_char {
    let (function, value) = (state.value(index), state.value(-1));
    let Some(name) = state.with_vm(|vm| vm.set_upvalue_of(function, upvalue_index(number), value)) else {
        return ptr::null();
    };
    state.discard(1);
    lasting_name(state, function, &name)
}

#[inline]
pub extern "C-unwind" fn lua_upvalueid(state: State, index: c_int, number: c_int) -> usize {
    let function = state.value(index);
    require!(function.is_function(), "function expected");
    state.with_vm(|vm| vm.upvalue_id(function, upvalue_index(number))).unwrap_or(0)
}

#[inline]
pub extern "C-unwind" fn lua_upvaluejoin(state: State, index: c_int, number: c_int, donor: c_int, donor_number: c_int) {
    let find = |index, number| -> (Closure, usize) {
        let closure =
            state.value(index).as_closure().filter(|closure| upvalue_index(number) < closure.upvalues().len());
        (closure.unwrap_or_else(|| misuse("not an upvalue of a Lua function")), upvalue_index(number))
    };
    let ((closure, position), (donor, donor_position)) = (find(index, number), find(donor, donor_number));
    state.with_vm(|vm| vm.join_upvalue(closure, position, donor.upvalues()[donor_position].get()));
}
