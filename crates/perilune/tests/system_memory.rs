//! The program and the system's resources: a refusal of memory or descriptors, and memory given back after a peak.

// Windows has no `ulimit`.
#![cfg(unix)]

use std::process::Command;

/// The output of a script under `system_memory`, run in a shell after `preparation`.
fn output(preparation: &str, jit: &str, script: &str, argument: &str) -> String {
    let script = format!("{}/tests/system_memory/{script}.lua", env!("CARGO_MANIFEST_DIR"));
    let mut command = Command::new("/bin/sh");
    command.args([
        "-c",
        &format!("{preparation} && exec \"$@\""),
        "sh",
        env!("CARGO_BIN_EXE_perilune"),
        &script,
        argument,
    ]);
    let finished = command.env_clear().env("PERILUNE_JIT", jit).output().unwrap();
    let errors = String::from_utf8_lossy(&finished.stderr);
    assert!(finished.status.success(), "{argument}, {preparation}, JIT {jit}: {}\n{errors}", finished.status);
    String::from_utf8(finished.stdout).unwrap()
}

/// Given no argument, a script lists its cases.
fn cases(script: &str) -> Vec<String> {
    let cases: Vec<_> = output("true", "off", script, "").lines().map(String::from).collect();
    assert!(cases.len() > 4);
    cases
}

#[test]
fn a_refusal_by_the_system_is_an_error() {
    for case in cases("hoarders") {
        for (kibibytes, jit) in [(55_000, "on"), (85_000, "off")] {
            let found = output(&format!("ulimit -v {kibibytes}"), jit, "hoarders", &case);
            assert_eq!(found, "false\tnot enough memory\n1000\n", "{case}, {kibibytes} KiB, JIT {jit}");
        }
    }
}

#[test]
fn no_function_aborts_on_a_string_that_takes_most_of_memory() {
    assert_eq!(output("ulimit -v 85000", "on", "long_arguments", ""), "done\n");
}

#[test]
fn dropped_files_make_room_for_whatever_opens_one() {
    assert_eq!(output("ulimit -n 40", "on", "descriptors", ""), "done\n");
}

#[test]
fn memory_goes_back_after_a_peak() {
    for case in cases("peaks") {
        assert_eq!(output("true", "on", "peaks", &case), "returned\n", "{case}");
    }
}
