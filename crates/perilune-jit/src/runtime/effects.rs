//! What each call that compiled code makes, and each of its safepoints, may change.
//!
//! The builder forgets just the facts that are named here, so an omission is a wrong answer. The checking mode looks
//! for those. The slots of the Lua stack that a function is given are its own to write, and are not listed.

use crate::ir::{Class, Memory, Op};
use Effect::{Anything, Reads, Writes};
use perilune_vm::Str;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// None. The result depends only on the arguments and on this class of memory, so it can be reused.
    Reads(Memory),
    /// It may allocate, and change these classes. It runs no Lua code, collects nothing and fires no watchpoint.
    Writes(Memory),
    /// It may run Lua code. No fact survives it, and it does not come back if an assumption has not.
    Anything,
}

/// What a function gives, and how it says that it has declined, having changed nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum Returns {
    Nothing,
    Word,
    Float,
    /// A tag and a payload.
    Value,
    /// An [`Attempt`](super::Attempt) or an optional object.
    WordOrZero,
    /// An [`Answer`](super::Answer) or a [`LeafResults`](super::LeafResults).
    WordOrNegative,
    /// A [`Found`](super::Found) that may be its `DECLINED`.
    ValueOrDeadKey,
}

impl Returns {
    pub fn class(self) -> Class {
        match self {
            Returns::Nothing => Class::None,
            Returns::Float => Class::Float,
            _ => Class::Int,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Function {
    code: *const (),
    pub name: &'static str,
    pub returns: Returns,
    pub effect: Effect,
}

const ARITHMETIC: Effect = Reads(Memory::FIXED);
const LOOKS_UP: Effect = Reads(Memory::LOOKUP);
/// No fact can be about an object that is not made yet, or about a slot.
/// How many slots after a loop's closing value `NEXT_ENTRY` leaves its key.
pub const ENTRY_AFTER_CLOSING: usize = 2;

const NO_FACT: Effect = Writes(Memory::NONE);
const CONTENTS: Memory = Memory::ELEMENT.and(Memory::LENGTH).and(Memory::NODE).and(Memory::LOOKUP);
/// A store under anything but a string may rebalance the array and the hash part.
const STORE: Memory = CONTENTS.and(Memory::ARRAY);
const STORE_BY_NAME: Memory = STORE.and(Memory::SHAPE).and(Memory::FIELDS);
const ANY_STORE: Effect = Writes(STORE_BY_NAME.and(Memory::ANY_FIELD));
const CHANGES_BYTES: Effect = Writes(Memory::RAW);

macro_rules! functions {
    ($($constant:ident = $name:ident -> $returns:ident, $effect:expr;)*) => {$(
        pub const $constant: Function = Function {
            code: super::$name as *const (),
            name: stringify!($name),
            returns: Returns::$returns,
            effect: $effect,
        };
    )*};
}

functions! {
    INTEGER_MODULO = integer_modulo -> Word, ARITHMETIC;
    INTEGER_FLOOR_DIVISION = integer_floor_division -> Word, ARITHMETIC;
    TRUNCATED_DIVISION = truncated_division -> Word, ARITHMETIC;
    FLOAT_MODULO = float_modulo -> Float, ARITHMETIC;
    FLOAT_POWER = float_power -> Float, ARITHMETIC;
    SINE = sine -> Float, ARITHMETIC;
    COSINE = cosine -> Float, ARITHMETIC;
    COMPARE_STRINGS = compare_strings -> Word, Reads(Memory::FIXED);

    GET_SHORT = get_short -> Value, LOOKS_UP;
    GET_STRING = get_string -> Value, LOOKS_UP;
    GET_INTEGER = get_integer -> Value, LOOKS_UP;
    GET_ANY = get_any -> Value, LOOKS_UP;
    INHERIT = inherit -> ValueOrDeadKey, LOOKS_UP;
    INDEX_INTEGER = index_integer -> ValueOrDeadKey, LOOKS_UP;
    EQUALS = equals -> WordOrNegative, LOOKS_UP;
    IS_UNIFORM = is_uniform -> WordOrZero, Reads(Memory::ELEMENT);
    STRING_TO_NUMBER = string_to_number -> ValueOrDeadKey, Reads(Memory::RAW);
    STRING_TO_DOUBLE = string_to_double -> ValueOrDeadKey, Reads(Memory::RAW);
    LENGTH = length -> Word, Reads(Memory::LENGTH);

    RAW_SET = raw_set -> WordOrZero, ANY_STORE;
    SET_PLAINLY = set_plainly -> WordOrZero, ANY_STORE;
    SET_NAMED = set_named -> WordOrZero, ANY_STORE;
    RAW_SET_NAMED = raw_set_named -> WordOrZero, ANY_STORE;
    SET_LIST = set_list -> WordOrZero, Writes(STORE);
    CLEAR_TABLE = clear_table -> WordOrZero, Writes(CONTENTS.and(Memory::ANY_FIELD));

    NEW_TABLE = new_table -> WordOrZero, NO_FACT;
    NEW_SIZED_TABLE = new_sized_table -> WordOrZero, NO_FACT;
    NEW_LIST = new_list -> WordOrZero, NO_FACT;
    NEW_PACKED = new_packed -> WordOrZero, NO_FACT;
    CLONE_TABLE = clone_table -> WordOrZero, NO_FACT;
    CONCATENATE = concatenate -> WordOrZero, NO_FACT;
    SUBSTRING = substring -> WordOrZero, NO_FACT;
    NUMBER_TO_STRING = number_to_string -> WordOrZero, NO_FACT;
    CAPTURE = capture -> Word, NO_FACT;
    NEW_CLOSURE = new_closure -> WordOrZero, NO_FACT;

    NEXT_ENTRY = next_entry -> WordOrNegative, NO_FACT;
    PROTECT = protect -> WordOrZero, NO_FACT;
    UNPROTECT = unprotect -> Nothing, NO_FACT;
    NOTE_ASSIGNMENT = note_assignment -> WordOrZero, NO_FACT;
    CLOSE_UPVALUES = close_upvalues -> Nothing, Writes(Memory::UPVALUE.and(Memory::UPVALUE_PLACE));

    CALL_LEAF = call_leaf -> WordOrNegative, CHANGES_BYTES;
    CALL_FOR_INTEGER = call_for_integer -> Word, CHANGES_BYTES;
    CALL_FOR_FLOAT = call_for_float -> Float, CHANGES_BYTES;
    CALL_IN_ORDER_FOR_INTEGER = call_in_order_for_integer -> Word, CHANGES_BYTES;
    CALL_IN_ORDER_FOR_FLOAT = call_in_order_for_float -> Float, CHANGES_BYTES;

    CHECK_ASSUMPTIONS = check_assumptions -> Nothing, NO_FACT;

    CALL_VALUE = call_value -> Word, Anything;
    RESUME = resume -> Word, Anything;
    YIELD = yield_values -> Word, Anything;
    EXECUTE = execute -> Word, Anything;
}

/// The function that does an operation at Lua's level.
pub fn behind(op: Op) -> Function {
    match op {
        Op::NewClosure => NEW_CLOSURE,
        Op::CloseUpvalues => CLOSE_UPVALUES,
        Op::CallProtected { .. } => CALL_VALUE,
        _ => unreachable!("no function stands behind {op:?}"),
    }
}

/// A loop's poll, where only the collector runs. That makes every object old. Whenever it changes something that a
/// program can read, or that code can have the address of, it disturbs the code, which then does not go on.
pub const POLL: Memory = Memory::FRESH;
/// The slow paths of `Allocate`, `Charge` and `Barrier`, none of which collects.
pub const SLOW_PATH: Memory = Memory::NONE;
/// A call of a closure, with the poll in its prologue.
pub const CALL_LUA: Memory = Memory::ALL;

/// What is known of the key of a store.
#[derive(Clone, Copy)]
pub enum StoredKey {
    Name(Str),
    NoString,
    Any,
}

impl Function {
    pub fn address(self) -> usize {
        self.code as usize
    }

    pub fn changes(self) -> Memory {
        match self.effect {
            Reads(_) => Memory::NONE,
            Writes(memory) => memory,
            Anything => Memory::ALL,
        }
    }

    /// The same function, which stores to a table, with the lesser effect that it has for this key.
    pub fn under(self, key: StoredKey) -> Function {
        debug_assert!(self.effect == ANY_STORE);
        let effect = match key {
            StoredKey::Name(name) => Writes(STORE_BY_NAME | Memory::field(name)),
            StoredKey::NoString => Writes(STORE),
            StoredKey::Any => self.effect,
        };
        Function { effect, ..self }
    }

    /// One that an intrinsic names, from floats to a float.
    pub fn math(address: usize) -> Function {
        Function { code: address as *const (), name: "math", returns: Returns::Float, effect: ARITHMETIC }
    }

    /// One that an intrinsic names, which answers a question about a table.
    pub fn table_query(address: usize) -> Function {
        Function { code: address as *const (), name: "table query", returns: Returns::Word, effect: LOOKS_UP }
    }

    /// One that the FFI calls. If it calls back, the code that called it does not go on.
    pub fn foreign(address: usize, returns: Returns) -> Function {
        Function { code: address as *const (), name: "C function", returns, effect: CHANGES_BYTES }
    }
}
