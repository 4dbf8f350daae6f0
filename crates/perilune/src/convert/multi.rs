//! Lists of arguments and results.

use super::{FromLua, FromLuaMulti, IntoLua, IntoLuaMulti};
use crate::state::Context;
use crate::{Lua, MultiValue, Result, Value, Variadic};

/// A number of values, if the type of their list tells it.
#[derive(Clone, Copy)]
pub struct Count(pub(crate) Option<usize>);

impl Count {
    const fn plus(self, more: usize) -> Count {
        Count(if let Some(count) = self.0 { Some(count + more) } else { None })
    }
}

impl<T: IntoLua> IntoLuaMulti for T {
    const COUNT: Count = Count(Some(1));

    fn into_lua_multi(self, lua: &Lua) -> Result<MultiValue> {
        Ok(MultiValue::from_iter([self.into_lua(lua)?]))
    }

    #[inline]
    fn push_all_onto(self, context: Context) -> Result<()> {
        self.push_onto(context)
    }
}

impl<T: FromLua> FromLuaMulti for T {
    fn from_lua_multi(mut values: MultiValue, lua: &Lua) -> Result<T> {
        T::from_lua(values.pop_front().unwrap_or_default(), lua)
    }

    #[inline(always)]
    fn read_all(context: Context, first: usize) -> Result<T> {
        // `inspect_err` would copy the whole `Result`, and stall on the narrow stores that made it.
        match T::read(context, context.at(first)) {
            Ok(value) => Ok(value),
            Err(error) => Err(context.blame_position(first, error)),
        }
    }
}

impl IntoLuaMulti for () {
    const COUNT: Count = Count(Some(0));

    #[inline]
    fn into_lua_multi(self, _: &Lua) -> Result<MultiValue> {
        Ok(MultiValue::new())
    }

    #[inline]
    fn push_all_onto(self, _: Context) -> Result<()> {
        Ok(())
    }
}

impl FromLuaMulti for () {
    fn from_lua_multi(_: MultiValue, _: &Lua) -> Result<()> {
        Ok(())
    }

    #[inline]
    fn read_all(_: Context, _: usize) -> Result<()> {
        Ok(())
    }
}

impl IntoLuaMulti for MultiValue {
    fn into_lua_multi(self, _: &Lua) -> Result<MultiValue> {
        Ok(self)
    }
}

impl IntoLuaMulti for &MultiValue {
    fn into_lua_multi(self, _: &Lua) -> Result<MultiValue> {
        Ok(self.clone())
    }
}

/// An error is `nil` and that error, as Lua's own functions report a failure.
impl<T: IntoLuaMulti, E: IntoLua> IntoLuaMulti for Result<T, E> {
    fn into_lua_multi(self, lua: &Lua) -> Result<MultiValue> {
        self.map_or_else(|error| (Value::Nil, error).into_lua_multi(lua), |values| values.into_lua_multi(lua))
    }
}

impl FromLuaMulti for MultiValue {
    fn from_lua_multi(values: MultiValue, _: &Lua) -> Result<MultiValue> {
        Ok(values)
    }
}

impl<T: IntoLua> IntoLuaMulti for Variadic<T> {
    fn into_lua_multi(self, lua: &Lua) -> Result<MultiValue> {
        self.into_iter().map(|value| value.into_lua(lua)).collect()
    }

    fn push_all_onto(self, context: Context) -> Result<()> {
        self.into_iter().try_for_each(|value| value.push_onto(context))
    }
}

impl<T: FromLua> FromLuaMulti for Variadic<T> {
    fn from_lua_multi(values: MultiValue, lua: &Lua) -> Result<Variadic<T>> {
        values.into_iter().map(|value| T::from_lua(value, lua)).collect()
    }

    fn read_all(context: Context, first: usize) -> Result<Variadic<T>> {
        context.check_room_for_values(first)?;
        (first..=context.height()).map(|position| T::read_all(context, position)).collect()
    }
}

/// The last member of a tuple takes all the values that are left.
macro_rules! tuples {
    () => { tuples!(@one); };
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($member:ident)*) => {
        #[allow(non_snake_case, unused_mut, reason = "members are named after their types, and there may be none")]
        impl<$($member: IntoLua,)* Last: IntoLuaMulti> IntoLuaMulti for ($($member,)* Last,) {
            const COUNT: Count = Last::COUNT.plus(<[&str]>::len(&[$(stringify!($member)),*]));

            fn into_lua_multi(self, lua: &Lua) -> Result<MultiValue> {
                let ($($member,)* last,) = self;
                let leading = [$($member.into_lua(lua)?),*];
                Ok(leading.into_iter().chain(last.into_lua_multi(lua)?).collect())
            }

            #[inline]
            fn push_all_onto(self, context: Context) -> Result<()> {
                let ($($member,)* last,) = self;
                $($member.push_onto(context)?;)*
                last.push_all_onto(context)
            }
        }

        #[allow(non_snake_case, unused_mut, reason = "members are named after their types, and there may be none")]
        impl<$($member: FromLua,)* Last: FromLuaMulti> FromLuaMulti for ($($member,)* Last,) {
            fn from_lua_multi(mut values: MultiValue, lua: &Lua) -> Result<Self> {
                $(let $member = $member::from_lua(values.pop_front().unwrap_or_default(), lua)?;)*
                Ok(($($member,)* Last::from_lua_multi(values, lua)?,))
            }

            #[inline]
            fn read_all(context: Context, mut position: usize) -> Result<Self> {
                $(
                    let $member = $member::read_all(context, position)?;
                    position += 1;
                )*
                Ok(($($member,)* Last::read_all(context, position)?,))
            }
        }
    };
}

tuples!(A B C D E F G H I J K L M N O);
