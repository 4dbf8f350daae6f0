//! Search paths: their defaults, and finding a file along one.

use crate::fields::NO_ENVIRONMENT;
use crate::operands::optional_bytes;
use crate::string::long_search::find_polling;
use crate::system::open_to_read;
use memchr::memmem;
use perilune_bytecode::before_nul;
use perilune_os::{OsStrExt, platform};
use perilune_vm::{Result, Str, Value, Vm};
use std::env;

/// Stands for the dialect's series in a [`Setting`].
const SERIES_MARK: &str = "$V";

/// One of the two paths in `package`.
pub struct Setting {
    pub field: &'static str,
    /// The first of these that is set counts.
    pub variables: &'static [&'static str],
    pub default: &'static [&'static str],
}

pub const LUA_MODULES: Setting =
    Setting { field: "path", variables: &["LUA_PATH$V", "LUA_PATH"], default: &platform::lua_path(SERIES_MARK) };

pub const C_MODULES: Setting =
    Setting { field: "cpath", variables: &["LUA_CPATH$V", "LUA_CPATH"], default: &platform::lua_cpath(SERIES_MARK) };

impl Setting {
    /// The environment's path, in which the first ";;" stands for the default one.
    pub fn initial_value(&self, vm: &mut Vm) -> Result<Str> {
        let default = self.default.concat().replace(SERIES_MARK, vm.dialect().series()).into_bytes();
        let ignored = vm.raw_get_field(vm.registry(), NO_ENVIRONMENT)?.is_truthy();
        let mut variables =
            self.variables.iter().map(|name| name.replace(SERIES_MARK, &vm.dialect().variable_suffix()));
        let Some(given) = variables.find_map(env::var_os).filter(|_| !ignored) else {
            return new_path(vm, &default);
        };
        let given = given.as_bytes();
        let Some(mark) = memmem::find(given, b";;") else { return new_path(vm, given) };
        let parts = [&given[..mark], &default, &given[mark + 2..]].into_iter().filter(|part| !part.is_empty());
        new_path(vm, &parts.collect::<Vec<_>>().join(&b';'))
    }
}

/// Puts the program's folder in place of its mark, where the system has one.
fn new_path(vm: &mut Vm, path: &[u8]) -> Result<Str> {
    let Some(mark) = platform::PROGRAM_FOLDER_MARK else { return vm.new_string(path) };
    let program = env::current_exe().unwrap_or_default();
    let folder = program.parent().map_or(&b"."[..], |folder| folder.as_os_str().as_bytes());
    vm.new_string(&path.split(|&byte| byte == mark).collect::<Vec<_>>().join(folder))
}

/// Scripts choose all three, so the result may be too large for memory. A search holds up to three such results.
fn replace(vm: &mut Vm, text: &[u8], pattern: &[u8], replacement: &[u8]) -> Result<Vec<u8>> {
    let (mut result, mut rest) = (Vec::new(), text);
    loop {
        let place = if pattern.is_empty() { None } else { find_polling(vm, rest, pattern)? };
        for piece in place.map_or([rest, b""], |place| [&rest[..place], replacement]) {
            let (size, is_full) = (result.len() + piece.len(), piece.len() > result.capacity() - result.len());
            if is_full && !(vm.has_room_for(size.saturating_mul(4)) && result.try_reserve(piece.len()).is_ok()) {
                return Err(vm.memory_error());
            }
            result.extend_from_slice(piece);
        }
        let Some(place) = place else { return Ok(result) };
        rest = &rest[place + pattern.len()..];
    }
}

/// The first readable file that `path` gives for `name`, or else the list of those that were tried. This is a
/// safepoint.
pub fn search(vm: &mut Vm, name: &[u8], path: &[u8], separator: &[u8], slash: &[u8]) -> Result<Result<Str, Str>> {
    let name = replace(vm, name, separator, slash)?;
    let mut files = replace(vm, before_nul(path), b"?", &name)?;
    if vm.dialect().searchers_are_of_51 {
        files.dedup_by(|byte, previous| (*byte, *previous) == (b';', b';'));
        files.pop_if(|last| *last == b';');
        files.drain(..usize::from(files.starts_with(b";")));
        if files.is_empty() {
            return vm.new_string(b"").map(Err);
        }
    }
    for file in files.split(|&byte| byte == b';') {
        vm.poll_host()?;
        if open_to_read(vm, file)?.is_ok() {
            return vm.new_string(file).map(Ok);
        }
    }
    let tried = replace(vm, &files, b";", b"'\n\tno file '")?;
    vm.new_joined_string(&[super::complaint_opening(vm), b"no file '", &tried, b"'"]).map(Err)
}

pub fn searchpath(vm: &mut Vm) -> Result<usize> {
    // From the last to the first, which is the order in which 5.4.8 finds bad ones.
    let (slash, separator) = (optional_bytes(vm, 4, platform::SEPARATOR.as_bytes())?, optional_bytes(vm, 3, b".")?);
    let (path, name) = (vm.check_string(2)?, vm.check_string(1)?);
    match search(vm, before_nul(name.bytes()), path.bytes(), before_nul(&separator), before_nul(&slash))? {
        Ok(file) => vm.give(file),
        Err(tried) => vm.push_all([Value::NIL, tried.into()]),
    }
}
