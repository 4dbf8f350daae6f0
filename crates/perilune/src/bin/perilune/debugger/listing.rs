//! Places in the source, as the terminal debugger shows them.

use perilune_debugger::{FrameView, Outcome, Source, printable};
use perilune_os::OsStrExt;
use std::ops::RangeInclusive;
use std::path::Path;
use std::{env, fs};

const LONGEST_LINE: usize = 400;

/// From the current folder, if the file is in it.
pub fn short_path(path: &Path) -> String {
    let relative = env::current_dir().ok().and_then(|folder| path.strip_prefix(folder).ok());
    printable(relative.unwrap_or(path).as_os_str().as_bytes())
}

/// The function, and where it is.
pub fn title(frame: &FrameView) -> String {
    match &frame.source {
        Some(Source::File(path)) => format!("{} at {}:{}", frame.name, short_path(path), frame.line),
        Some(Source::Text(_, name) | Source::Unknown(name)) => format!("{} at {name}:{}", frame.name, frame.line),
        None => format!("{} (native)", frame.name),
    }
}

/// Numbered lines of a frame's source, with an arrow at its own.
pub fn lines(frame: &FrameView, wanted: RangeInclusive<u32>) -> Outcome<String> {
    let text = match &frame.source {
        Some(Source::File(path)) if path.is_file() => fs::read(path).ok(),
        Some(Source::Text(text, _)) => Some(text.to_vec()),
        _ => None,
    };
    let text = text.ok_or("this function's source cannot be read")?;
    let all = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&text).split_inclusive(|&byte| byte == b'\n');
    let numbered = |(number, line): (u32, &[u8])| {
        let line = line[..line.len().min(LONGEST_LINE)].trim_ascii_end();
        let line = line.split(|&byte| byte == b'\t').map(printable).collect::<Vec<_>>().join("    ");
        format!("{} {number:>4}  {line}", if number == frame.line { "->" } else { "  " }).trim_end().to_owned()
    };
    let shown: Vec<_> = (1..).zip(all).filter(|(number, _)| wanted.contains(number)).map(numbered).collect();
    if shown.is_empty() { Err(format!("the source has no line {}", wanted.start())) } else { Ok(shown.join("\n")) }
}
