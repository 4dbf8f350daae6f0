//! Where a function's text is.

use crate::printable;
use perilune_bytecode::{Bytes, Prototype};
use perilune_os::OsStrExt;
use perilune_vm::Vm;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// A host may make up names without end. One that has been forgotten is resolved again.
const MOST_NAMES: usize = 1 << 14;

/// The text of a chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// A file, by a path that is absolute and free of links.
    File(PathBuf),
    /// A string that was loaded with no name of its own, and the name that messages give it.
    Text(Bytes, String),
    /// Only a name, such as `stdin`.
    Unknown(String),
}

/// One spelling for all the paths to a file.
pub fn resolve(path: &Path) -> PathBuf {
    perilune_os::files::canonical(path).or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.into())
}

/// The files of chunks, by their names. A script may change its folder, so each is found as it is loaded.
#[derive(Default)]
pub struct Sources(HashMap<Bytes, PathBuf>);

impl Sources {
    pub fn note_load(&mut self, chunk: &Prototype) {
        if self.0.len() > MOST_NAMES {
            self.0.clear();
        }
        chunk.source.as_ref().map(|name| self.0.remove(name));
        self.path_of(chunk);
    }

    pub fn path_of(&mut self, function: &Prototype) -> Option<&Path> {
        let name = function.source.as_ref()?;
        let path = Path::new(OsStr::from_bytes(name.strip_prefix(b"@")?));
        Some(self.0.entry(name.clone()).or_insert_with(|| resolve(path)))
    }

    pub fn source_of(&mut self, vm: &Vm, function: &Prototype) -> Source {
        match (self.path_of(function), &function.source) {
            (Some(path), _) => Source::File(path.into()),
            (_, Some(text)) if !text.starts_with(b"=") => Source::Text(text.clone(), printable(&vm.chunk_id(text))),
            (_, name) => Source::Unknown(printable(&vm.chunk_id(name.as_deref().unwrap_or(b"=?")))),
        }
    }
}
