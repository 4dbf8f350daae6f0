//! Programs that `perilune --dap` launches.

use crate::client::{Client, text};
use serde_json::json;
use std::fs;

const TOUR: &str = "\
local function double(n)
  local twice = n * 2
  return twice
end
local squares = coroutine.wrap(function(first)
  for n = first, 3 do
    coroutine.yield(n * n)
  end
end)
local total = double(4)
total = total + squares(2)
total = total + squares()
print(total)
";

#[test]
fn a_session_has_a_breakpoint_steps_a_coroutine_and_a_changed_variable() {
    let body = "function <main.lua:5>";
    for (name, flags) in [
        ("on", &[][..]),
        ("off", &["-joff"]),
        ("eager", &["-jeager"]),
        ("luajit", &["--luajit"]),
        ("lua55", &["--lua55"]),
    ] {
        let mut client = Client::start(&format!("tour-{name}"), flags, TOUR);
        assert_eq!(client.set_breakpoints(json!([{ "line": 10 }]))[0]["verified"], true);
        client.ask("launch", json!({ "program": "main.lua", "cwd": client.script.parent() }));
        client.ask("configurationDone", json!({}));
        assert_eq!(client.stopped(), "breakpoint main chunk:10");
        assert_eq!(client.frames(json!(1))[0]["source"]["path"], json!(client.script));
        assert_eq!(client.go("stepIn"), "step double:2 < main chunk:10");
        assert_eq!(client.go("next"), "step double:3 < main chunk:10");
        assert_eq!(client.locals(0), "n = 4; twice = 8");
        let locals = client.scope(0, "Locals");
        assert_eq!(client.set(&locals, "twice", "n * 25"), "100");
        assert_eq!(client.go("stepOut"), "step main chunk:11");
        assert_eq!(client.go("stepIn"), format!("step {body}:6"));
        let threads = client.ask("threads", json!({}))["threads"].clone();
        assert_eq!(threads, json!([{ "id": 1, "name": "main" }, { "id": 2, "name": "coroutine 2 (running)" }]));
        assert_eq!(client.trace(json!(1)), "main chunk:11");
        assert_eq!(client.go("next"), format!("step {body}:7"));
        assert_eq!(client.go("next"), format!("step {body}:6"));
        assert_eq!(client.trace(json!(1)), "main chunk:12");
        assert_eq!(client.go("stepOut"), "step main chunk:12");
        assert_eq!(client.trace(json!(2)), format!("{body}:7"));
        assert_eq!(client.finish(), 0);
        assert_eq!(client.output, "113\n");
        client.event("terminated");
        client.ask("disconnect", json!({}));
        assert!(client.adapter.as_mut().unwrap().wait().unwrap().success());
    }
}

#[test]
fn conditions_counts_and_logs() {
    let script = "for i = 1, 6 do\n  io.write(i)\n  local t = {i}\n  t = nil\n  t = i\nend\n";
    let mut client = Client::start("conditions", &[], script);
    client.set_breakpoints(json!([
        { "line": 2, "condition": "i == 2" },
        { "line": 3, "hitCondition": "% 5" },
        { "line": 4, "logMessage": "{t} {#{1, 2}} {'a'} {t.x.y} {", "condition": "i == 3" },
        { "line": 5, "condition": "i == 6 and t.x" },
    ]));
    client.launch();
    assert_eq!((client.stopped(), client.value("i")), ("breakpoint main chunk:2".into(), "2".into()));
    assert_eq!((client.go("continue"), client.value("i")), ("breakpoint main chunk:3".into(), "5".into()));
    assert_eq!(client.output, "123[console: {3} 2 a <(evaluated):1: attempt to index a nil value (field 'x')> {\n]45");
    assert_eq!(client.go("continue"), "breakpoint main chunk:5");
    assert!(client.output.contains("the condition of breakpoint 4 has failed"));
    assert_eq!(client.finish(), 0);
}

