//! Writing a copy of this program that has an archive in it.

use super::{Outcome, cannot, elf, pe, shown_path};
use perilune_os::files::{create_program, identity_of};
use perilune_os::platform::{OBJECT_FORMAT, ObjectFormat};
use std::fs;
use std::io::Write;
use std::path::Path;

/// The file appears whole or not at all, and may take the place of one that is running.
pub fn write(output: &Path, archive: &[u8]) -> Outcome {
    let own = std::env::current_exe().map_err(|error| cannot("find", Path::new("this program's file"), &error))?;
    let refuse = |reason| Err(format!("cannot write {}: {reason}", shown_path(output)));
    if identity_of(output).is_some_and(|identity| Some(identity) == identity_of(&own)) {
        return refuse("it is this program");
    } else if output.extension().is_some_and(|extension| extension == "lua") {
        return refuse("that is a script's name; the program to write comes first");
    } else if fs::metadata(output).is_ok_and(|metadata| !metadata.is_file()) {
        return refuse("it is not a regular file");
    }
    let mut program = fs::read(&own).map_err(|error| cannot("read", &own, &error))?;
    match OBJECT_FORMAT {
        ObjectFormat::Elf => elf::add_segment(&mut program, archive)
            .ok_or("this build of Perilune has no note segment for a bundle to take"),
        ObjectFormat::Pe => {
            pe::add_section(&mut program, archive).ok_or("this build of Perilune has no room for a bundle's section")
        }
        ObjectFormat::MachO => Err("bundles cannot be made for macOS, where a changed program has to be signed again"),
    }?;

    let draft = output.with_file_name(format!(".perilune-bundle-{}", std::process::id()));
    let file = create_program(&draft, 0o777);
    let written = file.and_then(|mut file| {
        let written = file.write_all(&program).and_then(|()| fs::rename(&draft, output));
        written.inspect_err(|_| _ = fs::remove_file(&draft))
    });
    written.map_err(|error| cannot("write", output, &error))
}
