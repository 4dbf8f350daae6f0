//! Namespaces: `ffi.C`, and what `ffi.load` returns.
//!
//! A namespace's `__index` is a table of the functions and constants found so far, so that reading one again is an
//! ordinary lookup, which the JIT turns into a constant. A library is never unloaded: pointers into it may be anywhere.

use super::cdata::Place;
use super::memory::Address;
use super::{Fault, Ffi, Result};
use crate::types::{Kind, Symbol};
use perilune_bytecode::to_c_string;
use perilune_os::library::{Binding, Complaint, Library, offer_c_api};
use perilune_os::platform;
use perilune_vm::{NativeData, NativeInfo, Str, Value, Vm};
use std::io::Read;

static RESOLVE: NativeInfo = NativeInfo::new(resolve);
static ASSIGN: NativeInfo = NativeInfo::new(assign);

pub fn new_namespace(vm: &mut Vm, library: Library) -> perilune_vm::Result<Value> {
    let (found, fallback, metatable) = (vm.new_dictionary(0)?, vm.new_table()?, vm.new_table()?);
    for (table, event, info) in [(fallback, "__index", &RESOLVE), (metatable, "__newindex", &ASSIGN)] {
        let native = vm.new_native(info, &[])?;
        native.data.set(NativeData::Library(library));
        vm.raw_set_field(table, event, native)?;
    }
    vm.set_metatable(found.into(), Some(fallback));
    vm.raw_set_field(metatable, "__index", found)?;
    let namespace = vm.new_userdata(0, 0)?.into();
    vm.set_metatable(namespace, Some(metatable));
    Ok(namespace)
}

fn open(path: &[u8], global: bool) -> Result<Library, Complaint> {
    // SAFETY: the script vouches for the library.
    unsafe { Library::open(&to_c_string(path), Binding::AtFirstCall, global) }
}

/// `libm.so` and others are scripts for the linker. The loader's complaint starts with the script's path.
fn library_in_script(complaint: &[u8]) -> Option<Vec<u8>> {
    let path = complaint.split(|&byte| byte == b':').next().filter(|path| path.starts_with(b"/"))?;
    let mut script = String::new();
    std::fs::File::open(str::from_utf8(path).ok()?).ok()?.take(4096).read_to_string(&mut script).ok()?;
    let inputs = script.lines().find_map(|line| line.strip_prefix("GROUP").or(line.strip_prefix("INPUT")))?;
    inputs.split([' ', '(', ')']).find(|word| !word.is_empty()).map(Vec::from)
}

pub fn load(vm: &mut Vm) -> perilune_vm::Result<usize> {
    let string = vm.check_string(1)?;
    let (name, global) = (string.bytes(), vm.argument(2).is_truthy());
    // On Windows the library may import the C API. If it does not, a failure here is no matter.
    let _ = offer_c_api();
    let opened = open(&platform::library_file(name), global)
        .or_else(|complaint| library_in_script(&complaint).map_or(Err(complaint), |path| open(&path, global)));
    let library = opened.map_err(|complaint| vm.error(complaint))?;
    let namespace = new_namespace(vm, library)?;
    vm.give(namespace)
}

enum Found {
    /// A function or a constant.
    Fixed(Value),
    Variable(Place),
}

impl Ffi<'_> {
    fn find(&mut self, name: Str) -> Result<Found> {
        let shown = || String::from_utf8_lossy(name.bytes());
        let (ty, link_name) = match self.types.symbol(name.bytes()) {
            Some(&Symbol::Constant(constant)) => return self.constant_value(constant).map(Found::Fixed),
            Some(Symbol::External(ty, link_name)) => (*ty, to_c_string(link_name.as_deref().unwrap_or(name.bytes()))),
            _ => return Err(Fault::new(format!("missing declaration for symbol '{}'", shown()))),
        };
        let NativeData::Library(library) = self.vm.current_native().data.get() else {
            unreachable!("`new_namespace` put it there")
        };
        let address = library.symbol(&link_name).map(|address| Address::of(address.as_ptr())).map_err(|reason| {
            Fault::new(format!("cannot resolve symbol '{}': {}", shown(), String::from_utf8_lossy(&reason)))
        })?;
        match self.types.kind(ty) {
            Kind::Function(_) => self.box_word(ty, address.0).map(Found::Fixed),
            _ => Ok(Found::Variable(Place { ty, address })),
        }
    }
}

fn resolve(vm: &mut Vm) -> perilune_vm::Result<usize> {
    let (found, name) = (vm.check_table(1)?, vm.check_string(2)?);
    Ffi::give(vm, |ffi| match ffi.find(name)? {
        Found::Fixed(value) => Ok(ffi.vm.raw_set(found, name, value).map(|()| value)?),
        Found::Variable(place) => ffi.read(place),
    })
}

fn assign(vm: &mut Vm) -> perilune_vm::Result<usize> {
    let (name, value) = (vm.check_string(2)?, vm.argument(3));
    Ffi::run(vm, |ffi| match ffi.find(name)? {
        Found::Fixed(_) => Err(Fault::read_only()),
        Found::Variable(place) => ffi.assign(place, value).map(|()| 0),
    })
}
