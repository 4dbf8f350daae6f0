//! The interactive loop.

use crate::run::{call, report};
use perilune_bytecode::before_nul;
use perilune_stdlib::chunk::{ANY_MODE, is_incomplete, load_bytes};
use perilune_stdlib::console;
use perilune_stdlib::fields::get_field;
use perilune_vm::{Closure, Failure, Result, Status, Vm};

pub fn run(vm: &mut Vm) -> Result<()> {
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

/// Reads lines until they make an expression, a statement or an error. Gives nothing at the end of the input.
fn read_entry(vm: &mut Vm) -> Result<Option<Result<Closure, Failure>>> {
    let Some(mut text) = read_line(vm, "_PROMPT", "> ")? else { return Ok(None) };
    if text.starts_with(b"=") {
        text.splice(..1, *b"return ");
    }
    if let Ok(expression) = load(vm, &[b"return ", &text[..], b";"].concat()) {
        return Ok(Some(Ok(expression)));
    }
    loop {
        let loaded = load(vm, &text);
        if !loaded.is_err_and(needs_more) {
            return Ok(Some(loaded));
        }
        match read_line(vm, "_PROMPT2", ">> ")? {
            Some(line) => text.extend([b"\n", &line[..]].concat()),
            // The prompt may have run a collection, so the error is made again.
            None => return Ok(Some(load(vm, &text))),
        }
    }
}

fn load(vm: &mut Vm, text: &[u8]) -> Result<Closure, Failure> {
    load_bytes(vm, text, b"=stdin", ANY_MODE)
}

fn needs_more(failure: Failure) -> bool {
    failure.status == Status::Syntax && failure.value.as_string().is_some_and(|message| is_incomplete(message.bytes()))
}

fn read_line(vm: &mut Vm, prompt_variable: &str, default_prompt: &str) -> Result<Option<Vec<u8>>> {
    let prompt = get_field(vm, vm.globals(), prompt_variable)?;
    vm.push(prompt)?;
    let prompt = if prompt.is_nil() { default_prompt.as_bytes() } else { before_nul(vm.display(prompt)?.bytes()) };
    console::write_output(prompt);
    console::flush_output();
    vm.pop();
    Ok(console::read_line().map(|line| before_nul(line.strip_suffix(b"\n").unwrap_or(&line)).to_vec()))
}

fn print_results(vm: &mut Vm) -> Result<()> {
    let count = vm.height();
    let print = get_field(vm, vm.globals(), "print")?;
    vm.insert(1, print)?;
    if let Err(failure) = vm.protect(|vm| vm.call(count, Some(0))) {
        let reason = vm.coerce_to_string(failure.value)?.map_or(&b"(null)"[..], |text| before_nul(text.bytes()));
        console::write_error(&[b"error calling 'print' (", reason, b")\n"].concat());
    }
    Ok(())
}
