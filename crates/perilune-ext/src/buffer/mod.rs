//! The `string.buffer` module.

mod decode;
mod encode;
mod format;
mod pointers;
mod queue;

use perilune_ffi::{convert_class_with, integer_operand, is_cdata, new_byte_pointer, to_pointer};
use perilune_vm::{Event, Held, Leaf, NativeInfo, Result, Table, Tag, Value, Vm};
pub use pointers::DECODE_POINTERS;
pub use queue::Queue;
use queue::{Dictionaries, MAX_LENGTH};
use std::cell::OnceCell;

static FUNCTIONS: [(&str, NativeInfo); 3] = [
    ("new", NativeInfo::new(|vm| vm.repeatable(new))),
    ("encode", NativeInfo::new(|vm| vm.repeatable(encode_alone))),
    ("decode", NativeInfo::new(|vm| vm.repeatable(decode_alone))),
];

static METHODS: [(&str, NativeInfo); 17] = [
    ("put", NativeInfo::new(put).with_leaf(put_leaf)),
    ("putf", NativeInfo::new(put_formatted)),
    ("putcdata", NativeInfo::new(|vm| vm.repeatable(put_cdata))),
    ("get", NativeInfo::new(get).with_leaf(get_leaf)),
    ("set", NativeInfo::new(|vm| vm.repeatable(set))),
    ("skip", NativeInfo::new(skip).with_leaf(skip_leaf)),
    ("reset", NativeInfo::new(reset).with_leaf(reset_leaf)),
    ("free", NativeInfo::new(free)),
    ("reserve", NativeInfo::new(|vm| vm.repeatable(reserve))),
    ("commit", NativeInfo::new(commit)),
    ("ref", NativeInfo::new(|vm| vm.repeatable(reference))),
    ("encode", NativeInfo::new(|vm| vm.repeatable(encode_into))),
    ("decode", NativeInfo::new(|vm| vm.repeatable(decode_from))),
    ("tostring", NativeInfo::new(|vm| vm.repeatable(to_string)).with_leaf(to_string_leaf)),
    ("__tostring", NativeInfo::new(|vm| vm.repeatable(to_string)).with_leaf(to_string_leaf)),
    ("__len", NativeInfo::new(length).with_leaf(length_leaf)),
    ("__concat", NativeInfo::new(|vm| vm.repeatable(concatenate))),
];

/// Made once in each state, and permanent.
#[derive(Clone, Copy)]
struct Shared {
    metatable: Table,
    /// Where `buffer.encode` works.
    scratch: Queue,
}

fn shared(vm: &mut Vm) -> Result<Shared> {
    let cell = vm.attachment::<OnceCell<Shared>>();
    if let Some(&shared) = cell.get() {
        return Ok(shared);
    }
    let (metatable, scratch) = (vm.new_library(&METHODS)?, Queue::new(vm, Dictionaries::default())?);
    // All scripts share both tables, so neither may lead to itself or to the other.
    let (methods, name) = (vm.clone_table(metatable)?, vm.new_string(b"buffer")?);
    vm.raw_set_field(metatable, "__index", methods)?;
    vm.raw_set_field(metatable, "__metatable", name)?;
    vm.make_permanent(metatable);
    Value::from(scratch).as_object().map(|object| vm.make_permanent(object));
    convert_class_with(vm, &queue::CLASS, |userdata| {
        Queue::from_value(userdata.into()).map_or(std::ptr::null(), |queue| queue.front().cast_const())
    });
    Ok(*cell.get_or_init(|| Shared { metatable, scratch }))
}

pub fn open(vm: &mut Vm) -> Result<Value> {
    vm.new_library(&FUNCTIONS).map(Value::from)
}

fn check_self(vm: &mut Vm) -> Result<Queue> {
    Queue::from_value(vm.argument(1)).ok_or_else(|| vm.type_error(1, "buffer"))
}

/// A count of bytes, which may be a cdata such as the result of C's `read`.
fn check_size(vm: &mut Vm, position: usize) -> Result<usize> {
    let size = match integer_operand(vm, vm.argument(position)) {
        Some((bits, _)) => bits as usize,
        None => vm.check_integer(position)? as usize,
    };
    vm.check_argument(position, size <= MAX_LENGTH, "number out of range").map(|()| size)
}

fn leaf_size(value: Value) -> Option<usize> {
    value.as_integer().map(|size| size as usize).filter(|&size| size <= MAX_LENGTH)
}

/// A string, a number as text, or the contents of a buffer. The slice does not outlast a safepoint.
fn check_bytes(vm: &mut Vm, position: usize) -> Result<Held<[u8]>> {
    Queue::from_value(vm.argument(position))
        .map_or_else(|| Ok(vm.check_string(position)?.held_bytes()), |q| Ok(q.held_bytes()))
}

