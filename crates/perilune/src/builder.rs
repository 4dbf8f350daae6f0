//! Choosing what a new state has.

use crate::state::State;
use crate::{Error, LocalLua, Lua, Result};
use perilune_ext::DECODE_POINTERS;
use perilune_host::limits::Limits;
use perilune_host::setup::{JitMode, Language, Setup, Trust};
use perilune_stdlib::Library;
use perilune_vm::VmAddress;
use std::ops::{BitOr, BitOrAssign, Sub};
use std::time::Duration;

/// A set of standard libraries. Combine sets with `|` and `-`. The basic functions are always there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StdLib(u32);

impl StdLib {
    /// Only the basic functions.
    pub const NONE: StdLib = StdLib(0);
    /// Every library.
    pub const ALL: StdLib = StdLib((1 << Library::ALL.len()) - 1 - StdLib::of(Library::Base).0);
    /// The same as [`StdLib::ALL`], since a state that is not unrestricted has only the safe part of each.
    pub const ALL_SAFE: StdLib = StdLib::ALL;
    /// `package` and `require`.
    pub const PACKAGE: StdLib = StdLib::of(Library::Package);
    /// `coroutine`.
    pub const COROUTINE: StdLib = StdLib::of(Library::Coroutine);
    /// `table`.
    pub const TABLE: StdLib = StdLib::of(Library::Table);
    /// `io`.
    pub const IO: StdLib = StdLib::of(Library::Io);
    /// `os`.
    pub const OS: StdLib = StdLib::of(Library::Os);
    /// `string`, and the methods of strings.
    pub const STRING: StdLib = StdLib::of(Library::String);
    /// `math`.
    pub const MATH: StdLib = StdLib::of(Library::Math);
    /// `utf8`.
    pub const UTF8: StdLib = StdLib::of(Library::Utf8);
    /// `debug`. In a safe state it has only `traceback`, `getinfo`, `sethook` and `gethook`.
    pub const DEBUG: StdLib = StdLib::of(Library::Debug);

    const fn of(library: Library) -> StdLib {
        StdLib(1 << library as u32)
    }

    /// Whether this set has all of `other`.
    pub const fn contains(self, other: StdLib) -> bool {
        self.0 & other.0 == other.0
    }
}

impl BitOr for StdLib {
    type Output = StdLib;

    fn bitor(self, other: StdLib) -> StdLib {
        StdLib(self.0 | other.0)
    }
}

impl BitOrAssign for StdLib {
    fn bitor_assign(&mut self, other: StdLib) {
        *self = *self | other;
    }
}

impl Sub for StdLib {
    type Output = StdLib;

    fn sub(self, other: StdLib) -> StdLib {
        StdLib(self.0 & !other.0)
    }
}

/// The language that a state speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Lua 5.4.8.
    #[default]
    Lua54,
    /// Lua 5.5.0, as `perilune --lua55` speaks it.
    Lua55,
    /// LuaJIT 2.1 with its additions from Lua 5.2, as `perilune --luajit` speaks it. All numbers are doubles: the host
    /// sees a whole one up to 2^53 as an integer.
    LuaJit,
    /// The same without those additions, as `perilune --luajit=strict` speaks it.
    LuaJitStrict,
}

/// What decides how a state compiles its chunks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flavour {
    dialect: Dialect,
    is_sandboxed: bool,
}

impl Flavour {
    #[inline]
    pub fn has_integers(self) -> bool {
        matches!(self.dialect, Dialect::Lua54 | Dialect::Lua55)
    }
}

/// The settings of [`Lua::new_with`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LuaOptions {
    /// See [`Builder::thread_pool_size`].
    pub thread_pool_size: usize,
}

impl LuaOptions {
    /// The defaults.
    pub const fn new() -> LuaOptions {
        LuaOptions { thread_pool_size: 0 }
    }

    /// See [`Builder::thread_pool_size`].
    #[must_use]
    pub const fn thread_pool_size(self, size: usize) -> LuaOptions {
        LuaOptions { thread_pool_size: size }
    }
}

/// Settings for new states, from [`Lua::builder`].
///
/// ```
/// use perilune::{Lua, StdLib};
///
/// let lua = Lua::builder().libraries(StdLib::STRING | StdLib::MATH).jit(false).build()?;
/// assert!(lua.load("io == nil and math.pi > 3").eval::<bool>()?);
/// # Ok::<(), perilune::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct Builder {
    libraries: StdLib,
    trust: Trust,
    jit: Option<JitMode>,
    gc_stress: bool,
    decodes_light_userdata: bool,
    dialect: Dialect,
    counts_lines: bool,
    sampling_interval: Option<Duration>,
    thread_pool_size: usize,
}

impl Builder {
    pub(crate) fn new() -> Builder {
        Builder {
            libraries: StdLib::ALL,
            trust: Trust::Safe,
            jit: None,
            gc_stress: false,
            decodes_light_userdata: false,
            dialect: Dialect::Lua54,
            counts_lines: false,
            sampling_interval: None,
            thread_pool_size: 0,
        }
    }

