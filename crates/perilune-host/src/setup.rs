//! Making a fully equipped state.

pub use perilune_jit::Mode as JitMode;

use crate::sandbox::{self, loaded_library, retain};
use perilune_bytecode::dialect::Dialect;
use perilune_jit::Engine;
use perilune_stdlib::Library;
use perilune_stdlib::base::warnings;
use perilune_stdlib::fields::NO_ENVIRONMENT;
use perilune_stdlib::package::{Linked, set_c_loader};
use perilune_vm::heap::Allocator;
use perilune_vm::{NativeInfo, Result, Value, Vm};
use std::env;

/// How much scripts are allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// Nothing outside the state.
    Sandbox,
    /// Nothing that could cause undefined behaviour: no `ffi`, no C modules, and little of `debug`.
    Safe,
    Full,
}

/// The dialects that a state can be asked to speak.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    Lua54,
    Lua55,
    LuaJit,
    LuaJitStrict,
}

impl Language {
    pub fn rules(self) -> Dialect {
        match self {
            Language::Lua54 => Dialect::LUA_54,
            Language::Lua55 => Dialect::LUA_55,
            Language::LuaJit => Dialect::LUAJIT_WITH_ADDITIONS,
            Language::LuaJitStrict => Dialect::LUAJIT,
        }
    }

    /// What a program speaks unless it is told otherwise: 5.5 under a name such as `lua5.5` or `luac55`.
    pub fn of_program(name: &[u8]) -> Language {
        let name = name.strip_suffix(env::consts::EXE_SUFFIX.as_bytes()).unwrap_or(name);
        let endings = ["lua5.5", "lua55", "luac5.5", "luac55"];
        if endings.iter().any(|ending| name.ends_with(ending.as_bytes())) { Language::Lua55 } else { Language::Lua54 }
    }

    fn is_luajit(self) -> bool {
        matches!(self, Language::LuaJit | Language::LuaJitStrict)
    }
}

/// What a state is to have.
#[derive(Clone, Debug)]
pub struct Setup {
    pub libraries: Vec<Library>,
    pub trust: Trust,
    /// Leaves out every name that PUC's Lua lacks.
    pub pure: bool,
    /// If `pure`, LuaJIT's dialect gives way to the default.
    pub language: Language,
    /// If unset, `PERILUNE_JIT` chooses.
    pub jit: Option<JitMode>,
    /// Logs each compilation and deoptimization.
    pub jit_verbose: bool,
    /// Lists the bytecode, IR and machine code of each compilation.
    pub jit_listing: bool,
    /// Writes a map of compiled code for Linux `perf`.
    pub jit_perf_map: bool,
    pub ignore_environment: bool,
    /// Whether the program has Lua's C symbols, without which a C module would find none, or those of another Lua.
    pub has_c_api: bool,
}

impl Default for Setup {
    fn default() -> Setup {
        Setup {
            libraries: Library::ALL.to_vec(),
            trust: Trust::Full,
            pure: false,
            language: Language::default(),
            jit: None,
            jit_verbose: false,
            jit_listing: false,
            jit_perf_map: false,
            ignore_environment: false,
            has_c_api: true,
        }
    }
}

impl Setup {
    /// An environment variable, unless those are to be ignored.
    pub fn variable(&self, name: &str) -> Option<Vec<u8>> {
        env::var_os(name).filter(|_| !self.ignore_environment).map(|value| value.into_encoded_bytes())
    }

    pub fn spoken(&self) -> Language {
        if self.pure && self.language.is_luajit() { Language::default() } else { self.language }
    }

    pub fn jit_mode(&self) -> JitMode {
        self.jit.or_else(|| JitMode::from_name(&self.variable("PERILUNE_JIT")?)).unwrap_or_default()
    }

    /// A new state with all that was asked for, or nothing if memory is refused.
    ///
    /// # Safety
    /// The caller keeps the rules that the methods of [`Vm`] state, which their types do not enforce, and the promise
    /// of [`Setup::equip`].
    pub unsafe fn new_state(&self) -> Option<Box<Vm>> {
        let mut vm = Vm::new(Allocator::default())?;
        // SAFETY: the caller's promise.
        vm.protect(|vm| unsafe { self.equip(vm) }).ok()?;
        Some(vm)
    }

