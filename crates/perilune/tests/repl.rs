//! The REPL and uncaught errors, on a pipe and on a terminal, and the texts that describe the program.

// Windows has no pseudo-terminal of this kind. `.ci/windows` types at its console.
#![cfg(unix)]

use perilune_testkit::{Mode, Runtime, repository};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{ptr, thread};

fn perilune() -> Command {
    Runtime::perilune(env!("CARGO_BIN_EXE_perilune").as_ref(), Mode::On).command()
}

/// The expected text is from 5.4.8, built with readline.
#[test]
fn a_pipe_gets_what_lua_gives() {
    let mut child =
        perilune().arg("-i").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let input = "x =\n1\n=x, nil\n\nx x\nerror({})\n_PROMPT = 7\nprint = nil\nx\nif x then";
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let (_, answers) = str::from_utf8(&output.stdout).unwrap().split_once("PUC-Rio\n").unwrap();
    let expected = "> x =\n>> 1\n> =x, nil\n1\tnil\n> \n> x x\n\
        > error({})\n> _PROMPT = 7\n7print = nil\n7x\n7if x then\n>> 7\n";
    assert_eq!(answers, expected);
    let errors = "stdin:1: syntax error near 'x'\n(error object is a table value)\nstack traceback:\n\
        \t[C]: in function 'error'\n\tstdin:1: in main chunk\n\t[C]: in ?\n\
        error calling 'print' (attempt to call a nil value)\nstdin:1: 'end' expected near <eof>\n";
    assert_eq!(str::from_utf8(&output.stderr).unwrap(), errors);
    assert!(output.status.success());
}

struct Terminal {
    child: Child,
    keyboard: File,
    screen: Receiver<u8>,
}

impl Terminal {
    fn open(history: &str) -> Terminal {
        Terminal::running(|command| command.env("PERILUNE_HISTORY", history))
    }

    /// It has no colour, unless `prepare` allows that.
    fn running(prepare: impl FnOnce(&mut Command) -> &mut Command) -> Terminal {
        let (mut master, mut slave) = (0, 0);
        let mut size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the call fills in two descriptors, which nothing else owns.
        let (keyboard, slave) = unsafe {
            assert_eq!(libc::openpty(&mut master, &mut slave, ptr::null_mut(), ptr::null_mut(), &raw mut size), 0);
            (File::from_raw_fd(master), OwnedFd::from_raw_fd(slave))
        };
        let mut command = perilune();
        prepare(command.env("TERM", "xterm").env("NO_COLOR", "1").env("PERILUNE_HISTORY", ""));
        let child = command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave).spawn();
        let (mut output, (sender, screen)) = (keyboard.try_clone().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut byte = [0];
            while output.read_exact(&mut byte).is_ok() && sender.send(byte[0]).is_ok() {}
        });
        Terminal { child: child.unwrap(), keyboard, screen }
    }

    fn expect(&mut self, text: &str) {
        let mut shown = Vec::new();
        while !shown.ends_with(text.as_bytes()) {
            let byte = self.screen.recv_timeout(Duration::from_secs(60));
            shown.push(byte.unwrap_or_else(|_| panic!("no {text:?} in {}", shown.escape_ascii())));
            // The editor asks where the cursor is.
            if shown.ends_with(b"\x1b[6n") {
                self.keyboard.write_all(b"\x1b[1;1R").unwrap();
            }
        }
    }

    /// Types at the next prompt.
    fn enter(&mut self, keys: &str) {
        self.expect("> ");
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    /// Enters each text, and waits for the whole lines of its answer.
    fn converse(&mut self, exchanges: &[(&str, &str)]) {
        for (entry, answer) in exchanges {
            self.enter(&format!("{entry}\r"));
            self.expect(&format!("\n{answer}{}", if answer.is_empty() { "" } else { "\n" }).replace('\n', "\r\n"));
        }
    }

    /// All that is shown until the program ends.
    fn rest(self) -> String {
        let bytes = std::iter::from_fn(|| self.screen.recv_timeout(Duration::from_secs(60)).ok());
        String::from_utf8(bytes.collect()).unwrap().replace("\r\n", "\n")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn a_terminal_has_completion_history_and_entries_of_several_lines() {
    let history = concat!(env!("CARGO_TARGET_TMPDIR"), "/history");
    _ = fs::remove_file(history);
    let mut terminal = Terminal::open(history);
    terminal.enter("stri\t.reve\t('abc'):upper()\r");
    terminal.expect("\"CBA\"\r\n");
    terminal.enter(
        "object = setmetatable({sole = 1}, {__index = {solve = function() return 6 * 7 end}}) return 'a'..'b'\r",
    );
    terminal.expect("\"ab\"\r\n");
    terminal.enter("obj\t:so\t()\r");
    terminal.expect("42\r\n");
    terminal.enter("for i = 1, 2 do\rprint(i * 111)\rend\r");
    terminal.expect("111\r\n222\r\n");
    terminal.enter("\x04");
    assert!(terminal.child.wait().unwrap().success());

    // In a new process: recall the loop, go up to its middle line, and change the last digit there.
    let mut terminal = Terminal::open(history);
    terminal.enter("\x10\x1b[A\x05\x7f\x7f3)\x1b[B\x05\r");
    terminal.expect("113\r\n226\r\n");
}

/// A folder with these files in it.
fn folder(name: &str, files: &[(&str, &[u8])]) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(name);
    for (file, contents) in files {
        fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
        fs::write(folder.join(file), contents).unwrap();
    }
    folder
}

#[test]
fn a_pipe_shows_no_contents_and_keeps_no_locals() {
    let mut child = perilune().arg("-i").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"local x = 1\nx, 'text', {1}\n").unwrap();
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(output.contains("\nnil\ttext\ttable: 0x"), "{output}");
}

