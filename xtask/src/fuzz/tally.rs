//! What a fuzzing run covered.

use std::time::Duration;

use memchr::memmem;
use perilune_testkit::{Finished, Mode};

#[derive(Default)]
pub struct Tally {
    pub differences: usize,
    /// A worker met an error, so the others should stop.
    pub broken: bool,
    /// The programs that ran in the checking mode.
    pub checked: usize,
    programs: usize,
    sections_done: usize,
    sections_raised: usize,
    modes: Vec<(Mode, JitUse)>,
}

#[derive(Default)]
struct JitUse {
    programs: usize,
    compiling: usize,
    deoptimizing: usize,
    compilations: usize,
    deopts: usize,
}

impl Tally {
    /// Counts the programs that printed `outputs` on the reference, the first ones of each run.
    pub fn add(&mut self, outputs: &[&[u8]], runs: &[(Mode, Finished)]) {
        let count =
            |line: &str| -> usize { outputs.iter().map(|output| memmem::find_iter(output, line).count()).sum() };
        self.programs += outputs.len();
        self.sections_done += count("\ndone\t");
        self.sections_raised += count("\nraised\t");
        self.modes.resize_with(runs.len(), || (Mode::Off, JitUse::default()));
        for ((counted_mode, used), (mode, run)) in self.modes.iter_mut().zip(runs) {
            *counted_mode = *mode;
            for (compilations, deopts) in
                String::from_utf8_lossy(&run.stderr).lines().filter_map(stats).take(outputs.len())
            {
                used.programs += 1;
                used.compiling += usize::from(compilations > 0);
                used.deoptimizing += usize::from(deopts > 0);
                used.compilations += compilations;
                used.deopts += deopts;
            }
        }
    }

    pub fn print(&self, elapsed: Duration) {
        let percent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
        println!("{} programs in {:.1} s; {} differ", self.programs, elapsed.as_secs_f64(), self.differences);
        println!("{} ran in the checking mode", self.checked);
        let raised = percent(self.sections_raised, self.sections_raised + self.sections_done);
        println!("{raised:.0}% of their sections ended in an error");
        for (mode, used) in self.modes.iter().filter(|(mode, _)| *mode != Mode::Off) {
            if used.programs == 0 {
                println!("{mode}: the share that was compiled is unknown, since `jit.stats` gave nothing");
                continue;
            }
            println!(
                "{mode}: {:.1}% ran compiled code and {:.1}% deoptimized ({} compilations, {} deoptimizations)",
                percent(used.compiling, used.programs),
                percent(used.deoptimizing, used.programs),
                used.compilations,
                used.deopts,
            );
        }
    }
}

fn stats(line: &str) -> Option<(usize, usize)> {
    let (compilations, deopts) = line.strip_prefix("== stats ")?.split_once(' ')?;
    Some((compilations.parse().ok()?, deopts.parse().ok()?))
}
