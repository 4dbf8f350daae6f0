//! The files that coverage is limited to, and those of them that never ran.

use crate::terminal::style::printable;
use perilune_bytecode::Prototype;
use perilune_bytecode::dialect::Dialect;
use perilune_compiler::{CompileError, compile_in, skip_file_prefix};
use perilune_host::coverage::{Coverage, can_be_reported};
use perilune_os::OsStrExt;
use perilune_stdlib::chunk::system_message;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{fs, io};
use walkdir::{DirEntry, WalkDir};

/// Real paths of files and folders. With none included, every file is.
#[derive(Clone)]
pub struct Selection {
    included: Vec<PathBuf>,
    excluded: Vec<PathBuf>,
}

fn shown(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes())
}

fn describe(path: &Path, error: &io::Error) -> String {
    format!("{}: {}", shown(path), printable(&system_message(error)))
}

impl Selection {
    /// Fails with a path that cannot be found, and why.
    pub fn resolve(included: &[Vec<u8>], excluded: &[Vec<u8>]) -> Result<Selection, String> {
        let resolve = |names: &[Vec<u8>]| {
            let paths = names.iter().map(|name| Path::new(OsStr::from_bytes(name)));
            paths
                .map(|path| perilune_os::files::canonical(path).map_err(|error| describe(path, &error)))
                .collect::<Result<_, _>>()
        };
        Ok(Selection { included: resolve(included)?, excluded: resolve(excluded)? })
    }

    pub fn contains(&self, path: &Path) -> bool {
        let is_under = |roots: &[PathBuf]| roots.iter().any(|root| path.starts_with(root));
        (self.included.is_empty() || is_under(&self.included)) && !is_under(&self.excluded)
    }

    /// Adds the included files that have not run. Gives the reason for each that it had to leave out.
    pub fn add_unloaded(&self, coverage: &Coverage, dialect: Dialect) -> Vec<String> {
        let is_hidden = |entry: &DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_wanted = |entry: &DirEntry| !is_hidden(entry) && self.contains(entry.path());
        let walks = self.included.iter().map(|root| WalkDir::new(root).sort_by_file_name().into_iter());
        let mut complaints = Vec::new();
        for entry in walks.flat_map(|walk| walk.filter_entry(is_wanted)) {
            match entry {
                Ok(entry) if !is_lua_file(&entry) || coverage.has(entry.path()) => {}
                Ok(entry) => match compile_file(entry.path(), dialect) {
                    Ok(chunk) => coverage.add_unloaded(entry.into_path(), chunk),
                    Err(complaint) => complaints.push(complaint),
                },
                Err(error) => complaints.push(printable(error.to_string().as_bytes())),
            }
        }
        complaints
    }
}

/// A file that was named by itself needs no extension.
fn is_lua_file(entry: &DirEntry) -> bool {
    entry.file_type().is_file() && (entry.depth() == 0 || entry.path().extension().is_some_and(|it| it == "lua"))
}

fn compile_file(path: &Path, dialect: Dialect) -> Result<Prototype, String> {
    if !can_be_reported(path) {
        return Err(format!("{}: its name has a line break", shown(path)));
    }
    let text = fs::read(path).map_err(|error| describe(path, &error))?;
    compile_in(dialect, skip_file_prefix(&text), b"=", 0).map_err(|error| match error {
        // The message goes on from the name of the chunk.
        CompileError::Syntax(message) => shown(path) + &printable(&message),
        _ => format!("{}: it is too complex to compile", shown(path)),
    })
}
