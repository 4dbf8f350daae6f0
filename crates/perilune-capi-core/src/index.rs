//! The stack as C code sees it: indices, pushes and pops.
//!
//! Debug builds check what the manual demands of the caller, and abort with a message. Release builds trust it,
//! except that a push beyond the reserved room grows the stack.

use crate::host::Room;
use crate::state::State;
use crate::types::{ENVIRONMENT_INDEX, REGISTRY_INDEX, near_index, type_code};
use perilune_ext::luajit::environment;
use perilune_vm::object::flag;
use perilune_vm::stack::Slot;
use perilune_vm::{Native, Result, Table, Value, Vm};
use std::ffi::c_int;

/// Checks, in debug builds, something that C code must have seen to.
macro_rules! require {
    ($condition:expr, $complaint:literal) => {
        debug_assert!($condition, concat!("C API misuse: ", $complaint))
    };
}

/// For misuse after which nothing can go on, in any build.
#[cold]
pub fn misuse(complaint: &str) -> ! {
    panic!("C API misuse: {complaint}")
}

impl State {
    #[inline(always)]
    pub fn height(self) -> usize {
        self.thread().top() - self.thread().base()
    }

    #[inline(always)]
    pub fn require_values(self, count: c_int) {
        require!(usize::try_from(count).is_ok_and(|count| count <= self.height()), "not enough values on the stack");
    }

    /// The value at an acceptable index, if there is one.
    #[inline(always)]
    pub fn get(self, index: c_int) -> Option<Value> {
        if index > 0 {
            let slot = self.thread().base() + (index as usize - 1);
            (slot < self.thread().top()).then(|| slot.get())
        } else if index > REGISTRY_INDEX {
            Some(self.slot(index).get())
        } else {
            self.get_pseudo(near_index(index))
        }
    }

    #[inline(always)]
    fn get_pseudo(self, index: c_int) -> Option<Value> {
        if index == REGISTRY_INDEX {
            Some(self.with_vm(|vm| vm.registry()).into())
        } else if index > ENVIRONMENT_INDEX {
            self.upvalue(index).map(|(native, position)| native.upvalue(position))
        } else {
            self.environment(index)
        }
    }

    /// What has the environment at a pseudo-index. Outside a function, that of the thread stands for its.
    #[inline]
    fn owner_of_environment(self, index: c_int) -> Option<Value> {
        let function =
            Some((self.thread().base() - 1).get()).filter(|it| it.is_function() && index == ENVIRONMENT_INDEX);
        (index <= ENVIRONMENT_INDEX).then(|| function.unwrap_or(self.thread().into()))
    }

    #[inline(never)]
    fn environment(self, index: c_int) -> Option<Value> {
        self.owner_of_environment(index).map(|owner| self.with_vm(|vm| environment::of_object(vm, owner)))
    }

    /// The value at an acceptable index, or nil.
    #[inline(always)]
    pub fn value(self, index: c_int) -> Value {
        self.get(index).unwrap_or(Value::NIL)
    }

    #[inline(always)]
    pub fn table(self, index: c_int) -> Table {
        self.value(index).as_table().unwrap_or_else(|| misuse("table expected"))
    }

    /// The slot of a valid index that is not a pseudo-index.
    #[inline(always)]
    pub fn slot(self, index: c_int) -> Slot {
        require!((1..=self.height()).contains(&(index.unsigned_abs() as usize)), "invalid index");
        if index > 0 {
            self.thread().base() + (index as usize - 1)
        } else {
            self.thread().top() - (-(index as isize)) as usize
        }
    }

    #[inline(always)]
    fn upvalue(self, index: c_int) -> Option<(Native, usize)> {
        let position = (REGISTRY_INDEX - 1 - index) as usize;
        require!(position <= 255, "upvalue index too large");
        let native = (self.thread().base() - 1).get().as_native()?;
        (position < native.upvalue_count()).then_some((native, position))
    }

    /// Stores at a valid index.
    #[inline(always)]
    pub fn set(self, index: c_int, value: Value) {
        if index > REGISTRY_INDEX {
            self.slot(index).set(value);
            if self.needs_barrier(value) {
                self.remember();
            }
        } else {
            self.set_upvalue(near_index(index), value);
        }
    }

