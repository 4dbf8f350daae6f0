//! Coroutines.

mod events;

pub(crate) use events::Listener;
pub use events::{ThreadEvent, ThreadTriggers};

use crate::state::{Context, Root};
use crate::{AsyncThread, Error, FromLuaMulti, Function, IntoLuaMulti, Result};
use perilune_vm::call::{CoroutineStatus, Resumed};
use perilune_vm::{self as vm, Failure};
use std::time::Duration;

/// A handle to a coroutine. Clones refer to the same coroutine, and `==` is identity.
///
/// ```
/// use perilune::{Lua, ThreadStatus};
///
/// let lua = Lua::new();
/// let body = lua.load("function(a) return a + coroutine.yield(a * 2) end").eval()?;
/// let thread = lua.create_thread(body)?;
/// assert_eq!(thread.resume::<i64>(5)?, 10);
/// assert_eq!(thread.resume::<i64>(1)?, 6);
/// assert_eq!(thread.status()?, ThreadStatus::Finished);
/// # Ok::<(), perilune::Error>(())
/// ```
#[derive(Clone)]
pub struct Thread(pub(crate) Root);

/// What can be done with a coroutine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ThreadStatus {
    /// It has not started, has yielded, or has come to the end of a time slice.
    Resumable,
    /// It is running, or has resumed another.
    Running,
    /// It has returned, or has been closed.
    Finished,
    /// An error or a limit ended it.
    Error,
}

/// How a time slice ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress<R> {
    /// The coroutine yielded these values.
    Yielded(R),
    /// The coroutine returned these values.
    Returned(R),
    /// Its time ran out, or it waits for an async function. The next resume goes on from where it was, and ignores its arguments.
    Preempted,
}

impl Context<'_> {
    /// Resumes a thread that is on the stack. With `awaits`, an async function may suspend it, as the end of `slice`
    /// may. The result of either is [`Progress::Preempted`]. Otherwise it is the position of the first value passed.
    pub(crate) fn resume(
        self,
        thread: vm::Thread,
        arguments: impl IntoLuaMulti,
        slice: Option<Duration>,
        awaits: bool,
    ) -> Result<Progress<usize>> {
        let first = self.height() + 1;
        let count = self.give(arguments)?;
        self.check_not_stopped()?;
        match self.with_vm(|vm| vm.coroutine_status(thread)) {
            CoroutineStatus::Suspended if thread != self.with_vm(|vm| vm.main_thread()) => {}
            CoroutineStatus::Dead => return Err(Error::CoroutineUnresumable),
            _ => return Err(Error::runtime("cannot resume non-suspended coroutine")),
        }
        if !self.with_vm(|vm| vm.move_values(vm.thread(), thread, count)) {
            return Err(Error::runtime("too many arguments to resume"));
        }

        let outer_task = self.state().awaiting.thread.replace(awaits.then_some(thread));
        let resumed = self.with_vm(|vm| self.limits().within_slice(vm, thread, slice, |vm| vm.resume(thread, count)));
        self.state().awaiting.thread.set(outer_task);

        match resumed {
            Resumed::Yielded(_) if self.with_vm(|vm| vm.end_suspension()) => Ok(Progress::Preempted),
            Resumed::Yielded(count) => self.take_values(thread, count).map(|()| Progress::Yielded(first)),
            Resumed::Returned(count) => self.take_values(thread, count).map(|()| Progress::Returned(first)),
            Resumed::Failed(status) => {
                thread.set_top(thread.top() - 1);
                Err(self.error_of_thread(thread, Failure { status, value: thread.top().get() }))
            }
        }
    }

    fn take_values(self, thread: vm::Thread, count: usize) -> Result<()> {
        if !self.with_vm(|vm| vm.move_values(thread, vm.thread(), count)) {
            thread.set_top(thread.top() - count);
            return Err(Error::runtime("too many results to resume"));
        }
        self.check_not_stopped()
    }

    /// Unwinds a thread that is on the stack. The inner error is the one that ended it, or that `__close` raised.
    pub(crate) fn close_thread(self, thread: vm::Thread) -> Result<Result<()>> {
        let status = self.with_vm(|vm| vm.coroutine_status(thread));
        if matches!(status, CoroutineStatus::Running | CoroutineStatus::Normal)
            || thread == self.with_vm(|vm| vm.main_thread())
        {
            return Err(Error::runtime("cannot close a running coroutine"));
        }
        self.take_left_future(thread)?;
        let was_stopped = thread.status() == vm::object::ThreadStatus::Failed(vm::Status::Abort);
        let slice = self.limits().closing_slice();
        let closed = self.with_vm(|vm| self.limits().within_slice(vm, thread, slice, |vm| vm.close_thread(thread)));
        self.check_not_stopped()?;
        Ok(closed.or_else(|failure| if was_stopped { Ok(()) } else { Err(self.error_from(failure, None)) }))
    }

    fn give_body(self, thread: vm::Thread, body: &Function) -> Result<()> {
        self.keep(body)?;
        self.with_vm(|vm| vm.move_values(vm.thread(), thread, 1));
        Ok(())
    }
}

impl Thread {
    pub(crate) fn new(context: Context, body: &Function) -> Result<Thread> {
        let thread = context.allocate(|vm| vm.new_thread())?;
        context.give_body(thread, body)?;
        Ok(Thread(context.root(thread)))
    }

