//! The arguments and results of a leaf.

use crate::stack::{SPARE_SLOTS, Slot};
use crate::{Native, Value};

/// A call with no frame. The results overwrite the function and the arguments, so they are written last.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Leaf {
    function: Slot,
    count: usize,
}

impl Leaf {
    #[inline]
    pub fn new(function: Slot, count: usize) -> Leaf {
        Leaf { function, count }
    }

    /// The function that was called.
    #[inline]
    pub fn native(self) -> Option<Native> {
        self.function.get().as_native()
    }

    #[inline]
    pub fn arguments(&self) -> &[Value] {
        self.function.values_after(self.count)
    }

    /// The argument at `position`, counted from 1, or nil.
    #[inline]
    pub fn argument(self, position: usize) -> Value {
        if (1..=self.count).contains(&position) { (self.function + position).get() } else { Value::NIL }
    }

    /// How many results there is room for.
    #[inline]
    pub fn room(self) -> usize {
        self.count + SPARE_SLOTS / 2
    }

    /// Returns one value.
    #[inline]
    pub fn give(self, value: impl Into<Value>) -> Option<usize> {
        self.function.set(value);
        Some(1)
    }

    /// Returns the values, or declines if they are more than [`Leaf::room`]. The nth may come from any argument from
    /// the nth on.
    #[inline]
    pub fn give_all(self, values: impl IntoIterator<Item = Value, IntoIter: ExactSizeIterator>) -> Option<usize> {
        let values = values.into_iter();
        let count = Some(values.len()).filter(|&count| count <= self.room())?;
        values.take(count).enumerate().for_each(|(index, value)| (self.function + index).set(value));
        Some(count)
    }
}
