//! Runs every script under `tests/lua` in every mode, as `AREA/name::MODE`. `docs/testing.md` describes them.

use libtest_mimic::{Arguments, Trial};
use perilune_testkit::{Mode, Runtime, find_scripts, repository};
use std::env;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(300);

fn main() {
    let scripts = find_scripts(&repository().join("tests/lua")).expect("the scripts can be read");
    let program = env::var_os("PERILUNE_PROGRAM").unwrap_or(env!("CARGO_BIN_EXE_perilune").into());
    let mut trials = Vec::new();
    for script in scripts {
        if let Some(reason) = &script.directives.skip {
            eprintln!("skipped {}: {reason}", script.name);
            continue;
        }
        for mode in Mode::ALL.into_iter().filter(|&mode| mode != Mode::Stress || script.directives.stress) {
            let (script, runtime) = (script.clone(), Runtime::perilune(program.as_ref(), mode));
            // Debian's packages are there only where `.ci/run` has installed them.
            let needs_packages = !script.directives.needs.is_empty();
            let trial = Trial::test(format!("{}::{mode}", script.name), move || {
                script.check(&runtime, TIMEOUT).map(drop).map_err(|error| format!("{runtime}\n{error:#}").into())
            });
            trials.push(trial.with_ignored_flag(needs_packages));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
