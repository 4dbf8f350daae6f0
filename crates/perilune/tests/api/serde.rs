//! `serde` both ways.

use crate::stressed;
use perilune::{ErrorKind, Lua, Result, Value};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

#[derive(Serialize, Deserialize, PartialEq, Debug)]
enum Shape {
    Point,
    Circle(Option<f64>),
    Line(i8, i8),
    Box { side: u64 },
}

#[derive(Serialize, Deserialize, PartialEq, Debug)]
#[serde(tag = "type")]
enum Tagged {
    Listed { items: Vec<u8> },
}

#[derive(Serialize, Deserialize, PartialEq, Debug)]
struct Scene {
    shapes: Vec<Shape>,
    gaps: Vec<Option<bool>>,
    by_number: BTreeMap<u8, Option<char>>,
    missing: Option<String>,
    nothing: (),
    tagged: Tagged,
}

#[test]
fn every_form_comes_back() -> Result<()> {
    let scene = Scene {
        shapes: vec![Shape::Point, Shape::Circle(None), Shape::Line(-1, 1), Shape::Box { side: 1 << 60 }],
        gaps: vec![None, Some(false), None],
        by_number: [(1, Some('a')), (2, None)].into(),
        missing: None,
        nothing: (),
        tagged: Tagged::Listed { items: vec![] },
    };
    let lua = stressed();
    let check = "local s = ... assert(s.missing == nil and #s.gaps == 3 and s.shapes[4].Box.side == 1 << 60) return s";
    assert_eq!(lua.from_value::<Scene>(lua.load(check).call(lua.to_value(&scene)?)?)?, scene);
    Ok(())
}

#[test]
fn json_passes_through_unchanged() -> Result<()> {
    let (lua, json) =
        (stressed(), json!({ "a": [], "b": {}, "c": [1, null, 2.5, "x"], "d": null, "e": { "1": true } }));
    let value = lua.to_value(&json)?;
    assert_eq!(serde_json::to_string(&value).unwrap(), json.to_string());
    assert_eq!(lua.from_value::<serde_json::Value>(value)?, json);
    Ok(())
}

#[test]
fn an_error_names_its_place() -> Result<()> {
    let lua = Lua::new();
    let read = |source: &str| lua.from_value::<BTreeMap<String, Vec<Shape>>>(lua.load(source).eval()?);
    let message = |source| read(source).unwrap_err().to_string();
    assert_eq!(read("{ all = { { Box = { side = 2 ^ 10, extra = print } } } }")?["all"], [Shape::Box { side: 1024 }]);
    assert_eq!(
        message("{ all = { 'Point', { Box = { side = 'wide' } } } }"),
        "all[2].Box.side: invalid type: string \"wide\", expected u64"
    );
    assert_eq!(message("{ all = { { Line = { 1, 2, 3 } } } }"), "all[1].Line: invalid length 3, expected 2 elements");
    assert_eq!(message("{ all = { [1] = 'Point', [3] = 'Point' } }"), "all: invalid type: map, expected a sequence");
    Ok(())
}

#[test]
fn cycles_and_endless_unfolding_are_stopped() -> Result<()> {
    let lua = Lua::new();
    let cycle: Value = lua.load("local t = {} t.t = t return t").eval()?;
    assert!(serde_json::to_string(&cycle).unwrap_err().to_string().contains("in a cycle"));
    assert!(lua.from_value::<serde_json::Value>(cycle).unwrap_err().message().contains("in a cycle"));

    let doubled = lua.load("local t = {} for _ = 1, 60 do t = { t, t } end return t").eval()?;
    lua.set_time_limit(std::time::Duration::from_millis(10))?;
    assert_eq!(lua.from_value::<serde_json::Value>(doubled).unwrap_err().kind(), ErrorKind::Timeout);
    Ok(())
}

#[test]
fn options_choose_null_arrays_and_what_is_left_out() -> Result<()> {
    use perilune::{DeserializeOptions, LuaSerdeExt, SerializeOptions};
    let lua = Lua::sandboxed();
    lua.globals().set("array", lua.array_metatable())?;
    lua.globals().set("pair", lua.create_ser_any_userdata((1, "a"))?)?;
    let value: Value =
        lua.load("local t = { pair, print, setmetatable({}, array), { 1, nil, 3 } } t[5] = t return t").eval()?;
    let lenient =
        DeserializeOptions::new().deny_unsupported_types(false).deny_recursive_tables(false).detect_mixed_tables(true);
    assert_eq!(
        lua.from_value_with::<serde_json::Value>(value.clone(), lenient)?.to_string(),
        r#"[[1,"a"],[],[1,null,3]]"#
    );
    assert_eq!(
        lua.from_value::<serde_json::Value>(value).unwrap_err().message(),
        "[2]: unsupported value type 'function'"
    );

    let options =
        SerializeOptions::new().serialize_none_to_null(false).serialize_unit_to_null(false).set_array_metatable(true);
    let converted = lua.to_value_with(&(None::<u8>, (), 3), options)?;
    lua.load("local t = ... assert(t[1] == nil and t[2] == nil and getmetatable(t) == array)")
        .call::<()>(&converted)?;
    assert_eq!(serde_json::to_string(&converted).unwrap(), "[null,null,3]");
    Ok(())
}
