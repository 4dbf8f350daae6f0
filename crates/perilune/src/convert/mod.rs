//! Conversions between Rust's values and Lua's.
//!
//! Each trait has a hidden method that works on the Lua stack. The common types override it to skip making a
//! [`Value`]; for all others it goes through the public method.

mod collection;
mod either;
mod handle;
mod multi;
mod primitive;

use crate::state::{Context, Raw, Root};
use crate::{Error, Integer, Lua, LuaString, MultiValue, Number, Result, Value};
use multi::Count;

/// A type that converts to a Lua value.
///
/// It is implemented for numbers, booleans, strings, paths, `Option`, slices and the standard collections, handles,
/// and every [`UserData`](crate::UserData). An integer that does not fit in 64 signed bits is an error.
pub trait IntoLua: Sized {
    /// Converts the value.
    fn into_lua(self, lua: &Lua) -> Result<Value>;

    #[doc(hidden)]
    #[inline]
    fn push_onto(self, context: Context) -> Result<()> {
        (&self.into_lua(context.lua())?).push_onto(context)
    }
}

/// A type that a Lua value converts to.
///
/// The standard types follow the rules of Lua's own libraries: numbers and numeric strings convert to each other, a
/// float converts to an integer only if it has that exact value, and every value but `nil` and `false` is `true`.
///
/// An implementation may recurse. On tables that nest too deeply for the thread's stack, or in a cycle, the call that
/// reads the next one fails.
///
/// ```
/// use perilune::{Error, FromLua, Lua, Result, Value};
///
/// struct Point(f64, f64);
///
/// impl FromLua for Point {
///     fn from_lua(value: Value, _: &Lua) -> Result<Point> {
///         let table = value.as_table().ok_or_else(|| Error::conversion("point", &value))?;
///         Ok(Point(table.get("x")?, table.get("y")?))
///     }
/// }
///
/// let Point(x, y) = Lua::new().load("{ x = 3, y = 4 }").eval()?;
/// assert_eq!(x.hypot(y), 5.0);
/// # Ok::<(), Error>(())
/// ```
pub trait FromLua: Sized {
    /// Converts the value.
    fn from_lua(value: Value, lua: &Lua) -> Result<Self>;

    #[doc(hidden)]
    #[inline]
    fn read(context: Context, value: Raw) -> Result<Self> {
        let value = context.adopt(value.0);
        // Tables that share their parts can unfold into any size. A script's limits cover reading its arguments.
        if context.with_vm(|vm| vm.interrupts().any_pending() && vm.thread().has_frames()) {
            context.check_limits()?;
        }
        Self::from_lua(value, context.lua())
    }
}

/// A type that converts to the arguments or the results of a call.
///
/// It is implemented for every [`IntoLua`], `()`, tuples, `Result` (an error is `nil` and a second value), [`Variadic`](crate::Variadic) and [`MultiValue`].
pub trait IntoLuaMulti: Sized {
    /// How many values it always makes. No other crate can name the type, so none can claim a wrong number.
    #[doc(hidden)]
    const COUNT: Count = Count(None);

    /// Converts the values.
    fn into_lua_multi(self, lua: &Lua) -> Result<MultiValue>;

    #[doc(hidden)]
    #[inline]
    fn push_all_onto(self, context: Context) -> Result<()> {
        self.into_lua_multi(context.lua())?.iter().try_for_each(|value| value.push_onto(context))
    }
}

/// A type that the arguments or the results of a call convert to. Missing values are `nil`, and extra ones are dropped.
///
/// It is implemented for every [`FromLua`], `()`, tuples, [`Variadic`](crate::Variadic) and [`MultiValue`].
pub trait FromLuaMulti: Sized {
    /// Converts the values.
    fn from_lua_multi(values: MultiValue, lua: &Lua) -> Result<Self>;

