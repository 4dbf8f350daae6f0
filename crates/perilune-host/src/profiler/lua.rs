//! The `jit.profile` module, with LuaJIT's interface.

use super::functions::Functions;
use super::sampler::{Place, Sample, Sampler, walk};
use super::{Activity, Clock};
use perilune_vm::call::Resumed;
use perilune_vm::debug::Spender;
use perilune_vm::heap::Charge;
use perilune_vm::{Failure, Held, NativeInfo, Result, Str, Thread, Type, Value, Vm};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

const CALLBACK_KEY: &str = "_PROFILE_CALLBACK";
const DEFAULT_INTERVAL_MS: u64 = 10;

static FUNCTIONS: [(&str, NativeInfo); 3] =
    [("start", NativeInfo::new(start)), ("stop", NativeInfo::new(stop)), ("dumpstack", NativeInfo::new(dumpstack))];

struct Session {
    sampler: Sampler,
    /// For the functions and the samples, which grow as the script likes.
    charge: Charge,
    /// Samples that wait for a safepoint, where the callback can run.
    waiting: VecDeque<Sample>,
    /// While the callback runs: the address of the thread that it was given, and the sample's stack.
    delivering: Option<(usize, Vec<Place>)>,
}

#[derive(Default)]
struct Current(RefCell<Option<Session>>);

fn session(vm: &mut Vm) -> Held<RefCell<Option<Session>>> {
    vm.attachment::<Current>().part(|current| &current.0)
}

pub fn open(vm: &mut Vm) -> Result<Value> {
    vm.new_library(&FUNCTIONS).map(Value::from)
}

/// Of the mode only the interval matters: every sample has its line.
fn start(vm: &mut Vm) -> Result<usize> {
    let mode = vm.optional(1, Vm::check_string)?;
    let mode = mode.as_ref().map_or(&b""[..], Str::bytes);
    let callback = vm.check_type(2, Type::Function)?;
    let digits = mode.rsplit(|&byte| byte == b'i').next().filter(|_| mode.contains(&b'i')).unwrap_or_default();
    let digits = digits.iter().map_while(|&byte| char::from(byte).to_digit(10));
    let interval = digits.map(u64::from).reduce(|total, digit| total.saturating_mul(10).saturating_add(digit));
    let interval = Duration::from_millis(interval.unwrap_or(DEFAULT_INTERVAL_MS).max(1));
    vm.raw_set_field(vm.registry(), CALLBACK_KEY, callback)?;
    // SAFETY: the state owns the session.
    let sampler = unsafe { Sampler::start(vm, Clock::Cpu, interval) };
    let sampler = sampler.map_err(|error| vm.error(format!("cannot start the profiler: {error}")))?;
    vm.handlers.sample = Some(deliver);
    session(vm).replace(Some(Session { sampler, charge: vm.new_charge(), waiting: VecDeque::new(), delivering: None }));
    Ok(0)
}

fn stop(vm: &mut Vm) -> Result<usize> {
    session(vm).take();
    vm.handlers.sample = None;
    vm.raw_set_field(vm.registry(), CALLBACK_KEY, Value::NIL).map(|()| 0)
}

/// The callback's own time is not sampled.
pub(super) fn observe(vm: &mut Vm, spender: Spender) {
    if let Some(session) = &mut *session(vm).borrow_mut() {
        let sample = session.sampler.take(vm, spender).filter(|_| session.delivering.is_none());
        // With no memory left, samples are dropped until the script meets its error.
        session.waiting.extend(sample.filter(|_| vm.memory_room() > 0));
        session.charge.set(session.sampler.functions.footprint() + session.waiting.len() * Sample::MOST_BYTES);
    }
}

fn deliver(vm: &mut Vm) -> Result<()> {
    let current = session(vm);
    loop {
        let mut guard = current.borrow_mut();
        let Some(session) = guard.as_mut().filter(|session| session.delivering.is_none()) else { return Ok(()) };
        let Some(Sample { stack, activity, count }) = session.waiting.pop_front() else { return Ok(()) };
        session.delivering = Some((vm.thread().address(), stack));
        drop(guard);
        let outcome = call_back(vm, activity, count);
        if let Some(session) = &mut *current.borrow_mut() {
            session.delivering = None;
        }
        outcome?;
    }
}

