//! Finds the compilation and the passes without which a difference goes away.

use std::time::Duration;

use anyhow::{Context, Result};
use perilune_testkit::{Finished, Runtime};

use crate::trial::{Scratch, agrees};

const PASSES: &str = "[jit] passes: ";
const COMPILED: &str = "[jit] compiled ";

pub fn print(script: &Scratch, faulty: &Runtime, expected: &Finished, timeout: Duration) -> Result<()> {
    let limited = |limit: usize| faulty.clone().with_debug(format!("limit={limit}"));
    let differs = |runtime: &Runtime| -> Result<bool> { Ok(!agrees(expected, &script.run(runtime, timeout)?)) };
    if differs(&limited(0))? {
        println!("It differs with nothing compiled (limit=0), so no compilation is at fault.");
        return Ok(());
    }

    let log = script.run_with(&faulty.clone().with_debug("passes"), &["-jv"], timeout)?.stderr;
    let log = String::from_utf8_lossy(&log);
    let passes = log.lines().find_map(|line| line.strip_prefix(PASSES)).context("the program named no passes")?;
    let compilations: Vec<&str> = log.lines().filter_map(|line| line.strip_prefix(COMPILED)).collect();
    // A compilation that crashes is never logged, so the search goes one further.
    let (mut right, mut wrong) = (0, compilations.len() + 1);
    if !differs(&limited(wrong))? {
        println!("The difference comes and goes, so the compilation at fault cannot be found.");
        return Ok(());
    }
    while wrong - right > 1 {
        let middle = right.midpoint(wrong);
        *(if differs(&limited(middle))? { &mut wrong } else { &mut right }) = middle;
    }
    let culprit = compilations.get(wrong - 1).unwrap_or(&"one that did not finish");
    println!("It is right with limit={right}, and wrong with limit={wrong}. That compilation is: {culprit}");

    let mut cures = Vec::new();
    for pass in passes.split(' ') {
        if !differs(&limited(wrong).with_debug(format!("skip={pass}")))? {
            cures.push(format!("skip={pass}"));
        }
    }
    let without_passes =
        passes.split(' ').fold(limited(wrong), |runtime, pass| runtime.with_debug(format!("skip={pass}")));
    if !cures.is_empty() {
        println!("It is right with {}.", cures.join(", or with "));
    } else if differs(&without_passes)? {
        println!("It is wrong with every pass skipped: look at IR building, the back end or deoptimization.");
    } else {
        println!("It is right with every pass skipped, but with no single one.");
    }
    Ok(())
}
