//! Makes a generated body into a script that stands alone, and scripts into a batch.

use std::fmt::Write;

use super::generator;
use super::translate::to_luajit;
use crate::trial::Language;

const PRELUDE: &str = include_str!("rules/prelude.lua");
const LUAJIT_PRELUDE: &str = include_str!("rules/luajit.lua");
const DRIVER: &str = include_str!("driver.lua");
const SEPARATOR: &[u8] = b"\n== seed ";

/// Prints the calls of a batch, with every third program compiled.
const COMPILER: &str = r#"local function run(seed, source)
  local chunk = seed % 9 < 3 and string.dump(assert(load(source, "@seed.lua")), seed % 2 == 0) or source
  print(("run(%d, %q)"):format(seed, chunk))
end
"#;

const PLAIN: &str = "print(pcall(main, function(v) return v end))\n";

const IN_COROUTINE: &str = r#"local thread, yields = coroutine.create(main), 0
local ok, value = coroutine.resume(thread, coroutine.yield)
while coroutine.status(thread) == "suspended" do
  yields = yields * 31 + (math.type(value) == "integer" and value or 1)
  ok, value = coroutine.resume(thread, yields & 255)
end
print(ok, value, yields)
"#;

pub struct Program {
    pub seed: u64,
    pub source: String,
}

impl Program {
    /// The seed also chooses how the body is run: plain, in a coroutine, or through `string.dump` and `load`.
    pub fn new(seed: u64, language: Language) -> Self {
        let (body, _) = generator::generate(seed, language);
        let (reload, start) = match seed % 6 {
            0 | 3 => ("", PLAIN),
            1 | 4 => ("", IN_COROUTINE),
            2 => ("main = load(string.dump(main))\n", PLAIN),
            _ => ("main = load(string.dump(main, true))\n", PLAIN),
        };
        let program = format!("local function main(pause)\n{PRELUDE}{body}\nend\n{reload}{start}");
        let program = match language {
            Language::Lua54 | Language::Lua55 => program,
            Language::LuaJit => LUAJIT_PRELUDE.to_owned() + &to_luajit(&program),
        };
        Self { seed, source: format!("-- Fuzz seed {seed}.\n{program}") }
    }
}

/// One script that runs all the programs.
pub fn batch(programs: &[Program]) -> String {
    with_calls(DRIVER, programs)
}

/// A script whose output is for [`batch_of_calls`].
pub fn batch_compiler(programs: &[Program]) -> String {
    with_calls(COMPILER, programs)
}

pub fn batch_of_calls(calls: &[u8]) -> Vec<u8> {
    [DRIVER.as_bytes(), calls].concat()
}

fn with_calls(start: &str, programs: &[Program]) -> String {
    let mut script = start.to_owned();
    for Program { seed, source } in programs {
        writeln!(script, "run({seed}, [==[\n{source}]==])").expect("a string takes any text");
    }
    script
}

/// What each program of a batch printed, as far as the batch got.
pub fn outputs(stdout: &[u8]) -> Vec<&[u8]> {
    let starts: Vec<usize> = memchr::memmem::find_iter(stdout, SEPARATOR).chain([stdout.len()]).collect();
    starts.windows(2).map(|pair| &stdout[pair[0]..pair[1]]).collect()
}
