//! Programs start a child with `arg[-1]`, or with the first of `arg`, and expect it to speak their dialect.
//!
//! So `arg` shows no flag for a dialect, and names the program by a path that ends in `/./perilune`. A child that is
//! started by such a path takes its dialect from the environment. One that is started by any other speaks Lua 5.4.

use crate::options::Options;
use perilune_host::setup::{Language, Trust};
use perilune_os::platform::is_separator;
use std::env;

const VARIABLE: &str = "PERILUNE_RESPAWN";
const FLAGS: [(&str, Language); 3] =
    [("--lua55", Language::Lua55), ("--luajit", Language::LuaJit), ("--luajit=strict", Language::LuaJitStrict)];

pub fn pass_on_dialect(mut options: Options) -> Options {
    let by_name = Language::of_program(options.program_name());
    let is_respawned = options.program_name().rsplit(|&byte| is_separator(byte)).nth(1) == Some(b".");
    if is_respawned
        && options.setup.language == by_name
        && !matches!(options.program_name(), [b'.', next, ..] if is_separator(*next))
    {
        let inherited = env::var(VARIABLE).ok().and_then(|flag| FLAGS.into_iter().find(|(known, _)| *known == flag));
        options.setup.language = inherited.map_or(by_name, |(_, language)| language);
    }
    let chosen = FLAGS.into_iter().find(|&(_, language)| language == options.setup.language && language != by_name);
    let Some((flag, _)) = chosen.filter(|_| options.setup.trust == Trust::Full) else { return options };
    let path = env::current_exe().ok().and_then(|path| Some(path.parent()?.join(".").join(path.file_name()?)));
    options.path_for_children = path.map(|path| path.into_os_string().into_encoded_bytes());
    // SAFETY: no other thread has been started.
    unsafe { env::set_var(VARIABLE, flag) };
    options
}

/// The command line as `arg` shows it, and the index of the script there.
pub fn shown_arguments(options: &Options) -> (Vec<&[u8]>, usize) {
    let (before, rest) = options.arguments.split_at(options.script.unwrap_or(options.arguments.len()));
    let mut shown: Vec<&[u8]> = before.iter().map(Vec::as_slice).collect();
    if let (Some(path), [program, ..]) = (&options.path_for_children, &mut shown[..]) {
        *program = path;
        shown.retain(|argument| !FLAGS.iter().any(|(flag, _)| flag.as_bytes() == *argument));
    }
    let script = options.script.map_or(0, |_| shown.len());
    shown.extend(rest.iter().map(Vec::as_slice));
    (shown, script)
}
