//! `serde` both ways.

mod deserialize;
mod serialize;
mod value;

use crate::state::Context;
use crate::{Error, ErrorKind, Lua, Result, Table, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Display;

/// Deeper tables are taken to be cycles. This also bounds the use of the machine's stack.
const MAX_DEPTH: usize = 128;

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Error {
        Error::new(ErrorKind::Conversion, message.to_string())
    }
}

impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Error {
        Error::new(ErrorKind::Conversion, message.to_string())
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
        self.enter(|_| value.serialize(serialize::Serializer::new(self)))
    }

    /// Converts a Lua value to anything that `serde` can deserialize. Metamethods are ignored.
    ///
    /// Where the type leaves it open, a table whose keys are 1 to n is a sequence, and any other is a map; so is an
    /// empty one, unless [`Lua::to_value`] made it from a sequence. An error names the place, as in `hosts[2].port`.
    pub fn from_value<T: DeserializeOwned>(&self, value: Value) -> Result<T> {
        self.enter(|context| {
            context.keep(&value)?;
            deserialize::from_value(value)
        })
    }
}

/// A table with weak keys: the empty tables that were made from sequences. A shared metatable would do too, but
/// scripts could see it, and in a sandbox change it.
fn empty_sequences(context: Context) -> Result<Table> {
    let registered = context.allocate(|vm| perilune_stdlib::fields::registry_table(vm, "perilune.sequences"))?;
    let table = Table(context.root(registered));
    if registered.metatable().is_none() {
        table.set_metatable(Some(context.lua().create_table_from([("__mode", "k")])?))?;
    }
    Ok(table)
}

/// How a table reads when nothing says what it should be.
enum Shape {
    Sequence(usize),
    Map,
}

impl Table {
    /// Checks the limits too, since tables that share their parts can unfold into any size.
    fn shape(&self, depth: usize) -> Result<Shape> {
        if depth >= MAX_DEPTH {
            return Err(Error::new(ErrorKind::Conversion, "tables are nested too deeply, or in a cycle"));
        }
        self.0.state().enter(|context| {
            context.check_limits()?;
            let table = context.keep(self)?.as_table().expect("the root is a table");
            let count = table.entries().count();
            let is_sequence = match count {
                0 => empty_sequences(context)?.raw_get(self)?,
                _ => (1..=count as i64).all(|index| !table.get_integer(index).is_nil()),
            };
            Ok(if is_sequence { Shape::Sequence(count) } else { Shape::Map })
        })
    }
}
