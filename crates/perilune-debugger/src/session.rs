//! The debugger on the state's thread: it keeps the traps in step with the settings, and decides where to stop.

use crate::evaluate::Evaluator;
use crate::sources::Sources;
use crate::step::Step;
use crate::stop::Numbering;
use crate::variable::FrameRef;
use crate::{Breakpoint, Cause, Control, ErrorStops, Resume, Settings, Stop, failure, places, preview};
use perilune_host::limits::Limits;
use perilune_vm::debug::Debugger;
use perilune_vm::interrupt::Reason;
use perilune_vm::{Proto, Result, Value, Vm};
use std::cell::{Cell, RefCell};
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

static CALLS: Debugger = Debugger { loaded, trapped, interrupted, failed };

/// What a state keeps of its debugger.
#[derive(Default)]
struct Attached {
    /// Borrowed while the debugger is at work. The Lua code that it runs meanwhile meets no breakpoint.
    session: RefCell<Option<Session>>,
    control: RefCell<Option<Arc<Control>>>,
    /// Whether the session has missed a load or an interrupt while it was at work.
    is_behind: Cell<bool>,
}

impl Attached {
    fn let_go(&self) {
        // SAFETY: this aims at nothing.
        self.control.take().inspect(|control| unsafe { control.aim_at(None) });
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.let_go();
    }
}

pub(crate) struct Session {
    control: Arc<Control>,
    /// As the traps have them.
    settings: Settings,
    pub sources: Sources,
    pub evaluator: Evaluator,
    pub numbering: Numbering,
    /// Why the next instruction that runs is to stop.
    halt: Option<Cause>,
    step: Option<Step>,
    /// The address of the thread whose error was the last to be judged.
    failed_thread: usize,
}

/// Gives a state a debugger. A sandbox is refused, and so is a state whose debugger is still open.
pub fn attach(vm: &mut Vm, control: &Arc<Control>) -> io::Result<()> {
    if vm.existing_attachment::<Limits>().is_some_and(Limits::is_sandboxed) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "a sandbox cannot be debugged"));
    }
    let attached = vm.attachment::<Attached>();
    let is_free = attached.control.borrow().as_ref().is_none_or(|old| old.is_retired.load(Ordering::SeqCst));
    let Some(mut session) = attached.session.try_borrow_mut().ok().filter(|_| is_free) else {
        return Err(io::Error::new(io::ErrorKind::ResourceBusy, "the state already has a debugger"));
    };
    attached.let_go();
    // SAFETY: the state stays in place, and drops its attachments, which let go, before it is freed.
    unsafe { control.aim_at(Some(vm.interrupts())) };
    attached.control.replace(Some(control.clone()));
    *session = Some(Session {
        control: control.clone(),
        settings: Settings::default(),
        sources: Sources::default(),
        evaluator: Evaluator::new(control.clone()),
        numbering: Numbering::default(),
        halt: None,
        step: None,
        failed_thread: 0,
    });
    vm.handlers.debugger = Some(&CALLS);
    vm.interrupts().raise(Reason::Debugger);
    Ok(())
}

/// Tells the state's debugger, if it has one, that the next code to run is the script.
pub fn announce_script(vm: &mut Vm) {
    if vm.handlers.debugger.is_some() {
        with_session(vm, |vm, session| {
            session.halt = session.control.settings().stops_on_entry.then_some(Cause::Entry);
            session.catch_up(vm);
        });
    }
}

/// Tells whether the session was free to do the work.
fn with_session(vm: &mut Vm, work: impl FnOnce(&mut Vm, &mut Session)) -> bool {
    let attached = vm.attachment::<Attached>();
    let Ok(mut session) = attached.session.try_borrow_mut() else { return false };
    if let Some(session) = session.as_mut() {
        work(vm, session);
    }
    if attached.is_behind.take() {
        vm.interrupts().raise(Reason::Debugger);
    }
    true
}

fn loaded(vm: &mut Vm, chunk: Proto) {
    let is_done = with_session(vm, |vm, session| {
        session.sources.note_load(&chunk.bytecode);
        let mut pending = vec![chunk];
        while let Some(proto) = pending.pop() {
            session.arm(vm, proto);
            pending.extend(&proto.children);
        }
    });
    if !is_done && chunk.bytecode.source.as_ref().is_some_and(|name| name.starts_with(b"@")) {
        vm.attachment::<Attached>().is_behind.set(true);
    }
}

fn interrupted(vm: &mut Vm) -> Result<()> {
    if with_session(vm, |vm, session| session.catch_up(vm)) {
        return Ok(());
    }
    let attached = vm.attachment::<Attached>();
    attached.is_behind.set(true);
    let is_unwanted = |it: &Arc<Control>| it.wants_cancel.load(Ordering::SeqCst) || it.settings().frontend.is_none();
    if !attached.control.borrow().as_ref().is_some_and(is_unwanted) {
        return Ok(());
    }
    // The code may catch the error, and gets it again at every safepoint until it has ended.
    vm.interrupts().raise(Reason::Debugger);
    Err(vm.raise_message(perilune_vm::Status::Runtime, b"interrupted"))
}

fn trapped(vm: &mut Vm) -> Result<()> {
    with_session(vm, |vm, session| {
        if let Some(cause) = session.cause_at_trap(vm) {
            session.stop(vm, cause, None);
        }
    });
    Ok(())
}

