//! One run of the program: the state, and the chunks that the command line names.

use crate::options::{Action, Options};
use crate::repl;
use perilune_capi_luajit::{libraries, lifecycle};
use perilune_host::program::run::{Outcome, call, report};
use perilune_host::program::{bytecode, interrupt};
use perilune_stdlib::chunk::{ANY_MODE, FileError, load_bytes, load_file};
use perilune_stdlib::console;
use perilune_stdlib::fields::{LOADED, NO_ENVIRONMENT, get_field, set_field};
use perilune_vm::{NativeInfo, Result, Value, Vm};
use std::cell::Cell;
use std::io::IsTerminal;

const VERSION: &str =
    concat!("LuaJIT 2.1.0 (Perilune ", env!("CARGO_PKG_VERSION"), ") -- an implementation of LuaJIT's dialect\n");

/// Everything runs inside this native, which is the `[C]` at the end of a traceback.
static MAIN: NativeInfo = NativeInfo::new(|vm| {
    // A script can get hold of this function through `debug`.
    let succeeded = vm.attachment::<Pending>().0.take().map_or(Ok(false), |options| run_all(vm, &options))?;
    vm.give(succeeded)
});

#[derive(Default)]
struct Pending(Cell<Option<Options>>);

/// Tells whether all went well.
pub fn run(options: Options) -> bool {
    let program = options.program_name().to_vec();
    let Some(state) = lifecycle::luaL_newstate() else {
        console::write_error(&[&program[..], b": cannot create state: not enough memory\n"].concat());
        return false;
    };
    state.with_vm(|vm| {
        interrupt::install(vm);
        vm.attachment::<Pending>().0.set(Some(options));
        let outcome = vm.protect(|vm| vm.new_native(&MAIN, &[]).and_then(|main| vm.call_for_value(main.into(), &[])));
        let outcome = outcome.map(Value::is_truthy).map_err(|failure| failure.value);
        report(vm, Some(&program), outcome);
        vm.close();
        outcome.unwrap_or(false)
    })
}

fn run_all(vm: &mut Vm, options: &Options) -> Result<bool> {
    let program = Some(options.program_name());
    if options.ignores_environment {
        vm.raw_set_field(vm.registry(), NO_ENVIRONMENT, true)?;
    }
    libraries::open_all(vm)?;
    if let Some(index) = options.bytecode {
        return Ok(bytecode::run(vm, options.program_name(), &options.arguments[index..]));
    }
    set_arg_table(vm, options)?;
    let mut outcome = run_init(vm, options);
    if options.version && outcome.is_ok() {
        console::write_output(VERSION.as_bytes());
    }
    for action in &options.actions {
        if outcome.is_ok() {
            outcome = perform(vm, action)?;
        }
    }
    if outcome.is_ok() && options.script < options.arguments.len() {
        outcome = run_script(vm, &options.arguments, options.script)?;
    }
    if !report(vm, program, outcome) {
        return Ok(false);
    }
    if options.interactive {
        repl::run(vm)?;
    } else if options.is_idle() && std::io::stdin().is_terminal() {
        console::write_output(VERSION.as_bytes());
        repl::run(vm)?;
    } else if options.is_idle() {
        // An error in this program does not change the exit status.
        let outcome = run_file(vm, None);
        report(vm, program, outcome);
    }
    Ok(true)
}

fn set_arg_table(vm: &mut Vm, options: &Options) -> Result<()> {
    let table = vm.new_table_sized(options.arguments.len().saturating_sub(options.script + 1), options.script + 1)?;
    for (index, argument) in options.arguments.iter().enumerate() {
        let argument = vm.new_string(argument)?;
        vm.raw_set(table, index as i64 - options.script as i64, argument)?;
    }
    set_field(vm, vm.globals(), "arg", table)
}

