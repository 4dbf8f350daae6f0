//! The names that `require` could load.

use perilune_stdlib::fields::{LOADED, PRELOAD};
use perilune_stdlib::package::extension_names;
use perilune_vm::{Table, Value, Vm};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use walkdir::WalkDir;

/// How many entries of a folder are looked at, to tell whether it holds modules.
const MAX_SEARCH: usize = 200;

pub struct Modules {
    /// Those that need no file.
    built_in: Vec<String>,
    /// The entries of `package.path` and `package.cpath`.
    templates: Vec<String>,
}

fn field(table: Value, name: &str) -> Value {
    let mut entries = table.as_table().into_iter().flat_map(Table::entries);
    entries.find(|(key, _)| key.as_bytes() == Some(name.as_bytes())).map_or(Value::NIL, |(_, value)| value)
}

/// Whether it can stand between two dots of a name, inside quotes and with no escape.
fn is_part(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|character| character.is_alphanumeric() || "_-".contains(character))
}

impl Modules {
    pub fn of(vm: &Vm) -> Modules {
        let text = |value: Value| Some(str::from_utf8(value.as_bytes()?).ok()?.to_owned());
        let [loaded, preloaded] = [LOADED, PRELOAD].map(|name| field(vm.registry().into(), name));
        let entries = [loaded, preloaded].into_iter().filter_map(Value::as_table).flat_map(Table::entries);
        // A sandbox has no `package`, no files, and only some of the extensions.
        let package = field(loaded, "package");
        let extensions = extension_names(vm).into_iter().filter(|_| !package.is_nil()).map(String::from);
        let built_in = entries.filter_map(|(name, _)| text(name)).chain(extensions);
        let paths = ["path", "cpath"].into_iter().filter_map(|name| text(field(package, name))).collect::<Vec<_>>();
        Modules {
            built_in: built_in.filter(|name| name != "_G" && name.split('.').all(is_part)).collect(),
            templates: paths.iter().flat_map(|path| path.split(';')).map(String::from).collect(),
        }
    }

    /// The modules whose names differ from `name` only after its last dot, and the folders of modules there, which end
    /// in a dot.
    pub fn beside(&self, name: &str) -> BTreeSet<String> {
        let parent = &name[..name.rfind('.').map_or(0, |dot| dot + 1)];
        let built_in = self.built_in.iter().filter_map(|name| name.strip_prefix(parent)?.split_inclusive('.').next());
        let files = self.templates.iter().filter_map(|template| parts_in(template, parent)).flatten();
        built_in.map(String::from).chain(files).map(|part| format!("{parent}{part}")).collect()
    }
}

/// What can follow `parent` in a name that one template finds.
fn parts_in(template: &str, parent: &str) -> Option<Vec<String>> {
    let (before, after) = template.split_once('?')?;
    let start = format!("{before}{}", parent.replace('.', "/"));
    let (folder, stem) = start.split_at(start.rfind('/').map_or(0, |slash| slash + 1));
    let ending = after.rsplit('?').next()?;
    let mut parts = Vec::new();
    for entry in fs::read_dir(Path::new(".").join(folder)).ok()?.flatten() {
        let file_name = entry.file_name();
        let Some(rest) = file_name.to_str().and_then(|name| name.strip_prefix(stem)) else { continue };
        let part = rest.strip_suffix(after.split('/').next()?).filter(|part| is_part(part));
        let is_module =
            |part: &&str| Path::new(&template.replace('?', &format!("{parent}{part}").replace('.', "/"))).is_file();
        parts.extend(part.filter(is_module).map(String::from));
        if is_part(rest) && holds_modules(&entry.path(), ending) {
            parts.push(format!("{rest}."));
        }
    }
    Some(parts)
}

fn holds_modules(folder: &Path, ending: &str) -> bool {
    let own_module = folder.join(ending.trim_start_matches('/'));
    let mut entries = WalkDir::new(folder).min_depth(1).max_depth(3).into_iter().take(MAX_SEARCH).flatten();
    entries.any(|entry| entry.path() != own_module && entry.path().to_string_lossy().ends_with(ending))
}
