//! Linking the C modules of a bundle. The system's loader takes only paths, so each gets one for a moment.

use super::{cannot, shown};
use perilune_os::OsStrExt;
use perilune_os::files::create_program;
use perilune_os::library::file_with;
use perilune_stdlib::package::{Linked, link_module};
use perilune_vm::{Result, Vm};
use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Where a library may be put, after `TMPDIR`, if it cannot be linked from memory.
const FOLDERS: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", "."];

#[derive(Default)]
struct Linking {
    /// By the address of each library's bytes, the path under which the state has it open.
    paths: RefCell<Vec<(*const u8, PathBuf)>>,
    attempts: Cell<usize>,
}

/// A library's file, which lasts until this is dropped.
enum Passing {
    InMemory { _file: File, path: PathBuf },
    OnDisk(PathBuf),
}

impl Passing {
    fn in_memory(library: &[u8], serial: usize) -> io::Result<Passing> {
        file_with(library, serial).map(|(file, path)| Passing::InMemory { _file: file, path })
    }

    /// Nobody else can have made the file, or can write to it.
    fn in_folder(library: &[u8], folder: &Path) -> io::Result<Passing> {
        let path = folder.join(format!(".perilune-{:016x}.so", RandomState::new().hash_one(0)));
        let mut file = create_program(&path, 0o700)?;
        let passing = Passing::OnDisk(path);
        file.write_all(library).map(|()| passing)
    }

    fn path(&self) -> &Path {
        let (Passing::InMemory { path, .. } | Passing::OnDisk(path)) = self;
        path
    }
}

impl Drop for Passing {
    fn drop(&mut self) {
        if let Passing::OnDisk(path) = self {
            let _ = fs::remove_file(path);
        }
    }
}

/// Finds the function that opens `module`.
pub fn link(vm: &mut Vm, library: &'static [u8], module: &[u8]) -> Result<Linked> {
    let linking = vm.attachment::<Linking>();
    let known = linking.paths.borrow().iter().find(|(bytes, _)| *bytes == library.as_ptr()).cloned();
    if let Some((_, path)) = known {
        return link_module(vm, path.as_os_str().as_bytes(), module);
    }
    let chosen = std::env::var_os("TMPDIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folders = chosen.into_iter().chain(FOLDERS.map(PathBuf::from));
    let serial = linking.attempts.replace(linking.attempts.get() + 1);
    let in_memory = Passing::in_memory(library, serial).ok().filter(|passing| passing.path().exists());
    let on_disk =
        folders.map(|folder| Passing::in_folder(library, &folder).map_err(|it| cannot("write in", &folder, &it)));
    let (mut refusals, mut complaint) = (Vec::new(), None);
    for passing in in_memory.map(Ok).into_iter().chain(on_disk) {
        let Ok(passing) = passing.map_err(|refusal| refusals.push(refusal)) else { continue };
        let path = passing.path().as_os_str().as_bytes();
        let reason = match link_module(vm, path, module)? {
            Linked::NoLibrary(reason) => reason,
            linked => {
                linking.paths.borrow_mut().push((library.as_ptr(), passing.path().into()));
                return Ok(linked);
            }
        };
        // Only a place that forbids running code is a reason to try another. Any other fault is the library's own.
        let is_place_at_fault = bstr::ByteSlice::contains_str(&reason[..], "failed to map segment");
        let reason = reason.strip_prefix(path).and_then(|rest| rest.strip_prefix(b": ")).unwrap_or(&reason);
        if !is_place_at_fault {
            complaint = Some(reason.to_vec());
            break;
        }
        refusals.push(format!("{}: {}", shown(path), shown(reason)));
    }
    let advice = "a C module needs /proc, or a folder in TMPDIR where it can be written and run";
    Ok(Linked::NoLibrary(complaint.unwrap_or_else(|| format!("{advice}\n\t{}", refusals.join("\n\t")).into_bytes())))
}
