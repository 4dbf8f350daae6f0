//! The `io` library, on the C library's files.

mod read;
mod stream;
mod write;

use std::ffi::{CStr, CString};

use libc::FILE;
use perilune_bytecode::dialect::Wording;
use perilune_os::c::{self, stderr, stdin, stdout};
use perilune_os::files;
use perilune_os::platform::{PIPE_MODES, pointer_text};
use perilune_os::stack::cancellable;
use perilune_vm::{Held, Leaf, NativeInfo, Result, Str, Table, Value, Vm};

use crate::system::{Errno, check_c_string, give_outcome, with_descriptor};
pub use stream::{C_BRIDGE, CBridge, CloseFn};
use stream::{Keys, Origin, Stream, TYPE_NAME};

static FUNCTIONS: [(&str, NativeInfo); 11] = [
    ("close", NativeInfo::new(close)),
    ("flush", NativeInfo::new(flush)),
    ("input", NativeInfo::new(|vm| choose_default(vm, Direction::Input))),
    ("lines", NativeInfo::new(lines)),
    ("open", NativeInfo::new(open_file)),
    ("output", NativeInfo::new(|vm| choose_default(vm, Direction::Output))),
    ("popen", NativeInfo::new(open_process)),
    ("read", NativeInfo::new(read).with_leaf(read_leaf)),
    ("tmpfile", NativeInfo::new(open_temporary)),
    ("type", NativeInfo::new(|vm| vm.repeatable(handle_type))),
    ("write", NativeInfo::new(write).with_leaf(write_leaf)),
];

static METHODS: [(&str, NativeInfo); 7] = [
    ("close", NativeInfo::new(file_close)),
    ("flush", NativeInfo::new(file_flush)),
    ("lines", NativeInfo::new(|vm| vm.repeatable(file_lines))),
    ("read", NativeInfo::new(file_read).with_leaf(file_read_leaf)),
    ("seek", NativeInfo::new(file_seek)),
    ("setvbuf", NativeInfo::new(file_setvbuf)),
    ("write", NativeInfo::new(file_write).with_leaf(file_write_leaf)),
];

static METAMETHODS: [(&str, NativeInfo); 2] =
    [("__gc", NativeInfo::new(file_release)), ("__tostring", NativeInfo::new(|vm| vm.repeatable(file_tostring)))];

/// Makes the library, the handles' metatable, and handles for the standard files.
pub fn open(vm: &mut Vm) -> Result<Table> {
    let (library, keys) = (vm.new_library(&FUNCTIONS)?, Keys::of(vm)?);
    let metatable = vm.registry().get(keys.metatable).as_table().map_or_else(|| vm.new_table_sized(0, 5), Ok)?;
    let methods = vm.new_library(&METHODS)?;
    vm.raw_set_field(metatable, "__index", methods)?;
    vm.raw_set_field(metatable, "__name", keys.metatable)?;
    vm.set_functions(metatable, &METAMETHODS)?;
    let release = vm.raw_get_field(metatable, "__gc")?;
    vm.raw_set_field(metatable, "__close", release)?;
    vm.raw_set_field(vm.registry(), TYPE_NAME, metatable)?;
    let standard =
        [("stdin", stdin(), Some(keys.input)), ("stdout", stdout(), Some(keys.output)), ("stderr", stderr(), None)];
    for (name, file, key) in standard {
        // SAFETY: the standard files stay open.
        let _ = unsafe { Stream::push(vm)?.adopt(file, Origin::Standard) };
        let handle = vm.pop();
        vm.raw_set_field(library, name, handle)?;
        key.map_or(Ok(()), |key| vm.raw_set(vm.registry(), key, handle))?;
    }
    Ok(library)
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Input,
    Output,
}

impl Direction {
    fn key(self, vm: &mut Vm) -> Result<Str> {
        Keys::of(vm).map(|keys| if self == Direction::Input { keys.input } else { keys.output })
    }

    #[inline]
    fn default_handle(self, vm: &mut Vm) -> Result<Value> {
        Ok(vm.registry().get_short(self.key(vm)?))
    }

    /// The default handle, which must be open, and its stream.
    fn default_stream(self, vm: &mut Vm) -> Result<(Value, Held<Stream>)> {
        let handle = self.default_handle(vm)?;
        let name = if self == Direction::Input { "input" } else { "output" };
        let stream = Stream::of(vm, handle).filter(|stream| stream.file().is_some());
        Ok((handle, stream.ok_or_else(|| vm.error(format!("default {name} file is closed")))?))
    }
}

