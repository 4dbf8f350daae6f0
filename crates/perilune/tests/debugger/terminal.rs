//! `perilune --debug`, with its commands from a pipe. `terminal.txt` is the dialogue that they have to give.

use crate::client::{perilune, write_script};
use std::io::Write;
use std::process::Stdio;

const SCRIPT: &str = "\
local function area(box)
\tlocal result = box.width * box.height
\treturn result
end
local worker = coroutine.wrap(function()
  coroutine.yield(area { width = 2, height = 3, ['\\27[2J'] = true })
end)
print(worker())
for i = 1, 3 do
  io.write(i)
end
print(area { width = 1 })
";

#[test]
fn a_dialogue() {
    let dialogue = include_str!("terminal.txt");
    let script = write_script("terminal", SCRIPT);
    let mut command = perilune();
    command.args(["--debug", "main.lua"]).current_dir(script.parent().unwrap()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let commands: String = dialogue.split_inclusive('\n').filter_map(|line| line.strip_prefix("(debug) ")).collect();
    child.stdin.take().unwrap().write_all(commands.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let errors = perilune_testkit::platform::text_of(&output.stderr);
    let (said, report) = errors.split_once(env!("CARGO_BIN_EXE_perilune")).unwrap();
    assert_eq!(said, dialogue);
    assert!(report.contains("stack traceback:"));
    assert_eq!((output.status.code(), &*perilune_testkit::platform::text_of(&output.stdout)), (Some(1), "60\n123"));
}