/// The address in argument 2 and the length in argument 3.
fn check_memory(vm: &mut Vm) -> Result<(*const u8, usize)> {
    crate::require_ffi(vm)?;
    let value = vm.argument(2);
    let pointer = if is_cdata(value) { to_pointer(vm, value)? } else { None };
    let (pointer, length) = (pointer.ok_or_else(|| vm.type_error(2, "cdata"))?, check_size(vm, 3)?);
    vm.check_argument(2, !pointer.is_null() || length == 0, "null pointer")?;
    Ok((pointer.cast_const().cast(), length))
}

/// A private copy of an option's list, which also maps each entry to its first position.
fn dictionary(vm: &mut Vm, options: Table, name: &str, kind: Tag) -> Result<Option<Table>> {
    let Some(list) = vm.raw_get_field(options, name)?.as_table() else { return Ok(None) };
    let dictionary = vm.new_table_sized(list.length() as usize, list.length() as usize)?;
    for position in (1..=list.length()).rev() {
        vm.poll_host()?;
        let entry = list.get_integer(position);
        if entry.tag() == kind {
            vm.raw_set(dictionary, position, entry)?;
            vm.raw_set(dictionary, entry, position)?;
        } else if entry.tag() != Tag::False {
            return Err(vm.error("bad options table"));
        }
    }
    Ok(Some(dictionary))
}

fn new(vm: &mut Vm) -> Result<usize> {
    let has_size = vm.argument(1).tag() != Tag::Table;
    let size = if has_size { vm.optional(1, check_size)?.unwrap_or(0) } else { 0 };
    let mut dictionaries = Dictionaries::default();
    if let Some(options) = vm.optional(1 + usize::from(has_size), Vm::check_table)? {
        dictionaries.strings = dictionary(vm, options, "dict", Tag::String)?;
        dictionaries.metatables = dictionary(vm, options, "metatable", Tag::Table)?;
    }
    let (queue, metatable) = (Queue::new(vm, dictionaries)?, shared(vm)?.metatable);
    vm.set_metatable(queue.into(), Some(metatable));
    queue.reserve(vm, size)?;
    vm.give(queue)
}

/// Appends a string or a number, and tells whether the value was one.
#[inline]
fn put_text(vm: &mut Vm, queue: Queue, value: Value) -> Result<bool> {
    match (value.as_string(), value.as_number()) {
        (Some(text), _) => queue.put(vm, text.bytes())?,
        (_, Some(number)) => queue.put(vm, vm.number_text(number).as_bytes())?,
        _ => return Ok(false),
    }
    Ok(true)
}

fn put(vm: &mut Vm) -> Result<usize> {
    let queue = check_self(vm)?;
    for position in 2..=vm.height() {
        vm.poll_host()?;
        let mut value = vm.argument(position);
        let method = vm.metamethod(value, Event::ToString);
        if !value.is_text() && Queue::from_value(value).is_none() && !method.is_nil() {
            value = vm.call_for_value(method, &[value])?;
            vm.replace(position, value);
        }
        if let Some(other) = Queue::from_value(value) {
            vm.check_argument(position, other != queue, "cannot put buffer into itself")?;
            vm.retrying([], |vm| queue.put(vm, other.bytes()))?;
        } else if !vm.retrying([], |vm| put_text(vm, queue, value))? {
            return Err(vm.type_error(position, "string/number/__tostring"));
        }
    }
    vm.give(queue)
}

fn put_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    /// A leaf cannot poll.
    const MOST_ARGUMENTS: usize = 256;
    let queue = Queue::from_value(call.argument(1)).filter(|_| call.arguments().len() <= MOST_ARGUMENTS)?;
    let before = queue.len();
    if !call.arguments()[1..].iter().all(|&value| matches!(put_text(vm, queue, value), Ok(true))) {
        queue.truncate(before);
        return None;
    }
    call.give(queue)
}

fn put_formatted(vm: &mut Vm) -> Result<usize> {
    let queue = check_self(vm)?;
    let text = perilune_stdlib::string::format_arguments(vm, 2)?;
    vm.retrying([text.into()], |vm| queue.put(vm, text.bytes()))?;
    vm.give(queue)
}

fn put_cdata(vm: &mut Vm) -> Result<usize> {
    let (queue, (start, length)) = (check_self(vm)?, check_memory(vm)?);
    if length > 0 {
        // SAFETY: as everywhere in the FFI, the script vouches for the memory.
        queue.put(vm, unsafe { std::slice::from_raw_parts(start, length) })?;
    }
    vm.give(queue)
}

fn set(vm: &mut Vm) -> Result<usize> {
    let queue = check_self(vm)?;
    if let Some(other) = Queue::from_value(vm.argument(2)) {
        let copy = vm.new_string(other.bytes())?;
        vm.replace(2, copy);
    }
    let (start, length) = if is_cdata(vm.argument(2)) {
        check_memory(vm)?
    } else {
        let text = vm.check_string(2)?;
        (text.bytes().as_ptr(), text.len())
    };
    // SAFETY: a string keeps its bytes; for a cdata the script vouches.
    unsafe { queue.adopt(vm, vm.argument(2), start, length) };
    vm.give(queue)
}

