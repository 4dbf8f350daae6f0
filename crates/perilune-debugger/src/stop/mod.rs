//! A stopped program: its threads and their frames.

mod values;

pub use values::{Scope, ScopeKind, Selection, ValueView};

use crate::session::Session;
use crate::variable::FrameRef;
use crate::{Outcome, Source, preview, printable};
use perilune_vm::call::CoroutineStatus;
use perilune_vm::debug::Frame;
use perilune_vm::{Table, Thread, Value, Vm};
use std::collections::HashMap;
use std::ops::Range;
use values::Container;

/// The registry's key for the table that keeps alive what has been shown.
const ANCHORS: &str = "perilune.debugger";
/// Editors ask about every thread that they are told of.
const MOST_SUSPENDED: usize = 200;
/// The protocol's numbers have 31 bits, so they start again well before that.
const LAST_FIRST_HANDLE: u32 = 1 << 30;

/// Why the program has stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The script is about to start.
    Entry,
    /// The user has asked.
    Pause,
    /// A step has ended.
    Step,
    /// At the breakpoints with these identifiers.
    Breakpoint(Vec<u64>),
    /// An error has been raised, and has ended no frame yet.
    Error {
        /// The error, as text.
        message: String,
        /// Whether Lua code is going to catch it.
        is_caught: bool,
    },
}

/// The main thread, or a coroutine that has started.
pub struct ThreadView {
    /// It lasts from one stop to the next.
    pub id: u64,
    /// With its status.
    pub name: String,
}

/// An active function.
pub struct FrameView {
    /// Good until the program goes on.
    pub id: u32,
    /// As its caller knows it.
    pub name: String,
    /// Nothing for a native function.
    pub source: Option<Source>,
    /// Zero if unknown.
    pub line: u32,
}

/// The numbers that outlast a stop.
#[derive(Default)]
pub(crate) struct Numbering {
    /// By the address of each coroutine.
    threads: HashMap<usize, u64>,
    coroutines_seen: u64,
    /// Each stop has new handles, so that an old one is an error, and not another value.
    handles_used: u32,
}

enum Handle {
    Frame(FrameRef),
    Container(Container),
}

/// A stopped program. Every value that a handle names stays alive until this is dropped.
pub struct Stop<'a> {
    vm: &'a mut Vm,
    session: &'a mut Session,
    /// Why it has stopped.
    pub cause: Cause,
    error: Option<Value>,
    threads: Vec<(u64, Thread)>,
    handles: Vec<Handle>,
    anchors: Option<Table>,
}

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        let used = &mut self.session.numbering.handles_used;
        *used = (*used + self.handles.len() as u32) % LAST_FIRST_HANDLE;
        let _ = self.vm.protect(|vm| vm.raw_set_field(vm.registry(), ANCHORS, Value::NIL));
    }
}

impl<'a> Stop<'a> {
    /// The identifier of the main thread.
    pub const MAIN_THREAD: u64 = 1;

