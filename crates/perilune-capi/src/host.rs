//! What the C API keeps for each state. It is made when C code first comes near the state.

use crate::arch;
use crate::functions::PlainFunctions;
use crate::lasting::LastingTexts;
use crate::types::{CFunction, Text};
use perilune_vm::debug::Hook;
use perilune_vm::{Result, Str, Vm};
use std::cell::{Cell, RefCell};

const RECENT_STRINGS: usize = 127;

pub struct Host {
    vm: Cell<*mut Vm>,
    /// Where an error leaves the innermost C code that the state has called. Zero if it has called none.
    landing: Cell<usize>,
    /// Whether `lua_newstate` made the state, so that `lua_close` must free it.
    pub owns_state: Cell<bool>,
    pub panic: Cell<Option<CFunction>>,
    /// The hook that `lua_gethook` last found and that was not set from C.
    pub inner_hook: Cell<Option<Hook>>,
    /// Kept only in debug builds.
    pub room: Cell<Room>,
    pub functions: RefCell<PlainFunctions>,
    pub texts: RefCell<LastingTexts>,
    /// Strings by the address that C code passed, each good until the next collection, whose number goes with it.
    recent_strings: [Cell<Option<(Str, u64)>>; RECENT_STRINGS],
}

/// How high the running C function may fill its frame.
#[derive(Clone, Copy, Default)]
pub struct Room {
    /// The address of the thread, and the index of the frame's base.
    pub frame: (usize, u32),
    pub height: usize,
}

impl Default for Host {
    fn default() -> Host {
        Host {
            vm: Cell::default(),
            landing: Cell::default(),
            owns_state: Cell::default(),
            panic: Cell::default(),
            inner_hook: Cell::default(),
            room: Cell::default(),
            functions: RefCell::default(),
            texts: RefCell::default(),
            recent_strings: [const { Cell::new(None) }; RECENT_STRINGS],
        }
    }
}

impl Host {
    #[cold]
    pub fn of<'a>(vm: &mut Vm) -> &'a Host {
        let host = vm.attachment::<Host>();
        host.vm.set(vm);
        host
    }

    #[inline(always)]
    pub fn vm<'a>(&self) -> &'a mut Vm {
        // SAFETY: the state owns this record and never moves. Whoever else refers to it is waiting for C code.
        unsafe { &mut *self.vm.get() }
    }

    /// Calls C code, which may raise an error or yield.
    ///
    /// # Safety
    /// `function` is a C function that takes these arguments, or the first of them.
    #[inline(always)]
    pub unsafe fn call(&self, function: usize, [first, second, third]: [usize; 3]) -> Result<usize> {
        let outer = self.landing.get();
        // SAFETY: the caller's promise.
        let outcome = unsafe { arch::call_with_landing(first, second, third, function, self.landing.as_ptr()) };
        self.landing.set(outer);
        if outcome.escaped == 0 { Ok(outcome.result) } else { Err(self.vm().pending_error()) }
    }

    /// Leaves the innermost C code with the pending error. Returns only if the state has called none.
    ///
    /// Entry points get here with nothing left to drop: they do their work in closures that return a `Result`.
    #[inline]
    pub fn escape(&self) {
        if self.landing.get() != 0 {
            // SAFETY: `call` takes its landing back before it returns, and the frames since own nothing.
            unsafe { arch::escape(self.landing.get()) }
        }
    }

    /// The Lua string for a C string, if that address gave it since the last collection. Most are literals.
    #[inline(always)]
    pub fn recent_string(&self, text: Text) -> Option<Str> {
        let (string, collections) = self.place_of(text).get()?;
        // SAFETY: no collection has freed the string, and both texts end in a NUL.
        let same = || unsafe { libc::strcmp(text.pointer(), string.bytes().as_ptr().cast()) == 0 };
        (collections == self.collections() && same()).then_some(string)
    }

    pub fn note_recent_string(&self, text: Text, string: Str) {
        self.place_of(text).set(Some((string, self.collections())));
    }

    #[inline(always)]
    fn place_of(&self, text: Text) -> &Cell<Option<(Str, u64)>> {
        &self.recent_strings[(text.pointer() as u32 % RECENT_STRINGS as u32) as usize]
    }

    #[inline(always)]
    fn collections(&self) -> u64 {
        let statistics = self.vm().gc_statistics();
        statistics.minor_collections + statistics.major_collections
    }
}
