//! Tables.

use crate::state::{Context, Raw, Root};
use crate::{Error, FromLua, FromLuaMulti, IntoLua, IntoLuaMulti, Result, Value};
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

    /// One step of moving a sequence, whose length a script can choose without the memory for it.
    fn shift(self, table: vm::Table, key: i64, value: vm::Value) -> Result<()> {
        self.push(value)?;
        self.check_limits()?;
        self.allocate(|vm| vm.raw_set_integer(table, key, value))?;
        self.with_vm(|vm| vm.pop());
        Ok(())
    }

    /// `object[key] = value`, for values on the stack.
    #[inline]
    pub(crate) fn assign(self, object: vm::Value, key: vm::Value, value: vm::Value) -> Result<()> {
        match object.as_table().filter(|table| table.lacks_metamethod(Event::NewIndex)) {
            Some(table) => self.allocate(|vm| vm.raw_set(table, key, value)),
            None => self.protect(0, |vm| vm.set_index(object, key, value)),
        }
    }

    /// `object[name]`, for an object on the stack, unless that is `nil`.
    pub(crate) fn member_to_call(self, object: vm::Value, name: &str) -> Result<vm::Value> {
        let member = Some(self.index(object, self.keep(name)?)?).filter(|member| !member.is_nil());
        member.ok_or_else(|| Error::runtime(format!("attempt to call a nil value (function '{name}')")))
    }

    /// `object:name(arguments)`, for an object on the stack.
    pub(crate) fn call_method<R: FromLuaMulti>(
        self,
        object: vm::Value,
        name: &str,
        arguments: impl IntoLuaMulti,
    ) -> Result<R> {
        self.push(self.member_to_call(object, name)?)?;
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

    /// Like [`Table::pop`], ignoring metamethods.
    pub fn raw_pop<V: FromLua>(&self) -> Result<V> {
        self.enter(|context, table| {
            let length = table.length();
            let value = if length == 0 { vm::Value::NIL } else { table.get_integer(length) };
            context.push(value)?;
            if length > 0 {
                context.allocate(|vm| vm.raw_set_integer(table, length, vm::Value::NIL))?;
            }
            V::read(context, Raw(value))
        })
    }

    /// `table.insert(table, index, value)`, ignoring metamethods.
    pub fn raw_insert(&self, index: i64, value: impl IntoLua) -> Result<()> {
        self.enter(|context, table| {
            let (value, end) = (context.keep(value)?, table.length().saturating_add(1));
            if !(1..=end).contains(&index) {
                return Err(Error::runtime("index out of bounds"));
            }
            for key in (index..=end).rev() {
                context.shift(table, key, if key == index { value } else { table.get_integer(key - 1) })?;
            }
            Ok(())
        })
    }

    /// Removes a key, ignoring metamethods. An integer is an index of the sequence, whose later values move down.
    pub fn raw_remove(&self, key: impl IntoLua) -> Result<()> {
        self.enter(|context, table| {
            let (key, end) = (context.keep(key)?, table.length());
            match key.as_integer() {
                Some(index) if (1..=end).contains(&index) => (index..=end).try_for_each(|key| {
                    context.shift(table, key, if key == end { vm::Value::NIL } else { table.get_integer(key + 1) })
                }),
                Some(_) => Err(Error::runtime("index out of bounds")),
                None => context.allocate(|vm| vm.raw_set(table, key, vm::Value::NIL)),
            }
        })
    }

    /// Makes the table, and every table that it reaches as a key, a value or a metatable, unchangeable for good.
    ///
    /// Environments share frozen tables rather than copy them, so their size costs a script nothing. They are read as
    /// fast as any. Functions and userdata in them stay what they are, and a weak one still loses what is collected. It
    /// fails for a table that reaches the globals.
    ///
    /// ```
    /// let lua = perilune::Lua::sandboxed();
    /// let prices: perilune::Table = lua.load("{ tea = { 3, 5 } }").eval()?;
    /// prices.freeze()?;
    /// lua.globals().set("prices", prices)?;
    /// assert_eq!(lua.load("prices.tea[2]").eval::<u32>()?, 5);
    /// assert!(lua.load("prices.tea[2] = 0").exec().unwrap_err().message().ends_with("a frozen table"));
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn freeze(&self) -> Result<()> {
        self.enter(|context, table| context.allocate(|vm| perilune_host::sandbox::freeze(vm, table)))
    }

    /// Whether the table has been frozen.
    pub fn is_frozen(&self) -> bool {
        self.enter(|_, table| Ok(table.is_frozen())).unwrap_or(false)
    }

    /// Lua's `==`, which calls `__eq`.
    pub fn equals(&self, other: &Table) -> Result<bool> {
        Value::from(self.clone()).equals(&other.clone().into())
    }

    /// Removes every entry, ignoring metamethods. The metatable stays.
    pub fn clear(&self) -> Result<()> {
        self.enter(|context, table| {
            context.allocate(|vm| vm.check_not_frozen(table))?;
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
            context.allocate(|vm| vm.check_not_frozen(table))?;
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

    /// Calls `visit` with each of [`Table::sequence_values`], and stops at the first error.
    pub fn for_each_value<V: FromLua>(&self, mut visit: impl FnMut(V) -> Result<()>) -> Result<()> {
        self.sequence_values().try_for_each(|value| visit(value?))
    }
}

/// Whether these are the table's [`Table::sequence_values`].
impl<T: IntoLua + Clone> PartialEq<[T]> for Table {
    fn eq(&self, values: &[T]) -> bool {
        let compare = |context: Context| {
            let expected =
                values.iter().map(|value| value.clone().into_lua(context.lua())).collect::<Result<Vec<_>>>()?;
            Ok(self.sequence_values().take(values.len() + 1).collect::<Result<Vec<Value>>>()? == expected)
        };
        self.0.state().enter(compare).unwrap_or(false)
    }
}

impl<T: IntoLua + Clone> PartialEq<&[T]> for Table {
    fn eq(&self, values: &&[T]) -> bool {
        self == *values
    }
}

impl<T: IntoLua + Clone, const N: usize> PartialEq<[T; N]> for Table {
    fn eq(&self, values: &[T; N]) -> bool {
        self == &values[..]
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
