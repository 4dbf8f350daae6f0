//! Watchpoints: they let compiled code take a field or an upvalue for a constant.
//!
//! A watchpoint fires once, before the change, and invalidates the code that relied on it. What has fired is
//! *mutable* for good, and is not watched again. A watched table has a shape of its own, so no compiled store that
//! was guarded by another table's shape can reach it.

use crate::object::flag;
use crate::table::ShapeTraits;
use crate::tier::CodeId;
use crate::{Closure, Str, Table, Upvalue, Value, Vm};
use hashbrown::HashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WatchKey {
    /// The value under a short string, or its absence.
    Field(Table, Str),
    Metatable(Table),
    /// The value of an upvalue.
    Upvalue(Upvalue),
    /// Which upvalues a closure has.
    Closure(Closure),
    /// The metatables that whole types share.
    TypeMetatables,
    /// That the state has no C data, whose `__eq` is asked about values of every type.
    NoCData,
    /// That the FFI has made no callback, so that a C function cannot run Lua code.
    NoCallbacks,
    /// That no store needs to ask whether its table is frozen.
    NoFrozenTables,
    /// That the room for fields which a constructor's site has learned does not shrink.
    Room(u16),
}

enum Watch {
    Watched(SmallVec<[CodeId; 2]>),
    Mutable,
}

#[derive(Default)]
pub(crate) struct Watches(HashMap<WatchKey, Watch>);

impl Watches {
    pub fn remove_dead(&mut self) {
        self.0.retain(|key, _| match *key {
            WatchKey::Field(table, name) => table.is_marked() && name.is_marked(),
            WatchKey::Metatable(table) => table.is_marked(),
            WatchKey::Upvalue(upvalue) => upvalue.is_marked(),
            WatchKey::Closure(closure) => closure.is_marked(),
            WatchKey::TypeMetatables
            | WatchKey::NoCData
            | WatchKey::NoCallbacks
            | WatchKey::NoFrozenTables
            | WatchKey::Room(_) => true,
        });
    }
}

impl Vm {
    /// Whether `key` has not been found to change.
    pub fn may_watch(&self, key: WatchKey) -> bool {
        let is_assigned = matches!(key, WatchKey::Upvalue(upvalue) if upvalue.has_flag(flag::ASSIGNED));
        !is_assigned && !matches!(self.watches.0.get(&key), Some(Watch::Mutable))
    }

    /// Gives a table a shape of its own, and tells whether there was memory for it.
    pub fn make_watchable(&mut self, table: Table) -> bool {
        if table.has_flag(flag::WATCHED) {
            return true;
        }
        let shape = table.shape();
        let (is_dictionary, overwritten) = (shape.is_dictionary(), shape.overwritten.get());
        let traits = ShapeTraits { is_dictionary, is_unique: true, overwritten, ..Default::default() };
        let Ok(unique) = self.new_shape(shape.keys(), None, traits) else { return false };
        table.shape.set(unique);
        table.set_flag(flag::WATCHED);
        self.object_barrier(table.object(), unique.object());
        true
    }

    /// Has `code` invalidated when `key` changes. [`Vm::may_watch`] has agreed, and a table has been made watchable.
    pub fn watch(&mut self, key: WatchKey, code: CodeId) {
        if let WatchKey::Upvalue(upvalue) = key {
            upvalue.set_flag(flag::WATCHED);
        }
        let Watch::Watched(codes) = self.watch_entry(key) else { unreachable!("{key:?} is mutable") };
        if codes.last() != Some(&code) {
            codes.push(code);
        }
    }

    pub fn is_watched(&self, key: WatchKey) -> bool {
        matches!(self.watches.0.get(&key), Some(Watch::Watched(_)))
    }

    /// Forgets that `code`, which is gone, relied on `key`.
    pub fn unwatch(&mut self, key: WatchKey, code: CodeId) {
        if let Some(Watch::Watched(codes)) = self.watches.0.get_mut(&key) {
            codes.retain(|other| *other != code);
        }
    }

    fn watch_entry(&mut self, key: WatchKey) -> &mut Watch {
        match key {
            WatchKey::Field(table, name) => [table.object(), name.object()].map(Some),
            WatchKey::Metatable(table) => [Some(table.object()), None],
            WatchKey::Upvalue(upvalue) => [Some(upvalue.object()), None],
            WatchKey::Closure(closure) => [Some(closure.object()), None],
            WatchKey::TypeMetatables
            | WatchKey::NoCData
            | WatchKey::NoCallbacks
            | WatchKey::NoFrozenTables
            | WatchKey::Room(_) => [None; 2],
        }
        .into_iter()
        .flatten()
        .for_each(|object| self.keep_until_major(object));
        self.watches.0.entry(key).or_insert(Watch::Watched(SmallVec::new()))
    }

    /// Declares that `key` changes, so that it may be stored to without notice from now on.
    pub fn declare_mutable(&mut self, key: WatchKey) {
        if let Watch::Watched(codes) = std::mem::replace(self.watch_entry(key), Watch::Mutable)
            && let Some(jit) = self.jit()
        {
            codes.into_iter().for_each(|code| jit.invalidate(self, code));
        }
    }

    /// Announces one change of `key`, which can then be watched again.
    pub(crate) fn invalidate_watchers(&mut self, key: WatchKey) {
        self.fire_watch(key);
        self.watches.0.remove(&key);
    }

    pub(crate) fn fire_watch(&mut self, key: WatchKey) {
        if self.is_watched(key) {
            self.declare_mutable(key);
        }
    }

    #[cold]
    pub(crate) fn field_changing(&mut self, table: Table, key: Str, value: Value) {
        let old = table.get_short(key);
        if old.tag() != value.tag() || (value.tag().has_payload() && old.payload() != value.payload()) {
            self.fire_watch(WatchKey::Field(table, key));
        }
    }

    pub(crate) fn all_fields_changing(&mut self, table: Table) {
        let keys = table.entries().filter_map(|(key, _)| key.as_string().filter(|key| key.is_short()));
        keys.for_each(|key| self.fire_watch(WatchKey::Field(table, key)));
    }

    #[cold]
    pub(crate) fn upvalue_changed(&mut self, upvalue: Upvalue) {
        upvalue.clear_flag(flag::WATCHED);
        self.fire_watch(WatchKey::Upvalue(upvalue));
    }

    pub(crate) fn closure_changed(&mut self, closure: Closure) {
        self.fire_watch(WatchKey::Closure(closure));
        // Compiled code also keeps the upvalues of closures that it does not know in registers.
        self.disturb();
    }
}