#[test]
fn a_statement_of_several_lines_stops_once_and_a_loop_on_one_line_each_turn() {
    let script = "math.max(\n  1,\n  2)\nlocal n = 0\nwhile n < 2 do n = n + 1 end\n";
    let mut client = Client::start("lines", &[], script);
    client.set_breakpoints(json!([{ "line": 1, "logMessage": "call" }, { "line": 5, "logMessage": "{n}" }]));
    client.launch();
    client.event("exited");
    assert_eq!(client.output, "[console: call\n][console: 0\n][console: 1\n][console: 2\n]");
}

const FAILING: &str = "\
local function fail(code)
  error({ code = code })
end
pcall(fail, 1)
coroutine.resume(coroutine.create(fail), 2)
load('syntax error')
coroutine.wrap(function() local n = 3; fail(n) end)()
";

#[test]
fn errors_stop_where_they_are_raised() {
    for (filter, codes) in [("uncaught", &["3"][..]), ("all", &["1", "2", "3"])] {
        let mut client = Client::start(&format!("errors-{filter}"), &[], FAILING);
        client.ask("setExceptionBreakpoints", json!({ "filters": [filter] }));
        client.launch();
        for code in codes {
            assert!(client.stopped().contains(":2"));
            assert_eq!(client.locals(0), format!("code = {code}; (error) = {{code = {code}}}"));
            let mode = client.ask("exceptionInfo", json!({ "threadId": 1 }))["breakMode"].clone();
            assert_eq!(mode, if *code == "3" { "unhandled" } else { "always" });
            client.value("pcall(error, 'another'), collectgarbage()");
            client.resume("continue");
        }
        assert_eq!(client.event("exited")["exitCode"], 1);
        assert!(client.output.starts_with("[stderr: "), "{}", client.output);
    }
}

#[test]
fn a_stack_overflow_can_be_looked_at() {
    let mut client = Client::start("overflow", &[], "local function down(n)\n  return 1 + down(n + 1)\nend\ndown(1)\n");
    client.ask("setExceptionBreakpoints", json!({ "filters": ["uncaught"] }));
    client.launch();
    client.stop = client.event("stopped");
    let trace = client.ask("stackTrace", json!({ "threadId": 1, "startFrame": 1, "levels": 2 }));
    assert!(trace["totalFrames"].as_u64().unwrap() > 100_000 && trace["stackFrames"].as_array().unwrap().len() == 2);
    let asked = json!({ "expression": "n > 100000", "frameId": trace["stackFrames"][0]["id"] });
    assert_eq!(client.ask("evaluate", asked)["result"], "true");
    assert_eq!(client.finish(), 1);
    assert!(client.output.contains("stack overflow"));
}

