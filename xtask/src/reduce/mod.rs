//! Shrinks a script on which Perilune differs from the reference, and says which part of the JIT is at fault.

mod blame;
mod shrink;

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use perilune_testkit::{Finished, Mode, Runtime, short_diff};

use crate::flags::{Reduce, modes};
use crate::trial::{Language, Scratch, Setting, agrees};

const FIRST_TIMEOUT: Duration = Duration::from_secs(60);

pub fn run(flags: &Reduce, perilune: &Path) -> Result<()> {
    let source = fs::read(&flags.file).with_context(|| format!("cannot read {}", flags.file.display()))?;
    let name = flags.file.file_name().unwrap_or_default().to_string_lossy();
    let folder = tempfile::tempdir()?;
    let script = Scratch::write(folder.path(), &name, &source)?;
    let language = Language::chosen(flags.lua55, flags.luajit)?;
    let reference = language.reference()?;
    let expected = script.run(&reference, FIRST_TIMEOUT)?;
    ensure!(expected.status.is_some(), "the script does not end on the reference");
    ensure!(agrees(&expected, &script.run(&reference, FIRST_TIMEOUT)?), "the reference's output changes between runs");

    let (setting, actual) = first_difference(flags, perilune, &script, &expected)?;
    let interpreter = language.perilune(perilune, Mode::Off);
    let interpreter_is_right =
        setting.mode != Mode::Off && agrees(&expected, &script.run(&interpreter, FIRST_TIMEOUT)?);
    let fault = Fault {
        witness: if interpreter_is_right { interpreter } else { reference.clone() },
        faulty: setting.runtime(perilune),
        reference_timeout: patience(&expected),
        faulty_timeout: patience(if actual.status.is_some() { &actual } else { &expected }) * 4,
        reference,
        expected,
        actual,
    };
    eprintln!("differs with {setting}; shrinking");
    let reduced =
        shrink::shrink(source, |candidate| fault.shows_in(&Scratch::write(folder.path(), &name, candidate)?))?;
    let path = flags.file.with_extension("reduced.lua");
    fs::write(&path, &reduced)?;

    let script = Scratch::write(folder.path(), &name, &reduced)?;
    let (expected, actual) =
        (script.run(&fault.reference, FIRST_TIMEOUT)?, script.run(&fault.faulty, fault.faulty_timeout)?);
    println!(
        "{}\n{}\n{}\n",
        String::from_utf8_lossy(&reduced),
        short_diff(&expected.stdout, &actual.stdout),
        actual.ending()
    );
    println!("To repeat it: {} {path:?}", fault.faulty);
    if interpreter_is_right {
        blame::print(&script, &fault.faulty, &expected, fault.faulty_timeout)
    } else {
        println!("It differs with the JIT off, so no compilation is at fault.");
        Ok(())
    }
}

fn first_difference(
    flags: &Reduce,
    perilune: &Path,
    script: &Scratch,
    expected: &Finished,
) -> Result<(Setting, Finished)> {
    for &mode in modes(&flags.jit, &Mode::ALL) {
        let setting = Setting {
            language: Language::chosen(flags.lua55, flags.luajit)?,
            mode,
            chaos: flags.chaos,
            checks: flags.check,
        };
        let actual = script.run(&setting.runtime(perilune), FIRST_TIMEOUT)?;
        if !agrees(expected, &actual) {
            return Ok((setting, actual));
        }
    }
    bail!("Perilune agrees with the reference on this script")
}

/// Many candidates loop for ever, so they get little more time than the original took.
fn patience(original: &Finished) -> Duration {
    original.cpu * 5 + Duration::from_millis(250)
}

/// The difference that every smaller script must keep.
struct Fault {
    reference: Runtime,
    faulty: Runtime,
    /// A second run that must agree with the reference. It rules out scripts that print an address, or whatever
    /// else Lua leaves open: the interpreter if that was right at first, or else the reference again.
    witness: Runtime,
    expected: Finished,
    actual: Finished,
    reference_timeout: Duration,
    faulty_timeout: Duration,
}

impl Fault {
    fn shows_in(&self, script: &Scratch) -> Result<bool> {
        let expected = script.run(&self.reference, self.reference_timeout)?;
        if expected.status != self.expected.status {
            return Ok(false);
        }
        let actual = script.run(&self.faulty, self.faulty_timeout)?;
        let unsigned_nans = |run: &Finished| run.stdout.escape_ascii().to_string().replace("-nan", "nan");
        // A crash must stay a crash, and wrong output must stay wrong output.
        let same_fault = actual.status == self.actual.status
            && (actual.status != expected.status || unsigned_nans(&actual) != unsigned_nans(&expected));
        Ok(same_fault && agrees(&expected, &script.run(&self.witness, self.faulty_timeout)?))
    }
}
