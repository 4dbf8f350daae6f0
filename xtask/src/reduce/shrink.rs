//! Makes a script smaller while a test holds.
//!
//! Edits follow indentation and brackets rather than Lua's grammar, so they apply to any file. Those that break
//! the syntax fail the test at once.

use std::ops::Range;

use anyhow::Result;

/// Bytes to put in place of a range.
struct Edit {
    range: Range<usize>,
    replacement: Vec<u8>,
}

impl Edit {
    fn new(range: Range<usize>, replacement: &[u8]) -> Self {
        Self { range, replacement: replacement.to_vec() }
    }
}

/// Lists edits in the order of their position. Each makes the source shorter, so shrinking ends.
type Pass = fn(&[u8]) -> Vec<Edit>;

/// Coarse passes come first: they make every later test cheaper.
const PASSES: [Pass; 5] = [delete_halves, delete_statements, unwrap_blocks, simplify_brackets, delete_items];

pub fn shrink(mut source: Vec<u8>, mut holds: impl FnMut(&[u8]) -> Result<bool>) -> Result<Vec<u8>> {
    let mut tried_printing = false;
    loop {
        let before = source.len();
        for pass in PASSES {
            apply(pass, &mut source, &mut holds)?;
        }
        if source.len() < before {
            continue;
        }
        if tried_printing {
            return Ok(source);
        }
        tried_printing = true;
        apply(print_directly, &mut source, &mut holds)?;
    }
}

/// Works from the end, where uses go before their definitions, and where an edit moves nothing still to be tried.
fn apply(pass: Pass, source: &mut Vec<u8>, holds: &mut impl FnMut(&[u8]) -> Result<bool>) -> Result<()> {
    let mut edits = pass(source);
    while let Some(Edit { range, replacement }) = edits.pop() {
        let candidate = [&source[..range.start], &replacement, &source[range.end..]].concat();
        if holds(&candidate)? {
            *source = candidate;
            edits = pass(source);
            edits.retain(|edit| edit.range.start < range.start);
        }
    }
    Ok(())
}

struct Line {
    range: Range<usize>,
    indent: usize,
}

fn lines(source: &[u8]) -> Vec<Line> {
    let mut start = 0;
    let line = |text: &[u8]| {
        start += text.len();
        Line { range: start - text.len()..start, indent: text.iter().take_while(|b| b" \t".contains(b)).count() }
    };
    source.split_inclusive(|byte| *byte == b'\n').map(line).collect()
}

/// The line that closes the block which `opener` opens, if it opens one.
fn closer(lines: &[Line], opener: usize) -> Option<usize> {
    (opener + 1..lines.len()).find(|&index| lines[index].indent <= lines[opener].indent).filter(|end| *end > opener + 1)
}

/// Runs of a half, a quarter and so on of the lines, for long files that are flat.
fn delete_halves(source: &[u8]) -> Vec<Edit> {
    let lines = lines(source);
    let sizes = (1..6).map(|halvings| lines.len() >> halvings).filter(|size| *size > 1);
    let runs = sizes.flat_map(|size| lines.chunks(size));
    let mut edits: Vec<Edit> =
        runs.map(|run| Edit::new(run[0].range.start..run[run.len() - 1].range.end, b"")).collect();
    edits.sort_by_key(|edit| (edit.range.start, edit.range.len()));
    edits
}

/// A line, a pair of lines, or a block with or without its closing line (which may be an `else`).
fn delete_statements(source: &[u8]) -> Vec<Edit> {
    let lines = lines(source);
    let mut edits = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let last_lines = match closer(&lines, index) {
            Some(closer) => [closer - 1, closer],
            None => [index + 1, index],
        };
        let ends = last_lines.into_iter().filter_map(|last| lines.get(last));
        edits.extend(ends.map(|last| Edit::new(line.range.start..last.range.end, b"")));
    }
    edits
}

/// A block's body in place of the block; for an outermost one, also in place of the code after it, which may only
/// call it.
fn unwrap_blocks(source: &[u8]) -> Vec<Edit> {
    let lines = lines(source);
    let mut edits = Vec::new();
    for (index, opener) in lines.iter().enumerate() {
        let Some(closer) = closer(&lines, index) else { continue };
        let body = &lines[index + 1..closer];
        let step = body.iter().map(|line| line.indent - opener.indent).min().unwrap_or(0);
        let body: Vec<u8> =
            body.iter().flat_map(|line| &source[line.range.start + step..line.range.end]).copied().collect();
        if opener.indent == 0 {
            edits.push(Edit::new(opener.range.start..source.len(), &body));
        }
        edits.push(Edit::new(opener.range.start..lines[closer].range.end, &body));
    }
    edits
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.:".contains(&byte)
}

