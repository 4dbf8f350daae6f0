//! The interactive loop. Where there is no editor, it does exactly what `lua`'s does.

mod completion;
mod editor;
pub mod locals;
mod results;

use editor::Editor;
use locals::Checker;
use perilune_bytecode::before_nul;
use perilune_bytecode::dialect::Dialect;
use perilune_compiler::CompileError;
use perilune_host::program::run::{call, report};
use perilune_host::setup::Setup;
use perilune_stdlib::chunk::{ANY_MODE, is_incomplete, load_bytes};
use perilune_stdlib::console;
use perilune_stdlib::fields::get_field;
use perilune_vm::{Closure, Failure, Result, Vm};
use std::io::{self, IsTerminal};

const CHUNK_NAME: &[u8] = b"=stdin";

pub fn run(vm: &mut Vm, setup: &Setup) -> Result<()> {
    let mut editor = Editor::open(setup);
    vm.set_height(0)?;
    while let Some(entry) = read_entry(vm, &mut editor)? {
        let outcome = entry.map_err(|failure| failure.value).and_then(|chunk| call(vm, chunk.into(), &[], None));
        if report(vm, None, outcome) && vm.height() > 0 {
            results::show(vm, editor.is_some())?;
        }
        vm.set_height(0)?;
        vm.poll_host()?;
    }
    // The editor ends its own line.
    if editor.is_none() {
        console::write_output(b"\n");
    }
    console::flush_output();
    Ok(())
}

/// Reads lines until they make an expression, a statement or an error. Gives nothing at the end of the input.
fn read_entry(vm: &mut Vm, editor: &mut Option<Editor>) -> Result<Option<Result<Closure, Failure>>> {
    let Some(first) = read_line(vm, editor, "_PROMPT", "> ")? else { return Ok(None) };
    let mut text = as_statement(vm.dialect(), &first);
    if let Ok(expression) = load_entry(vm, editor, &as_expression(&text)) {
        return Ok(Some(Ok(expression)));
    }
    if vm.dialect().prompt_warns_of_locals && editor.is_none() && declares_local(&text) {
        console::write_error(b"warning: locals do not survive across lines in interactive mode\n");
    }
    while lacks_end(&Checker::new(vm, editor.is_some()), &text)
        && let Some(line) = read_line(vm, editor, "_PROMPT2", ">> ")?
    {
        text.extend([b"\n", &line[..]].concat());
    }
    Ok(Some(load_entry(vm, editor, &text)))
}

/// It is first loaded with nothing after it, so that a syntax error speaks only of what was typed.
fn load_entry(vm: &mut Vm, editor: &Option<Editor>, text: &[u8]) -> Result<Closure, Failure> {
    let source = Checker::new(vm, editor.is_some()).source(text);
    let chunk = load(vm, &source)?;
    str::from_utf8(text).ok().filter(|_| editor.is_some()).map_or(Ok(chunk), |text| locals::load(vm, text))
}

fn declares_local(line: &[u8]) -> bool {
    line.split(|byte| b" \t".contains(byte)).find(|word| !word.is_empty()) == Some(b"local")
}

fn as_statement(dialect: &Dialect, entry: &[u8]) -> Vec<u8> {
    entry
        .strip_prefix(b"=")
        .filter(|_| dialect.prompt_takes_equals_sign)
        .map_or(entry.to_vec(), |values| [b"return ", values].concat())
}

fn as_expression(text: &[u8]) -> Vec<u8> {
    [b"return ", text, b";"].concat()
}

fn lacks_end(checker: &Checker, text: &[u8]) -> bool {
    matches!(checker.check(text), Err(CompileError::Syntax(message)) if is_incomplete(&message))
}

/// Whether the editor should wait for more lines. There an expression too may span several.
fn is_unfinished(checker: &Checker, entry: &[u8]) -> bool {
    let text = as_statement(&checker.dialect, entry);
    checker.check(&as_expression(&text)).is_err()
        && (lacks_end(checker, &text)
            || checker.check(&text).is_err() && lacks_end(checker, &[b"return ", &text[..]].concat()))
}

fn load(vm: &mut Vm, text: &[u8]) -> Result<Closure, Failure> {
    load_bytes(vm, text, CHUNK_NAME, ANY_MODE)
}

fn read_line(vm: &mut Vm, editor: &mut Option<Editor>, variable: &str, default: &str) -> Result<Option<Vec<u8>>> {
    let prompt = get_field(vm, vm.globals(), variable)?;
    vm.push(prompt)?;
    let prompt = if prompt.is_nil() { None } else { Some(vm.display(prompt)?) };
    let prompt = prompt.as_ref().map_or(default.as_bytes(), |prompt| before_nul(prompt.bytes()));
    vm.pop();
    if let Some(editor) = editor {
        console::flush_output();
        return Ok(editor.read(vm, prompt));
    }
    console::write_output(prompt);
    console::flush_output();
    let line = console::read_line().map(|line| before_nul(line.strip_suffix(b"\n").unwrap_or(&line)).to_vec());
    // A terminal shows what is typed. Otherwise readline does, and Lua's own tests expect that.
    if let Some(line) = line.as_ref().filter(|_| !io::stdin().is_terminal()) {
        console::write_output(&[line, &b"\n"[..]].concat());
        console::flush_output();
    }
    Ok(line)
}
