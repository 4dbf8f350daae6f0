//! What the libraries share in reading arguments and returning results.

use perilune_vm::{Held, Leaf, Result, Str, Value, Vm};

/// A leaf's arguments. Each method declines what only the general form converts or refuses.
pub trait LeafArguments {
    fn integer(self, position: usize) -> Option<i64>;
    fn optional_integer(self, position: usize, default: i64) -> Option<i64>;
    fn float(self, position: usize) -> Option<f64>;
    fn string(self, position: usize) -> Option<Str>;
}

impl LeafArguments for Leaf {
    #[inline(always)]
    fn integer(self, position: usize) -> Option<i64> {
        self.argument(position).as_number()?.to_integer()
    }

    #[inline(always)]
    fn optional_integer(self, position: usize, default: i64) -> Option<i64> {
        if self.argument(position).is_nil() { Some(default) } else { self.integer(position) }
    }

    #[inline(always)]
    fn float(self, position: usize) -> Option<f64> {
        Some(self.argument(position).as_number()?.to_float())
    }

    #[inline(always)]
    fn string(self, position: usize) -> Option<Str> {
        self.argument(position).as_string()
    }
}

/// The bytes of a string argument, or `default` if it is nil or absent.
#[inline]
pub fn optional_bytes(vm: &mut Vm, position: usize, default: &'static [u8]) -> Result<Held<[u8]>> {
    Ok(vm.optional(position, Vm::check_string)?.map_or(default.into(), Str::held_bytes))
}

/// Makes room for `count` results, or says why there are so many. This is a safepoint.
pub fn reserve_results(vm: &mut Vm, count: usize, reason: &str) -> Result<()> {
    if vm.try_reserve_collecting(count) { Ok(()) } else { Err(vm.error(format!("stack overflow ({reason})"))) }
}

/// A count or an offset as a Lua integer.
#[inline]
pub fn size_value(size: usize) -> Value {
    (size as i64).into()
}

/// How many bytes a loop may pass over between two looks at the deadline.
pub const STRIDE: usize = 1 << 16;
