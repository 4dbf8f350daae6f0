//! Lua values: a 64-bit payload and a tag byte.

use crate::NativeData;
use crate::object::{Closure, Gc, Kind, Native, Object, Str, Thread, Userdata};
use crate::table::Table;
use perilune_bytecode::number::{self, Number};
use std::ffi::c_void;
use std::fmt;

/// What a payload means. The order is relied on: everything above `False` is truthy, everything above `True` has a
/// payload, and everything from `String` on is collectable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u8)]
pub enum Tag {
    Nil,
    False,
    True,
    Integer,
    Float,
    LightUserdata,
    /// A hash key whose entry is empty and whose object may have died. Never the tag of a value.
    DeadKey,
    String,
    Table,
    Closure,
    Native,
    Userdata,
    Thread,
}

impl Tag {
    pub const ALL: [Tag; 13] = {
        use Tag::*;
        [Nil, False, True, Integer, Float, LightUserdata, DeadKey, String, Table, Closure, Native, Userdata, Thread]
    };

    #[inline]
    pub fn is_collectable(self) -> bool {
        self >= Tag::String
    }

    #[inline]
    pub fn has_payload(self) -> bool {
        self > Tag::True
    }

    /// This tag as a member of a set of tags.
    #[inline]
    pub const fn bit(self) -> u16 {
        1 << self as u8
    }

    #[inline]
    pub fn lua_type(self) -> Type {
        match self {
            Tag::Nil | Tag::DeadKey => Type::Nil,
            Tag::False | Tag::True => Type::Boolean,
            Tag::Integer | Tag::Float => Type::Number,
            Tag::LightUserdata => Type::LightUserdata,
            Tag::String => Type::String,
            Tag::Table => Type::Table,
            Tag::Closure | Tag::Native => Type::Function,
            Tag::Userdata => Type::Userdata,
            Tag::Thread => Type::Thread,
        }
    }
}

/// The types of the language, numbered as in the C API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Nil,
    Boolean,
    LightUserdata,
    Number,
    String,
    Table,
    Function,
    Userdata,
    Thread,
}

impl Type {
    pub const COUNT: usize = 9;
    pub const ALL: [Type; Type::COUNT] = {
        use Type::*;
        [Nil, Boolean, LightUserdata, Number, String, Table, Function, Userdata, Thread]
    };

    pub fn name(self) -> &'static str {
        ["nil", "boolean", "userdata", "number", "string", "table", "function", "userdata", "thread"][self as usize]
    }
}

/// Any Lua value. The payload of nil and the booleans is unspecified, so storing one writes only the tag.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Value {
    pub(crate) payload: u64,
    pub(crate) tag: Tag,
}

/// A value opened up for matching.
#[derive(Clone, Copy)]
pub enum Variant {
    Nil,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    LightUserdata(*mut c_void),
    String(Str),
    Table(Table),
    Closure(Closure),
    Native(Native),
    Userdata(Userdata),
    Thread(Thread),
}

impl Value {
    pub const NIL: Value = Value { payload: 0, tag: Tag::Nil };
    pub const FALSE: Value = Value { payload: 0, tag: Tag::False };
    pub const TRUE: Value = Value { payload: 0, tag: Tag::True };

    /// # Safety
    /// For a collectable tag, `payload` is the address of a live object of that kind.
    #[inline]
    pub unsafe fn from_parts(tag: Tag, payload: u64) -> Value {
        Value { payload, tag }
    }

    pub fn light_userdata(pointer: *mut c_void) -> Value {
        Value { payload: pointer as u64, tag: Tag::LightUserdata }
    }

    #[inline]
    pub fn tag(self) -> Tag {
        self.tag
    }

    #[inline]
    pub fn payload(self) -> u64 {
        self.payload
    }

    #[inline]
    pub fn lua_type(self) -> Type {
        self.tag.lua_type()
    }

    #[inline]
    pub fn is_nil(self) -> bool {
        self.tag == Tag::Nil
    }

    #[inline]
    pub fn is_truthy(self) -> bool {
        self.tag > Tag::False
    }

    #[inline]
    pub fn is_function(self) -> bool {
        matches!(self.tag, Tag::Closure | Tag::Native)
    }

    /// The integer, if that is the value's subtype. See [`Value::to_integer`] for conversion.
    #[inline]
    pub fn as_integer(self) -> Option<i64> {
        (self.tag == Tag::Integer).then_some(self.payload as i64)
    }

    #[inline]
    pub fn as_float(self) -> Option<f64> {
        (self.tag == Tag::Float).then_some(f64::from_bits(self.payload))
    }

    #[inline]
    pub fn as_number(self) -> Option<Number> {
        match self.tag {
            Tag::Integer => Some(Number::Integer(self.payload as i64)),
            Tag::Float => Some(Number::Float(f64::from_bits(self.payload))),
            _ => None,
        }
    }

    /// The bytes of a string.
    #[inline]
    pub fn as_bytes(&self) -> Option<&[u8]> {
        // SAFETY: they stay in place for as long as the string lives, and this value is a handle to it.
        self.as_string().map(|string| unsafe { &*std::ptr::from_ref(string.bytes()) })
    }

    /// A number, or a string that reads as one.
    #[inline]
    pub fn to_number(self) -> Option<Number> {
        self.as_number().or_else(|| crate::numerals::parse(self.as_string()?.bytes()))
    }

    /// Like [`Value::to_number`], for numbers that have an exact integer value.
    #[inline]
    pub fn to_integer(self) -> Option<i64> {
        self.as_integer().or_else(|| self.to_number()?.to_integer())
    }

