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

#[test]
fn a_named_vararg_has_its_values_with_a_table_or_without() {
    let source = "local function indexed(...all)\n  return all[1]\nend
        local function kept(...all)\n  return all\nend indexed(10, 20) kept(30, 40)";
    let script = write_script("varargs", source);
    let mut command = perilune();
    command.args(["--lua55", "--debug", "main.lua"]).current_dir(script.parent().unwrap()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let look = "c\np all[1] + all.n * 1000 + select(2, ...)\n";
    child.stdin.take().unwrap().write_all(format!("b 2\nb 5\n{look}{look}c\n").as_bytes()).unwrap();
    let said = perilune_testkit::platform::text_of(child.wait_with_output().unwrap().stderr);
    assert!(said.contains("\n2030\n") && said.contains("\n2070\n"), "{said}");
}