    pub(crate) fn new(vm: &'a mut Vm, session: &'a mut Session, cause: Cause, error: Option<Value>) -> Stop<'a> {
        let (main, current) = (vm.main_thread(), vm.thread());
        let (mut coroutines, mut suspended) = (vm.threads_with_frames(), 0);
        coroutines.retain(|&thread| match vm.coroutine_status(thread) {
            CoroutineStatus::Suspended => {
                suspended += 1;
                suspended <= MOST_SUSPENDED
            }
            status => thread != main && status != CoroutineStatus::Dead,
        });
        let mut stop = Stop { vm, session, cause, error, threads: Vec::new(), handles: Vec::new(), anchors: None };
        coroutines.retain(|&thread| stop.anchor(thread.into()).is_ok() || thread == current);
        let numbering = &mut stop.session.numbering;
        let known = std::mem::take(&mut numbering.threads);
        stop.threads.push((Stop::MAIN_THREAD, main));
        for thread in coroutines {
            let id = known.get(&thread.address()).copied().unwrap_or_else(|| {
                numbering.coroutines_seen += 1;
                Stop::MAIN_THREAD + numbering.coroutines_seen
            });
            numbering.threads.insert(thread.address(), id);
            stop.threads.push((id, thread));
        }
        stop.threads.sort_by_key(|&(id, _)| id);
        stop
    }

    /// Keeps a value alive until the program goes on. This is not a safepoint.
    fn anchor(&mut self, value: Value) -> Outcome<()> {
        anchor(self.vm, &mut self.anchors, value)
    }

    fn new_handle(&mut self, handle: Handle) -> u32 {
        self.handles.push(handle);
        self.session.numbering.handles_used + self.handles.len() as u32
    }

    fn handle(&self, number: u32) -> Option<&Handle> {
        self.handles.get(number.checked_sub(self.session.numbering.handles_used + 1)? as usize)
    }

    fn frame(&self, id: u32) -> Outcome<FrameRef> {
        match self.handle(id) {
            Some(&Handle::Frame(frame)) => Ok(frame),
            _ => Err(format!("there is no frame {id} at this stop")),
        }
    }

    pub(crate) fn thread(&self, id: u64) -> Outcome<Thread> {
        self.threads.iter().find(|it| it.0 == id).map(|it| it.1).ok_or_else(|| format!("there is no thread {id}"))
    }

    /// The identifier of the thread that has stopped.
    pub fn current_thread(&self) -> u64 {
        self.threads.iter().find(|it| it.1 == self.vm.thread()).map_or(Stop::MAIN_THREAD, |it| it.0)
    }

    /// The main thread, every coroutine that is running or resuming, and the first few hundred that are suspended.
    pub fn threads(&self) -> Vec<ThreadView> {
        let name = |id, thread| match id {
            Stop::MAIN_THREAD => "main".to_owned(),
            _ => format!("coroutine {id} ({})", self.vm.coroutine_status(thread).name()),
        };
        self.threads.iter().map(|&(id, thread)| ThreadView { id, name: name(id, thread) }).collect()
    }

    /// Some of a thread's frames, counted from its innermost Lua function, and how many it has.
    pub fn frames(&mut self, thread: u64, wanted: Range<usize>) -> Outcome<(Vec<FrameView>, usize)> {
        let thread = self.thread(thread)?;
        let all: Vec<Frame> = self.vm.levels(thread).skip_while(|it| it.function().as_closure().is_none()).collect();
        let view = |&frame: &Frame| FrameView {
            id: self.new_handle(Handle::Frame(FrameRef::new(thread, frame))),
            name: self.name_of(frame),
            source: frame.function().as_closure().map(|it| self.session.sources.source_of(self.vm, &it.proto.bytecode)),
            line: frame.line().unwrap_or(0),
        };
        Ok((all.iter().take(wanted.end).skip(wanted.start).map(view).collect(), all.len()))
    }

    fn name_of(&mut self, frame: Frame) -> String {
        let function = frame.function();
        let called = self.vm.name_of_call(frame).filter(|called| called.kind != "hook").map(|called| called.name);
        match (called.or_else(|| self.vm.global_name(function)), function.as_closure()) {
            (Some(name), _) => printable(&name),
            (_, Some(closure)) if closure.proto.bytecode.line_defined == 0 => "main chunk".into(),
            (_, Some(_)) => preview::of(self.vm, function, preview::BRIEF),
            _ => "[C]".into(),
        }
    }
}

fn anchor(vm: &mut Vm, anchors: &mut Option<Table>, value: Value) -> Outcome<()> {
    if !value.tag().is_collectable() {
        return Ok(());
    }
    let outcome = vm.protect(|vm| {
        let table = match *anchors {
            Some(table) => table,
            None => {
                let table = vm.new_table()?;
                vm.raw_set_field(vm.registry(), ANCHORS, table)?;
                *anchors.insert(table)
            }
        };
        vm.raw_set_integer(table, table.length() + 1, value)
    });
    outcome.map_err(|_| "not enough memory".into())
}
