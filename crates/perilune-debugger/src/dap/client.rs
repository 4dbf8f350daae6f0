//! One client, and those of its requests that need no stopped program.

use super::launch::Launch;
use super::wire::{self, Writer, arguments, body};
use crate::sources::resolve;
use crate::{
    BreakpointRequest, Control, ErrorStops, Frontend, Outcome, Resume, Settings, Source, SourceFile, Stop, lock,
};
use dapts::{OutputEventCategory, Request};
use perilune_os::debugging::Connection;
use perilune_stdlib::console;
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};

/// What the relay sends when it has passed on a line of the log.
pub const RELAYED: &str = "perilune/relayed";
pub const NOT_STOPPED: &str = "the program is not stopped";

const ERROR_FILTERS: [(&str, &str, ErrorStops); 2] =
    [("uncaught", "Uncaught errors", ErrorStops::Uncaught), ("all", "All errors", ErrorStops::All)];

/// How the client comes by its program.
pub enum Role {
    /// The program waits to be told what to run. The client is behind a relay.
    Launch(Sender<Launch>),
    /// The program is running. The function is called when the client has set its breakpoints.
    Attach(Box<dyn Fn() + Send>),
}

/// Where the requests for a stopped program go.
enum Program {
    Running,
    Stopped(Sender<Request>),
    Abandoned,
}

/// How the client speaks of sources.
#[derive(Default)]
pub struct Names {
    /// Its own spelling of each file that it has named, which may go through links.
    spellings: HashMap<PathBuf, String>,
    /// Those that it cannot open, by their references.
    referenced: Vec<Source>,
}

pub struct Client {
    control: Arc<Control>,
    writer: Mutex<Writer<Connection>>,
    program: Mutex<Program>,
    names: Mutex<Names>,
    relayed: Option<Mutex<Receiver<()>>>,
    lines_start_at_zero: AtomicBool,
    columns_start_at_zero: AtomicBool,
    /// The request that the stopped program is working on, or zero.
    pub(super) current_request: AtomicI64,
}

/// What only the reading thread needs.
struct Handshake {
    role: Role,
    launch: Option<Launch>,
    has_program: bool,
    is_configured: bool,
}

/// Answers a client until it leaves, and then lets the program go on with no breakpoints.
pub fn serve(control: &Arc<Control>, connection: &Connection, role: Role) {
    let Ok(output) = connection.try_clone() else { return };
    let (tell_relayed, relayed) = mpsc::channel();
    let client = Arc::new(Client {
        control: control.clone(),
        writer: Mutex::new(Writer::new(output)),
        program: Mutex::new(Program::Running),
        names: Mutex::default(),
        relayed: matches!(role, Role::Launch(_)).then(|| Mutex::new(relayed)),
        lines_start_at_zero: AtomicBool::new(false),
        columns_start_at_zero: AtomicBool::new(false),
        current_request: AtomicI64::new(0),
    });
    control.change(|settings| settings.frontend = Some(client.clone()));
    let mut handshake = Handshake { role, launch: None, has_program: false, is_configured: false };
    let mut input = BufReader::new(connection);
    let farewell = loop {
        match wire::read_request(&mut input) {
            None => break wire::event("terminated", json!({})),
            Some(Err(complaint)) => client.send(complaint),
            Some(Ok(request)) if request.command == "disconnect" => break wire::response(&request, body(())),
            Some(Ok(request)) if request.command == RELAYED && client.relayed.is_some() => _ = tell_relayed.send(()),
            Some(Ok(request)) => client.receive(request, &mut handshake),
        }
    };
    control.forget_pause();
    control.change(|settings| *settings = Settings::default());
    *lock(&client.program) = Program::Abandoned;
    client.send(farewell);
}

impl Client {
    pub(super) fn send(&self, message: Json) {
        lock(&self.writer).send(message);
    }

    fn receive(&self, request: Request, handshake: &mut Handshake) {
        let outcome = match request.command.as_str() {
            "initialize" => self.initialize(&request),
            "launch" | "attach" => self.take_program(&request, handshake),
            "configurationDone" => {
                handshake.is_configured = true;
                body(())
            }
            "setBreakpoints" => self.set_breakpoints(&request),
            "setExceptionBreakpoints" => self.set_error_stops(&request),
            "source" => self.source_text(&request),
            "pause" | "cancel" => return self.interrupt(&request),
            _ => match &*lock(&self.program) {
                Program::Stopped(requests) => return drop(requests.send(request)),
                _ => super::inspect::answer_while_running(&request),
            },
        };
        let is_initialized = request.command == "initialize" && outcome.is_ok();
        self.send(wire::response(&request, outcome));
        if is_initialized {
            self.send(wire::event("initialized", json!({})));
        }
        match &handshake.role {
            _ if !handshake.has_program || !handshake.is_configured => {}
            Role::Launch(start) => handshake.launch.take().into_iter().for_each(|launch| _ = start.send(launch)),
            Role::Attach(ready) => ready(),
        }
    }

