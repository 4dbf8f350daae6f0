//! Any Lua value, and lists of them.

use crate::state::Root;
use crate::{AnyUserData, Function, LuaString, Result, Table, Thread};
use perilune_bytecode::number::{self, Number};
use std::collections::VecDeque;
use std::ffi::c_void;
use std::ops::{Deref, DerefMut};

/// Any Lua value. `==` is Lua's `rawequal`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Value {
    /// `nil`.
    #[default]
    Nil,
    /// `true` or `false`.
    Boolean(bool),
    /// A bare address.
    LightUserData(LightUserData),
    /// A number of the integer subtype.
    Integer(i64),
    /// A number of the float subtype.
    Number(f64),
    /// A string of bytes.
    String(LuaString),
    /// A table.
    Table(Table),
    /// A function, written in Lua or not.
    Function(Function),
    /// A coroutine.
    Thread(Thread),
    /// A userdata, which may hold a Rust value.
    UserData(AnyUserData),
}

/// An address that Lua can store and compare, and nothing more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LightUserData(pub *mut c_void);

// SAFETY: this crate never follows the pointer.
unsafe impl Send for LightUserData {}
// SAFETY: as for `Send`.
unsafe impl Sync for LightUserData {}

macro_rules! accessors {
    ($($name:ident $variant:ident $type:ty, $what:literal;)*) => {$(
        #[doc = concat!("The ", $what, ", if the value is one.")]
        pub fn $name(&self) -> Option<&$type> {
            match self {
                Value::$variant(inner) => Some(inner),
                _ => None,
            }
        }
    )*};
}

impl Value {
    /// The null light userdata. It stands for a missing value where `nil` cannot, as in a sequence.
    pub const NULL: Value = Value::LightUserData(LightUserData(std::ptr::null_mut()));

    /// What Lua's `type` returns for it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Value::Nil => "nil",
            Value::Boolean(_) => "boolean",
            Value::Integer(_) | Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Table(_) => "table",
            Value::Function(_) => "function",
            Value::Thread(_) => "thread",
            Value::LightUserData(_) | Value::UserData(_) => "userdata",
        }
    }

    /// Whether the value is `nil`.
    pub fn is_nil(&self) -> bool {
        matches!(self, Value::Nil)
    }

    /// Whether the value is [`Value::NULL`].
    pub fn is_null(&self) -> bool {
        *self == Value::NULL
    }

    /// The boolean, if the value is one.
    pub fn as_boolean(&self) -> Option<bool> {
        if let Value::Boolean(boolean) = *self { Some(boolean) } else { None }
    }

    /// The integer, if the value is a number of that subtype.
    pub fn as_integer(&self) -> Option<i64> {
        if let Value::Integer(integer) = *self { Some(integer) } else { None }
    }

    /// The number as a float, if the value is a number of either subtype.
    pub fn as_number(&self) -> Option<f64> {
        self.number().map(Number::to_float)
    }

    accessors! {
        as_string String LuaString, "string";
        as_table Table Table, "table";
        as_function Function Function, "function";
        as_thread Thread Thread, "coroutine";
        as_userdata UserData AnyUserData, "userdata";
    }

    /// The address that identifies an object or a light userdata, and null for other values.
    pub fn to_pointer(&self) -> *const c_void {
        match self {
            Value::LightUserData(light) => light.0,
            _ => std::ptr::without_provenance(self.root().map_or(0, Root::address)),
        }
    }

    /// Lua's `tostring`, which calls `__tostring`. Bytes that are not UTF-8 are replaced.
    pub fn to_string(&self) -> Result<String> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        if let Some(root) = self.root() {
            return root.state().enter(|context| {
                let value = context.keep(self)?;
                Ok(text(context.protect(0, |vm| vm.display(value))?.bytes()))
            });
        }
        Ok(match (self, self.number()) {
            (_, Some(number)) => text(number::NumberText::new(number).as_bytes()),
            (Value::Boolean(boolean), _) => boolean.to_string(),
            (Value::LightUserData(_), _) if self.is_null() => "userdata: (nil)".to_owned(),
            (Value::LightUserData(light), _) => format!("userdata: {:p}", light.0),
            _ => "nil".to_owned(),
        })
    }

    /// Lua's `==`, which calls `__eq`.
    pub fn equals(&self, other: &Value) -> Result<bool> {
        let Some(root) = self.root() else { return Ok(self == other) };
        root.state().enter(|context| {
            let (left, right) = (context.keep(self)?, context.keep(other)?);
            context.protect(0, |vm| vm.equals(left, right))
        })
    }

    fn number(&self) -> Option<Number> {
        match *self {
            Value::Integer(integer) => Some(Number::Integer(integer)),
            Value::Number(float) => Some(Number::Float(float)),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn root(&self) -> Option<&Root> {
        match self {
            Value::String(LuaString(root))
            | Value::Table(Table(root))
            | Value::Function(Function(root))
            | Value::Thread(Thread(root))
            | Value::UserData(AnyUserData(root)) => Some(root),
            _ => None,
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Nil, Value::Nil) => true,
            (Value::Boolean(left), Value::Boolean(right)) => left == right,
            (Value::LightUserData(left), Value::LightUserData(right)) => left == right,
            (Value::String(left), Value::String(right)) => left == right,
            _ => match (self.number(), other.number()) {
                (Some(left), Some(right)) => number::equal(left, right),
                _ => self.root().is_some() && self.root() == other.root(),
            },
        }
    }
}

/// Gives a handle its identity: `==`, a hash, and a `Debug` form that needs no lock.
macro_rules! identity {
    ($($handle:ident)*) => {$(
        impl PartialEq for $handle {
            fn eq(&self, other: &$handle) -> bool {
                self.0 == other.0
            }
        }

        impl Eq for $handle {}

        impl std::hash::Hash for $handle {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                self.0.address().hash(state);
            }
        }

        impl std::fmt::Debug for $handle {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({:#x})", stringify!($handle), self.0.address())
            }
        }
    )*};
}

identity!(Table Function Thread AnyUserData);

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
