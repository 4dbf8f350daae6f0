//! `--sandbox`, `--timeout` and `--max-memory`.

use std::io::Write;
use std::process::{Command, Stdio};

/// The status, the output and the first line of the errors. Standard input stays open unless there is `input`.
fn perilune(arguments: &[&str], input: Option<&[u8]>) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_perilune"));
    command.args(arguments).env_clear().env("LUA_INIT", "init = true");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _open = child.stdin.take().filter(|mut stdin| input.map(|input| stdin.write_all(input).unwrap()).is_none());
    let output = child.wait_with_output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    let first = errors.lines().next().and_then(|line| line.split_once(": ")).map_or("", |(_, message)| message);
    (output.status.code(), String::from_utf8_lossy(&output.stdout).into(), first.into())
}

fn ending(status: i32, output: &str, message: &str) -> (Option<i32>, String, String) {
    (Some(status), output.into(), message.into())
}

#[test]
fn a_timeout_ends_the_program() {
    for script in [
        "while true do pcall(function() while true do end end) end",
        "last = setmetatable({}, { __gc = function() while true do end end })",
        "last = setmetatable({}, { __gc = function() while true do end end }) os.exit(0, true)",
        "io.read()",
    ] {
        let outcome = perilune(&["--timeout", "0.05s", "-e", script], None);
        assert_eq!(outcome, ending(1, "", "time limit exceeded"), "{script}");
    }
    let piped = perilune(&["--timeout=500ms"], Some(b"io.write('kept') while true do end"));
    assert_eq!(piped, ending(1, "kept", "time limit exceeded"));
    assert_eq!(perilune(&["--timeout", "1h", "-e", "print(1)"], None), ending(0, "1\n", ""));
}

#[test]
fn a_memory_limit_ends_the_program() {
    let hoarder = "local t = {} while true do t[#t + 1] = {} end";
    assert_eq!(perilune(&["--max-memory", "4M", "-e", hoarder], None), ending(1, "", "not enough memory"));
    assert_eq!(perilune(&["--max-memory=4096k"], Some(hoarder.as_bytes())), ending(1, "", "not enough memory"));
    let churner = "for _ = 1, 100 do local _ = ('x'):rep(1 << 20) end print(1)";
    assert_eq!(perilune(&["--max-memory", "4MiB", "-e", churner], None), ending(0, "1\n", ""));
}

#[test]
fn a_malformed_value_is_shown_a_good_one() {
    for (flag, example) in [("--timeout", "0.5s"), ("--max-memory", "64M")] {
        for value in ["soon", "", "0", "-1", "5x", "1e3", "1.2.3", "999999999999999999999999999"] {
            let (status, _, message) = perilune(&[flag, value, "-e", ""], None);
            assert!(status == Some(1) && message.contains(flag) && message.contains(example), "{value}: {message}");
        }
    }
}

#[test]
fn the_sandbox_keeps_scripts_in_and_apart() {
    let look = "print(io, debug, package, os.getenv, dofile, init, x, string.len('ab'), (pcall(require, 'ffi')))";
    let outcome = perilune(&["--sandbox", "-e", "x, string.len = 1", "-e", look], None);
    assert_eq!(outcome, ending(0, "nil\tnil\tnil\tnil\tnil\tnil\tnil\t2\tfalse\n", ""));

    let draw = "print(math.random(1e9))";
    let (_, draws, _) = perilune(&["--sandbox", "--luajit", "-e", draw, "-e", "math.randomseed(1)", "-e", draw], None);
    assert!(matches!(draws.lines().collect::<Vec<_>>()[..], [first, second] if first == second), "{draws}");

    let binary = perilune::Lua::new().load("print(1)").into_function().unwrap().dump(true).unwrap();
    let refusal = "attempt to load a binary chunk (mode is 't')";
    assert_eq!(perilune(&["--sandbox", "-"], Some(&binary)), ending(1, "", refusal));
}
