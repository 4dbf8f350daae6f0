//! Each script in `ir` returns a function that it has warmed up, and the file beside it is the IR that this should
//! give: after lowering if its name starts with `lowered`, and otherwise before. `BLESS=1` rewrites those files.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

use perilune_jit::{Engine, Options};
use perilune_vm::heap::Allocator;
use perilune_vm::tier::Thresholds;
use perilune_vm::{Value, Vm};
use std::{env, fs};

fn state(options: Options) -> Box<Vm> {
    let mut vm = Vm::new(Allocator::default()).unwrap();
    Engine::install(&mut vm, Options { verify: true, ..options });
    perilune_stdlib::open_libraries(&mut vm, &perilune_stdlib::Library::ALL).unwrap();
    vm
}

fn run(vm: &mut Vm, source: &[u8]) -> Value {
    let outcome = vm.protect(|vm| {
        let chunk = vm.load(source, b"=script", b"t")?;
        vm.call_for_value(chunk.into(), &[])
    });
    outcome.unwrap()
}

#[test]
fn functions_give_their_recorded_ir() {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ir")).unwrap();
    let scripts: Vec<_> =
        folder.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "lua").collect();
    assert!(!scripts.is_empty());
    for script in scripts {
        let mut vm = state(Options {
            thresholds: Thresholds { calls: u32::MAX, turns: u16::MAX, payback: 0 },
            ..Options::default()
        });
        let function = run(&mut vm, &fs::read(&script).unwrap()).as_closure().unwrap();
        let [before, lowered] = Engine::of(&vm).unwrap().ir_of(&mut vm, function).unwrap();
        let actual =
            if script.file_name().unwrap().to_string_lossy().starts_with("lowered") { lowered } else { before };
        if env::var_os("BLESS").is_some() {
            fs::write(script.with_extension("ir"), &actual).unwrap();
        }
        assert_eq!(actual, fs::read_to_string(script.with_extension("ir")).unwrap(), "{}", script.display());
    }
}

#[test]
fn code_goes_with_its_function() {
    let mut vm = state(Options::eager());
    let churn =
        b"for i = 1, 200 do load('local n = 0 for j = 1, 9 do n = n + j * ' .. i .. ' end')() end collectgarbage()";
    let engine = Engine::of(&vm).unwrap();
    for _ in 0..3 {
        run(&mut vm, churn);
    }
    assert!(engine.statistics().compilations >= 600);
    run(&mut vm, b"collectgarbage()");
    assert_eq!(engine.code_size(), 0);
}

#[test]
fn changing_types_settle_in_compiled_code() {
    let mut vm = state(Options::default());
    let script = b"
        local function describe(value, object)
          local size = type(value) == 'string' and #value or value
          return (object.weight or 1) * size + (object[value] or 0)
        end
        local values = { 1, 2.5, 'three', 4, 2^53 }
        function churn(round)
          for i = 1, 2000 do
            local object = setmetatable({ ['key' .. (round + i // 500) % 97] = i }, { __index = { weight = round / 2 } })
            describe(values[(round + i // 700) % 5 + 1], round % 3 == 0 and { weight = i } or object)
          end
        end
        for round = 1, 60 do churn(round) end";
    run(&mut vm, script);
    let engine = Engine::of(&vm).unwrap();
    let settled = engine.statistics();
    run(&mut vm, b"for round = 61, 120 do churn(round) end");
    let later = engine.statistics();
    assert_eq!((later.compilations, later.deoptimizations), (settled.compilations, settled.deoptimizations));
    assert!(engine.code_size() > 0);
}
