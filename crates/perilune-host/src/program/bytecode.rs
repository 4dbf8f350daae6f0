//! `-b`: saves or lists bytecode, with the options of `luajit -b`.

use super::linkable::Form;
use super::run::report;
use perilune_bytecode::puc::{dump, list_as_luajit};
use perilune_bytecode::{Bytes, Prototype};
use perilune_os::OsStrExt;
use perilune_stdlib::chunk::{ANY_MODE, FileError, load_bytes, load_file};
use perilune_stdlib::console;
use perilune_vm::{NativeInfo, Result, Value, Vm};
use std::ffi::OsStr;

const USAGE: &str = " -b[options] input output
  -l        list the bytecode and its constants; the output is optional
  -L        the same, with source lines
  -s        strip debug information (the default)
  -g        keep debug information
  -n name   the module's name, for C and object files (default: from the input's name)
  -t type   raw, c, h or obj (default: from the output's name)
  -F name   the file name that debug information gives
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
    module: Option<&'a [u8]>,
    kind: Option<&'a [u8]>,
    file_name: Option<&'a [u8]>,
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
                b'n' => request.module = Some(rest.split_off_first()?),
                b't' => request.kind = Some(rest.split_off_first()?),
                b'F' => request.file_name = Some(rest.split_off_first()?),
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

fn with_source(function: &Prototype, source: &Bytes) -> Prototype {
    let children = function.children.iter().map(|child| with_source(child, source).into()).collect();
    Prototype { source: Some(source.clone()), children, ..function.clone() }
}

static FUNCTIONS: [(&str, NativeInfo); 1] = [("start", NativeInfo::new(start))];

/// `jit.bcsave`.
pub fn open_module(vm: &mut Vm) -> Result<Value> {
    vm.new_library(&FUNCTIONS).map(Value::from)
}

/// Takes the words that would follow `-b`.
fn start(vm: &mut Vm) -> Result<usize> {
    let words = (1..=vm.height()).map(|position| Ok(vm.check_string(position)?.bytes().to_vec()));
    let arguments = std::iter::once(Ok(b"-b".to_vec())).chain(words).collect::<Result<Vec<_>>>()?;
    if run(vm, b"jit.bcsave", &arguments) { Ok(0) } else { Err(vm.error("cannot save the bytecode")) }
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
    let form = match Form::chosen(request.kind, output, request.module, Some(input).filter(|_| !request.input_is_text))
    {
        Ok(form) => form,
        Err(complaint) => return fail(&[program, b": ", complaint.as_bytes(), b"\n"]),
    };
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
        let renamed = request.file_name.map(|name| with_source(&function, &[b"@", name].concat().into()));
        bytes = form.wrap(dump(renamed.as_ref().unwrap_or(&function), vm.dialect().chunk_format, !request.keeps_debug));
    }
    if output == b"-" {
        console::write_output(&bytes);
    } else if let Err(error) = std::fs::write(OsStr::from_bytes(output), bytes) {
        return fail(&[program, b": cannot write ", output, format!(": {error}\n").as_bytes()]);
    }
    true
}
