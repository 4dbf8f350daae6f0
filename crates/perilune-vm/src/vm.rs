//! A Lua state: everything that its threads share.

use crate::attachments::Attachments;
use crate::error::PendingError;
use crate::gc::Collector;
use crate::heap::{Allocator, Heap};
use crate::interrupt::Interrupts;
use crate::machine_stack::MachineStack;
use crate::native::Builtin;
use crate::object::{Gc, Header, Kind, Native, Object, Str, StringTable, Thread, ThreadObject};
use crate::table::{Shape, ShapeTraits, Tables};
use crate::tier::Tier;
use crate::watch::{WatchKey, Watches};
use crate::{Dialect, Event, Handlers, Result, Table, Tag, Type, Value};
use std::marker::PhantomPinned;

/// Compiled code, signal handlers and C hosts all hold the state's address, so it stays in its box. What every loop
/// and call reads comes first, where x86-64 reaches it with a one-byte offset.
#[repr(C)]
pub struct Vm {
    /// The running thread.
    pub(crate) thread: Thread,
    pub(crate) interrupts: Interrupts,
    /// Nested calls that 5.4.8 would make on the C stack.
    pub(crate) c_levels: u32,
    pub(crate) heap: Heap,
    pub collector: Collector,
    pub(crate) strings: StringTable,
    pub(crate) roots: Roots,
    pub(crate) tables: Tables,
    pub(crate) watches: Watches,
    pub(crate) main_thread: Thread,
    pub(crate) error: PendingError,
    pub handlers: Handlers,
    pub(crate) machine_stack: MachineStack,
    pub(crate) tier: Tier,
    pub(crate) is_suspending: bool,
    pub(crate) refuses_binary_chunks: bool,
    pub(crate) dialect: Dialect,
    pub(crate) attachments: Attachments,
    /// Whether a [`crate::VmAddress::borrow`] has the state and has not lent it. Kept only in debug builds.
    pub(crate) is_borrowed: bool,
    /// See `lending`.
    _pinned: PhantomPinned,
}

/// Objects that live as long as the state.
pub(crate) struct Roots {
    pub byte_strings: [Option<Str>; 256],
    pub empty_shape: Shape,
    pub dictionary_shape: Shape,
    pub registry: Table,
    /// Holds the main thread and the globals. It is the registry, unless that has been vacated.
    pub essentials: Table,
    pub type_metatables: [Option<Table>; Type::COUNT],
    pub type_names: [Str; Type::COUNT],
    /// The same names, by tag.
    pub tag_names: [Str; Tag::ALL.len()],
    /// An empty table, which stands in for a missing metatable.
    pub bare_table: Table,
    pub event_names: [Str; Event::COUNT],
    pub builtins: [Native; Builtin::ALL.len()],
    pub memory_message: Str,
    pub permanent: Vec<Object>,
}

impl Roots {
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        let strings = self.byte_strings.iter().flatten().map(|string| string.object());
        let metatables = self.type_metatables.iter().flatten().map(|table| table.object());
        strings.chain(metatables).chain(self.permanent.iter().copied())
    }
}

impl Vm {
    /// The registry's key for the globals.
    const GLOBALS_KEY: i64 = 2;

    /// A state with empty globals, or nothing if memory is refused.
    pub fn new(allocator: Allocator) -> Option<Box<Vm>> {
        let mut heap = Heap::new(allocator);
        let size = size_of::<ThreadObject>();
        let cell = heap.allocate_slowly(size)?;
        // SAFETY: the cell is new and has the thread's size.
        let thread: Thread = unsafe {
            (cell as *mut ThreadObject).write(ThreadObject::new(Header::new(Kind::Thread, size)));
            Gc::from_address(cell)
        };
        thread.allocate_stack(&mut heap)?;
        thread.unyieldable.set(1);
        let collector = Collector::new(&heap);
        let mut vm = Box::new(Vm {
            thread,
            interrupts: Interrupts::default(),
            c_levels: 0,
            heap,
            collector,
            strings: StringTable::default(),
            roots: Roots {
                byte_strings: [None; 256],
                empty_shape: Gc::UNSET,
                dictionary_shape: Gc::UNSET,
                registry: Gc::UNSET,
                essentials: Gc::UNSET,
                type_metatables: [None; Type::COUNT],
                type_names: [Gc::UNSET; Type::COUNT],
                tag_names: [Gc::UNSET; Tag::ALL.len()],
                bare_table: Gc::UNSET,
                event_names: [Gc::UNSET; Event::COUNT],
                builtins: [Gc::UNSET; Builtin::ALL.len()],
                memory_message: Gc::UNSET,
                permanent: Vec::new(),
            },
            tables: Tables::default(),
            watches: Watches::default(),
            main_thread: thread,
            error: PendingError::default(),
            handlers: Handlers::default(),
            machine_stack: MachineStack::default(),
            tier: Tier::default(),
            is_suspending: false,
            refuses_binary_chunks: false,
            dialect: Dialect::LUA_54,
            attachments: Attachments::default(),
            is_borrowed: false,
            _pinned: PhantomPinned,
        });
        vm.collector.owners.threads.push(thread.object());
        vm.make_roots().ok()?;
        Some(vm)
    }

