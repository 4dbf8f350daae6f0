//! Coverage of lines, branches and functions.
//!
//! The interpreter counts instructions itself, so scripts keep their own hooks and cannot tell.

mod branches;
mod lcov;
mod record;
mod statements;

pub use record::{Fraction, Totals};

use perilune_bytecode::{Bytes, Prototype};
use perilune_os::OsStrExt;
use perilune_vm::Vm;
use perilune_vm::interpreter::Counts;
use record::Record;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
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
    /// Counts every file that the state runs from now on.
    pub fn start(vm: &mut Vm) -> Coverage {
        Coverage::start_for(vm, |_| true)
    }

    /// Counts the files that are chosen by their real paths.
    pub fn start_for(vm: &mut Vm, is_chosen: impl Fn(&Path) -> bool + 'static) -> Coverage {
        let coverage = Coverage::default();
        let files = coverage.0.clone();
        vm.handlers.counts_for = Some(Box::new(move |function| files.lock().unwrap().counts_for(function, &is_chosen)));
        coverage
    }

    /// Whether the file with this real path is in the report.
    pub fn has(&self, path: &Path) -> bool {
        self.0.lock().unwrap().files.contains_key(path)
    }

    /// Puts a file that has not run in the report.
    pub fn add_unloaded(&self, path: PathBuf, main_chunk: Prototype) {
        enlist(self.0.lock().unwrap().files.entry(path).or_default(), &Arc::new(main_chunk), None);
    }

    /// Writes a tracefile of lcov.
    pub fn write_lcov(&self, mut output: impl Write) -> io::Result<()> {
        let files = &self.0.lock().unwrap().files;
        files.iter().try_for_each(|(path, file)| lcov::write_record(&mut output, path, &Record::of(file)))
    }

    /// The sums of each file, in the order of their paths.
    pub fn totals(&self) -> Vec<(PathBuf, Totals)> {
        self.0.lock().unwrap().files.iter().map(|(path, file)| (path.clone(), Record::of(file).totals())).collect()
    }
}

impl Files {
    fn counts_for(&mut self, function: &Arc<Prototype>, is_chosen: impl Fn(&Path) -> bool) -> Option<Arc<Counts>> {
        let source = function.source.as_ref()?;
        let name = Path::new(OsStr::from_bytes(source.strip_prefix(b"@")?));
        if function.line_defined == 0 || !self.paths.contains_key(source) {
            // A chunk may be named after a file that does not exist.
            self.paths.insert(
                source.clone(),
                perilune_os::files::canonical(name).or_else(|_| std::path::absolute(name)).ok()?,
            );
        }
        let path = Some(&self.paths[source]).filter(|path| can_be_reported(path) && is_chosen(path))?;
        Some(enlist(self.files.entry(path.clone()).or_default(), function, None))
    }
}

/// The format has no way to write a name with a line break.
pub fn can_be_reported(path: &Path) -> bool {
    !path.as_os_str().as_encoded_bytes().contains(&b'\n')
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
