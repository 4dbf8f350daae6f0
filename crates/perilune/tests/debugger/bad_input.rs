//! Each mistake gets an error that names it, and the session goes on.

use crate::client::{Client, perilune, text};
use serde_json::json;

#[test]
fn malformed_messages() {
    let mut client = Client::start("malformed", &[], "print('ran')\n");
    let cases: [(&[u8], &str); 5] = [
        (b"Content-Length: 3\r\n\r\n{\xFF]", "a message is not JSON"),
        (b"Content-Length: 2\r\n\r\n[]", "a message needs a positive integer 'seq'"),
        (b"Content-Length: -1\r\n\r\n{}", "the Content-Length '-1' is not a number"),
        (b"Content-Length: 99999999999\r\n\r\n", "the Content-Length '99999999999' is not a number"),
        (b"Length: 2\r\n\r\n{}", "a message has no Content-Length header"),
    ];
    for (bytes, complaint) in cases {
        client.write(bytes);
        assert!(text(&client.event("output")["output"]).contains(complaint), "{}", client.output);
        client.ask("threads", json!({}));
    }
    client.write(b"Content-Length: 10\r\n\r\n{\"seq\":99}");
    assert!(text(&client.response(99)["message"]).contains("'command'"));
    assert_eq!(client.refusal("stepBack", json!({})), "the request 'stepBack' is not supported");
    assert_eq!(client.refusal("next", json!({ "threadId": 1 })), "the program is not stopped");
    assert!(client.refusal("setExceptionBreakpoints", json!({ "filters": ["some"] })).contains("'some'"));
    assert!(client.refusal("attach", json!({})).contains("socket"));
    for (arguments, complaint) in [
        (json!({}), "bad arguments to 'launch': missing field `program`"),
        (json!({ "program": "absent.lua" }), "cannot use the program absent.lua: No such file or directory"),
        (
            json!({ "program": "." }),
            if cfg!(windows) {
                "cannot use the program .: Permission denied"
            } else {
                "cannot use the program .: is a directory"
            },
        ),
        (
            json!({ "program": client.script, "cwd": "absent" }),
            "cannot use the folder absent: No such file or directory",
        ),
        (json!({ "program": client.script, "env": { "a=b": "" } }), "cannot set the environment variable \"a=b\""),
    ] {
        assert_eq!(client.refusal("launch", arguments), complaint);
    }
    client.launch();
    client.event("exited");
    assert!(client.output.ends_with("]ran\n"));
}

#[test]
fn breakpoints_in_no_code_and_bad_requests_at_a_stop() {
    let mut client = Client::start("misplaced", &[], "local t = {}\nprint('ran')\n-- the end\n");
    let answers = client.set_breakpoints(json!([
        { "line": 3 }, { "line": 0 }, { "line": 1, "condition": "t ==" }, { "line": 1, "hitCondition": "often" }, { "line": 2 },
    ]));
    let complaints = ["no code at line 3", "no code at line 0", "unexpected symbol near <eof>", "'often'"];
    for (index, complaint) in complaints.iter().enumerate() {
        assert!(
            answers[index]["verified"] == false && text(&answers[index]["message"]).contains(complaint),
            "{answers}"
        );
    }
    std::fs::write(client.script.with_file_name("broken.lua"), "x = = 1").unwrap();
    for (name, complaint) in
        [("absent.lua", "No such file"), ("broken.lua", "broken.lua:1:"), ("", "not a regular file")]
    {
        let asked = json!({ "source": { "path": client.script.with_file_name(name) }, "lines": [1] });
        assert!(text(&client.ask("setBreakpoints", asked)["breakpoints"][0]["message"]).contains(complaint));
    }
    client.launch();
    assert_eq!(client.stopped(), "breakpoint main chunk:2");
    let (frame, locals) = (client.frame(0), client.scope(0, "Locals"));
    for (command, arguments, complaint) in [
        ("stackTrace", json!({ "threadId": 9 }), "there is no thread 9"),
        ("next", json!({ "threadId": 9 }), "there is no thread 9"),
        ("scopes", json!({ "frameId": "top" }), "bad arguments to 'scopes'"),
        ("scopes", json!({ "frameId": locals }), "there is no frame"),
        ("variables", json!({ "variablesReference": 0 }), "no variables with the reference 0"),
        ("setVariable", json!({ "variablesReference": locals, "name": "u", "value": "1" }), "no variable 'u'"),
        ("evaluate", json!({ "expression": "1 +" }), "unexpected symbol near <eof>"),
        ("evaluate", json!({ "expression": "t.a.b", "frameId": frame }), "attempt to index a nil value (field 'a')"),
        ("evaluate", json!({ "expression": "coroutine.yield()" }), "attempt to yield"),
        ("exceptionInfo", json!({ "threadId": 1 }), "has not stopped on an error"),
        ("source", json!({ "sourceReference": 4 }), "no source with the reference 4"),
    ] {
        let message = client.refusal(command, arguments);
        assert!(message.contains(complaint), "{message}");
    }
    let endless = client.send("evaluate", json!({ "expression": "print() while true do pcall(math.random) end" }));
    client.event("output");
    client.ask("cancel", json!({ "requestId": endless }));
    assert_eq!(client.response(endless)["message"], "interrupted");
    assert_eq!((client.value("#t"), client.finish(), client.output.as_str()), ("0".into(), json!(0), "\nran\n"));
}

#[test]
fn command_lines() {
    for (arguments, complaint) in [
        (&["--debug"][..], "'--debug' needs a script"),
        (&["--dap", "main.lua"], "'--dap' takes no script"),
        (&["--sandbox", "--dap"], "a sandbox cannot be debugged"),
        (&["--sandbox", "--debug", "main.lua"], "a sandbox cannot be debugged"),
        (&["--debug", "absent.lua"], "cannot open absent.lua"),
    ] {
        let output = perilune().args(arguments).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(complaint) && output.status.code() == Some(1));
    }
}
