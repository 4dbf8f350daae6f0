//! Messages as bytes: a header with the length, and then JSON.

use crate::Outcome;
use dapts::{OutputEvent, OutputEventCategory, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use std::io::{BufRead, Read, Write};

const LENGTH_HEADER: &str = "content-length:";
const LONGEST_HEADER: u64 = 1 << 16;
const LONGEST_MESSAGE: u64 = 1 << 28;

/// The next message, or what is wrong with it. Nothing at the end of the input.
///
/// After a bad header the length of the body is unknown, so a header is also looked for at the end of other text.
pub fn read(input: &mut impl BufRead) -> Option<Outcome<Json>> {
    let (mut length, mut has_header) = (None, false);
    loop {
        let mut line = Vec::new();
        input.take(LONGEST_HEADER).read_until(b'\n', &mut line).ok().filter(|&count| count > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        match line.rsplit_once(LENGTH_HEADER) {
            Some((_, value)) => length = Some(value.trim().to_owned()),
            None if line.trim().is_empty() && has_header => break,
            None if line.trim().is_empty() => continue,
            None => {}
        }
        has_header = true;
    }
    let Some(text) = length else { return Some(Err("a message has no Content-Length header".into())) };
    let Some(length) = text.parse().ok().filter(|&length| length <= LONGEST_MESSAGE) else {
        return Some(Err(format!("the Content-Length '{text}' is not a number up to {LONGEST_MESSAGE}")));
    };
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).ok().filter(|&count| count as u64 == length)?;
    Some(serde_json::from_slice(&body).map_err(|error| format!("a message is not JSON: {error}")))
}

/// The next request, or the message that tells the client what is wrong with it.
pub fn read_request(input: &mut impl BufRead) -> Option<Result<Request, Json>> {
    let complaint = |text: &str| output(OutputEventCategory::Important, format!("malformed request: {text}\n"));
    let message = match read(input)? {
        Ok(message) => message,
        Err(text) => return Some(Err(complaint(&text))),
    };
    let Some(seq) = message["seq"].as_i64().filter(|&seq| (1..=i32::MAX.into()).contains(&seq)) else {
        return Some(Err(complaint("a message needs a positive integer 'seq'")));
    };
    let command = message["command"].as_str();
    let request = Request { seq, command: command.unwrap_or_default().into(), arguments: message["arguments"].clone() };
    if message["type"] == "request" && command.is_some() {
        return Some(Ok(request));
    }
    Some(Err(response(&request, Err("a request needs the 'type' \"request\" and a 'command'".into()))))
}

/// A request's arguments.
pub fn arguments<T: DeserializeOwned>(request: &Request) -> Outcome<T> {
    let arguments = if request.arguments.is_null() { &json!({}) } else { &request.arguments };
    T::deserialize(arguments).map_err(|error| format!("bad arguments to '{}': {error}", request.command))
}

/// The body of a response.
pub fn body(body: impl Serialize) -> Outcome<Json> {
    Ok(json!(body))
}

pub fn response(request: &Request, outcome: Outcome<Json>) -> Json {
    let mut response = json!({ "type": "response", "request_seq": request.seq, "command": request.command, "success": outcome.is_ok() });
    match outcome {
        Ok(Json::Null) => {}
        Ok(body) => response["body"] = body,
        Err(message) => (response["message"], response["body"]) = (message.into(), json!({})),
    }
    response
}

pub fn event(name: &str, body: impl Serialize) -> Json {
    json!({ "type": "event", "event": name, "body": body })
}

pub fn output(category: OutputEventCategory, output: String) -> Json {
    event("output", OutputEvent { category: Some(category), output, ..OutputEvent::default() })
}

/// Writes a message as it is. A peer that has gone is noticed by whoever reads from it.
pub fn write(output: &mut impl Write, message: &Json) {
    let body = message.to_string();
    let _ = output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    let _ = output.flush();
}

/// Numbers the messages that it writes.
pub struct Writer<W> {
    output: W,
    last_seq: i64,
}

impl<W: Write> Writer<W> {
    pub fn new(output: W) -> Writer<W> {
        Writer { output, last_seq: 0 }
    }

    pub fn send(&mut self, mut message: Json) {
        self.last_seq += 1;
        message["seq"] = self.last_seq.into();
        write(&mut self.output, &message);
    }
}
