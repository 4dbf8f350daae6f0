//! The requests that need a stopped program.

use super::client::{Client, NOT_STOPPED};
use super::wire::{self, arguments, body};
use crate::{Cause, Outcome, Resume, ScopeKind, Selection, Stop, Stride, ValueView};
use dapts::{Request, StoppedEventReason, VariablesArgumentsFilter};
use serde_json::Value as Json;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;

type Answer = fn(&Client, &mut Stop, &Request) -> Outcome<Json>;

const ANSWERS: [(&str, Answer); 8] = [
    ("threads", threads),
    ("stackTrace", stack_trace),
    ("scopes", scopes),
    ("variables", variables),
    ("evaluate", evaluate),
    ("setVariable", set_variable),
    ("setExpression", set_expression),
    ("exceptionInfo", exception_info),
];

const MOTIONS: [(&str, Option<Stride>); 4] =
    [("continue", None), ("next", Some(Stride::Over)), ("stepIn", Some(Stride::Into)), ("stepOut", Some(Stride::Out))];

fn find<T: Copy>(table: &[(&str, T)], request: &Request) -> Option<T> {
    table.iter().find(|row| row.0 == request.command).map(|row| row.1)
}

pub fn answer_while_running(request: &Request) -> Outcome<Json> {
    if request.command == "threads" {
        body(dapts::ThreadsResponse { threads: vec![dapts::Thread { id: Stop::MAIN_THREAD, name: "main".into() }] })
    } else if find(&ANSWERS, request).is_some() || find(&MOTIONS, request).is_some() {
        Err(NOT_STOPPED.into())
    } else {
        Err(format!("the request '{}' is not supported", request.command))
    }
}

/// Announces a stop, and answers requests until one resumes the program or the client leaves.
pub fn serve_stop(client: &Client, stop: &mut Stop, requests: &Receiver<Request>) -> Resume {
    client.send(wire::event("stopped", announcement(stop)));
    for request in requests {
        let outcome = match (find(&MOTIONS, &request), find(&ANSWERS, &request)) {
            (Some(stride), _) => match motion(stop, &request, stride) {
                Ok(resume) => {
                    client.release_requests();
                    let all = stride.is_none().then_some(dapts::ContinueResponse { all_threads_continued: Some(true) });
                    client.send(wire::response(&request, body(all)));
                    requests.iter().for_each(|late| client.send(wire::response(&late, answer_while_running(&late))));
                    return resume;
                }
                Err(message) => Err(message),
            },
            (_, Some(answer)) => {
                client.current_request.store(request.seq, Ordering::SeqCst);
                let outcome = answer(client, stop, &request);
                client.current_request.store(0, Ordering::SeqCst);
                outcome
            }
            _ => answer_while_running(&request),
        };
        client.send(wire::response(&request, outcome));
    }
    Resume::Continue
}

fn announcement(stop: &Stop) -> dapts::StoppedEvent {
    let (reason, hit_breakpoint_ids, text) = match &stop.cause {
        Cause::Entry => (StoppedEventReason::Entry, None, None),
        Cause::Pause => (StoppedEventReason::Pause, None, None),
        Cause::Step => (StoppedEventReason::Step, None, None),
        Cause::Breakpoint(ids) => (StoppedEventReason::Breakpoint, Some(ids.clone()), None),
        Cause::Error { message, .. } => (StoppedEventReason::Exception, None, Some(message.clone())),
    };
    let (thread_id, all_threads_stopped) = (Some(stop.current_thread()), Some(true));
    dapts::StoppedEvent { reason, hit_breakpoint_ids, text, thread_id, all_threads_stopped, ..Default::default() }
}

fn motion(stop: &Stop, request: &Request, stride: Option<Stride>) -> Outcome<Resume> {
    let Some(stride) = stride else { return Ok(Resume::Continue) };
    let thread = arguments::<dapts::NextArguments>(request)?.thread_id;
    stop.thread(thread).map(|_| Resume::Step(stride, thread))
}

/// Zero, or no count, asks for all.
fn range(start: Option<u64>, count: Option<u64>) -> Range<usize> {
    let start = start.unwrap_or(0) as usize;
    start..count.filter(|&count| count > 0).map_or(usize::MAX, |count| start.saturating_add(count as usize))
}

fn frame_id(id: u64) -> u32 {
    id.try_into().unwrap_or(u32::MAX)
}

fn threads(_: &Client, stop: &mut Stop, _: &Request) -> Outcome<Json> {
    let threads = stop.threads().into_iter().map(|it| dapts::Thread { id: it.id, name: it.name }).collect();
    body(dapts::ThreadsResponse { threads })
}

