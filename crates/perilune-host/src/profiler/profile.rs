//! A finished profile, and the sums over it.

use super::functions::{Function, FunctionId};
use super::sampler::{Place, Sample};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};
use std::time::Duration;

/// The part of the runtime in which a sample fell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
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
    /// Off the processor: blocked, asleep, or ready while others ran. Only a profile of wall time has this.
    Waiting,
}

impl Activity {
    pub(super) fn name(self) -> &'static str {
        match self {
            Activity::Interpreter => "interpreter",
            Activity::CompiledCode => "compiled code",
            Activity::Library => "libraries",
            Activity::Collector => "collector",
            Activity::Compiler => "JIT compiler",
            Activity::Waiting => "waiting",
        }
    }

    /// Whether it is work for the whole program, which only happens to interrupt one function.
    fn is_shared(self) -> bool {
        matches!(self, Activity::Collector | Activity::Compiler)
    }
}

/// A function and the samples that fell in it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HotFunction {
    /// Its name and where it is defined, as in `fib (main.lua:3)`, `<main.lua:9>` or `string.rep (native)`.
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

/// Where a state spent its time. `Display` gives the report that `perilune -jp` prints.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub(super) functions: Vec<Function>,
    pub(super) stacks: HashMap<(Vec<Place>, Activity), u64>,
    pub(super) cpu_time: Duration,
    pub(super) wall_time: Option<Duration>,
}

impl Profile {
    pub(super) fn add(&mut self, sample: Sample) {
        *self.stacks.entry((sample.stack, sample.activity)).or_default() += u64::from(sample.count);
    }

    pub(super) fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    /// The CPU time of the profiled thread, the host's own code included.
    pub fn cpu_time(&self) -> Duration {
        self.cpu_time
    }

    /// The time from the start to the stop, if this is a profile of wall time.
    pub fn wall_time(&self) -> Option<Duration> {
        self.wall_time
    }

    /// How many samples there are, and in what time.
    pub(super) fn extent(&self) -> String {
        let (time, clock) = self.wall_time.map_or((self.cpu_time, "CPU"), |time| (time, "wall"));
        format!("{} samples in {:.2} s of {clock} time", self.samples(), time.as_secs_f64())
    }

    /// Those that this profile's clock can see.
    pub(super) fn activities(&self) -> impl Iterator<Item = Activity> {
        use Activity::*;
        [Interpreter, CompiledCode, Library, Collector, Compiler].into_iter().chain(self.wall_time.map(|_| Waiting))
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
            if !activity.is_shared() {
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
        for ((stack, _), count) in self.stacks.iter().filter(|((_, activity), _)| !activity.is_shared()) {
            if let Some(place) = stack.iter().find(|place| self.function(place.function).source.is_some()) {
                *sums.entry((place.function, place.line)).or_default() += count;
            }
        }
        let describe = |((id, line), samples)| {
            let function = self.function(id);
            let name = if function.line_defined == 0 { "main chunk".to_owned() } else { function.shown_name() };
            HotLine { source: function.source.clone().unwrap_or_default(), line, function: name, samples }
        };
        let mut lines: Vec<_> = sums.into_iter().map(describe).collect();
        lines.sort_by_key(|line| Reverse(line.samples));
        lines
    }

    /// Writes the stacks in the folded form that flame graph tools read: `outer;inner count`, one a line.
    pub fn write_folded(&self, mut output: impl Write) -> io::Result<()> {
        let mut sums = BTreeMap::<String, u64>::new();
        for ((stack, activity), count) in self.stacks_of_functions() {
            let top = (activity.is_shared() || activity == Activity::Waiting).then(|| format!("({})", activity.name()));
            let labels = stack.iter().map(|&id| self.function(id).folded_label()).chain(top);
            *sums.entry(labels.collect::<Vec<_>>().join(";")).or_default() += count;
        }
        sums.iter().try_for_each(|(stack, count)| writeln!(output, "{stack} {count}"))
    }

    /// The samples by their functions, outermost first, whatever the lines.
    pub(super) fn stacks_of_functions(&self) -> BTreeMap<(Vec<FunctionId>, Activity), u64> {
        let mut sums = BTreeMap::new();
        for ((stack, activity), count) in &self.stacks {
            *sums.entry((stack.iter().rev().map(|place| place.function).collect(), *activity)).or_default() += count;
        }
        sums
    }
}
