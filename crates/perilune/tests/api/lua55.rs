//! A state that speaks Lua 5.5.

use crate::{failure, run};
use perilune::{Dialect, ErrorKind, Lua, Result};

fn builder() -> perilune::Builder {
    Lua::builder().dialect(Dialect::Lua55)
}

#[test]
fn it_has_the_language_and_the_extensions() -> Result<()> {
    for lua in [builder().gc_stress(true).build()?, builder().sandboxed().build()?] {
        let source = "global <const> * local function last(...all) return all[all.n] end
            return _VERSION, last(1, 2, 0.1 + 0.2) .. '', #table.create(8), require 'bit'.bswap(1)";
        let expected = ("Lua 5.5".to_owned(), "0.30000000000000004".to_owned(), 0, 1 << 24);
        assert_eq!(lua.load(source).eval::<(String, String, i64, i64)>()?, expected);
        assert!(failure(&lua, "global x; y = 1").message().contains("variable 'y' not declared"));
    }
    Ok(())
}

#[test]
fn a_chunk_of_another_version_is_refused() -> Result<()> {
    let states = [Lua::new(), builder().build()?];
    for (own, other) in [(0, 1), (1, 0)] {
        let chunk = states[own].load("return 42").into_function()?.dump(false)?;
        assert_eq!(states[own].load(&chunk[..]).eval::<i64>()?, 42);
        let error = states[other].load(&chunk[..]).exec().unwrap_err();
        assert!(error.message().ends_with("bad binary format (version mismatch)"), "{error}");
    }
    Ok(())
}

#[test]
fn a_sandbox_cannot_tune_the_collector() -> Result<()> {
    let lua = builder().sandboxed().build()?;
    run(&lua, "collectgarbage('param', 'pause', 400) assert(collectgarbage('param', 'pause') == 250)");
    Ok(())
}

#[test]
fn what_is_new_heeds_the_memory_limit() -> Result<()> {
    for source in [
        "table.create(1 << 28)",
        "table.create(0, 1 << 25)",
        "local _ = ('x'):rep(1 << 40)",
        "string.pack('c' .. (1 << 40), '')",
        "local function keep(...all) return all end local t for _ = 1, 1e9 do t = keep(t, 1, 2) end",
        "local function spread(...all) all.n = 900000 return ... end spread()",
    ] {
        let lua = builder().build()?;
        lua.set_memory_limit(4 << 20)?;
        assert_eq!(failure(&lua, source).kind(), ErrorKind::Memory, "{source}");
    }
    Ok(())
}

#[test]
fn a_float_that_becomes_text_has_the_digits_of_its_state() -> Result<()> {
    let lua = builder().build()?;
    let error: perilune::Error = lua.load("return 0.1 + 0.2").eval()?;
    assert_eq!(error.message(), "0.30000000000000004");
    assert_eq!(lua.coerce_string(perilune::Value::Number(0.1 + 0.2))?.unwrap(), "0.30000000000000004");
    Ok(())
}
