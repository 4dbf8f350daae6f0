//! Async functions.

use crate::{Witness, failure, stressed};
use futures_channel::oneshot;
use futures_executor::block_on;
use perilune::{Error, ErrorKind, Function, Lua, Result, Thread, UserData, UserDataMethods, Value};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// Is ready at its second poll.
async fn pause() {
    let mut polled = false;
    std::future::poll_fn(|task| {
        task.waker().wake_by_ref();
        if std::mem::replace(&mut polled, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// A state in which `later(value)` gives the value back after a pause, or fails for `nil`.
fn with_later() -> Result<Lua> {
    let lua = stressed();
    let later = lua.create_async_function(|_, value: Option<Value>| async move {
        pause().await;
        value.ok_or_else(|| Error::external("nothing to give"))
    })?;
    lua.globals().set("later", later).map(|()| lua)
}

#[test]
fn waiting_is_invisible_to_lua() -> Result<()> {
    let source = "local inner
        local numbers = coroutine.wrap(function()
          inner = coroutine.create(function() for i = 1, 3 do coroutine.yield(later(i)) end end)
          while true do coroutine.yield((select(2, coroutine.resume(inner)))) end
        end)
        local sum = 0
        for n in numbers do sum = sum + n end
        local proxy = setmetatable({}, { __index = function(_, key) return later(key) end })
        return sum, proxy.key, tostring(select(2, pcall(later)))";
    let lua = with_later()?;
    let results: (i32, String, String) = block_on(lua.load(source).eval_async())?;
    assert_eq!(results, (6, "key".into(), "nothing to give".into()));
    Ok(())
}

#[test]
fn a_call_that_cannot_wait_is_an_error() -> Result<()> {
    let lua = with_later()?;
    assert!(failure(&lua, "later(1)").message().ends_with("outside an async call"));
    lua.globals().set("resume", lua.create_function(|_, thread: Thread| thread.resume::<()>(()))?)?;
    for source in
        ["table.sort({ 1, 2 }, later)", "('x'):gsub('.', coroutine.wrap(later))", "resume(coroutine.create(later))"]
    {
        let error = block_on(lua.load(source).exec_async()).unwrap_err();
        assert!(error.message().contains("attempt to call an async function"), "{error}");
    }
    Ok(())
}

#[test]
fn other_code_cannot_take_over_a_waiting_coroutine() -> Result<()> {
    let lua = with_later()?;
    let source = "outer = coroutine.running() inner = coroutine.create(later) return coroutine.resume(inner, 1)";
    let mut task = lua.load(source).call_async::<(bool, i32)>(());
    assert!(poll_once(&mut task).is_pending());
    crate::run(&lua, "assert(coroutine.status(inner) == 'normal' and not coroutine.resume(inner))");
    assert_eq!(block_on(task)?, (true, 1));

    let mut task = lua.load(source).exec_async();
    assert!(poll_once(&mut task).is_pending());
    crate::run(&lua, "assert(select(3, coroutine.resume(outer)):find('while it waited'))");
    assert_eq!(block_on(task).unwrap_err().message(), "cannot resume dead coroutine");
    Ok(())
}

#[test]
fn tasks_interleave_and_move_between_threads() -> Result<()> {
    let (lua, (sender, receiver)) = (Lua::new(), oneshot::channel::<i32>());
    let channel = std::sync::Mutex::new((Some(sender), Some(receiver)));
    let exchange = lua.create_async_function(move |_, value: Option<i32>| {
        let (sender, receiver) = &mut *channel.lock().unwrap();
        let sent = value.map(|value| sender.take().unwrap().send(value));
        let receiver = receiver.take_if(|_| sent.is_none());
        async move { Ok(if let Some(receiver) = receiver { receiver.await.ok() } else { None }) }
    })?;
    let mut waiting = exchange.call_async::<i32>(());
    assert!(poll_once(&mut waiting).is_pending());
    let waiting = std::thread::spawn(move || block_on(waiting));
    block_on(exchange.call_async::<()>(8))?;
    assert_eq!(waiting.join().unwrap()?, 8);
    Ok(())
}

#[test]
fn an_async_method_may_await_lua() -> Result<()> {
    struct Total(i32);
    impl UserData for Total {
        fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
            methods.add_async_method_mut("add", |_, mut this, source: Function| async move {
                this.0 += source.call_async::<i32>(()).await?;
                Ok(this.0)
            });
        }
    }
    let lua = with_later()?;
    let script = lua.load("local t, f = ..., function() return later(2) end t:add(f) return t:add(f)");
    assert_eq!(block_on(script.call_async::<i32>(Total(1)))?, 5);
    Ok(())
}

#[test]
fn dropping_a_task_cancels_it() -> Result<()> {
    let (lua, witness) = (Lua::new(), Witness::default());
    let held = witness.clone();
    let forever = lua.create_async_function(move |_, ()| {
        let held = held.clone();
        async move { std::future::pending::<Result<()>>().await.map(|()| held) }
    })?;
    let source = "local _ <close> = setmetatable({}, { __close = function() closed = true end }); (...)()";
    let mut task = lua.load(source).call_async::<()>(forever);
    assert!(poll_once(&mut task).is_pending());
    assert_eq!(witness.copies(), 2);
    drop(task);
    assert_eq!((witness.copies(), lua.globals().get("closed")?), (1, true));
    Ok(())
}

#[test]
fn a_sliced_task_gives_way_and_a_timed_one_ends() -> Result<()> {
    let lua = Lua::new();
    lua.globals().set("ready", lua.create_async_function(|_, ()| async { Ok(()) })?)?;
    for source in ["repeat until done", "repeat ready() until done"] {
        let mut task = lua.load(source).exec_async().with_time_slice(Duration::from_millis(1));
        lua.globals().set("done", false)?;
        assert!(poll_once(&mut task).is_pending() && poll_once(&mut task).is_pending());
        lua.globals().set("done", true)?;
        block_on(task)?;
    }
    for source in ["while true do ready() end", "while true do coroutine.yield() end"] {
        let task = lua.load(source).exec_async();
        lua.set_time_limit(Duration::from_millis(10))?;
        assert_eq!(block_on(task).unwrap_err().kind(), ErrorKind::Timeout);
        lua.set_time_limit(None)?;
    }
    Ok(())
}

#[test]
fn a_plain_resume_polls_what_the_coroutine_waits_for() -> Result<()> {
    let lua = crate::stressed();
    let (sender, answer) = futures_channel::oneshot::channel::<i32>();
    let answer = futures_util::FutureExt::shared(answer);
    let wait = lua.create_async_function(move |_, ()| {
        futures_util::TryFutureExt::map_err(answer.clone(), perilune::Error::external)
    })?;
    let thread = lua.create_thread(lua.load("return coroutine.wrap(...)() + 1").into_function()?)?;
    assert_eq!((thread.resume::<Option<i32>>(wait)?, thread.resume::<Option<i32>>(())?), (None, None));
    sender.send(1).unwrap();
    assert_eq!(thread.resume::<i32>(())?, 2);
    Ok(())
}

#[test]
fn a_future_yields_to_the_lua_code_that_resumed_it() -> Result<()> {
    let lua = Lua::builder().gc_stress(true).thread_pool_size(1).build()?;
    let echo = lua.create_async_function(|lua, first: i32| async move {
        let second: i32 = lua.yield_with(first + 1).await?;
        tokio::task::yield_now().await;
        lua.yield_with::<i32>(second + 1).await
    })?;
    for _ in 0..2 {
        let source = "local step = coroutine.wrap(...) return step(1), step(10), step(100)";
        assert_eq!(block_on(lua.load(source).call_async::<(i32, i32, i32)>(&echo))?, (2, 11, 100));
    }
    assert!(block_on(lua.yield_with::<()>(())).is_err());
    Ok(())
}
