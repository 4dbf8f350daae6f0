//! What a piece of code takes for granted about the heap, for as long as it lives.

use perilune_vm::object::Object;
use perilune_vm::tier::CodeId;
use perilune_vm::watch::WatchKey;
use perilune_vm::{Closure, Str, Table, Type, Upvalue, Value, Vm};

#[derive(Clone, Copy)]
pub enum Assumption {
    /// A table has this value under a short string. It may be nil.
    Field {
        table: Table,
        name: Str,
        value: Value,
    },
    Metatable {
        table: Table,
        metatable: Option<Table>,
    },
    TypeMetatable {
        of: Type,
        metatable: Option<Table>,
    },
    /// A variable keeps this value, and no frame can still assign to it.
    Upvalue {
        upvalue: Upvalue,
        value: Value,
    },
    /// A closure has this upvalue at an index.
    Capture {
        closure: Closure,
        index: u8,
        upvalue: Upvalue,
    },
    /// Values of different types are never equal.
    NoCData,
    /// A C function cannot run Lua code.
    NoCallbacks,
    /// Every table can be stored to.
    NoFrozenTables,
    /// The room that a constructor gives its tables has not proved a waste.
    Room {
        site: u16,
    },
    /// No code takes this field for a constant, so it may be stored to without notice.
    Unwatched {
        table: Table,
        name: Str,
    },
    /// Every string of one byte has been made.
    ByteStrings,
}

fn is_same(left: Value, right: Value) -> bool {
    left.tag() == right.tag() && (!left.tag().has_payload() || left.payload() == right.payload())
}

impl Assumption {
    /// The watchpoint that fires before it stops holding. One that has none holds for good once it does.
    #[inline]
    pub fn event(self) -> Option<WatchKey> {
        match self {
            Assumption::Field { table, name, .. } => Some(WatchKey::Field(table, name)),
            Assumption::Metatable { table, .. } => Some(WatchKey::Metatable(table)),
            Assumption::TypeMetatable { .. } => Some(WatchKey::TypeMetatables),
            Assumption::Upvalue { upvalue, .. } => Some(WatchKey::Upvalue(upvalue)),
            Assumption::Capture { closure, .. } => Some(WatchKey::Closure(closure)),
            Assumption::NoCData => Some(WatchKey::NoCData),
            Assumption::NoCallbacks => Some(WatchKey::NoCallbacks),
            Assumption::NoFrozenTables => Some(WatchKey::NoFrozenTables),
            Assumption::Room { site } => Some(WatchKey::Room(site)),
            Assumption::Unwatched { .. } | Assumption::ByteStrings => None,
        }
    }

    /// Whether both are about the same thing. Made from one heap, they then say the same of it.
    #[inline]
    pub fn has_subject_of(&self, other: &Assumption) -> bool {
        use Assumption::*;
        match (*self, *other) {
            (Field { table, name, .. }, Field { table: other, name: other_name, .. })
            | (Unwatched { table, name }, Unwatched { table: other, name: other_name }) => {
                table == other && name == other_name
            }
            (Metatable { table, .. }, Metatable { table: other, .. }) => table == other,
            (TypeMetatable { of, .. }, TypeMetatable { of: other, .. }) => of == other,
            (Upvalue { upvalue, .. }, Upvalue { upvalue: other, .. }) => upvalue == other,
            (Capture { closure, index, .. }, Capture { closure: other, index: other_index, .. }) => {
                closure == other && index == other_index
            }
            (Room { site }, Room { site: other }) => site == other,
            (NoCData, NoCData)
            | (NoCallbacks, NoCallbacks)
            | (NoFrozenTables, NoFrozenTables)
            | (ByteStrings, ByteStrings) => true,
            _ => false,
        }
    }

    /// The objects that [`Assumption::holds`] reads.
    pub fn subjects(self) -> impl Iterator<Item = Object> {
        let subjects = match self {
            // The table may yet become weak, and lose a value that dies without notice.
            Assumption::Field { table, name, value } => [Some(table.object()), Some(name.object()), value.as_object()],
            Assumption::Unwatched { table, name } => [Some(table.object()), Some(name.object()), None],
            Assumption::Metatable { table, .. } => [Some(table.object()), None, None],
            Assumption::Upvalue { upvalue, .. } => [Some(upvalue.object()), None, None],
            Assumption::Capture { closure, .. } => [Some(closure.object()), None, None],
            _ => [None; 3],
        };
        subjects.into_iter().flatten()
    }

    /// Does what only the heap's owner can for it to hold, and tells whether there was memory for that. A table that is
    /// to be watched gets a shape of its own.
    pub fn establish(self, vm: &mut Vm) -> bool {
        match self {
            Assumption::Field { table, .. } | Assumption::Metatable { table, .. } => return vm.make_watchable(table),
            Assumption::ByteStrings => return vm.make_byte_strings().is_ok(),
            Assumption::Unwatched { table, name } => vm.declare_mutable(WatchKey::Field(table, name)),
            Assumption::Upvalue { upvalue, .. } => upvalue.note_settled(),
            _ => {}
        }
        true
    }

    /// Whether it is true now, and would not stop being so without its event.
    pub fn holds(self, vm: &Vm) -> bool {
        let is_true = match self {
            Assumption::Field { table, name, value } => {
                table.shape().is_unique && is_same(table.get_short(name), value)
            }
            Assumption::Metatable { table, metatable } => table.shape().is_unique && table.metatable() == metatable,
            Assumption::TypeMetatable { of, metatable } => vm.type_metatable(of) == metatable,
            Assumption::Upvalue { upvalue, value } => is_same(upvalue.get(), value),
            Assumption::Capture { closure, index, upvalue } => closure.upvalues()[usize::from(index)].get() == upvalue,
            Assumption::NoCData => !vm.has_c_data(),
            Assumption::NoFrozenTables => !vm.has_frozen_tables(),
            Assumption::Unwatched { table, name } => !vm.may_watch(WatchKey::Field(table, name)),
            Assumption::ByteStrings => vm.has_byte_strings(),
            Assumption::NoCallbacks | Assumption::Room { .. } => true,
        };
        is_true && self.event().is_none_or(|event| vm.may_watch(event))
    }

    /// Has `code` thrown away before this stops holding.
    pub fn register(self, vm: &mut Vm, code: CodeId) {
        self.event().inspect(|&event| vm.watch(event, code));
    }

    pub fn unregister(self, vm: &mut Vm, code: CodeId) {
        self.event().inspect(|&event| vm.unwatch(event, code));
    }

    pub fn describe(self) -> String {
        match self {
            Assumption::Field { name, .. } => format!("the field '{}' is constant", name.bytes().escape_ascii()),
            Assumption::Metatable { .. } => "a table's metatable is constant".into(),
            Assumption::TypeMetatable { of, .. } => format!("the metatable of the type {of:?} is constant"),
            Assumption::Upvalue { .. } => "an upvalue is constant".into(),
            Assumption::Capture { index, .. } => format!("a closure keeps its upvalue {index}"),
            Assumption::NoCData => "there is no C data".into(),
            Assumption::NoCallbacks => "there is no callback".into(),
            Assumption::NoFrozenTables => "no table is frozen".into(),
            Assumption::Room { .. } => "a constructor keeps its room".into(),
            Assumption::Unwatched { name, .. } => format!("the field '{}' is not watched", name.bytes().escape_ascii()),
            Assumption::ByteStrings => "the strings of one byte exist".into(),
        }
    }
}
