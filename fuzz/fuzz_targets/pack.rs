//! What `string.unpack` reads, `string.pack` writes back. The input is a format, a zero byte, and data.

#![no_main]

use perilune_stdlib::buffer::Buffer;
use perilune_stdlib::string::pack::{self, Layout, PackError, Unpacked};

/// The number of bytes that `format` takes from `data`.
fn round_trip(format: &[u8], data: &[u8]) -> Result<usize, PackError> {
    let (mut layout, mut rest) = (Layout::new(format, i32::MAX as usize), data);
    while let Some(field) = layout.next_field(data.len() - rest.len())? {
        let before = rest;
        let value = field.read(&mut rest)?;
        let mut out = Buffer::default();
        match value {
            Some(Unpacked::Integer(integer)) => field.write_integer(integer, &mut out).unwrap(),
            // Widening a NaN may change its bits.
            Some(Unpacked::Float(float)) if !float.is_nan() => field.write_float(float, &mut out),
            Some(Unpacked::String(text)) => field.write_string(text, &mut out).unwrap(),
            _ => continue,
        }
        assert_eq!(out.bytes().expect("the text fits").to_vec(), before[field.padding..before.len() - rest.len()]);
    }
    Ok(data.len() - rest.len())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let format = perilune_bytecode::before_nul(input);
    match (
        pack::size(format, i32::MAX as usize, || true),
        round_trip(format, input.get(format.len() + 1..).unwrap_or_default()),
    ) {
        (Ok(size), Ok(taken)) => assert_eq!(size, taken),
        (Ok(_), Err(error)) => assert!(matches!(error, PackError::DataTooShort | PackError::IntegerTooWide(_))),
        (Err(error), _) => assert!(!error.message().is_empty()),
    }
});
