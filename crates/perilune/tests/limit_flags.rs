//! `--sandbox`, `--timeout` and `--max-memory`.

use perilune_testkit::platform::text_of;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

/// The status, the output and the first line of the errors. Standard input stays open unless there is `input`.
fn perilune(arguments: &[&str], input: Option<&[u8]>) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_perilune"));
    command.args(arguments).env_clear().env("LUA_INIT", "init = true");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _open = child.stdin.take().filter(|mut stdin| input.map(|input| stdin.write_all(input).unwrap()).is_none());
    let output = child.wait_with_output().unwrap();
    let errors = text_of(&output.stderr);
    let first = errors.lines().next().and_then(|line| line.split_once(": ")).map_or("", |(_, message)| message);
    (output.status.code(), text_of(&output.stdout), first.into())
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
#[cfg_attr(windows, ignore = "its children are a Unix shell's")]
fn a_timeout_loses_no_data_and_no_report() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("timeout_loss");
    fs::create_dir_all(&folder).unwrap();
    let [script, data, coverage, profile] =
        ["script.lua", "data.txt", "lcov.info", "profile.txt"].map(|name| folder.join(name).display().to_string());
    for ending_in in ["while true do end", "child:read('a')", "child:close()", "while true do sink:write('x') end"] {
        let source = format!(
            "local file = assert(io.open(..., 'w'))
            local child, sink = io.popen('exec sleep 3 2>&-'), io.popen('exec sleep 3 >&- 2>&-', 'w')
            file:write('important') io.write('shown') {ending_in}"
        );
        fs::write(&script, source).unwrap();
        let profiling = format!("-jp=vf,{profile}");
        let outcome = perilune(&["--timeout", "0.5s", "--coverage", &coverage, &profiling, &script, &data], None);
        assert_eq!(outcome, ending(1, "shown", "time limit exceeded"), "{ending_in}");
        let [data, coverage, profile] = [&data, &coverage, &profile].map(|path| fs::read_to_string(path).unwrap());
        assert!(data == "important" && coverage.contains("DA:2,1") && !profile.is_empty(), "{ending_in}");
    }
}

/// Enough of them that the C library gives their memory back.
#[test]
#[cfg_attr(windows, ignore = "Windows' C runtime has its own list of streams")]
fn a_timeout_leaves_alone_the_files_that_c_has_closed() {
    let script = "local ffi = require 'ffi'
        ffi.cdef 'int fclose(void *); int open(const char *, int, ...); unsigned sleep(unsigned);'
        local files = {}
        for i = 1, 200 do files[i] = assert(io.open('/dev/null', 'w')) end
        for i = 1, 200 do ffi.C.fclose(files[i]) end
        for i = 1, 100 do ffi.C.open('/dev/null', 1) end
        io.write 'shown' ffi.C.sleep(20)";
    assert_eq!(perilune(&["--timeout", "0.3s", "-e", script], None), ending(1, "shown", "time limit exceeded"));
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no fork")]
fn a_forked_child_keeps_the_deadline() {
    for child in ["while os.clock() < 20 do end", "C.sleep(20)"] {
        let script = format!(
            "local ffi = require 'ffi' local C = ffi.C ffi.cdef 'int fork(void); unsigned sleep(unsigned);'
            if C.fork() == 0 then {child} print('past the deadline') end"
        );
        let (_, output, message) = perilune(&["--timeout", "0.3s", "-e", &script], None);
        assert_eq!((&output[..], &message[..]), ("", "time limit exceeded"), "{child}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no signals")]
fn the_runtimes_threads_take_no_signal() {
    let script = "local ffi = require 'ffi'
        ffi.cdef [[typedef struct { unsigned long bits[16]; } sigset_t;
          int sigaddset(sigset_t *, int); int sigprocmask(int, sigset_t *, sigset_t *); int sigwait(sigset_t *, int *);
          int kill(int, int); int getpid(void); int usleep(unsigned);]]
        local set, got = ffi.new 'sigset_t', ffi.new 'int[1]'
        ffi.C.sigaddset(set, 15) ffi.C.sigprocmask(0, set, nil)
        ffi.C.kill(ffi.C.getpid(), 15) ffi.C.usleep(50000)
        ffi.C.sigwait(set, got) print(got[0])";
    assert_eq!(perilune(&["--timeout", "1h", "-e", script], None), ending(0, "15\n", ""));
}

#[test]
fn a_memory_limit_ends_the_program() {
    let hoarder = "local t = {} while true do t[#t + 1] = {} end";
    assert_eq!(perilune(&["--max-memory", "4M", "-e", hoarder], None), ending(1, "", "not enough memory"));
    assert_eq!(perilune(&["--max-memory=4096k"], Some(hoarder.as_bytes())), ending(1, "", "not enough memory"));
    for (keys, message) in [("1 << 30", "not enough memory"), ("(1 << 30) + 1", "table overflow")] {
        let script = format!("table.create(0, {keys})");
        assert_eq!(perilune(&["--lua55", "--max-memory", "4M", "-e", &script], None), ending(1, "", message));
    }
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

#[test]
fn long_names_do_not_swell_the_traceback_of_a_limit() {
    let script = "local name = ('n'):rep(20000)
        local dive = load(([[local function NAME(depth)
          if depth == 0 then return #('x'):rep(1 << 30) end
          return 1 + (depth % 10 == 0 and coroutine.wrap(NAME)(depth - 1) or NAME(depth - 1))
        end return NAME]]):gsub('NAME', name), '=dive')()
        dive(500)";
    let arguments = ["--max-memory", "8M", "-e", script];
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_perilune")).args(arguments).output().unwrap();
    assert!(text_of(&output.stderr).contains("not enough memory\nstack traceback:"));
    assert!(output.stderr.len() < 100_000, "{} bytes", output.stderr.len());
}

/// Windows' C runtime would crash.
#[test]
fn a_process_without_variables_may_ask_for_a_pipe() {
    assert_eq!(perilune(&["-e", "io.popen 'exit' os.execute 'exit' print(1)"], None), ending(0, "1\n", ""));
}