/// Pushes a handle for the file that `open` makes.
///
/// # Safety
/// `open` returns null, or an open file of that origin.
unsafe fn push_opened(vm: &mut Vm, origin: Origin, open: impl Fn() -> *mut FILE) -> Result<Result<(), Errno>> {
    let stream = vm.retrying([], Stream::push)?;
    // SAFETY: the caller's promise.
    with_descriptor(vm, || unsafe { stream.adopt(cancellable(&open), origin) })
}

fn push_file(vm: &mut Vm, name: &CStr, mode: &CStr) -> Result<Result<(), Errno>> {
    if let (b"r" | b"rb", Some(contents)) = (mode.to_bytes(), crate::package::embedded_file(vm, name.to_bytes())) {
        // SAFETY: that is a plain file.
        return unsafe { push_opened(vm, Origin::File, || perilune_os::image::memory_stream(contents, mode)) };
    }
    // SAFETY: both are C strings, and `fopen` makes a plain file.
    unsafe { push_opened(vm, Origin::File, || c::fopen(name.as_ptr(), mode.as_ptr())) }
}

/// The handle of the file that the first argument names. It takes the name's place.
fn open_argument(vm: &mut Vm, mode: &CStr) -> Result<()> {
    let name = check_c_string(vm, 1)?;
    push_file(vm, &name, mode)?.map_err(|errno| match vm.dialect().runtime_errors {
        Wording::Detailed => {
            vm.error_of_parts(&[b"cannot open file '", name.to_bytes(), b"' (", &errno.message(), b")"])
        }
        Wording::Terse => vm.argument_error_of_parts(1, &[name.to_bytes(), b": ", &errno.message()]),
    })?;
    let handle = vm.pop();
    vm.replace(1, handle);
    Ok(())
}

fn name_and_mode(vm: &mut Vm, is_valid: impl Fn(&[u8]) -> bool) -> Result<(CString, CString)> {
    let (name, mode) = (check_c_string(vm, 1)?, vm.optional(2, check_c_string)?.unwrap_or_else(|| c"r".into()));
    // A comma would name a character set, and make a stream of wide characters.
    let is_passed_on = vm.dialect().modes_go_unchecked && !mode.to_bytes().contains(&b',');
    vm.check_argument(2, is_passed_on || is_valid(mode.to_bytes()), "invalid mode").map(|()| (name, mode))
}

fn open_file(vm: &mut Vm) -> Result<usize> {
    let (name, mode) = name_and_mode(vm, |mode| match mode {
        [b'r' | b'w' | b'a', b'+', rest @ ..] | [b'r' | b'w' | b'a', rest @ ..] => {
            rest.iter().all(|&flag| flag == b'b')
        }
        _ => false,
    })?;
    push_file(vm, &name, &mode)?.map_or_else(|errno| errno.give(vm, Some(&name)), |()| Ok(1))
}

fn open_process(vm: &mut Vm) -> Result<usize> {
    let (command, mode) = name_and_mode(vm, |mode| PIPE_MODES.contains(&mode))?;
    // What was written before the process began must also appear before its output.
    files::flush_all();
    // SAFETY: both are C strings, and the call makes a process's file.
    let outcome = unsafe { push_opened(vm, Origin::Process, || c::popen(command.as_ptr(), mode.as_ptr())) }?;
    outcome.map_or_else(|errno| errno.give(vm, Some(&command)), |()| Ok(1))
}

fn open_temporary(vm: &mut Vm) -> Result<usize> {
    // SAFETY: `tmpfile` makes a plain file.
    unsafe { push_opened(vm, Origin::File, || libc::tmpfile()) }?.map_or_else(|errno| errno.give(vm, None), |()| Ok(1))
}

fn choose_default(vm: &mut Vm, direction: Direction) -> Result<usize> {
    let key = direction.key(vm)?;
    if vm.argument(1).is_text() {
        open_argument(vm, if direction == Direction::Input { c"r" } else { c"w" })?;
    }
    if vm.optional(1, Stream::check_open)?.is_some() {
        vm.raw_set(vm.registry(), key, vm.argument(1))?;
    }
    vm.give(vm.registry().get(key))
}

fn handle_type(vm: &mut Vm) -> Result<usize> {
    let value = vm.check_any(1)?;
    match Stream::of(vm, value) {
        Some(stream) => vm.give_string(if stream.file().is_some() { "file" } else { "closed file" }),
        None => vm.give(Value::NIL),
    }
}

