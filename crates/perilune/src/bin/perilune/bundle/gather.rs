//! Collecting a script's modules, and saying which of them could not be had. Nothing that is collected is run.

use super::archive::{Contents, Kind};
use super::requires::{self, Name, Need, PathField};
use super::search::SearchPath;
use super::{Outcome, Request, elf, quoted, shown, shown_path};
use bstr::ByteSlice;
use perilune_bytecode::puc::dump;
use perilune_bytecode::{Bytes, before_nul};
use perilune_compiler::skip_file_prefix;
use perilune_host::setup::Setup;
use perilune_os::OsStrExt;
use perilune_os::platform::{BASE_LIBRARIES, MODULE_SUFFIX, OBJECT_FORMAT, ObjectFormat};
use perilune_stdlib::chunk::{ANY_MODE, load_bytes};
use perilune_stdlib::fields::{LOADED, PRELOAD, get_field, registry_table};
use perilune_stdlib::package::find_extension;
use perilune_vm::Vm;
use std::collections::{BTreeSet, BinaryHeap, HashSet};
use std::path::Path;

/// The most needed come first, so that a module is looked at under the greatest need that there is for it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Wanted {
    need: Need,
    /// Among those, the latest comes first. That gives the order of a run, in which a module may change the paths.
    turn: usize,
    name: Bytes,
    /// The line that requires it, unless the command line names it.
    place: Option<String>,
}

struct Gatherer<'a> {
    vm: Box<Vm>,
    contents: &'a mut Contents,
    request: &'a Request,
    warn: &'a mut dyn FnMut(String),
    path: SearchPath,
    cpath: SearchPath,
    queue: BinaryHeap<Wanted>,
    turns: usize,
    seen: HashSet<Bytes>,
    provided: HashSet<Bytes>,
    missing: Vec<Wanted>,
    /// The place of each `require` of a computed name, and how that starts.
    computed: BTreeSet<(String, Bytes)>,
}

pub fn add_code(
    contents: &mut Contents,
    setup: &Setup,
    request: &Request,
    script: &Path,
    warn: &mut dyn FnMut(String),
) -> Outcome {
    // SAFETY: the state only compiles, and every value is used before the next safepoint.
    let mut vm = unsafe { setup.new_state() }.ok_or("cannot create state: not enough memory")?;
    let mut search_path = |field, nearby| {
        let path = vm.protect(|vm| get_field(vm, vm.globals(), "package").and_then(|it| get_field(vm, it, field)));
        SearchPath::new(path.as_ref().ok().and_then(|path| path.as_bytes()).unwrap_or_default(), script, nearby)
    };
    let (path, cpath) =
        (search_path("path", &["?.lua", "?/init.lua"]), search_path("cpath", &[&format!("?{MODULE_SUFFIX}")]));
    let (queue, turns, seen, provided, missing, computed) = Default::default();
    let mut gatherer =
        Gatherer { vm, contents, request, warn, path, cpath, queue, turns, seen, provided, missing, computed };
    gatherer.add_script(script)?;
    request.modules.iter().try_for_each(|pattern| gatherer.want_matching(pattern))?;
    while let Some(wanted) = gatherer.queue.pop() {
        gatherer.add_module(wanted)?;
    }
    if !request.excluded.is_empty() {
        gatherer.contents.add(Kind::UsesSystemModules, b"", Vec::new());
    }
    gatherer.warn_of_computed_names();
    gatherer.account_for_missing()
}

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    let rest = pattern.strip_suffix(b".*").and_then(|package| name.strip_prefix(package));
    pattern == name || matches!(rest, Some([] | [b'.', ..]))
}

