//! Writes or checks the records of scripts. A record comes from an oracle, never from Perilune.

use std::fs;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use perilune_testkit::{Oracle, Runtime, Script, find_scripts, repository};

use crate::flags::{Bless, selects};
use crate::install::LUA_API;
use crate::programs;

const FOLDERS: [&str; 2] = ["tests/lua", "bench"];
const TIMEOUT: Duration = Duration::from_secs(300);

pub fn run(flags: &Bless) -> Result<()> {
    programs::build_benchmark_module(&LUA_API)?;
    let (lua, lua55, luajit2) = (programs::reference(), programs::reference_55(), programs::luajit2());
    let (mut agreed, mut without_oracle, mut failed) = (0, 0, 0);
    for folder in FOLDERS {
        for script in find_scripts(&repository().join(folder))? {
            let name = format!("{folder}/{}.lua", script.name);
            if !selects(&flags.filters, &name) || script.directives.skip.is_some() {
                continue;
            }
            let oracle = match script.directives.oracle {
                Oracle::Lua => &lua,
                Oracle::Lua55 => &lua55,
                Oracle::LuaJit2 => &luajit2,
                Oracle::None => {
                    without_oracle += 1;
                    continue;
                }
            };
            let result = match oracle {
                Ok(oracle) if flags.check => script.check(oracle, TIMEOUT).map(drop),
                Ok(oracle) => write_record(&script, oracle),
                Err(missing) => Err(anyhow!("{missing:#}")),
            };
            match result {
                Ok(()) => agreed += 1,
                Err(error) => {
                    failed += 1;
                    println!("FAILED {name}: {error:#}");
                }
            }
        }
    }
    ensure!(agreed + without_oracle + failed > 0, "no script matches");
    println!("{agreed} records agree with their oracle; {without_oracle} scripts have no oracle");
    ensure!(failed == 0, "{failed} scripts failed");
    Ok(())
}

fn write_record(script: &Script, oracle: &Runtime) -> Result<()> {
    let finished = perilune_testkit::run(script.command(oracle), TIMEOUT)?;
    finished.expect_success()?;
    if !script.record().is_ok_and(|record| record == finished.stdout) {
        fs::write(script.record_path(), finished.stdout)?;
        println!("wrote {}", script.record_path().display());
    }
    Ok(())
}
