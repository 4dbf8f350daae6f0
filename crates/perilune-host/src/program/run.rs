//! Calling a chunk, and reporting what went wrong.

use super::interrupt;
use perilune_bytecode::before_nul;
use perilune_bytecode::dialect::Wording;
use perilune_stdlib::console;
use perilune_vm::call::Handler;
use perilune_vm::{Event, NativeInfo, Result, Value, Vm};

/// An error's value, which is not rooted.
pub type Outcome<T = ()> = Result<T, Value>;

static ADD_TRACEBACK: NativeInfo = NativeInfo::new(add_traceback);

fn add_traceback(vm: &mut Vm) -> Result<usize> {
    let (error, is_terse) = (vm.argument(1), vm.dialect().runtime_errors == Wording::Terse);
    let message = match vm.coerce_to_string(error)? {
        Some(text) => before_nul(text.bytes()).to_vec(),
        None => {
            let method = vm.metamethod(error, Event::ToString);
            let text = if method.is_nil() { None } else { vm.call_for_value(method, &[error])?.as_string() };
            match (text, is_terse) {
                (Some(text), true) => before_nul(text.bytes()).to_vec(),
                (Some(text), false) => return vm.give(text),
                (None, true) => return vm.give(error),
                (None, false) => format!("(error object is a {} value)", error.type_name()).into_bytes(),
            }
        }
    };
    let frames = vm.traceback(vm.thread(), 1);
    vm.give_string([&message[..], b"\n", &frames].concat())
}

/// Calls a function, with Ctrl-C armed and a traceback on errors. Its results are pushed.
pub fn call(vm: &mut Vm, function: Value, arguments: &[Value], wanted: Option<usize>) -> Outcome<usize> {
    let prepare = |vm: &mut Vm| vm.new_native(&ADD_TRACEBACK, &[]).and_then(|handler| vm.push(handler));
    vm.protect(prepare).map_err(|failure| failure.value)?;
    let handler = vm.height();
    let armed = interrupt::arm();
    let outcome = vm.protect_with(Handler::At(handler), 0, |vm| {
        let count = vm.call_with(function, arguments, wanted)?;
        // Ctrl-C may have ended a blocking call, with no safepoint after it.
        interrupt::check(vm).map(|()| count)
    });
    drop(armed);
    let slot = vm.thread().base() + (handler - 1);
    slot.copy_down_from(slot + 1, vm.height() - handler);
    vm.pop();
    outcome.map_err(|failure| failure.value)
}

/// Shows an error on standard error, after the program's name if there is one. Tells whether there was none.
pub fn report<T>(vm: &mut Vm, program: Option<&[u8]>, outcome: Outcome<T>) -> bool {
    let Err(error) = outcome else { return true };
    let is_terse = vm.dialect().runtime_errors == Wording::Terse;
    // An abort is reported once, as the program ends.
    if vm.is_aborting() || (is_terse && error.is_nil()) {
        return false;
    }
    let text = vm.protect(|vm| vm.coerce_to_string(error)).ok().flatten();
    let stand_in = if is_terse { "(error object is not a string)" } else { "(error message not a string)" };
    let text = text.as_ref().map_or(stand_in.as_bytes(), |text| before_nul(text.bytes()));
    console::write_error(&[&program.map_or(Vec::new(), |name| [name, b": "].concat()), text, b"\n"].concat());
    false
}
