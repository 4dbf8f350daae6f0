//! Lists of values.

use super::Value;
use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};

/// Any number of Lua values: all the arguments of a call, or all its results.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MultiValue(VecDeque<Value>);

/// Any number of values of one type, as the last of a function's arguments or results.
///
/// ```
/// use perilune::{Lua, Variadic};
///
/// let lua = Lua::new();
/// let sum = lua.create_function(|_, terms: Variadic<i64>| Ok(terms.iter().sum::<i64>()))?;
/// assert_eq!(sum.call::<i64>((1, 2, 3))?, 6);
/// # Ok::<(), perilune::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Variadic<T>(Vec<T>);

impl<T> Default for Variadic<T> {
    fn default() -> Variadic<T> {
        Variadic(Vec::new())
    }
}

macro_rules! list {
    ($list:ident $(<$parameter:ident>)?, $inner:ident<$item:ty>) => {
        impl$(<$parameter>)? $list$(<$parameter>)? {
            /// No values.
            pub const fn new() -> Self {
                $list($inner::new())
            }

            /// No values, and room for some.
            pub fn with_capacity(capacity: usize) -> Self {
                $list($inner::with_capacity(capacity))
            }

            /// These values.
            pub fn from_vec(values: Vec<$item>) -> Self {
                values.into()
            }

            /// The values, in order.
            pub fn into_vec(self) -> Vec<$item> {
                self.0.into_iter().collect()
            }
        }

        impl$(<$parameter>)? Deref for $list$(<$parameter>)? {
            type Target = $inner<$item>;

            fn deref(&self) -> &$inner<$item> {
                &self.0
            }
        }

        impl$(<$parameter>)? DerefMut for $list$(<$parameter>)? {
            fn deref_mut(&mut self) -> &mut $inner<$item> {
                &mut self.0
            }
        }

        impl$(<$parameter>)? From<Vec<$item>> for $list$(<$parameter>)? {
            fn from(values: Vec<$item>) -> Self {
                values.into_iter().collect()
            }
        }

        impl$(<$parameter>)? From<$list$(<$parameter>)?> for Vec<$item> {
            fn from(values: $list$(<$parameter>)?) -> Self {
                values.into_vec()
            }
        }

        impl<'a, $($parameter)?> IntoIterator for &'a $list$(<$parameter>)? {
            type Item = &'a $item;
            type IntoIter = <&'a $inner<$item> as IntoIterator>::IntoIter;

            fn into_iter(self) -> Self::IntoIter {
                self.0.iter()
            }
        }

        impl$(<$parameter>)? FromIterator<$item> for $list$(<$parameter>)? {
            fn from_iter<I: IntoIterator<Item = $item>>(values: I) -> Self {
                $list(values.into_iter().collect())
            }
        }

        impl$(<$parameter>)? IntoIterator for $list$(<$parameter>)? {
            type Item = $item;
            type IntoIter = <$inner<$item> as IntoIterator>::IntoIter;

            fn into_iter(self) -> Self::IntoIter {
                self.0.into_iter()
            }
        }
    };
}

list!(MultiValue, VecDeque<Value>);
list!(Variadic<T>, Vec<T>);
