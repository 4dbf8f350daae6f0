//! Data files, and the names under which a bundle has them.

use super::archive::{Contents, Kind};
use super::{Outcome, cannot, shown_path};
use perilune_os::OsStrExt;
use perilune_os::files::identity_of;
use std::path::{Component, Path, PathBuf};
use walkdir::WalkDir;

/// A path without `.`, doubled slashes, or any `..` that can be taken out.
pub fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            _ => plain.push(component),
        }
    }
    plain
}

/// Adds a file, or all that are in a folder but for the bundle itself.
///
/// A script finds its data from the working folder or from its own, so a file has a name for each.
pub fn add(contents: &mut Contents, given: &Path, script: &Path, output: &Path) -> Outcome {
    let absolute =
        |path: &Path| std::path::absolute(path).map(|it| normalized(&it)).map_err(|it| cannot("find", path, &it));
    let (script, output) = (absolute(script)?, identity_of(output));
    for entry in WalkDir::new(given).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| match (error.path().unwrap_or(given), error.io_error()) {
            (path, Some(error)) => cannot("read", path, error),
            (path, None) => format!("cannot read {}: the links there make a loop", shown_path(path)),
        })?;
        let path = entry.path();
        if entry.file_type().is_dir() || (entry.depth() > 0 && identity_of(path) == output) {
            continue;
        } else if !entry.file_type().is_file() {
            return Err(format!("cannot read {}: it is not a regular file", shown_path(path)));
        }
        let (bytes, whole) = (contents.read(path)?, absolute(path)?);
        let from_script = script.parent().and_then(|folder| whole.strip_prefix(folder).ok()).map(Path::to_path_buf);
        let as_given = (path.is_relative() || from_script.is_none()).then(|| normalized(path));
        for name in from_script.iter().chain(&as_given).map(|name| name.as_os_str().as_bytes()) {
            if contents.get(Kind::Data, name).is_some_and(|other| other != bytes) {
                return Err(format!("two data files would have the name '{}'", super::shown(name)));
            }
            contents.add(Kind::Data, name, bytes.clone());
        }
    }
    Ok(())
}