    /// Reads the current frame's values from the position `first` up.
    #[doc(hidden)]
    #[inline]
    fn read_all(context: Context, first: usize) -> Result<Self> {
        context.check_room_for_values(first)?;
        let values = (first..=context.height()).map(|position| context.adopt(context.at(position).0)).collect();
        Self::from_lua_multi(values, context.lua()).inspect_err(|_| context.state().unconverted.set(0))
    }
}

/// Makes its value once there is a state.
pub(crate) struct Deferred<F>(pub F);

impl<F: FnOnce(&Lua) -> Result<Value>> IntoLua for Deferred<F> {
    fn into_lua(self, lua: &Lua) -> Result<Value> {
        (self.0)(lua)
    }
}

impl Lua {
    /// Converts a Rust value to another, by way of Lua's rules.
    pub fn convert<T: FromLua>(&self, value: impl IntoLua) -> Result<T> {
        self.enter(|context| T::read(context, Raw(context.keep(value)?)))
    }

    /// [`IntoLua::into_lua`].
    pub fn pack(&self, value: impl IntoLua) -> Result<Value> {
        value.into_lua(self)
    }

    /// [`FromLua::from_lua`].
    pub fn unpack<T: FromLua>(&self, value: Value) -> Result<T> {
        T::from_lua(value, self)
    }

    /// [`IntoLuaMulti::into_lua_multi`].
    pub fn pack_multi(&self, values: impl IntoLuaMulti) -> Result<MultiValue> {
        values.into_lua_multi(self)
    }

    /// [`FromLuaMulti::from_lua_multi`].
    pub fn unpack_multi<T: FromLuaMulti>(&self, values: MultiValue) -> Result<T> {
        T::from_lua_multi(values, self)
    }

    /// The value if it is a string, or the text of a number.
    pub fn coerce_string(&self, value: Value) -> Result<Option<LuaString>> {
        self.coerce(value)
    }

    /// The integer that a number or a numeric string is exactly.
    pub fn coerce_integer(&self, value: Value) -> Result<Option<Integer>> {
        self.coerce(value)
    }

    /// The float that a number or a numeric string is.
    pub fn coerce_number(&self, value: Value) -> Result<Option<Number>> {
        self.coerce(value)
    }

    fn coerce<T: FromLua>(&self, value: Value) -> Result<Option<T>> {
        match self.convert(value) {
            Err(Error::FromLuaConversionError { .. }) => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}

/// [`IntoLua::into_lua`], for a type that overrides `push_onto`.
fn through_stack(value: impl IntoLua, lua: &Lua) -> Result<Value> {
    lua.enter(|context| Ok(context.adopt(context.keep(value)?)))
}

/// [`FromLua::from_lua`], for a type that overrides `read`.
pub(crate) fn read_value<T: FromLua>(value: Value, lua: &Lua) -> Result<T> {
    lua.enter(|context| T::read(context, Raw(context.keep(value)?)))
}

impl Context<'_> {
    /// Fails unless the limit has room for handles to the frame's values from `first` up, which outweigh the values.
    #[inline]
    fn check_room_for_values(self, first: usize) -> Result<()> {
        const FEW: usize = 1024;
        let count = self.height().saturating_sub(first);
        if count < FEW {
            return Ok(());
        }
        let objects =
            self.with_vm(|vm| vm.frame_values()[first..].iter().filter(|value| value.as_object().is_some()).count());
        let size = count * size_of::<Value>() + objects * Root::FOOTPRINT;
        self.allocate(|vm| if vm.has_room_for(size) { Ok(()) } else { Err(vm.memory_error()) })
    }

    #[cold]
    pub(crate) fn unexpected(self, expected: &str, found: Raw) -> Error {
        let name = String::from_utf8_lossy(&self.with_vm(|vm| vm.argument_type_name(found.0))).into_owned();
        Error::unconverted(found.0.lua_type().name(), expected, format!("{expected} expected, got {name}"))
    }
}
