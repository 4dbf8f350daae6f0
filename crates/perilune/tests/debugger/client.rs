//! A client of the protocol, which shares no code with the debugger.

use serde_json::{Value as Json, json};
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

/// An empty folder with the script `main.lua`, whose path this gives.
pub fn write_script(test: &str, text: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("debugger").join(test);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("main.lua"), text).unwrap();
    perilune_os::files::canonical(&folder.join("main.lua")).unwrap()
}

pub fn perilune() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_perilune"));
    command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "PERILUNE_GC"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

pub struct Client {
    pub script: PathBuf,
    /// What the events have brought, with every category but `stdout` in brackets.
    pub output: String,
    /// The body of the latest `stopped`.
    pub stop: Json,
    pub adapter: Option<Child>,
    input: Box<dyn Write>,
    messages: Receiver<Json>,
    events: VecDeque<Json>,
    record: File,
    seq: i64,
    last_received: i64,
}

impl Drop for Client {
    fn drop(&mut self) {
        self.adapter.iter_mut().for_each(|adapter| _ = adapter.kill().and_then(|()| adapter.wait()));
    }
}

/// Anything but a message ends the stream, and so fails the test.
fn read_message(stream: &mut impl BufRead) -> Option<Json> {
    let mut header = String::new();
    stream.read_line(&mut header).and_then(|_| stream.read_line(&mut header)).ok()?;
    let mut body = vec![0; header.strip_prefix("Content-Length: ")?.strip_suffix("\r\n\r\n")?.parse().ok()?];
    stream.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

impl Client {
    pub fn new(script: &Path, input: impl Write + 'static, output: impl Read + Send + 'static) -> Client {
        let (sender, messages) = mpsc::channel();
        let mut output = BufReader::new(output);
        std::thread::spawn(move || std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it)));
        Client {
            script: script.into(),
            output: String::new(),
            stop: Json::Null,
            adapter: None,
            input: Box::new(input),
            messages,
            events: VecDeque::new(),
            record: File::options().create(true).append(true).open(script.with_file_name("messages.jsonl")).unwrap(),
            seq: 0,
            last_received: 0,
        }
    }

    /// An adapter that has been initialized, and has no program yet.
    pub fn start(test: &str, flags: &[&str], text: &str) -> Client {
        let mut adapter = perilune().args(flags).arg("--dap").spawn().unwrap();
        let (input, output) = (adapter.stdin.take().unwrap(), adapter.stdout.take().unwrap());
        let mut client = Client::new(&write_script(test, text), input, output);
        client.adapter = Some(adapter);
        client.initialize();
        client
    }

    pub fn initialize(&mut self) {
        self.ask("initialize", json!({ "adapterID": "perilune" }));
        self.event("initialized");
    }

    pub fn launch(&mut self) {
        self.ask("launch", json!({ "program": self.script }));
        self.ask("configurationDone", json!({}));
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.input.write_all(bytes).unwrap();
    }

    pub fn close_input(&mut self) {
        self.input = Box::new(std::io::sink());
    }

    fn receive(&mut self) -> Json {
        let message = self.messages.recv_timeout(Duration::from_secs(60));
        let message = message.unwrap_or_else(|error| panic!("{error}, after {:?} and {:?}", self.output, self.events));
        writeln!(self.record, "{message}").unwrap();
        self.last_received += 1;
        assert_eq!(message["seq"], self.last_received);
        if let (Some(category), Some(text)) = (message["body"]["category"].as_str(), message["body"]["output"].as_str())
        {
            // The two bytes of a line's end may come apart.
            let text = if cfg!(windows) { text.replace('\r', "") } else { text.to_owned() };
            self.output += &if category == "stdout" { text } else { format!("[{category}: {text}]") };
        }
        message
    }

    pub fn send(&mut self, command: &str, arguments: Json) -> i64 {
        self.seq += 1;
        let body =
            json!({ "seq": self.seq, "type": "request", "command": command, "arguments": arguments }).to_string();
        self.write(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
        self.seq
    }

    pub fn response(&mut self, seq: i64) -> Json {
        self.next_where(|message| message["request_seq"] == seq)
    }

    fn next_where(&mut self, is_wanted: impl Fn(&Json) -> bool) -> Json {
        while !self.events.iter().any(&is_wanted) {
            let message = self.receive();
            self.events.push_back(message);
        }
        self.events.remove(self.events.iter().position(is_wanted).unwrap()).unwrap()
    }

    /// The body of a response that has to be a success.
    #[track_caller]
    pub fn ask(&mut self, command: &str, arguments: Json) -> Json {
        let seq = self.send(command, arguments);
        let response = self.response(seq);
        assert_eq!(response["success"], true, "{response}");
        response["body"].clone()
    }

    /// The message of a response that has to be a failure.
    #[track_caller]
    pub fn refusal(&mut self, command: &str, arguments: Json) -> String {
        let seq = self.send(command, arguments);
        let response = self.response(seq);
        assert_eq!(response["success"], false, "{response}");
        text(&response["message"])
    }

    /// The body of the next event of this name. A stop or an exit must not come first.
    #[track_caller]
    pub fn event(&mut self, name: &str) -> Json {
        let event = self.next_where(|it| [name, "stopped", "exited"].iter().any(|name| it["event"] == *name));
        assert_eq!(event["event"], name, "{event}, after {:?}", self.output);
        event["body"].clone()
    }

    pub fn set_breakpoints(&mut self, breakpoints: Json) -> Json {
        let arguments = json!({ "source": { "path": self.script }, "breakpoints": breakpoints });
        self.ask("setBreakpoints", arguments)["breakpoints"].clone()
    }

    /// Waits for a stop, and gives its reason and frames.
    #[track_caller]
    pub fn stopped(&mut self) -> String {
        self.stop = self.event("stopped");
        format!("{} {}", text(&self.stop["reason"]), self.trace(self.stop["threadId"].clone()))
    }

    pub fn frames(&mut self, thread: Json) -> Vec<Json> {
        self.ask("stackTrace", json!({ "threadId": thread }))["stackFrames"].as_array().unwrap().clone()
    }

    /// The Lua functions of a thread, with their lines.
    pub fn trace(&mut self, thread: Json) -> String {
        let frames = self.frames(thread).into_iter().filter(|frame| frame["source"].is_object());
        frames.map(|frame| format!("{}:{}", text(&frame["name"]), frame["line"])).collect::<Vec<_>>().join(" < ")
    }

    pub fn resume(&mut self, command: &str) {
        self.ask(command, json!({ "threadId": self.stop["threadId"] }));
    }

    #[track_caller]
    pub fn go(&mut self, command: &str) -> String {
        self.resume(command);
        self.stopped()
    }

    /// Lets the program end, and gives its status.
    #[track_caller]
    pub fn finish(&mut self) -> Json {
        self.resume("continue");
        self.event("exited")["exitCode"].clone()
    }

    pub fn frame(&mut self, level: usize) -> Json {
        self.frames(self.stop["threadId"].clone())[level]["id"].clone()
    }

    pub fn scope(&mut self, level: usize, name: &str) -> Json {
        let frame = self.frame(level);
        let scopes = self.ask("scopes", json!({ "frameId": frame }))["scopes"].clone();
        scopes.as_array().unwrap().iter().find(|scope| scope["name"] == name).unwrap()["variablesReference"].clone()
    }

    pub fn variables(&mut self, arguments: Json) -> Vec<Json> {
        self.ask("variables", arguments)["variables"].as_array().unwrap().clone()
    }

    pub fn listing(&mut self, reference: &Json) -> String {
        let variables = self.variables(json!({ "variablesReference": reference }));
        variables
            .iter()
            .map(|it| format!("{} = {}", text(&it["name"]), text(&it["value"])))
            .collect::<Vec<_>>()
            .join("; ")
    }

    pub fn locals(&mut self, level: usize) -> String {
        let scope = self.scope(level, "Locals");
        self.listing(&scope)
    }

    #[track_caller]
    pub fn evaluated(&mut self, level: usize, code: &str) -> Json {
        let frame = self.frame(level);
        self.ask("evaluate", json!({ "expression": code, "frameId": frame }))
    }

    #[track_caller]
    pub fn value(&mut self, code: &str) -> String {
        text(&self.evaluated(0, code)["result"])
    }

    pub fn set(&mut self, reference: &Json, name: &str, value: &str) -> String {
        text(
            &self.ask("setVariable", json!({ "variablesReference": reference, "name": name, "value": value }))["value"],
        )
    }
}

pub fn text(value: &Json) -> String {
    value.as_str().unwrap().into()
}
