//! The functions of `luajit.h`: the JIT's switches, the wrapper of C functions, and the profiler.

use crate::types::{Index, Lua};
use perilune_capi_core::core::read::{lua_tolstring, userdata_address};
use perilune_capi_core::state::State;
use perilune_capi_core::types::{Out, Text};
use perilune_ext::jit::control::{Switch, apply, family};
use perilune_stdlib::fields::get_field;
use perilune_vm::{NativeInfo, Result, Value, Vm};
use std::ffi::{c_char, c_int, c_void};

const ENGINE: c_int = 0;
const FUNCTION: c_int = 2;
const FUNCTION_AND_NESTED: c_int = 3;
const NESTED: c_int = 4;
const TRACE: c_int = 5;
const WRAP_C_FUNCTIONS: c_int = 0x10;
const ON: c_int = 0x100;
const FLUSH: c_int = 0x200;

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaJIT_setmode(lua: Lua, index: Index, mode: c_int) -> c_int {
    let state = lua.state();
    let switch = [(FLUSH, Switch::Flush), (ON, Switch::On)].into_iter().find(|(bit, _)| mode & bit != 0);
    let switch = switch.map_or(Switch::Off, |(_, switch)| switch);
    // Zero names the function that has called the running one.
    let subject = || match index.get() {
        0 => state.thread().frames().nth(1).map(|caller| caller.function()).into(),
        index => state.value(index),
    };
    match mode & 0xFF {
        ENGINE => state.enter(|vm| apply(vm, switch, None)),
        scope @ (FUNCTION | FUNCTION_AND_NESTED | NESTED) => {
            let Some(closure) = subject().as_closure() else { return 0 };
            state.enter(|vm| apply(vm, switch, Some(family(closure.proto, scope != NESTED, scope != FUNCTION))));
        }
        TRACE => return (switch == Switch::Flush).into(),
        WRAP_C_FUNCTIONS if switch != Switch::On => state.host().wrapper.set(0),
        WRAP_C_FUNCTIONS if subject().tag() == perilune_vm::Tag::LightUserdata => {
            state.host().wrapper.set(userdata_address(subject()) as usize);
        }
        _ => return 0,
    }
    1
}

/// The symbol that LuaJIT's header has a host refer to, so that it links only to its own version.
#[unsafe(no_mangle)]
pub extern "C" fn luaJIT_version_2_1_0_beta3() {}

type ProfileCallback = extern "C-unwind" fn(*mut c_void, State, c_int, c_int);

/// Calls a function of the `jit.profile` module on the last `count` values, for one result.
fn call_profiler(state: State, name: &str, count: usize) {
    state.run_consuming(count, |vm| {
        let module = perilune_host::profiler::open_module(vm)?;
        let function = get_field(vm, module, name)?;
        vm.insert(vm.height() - count + 1, function)?;
        vm.call(count, Some(1))
    });
}

/// Its upvalues are the host's callback and that one's data.
static SAMPLED: NativeInfo = NativeInfo::new(report_sample);

fn report_sample(vm: &mut Vm) -> Result<usize> {
    struct Sample(ProfileCallback, *mut c_void, State, c_int, c_int);
    extern "C-unwind" fn call(&Sample(callback, data, state, count, activity): &Sample) {
        callback(data, state, count, activity);
    }
    let (thread, count, activity) = (vm.check_thread(1)?, vm.check_integer(2)?, vm.check_string(3)?);
    let [callback, data] = [0, 1].map(|index| userdata_address(vm.current_native().upvalue(index)));
    // SAFETY: `luaJIT_profile_start` stored such a function, and `call` takes the sample's address.
    unsafe {
        let callback = std::mem::transmute::<*mut c_void, ProfileCallback>(callback);
        let activity = activity.bytes().first().copied().unwrap_or(0).into();
        let sample = Sample(callback, data, State::of(vm, thread), count as c_int, activity);
        vm.call_out(call as *const () as usize, [&raw const sample as usize, 0, 0]).map(|_| 0)
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaJIT_profile_start(lua: Lua, mode: Text, callback: ProfileCallback, data: *mut c_void) {
    let (state, upvalues) = (lua.state(), [callback as *mut c_void, data].map(Value::light_userdata));
    state.create(|vm| vm.new_string(mode.bytes()));
    state.create(|vm| vm.new_native(&SAMPLED, &upvalues));
    call_profiler(state, "start", 2);
    state.discard(1);
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaJIT_profile_stop(lua: Lua) {
    call_profiler(lua.state(), "stop", 0);
    lua.state().discard(1);
}

/// The text lasts until the next call.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn luaJIT_profile_dumpstack(
    lua: Lua,
    format: Text,
    depth: c_int,
    length: Out<usize>,
) -> *const c_char {
    // The sampled thread may be in a Lua frame, on which nothing can be pushed.
    let (subject, running) = (lua.state().thread(), lua.state().with_vm(State::current));
    running.push(subject);
    running.create(|vm| vm.new_string(format.bytes()));
    running.push(i64::from(depth));
    call_profiler(running, "dumpstack", 3);
    let (text, kept) = (lua_tolstring(running, -1, length), running.value(-1));
    running.allocate(|vm| vm.raw_set_field(vm.registry(), "_PROFILE_STACK", kept));
    running.discard(1);
    text
}

perilune_os::export_functions! {
    luaJIT_setmode luaJIT_version_2_1_0_beta3 luaJIT_profile_start luaJIT_profile_stop luaJIT_profile_dumpstack
}
