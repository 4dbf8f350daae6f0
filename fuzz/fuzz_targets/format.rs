//! `string.format`'s conversions write what the C library writes. The input is eight bytes of value, then a format.

#![no_main]

use std::ffi::CString;

use perilune_bytecode::number::{self, Number};
use perilune_stdlib::buffer::Buffer;
use perilune_stdlib::string::format::{Kind, Spec, copy_text, literal};

fn written(write: impl FnOnce(&mut Buffer)) -> Vec<u8> {
    let mut out = Buffer::default();
    write(&mut out);
    out.bytes().expect("the text fits").to_vec()
}

/// `text` is what follows the `%`.
fn check(spec: &Spec, text: &[u8], bits: u64, string: &[u8]) {
    let (letter, modifiers) = text.split_last().unwrap();
    let size: &[u8] = if spec.kind == Kind::Integer { b"ll" } else { b"" };
    let c_format = CString::new([b"%", modifiers, size, &[*letter]].concat()).unwrap();
    macro_rules! from_c {
        ($value:expr) => {{
            let mut space = [0u8; 512];
            // SAFETY: the format is one valid conversion of this value's type, and the size is that of `space`.
            let length = unsafe { libc::snprintf(space.as_mut_ptr().cast(), space.len(), c_format.as_ptr(), $value) };
            space[..length as usize].to_vec()
        }};
    }
    let (integer, float) = (bits as i64, f64::from_bits(bits));
    match spec.kind {
        Kind::Integer => assert_eq!(written(|out| spec.write_integer(integer, out)), from_c!(integer)),
        Kind::Float | Kind::HexFloat => {
            // Random bits are seldom a short decimal, which is where rounding ties lie.
            for float in [float, f64::from(bits as i32) / 1000.0, f64::from(bits as i16) / 64.0] {
                assert_eq!(written(|out| spec.write_float(float, out)), from_c!(float), "{float:?}");
            }
        }
        Kind::Char => assert_eq!(written(|out| spec.write_string(&[bits as u8], out)), from_c!(bits as i32)),
        Kind::String => {
            let string = CString::new(perilune_bytecode::before_nul(&string[..string.len().min(200)])).unwrap();
            assert_eq!(written(|out| spec.write_string(string.as_bytes(), out)), from_c!(string.as_ptr()));
        }
        Kind::Pointer if bits == 0 => {}
        Kind::Pointer => assert_eq!(written(|out| spec.write_pointer(bits as usize, out)), from_c!(bits as usize)),
        Kind::Literal => check_literals(float, string),
    }
}

/// What `%q` writes reads back as the same value.
fn check_literals(float: f64, string: &[u8]) {
    if float.is_finite() {
        let read = number::parse(&written(|out| literal::write_float(float, out)));
        assert!(matches!(read, Some(Number::Float(read)) if read.to_bits() == float.to_bits()));
    }
    let source = [&b"return "[..], &written(|out| literal::write_string(string, out))].concat();
    let function = perilune_compiler::compile(&source, b"=fuzz", 0).unwrap();
    assert_eq!(function.constants, [perilune_bytecode::Constant::String(string.into())]);
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&bits, mut format)) = input.split_first_chunk() else { return };
    while let Some(start) = copy_text(format, &mut Buffer::default()) {
        match Spec::read(start).and_then(|read| read.0.check().map(|()| read)) {
            Ok((spec, rest)) => {
                check(&spec, &start[..start.len() - rest.len()], u64::from_le_bytes(bits), rest);
                format = rest;
            }
            Err(error) => return assert!(!error.message().is_empty()),
        }
    }
});