    /// Chooses the language.
    ///
    /// ```
    /// use perilune::{Dialect, Lua};
    ///
    /// let lua = Lua::builder().dialect(Dialect::LuaJit).build()?;
    /// assert_eq!(lua.load("tostring(bit.bor(6 / 2, 4))").eval::<String>()?, "7");
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn dialect(self, dialect: Dialect) -> Builder {
        Builder { dialect, ..self }
    }

    /// Counts which lines run, for [`Lua::coverage`]. Code that is counted is never compiled to machine code.
    pub fn coverage(self, enabled: bool) -> Builder {
        Builder { counts_lines: enabled, ..self }
    }

    /// Starts the profiler with the state, as [`Lua::start_profiler`] would.
    pub fn profiler(self, interval: Duration) -> Builder {
        Builder { sampling_interval: Some(interval), ..self }
    }

    /// Keeps up to `size` coroutines of async calls that have ended, for the next ones. By default none is kept, and a
    /// sandbox never keeps any, since a script could hold on to its own.
    pub fn thread_pool_size(self, size: usize) -> Builder {
        Builder { thread_pool_size: size, ..self }
    }

    /// Opens only these libraries. By default all are opened.
    pub fn libraries(self, libraries: StdLib) -> Builder {
        Builder { libraries, ..self }
    }

    /// Makes the state a sandbox, as [`Lua::sandboxed`] describes. This undoes [`Builder::unrestricted`].
    pub fn sandboxed(self) -> Builder {
        Builder { trust: Trust::Sandbox, ..self }
    }

    /// Gives scripts `ffi`, C modules, all of `debug`, and an `os.setlocale` that can change the locale. This undoes
    /// [`Builder::sandboxed`]. C modules also need this crate's feature `c-api`.
    ///
    /// # Safety
    /// With those, a script can do whatever `unsafe` Rust can. Every script must be trusted not to cause undefined
    /// behaviour, as by changing the upvalues of a Rust function, or the locale while another thread reads it.
    pub unsafe fn unrestricted(self) -> Builder {
        Builder { trust: Trust::Full, ..self }
    }

    /// Lets `string.buffer` decode light userdata, as it always does in an [unrestricted](Builder::unrestricted) state.
    /// A script can then make a [`LightUserData`](crate::LightUserData) of any address.
    pub fn decode_light_userdata(self, allowed: bool) -> Builder {
        Builder { decodes_light_userdata: allowed, ..self }
    }

    /// Turns the compiler to machine code on or off. By default the variable `PERILUNE_JIT` decides, or else it is on.
    pub fn jit(self, enabled: bool) -> Builder {
        Builder { jit: Some(if enabled { JitMode::On } else { JitMode::Off }), ..self }
    }

    /// Collects garbage as often as possible and checks the heap each time. That is slow, and meant for tests, as of a
    /// [`UserData::trace`](crate::UserData::trace).
    pub fn gc_stress(self, gc_stress: bool) -> Builder {
        Builder { gc_stress, ..self }
    }

    /// A new state. This fails only if the system refuses memory, or the profiler's timer.
    pub fn build(&self) -> Result<Lua> {
        self.open(false)
    }

    /// A new state that stays on this thread.
    pub fn build_local(&self) -> Result<LocalLua> {
        self.open(true).map(LocalLua::owning)
    }

    fn open(&self, is_local: bool) -> Result<Lua> {
        let is_wanted = |&library: &Library| library == Library::Base || self.libraries.contains(StdLib::of(library));
        let libraries = Library::ALL.into_iter().filter(is_wanted).collect();
        let language = match self.dialect {
            Dialect::Lua54 => Language::Lua54,
            Dialect::Lua55 => Language::Lua55,
            Dialect::LuaJit => Language::LuaJit,
            Dialect::LuaJitStrict => Language::LuaJitStrict,
        };
        let has_c_api = cfg!(feature = "c-api");
        let setup = Setup { libraries, language, has_c_api, trust: self.trust, jit: self.jit, ..Setup::default() };
        let refused = || Error::MemoryError("not enough memory".into());
        // SAFETY: `State` keeps the VM's rules, and full trust comes only from `unrestricted`.
        let mut vm = unsafe { setup.new_state() }.ok_or_else(refused)?;
        let limits = vm.protect(Limits::install).map_err(|_| refused())?;
        if self.decodes_light_userdata {
            vm.protect(|vm| vm.raw_set_field(vm.registry(), DECODE_POINTERS, true)).map_err(|_| refused())?;
        }
        if self.gc_stress {
            vm.set_gc_stress(true);
        }
        if self.counts_lines {
            crate::coverage::start_coverage(&mut vm);
        }
        let flavour = Flavour { dialect: self.dialect, is_sandboxed: self.trust == Trust::Sandbox };
        // SAFETY: the VM is new, and comes from a box.
        let lua = Lua::owner(unsafe { State::open(VmAddress::leak(vm), limits, flavour, is_local) });
        #[cfg(feature = "ffi")]
        crate::raw::make_known(&lua)?;
        lua.state().awaiting.pool_size.set(if flavour.is_sandboxed { 0 } else { self.thread_pool_size });
        self.sampling_interval.map_or(Ok(()), |interval| lua.start_profiler(interval)).map(|()| lua)
    }
}
