//! Going through Lua values as `serde` is to see them, for both serializing and deserializing.

use super::DeserializeOptions;
use crate::state::Side;
use crate::state::cell::RustCell;
use crate::{AnyUserData, Error, Result, Table, Value};
use std::cell::RefCell;

/// This bounds the use of the machine's stack.
const MAX_DEPTH: usize = 128;

/// How a table reads when nothing says what it should be.
pub enum Shape {
    Sequence(usize),
    Map,
}

pub struct Walk {
    options: DeserializeOptions,
    /// The tables that the value being read is inside.
    open: RefCell<Vec<Table>>,
}

impl AnyUserData {
    /// Shows `body` the value. Nothing if the userdata was not made for `serde`, or its value is gone.
    pub(super) fn with_serializable<R>(
        &self,
        body: impl FnOnce(&dyn erased_serde::Serialize) -> R,
    ) -> Result<Option<R>> {
        self.enter(|_, this| {
            let Some(cell) = RustCell::of(this.0).filter(|cell| cell.value().is_some()) else { return Ok(None) };
            // SAFETY: the view is for the cell's type, and the value stays borrowed meanwhile.
            cell.as_serialize().map(|view| cell.with_address(|value| body(unsafe { &*view(value) }))).transpose()
        })
    }
}

pub fn unsupported(value: &Value) -> Error {
    Error::DeserializeError(format!("unsupported value type '{}'", value.type_name()))
}

impl Walk {
    pub fn new(options: DeserializeOptions) -> Walk {
        Walk { options, open: RefCell::default() }
    }

    /// Whether the options leave the value out.
    pub fn skips(&self, value: &Value) -> bool {
        match value {
            Value::Table(table) => self.options.skips_recursive && self.open.borrow().contains(table),
            _ if !self.options.skips_unsupported => false,
            Value::UserData(userdata) => matches!(userdata.with_serializable(|_| ()), Ok(None)),
            Value::LightUserData(_) => !value.is_null(),
            _ => matches!(value, Value::Function(_) | Value::Thread(_) | Value::Error(_) | Value::Other(_)),
        }
    }

    /// Runs `body` for the contents of a table. The outer error says that those are not to be read.
    pub fn inside<T>(&self, table: &Table, body: impl FnOnce(Shape) -> T) -> Result<T> {
        let refusal = match &self.open.borrow()[..] {
            open if open.contains(table) => Some("recursive table detected: tables are in a cycle"),
            open => (open.len() >= MAX_DEPTH).then_some("tables are nested too deeply"),
        };
        let shape = refusal.map_or_else(|| self.shape_of(table), |why| Err(Error::DeserializeError(why.into())))?;
        self.open.borrow_mut().push(table.clone());
        let outcome = body(shape);
        self.open.borrow_mut().pop();
        Ok(outcome)
    }

    /// Checks the limits too, since tables that share their parts can unfold into any size.
    fn shape_of(&self, handle: &Table) -> Result<Shape> {
        handle.0.state().enter(|context| {
            context.check_limits()?;
            let table = context.keep(handle)?.as_table().expect("the root is a table");
            let index_of =
                |(key, _): (perilune_vm::Value, _)| usize::try_from(key.as_integer()?).ok().filter(|&it| it > 0);
            let (count, indices) = (table.entries().count(), table.entries().filter_map(index_of));
            let (index_count, last) = indices.fold((0, 0), |(count, last), index| (count + 1, index.max(last)));
            let is_marked = |table: &Table| context.side_table(Side::Sequences)?.raw_get::<bool>(table);
            let is_array =
                handle.metatable()?.map_or(Ok(false), |metatable| super::is_array_metatable(context, &metatable))?;
            Ok(match count {
                // Its holes become nulls, which must not outnumber what the script has paid for.
                _ if is_array && last > 2 * index_count + MAX_DEPTH => Shape::Map,
                _ if is_array => Shape::Sequence(last),
                0 if self.options.empty_is_array || is_marked(handle)? => Shape::Sequence(0),
                1.. if index_count == count && last <= count << u8::from(self.options.fills_holes) => {
                    Shape::Sequence(last)
                }
                _ => Shape::Map,
            })
        })
    }

    /// The indices and the values of a sequence.
    pub fn elements(&self, table: &Table, length: usize) -> impl Iterator<Item = Result<(usize, Value)>> {
        let all = (1..=length).map(|index| table.raw_get(index).map(|value| (index, value)));
        all.filter(|element| !element.as_ref().is_ok_and(|(_, value)| self.skips(value)))
    }

    pub fn entries(&self, table: &Table) -> Result<Vec<(Value, Value)>> {
        let mut entries = table.pairs().collect::<Result<Vec<(Value, Value)>>>()?;
        entries.retain(|(key, value)| !self.skips(key) && !self.skips(value));
        if self.options.sorts_keys {
            entries.sort_by(|(left, _), (right, _)| left.order(right));
        }
        Ok(entries)
    }
}
