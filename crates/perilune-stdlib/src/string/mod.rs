//! The `string` library. `format`, `pack` and `pattern` work on plain bytes; the other modules hold the natives.

mod arithmetic;
mod bytes;
mod cache;
pub mod format;
mod formatting;
pub(crate) mod long_search;
pub mod pack;
mod packing;
pub mod pattern;
mod search;
mod substitute;

pub use bytes::len_leaf;
pub use formatting::format_arguments;
use perilune_vm::{Intrinsic, NativeInfo, Result, Table, Type, Vm};
pub use search::ITERATOR as MATCH_ITERATOR;

static FUNCTIONS: [(&str, NativeInfo); 17] = [
    ("byte", NativeInfo::new(bytes::byte).with_leaf(bytes::byte_leaf).with_intrinsic(Intrinsic::StringByte)),
    (
        "char",
        NativeInfo::new(|vm| vm.repeatable(bytes::char))
            .with_leaf(bytes::char_leaf)
            .with_intrinsic(Intrinsic::StringChar),
    ),
    ("dump", NativeInfo::new(|vm| vm.repeatable(dump))),
    ("find", NativeInfo::new(search::find).with_leaf(search::find_leaf)),
    ("format", NativeInfo::new(formatting::format).with_leaf(formatting::format_leaf)),
    ("gmatch", NativeInfo::new(|vm| vm.repeatable(search::gmatch)).with_leaf(search::gmatch_leaf)),
    ("gsub", NativeInfo::new(substitute::gsub).with_leaf(substitute::gsub_leaf)),
    ("len", NativeInfo::new(bytes::len).with_leaf(bytes::len_leaf).with_intrinsic(Intrinsic::StringLen)),
    ("lower", NativeInfo::new(|vm| vm.repeatable(bytes::recase::<false>)).with_leaf(bytes::recase_leaf::<false>)),
    ("match", NativeInfo::new(search::first_match).with_leaf(search::first_match_leaf)),
    ("pack", NativeInfo::new(|vm| vm.repeatable(packing::pack))),
    ("packsize", NativeInfo::new(packing::packsize)),
    ("rep", NativeInfo::new(|vm| vm.repeatable(bytes::rep)).with_leaf(bytes::rep_leaf)),
    ("reverse", NativeInfo::new(|vm| vm.repeatable(bytes::reverse))),
    (
        "sub",
        NativeInfo::new(|vm| vm.repeatable(bytes::sub)).with_leaf(bytes::sub_leaf).with_intrinsic(Intrinsic::StringSub),
    ),
    (
        "unpack",
        NativeInfo::new(|vm| vm.repeatable(packing::unpack))
            .with_intrinsic(Intrinsic::StringUnpack(pack::Record::describe)),
    ),
    ("upper", NativeInfo::new(|vm| vm.repeatable(bytes::recase::<true>)).with_leaf(bytes::recase_leaf::<true>)),
];

/// Makes the library, and the metatable that all strings share.
pub fn open(vm: &mut Vm) -> Result<Table> {
    let library = vm.new_library(&FUNCTIONS)?;
    let metatable = vm.new_table_sized(0, arithmetic::METAMETHODS.len() + 1)?;
    vm.raw_set_field(metatable, "__index", library)?;
    if !vm.dialect().operators_read_numerals {
        vm.set_functions(metatable, &arithmetic::METAMETHODS)?;
    }
    let any_string = vm.type_name(Type::String);
    vm.set_metatable(any_string.into(), Some(metatable));
    Ok(library)
}

fn dump(vm: &mut Vm) -> Result<usize> {
    let strip = vm.argument(2).is_truthy();
    if vm.dialect().dump_checks_argument {
        vm.check_argument(1, vm.argument(1).as_closure().is_some(), "Lua function expected")?;
    }
    match vm.check_type(1, Type::Function)?.as_closure() {
        Some(closure) => {
            vm.check_room_to_copy(perilune_bytecode::puc::dump_size_bound(&closure.proto.bytecode))?;
            vm.give_string(perilune_bytecode::puc::dump(&closure.proto.bytecode, vm.dialect().chunk_format, strip))
        }
        None => Err(vm.error("unable to dump given function")),
    }
}
