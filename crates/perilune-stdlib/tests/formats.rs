//! `string.format`'s conversions and `string.pack`'s fields. The expected values are Lua 5.4.8's.

use perilune_stdlib::buffer::Buffer;
use perilune_stdlib::string::format::{Spec, literal};
use perilune_stdlib::string::pack::{self, Layout, PackError, Unpacked};

const MAX_SIZE: usize = i32::MAX as usize;

fn written(write: impl FnOnce(&mut Buffer)) -> String {
    let mut out = Buffer::default();
    write(&mut out);
    String::from_utf8(out.bytes().expect("the text fits").to_vec()).unwrap()
}

#[test]
fn integers_are_written_as_the_c_library_writes_them() {
    for flags in ["", "-", "0", "+", " ", "#", "#0", "-0", "+0", "+ ", "-#"] {
        for size in ["", "1", "7", "30", ".", ".0", ".3", "7.0", "7.3", "3.25"] {
            for letter in ["d", "i", "u", "o", "x", "X"] {
                let text = format!("{flags}{size}{letter}");
                let (spec, _) = Spec::read(text.as_bytes()).unwrap();
                if spec.check().is_err() {
                    continue;
                }
                let format = format!("%{flags}{size}ll{letter}\0");
                for value in [0, 1, -1, 8, 255, -1234, i64::MAX, i64::MIN] {
                    let mut space = [0u8; 64];
                    // SAFETY: the format is terminated and takes one long long, and the size is that of `space`.
                    let length =
                        unsafe { libc::snprintf(space.as_mut_ptr().cast(), 64, format.as_ptr().cast(), value) };
                    let ours = written(|out| spec.write_integer(value, out));
                    assert_eq!(ours.as_bytes(), &space[..length as usize], "%{text} of {value}");
                }
            }
        }
    }
}

#[test]
fn faulty_conversions_are_quoted() {
    for (text, message) in [
        ("", "invalid conversion '%' to 'format'"),
        ("5F", "invalid conversion '%5F' to 'format'"),
        ("100d", "invalid conversion specification: '%100d'"),
        ("05s", "invalid conversion specification: '%05s'"),
        (".1c", "invalid conversion specification: '%.1c'"),
        ("#d", "invalid conversion specification: '%#d'"),
        ("5q", "specifier '%q' cannot have modifiers"),
        ("000000000000000000000d", "invalid format (too long)"),
    ] {
        let error = Spec::read(text.as_bytes()).and_then(|(spec, _)| spec.check()).unwrap_err();
        assert_eq!(error.message(), message.as_bytes());
    }
}

#[test]
fn literals_are_lua_source() {
    assert_eq!(written(|out| literal::write_string(b"a\"\n\r\x001\x7F", out)), "\"a\\\"\\\n\\13\\0001\\127\"");
    for (value, text) in
        [(1.0, "0x1p+0"), (-0.0, "-0x0p+0"), (0.1, "0x1.999999999999ap-4"), (5e-324, "0x0.0000000000001p-1022")]
    {
        assert_eq!(written(|out| literal::write_float(value, out)), text);
    }
}

#[test]
fn integers_of_every_size_come_back_or_overflow() {
    for (order, size) in ["<", ">"].into_iter().flat_map(|order| (1..=16).map(move |size| (order, size))) {
        let format = format!("{order}i{size}");
        let mut layout = Layout::new(format.as_bytes(), MAX_SIZE);
        layout.next_field(0).unwrap();
        let field = layout.next_field(0).unwrap().unwrap();
        let greatest = i64::MAX >> (64 - 8 * size.min(8));
        for value in [0, -1, greatest, !greatest] {
            let mut out = Buffer::default();
            field.write_integer(value, &mut out).unwrap();
            assert_eq!(field.read(&mut out.bytes().unwrap()), Ok(Some(Unpacked::Integer(value))));
        }
        if size < 8 {
            assert_eq!(field.write_integer(greatest + 1, &mut Buffer::default()), Err(PackError::SignedOverflow));
        }
    }
}

#[test]
fn sizes_include_alignment() {
    assert_eq!(pack::size(b"!bXi16", MAX_SIZE, || true), Ok(8));
    assert_eq!(pack::size(b"!4 b d c3 h\0?", MAX_SIZE, || true), Ok(18));
    assert_eq!(pack::size(b"!4i3", MAX_SIZE, || true), Err(PackError::UnevenAlignment));
    assert_eq!(pack::size(b"Xz", MAX_SIZE, || true), Err(PackError::NothingToAlignTo));
    assert_eq!(pack::size(b"c2147483639c9", MAX_SIZE, || true), Err(PackError::TooLarge));
    assert_eq!(pack::size(b"c2147483640", MAX_SIZE, || true), Err(PackError::UnknownOption(b'0')));
}
