//! Conversions that recurse as deeply as a script's tables nest.

#![forbid(unsafe_code)]

use perilune::{ErrorKind, FromLua, Lua, Result, Table, Value};
use std::collections::BTreeMap;
use std::time::Duration;

/// Recurses inside the state's calls.
#[derive(Debug)]
struct Tree(Vec<Tree>);

impl FromLua for Tree {
    fn from_lua(value: Value, lua: &Lua) -> Result<Tree> {
        Vec::from_lua(value, lua).map(Tree)
    }
}

/// Recurses between them.
#[derive(Debug)]
struct Depth(usize);

impl FromLua for Depth {
    fn from_lua(value: Value, _lua: &Lua) -> Result<Depth> {
        let Some(table) = value.as_table() else { return Ok(Depth(0)) };
        Ok(Depth(std::hint::black_box(Depth::from_lua(table.raw_get(1)?, _lua)?.0) + 1))
    }
}

#[derive(Debug)]
struct Map;

impl FromLua for Map {
    fn from_lua(value: Value, lua: &Lua) -> Result<Map> {
        BTreeMap::<i64, Option<Map>>::from_lua(value, lua).map(|_| Map)
    }
}

const CYCLE: &str = "local t = {} t[1] = t return t";
const CHAIN: &str = "local t = {} for _ = 2, ... do t = { t } end return t";

#[test]
fn cycles_and_long_chains_are_errors() {
    for stack in [256 << 10, 2 << 20] {
        let convert = || -> Result<()> {
            let lua = Lua::new();
            let take = lua.create_function(|_, _: Tree| Ok(()))?;
            for source in [CYCLE, CHAIN] {
                let table: Table = lua.load(source).call(200_000)?;
                assert_eq!(lua.convert::<Tree>(&table).unwrap_err().kind(), ErrorKind::Conversion);
                assert_eq!(lua.convert::<Depth>(&table).unwrap_err().kind(), ErrorKind::Conversion);
                assert_eq!(lua.convert::<Map>(&table).unwrap_err().kind(), ErrorKind::Conversion);
                assert!(take.call::<()>(&table).unwrap_err().message().contains("nested too deeply"));
                assert!(format!("{table:?}").starts_with("Table"));
            }
            assert_eq!(lua.load(CHAIN).call::<Depth>(100)?.0, 100);
            assert_eq!(lua.load(CHAIN).call::<Tree>(30)?.0.len(), 1);
            Ok(())
        };
        std::thread::Builder::new().stack_size(stack).spawn(convert).unwrap().join().unwrap().unwrap();
    }
}

#[test]
fn a_deadline_ends_the_reading_of_an_argument() -> Result<()> {
    let lua = Lua::new();
    lua.set_time_limit(Duration::from_millis(20))?;
    let script = lua.load("local t = {} for _ = 1, 60 do t = { t, t } end (...)(t)");
    assert_eq!(script.call::<()>(lua.create_function(|_, _: Map| Ok(()))?).unwrap_err().kind(), ErrorKind::Timeout);
    Ok(())
}

#[cfg(feature = "serde")]
#[test]
fn a_type_that_recurses_in_place_is_an_error() {
    #[derive(serde::Deserialize)]
    struct Endless(#[expect(dead_code, reason = "none is ever made")] Option<Box<Endless>>);
    assert!(Lua::new().from_value::<Endless>(Value::Integer(1)).is_err());
}
