//! Conversions, strings and tables.

use crate::{run, stressed};
use perilune::{ErrorKind, FromLua, IntoLua, Lua, LuaString, MultiValue, Result, Table, Value, Variadic};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Debug;
use std::path::PathBuf;

#[test]
fn values_come_back_as_they_went() -> Result<()> {
    fn check<T: IntoLua + FromLua + Clone + PartialEq + Debug>(lua: &Lua, value: T) -> Result<()> {
        assert_eq!(lua.load("return ...").call::<T>(value.clone())?, value);
        assert_eq!(T::from_lua(value.clone().into_lua(lua)?, lua)?, value);
        Ok(())
    }
    let lua = &stressed();
    check(lua, i64::MIN)?;
    check(lua, u32::MAX)?;
    check(lua, -0.5f32)?;
    check(lua, false)?;
    check(lua, 'é')?;
    check(lua, "nul\0inside".repeat(9))?;
    check(lua, PathBuf::from("/a b/c"))?;
    check(lua, None::<String>)?;
    check(lua, [1u8, 2, 3])?;
    check(lua, vec![vec!["a".to_owned()], vec![]])?;
    check(lua, HashMap::from([("one".to_owned(), 1), ("two".to_owned(), 2)]))?;
    check(lua, BTreeMap::from([(1, 1.5), (7, 2.5)]))?;
    check(lua, BTreeSet::from([1, 2, 9]))?;
    check(lua, Value::NULL)
}

#[test]
fn conversions_follow_lua_and_lose_nothing() -> Result<()> {
    let lua = Lua::new();
    assert_eq!(lua.load("3.0, '0x10', 2, 1.5").eval::<(u8, i32, f64, String)>()?, (3, 16, 2.0, "1.5".into()));
    assert_eq!(lua.load("{ 'b', 'a' }").eval::<BTreeSet<char>>()?, ['a', 'b'].into());
    let message = |result: Result<u8>| result.unwrap_err().to_string();
    assert_eq!(message(lua.load("256").eval()), "256 is out of range for u8");
    assert_eq!(message(lua.load("1.5").eval()), "number has no integer representation");
    assert_eq!(message(lua.load("{}").eval()), "number expected, got table");
    assert_eq!(lua.convert::<Value>(u64::MAX).unwrap_err().kind(), ErrorKind::Conversion);
    assert_eq!(lua.load(r"'\xff'").eval::<String>().unwrap_err().kind(), ErrorKind::Conversion);
    assert_eq!(lua.load("{ 1 }").eval::<[u8; 2]>().unwrap_err().to_string(), "2 values expected, got 1");
    Ok(())
}

#[test]
fn lists_are_padded_and_cut() -> Result<()> {
    let lua = stressed();
    assert_eq!(lua.load("1").eval::<(i32, Option<i32>)>()?, (1, None));
    assert_eq!(lua.load("1, 2, 3").eval::<i32>()?, 1);
    assert_eq!(lua.load("1, 2, 3").eval::<(i32, Variadic<i32>)>()?, (1, vec![2, 3].into()));
    assert_eq!(lua.load("nil, nil").eval::<MultiValue>()?.len(), 2);
    let many: Variadic<i32> = (0..5000).collect();
    assert_eq!(lua.load("return select('#', ...)").call::<i32>(("first", many))?, 5001);
    Ok(())
}

#[test]
fn values_compare_and_print_as_in_lua() -> Result<()> {
    let lua = stressed();
    assert_eq!(Value::Integer(1), Value::Number(1.0));
    assert_ne!(Value::Integer(i64::MAX), Value::Number(i64::MAX as f64));
    assert_eq!(lua.create_string("x".repeat(99))?, lua.create_string("x".repeat(99))?);
    let source = "local mt = { __eq = function() return true end, __tostring = function() return 'it' end }
        return setmetatable({}, mt), setmetatable({}, mt)";
    let (first, second): (Value, Value) = lua.load(source).eval()?;
    assert!(first != second && first.equals(&second)?);
    assert_eq!((first.to_string()?, Value::Number(1e100).to_string()?), ("it".into(), "1e+100".into()));
    Ok(())
}

