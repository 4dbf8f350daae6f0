//! `debug.sethook` and `debug.gethook`. The Lua functions are kept in the registry, weakly keyed by thread.

use super::{check_small_integer, subject_thread};
use crate::fields::registry_table;
use perilune_bytecode::before_nul;
use perilune_vm::debug::{Hook, HookEvent, mask};
use perilune_vm::{Result, Thread, Type, Value, Vm};

const FUNCTIONS_KEY: &str = "_HOOKKEY";
const LETTERS: [(u8, u8); 3] = [(b'c', mask::CALL), (b'r', mask::RETURN), (b'l', mask::LINE)];

/// The address of this is the data of every hook set here, which tells them from a host's.
static MARK: u8 = 0;

fn mark() -> usize {
    &raw const MARK as usize
}

fn key_of(vm: &Vm, thread: Thread) -> Thread {
    if vm.dialect().hook_is_shared { vm.main_thread() } else { thread }
}

fn function_of(vm: &mut Vm, thread: Thread) -> Result<Value> {
    let thread = key_of(vm, thread);
    Ok(vm.raw_get_field(vm.registry(), FUNCTIONS_KEY)?.as_table().map_or(Value::NIL, |table| table.get(thread)))
}

fn call_function(vm: &mut Vm, event: HookEvent, _: usize) -> Result<()> {
    let function = function_of(vm, vm.thread())?;
    if !function.is_function() {
        return Ok(());
    }
    let (name, line) = match event {
        HookEvent::Call => ("call", None),
        HookEvent::Return => ("return", None),
        HookEvent::Line(line) => ("line", line),
        HookEvent::Count => ("count", None),
        HookEvent::TailCall => ("tail call", None),
    };
    let name = vm.new_string(name.as_bytes())?;
    vm.call_back(function, &[name.into(), line.map(i64::from).into()]).map(drop)
}

pub fn sethook(vm: &mut Vm) -> Result<usize> {
    let (thread, first) = subject_thread(vm);
    let hook = vm.optional(first, |vm, _| {
        let letters = vm.check_string(first + 1)?.held_bytes().part(before_nul);
        vm.check_type(first, Type::Function)?;
        let count = vm.optional(first + 2, check_small_integer)?.unwrap_or(0);
        let events = LETTERS.iter().filter(|(letter, _)| letters.contains(letter)).map(|(_, bit)| bit).sum::<u8>();
        let mask = if count > 0 { events | mask::COUNT } else { events };
        Ok(Hook { function: call_function, data: mark(), mask, count })
    })?;
    let functions = registry_table(vm, FUNCTIONS_KEY)?;
    if functions.metatable().is_none() {
        let weak_keys = vm.new_string(b"k")?;
        vm.raw_set_field(functions, "__mode", weak_keys)?;
        vm.set_metatable(functions.into(), Some(functions));
    }
    vm.raw_set(functions, key_of(vm, thread), vm.argument(first))?;
    vm.hook_owner(thread).set_hook(vm.interrupts(), hook);
    Ok(0)
}

pub fn gethook(vm: &mut Vm) -> Result<usize> {
    let (thread, _) = subject_thread(vm);
    let Some(hook) = vm.hook_owner(thread).hook() else { return vm.give(Value::NIL) };
    let function = if hook.data == mark() { function_of(vm, thread)? } else { vm.new_string(b"external hook")?.into() };
    let letters: Vec<u8> = LETTERS.iter().filter(|(_, bit)| hook.mask & bit != 0).map(|&(letter, _)| letter).collect();
    let letters = vm.new_string(&letters)?;
    vm.push_all([function, letters.into(), i64::from(hook.count).into()])
}
