//! Small rules about text that the compiler and the runtime share.

use std::ffi::{CStr, CString};

use crate::dialect::SourceNames;

/// The longest result of [`chunk_id`].
const MAX_ID: usize = 59;
const ELLIPSIS: &[u8] = b"...";

/// What C code sees of a string.
pub fn before_nul(text: &[u8]) -> &[u8] {
    CStr::from_bytes_until_nul(text).map_or(text, CStr::to_bytes)
}

pub fn to_c_string(text: &[u8]) -> CString {
    CString::new(before_nul(text)).unwrap_or_default()
}

/// The short form of a chunk's name that messages use (`short_src`).
pub fn chunk_id(source: &[u8], style: SourceNames) -> Vec<u8> {
    let mut id = match source {
        [b'@', path @ ..] if path.len() > MAX_ID => {
            [ELLIPSIS, &path[path.len() - (MAX_ID - ELLIPSIS.len())..]].concat()
        }
        [b'@' | b'=', name @ ..] => name[..name.len().min(MAX_ID)].to_vec(),
        text => {
            const ROOM: usize = MAX_ID - br#"[string "..."]"#.len();
            let (most_whole, is_end): (_, fn(u8) -> bool) = match style {
                SourceNames::FirstLine => (ROOM - 1, |byte| byte == b'\n'),
                SourceNames::UpToControl => (ROOM + ELLIPSIS.len(), |byte| byte < b' '),
            };
            let plain = text.iter().take(most_whole + 1).take_while(|&&byte| !is_end(byte)).count();
            let is_whole = plain == text.len() && plain <= most_whole;
            let (shown, cut) = if is_whole { (plain, &b""[..]) } else { (plain.min(ROOM), ELLIPSIS) };
            [b"[string \"", &text[..shown], cut, b"\"]"].concat()
        }
    };
    id.truncate(before_nul(&id).len());
    id
}

/// Appends a value below 2^31 in the original UTF-8, which has sequences of up to six bytes.
pub fn push_utf8(text: &mut Vec<u8>, code_point: u32) {
    if code_point < 0x80 {
        return text.push(code_point as u8);
    }
    // Each continuation byte holds six bits, and takes one from the leading byte.
    let continuations = (code_point.ilog2() - 1) / 5;
    text.push(!(0x7f >> continuations) | (code_point >> (6 * continuations)) as u8);
    text.extend((0..continuations).rev().map(|index| 0x80 | (code_point >> (6 * index)) as u8 & 0x3f));
}
