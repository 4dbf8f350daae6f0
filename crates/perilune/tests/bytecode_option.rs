//! `perilune -b` and `-O`.

use std::process::{Command, Output};

fn perilune(arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_perilune")).args(arguments).output().unwrap()
}

fn printed(arguments: &[&str]) -> String {
    let output = perilune(arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    perilune_testkit::platform::text_of(output.stdout)
}

#[test]
fn listings_have_constants_and_may_have_lines() {
    let listing = "\
-- BYTECODE -- \"print(2.5)\":0-1
KGC    0    \"print\"
KN    1    2.5
0001    [1]    VARARGPREP 0
0002    [1]    GETTABUP   0 0 0         ; _ENV \"print\"
0003    [1]    LOADK      1 1           ; 2.5
0004    [1]    CALL       0 2 1         ; 1 in 0 out
0005    [1]    RETURN     0 1 1         ; 0 out

";
    assert_eq!(printed(&["-bL", "-e", "print(2.5)"]), listing);
    let words = |text: &str| text.split_whitespace().filter(|word| *word != "[1]").collect::<Vec<_>>().join(" ");
    let plain = printed(&["-ble", "print(2.5)"]);
    assert!(!plain.contains("[1]"));
    assert_eq!(words(&plain), words(listing));
}

#[test]
fn saved_bytecode_runs() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/saved.luac");
    let source = "print(debug.getinfo(1).currentline)";
    for (option, line) in [("-b", "-1\n"), ("-bg", "1\n")] {
        printed(&[option, "-e", source, path]);
        assert_eq!(printed(&[path]), line);
    }
    printed(&["--luajit", "-b", "-e", "print(-1ULL)", path]);
    assert_eq!(printed(&["--luajit", path]), "18446744073709551615ULL\n");
    assert!(String::from_utf8_lossy(&perilune(&[path]).stderr).contains("chunk needs the LuaJIT dialect"));
}

#[test]
fn bad_requests_fail() {
    let requests: [&[&str]; 6] =
        [&["-b"], &["-bx", "a", "b"], &["-be", "x=1"], &["-be", "x=1", "x.o"], &["-ble", "x="], &["-Onothing"]];
    for request in requests {
        let output = perilune(request);
        assert!(output.status.code() == Some(1) && !output.stderr.is_empty(), "{request:?}");
    }
    assert_eq!(printed(&["-O", "-O2", "-O-sink,hotloop=5", "-e", "print(1)"]), "1\n");
}
