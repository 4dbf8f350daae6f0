//! The hook for C data: userdata that may equal a value of any type, and may stand for numbers. What they hold is the
//! business of the library that makes them.

use crate::watch::WatchKey;
use crate::{Value, Vm};
use perilune_bytecode::number::Number;

/// See [`Vm::c_data_number`].
pub type CDataNumber = fn(&mut Vm, Value, bool) -> Option<Number>;

impl Value {
    #[inline]
    pub fn is_c_data(self) -> bool {
        self.as_userdata().is_some_and(|userdata| userdata.c_type != 0)
    }
}

impl Vm {
    /// Precedes the first C data. Until then, values of different types are never equal.
    pub fn enable_c_data(&mut self, to_number: CDataNumber) {
        self.fire_watch(WatchKey::NoCData);
        self.handlers.c_data_number = Some(to_number);
    }

    pub fn has_c_data(&self) -> bool {
        self.handlers.c_data_number.is_some()
    }

    /// The number that C data holds. With `wrap`, a large unsigned one is the integer of the same bits, not a float.
    pub fn c_data_number(&mut self, value: Value, wrap: bool) -> Option<Number> {
        self.handlers.c_data_number.filter(|_| value.is_c_data())?(self, value, wrap)
    }
}
