//! The futures that run coroutines.

mod waiting;

pub(crate) use waiting::{Awaiting, awaited, check_can_wait, leave_future, wait};

use crate::state::{Context, Side};
use crate::{AnyUserData, Error, FromLuaMulti, Function, IntoLuaMulti, MultiValue, Progress, Result, Thread};
use perilune_host::limits::Spent;
use perilune_vm as vm;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{self, Poll, Waker, ready};
use std::time::{Duration, Instant};
use waiting::{Reply, Wait};

impl Context<'_> {
    /// Resumes a thread that is on the stack, with a reply if it waits for one. Also gives the future that it leaves.
    fn resume_awaiting(
        self,
        thread: vm::Thread,
        arguments: impl IntoLuaMulti,
        reply: Option<Reply>,
        slice: Option<Duration>,
    ) -> Result<(Progress<usize>, Option<Wait>)> {
        let awaiting = &self.state().awaiting;
        awaiting.reply.set(reply);
        let progress = self.resume(thread, arguments, slice, true);
        let future = awaiting.future.take();
        awaiting.reply.set(None);
        progress.map(|progress| (progress, future))
    }

    /// The future that the last plain resume of a thread has left.
    pub(crate) fn take_left_future(self, thread: vm::Thread) -> Result<Option<Wait>> {
        if !self.state().awaiting.has_left_future.get() {
            return Ok(None);
        }
        let (futures, key) = (self.side_table(Side::Futures)?, Thread(self.root(thread)));
        let left: Option<AnyUserData> = futures.raw_get(&key)?;
        futures.raw_remove(key)?;
        left.map(|left| left.take()).transpose()
    }

    /// Resumes a thread that is on the stack, and polls each future that it waits for. One that is not ready ends this
    /// as the end of the slice would, and is polled again the next time.
    pub(crate) fn resume_polling(
        self,
        thread: vm::Thread,
        arguments: impl IntoLuaMulti,
        slice: Option<Duration>,
    ) -> Result<Progress<usize>> {
        if self.state().awaiting.is_in_task.get() {
            return self.resume(thread, arguments, slice, false);
        }
        let start = slice.map(|slice| (slice, Instant::now()));
        let (mut progress, mut future) = match self.take_left_future(thread)? {
            Some(future) => (Progress::Preempted, Some(future)),
            None => self.resume_awaiting(thread, arguments, None, slice)?,
        };
        while let Some(waiting) = future.take() {
            match waiting::poll(waiting, &mut task::Context::from_waker(Waker::noop())) {
                Ok(reply) => {
                    let rest = start.map(|(slice, start)| slice.saturating_sub(start.elapsed()));
                    (progress, future) = self.resume_awaiting(thread, (), Some(reply), rest)?;
                }
                Err(waiting) => {
                    self.state().awaiting.has_left_future.set(true);
                    let left = self.lua().create_any_userdata(waiting)?;
                    self.side_table(Side::Futures)?.raw_set(Thread(self.root(thread)), left)?;
                }
            }
        }
        Ok(progress)
    }

    /// A coroutine for an async call.
    fn pooled_thread(self, body: &Function) -> Result<Thread> {
        let Some(pooled) = self.state().awaiting.pool.borrow_mut().pop() else { return Thread::new(self, body) };
        pooled.reset(body.clone())?;
        let thread = self.keep(&pooled)?.as_thread().expect("the root is a thread");
        self.with_vm(|vm| thread.set_hook(vm.interrupts(), vm.thread().hook()));
        Ok(pooled)
    }
}

/// What the task has for the coroutine's next turn.
enum Next {
    Arguments(Result<MultiValue>),
    Waiting(Wait),
    Reply(Reply),
}

type Pause = Pin<Box<dyn Future<Output = ()> + Send>>;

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
    make_pause: Option<Box<dyn FnMut() -> Pause + Send>>,
    /// What gives other tasks their turn just now.
    pause: Option<Pause>,
    /// How long the coroutine has run in all.
    spent: Spent,
    /// Whether the coroutine was made for this call, so that the host has no handle to it.
    is_reusable: bool,
    result: PhantomData<fn() -> R>,
}

const NO_ARGUMENTS: Next = Next::Arguments(Ok(MultiValue::new()));

impl<R> AsyncThread<R> {
    pub(crate) fn new(thread: Result<Thread>, arguments: impl IntoLuaMulti) -> AsyncThread<R> {
        let prepare = |context: Context, thread| match context.take_left_future(thread)? {
            Some(future) => Ok(Next::Waiting(future)),
            None => arguments.into_lua_multi(context.lua()).map(|arguments| Next::Arguments(Ok(arguments))),
        };
        let next = thread.as_ref().map_err(Error::clone).and_then(|thread| thread.enter(prepare));
        AsyncThread {
            thread: thread.ok().filter(|_| next.is_ok()),
            next: next.unwrap_or_else(|error| Next::Arguments(Err(error))),
            slice: None,
            make_pause: None,
            pause: None,
            spent: Spent::default(),
            is_reusable: false,
            result: PhantomData,
        }
    }