fn failed(vm: &mut Vm, error: Value) {
    with_session(vm, |vm, session| {
        if session.settings.error_stops == ErrorStops::None || !failure::is_programs(vm) {
            return;
        }
        // A wrapped coroutine's error is raised again in its resumer, but has had its stop where it began.
        let last = std::mem::replace(&mut session.failed_thread, vm.thread().address());
        if failure::wrapped_coroutine(vm.thread()).is_some_and(|coroutine| coroutine.address() == last) {
            return;
        }
        let is_caught = failure::is_caught(vm);
        if !is_caught || session.settings.error_stops == ErrorStops::All {
            let message = preview::as_message(vm, error);
            session.stop(vm, Cause::Error { message, is_caught }, Some(error));
        }
    });
}

impl Session {
    /// Takes up the settings, and sets every function's traps by them.
    fn catch_up(&mut self, vm: &mut Vm) {
        let settings = self.control.settings();
        let identity = |settings: &Settings| settings.frontend.as_ref().map(|it| Arc::as_ptr(it).cast::<()>());
        if self.settings.frontend.is_some() && identity(&settings) != identity(&self.settings) {
            self.end_motion(vm);
        }
        if self.control.wants_pause.swap(false, Ordering::SeqCst) && settings.frontend.is_some() {
            self.halt = Some(Cause::Pause);
        }
        self.settings = settings;
        vm.all_protos().into_iter().for_each(|proto| self.arm(vm, proto));
    }

    fn end_motion(&mut self, vm: &mut Vm) {
        self.halt = None;
        self.step.take().into_iter().for_each(|step| step.end(vm));
    }

    fn breakpoints_in(&mut self, proto: Proto) -> impl Iterator<Item = &Arc<Breakpoint>> {
        let path = self.sources.path_of(&proto.bytecode);
        self.settings
            .breakpoints
            .iter()
            .filter(move |breakpoint| Some(breakpoint.path.as_os_str()) == path.map(AsRef::as_ref))
    }

    fn is_trapped_throughout(&self, proto: Proto) -> bool {
        self.halt.is_some() || self.step.as_ref().is_some_and(|step| step.may_end_in(proto))
    }

    fn arm(&mut self, vm: &mut Vm, proto: Proto) {
        let mut traps = if self.is_trapped_throughout(proto) {
            places::all(&proto.bytecode)
        } else {
            self.breakpoints_in(proto).flat_map(|it| places::of_line(&proto.bytecode, it.request.line)).collect()
        };
        traps.sort_unstable();
        traps.dedup();
        vm.set_traps(proto, &traps);
    }

    fn cause_at_trap(&mut self, vm: &mut Vm) -> Option<Cause> {
        let (frame, proto) = (vm.thread().frames().next()?, vm.current_closure().proto);
        let line = frame.line().unwrap_or(0);
        let mut here: Vec<_> = self.breakpoints_in(proto).filter(|it| it.request.line == line).cloned().collect();
        if !here.is_empty()
            && self.is_trapped_throughout(proto)
            && !places::of_line(&proto.bytecode, line).contains(&frame.pc())
        {
            here.clear();
        }
        here.retain(|breakpoint| self.hit(vm, breakpoint, FrameRef::new(vm.thread(), frame)));
        if !here.is_empty() {
            return Some(Cause::Breakpoint(here.iter().map(|breakpoint| breakpoint.id).collect()));
        }
        let has_stepped = self.step.as_mut().is_some_and(|step| step.ends_at(vm, frame, proto));
        self.halt.take().or(has_stepped.then_some(Cause::Step))
    }

    /// Does what a breakpoint asks for, and tells whether that is to stop.
    fn hit(&mut self, vm: &mut Vm, breakpoint: &Breakpoint, frame: FrameRef) -> bool {
        let Some(frontend) = &self.settings.frontend else { return false };
        if let Some(condition) = &breakpoint.request.condition {
            let is_true = |_: &mut Vm, values: &[Value]| values.first().is_some_and(|value| value.is_truthy());
            match self.evaluator.evaluate(vm, Some(frame), condition, is_true) {
                Ok(true) => {}
                Ok(false) => return false,
                Err(message) => {
                    frontend.log(&format!("the condition of breakpoint {} has failed: {message}", breakpoint.id));
                    return true;
                }
            }
        }
        match (breakpoint.count_hit(), &breakpoint.request.log_message) {
            (true, Some(message)) => {
                frontend.log(&self.evaluator.interpolate(vm, frame, message));
                false
            }
            (counts, _) => counts,
        }
    }

    fn stop(&mut self, vm: &mut Vm, cause: Cause, error: Option<Value>) {
        self.end_motion(vm);
        if let Some(frontend) = self.settings.frontend.clone().filter(|_| !vm.is_aborting()) {
            let mut stop = Stop::new(vm, self, cause, error);
            let step = match frontend.stopped(&mut stop) {
                Resume::Continue => None,
                Resume::Step(stride, id) => stop.thread(id).ok().map(|thread| (stride, thread)),
            };
            drop(stop);
            self.step = step.and_then(|(stride, thread)| Step::begin(vm, stride, thread));
        }
        self.catch_up(vm);
    }
}
