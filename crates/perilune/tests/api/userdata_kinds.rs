//! Userdata beyond the plain kind: foreign types, proxies, user values, and values that borrow.

use crate::{Witness, failure, run, stressed};
use futures_executor::block_on;
use perilune::{
    AnyUserData, Error, Function, MetaMethod, ObjectLike, Result, UserData, UserDataFields, UserDataMethods,
    UserDataRegistry, Value,
};

struct Node(i32);

impl UserData for Node {
    fn register(registry: &mut UserDataRegistry<Node>) {
        registry.add_function("new", |_, number| Ok(Node(number)));
        registry.add_field_method_get("number", |_, this| Ok(this.0));
        registry.add_method_mut("visit", |_, this, visit: Function| Ok(this.0 + visit.call::<i32>(())?));
        let mut calls = 0;
        registry.add_method_mut("count", move |_, _, visit: Option<Function>| {
            calls += 1;
            visit.map_or(Ok(()), |visit| visit.call(())).map(|()| calls)
        });
        registry.add_method_once("finish", |_, this, ()| Ok(this.0));
        registry.add_async_meta_method(MetaMethod::Index, |_, this, step: i32| async move {
            tokio::task::yield_now().await;
            Ok(this.0 + step)
        });
    }
}

#[test]
fn a_method_may_mutate_and_one_without_state_may_recurse() -> Result<()> {
    let lua = stressed();
    lua.globals().set("Node", lua.create_proxy::<Node>()?)?;
    run(
        &lua,
        "local function sum(n) return n == 0 and 0 or Node.new(n):visit(function() return sum(n - 1) end) end
        assert(sum(4) == 10 and Node.new(0):count() == 1 and Node.new(0):count() == 2)",
    );
    let error = failure(&lua, "Node.new(0):count(function() Node.new(0):count() end)");
    assert!(matches!(error.chain().last().unwrap().downcast_ref(), Some(Error::RecursiveMutCallback)));
    assert_eq!(
        failure(&lua, "Node:finish()").message(),
        "test:1: calling 'finish' on bad self (Node expected, got Node)"
    );
    run(&lua, "local node = Node.new(3) assert(node:finish() == 3 and not pcall(node.finish, node))");
    assert_eq!(block_on(lua.load("Node.new(1)[2] + Node.new(1).number").eval_async::<i32>())?, 4);
    Ok(())
}

#[test]
fn user_values_live_as_long_as_their_userdata() -> Result<()> {
    let (lua, witness) = (stressed(), Witness::default());
    let owner = lua.create_any_userdata(())?;
    owner.set_user_value(witness.clone())?;
    owner.set_named_user_value("itself", &owner)?;
    lua.gc_collect()?;
    assert!(owner.user_value::<AnyUserData>()?.is::<Witness>() && owner.nth_user_value::<Value>(2)?.is_nil());
    drop(owner);
    lua.gc_collect()?;
    assert_eq!(witness.copies(), 0);
    Ok(())
}

#[test]
fn destroying_waits_for_guards_and_refuses_calls() -> Result<()> {
    let (lua, witness) = (stressed(), Witness::default());
    let handle = lua.create_userdata(witness.clone())?;
    assert!(matches!(handle.borrow_scoped(|_: &Witness| handle.destroy())?, Err(Error::UserDataBorrowMutError)));
    assert!(matches!(handle.borrow::<Node>(), Err(Error::UserDataTypeMismatch)));
    let guard = handle.borrow::<Witness>()?;
    handle.destroy()?;
    assert!(matches!(handle.borrow::<Witness>(), Err(Error::UserDataDestructed)) && witness.copies() == 1);
    drop(guard);
    assert_eq!(witness.copies(), 0);
    Ok(())
}

#[test]
fn a_foreign_type_gets_methods_and_a_fallback() -> Result<()> {
    let lua = stressed();
    let early = lua.create_any_userdata(vec![1u8])?;
    lua.register_userdata_type::<Vec<u8>>(|registry| {
        registry.add_method("size", |_, this, ()| Ok(this.len()));
        registry.add_meta_field_with(MetaMethod::Index, |lua| lua.create_table_from([("kind", "bytes")]));
    })?;
    let bytes = lua.create_any_userdata(vec![1u8, 2])?;
    assert_eq!((bytes.call_method("size", ())?, bytes.call_function("size", early)?), (2, 1));
    assert!(bytes.get_path::<String>("kind")? == "bytes" && bytes.type_name()? == "Vec<u8>");
    assert!(matches!(bytes.metatable()?.set(MetaMethod::Index, 1), Err(Error::MetaMethodRestricted(_))));
    Ok(())
}

#[test]
fn a_value_that_borrows_is_reached_only_by_its_own_methods() -> Result<()> {
    struct Log<'a>(&'a mut Vec<String>);

    impl UserData for Log<'_> {
        fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
            methods.add_method_mut("add", |_, this, line| {
                this.0.push(line);
                Ok(())
            });
        }
    }

    let (lua, mut first, mut second, ended) = (stressed(), Vec::new(), Vec::new(), std::cell::Cell::new(false));
    lua.scope(|scope| {
        scope.add_destructor(|| ended.set(true));
        let logs = (scope.create_userdata(Log(&mut first))?, scope.create_userdata(Log(&mut second))?);
        lua.load("a, b = ... a:add 'one' b:add 'two' assert(not pcall(a.add, b, 'three'))").call::<()>(logs)
    })?;
    assert!(first == ["one"] && second == ["two"] && ended.get());
    assert!(matches!(failure(&lua, "a:add 'late'").parent(), Some(Error::UserDataDestructed)));
    Ok(())
}
