//! Deadlines, interrupts, time slices and memory. How soon they act is measured by `benches/limits.rs`.

use crate::{failure, run};
use futures_executor::block_on;
use futures_util::FutureExt;
use perilune::{
    Error, ErrorKind, ExternalResult, Function, Lua, LuaString, MultiValue, Progress, Result, ThreadStatus,
};
use std::time::{Duration, Instant};

const SHORT: Duration = Duration::from_millis(5);
const LONG: Duration = Duration::from_secs(3600);

#[test]
fn nothing_runs_after_the_deadline() -> Result<()> {
    let lua = Lua::new();
    lua.globals().set("ignore", lua.create_function(|_, inner: Function| Ok(inner.call::<()>(()).is_ok()))?)?;
    let expire = lua.create_function(|lua, ()| lua.set_deadline(Instant::now()))?;
    lua.globals().set("expire", expire)?;
    run(&lua, "function spin() expire() while true do end end function mark() went_on = true end");
    for source in [
        "pcall(spin)",
        "xpcall(spin, mark)",
        "ignore(spin)",
        "load(spin)",
        "coroutine.resume(coroutine.create(spin))",
        "local _ <close> = setmetatable({}, { __close = mark }) spin()",
        "pcall(coroutine.wrap(function() local _ <close> = setmetatable({}, { __close = mark }) spin() end))",
        "setmetatable({}, { __gc = mark }) setmetatable({}, { __gc = spin }) collectgarbage()",
    ] {
        let error = failure(&lua, &format!("{source} went_on = true"));
        assert_eq!((error.kind(), error.message()), (ErrorKind::Timeout, "time limit exceeded"), "{source}");
        lua.set_deadline(None)?;
        run(&lua, "collectgarbage() assert(not went_on)");
    }
    Ok(())
}

#[test]
fn collections_that_are_stopped_add_up() -> Result<()> {
    let lua = Lua::new();
    let collect_late =
        lua.create_function(|lua, ()| lua.set_deadline(Instant::now()).and_then(|()| lua.gc_collect()))?;
    lua.globals().set("collect_late", collect_late)?;
    run(&lua, "live, weak = {}, setmetatable({}, { __mode = 'v' }) for i = 1, 100000 do live[i] = { i } end");
    run(&lua, "weak[1] = live[1] collectgarbage() collectgarbage 'stop' live[1] = false");
    for _ in 0..40 {
        assert_eq!(failure(&lua, "collect_late()").kind(), ErrorKind::Timeout);
        lua.set_deadline(None)?;
    }
    run(&lua, "assert(not weak[1]) for i = 2, #live do assert(live[i][1] == i) end");
    Ok(())
}

#[test]
fn a_deadline_holds_until_it_is_moved() -> Result<()> {
    let lua = Lua::new();
    lua.set_deadline(Instant::now() + LONG)?;
    run(&lua, "x = 1");
    lua.set_deadline(Instant::now() + SHORT)?;
    assert_eq!(failure(&lua, "while true do end").kind(), ErrorKind::Timeout);
    assert_eq!(failure(&lua, "x = 2").kind(), ErrorKind::Timeout);
    assert_eq!(lua.globals().get::<i32>("x")?, 1);

    lua.set_deadline(Instant::now() + SHORT)?;
    lua.set_deadline(Instant::now() + LONG)?;
    lua.set_time_limit(Duration::MAX)?;
    std::thread::sleep(SHORT * 3);
    run(&lua, "for _ = 1, 1000 do end");
    Ok(())
}

#[test]
fn each_call_gets_the_whole_time_limit() -> Result<()> {
    let lua = Lua::new();
    lua.set_time_limit(SHORT)?;
    for _ in 0..3 {
        let start = Instant::now();
        assert_eq!(failure(&lua, "while true do end").kind(), ErrorKind::Timeout);
        assert!(start.elapsed() >= SHORT);
    }
    Ok(())
}

#[test]
fn limits_reach_metamethods_callbacks_and_closing() -> Result<()> {
    let lua = Lua::new();
    let trap: perilune::Table = lua.load("setmetatable({}, { __index = function() while true do end end })").eval()?;
    run(&lua, "last = setmetatable({}, { __gc = function() while true do end end })");
    let busy = lua.create_function(|lua, ()| -> Result<()> {
        loop {
            lua.check_limits()?;
        }
    })?;
    lua.set_time_limit(SHORT)?;
    assert_eq!(trap.get::<i32>("key").unwrap_err().kind(), ErrorKind::Timeout);
    assert_eq!(busy.call::<()>(()).unwrap_err().kind(), ErrorKind::Timeout);
    drop(lua);
    Ok(())
}

