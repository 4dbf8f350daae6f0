//! From the counts of a file's instructions to those of its functions, lines and branches.
//!
//! `genhtml` refuses a report unless a function was called exactly if a line within its span ran, and functions that
//! start on one line end on one line. But in Lua a function's first and last lines also run when it is defined.

use super::File;
use super::branches::is_branch;
use super::statements::countable;
use std::collections::BTreeMap;

pub struct Function {
    pub name: String,
    pub first: u32,
    pub last: u32,
    pub calls: u64,
}

/// How often each line that has code ran.
type Lines = BTreeMap<u32, u64>;
/// For each test on a line, how often it went each of its two ways.
type Branches = BTreeMap<u32, Vec<[u64; 2]>>;

pub struct Record {
    pub functions: Vec<Function>,
    pub lines: Lines,
    pub branches: Branches,
}

/// How many of some things have run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fraction {
    /// Those that ran at least once.
    pub hit: usize,
    /// All of them.
    pub found: usize,
}

impl Fraction {
    fn of(counts: impl Iterator<Item = u64>) -> Fraction {
        counts.map(|count| Fraction { hit: usize::from(count > 0), found: 1 }).sum()
    }
}

impl std::iter::Sum for Fraction {
    fn sum<I: Iterator<Item = Fraction>>(parts: I) -> Fraction {
        parts.fold(Fraction::default(), |sum, part| Fraction { hit: sum.hit + part.hit, found: sum.found + part.found })
    }
}

/// How much of a file has run.
#[derive(Clone, Copy, Debug)]
pub struct Totals {
    /// Of the lines that have code.
    pub lines: Fraction,
    /// Of the two ways out of each test.
    pub branches: Fraction,
    /// Of the functions.
    pub functions: Fraction,
}

impl Record {
    pub fn of(file: &File) -> Record {
        let mut record = count(file);
        fit_spans(&mut record.functions, &mut record.lines);
        // `genhtml` allows no line that ran with no branch taken, such as the only line of an uncalled function.
        record.branches.retain(|line, tests| record.lines[line] == 0 || tests.iter().any(|&ways| ways != [0, 0]));
        record
    }

    pub fn totals(&self) -> Totals {
        Totals {
            lines: Fraction::of(self.lines.values().copied()),
            branches: Fraction::of(self.branches.values().flatten().flatten().copied()),
            functions: Fraction::of(self.functions.iter().map(|function| function.calls)),
        }
    }
}

fn count(file: &File) -> Record {
    let (mut functions, mut lines, mut branches) = (BTreeMap::new(), Lines::new(), Branches::new());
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
            if let Some(outcomes) = counted.counts.outcomes(pc).filter(|_| is_branch(function, pc)) {
                branches.entry(line).or_default().push(outcomes);
            }
        }
    }
    Record { functions: functions.into_values().collect(), lines, branches }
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
