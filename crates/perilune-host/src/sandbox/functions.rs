//! The sandbox's own versions of basic functions.

use super::SEARCHERS;
use super::copy::Copier;
use perilune_stdlib::base::gc::{Request, read_request, serve};
use perilune_stdlib::base::{self, warnings};
use perilune_stdlib::fields::{PRELOAD, registry_table};
use perilune_stdlib::package::find_extension;
use perilune_stdlib::package::{first_result, note_unfinished_load};
use perilune_vm::call::RestOfNative;
use perilune_vm::{Event, Native, NativeInfo, Result, Str, Value, Vm};

/// The built-in modules that change nothing but what they are given.
#[rustfmt::skip]
const EXTENSIONS: [&str; 8] = [
    "bit", "string.buffer", "table.clear", "table.clone", "table.isarray", "table.isempty", "table.new", "table.nkeys",
];

/// Those that all scripts share.
pub static SHARED: [(&str, NativeInfo); 3] = [
    ("collectgarbage", NativeInfo::new(collectgarbage)),
    (
        "getmetatable",
        NativeInfo::new(getmetatable).with_leaf(|vm, call| call.give(shown(vm, *call.arguments().first()?))),
    ),
    ("warn", NativeInfo::new(warn)),
];

/// The upvalues of both are a script's environment and the modules that it has loaded.
static LOAD: NativeInfo = NativeInfo::new(load);
static REQUIRE: NativeInfo = NativeInfo::new(require);
const ENVIRONMENT: usize = 0;
const MODULES: usize = 1;

/// The `load` and `require` of one environment.
pub fn bind(vm: &mut Vm, environment: Value, modules: Value) -> Result<[Native; 2]> {
    Ok([vm.new_native(&LOAD, &[environment, modules])?, vm.new_native(&REQUIRE, &[environment, modules])?])
}

/// Whether the value is the `load` or the `require` of some environment.
pub fn is_bound(value: Value) -> bool {
    value.as_native().is_some_and(|native| native.is(&LOAD) || native.is(&REQUIRE))
}

/// Only a table shows its metatable. Those of other values are shared by all scripts.
fn shown(vm: &Vm, value: Value) -> Value {
    match vm.metamethod(value, Event::Metatable) {
        _ if value.as_table().is_none() => Value::NIL,
        stand_in if stand_in.is_nil() => vm.metatable_of(value).into(),
        stand_in => stand_in,
    }
}

fn getmetatable(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_any(1)?;
    vm.give(shown(vm, value))
}

/// The options that would tune or stop the collector are accepted, and do nothing.
fn collectgarbage(vm: &mut Vm) -> Result<usize> {
    let request = match read_request(vm)? {
        request @ (Request::Collect
        | Request::Count
        | Request::IsRunning
        | Request::Step { .. }
        | Request::StepOfBytes(_)) => request,
        Request::Parameter(parameter, _) => Request::Parameter(parameter, -1),
        Request::Generational { .. } | Request::Incremental { .. } => return vm.give_string("generational"),
        _ => return vm.give(0),
    };
    let answer = serve(vm, request);
    base::gc::give_answer(vm, answer)
}

/// Control messages would turn warnings on or off for other scripts too.
fn warn(vm: &mut Vm) -> Result<usize> {
    if vm.height() == 1 && vm.check_string(1)?.bytes().starts_with(b"@") { Ok(0) } else { warnings::warn(vm) }
}

fn load(vm: &mut Vm) -> Result<usize> {
    if vm.height() < 4 {
        vm.set_height(3)?;
        vm.push(vm.current_native().upvalue(ENVIRONMENT))?;
    }
    base::load(vm)
}

fn require(vm: &mut Vm) -> Result<usize> {
    let name = vm.check_string(1)?;
    let [environment, modules] = [ENVIRONMENT, MODULES].map(|index| vm.current_native().upvalue(index));
    let known = vm.index(modules, name)?;
    if known.is_truthy() {
        return vm.give(known);
    }
    vm.set_height(1)?;
    let loader = find_loader(vm, name, environment)?;
    vm.push_all([loader, name.into()])?;
    vm.call_suspendable::<Register>(1, 1).inspect_err(|_| _ = note_unfinished_load(vm))
}

/// The rest of `require`. The frame has the name, the loader and its result.
struct Register;

impl RestOfNative for Register {
    fn run(vm: &mut Vm, was_suspended: bool) -> Result<usize> {
        let [environment, modules] = [ENVIRONMENT, MODULES].map(|index| vm.current_native().upvalue(index));
        let [name, loader, mut module] = [1, 2, 3].map(|position| vm.argument(position));
        // A chunk that was compiled for this environment has made its module here. Any other may be shared.
        let is_local = loader.as_closure().is_some_and(|closure| closure.proto.bytecode.line_defined == 0)
            && vm.upvalue_of(loader, 0).is_some_and(|(_, own)| own.raw_equals(environment));
        if !is_local {
            let mut copier = Copier::new(bind(vm, environment, modules)?);
            environment.as_table().into_iter().for_each(|own| copier.substitute(super::template(vm), own));
            module = copier.start(vm, module)?;
            copier.finish(vm)?;
        }
        let module = first_result(vm, [modules, name], module, was_suspended)?;
        let module = if module.is_nil() { Value::TRUE } else { module };
        vm.set_index(modules, name, module)?;
        vm.give(module)
    }
}

/// Leaves the loader on the stack.
fn find_loader(vm: &mut Vm, name: Str, environment: Value) -> Result<Value> {
    let mut loader = registry_table(vm, PRELOAD)?.get(name);
    let searchers = registry_table(vm, SEARCHERS)?;
    for index in 1..=searchers.length() {
        if loader.is_nil() {
            loader = vm.call_for_value(searchers.get_integer(index), &[name.into(), environment])?;
        }
    }
    if loader.is_nil() && EXTENSIONS.iter().any(|known| known.as_bytes() == name.bytes()) {
        loader = find_extension(vm, name.bytes())?.map(|(loader, _)| loader).into();
    }
    if loader.is_nil() {
        return Err(vm.error([b"module '", name.bytes(), b"' not found"].concat()));
    }
    vm.push(loader).map(|()| loader)
}
