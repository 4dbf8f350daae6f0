//! What the JIT says about itself, on a program whose guesses fail at a known line.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

use perilune_testkit::{Mode, Runtime};
use std::process::{Command, Output, Stdio};

const PROGRAM: &str = "\
local function double(x)
  return x * 2
end
local function total(list)
  local sum = 0
  for i = 1, #list do sum = sum + double(list[i]) end
  return sum
end
for _ = 1, 5000 do total { 1, 2, 3 } end
for _ = 1, 5000 do total { 1, 2, 0.5 } end";

fn command(option: &str, ending: &str) -> Command {
    let mut command = Runtime::perilune(env!("CARGO_BIN_EXE_perilune").as_ref(), Mode::On).command();
    command.args([option, "-e", PROGRAM, "-e", ending]).current_dir(env!("CARGO_TARGET_TMPDIR"));
    command
}

fn report(option: &str, ending: &str) -> String {
    let Output { status, stderr, .. } = command(option, ending).output().unwrap();
    let report = String::from_utf8(stderr).unwrap();
    assert!(status.success(), "{report}");
    report
}

#[test]
fn the_summary_names_the_line_and_the_reason_even_after_os_exit() {
    let report = report("-jsummary", "os.exit(true)");
    let lines = ["(command line):2", "(command line):6"];
    assert!(lines.iter().any(|line| report.contains(&format!("{line}: a value had a new type"))), "{report}");
}

#[test]
fn a_listing_has_three_parts_with_source_lines() {
    let report = report("-jdump", "");
    let listing = report.split("[jit] compiled ").find(|listing| listing.contains("(inlined)")).expect(&report);
    let (bytecode, rest) = listing.split_once("---- IR").expect(listing);
    let (ir, machine_code) = rest.split_once("---- machine code").expect(listing);
    assert!(bytecode.contains("[2]\tMULK"), "{listing}");
    assert!(ir.contains("-- (command line):2") && ir.contains("Guard"), "{listing}");
    assert!(machine_code.contains("-- (command line):2") && machine_code.contains("  cmp "), "{listing}");
}

#[test]
fn lua_can_read_the_log() {
    let log = report("-jon", "io.stderr:write(require('jit.log')())");
    assert!(["compiled", "entered", "deoptimized", "discarded"].iter().all(|event| log.contains(event)), "{log}");
}

#[test]
fn the_log_is_shown_after_a_crash() {
    let output = command("-jlog", "require('ffi').cast('int *', 8)[0] = 1").output().unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&output.status), Some(libc::SIGSEGV));
    #[cfg(windows)]
    assert_eq!(output.status.code(), Some(0xC000_0005_u32 as i32));
    assert!(String::from_utf8(output.stderr).unwrap().contains("[jit] compiled (command line):"));
}

#[test]
fn the_map_for_perf_gives_each_address_one_name() {
    let child = command("-jperf", "").stderr(Stdio::piped()).spawn().unwrap();
    let path =
        (if cfg!(windows) { std::env::temp_dir() } else { "/tmp".into() }).join(format!("perf-{}.map", child.id()));
    assert_eq!(child.wait_with_output().unwrap().stderr, b"");
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let field = |line: &str, index| usize::from_str_radix(line.split(' ').nth(index).unwrap(), 16).unwrap();
    let mut spans: Vec<_> = map.lines().map(|line| (field(line, 0), field(line, 1))).collect();
    spans.sort_unstable();
    assert!(map.contains(" (command line):4 (function)\n"), "{map}");
    assert!(spans.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0), "{map}");
}
