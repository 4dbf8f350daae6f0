//! Line editing on a terminal. An unfinished statement stays in the editor, so all its lines can still be changed.

use super::completion::Names;
use super::is_unfinished;
use super::locals::Checker;
use crate::terminal::style::Painter;
use crate::terminal::tokens::highlight;
use perilune_host::setup::Setup;
use perilune_os::OsStringExt;
use perilune_vm::Vm;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Helper};
use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::{env, fs};

const HISTORY_ENTRIES: usize = 1000;
/// Terminals that cannot move the cursor.
const PLAIN_TERMINALS: [&str; 3] = ["dumb", "cons25", "emacs"];

/// Made anew for each entry, during which no Lua code runs.
struct Assistant {
    names: Names,
    checker: Checker,
    painter: Painter,
}

impl Helper for Assistant {}

impl Highlighter for Assistant {
    fn highlight<'text>(&self, text: &'text str, _: usize) -> Cow<'text, str> {
        highlight(self.painter, text).into()
    }

    /// Any character can change the colour of those before it.
    fn highlight_char(&self, _: &str, _: usize, command: CmdKind) -> bool {
        self.painter.has_colour && command == CmdKind::Other
    }
}

impl Hinter for Assistant {
    type Hint = String;
}

impl Completer for Assistant {
    type Candidate = String;

    fn complete(&self, text: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.names.complete(&text[..cursor]))
    }
}

impl Validator for Assistant {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let unfinished = is_unfinished(&self.checker, context.input().as_bytes());
        Ok(if unfinished { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

pub struct Editor {
    editor: rustyline::Editor<Assistant, FileHistory>,
    history: Option<PathBuf>,
}

fn history_file(setup: &Setup) -> Option<PathBuf> {
    let variable = |name| setup.variable(name).map(|value| PathBuf::from(OsString::from_vec(value)));
    let state = || perilune_os::files::state_folder(variable);
    let path = variable("PERILUNE_HISTORY").or_else(|| Some(state()?.join("perilune/history")))?;
    _ = fs::create_dir_all(path.parent()?);
    Some(path)
}

impl Editor {
    /// Gives nothing unless a person is at a capable terminal.
    pub fn open(setup: &Setup) -> Option<Editor> {
        let is_plain = env::var("TERM").is_ok_and(|name| PLAIN_TERMINALS.contains(&name.as_str()));
        if is_plain || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            return None;
        }
        let config = Config::builder().max_history_size(HISTORY_ENTRIES).ok()?.completion_type(CompletionType::List);
        // Asking where the cursor is keeps the prompt from erasing output that did not end its line.
        let config = config.auto_add_history(true).check_cursor_position(true);
        let mut editor = rustyline::Editor::with_config(config.build()).ok()?;
        // A history that cannot be read or written is no reason to stop.
        let history = history_file(setup).inspect(|path| _ = editor.load_history(path));
        Some(Editor { editor, history })
    }

    /// A whole entry, or nothing at the end of the input. Ctrl-C starts afresh.
    pub fn read(&mut self, vm: &mut Vm, prompt: &[u8]) -> Option<Vec<u8>> {
        let assistant =
            Assistant { names: Names::of(vm), checker: Checker::new(vm, true), painter: Painter::for_terminal() };
        self.editor.set_helper(Some(assistant));
        loop {
            match self.editor.readline(&String::from_utf8_lossy(prompt)) {
                Ok(entry) => {
                    // At once, since the entry may end the process.
                    self.history.iter().for_each(|path| _ = self.editor.append_history(path));
                    return Some(entry.into_bytes());
                }
                Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {}
                Err(_) => return None,
            }
        }
    }
}
