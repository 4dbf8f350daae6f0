//! What keeps what alive: handles, scopes, states and threads.

use crate::{Witness, failure, run, stressed};
use perilune::{ErrorKind, Function, Lua, Result, Table, Value};

#[test]
fn a_handle_from_another_state_is_an_error() -> Result<()> {
    let (ours, theirs) = (Lua::new(), Lua::new());
    let (table, function) = (theirs.create_table()?, theirs.load("").into_function()?);
    let errors = [
        ours.globals().set("x", &table).unwrap_err(),
        ours.globals().get::<Value>(theirs.create_string("x")?).unwrap_err(),
        ours.globals().set_metatable(Some(table.clone())).unwrap_err(),
        ours.load("").call::<()>(vec![table.clone()]).unwrap_err(),
        ours.load("").set_environment(table.clone()).exec().unwrap_err(),
        ours.create_thread(function).unwrap_err(),
        ours.create_function(move |_, ()| Ok(table.clone()))?.call::<()>(()).unwrap_err(),
    ];
    assert_eq!(errors.map(|error| error.kind()), [ErrorKind::WrongState; 7]);
    Ok(())
}

#[test]
fn handles_keep_their_objects_and_only_those() -> Result<()> {
    let (lua, witness) = (Lua::new(), Witness::default());
    let mut tables = (0..1000).map(|_| lua.create_sequence_from([witness.clone()])).collect::<Result<Vec<_>>>()?;
    lua.gc_collect()?;
    assert_eq!(witness.copies(), 1000);
    tables.truncate(10);
    lua.gc_collect()?;
    assert_eq!(witness.copies(), 10);
    Ok(())
}

#[test]
fn a_host_that_only_makes_garbage_stays_small() -> Result<()> {
    let lua = Lua::new();
    for index in 0..200_000 {
        lua.create_table()?.set("key", format!("value {index}"))?;
    }
    assert!(lua.used_memory()? < 8 << 20);
    Ok(())
}

#[test]
fn closing_drops_everything_and_leaves_handles_harmless() -> Result<()> {
    let (lua, witness) = (Lua::new(), Witness::default());
    let (table, text, kept) = (lua.create_table()?, lua.create_string("still here".repeat(9))?, witness.clone());
    let captured = table.clone();
    let function = lua.create_function(move |_, ()| Ok((kept.clone(), captured.clone())))?;
    table.set("cycle", &function)?;
    let (sender, guests) = std::sync::mpsc::channel();
    lua.create_function(move |lua, ()| Ok(sender.send(lua.clone()).is_ok()))?.call::<()>(())?;
    let guest = guests.recv().unwrap();

    drop(lua.clone());
    function.call::<()>(())?;
    drop(lua);
    assert_eq!(witness.copies(), 0);
    assert_eq!(text, "still here".repeat(9));
    let errors = [table.len().unwrap_err(), function.call::<()>(()).unwrap_err(), guest.globals().len().unwrap_err()];
    assert_eq!(errors.map(|error| error.kind()), [ErrorKind::Expired; 3]);
    Ok(())
}

#[test]
fn a_state_dropped_in_its_own_callback_closes_afterwards() -> Result<()> {
    let (lua, witness) = (stressed(), Witness::default());
    lua.globals().set("witness", witness.clone())?;
    let mut last = Some(lua.clone());
    lua.globals().set("quit", lua.create_function_mut(move |_, ()| Ok(last.take().is_some()))?)?;
    let script = lua.load("quit() return type(witness)").into_function()?;
    drop(lua);
    assert_eq!(script.call::<String>(())?, "userdata");
    assert_eq!(witness.copies(), 0);
    Ok(())
}

#[test]
fn what_a_scope_lent_expires_with_it() -> Result<()> {
    let (lua, witness, local) = (stressed(), Witness::default(), std::rc::Rc::new(5));
    let escaped = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        lua.scope(|scope| -> Result<()> {
            let (kept, local) = (witness.clone(), &local);
            lua.globals().set("f", scope.create_function(move |_, ()| Ok(**local + kept.copies()))?)?;
            run(&lua, "assert(f() == 6)");
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    assert!(escaped.is_err());
    assert_eq!((witness.copies(), failure(&lua, "f()").kind()), (0, ErrorKind::Expired));
    Ok(())
}

#[test]
fn threads_take_turns_in_one_state() -> Result<()> {
    let lua = Lua::new();
    let add: Function = lua.load("local n = 0 return function() n = n + 1 return { n } end").eval()?;
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads
                .spawn(|| (0..5000).for_each(|_| assert!(add.clone().call::<Table>(()).unwrap().len().unwrap() == 1)));
        }
    });
    assert_eq!(add.call::<[i32; 1]>(())?, [20_001]);
    Ok(())
}

#[test]
fn a_suspended_state_moves_between_threads() -> Result<()> {
    let lua = Lua::new();
    let body = lua.load("local n = 0 while true do for _ = 1, 1e4 do n = n + 1 end coroutine.yield(n) end");
    let counter = lua.create_thread(body.into_function()?)?;
    for turn in 1..=5 {
        let counter = counter.clone();
        let small_stack = std::thread::Builder::new().stack_size(256 * 1024);
        assert_eq!(small_stack.spawn(move || counter.resume::<i32>(()))?.join().unwrap()?, turn * 10_000);
    }
    Ok(())
}
