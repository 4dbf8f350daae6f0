//! A Rust host's socket.

use crate::client::{Client, write_script};
use perilune::Lua;
use perilune_os::debugging::Connection;
use serde_json::json;
#[cfg(unix)]
use std::os::unix::{fs::PermissionsExt, net::UnixListener};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process, thread};

/// A socket's path must be short.
fn socket_path(test: &str) -> PathBuf {
    env::temp_dir().join(format!("perilune-{test}-{}.sock", process::id()))
}

fn connect(socket: &Path, script: &Path) -> Client {
    let stream = Connection::connect(socket).unwrap();
    Client::new(script, stream.try_clone().unwrap(), stream)
}

#[test]
fn clients_attach_one_after_another_to_an_idle_host() {
    let text = "return function(price)\n  local tax = price // 10\n  return price + tax\nend\n";
    let (script, socket, lua) = (write_script("socket", text), socket_path("attach"), Lua::new());
    let taxed: perilune::Function = lua.load(text).set_name(format!("@{}", script.display())).eval().unwrap();
    (0..50_000).for_each(|_| assert_eq!(taxed.call::<i64>(100).unwrap(), 110));
    let server = lua.listen_for_debugger(&socket).unwrap();
    #[cfg(unix)]
    assert_eq!(std::fs::metadata(&socket).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!server.wait_for_client(Duration::ZERO));

    let mut client = connect(&socket, &script);
    client.initialize();
    assert!(client.refusal("launch", json!({ "program": script })).contains("use 'attach'"));
    client.ask("attach", json!({}));
    client.set_breakpoints(json!([{ "line": 3 }]));
    client.ask("setExceptionBreakpoints", json!({ "filters": ["uncaught"] }));
    client.ask("configurationDone", json!({}));
    assert!(server.wait_for_client(None));
    assert_eq!(connect(&socket, &script).refusal("initialize", json!({})), "another client is attached");

    thread::scope(|scope| {
        let host =
            scope.spawn(|| (taxed.call::<i64>(()).is_err(), [100, 200, 300].map(|it| taxed.call::<i64>(it).unwrap())));
        assert!(client.stopped().starts_with("exception "));
        assert!(client.go("continue").starts_with("breakpoint "));
        assert_eq!(client.locals(0), "price = 100; tax = 10");
        client.value("tax = 0");
        client.go("continue");
        // Leaving at a stop lets the script go on, with no breakpoints.
        client.ask("disconnect", json!({}));
        assert_eq!(host.join().unwrap(), (true, [100, 220, 330]));
    });

    let mut next = connect(&socket, &script);
    next.initialize();
    drop(server);
    next.event("terminated");
    assert!(!socket.exists() && Connection::connect(&socket).is_err());
    drop(lua.listen_for_debugger(&socket).unwrap());
}

#[test]
fn what_is_refused() {
    let (socket, lua) = (socket_path("refused"), Lua::new());
    let refusal = |lua: &Lua| lua.listen_for_debugger(&socket).unwrap_err().to_string();
    assert!(refusal(&Lua::sandboxed()).ends_with("a sandbox cannot be debugged") && !socket.exists());
    // On Windows a pipe is no file, and goes with its host.
    #[cfg(unix)]
    {
        std::fs::write(&socket, "precious").unwrap();
        assert!(refusal(&lua).contains("in use") && std::fs::read(&socket).unwrap() == b"precious");
        std::fs::remove_file(&socket).unwrap();

        // One that a host has left behind is replaced.
        drop(UnixListener::bind(&socket).unwrap());
    }
    let server = lua.listen_for_debugger(&socket).unwrap();
    assert!(refusal(&lua).ends_with("the state already has a debugger"));
    assert!(refusal(&Lua::new()).contains("in use"));

    // The server may outlive its state.
    drop(lua);
    let mut client = connect(&socket, &write_script("outlived", "return\n"));
    client.initialize();
    client.ask("pause", json!({ "threadId": 1 }));
    drop(server);
}