#[test]
fn scopes_tables_and_evaluation() {
    let script = "\
local limit, big = 3, {}
for i = 1, 1200 do big[i] = i end
local function visit(_ENV, x, ...)
  local x = setmetatable({ 'a\\n\\255', [2.5] = true, ['a b'] = {}, z = { 1 } }, { __index = error })
  x.self = x
  return limit, x[1], ...
end
print(visit({ setmetatable = setmetatable, error = error, secret = 7 }, 1, 'p', 'q'))
print(rawget(_G, 'made'), #big)
";
    let mut client = Client::start("values", &[], script);
    client.set_breakpoints(json!([{ "line": 6 }]));
    client.launch();
    client.stopped();
    let names = |rows: Vec<serde_json::Value>| rows.iter().map(|row| text(&row["name"])).collect::<Vec<_>>();
    let [locals, upvalues, globals] = ["Locals", "Upvalues", "Globals"].map(|name| client.scope(0, name));
    let rows = client.variables(json!({ "variablesReference": locals }));
    assert_eq!(names(rows.clone()), ["_ENV", "x (shadowed 1)", "x", "..."]);
    assert_eq!(client.listing(&rows[3]["variablesReference"]), r#"[1] = "p"; [2] = "q""#);
    let table = &rows[2]["variablesReference"];
    let fields = client.variables(json!({ "variablesReference": table }));
    assert_eq!(fields[0]["value"], r#""a\n\xFF""#);
    assert_eq!(names(fields), ["[1]", "[2.5]", r#"["a b"]"#, "self", "z", "(metatable)"]);
    assert!(client.listing(&globals).contains("secret = 7"));
    assert_eq!(client.value("secret, limit + #x, ..."), r#"7, 4, "p", "q""#);

    client.set(table, "[1]", "'set'");
    client.set(&upvalues, "limit", "limit * 2");
    client.set(&rows[3]["variablesReference"], "[2]", "false");
    client.value("limit = limit + 1");
    let outer = client.frame(1);
    client.ask("setExpression", json!({ "expression": "made", "value": "#big", "frameId": outer }));

    let big = client.evaluated(1, "big");
    assert_eq!((&big["result"], &big["indexedVariables"]), (&json!("{1, 2, 3, 4, 5, 6, ...}"), &json!(1200)));
    let page =
        json!({ "variablesReference": big["variablesReference"], "filter": "indexed", "start": 1198, "count": 9 });
    assert_eq!(names(client.variables(page)), ["[1199]", "[1200]"]);
    let more = client.variables(json!({ "variablesReference": big["variablesReference"] })).pop().unwrap();
    assert_eq!(more["value"], "700 more");
    assert!(client.listing(&more["variablesReference"]).starts_with("[501] = 501; "));
    let fresh = client.evaluated(1, "{ ('x'):rep(3) }")["variablesReference"].clone();
    client.evaluated(1, "collectgarbage()");
    assert_eq!(client.listing(&fresh), r#"[1] = "xxx""#);
    assert_eq!(client.finish(), 0);
    assert_eq!(client.output, "7\tset\tp\tfalse\n1200\t1200\n");
}

#[test]
fn a_coroutine_that_an_evaluation_has_ended_has_no_variables() {
    let script = "local co = coroutine.create(function(x) coroutine.yield() end)\ncoroutine.resume(co, 1)\nprint()\n";
    let mut client = Client::start("ended-frame", &[], script);
    client.set_breakpoints(json!([{ "line": 3 }]));
    client.launch();
    client.stopped();
    let frame = client.frames(json!(2))[0]["id"].clone();
    let locals = client.ask("scopes", json!({ "frameId": frame }))["scopes"][0]["variablesReference"].clone();
    assert_eq!(client.listing(&locals), "x = 1");
    client.value("coroutine.close(co); co = nil; collectgarbage()");
    assert_eq!(client.listing(&locals), "");
    assert_eq!(client.finish(), 0);
}

#[test]
#[cfg_attr(windows, ignore = "its child is a Unix shell's")]
fn the_scripts_streams_are_apart_from_the_protocol() {
    let script = r#"
io.write('Content-Length: 2\r\n\r\n{}', '\xC3') io.flush()
io.write('\xA9\xFF\n')
print(io.read('a'), os.getenv('GIVEN'), ...)
os.execute('cat; echo child')
io.stderr:write('problem')
os.exit(7)"#;
    let mut client = Client::start("streams", &[], script);
    fs::write(client.script.with_file_name("input"), "typed").unwrap();
    let (cwd, env) = (client.script.parent().unwrap().to_owned(), json!({ "GIVEN": "yes" }));
    client.ask(
        "launch",
        json!({ "program": "main.lua", "args": ["-x", "a b"], "cwd": cwd, "env": env, "stdin": "input" }),
    );
    client.ask("configurationDone", json!({}));
    assert_eq!(client.event("exited")["exitCode"], 7);
    let output = client.output.replace("[stderr: problem]", "");
    assert!(output != client.output);
    assert_eq!(output, "Content-Length: 2\r\n\r\n{}é\u{FFFD}\ntyped\tyes\t-x\ta b\nchild\n");
}

#[test]
#[cfg_attr(windows, ignore = "few users of Windows may make a link")]
fn modules_links_and_strings_are_sources() {
    let script = "print(io.read('a') == '')\nload('local f = ...\\nf()')(require 'é m')\n";
    let mut client = Client::start("sources", &[], script);
    let (folder, link) = (client.script.with_file_name(""), client.script.with_file_name("link.lua"));
    fs::write(folder.join("é m.lua"), "\u{FEFF}return function()\r\n  -- nothing\r\n  return 1\r\nend\r\n").unwrap();
    perilune_os::files::make_alias("é m.lua".as_ref(), &link).unwrap();
    let set = client.ask("setBreakpoints", json!({ "source": { "path": link }, "breakpoints": [{ "line": 2 }] }));
    assert_eq!(set["breakpoints"][0]["message"], "no code at line 2: moved to line 3");
    client.ask("launch", json!({ "program": "main.lua", "cwd": folder, "stopOnEntry": true }));
    client.ask("configurationDone", json!({}));
    assert_eq!(client.stopped(), "entry main chunk:1");
    assert_eq!(client.go("continue"), "breakpoint f:3 < main chunk:2 < main chunk:2");
    let frames = client.frames(json!(1));
    assert_eq!(frames[0]["source"]["path"], json!(link));
    let reference = &frames[1]["source"]["sourceReference"];
    assert_eq!(client.ask("source", json!({ "sourceReference": reference }))["content"], "local f = ...\nf()");
    assert_eq!((client.finish(), client.output.as_str()), (json!(0), "true\n"));
}

#[test]
fn a_scripts_own_hook_sees_the_same_events() {
    let script = "\
local events = {}
debug.sethook(function(event, line) events[#events + 1] = line or event end, 'crl', 7)
local function add(a, b)
  return a + b
end
for i = 1, 3 do
  add(i, add(1, 2))
end
debug.sethook()
print(table.concat(events, ' '))
";
    let mut client = Client::start("hooks", &[], script);
    client.set_breakpoints(json!([{ "line": 4, "condition": "a == 2" }, { "line": 7, "condition": "add(i, 0) == 3" }]));
    client.launch();
    assert_eq!(client.stopped(), "breakpoint add:4 < main chunk:7");
    assert_eq!(client.go("next"), "step main chunk:6");
    assert_eq!(client.go("next"), "breakpoint main chunk:7");
    assert_eq!(client.value("add(1, 1)"), "2");
    assert_eq!(client.finish(), 0);
    let plain = crate::client::perilune().arg(&client.script).output().unwrap().stdout;
    assert!(plain.len() > 100);
    assert_eq!(client.output, perilune_testkit::platform::text_of(plain));
}

#[test]
fn a_blocked_program_still_answers_and_can_be_ended() {
    let mut client = Client::start("blocked", &[], "print('waiting')\nos.execute('sleep 600')\n");
    client.launch();
    client.event("output");
    assert_eq!(client.ask("threads", json!({}))["threads"][0]["name"], "main");
    assert_eq!(client.set_breakpoints(json!([{ "line": 1 }]))[0]["verified"], true);
    client.ask("disconnect", json!({}));
    assert!(client.adapter.as_mut().unwrap().wait().unwrap().success());
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no signals")]
fn a_crash_and_a_lost_client_end_the_session() {
    let mut client = Client::start("crash", &[], "print('before')\nos.execute('kill -KILL $PPID')\n");
    client.launch();
    assert_eq!(client.event("exited")["exitCode"], 137);
    assert_eq!(client.output, "before\n[important: the program was ended by signal 9\n]");
    assert_eq!(client.refusal("pause", json!({ "threadId": 1 })), "the program has ended");

    let mut client = Client::start("lost", &[], "while true do end\n");
    client.launch();
    client.close_input();
    assert!(client.adapter.as_mut().unwrap().wait().unwrap().success());
}
