//! Builds and runs the C programs under a crate's `tests/c`. Each must print its record, `name.out`.
//!
//! A program is built as a shared object, and a child of the test process, which exports the API, calls its `main`. The
//! ignored tests need outside programs: `reference::` runs each on the library that ours stands in for (with `BLESS=1`,
//! to write its record), and `valgrind::` checks its use of memory. Those under `own` use what only Perilune has.
//!
//! On Windows, `dll::` builds each as a program on Perilune's DLL. There the references are the folders `lua54` and
//! `lua51` in `C_TEST_REFERENCES`, each with a DLL and its headers.
//!
//! A program's first comment may say `stress: no`, `valgrind: no`, or `needs:` and a Debian package, which makes its
//! tests ignored ones. A line of it may be `skip on PLATFORM: reason`.

use crate::c_modules::{compiler_for, declared_functions, module_options};
use crate::{Finished, Mode, Runtime, platform};
use anyhow::{Context, Result, anyhow, ensure};
use libtest_mimic::{Arguments, Trial};
use perilune_os::library::{Binding, Library, offer_c_api};
use std::ffi::{CString, c_int};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

const TIMEOUT: Duration = Duration::from_secs(300);

/// The library that writes the records.
pub struct Reference {
    pub headers: PathBuf,
    pub link_options: Vec<String>,
}

impl Reference {
    /// That of PUC's Lua, whose program the variable names.
    pub fn beside_program(variable: &str) -> Result<Reference> {
        let lua = PathBuf::from(env::var_os(variable).with_context(|| format!("{variable} is not set"))?);
        let prefix = lua.ancestors().nth(2).with_context(|| format!("{variable} must be PREFIX/bin/lua"))?;
        let libraries = prefix.join("lib").display().to_string();
        let link_options = vec![format!("-L{libraries}"), format!("-Wl,-rpath,{libraries}"), "-llua".into()];
        Ok(Reference { headers: prefix.join("include"), link_options })
    }
}

pub struct Suite {
    /// The crate's folder.
    pub folder: &'static str,
    /// The folder of another crate, whose programs are run too. Their records are in this one.
    pub borrows_from: Option<&'static str>,
    pub scratch: &'static str,
    /// The library from which a program imports the API on Windows.
    pub dll: &'static str,
    pub reference: fn() -> Result<Reference>,
}

pub fn trial(name: &str, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || test().map_err(|error| format!("{error:#}").into()))
}

impl Suite {
    pub fn main(&'static self, mut trials: Vec<Trial>) -> Result<()> {
        if let Some(program) = env::var_os("C_TEST_PROGRAM") {
            let path = CString::new(program.into_encoded_bytes())?;
            // SAFETY: it is a test program, whose `main` takes nothing.
            unsafe {
                let main =
                    offer_c_api().and_then(|()| Library::open(&path, Binding::AtOpening, false)?.symbol(c"main"));
                let main = main.map_err(|complaint| anyhow!("{}", complaint.escape_ascii()))?;
                perilune_os::process::exit(
                    std::mem::transmute::<std::ptr::NonNull<_>, extern "C" fn() -> c_int>(main)(),
                );
            }
        }
        trials.push(trial("every_declared_function_is_exported", || self.every_declared_function_is_exported()));
        for (folder, has_oracle) in [("tests/c", true), ("tests/c/own", false)] {
            let roots = [self.folder].into_iter().chain(self.borrows_from).map(|root| Path::new(root).join(folder));
            let listings: Vec<_> = roots.filter(|root| root.exists()).map(fs::read_dir).collect::<Result<_, _>>()?;
            for entry in listings.into_iter().flatten() {
                let source = entry?.path();
                if source.extension().is_some_and(|extension| extension == "c" || extension == "cpp") {
                    trials.extend(self.trials_of(source, has_oracle)?);
                }
            }
        }
        trials.sort_by(|a, b| a.name().cmp(b.name()));
        libtest_mimic::run(&Arguments::from_args(), trials).exit()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        Path::new(self.folder).join(name)
    }

