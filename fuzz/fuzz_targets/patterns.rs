//! A pattern with all its shortcuts finds what it finds with none. The input is the pattern, the subject and a
//! replacement, a line each.

#![no_main]

use perilune_stdlib::buffer::Buffer;
use perilune_stdlib::string::pattern::template::Template;
use perilune_stdlib::string::pattern::{Caret, Pattern, PatternError};

/// Backtracking can take exponential time, in Lua too.
const MAX_POLLS: u32 = 4;

/// Each match with its captures and its replacement, as `gsub` meets them.
fn replace_all(pattern: &Pattern, subject: &[u8], template: &[u8]) -> Result<Vec<u8>, PatternError> {
    let (mut out, mut from, mut after_match, mut polls) = (Buffer::default(), 0, false, 0);
    let mut poll = || {
        polls += 1;
        polls > MAX_POLLS
    };
    while let Some(found) = pattern.find_next(subject, from, after_match, &mut poll)? {
        let captures: Vec<_> = (0..pattern.capture_count()).map(|index| pattern.capture(index, &found)).collect();
        out.extend(format!("{found:?}{captures:?}").as_bytes());
        if let Err(error) = Template::new(template).expand(pattern, subject, &found, &mut out) {
            out.extend(error.to_string().as_bytes());
        }
        if pattern.is_anchored() {
            break;
        }
        (from, after_match) = (found.end, true);
    }
    Ok(out.bytes().expect("the text fits").to_vec())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut lines = input.splitn(3, |&byte| byte == b'\n');
    let [source, subject, template] = [(); 3].map(|()| lines.next().unwrap_or_default());
    let caret = if template.len() % 2 == 0 { Caret::Anchors } else { Caret::Literal };
    let [fast, plain] =
        [Pattern::new, Pattern::unoptimized].map(|make| replace_all(&make(source, caret), subject, template));
    if ![&fast, &plain].contains(&&Err(PatternError::Interrupted)) {
        assert_eq!(fast, plain);
    }
});
