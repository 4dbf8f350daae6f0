//! What may come before the chunk in a file.

use perilune_bytecode::puc::SIGNATURE;

/// Drops a UTF-8 byte order mark and a first line that starts with `#`.
///
/// Before source text the newline of that line stays, so that line numbers hold.
pub fn skip_file_prefix(contents: &[u8]) -> &[u8] {
    let contents = contents.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(contents);
    if !contents.starts_with(b"#") {
        return contents;
    }
    match memchr::memchr(b'\n', contents) {
        Some(end) if contents.get(end + 1) == SIGNATURE.first() => &contents[end + 1..],
        Some(end) => &contents[end..],
        None => b"\n",
    }
}
