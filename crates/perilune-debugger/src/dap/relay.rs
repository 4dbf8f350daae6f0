//! The process between a client and the program that it has launched. It turns the program's output into events,
//! reports its end, and answers whatever the program has left unanswered.

use super::client::RELAYED;
use super::wire::{self, Writer, body};
use crate::lock;
use dapts::{OutputEventCategory, Request};
use perilune_os::debugging::{Child, Connection, Ending, bytes_waiting, wait_readable};
use serde_json::{Value as Json, json};
use std::convert::Infallible;
use std::io::{self, BufReader, PipeReader, Read, Stdout};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread::Builder;
use std::time::{Duration, Instant};

/// How long a program has to answer earlier requests once the client wants it to end.
const GRACE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(50);

/// One of the program's output streams.
struct Stream {
    pipe: Arc<PipeReader>,
    category: OutputEventCategory,
    /// The start of a character whose end has not come yet.
    unsent: Vec<u8>,
}

struct Relay {
    client: Writer<Stdout>,
    streams: [Stream; 2],
    unanswered: Vec<Request>,
    /// When the program is killed.
    deadline: Option<Instant>,
    has_ended: bool,
    is_client_done: bool,
}

fn ends_program(request: &Request) -> bool {
    ["disconnect", "terminate"].contains(&request.command.as_str())
}

impl Relay {
    /// Sends all that the program has written so far.
    fn drain(&mut self) {
        for Stream { pipe, category, unsent } in &mut self.streams {
            let _ = (&**pipe).take(bytes_waiting(pipe) as u64).read_to_end(unsent);
            let last = unsent.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
            let is_cut = !self.has_ended && str::from_utf8(last).is_err_and(|error| error.error_len().is_none());
            let whole = unsent.len() - if is_cut { last.len() } else { 0 };
            if whole > 0 {
                let text = String::from_utf8_lossy(unsent.drain(..whole).as_slice()).into_owned();
                self.client.send(wire::output(category.clone(), text));
            }
        }
    }

    fn take_request(&mut self, request: Request, program: &Sender<Json>) {
        self.is_client_done |= request.command == "disconnect";
        if self.has_ended {
            return self.answer_for_program(&request);
        }
        if ends_program(&request) {
            self.deadline.get_or_insert(Instant::now() + GRACE);
        } else if request.command == RELAYED {
            return self.client.send(wire::response(&request, super::inspect::answer_while_running(&request)));
        } else {
            let _ = program.send(forwarded(request.seq, &request.command, &request.arguments));
        }
        self.unanswered.push(request);
    }

    fn take_message(&mut self, message: Json, program: &Sender<Json>) {
        self.drain();
        if let Some(index) = self.unanswered.iter().position(|request| message["request_seq"] == request.seq) {
            self.unanswered.remove(index);
        }
        if message["event"] == "output" {
            let _ = program.send(forwarded(1, RELAYED, &Json::Null));
        }
        self.client.send(message);
    }

    fn answer_for_program(&mut self, request: &Request) {
        let outcome = match request.command.as_str() {
            _ if ends_program(request) => body(()),
            "threads" => body(dapts::ThreadsResponse::default()),
            _ => Err("the program has ended".into()),
        };
        self.client.send(wire::response(request, outcome));
    }

    fn is_kill_due(&self) -> bool {
        let has_answered = self.unanswered.first().is_some_and(ends_program);
        self.deadline.is_some_and(|deadline| has_answered || Instant::now() >= deadline)
    }

    fn report_end(&mut self, ending: Ending) {
        self.has_ended = true;
        self.drain();
        let status = match ending {
            Ending::Exited(status) => status,
            Ending::Killed(signal) if self.deadline.is_some() => 128 + signal,
            Ending::Killed(signal) => {
                let text = format!("the program was ended by signal {signal}\n");
                self.client.send(wire::output(OutputEventCategory::Important, text));
                128 + signal
            }
        };
        self.client.send(wire::event("exited", dapts::ExitedEvent { exit_code: u64::from(status as u32) }));
        self.client.send(wire::event("terminated", dapts::TerminatedEvent::default()));
        std::mem::take(&mut self.unanswered).iter().for_each(|request| self.answer_for_program(request));
    }
}

