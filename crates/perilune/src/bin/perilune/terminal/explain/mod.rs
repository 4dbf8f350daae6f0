//! On a terminal, an uncaught error also shows its line of source, a name that may have been meant, and the contents
//! of a table that was thrown. They go between the message and the traceback, which stay as `lua` has them.

mod source;
mod spelling;

use super::inspect::{ToString, inspect};
use super::style::{self, Painter};
use perilune_host::program::run::Explainer;
use perilune_vm::{Value, Vm};
use source::{Place, Readable};
use spelling::Misspelling;
use std::cell::RefCell;
use std::io::{self, IsTerminal};

/// What could be learnt only while the stack stood. The rest waits for the report, when there is room to work.
#[derive(Default)]
struct Findings {
    message: Vec<u8>,
    place: Option<Place>,
    misspelling: Option<Misspelling>,
    contents: Option<String>,
}

#[derive(Default)]
struct Explanations {
    latest: RefCell<Option<Findings>>,
    readable: RefCell<Readable>,
}

/// A chunk can claim to come from any file. So in a sandbox, the only one that is read is the `script`.
pub fn install(vm: &mut Vm, is_sandbox: bool, script: Option<&[u8]>) {
    if is_sandbox {
        vm.attachment::<Explanations>().readable.replace(Readable::Only(script.map(<[u8]>::to_vec)));
    }
    Explainer { examine, present }.install(vm);
}

fn examine(vm: &mut Vm, error: Value, message: &[u8]) {
    if !io::stderr().is_terminal() || vm.is_aborting() {
        return;
    }
    let contents = error.as_table().and_then(|_| {
        let contents = vm.protect(|vm| inspect(vm, error, Painter::for_terminal(), ToString::Ignore));
        Some(contents.ok()?.lay_out(2, 2))
    });
    let (place, misspelling) = (Place::of_throw(vm, message), Misspelling::at_throw(vm, message));
    let findings = Findings { message: message.to_vec(), place, misspelling, contents };
    vm.attachment::<Explanations>().latest.replace(Some(findings));
}

fn present(vm: &mut Vm, text: &[u8]) -> Vec<u8> {
    if !io::stderr().is_terminal() {
        return text.to_vec();
    }
    let (explanations, painter) = (vm.attachment::<Explanations>(), Painter::for_terminal());
    // A syntax error has no stack, and the last error that was examined may have been caught after all.
    let findings = explanations.latest.take().filter(|findings| text.starts_with(&findings.message));
    let unexamined = || Findings { message: text.to_vec(), place: Place::named_in(text), ..Findings::default() };
    let Findings { message, place, misspelling, contents } = findings.unwrap_or_else(unexamined);
    let source = place.and_then(|place| place.read(&explanations.readable.borrow()));
    let meant = misspelling.and_then(|misspelling| misspelling.nearest(vm, source.as_ref()));
    let advice = meant.map(|name| painter.paint(style::ADVICE, &format!("did you mean '{name}'?")));
    let notes = [source.and_then(|source| source.excerpt(painter)), contents, advice];
    let notes: String = notes.into_iter().flatten().map(|note| format!("\n  {note}")).collect();
    let [before, after] = painter.brackets(style::ERROR);
    [before.as_bytes(), &message, after.as_bytes(), notes.as_bytes(), &text[message.len()..]].concat()
}
