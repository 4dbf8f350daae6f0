//! UTF-8 as Lua has it: up to six bytes and 31 bits, unless checked strictly.

pub const MAX_CODE: u32 = 0x7FFF_FFFF;

#[inline]
pub fn is_continuation(text: &[u8], at: usize) -> bool {
    text.get(at).is_some_and(|byte| byte & 0xC0 == 0x80)
}

fn encoded_length(code: u32) -> usize {
    // A sequence of n > 1 bytes holds 5n + 1 bits.
    if code < 0x80 { 1 } else { code.ilog2().div_ceil(5) as usize }
}

/// Encodes a code of at most [`MAX_CODE`].
pub fn encode(code: u32, space: &mut [u8; 6]) -> &[u8] {
    let length = encoded_length(code);
    for (place, byte) in space[..length].iter_mut().rev().enumerate() {
        *byte = 0x80 | (code >> (6 * place)) as u8 & 0x3F;
    }
    space[0] = if length == 1 { code as u8 } else { space[0] | !(0xFF >> length) };
    &space[..length]
}

/// The code that `text` starts with, and its length. Unless `lax`, it must be a Unicode scalar value.
#[inline]
pub fn decode(text: &[u8], lax: bool) -> Option<(u32, usize)> {
    let first = *text.first()?;
    match first.leading_ones() as usize {
        0 => Some((first.into(), 1)),
        length @ 2..=6 => {
            let append = |code: u32, &byte: &u8| (byte & 0xC0 == 0x80).then_some(code << 6 | u32::from(byte & 0x3F));
            let code = text.get(1..length)?.iter().try_fold(u32::from(first & 0x7F >> length), append)?;
            (encoded_length(code) == length && (lax || char::from_u32(code).is_some())).then_some((code, length))
        }
        _ => None,
    }
}

/// How many characters start in `text[at..end]`, or the offset of the first that is invalid.
pub fn count(text: &[u8], mut at: usize, end: usize, lax: bool) -> Result<usize, usize> {
    let mut count = 0;
    while at < end {
        let (characters, length) = match text[at..end].first_chunk::<8>() {
            Some(block) if block.is_ascii() => (8, 8),
            _ => (1, decode(&text[at..], lax).ok_or(at)?.1),
        };
        count += characters;
        at += length;
    }
    Ok(count)
}

/// The start of the character that holds offset `at`.
pub fn character_start(text: &[u8], at: usize) -> usize {
    (1..=at).rfind(|&at| !is_continuation(text, at)).unwrap_or(0)
}

/// The start of the character `steps` away from the one that starts at `at`. The end of `text` counts as one.
pub fn step(text: &[u8], at: usize, steps: i64) -> Option<usize> {
    let is_start = |&at: &usize| at == 0 || !is_continuation(text, at);
    let distance = usize::try_from(steps.unsigned_abs()).ok()?;
    if steps < 0 {
        (0..at).rev().filter(is_start).nth(distance - 1)
    } else {
        (at..=text.len()).filter(is_start).nth(distance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalar_values_are_coded_as_rust_codes_them() {
        for character in ('\0'..=char::MAX).step_by(7) {
            let text = character.to_string();
            assert_eq!(encode(character.into(), &mut [0; 6]), text.as_bytes());
            assert_eq!(decode(text.as_bytes(), false), Some((character.into(), text.len())));
        }
    }

    #[test]
    fn only_lax_decoding_takes_other_codes() {
        for (code, length) in
            [(0xD800, 3), (0x11_0000, 4), (0x1F_FFFF, 4), (0x20_0000, 5), (0x400_0000, 6), (MAX_CODE, 6)]
        {
            let text = encode(code, &mut [0; 6]).to_vec();
            assert_eq!((decode(&text, true), decode(&text, false)), (Some((code, length)), None));
        }
    }

    #[test]
    fn malformed_sequences_are_refused() {
        for text in [&b"\x80"[..], b"\xC0\x80", b"\xC1\xBF", b"\xE0\x9F\xBF", b"\xE2\x82", b"\xC3a", b"\xFE\x80\x80"] {
            assert_eq!(decode(text, true), None);
        }
        assert_eq!(count(b"0123456789\xC3\xA9\xFF", 0, 13, false), Err(12));
        assert_eq!(count(b"0123456789\xC3\xA9\xFF", 0, 11, false), Ok(11));
    }

    #[test]
    fn steps_count_characters() {
        let text = "aé€".as_bytes();
        assert_eq!([1, 2, 3, 4].map(|steps| step(text, 0, steps)), [Some(1), Some(3), Some(6), None]);
        assert_eq!([-1, -3, -4].map(|steps| step(text, 6, steps)), [Some(3), Some(0), None]);
        assert_eq!(character_start(text, 5), 3);
    }
}
