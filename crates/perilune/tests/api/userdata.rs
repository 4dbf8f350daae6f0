//! Userdata: members, borrows and tracing.

use crate::{Witness, failure, run, stressed};
use perilune::{
    AnyUserData, ErrorKind, Function, Lua, MetaMethod, Result, Table, Tracer, UserData, UserDataFields,
    UserDataMethods, UserDataRef, Value,
};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(64))]
struct Meters(f64);

impl UserData for Meters {
    fn add_fields<F: UserDataFields<Self>>(fields: &mut F) {
        fields.add_field("ZERO", Meters(0.0));
        fields.add_field_method_get("value", |_, this| Ok(this.0));
        fields.add_field_method_set("value", |_, this, value| {
            this.0 = value;
            Ok(())
        });
    }

    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method("is_aligned", |_, this, ()| Ok(std::hint::black_box(std::ptr::from_ref(this)).is_aligned()));
        methods.add_method("read", |_, _, visit: Function| visit.call::<()>(()));
        methods.add_method_mut("write", |_, _, visit: Function| visit.call::<()>(()));
        methods.add_function("new", |_, value| Ok(Meters(value)));
        methods.add_meta_function(MetaMethod::Add, |_, (a, b): (UserDataRef<Meters>, UserDataRef<Meters>)| {
            Ok(Meters(a.0 + b.0))
        });
        methods.add_meta_method("__index", |_, this, times: Value| Ok(times.as_number().map(|times| this.0 * times)));
    }
}

#[test]
fn fields_methods_and_metamethods_work_together() -> Result<()> {
    let lua = stressed();
    lua.globals().set("m", Meters(2.0))?;
    run(
        &lua,
        "m.value = m.value + 1
        assert((m + m.new(4) + m.ZERO).value == 7 and m[10] == 30 and m.other == nil and m:is_aligned())
        assert(getmetatable(m) == false and tostring(m):find('^Meters: '))",
    );
    let message = |source| failure(&lua, source).to_string();
    assert_eq!(message("m.read({})"), "test:1: bad argument #1 to 'read' (Meters expected, got table)");
    assert_eq!(message("m:read(1)"), "test:1: bad argument #1 to 'read' (function expected, got number)");
    assert_eq!(message("m.value = {}"), "test:1: bad value for field 'value' (number expected, got table)");
    assert_eq!(message("m.other = 1"), "test:1: attempt to set field 'other' of a Meters");
    assert!(message("m.read(io.stdout)").ends_with("(Meters expected, got FILE*)"));

    let handle: AnyUserData = lua.globals().get("m")?;
    handle.set("value", 9)?;
    assert_eq!((handle.get::<f64>("value")?, handle.call_method("is_aligned", ())?), (9.0, true));
    assert!(handle.is::<Meters>() && !handle.is::<Witness>());
    Ok(())
}

#[test]
fn borrows_follow_the_rules_of_a_ref_cell() -> Result<()> {
    let lua = stressed();
    let handle = lua.create_userdata(Meters(1.0))?;
    lua.globals().set("m", &handle)?;
    run(&lua, "m:read(function() assert(m.value == 1) end)");
    for source in ["m:read(function() m.value = 2 end)", "m:write(function() return m.value end)"] {
        assert_eq!(failure(&lua, source).kind(), ErrorKind::Borrow);
    }
    let reading = handle.borrow::<Meters>()?;
    assert_eq!(failure(&lua, "m.value = 2").kind(), ErrorKind::Borrow);
    assert_eq!(handle.take::<Meters>().unwrap_err().kind(), ErrorKind::Borrow);
    drop(reading);
    handle.borrow_mut::<Meters>()?.0 = 5.0;
    assert_eq!(handle.take::<Meters>()?, Meters(5.0));
    assert_eq!(failure(&lua, "return m.value").kind(), ErrorKind::Expired);
    Ok(())
}

#[test]
fn a_borrow_outlasts_its_handle_and_its_state() -> Result<()> {
    let (lua, witness) = (stressed(), Witness::default());
    let guard = lua.create_userdata(witness.clone())?.borrow::<Witness>()?;
    lua.gc_collect()?;
    drop(lua);
    assert_eq!(guard.copies(), 1);
    drop(guard);
    assert_eq!(witness.copies(), 0);
    Ok(())
}

