//! LuaJIT's programs start a child with `arg[-1]`, or with the first of `arg`, and expect it to speak their dialect.
//!
//! So `arg` shows no `--luajit`, and names the program by a path that ends in `/./perilune`. A child that is started
//! by such a path takes its dialect from the environment. One that is started by any other speaks Lua 5.4 as ever.

use crate::options::Options;
use perilune_bytecode::dialect::Dialect;
use perilune_host::setup::Trust;
use perilune_os::platform::is_separator;
use std::env;

const VARIABLE: &str = "PERILUNE_RESPAWN";
const FLAGS: [&str; 2] = ["--luajit", "--luajit=strict"];

pub fn pass_on_dialect(mut options: Options) -> Options {
    let is_respawned = options.program_name().rsplit(|&byte| is_separator(byte)).nth(1) == Some(b".");
    if is_respawned
        && options.setup.luajit.is_none()
        && !matches!(options.program_name(), [b'.', next, ..] if is_separator(*next))
    {
        let inherited = env::var(VARIABLE).ok().and_then(|flag| FLAGS.iter().position(|known| *known == flag));
        options.setup.luajit = inherited.map(|index| [Dialect::LUAJIT_WITH_ADDITIONS, Dialect::LUAJIT][index]);
    }
    let Some(dialect) = options.setup.luajit.filter(|_| options.setup.trust == Trust::Full) else { return options };
    let path = env::current_exe().ok().and_then(|path| Some(path.parent()?.join(".").join(path.file_name()?)));
    options.path_for_children = path.map(|path| path.into_os_string().into_encoded_bytes());
    // SAFETY: no other thread has been started.
    unsafe { env::set_var(VARIABLE, FLAGS[usize::from(!dialect.has_functions_of_52)]) };
    options
}

/// The command line as `arg` shows it, and the index of the script there.
pub fn shown_arguments(options: &Options) -> (Vec<&[u8]>, usize) {
    let (before, rest) = options.arguments.split_at(options.script.unwrap_or(options.arguments.len()));
    let mut shown: Vec<&[u8]> = before.iter().map(Vec::as_slice).collect();
    if let (Some(path), [program, ..]) = (&options.path_for_children, &mut shown[..]) {
        *program = path;
        shown.retain(|argument| !FLAGS.iter().any(|flag| flag.as_bytes() == *argument));
    }
    let script = options.script.map_or(0, |_| shown.len());
    shown.extend(rest.iter().map(Vec::as_slice));
    (shown, script)
}
