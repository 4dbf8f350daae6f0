//! Colours.

use super::plain::Kind;
use super::{BRIEF, check_count, check_numbers, list_text, single, vector};
use perilune_vm::{NativeInfo, Result, Type, Value, Vm};

/// Red, green, blue and alpha.
#[derive(Clone, Copy, PartialEq)]
struct Color([f64; 4]);

static COLOR: Kind<Color> = Kind::new("color", &METAMETHODS, &METHODS);

pub static CONSTRUCTORS: [(&str, NativeInfo); 4] = [
    ("rgb", NativeInfo::new(|vm| check_numbers::<3>(vm).and_then(|parts| give(vm, &parts)))),
    ("rgba", NativeInfo::new(|vm| check_numbers::<4>(vm).and_then(|parts| give(vm, &parts)))),
    ("hex", NativeInfo::new(|vm| parse(vm, hex_bytes, "six hexadecimal digits expected"))),
    ("commaString", NativeInfo::new(|vm| parse(vm, listed_bytes, "three or four numbers from 0 to 255 expected"))),
];

static METAMETHODS: [(&str, NativeInfo); 3] = [
    ("__index", NativeInfo::new(|vm| COLOR.index(vm, field))),
    ("__eq", NativeInfo::new(|vm| COLOR.equals(vm))),
    ("__tostring", NativeInfo::new(|vm| COLOR.check(vm, 1).and_then(|it| vm.give_string(list_text(&it.0, BRIEF))))),
];

static METHODS: [(&str, NativeInfo); 3] = [
    ("asRgb", NativeInfo::new(as_vector::<3>)),
    ("asRgba", NativeInfo::new(as_vector::<4>)),
    ("asHex", NativeInfo::new(as_hex)),
];

/// A colour of three or four parts. Clamping leaves NaN as it is.
fn give(vm: &mut Vm, parts: &[f64]) -> Result<usize> {
    COLOR
        .give(vm, Color(std::array::from_fn(|index| parts.get(index).map_or(1.0, |part| single(part.clamp(0.0, 1.0))))))
}

fn parse(vm: &mut Vm, read: impl Fn(&mut Vm, &[u8]) -> Result<Option<Vec<u8>>>, complaint: &str) -> Result<usize> {
    vm.check_type(1, Type::String)?;
    check_count(vm, 1)?;
    let text = vm.check_string(1)?;
    let bytes = read(vm, text.bytes())?.ok_or_else(|| vm.argument_error(1, complaint))?;
    give(vm, &bytes.into_iter().map(|byte| f64::from(byte) / 255.0).collect::<Vec<_>>())
}

fn byte(digits: &[u8], radix: u32) -> Option<u8> {
    digits.first().filter(|first| first.is_ascii_hexdigit())?;
    u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

fn hex_bytes(_: &mut Vm, text: &[u8]) -> Result<Option<Vec<u8>>> {
    Ok((text.len() == 6).then(|| text.chunks(2).map(|digits| byte(digits, 16)).collect()).flatten())
}

/// Spaces and leading zeros may be any number, so they are dropped first.
fn listed_bytes(vm: &mut Vm, text: &[u8]) -> Result<Option<Vec<u8>>> {
    const LONGEST: usize = "0255,0255,0255,0255".len();
    let mut kept = Vec::new();
    for &byte in text {
        vm.poll_host()?;
        if !byte.is_ascii_whitespace() && !matches!((byte, &kept[..]), (b'0', [b'0'] | [.., b',', b'0'])) {
            kept.push(byte);
        }
        if kept.len() > LONGEST {
            return Ok(None);
        }
    }
    let bytes: Option<Vec<u8>> = kept.split(|&byte| byte == b',').map(|digits| byte(digits, 10)).collect();
    Ok(bytes.filter(|bytes| (3..=4).contains(&bytes.len())))
}

fn field(_: &mut Vm, color: Color, name: &[u8]) -> Result<Value> {
    Ok([b"r", b"g", b"b", b"a"].iter().position(|part| *part == name).map(|index| color.0[index]).into())
}

fn as_vector<const N: usize>(vm: &mut Vm) -> Result<usize> {
    let Color(parts) = COLOR.check(vm, 1)?;
    let vector = vector::new_immutable(vm, &parts[..N])?;
    vm.give(vector)
}

fn as_hex(vm: &mut Vm) -> Result<usize> {
    let [red, green, blue, _] = COLOR.check(vm, 1)?.0.map(|part| (part * 255.0).round() as u8);
    vm.give_string(format!("{red:02x}{green:02x}{blue:02x}"))
}
