//! Where compiled code finds things: byte offsets into the state and its objects.

use crate::heap::{Heap, Run};
use crate::interrupt::Interrupts;
use crate::object::{
    ClosureObject, Kind, NativeObject, ProtoObject, StringObject, ThreadObject, UpvalueObject, UserdataObject,
};
use crate::table::{HashHeader, Node, ShapeObject, TableObject};
use crate::tier::{Shared, Tier};
use crate::vm::Roots;
use crate::{Value, Vm};
use std::mem::offset_of;

macro_rules! offsets {
    ($($name:ident = $offset:expr;)*) => { $(pub const $name: i32 = $offset as i32;)* };
}

const SHARED: usize = offset_of!(Vm, tier) + offset_of!(Tier, shared);

offsets! {
    VM_THREAD = offset_of!(Vm, thread);
    VM_PENDING_INTERRUPTS = offset_of!(Vm, interrupts) + offset_of!(Interrupts, pending);
    VM_MACHINE_LIMIT = offset_of!(Vm, interrupts) + offset_of!(Interrupts, machine_limit);
    VM_C_LEVELS = offset_of!(Vm, c_levels);
    VM_RUNS = offset_of!(Vm, heap) + offset_of!(Heap, runs);
    VM_BYTE_STRINGS = offset_of!(Vm, roots) + offset_of!(Roots, byte_strings);
    VM_TAG_NAMES = offset_of!(Vm, roots) + offset_of!(Roots, tag_names);
    VM_DIRECT_CALL = offset_of!(Vm, tier.shared.direct_call);
    VM_ENTRY_STACK = SHARED + offset_of!(Shared, entry_stack);
    VM_CREDIT = SHARED + offset_of!(Shared, credit);
    VM_CHAOS = SHARED + offset_of!(Shared, chaos);
    RUN_SIZE = size_of::<Run>();
    RUN_NEXT = offset_of!(Run, next);
    RUN_END = offset_of!(Run, end);

    VALUE_SIZE = size_of::<Value>();
    VALUE_TAG = offset_of!(Value, tag);
    OBJECT_FLAGS = 1;

    THREAD_PC = offset_of!(ThreadObject, pc);
    THREAD_BASE = offset_of!(ThreadObject, base);
    THREAD_TOP = offset_of!(ThreadObject, top);
    THREAD_LIMIT = offset_of!(ThreadObject, limit);
    THREAD_HOOK_COUNTDOWN = offset_of!(ThreadObject, hook) + offset_of!(crate::debug::HookState, countdown);
    THREAD_OPEN_UPVALUE = offset_of!(ThreadObject, first_open_upvalue);

    STRING_HASH = offset_of!(StringObject, hash);
    STRING_LENGTH = offset_of!(StringObject, length);
    STRING_DATA = offset_of!(StringObject, data);

    TABLE_FIELD_LIMIT = offset_of!(TableObject, field_limit);
    TABLE_SHAPE = offset_of!(TableObject, shape);
    TABLE_METATABLE = offset_of!(TableObject, metatable);
    TABLE_FIELDS = offset_of!(TableObject, fields);
    TABLE_ARRAY = offset_of!(TableObject, array);
    TABLE_ARRAY_SIZE = offset_of!(TableObject, array_size);
    TABLE_BORDER_HINT = offset_of!(TableObject, border_hint);
    TABLE_HASH = offset_of!(TableObject, hash);

    SHAPE_LENGTH = offset_of!(ShapeObject, length);
    SHAPE_INDEX_MASK = offset_of!(ShapeObject, index_mask);
    SHAPE_IS_DICTIONARY = offset_of!(ShapeObject, is_dictionary);
    SHAPE_INDEX_SLOT = offset_of!(ShapeObject, index_slot);
    SHAPE_EVENTS = offset_of!(ShapeObject, events);
    SHAPE_KEYS = size_of::<ShapeObject>();

    HASH_MASK = offset_of!(HashHeader, mask);
    // Negative as a 32-bit integer if the part is scattered.
    HASH_USED = offset_of!(HashHeader, used);
    HASH_NODES = size_of::<HashHeader>();
    NODE_SIZE = size_of::<Node>();
    NODE_VALUE = offset_of!(Node, value);
    NODE_KEY = offset_of!(Node, key);
    NODE_VALUE_TAG = offset_of!(Node, value_tag);
    NODE_KEY_TAG = offset_of!(Node, key_tag);
    NODE_NEXT = offset_of!(Node, next);

    CLOSURE_PROTO = offset_of!(ClosureObject, proto);
    CLOSURE_UPVALUES = size_of::<ClosureObject>();
    NATIVE_INFO = offset_of!(NativeObject, info);
    PROTO_ENTRY = offset_of!(ProtoObject, entry);
    UPVALUE_SIZE = size_of::<UpvalueObject>();
    UPVALUE_LOCATION = offset_of!(UpvalueObject, location);
    UPVALUE_CLOSED = offset_of!(UpvalueObject, closed);
    USERDATA_METATABLE = offset_of!(UserdataObject, metatable);
    USERDATA_VALUE_COUNT = offset_of!(UserdataObject, user_value_count);
    USERDATA_C_TYPE = offset_of!(UserdataObject, c_type);
    USERDATA_LENGTH = offset_of!(UserdataObject, length);
    USERDATA_CLASS = offset_of!(UserdataObject, class);
    USERDATA_TAIL = size_of::<UserdataObject>();
}

/// The first word of a new closure.
pub const fn closure_header(upvalue_count: u8) -> i64 {
    Kind::Closure as i64 | (upvalue_count as i64) << (8 * offset_of!(ClosureObject, upvalue_count))
}

pub const UPVALUE_HEADER: i64 = Kind::Upvalue as i64;