#[test]
fn a_string_stays_put_while_lua_extends_it() -> Result<()> {
    let lua = stressed();
    let text: LuaString = lua.load("s = ('a'):rep(300) for _ = 1, 3 do s = s .. 'b' end return s").eval()?;
    let bytes = text.as_bytes();
    run(&lua, "for _ = 1, 500 do s = s .. 'c' end s = nil collectgarbage()");
    assert_eq!(bytes, format!("{}bbb", "a".repeat(300)).as_bytes());
    Ok(())
}

#[test]
fn tables_honour_metamethods_unless_raw() -> Result<()> {
    let lua = stressed();
    let source = "store = {}
        return setmetatable({}, { __index = store, __newindex = store, __len = function() return #store end })";
    let proxy: Table = lua.load(source).eval()?;
    proxy.set("key", 1)?;
    proxy.push("first")?;
    assert_eq!((proxy.get::<i32>("key")?, proxy.len()?, proxy.contains_key(1)?), (1, 1, true));
    assert_eq!((proxy.raw_get::<Value>("key")?, proxy.raw_len()?, proxy.is_empty()?), (Value::Nil, 0, true));
    assert_eq!((proxy.pop::<String>()?, proxy.pop::<Value>()?), ("first".into(), Value::Nil));
    proxy.set_metatable(None)?;
    assert_eq!((proxy.metatable()?, proxy.get::<Value>("key")?), (None, Value::Nil));
    assert_eq!(proxy.set(Value::Nil, 1).unwrap_err().to_string(), "table index is nil");
    Ok(())
}

#[test]
fn iteration_survives_changes_and_bad_entries() -> Result<()> {
    let lua = stressed();
    let table: Table = lua.load("{ 10, 'x', 30, nil, 50, name = 60 }").eval()?;
    let values: Vec<_> = table.sequence_values::<i32>().map(Result::ok).collect();
    assert_eq!(values, [Some(10), None, Some(30)]);
    table.for_each(|key: Value, _: Value| table.raw_set(key, Value::Nil))?;
    assert!(table.is_empty()?);

    table.raw_push(0)?;
    for (step, _) in table.pairs::<Value, Value>().take(200).enumerate() {
        table.set(format!("key{step}"), step)?;
        table.raw_push(step)?;
    }
    table.clear()?;
    assert_eq!(table.pairs::<Value, Value>().count(), 0);
    Ok(())
}

#[test]
fn a_write_from_rust_reaches_hot_code() -> Result<()> {
    let lua = Lua::new();
    lua.globals().set("step", 1)?;
    run(&lua, "function sum() local total = 0 for _ = 1, 10000 do total = total + step end return total end");
    let sum: perilune::Function = lua.globals().get("sum")?;
    for step in 1..20 {
        lua.globals().set("step", step)?;
        assert_eq!(sum.call::<i64>(())?, step * 10000);
    }
    Ok(())
}

#[test]
fn a_sequence_grows_and_shrinks_in_the_middle() -> Result<()> {
    let lua = stressed();
    let table = lua.create_sequence_from(["a", "c"])?;
    table.raw_insert(2, "b").and_then(|()| table.raw_insert(4, "d")).and_then(|()| table.raw_remove(1))?;
    assert!(table == ["b", "c", "d"] && table.raw_pop::<String>()? == "d" && table != ["b"]);
    assert!(table.raw_insert(4, "e").is_err() && table.raw_remove(3).is_err());
    Ok(())
}

#[test]
fn either_takes_the_first_that_fits_and_bytes_stay_bytes() -> Result<()> {
    use perilune::Either::{self, Left, Right};
    let lua = Lua::new();
    let read = |source| lua.load(source).eval::<Either<i32, bstr::BString>>();
    assert_eq!((read("'7'")?, read(r"'\xff'")?), (Left(7), Right(b"\xff".into())));
    assert_eq!(read("{}").unwrap_err().message(), "error converting Lua table to Either<i32, BString>");
    Ok(())
}

#[test]
fn the_readable_form_ends_for_any_table() -> Result<()> {
    let lua = Lua::new();
    let shared: Value =
        lua.load("local t = {} for _ = 1, 500 do t = { t, t, [t] = 1 } end t.own = t return t").eval()?;
    let text = format!("{shared:#?}");
    assert!(text.len() < 20_000 && text.contains("\n  own = table: 0x"));
    Ok(())
}
