//! Finding modules' files along `package.path` or `package.cpath`.

use super::data::normalized;
use super::path_of;
use super::requires::{COMPUTED_PART, FORMER_PATH};
use bstr::ByteSlice;
use perilune_os::OsStrExt;
use perilune_os::platform::{SEPARATOR, is_separator};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub struct SearchPath {
    templates: Vec<Vec<u8>>,
    /// The script's, ending in a slash.
    folder: Vec<u8>,
}

impl SearchPath {
    /// The templates of `path`, and then each of `nearby` in the script's folder.
    pub fn new(path: &[u8], script: &Path, nearby: &[&str]) -> SearchPath {
        let folder = script.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let folder = folder.join("").into_os_string().into_encoded_bytes();
        let nearby = nearby.iter().map(|template| [&folder, template.as_bytes()].concat());
        let given = path.split_str(";").filter(|template| !template.is_empty()).map(<[u8]>::to_vec);
        SearchPath { templates: without_repeats(given.chain(nearby)), folder }
    }

    /// Follows a script's change to the path, but loses no template, since the change may come late or never.
    ///
    /// A computed start is taken for the script's folder, which it nearly always is.
    pub fn follow(&mut self, change: &[u8]) {
        let (before, after) = change.split_once_str(FORMER_PATH).unwrap_or((change, b""));
        let readings = |template: &[u8]| match template.strip_prefix(COMPUTED_PART) {
            Some(rest) => {
                vec![[&self.folder, &rest[usize::from(rest.first().copied().is_some_and(is_separator))..]].concat()]
            }
            None if path_of(template).has_root() => vec![template.to_vec()],
            None => vec![template.to_vec(), [&self.folder, template].concat()],
        };
        let is_whole = |template: &Vec<u8>| template.contains(&b'?') && !template.contains_str(COMPUTED_PART);
        let [before, after] = [before, after].map(|part| part.split_str(";").flat_map(readings).filter(is_whole));
        self.templates = without_repeats(before.chain(self.templates.iter().cloned()).chain(after));
    }

    pub fn candidates(&self, module: &[u8]) -> impl Iterator<Item = PathBuf> {
        let name = module.replace(".", "/");
        self.templates.iter().map(move |template| path_of(&template.replace("?", &name)).to_path_buf())
    }

    pub fn find(&self, module: &[u8]) -> Option<PathBuf> {
        self.candidates(module).find(|path| path.is_file())
    }

    /// The modules whose names start with `package` and a dot.
    pub fn modules_under(&self, package: &[u8]) -> BTreeSet<Vec<u8>> {
        let mut modules = BTreeSet::new();
        let templates: Vec<_> = self.templates.iter().map(|template| template.replace(SEPARATOR, "/")).collect();
        for (before, after) in templates.iter().filter_map(|template| template.split_once_str("?")) {
            let folder = [before, &package.replace(".", "/")].concat();
            for entry in WalkDir::new(path_of(&folder)).follow_links(true).into_iter().flatten() {
                let path = entry.path().as_os_str().as_bytes().replace(SEPARATOR, "/");
                let name = path.strip_prefix(before).and_then(|rest| rest.strip_suffix(after));
                // No name leads to a file that has a dot of its own.
                let name = name.filter(|name| entry.file_type().is_file() && !name.contains(&b'.'));
                modules.extend(name.map(|name| name.replace("/", ".")));
            }
        }
        modules
    }
}

fn without_repeats(templates: impl Iterator<Item = Vec<u8>>) -> Vec<Vec<u8>> {
    let mut seen = BTreeSet::new();
    templates.filter(|it| seen.insert(normalized(path_of(it)))).collect()
}
