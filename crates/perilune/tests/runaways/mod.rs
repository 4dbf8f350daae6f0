//! Scripts that never end, shared by a test and by the benchmark of the limits.

pub mod largest_calls;

use perilune::ErrorKind;

/// The memory of a script that only time should stop.
pub const AMPLE_MEMORY: usize = 256 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    Time,
    Memory,
}

impl Limit {
    pub fn error_kind(self) -> ErrorKind {
        match self {
            Limit::Time => ErrorKind::Timeout,
            Limit::Memory => ErrorKind::Memory,
        }
    }
}

pub struct Runaway {
    pub limit: Limit,
    pub name: &'static str,
    pub source: &'static str,
}

/// Each script follows a line `== name`.
pub fn all() -> impl Iterator<Item = Runaway> {
    let files = [(Limit::Time, include_str!("time.txt")), (Limit::Memory, include_str!("memory.txt"))];
    files.into_iter().flat_map(|(limit, text)| {
        text.split("\n== ").skip(1).map(move |section| {
            let (name, source) = section.split_once('\n').expect("a script follows its name");
            Runaway { limit, name, source }
        })
    })
}