#[test]
fn an_interrupt_stops_one_call() -> Result<()> {
    let lua = Lua::new();
    let (handle, (sender, started)) = (lua.interrupt_handle()?, std::sync::mpsc::channel());
    lua.globals().set("started", lua.create_function(move |_, ()| Ok(sender.send(()).is_ok()))?)?;
    let remote = handle.clone();
    let interrupter = std::thread::spawn(move || started.recv().map(|()| remote.interrupt()));
    let error = failure(&lua, "started() while true do pcall(function() while true do end end) end");
    interrupter.join().unwrap().unwrap();
    assert!(error.kind() == ErrorKind::Interrupted && error.traceback().is_some() && !handle.withdraw());

    handle.interrupt();
    assert_eq!(failure(&lua, "").kind(), ErrorKind::Interrupted);
    handle.interrupt();
    assert!(handle.withdraw());
    run(&lua, "");
    drop(lua);
    handle.interrupt();
    Ok(())
}

#[test]
fn slices_do_not_change_a_result() -> Result<()> {
    let source = "local function fib(n, ...) if n < 2 then return n end return fib(n - 1, ...) + fib(n - 2, n) end
        local generator = coroutine.wrap(function() for i = 1, 14 do coroutine.yield(select(2, pcall(fib, i))) end end)
        local all = {}
        for n in generator do all[#all + 1] = n end
        table.sort(all, function(a, b) return fib(5) and a > b end)
        for i = 1, 3000 do all[1] = all[1] + #tostring(i) end
        return table.concat(all, ' ')";
    let lua = Lua::new();
    let body = lua.load(source).into_function()?;
    let (expected, thread) = (body.call::<String>(())?, lua.create_thread(body)?);
    let mut slices = 0;
    let result = loop {
        match thread.resume_for::<String>(Duration::ZERO, "ignored")? {
            Progress::Preempted => slices += 1,
            other => break other,
        }
    };
    assert!(slices > 3000, "{slices} slices");
    assert_eq!(result, Progress::Returned(expected));
    Ok(())
}

#[test]
fn a_slice_ends_inside_hot_and_nested_code() -> Result<()> {
    let lua = Lua::new();
    for source in [
        "while true do end",
        "local function f() return f() end f()",
        "coroutine.wrap(function() coroutine.resume(coroutine.create(function() while true do end end)) end)()",
        "local t = { 3, 1, 2 } while true do table.sort(t, function(a, b) return a < b end) end",
    ] {
        let thread = lua.create_thread(lua.load(source).into_function()?)?;
        for _ in 0..3 {
            assert_eq!(thread.resume_for::<()>(SHORT, ())?, Progress::Preempted);
        }
        assert_eq!(thread.status()?, ThreadStatus::Resumable);
        lua.set_time_limit(SHORT)?;
        assert_eq!(thread.resume_for::<()>(LONG, ()).unwrap_err().kind(), ErrorKind::Timeout);
        lua.set_time_limit(None)?;
    }
    Ok(())
}

#[test]
fn the_host_is_held_to_the_memory_limit_too() -> Result<()> {
    let lua = Lua::new();
    lua.set_memory_limit(2 << 20)?;
    for _ in 0..20 {
        lua.create_string(vec![0; 1 << 20])?;
    }
    assert_eq!(lua.create_string(vec![0; 2 << 20]).unwrap_err().kind(), ErrorKind::Memory);
    assert_eq!(lua.create_table_with_capacity(1 << 20, 0).unwrap_err().kind(), ErrorKind::Memory);
    assert!(lua.create_table_with_capacity(usize::MAX, usize::MAX).is_err());
    run(&lua, "assert(select(2, pcall(string.rep, 'x', 1 << 24)) == 'not enough memory')");
    lua.set_memory_limit(None)?;
    lua.create_string(vec![0; 4 << 20]).map(drop)
}

/// Each loops where it cannot be paused. `again` resumes a function as a coroutine, from Rust.
const UNPAUSABLE: [&str; 10] = [
    "table.sort({ 1, 2, 3 }, spin)",
    "string.gsub('x', '.', spin)",
    "while true do pcall(string.gsub, 'x', '.', spin) end",
    "table.sort({ 1, 2, 3 }, function() coroutine.wrap(spin)() end)",
    "tostring(setmetatable({}, { __tostring = spin }))",
    "xpcall(error, spin)",
    "load(spin)",
    "setmetatable({}, { __gc = spin }) collectgarbage()",
    "string.find(('a'):rep(5000), ('(a*)'):rep(12) .. '%1%2b?%d')",
    "again(spin)",
];

fn sliced_state() -> Result<Lua> {
    let lua = Lua::new();
    lua.set_slice_overrun_limit(SHORT * 4)?;
    lua.globals().set("again", lua.create_function(|lua, body| lua.create_thread(body)?.resume::<()>(()))?)?;
    run(&lua, "function spin() while true do end end");
    Ok(lua)
}

#[test]
fn a_slice_that_cannot_end_stops_the_script() -> Result<()> {
    let lua = sliced_state()?;
    for source in UNPAUSABLE {
        let error = block_on(lua.load(source).exec_async().with_time_slice(SHORT)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout, "{source}");
    }
    Ok(())
}

#[test]
fn closing_a_sliced_task_ends() -> Result<()> {
    let lua = sliced_state()?;
    let guarded =
        |body| lua.load(format!("local _ <close> = setmetatable({{}}, {{ __close = spin }}) ready = true {body}"));
    assert!(block_on(guarded("error('first')").exec_async().with_time_slice(SHORT)).is_err());

    run(&lua, "ready = false");
    let mut task = guarded("spin()").exec_async().with_time_slice(SHORT);
    while !lua.globals().get::<bool>("ready")? {
        assert!((&mut task).now_or_never().is_none());
    }
    drop(task);

    let thread = lua.create_thread(guarded("coroutine.yield()").into_function()?)?;
    while thread.resume_for::<()>(SHORT, ())? == Progress::Preempted {}
    assert_eq!(thread.close().unwrap_err().kind(), ErrorKind::Timeout);
    Ok(())
}

#[test]
fn only_an_unbroken_overrun_counts() -> Result<()> {
    let lua = Lua::new();
    lua.set_slice_overrun_limit(Duration::from_millis(400))?;
    let source = "local text, stop = ('x'):rep(20000), os.clock() + 0.8
        repeat text:gsub('.', function() end) until os.clock() > stop";
    block_on(lua.load(source).exec_async().with_time_slice(SHORT))
}

#[test]
#[cfg(unix)] // Windows has no fork.
fn a_forked_child_keeps_the_limits() -> Result<()> {
    let lua = Lua::new();
    let spin = lua.load("local stop = os.clock() + 20 while os.clock() < stop do end").into_function()?;
    lua.set_time_limit(SHORT * 4)?;
    let mut status = 0;
    // SAFETY: the child uses only this state, and leaves without running anything of the parent's.
    unsafe {
        match libc::fork() {
            0 => libc::_exit((0..2).any(|_| spin.call::<()>(()).is_ok()).into()),
            child => assert_eq!(libc::waitpid(child, &mut status, 0), child),
        }
    }
    assert_eq!(status, 0);
    Ok(())
}

#[test]
fn the_errors_of_callbacks_are_charged() -> Result<()> {
    let lua = Lua::new();
    lua.set_memory_limit(4 << 20)?;
    let quoting = lua.create_function(|_, text: String| Err::<(), _>(Error::external(format!("bad input: {text}"))))?;
    let holding = lua.create_function(|_, bytes: LuaString| {
        String::from_utf8([b"\xff", bytes.as_bytes()].concat()).into_lua_err()
    })?;
    let source = "local fail, text, kept = ..., ('x'):rep(1 << 16), {}
        for _ = 1, 200 do assert(type(select(2, pcall(fail, text))) == 'userdata') end
        for count = 1, 1000 do
          kept[count] = select(2, pcall(fail, text))
          if kept[count] == 'not enough memory' then return count end
        end";
    for fail in [quoting, holding] {
        assert!((2..=64).contains(&lua.load(source).call::<usize>(fail)?));
    }
    Ok(())
}

#[test]
fn the_handles_to_arguments_need_room() -> Result<()> {
    let lua = Lua::new();
    let count = lua.create_function(|_, values: MultiValue| Ok(values.len()))?;
    let call = || {
        lua.load("local t = {} for i = 1, 50000 do t[i] = t end return (...)(table.unpack(t))").call::<usize>(&count)
    };
    let kept = call().and_then(|_| lua.create_string("kept"))?;
    lua.gc_collect()?;
    assert_eq!((call()?, kept.as_bytes()), (50000, &b"kept"[..]));
    lua.set_memory_limit(4 << 20)?;
    assert_eq!(call().unwrap_err().kind(), ErrorKind::Memory);
    Ok(())
}

#[test]
fn files_are_closed_after_the_deadline() -> Result<()> {
    let (lua, path) = (Lua::new(), std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("closed_after_deadline.txt"));
    let source = "file = assert(io.open(..., 'w')):write('important')
        last = setmetatable({}, { __gc = function() while true do end end })";
    lua.load(source).call::<()>(path.as_path())?;
    lua.set_deadline(Instant::now())?;
    drop(lua);
    assert_eq!(std::fs::read_to_string(path)?, "important");
    Ok(())
}
