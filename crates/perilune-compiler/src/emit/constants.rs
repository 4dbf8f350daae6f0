//! The constant table.

use foldhash::HashMap;
use perilune_bytecode::number::{Number, float_to_integer};
use perilune_bytecode::puc::Word;

use super::expr::Value;
use super::{Emitter, Literal, Operand};
use crate::error::{Fault, Result};
use crate::symbol::{Symbol, SymbolIndex};

const MAX_CONSTANTS: usize = Word::MAX_AX as usize;

/// Where each constant was last put, in whichever function.
///
/// A nested function can overwrite an entry, and then its parent stores that constant a second time. The tables of
/// 5.4's `luac` have the same repeats, so this has to forget exactly what that forgets.
#[derive(Default)]
pub(super) struct ConstantCache {
    strings: SymbolIndex,
    /// By the function's number too, where constants stay unique.
    others: HashMap<(u32, Key), usize>,
    /// Where they do, the entries of `strings` that open functions have overwritten.
    displaced: Vec<(Symbol, Option<usize>)>,
    functions: u32,
}

/// A function's share of the cache.
#[derive(Clone, Copy, Default)]
pub(super) struct CacheScope {
    number: u32,
    first_displaced: usize,
}

impl ConstantCache {
    pub fn begin_function(&mut self) -> CacheScope {
        self.functions += 1;
        CacheScope { number: self.functions, first_displaced: self.displaced.len() }
    }

    pub fn end_function(&mut self, scope: CacheScope) {
        for (symbol, index) in self.displaced.drain(scope.first_displaced..).rev() {
            self.strings.replace(symbol, index);
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Nil,
    Boolean(bool),
    Integer(i64),
    FloatBits(u64),
}

impl Key {
    /// A whole float is filed under its neighbour, where it can displace that number.
    fn of_float(float: f64) -> Self {
        let filed = match float_to_integer(float) {
            Some(0) => f64::EPSILON,
            Some(_) => float + float * f64::EPSILON,
            None => float,
        };
        float_to_integer(filed).map_or(Self::FloatBits(filed.to_bits()), Self::Integer)
    }

    /// Where constants stay unique, any float but zero is filed so, unless its neighbour is an integer.
    fn of_unique_float(float: f64) -> Option<Self> {
        let filed = float * (1.0 + f64::EPSILON);
        (float == 0.0 || float_to_integer(filed).is_none()).then_some(Self::FloatBits(filed.to_bits()))
    }
}

impl Emitter {
    /// How many constants other than strings the chunk has.
    pub fn number_count(&self) -> usize {
        self.constant_cache.others.len()
    }

    /// The index of `literal` in the constant table, adding it if need be.
    pub(super) fn pool(&mut self, literal: Literal) -> Result<u32> {
        let (constants, cache) = (&mut self.draft.constants, &mut self.constant_cache);
        let (are_unique, owner) = (self.dialect.constants_stay_unique, self.draft.cache_scope.number);
        let mut find_or_add = |hint: Option<usize>| {
            hint.filter(|&index| constants.get(index) == Some(&literal)).unwrap_or_else(|| {
                constants.push(literal);
                constants.len() - 1
            })
        };
        let mut by_key = |key| {
            let slot = cache.others.entry((if are_unique { owner } else { 0 }, key)).or_insert(usize::MAX);
            let index = find_or_add(Some(*slot));
            *slot = if are_unique { index.min(*slot) } else { index };
            index
        };
        let index = match literal {
            Literal::Nil => by_key(Key::Nil),
            Literal::Boolean(boolean) => by_key(Key::Boolean(boolean)),
            Literal::Number(Number::Integer(integer)) => by_key(Key::Integer(integer)),
            Literal::Number(Number::Float(float)) if are_unique => match Key::of_unique_float(float) {
                Some(key) => by_key(key),
                None => find_or_add(None),
            },
            Literal::Number(Number::Float(float)) => by_key(Key::of_float(float)),
            Literal::Boxed { .. } => find_or_add(None),
            Literal::String(symbol) => {
                let index = find_or_add(cache.strings.get(symbol));
                let before = cache.strings.replace(symbol, Some(index));
                if are_unique && before != Some(index) {
                    cache.displaced.push((symbol, before));
                }
                index
            }
        };
        if index < MAX_CONSTANTS { Ok(index as u32) } else { Err(Fault::too_many("constants", MAX_CONSTANTS)) }
    }

    /// The operand's index in the constant table, if it is a constant and the index fits in a byte.
    pub(super) fn pool_in_byte(&mut self, operand: &Operand) -> Result<Option<u8>> {
        Ok(match (operand.value, operand.literal()) {
            (Value::Pooled(index), _) => Some(index),
            (_, Some(Literal::Boxed { .. })) => None,
            (_, Some(literal)) => u8::try_from(self.pool(literal)?).ok(),
            _ => None,
        })
    }
}