    #[inline]
    pub fn as_object(self) -> Option<Object> {
        if !self.tag.is_collectable() {
            return None;
        }
        keep_branch();
        // SAFETY: a collectable tag promises a live object, and every object starts with a header.
        Some(unsafe { Gc::from_address(self.payload as usize) })
    }

    /// The value that refers to `object`, unless the object is internal to the runtime.
    pub fn from_object(object: Object) -> Option<Value> {
        let tag = match object.kind() {
            Kind::String => Tag::String,
            Kind::Table => Tag::Table,
            Kind::Closure => Tag::Closure,
            Kind::Native => Tag::Native,
            Kind::Userdata => Tag::Userdata,
            Kind::Thread => Tag::Thread,
            Kind::Upvalue | Kind::Proto | Kind::Shape | Kind::Buffer => return None,
        };
        Some(Value { payload: object.address() as u64, tag })
    }

    /// What `%p` prints: the identity of an object or light userdata, and null for anything else.
    pub fn to_pointer(self) -> *const c_void {
        match self.variant() {
            Variant::Userdata(userdata) => userdata.data().cast(),
            Variant::Thread(thread) => thread.state_word().as_ptr().cast(),
            Variant::Native(native) => match native.data.get() {
                NativeData::CFunction(address) if native.upvalue_count() == 0 => address as *const c_void,
                _ => self.payload as *const c_void,
            },
            Variant::Nil | Variant::Boolean(_) | Variant::Integer(_) | Variant::Float(_) => std::ptr::null(),
            _ => self.payload as *const c_void,
        }
    }

    #[inline]
    pub fn variant(self) -> Variant {
        let address = self.payload as usize;
        // SAFETY: each tag promises a live object of its kind.
        unsafe {
            match self.tag {
                Tag::Nil | Tag::DeadKey => Variant::Nil,
                Tag::False => Variant::Boolean(false),
                Tag::True => Variant::Boolean(true),
                Tag::Integer => Variant::Integer(self.payload as i64),
                Tag::Float => Variant::Float(f64::from_bits(self.payload)),
                Tag::LightUserdata => Variant::LightUserdata(address as *mut c_void),
                Tag::String => Variant::String(Gc::from_address(address)),
                Tag::Table => Variant::Table(Gc::from_address(address)),
                Tag::Closure => Variant::Closure(Gc::from_address(address)),
                Tag::Native => Variant::Native(Gc::from_address(address)),
                Tag::Userdata => Variant::Userdata(Gc::from_address(address)),
                Tag::Thread => Variant::Thread(Gc::from_address(address)),
            }
        }
    }

    /// Equality without metamethods.
    #[inline]
    pub fn raw_equals(self, other: Value) -> bool {
        if self.tag != other.tag {
            return matches!((self.as_number(), other.as_number()), (Some(a), Some(b)) if number::equal(a, b));
        }
        match (self.as_string(), other.as_string()) {
            (Some(a), Some(b)) => a.equals(b),
            _ if self.tag == Tag::Float => f64::from_bits(self.payload) == f64::from_bits(other.payload),
            _ => !self.tag.has_payload() || self.payload == other.payload,
        }
    }
}

/// Keeps a choice a branch, which the processor predicts, rather than a select. A select between a handle and nothing
/// would also be followed by a needless test for null.
#[inline(always)]
pub(crate) fn keep_branch() {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: there are no instructions.
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}

macro_rules! object_conversions {
    ($($kind:ident $tag:ident $accessor:ident,)*) => {$(
        impl From<$kind> for Value {
            #[inline]
            fn from(object: $kind) -> Value {
                Value { payload: object.address() as u64, tag: Tag::$tag }
            }
        }

        impl Value {
            #[inline]
            pub fn $accessor(self) -> Option<$kind> {
                if self.tag != Tag::$tag {
                    return None;
                }
                keep_branch();
                // SAFETY: the tag promises a live object of this kind.
                Some(unsafe { Gc::from_address(self.payload as usize) })
            }
        }
    )*};
}

object_conversions! {
    Str String as_string,
    Table Table as_table,
    Closure Closure as_closure,
    Native Native as_native,
    Userdata Userdata as_userdata,
    Thread Thread as_thread,
}

impl From<bool> for Value {
    #[inline]
    fn from(boolean: bool) -> Value {
        Value { payload: 0, tag: if boolean { Tag::True } else { Tag::False } }
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(integer: i64) -> Value {
        Value { payload: integer as u64, tag: Tag::Integer }
    }
}

impl From<f64> for Value {
    #[inline]
    fn from(float: f64) -> Value {
        Value { payload: float.to_bits(), tag: Tag::Float }
    }
}

impl From<Number> for Value {
    #[inline]
    fn from(number: Number) -> Value {
        match number {
            Number::Integer(integer) => integer.into(),
            Number::Float(float) => float.into(),
        }
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    #[inline]
    fn from(value: Option<T>) -> Value {
        value.map_or(Value::NIL, Into::into)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.variant() {
            Variant::Nil => f.write_str("nil"),
            Variant::Boolean(boolean) => write!(f, "{boolean}"),
            Variant::Integer(integer) => write!(f, "{integer}"),
            Variant::Float(float) => write!(f, "{float:?}"),
            Variant::String(string) => write!(f, "\"{}\"", string.bytes().escape_ascii()),
            _ => write!(f, "{}: {:#x}", self.lua_type().name(), self.payload),
        }
    }
}