#[test]
fn a_scope_lends_references() -> Result<()> {
    let (lua, fixed, mut changing) = (stressed(), Meters(3.0), Meters(0.0));
    lua.scope(|scope| {
        let lent = scope.create_userdata_ref_mut(&mut changing)?;
        assert_eq!(lent.borrow::<Meters>().unwrap_err().kind(), ErrorKind::Borrow);
        assert_eq!(lent.take::<Meters>().unwrap_err().kind(), ErrorKind::Borrow);
        lent.borrow_mut_scoped(|meters: &mut Meters| meters.0 = 1.0)?;
        lua.globals().set("changing", lent)?;
        lua.globals().set("fixed", scope.create_userdata_ref(&fixed)?)?;
        assert_eq!(failure(&lua, "fixed.value = 0").message(), "the userdata is read-only");
        lua.load("changing.value = changing.value + fixed.value").exec()
    })?;
    assert_eq!((changing, failure(&lua, "return fixed.value").kind()), (Meters(4.0), ErrorKind::Expired));
    Ok(())
}

struct Node {
    links: Vec<Value>,
    _witness: Witness,
}

impl UserData for Node {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("link", |_, this, value| {
            this.links.push(value);
            Ok(())
        });
        methods.add_method("get", |_, this, index: usize| Ok(this.links[index - 1].clone()));
    }

    fn trace(&self, tracer: &mut Tracer) {
        tracer.visit(&self.links);
    }
}

fn with_nodes(lua: Lua, witness: &Witness) -> Result<Lua> {
    let witness = witness.clone();
    let node = lua.create_function(move |_, ()| Ok(Node { links: Vec::new(), _witness: witness.clone() }))?;
    lua.globals().set("node", node).map(|()| lua)
}

#[test]
fn cycles_through_rust_are_freed_and_nothing_else() -> Result<()> {
    let witness = Witness::default();
    let lua = with_nodes(stressed(), &witness)?;
    run(
        &lua,
        "for i = 1, 300 do
          local a, b = node(), node()
          a:link(function() return b end) b:link({ a, i })
          if i == 150 then kept = a end
        end
        collectgarbage()
        assert(kept:get(1)():get(1)[2] == 150)",
    );
    assert_eq!(witness.copies(), 1 + 2);

    let shared: Value = lua.globals().get::<AnyUserData>("kept")?.borrow::<Node>()?.links[0].clone();
    run(&lua, "kept = nil collectgarbage()");
    assert_eq!(witness.copies(), 1 + 2);
    drop(shared);
    lua.gc_collect()?;
    assert_eq!(witness.copies(), 1);
    Ok(())
}

#[test]
fn what_is_linked_during_a_collection_survives_it() -> Result<()> {
    let lua = with_nodes(Lua::new(), &Witness::default())?;
    run(
        &lua,
        "collectgarbage('incremental')
        local holder, ballast = node(), {}
        for i = 1, 20000 do ballast[i] = {} end
        for i = 1, 2000 do holder:link({ i }) collectgarbage('step') end
        for i = 1, 2000 do assert(holder:get(i)[1] == i) end",
    );
    Ok(())
}

#[test]
fn a_false_report_costs_only_the_handle() -> Result<()> {
    struct Liar(Arc<Mutex<Vec<Value>>>);
    impl UserData for Liar {
        fn trace(&self, tracer: &mut Tracer) {
            (0..3).for_each(|_| tracer.visit(&*self.0.lock().unwrap()));
        }
    }
    let lua = stressed();
    let (table, text) = (lua.create_table()?, lua.create_string("text".repeat(20))?);
    lua.create_userdata(Liar(Arc::new(Mutex::new(vec![table.clone().into(), text.clone().into()]))))?;
    lua.gc_collect()?;
    assert_eq!(table.len().unwrap_err().kind(), ErrorKind::Expired);
    assert_eq!(lua.convert::<String>(text)?, "text".repeat(20));
    Ok(())
}

#[test]
fn a_destructor_cannot_use_the_state() -> Result<()> {
    struct Meddler(Table, Sender<Result<()>>);
    impl UserData for Meddler {}
    impl Drop for Meddler {
        fn drop(&mut self) {
            self.1.send(self.0.set("key", "value")).unwrap();
        }
    }
    let (lua, (sender, outcomes)) = (Lua::new(), channel());
    lua.create_userdata(Meddler(lua.globals(), sender))?;
    lua.gc_collect()?;
    assert_eq!(outcomes.try_recv().unwrap().unwrap_err().kind(), ErrorKind::Borrow);
    Ok(())
}
