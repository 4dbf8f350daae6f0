//! Running as a bundle.

use super::archive::{Archive, Kind};
use super::data::normalized;
use super::{elf, libraries, path_of, quoted};
use crate::options::Options;
use perilune_bytecode::before_nul;
use perilune_bytecode::puc::undump_own;
use perilune_os::OsStrExt;
use perilune_os::image::segment_with_flags;
use perilune_os::platform::MODULE_SUFFIX;
use perilune_stdlib::chunk::{ANY_MODE, load_bytes};
use perilune_stdlib::fields::get_field;
use perilune_stdlib::package::{Linked, set_embedded_files};
use perilune_vm::{Closure, Failure, NativeInfo, Raised, Result, Value, Vm};
use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

/// What this program has in it.
#[derive(Clone, Copy)]
pub struct Bundle {
    archive: Archive,
    script: &'static [u8],
}

static SEARCHER: NativeInfo = NativeInfo::new(search);

impl Bundle {
    /// The options to run with. In a bundle they are those that it was made with, and all arguments are the script's.
    pub fn options_or_else(
        mut arguments: Vec<Vec<u8>>,
        parse: impl FnOnce(Vec<Vec<u8>>) -> Result<Options, Vec<u8>>,
    ) -> Result<Options, Vec<u8>> {
        let Some(segment) = segment_with_flags(elf::ARCHIVE_FLAGS) else { return parse(arguments) };
        arguments.resize(arguments.len().max(1), Vec::new());
        let open = |archive: Archive| {
            Some((Bundle { archive, script: archive.get(Kind::Script, b"")? }, archive.get(Kind::Options, b"")?))
        };
        let Some((bundle, kept)) = Archive::open(segment).and_then(open) else {
            return Err([&arguments[0][..], b": this bundle is damaged, perhaps by 'strip'; make it again\n"].concat());
        };
        let kept = kept.split(|&byte| byte == 0).filter(|word| !word.is_empty()).map(<[u8]>::to_vec);
        let options = Options::parse([arguments[0].clone()].into_iter().chain(kept).collect())?;
        Ok(Options { arguments, script: Some(0), bundle: Some(bundle), ..options })
    }

    /// Has `require` and the functions that read files look in the bundle first. `program` is what `arg[0]` says.
    pub fn install(self, vm: &mut Vm, program: &[u8]) -> Result<()> {
        vm.attachment::<OnceCell<Archive>>().get_or_init(|| self.archive);
        let folder = normalized(path_of(program).parent().unwrap_or(Path::new("")));
        let data = move |name: &Path| self.archive.get(Kind::Data, name.as_os_str().as_bytes());
        set_embedded_files(
            vm,
            Box::new(move |path| {
                let path = normalized(path_of(path));
                data(&path).or_else(|| data(path.strip_prefix(&folder).ok()?))
            }),
        );

        let package = get_field(vm, vm.globals(), "package")?.as_table().expect("a bundle has every library");
        let searchers = vm.raw_get_field(package, vm.dialect().searchers_field)?.as_table().expect("it is new");
        for index in (2..=searchers.length() as i64).rev() {
            vm.raw_set(searchers, index + 1, searchers.get_integer(index))?;
        }
        let searcher = vm.new_native(&SEARCHER, &[])?;
        vm.raw_set(searchers, 2i64, searcher)?;
        // A bundle that found a forgotten module on its maker's machine would fail only on others.
        if self.archive.get(Kind::UsesSystemModules, b"").is_none() {
            let nowhere = vm.new_string(b"")?;
            ["path", "cpath"].into_iter().try_for_each(|field| vm.raw_set_field(package, field, nowhere))?;
        }
        Ok(())
    }

    /// The function is not rooted.
    pub fn load_script(self, vm: &mut Vm) -> Result<Closure, Failure> {
        load_compiled(vm, self.script)
    }
}

/// The bytecode was compiled or verified when the bundle was made, and lies in the program beside its machine code.
fn load_compiled(vm: &mut Vm, chunk: &[u8]) -> Result<Closure, Failure> {
    vm.protect(|vm| {
        let function = Arc::new(undump_own(vm.dialect(), chunk).ok_or_else(|| vm.error("this bundle is damaged"))?);
        vm.retrying([], |vm| vm.instantiate(function.clone()))
    })
}

fn search(vm: &mut Vm) -> Result<usize> {
    let name = before_nul(vm.check_string(1)?.bytes()).to_vec();
    let archive = *vm.attachment::<OnceCell<Archive>>().get().expect("it is set before the searcher is made");
    let library = archive.get(Kind::InLibrary, &name).unwrap_or(&name);
    let (loader, file): (Value, Vec<u8>) = if let Some(file) = archive.get(Kind::ModuleFile, &name) {
        let broken = archive.get(Kind::BrokenModule, &name).unwrap_or_default();
        let loaded = match archive.get(Kind::Module, &name) {
            Some(chunk) => load_compiled(vm, chunk),
            None => load_bytes(vm, broken, &[b"@", file].concat(), ANY_MODE),
        };
        match loaded {
            Ok(loader) => (loader.into(), file.to_vec()),
            Err(failure) => return Err(broken_module(vm, &name, failure.value.as_bytes().unwrap_or_default())),
        }
    } else if let Some(bytes) = archive.get(Kind::Library, library) {
        match libraries::link(vm, bytes, &name)? {
            Linked::Found(loader) => {
                (loader, [&bstr::ByteSlice::replace(library, ".", "/")[..], MODULE_SUFFIX.as_bytes()].concat())
            }
            Linked::NoLibrary(reason) | Linked::NoSymbol(reason) => return Err(broken_module(vm, &name, &reason)),
        }
    } else {
        let opening: &[u8] = if vm.dialect().searchers_are_of_51 { b"\n\t" } else { b"" };
        let advice = format!("' in this bundle (make it again with --bundle-module {})", quoted(&name));
        return vm.give_string([opening, b"no module '", &name, advice.as_bytes()].concat());
    };
    vm.give(loader)?;
    vm.retrying([], |vm| vm.give_string(&file)).map(|_| 2)
}

fn broken_module(vm: &mut Vm, name: &[u8], reason: &[u8]) -> Raised {
    vm.error_of_parts(&[b"error loading module '", name, b"' from this bundle:\n\t", reason])
}