fn take(vm: &mut Vm, queue: Queue, most: usize) -> Result<Value> {
    let text = vm.new_string(&queue.bytes()[..most.min(queue.len())])?;
    queue.consume(most);
    Ok(text.into())
}

fn get(vm: &mut Vm) -> Result<usize> {
    let (queue, last) = (check_self(vm)?, vm.height().max(2));
    vm.set_height(last)?;
    for position in 2..=last {
        vm.poll_host()?;
        let most = vm.optional(position, check_size)?.unwrap_or(usize::MAX);
        let text = vm.retrying([], |vm| take(vm, queue, most))?;
        vm.replace(position, text);
    }
    Ok(last - 1)
}

fn get_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let (queue, most) = match *call.arguments() {
        [queue] => (queue, usize::MAX),
        [queue, most] => (queue, leaf_size(most)?),
        _ => return None,
    };
    call.give(take(vm, Queue::from_value(queue)?, most).ok()?)
}

fn skip(vm: &mut Vm) -> Result<usize> {
    let queue = check_self(vm)?;
    queue.consume(check_size(vm, 2)?);
    vm.give(queue)
}

fn skip_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    let queue = Queue::from_value(call.argument(1))?;
    queue.consume(leaf_size(call.argument(2))?);
    call.give(queue)
}

fn reset(vm: &mut Vm) -> Result<usize> {
    let queue = check_self(vm)?;
    queue.consume(usize::MAX);
    vm.give(queue)
}

fn reset_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    let queue = Queue::from_value(call.argument(1))?;
    queue.consume(usize::MAX);
    call.give(queue)
}

fn free(vm: &mut Vm) -> Result<usize> {
    let queue = check_self(vm)?;
    queue.free(vm);
    vm.give(queue)
}

fn give_span(vm: &mut Vm, start: *mut u8, length: usize) -> Result<usize> {
    let pointer = new_byte_pointer(vm, start)?;
    vm.push_all([pointer, (length as i64).into()])
}

fn reserve(vm: &mut Vm) -> Result<usize> {
    let (queue, size) = (check_self(vm)?, check_size(vm, 2)?);
    crate::require_ffi(vm)?;
    queue.reserve(vm, size)?;
    give_span(vm, queue.back(), queue.room())
}

fn commit(vm: &mut Vm) -> Result<usize> {
    let (queue, size) = (check_self(vm)?, check_size(vm, 2)?);
    vm.check_argument(2, queue.commit(size), "number out of range")?;
    vm.give(queue)
}

fn reference(vm: &mut Vm) -> Result<usize> {
    let queue = check_self(vm)?;
    crate::require_ffi(vm)?;
    give_span(vm, queue.front(), queue.len())
}

fn to_string(vm: &mut Vm) -> Result<usize> {
    let queue = check_self(vm)?;
    vm.give_string(queue.bytes())
}

fn to_string_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(vm.new_string(Queue::from_value(call.argument(1))?.bytes()).ok()?)
}

fn length(vm: &mut Vm) -> Result<usize> {
    let queue = check_self(vm)?;
    vm.give(queue.len() as i64)
}

fn length_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(Queue::from_value(call.argument(1))?.len() as i64)
}

fn concatenate(vm: &mut Vm) -> Result<usize> {
    let is_foreign = |value: &Value| !value.is_text() && Queue::from_value(*value).is_none();
    if let Some(culprit) = [vm.argument(1), vm.argument(2)].into_iter().find(is_foreign) {
        return Err(vm.error(format!("attempt to concatenate a {} value", culprit.type_name())));
    }
    let (left, right) = (check_bytes(vm, 1)?, check_bytes(vm, 2)?);
    let text = vm.new_joined_string(&[&left, &right])?;
    vm.give(text)
}

fn encode_into(vm: &mut Vm) -> Result<usize> {
    let (queue, value) = (check_self(vm)?, vm.check_any(2)?);
    encode::encode(vm, queue, value)?;
    vm.give(queue)
}

fn decode_from(vm: &mut Vm) -> Result<usize> {
    let queue = check_self(vm)?;
    let (value, used) = decode::decode(vm, queue.bytes(), queue.dictionaries())?;
    queue.consume(used);
    vm.give(value)
}

fn encode_alone(vm: &mut Vm) -> Result<usize> {
    const KEPT_SCRATCH: usize = 64 * 1024;
    let (value, scratch) = (vm.check_any(1)?, shared(vm)?.scratch);
    let text = encode::encode(vm, scratch, value).and_then(|()| vm.new_string(scratch.bytes()));
    scratch.consume(usize::MAX);
    if scratch.room() > KEPT_SCRATCH {
        scratch.free(vm);
    }
    vm.give(text?)
}

fn decode_alone(vm: &mut Vm) -> Result<usize> {
    let bytes = check_bytes(vm, 1)?;
    let (value, used) = decode::decode(vm, &bytes, Dictionaries::default())?;
    if used < bytes.len() { Err(vm.error("left-over data in buffer")) } else { vm.give(value) }
}
