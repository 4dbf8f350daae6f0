//! Immutable values that are plain data in a userdata: transforms, boxes and colours.

use crate::once;
use perilune_vm::object::UserdataClass;
use perilune_vm::{NativeInfo, Result, Table, Value, Vm};
use std::cell::OnceCell;
use std::marker::PhantomData;

pub type Functions = &'static [(&'static str, NativeInfo)];

/// Describes a `T`. It is a `static`, whose address identifies the userdata that hold one.
pub struct Kind<T> {
    class: UserdataClass,
    name: &'static str,
    metamethods: Functions,
    methods: Functions,
    holds: PhantomData<fn() -> T>,
}

/// A state's permanent tables for `T`.
struct Tables<T> {
    metatable: OnceCell<Table>,
    methods: OnceCell<Table>,
    holds: PhantomData<T>,
}

impl<T> Default for Tables<T> {
    fn default() -> Self {
        Tables { metatable: OnceCell::new(), methods: OnceCell::new(), holds: PhantomData }
    }
}

/// A metatable that scripts cannot reach.
pub fn new_metatable(vm: &mut Vm, name: &str, metamethods: Functions) -> Result<Table> {
    let (metatable, name) = (vm.new_table_sized(0, metamethods.len() + 2)?, vm.new_string(name.as_bytes())?);
    vm.set_functions(metatable, metamethods)?;
    vm.raw_set_field(metatable, "__name", name)?;
    vm.raw_set_field(metatable, "__metatable", name).map(|()| metatable)
}

impl<T: Copy + PartialEq + 'static> Kind<T> {
    pub const fn new(name: &'static str, metamethods: Functions, methods: Functions) -> Self {
        let class = UserdataClass::PLAIN;
        Kind { class, name, metamethods, methods, holds: PhantomData }
    }

    pub fn make(&'static self, vm: &mut Vm, content: T) -> Result<Value> {
        let tables = vm.attachment::<Tables<T>>();
        let metatable = once(vm, &tables.metatable, |vm| new_metatable(vm, self.name, self.metamethods))?;
        // SAFETY: it is filled below.
        let userdata = unsafe { vm.new_c_data(size_of::<T>(), &self.class, 0, metatable) }?;
        // SAFETY: the userdata is new and of this size.
        unsafe { userdata.data().cast::<T>().write_unaligned(content) };
        Ok(userdata.into())
    }

    pub fn give(&'static self, vm: &mut Vm, content: T) -> Result<usize> {
        let value = self.make(vm, content)?;
        vm.give(value)
    }

    pub fn read(&'static self, value: Value) -> Option<T> {
        let userdata = value.as_userdata().filter(|userdata| userdata.is(&self.class))?;
        // SAFETY: `make` wrote one into every userdata of this class.
        Some(unsafe { userdata.data().cast::<T>().read_unaligned() })
    }

    pub fn check(&'static self, vm: &mut Vm, position: usize) -> Result<T> {
        self.read(vm.argument(position)).ok_or_else(|| vm.type_error(position, self.name))
    }

    /// `__eq`.
    pub fn equals(&'static self, vm: &mut Vm) -> Result<usize> {
        let (left, right) = (self.read(vm.argument(1)), self.read(vm.argument(2)));
        vm.give(left.is_some() && left == right)
    }

    /// `__index`: what `field` gives for the name, or else a method.
    pub fn index(&'static self, vm: &mut Vm, field: fn(&mut Vm, T, &[u8]) -> Result<Value>) -> Result<usize> {
        let (content, key) = (self.check(vm, 1)?, vm.argument(2));
        let value = field(vm, content, key.as_bytes().unwrap_or_default())?;
        if !value.is_nil() {
            return vm.give(value);
        }
        let tables = vm.attachment::<Tables<T>>();
        let methods = once(vm, &tables.methods, |vm| vm.new_library(self.methods))?;
        vm.give(methods.get(key))
    }
}