impl Gatherer<'_> {
    fn add_script(&mut self, script: &Path) -> Outcome {
        let (source, file) = (self.contents.read(script)?, script.file_name().unwrap_or_default().as_bytes());
        let chunk = self.compile(&source, script, file, None, Need::Certain)?;
        self.contents.add(Kind::Script, b"", chunk);
        Ok(())
    }

    fn want_matching(&mut self, pattern: &[u8]) -> Outcome {
        let want = |name: &[u8], need| Wanted { need, turn: 0, name: name.into(), place: None };
        let Some(package) = pattern.strip_suffix(b".*").filter(|package| !package.is_empty()) else {
            self.queue.push(want(pattern, Need::Certain));
            return Ok(());
        };
        let mut names: Vec<_> = [&self.path, &self.cpath].iter().flat_map(|it| it.modules_under(package)).collect();
        names.extend(self.path.find(package).or_else(|| self.cpath.find(package)).map(|_| package.to_vec()));
        if names.is_empty() {
            return Err(format!("no module matches '{}'; set LUA_PATH or LUA_CPATH to where they are", shown(pattern)));
        }
        self.queue.extend(names.iter().map(|name| want(name, Need::Possible)));
        Ok(())
    }

    /// Looks where `require` would, in its order.
    fn add_module(&mut self, wanted: Wanted) -> Outcome {
        let name = &wanted.name.clone();
        let is_excluded = self.request.excluded.iter().any(|pattern| matches(pattern, name));
        if !self.seen.insert(name.clone()) || is_excluded || self.is_loaded(name) {
            return Ok(());
        }
        if let Some(path) = self.path.find(name) {
            return self.add_lua_module(name, &path, wanted.need);
        } else if let Some(path) = self.cpath.find(name) {
            return self.add_library(name, &path);
        }
        let root = name.split_str(".").next().unwrap_or(name);
        if let Some(path) = self.cpath.find(root).filter(|path| library_opens(path, name)) {
            self.contents.add(Kind::InLibrary, name, root.to_vec());
            return self.add_library(root, &path);
        }
        if !self.vm.protect(|vm| find_extension(vm, name)).is_ok_and(|loader| loader.is_some()) {
            self.missing.push(wanted);
        }
        Ok(())
    }

    fn is_loaded(&mut self, name: &[u8]) -> bool {
        let has = |vm: &mut Vm, table| Ok(!registry_table(vm, table)?.get(vm.new_string(name)?).is_nil());
        [LOADED, PRELOAD].into_iter().any(|table| self.vm.protect(|vm| has(vm, table)).unwrap_or(false))
    }

    /// Its file's name in the bundle comes from the module's, so that it does not depend on where that was found.
    fn add_lua_module(&mut self, name: &[u8], path: &Path, need: Need) -> Outcome {
        let is_folder = path.ends_with("init.lua") && name.rsplit_str(".").next() != Some(b"init");
        let file = [&name.replace(".", "/")[..], if is_folder { b"/init.lua" } else { b".lua" }].concat();
        let source = self.contents.read(path)?;
        let (kind, chunk) = match self.compile(&source, path, &file, Some(name), need) {
            Ok(chunk) => (Kind::Module, chunk),
            Err(error) if need == Need::Certain => return Err(error),
            // It may be meant for another dialect, and then fails only if it is required, as it would from source.
            Err(error) => {
                (self.warn)(format!("warning: module '{}' will fail if it is required: {error}", shown(name)));
                (Kind::BrokenModule, skip_file_prefix(&source).to_vec())
            }
        };
        self.contents.add(kind, name, chunk);
        self.contents.add(Kind::ModuleFile, name, file);
        Ok(())
    }

    /// Gives the bytecode, with its debug information, and queues what the chunk requires.
    fn compile(
        &mut self,
        source: &[u8],
        path: &Path,
        file: &[u8],
        module: Option<&[u8]>,
        need: Need,
    ) -> Outcome<Vec<u8>> {
        let loaded = load_bytes(&mut self.vm, skip_file_prefix(source), &[b"@", file].concat(), ANY_MODE);
        let chunk = loaded.map(|closure| closure.proto.bytecode.clone()).map_err(|failure| {
            format!("cannot compile {}: {}", shown_path(path), shown(failure.value.as_bytes().unwrap_or_default()))
        })?;
        let findings = requires::find(&chunk, module);
        self.provided.extend(findings.provided);
        for (field, change) in findings.paths {
            if field == PathField::Path { &mut self.path } else { &mut self.cpath }.follow(&change);
            self.missing.iter().for_each(|wanted| _ = self.seen.remove(&wanted.name));
            self.queue.extend(self.missing.drain(..));
        }
        for found in findings.required.into_iter().rev() {
            self.turns += 1;
            let place = format!("{}:{}", shown_path(path), found.line.map_or("?".into(), |line| line.to_string()));
            match found.name {
                Name::Known(name) => self.queue.push(Wanted {
                    need: need.min(found.need),
                    turn: self.turns,
                    name: before_nul(&name).into(),
                    place: Some(place),
                }),
                Name::Computed(start) => _ = self.computed.insert((place, start)),
            }
        }
        Ok(dump(&chunk, self.vm.dialect().chunk_format, false))
    }

    fn add_library(&mut self, name: &[u8], path: &Path) -> Outcome {
        if self.contents.get(Kind::Library, name).is_some() {
            return Ok(());
        }
        let library = self.contents.read(path)?;
        let linkage = linkage(&library).ok_or_else(|| format!("{} is not a shared library", shown_path(path)))?;
        for needed in linkage
            .needed
            .iter()
            .filter(|it| !BASE_LIBRARIES.iter().any(|base| it.to_ascii_lowercase().starts_with_str(base)))
        {
            let (name, needed) = (shown(name), shown(needed));
            (self.warn)(format!(
                "warning: module '{name}' needs {needed}, which must be installed where the bundle runs"
            ));
        }
        self.contents.add(Kind::Library, name, library);
        Ok(())
    }

    /// A computed name is taken to have been seen to if an option names any module that it could be.
    fn warn_of_computed_names(&mut self) {
        let patterns = || self.request.modules.iter().chain(&self.request.excluded);
        for (place, start) in &self.computed {
            if !patterns().any(|pattern| pattern.starts_with(start) || matches(pattern, start)) {
                let package = start.rfind_byte(b'.').filter(|&dot| dot > 0).map(|dot| [&start[..dot], b".*"].concat());
                let option = format!("--bundle-module {}", package.map_or("NAME".into(), |it| quoted(&it)));
                (self.warn)(format!("warning: {place}: a module's name is computed; add what it may be with {option}"));
            }
        }
    }

    fn account_for_missing(&mut self) -> Outcome {
        self.missing.retain(|wanted| wanted.place.is_none() || !self.provided.contains(&wanted.name));
        self.missing.sort_by(|one, other| one.name.cmp(&other.name));
        let mut errors = Vec::new();
        for Wanted { need, name, place, .. } in &self.missing {
            let (module, from) = (shown(name), place.as_deref().unwrap_or("--bundle-module"));
            let mut advice = "set LUA_PATH or LUA_CPATH to where it is".to_string();
            if place.is_some() {
                advice += &format!(", or leave it out with --bundle-exclude {}", quoted(name));
            }
            match need {
                Need::Optional => {
                    (self.warn)(format!("note: {from}: optional module '{module}' not found, so left out"))
                }
                Need::Possible => (self.warn)(format!("warning: {from}: module '{module}' not found; {advice}")),
                Need::Certain => {
                    let files = self.path.candidates(name).chain(self.cpath.candidates(name));
                    let tried: String = files.map(|file| format!("\n\tno file '{}'", shown_path(&file))).collect();
                    errors.push(format!("{from}: module '{module}' not found:{tried}\nInstall it, or {advice}."));
                }
            }
        }
        let Some(last) = errors.pop() else { return Ok(()) };
        errors.into_iter().for_each(&mut *self.warn);
        Err(last)
    }
}

/// Whether a library has the function that opens `module`.
fn library_opens(path: &Path, module: &[u8]) -> bool {
    let library = std::fs::read(path).unwrap_or_default();
    let mut symbols = module.splitn_str(2, "-").map(|part| [b"luaopen_", &part.replace(".", "_")[..]].concat());
    linkage(&library).is_some_and(|linkage| symbols.any(|symbol| linkage.defined.contains(&&symbol[..])))
}

fn linkage(library: &[u8]) -> Option<elf::Linkage<'_>> {
    if OBJECT_FORMAT == ObjectFormat::Pe { super::pe::linkage(library) } else { elf::linkage(library) }
}