/// The callback runs in a coroutine of its own, so that it does not show in the sampled thread.
fn call_back(vm: &mut Vm, activity: Activity, count: u32) -> Result<()> {
    let state = vm.byte_string(match activity {
        Activity::Interpreter => b'I',
        Activity::CompiledCode => b'N',
        Activity::Library | Activity::Waiting => b'C',
        Activity::Collector => b'G',
        Activity::Compiler => b'J',
    })?;
    let (callback, coroutine) = (vm.raw_get_field(vm.registry(), CALLBACK_KEY)?, vm.new_thread()?);
    vm.push_all([coroutine.into(), callback, vm.thread().into(), i64::from(count).into(), state.into()])?;
    vm.move_values(vm.thread(), coroutine, 4);
    // The callback may drop its argument, and nothing else need refer to the sampled thread.
    vm.raw_set(vm.registry(), coroutine, vm.thread())?;
    let resumed = vm.resume(coroutine, 3);
    vm.raw_set(vm.registry(), coroutine, Value::NIL)?;
    vm.pop();
    match resumed {
        Resumed::Failed(status) => Err(vm.raise_failure(Failure { status, value: (coroutine.top() - 1).get() })),
        _ => Ok(()),
    }
}

fn dumpstack(vm: &mut Vm) -> Result<usize> {
    let (thread, first) = vm.argument(1).as_thread().map_or((vm.thread(), 1), |thread| (thread, 2));
    let string = vm.check_string(first)?;
    let (format, depth) = (string.bytes(), vm.check_integer(first + 1)?);
    let text = match &*session(vm).borrow() {
        Some(Session { sampler, delivering: Some((sampled, stack)), .. }) if *sampled == thread.address() => {
            dump(vm, &sampler.functions, stack.clone(), format, depth)
        }
        _ => dump_now(vm, thread, format, depth),
    };
    vm.give_string(text?)
}

fn dump_now(vm: &mut Vm, thread: Thread, format: &[u8], depth: i64) -> Result<Vec<u8>> {
    let mut functions = Functions::default();
    let stack = walk(&mut functions, vm, thread, 0, depth.unsigned_abs() as usize);
    dump(vm, &functions, stack, format, depth)
}

fn dump(vm: &mut Vm, functions: &Functions, mut stack: Vec<Place>, format: &[u8], depth: i64) -> Result<Vec<u8>> {
    stack.truncate(depth.unsigned_abs() as usize);
    if depth < 0 {
        stack.reverse();
    }
    let (mut text, mut keeps_path) = (Vec::new(), false);
    for (index, place) in stack.iter().enumerate() {
        let function = functions.get(place.function);
        for &letter in format {
            vm.poll_host()?;
            let path = function.source.as_deref();
            let module = path.map(|path| if keeps_path { path } else { path.rsplit('/').next().unwrap_or(path) });
            let piece = match (letter, module, &function.name) {
                (b'p', ..) => {
                    keeps_path = true;
                    continue;
                }
                (b'Z', ..) if index + 1 == stack.len() => break,
                (b'Z', ..) => continue,
                (b'f' | b'F' | b'l', None, _) | (b'f', _, Some(_)) => function.shown_name().into_bytes(),
                (b'F', Some(module), Some(name)) => format!("{module}:{name}").into(),
                (b'f' | b'F', Some(module), None) => format!("{module}:{}", function.line_defined).into(),
                (b'l', Some(module), _) => format!("{module}:{}", place.line).into(),
                _ => vec![letter],
            };
            let is_full = piece.len() > text.capacity() - text.len();
            if is_full && !(vm.has_room_for(2 * (text.len() + piece.len())) && text.try_reserve(piece.len()).is_ok()) {
                return Err(vm.memory_error());
            }
            text.extend(piece);
        }
    }
    Ok(text)
}
