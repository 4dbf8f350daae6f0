//! Operations that run no Lua code and never collect. One that declines has changed nothing.

use perilune_bytecode::number;
use perilune_os::for_compiled_code;
use perilune_vm::call::Link;
use perilune_vm::native::LeafFn;
use perilune_vm::object::{Object, flag};
use perilune_vm::rules::span;
use perilune_vm::stack::Slot;
use perilune_vm::table::KeySource;
use perilune_vm::watch::WatchKey;
use perilune_vm::{Closure, Leaf, Proto, Str, Table, Tag, Upvalue, Value, Vm};

/// A value in two registers, the tag first and widened.
#[repr(C)]
pub struct Found {
    tag: u64,
    payload: u64,
}

impl From<Value> for Found {
    #[inline]
    fn from(value: Value) -> Found {
        Found { tag: value.tag() as u64, payload: value.payload() }
    }
}

impl Found {
    const DECLINED: Found = Found { tag: Tag::DeadKey as u64, payload: 0 };
}

#[repr(usize)]
pub enum Attempt {
    Declined = 0,
    Done = 1,
}

impl From<bool> for Attempt {
    #[inline]
    fn from(is_done: bool) -> Attempt {
        if is_done { Attempt::Done } else { Attempt::Declined }
    }
}

#[repr(isize)]
pub enum Answer {
    Declined = -1,
    No = 0,
    Yes = 1,
}

/// How many results a leaf gave.
#[repr(transparent)]
pub struct LeafResults(isize);

impl LeafResults {
    const DECLINED: LeafResults = LeafResults(-1);
}