    fn initialize(&self, request: &Request) -> Outcome<Json> {
        let asked = &request.arguments;
        if asked["pathFormat"].as_str().is_some_and(|format| format != "path") {
            return Err("the only 'pathFormat' is \"path\"".into());
        }
        self.lines_start_at_zero.store(asked["linesStartAt1"] == false, Ordering::SeqCst);
        self.columns_start_at_zero.store(asked["columnsStartAt1"] == false, Ordering::SeqCst);
        let filters = ERROR_FILTERS.map(|(filter, label, stops)| dapts::ExceptionBreakpointsFilter {
            filter: filter.into(),
            label: label.into(),
            default: Some(stops == ErrorStops::Uncaught),
            description: None,
            condition_description: None,
            supports_condition: None,
        });
        body(dapts::Capabilities {
            exception_breakpoint_filters: Some(filters.into()),
            supports_cancel_request: Some(true),
            supports_conditional_breakpoints: Some(true),
            supports_configuration_done_request: Some(true),
            supports_delayed_stack_trace_loading: Some(true),
            supports_evaluate_for_hovers: Some(true),
            supports_exception_info_request: Some(true),
            supports_hit_conditional_breakpoints: Some(true),
            supports_log_points: Some(true),
            supports_set_expression: Some(true),
            supports_set_variable: Some(true),
            ..Default::default()
        })
    }

    fn take_program(&self, request: &Request, handshake: &mut Handshake) -> Outcome<Json> {
        match (&handshake.role, request.command.as_str()) {
            _ if handshake.has_program => return Err("this session already has its program".into()),
            (Role::Launch(_), "launch") => {
                let launch = arguments::<Launch>(request)?.prepare()?;
                self.note_spelling(&launch.program);
                self.control.change(|settings| settings.stops_on_entry = launch.stop_on_entry);
                handshake.launch = Some(launch);
            }
            (Role::Launch(_), _) => {
                return Err("this adapter launches programs: to attach, connect to the host's socket".into());
            }
            (Role::Attach(_), "attach") => {}
            (Role::Attach(_), _) => return Err("this program is already running: use 'attach'".into()),
        }
        handshake.has_program = true;
        body(())
    }

    /// The response comes before the stop that it causes.
    fn interrupt(&self, request: &Request) {
        self.send(wire::response(request, body(())));
        let current = self.current_request.load(Ordering::SeqCst);
        match (request.command.as_str(), &*lock(&self.program)) {
            ("pause", Program::Running) => self.control.pause(),
            ("pause", _) if current != 0 => self.control.cancel(),
            _ if current != 0 && request.arguments["requestId"] == current => self.control.cancel(),
            _ => {}
        }
    }

    fn note_spelling(&self, path: &str) {
        if Path::new(path).is_absolute() {
            lock(&self.names).spellings.insert(resolve(Path::new(path)), path.into());
        }
    }

    pub(super) fn line_for_client(&self, line: u32) -> u32 {
        line.saturating_sub(self.lines_start_at_zero.load(Ordering::SeqCst).into())
    }

    pub(super) fn first_column(&self) -> u32 {
        (!self.columns_start_at_zero.load(Ordering::SeqCst)).into()
    }

    pub(super) fn describe_source(&self, source: &Source) -> dapts::Source {
        let names = &mut *lock(&self.names);
        let (name, path) = match source {
            Source::File(path) => {
                let spelling = names.spellings.get(path).map(String::as_str).or(path.to_str());
                (path.file_name().unwrap_or_default().to_string_lossy().into(), spelling.map(String::from))
            }
            Source::Text(_, name) | Source::Unknown(name) => (name.clone(), None),
        };
        let reference = path.is_none().then(|| {
            let known = names.referenced.iter().position(|known| known == source);
            1 + known.unwrap_or_else(|| {
                names.referenced.push(source.clone());
                names.referenced.len() - 1
            }) as u32
        });
        dapts::Source { name: Some(name), path, source_reference: reference, ..Default::default() }
    }

    fn referenced(&self, reference: u32) -> Outcome<Source> {
        let source = (reference as usize).checked_sub(1).and_then(|it| lock(&self.names).referenced.get(it).cloned());
        source.ok_or_else(|| format!("there is no source with the reference {reference}"))
    }