fn stack_trace(client: &Client, stop: &mut Stop, request: &Request) -> Outcome<Json> {
    let asked: dapts::StackTraceArguments = arguments(request)?;
    let (frames, total) = stop.frames(asked.thread_id, range(asked.start_frame, asked.levels))?;
    let frames = frames.into_iter().map(|frame| dapts::StackFrame {
        id: frame.id.into(),
        name: frame.name,
        line: client.line_for_client(frame.line),
        column: frame.source.as_ref().map_or(0, |_| client.first_column()),
        presentation_hint: frame.source.is_none().then_some(dapts::StackFramePresentationHint::Subtle),
        source: frame.source.map(|source| client.describe_source(&source)),
        can_restart: None,
        end_column: None,
        end_line: None,
        instruction_pointer_reference: None,
        module_id: None,
    });
    body(dapts::StackTraceResponse { stack_frames: frames.collect(), total_frames: Some(total as u64) })
}

fn scopes(_: &Client, stop: &mut Stop, request: &Request) -> Outcome<Json> {
    let scopes = stop.scopes(frame_id(arguments::<dapts::ScopesArguments>(request)?.frame_id))?;
    let scopes = scopes.into_iter().map(|scope| dapts::Scope {
        name: format!("{:?}", scope.kind),
        variables_reference: scope.handle,
        expensive: scope.kind == ScopeKind::Globals,
        presentation_hint: (scope.kind == ScopeKind::Locals).then_some(dapts::ScopePresentationHint::Locals),
        column: None,
        end_column: None,
        end_line: None,
        indexed_variables: None,
        line: None,
        named_variables: None,
        source: None,
    });
    body(dapts::ScopesResponse { scopes: scopes.collect() })
}

impl ValueView {
    fn ty(&self) -> Option<String> {
        Some(self.type_name.to_owned()).filter(|name| !name.is_empty())
    }

    fn indexed(&self) -> Option<u32> {
        u32::try_from(self.items).ok().filter(|&items| items > 0)
    }

    /// The responses to `setVariable` and `setExpression` have the same fields.
    fn into_assigned(self) -> Outcome<Json> {
        let (ty, indexed_variables, variables_reference) = (self.ty(), self.indexed(), Some(self.handle));
        body(dapts::SetVariableResponse {
            value: self.text,
            ty,
            indexed_variables,
            variables_reference,
            ..Default::default()
        })
    }
}

fn variables(_: &Client, stop: &mut Stop, request: &Request) -> Outcome<Json> {
    let asked: dapts::VariablesArguments = arguments(request)?;
    let is_paged = asked.start.unwrap_or(0) > 0 || asked.count.unwrap_or(0) > 0;
    let page = is_paged.then(|| range(asked.start, asked.count));
    let selection = match asked.filter {
        Some(VariablesArgumentsFilter::Indexed) => Selection::Items(page),
        Some(VariablesArgumentsFilter::Named) => Selection::Named(page),
        None => Selection::All(page),
    };
    let variables = stop.children(asked.variables_reference, selection)?.into_iter().map(|view| dapts::Variable {
        ty: view.ty(),
        indexed_variables: view.indexed(),
        variables_reference: view.handle,
        name: view.name,
        value: view.text,
        declaration_location_reference: None,
        evaluate_name: None,
        memory_reference: None,
        named_variables: None,
        presentation_hint: None,
        value_location_reference: None,
    });
    body(dapts::VariablesResponse { variables: variables.collect() })
}

/// Several results are shown together, and only a single one can be opened.
fn joined(mut views: Vec<ValueView>) -> ValueView {
    let text = views.iter().map(|view| view.text.as_str()).collect::<Vec<_>>().join(", ");
    views.pop().filter(|_| views.is_empty()).unwrap_or(ValueView { text, ..Default::default() })
}

fn evaluate(_: &Client, stop: &mut Stop, request: &Request) -> Outcome<Json> {
    let asked: dapts::EvaluateArguments = arguments(request)?;
    let view = joined(stop.evaluate(asked.frame_id.map(frame_id), &asked.expression)?);
    let (ty, indexed_variables, variables_reference) = (view.ty(), view.indexed(), view.handle);
    body(dapts::EvaluateResponse {
        result: view.text,
        ty,
        indexed_variables,
        variables_reference,
        ..Default::default()
    })
}

fn set_variable(_: &Client, stop: &mut Stop, request: &Request) -> Outcome<Json> {
    let asked: dapts::SetVariableArguments = arguments(request)?;
    stop.set(asked.variables_reference, &asked.name, &asked.value)?.into_assigned()
}

fn set_expression(_: &Client, stop: &mut Stop, request: &Request) -> Outcome<Json> {
    let dapts::SetExpressionArguments { expression, value, frame_id: frame, .. } = arguments(request)?;
    let code = format!("{expression} = {value}\nreturn {expression}");
    joined(stop.evaluate(frame.map(frame_id), &code)?).into_assigned()
}

fn exception_info(_: &Client, stop: &mut Stop, _: &Request) -> Outcome<Json> {
    let Cause::Error { message, is_caught } = &stop.cause else {
        return Err("the program has not stopped on an error".into());
    };
    body(dapts::ExceptionInfoResponse {
        exception_id: "error".into(),
        description: Some(message.clone()),
        break_mode: if *is_caught { dapts::ExceptionBreakMode::Always } else { dapts::ExceptionBreakMode::Unhandled },
        details: None,
    })
}
