//! The verifier's account of open variables, on compiled code and on code with one instruction altered.

use perilune_bytecode::OpCode::{self, *};
use perilune_bytecode::{Instruction, Prototype, verify};
use perilune_compiler::compile;

const OVERWRITTEN: Result<(), &str> = Err("open variable is overwritten");

fn compiled(source: &str) -> Prototype {
    let function = compile(source.as_bytes(), b"=test", 0).expect("the source compiles");
    assert_eq!(verify(&function), Ok(()), "{source}");
    function
}

/// Verifies `source` with the first instruction of kind `op` altered.
fn altered(source: &str, op: OpCode, alter: impl FnOnce(&mut Instruction)) -> Result<(), &'static str> {
    let mut function = compiled(source);
    alter(function.code.iter_mut().find(|instruction| instruction.opcode() == op).expect("the instruction is there"));
    verify(&function)
}

fn close_nothing(close: &mut Instruction) {
    *close = Instruction::abc(Move, 0, 0, 0);
}

#[test]
fn nothing_is_built_over_an_open_variable() {
    for opening in ["local a, b, c, d, e, x g = function() return x end", "local a, b, c, d, e local x <close> = g"] {
        for user in ["f()", "return f()", "g = g .. g", "return ...", "for k in g do end", "local y <close> = g"] {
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
