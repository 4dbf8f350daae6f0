//! Breakpoints, and finding them a line in a file. That needs no state, so it works while the program is blocked.

use crate::sources::resolve;
use crate::{Control, Outcome, places};
use perilune_bytecode::Prototype;
use perilune_compiler::{CompileError, compile_in, skip_file_prefix};
use perilune_stdlib::chunk::system_message;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

/// A breakpoint as the user gives it.
#[derive(Clone, Debug, Default)]
pub struct BreakpointRequest {
    /// Counted from 1.
    pub line: u32,
    /// An expression that has to be true.
    pub condition: Option<String>,
    /// Which hits count: `5`, `>= 5`, `% 5` and the like.
    pub hit_condition: Option<String>,
    /// Is shown in place of a stop, with each `{expression}` evaluated.
    pub log_message: Option<String>,
}

/// A breakpoint on a line that has code.
#[derive(Debug)]
pub struct Breakpoint {
    /// Counted from 1.
    pub id: u64,
    /// Absolute, and free of links.
    pub path: PathBuf,
    /// With the line at which it stops.
    pub request: BreakpointRequest,
    /// A comparison, and what it compares the count of hits with.
    hit_test: Option<(HitTest, u64)>,
    hits: AtomicU64,
}

type HitTest = fn(u64, u64) -> bool;

fn parse_hit_test(text: &str) -> Outcome<(HitTest, u64)> {
    let (operator, number) = text.split_at(text.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
    let test: Option<HitTest> = match operator.trim() {
        "" | "=" | "==" => Some(|hits, number| hits == number),
        ">" => Some(|hits, number| hits > number),
        ">=" => Some(|hits, number| hits >= number),
        "<" => Some(|hits, number| hits < number),
        "<=" => Some(|hits, number| hits <= number),
        "%" => Some(u64::is_multiple_of),
        _ => None,
    };
    test.zip(number.trim().parse().ok()).ok_or_else(|| format!("the hit count '{text}' is not like 5, >= 5 or % 5"))
}

impl Breakpoint {
    /// How often it has been reached with its condition true.
    pub fn hits(&self) -> u64 {
        self.hits.load(Ordering::Relaxed)
    }

    /// Counts a hit, and tells whether to act on it.
    pub(crate) fn count_hit(&self) -> bool {
        let hits = self.hits.fetch_add(1, Ordering::Relaxed) + 1;
        self.hit_test.is_none_or(|(test, number)| test(hits, number))
    }
}

/// A file that has been compiled, to tell where its code is.
pub struct SourceFile<'a> {
    control: &'a Control,
    /// Absolute, and free of links.
    pub path: PathBuf,
    functions: Outcome<Vec<Arc<Prototype>>>,
}

/// The system's words for an error.
pub(crate) fn explain(error: &io::Error) -> String {
    String::from_utf8_lossy(&system_message(error)).into_owned()
}

/// Reads a file that is sure to end, as a device or a pipe is not.
pub(crate) fn read_plain_file(path: &Path) -> Outcome<Vec<u8>> {
    let read = || match fs::metadata(path)?.is_file() {
        true => fs::read(path),
        false => Err(io::Error::other("not a regular file")),
    };
    read().map_err(|error| format!("cannot read {}: {}", path.display(), explain(&error)))
}

fn compile(control: &Control, text: &[u8], name: &str) -> Outcome<Prototype> {
    compile_in(control.dialect, text, format!("={name}").as_bytes(), 0).map_err(|error| match error {
        CompileError::Syntax(message) => String::from_utf8_lossy(&message).into_owned(),
        _ => format!("{name} is too large or too deeply nested"),
    })
}

impl<'a> SourceFile<'a> {
    /// If the file cannot be read or compiled, each of its breakpoints fails with the reason.
    pub fn open(control: &'a Control, path: &Path) -> SourceFile<'a> {
        let path = resolve(path);
        let functions = read_plain_file(&path).and_then(|text| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let (mut all, mut next) = (vec![Arc::new(compile(control, skip_file_prefix(&text), &name)?)], 0);
            while let Some(function) = all.get(next).cloned() {
                all.extend(function.children.iter().cloned());
                next += 1;
            }
            Ok(all)
        });
        SourceFile { control, path, functions }
    }

    /// A breakpoint on the first line with code, from that of the request on. It is not yet in the settings.
    pub fn place(&self, mut request: BreakpointRequest) -> Outcome<Arc<Breakpoint>> {
        for text in [&mut request.condition, &mut request.hit_condition, &mut request.log_message] {
            text.take_if(|text| text.trim().is_empty());
        }
        if let Some(condition) = &request.condition {
            compile(self.control, format!("return {condition}").as_bytes(), "condition")?;
        }
        let hit_test = request.hit_condition.as_deref().map(parse_hit_test).transpose()?;
        request.line = self.line_with_code(request.line)?;
        let (id, path) = (self.control.next_breakpoint_id(), self.path.clone());
        Ok(Arc::new(Breakpoint { id, path, request, hit_test, hits: AtomicU64::new(0) }))
    }

    fn line_with_code(&self, wanted: u32) -> Outcome<u32> {
        let first_in = |function: &Arc<Prototype>| {
            let mut lines = function.active_lines().into_iter().filter(|&line| line >= wanted);
            lines.find(|&line| !places::of_line(function, line).is_empty())
        };
        let line = self.functions.as_ref()?.iter().filter_map(first_in).min().filter(|_| wanted > 0);
        line.ok_or_else(|| format!("no code at line {wanted} of {}", self.path.display()))
    }
}