    pub(crate) fn call(body: Result<Function>, arguments: impl IntoLuaMulti) -> AsyncThread<R> {
        let thread = body.and_then(|body| body.0.state().enter(|context| context.pooled_thread(&body)));
        let mut task = AsyncThread::new(thread, arguments);
        task.is_reusable = true;
        task
    }

    /// Gives other tasks a turn whenever the script has run for about `slice`, as [`Thread::resume_for`] would.
    ///
    /// On tokio, add [`AsyncThread::with_yield`].
    pub fn with_time_slice(mut self, slice: Duration) -> AsyncThread<R> {
        self.slice = Some(slice);
        self
    }

    /// Gives other tasks their turn by awaiting what `yield_now` returns, such as `tokio::task::yield_now`.
    ///
    /// Otherwise the task wakes itself. tokio then runs up to 61 slices before it looks at its timers and sockets.
    pub fn with_yield<Fut>(mut self, mut yield_now: impl FnMut() -> Fut + Send + 'static) -> AsyncThread<R>
    where
        Fut: Future<Output = ()> + Send + 'static,
    {
        self.make_pause = Some(Box::new(move || Box::pin(yield_now())));
        self
    }
}

/// Says that a task is running, until it is dropped.
struct InTask<'a>(&'a Awaiting, bool);

impl Drop for InTask<'_> {
    fn drop(&mut self) {
        self.0.is_in_task.set(self.1);
    }
}

impl<R: FromLuaMulti> AsyncThread<R> {
    /// Resumes the coroutine once, and gives its results if it ended.
    fn take_turn(&mut self, slice: Option<Duration>) -> Result<Option<R>> {
        let (arguments, reply) = match std::mem::replace(&mut self.next, NO_ARGUMENTS) {
            Next::Arguments(arguments) => (arguments?, None),
            Next::Reply(reply) => (MultiValue::new(), Some(reply)),
            Next::Waiting(_) => unreachable!("a task that waits takes no turn"),
        };
        let handle = self.thread.as_ref().ok_or(Error::CoroutineUnresumable)?;
        handle.enter(|context, thread| {
            let (awaiting, limits) = (&context.state().awaiting, context.limits());
            let (start, cpu_start) = (Instant::now(), limits.cpu_clock());
            context.with_vm(|vm| limits.charge(vm, self.spent));
            let _in_task = InTask(awaiting, awaiting.is_in_task.replace(true));
            let outcome = context.resume_awaiting(thread, arguments, reply, slice);
            self.spent.wall += start.elapsed();
            self.spent.cpu += cpu_start.zip(limits.cpu_clock()).map_or(Duration::ZERO, |(start, end)| end - start);
            let (progress, future) = outcome?;
            self.next = future.map_or(NO_ARGUMENTS, Next::Waiting);
            let Progress::Returned(first) = progress else { return Ok(None) };
            let results = R::read_all(context, first)?;
            if self.is_reusable && awaiting.pool.borrow().len() < awaiting.pool_size.get() {
                awaiting.pool.borrow_mut().push(handle.clone());
            }
            Ok(Some(results))
        })
    }

    /// Runs the coroutine until it ends, has to wait, or owes other tasks a turn.
    fn advance(&mut self, task: &mut task::Context) -> Poll<Result<R>> {
        if let Some(pause) = &mut self.pause {
            ready!(pause.as_mut().poll(task));
            self.pause = None;
        }
        let spent_before = self.spent.wall;
        loop {
            self.next = match std::mem::replace(&mut self.next, NO_ARGUMENTS) {
                Next::Waiting(future) => waiting::poll(future, task).map_or_else(Next::Waiting, Next::Reply),
                next => next,
            };
            if matches!(self.next, Next::Waiting(_)) {
                return Poll::Pending;
            }
            let slice = self.slice.map(|slice| slice.saturating_sub(self.spent.wall - spent_before));
            let is_over = slice == Some(Duration::ZERO) && self.spent.wall > spent_before;
            if !is_over && let Some(results) = self.take_turn(slice)? {
                return Poll::Ready(Ok(results));
            }
            if !matches!(self.next, Next::Waiting(_)) {
                self.give_turn(task);
                return Poll::Pending;
            }
        }
    }

    fn give_turn(&mut self, task: &mut task::Context) {
        let mut pause = self.make_pause.as_mut().map(|make| make());
        self.pause = pause.take_if(|pause| pause.as_mut().poll(task).is_pending());
        if self.pause.is_none() {
            task.waker().wake_by_ref();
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
