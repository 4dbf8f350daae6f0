//! The debugger and compiled code.

use crate::client::Client;
use serde_json::json;

const HAS_JIT: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

const INLINED: &str = "\
local function scale(point, by)
  local scaled = { x = point.x * by }
  if point.x == 300000 then
    scaled.x = scaled.x + 0
  end
  return scaled.x
end
local function weigh(n)
  local point = { x = n }
  local weight = scale(point, 2)
  return weight + 1
end
local total = 0
for i = 1, 300001 do
  total = total + weigh(i)
end
print(total, (require 'jit.stats')() > 0)
";

#[test]
fn a_stop_in_an_inlined_function_has_its_frames_and_locals() {
    let mut client = Client::start("inlined", &["-jdump"], INLINED);
    client.set_breakpoints(json!([{ "line": 4 }]));
    client.launch();
    assert_eq!(client.stopped(), "breakpoint scale:4 < weigh:10 < main chunk:15");
    let listing = std::mem::take(&mut client.output);
    assert!(!HAS_JIT || listing.contains("main.lua:4 (inlined)\n  Exit"), "the call was not inlined:\n{listing}");
    assert_eq!(client.locals(0), "point = {x = 300000}; by = 2; scaled = {x = 600000}");
    assert_eq!(client.locals(1), "n = 300000; point = {x = 300000}");
    assert!(client.locals(2).ends_with("total = 89999999999; i = 300000"));
    client.value("scaled.x = 0");
    client.evaluated(2, "total = 0");
    assert_eq!(client.finish(), 0);
    assert!(client.output.contains(&format!("600004\t{HAS_JIT}\n")), "{}", client.output);
}

#[test]
fn a_breakpoint_reaches_code_that_is_already_compiled() {
    let script = "\
local statistics, running = require 'jit.stats', true
local function step(n)
  local next = n + 1
  return next
end
local n = 0
while running do
  n = step(n)
  if n == 1000000 then print(statistics() > 0) end
end
print('left')
";
    let mut client = Client::start("running", &[], script);
    client.launch();
    client.event("output");
    client.set_breakpoints(json!([{ "line": 4 }]));
    assert_eq!(client.stopped(), "breakpoint step:4 < main chunk:8");
    assert_eq!(client.value("next == n + 1, n >= 1000000"), "true, true");
    client.set_breakpoints(json!([]));
    client.resume("continue");
    client.ask("pause", json!({ "threadId": 1 }));
    assert!(client.stopped().starts_with("pause "));
    let outermost = client.trace(json!(1)).matches(" < ").count();
    client.evaluated(outermost, "running = false");
    assert_eq!(client.finish(), 0);
    assert_eq!(client.output, format!("{HAS_JIT}\nleft\n"));
}

#[test]
fn a_loop_beside_a_breakpoint_and_a_call_that_is_stepped_over_are_compiled() {
    let script = "\
local statistics = require 'jit.stats'
local function spin() local n = 0 for i = 1, 300000 do n = n + i end end
local n = 0
for i = 1, 300000 do n = n + i end
local before = statistics()
spin()
print(before > 0, statistics() > before)
";
    let mut client = Client::start("beside", &[], script);
    client.set_breakpoints(json!([{ "line": 6 }]));
    client.launch();
    client.stopped();
    assert_eq!(client.go("next"), "step main chunk:7");
    assert_eq!(client.finish(), 0);
    assert_eq!(client.output, format!("{HAS_JIT}\t{HAS_JIT}\n"));
}

#[test]
fn a_breakpoint_in_hot_code_misses_no_hit() {
    let script = "\
local function add(a, b)
  return a + b
end
local total = 0
for i = 1, 20000 do
  total = add(total, i)
  for _, n in ipairs { 1, 2 } do
    total = total + n
  end
end
print(total)
";
    for flag in ["-jon", "-jeager"] {
        let mut client = Client::start(&format!("hot{flag}"), &[flag], script);
        client.set_breakpoints(json!([
            { "line": 2, "hitCondition": "20000", "logMessage": "{b}" },
            { "line": 8, "hitCondition": "40000", "logMessage": "{i} {n}" },
        ]));
        client.launch();
        client.event("exited");
        assert_eq!(client.output, "[console: 20000\n][console: 20000 2\n]200070000\n");
    }
}

#[test]
fn a_loop_that_is_only_a_breakpoint_can_be_paused() {
    let mut client = Client::start("empty-loop", &[], "print()\nwhile true do end\n");
    client.set_breakpoints(json!([{ "line": 2, "hitCondition": "1000", "logMessage": "turning" }]));
    client.launch();
    while !client.output.contains("turning") {
        client.event("output");
    }
    client.ask("pause", json!({ "threadId": 1 }));
    assert_eq!(client.stopped(), "pause main chunk:2");
}
