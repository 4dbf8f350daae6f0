//! The debug interface. A function's first upvalue is its environment, which is not counted here.

use crate::types::{Index, Lua};
use perilune_capi_core::core::debug::{self, Activation};
use perilune_capi_core::state::State;
use perilune_capi_core::types::{MIN_STACK, Text};
use perilune_vm::debug::{Hook, HookEvent, HookFn};
use perilune_vm::{Result, Tag, Value, Vm};
use std::ffi::{c_char, c_int};

/// `lua_Debug`. C code passes it uninitialized, so a field is read only after it has been written.
#[repr(C)]
pub struct Record {
    event: c_int,
    name: *const c_char,
    name_kind: *const c_char,
    what: *const c_char,
    source: *const c_char,
    current_line: c_int,
    upvalue_count: c_int,
    line_defined: c_int,
    last_line_defined: c_int,
    short_source: [u8; 60],
    frame: u32,
}

const _: () = assert!(size_of::<Record>() == 120);

impl Record {
    fn of(activation: &Activation) -> Record {
        let Activation { event, name, name_kind, what, source, current_line, line_defined, last_line_defined, .. } =
            *activation;
        let (upvalue_count, short_source, frame) = (0, activation.short_source, activation.frame as u32);
        Record {
            event,
            name,
            name_kind,
            what,
            source,
            current_line,
            upvalue_count,
            line_defined,
            last_line_defined,
            short_source,
            frame,
        }
    }

    fn activation(&self) -> Activation {
        Activation::of_event(HookEvent::Call, self.frame)
    }
}

fn hidden_upvalues(function: Value) -> c_int {
    (function.tag() == Tag::Closure).into()
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_getstack(lua: Lua, level: c_int, record: &mut Record) -> c_int {
    let mut activation = <Activation>::of_event(HookEvent::Call, 0);
    let found = debug::lua_getstack(lua.state(), level, &mut activation);
    record.frame = activation.frame as u32;
    found
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_getinfo(lua: Lua, options: Text, record: &mut Record) -> c_int {
    let (state, letters) = (lua.state(), options.bytes().strip_prefix(b">"));
    let mut found = if letters.is_some() { Activation::of_event(HookEvent::Call, 0) } else { record.activation() };
    let function = if letters.is_some() { state.value(-1) } else { found.frame(state).function() };
    let letters = letters.unwrap_or(options.bytes());
    if !function.is_function() || !letters.iter().all(|letter| b"SlunLf".contains(letter)) {
        return 0;
    }
    debug::lua_getinfo(state, options, &mut found);
    for letter in letters {
        match letter {
            b'S' => {
                (record.source, record.what, record.short_source) = (found.source, found.what, found.short_source);
                (record.line_defined, record.last_line_defined) = (found.line_defined, found.last_line_defined);
            }
            b'l' => record.current_line = found.current_line,
            b'u' => record.upvalue_count = (c_int::from(found.upvalue_count) - hidden_upvalues(function)).max(0),
            b'n' => (record.name, record.name_kind) = (found.name, found.name_kind),
            _ => {}
        }
    }
    1
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_getlocal(lua: Lua, record: Option<&Record>, number: c_int) -> *const c_char {
    debug::lua_getlocal(lua.state(), record.map(Record::activation).as_ref(), number)
}

/// The value is popped even if there is no such variable.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_setlocal(lua: Lua, record: &Record, number: c_int) -> *const c_char {
    let state = lua.state();
    let name = debug::lua_setlocal(state, &record.activation(), number);
    state.discard(name.is_null().into());
    name
}

/// The index of a function, and the number that one of its upvalues really has.
fn upvalue(lua: Lua, index: Index, number: c_int) -> (c_int, c_int) {
    let hidden = if number > 0 { hidden_upvalues(lua.state().value(index.get())) } else { 0 };
    (index.get(), number.saturating_add(hidden))
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_getupvalue(lua: Lua, index: Index, number: c_int) -> *const c_char {
    let (index, number) = upvalue(lua, index, number);
    debug::lua_getupvalue(lua.state(), index, number)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_setupvalue(lua: Lua, index: Index, number: c_int) -> *const c_char {
    let (index, number) = upvalue(lua, index, number);
    debug::lua_setupvalue(lua.state(), index, number)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_upvalueid(lua: Lua, index: Index, number: c_int) -> usize {
    let (index, number) = upvalue(lua, index, number);
    debug::lua_upvalueid(lua.state(), index, number)
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_upvaluejoin(lua: Lua, index: Index, number: c_int, donor: Index, donor_number: c_int) {
    let ((index, number), (donor, donor_number)) = (upvalue(lua, index, number), upvalue(lua, donor, donor_number));
    debug::lua_upvaluejoin(lua.state(), index, number, donor, donor_number);
}

type HookFunction = extern "C-unwind" fn(State, &mut Record);

/// One address, by which hooks that were set from C are known.
static CALL_C_HOOK: HookFn = call_hook;

fn call_hook(vm: &mut Vm, event: HookEvent, function: usize) -> Result<()> {
    vm.reserve(MIN_STACK)?;
    let state = State::current(vm);
    let mut record = Record::of(&Activation::of_event(event, state.thread().index_of(state.thread().base())));
    // SAFETY: `lua_sethook` stored a `lua_Hook`, and these are its arguments.
    unsafe { vm.call_out(function, [state.address(), &raw mut record as usize, 0]) }.map(drop)
}

/// Stands for a hook that was not set from C, so that a debugger can save it, chain to it and put it back.
extern "C-unwind" fn inner_hook(state: State, record: &mut Record) {
    let event = Activation { event: record.event, current_line: record.current_line, ..record.activation() }.event();
    if let Some(hook) = state.host().inner_hook.get() {
        state.run(|vm| (hook.function)(vm, event, hook.data));
    }
}

static INNER_HOOK: HookFunction = inner_hook;

/// All threads have the hook of the running one.
fn hook_of(state: State) -> Option<Hook> {
    state.host().vm().current_thread().hook()
}

/// Allocates nothing, so a signal handler may call it.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_sethook(state: State, function: Option<HookFunction>, mask: c_int, count: c_int) -> c_int {
    let (mask, vm) = (mask as u8 & 15, state.host().vm());
    let hook = function.and_then(|function| match std::ptr::fn_addr_eq(function, INNER_HOOK) {
        true => state.host().inner_hook.get().map(|inner| Hook { mask, count, ..inner }),
        false => Some(Hook { function: CALL_C_HOOK, data: function as usize, mask, count }),
    });
    vm.current_thread().set_hook(&vm.interrupts(), hook);
    1
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_gethook(state: State) -> usize {
    match hook_of(state) {
        None => 0,
        Some(hook) if std::ptr::fn_addr_eq(hook.function, CALL_C_HOOK) => hook.data,
        inner => {
            state.host().inner_hook.set(inner);
            INNER_HOOK as usize
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_gethookmask(state: State) -> c_int {
    hook_of(state).map_or(0, |hook| hook.mask.into())
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_gethookcount(state: State) -> c_int {
    hook_of(state).map_or(0, |hook| hook.count)
}

perilune_os::export_functions! {
    lua_getstack lua_getinfo lua_getlocal lua_setlocal lua_getupvalue lua_setupvalue lua_upvalueid lua_upvaluejoin
    lua_sethook lua_gethook lua_gethookmask lua_gethookcount
}
