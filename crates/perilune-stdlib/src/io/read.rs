//! Reading by formats: `read`, and the iterators of `lines`.

use std::ops::Range;

use perilune_bytecode::dialect::Wording;
use perilune_bytecode::doubles::narrow;
use perilune_bytecode::number::is_space;
use perilune_vm::{Leaf, NativeInfo, Result, Type, Value, Vm};

use super::stream::{File, Stream};
use crate::buffer::Buffer;
use crate::locale;
use crate::operands::reserve_results;
use crate::scratch::with_buffer;
use crate::system::Errno;

/// The most formats that `lines` takes.
const MAX_FORMATS: usize = 250;
/// The longest numeral that is read.
const MAX_NUMERAL: usize = 200;
/// Where the size decides how a read fails, it is small, as Lua's is.
const BLOCK_SIZE: usize = if perilune_os::platform::REPORTS_WRONG_MODE { 8192 } else { 2048 };

/// Reads by the formats at these positions, or else a line, until one finds nothing. Pushes the values and returns
/// their count. The stream's handle must be reachable.
pub fn read_formats(vm: &mut Vm, stream: &Stream, formats: Range<usize>) -> Result<Result<usize, Errno>> {
    let given = vm.height();
    stream.require_file(vm)?.clear_error();
    reserve_results(vm, given, "too many arguments")?;
    for position in formats.start..formats.end.max(formats.start + 1) {
        let value = if formats.is_empty() { read_line(vm, stream, false)? } else { read_format(vm, stream, position)? };
        if let Err(errno) = stream.require_file(vm)?.status() {
            return Ok(Err(errno));
        }
        vm.push(value)?;
        if value.is_nil() {
            break;
        }
    }
    Ok(Ok(vm.height() - given))
}

fn read_format(vm: &mut Vm, stream: &Stream, position: usize) -> Result<Value> {
    if vm.argument(position).lua_type() == Type::Number {
        let count = vm.check_integer(position)? as usize;
        return read_count(vm, stream, count);
    }
    if vm.dialect().runtime_errors == Wording::Terse && !vm.argument(position).is_text() {
        return Err(vm.argument_error(position, "invalid option"));
    }
    let string = vm.check_string(position)?;
    let format = string.bytes();
    match format.strip_prefix(b"*").unwrap_or(format).first() {
        Some(b'n') if vm.dialect().reads_numbers_as_c => Ok(stream.require_file(vm)?.scan_number().map(narrow).into()),
        Some(b'n') => Ok(read_number(stream.require_file(vm)?)),
        Some(b'l') => read_line(vm, stream, false),
        Some(b'L') => read_line(vm, stream, true),
        Some(b'a') => with_buffer(vm, |vm, out| {
            read_blocks(vm, stream, usize::MAX, out)?;
            out.finish(vm).map(Value::from)
        }),
        _ => Err(vm.argument_error(position, "invalid format")),
    }
}

fn read_count(vm: &mut Vm, stream: &Stream, count: usize) -> Result<Value> {
    if count == 0 {
        let file = stream.require_file(vm)?;
        let next = file.read_byte().inspect(|&byte| file.unread(byte));
        return Ok(next.map(|_| vm.retrying([], |vm| vm.new_string(b""))).transpose()?.into());
    }
    // Lua asks for the memory first, so a count that it could not hold fails however short the file is.
    if count > vm.dialect().max_buffer_size {
        return Err(vm.error(vm.dialect().messages.buffer_too_large));
    } else if count > 1 << 24 {
        vm.retrying([], |vm| if vm.has_room_for(count) { Ok(()) } else { Err(vm.memory_error()) })?;
    }
    with_buffer(vm, |vm, out| {
        read_blocks(vm, stream, count, out)?;
        if out.bytes() == Some(b"") { Ok(Value::NIL) } else { out.finish(vm).map(Value::from) }
    })
}

fn read_blocks(vm: &mut Vm, stream: &Stream, mut left: usize, out: &mut Buffer) -> Result<()> {
    let (mut small, mut large);
    let space: &mut [u8] = if left <= 64 {
        small = [0; 64];
        &mut small
    } else {
        large = [0; BLOCK_SIZE];
        &mut large
    };
    loop {
        let wanted = left.min(space.len());
        let block = stream.require_file(vm)?.read(&mut space[..wanted]);
        out.append(vm, block)?;
        left -= block.len();
        if left == 0 || block.len() < wanted {
            return Ok(());
        }
        out.poll(vm)?;
    }
}

fn read_line(vm: &mut Vm, stream: &Stream, keep_newline: bool) -> Result<Value> {
    const PIECE: usize = 256;
    with_buffer(vm, |vm, out| {
        let space = &mut [0; PIECE];
        loop {
            let piece = stream.require_file(vm)?.read_line(space);
            let ended = piece.ends_with(b"\n");
            out.append(vm, &piece[..piece.len() - usize::from(ended && !keep_newline)])?;
            if !ended && out.bytes() == Some(b"") {
                return Ok(Value::NIL);
            } else if ended || piece.len() < PIECE - 1 {
                return out.finish(vm).map(Value::from);
            }
            out.poll(vm)?;
        }
    })
}

