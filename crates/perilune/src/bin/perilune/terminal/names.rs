//! The fields that a value has. Only tables are read, so no Lua code runs.

use super::tokens::is_name;
use perilune_vm::{Event, Str, Table, Type, Value, Variant, Vm};

/// A chain of `__index` tables may be a circle.
const MAX_CHAIN: usize = 100;

/// Valid until Lua code next runs.
#[derive(Clone, Copy)]
pub struct Fields {
    string_metatable: Option<Table>,
    index_key: Str,
}

impl Fields {
    pub fn of(vm: &Vm) -> Fields {
        Fields { string_metatable: vm.type_metatable(Type::String), index_key: vm.event_name(Event::Index) }
    }

    /// The tables in which a key of `object` is looked for, in order.
    fn chain(self, object: Value) -> impl Iterator<Item = Table> {
        let parent = move |object: &Value| {
            let metatable = match object.variant() {
                Variant::Table(table) => table.metatable(),
                Variant::Userdata(userdata) => userdata.metatable(),
                Variant::String(_) => self.string_metatable,
                _ => None,
            };
            Some(metatable?.get(self.index_key))
        };
        std::iter::successors(Some(object), parent).take(MAX_CHAIN).filter_map(Value::as_table)
    }

    pub fn get(self, object: Value, key: Value) -> Value {
        self.chain(object).map(|table| table.get(key)).find(|value| !value.is_nil()).unwrap_or(Value::NIL)
    }

    /// Those whose keys are names, its own before those that it inherits.
    pub fn named(self, object: Value) -> impl Iterator<Item = (String, Value)> {
        self.chain(object).flat_map(Table::entries).filter_map(|(key, value)| Some((as_name(key.as_bytes()?)?, value)))
    }
}

pub fn as_name(bytes: &[u8]) -> Option<String> {
    str::from_utf8(bytes).ok().filter(|name| is_name(name)).map(String::from)
}
