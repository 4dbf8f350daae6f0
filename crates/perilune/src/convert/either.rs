//! One of two types.

use super::{FromLua, IntoLua};
use crate::userdata::short_name;
use crate::{Either, Error, ErrorKind, Lua, Result, Value};

impl<L: IntoLua, R: IntoLua> IntoLua for Either<L, R> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        self.either(|left| left.into_lua(lua), |right| right.into_lua(lua))
    }
}

/// The first of the two that the value converts to.
impl<L: FromLua, R: FromLua> FromLua for Either<L, R> {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        // A limit that has been reached is no reason to try the other.
        let may_go_on =
            |error: &Error| !matches!(error.kind(), ErrorKind::Memory | ErrorKind::Timeout | ErrorKind::Interrupted);
        let from = value.type_name();
        let outcome = match L::from_lua(value.clone(), lua) {
            Err(error) if may_go_on(&error) => R::from_lua(value, lua).map(Either::Right),
            outcome => outcome.map(Either::Left),
        };
        outcome.map_err(|error| match error.kind() {
            ErrorKind::Conversion => Error::mismatch(from, &short_name::<Self>(), short_name::<Self>()),
            _ => error,
        })
    }
}
