//! `perilunec`: compiles Lua source to binary chunks and lists them, with the options and output of `luac` 5.4 or 5.5.

#![forbid(unsafe_code)]

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::process::ExitCode;
use std::sync::Arc;

use perilune_bytecode::Prototype;
use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::puc::{Detail, SIGNATURE, dump, list, undump, verify};
use perilune_compiler::{CompileError, compile_in, skip_file_prefix};
use perilune_host::setup::Language;
use perilune_stdlib::chunk::system_message;

const DEFAULT_OUTPUT: &str = "luac.out";
/// The name of standard input and output on the command line.
const STANDARD_STREAM: &str = "-";
/// The C levels that `luac` is in when it compiles, so that both refuse the same depth of nesting.
const NESTING: u32 = 1;

const OPTIONS: &str = r#" [options] [filenames]
Available options are:
  -l       list (use -l -l for full listing)
  -o name  output to file 'name' (default is "luac.out")
  -p       parse only
  -s       strip debug information
  -v       show version information
  --       stop handling options
  -        stop handling options and process stdin"#;

/// A message for the user. It is bytes, because file names and Lua source need not be UTF-8.
enum Failure {
    Usage(Vec<u8>),
    Other(Vec<u8>),
}

impl Failure {
    fn io(action: &str, name: &OsStr, error: io::Error) -> Self {
        let reason = system_message(&error);
        Self::Other([b"cannot ", action.as_bytes(), b" ", name.as_encoded_bytes(), b": ", &reason].concat())
    }
}

impl From<CompileError> for Failure {
    fn from(error: CompileError) -> Self {
        Self::Other(error.into_message())
    }
}

#[derive(Default)]
struct Options {
    language: Language,
    listing: Option<Detail>,
    output: Option<OsString>,
    parse_only: bool,
    strip: bool,
    version: bool,
    inputs: Vec<OsString>,
}

impl Options {
    fn parse(language: Language, mut arguments: impl Iterator<Item = OsString>) -> Result<Self, Failure> {
        let mut options = Self { language, ..Self::default() };
        let is_option = |argument: &OsString| matches!(argument.as_encoded_bytes(), [b'-', _, ..]);
        while let Some(argument) = arguments.next() {
            match argument.as_encoded_bytes() {
                b"--" => break,
                b"--lua55" => options.language = Language::Lua55,
                b"-l" => options.listing = Some(options.listing.map_or(Detail::Code, |_| Detail::Full)),
                b"-o" => {
                    let name = arguments.next().filter(|name| !name.is_empty() && !is_option(name));
                    options.output = Some(name.ok_or_else(|| Failure::Usage(b"'-o' needs argument".to_vec()))?);
                }
                b"-p" => options.parse_only = true,
                b"-s" => options.strip = true,
                b"-v" => options.version = true,
                other if is_option(&argument) => {
                    return Err(Failure::Usage([b"unrecognized option '", other, b"'"].concat()));
                }
                _ => {
                    options.inputs.push(argument);
                    break;
                }
            }
        }
        options.inputs.extend(arguments);
        if options.inputs.is_empty() && (options.listing.is_some() || options.parse_only) {
            options.parse_only = true;
            options.inputs.push(DEFAULT_OUTPUT.into());
        }
        Ok(options)
    }
}

fn main() -> ExitCode {
    let mut arguments = env::args_os();
    let program = arguments.next().filter(|name| !name.is_empty()).unwrap_or_else(|| "perilunec".into());
    let program = program.as_encoded_bytes();
    let message = match Options::parse(Language::of_program(program), arguments).and_then(run) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Usage(message)) => [&message, &b"\nusage: "[..], program, OPTIONS.as_bytes()].concat(),
        Err(Failure::Other(message)) => message,
    };
    // There is nowhere left to report a failure to write this.
    _ = io::stderr().write_all(&[program, b": ", &message, b"\n"].concat());
    ExitCode::FAILURE
}

fn run(options: Options) -> Result<(), Failure> {
    let dialect = options.language.rules();
    if options.version {
        print(|out| writeln!(out, "Perilune {} (Lua {})", env!("CARGO_PKG_VERSION"), dialect.release))?;
    }
    let functions = options.inputs.iter().map(|name| load(dialect, name)).collect::<Result<Vec<_>, _>>()?;
    let main = match <[_; 1]>::try_from(functions) {
        Ok([only]) => only,
        Err(several) if !several.is_empty() => join(dialect, several)?,
        Err(_) if options.version && options.output.is_none() && !options.strip => return Ok(()),
        Err(_) => return Err(Failure::Usage(b"no input files given".to_vec())),
    };
    if let Some(detail) = options.listing {
        print(|mut out| list(&main, detail, dialect.chunk_format, &mut out))?;
    }
    if options.parse_only {
        return Ok(());
    }
    let chunk = dump(&main, dialect.chunk_format, options.strip);
    let output = options.output.unwrap_or_else(|| DEFAULT_OUTPUT.into());
    if output == STANDARD_STREAM {
        return print(|out| out.write_all(&chunk));
    }
    let mut file = File::create(&output).map_err(|error| Failure::io("open", &output, error))?;
    file.write_all(&chunk).map_err(|error| Failure::io("write", &output, error))
}

fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.map_err(|error| Failure::io("write", "stdout".as_ref(), error)),
    }
}

fn load(dialect: Dialect, name: &OsStr) -> Result<Prototype, Failure> {
    let mut contents = Vec::new();
    let unreadable = |name: &OsStr, error| match dialect.read_errors_give_cause {
        true => Failure::io("read", name, error),
        false => Failure::Other([b"cannot read ", name.as_encoded_bytes()].concat()),
    };
    let chunk_name = if name == STANDARD_STREAM {
        io::stdin().read_to_end(&mut contents).map_err(|error| unreadable("stdin".as_ref(), error))?;
        b"=stdin".to_vec()
    } else {
        let mut file = File::open(name).map_err(|error| Failure::io("open", name, error))?;
        file.read_to_end(&mut contents).map_err(|error| unreadable(name, error))?;
        [b"@", name.as_encoded_bytes()].concat()
    };
    let chunk = skip_file_prefix(&contents);
    if chunk.first() == SIGNATURE.first() {
        undump(&dialect, chunk, &chunk_name).map_err(Failure::Other)
    } else {
        Ok(compile_in(dialect, chunk, &chunk_name, NESTING)?)
    }
}

/// A main function that runs each of `functions` in turn, in its own environment.
fn join(dialect: Dialect, functions: Vec<Prototype>) -> Result<Prototype, Failure> {
    let mut main = compile_in(dialect, &b"(function()end)();\n".repeat(functions.len()), b"=(luac)", NESTING)?;
    for (placeholder, mut function) in main.children.iter_mut().zip(functions) {
        if let Some(environment) = function.upvalues.first_mut() {
            environment.in_stack = false;
        }
        *placeholder = Arc::new(function);
    }
    // A dumped closure may need upvalues that this parent cannot give it.
    verify(&main, &dialect)
        .map_err(|reason| Failure::Other(format!("cannot combine these chunks ({reason})").into()))?;
    Ok(main)
}