fn run_init(vm: &mut Vm, options: &Options) -> Outcome {
    let Some(value) = std::env::var_os("LUA_INIT").filter(|_| !options.ignores_environment) else { return Ok(()) };
    match value.as_encoded_bytes() {
        [b'@', path @ ..] => run_file(vm, Some(path)),
        text => run_text(vm, text, "=LUA_INIT"),
    }
}

fn run_file(vm: &mut Vm, path: Option<&[u8]>) -> Outcome {
    let chunk = load_file(vm, path, ANY_MODE).map_err(FileError::message)?;
    call(vm, chunk.into(), &[], Some(0)).map(drop)
}

fn run_text(vm: &mut Vm, text: &[u8], name: &str) -> Outcome {
    let chunk = load_bytes(vm, text, name.as_bytes(), ANY_MODE).map_err(|failure| failure.value)?;
    call(vm, chunk.into(), &[], Some(0)).map(drop)
}

fn perform(vm: &mut Vm, action: &Action) -> Result<Outcome> {
    match action {
        Action::Execute(code) => Ok(run_text(vm, code, "=(command line)")),
        Action::Require(module) => {
            let (require, module) = (get_field(vm, vm.globals(), "require")?, vm.new_string(module)?);
            Ok(call(vm, require, &[module.into()], Some(0)).map(drop))
        }
        Action::Optimize(flags) => start_module(vm, b"opt", flags),
        Action::Jit(command) => {
            let mut parts = command.splitn(2, |&byte| byte == b'=');
            let (name, arguments) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
            let loaded = get_field(vm, vm.registry(), LOADED)?;
            let jit = get_field(vm, loaded, "jit")?;
            match get_field(vm, jit, name)? {
                function if function.is_function() => call_on_list(vm, function, arguments),
                _ => start_module(vm, name, arguments),
            }
        }
    }
}

/// Calls the `start` of the module `jit.NAME`.
fn start_module(vm: &mut Vm, name: &[u8], arguments: &[u8]) -> Result<Outcome> {
    let (require, name) = (get_field(vm, vm.globals(), "require")?, vm.new_joined_string(&[b"jit.", name])?);
    let start = match vm.protect(|vm| vm.call_for_value(require, &[name.into()])) {
        Ok(module) => get_field(vm, module, "start")?,
        Err(failure) if failure.value.as_bytes().is_some_and(|text| text.starts_with(b"module ")) => Value::NIL,
        Err(failure) => return Ok(Err(failure.value)),
    };
    if start.is_nil() {
        return Ok(Err(vm.new_string(b"unknown luaJIT command or jit.* modules not installed")?.into()));
    }
    call_on_list(vm, start, arguments)
}

/// The arguments are separated by commas. An empty one is nil.
fn call_on_list(vm: &mut Vm, function: Value, list: &[u8]) -> Result<Outcome> {
    let parts = list.split(|&byte| byte == b',').filter(|_| !list.is_empty());
    let argument = |part: &[u8]| if part.is_empty() { Ok(Value::NIL) } else { vm.new_string(part).map(Value::from) };
    let arguments = parts.map(argument).collect::<Result<Vec<_>>>()?;
    Ok(vm.protect(|vm| vm.call_with(function, &arguments, Some(0))).map(drop).map_err(|failure| failure.value))
}

/// Its arguments come from `arg`, which the code before it may have changed.
fn run_script(vm: &mut Vm, arguments: &[Vec<u8>], script: usize) -> Result<Outcome> {
    let is_standard_input = arguments[script] == b"-" && arguments[script - 1] != b"--";
    let chunk = match load_file(vm, (!is_standard_input).then_some(&arguments[script]), ANY_MODE) {
        Ok(chunk) => chunk,
        Err(error) => return Ok(Err(error.message())),
    };
    vm.push(chunk)?;
    let table = get_field(vm, vm.globals(), "arg")?.as_table();
    let arguments: Vec<_> =
        (1..).map_while(|index| Some(table?.get_integer(index)).filter(|it| !it.is_nil())).collect();
    vm.set_height(0)?;
    Ok(call(vm, chunk.into(), &arguments, Some(0)).map(drop))
}