    /// Runs `body` with the thread on the stack.
    pub(crate) fn enter<T>(&self, body: impl FnOnce(Context, vm::Thread) -> Result<T>) -> Result<T> {
        self.0.state().enter(|context| body(context, context.keep(self)?.as_thread().expect("the root is a thread")))
    }

    /// Starts or continues the coroutine, and returns what it yields or returns.
    ///
    /// An async function that it calls is polled once. If that is not ready, this returns no values, and the next
    /// resume polls it again. Inside an async call that is an error instead: use [`Thread::into_async`] there.
    pub fn resume<R: FromLuaMulti>(&self, arguments: impl IntoLuaMulti) -> Result<R> {
        self.enter(|context, thread| match self.resume_announced(context, thread, arguments, None)? {
            Progress::Yielded(first) | Progress::Returned(first) => R::read_all(context, first),
            Progress::Preempted => R::read_all(context, context.height() + 1),
        })
    }

    fn resume_announced(
        &self,
        context: Context,
        thread: vm::Thread,
        arguments: impl IntoLuaMulti,
        slice: Option<Duration>,
    ) -> Result<Progress<usize>> {
        context.announce(|triggers| triggers.on_resume, || ThreadEvent::Resume(self.clone()))?;
        let progress = context.resume_polling(thread, arguments, slice)?;
        let has_yielded = matches!(progress, Progress::Yielded(_));
        context
            .announce(|triggers| triggers.on_yield && has_yielded, || ThreadEvent::Yield(self.clone()))
            .map(|()| progress)
    }

    /// Like [`Thread::resume`], but takes control back after about `slice`, without the script noticing.
    ///
    /// The slice also ends inside coroutines that this one resumes. It runs over while the script is where it could
    /// not yield: in a Rust callback, a long library call, a comparator of `table.sort` or a finalizer. After a
    /// second of that the script is stopped: see [`Lua::set_slice_overrun_limit`](crate::Lua::set_slice_overrun_limit).
    ///
    /// ```
    /// use perilune::{Lua, Progress};
    /// use std::time::Duration;
    ///
    /// let lua = Lua::new();
    /// let thread = lua.create_thread(lua.load("repeat until done; return 'bye'").into_function()?)?;
    /// assert_eq!(thread.resume_for::<String>(Duration::from_millis(1), ())?, Progress::Preempted);
    /// lua.globals().set("done", true)?;
    /// assert_eq!(thread.resume_for(Duration::from_secs(60), ())?, Progress::Returned("bye".to_owned()));
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn resume_for<R: FromLuaMulti>(&self, slice: Duration, arguments: impl IntoLuaMulti) -> Result<Progress<R>> {
        self.enter(|context, thread| match self.resume_announced(context, thread, arguments, Some(slice))? {
            Progress::Yielded(first) => R::read_all(context, first).map(Progress::Yielded),
            Progress::Returned(first) => R::read_all(context, first).map(Progress::Returned),
            Progress::Preempted => Ok(Progress::Preempted),
        })
    }

    /// A future that runs the coroutine to its end, and lets it wait for async Rust functions.
    pub fn into_async<R: FromLuaMulti>(self, arguments: impl IntoLuaMulti) -> AsyncThread<R> {
        AsyncThread::new(Ok(self), arguments)
    }

    /// What can be done with the coroutine.
    pub fn status(&self) -> Result<ThreadStatus> {
        self.enter(|context, thread| {
            Ok(match (context.with_vm(|vm| vm.coroutine_status(thread)), thread.status()) {
                _ if thread == context.with_vm(|vm| vm.main_thread()) => ThreadStatus::Running,
                (CoroutineStatus::Suspended, _) => ThreadStatus::Resumable,
                (CoroutineStatus::Running | CoroutineStatus::Normal, _) => ThreadStatus::Running,
                (CoroutineStatus::Dead, vm::object::ThreadStatus::Failed(_)) => ThreadStatus::Error,
                (CoroutineStatus::Dead, _) => ThreadStatus::Finished,
            })
        })
    }

    /// Whether its status is [`ThreadStatus::Resumable`].
    pub fn is_resumable(&self) -> bool {
        self.status().is_ok_and(|status| status == ThreadStatus::Resumable)
    }

    /// Whether it is the one that is running.
    pub fn is_running(&self) -> bool {
        self.enter(|context, thread| Ok(thread == context.with_vm(|vm| vm.thread()))).unwrap_or(false)
    }

    /// Whether it has resumed another, and waits for that.
    pub fn is_normal(&self) -> bool {
        self.status().is_ok_and(|status| status == ThreadStatus::Running) && !self.is_running()
    }

    /// Whether its status is [`ThreadStatus::Finished`].
    pub fn is_finished(&self) -> bool {
        self.status().is_ok_and(|status| status == ThreadStatus::Finished)
    }

    /// Whether its status is [`ThreadStatus::Error`].
    pub fn is_error(&self) -> bool {
        self.status().is_ok_and(|status| status == ThreadStatus::Error)
    }

    /// `coroutine.close`: closes the pending `<close>` variables, and finishes the coroutine. It fails with the error
    /// that had ended the coroutine, or that a `__close` raised.
    pub fn close(&self) -> Result<()> {
        self.enter(|context, thread| context.close_thread(thread)?)
    }

    /// Closes the coroutine, ignoring its errors, and gives it a new body to start.
    pub fn reset(&self, body: Function) -> Result<()> {
        self.enter(|context, thread| {
            context.resolve(&body.0)?;
            let _ = context.close_thread(thread)?;
            context.give_body(thread, &body)
        })
    }
}
