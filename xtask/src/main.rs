//! Development chores, run as `cargo xtask COMMAND`. `docs/testing.md` describes them.

#![forbid(unsafe_code)]

mod bench;
mod bless;
mod dist;
mod flags;
mod fuzz;
mod install;
mod licences;
mod luajit;
mod programs;
mod reduce;
mod suite;
mod trial;

use flags::{Xtask, XtaskCmd};

fn main() -> anyhow::Result<()> {
    let Xtask { perilune, subcommand } = Xtask::from_env_or_exit();
    let perilune = || programs::perilune(perilune.as_deref());
    match subcommand {
        XtaskCmd::Bless(flags) => bless::run(&flags),
        XtaskCmd::Dist(flags) => dist::run(&flags),
        XtaskCmd::Licences(_) => licences::run(),
        XtaskCmd::Install(flags) => install::run(&flags),
        XtaskCmd::Suite(flags) => suite::run(&flags, &perilune()?),
        XtaskCmd::Bench(flags) if flags.check => bench::check(&flags, &perilune()?),
        XtaskCmd::Bench(flags) if flags.lua55 => bench::lua55::run(&flags, &perilune()?),
        XtaskCmd::Bench(flags) if flags.scaling => bench::scaling::run(&flags, &perilune()?),
        XtaskCmd::Bench(flags) => match &flags.instructions {
            Some(baseline) => bench::instructions::run(&flags, &perilune()?, baseline),
            None => bench::run(&flags, &perilune()?),
        },
        XtaskCmd::Fuzz(flags) if flags.print => fuzz::print(&flags),
        XtaskCmd::Fuzz(flags) => fuzz::run(&flags, &perilune()?),
        XtaskCmd::Luajit(flags) => luajit::run(&flags, &perilune()?),
        XtaskCmd::Reduce(flags) => reduce::run(&flags, &perilune()?),
    }
}
