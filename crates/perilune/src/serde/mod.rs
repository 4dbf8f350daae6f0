//! `serde` both ways.

mod deserialize;
mod options;
mod serialize;
mod value;
mod walk;

pub use options::{DeserializeOptions, SerializeOptions};
pub use value::SerializableValue;

use crate::convert::Deferred;
use crate::state::{Context, Side};
use crate::{AnyUserData, Error, IntoLua, Lua, Result, Table, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Display;

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Error {
        Error::SerializeError(message.to_string())
    }
}

impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Error {
        Error::DeserializeError(message.to_string())
    }
}

/// The values by which scripts say what Lua has no form for.
pub trait LuaSerdeExt {
    /// [`Value::NULL`], which `serde` reads as `None` or `()` and a table can hold.
    fn null(&self) -> Value;

    /// The metatable that makes a table a sequence, even an empty one or one with holes. Its keys that are not indices
    /// are then left out. The metatable is frozen.
    ///
    /// # Panics
    /// If the state has closed, or has no memory for it.
    fn array_metatable(&self) -> Table;
}

impl LuaSerdeExt for Lua {
    fn null(&self) -> Value {
        Value::NULL
    }

    fn array_metatable(&self) -> Table {
        self.enter(array_metatable).expect("the state is open, and has a little memory")
    }
}

fn array_metatable(context: Context) -> Result<Table> {
    let sequences = context.side_table(Side::Sequences)?;
    if let Some(known) = sequences.raw_get(true)? {
        return Ok(known);
    }
    let metatable = context.lua().create_table()?;
    metatable.freeze()?;
    sequences.raw_set(true, &metatable).map(|()| metatable)
}

fn is_array_metatable(context: Context, metatable: &Table) -> Result<bool> {
    Ok(metatable.is_frozen()
        && context.side_table(Side::Sequences)?.raw_get::<Option<Table>>(true)?.as_ref() == Some(metatable))
}

impl AnyUserData {
    /// Defers [`Lua::create_ser_any_userdata`] until there is a state.
    pub fn wrap_ser<T: Serialize + Send + 'static>(value: T) -> impl IntoLua {
        Deferred(move |lua: &Lua| lua.create_ser_any_userdata(value).map(Value::UserData))
    }
}

impl Lua {
    /// Converts anything that `serde` can serialize to a Lua value.
    ///
    /// Structs and maps become tables, and so do sequences and tuples. A variant is its name, or a table with that one
    /// key. `()` is [`Value::NULL`], and so is `None` in a sequence or a map; elsewhere `None` is `nil`.
    ///
    /// ```
    /// use serde::{Deserialize, Serialize};
    ///
    /// #[derive(Serialize, Deserialize, PartialEq, Debug)]
    /// struct Window {
    ///     title: String,
    ///     size: (u32, u32),
    /// }
    ///
    /// let lua = perilune::Lua::new();
    /// let window = lua.to_value(&Window { title: "Map".into(), size: (640, 480) })?;
    /// let widened = lua.load("local w = ...; w.size[1] = 2 * w.size[1]; return w").call(window)?;
    /// assert_eq!(lua.from_value::<Window>(widened)?, Window { title: "Map".into(), size: (1280, 480) });
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn to_value<T: Serialize + ?Sized>(&self, value: &T) -> Result<Value> {
        self.to_value_with(value, SerializeOptions::new())
    }

    /// Like [`Lua::to_value`], with other choices for null and for sequences.
    pub fn to_value_with<T: Serialize + ?Sized>(&self, value: &T, options: SerializeOptions) -> Result<Value> {
        self.enter(|_| value.serialize(serialize::Serializer::new(self, options)))
    }

    /// Converts a Lua value to anything that `serde` can deserialize. Metamethods are ignored.
    ///
    /// Where the type leaves it open, a table whose keys are 1 to n is a sequence, and any other is a map; so is an
    /// empty one, unless [`Lua::to_value`] made it from a sequence. An error names the place, as in `hosts[2].port`.
    pub fn from_value<T: DeserializeOwned>(&self, value: Value) -> Result<T> {
        self.from_value_with(value, DeserializeOptions::new())
    }

    /// Like [`Lua::from_value`], with other choices for sequences, cycles and values that have no Rust form.
    pub fn from_value_with<T: DeserializeOwned>(&self, value: Value, options: DeserializeOptions) -> Result<T> {
        self.enter(|context| {
            context.keep(&value)?;
            deserialize::from_value(self, value, options)
        })
    }
}
