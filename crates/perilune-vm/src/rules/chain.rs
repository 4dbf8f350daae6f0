//! The chain of `__index` or `__newindex` values. Every tier follows it here, and differs only in how it reads the heap
//! and in where it gives up.

use crate::{Event, Table, Value, Vm};

/// How many handlers a chain may have.
pub const MAX_CHAIN: usize = 2000;
/// As many as a fast path follows before it leaves the job to the general one.
pub const SHORT_CHAIN: usize = 100;

/// Where a chain ends.
#[derive(Clone, Copy)]
pub enum ChainEnd {
    /// This table has this value under the key.
    Present(Table, Value),
    /// This table has neither the key nor a handler.
    Absent(Table),
    /// The handler of `object` is a function.
    Call {
        handler: Value,
        object: Value,
    },
    /// This value is no table and has no handler. It may be the one that the chain began with.
    NotIndexable {
        object: Value,
        is_first: bool,
    },
    TooLong,
}

/// Reads the heap for one event and one key.
pub trait ChainReader {
    /// Why the reader may refuse to go on.
    type Refusal;

    /// The metamethod of `object`, or nil.
    fn handler(&mut self, object: Value) -> Result<Value, Self::Refusal>;

    /// What a table itself has under the key.
    fn own(&mut self, table: Table) -> Result<Value, Self::Refusal>;

    /// Agrees to go on through a handler that is neither a table nor a function.
    fn pass_other(&mut self) -> Result<(), Self::Refusal>;

    /// Follows at most `limit` handlers from `object`, which itself lacks the key.
    #[inline(always)]
    fn follow(&mut self, mut object: Value, limit: usize) -> Result<ChainEnd, Self::Refusal> {
        for link in 0..limit {
            let handler = self.handler(object)?;
            if let Some(table) = handler.as_table() {
                let value = self.own(table)?;
                if !value.is_nil() {
                    return Ok(ChainEnd::Present(table, value));
                }
            } else if handler.is_nil() {
                let is_first = link == 0;
                return Ok(object.as_table().map_or(ChainEnd::NotIndexable { object, is_first }, ChainEnd::Absent));
            } else if handler.is_function() {
                return Ok(ChainEnd::Call { handler, object });
            } else {
                self.pass_other()?;
            }
            object = handler;
        }
        Ok(ChainEnd::TooLong)
    }
}

/// Reads the heap as it is now. `passed` is its answer to [`ChainReader::pass_other`].
pub(super) struct Direct<'a, Own, Refusal> {
    pub vm: &'a Vm,
    pub event: Event,
    pub own: Own,
    pub passed: Result<(), Refusal>,
}

impl<Own: Fn(Table) -> Value, Refusal: Copy> ChainReader for Direct<'_, Own, Refusal> {
    type Refusal = Refusal;

    #[inline(always)]
    fn handler(&mut self, object: Value) -> Result<Value, Refusal> {
        Ok(match object.as_table().map(Table::metatable) {
            Some(Some(metatable)) => self.vm.metamethod_in(metatable, self.event),
            Some(None) => Value::NIL,
            None => self.vm.metamethod(object, self.event),
        })
    }

    #[inline(always)]
    fn own(&mut self, table: Table) -> Result<Value, Refusal> {
        Ok((self.own)(table))
    }

    #[inline(always)]
    fn pass_other(&mut self) -> Result<(), Refusal> {
        self.passed
    }
}