/// The longest start of a numeral, taken from a file with one byte of look-ahead.
struct Numeral {
    file: File,
    next: Option<u8>,
    text: Vec<u8>,
    too_long: bool,
}

impl Numeral {
    fn take(&mut self, wanted: impl Fn(u8) -> bool) -> bool {
        let Some(byte) = self.next.filter(|&byte| wanted(byte)) else { return false };
        self.too_long = self.text.len() == MAX_NUMERAL;
        if !self.too_long {
            self.text.push(byte);
            self.next = self.file.read_byte();
        }
        !self.too_long
    }

    fn take_one_of(&mut self, bytes: &[u8]) -> bool {
        self.take(|byte| bytes.contains(&byte))
    }

    /// Tells whether there were any.
    fn take_digits(&mut self, radix: u32) -> bool {
        let before = self.text.len();
        while self.take(|byte| char::from(byte).is_digit(radix)) {}
        self.text.len() > before
    }
}

fn read_number(file: File) -> Value {
    let next = std::iter::from_fn(|| file.read_byte()).find(|&byte| !is_space(byte));
    let mut numeral = Numeral { file, next, text: Vec::with_capacity(32), too_long: false };
    numeral.take_one_of(b"+-");
    let zero = numeral.take_one_of(b"0");
    let (radix, exponent_marks) = if zero && numeral.take_one_of(b"xX") { (16, b"pP") } else { (10, b"eE") };
    let mut has_digits = numeral.take_digits(radix) || (zero && radix == 10);
    let point = numeral.text.len();
    if numeral.take_one_of(&[b'.', locale::decimal_point()]) {
        numeral.text[point] = b'.';
        has_digits |= numeral.take_digits(radix);
    }
    if has_digits && numeral.take_one_of(exponent_marks) {
        numeral.take_one_of(b"+-");
        numeral.take_digits(10);
    }
    numeral.next.inspect(|&byte| file.unread(byte));
    // If the read has failed, Lua reports what musl's `strtod` says of the empty numeral.
    if perilune_os::platform::C_LIBRARY == perilune_os::platform::CLibrary::Musl && numeral.text.is_empty() {
        perilune_os::errno::set(libc::EINVAL);
    }
    perilune_vm::numerals::parse(&numeral.text).filter(|_| !numeral.too_long).into()
}

/// Its upvalues are the handle, the number of formats, whether to close it at the end, and the formats, as in 5.4.8.
static ITERATOR: NativeInfo = NativeInfo::new(next_lines).with_leaf(next_lines_leaf);

/// Pushes an iterator over the handle and the formats that make up the current frame.
pub fn push_iterator(vm: &mut Vm, closes: bool) -> Result<()> {
    vm.check_argument(MAX_FORMATS + 2, vm.height() - 1 <= MAX_FORMATS, "too many arguments")?;
    let upvalues =
        [&[vm.argument(1), (vm.height() as i64 - 1).into(), closes.into()], &vm.frame_values()[1..]].concat();
    let iterator = vm.retrying([], |vm| vm.new_native(&ITERATOR, &upvalues))?;
    vm.give(iterator).map(drop)
}

/// A line or a count of bytes, where all of it has been read ahead.
#[inline]
pub fn read_in_leaf(vm: &mut Vm, call: Leaf, handle: Value, format: Option<Value>) -> Option<usize> {
    let file = Stream::of(vm, handle)?.file()?;
    let string = file.read_buffered(|ahead| {
        let line = |kept: usize| memchr::memchr(b'\n', ahead).map(|end| (end + 1, end + kept));
        let (taken, length) = match format.as_ref().map(|format| format.as_bytes().ok_or(format)) {
            None | Some(Ok(b"l" | b"*l")) => line(0)?,
            Some(Ok(b"L" | b"*L")) => line(1)?,
            Some(Ok(_)) => return None,
            Some(Err(count)) => {
                count.as_integer().map(|it| (it as usize, it as usize)).filter(|it| it.0 <= ahead.len())?
            }
        };
        (length <= BLOCK_SIZE).then(|| vm.new_string_within(ahead, 0..length).ok())?.map(|string| (taken, string))
    })?;
    call.give(string)
}

fn next_lines_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let iterator = call.native().filter(|iterator| iterator.upvalue_count() <= 4)?;
    read_in_leaf(vm, call, iterator.upvalue(0), (iterator.upvalue_count() == 4).then(|| iterator.upvalue(3)))
}

fn next_lines(vm: &mut Vm) -> Result<usize> {
    let iterator = vm.current_native();
    let stream = Stream::of(vm, iterator.upvalue(0)).filter(|stream| stream.file().is_some());
    let stream = stream.ok_or_else(|| vm.error(vm.dialect().messages.lines_of_closed_file))?;
    vm.set_height(0)?;
    vm.push(iterator.upvalue(0))?;
    vm.push_all((3..iterator.upvalue_count()).map(|index| iterator.upvalue(index)))?;
    let count = read_formats(vm, &stream, 2..vm.height() + 1)?.map_err(|errno| vm.error(errno.message()))?;
    if vm.argument(vm.height() + 1 - count).is_truthy() {
        return Ok(count);
    }
    if iterator.upvalue(2).is_truthy() {
        vm.set_height(1)?;
        stream.close(vm)?;
    }
    Ok(0)
}
