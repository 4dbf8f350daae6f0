//! A state's dialect. Code that differs asks it for a rule; the libraries that differ are `perilune-ext`'s.

use crate::call::MAX_C_LEVELS;
use crate::{Event, NativeInfo, Result, Status, Value, Vm};
use perilune_bytecode::chunk_id;
use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::doubles::{BoxedNumeral, parse_double};
use perilune_bytecode::number::{Number, NumberText};

/// Makes the cdata that a numeral stands for. It may allocate, and does nothing else.
pub type BoxNumeral = fn(&mut Vm, BoxedNumeral) -> Result<Value>;

impl Vm {
    #[inline]
    pub fn dialect(&self) -> &Dialect {
        &self.dialect
    }

    /// Makes the state speak a dialect, before any library is opened.
    pub fn set_dialect(&mut self, dialect: Dialect, box_numeral: Option<BoxNumeral>) {
        debug_assert!(dialect.c_level_limit >= MAX_C_LEVELS, "fast paths ask for no rule below this depth");
        self.handlers.box_numeral = box_numeral;
        self.set_rules(dialect);
    }

    /// Makes a new state speak a dialect that has no boxed numerals.
    pub fn speak(&mut self, dialect: Dialect) -> Result<()> {
        self.set_dialect(dialect, None);
        self.place_main_thread()
    }

    /// Changes some rules of the dialect, before any chunk is loaded.
    pub fn set_rules(&mut self, dialect: Dialect) {
        self.dialect = dialect;
        [self.roots.empty_shape, self.roots.dictionary_shape]
            .iter()
            .for_each(|shape| shape.array_rule.set(dialect.array_rule));
    }

    /// A number as `tostring` writes it.
    #[inline(always)]
    pub fn number_text(&self, number: Number) -> NumberText {
        match number {
            Number::Float(float) if self.dialect.has_integer_subtype => {
                crate::numerals::local_text(&self.dialect, float)
            }
            _ if self.dialect.has_integer_subtype => NumberText::new(number),
            _ => NumberText::of_double(number),
        }
    }

    /// A number, or the one that a string spells.
    #[inline]
    pub fn to_number(&self, value: Value) -> Option<Number> {
        match value.as_string() {
            Some(text) if !self.dialect.has_integer_subtype => parse_double(text.bytes()),
            _ => value.to_number(),
        }
    }

    /// What messages call the chunk that has this name.
    pub fn chunk_id(&self, source: &[u8]) -> Vec<u8> {
        chunk_id(source, self.dialect.source_names)
    }

    /// Has `tostring` and tracebacks know a native by a number, as LuaJIT's do.
    pub fn number_builtin(&mut self, info: &'static NativeInfo, number: u8) {
        self.handlers.builtin_numbers.push((info, number));
    }

    pub fn builtin_number(&self, function: Value) -> Option<u8> {
        let native = function.as_native()?;
        self.handlers.builtin_numbers.iter().find(|(info, _)| native.is(info)).map(|&(_, number)| number)
    }

    /// The levels that count against a chunk's nesting.
    pub(crate) fn syntax_nesting(&self) -> u32 {
        if self.dialect.calls_count_as_syntax_levels { self.c_levels } else { 0 }
    }

    /// Whether Lua 5.1 would ask `__eq` about two tables or two userdata. The runtime's own userdata are like cdata.
    pub(crate) fn share_equality(&self, left: Value, right: Value) -> bool {
        self.metamethod(left, Event::Eq).raw_equals(self.metamethod(right, Event::Eq))
            || [left, right].iter().all(|operand| operand.as_userdata().is_some_and(|it| it.class.is_some()))
    }

    /// Whether the dialect lets a metamethod order the two.
    pub(crate) fn may_order(&self, left: Value, right: Value, event: Event) -> bool {
        !self.dialect.order_needs_shared_metamethod
            || left.is_c_data()
            || right.is_c_data()
            || (left.lua_type() == right.lua_type()
                && self.metamethod(left, event).raw_equals(self.metamethod(right, event)))
    }

    pub(crate) fn boxed_constant(&mut self, numeral: BoxedNumeral) -> Result<Value> {
        match self.handlers.box_numeral {
            Some(box_numeral) => box_numeral(self, numeral),
            None => Err(self.raise_message(Status::Syntax, b"chunk needs the LuaJIT dialect")),
        }
    }
}
