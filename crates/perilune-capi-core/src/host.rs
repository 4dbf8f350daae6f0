//! What the C API keeps for each state. It is made when C code first comes near the state.

use crate::built_ins::BuiltIn;
use crate::functions::{C_FUNCTION, PlainFunctions};
use crate::lasting::LastingTexts;
use crate::types::{CFunction, Text};
use perilune_vm::debug::Hook;
use perilune_vm::{Held, Native, NativeInfo, Str, Table, Vm, VmAddress};
use std::cell::{Cell, RefCell};

const RECENT_STRINGS: usize = 127;

pub struct Host {
    vm: Cell<Option<VmAddress>>,
    /// Whether `lua_newstate` made the state, so that `lua_close` must free it.
    pub owns_state: Cell<bool>,
    pub panic: Cell<Option<CFunction>>,
    /// The hook that `lua_gethook` last found and that was not set from C.
    pub inner_hook: Cell<Option<Hook>>,
    /// Kept only in debug builds.
    pub room: Cell<Room>,
    /// The kind of native that a C function is, which calls it as the ABI says.
    pub function_kind: Cell<&'static NativeInfo>,
    /// The host's function that is to make every call of a C function, if the ABI has such.
    pub wrapper: Cell<usize>,
    pub functions: RefCell<PlainFunctions>,
    /// The built-in functions with upvalues that `lua_tocfunction` has been asked for, with their addresses.
    pub closure_kinds: RefCell<Vec<(usize, BuiltIn)>>,
    /// Keeps C closures alive while built-in functions run in their frames.
    pub displaced: Cell<Option<Table>>,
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
            owns_state: Cell::default(),
            panic: Cell::default(),
            inner_hook: Cell::default(),
            room: Cell::default(),
            function_kind: Cell::new(&C_FUNCTION),
            wrapper: Cell::default(),
            functions: RefCell::default(),
            closure_kinds: RefCell::default(),
            displaced: Cell::default(),
            texts: RefCell::default(),
            recent_strings: [const { Cell::new(None) }; RECENT_STRINGS],
        }
    }
}

impl Host {
    #[cold]
    pub fn of(vm: &mut Vm) -> Held<Host> {
        let host = vm.attachment::<Host>();
        host.vm.set(Some(vm.address()));
        host
    }

    #[inline(always)]
    pub fn vm(&self) -> VmAddress {
        // SAFETY: only `of` gives out a record, and it has set the address.
        unsafe { self.vm.get().unwrap_unchecked() }
    }

    /// Borrows the state. `body` must not reach it in any other way, as through a `State`.
    #[inline(always)]
    pub fn with_vm<T>(&self, body: impl FnOnce(&mut Vm) -> T) -> T {
        // SAFETY: the state owns this record. C code runs outside any call into it, or in one that has lent it.
        unsafe { self.vm().borrow(body) }
    }

    #[inline]
    pub fn plain_function(&self, function: CFunction) -> Native {
        self.functions.borrow_mut().get(function, self.function_kind.get())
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
        let statistics = self.with_vm(|vm| vm.gc_statistics());
        statistics.minor_collections + statistics.major_collections
    }
}
