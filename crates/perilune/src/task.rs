//! Async functions, and the futures that run coroutines.
//!
//! An async function only makes its future, hands it to the task, and suspends the coroutine. The task polls that
//! future outside the state, with the lock released, and resumes the coroutine with the answer. So no waker or future
//! is ever in the Lua heap, and dropping the task cancels the future at once.

use crate::state::callback::{Callback, guard};
use crate::state::{Context, State};
use crate::{Error, FromLuaMulti, IntoLuaMulti, Lua, MultiValue, Progress, Result, Thread};
use perilune_vm::call::Continuation;
use perilune_vm::{self as vm, Raised, Status, Vm};
use std::cell::Cell;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll, ready};
use std::time::{Duration, Instant};

type Answer = Result<MultiValue>;
type Wait = Pin<Box<dyn Future<Output = Answer> + Send>>;

/// What passes between the running task and its async functions.
#[derive(Default)]
pub(crate) struct Awaiting {
    /// The coroutine that a task is running, unless the host has resumed another since.
    pub thread: Cell<Option<vm::Thread>>,
    future: Cell<Option<Wait>>,
    answer: Cell<Option<Answer>>,
}

/// The body of an async function.
pub(crate) fn awaited<A, Fut, R>(function: impl Fn(Lua, A) -> Fut) -> impl Callback
where
    A: FromLuaMulti,
    Fut: Future<Output = Result<R>> + Send + 'static,
    R: IntoLuaMulti,
{
    move |context: Context| {
        let awaiting = &context.state().awaiting;
        match awaiting.thread.get() {
            Some(thread) if context.with_vm(|vm| vm.can_suspend(thread)) => {}
            Some(_) => return Err(Error::runtime("attempt to call an async function across a C-call boundary")),
            None => return Err(Error::runtime("attempt to call an async function outside an async call")),
        }
        let lua = context.lua().clone();
        let future = function(lua.clone(), context.arguments(1)?);
        context.check_not_stopped()?;
        awaiting.future.set(Some(Box::pin(async move { future.await?.into_lua_multi(&lua) })));
        Ok(0)
    }
}

/// Suspends the running async function, which has left its future.
pub(crate) fn wait(vm: &mut Vm, state: &State) -> Raised {
    vm.begin_suspension();
    vm.yield_values(0, Some(Continuation { function: give_answer, data: [state.pointer() as usize, 0] }))
}

fn give_answer(vm: &mut Vm, _: Status, [state, _]: [usize; 2]) -> vm::Result<usize> {
    // SAFETY: `wait` stored the address of the state, which outlasts its VM.
    guard(vm, unsafe { &*(state as *const State) }, |context| {
        let unanswered = || Err(Error::runtime("the coroutine was resumed while it waited for an async function"));
        context.give(context.state().awaiting.answer.take().unwrap_or_else(unanswered)?)
    })
}

/// What the task has for the coroutine's next turn.
enum Next {
    Arguments(Answer),
    Waiting(Wait),
    Answer(Answer),
}

/// A future that runs a coroutine to its end, from [`Function::call_async`](crate::Function::call_async) or
/// [`Thread::into_async`]. It works on any executor.
///
/// A `coroutine.yield` that reaches it gives other tasks a turn, and its values are dropped. Dropping it drops the
/// future that the script was waiting for, and closes the coroutine's `<close>` variables.
#[must_use = "futures do nothing unless they are awaited"]
pub struct AsyncThread<R> {
    /// Nothing once it has ended, or if it could not be made.
    thread: Option<Thread>,
    next: Next,
    slice: Option<Duration>,
    /// How long the coroutine has run in all.
    spent: Duration,
    result: PhantomData<fn() -> R>,
}

const NO_ARGUMENTS: Next = Next::Arguments(Ok(MultiValue::new()));

impl<R> AsyncThread<R> {
    pub(crate) fn new(thread: Result<Thread>, arguments: impl IntoLuaMulti) -> AsyncThread<R> {
        let convert = |thread: &Thread| thread.enter(|context, _| arguments.into_lua_multi(context.lua()));
        let arguments = thread.as_ref().map_err(Error::clone).and_then(convert);
        let thread = thread.ok().filter(|_| arguments.is_ok());
        AsyncThread {
            thread,
            next: Next::Arguments(arguments),
            slice: None,
            spent: Duration::ZERO,
            result: PhantomData,
        }
    }

    /// Gives other tasks a turn whenever the script has run for about `slice`, as [`Thread::resume_for`] would.
    pub fn with_time_slice(mut self, slice: Duration) -> AsyncThread<R> {
        self.slice = Some(slice);
        self
    }
}

impl<R: FromLuaMulti> AsyncThread<R> {
    /// Resumes the coroutine once, and gives its results if it ended.
    fn take_turn(&mut self, slice: Option<Duration>) -> Result<Option<R>> {
        let (arguments, answer) = match std::mem::replace(&mut self.next, NO_ARGUMENTS) {
            Next::Arguments(arguments) => (arguments?, None),
            Next::Answer(answer) => (MultiValue::new(), Some(answer)),
            Next::Waiting(_) => unreachable!("a task that waits takes no turn"),
        };
        let thread = self.thread.as_ref().ok_or_else(|| Error::runtime("cannot resume dead coroutine"))?;
        thread.enter(|context, thread| {
            let (awaiting, start) = (&context.state().awaiting, Instant::now());
            context.with_vm(|vm| context.limits().charge(vm, self.spent));
            awaiting.answer.set(answer);
            let progress = context.resume(thread, arguments, slice, true);
            self.spent += start.elapsed();
            self.next = awaiting.future.take().map_or(NO_ARGUMENTS, Next::Waiting);
            awaiting.answer.set(None);
            match progress? {
                Progress::Returned(first) => R::read_all(context, first).map(Some),
                Progress::Yielded(_) | Progress::Preempted => Ok(None),
            }
        })
    }

    fn advance(&mut self, task: &mut task::Context) -> Poll<Result<R>> {
        let spent_before = self.spent;
        loop {
            if let Next::Waiting(future) = &mut self.next {
                self.next = Next::Answer(ready!(future.as_mut().poll(task)));
            }
            let slice = self.slice.map(|slice| slice.saturating_sub(self.spent - spent_before));
            let is_over = slice == Some(Duration::ZERO) && self.spent > spent_before;
            if !is_over && let Some(results) = self.take_turn(slice)? {
                return Poll::Ready(Ok(results));
            }
            if !matches!(self.next, Next::Waiting(_)) {
                task.waker().wake_by_ref();
                return Poll::Pending;
            }
        }
    }
}

impl<R: FromLuaMulti> Future for AsyncThread<R> {
    type Output = Result<R>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context) -> Poll<Result<R>> {
        let outcome = ready!(self.advance(task));
        match outcome {
            Ok(_) => self.thread = None,
            Err(_) => self.cancel(),
        }
        Poll::Ready(outcome)
    }
}

impl<R> AsyncThread<R> {
    /// There is no one to tell if closing fails.
    fn cancel(&mut self) {
        self.next = NO_ARGUMENTS;
        if let Some(thread) = self.thread.take() {
            let _ = thread.close();
        }
    }
}

impl<R> Drop for AsyncThread<R> {
    fn drop(&mut self) {
        // A `__close` that panicked now would abort the process.
        if !std::thread::panicking() {
            self.cancel();
        }
    }
}

impl<R> std::fmt::Debug for AsyncThread<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("AsyncThread").field("thread", &self.thread).finish_non_exhaustive()
    }
}
