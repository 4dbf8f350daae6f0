//! Choosing what a new state has.

use crate::state::State;
use crate::{Error, ErrorKind, Lua, Result};
use perilune_ext::DECODE_POINTERS;
use perilune_host::limits::Limits;
use perilune_host::setup::{JitMode, Setup, Trust};
use perilune_stdlib::Library;
use std::ops::{BitOr, Sub};

/// A set of standard libraries. Combine sets with `|` and `-`. The basic functions are always there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StdLib(u32);

impl StdLib {
    /// Only the basic functions.
    pub const NONE: StdLib = StdLib(0);
    /// Every library.
    pub const ALL: StdLib = StdLib((1 << Library::ALL.len()) - 1 - StdLib::of(Library::Base).0);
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

impl Sub for StdLib {
    type Output = StdLib;

    fn sub(self, other: StdLib) -> StdLib {
        StdLib(self.0 & !other.0)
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
}

impl Builder {
    pub(crate) fn new() -> Builder {
        Builder {
            libraries: StdLib::ALL,
            trust: Trust::Safe,
            jit: None,
            gc_stress: false,
            decodes_light_userdata: false,
        }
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
    /// [`Builder::sandboxed`].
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

    /// A new state. This fails only if the system refuses memory.
    pub fn build(&self) -> Result<Lua> {
        let is_wanted = |&library: &Library| library == Library::Base || self.libraries.contains(StdLib::of(library));
        let libraries = Library::ALL.into_iter().filter(is_wanted).collect();
        let setup = Setup { libraries, trust: self.trust, jit: self.jit, ..Setup::default() };
        let refused = || Error::new(ErrorKind::Memory, "not enough memory");
        // SAFETY: `State` keeps the VM's rules, and full trust comes only from `unrestricted`.
        let mut vm = unsafe { setup.new_state() }.ok_or_else(refused)?;
        let limits = vm.protect(Limits::install).map_err(|_| refused())?;
        if self.decodes_light_userdata {
            vm.protect(|vm| vm.raw_set_field(vm.registry(), DECODE_POINTERS, true)).map_err(|_| refused())?;
        }
        if self.gc_stress {
            vm.set_gc_stress(true);
        }
        Ok(Lua::owner(State::open(vm, limits)))
    }
}
