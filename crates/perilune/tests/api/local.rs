//! States that stay on their thread.

use crate::run;
use perilune::{ErrorKind, Local, LocalLua, Lua, Result, UserData, UserDataMethods, UserDataRef};
use std::cell::Cell;
use std::rc::Rc;

struct Shared(Rc<Cell<i32>>);

impl UserData for Shared {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("twin", |_, this, ()| Ok(Local(Shared(this.0.clone()))));
        methods.add_method("add", |_, this, other: Local<UserDataRef<Shared>>| {
            Ok(this.0.replace(this.0.get() + other.0.0.get()))
        });
    }
}

#[test]
fn a_local_state_holds_what_is_not_send() -> Result<()> {
    let (lua, count) = (Lua::builder().gc_stress(true).build_local()?, Rc::new(Cell::new(1)));
    lua.set_app_data(count.clone());
    lua.globals().set("shared", lua.create_userdata(Shared(count.clone()))?)?;
    let read = lua.create_async_function(|lua, ()| async move {
        let count = lua.app_data_ref::<Rc<Cell<i32>>>().unwrap().clone();
        tokio::task::yield_now().await;
        Ok(count.get())
    })?;
    run(&lua, "shared:add(shared:twin())");
    assert_eq!(futures_executor::block_on(read.call_async::<i32>(()))?, 2);
    drop(lua);
    assert_eq!(Rc::strong_count(&count), 1);
    Ok(())
}

#[test]
fn no_other_thread_gets_in_or_keeps_it_open() -> Result<()> {
    let (lua, count) = (LocalLua::new(), Rc::new(Cell::new(0)));
    lua.set_app_data(count.clone());
    let handle = lua.create_userdata(Shared(count.clone()))?;
    let (plain, weak) = (Lua::clone(&lua), lua.weak());
    let kept = std::thread::spawn(move || {
        let errors = [
            plain.load("return 1").exec().unwrap_err(),
            plain.scope(|_| Ok(())).unwrap_err(),
            plain.as_local().unwrap_err(),
            plain.try_app_data_ref::<Rc<Cell<i32>>>().unwrap_err(),
            handle.destroy().unwrap_err(),
            weak.upgrade().gc_collect().unwrap_err(),
        ];
        assert_eq!(errors.map(|error| error.kind()), [ErrorKind::WrongThread; 6]);
        assert!(plain.try_lock().is_none());
        (plain, weak.upgrade(), handle)
    });
    let kept = kept.join().unwrap();
    drop(lua);
    assert_eq!(Rc::strong_count(&count), 1);
    std::thread::spawn(move || drop(kept)).join().unwrap();
    Ok(())
}

#[test]
fn a_state_that_can_move_refuses_local_values() {
    let error = Lua::new().globals().set("shared", Local(Shared(Rc::default()))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::WrongThread);
}
