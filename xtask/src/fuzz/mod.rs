//! The differential fuzzer: generated programs must print on Perilune, in every mode, what they print on the reference.

mod generator;
mod grammar;
mod program;
mod tally;
mod translate;

use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use perilune_testkit::{Finished, Mode, Runtime, short_diff};

use crate::flags::{Fuzz, modes};
use crate::programs;
use crate::trial::{Language, Scratch, Setting, agrees};
use program::Program;
use tally::Tally;

/// Enough to hide the cost of a process. With more, most programs would meet a library that an earlier one has
/// patched, and that the JIT no longer trusts.
const BATCH: u64 = 25;
const TIMEOUT: Duration = Duration::from_secs(20);
const STRESS_TIMEOUT: Duration = Duration::from_secs(600);
/// A run stops at this many: more would mostly show the same fault.
const MAX_DIFFERENCES: usize = 20;
/// Alone, a program meets other random guard failures than in its batch, so it is tried with several chaos seeds.
const CHAOS_RETRIES: u64 = 20;
/// In one batch of so many, compiled code checks the facts that it holds.
const CHECKED_BATCHES: u64 = 10;
const PROGRESS_SEEDS: u64 = 10_000;

pub fn print(flags: &Fuzz) -> Result<()> {
    print!("{}", Program::new(flags.from.unwrap_or(0), Language::chosen(flags.lua55, flags.luajit)?).source);
    Ok(())
}

pub fn run(flags: &Fuzz, perilune: &Path) -> Result<()> {
    let first = flags.from.unwrap_or(0);
    let seeds = first..first.checked_add(flags.seeds.unwrap_or(1000)).context("the last seed is too large")?;
    let jobs = flags.jobs.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZero::get));
    ensure!(!seeds.is_empty() && jobs > 0, "--seeds and --jobs must be at least 1");
    let language = Language::chosen(flags.lua55, flags.luajit)?;
    let fuzzer = Fuzzer {
        language,
        reference: language.reference()?,
        perilune,
        modes: modes(&flags.jit, &Mode::UNSTRESSED),
        chaos: flags.chaos,
        checks_all: flags.check,
        findings: programs::target_folder()?.join("fuzz"),
        next_batch: AtomicU64::new(0),
        tally: Mutex::default(),
    };
    let started = Instant::now();
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(|| fuzzer.work(&seeds))).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;
    let tally = fuzzer.tally();
    tally.print(started.elapsed());
    ensure!(tally.differences == 0, "{} programs differ; see {}", tally.differences, fuzzer.findings.display());
    Ok(())
}

struct Fuzzer<'a> {
    language: Language,
    reference: Runtime,
    perilune: &'a Path,
    modes: &'a [Mode],
    chaos: bool,
    checks_all: bool,
    findings: PathBuf,
    next_batch: AtomicU64,
    tally: Mutex<Tally>,
}

