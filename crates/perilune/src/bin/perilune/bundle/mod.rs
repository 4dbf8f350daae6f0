//! `--bundle`: one executable that holds the runtime, a script, its modules and its data.
//!
//! `gather` follows what `requires` finds in bytecode, and fills an `archive`. `executable` adds that to a copy of this
//! program, in which `inside` finds it and serves it to the script.

mod archive;
mod data;
mod elf;
mod executable;
mod gather;
mod inside;
mod libraries;
mod pe;
mod requires;
mod search;

pub use inside::Bundle;

use crate::options::Options;
use archive::{Contents, Kind};
use perilune_host::setup::Language;
use perilune_os::OsStrExt;
use perilune_stdlib::chunk::system_message;
use perilune_stdlib::console;
use std::ffi::OsStr;
use std::io;
use std::path::Path;

/// What the command line asks for.
#[derive(Default)]
pub struct Request {
    pub output: Option<Vec<u8>>,
    /// Names, of which each may end in `.*`.
    pub modules: Vec<Vec<u8>>,
    /// Likewise.
    pub excluded: Vec<Vec<u8>>,
    pub data: Vec<Vec<u8>>,
}

impl Request {
    pub fn is_made(&self) -> bool {
        self.output.is_some() || !(self.modules.is_empty() && self.excluded.is_empty() && self.data.is_empty())
    }
}

/// Fails with what to tell the user.
type Outcome<T = ()> = Result<T, String>;

/// The options that a bundle runs with, if it was made with them. So does `-O`.
const KEPT_SWITCHES: [&str; 9] =
    ["--lua55", "--luajit", "--luajit=strict", "--pure", "-jon", "-joff", "-jeager", "-E", "-W"];
const KEPT_WITH_VALUES: [&str; 2] = ["--timeout", "--max-memory"];

fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// A name from a script or a folder, as text that gives a terminal no orders.
fn shown(name: impl AsRef<[u8]>) -> String {
    let escape = |it: char| if it.is_control() { it.escape_default().to_string() } else { it.to_string() };
    String::from_utf8_lossy(name.as_ref()).chars().map(escape).collect()
}

fn shown_path(path: &Path) -> String {
    shown(path.as_os_str().as_bytes())
}

/// A name as one word of a command that the user may paste.
fn quoted(name: &[u8]) -> String {
    let is_plain = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._/-".contains(byte));
    if is_plain && !name.is_empty() { shown(name) } else { format!("'{}'", shown(name).replace('\'', r"'\''")) }
}

fn cannot(action: &str, path: &Path, error: &io::Error) -> String {
    format!("cannot {action} {}: {}", shown_path(path), shown(system_message(error)))
}

/// Tells whether all went well.
pub fn make(options: &Options) -> bool {
    let mut tell =
        |text: String| console::write_error(&[options.program_name(), b": ", text.as_bytes(), b"\n"].concat());
    try_to_make(options, &mut tell).map_err(tell).is_ok()
}

fn try_to_make(options: &Options, warn: &mut dyn FnMut(String)) -> Outcome {
    let request = &options.bundle_request;
    let output = path_of(request.output.as_ref().ok_or("the options for a bundle need '--bundle FILE'")?);
    let place = options.script.ok_or("'--bundle' needs a script, after the name of the program to write")?;
    let script = match &options.arguments[place..] {
        [script] if script == b"-" => return Err("a bundle's script must be a file".into()),
        [script] => path_of(script),
        [_, extra, ..] => return Err(format!("unexpected '{}' after the script: options go before it", shown(extra))),
        [] => unreachable!("the script is among the arguments"),
    };
    let mut contents = Contents::default();
    let mut kept = kept_options(&options.arguments[1..place])?;
    // The program's name may have chosen the dialect, and the bundle will have another.
    kept.extend((options.setup.language == Language::Lua55).then_some(&b"--lua55"[..]));
    contents.add(Kind::Options, b"", kept.join(&0));
    gather::add_code(&mut contents, &options.setup, request, script, warn)?;
    request.data.iter().try_for_each(|path| data::add(&mut contents, path_of(path), script, output))?;
    if contents.was_read_from(output) {
        return Err(format!("cannot write {}: it is one of the bundle's own files", shown_path(output)));
    }
    executable::write(output, &contents.pack())
}

/// `given` has been parsed, so each option has its value.
fn kept_options(given: &[Vec<u8>]) -> Outcome<Vec<&[u8]>> {
    let (mut kept, mut words) = (Vec::new(), given.iter().map(Vec::as_slice));
    while let Some(word) = words.next() {
        let name = word.split(|&byte| byte == b'=').next().unwrap_or(word);
        let value = |words: &mut dyn Iterator<Item = _>| (name == word).then(|| words.next()).flatten();
        if word.starts_with(b"--bundle") {
            value(&mut words);
        } else if KEPT_WITH_VALUES.iter().any(|known| known.as_bytes() == name) {
            kept.extend([word].into_iter().chain(value(&mut words)));
        } else if KEPT_SWITCHES.iter().any(|known| known.as_bytes() == word) || word.starts_with(b"-O") {
            kept.push(word);
        } else if word != b"--" {
            let all = [&KEPT_SWITCHES[..], &["-O"], &KEPT_WITH_VALUES].concat().join(" ");
            return Err(format!("a bundle cannot keep the option '{}'; it keeps {all}", shown(word)));
        }
    }
    Ok(kept)
}
