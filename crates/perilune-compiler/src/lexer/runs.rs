//! The lengths of short runs of bytes, a word at a time. A loop over the bytes would mispredict at the end of each.

const ONES: u64 = u64::MAX / 0xFF;
const TOPS: u64 = ONES * 0x80;

/// The top bit of each byte that lies from `low` to `high`. No byte of `word` has its own top bit set.
#[inline(always)]
fn within(word: u64, low: u8, high: u8) -> u64 {
    (word + ONES * u64::from(0x80 - low)) & !(word + ONES * u64::from(0x7F - high)) & TOPS
}

/// The top bit of each byte that is no letter, digit or underscore.
#[inline(always)]
fn outside_name(word: u64) -> u64 {
    let ascii = word & !TOPS;
    let inside = within(ascii | (ONES * 0x20), b'a', b'z') | within(ascii, b'0', b'9') | within(ascii, b'_', b'_');
    (!inside | word) & TOPS
}

/// How many bytes at the start of a little-endian chunk belong to a name.
#[inline(always)]
pub fn name_length(chunk: u128) -> usize {
    let stops = u128::from(outside_name(chunk as u64)) | u128::from(outside_name((chunk >> 64) as u64)) << 64;
    stops.trailing_zeros() as usize / 8
}

#[inline(always)]
pub fn leading_spaces(chunk: u128) -> usize {
    (chunk ^ u128::from_le_bytes([b' '; 16])).trailing_zeros() as usize / 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_ends_at_any_other_byte() {
        for (byte, place) in (0..=u8::MAX).flat_map(|byte| (0..16).map(move |place| (byte, place))) {
            let mut text = *b"az_AZ09bcdefghij";
            text[place] = byte;
            let expected = if byte.is_ascii_alphanumeric() || byte == b'_' { 16 } else { place };
            assert_eq!(name_length(u128::from_le_bytes(text)), expected, "{byte} at {place}");
        }
    }
}
