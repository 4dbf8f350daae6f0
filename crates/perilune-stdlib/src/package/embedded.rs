//! Files that the program carries inside itself. Whatever opens a file only to read it looks among them first.

use perilune_vm::Vm;
use std::cell::OnceCell;

/// Gives the contents of the file at a path, if the program has it.
pub type FindEmbedded = Box<dyn Fn(&[u8]) -> Option<&'static [u8]>>;

#[derive(Default)]
struct Installed(OnceCell<FindEmbedded>);

/// Only the first call counts.
pub fn set_embedded_files(vm: &mut Vm, find: FindEmbedded) {
    vm.attachment::<Installed>().0.get_or_init(|| find);
}

pub(super) fn has_embedded_files(vm: &Vm) -> bool {
    vm.existing_attachment::<Installed>().is_some()
}

pub(crate) fn embedded_file(vm: &Vm, path: &[u8]) -> Option<&'static [u8]> {
    vm.existing_attachment::<Installed>()?.0.get()?(path)
}