impl Fuzzer<'_> {
    fn tally(&self) -> std::sync::MutexGuard<'_, Tally> {
        self.tally.lock().expect("a worker panicked")
    }

    fn should_stop(&self) -> bool {
        let tally = self.tally();
        tally.broken || tally.differences >= MAX_DIFFERENCES
    }

    fn work(&self, seeds: &Range<u64>) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        while !self.should_stop() {
            let done = self.next_batch.fetch_add(1, Ordering::Relaxed) * BATCH;
            let programs: Vec<Program> = seeds
                .clone()
                .skip(done as usize)
                .take(BATCH as usize)
                .map(|seed| Program::new(seed, self.language))
                .collect();
            if programs.is_empty() {
                break;
            }
            if done > 0 && done.is_multiple_of(PROGRESS_SEEDS) {
                eprintln!("{done} seeds");
            }
            let mut rest = &programs[..];
            while !rest.is_empty() && !self.should_stop() {
                let settled = self.check_batch(rest, scratch.path()).inspect_err(|_| self.tally().broken = true)?;
                rest = &rest[settled..];
            }
        }
        Ok(())
    }

    /// Compares the programs up to the first that differs, and returns how many that was. A difference may be a
    /// crash, or spoil the process, so the others need a new batch.
    fn check_batch(&self, programs: &[Program], folder: &Path) -> Result<usize> {
        let script = Scratch::write(folder, "batch.lua", &self.batch(programs, folder)?)?;
        let expected = script.run(&self.reference, TIMEOUT)?;
        let expected_outputs = program::outputs(&expected.stdout);
        check_generator(programs, &expected, &expected_outputs)?;

        let checks = self.checks_all || (programs[0].seed / BATCH).is_multiple_of(CHECKED_BATCHES);
        let mut runs = Vec::new();
        let mut first_difference: Option<(usize, Setting)> = None;
        for &mode in self.modes {
            let chaos = (self.chaos && mode != Mode::Off).then_some(programs[0].seed);
            let setting = Setting { language: self.language, mode, chaos, checks: checks && mode != Mode::Off };
            let actual = self.run_perilune(&script, setting)?;
            let outputs = program::outputs(&actual.stdout);
            let unequal = (0..programs.len()).find(|&index| outputs.get(index) != Some(&expected_outputs[index]));
            let differing = unequal.or((!agrees(&expected, &actual)).then_some(programs.len() - 1));
            if let Some(index) = differing.filter(|index| first_difference.is_none_or(|(first, _)| *index < first)) {
                first_difference = Some((index, setting));
            }
            runs.push((mode, actual));
        }

        let settled = first_difference.map_or(programs.len(), |(index, _)| index + 1);
        self.tally().add(&expected_outputs[..settled], &runs);
        self.tally().checked += if checks { settled } else { 0 };
        if let Some((_, setting)) = first_difference {
            self.tally().differences += 1;
            self.save_difference(programs, settled - 1, setting, folder)?;
        }
        Ok(settled)
    }

    /// A third of the dialect's programs come as the bytecode that LuaJIT makes of them.
    fn batch(&self, programs: &[Program], folder: &Path) -> Result<Vec<u8>> {
        if self.language != Language::LuaJit {
            return Ok(program::batch(programs).into_bytes());
        }
        let compiler = Scratch::write(folder, "compile.lua", program::batch_compiler(programs).as_bytes())?;
        let finished = compiler.run(&self.reference, TIMEOUT)?;
        finished.expect_success().context("the generator is at fault")?;
        Ok(program::batch_of_calls(&finished.stdout))
    }

    fn run_perilune(&self, script: &Scratch, setting: Setting) -> Result<Finished> {
        script.run(&setting.runtime(self.perilune), if setting.mode == Mode::Stress { STRESS_TIMEOUT } else { TIMEOUT })
    }

    /// Saves the smallest script that shows the difference: the program alone, or after those before it.
    fn save_difference(&self, programs: &[Program], index: usize, setting: Setting, folder: &Path) -> Result<()> {
        let Program { seed, source } = &programs[index];
        let alone = (format!("seed-{seed}.lua"), source.clone().into_bytes());
        let mut candidates: Vec<_> = match setting.chaos {
            Some(_) => {
                (0..CHAOS_RETRIES).map(|chaos| (alone.clone(), Setting { chaos: Some(chaos), ..setting })).collect()
            }
            None => vec![(alone, setting)],
        };
        for programs in [&programs[index..=index], &programs[..=index], programs] {
            candidates.push(((format!("seed-{seed}-batch.lua"), self.batch(programs, folder)?), setting));
        }

        let last = candidates.len() - 1;
        for (number, ((name, source), setting)) in candidates.into_iter().enumerate() {
            let script = Scratch::write(folder, &name, &source)?;
            let (expected, actual) = (script.run(&self.reference, TIMEOUT)?, self.run_perilune(&script, setting)?);
            let evidence = match agrees(&expected, &actual) {
                false => format!("{}\n{}", short_diff(&expected.stdout, &actual.stdout), actual.ending()),
                true if number == last => "It did not differ when it was run again.".to_owned(),
                true => continue,
            };
            fs::create_dir_all(&self.findings)?;
            let path = self.findings.join(name);
            fs::write(&path, source)?;
            println!("seed {seed} differs: cargo xtask reduce {setting} {path:?}\n{evidence}\n");
            break;
        }
        Ok(())
    }
}

/// A program that does not compile or end on the reference would test nothing.
fn check_generator(programs: &[Program], reference: &Finished, outputs: &[&[u8]]) -> Result<()> {
    for (Program { seed, .. }, output) in programs.iter().zip(outputs) {
        if let Some((_, message)) = String::from_utf8_lossy(output).split_once("\n== does not compile: ") {
            bail!("the generator is at fault: seed {seed} does not compile: {}", message.trim_end());
        }
    }
    let seed = programs[outputs.len().clamp(1, programs.len()) - 1].seed;
    let ended = reference.succeeded() && outputs.len() == programs.len();
    ensure!(ended, "the generator is at fault: on the reference, seed {seed} ended with {}", reference.ending());
    Ok(())
}
