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

/// How many characters start in `text[at..end]` and where the last ends, or the offset of the first that is invalid.
pub fn count(text: &[u8], mut at: usize, end: usize, lax: bool) -> Result<(usize, usize), usize> {
    let mut count = 0;
    while at < end {
        let (characters, length) = match text[at..end].first_chunk::<8>() {
            Some(block) if block.is_ascii() => (8, 8),
            _ => (1, decode(&text[at..], lax).ok_or(at)?.1),
        };
        count += characters;
        at += length;
    }
    Ok((count, at))
}

/// Long texts are passed over in blocks of this size, which compiles to vector instructions.
const BLOCK: usize = 128;

fn starts_in(block: &[u8; BLOCK]) -> usize {
    block.iter().map(|byte| u8::from(byte & 0xC0 != 0x80)).sum::<u8>().into()
}

/// The first offset from `at` on that holds no continuation byte.
#[inline]
pub fn next_start(text: &[u8], at: usize) -> Option<usize> {
    const LONGEST: usize = 6;
    let near = (at..text.len()).take(LONGEST).find(|&at| !is_continuation(text, at));
    near.or_else(|| step(text, at.checked_add(LONGEST)?, 0).filter(|&at| at < text.len()))
}

/// The start of the character that holds offset `at`.
pub fn character_start(text: &[u8], at: usize) -> usize {
    if is_continuation(text, at) { step(text, at, -1).unwrap_or(0) } else { at }
}

/// The start of the character `steps` away from the one that starts at `at`. The end of `text` counts as one.
pub fn step(text: &[u8], mut at: usize, steps: i64) -> Option<usize> {
    let is_start = |&at: &usize| at == 0 || !is_continuation(text, at);
    let mut to_pass = usize::try_from(steps.unsigned_abs()).ok()? - usize::from(steps < 0);
    // The first byte counts as a start whatever it is, so no block holds it.
    let block_at = |start: usize| text.get(start..).filter(|_| start > 0)?.first_chunk();
    if steps < 0 {
        while let Some(left) =
            block_at(at.saturating_sub(BLOCK)).and_then(|block| to_pass.checked_sub(starts_in(block)))
        {
            (to_pass, at) = (left, at - BLOCK);
        }
        return (0..at).rev().filter(is_start).nth(to_pass);
    }
    if at == 0 && to_pass > 0 {
        (to_pass, at) = (to_pass - 1, 1);
    }
    while let Some(left) = block_at(at).and_then(|block| to_pass.checked_sub(starts_in(block))) {
        (to_pass, at) = (left, at + BLOCK);
    }
    (at..=text.len()).filter(is_start).nth(to_pass)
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
        assert_eq!(count(b"0123456789\xC3\xA9\xFF", 0, 11, false), Ok((11, 12)));
    }

    #[test]
    fn steps_count_characters() {
        let text = "aé€".as_bytes();
        assert_eq!([1, 2, 3, 4].map(|steps| step(text, 0, steps)), [Some(1), Some(3), Some(6), None]);
        assert_eq!([-1, -3, -4].map(|steps| step(text, 6, steps)), [Some(3), Some(0), None]);
        assert_eq!(character_start(text, 5), 3);
    }

    #[test]
    fn steps_pass_over_long_texts() {
        let text = "aé€".repeat(150);
        let starts: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
        for (from, &at) in starts.iter().enumerate().step_by(7) {
            for steps in -460..460 {
                let expected = from.checked_add_signed(steps).and_then(|index| starts.get(index)).copied();
                assert_eq!(step(text.as_bytes(), at, steps as i64), expected, "{steps} from {at}");
            }
        }
    }
}
