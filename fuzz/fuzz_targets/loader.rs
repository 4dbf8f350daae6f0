//! Any bytes are refused, or give a function that can be listed, dumped and run without harm.

#![no_main]

use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::luajit;
use perilune_bytecode::puc::{Detail, SIGNATURE, dump, list, undump_watched};
use perilune_stdlib::{Library, open_libraries};
use perilune_vm::debug::{Hook, HookEvent, mask};
use perilune_vm::heap::Allocator;
use perilune_vm::{Result, Value, Vm};

const MAX_INSTRUCTIONS: i32 = 500;
const MAX_MEMORY: usize = 4 << 20;

/// These reach files, or run code that the hook does not count.
const WITHHELD: [&str; 5] = ["dofile", "loadfile", "print", "load", "setmetatable"];

fn stop(vm: &mut Vm, _: HookEvent, _: usize) -> Result<()> {
    Err(vm.abort(Value::NIL))
}

/// Tells whether the chunk came to an end of its own.
fn run(dialect: Dialect, chunk: &[u8], hook: Option<Hook>) -> bool {
    let mut vm = Vm::new(Allocator::default()).unwrap();
    vm.set_dialect(dialect, None);
    vm.set_memory_limit(Some(MAX_MEMORY));
    _ = vm.protect(|vm| {
        open_libraries(vm, &[Library::Base])?;
        let globals = vm.globals().as_table().unwrap();
        WITHHELD.iter().try_for_each(|name| vm.raw_set_field(globals, name, Value::NIL))?;
        let function = vm.load(chunk, b"=fuzz", b"b")?;
        // The sanitizer cannot see inside the heap; the stress mode poisons and verifies it.
        vm.set_gc_stress(true);
        vm.thread().set_hook(vm.interrupts(), hook);
        vm.call_with(function.into(), &[globals.into(), 1i64.into(), 2.5.into()], None)
    });
    !vm.is_aborting()
}

libfuzzer_sys::fuzz_target!(|chunk: &[u8]| {
    let is_luajits = chunk.starts_with(luajit::SIGNATURE);
    let dialect = match chunk.get(SIGNATURE.len()) {
        _ if is_luajits => Dialect::LUAJIT,
        Some(0x55) => Dialect::LUA_55,
        _ => Dialect::LUA_54,
    };
    let undump = |chunk: &[u8]| undump_watched(&dialect, chunk, b"=fuzz", &mut |_| true).ok();
    let loaded = if is_luajits { luajit::undump(chunk, b"=fuzz", &mut |_| true).ok() } else { undump(chunk) };
    let Some(function) = loaded else { return };
    list(&function, Detail::Full, dialect.chunk_format, &mut std::io::sink()).unwrap();
    assert!(undump(&dump(&function, dialect.chunk_format, false)).is_some());
    // A hook keeps the interpreter off its fast paths, so what is known to end runs again without one.
    if run(dialect, chunk, Some(Hook { function: stop, data: 0, mask: mask::COUNT, count: MAX_INSTRUCTIONS })) {
        run(dialect, chunk, None);
    }
});