    /// Equips a state that has loaded no chunk yet.
    ///
    /// # Safety
    /// With [`Trust::Full`], no script of the state may cause undefined behaviour.
    pub unsafe fn equip(&self, vm: &mut Vm) -> Result<()> {
        match self.spoken() {
            language if language.is_luajit() => perilune_ext::luajit::speak(vm, language.rules()),
            language => vm.speak(language.rules())?,
        }
        self.install_jit(vm)?;
        warnings::install_default(vm);
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))]
        if self.trust == Trust::Full {
            perilune_capi_core::install(vm);
        }
        if self.trust == Trust::Full && !self.has_c_api {
            let complaint = |_: &mut Vm, _: &[u8], _: Option<&[u8]>| {
                Ok(Linked::NoLibrary(b"C modules need the feature 'c-api' of the crate perilune".to_vec()))
            };
            set_c_loader(vm, complaint);
        }
        if self.ignore_environment {
            vm.raw_set_field(vm.registry(), NO_ENVIRONMENT, true)?;
        }
        let is_allowed = |library: &&Library| self.trust != Trust::Sandbox || sandbox::LIBRARIES.contains(library);
        perilune_stdlib::open_libraries(vm, &self.libraries.iter().filter(is_allowed).copied().collect::<Vec<_>>())?;
        if !self.pure {
            self.add_extensions(vm)?;
        }
        match self.trust {
            Trust::Sandbox => sandbox::install(vm)?,
            Trust::Safe => remove_raw_powers(vm)?,
            Trust::Full => {}
        }
        if self.variable("PERILUNE_GC").is_some_and(|mode| mode == b"stress") {
            vm.set_gc_stress(true);
        }
        Ok(())
    }

    fn install_jit(&self, vm: &mut Vm) -> Result<()> {
        let Some(mut options) = self.jit_mode().options() else { return Ok(()) };
        options.verbose = self.jit_verbose;
        options.listing = self.jit_listing;
        options.perf_map = self.jit_perf_map;
        let list = self.variable("PERILUNE_JIT_DEBUG").unwrap_or_default();
        if let Err(item) = options.apply_debug_list(&String::from_utf8_lossy(&list)) {
            return Err(vm.error(format!("PERILUNE_JIT_DEBUG: cannot understand '{item}'")));
        }
        Engine::install(vm, options);
        Ok(())
    }

    /// What PUC's Lua does not have.
    fn add_extensions(&self, vm: &mut Vm) -> Result<()> {
        perilune_stdlib::package::add_extension(vm, "jit.profile", crate::profiler::open_module);
        perilune_stdlib::package::add_extension(vm, "jit.stats", perilune_jit::open_statistics);
        perilune_ext::install(vm)?;
        // It writes files, and shows what scripts cannot otherwise reach.
        #[cfg(feature = "memory-tools")]
        if self.trust == Trust::Full {
            perilune_stdlib::package::add_extension(vm, "perilune.memory", crate::memory::open_module);
        }
        if self.trust == Trust::Full {
            perilune_ext::install_ffi(vm);
            perilune_stdlib::package::add_extension(vm, "jit.bcsave", crate::program::bytecode::open_module);
            // The log gives away the addresses of machine code.
            perilune_stdlib::package::add_extension(vm, "jit.log", perilune_jit::open_log);
        }
        if self.language.is_luajit() {
            perilune_ext::luajit::adapt_libraries(vm)?;
        }
        Ok(())
    }
}

/// The locale is the whole process's, and changing it races with every thread that reads it.
static FIXED_LOCALE: [(&str, NativeInfo); 1] = [(
    "setlocale",
    NativeInfo::new(|vm| match vm.optional(1, Vm::check_string)?.as_ref().map(|name| name.bytes()) {
        None | Some(b"C" | b"POSIX") => vm.give_string("C"),
        Some(_) => vm.give(Value::NIL),
    }),
)];

fn remove_raw_powers(vm: &mut Vm) -> Result<()> {
    if let Some(debug) = loaded_library(vm, Library::Debug)? {
        retain(vm, debug, |name| ["gethook", "getinfo", "sethook", "traceback"].contains(&name))?;
    }
    loaded_library(vm, Library::Os)?.map_or(Ok(()), |os| vm.set_functions(os, &FIXED_LOCALE))
}
