//! Line coverage.
//!
//! The interpreter counts instructions itself, so scripts keep their own hooks and cannot tell.

mod lcov;
mod statements;

use perilune_bytecode::{Bytes, Prototype};
use perilune_os::OsStrExt;
use perilune_vm::Vm;
use perilune_vm::interpreter::Counts;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

/// One function of one file, however often the file is loaded.
struct Counted {
    function: Arc<Prototype>,
    name: Option<Bytes>,
    counts: Arc<Counts>,
}

/// A file's functions, by their first line.
type File = BTreeMap<u32, Vec<Counted>>;

#[derive(Default)]
struct Files {
    /// Chunk names, as last resolved. A script may change its folder.
    paths: BTreeMap<Bytes, PathBuf>,
    files: BTreeMap<PathBuf, File>,
}

/// The counts of every file that a state has run. They can be read even while the state is in use.
#[derive(Clone, Default)]
pub struct Coverage(Arc<Mutex<Files>>);

impl Coverage {
    pub fn start(vm: &mut Vm) -> Coverage {
        let coverage = Coverage::default();
        let files = coverage.0.clone();
        vm.handlers.counts_for = Some(Box::new(move |function| files.lock().unwrap().counts_for(function)));
        coverage
    }

    pub fn write_lcov(&self, mut output: impl Write) -> io::Result<()> {
        self.0.lock().unwrap().files.iter().try_for_each(|(path, file)| lcov::write_record(&mut output, path, file))
    }
}

impl Files {
    fn counts_for(&mut self, function: &Arc<Prototype>) -> Option<Arc<Counts>> {
        let source = function.source.as_ref()?;
        // The format has no way to write a name with a line break.
        let name = source.strip_prefix(b"@").filter(|name| !name.contains(&b'\n'))?;
        if function.line_defined == 0 || !self.paths.contains_key(source) {
            self.paths.insert(source.clone(), std::path::absolute(OsStr::from_bytes(name)).ok()?);
        }
        Some(enlist(self.files.entry(self.paths[source].clone()).or_default(), function, None))
    }
}

/// Lists the function with all those inside it, which may never be called.
fn enlist(file: &mut File, function: &Arc<Prototype>, name: Option<Bytes>) -> Arc<Counts> {
    let neighbours = file.entry(function.line_defined).or_default();
    let known = neighbours.iter().find(|known| Arc::ptr_eq(&known.function, function));
    let reloaded = || neighbours.iter().find(|known| is_copy(&known.function, function) && name.is_none());
    if let Some(known) = known.or_else(reloaded) {
        return known.counts.clone();
    }
    let counts = Arc::new(Counts::new(function));
    neighbours.push(Counted { function: function.clone(), name, counts: counts.clone() });
    for (child, name) in function.children.iter().zip(statements::child_names(function)) {
        enlist(file, child, Some(name.unwrap_or_else(|| b"function"[..].into())));
    }
    counts
}

/// The file may have been reached by another name.
fn is_copy(known: &Prototype, new: &Prototype) -> bool {
    (&known.code, &known.lines, &known.constants) == (&new.code, &new.lines, &new.constants)
}
