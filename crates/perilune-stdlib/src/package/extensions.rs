//! Modules built into the runtime, which `require` tries when every searcher has failed. No script sees their list.

use perilune_vm::{NativeData, NativeInfo, Result, Value, Vm};
use std::cell::RefCell;

/// Makes a module, in a native's frame of its own.
pub type OpenExtension = fn(&mut Vm) -> Result<Value>;

#[derive(Default)]
struct Extensions(RefCell<Vec<(&'static str, OpenExtension)>>);

/// Its data is the extension's index.
static LOADER: NativeInfo = NativeInfo::new(load);

/// Offers a module to `require`. Nothing is made until a script asks. A later one of the same name wins.
pub fn add_extension(vm: &mut Vm, name: &'static str, open: OpenExtension) {
    vm.attachment::<Extensions>().0.borrow_mut().push((name, open));
}

/// The names of the extensions.
pub fn extension_names(vm: &Vm) -> Vec<&'static str> {
    let names = |extensions: &Extensions| extensions.0.borrow().iter().map(|&(name, _)| name).collect();
    vm.existing_attachment().map(names).unwrap_or_default()
}

/// The loader of the extension called `name`, and its data.
pub fn find_loader(vm: &mut Vm, name: &[u8]) -> Result<Option<(Value, Value)>> {
    let index = vm.attachment::<Extensions>().0.borrow().iter().rposition(|(known, _)| known.as_bytes() == name);
    let Some(index) = index else { return Ok(None) };
    let loader = vm.new_native(&LOADER, &[])?;
    loader.data.set(NativeData::Index(index));
    Ok(Some((loader.into(), vm.new_string(b":extension:")?.into())))
}

fn load(vm: &mut Vm) -> Result<usize> {
    let (_, open) = vm.attachment::<Extensions>().0.borrow()[vm.current_native().data.get().index()];
    let module = vm.retrying([], open)?;
    vm.give(module)
}
