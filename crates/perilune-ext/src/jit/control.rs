//! `jit.on`, `off`, `flush` and `status`. In a state without a JIT they have nothing to change.

use super::options::enabled_optimizations;
use perilune_jit::Engine;
use perilune_vm::{Proto, Result, Tag, Value, Vm};

#[derive(Clone, Copy, PartialEq)]
pub enum Switch {
    On,
    Off,
    Flush,
}

/// The function that the first argument names and those in it, as far as the second argument asks for them.
fn check_functions(vm: &mut Vm) -> Result<Vec<Proto>> {
    let function = match vm.argument(1) {
        value if value.tag() == Tag::True => vm.thread().frames().nth(1).map(|caller| caller.function()).into(),
        value => value,
    };
    let proto = function.as_closure().ok_or_else(|| vm.type_error(1, "function"))?.proto;
    let inner = vm.argument(2).tag();
    Ok(family(proto, inner != Tag::False, matches!(inner, Tag::True | Tag::False)))
}

pub fn family(proto: Proto, with_itself: bool, with_nested: bool) -> Vec<Proto> {
    let (mut protos, mut done) = (vec![proto], 0);
    while let Some(&proto) = protos.get(done).filter(|_| with_nested) {
        protos.extend(&proto.children);
        done += 1;
    }
    protos.split_off(usize::from(!with_itself))
}

pub fn control(vm: &mut Vm, switch: Switch) -> Result<usize> {
    let subject = vm.argument(1);
    // There are no traces for a number to name.
    if switch == Switch::Flush && subject.as_number().is_some() {
        return Ok(0);
    }
    let functions = if subject.is_nil() { None } else { Some(check_functions(vm)?) };
    apply(vm, switch, functions);
    Ok(0)
}

/// With no functions, the switch is for the whole state.
pub fn apply(vm: &mut Vm, switch: Switch, functions: Option<Vec<Proto>>) {
    let Some(engine) = Engine::of(vm) else { return };
    match (functions, switch) {
        (Some(protos), Switch::Flush) => protos.into_iter().for_each(|proto| engine.flush_function(vm, proto)),
        (Some(protos), _) => {
            protos.into_iter().for_each(|it| engine.set_function_enabled(vm, it, switch == Switch::On))
        }
        (None, Switch::On) => engine.set_enabled(true),
        (None, Switch::Flush) => engine.flush(vm),
        (None, Switch::Off) => {
            engine.set_enabled(false);
            engine.flush(vm);
        }
    }
}

pub fn status(vm: &mut Vm) -> Result<usize> {
    let Some(engine) = Engine::of(vm) else { return vm.give(Value::FALSE) };
    vm.push(engine.is_enabled())?;
    let names = enabled_optimizations(&engine.options.borrow());
    names.iter().try_for_each(|name| vm.give_string(name).map(drop))?;
    Ok(1 + names.len())
}
