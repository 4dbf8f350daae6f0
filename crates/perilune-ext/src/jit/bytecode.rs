//! `jit.bc`, which lists a function as `-bl` does.

use perilune_bytecode::puc::list_as_luajit;
use perilune_stdlib::console;
use perilune_stdlib::fields::get_field;
use perilune_vm::{NativeInfo, Result, Value, Vm};

static FUNCTIONS: [(&str, NativeInfo); 1] = [("dump", NativeInfo::new(dump))];

pub fn open(vm: &mut Vm) -> Result<Value> {
    vm.new_library(&FUNCTIONS).map(Value::from)
}

/// The second argument is anything with a `write` method.
fn dump(vm: &mut Vm) -> Result<usize> {
    let closure = vm.argument(1).as_closure().ok_or_else(|| vm.type_error(1, "Lua function"))?;
    let (mut text, output) = (Vec::new(), vm.argument(2));
    list_as_luajit(&closure.proto.bytecode, false, &mut text).expect("a vector takes any bytes");
    if output.is_nil() {
        console::write_output(&text);
        return Ok(0);
    }
    let write = get_field(vm, output, "write")?;
    let text = vm.new_string(&text)?;
    vm.call_with(write, &[output, text.into()], Some(0)).map(|_| 0)
}
