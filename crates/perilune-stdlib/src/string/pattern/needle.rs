//! Searching for literal text.

use smallvec::SmallVec;
use std::cell::{Cell, OnceCell};

use memchr::memmem::{self, Finder};

/// In fewer bytes than this, a vector searcher does not repay its set-up.
const SHORT_SUBJECT: usize = 32;

/// Literal text of a pattern, never empty. Its searcher is built once enough has been searched.
pub struct Needle {
    text: SmallVec<[u8; 16]>,
    /// How many more bytes are searched without one.
    patience: Cell<usize>,
    finder: OnceCell<Box<Finder<'static>>>,
}

impl Needle {
    pub fn new(text: &[u8]) -> Needle {
        Needle { text: SmallVec::from_slice(text), patience: Cell::new(16 * SHORT_SUBJECT), finder: OnceCell::new() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.text.len()
    }

    #[inline]
    pub fn is_at(&self, subject: &[u8], at: usize) -> bool {
        starts_with(&subject[at..], &self.text)
    }

    #[inline]
    fn spends(&self, bytes: usize) -> bool {
        self.patience.replace(self.patience.get().saturating_sub(bytes)) > bytes
    }

    #[inline]
    pub fn find(&self, subject: &[u8], from: usize) -> Option<usize> {
        let rest = &subject[from..];
        let found =
            if rest.len() < SHORT_SUBJECT.max(self.text.len()) || self.text.len() == 1 || self.spends(rest.len()) {
                find_plain(rest, &self.text)
            } else {
                self.finder.get_or_init(|| Box::new(Finder::new(&self.text).into_owned())).find(rest)
            };
        found.map(|at| from + at)
    }
}

/// Compares in line: most texts are a few bytes long, or differ in the first.
#[inline]
pub fn starts_with(subject: &[u8], text: &[u8]) -> bool {
    match subject.get(..text.len()) {
        Some(head) if text.len() <= 16 => head.iter().zip(text).all(|(a, b)| a == b),
        Some(head) => head == text,
        None => false,
    }
}

/// The offset of the first `text` in `subject`, in linear time.
#[inline]
pub fn find_plain(subject: &[u8], text: &[u8]) -> Option<usize> {
    match *text {
        [] => Some(0),
        [byte] if subject.len() < 16 => subject.iter().position(|&other| other == byte),
        [byte] => memchr::memchr(byte, subject),
        [first, ..] if subject.len() < SHORT_SUBJECT => {
            (0..subject.len()).find(|&at| subject[at] == first && starts_with(&subject[at..], text))
        }
        // Few enough candidates that trying each costs less than building a searcher.
        [first, ..] if subject.len() < 16 * SHORT_SUBJECT => {
            memchr::memchr_iter(first, subject).find(|&at| starts_with(&subject[at..], text))
        }
        _ if text.len() > subject.len() => None,
        _ => memmem::find(subject, text),
    }
}
