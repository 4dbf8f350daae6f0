//! The REPL, on a pipe and on a terminal, and the texts that describe the program.

use perilune_testkit::{Mode, Runtime, repository};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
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
        let (mut master, mut slave) = (0, 0);
        let size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the call fills in two descriptors, which nothing else owns.
        let (keyboard, slave) = unsafe {
            assert_eq!(libc::openpty(&mut master, &mut slave, ptr::null_mut(), ptr::null(), &size), 0);
            (File::from_raw_fd(master), OwnedFd::from_raw_fd(slave))
        };
        let mut command = perilune();
        command.env("TERM", "xterm").env("PERILUNE_HISTORY", history);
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
    terminal.expect("CBA\r\n");
    terminal.enter(
        "object = setmetatable({sole = 1}, {__index = {solve = function() return 6 * 7 end}}) return 'a'..'b'\r",
    );
    terminal.expect("ab\r\n");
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
