//! Machine code as text. Without the `disassembler` feature that is its bytes.

/// The length and the text of the first instruction in `code`, which runs at `address`.
pub fn decode(code: &[u8], address: usize) -> (usize, String) {
    instruction(code, address).unwrap_or_else(|| {
        let bytes: Vec<String> = code.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        (bytes.len(), bytes.join(" "))
    })
}

#[cfg(all(feature = "disassembler", target_arch = "x86_64"))]
fn instruction(code: &[u8], address: usize) -> Option<(usize, String)> {
    use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};
    let instruction = Decoder::with_ip(64, code, address as u64, DecoderOptions::NONE).decode();
    let (mut formatter, mut text) = (IntelFormatter::new(), String::new());
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_space_after_operand_separator(true);
    formatter.format(&instruction, &mut text);
    (!instruction.is_invalid()).then(|| (instruction.len(), text))
}

#[cfg(all(feature = "disassembler", target_arch = "aarch64"))]
fn instruction(code: &[u8], address: usize) -> Option<(usize, String)> {
    use yaxpeax_arch::{Decoder, U8Reader};
    use yaxpeax_arm::armv8::a64::{InstDecoder, Operand};
    let instruction = InstDecoder::default().decode(&mut U8Reader::new(code)).ok()?;
    let target = instruction.operands.iter().find_map(|operand| match operand {
        Operand::PCOffset(offset) => Some(format!("  ; {:#x}", address.wrapping_add_signed(*offset as isize))),
        _ => None,
    });
    Some((4, format!("{instruction}{}", target.unwrap_or_default())))
}

#[cfg(not(all(feature = "disassembler", any(target_arch = "x86_64", target_arch = "aarch64"))))]
fn instruction(_: &[u8], _: usize) -> Option<(usize, String)> {
    None
}
