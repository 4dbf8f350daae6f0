//! What can be set about the JIT.

use perilune_vm::tier::Thresholds;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    Off,
    #[default]
    On,
    /// Compiles at the lowest thresholds.
    Eager,
}

impl Mode {
    pub fn from_name(name: &[u8]) -> Option<Mode> {
        match name {
            b"off" => Some(Mode::Off),
            b"on" => Some(Mode::On),
            b"eager" => Some(Mode::Eager),
            _ => None,
        }
    }

    /// Nothing if there is to be no JIT.
    pub fn options(self) -> Option<Options> {
        match self {
            Mode::Off => None,
            Mode::On => Some(Options::default()),
            Mode::Eager => Some(Options::eager()),
        }
    }
}

macro_rules! passes {
    ($($pass:ident $name:literal,)*) => {
        /// The optimizations that can be turned off, to corner a fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Pass { $($pass,)* }

        impl Pass {
            pub const NAMES: &[&str] = &[$($name,)*];

            pub fn from_name(name: &str) -> Option<Pass> {
                match name { $($name => Some(Pass::$pass),)* _ => None }
            }
        }
    };
}

passes! {
    Inline "inline",
    Peel "peel",
    Redundancy "redundancy",
    Hoist "hoist",
    Escape "escape",
    Bounds "bounds",
    Narrow "narrow",
    Ranges "ranges",
    Vectors "vectors",
    Dead "dead",
}

#[derive(Clone, Debug)]
pub struct Options {
    pub thresholds: Thresholds,
    /// How many failed guards a piece of code is allowed before it is compiled again. It doubles each time.
    pub exit_limit: u32,
    /// The most bytes of machine code. Past it, all code is thrown away.
    pub code_limit: usize,
    pub skipped: Vec<Pass>,
    /// Logs each compilation and deoptimization to standard error.
    pub verbose: bool,
    /// Lists the IR of each compilation too.
    pub dump: bool,
    /// Lists the bytecode, the IR and the machine code of each compilation, with source lines.
    pub listing: bool,
    /// Names each piece of code in `/tmp/perf-PID.map`.
    pub perf_map: bool,
    /// Checks the IR after each pass, and the register allocation.
    pub verify: bool,
    /// Makes code verify the facts and the assumptions that it holds, after each call, safepoint and store.
    pub checks_facts: bool,
    /// Names the passes when the JIT is installed.
    pub lists_passes: bool,
    /// Prints a line of counts when the state closes.
    pub statistics: bool,
    /// The seed with which guards fail at random.
    pub chaos: Option<u64>,
    /// Stops compiling after this many compilations.
    pub limit: Option<u64>,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            thresholds: Thresholds { calls: 300, turns: 400, payback: 400 },
            exit_limit: 24,
            code_limit: 64 << 20,
            skipped: Vec::new(),
            verbose: false,
            dump: false,
            listing: false,
            perf_map: false,
            verify: false,
            checks_facts: false,
            lists_passes: false,
            statistics: false,
            chaos: None,
            limit: None,
        }
    }
}

impl Options {
    /// Compiles, and compiles again, as soon as there is any feedback.
    pub fn eager() -> Options {
        Options { thresholds: Thresholds { calls: 2, turns: 2, payback: 0 }, exit_limit: 1, ..Options::default() }
    }

    pub fn runs(&self, pass: Pass) -> bool {
        !self.skipped.contains(&pass)
    }

    /// Applies a list such as `verify,chaos=7,skip=inline`, or returns the item that makes no sense.
    pub fn apply_debug_list<'a>(&mut self, list: &'a str) -> Result<(), &'a str> {
        list.split(',').filter(|item| !item.is_empty()).try_for_each(|item| self.apply_debug_item(item).ok_or(item))
    }

    fn apply_debug_item(&mut self, item: &str) -> Option<()> {
        match item.split_once('=').unwrap_or((item, "")) {
            ("stats", "") => self.statistics = true,
            ("verify", "") => self.verify = true,
            ("check", "") => self.checks_facts = true,
            ("passes", "") => self.lists_passes = true,
            ("dump", "") => self.dump = true,
            ("listing", "") => self.listing = true,
            ("perf", "") => self.perf_map = true,
            ("chaos", seed) => self.chaos = Some(seed.parse().ok()?),
            ("limit", count) => self.limit = Some(count.parse().ok()?),
            ("skip", pass) => self.skipped.push(Pass::from_name(pass)?),
            ("calls", count) => self.thresholds.calls = count.parse().ok()?,
            ("turns", count) => self.thresholds.turns = count.parse().ok()?,
            ("payback", count) => self.thresholds.payback = count.parse().ok()?,
            ("exits", count) => self.exit_limit = count.parse().ok()?,
            _ => return None,
        }
        Some(())
    }
}
