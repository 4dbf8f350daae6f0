//! The verifier's account of registers, on compiled code and on code with one instruction altered.

use perilune_bytecode::Prototype;
use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::puc::OpCode::{self, *};
use perilune_bytecode::puc::{Word, verify};
use perilune_compiler::{compile, compile_in, skip_file_prefix};
use std::path::Path;

const OVERWRITTEN: Result<(), &str> = Err("open variable is overwritten");
const UNWRITTEN: Result<(), &str> = Err("register is read before it is written");

fn compiled(source: &str) -> Prototype {
    let function = compile(source.as_bytes(), b"=test", 0).expect("the source compiles");
    assert_eq!(verify(&function, &Dialect::LUA_54), Ok(()), "{source}");
    function
}

/// Verifies `source` with the first instruction of kind `op` altered.
fn altered(source: &str, op: OpCode, alter: impl FnOnce(&mut Word)) -> Result<(), &'static str> {
    let mut function = compiled(source);
    alter(function.code.iter_mut().find(|instruction| instruction.opcode() == op).expect("the instruction is there"));
    verify(&function, &Dialect::LUA_54)
}

fn close_nothing(close: &mut Word) {
    *close = Word::jump(0).unwrap();
}

#[test]
fn nothing_is_built_over_an_open_variable() {
    for opening in ["local a, b, c, d, e, x g = function() return x end", "local a, b, c, d, e local x <close> = g"] {
        for user in
            ["f()", "return f()", "g = g .. g", "return ...", "for k in g do end", "g = {}", "local y <close> = g"]
        {
            let source = format!("do {opening} end {user}");
            assert_eq!(altered(&source, Close, close_nothing), OVERWRITTEN, "{source}");
        }
    }
}

#[test]
fn every_path_counts() {
    for source in [
        "if g then local x g = function() return x end end f()",
        "while f() do local x g = function() return x end end",
        "for i = 1, 2 do f() local x g = function() return x end end",
        "for k in g do g = function() return k end end",
        "for k in g do end f()",
        "::top:: f() do local x g = function() return x end end goto top",
    ] {
        assert_eq!(altered(source, Close, close_nothing), OVERWRITTEN, "{source}");
    }
}

#[test]
fn high_registers_count() {
    for below in [62, 63, 64, 127, 128, 191, 192, 198] {
        let source = format!("{} do local x g = function() return x end end f()", "local v ".repeat(below));
        assert_eq!(altered(&source, Close, |close| close.set_a(close.a() + 1)), OVERWRITTEN, "{below}");
    }
}

#[test]
fn a_tail_call_leaves_nothing_to_close() {
    let source = "do local x <close> = g end local y return f()";
    assert_eq!(altered(source, Close, close_nothing), Err("tail call leaves variables open"));
}

/// `luac` 5.4.8 leaves `x` open in these.
#[test]
fn a_jump_past_declarations_closes_what_it_leaves() {
    compiled("do do local x <close> = g goto last end local y, z ::last:: end f()");
    compiled("for i = 1, 2 do if g then local x g = function() return x end goto next end local y ::next:: end f()");
}

/// Verifies `source` with the instruction of `g = 77` replaced.
fn with(source: &str, replacement: Word) -> Result<(), &'static str> {
    altered(source, SetTabUp, |marker| *marker = replacement)
}

fn read(register: u8) -> Word {
    Word::abc(SetUpval, register, 0, 0)
}

#[test]
fn only_what_the_function_wrote_is_read() {
    // In each, register 0 holds a variable, and register 2 is stale or holds a loop's state.
    for before in [
        "f(1, 2, 3)",
        "a = a .. a .. a",
        "do local b, c end a = {}",
        "do local b, c end a = function() end",
        "if a then local b, c end",
        "for i = 1, 2 do end",
        "for k in a do end",
        "do local b, c end a = { ... }",
    ] {
        let source = format!("local a {before} g = 77 local b, c, d");
        assert_eq!((with(&source, read(0)), with(&source, read(2))), (Ok(()), UNWRITTEN), "{source}");
    }
    for source in ["for i = 1, 2 do g = 77 end", "for k in f do g = 77 end"] {
        assert_eq!(with(source, read(1)), UNWRITTEN, "{source}");
    }
    assert_eq!(
        altered("local a, b return function() return b end", LoadNil, |nil| *nil = Word::abc(LoadNil, 0, 0, 0)),
        UNWRITTEN
    );
    assert_eq!(altered("local a, b = ... local c = a or b return c", Move, close_nothing), UNWRITTEN);
}

#[test]
fn a_loop_keeps_its_state() {
    for (source, hidden) in [("for i = 1, 2 do g = 77 end", 3), ("for k in f do g = 77 end", 4)] {
        for register in 0..hidden {
            assert_eq!(with(source, Word::abc(LoadTrue, register, 0, 0)), Err("loop state is overwritten"));
        }
        assert_eq!(with(source, Word::abc(LoadTrue, hidden, 0, 0)), Ok(()));
    }
    assert_eq!(with("g = 77 for i = 1, 2 do f() end", Word::jump(4).unwrap()), Err("jump into a loop"));
    assert_eq!(with("for i = 1, 2 do f() end g = 77", Word::jump(-4).unwrap()), Err("jump into a loop"));
}

#[test]
fn a_list_goes_into_a_new_table() {
    const STALE: Result<(), &str> = Err("list without a new table");
    assert_eq!(altered("local a, b = f, 1 local t = { 1 }", SetList, |list| list.set_a(0)), STALE);
    assert_eq!(altered("local t = { 1 }", LoadI, |item| *item = Word::abc(Move, 1, 0, 0)), STALE);
}

fn verify_deeply(function: &Prototype, dialect: &Dialect) -> Result<(), &'static str> {
    verify(function, dialect)
        .and_then(|()| function.children.iter().try_for_each(|child| verify_deeply(child, dialect)))
}

/// Returns how many chunks it verified.
fn verify_scripts(path: &Path) -> usize {
    if let Ok(entries) = path.read_dir() {
        return entries.map(|entry| verify_scripts(&entry.unwrap().path())).sum();
    }
    let source = std::fs::read(path).ok().filter(|_| path.extension() == Some("lua".as_ref()));
    let compile =
        |dialect| Some((compile_in(dialect, skip_file_prefix(source.as_ref()?), b"=script", 0).ok()?, dialect));
    let chunks = [Dialect::LUA_54, Dialect::LUA_55, Dialect::LUAJIT].into_iter().filter_map(compile);
    chunks.inspect(|(chunk, dialect)| assert_eq!(verify_deeply(chunk, dialect), Ok(()), "{}", path.display())).count()
}

#[test]
fn all_that_the_compiler_writes_passes() {
    assert!(verify_scripts(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/lua")) > 100);
}