    fn record_path(&self, source: &Path) -> PathBuf {
        let borrowed = self.borrows_from.and_then(|other| source.strip_prefix(other).ok());
        platform::record_of(&borrowed.map_or(source.to_owned(), |name| Path::new(self.folder).join(name)))
    }

    /// What only Perilune has is the same in every dialect, so such a program may do with its first record.
    fn record(&self, source: &Path) -> Result<Vec<u8>> {
        let path = self.record_path(source);
        let is_shared = !path.exists() && source.parent().is_some_and(|folder| folder.ends_with("own"));
        fs::read(if is_shared { platform::record_of(source) } else { path }).context("the program has no record")
    }

    fn trials_of(&'static self, source: PathBuf, has_oracle: bool) -> Result<Vec<Trial>> {
        let text = fs::read_to_string(&source)?;
        let name = source.file_stem().unwrap_or_default().display().to_string();
        for line in text.lines().map(|line| line.trim_start_matches(['/', '*', ' ']).trim_end_matches("*/")) {
            if let Some(reason) = platform::reason_to_skip(line)? {
                eprintln!("skipped {name}: {reason}");
                return Ok(Vec::new());
            }
        }
        let make = |kind: &str, test: fn(&Suite, &Path) -> Result<()>| {
            let source = source.clone();
            trial(&format!("{kind}::{name}"), move || test(self, &source))
                .with_ignored_flag(kind != "perilune" || text.contains("needs: "))
        };
        let mut trials = vec![make("perilune", Suite::on_perilune)];
        // Valgrind takes a switch between stacks that lie close together for a push or a pop.
        match platform::is("windows") {
            true => trials.push(make("dll", Suite::on_dll)),
            false => trials.extend((!text.contains("valgrind: no")).then(|| make("valgrind", Suite::under_valgrind))),
        }
        trials.extend(has_oracle.then(|| make("reference", Suite::on_reference)));
        Ok(trials)
    }

    fn on_perilune(&self, source: &Path) -> Result<()> {
        let program = self.build_for_perilune(source, "perilune")?;
        let allows_stress = !fs::read_to_string(source)?.contains("stress: no");
        for mode in Mode::ALL.into_iter().filter(|&mode| mode != Mode::Stress || allows_stress) {
            let finished = run(host(&[], mode)?, &program)?;
            finished.expect_output(&self.record(source)?).with_context(|| format!("in mode {mode}"))?;
        }
        Ok(())
    }

    fn under_valgrind(&self, source: &Path) -> Result<()> {
        let program = self.build_for_perilune(source, "valgrind")?;
        let valgrind = ["valgrind", "--quiet", "--error-exitcode=9", "--leak-check=full", "--fair-sched=yes"];
        run(host(&valgrind, Mode::On)?, &program)?.expect_output(&self.record(source)?)
    }

    /// Also shows that what was compiled against the reference's own headers runs here.
    fn on_reference(&self, source: &Path) -> Result<()> {
        let (program, headers) = if platform::is("windows") {
            let folder = PathBuf::from(env::var_os("C_TEST_REFERENCES").context("C_TEST_REFERENCES is not set")?);
            let folder = folder.join(self.dll.trim_end_matches(".dll"));
            (self.build_on_dll(source, &folder, "reference", &folder)?, folder)
        } else {
            let Reference { headers, link_options } = (self.reference)()?;
            (self.build(source, &headers, "reference", &link_options)?, headers)
        };
        let finished = run(Runtime::lua(&program).command(), &program)?;
        if env::var_os("BLESS").is_some() {
            finished.expect_success()?;
            return Ok(fs::write(self.record_path(source), &finished.stdout)?);
        }
        finished.expect_output(&self.record(source)?).context("on the reference")?;
        run(host(&[], Mode::On)?, &self.build_module(source, &headers, "foreign")?)?
            .expect_output(&self.record(source)?)
    }

