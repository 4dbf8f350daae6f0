//! `lua_pushfstring`, which takes the modifiers of `string.format`.

use crate::types::Lua;
use perilune_bytecode::number::Number;
use perilune_capi_core::core::call::lua_error;
use perilune_capi_core::core::format::{Arguments, push_written};
use perilune_capi_core::types::Text;
use perilune_capi_core::variadic;
use perilune_stdlib::buffer::Buffer;
use perilune_stdlib::string::format::{Kind, Spec, copy_text};
use perilune_vm::{Result, Vm};
use std::ffi::{c_char, c_int, c_uint};

fn append_formatted(vm: &mut Vm, text: &mut Vec<u8>, format: Text, mut arguments: Arguments) -> Result<()> {
    let (mut format, out) = (format.bytes(), &mut Buffer::default());
    while let Some(conversion) = copy_text(format, out) {
        let Ok((spec, rest)) = Spec::read_leniently(conversion) else {
            out.push(b'?');
            break;
        };
        match (spec.kind, conversion[conversion.len() - rest.len() - 1]) {
            (Kind::Integer, b'd' | b'i') => spec.write_integer(arguments.next_integer::<c_int>().into(), out),
            (Kind::Integer, _) => spec.write_integer(arguments.next_integer::<c_uint>().into(), out),
            (Kind::Float | Kind::HexFloat, _) => {
                out.push_number(&vm.number_text(Number::Float(arguments.next_float())))
            }
            (Kind::String | Kind::Literal, _) => {
                out.extend(arguments.next_integer::<Text>().optional().unwrap_or(b"(null)"))
            }
            (Kind::Char, _) => out.push(arguments.next_integer::<c_int>() as u8),
            (Kind::Pointer, _) => out.extend(vm.address_text(arguments.next_integer()).as_bytes()),
        }
        format = rest;
    }
    out.bytes().map(|bytes| text.extend(bytes)).ok_or_else(|| vm.memory_error())
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn lua_pushvfstring(lua: Lua, format: Text, arguments: Arguments) -> *const c_char {
    push_formatted(lua, format, arguments)
}

extern "C-unwind" fn push_formatted(lua: Lua, format: Text, arguments: Arguments) -> *const c_char {
    push_written(lua.state(), |vm, text| append_formatted(vm, text, format, arguments))
}

extern "C-unwind" fn raise_formatted(lua: Lua, format: Text, arguments: Arguments) -> ! {
    let state = lua.state();
    push_written(state, |vm, text| {
        *text = vm.position(1);
        append_formatted(vm, text, format, arguments)
    });
    lua_error(state)
}

variadic!(lua_pushfstring => push_formatted);
variadic!(luaL_error => raise_formatted);

perilune_os::export_functions!(lua_pushvfstring);
