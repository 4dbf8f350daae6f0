//! Searching for literal text when the subject or the text may be long, with looks at the deadline on the way.

use std::hash::{BuildHasher, RandomState};

use perilune_vm::{Result, Vm};

use super::pattern::find_plain;
use crate::operands::STRIDE;

/// A subject of this length is searched at one go.
pub const WINDOW: usize = 1 << 21;

/// The offset of the first `text` in `subject`.
pub fn find_polling(vm: &mut Vm, subject: &[u8], text: &[u8]) -> Result<Option<usize>> {
    let Some(last) = subject.len().checked_sub(text.len()) else { return Ok(None) };
    if text.len() > WINDOW / 2 {
        return find_by_hash(vm, subject, text);
    }
    for start in (0..=last).step_by(WINDOW) {
        vm.poll_host()?;
        if let Some(at) = find_plain(&subject[start..subject.len().min(start + WINDOW + text.len())], text) {
            return Ok(Some(start + at));
        }
    }
    Ok(None)
}

/// The usual searcher takes too long to build for such a text. A rolling hash can stop anywhere.
#[cold]
fn find_by_hash(vm: &mut Vm, subject: &[u8], text: &[u8]) -> Result<Option<usize>> {
    let factor = RandomState::new().hash_one(()) | 1;
    let append = |hash: u64, byte: u8| hash.wrapping_mul(factor).wrapping_add(byte.into());
    let (mut wanted, mut hash, mut weight) = (0, 0, 1u64);
    for (text, subject) in text.chunks(STRIDE).zip(subject.chunks(STRIDE)) {
        vm.poll_host()?;
        for (&own, &other) in text.iter().zip(subject) {
            (wanted, hash, weight) = (append(wanted, own), append(hash, other), weight.wrapping_mul(factor));
        }
    }
    for (at, candidate) in subject.windows(text.len()).enumerate() {
        if hash == wanted && candidate == text {
            return Ok(Some(at));
        }
        vm.poll_host()?;
        let next = subject.get(at + text.len()).copied().unwrap_or(0);
        hash = append(hash, next).wrapping_sub(weight.wrapping_mul(candidate[0].into()));
    }
    Ok(None)
}