fn forwarded(seq: i64, command: &str, arguments: &Json) -> Json {
    json!({ "seq": seq, "type": "request", "command": command, "arguments": arguments })
}

fn read_client(relay: &Mutex<Relay>, program: &Sender<Json>) {
    while let Some(request) = wire::read_request(&mut io::stdin().lock()) {
        let mut relay = lock(relay);
        match request {
            Ok(request) => relay.take_request(request, program),
            Err(complaint) => relay.client.send(complaint),
        }
        if relay.is_client_done {
            return;
        }
    }
    let mut relay = lock(relay);
    relay.is_client_done = true;
    relay.deadline.get_or_insert(Instant::now() + GRACE);
}

/// Passes on the program's output until it has ended.
fn watch(relay: &Mutex<Relay>, child: &Child, pipes: &[Arc<PipeReader>; 2]) -> Ending {
    let mut open = pipes.each_ref().map(Some);
    let mut short_waits = [0, 1, 1, 2, 4, 8, 16].map(Duration::from_millis).into_iter();
    loop {
        // The streams close just before the process ends.
        let wait = if open.iter().any(Option::is_some) { TICK } else { short_waits.next().unwrap_or(TICK) };
        let ready = wait_readable(open.map(|pipe| pipe.map(Arc::as_ref)), wait);
        let mut relay = lock(relay);
        relay.drain();
        for (pipe, is_ready) in open.iter_mut().zip(ready) {
            pipe.take_if(|pipe| is_ready && has_closed(pipe));
        }
        if let Some(ending) = child.ending() {
            return ending;
        }
        if relay.is_kill_due() {
            child.kill();
        }
    }
}

/// For a pipe that no other thread is reading.
fn has_closed(pipe: &PipeReader) -> bool {
    wait_readable([Some(pipe)], Duration::ZERO) == [true] && bytes_waiting(pipe) == 0
}

/// Ends the process when the client is done.
pub fn run(child: Child, connection: Connection, output: [PipeReader; 2]) -> io::Result<Infallible> {
    let pipes = output.map(Arc::new);
    let stream = |index: usize, category| Stream { pipe: pipes[index].clone(), category, unsent: Vec::new() };
    let relay = Arc::new(Mutex::new(Relay {
        client: Writer::new(io::stdout()),
        streams: [stream(0, OutputEventCategory::Stdout), stream(1, OutputEventCategory::Stderr)],
        unanswered: Vec::new(),
        deadline: None,
        has_ended: false,
        is_client_done: false,
    }));
    // Requests wait in a queue, so that no thread writes to the program while the program waits for it to read.
    let ((program, requests), connection) = (mpsc::channel(), Arc::new(connection));
    let [to_program, from_program] = [connection.clone(), connection.clone()];
    Builder::new().spawn(move || requests.iter().for_each(|request| wire::write(&mut &*to_program, &request)))?;
    let (shared, sender) = (relay.clone(), program.clone());
    let program_reader = Builder::new().spawn(move || {
        let mut input = BufReader::new(&*from_program);
        let messages = std::iter::from_fn(|| wire::read(&mut input)).flatten().filter(Json::is_object);
        messages.for_each(|message| lock(&shared).take_message(message, &sender));
    })?;
    let shared = relay.clone();
    let client_reader = Builder::new().spawn(move || read_client(&shared, &program))?;

    let ending = watch(&relay, &child, &pipes);
    // A process that the script has forked may still have the other end.
    let _ = connection.shutdown(std::net::Shutdown::Read);
    let _ = program_reader.join();
    lock(&relay).report_end(ending);
    let _ = client_reader.join();
    perilune_os::process::exit(0)
}
