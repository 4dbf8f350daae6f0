//! Tables.

use crate::state::{Context, Raw, Root};
use crate::{FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Result};
use perilune_vm::{self as vm, Event};
use std::marker::PhantomData;

/// A handle to a Lua table. Clones refer to the same table, and `==` is identity.
///
/// The methods named `raw_` ignore metamethods; the others behave as Lua code would.
///
/// ```
/// let lua = perilune::Lua::new();
/// let scores = lua.create_table()?;
/// scores.set("ada", 36)?;
/// lua.globals().set("scores", &scores)?;
/// lua.load("scores.alan = scores.ada + 5").exec()?;
///
/// assert_eq!(scores.get::<i64>("alan")?, 41);
/// assert_eq!(scores.get::<Option<i64>>("grace")?, None);
/// assert_eq!(scores.pairs::<String, i64>().count(), 2);
/// # Ok::<(), perilune::Error>(())
/// ```
#[derive(Clone)]
pub struct Table(pub(crate) Root);

impl Context<'_> {
    /// `object[key]`, for values on the stack.
    #[inline]
    pub(crate) fn index(self, object: vm::Value, key: vm::Value) -> Result<vm::Value> {
        let own = object.as_table().map(|table| (table, table.get(key)));
        match own {
            Some((table, value)) if !value.is_nil() || table.lacks_metamethod(Event::Index) => Ok(value),
            _ => self.protect(0, |vm| vm.index(object, key)),
        }
    }

    /// `object[key] = value`, for values on the stack.
    #[inline]
    pub(crate) fn assign(self, object: vm::Value, key: vm::Value, value: vm::Value) -> Result<()> {
        match object.as_table().filter(|table| table.lacks_metamethod(Event::NewIndex)) {
            Some(table) => self.allocate(|vm| vm.raw_set(table, key, value)),
            None => self.protect(0, |vm| vm.set_index(object, key, value)),
        }
    }

    /// `object:name(arguments)`, for an object on the stack.
    pub(crate) fn call_method<R: FromLuaMulti>(
        self,
        object: vm::Value,
        name: &str,
        arguments: impl IntoLuaMulti,
    ) -> Result<R> {
        self.push(self.index(object, self.keep(name)?)?)?;
        let function = self.height();
        self.push(object)?;
        self.call(function, arguments)
    }
}

impl Table {
    /// Runs `body` with the table on the stack.
    #[inline]
    fn enter<T>(&self, body: impl FnOnce(Context, vm::Table) -> Result<T>) -> Result<T> {
        self.0.state().enter(|context| body(context, context.keep(self)?.as_table().expect("the root is a table")))
    }

