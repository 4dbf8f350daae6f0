//! The interactive loop. Only a line that starts with `=` is an expression.

use perilune_bytecode::before_nul;
use perilune_host::program::run::{call, report};
use perilune_stdlib::chunk::{ANY_MODE, is_incomplete, load_bytes};
use perilune_stdlib::console;
use perilune_stdlib::fields::get_field;
use perilune_vm::{Closure, Failure, Result, Vm};

pub fn run(vm: &mut Vm) -> Result<()> {
    let has_jit = perilune_jit::Engine::of(vm).is_some_and(|engine| engine.is_enabled());
    console::write_output(if has_jit { b"JIT: ON\n" } else { b"JIT: OFF\n" });
    vm.set_height(0)?;
    while let Some(entry) = read_entry(vm)? {
        let outcome = entry.map_err(|failure| failure.value).and_then(|chunk| call(vm, chunk.into(), &[], None));
        if report(vm, None, outcome) && vm.height() > 0 {
            print_results(vm)?;
        }
        vm.set_height(0)?;
    }
    console::write_output(b"\n");
    console::flush_output();
    Ok(())
}

/// Reads lines until they make a statement or an error. Gives nothing at the end of the input.
fn read_entry(vm: &mut Vm) -> Result<Option<Result<Closure, Failure>>> {
    let Some(first) = read_line(vm, "_PROMPT", "> ")? else { return Ok(None) };
    let mut text = first.strip_prefix(b"=").map_or(first.clone(), |values| [b"return ", values].concat());
    loop {
        let loaded = load_bytes(vm, &text, b"=stdin", ANY_MODE);
        if !loaded.is_err_and(|failure| failure.value.as_bytes().is_some_and(is_incomplete)) {
            return Ok(Some(loaded));
        }
        let Some(line) = read_line(vm, "_PROMPT2", ">> ")? else { return Ok(None) };
        text.extend([b"\n", &line[..]].concat());
    }
}

fn read_line(vm: &mut Vm, variable: &str, default: &str) -> Result<Option<Vec<u8>>> {
    let prompt = get_field(vm, vm.globals(), variable)?;
    let prompt = vm.coerce_to_string(prompt)?;
    console::write_output(prompt.as_ref().map_or(default.as_bytes(), |prompt| before_nul(prompt.bytes())));
    console::flush_output();
    Ok(console::read_line().map(|line| before_nul(line.strip_suffix(b"\n").unwrap_or(&line)).to_vec()))
}

fn print_results(vm: &mut Vm) -> Result<()> {
    let (count, print) = (vm.height(), get_field(vm, vm.globals(), "print")?);
    vm.insert(1, print)?;
    if let Err(failure) = vm.protect(|vm| vm.call(count, Some(0))) {
        let reason = failure.value.as_bytes().unwrap_or(b"(null)");
        console::write_error(&[b"error calling 'print' (", reason, b")\n"].concat());
    }
    Ok(())
}