#[test]
fn a_terminal_shows_the_contents_of_tables_within_bounds() {
    let mut terminal = Terminal::running(|command| command.env("PERILUNE_GC", "stress"));
    terminal.converse(&[
        ("t = {1, b = {}, a = '\\27\\255é', [true] = 0.5} t.t = t", ""),
        ("t", r#"{ 1, a = "\x1B\xFFé", b = {}, t = <cycle>, [true] = 0.5 }"#),
        ("{{{{{{{}}}}}}}", "{ { { { { {...} } } } } }"),
        ("setmetatable({x = 1}, {__name = 'Point', __index = error, __pairs = error})", "Point { x = 1 }"),
        ("{setmetatable({1}, {__tostring = error})}", "{ { 1 } }"),
        ("function wipe() t[2] = nil collectgarbage() return 'wiped' end", ""),
        ("t = {setmetatable({}, {__tostring = wipe}), {'still' .. #t}} return t", r#"{ wiped, { "still1" } }"#),
        ("t = {k = 1} for i = 1, 1000 do t[i] = i end return t", "  k = 1,\n  ... 901 more,\n}"),
    ]);
}

#[test]
fn a_terminal_keeps_locals_as_the_same_variables() {
    for options in [&["-jeager"][..], &["--luajit"]] {
        Terminal::running(|command| command.args(options)).converse(&[
            ("local count = 0; local function add() count = count + 1 return count end -- note", ""),
            ("function get() return count end for _ = 1, 1000 do get() end", ""),
            ("count = 40", ""),
            ("add(), get(), cou\t", "41\t41\t41"),
            ("local count = 'new' return count, add()", "\"new\"\t42"),
            ("count", "\"new\""),
            ("do local inner = 1 end", ""),
            ("inner, rawget(_G, 'count')", "nil\tnil"),
            ("goto done; local skipped ::done::", ""),
            ("debug.getinfo(1, 'S').what, debug.getinfo(1, 'l').currentline", "\"main\"\t1"),
        ]);
    }
    Terminal::running(|command| command.arg("--lua55")).converse(&[
        ("local hidden = 5", ""),
        ("global hidden = 7", ""),
        ("hidden, _ENV.hidden", "7\t7"),
        ("local kept = 5", ""),
        ("global none; local more = kept + 1; return kept, more", "5\t6"),
        ("global none; if kept then\rreturn more end", "6"),
        ("global none; return unknown", "stdin:1: variable 'unknown' not declared"),
    ]);
    Terminal::running(|command| command).converse(&[
        ("local folded <const>, fixed <const> = {}, 7", ""),
        ("local global = 2", ""),
        ("global", "2"),
        ("folded, fixed * 6", "{}\t42"),
        ("fixed = 1", "stdin:1: attempt to assign to const variable 'fixed'"),
        ("folded = 1", "stdin:1: attempt to assign to const variable 'folded'"),
    ]);
}

#[test]
fn a_terminal_completes_modules() {
    let files: [(_, &[u8]); 3] =
        [("lunar/tools/text.lua", b"return 1"), ("lunar/phase/init.lua", b"return 2"), ("lunacy/notes.txt", b"")];
    let folder = folder("modules", &files);
    Terminal::running(|command| command.current_dir(folder)).converse(&[
        ("(require 'luna\tt\t\t')", "1"),
        ("(require(\"lunar.p\t\"))", "2"),
        ("type(require 'table.nk\t')", "\"function\""),
    ]);
}

#[test]
fn colour_is_for_a_terminal_that_does_not_refuse_it() {
    let mut terminal = Terminal::running(|command| command.env("NO_COLOR", ""));
    terminal.enter("return {'a'}\r");
    terminal.expect("\x1b[35mreturn\x1b[0m");
    terminal.expect("\n{ \x1b[32m\"a\"\x1b[0m }\r\n");
    for (variable, value, has_colour) in [("NO_COLOR", "", true), ("NO_COLOR", "1", false), ("TERM", "dumb", false)] {
        let terminal = Terminal::running(|it| it.env_remove("NO_COLOR").env(variable, value).arg("-eerror{1}"));
        assert_eq!(terminal.rest().contains('\x1b'), has_colour, "{variable}={value}");
    }
}

/// The lines that a terminal gets for a failing script, and that a pipe does not.
fn notes(name: &str, options: &[&str], script: &[u8]) -> String {
    let folder = folder(name, &[("main.lua", script), ("other.lua", b"return 1 +\n+"), ("helper.lua", b"")]);
    let piped = perilune().args(options).arg("main.lua").current_dir(&folder).output().unwrap().stderr;
    let shown = Terminal::running(|command| command.args(options).arg("main.lua").current_dir(folder)).rest();
    let (notes, rest): (Vec<_>, Vec<_>) = shown.lines().partition(|line| line.starts_with("  "));
    // LuaJIT's tracebacks end in an address.
    let first_lines = |text: &str| text.split(": at 0x").next().unwrap().trim_end().to_owned();
    assert_eq!(first_lines(&rest.join("\n")), first_lines(str::from_utf8(&piped).unwrap()));
    notes.iter().map(|note| note.trim()).collect::<Vec<_>>().join("\n")
}

#[test]
fn an_error_on_a_terminal_shows_its_line_and_its_table() {
    for (script, expected) in [
        (&b"\xEF\xBB\xBF#!/bin/lua\r\n\r\n\terror('x') -- \x1b[2J\xff\r\n"[..], r"3 | error('x') -- \x1B[2J\xFF"),
        (b"local function f() error('x', 2) end\nf()", "2 | f()"),
        (b"\nerror{code = 7}", "main.lua:2 | error{code = 7}\n{ code = 7 }"),
        (b"x = 1\nx = = 2", "2 | x = = 2"),
        (b"require 'other'", "2 | +"),
        (b"load('local a\\nerror(\"x\")')()", "2 | error(\"x\")"),
        (b"coroutine.wrap(function()\nerror('x')\nend)()", "2 | error('x')"),
        (b"local function f() return 1 + f() end f()", "1 | local function f() return 1 + f() end f()"),
        (b"error('/dev/zero:1: x', 0)", ""),
    ] {
        assert_eq!(notes("lines", &[], script), expected);
    }
    assert_eq!(notes("lines", &["--sandbox"], b"error('other.lua:1: x', 0)"), "");
    assert_eq!(notes("lines", &["--sandbox"], b"error('x')"), "1 | error('x')");
}

#[test]
fn an_error_on_a_terminal_suggests_a_near_name() {
    for (script, expected) in [
        ("prnit(1)", Some("print")),
        ("string.fromat('%d', 1)", Some("format")),
        ("local t = {a = {count = 1}} return t.a.Count + 1", Some("count")),
        ("local function f() return setmetatable({}, {__index = {close = f}}) end f():clsoe()", Some("close")),
        ("local function helper() end\nlocal function f()\nhelpr()\nend\nf()", Some("helper")),
        ("local items = {}\nfor _ in ipairs(itmes) do\nprint()\nend", Some("items")),
        ("local limit = 1 return 0 < limti", Some("limit")),
        ("coroutine.wrap(function() pritn() end)()", Some("print")),
        ("require 'hepler'", Some("helper")),
        ("do local value end valeu()", None),
        ("nothing_like_it()", None),
        ("local t = {x = 1} t.y()", None),
    ] {
        for options in [&["-jeager"][..], &["--luajit"]] {
            let notes = notes("names", options, script.as_bytes());
            let meant = notes.split_once("did you mean '").map(|(_, name)| name.trim_end_matches("'?"));
            assert_eq!(meant, expected, "{options:?} {script}");
        }
    }
}

#[test]
fn the_manuals_describe_every_option_in_the_help() {
    let help = String::from_utf8(perilune().arg("--help").output().unwrap().stdout).unwrap();
    let options: Vec<_> = help
        .lines()
        .filter(|line| line.starts_with("  -"))
        .flat_map(|line| line[..21].split([' ', ',', '[']))
        .filter(|word| word.starts_with('-'))
        .collect();
    assert!(options.contains(&"--coverage"));
    for page in ["docs/cli.md", "docs/perilune.1"] {
        let text = fs::read_to_string(repository().join(page)).unwrap().replace("\\-", "-");
        options.iter().for_each(|option| assert!(text.contains(option), "{page} lacks {option}"));
    }
    let version = perilune().args(["--version", "-e", "error()"]).output().unwrap();
    assert!(
        version.status.success() && version.stdout.starts_with(b"Perilune ") && version.stdout.ends_with(b"PUC-Rio\n")
    );
}