    fn source_text(&self, request: &Request) -> Outcome<Json> {
        let asked: dapts::SourceArguments = arguments(request)?;
        let text =
            match self.referenced(asked.source.and_then(|it| it.source_reference).unwrap_or(asked.source_reference))? {
                Source::File(path) => crate::breakpoint::read_plain_file(&path)?,
                Source::Text(text, _) => text.to_vec(),
                Source::Unknown(name) => return Err(format!("the text of {name} has not been kept")),
            };
        body(dapts::SourceResponse {
            content: String::from_utf8_lossy(&text).into(),
            mime_type: Some("text/x-lua".into()),
        })
    }

    fn set_breakpoints(&self, request: &Request) -> Outcome<Json> {
        let asked: dapts::SetBreakpointsArguments = arguments(request)?;
        let file = match (asked.source.source_reference.filter(|&reference| reference > 0), &asked.source.path) {
            (Some(reference), _) => match self.referenced(reference)? {
                Source::File(path) => Ok(SourceFile::open(&self.control, &path)),
                _ => Err("only a file can have breakpoints".to_owned()),
            },
            (None, Some(path)) => {
                self.note_spelling(path);
                Ok(SourceFile::open(&self.control, Path::new(path)))
            }
            (None, None) => return Err("the source has neither a 'path' nor a 'sourceReference'".into()),
        };
        let on_line = |line| BreakpointRequest { line: u32::try_from(line).unwrap_or(u32::MAX), ..Default::default() };
        let in_full = |it: dapts::SourceBreakpoint| BreakpointRequest {
            line: it.line,
            condition: it.condition,
            hit_condition: it.hit_condition,
            log_message: it.log_message,
        };
        let requests: Vec<_> = match asked.breakpoints {
            Some(breakpoints) => breakpoints.into_iter().map(in_full).collect(),
            None => asked.lines.unwrap_or_default().into_iter().map(on_line).collect(),
        };
        let (mut placed, mut breakpoints) = (Vec::new(), Vec::new());
        for mut request in requests {
            let mut answer = dapts::Breakpoint { line: Some(request.line), ..Default::default() };
            let line = request.line.saturating_add(self.lines_start_at_zero.load(Ordering::SeqCst).into());
            request.line = line;
            match file.as_ref().map_err(String::clone).and_then(|file| file.place(request)) {
                Ok(breakpoint) => {
                    let actual = breakpoint.request.line;
                    (answer.verified, answer.id, answer.line) =
                        (true, Some(breakpoint.id), Some(self.line_for_client(actual)));
                    answer.message =
                        (actual != line).then(|| format!("no code at line {line}: moved to line {actual}"));
                    placed.push(breakpoint);
                }
                Err(message) => {
                    (answer.message, answer.reason) = (Some(message), Some(dapts::BreakpointReason::Failed))
                }
            }
            breakpoints.push(answer);
        }
        if let Ok(file) = file {
            self.control.change(|settings| {
                settings.breakpoints.retain(|breakpoint| breakpoint.path != file.path);
                settings.breakpoints.extend(placed);
            });
        }
        body(dapts::SetBreakpointsResponse { breakpoints })
    }

    fn set_error_stops(&self, request: &Request) -> Outcome<Json> {
        let mut stops = ErrorStops::None;
        for filter in arguments::<dapts::SetExceptionBreakpointsArguments>(request)?.filters {
            let known = ERROR_FILTERS.iter().find(|known| known.0 == filter);
            stops = stops.max(known.ok_or(format!("the filter '{filter}' is neither 'uncaught' nor 'all'"))?.2);
        }
        self.control.change(|settings| settings.error_stops = stops);
        body(())
    }

    /// Has requests wait for the state's thread. They end at once if the client has left.
    fn hold_requests(&self) -> Receiver<Request> {
        let (sender, requests) = mpsc::channel();
        let mut program = lock(&self.program);
        if let Program::Running = *program {
            *program = Program::Stopped(sender);
            // This stop serves a pause that has crossed it.
            self.control.forget_pause();
        }
        requests
    }

    /// Comes before the response that resumes the program, since the client may then ask for a pause.
    pub(super) fn release_requests(&self) {
        let mut program = lock(&self.program);
        if let Program::Stopped(_) = *program {
            *program = Program::Running;
        }
    }
}

impl Frontend for Client {
    fn stopped(&self, stop: &mut Stop) -> Resume {
        if self.relayed.is_some() {
            console::flush_output();
        }
        super::inspect::serve_stop(self, stop, &self.hold_requests())
    }

    fn log(&self, line: &str) {
        let relayed = self.relayed.as_ref().inspect(|_| console::flush_output());
        self.send(wire::output(OutputEventCategory::Console, format!("{line}\n")));
        // The script's output takes another way, and must not overtake this.
        relayed.map(|relayed| lock(relayed).recv());
    }
}