    #[inline(never)]
    fn set_upvalue(self, index: c_int, value: Value) {
        if let Some(owner) = self.owner_of_environment(index) {
            let table = value.as_table().unwrap_or_else(|| misuse("table expected"));
            return self.allocate(|vm| environment::set_for_object(vm, owner, table));
        }
        let upvalue = if index == REGISTRY_INDEX { None } else { self.upvalue(index) };
        let (native, position) = upvalue.unwrap_or_else(|| misuse("invalid index"));
        self.with_vm(|vm| vm.set_native_upvalue(native, position, value));
    }

    /// The collector rescans only the current thread unasked, and this may be another.
    #[inline(always)]
    fn needs_barrier(self, value: Value) -> bool {
        self.thread().has_flag(flag::BARRIER) && value.tag().is_collectable()
    }

    #[cold]
    #[inline(never)]
    fn remember(self) {
        self.with_vm(|vm| vm.remember(self.thread().object()));
    }

    #[inline(always)]
    pub fn push(self, value: impl Into<Value>) {
        if self.push_unchecked(value.into()) {
            self.finish_push();
        }
    }

    /// Pushes a value, and returns the code of its type.
    #[inline(always)]
    pub fn push_typed(self, value: Value) -> c_int {
        if self.push_unchecked(value) { self.finish_push() } else { type_code(value) }
    }

    /// There is always a spare slot for the value. Tells whether the push must be finished.
    #[inline(always)]
    fn push_unchecked(self, value: Value) -> bool {
        require!(self.has_room_for(1), "stack overflow (lua_checkstack is missing)");
        let (thread, top) = (self.thread(), self.thread().top());
        let is_unfinished = !thread.reaches(top + 1) || self.needs_barrier(value);
        top.set(value);
        thread.set_top(top + 1);
        is_unfinished
    }

    /// Kept apart, and called last, so that a push saves no registers.
    #[cold]
    #[inline(never)]
    extern "C-unwind" fn finish_push(self) -> c_int {
        self.remember();
        self.allocate(|vm| vm.reserve(0));
        type_code(self.value(-1))
    }

    #[inline(always)]
    pub fn pop(self) -> Value {
        self.discard(1);
        self.thread().top().get()
    }

    #[inline(always)]
    pub fn discard(self, count: usize) {
        self.require_values(count as c_int);
        let top = self.thread().top() - count;
        require!(!self.thread().has_variable_to_close(top), "a to-be-closed slot is removed without being closed");
        self.thread().set_top(top);
    }

    /// Puts `value` in the place of the last `count` values, at least one, and returns the code of its type.
    #[inline(always)]
    pub fn replace_last(self, count: usize, value: Value) -> c_int {
        self.discard(count - 1);
        self.set(-1, value);
        type_code(value)
    }

    fn frame(self) -> (usize, u32) {
        (self.address(), self.thread().index_of(self.thread().base()))
    }

    /// Only the frame of the running C function is held to its reserved room.
    pub fn has_room_for(self, count: usize) -> bool {
        let room = self.host().room.get();
        room.frame != self.frame() || self.height() + count <= room.height
    }

    /// Notes that `count` more values may be pushed.
    #[inline(always)]
    pub fn extend_room(self, count: usize) {
        if cfg!(debug_assertions) && !self.has_room_for(count) {
            self.host().room.set(Room { frame: self.frame(), height: self.height() + count });
        }
    }

    /// Calls C code that may push `count` values on the current frame.
    ///
    /// # Safety
    /// `function` is a C function that takes this state, and perhaps these two arguments.
    #[inline(always)]
    pub unsafe fn call_with_room(self, vm: &mut Vm, count: usize, function: usize, rest: [usize; 2]) -> Result<usize> {
        let room = cfg!(debug_assertions).then(|| Room { frame: self.frame(), height: self.height() + count });
        let outer = room.map(|room| (self.host().room.replace(room), vm.takeovers()));
        // SAFETY: the caller's promise.
        let result = unsafe { vm.call_out(function, [self.address(), rest[0], rest[1]]) };
        if let Some((outer, takeovers)) = outer {
            // After calls have interleaved, the outer room may be out of date.
            self.host().room.set(if vm.takeovers() == takeovers { outer } else { Room::default() });
        }
        result
    }
}
