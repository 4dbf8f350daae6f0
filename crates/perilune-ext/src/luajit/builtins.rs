//! The numbers by which LuaJIT knows its built-in functions. Libraries recognise it by `tostring(assert)`.

use crate::{loaded_library, table};
use perilune_stdlib::{coroutine, string};
use perilune_vm::native::Builtin;
use perilune_vm::{NativeInfo, Result, Vm};

const FILE_METHODS: &str = "FILE*";

/// Each library, the first number, and the names that have it and the following ones. A dash passes one over.
const NUMBERS: [(&str, u8, &str); 16] = [
    (
        "_G",
        2,
        "assert type next pairs - ipairs getmetatable setmetatable getfenv setfenv rawget rawset rawequal unpack",
    ),
    ("_G", 16, "select tonumber tostring error pcall xpcall loadfile load loadstring dofile gcinfo collectgarbage"),
    ("_G", 28, "newproxy print"),
    ("coroutine", 30, "status running isyieldable create yield resume - wrap"),
    (
        "math",
        40,
        "abs floor ceil sqrt log10 exp sin cos tan asin acos atan sinh cosh tanh frexp modf log atan2 pow fmod",
    ),
    ("math", 61, "ldexp min max random randomseed"),
    ("bit", 66, "tobit bnot bswap lshift rshift arshift rol ror band bor bxor tohex"),
    ("string", 78, "byte char sub rep reverse lower upper dump find match - gmatch gsub format"),
    ("table", 92, "maxn insert concat - - - - sort"),
    (FILE_METHODS, 102, "close read write flush seek setvbuf lines __gc __tostring"),
    ("io", 111, "open popen tmpfile close read write flush input output lines type"),
    ("os", 122, "execute remove rename tmpname getenv exit clock date time difftime setlocale"),
    ("debug", 133, "getregistry getmetatable setmetatable getfenv setfenv getinfo getlocal setlocal getupvalue"),
    ("debug", 142, "setupvalue upvalueid upvaluejoin sethook gethook debug traceback"),
    ("jit", 149, "on off flush status security attach prngstate"),
    ("jit.opt", 167, "start"),
];

/// The functions that a library has under no name, or only once they are required.
static UNLISTED: [(&str, u8, &NativeInfo); 8] = [
    ("coroutine", 36, &coroutine::WRAPPED),
    ("string", 88, &string::MATCH_ITERATOR),
    ("table", 95, &table::CLONE),
    ("table", 96, &table::IS_ARRAY),
    ("table", 97, &table::KEY_COUNT),
    ("table", 98, &table::IS_EMPTY),
    ("table", 100, &table::NEW),
    ("table", 101, &table::CLEAR),
];

pub fn number_library(vm: &mut Vm, library: &str) -> Result<()> {
    for (_, first, names) in NUMBERS.into_iter().filter(|(owner, ..)| *owner == library) {
        let table = match library {
            FILE_METHODS => vm.raw_get_field(vm.registry(), library)?.as_table(),
            _ => loaded_library(vm, library)?,
        };
        let Some(table) = table else { continue };
        for (number, name) in (first..).zip(names.split(' ')) {
            if let Some(native) = vm.raw_get_field(table, name)?.as_native() {
                vm.number_builtin(native.info, number);
            }
        }
    }
    UNLISTED.iter().filter(|it| it.0 == library).for_each(|&(_, number, info)| vm.number_builtin(info, number));
    match library {
        "_G" => vm.number_builtin(Builtin::IpairsStep.info(), 6),
        "io" => number_library(vm, FILE_METHODS)?,
        _ => {}
    }
    Ok(())
}
