//! The VM with no libraries: scripts return what 5.4.8 returns for them.

use perilune_vm::native::Builtin;
use perilune_vm::{Vm, heap::Allocator};

fn run(source: &str, stress: bool) -> String {
    let mut vm = Vm::new(Allocator::default()).unwrap();
    vm.set_gc_stress(stress);
    let outcome = vm.protect(|vm| {
        let chunk = vm.load(source.as_bytes(), b"=test", b"t")?;
        vm.call_with(chunk.into(), &[vm.builtin(Builtin::Pcall).into(), vm.builtin(Builtin::Next).into()], None)
    });
    format!("{:?}", outcome.map(|_| vm.frame_values()).map_err(|failure| failure.value))
}

#[test]
fn scripts_run_without_libraries() {
    let cases = [
        ("local function fib(n) if n < 2 then return n end return fib(n-1) + fib(n-2) end return fib(15)", "Ok([610])"),
        (
            "local _, next = ... local t, sum = {}, 0
             for i = 1, 300 do t[i] = {x = i} t['k' .. i] = {x = 1} end
             for _, v in next, t do sum = sum + v.x end return sum, #t",
            "Ok([45450, 300])",
        ),
        (
            "local pcall = ... return pcall(function() local t = {} return t.a.b end)",
            r#"Ok([false, "test:1: attempt to index a nil value (field \'a\')"])"#,
        ),
        ("local function f() return 1 + f() end f()", r#"Err("test:1: stack overflow")"#),
        ("local s = '' for i = 1, 500 do local f = function() return i end s = s .. f() end return #s", "Ok([1392])"),
    ];
    for (source, expected) in cases {
        assert_eq!(run(source, false), expected);
        assert_eq!(run(source, true), expected);
    }
}
