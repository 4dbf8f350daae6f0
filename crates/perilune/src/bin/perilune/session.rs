//! One run of the program: the state, and the chunks that the command line names.

use crate::options::{Action, Options};
use crate::{debugger, limits, memory_reports, print_version, repl, respawn, terminal};
use perilune_host::program::run::{Outcome, call, report};
use perilune_host::program::{bytecode, interrupt};
use perilune_host::sandbox::isolate;
use perilune_host::setup::{JitMode, Language, Trust};
use perilune_stdlib::chunk::{ANY_MODE, FileError, load_bytes, load_file};
use perilune_stdlib::console;
use perilune_stdlib::fields::{get_field, set_field};
use perilune_vm::heap::Allocator;
use perilune_vm::stack::MAX_STACK;
use perilune_vm::{Closure, GcMode, NativeInfo, Result, Value, Vm};
use std::cell::Cell;
use std::io::IsTerminal;

/// Everything runs inside this native, which is the `[C]: in ?` at the end of a traceback.
static MAIN: NativeInfo = NativeInfo::new(|vm| {
    let succeeded = match vm.attachment::<Pending>().0.take() {
        Some(options) => run_all(vm, &options)?,
        // A script can get hold of this function through `debug`.
        None => false,
    };
    vm.give(succeeded)
});

#[derive(Default)]
struct Pending(Cell<Option<Options>>);

/// Tells whether all went well.
pub fn run(mut options: Options) -> bool {
    let program = options.program_name().to_vec();
    if options.version {
        print_version(&options.setup);
    }
    if options.reports.coverage.is_some() {
        options.setup.jit = Some(JitMode::Off);
    }
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))]
    if options.setup.language == Language::Lua55 {
        perilune_capi::DIALECT_OF_MODULES.get_or_init(|| options.setup.language.rules());
    }
    // The system takes the memory back faster than the state could free it.
    let Some(vm) = Vm::new(Allocator::default()).map(Box::leak) else {
        console::write_error(&[&program[..], b": cannot create state: not enough memory\n"].concat());
        return false;
    };
    // SAFETY: whoever runs a script outside the sandbox trusts it with the process.
    let equipped = vm.protect(|vm| unsafe { options.setup.equip(vm) }).map_err(|failure| failure.value);
    if !report(vm, Some(&program), equipped) {
        return false;
    }
    vm.set_gc_mode(GcMode::Generational);
    if let Err(error) = options.limits.impose(vm, &program) {
        console::write_error(&[&program[..], format!(": cannot set the time limit: {error}\n").as_bytes()].concat());
        return false;
    }
    interrupt::install(vm);
    let script = options.script.map(|index| &options.arguments[index][..]);
    terminal::explain::install(vm, options.setup.trust == Trust::Sandbox, script);
    options.jit_reports.start(vm);
    let reports = options.reports.start(vm, &program).and_then(|()| options.memory.start(vm, &program));
    if reports.is_none() || !debugger::attach(vm, &options) {
        return false;
    }
    vm.attachment::<Pending>().0.set(Some(options));
    let outcome = vm.protect(|vm| {
        let main = vm.new_native(&MAIN, &[])?;
        vm.call_for_value(main.into(), &[])
    });
    let outcome = outcome.map(Value::is_truthy).map_err(|failure| failure.value);
    report(vm, Some(&program), outcome);
    memory_reports::finish(vm);
    vm.close();
    limits::conclude(vm, &program) && outcome.unwrap_or(false)
}

fn run_all(vm: &mut Vm, options: &Options) -> Result<bool> {
    let program = Some(options.program_name());
    if let Some(index) = options.bytecode {
        return Ok(bytecode::run(vm, options.program_name(), &options.arguments[index..]));
    }
    set_arg_table(vm, options)?;
    let mut outcome = match options.bundle {
        Some(bundle) => Ok(bundle.install(vm, options.program_name())?),
        None => run_init(vm, options),
    };
    if vm.dialect().warnings_start_on {
        vm.warn(b"@off", false);
    }
    memory_reports::expect_main_chunk(vm, options);
    for action in &options.actions {
        if outcome.is_ok() {
            outcome = perform(vm, action)?;
        }
    }
    if let (Ok(()), Some(script)) = (outcome, options.script) {
        debugger::announce_script(vm);
        outcome = run_script(vm, options, script)?;
    }
    if !report(vm, program, outcome) {
        return Ok(false);
    }
    if options.interactive {
        repl::run(vm, &options.setup)?;
    } else if options.is_idle() && std::io::stdin().is_terminal() {
        print_version(&options.setup);
        repl::run(vm, &options.setup)?;
    } else if options.is_idle() {
        // As in `lua`, an error in this program does not change the exit status. Under limits it has to.
        let outcome = run_file(vm, None);
        return Ok(report(vm, program, outcome) || !options.limits.any());
    }
    Ok(true)
}

