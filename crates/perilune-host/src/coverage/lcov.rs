//! The tracefile format of lcov.
//!
//! `genhtml` refuses a report unless a function was called exactly if a line within its span ran, and functions that
//! start on one line end on one line. But in Lua a function's first and last lines also run when it is defined.

use super::File;
use super::statements::countable;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

struct Function {
    name: String,
    first: u32,
    last: u32,
    calls: u64,
}

/// How often each line that has code ran.
type Lines = BTreeMap<u32, u64>;

pub fn write_record(output: &mut impl Write, path: &Path, file: &File) -> io::Result<()> {
    output.write_all(&[b"TN:\nSF:", path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    let (mut functions, mut lines) = count(file);
    fit_spans(&mut functions, &mut lines);
    functions.iter().try_for_each(|Function { name, first, last, .. }| writeln!(output, "FN:{first},{last},{name}"))?;
    functions.iter().try_for_each(|Function { name, calls, .. }| writeln!(output, "FNDA:{calls},{name}"))?;
    let called = functions.iter().filter(|function| function.calls > 0).count();
    writeln!(output, "FNF:{}\nFNH:{called}", functions.len())?;
    lines.iter().try_for_each(|(line, count)| writeln!(output, "DA:{line},{count}"))?;
    writeln!(output, "LF:{}\nLH:{}\nend_of_record", lines.len(), lines.values().filter(|&&count| count > 0).count())
}

fn count(file: &File) -> (Vec<Function>, Lines) {
    let (mut functions, mut lines) = (BTreeMap::new(), Lines::new());
    for counted in file.values().flatten() {
        let function = &counted.function;
        if function.line_defined > 0 {
            let (first, last) = (function.line_defined, function.last_line_defined.max(function.line_defined));
            let name = String::from_utf8_lossy(counted.name.as_deref().unwrap_or(b"function"));
            // Names must differ within a file, and a comma would end one.
            let name = name.replace(|character: char| character == ',' || character.is_control(), "_");
            let name = format!("{name}@{first}");
            functions.entry((first, name.clone())).or_insert(Function { name, first, last, calls: 0 }).calls +=
                counted.counts.calls();
        }
        // A line has run as often as its busiest instruction.
        for (pc, (line, _)) in
            function.instruction_lines().zip(countable(function)).enumerate().filter(|(_, (_, is))| *is)
        {
            let count = lines.entry(line).or_default();
            *count = counted.counts.instruction(pc).max(*count);
        }
    }
    (functions.into_values().collect(), lines)
}

/// Makes the spans agree with the lines. A function's first line counts its calls, if nothing else on it ran.
fn fit_spans(functions: &mut Vec<Function>, lines: &mut Lines) {
    for function in functions.iter() {
        let count = lines.entry(function.first).or_default();
        *count = if *count == 0 { function.calls } else { *count };
    }
    // One that was never called keeps the lines that did not run. If it has none, it is listed with the main chunk.
    let mut main = None;
    for function in functions.iter_mut().filter(|function| function.calls == 0) {
        let own = lines.range(function.first..=function.last).skip_while(|&(_, &count)| count > 0);
        let mut missed = own.map_while(|(&line, &count)| (count == 0).then_some(line));
        (function.first, function.last) = match missed.next() {
            Some(first) => (first, missed.last().unwrap_or(first)),
            None => *main.get_or_insert_with(|| span_that_ran(lines)),
        };
    }
    functions.extend(main.map(|(first, last)| Function { name: "main chunk".into(), first, last, calls: 1 }));
    functions.sort_by_key(|function| function.first);
    for group in functions.chunk_by_mut(|a, b| a.first == b.first) {
        let last = group.iter().map(|function| function.last).max().unwrap_or(0);
        group.iter_mut().for_each(|function| function.last = last);
    }
}

fn span_that_ran(lines: &Lines) -> (u32, u32) {
    let mut ran = lines.iter().filter(|&(_, &count)| count > 0).map(|(&line, _)| line);
    let first = ran.next().unwrap_or(1);
    (first, ran.next_back().unwrap_or(first))
}