fn close(vm: &mut Vm) -> Result<usize> {
    if vm.height() == 0 {
        let handle = Direction::Output.default_handle(vm)?;
        vm.push(handle)?;
    }
    file_close(vm)
}

fn flush(vm: &mut Vm) -> Result<usize> {
    let outcome = Direction::Output.default_stream(vm)?.1.require_file(vm)?.flush();
    give_outcome(vm, outcome, None)
}

fn lines(vm: &mut Vm) -> Result<usize> {
    if vm.argument(1).is_nil() {
        let handle = Direction::Input.default_handle(vm)?;
        vm.set_height(vm.height().max(1))?;
        vm.replace(1, handle);
        return file_lines(vm);
    }
    open_argument(vm, c"r")?;
    read::push_iterator(vm, true)?;
    Ok(1 + vm.push_all([Value::NIL, Value::NIL, vm.argument(1)])?)
}

fn read(vm: &mut Vm) -> Result<usize> {
    // A finalizer could replace the default while this reads, so the handle waits on the stack, above the formats.
    let (handle, stream) = Direction::Input.default_stream(vm)?;
    let formats = 1..vm.height() + 1;
    vm.push(handle)?;
    read::read_formats(vm, &stream, formats)?.or_else(|errno| errno.give(vm, None))
}

fn read_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let handle = Direction::Input.default_handle(vm).ok().filter(|_| call.arguments().len() <= 1)?;
    read::read_in_leaf(vm, call, handle, call.arguments().first().copied())
}

fn write(vm: &mut Vm) -> Result<usize> {
    let (handle, stream) = Direction::Output.default_stream(vm)?;
    let file = stream.require_file(vm)?;
    write::write_arguments(vm, handle, file, 1)
}

pub fn write_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let handle = Direction::Output.default_handle(vm).ok()?;
    write::write_in_leaf(vm, call, handle, call.arguments())
}

fn file_close(vm: &mut Vm) -> Result<usize> {
    Stream::check_open(vm, 1)?.close(vm)
}

fn file_release(vm: &mut Vm) -> Result<usize> {
    let stream = Stream::check(vm, 1)?;
    if stream.file().is_some() {
        stream.close(vm)?;
    }
    Ok(0)
}

fn file_flush(vm: &mut Vm) -> Result<usize> {
    let outcome = Stream::check(vm, 1)?.require_file(vm)?.flush();
    give_outcome(vm, outcome, None)
}

fn file_lines(vm: &mut Vm) -> Result<usize> {
    Stream::check_open(vm, 1)?;
    read::push_iterator(vm, false).map(|()| 1)
}

fn file_read(vm: &mut Vm) -> Result<usize> {
    let stream = Stream::check(vm, 1)?;
    read::read_formats(vm, &stream, 2..vm.height() + 1)?.or_else(|errno| errno.give(vm, None))
}

fn file_read_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let (&handle, formats) = call.arguments().split_first().filter(|(_, formats)| formats.len() <= 1)?;
    read::read_in_leaf(vm, call, handle, formats.first().copied())
}

fn file_seek(vm: &mut Vm) -> Result<usize> {
    let file = Stream::check(vm, 1)?.require_file(vm)?;
    let origins = [("set", libc::SEEK_SET), ("cur", libc::SEEK_CUR), ("end", libc::SEEK_END)];
    let whence = vm.check_option(2, Some("cur"), &origins)?;
    match file.seek(vm.optional_integer(3, 0)?, whence) {
        Ok(position) => vm.give(position),
        Err(errno) => errno.give(vm, None),
    }
}

fn file_setvbuf(vm: &mut Vm) -> Result<usize> {
    let file = Stream::check(vm, 1)?.require_file(vm)?;
    let mode = vm.check_option(2, None, &[("no", libc::_IONBF), ("full", libc::_IOFBF), ("line", libc::_IOLBF)])?;
    let outcome = file.set_buffering(mode, vm.optional_integer(3, 1024)? as usize);
    give_outcome(vm, outcome, None)
}

fn file_tostring(vm: &mut Vm) -> Result<usize> {
    match Stream::check(vm, 1)?.file() {
        Some(file) => vm.give_string(format!("file ({})", pointer_text(file.address()))),
        None => vm.give_string("file (closed)"),
    }
}

fn file_write(vm: &mut Vm) -> Result<usize> {
    let file = Stream::check(vm, 1)?.require_file(vm)?;
    write::write_arguments(vm, vm.argument(1), file, 2)
}

pub fn file_write_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let (&handle, values) = call.arguments().split_first()?;
    write::write_in_leaf(vm, call, handle, values)
}
