//! Methods that a script adds to its own `string`.
//!
//! All strings have one metatable, which leads to the template's library, so the standard methods cost nothing extra.
//! A name that is not there is sought in the library of the script that asks. For that, every function of a sandbox
//! keeps its environment as its first upvalue, whether or not it uses a global.

use super::loaded_library;
use perilune_bytecode::dialect::Dialect;
use perilune_stdlib::Library;
use perilune_vm::debug::Frame;
use perilune_vm::{Event, NativeInfo, Result, Table, Value, Vm};

/// Its upvalue is the library's name.
static OWN_METHOD: NativeInfo = NativeInfo::new(own_method);
/// How many callers are asked, past functions with an environment that has no library of its own.
const MAX_CALLERS: usize = 16;

fn own_method(vm: &mut Vm) -> Result<usize> {
    let (shared, name) = (vm.argument(1).as_table(), vm.current_native().upvalue(0));
    let library_of = |frame: Frame| {
        let environment = frame.function().as_closure()?.upvalues().first()?.get().get().as_table()?;
        environment.get(name).as_table().filter(|&library| Some(library) != shared)
    };
    // Whatever lies under a finalizer, or under a call from the host, may be another script.
    let library = vm.frames_of_protected_call().take(MAX_CALLERS).find_map(library_of);
    vm.give(library.map_or(Value::NIL, |library| library.get(vm.argument(2))))
}

/// Whether this is the metatable that `install` gives the template's library. A copy does without it.
pub fn is_fallback(vm: &Vm, metatable: Table) -> bool {
    vm.metamethod_in(metatable, Event::Index).as_native().is_some_and(|native| native.is(&OWN_METHOD))
}

pub fn install(vm: &mut Vm) -> Result<()> {
    vm.set_rules(Dialect { functions_always_capture_environment: true, ..*vm.dialect() });
    let Some(library) = loaded_library(vm, Library::String)? else { return Ok(()) };
    let (metatable, name) = (vm.new_table()?, vm.new_string(Library::String.name().as_bytes())?);
    let fallback = vm.new_native(&OWN_METHOD, &[name.into()])?;
    vm.raw_set_field(metatable, Event::Index.name(), fallback)?;
    vm.set_metatable(library.into(), Some(metatable));
    Ok(())
}
