//! Any Lua value.

mod lists;
mod pretty;

pub use lists::{MultiValue, Variadic};

use crate::state::Root;
use crate::{AnyUserData, Error, Function, LuaString, Result, Table, Thread};
use perilune_bytecode::number;
use std::ffi::c_void;

/// Lua's integers.
pub type Integer = i64;
/// Lua's floats.
pub type Number = f64;

/// Any Lua value. `==` is Lua's `rawequal`, except that no [`Value::Error`] is equal to anything.
///
/// `{:#?}` shows it for a reader: a table with its sorted contents, and a userdata by its `__tostring`.
///
/// ```
/// let lua = perilune::Lua::new();
/// let point: perilune::Value = lua.load("{ x = 1, tags = { 'new' } }").eval()?;
/// assert_eq!(format!("{point:#?}"), "{\n  tags = {\n    \"new\",\n  },\n  x = 1,\n}");
/// # Ok::<(), perilune::Error>(())
/// ```
#[derive(Clone, Default)]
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
    /// An error of Rust's, as `pcall` catches it. To Lua it is a userdata.
    Error(Box<Error>),
    /// C data, from the FFI.
    Other(AnyUserData),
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

macro_rules! tests {
    ($($name:ident $variant:ident)*) => {$(
        #[doc = concat!("Whether the value is a [`Value::", stringify!($variant), "`].")]
        pub fn $name(&self) -> bool {
            matches!(self, Value::$variant(_))
        }
    )*};
}

macro_rules! integers {
    ($($name:ident $type:ident)*) => {$(
        #[doc = concat!("[`Value::as_integer`], if it fits `", stringify!($type), "`.")]
        pub fn $name(&self) -> Option<$type> {
            self.as_integer()?.try_into().ok()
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
            Value::LightUserData(_) | Value::UserData(_) | Value::Error(_) => "userdata",
            Value::Other(_) => "cdata",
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
        self.number().map(number::Number::to_float)
    }

    accessors! {
        as_string String LuaString, "string";
        as_table Table Table, "table";
        as_function Function Function, "function";
        as_thread Thread Thread, "coroutine";
        as_userdata UserData AnyUserData, "userdata";
        as_error Error Error, "error";
    }

    tests! {
        is_boolean Boolean is_light_userdata LightUserData is_integer Integer is_number Number is_string String
        is_table Table is_function Function is_thread Thread is_userdata UserData is_error Error
    }

    integers!(as_i32 i32 as_u32 u32 as_i64 i64 as_u64 u64 as_isize isize as_usize usize);

    /// The same as [`Value::as_number`].
    pub fn as_f64(&self) -> Option<f64> {
        self.as_number()
    }

    /// [`Value::as_number`], rounded.
    pub fn as_f32(&self) -> Option<f32> {
        self.as_number().map(|number| number as f32)
    }

    /// The light userdata, if the value is one.
    pub fn as_light_userdata(&self) -> Option<LightUserData> {
        if let Value::LightUserData(light) = *self { Some(light) } else { None }
    }

    /// The address that identifies an object or a light userdata, and null for other values.
    pub fn to_pointer(&self) -> *const c_void {
        match self {
            Value::LightUserData(light) => light.0,
            _ => std::ptr::without_provenance(self.root().map_or(0, Root::address)),
        }
    }

    /// Lua's `tostring`, which calls `__tostring`. Bytes that are not UTF-8 are replaced.
    ///
    /// A number belongs to no state, and is written as 5.4 writes it. [`Lua::coerce_string`](crate::Lua::coerce_string)
    /// writes it as a state's dialect does.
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
            (Value::Error(error), _) => error.to_string(),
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

    fn number(&self) -> Option<number::Number> {
        match *self {
            Value::Integer(integer) => Some(number::Number::Integer(integer)),
            Value::Number(float) => Some(number::Number::Float(float)),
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
            | Value::UserData(AnyUserData(root))
            | Value::Other(AnyUserData(root)) => Some(root),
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

/// Gives a handle its identity: an address, `==`, a hash, and a `Debug` form whose short kind needs no lock.
macro_rules! identity {
    ($($handle:ident)*) => {$(
        impl $handle {
            /// The address that identifies the object.
            pub fn to_pointer(&self) -> *const c_void {
                std::ptr::without_provenance(self.0.address())
            }
        }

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
                if f.alternate() {
                    return Value::from(self.clone()).fmt(f);
                }
                write!(f, "{}(Ref({:#x}))", stringify!($handle), self.0.address())
            }
        }
    )*};
}

identity!(Table Function Thread AnyUserData);