/// The operands of a line (names, numbers and brackets, with whatever calls or indexes them), outer ones last.
fn operands(source: &[u8], line: &Line) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    // The start of the operand being read, for each open bracket.
    let mut starts = vec![None];
    for at in line.range.clone() {
        let byte = source[at];
        let start = starts.last_mut().expect("the outermost level stays");
        if is_name_byte(byte) || b"([{\"".contains(&byte) {
            start.get_or_insert(at);
        } else {
            found.extend(start.take().map(|start| start..at));
        }
        match byte {
            b'(' | b'[' | b'{' => starts.push(None),
            b')' | b']' | b'}' if starts.len() > 1 => drop(starts.pop()),
            _ => {}
        }
    }
    found
}

/// An operand with brackets gives way to a constant, or to an operand inside it.
fn simplify_brackets(source: &[u8]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for line in lines(source) {
        let operands = operands(source, &line);
        for outer in operands.iter().filter(|outer| source[(*outer).clone()].iter().any(|b| b"([{".contains(b))) {
            let inner = operands.iter().filter(|inner| outer.start < inner.start && inner.end <= outer.end);
            edits.extend(inner.rev().map(|inner| Edit::new(outer.clone(), &source[inner.clone()])));
            edits.push(Edit::new(outer.clone(), b"1"));
        }
    }
    edits.retain(|edit| edit.replacement.len() < edit.range.len());
    edits.sort_by_key(|edit| edit.range.start);
    edits
}

/// An operand goes with the comma or operator before it; in `local a, b = x, y`, a name goes with its value.
fn delete_items(source: &[u8]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for line in lines(source) {
        let operands = operands(source, &line);
        for operand in &operands {
            let gap = source[line.range.start..operand.start].iter().rev().take_while(|b| b" ,+-*/%^&|~<>".contains(b));
            let start = operand.start - gap.count();
            if start > line.range.start && !source[start..operand.start].trim_ascii().is_empty() {
                edits.push(Edit::new(start..operand.end, b""));
            }
        }
        edits.extend(delete_pairs(source, &line));
    }
    edits.sort_by_key(|edit| edit.range.start);
    edits
}

fn delete_pairs(source: &[u8], line: &Line) -> Vec<Edit> {
    let Ok(text) = str::from_utf8(&source[line.range.clone()]) else { return vec![] };
    let Some((names, values)) = text.trim().strip_prefix("local ").and_then(|rest| rest.split_once(" = ")) else {
        return vec![];
    };
    let [names, values]: [Vec<&str>; 2] = [names, values].map(|list| list.split(", ").collect());
    let without = |index: usize| {
        let [names, values] = [&names, &values].map(|list| [&list[..index], &list[index + 1..]].concat().join(", "));
        Edit::new(line.range.clone(), format!("{}local {names} = {values}\n", &text[..line.indent]).as_bytes())
    };
    if names.len() == values.len() && names.len() > 1 { (0..names.len()).map(without).collect() } else { vec![] }
}

/// The fuzzer's programs observe values through helpers, which can go once `print` stands in for them. These edits
/// lengthen the source, so they are tried only once.
fn print_directly(source: &[u8]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for helper in ["see(", "see_all(", "look("] {
        edits.extend(memchr::memmem::find_iter(source, helper).map(|at| Edit::new(at..at + helper.len(), b"print(")));
    }
    for line in lines(source) {
        let text = source[line.range.clone()].trim_ascii();
        let observed =
            ["sum = sum * 31 + ", "trail[#trail + 1] = "].iter().find_map(|start| text.strip_prefix(start.as_bytes()));
        let start = line.range.start + line.indent;
        edits.extend(observed.map(|value| Edit::new(start..start + text.len(), &[b"print(", value, b")"].concat())));
    }
    edits.sort_by_key(|edit| edit.range.start);
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_and_brackets_are_peeled_from_what_matters() {
        let source = "local a = 1\nfor i = 1, 9 do\n  if a then\n    x = f(2, (a + g(bad)))\n  end\n  h()\nend\n";
        let holds = |text: &[u8]| {
            let text = str::from_utf8(text)?;
            let count = |word| text.matches(word).count();
            Ok(count("x = ") == 1 && count("bad") == 1 && count(" do") + count(" then") == count("end"))
        };
        assert_eq!(shrink(source.into(), holds).unwrap(), b"x = bad\n");
    }
}
