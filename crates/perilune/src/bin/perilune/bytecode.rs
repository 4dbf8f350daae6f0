//! `-b`: saves or lists bytecode, with the options of `luajit -b`.

use crate::run::report;
use perilune_bytecode::lua54::{dump, list_as_luajit};
use perilune_os::OsStrExt;
use perilune_stdlib::chunk::{ANY_MODE, FileError, load_bytes, load_file};
use perilune_stdlib::console;
use perilune_vm::Vm;
use std::ffi::OsStr;

const USAGE: &str = " -b[options] input output
  -l        list the bytecode and its constants; the output is optional
  -L        the same, with source lines
  -s        strip debug information (the default)
  -g        keep debug information
  -e chunk  use 'chunk' as the input
  --        stop handling options
  -         use stdin as the input, or stdout as the output
";

#[derive(Default)]
struct Request<'a> {
    lists: bool,
    with_lines: bool,
    keeps_debug: bool,
    input_is_text: bool,
    input: &'a [u8],
    output: &'a [u8],
}

/// The first argument starts with `-b`.
fn parse(arguments: &[Vec<u8>]) -> Option<Request<'_>> {
    let (mut request, mut letters, mut rest) = (Request::default(), &arguments[0][2..], &arguments[1..]);
    loop {
        for letter in letters {
            match letter {
                b'l' => request.lists = true,
                b'L' => (request.lists, request.with_lines) = (true, true),
                b's' | b'g' => request.keeps_debug = *letter == b'g',
                b'e' => request.input_is_text = true,
                _ => return None,
            }
        }
        match rest.first().map(Vec::as_slice) {
            Some(b"--") => break rest = &rest[1..],
            Some([b'-', more @ ..]) if !more.is_empty() && !letters.ends_with(b"e") => {
                (letters, rest) = (more, &rest[1..])
            }
            _ => break,
        }
    }
    (request.input, request.output) = match rest {
        [input] if request.lists => (&input[..], &b"-"[..]),
        [input, output] => (&input[..], &output[..]),
        _ => return None,
    };
    Some(request)
}

/// Tells whether all went well.
pub fn run(vm: &mut Vm, program: &[u8], arguments: &[Vec<u8>]) -> bool {
    let fail = |message: &[&[u8]]| {
        console::write_error(&message.concat());
        false
    };
    let Some(request @ Request { input, output, .. }) = parse(arguments) else {
        return fail(&[b"usage: ", program, USAGE.as_bytes()]);
    };
    if !request.lists && [".c", ".cc", ".h", ".o", ".obj"].iter().any(|ending| output.ends_with(ending.as_bytes())) {
        return fail(&[program, b": -b writes only raw bytecode, not C or object files\n"]);
    }
    let loaded = if request.input_is_text {
        load_bytes(vm, input, input, ANY_MODE).map_err(|failure| failure.value)
    } else {
        load_file(vm, Some(input).filter(|path| path != b"-"), ANY_MODE).map_err(FileError::message)
    };
    let Ok(function) = loaded.map(|closure| closure.proto.bytecode.clone()) else {
        return report(vm, Some(program), loaded);
    };
    let mut bytes = Vec::new();
    if request.lists {
        list_as_luajit(&function, request.with_lines, &mut bytes).expect("a vector takes any bytes");
    } else {
        bytes = dump(&function, !request.keeps_debug);
    }
    if output == b"-" {
        console::write_output(&bytes);
    } else if let Err(error) = std::fs::write(OsStr::from_bytes(output), bytes) {
        return fail(&[program, b": cannot write ", output, format!(": {error}\n").as_bytes()]);
    }
    true
}
