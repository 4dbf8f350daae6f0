//! The map by which Linux `perf` names compiled code.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;

/// `perf` looks only in `/tmp`, where anyone can plant a link, so none is followed. The file is opened for each line,
/// so that the states of a process share it and a forked child has its own.
pub fn add_to_map(memory: &Range<usize>, title: &str) -> io::Result<()> {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let mut file = OpenOptions::new().append(true).create(true).custom_flags(libc::O_NOFOLLOW).open(path)?;
    let name = title.replace(char::is_control, " ");
    file.write_all(format!("{:x} {:x} {name}\n", memory.start, memory.len()).as_bytes())
}