    fn make_roots(&mut self) -> Result<()> {
        self.roots.memory_message = self.permanent_string("not enough memory")?;
        for event in Event::ALL {
            self.roots.event_names[event as usize] = self.permanent_string(event.name())?;
        }
        for lua_type in Type::ALL {
            self.roots.type_names[lua_type as usize] = self.permanent_string(lua_type.name())?;
        }
        let empty = self.new_shape(&[], None, ShapeTraits::default())?;
        self.roots.empty_shape = self.make_permanent(empty);
        let dictionary = self.new_shape(&[], None, ShapeTraits { is_dictionary: true, ..Default::default() })?;
        self.roots.dictionary_shape = self.make_permanent(dictionary);
        self.roots.tag_names = Tag::ALL.map(|tag| self.type_name(tag.lua_type()));
        let bare = self.new_table()?;
        self.roots.bare_table = self.make_permanent(bare);
        for builtin in Builtin::ALL {
            let native = self.new_native(builtin.info(), &[])?;
            self.roots.builtins[builtin as usize] = self.make_permanent(native);
        }
        let (registry, globals) = (self.new_table_sized(2, 0)?, self.new_dictionary(0)?);
        self.roots.registry = self.make_permanent(registry);
        self.roots.essentials = registry;
        self.raw_set(registry, Self::GLOBALS_KEY, globals)?;
        self.place_main_thread()
    }

    pub(crate) fn place_main_thread(&mut self) -> Result<()> {
        let (registry, key) = (self.roots.essentials, self.dialect.main_thread_key);
        self.reserve_array(registry, key as usize)?;
        self.raw_set(registry, 1, false)?;
        self.raw_set(registry, key, self.main_thread)
    }

    /// Keeps an object alive for as long as the state.
    pub fn make_permanent<T>(&mut self, object: Gc<T>) -> Gc<T> {
        self.roots.permanent.push(object.object());
        object
    }

    pub fn permanent_string(&mut self, text: &str) -> Result<Str> {
        let string = self.new_string(text.as_bytes())?;
        Ok(self.make_permanent(string))
    }

    /// The running thread.
    #[inline]
    pub fn thread(&self) -> Thread {
        self.thread
    }

    pub fn main_thread(&self) -> Thread {
        self.main_thread
    }

    /// Makes `thread` the one that stack operations and calls apply to, and returns the one that was. The caller
    /// keeps that one reachable, and switches back.
    #[inline]
    pub fn switch_thread(&mut self, thread: Thread) -> Thread {
        // Stores to a stack have no barrier, so a thread is remembered as it stops being the current one.
        self.remember(self.thread.object());
        if self.dialect.hook_is_shared
            && (self.thread.hook().is_some() || thread.hook().is_some())
            && thread != self.thread
        {
            thread.hook.take_over(self.thread, &self.interrupts);
        }
        std::mem::replace(&mut self.thread, thread)
    }

    #[inline]
    pub fn registry(&self) -> Table {
        self.roots.registry
    }

    /// Gives a new state an empty registry, all of whose integer keys are the host's.
    pub fn vacate_registry(&mut self) -> Result<()> {
        let registry = self.new_table()?;
        self.roots.registry = self.make_permanent(registry);
        Ok(())
    }

    /// The global environment, which a host may have replaced by any value.
    #[inline]
    pub fn globals(&self) -> Value {
        self.roots.essentials.get_integer(Self::GLOBALS_KEY)
    }

    pub fn set_globals(&mut self, globals: Value) -> Result<()> {
        self.raw_set(self.roots.essentials, Self::GLOBALS_KEY, globals)
    }

    #[inline]
    pub fn builtin(&self, builtin: Builtin) -> Native {
        self.roots.builtins[builtin as usize]
    }

    /// The metatable that all values of a type share. Tables and full userdata have their own instead.
    #[inline]
    pub fn type_metatable(&self, lua_type: Type) -> Option<Table> {
        self.roots.type_metatables[lua_type as usize]
    }

    pub fn set_type_metatable(&mut self, lua_type: Type, metatable: Option<Table>) {
        self.fire_watch(WatchKey::TypeMetatables);
        self.roots.type_metatables[lua_type as usize] = metatable;
    }

    /// An empty table that no program can reach.
    pub fn bare_table(&self) -> Table {
        self.roots.bare_table
    }

    /// The name of a type, as a Lua string.
    #[inline]
    pub fn type_name(&self, lua_type: Type) -> Str {
        self.roots.type_names[lua_type as usize]
    }

    /// The warning function may fail, by [`Vm::defer_error`]. It then hears no more until that has been raised.
    pub fn warn(&mut self, piece: &[u8], continued: bool) {
        if let Some(warn) = self.handlers.warn.clone().filter(|_| self.error.deferred.is_none()) {
            warn(self, piece, continued);
        }
    }

    /// Closes the main thread's pending variables and calls every finalizer. Dropping a state does this too.
    pub fn close(&mut self) {
        // A finalizer may close the state again, on its way out of the process. The others are still owed their calls.
        if !self.collector.finalizers.is_closed {
            self.switch_thread(self.main_thread);
            self.c_levels = 0;
            let _ = self.close_thread(self.main_thread);
            for _ in 1..self.dialect.closing_rounds {
                self.finalize_everything();
                self.collector.finalizers.spares_c_data = true;
            }
            self.collector.finalizers.is_closed = true;
        }
        self.finalize_everything();
        self.jit().inspect(|jit| jit.state_closed());
    }

    /// Closes the state and destroys all that its objects own. Only their memory stays: the state must not run again.
    pub fn shut_down(&mut self) {
        if self.roots.registry != Gc::UNSET {
            self.close();
        }
        self.tier = Tier::default();
        self.release_all_owners();
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.shut_down();
    }
}
