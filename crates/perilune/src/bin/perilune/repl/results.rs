//! Showing the values of an entry.

use crate::terminal::inspect::{ToString, inspect};
use crate::terminal::style::Painter;
use perilune_bytecode::before_nul;
use perilune_host::program::run::{call, report};
use perilune_stdlib::console;
use perilune_stdlib::fields::get_field;
use perilune_vm::{NativeInfo, Result, Vm};

/// Of more values than this, the rest are only counted.
const MAX_VALUES: usize = 100;

static SHOW: NativeInfo = NativeInfo::new(|vm| {
    let (count, painter, mut texts) = (vm.height(), Painter::for_terminal(), Vec::new());
    for position in 1..=count.min(MAX_VALUES) {
        texts.push(inspect(vm, vm.argument(position), painter, ToString::Call)?.lay_out(0, 0));
    }
    texts.extend((count > MAX_VALUES).then(|| format!("... {} more", count - MAX_VALUES)));
    console::write_output((texts.join("\t") + "\n").as_bytes());
    Ok(0)
});

/// Shows the values on the stack. A person sees their contents, unless they have written a `print` of their own.
pub fn show(vm: &mut Vm, is_for_person: bool) -> Result<()> {
    let print = get_field(vm, vm.globals(), "print")?;
    if is_for_person && print.as_closure().is_none() {
        let (show, values) = (vm.new_native(&SHOW, &[])?, vm.frame_values().to_vec());
        let outcome = call(vm, show.into(), &values, Some(0));
        report(vm, None, outcome);
        return Ok(());
    }
    let count = vm.height();
    vm.insert(1, print)?;
    if let Err(failure) = vm.protect(|vm| vm.call(count, Some(0))) {
        let reason = vm.coerce_to_string(failure.value)?;
        let reason = reason.as_ref().map_or(&b"(null)"[..], |text| before_nul(text.bytes()));
        console::write_error(&[b"error calling 'print' (", reason, b")\n"].concat());
    }
    Ok(())
}
