//! Faults that the tests plant in the JIT, to see that the checking mode finds them. Each runs in a process of its own,
//! since finding one ends it.

use crate::{Engine, Options};
use perilune_vm::Vm;
use std::env;
use std::process::Command;

const OMITTED: &str = "PERILUNE_TEST_OMITS";
const SCRIPT: &str = "PERILUNE_TEST_SCRIPT";

/// Whether the JIT is to overlook the effect of this function, or of this step.
pub fn omits(name: &str) -> bool {
    env::var(OMITTED).is_ok_and(|omitted| omitted == name)
}

/// What is omitted, a script that then holds a false fact, and what the report says.
const FAULTS: [(&str, &str, &str); 5] = [
    (
        "set_plainly",
        "local function f(t, k) local x = t.x t[k] = x + 1 return x end
         for i = 1, 50 do assert(pcall(f, { x = i }, i < 40 and 'y' or 'x')) end",
        "after set_plainly, a known Field",
    ),
    (
        "raw_set",
        "local function f(t, i) local x = t[1] t[i] = x return x end
         local t = { 1 } for i = 2, 500 do assert(pcall(f, t, i)) end",
        "after raw_set, a known Array",
    ),
    (
        "close_upvalues",
        "local box = {}
         local function f(n, put) do local x = n put[1] = function() return x end x = box[1]() + 1 end return n end
         for i = 1, 50 do f(i, box) end",
        "after close_upvalues, a known Location",
    ),
    (
        "poll",
        "local function f(n) local t = { next = false } for i = 1, n do t.next = { i } end return t end
         for _ = 1, 5 do f(3) end f(1e6)",
        "after a poll, an object that was known to be new",
    ),
    (
        "watches",
        "function answer() return 1 end
         local function f(change) local x = answer() if change then rawset(_G, 'answer', change) end return x end
         for i = 1, 50 do f(answer) end f(print)",
        "it assumes that the field 'answer' is constant",
    ),
];

#[test]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), ignore = "there is no JIT")]
fn the_checking_mode_finds_each_planted_fault() {
    if let Ok(script) = env::var(SCRIPT) {
        let mut vm = Vm::new(Default::default()).unwrap();
        Engine::install(&mut vm, Options { checks_facts: true, ..Options::eager() });
        perilune_stdlib::open_libraries(&mut vm, &perilune_stdlib::Library::ALL).unwrap();
        let chunk = vm.load(script.as_bytes(), b"=script", b"t").unwrap();
        return vm.protect(|vm| vm.call_for_value(chunk.into(), &[])).map(drop).unwrap();
    }
    for (omitted, script, report) in FAULTS {
        let run = |omitted| {
            let mut command = Command::new(env::current_exe().unwrap());
            command.args(["planted", "--nocapture"]).env(SCRIPT, script).env(OMITTED, omitted).output().unwrap()
        };
        let (sound, faulty) = (run("nothing"), run(omitted));
        assert!(sound.status.success(), "{omitted}: {}", String::from_utf8_lossy(&sound.stderr));
        let said = String::from_utf8_lossy(&faulty.stderr);
        assert!(!faulty.status.success() && said.contains(report), "{omitted}: {said}");
    }
}