    fn every_declared_function_is_exported(&self) -> Result<()> {
        let names = declared_functions(&self.path("include"))?;
        for name in &names {
            ensure!(Library::PROGRAM.symbol(&CString::new(name.as_str())?).is_ok(), "{name} is not exported");
        }
        ensure!(names.len() > 150, "only {} declarations were found", names.len());
        Ok(())
    }

    pub fn build_for_perilune(&self, source: &Path, variant: &str) -> Result<PathBuf> {
        self.build_module(source, &self.path("include"), variant)
    }

    fn folder_of(&self, source: &Path, variant: &str) -> PathBuf {
        Path::new(self.scratch).join(variant).join(source.file_stem().unwrap_or_default())
    }

    fn build_module(&self, source: &Path, headers: &Path, variant: &str) -> Result<PathBuf> {
        let options = module_options(&self.path("include"), self.dll, &self.folder_of(source, variant))?;
        self.build(source, headers, variant, &options)
    }

    /// Builds a program of its own that imports the DLL in `libraries`, and puts that beside it.
    fn build_on_dll(&self, source: &Path, headers: &Path, variant: &str, libraries: &Path) -> Result<PathBuf> {
        let options = ["-DLUA_BUILD_AS_DLL".to_owned(), libraries.join(self.dll).display().to_string()];
        let program = self.build(source, headers, variant, &options)?;
        fs::copy(libraries.join(self.dll), program.with_file_name(self.dll))?;
        Ok(program)
    }

    /// With the DLL that `cargo xtask install` has put in the folder `C_TEST_DLLS`.
    fn on_dll(&self, source: &Path) -> Result<()> {
        let ours = PathBuf::from(env::var_os("C_TEST_DLLS").context("C_TEST_DLLS is not set")?);
        let program = self.build_on_dll(source, &self.path("include"), "dll", &ours)?;
        Mode::JIT.into_iter().try_for_each(|mode| {
            let finished = run(Runtime::perilune(&program, mode).command(), &program)?;
            finished.expect_output(&self.record(source)?).with_context(|| format!("in mode {mode}"))
        })
    }

    /// Builds in a folder of the program's own, in which it also runs.
    fn build(&self, source: &Path, headers: &Path, variant: &str, options: &[impl AsRef<str>]) -> Result<PathBuf> {
        let folder = self.folder_of(source, variant);
        fs::create_dir_all(&folder)?;
        if fs::read_to_string(source)?.contains("needs: locales") && !platform::is("windows") {
            let mut command = Command::new("localedef");
            command.args(["-i", "de_DE", "-f", "ISO-8859-1"]).arg(folder.join("de_DE.ISO-8859-1"));
            crate::run(command, TIMEOUT)?.expect_success()?;
        }
        let program = folder.join(if platform::is("windows") { "program.exe" } else { "program" });
        let mut command = compiler_for(source);
        command.args(["-g", "-pthread", "-fexceptions", "-Wall", "-Werror", "-I"]).arg(headers);
        command.arg("-I").arg(Path::new(self.borrows_from.unwrap_or(self.folder)).join("tests/c/support"));
        command.arg(source).arg("-o").arg(&program).args(options.iter().map(AsRef::as_ref));
        crate::run(command, TIMEOUT)?.expect_success()?;
        Ok(program)
    }
}

/// This program, under `wrapper` and under `C_TEST_RUNNER`, which may name an emulator.
pub fn host(wrapper: &[&str], mode: Mode) -> Result<Command> {
    let runner = env::var("C_TEST_RUNNER").unwrap_or_default();
    let words = wrapper.iter().copied().chain(runner.split_whitespace()).map(PathBuf::from);
    let words: Vec<PathBuf> = words.chain([env::current_exe()?]).collect();
    let mut command = Runtime::perilune(&words[0], mode).command();
    command.args(&words[1..]);
    Ok(command)
}

pub fn run(mut command: Command, program: &Path) -> Result<Finished> {
    let folder = program.parent().context("a program lies in a folder")?;
    command.env("C_TEST_PROGRAM", program).env("LOCPATH", folder).current_dir(folder);
    crate::run(command, TIMEOUT)
}