    /// `table[key]`.
    pub fn get<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        self.enter(|context, table| V::read(context, Raw(context.index(table.into(), context.keep(key)?)?)))
    }

    /// `table[key] = value`.
    pub fn set(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.enter(|context, table| context.assign(table.into(), context.keep(key)?, context.keep(value)?))
    }

    /// `table[key] ~= nil`.
    pub fn contains_key(&self, key: impl IntoLua) -> Result<bool> {
        self.enter(|context, table| Ok(!context.index(table.into(), context.keep(key)?)?.is_nil()))
    }

    /// `#table`, which must be an integer.
    pub fn len(&self) -> Result<i64> {
        self.enter(|context, table| context.protect(0, |vm| vm.integer_length(table.into())))
    }

    /// Whether the table has no entries at all. Metamethods are ignored.
    pub fn is_empty(&self) -> Result<bool> {
        self.enter(|_, table| Ok(table.entries().next().is_none()))
    }

    /// `table[#table + 1] = value`.
    pub fn push(&self, value: impl IntoLua) -> Result<()> {
        self.enter(|context, table| {
            let value = context.keep(value)?;
            let length = context.protect(0, |vm| vm.integer_length(table.into()))?;
            context.assign(table.into(), length.wrapping_add(1).into(), value)
        })
    }

    /// Removes and returns `table[#table]`, or `nil` if the length is zero.
    pub fn pop<V: FromLua>(&self) -> Result<V> {
        self.enter(|context, table| {
            let length = context.protect(0, |vm| vm.integer_length(table.into()))?;
            if length == 0 {
                return V::read(context, Raw(vm::Value::NIL));
            }
            let value = context.index(table.into(), length.into())?;
            context.push(value)?;
            context.assign(table.into(), length.into(), vm::Value::NIL)?;
            V::read(context, Raw(value))
        })
    }

    /// `rawget(table, key)`.
    pub fn raw_get<V: FromLua>(&self, key: impl IntoLua) -> Result<V> {
        self.enter(|context, table| V::read(context, Raw(table.get(context.keep(key)?))))
    }

    /// `rawset(table, key, value)`.
    pub fn raw_set(&self, key: impl IntoLua, value: impl IntoLua) -> Result<()> {
        self.enter(|context, table| {
            let (key, value) = (context.keep(key)?, context.keep(value)?);
            context.allocate(|vm| vm.raw_set(table, key, value))
        })
    }

    /// `rawlen(table)`.
    pub fn raw_len(&self) -> Result<usize> {
        self.enter(|_, table| Ok(table.length() as usize))
    }

    /// `rawset(table, rawlen(table) + 1, value)`.
    pub fn raw_push(&self, value: impl IntoLua) -> Result<()> {
        self.enter(|context, table| {
            let value = context.keep(value)?;
            context.allocate(|vm| vm.raw_set_integer(table, table.length().wrapping_add(1), value))
        })
    }

    /// Removes every entry, ignoring metamethods. The metatable stays.
    pub fn clear(&self) -> Result<()> {
        self.enter(|context, table| {
            context.with_vm(|vm| vm.clear_table(table));
            Ok(())
        })
    }

    /// The metatable, even if it has a `__metatable` field.
    pub fn metatable(&self) -> Result<Option<Table>> {
        self.enter(|context, table| Ok(table.metatable().map(|metatable| Table(context.root(metatable)))))
    }

    /// Sets or removes the metatable, even if the present one has a `__metatable` field.
    pub fn set_metatable(&self, metatable: Option<Table>) -> Result<()> {
        self.enter(|context, table| {
            let metatable = context.keep(metatable)?.as_table();
            context.with_vm(|vm| vm.set_metatable(table.into(), metatable));
            Ok(())
        })
    }

    /// `table:name(arguments)`.
    pub fn call_method<R: FromLuaMulti>(&self, name: &str, arguments: impl IntoLuaMulti) -> Result<R> {
        self.enter(|context, table| context.call_method(table.into(), name, arguments))
    }

    /// The entries, in the order of `next`. Metamethods are ignored.
    ///
    /// As in Lua, values may be changed or removed meanwhile; if keys are added, entries may be missed or seen twice.
    pub fn pairs<K: FromLua, V: FromLua>(&self) -> TablePairs<'_, K, V> {
        TablePairs { table: Some(self), position: 0, entry: PhantomData }
    }

    /// The values at 1, 2, 3 and so on, up to the first `nil`. Metamethods are ignored.
    pub fn sequence_values<V: FromLua>(&self) -> TableSequence<'_, V> {
        TableSequence { table: Some(self), index: 0, value: PhantomData }
    }

    /// Calls `visit` with each of [`Table::pairs`], and stops at the first error.
    pub fn for_each<K: FromLua, V: FromLua>(&self, mut visit: impl FnMut(K, V) -> Result<()>) -> Result<()> {
        self.pairs().try_for_each(|entry| entry.and_then(|(key, value)| visit(key, value)))
    }
}

/// One step of an iterator. A value that does not convert is an item; any other error is the last one.
fn step<T>(
    source: &mut Option<&Table>,
    next: impl FnOnce(Context, vm::Table) -> Result<Option<Result<T>>>,
) -> Option<Result<T>> {
    let outcome = source.as_ref()?.enter(next);
    if !matches!(outcome, Ok(Some(_))) {
        *source = None;
    }
    outcome.unwrap_or_else(|error| Some(Err(error)))
}

/// The iterator of [`Table::pairs`].
#[derive(Debug)]
pub struct TablePairs<'a, K, V> {
    table: Option<&'a Table>,
    position: usize,
    entry: PhantomData<fn() -> (K, V)>,
}

impl<K: FromLua, V: FromLua> Iterator for TablePairs<'_, K, V> {
    type Item = Result<(K, V)>;

    fn next(&mut self) -> Option<Result<(K, V)>> {
        step(&mut self.table, |context, table| {
            let Some((key, value)) = table.entry_from(&mut self.position) else { return Ok(None) };
            context.push(value)?;
            Ok(Some(K::read(context, Raw(key)).and_then(|key| Ok((key, V::read(context, Raw(value))?)))))
        })
    }
}

/// The iterator of [`Table::sequence_values`].
#[derive(Debug)]
pub struct TableSequence<'a, V> {
    table: Option<&'a Table>,
    index: i64,
    value: PhantomData<fn() -> V>,
}

impl<V: FromLua> Iterator for TableSequence<'_, V> {
    type Item = Result<V>;

    fn next(&mut self) -> Option<Result<V>> {
        self.index += 1;
        step(&mut self.table, |context, table| {
            let value = table.get_integer(self.index);
            Ok((!value.is_nil()).then(|| V::read(context, Raw(value))))
        })
    }
}