macro_rules! operations {
    ($($(#[$attribute:meta])* pub fn $name:ident $parameters:tt $(-> $result:ty)? $body:block)*) => {
        for_compiled_code!($($(#[$attribute])* pub fn $name $parameters $(-> $result)? $body)*);

        /// Whatever else compiled code calls directly follows C's convention, and takes only words or only floats.
        #[allow(dead_code, reason = "only one back end has two conventions")]
        pub fn is_operation(address: usize) -> bool {
            [$($name as *const ()),*].contains(&(address as *const ()))
        }
    };
}

operations!(
    pub fn barrier(vm: &mut Vm, owner: Object, target: Object) {
        vm.object_barrier(owner, target);
    }

    pub fn charge(vm: &mut Vm) {
        const BATCH: usize = 4096;
        vm.shared_with_jit().credit = BATCH;
        vm.charge_removed_allocation(BATCH * 64);
    }

    pub fn get_short(table: Table, key: Str) -> Found {
        table.get_short(key).into()
    }

    pub fn get_string(table: Table, key: Str) -> Found {
        table.get(key).into()
    }

    pub fn get_integer(table: Table, key: i64) -> Found {
        table.get_integer(key).into()
    }

    pub fn get_any(table: Table, key: Value) -> Found {
        table.get(key).into()
    }

    /// `object[key]`, where that takes only tables.
    pub fn inherit(vm: &mut Vm, object: Value, key: Value) -> Found {
        let inherited = match key.as_string().filter(|name| name.is_short()) {
            Some(name) => vm.inherited(object, |parent| parent.get_short(name)),
            None => vm.inherited(object, |parent| parent.get(key)),
        };
        inherited.map_or(Found::DECLINED, Found::from)
    }

    pub fn index_integer(vm: &mut Vm, table: Table, key: i64) -> Found {
        match table.get_integer(key) {
            value if value.is_nil() && table.metatable().is_some() => inherit(vm, table.into(), key.into()),
            value => value.into(),
        }
    }

    pub fn length(table: Table) -> i64 {
        table.length()
    }

    /// A store that would raise an error, or fire a watchpoint, is declined.
    pub fn raw_set(vm: &mut Vm, table: Table, key: Value, value: Value) -> Attempt {
        let is_watched = |name| table.has_flag(flag::WATCHED) && vm.is_watched(WatchKey::Field(table, name));
        let is_valid =
            !key.is_nil() && !key.as_float().is_some_and(f64::is_nan) && !key.as_string().is_some_and(is_watched);
        Attempt::from(is_valid && vm.raw_set(table, key, value).is_ok())
    }

    /// An assignment, where no metamethod applies.
    pub fn set_plainly(vm: &mut Vm, table: Table, key: Value, value: Value) -> Attempt {
        let is_plain = vm.assigns_directly(table, |table| table.get(key));
        if is_plain { raw_set(vm, table, key, value) } else { Attempt::Declined }
    }

    /// Like `set_plainly`, for a name in the program's text, which may make a new shape.
    pub fn set_named(vm: &mut Vm, table: Table, name: Str, value: Value) -> Attempt {
        let is_plain = vm.assigns_directly(table, |table| table.get_short(name));
        if is_plain { raw_set_named(vm, table, name, value) } else { Attempt::Declined }
    }

    /// Like `raw_set`, for a name in the program's text.
    pub fn raw_set_named(vm: &mut Vm, table: Table, name: Str, value: Value) -> Attempt {
        let is_watched = table.has_flag(flag::WATCHED) && vm.is_watched(WatchKey::Field(table, name));
        Attempt::from(!is_watched && vm.set_short(table, name, value, KeySource::Constant).is_ok())
    }

    /// Whether the `count` elements of an array from the one after `position` all have this tag.
    pub fn is_uniform(tags: *const u8, position: usize, count: usize, tag: u8) -> Attempt {
        // SAFETY: compiled code has checked that the array has those elements.
        let tags = unsafe { std::slice::from_raw_parts(tags.wrapping_add(position), count) };
        let differences = match (tags.first_chunk(), tags.last_chunk()) {
            (Some(&first), Some(&last)) => {
                let difference = |chunk: [u8; 16]| u128::from_ne_bytes(chunk) ^ u128::from_ne_bytes([tag; 16]);
                tags.as_chunks()
                    .0
                    .iter()
                    .fold(difference(first) | difference(last), |all, &chunk| all | difference(chunk))
            }
            _ => tags.iter().fold(0, |all, &own| all | own ^ tag).into(),
        };
        (differences == 0).into()
    }

    /// The number that a string reads as, or nil. A long one is declined, since that can take long.
    pub fn string_to_number(string: Str) -> Found {
        if string.len() > 256 { Found::DECLINED } else { Value::from(Value::from(string).to_number()).into() }
    }

    /// The same, where all numbers are doubles.
    pub fn string_to_double(string: Str) -> Found {
        if string.len() > 256 {
            Found::DECLINED
        } else {
            Value::from(perilune_bytecode::doubles::parse_double(string.bytes())).into()
        }
    }

    pub fn number_to_string(vm: &mut Vm, number: Value) -> Option<Str> {
        vm.coerce_to_string(number).ok()?
    }

    pub fn protect(vm: &mut Vm, function: Slot, link: Link, has_handler: bool) -> Attempt {
        vm.protect_frame(function, link, has_handler).into()
    }

    pub fn unprotect(vm: &mut Vm) {
        vm.unprotect_frame();
    }

    pub fn capture(vm: &mut Vm, slot: Slot, cell: usize) -> Upvalue {
        // SAFETY: compiled code has just allocated the cell for this.
        unsafe { vm.capture_in(slot, cell) }
    }

    pub fn new_table(vm: &mut Vm, proto: Proto, pc: usize) -> Option<Table> {
        vm.plan_table(proto, pc).and_then(|plan| vm.new_table_planned(&plan)).ok()
    }

    pub fn new_list(vm: &mut Vm, first: Slot, count: usize) -> Option<Table> {
        vm.new_sequence(first.values(count)).ok()
    }

    pub fn new_packed(vm: &mut Vm, first: Slot, count: usize) -> Option<Table> {
        vm.new_packed(first.values(count)).ok()
    }

    /// The table is in `slot`, and is the first of `count` values.
    pub fn set_list(vm: &mut Vm, slot: Slot, count: usize, start: usize) -> Attempt {
        Attempt::from(slot.tag() == Tag::Table && vm.set_list(slot.get(), start, (slot + 1).values(count - 1)).is_ok())
    }

    /// A step of `next` for the loop whose closing value is in `closing`. Tells whether it has put an entry above that.
    pub fn next_entry(table: Table, key: Value, closing: Slot) -> Answer {
        let mut hint = closing.get().payload() as usize;
        let Ok(entry) = table.entry_after(key, &mut hint) else { return Answer::Declined };
        let Some((key, value)) = entry else { return Answer::No };
        // SAFETY: the payload of nil means nothing.
        closing.set(unsafe { Value::from_parts(Tag::Nil, hint as u64) });
        (closing + super::effects::ENTRY_AFTER_CLOSING).set(key);
        (closing + super::effects::ENTRY_AFTER_CLOSING + 1).set(value);
        Answer::Yes
    }

    /// Declines if a metamethod is to be asked.
    pub fn equals(vm: &mut Vm, left: Value, right: Value, asks: bool) -> Answer {
        match if asks { vm.equals_plainly(left, right) } else { Some(left.raw_equals(right)) } {
            None => Answer::Declined,
            Some(false) => Answer::No,
            Some(true) => Answer::Yes,
        }
    }

    pub fn compare_strings(vm: &mut Vm, left: Str, right: Str) -> isize {
        vm.compare_strings(left, right) as isize
    }

    pub fn concatenate(vm: &mut Vm, first: Slot, count: usize) -> Option<Str> {
        let operands = first.values(count);
        operands.iter().all(|operand| operand.is_text()).then(|| vm.join(operands).ok())?
    }

    pub fn substring(vm: &mut Vm, string: Str, start: i64, end: i64) -> Option<Str> {
        vm.substring(string, span(start, end, string.len())).ok()
    }

    pub fn integer_modulo(dividend: i64, divisor: i64) -> i64 {
        number::int_mod(dividend, divisor)
    }

    pub fn integer_floor_division(dividend: i64, divisor: i64) -> i64 {
        number::int_floor_div(dividend, divisor)
    }

    pub fn float_modulo(dividend: f64, divisor: f64) -> f64 {
        number::float_mod(dividend, divisor)
    }

    pub fn float_power(base: f64, exponent: f64) -> f64 {
        number::float_pow(base, exponent)
    }

    pub fn new_closure(vm: &mut Vm, parent: Closure, base: Slot, index: usize) -> Option<Closure> {
        vm.new_child_closure(parent, base, index).ok()
    }

    pub fn close_upvalues(vm: &mut Vm, level: Slot) {
        vm.close_upvalues(level);
    }

    /// Marks an upvalue as assigned, unless code has taken it for a constant.
    pub fn note_assignment(upvalue: Upvalue) -> Attempt {
        let is_free = !upvalue.has_flag(flag::WATCHED);
        if is_free {
            upvalue.note_assigned();
        }
        is_free.into()
    }

    #[allow(improper_ctypes_definitions, reason = "compiled code only passes the address along")]
    pub fn call_leaf(vm: &mut Vm, function: Slot, count: usize, leaf: LeafFn) -> LeafResults {
        let events =
            |vm: &Vm| (vm.epoch(), vm.gc_statistics().minor_collections + vm.gc_statistics().major_collections);
        let before = cfg!(debug_assertions).then(|| events(vm));
        let results = leaf(vm, Leaf::new(function, count));
        debug_assert_eq!(Some(events(vm)), before, "a leaf neither collects nor breaks an assumption of compiled code");
        if results == Some(0) {
            function.set(Value::NIL);
        }
        results.map_or(LeafResults::DECLINED, |count| LeafResults(count as isize))
    }
);