/// The script is at index zero, or the program itself if there is none.
fn set_arg_table(vm: &mut Vm, options: &Options) -> Result<()> {
    let (arguments, zero) = respawn::shown_arguments(options);
    let table = vm.new_table_sized(arguments.len().saturating_sub(zero + 1), zero + 1)?;
    for (index, argument) in arguments.iter().enumerate() {
        let argument = vm.new_string(argument)?;
        vm.raw_set(table, index as i64 - zero as i64, argument)?;
    }
    set_field(vm, vm.globals(), "arg", table)
}

fn run_init(vm: &mut Vm, options: &Options) -> Outcome {
    let own = format!("LUA_INIT{}", vm.dialect().variable_suffix());
    let init = [&own, "LUA_INIT"].into_iter().find_map(|name| Some((name, options.setup.variable(name)?)));
    let Some((name, value)) = init.filter(|_| options.setup.trust != Trust::Sandbox) else { return Ok(()) };
    match value.strip_prefix(b"@") {
        Some(path) => run_file(vm, Some(path)),
        None => run_text(vm, &value, &format!("={name}")),
    }
}

fn run_chunk(vm: &mut Vm, chunk: Closure, arguments: &[Value]) -> Outcome {
    let chunk = vm.protect(|vm| memory_reports::watched(vm, chunk)).map_err(|failure| failure.value)?;
    vm.protect(|vm| isolate(vm, chunk)).map_err(|failure| failure.value)?;
    call(vm, chunk.into(), arguments, Some(0)).map(drop)
}

fn run_file(vm: &mut Vm, path: Option<&[u8]>) -> Outcome {
    let chunk = load_file(vm, path, ANY_MODE).map_err(FileError::message)?;
    run_chunk(vm, chunk, &[])
}

fn run_text(vm: &mut Vm, text: &[u8], name: &str) -> Outcome {
    let chunk = load_bytes(vm, text, name.as_bytes(), ANY_MODE).map_err(|failure| failure.value)?;
    run_chunk(vm, chunk, &[])
}

fn perform(vm: &mut Vm, action: &Action) -> Result<Outcome> {
    match action {
        Action::Execute(code) => Ok(run_text(vm, code, "=(command line)")),
        Action::Require(request) => require(vm, request),
        Action::Optimize(flags) => {
            flags.iter().for_each(|flag| flag.apply(vm));
            Ok(Ok(()))
        }
        Action::EnableWarnings => {
            vm.warn(b"@on", false);
            Ok(Ok(()))
        }
    }
}

/// With no global named, it is the module's name up to any hyphen.
fn require(vm: &mut Vm, request: &[u8]) -> Result<Outcome> {
    let find = |mark| request.iter().position(|&byte| byte == mark);
    let (global, module) = match find(b'=') {
        Some(mark) => (&request[..mark], &request[mark + 1..]),
        None => (&request[..find(b'-').unwrap_or(request.len())], request),
    };
    let require = get_field(vm, vm.globals(), "require")?;
    let module = vm.new_string(module)?;
    if let Err(error) = call(vm, require, &[module.into()], Some(1)) {
        return Ok(Err(error));
    }
    let module = vm.pop();
    set_field(vm, vm.globals(), global, module).map(Ok)
}

fn run_script(vm: &mut Vm, Options { arguments, bundle, .. }: &Options, script: usize) -> Result<Outcome> {
    let is_standard_input = || arguments[script] == b"-" && arguments[script - 1] != b"--";
    let loaded = match bundle {
        Some(bundle) => bundle.load_script(vm).map_err(FileError::Rejected),
        None => load_file(vm, (!is_standard_input()).then_some(&arguments[script]), ANY_MODE),
    };
    let chunk = match loaded {
        Ok(chunk) => chunk,
        Err(error) => return Ok(Err(error.message())),
    };
    vm.push(chunk)?;
    let arguments = script_arguments(vm)?;
    vm.set_height(0)?;
    Ok(run_chunk(vm, chunk, &arguments))
}

/// They come from `arg`, which the code before the script may have changed.
fn script_arguments(vm: &mut Vm) -> Result<Vec<Value>> {
    let table = get_field(vm, vm.globals(), "arg")?.as_table().ok_or_else(|| vm.error("'arg' is not a table"))?;
    vm.push(table)?;
    let count = vm.integer_length(table.into())?;
    if count >= MAX_STACK as i64 {
        return Err(vm.error("stack overflow (too many arguments to script)"));
    }
    Ok((1..=count).map(|index| table.get_integer(index)).collect())
}
