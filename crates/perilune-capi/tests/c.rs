//! Runs the C programs under `tests/c`. Each must print its record, `name.out`.
//!
//! A program is built as a shared object, and a child of this process, which exports the API, calls its `main`. The
//! ignored tests need outside programs: `reference::` runs each on Lua 5.4.8 (with `BLESS=1`, to write its record),
//! and `valgrind::` checks its use of memory. Those under `own` use what only Perilune has.
//!
//! A program's first comment may say `stress: no`, `valgrind: no`, or `needs:` and a Debian package, which makes its
//! tests ignored ones.

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};
use perilune_testkit::{Finished, Mode, Runtime};
use std::ffi::{CString, c_int};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

const TIMEOUT: Duration = Duration::from_secs(300);
const CRATE: &str = env!("CARGO_MANIFEST_DIR");

/// The cases of `misuse.c`, and the complaint for each.
const MISUSES: [(&str, &str); 10] = [
    ("pop", "not enough values on the stack"),
    ("index", "invalid index"),
    ("overflow", "stack overflow (lua_checkstack is missing)"),
    ("results", "not enough values on the stack"),
    ("call", "not enough values on the stack"),
    ("table", "table expected"),
    ("buffer", "the stack is unbalanced around a buffer"),
    ("close", "a to-be-closed slot is moved"),
    ("states", "values are moved between independent states"),
    ("suspended", "a call on a suspended or dead thread"),
];

fn main() -> Result<()> {
    if let Some(program) = env::var_os("C_TEST_PROGRAM") {
        std::process::exit(call_main(CString::new(program.into_encoded_bytes())?));
    }
    let mut trials = vec![trial("every_declared_function_is_exported".into(), every_declared_function_is_exported)];
    for (folder, has_oracle) in [("tests/c", true), ("tests/c/own", false)] {
        for entry in fs::read_dir(Path::new(CRATE).join(folder))? {
            let source = entry?.path();
            if source.extension().is_some_and(|extension| extension == "c" || extension == "cpp") {
                trials.extend(trials_of(source, has_oracle)?);
            }
        }
    }
    let misuse = trial("a_debug_build_reports_misuse".into(), misuse_is_reported);
    trials.push(misuse.with_ignored_flag(!cfg!(debug_assertions)));
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn call_main(program: CString) -> c_int {
    // Nothing else here refers to the crate, which would then not be linked.
    std::hint::black_box(perilune_capi::install as *const ());
    // SAFETY: the name ends in a NUL, and every test program has a `main` that takes nothing.
    unsafe {
        let library = libc::dlopen(program.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "{:?}", std::ffi::CStr::from_ptr(libc::dlerror()));
        let main: Option<extern "C" fn() -> c_int> = std::mem::transmute(libc::dlsym(library, c"main".as_ptr()));
        main.expect("the program has a main")()
    }
}

fn trial(name: String, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || test().map_err(|error| format!("{error:#}").into()))
}

fn trials_of(source: PathBuf, has_oracle: bool) -> Result<Vec<Trial>> {
    let text = fs::read_to_string(&source)?;
    let name = source.file_stem().unwrap_or_default().display().to_string();
    let make = |kind: &str, test: fn(&Path) -> Result<()>| {
        let source = source.clone();
        trial(format!("{kind}::{name}"), move || test(&source))
            .with_ignored_flag(kind != "perilune" || text.contains("needs: "))
    };
    let mut trials = vec![make("perilune", on_perilune)];
    // Valgrind takes a switch between stacks that lie close together for a push or a pop.
    trials.extend((!text.contains("valgrind: no")).then(|| make("valgrind", under_valgrind)));
    trials.extend(has_oracle.then(|| make("reference", on_reference)));
    Ok(trials)
}

fn on_perilune(source: &Path) -> Result<()> {
    let program = build_for_perilune(source, &Path::new(CRATE).join("include"), "perilune")?;
    let allows_stress = !fs::read_to_string(source)?.contains("stress: no");
    for mode in Mode::ALL.into_iter().filter(|&mode| mode != Mode::Stress || allows_stress) {
        run(host(&[], mode)?, &program)?.expect_output(&record(source)?).with_context(|| format!("in mode {mode}"))?;
    }
    Ok(())
}

fn under_valgrind(source: &Path) -> Result<()> {
    let program = build_for_perilune(source, &Path::new(CRATE).join("include"), "valgrind")?;
    let valgrind = ["valgrind", "--quiet", "--error-exitcode=9", "--leak-check=full", "--fair-sched=yes"];
    run(host(&valgrind, Mode::On)?, &program)?.expect_output(&record(source)?)
}

