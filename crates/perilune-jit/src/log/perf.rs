//! The map by which Linux `perf` names compiled code.

use std::io::{self, Write};
use std::ops::Range;

/// The file is opened for each line, so that the states of a process share it and a forked child has its own.
pub fn add_to_map(memory: &Range<usize>, title: &str) -> io::Result<()> {
    let mut file = perilune_os::files::open_perf_map()?;
    let name = title.replace(char::is_control, " ");
    file.write_all(format!("{:x} {:x} {name}\n", memory.start, memory.len()).as_bytes())
}
