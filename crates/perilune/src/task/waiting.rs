//! Async functions.
//!
//! One only makes its future, hands it over, and suspends the coroutine. Whoever resumed that polls the future, and
//! resumes it again with the reply. A task polls outside the state, with the lock released. So no waker is in the Lua
//! heap, and dropping the task cancels the future at once.

use crate::state::callback::{Callback, guard};
use crate::state::{Context, Raw, State};
use crate::{Error, FromLua, FromLuaMulti, IntoLuaMulti, Lua, MultiValue, Result, Thread, UserDataOwned};
use perilune_vm::call::Continuation;
use perilune_vm::{self as vm, Raised, Status, Vm};
use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::sync::mpsc;
use std::task::{self, Poll, Waker};

pub type Wait = Pin<Box<dyn Future<Output = Result<MultiValue>> + Send>>;

/// What a future that has called [`Lua::yield_with`] asks for.
pub struct Request {
    values: MultiValue,
    resumed_with: mpsc::Sender<MultiValue>,
    waker: Waker,
}

/// What polling has got out of a future.
pub enum Reply {
    Done(Result<MultiValue>),
    Yield(Request, Wait),
}

/// What passes between async functions and whoever is resuming their coroutine.
#[derive(Default)]
pub struct Awaiting {
    /// The coroutine whose resumer polls futures, unless the host has resumed another since.
    pub thread: Cell<Option<vm::Thread>>,
    /// Whether a task is running. A plain resume inside it could not wake it, and so does not poll.
    pub is_in_task: Cell<bool>,
    /// Whether a plain resume has ever left a future for the next.
    pub has_left_future: Cell<bool>,
    pub future: Cell<Option<Wait>>,
    pub reply: Cell<Option<Reply>>,
    /// Coroutines of async calls that have ended.
    pub pool: RefCell<Vec<Thread>>,
    pub pool_size: Cell<usize>,
}

impl Awaiting {
    pub fn clear(&self) {
        drop((self.future.take(), self.reply.take(), self.pool.take()));
    }
}

thread_local! {
    /// Where the future that is being polled leaves its request. Nothing if none is being polled.
    static REQUEST: RefCell<Option<Option<Request>>> = const { RefCell::new(None) };
}

/// Polls a future, and gives it back if it has no reply yet.
pub fn poll(mut future: Wait, task: &mut task::Context) -> Result<Reply, Wait> {
    /// Serves the poll around this one again, even after a panic.
    struct Outer(Option<Option<Request>>);

    impl Drop for Outer {
        fn drop(&mut self) {
            REQUEST.replace(self.0.take());
        }
    }

    let _outer = Outer(REQUEST.replace(Some(None)));
    match (future.as_mut().poll(task), REQUEST.take().flatten()) {
        (Poll::Ready(answer), _) => Ok(Reply::Done(answer)),
        (Poll::Pending, Some(request)) => Ok(Reply::Yield(request, future)),
        (Poll::Pending, None) => Err(future),
    }
}

impl Lua {
    /// `coroutine.yield`, for the future of an async function. It gives what the coroutine is resumed with.
    ///
    /// ```
    /// let lua = perilune::Lua::new();
    /// let ask = lua.create_async_function(|lua, ()| async move { lua.yield_with::<String>("name?").await })?;
    /// let dialogue = lua.create_thread(ask)?;
    /// assert_eq!(dialogue.resume::<String>(())?, "name?");
    /// assert_eq!(dialogue.resume::<String>("Ada")?, "Ada");
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub async fn yield_with<R: FromLuaMulti>(&self, values: impl IntoLuaMulti) -> Result<R> {
        let (sender, resumed_with) = mpsc::channel();
        let mut unsent = Some((values.into_lua_multi(self)?, sender));
        let values = std::future::poll_fn(move |task| match unsent.take() {
            Some((values, resumed_with)) => REQUEST.with_borrow_mut(|request| match request {
                Some(place @ None) => {
                    *place = Some(Request { values, resumed_with, waker: task.waker().clone() });
                    Poll::Pending
                }
                _ => Poll::Ready(Err(Error::runtime("attempt to yield outside an async function, or twice at once"))),
            }),
            None => resumed_with.try_recv().map_or(Poll::Pending, |values| Poll::Ready(Ok(values))),
        });
        R::from_lua_multi(values.await?, self)
    }
}

/// Precedes the body of an async function.
pub fn check_can_wait(vm: &mut Vm, state: &State) -> vm::Result<()> {
    match state.awaiting.thread.get() {
        Some(thread) if vm.can_suspend(thread) => Ok(()),
        Some(_) => Err(vm.error("attempt to call an async function across a C-call boundary")),
        None => Err(vm.error("attempt to call an async function outside an async call")),
    }
}

/// The body of an async function.
pub fn awaited<A, Fut, R>(function: impl Fn(Lua, A) -> Fut) -> impl Callback
where
    A: FromLuaMulti,
    Fut: Future<Output = Result<R>> + Send + 'static,
    R: IntoLuaMulti,
{
    move |context: Context| leave_future(context, function(context.lua().clone(), context.arguments(1)?))
}

/// Ends the body of an async function.
pub fn leave_future<R: IntoLuaMulti>(
    context: Context,
    future: impl Future<Output = Result<R>> + Send + 'static,
) -> Result<usize> {
    context.check_not_stopped()?;
    let lua = context.lua().clone();
    context.state().awaiting.future.set(Some(Box::pin(async move { future.await?.into_lua_multi(&lua) })));
    Ok(0)
}

/// Suspends the running async function, which has left its future.
pub fn wait(vm: &mut Vm, state: &State) -> Raised {
    vm.begin_suspension();
    vm.yield_values(0, Some(Continuation { function: take_reply, data: [state.pointer() as usize, 0] }))
}

/// A future whose coroutine has yielded for it, as that keeps it on its stack.
struct Paused(Wait, mpsc::Sender<MultiValue>, Waker);

fn take_reply(vm: &mut Vm, _: Status, [address, _]: [usize; 2]) -> vm::Result<usize> {
    let mut paused_at = None;
    // SAFETY: `wait` stored the address of the state, which outlasts its VM.
    let count =
        guard(vm, unsafe { &*(address as *const State) }, |context| match context.state().awaiting.reply.take() {
            Some(Reply::Done(answer)) => context.give(answer?),
            Some(Reply::Yield(Request { values, resumed_with, waker }, future)) => {
                context.keep(context.lua().create_any_userdata(Paused(future, resumed_with, waker))?)?;
                paused_at = Some(context.height());
                context.give(values)
            }
            None => Err(Error::runtime("the coroutine was resumed while it waited for an async function")),
        })?;
    let Some(position) = paused_at else { return Ok(count) };
    Err(vm.yield_values(count, Some(Continuation { function: go_on_waiting, data: [address, position] })))
}

fn go_on_waiting(vm: &mut Vm, _: Status, [address, position]: [usize; 2]) -> vm::Result<usize> {
    // SAFETY: as in `take_reply`.
    let state = unsafe { &*(address as *const State) };
    check_can_wait(vm, state)?;
    guard(vm, state, |context| {
        let paused: Raw = context.at(position);
        let UserDataOwned(Paused(future, resumed_with, waker)) = UserDataOwned::read(context, paused)?;
        // The future may have lost interest.
        let _ = resumed_with.send(context.arguments(position + 1)?);
        waker.wake();
        state.awaiting.future.set(Some(future));
        Ok(0)
    })?;
    vm.set_height(position - 1)?;
    Err(wait(vm, state))
}