/// Also shows that what was compiled against Lua's own headers runs here.
fn on_reference(source: &Path) -> Result<()> {
    let lua = PathBuf::from(env::var_os("LUA_REFERENCE").context("LUA_REFERENCE is not set")?);
    let prefix = lua.ancestors().nth(2).context("LUA_REFERENCE must be PREFIX/bin/lua")?;
    let (headers, libraries) = (prefix.join("include"), prefix.join("lib").display().to_string());
    let program = build(source, &headers, "lua", &["-L", &libraries, &format!("-Wl,-rpath,{libraries}"), "-llua"])?;
    let finished = run(Runtime::lua(&program).command(), &program)?;
    if env::var_os("BLESS").is_some() {
        finished.expect_success()?;
        return Ok(fs::write(source.with_extension("out"), &finished.stdout)?);
    }
    finished.expect_output(&record(source)?).context("on Lua 5.4.8")?;
    run(host(&[], Mode::On)?, &build_for_perilune(source, &headers, "foreign")?)?.expect_output(&record(source)?)
}

fn misuse_is_reported() -> Result<()> {
    let source = Path::new(CRATE).join("tests/c/support/misuse.c");
    let program = build_for_perilune(&source, &Path::new(CRATE).join("include"), "perilune")?;
    for (case, complaint) in MISUSES {
        let mut command = host(&[], Mode::On)?;
        command.env("MISUSE", case).env("RUST_BACKTRACE", "0");
        let finished = run(command, &program)?;
        let reported = String::from_utf8_lossy(&finished.stderr).contains(&format!("C API misuse: {complaint}"));
        ensure!(reported && !finished.succeeded(), "{case}: {}", finished.ending());
    }
    Ok(())
}

fn every_declared_function_is_exported() -> Result<()> {
    let mut count = 0;
    for header in fs::read_dir(Path::new(CRATE).join("include"))? {
        for line in fs::read_to_string(header?.path())?.lines().filter(|line| line.starts_with("LUA")) {
            let name = line.split(['(', ')']).nth(1).context("a declaration has its name in parentheses")?;
            // SAFETY: the name ends in a NUL.
            let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, CString::new(name)?.as_ptr()) };
            ensure!(!address.is_null(), "{name} is not exported");
            count += 1;
        }
    }
    ensure!(count > 150, "only {count} declarations were found");
    Ok(())
}

fn record(source: &Path) -> Result<Vec<u8>> {
    fs::read(source.with_extension("out")).context("the program has no record")
}

fn build_for_perilune(source: &Path, headers: &Path, variant: &str) -> Result<PathBuf> {
    build(source, headers, variant, &["-shared", "-fPIC"])
}

/// Builds in a folder of the program's own, in which it also runs.
fn build(source: &Path, headers: &Path, variant: &str, options: &[&str]) -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(variant).join(source.file_stem().unwrap_or_default());
    fs::create_dir_all(&folder)?;
    if fs::read_to_string(source)?.contains("needs: locales") {
        let mut command = Command::new("localedef");
        command.args(["-i", "de_DE", "-f", "ISO-8859-1"]).arg(folder.join("de_DE.ISO-8859-1"));
        perilune_testkit::run(command, TIMEOUT)?.expect_success()?;
    }
    let is_c = source.extension().is_some_and(|extension| extension == "c");
    let (variable, compiler) = if is_c { ("CC", "cc") } else { ("CXX", "c++") };
    let mut command = Command::new(env::var_os(variable).unwrap_or(compiler.into()));
    command
        .args(["-g", "-pthread", "-fexceptions", "-Wall", "-Werror", "-I"])
        .arg(headers)
        .arg("-I")
        .arg(Path::new(CRATE).join("tests/c/support"));
    command.arg(source).arg("-o").arg(folder.join("program")).args(options);
    perilune_testkit::run(command, TIMEOUT)?.expect_success()?;
    Ok(folder.join("program"))
}

/// This program, under `wrapper` and under `C_TEST_RUNNER`, which may name an emulator.
fn host(wrapper: &[&str], mode: Mode) -> Result<Command> {
    let runner = env::var("C_TEST_RUNNER").unwrap_or_default();
    let words = wrapper.iter().copied().chain(runner.split_whitespace()).map(PathBuf::from);
    let words: Vec<PathBuf> = words.chain([env::current_exe()?]).collect();
    let mut command = Runtime::perilune(&words[0], mode).command();
    command.args(&words[1..]);
    Ok(command)
}

fn run(mut command: Command, program: &Path) -> Result<Finished> {
    let folder = program.parent().context("a program lies in a folder")?;
    command.env("C_TEST_PROGRAM", program).env("LOCPATH", folder).current_dir(folder);
    perilune_testkit::run(command, TIMEOUT)
}
