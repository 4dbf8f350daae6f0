//! The standard streams, through the C library's buffers, which `io` and C modules share.

use std::io;

use perilune_os::c::{stderr, stdin, stdout};
use perilune_os::stack::cancellable;

/// Writes to standard output, ignoring failure as `print` does.
pub fn write_output(bytes: &[u8]) {
    // SAFETY: the stream stays open, and the slice has this length.
    cancellable(|| unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout()) });
}

pub fn flush_output() {
    // SAFETY: the stream stays open.
    cancellable(|| unsafe { libc::fflush(stdout()) });
}

pub fn write_error(bytes: &[u8]) {
    // SAFETY: the stream stays open, and the slice has this length.
    cancellable(|| unsafe {
        libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stderr());
        libc::fflush(stderr());
    });
}

/// The next line of standard input, with its newline if it has one.
pub fn read_line() -> Option<Vec<u8>> {
    read_line_within(usize::MAX)
}

/// Like [`read_line`], but a line longer than `limit` comes in pieces.
pub fn read_line_within(limit: usize) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    while line.last() != Some(&b'\n') && line.len() < limit {
        // SAFETY: the stream stays open.
        let Ok(byte) = u8::try_from(cancellable(|| unsafe { libc::fgetc(stdin()) })) else { break };
        line.push(byte);
    }
    (!line.is_empty()).then_some(line)
}

/// Standard input, from where `io.read` left it.
pub struct Input;

impl io::Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the stream stays open, and the slice has this length.
        unsafe {
            // A terminal would wait for a second end of file.
            if libc::feof(stdin()) != 0 {
                return Ok(0);
            }
            let count = cancellable(|| libc::fread(buffer.as_mut_ptr().cast(), 1, buffer.len(), stdin()));
            if count == 0 && libc::ferror(stdin()) != 0 { Err(perilune_os::errno::last_error()) } else { Ok(count) }
        }
    }
}
