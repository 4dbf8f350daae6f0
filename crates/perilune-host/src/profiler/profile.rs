//! A finished profile, and the sums over it.

use super::functions::{Function, FunctionId};
use super::sampler::{Place, Sample};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};
use std::time::Duration;

/// The part of the runtime in which a sample fell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// Lua code, interpreted.
    Interpreter,
    /// Lua code, compiled to machine code.
    CompiledCode,
    /// A function written in Rust or C.
    Library,
    /// The garbage collector.
    Collector,
    /// The JIT, compiling.
    Compiler,
}

/// A function and the samples that fell in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HotFunction {
    /// Its name and where it is defined, as in `fib (main.lua:3)` or `string.rep (native)`.
    pub label: String,
    /// Samples in the function itself.
    pub own_samples: u64,
    /// Samples in it and in all that it called.
    pub total_samples: u64,
}

/// A line of Lua and the samples that fell in it, or in the natives that it called.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HotLine {
    /// The file, or the chunk's name.
    pub source: String,
    /// Counted from 1; zero in stripped code.
    pub line: u32,
    /// The name of the function that holds the line.
    pub function: String,
    /// How many samples fell there.
    pub samples: u64,
}

/// Where a state spent its CPU time. `Display` gives the report that `perilune -jp` prints.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub(super) functions: Vec<Function>,
    pub(super) stacks: HashMap<(Vec<Place>, Activity), u64>,
    pub(super) cpu_time: Duration,
}

impl Profile {
    pub(super) fn add(&mut self, sample: Sample) {
        *self.stacks.entry((sample.stack, sample.activity)).or_default() += u64::from(sample.count);
    }

    fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    /// The CPU time of the profiled thread, the host's own code included.
    pub fn cpu_time(&self) -> Duration {
        self.cpu_time
    }

    /// How many samples there are.
    pub fn samples(&self) -> u64 {
        self.stacks.values().sum()
    }

    /// How many samples fell in one part of the runtime.
    pub fn samples_in(&self, activity: Activity) -> u64 {
        self.stacks.iter().filter(|((_, own), _)| *own == activity).map(|(_, count)| count).sum()
    }

    /// The functions, from the one with the most samples of its own. The collector's and the JIT's are no one's own.
    pub fn functions(&self) -> Vec<HotFunction> {
        let mut sums = BTreeMap::<FunctionId, (u64, u64)>::new();
        for ((stack, activity), count) in &self.stacks {
            if runtime_label(*activity).is_none() {
                sums.entry(stack[0].function).or_default().0 += count;
            }
            for function in stack.iter().map(|place| place.function).collect::<BTreeSet<_>>() {
                sums.entry(function).or_default().1 += count;
            }
        }
        let describe = |(id, (own_samples, total_samples))| HotFunction {
            label: self.function(id).to_string(),
            own_samples,
            total_samples,
        };
        let mut functions: Vec<_> = sums.into_iter().map(describe).collect();
        functions.sort_by_key(|function| Reverse((function.own_samples, function.total_samples)));
        functions
    }

    /// The lines, from the one with the most samples. The collector's and the JIT's are left out.
    pub fn lines(&self) -> Vec<HotLine> {
        let mut sums = BTreeMap::<(FunctionId, u32), u64>::new();
        for ((stack, _), count) in self.stacks.iter().filter(|((_, activity), _)| runtime_label(*activity).is_none()) {
            if let Some(place) = stack.iter().find(|place| self.function(place.function).source.is_some()) {
                *sums.entry((place.function, place.line)).or_default() += count;
            }
        }
        let describe = |((id, line), samples)| {
            let function = self.function(id);
            let name = if function.line_defined == 0 { "main chunk" } else { function.shown_name() };
            HotLine { source: function.source.clone().unwrap_or_default(), line, function: name.to_owned(), samples }
        };
        let mut lines: Vec<_> = sums.into_iter().map(describe).collect();
        lines.sort_by_key(|line| Reverse(line.samples));
        lines
    }

    /// Writes the stacks in the folded form that flame graph tools read: `outer;inner count`, one a line.
    pub fn write_folded(&self, mut output: impl Write) -> io::Result<()> {
        self.folded().try_for_each(|line| writeln!(output, "{line}"))
    }

    pub(super) fn folded(&self) -> impl Iterator<Item = String> {
        // In this form a semicolon ends a name, and a hash may start a comment.
        let label = |place: &Place| self.function(place.function).to_string().replace(';', "；").replace("# ", "#");
        let mut sums = BTreeMap::<String, u64>::new();
        for ((stack, activity), count) in &self.stacks {
            let labels = stack.iter().rev().map(label).chain(runtime_label(*activity).map(String::from));
            *sums.entry(labels.collect::<Vec<_>>().join(";")).or_default() += count;
        }
        sums.into_iter().map(|(stack, count)| format!("{stack} {count}"))
    }
}

/// Work that the runtime does for the whole program, which only happens to interrupt one function.
fn runtime_label(activity: Activity) -> Option<&'static str> {
    match activity {
        Activity::Collector => Some("(collector)"),
        Activity::Compiler => Some("(JIT compiler)"),
        _ => None,
    }
}
