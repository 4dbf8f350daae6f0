//! Calling a chunk, and reporting what went wrong.

use super::{interrupt, last_look};
use perilune_bytecode::before_nul;
use perilune_bytecode::dialect::Wording;
use perilune_stdlib::console;
use perilune_vm::call::Handler;
use perilune_vm::{Event, NativeInfo, Result, Value, Vm};
use std::cell::Cell;

/// An error's value, which is not rooted.
pub type Outcome<T = ()> = Result<T, Value>;

const TERSE_STAND_IN: &str = "(error object is not a string)";

/// How a program says more about an uncaught error than `lua` does. Neither function may run Lua code.
#[derive(Clone, Copy)]
pub struct Explainer {
    /// Is given the error's value and its message, while the stack is that of the throw.
    pub examine: fn(&mut Vm, error: Value, message: &[u8]),
    /// Gives what to show in place of the text of a report. The error may be one that was never examined.
    pub present: fn(&mut Vm, text: &[u8]) -> Vec<u8>,
}

impl Explainer {
    /// Has [`call`] and [`report`] use it.
    pub fn install(self, vm: &mut Vm) {
        vm.attachment::<Cell<Option<Explainer>>>().set(Some(self));
    }

    fn of(vm: &Vm) -> Option<Explainer> {
        vm.existing_attachment::<Cell<Option<Explainer>>>()?.get()
    }
}

fn examine(vm: &mut Vm, error: Value, message: &[u8]) {
    Explainer::of(vm).inspect(|explainer| (explainer.examine)(vm, error, message));
}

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
                (Some(text), false) => {
                    examine(vm, error, before_nul(text.bytes()));
                    return vm.give(text);
                }
                (None, true) => {
                    examine(vm, error, TERSE_STAND_IN.as_bytes());
                    return vm.give(error);
                }
                (None, false) => format!("(error object is a {} value)", error.type_name()).into_bytes(),
            }
        }
    };
    examine(vm, error, &message);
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
        let count = vm.call_with(function, arguments, wanted).map_err(|raised| last_look::note_failure(vm, raised))?;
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
    let stand_in = if is_terse { TERSE_STAND_IN } else { "(error message not a string)" };
    let text = text.as_ref().map_or(stand_in.as_bytes(), |text| before_nul(text.bytes()));
    let explained = Explainer::of(vm).map(|explainer| (explainer.present)(vm, text));
    let text = explained.as_deref().unwrap_or(text);
    console::write_error(&[&program.map_or(Vec::new(), |name| [name, b": "].concat()), text, b"\n"].concat());
    console::write_error(&last_look::take_traceback(vm));
    false
}
