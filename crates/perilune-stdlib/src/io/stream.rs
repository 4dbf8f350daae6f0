//! File handles. They have the layout of `luaL_Stream`, so C modules can use ours and make their own.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use libc::FILE;
use perilune_os::buffered;
use perilune_os::stack::cancellable;
use perilune_os::{c, files};
use perilune_vm::native::NativeFn;
use perilune_vm::{Held, Result, Str, Value, Vm};

use crate::system::{Errno, give_exit_status, give_outcome};

/// The name of the handles' metatable in the registry.
pub const TYPE_NAME: &str = "FILE*";

/// A `lua_CFunction`.
pub type CloseFn = unsafe extern "C-unwind" fn(state: *mut c_void) -> c_int;

/// How close functions cross between Rust and C. The C API installs it, since only it knows a `lua_State`.
pub struct CBridge {
    /// Runs a C module's function in the current frame, whose first value is the handle, and counts its results.
    pub call_foreign: fn(&mut Vm, CloseFn) -> Result<usize>,
    /// Runs one of this library's functions for a C module that called it through a handle.
    pub call_native: unsafe fn(state: *mut c_void, NativeFn) -> c_int,
}

pub static C_BRIDGE: OnceLock<CBridge> = OnceLock::new();

#[repr(C)]
pub struct Stream {
    file: Cell<*mut FILE>,
    /// Nothing once the stream is closed.
    close: Cell<Option<CloseFn>>,
}

/// Where a file came from, which decides how it is closed.
#[derive(Clone, Copy)]
pub enum Origin {
    File,
    Process,
    Standard,
}

/// The close function of each [`Origin`], for Rust and for C.
static CLOSERS: [(NativeFn, CloseFn); 3] =
    [(close_file, close_for_c::<0>), (close_process, close_for_c::<1>), (refuse_to_close, close_for_c::<2>)];

unsafe extern "C-unwind" fn close_for_c<const ORIGIN: usize>(state: *mut c_void) -> c_int {
    // SAFETY: the caller passes a `lua_State`, as to any `lua_CFunction`.
    C_BRIDGE.get().map_or(0, |bridge| unsafe { (bridge.call_native)(state, CLOSERS[ORIGIN].0) })
}

/// The registry's keys that every call needs.
#[derive(Clone, Copy)]
pub struct Keys {
    pub metatable: Str,
    pub input: Str,
    pub output: Str,
}

impl Keys {
    #[inline]
    pub fn of(vm: &mut Vm) -> Result<Keys> {
        let made = vm.attachment::<Cell<Option<Keys>>>();
        made.get().map_or_else(|| Keys::make(vm).inspect(|&keys| made.set(Some(keys))), Ok)
    }

    #[cold]
    fn make(vm: &mut Vm) -> Result<Keys> {
        let (input, output) = (vm.permanent_string("_IO_input")?, vm.permanent_string("_IO_output")?);
        Ok(Keys { metatable: vm.permanent_string(TYPE_NAME)?, input, output })
    }
}

impl Stream {
    /// Pushes a handle that is closed until it is given a file. Making it first means that no file can be lost.
    pub fn push(vm: &mut Vm) -> Result<Held<Stream>> {
        let metatable = vm.registry().get(Keys::of(vm)?.metatable).as_table();
        let userdata = vm.new_userdata(size_of::<Stream>(), 0)?;
        let stream = userdata.data().cast::<Stream>();
        // SAFETY: the userdata has a stream's size, and is aligned for pointers.
        unsafe { stream.write(Stream { file: Cell::new(std::ptr::null_mut()), close: Cell::new(None) }) };
        vm.set_metatable(userdata.into(), metatable);
        vm.push(userdata)?;
        // SAFETY: it has just been written, and the stack keeps it alive.
        Ok(unsafe { Held::new(stream) })
    }

    /// Takes charge of what a call to open a file has just returned.
    ///
    /// # Safety
    /// `file` is null, or is open and was made as `origin` says.
    pub unsafe fn adopt(&self, file: *mut FILE, origin: Origin) -> Result<(), Errno> {
        Errno::unless(!file.is_null())?;
        if !matches!(origin, Origin::Standard) {
            // SAFETY: the caller's promise.
            unsafe { files::remember(file) };
        }
        self.file.set(file);
        self.close.set(Some(CLOSERS[origin as usize].1));
        Ok(())
    }

    /// The stream in a handle, for as long as the handle is reachable.
    #[inline]
    pub fn of(vm: &mut Vm, value: Value) -> Option<Held<Stream>> {
        let userdata = value.as_userdata().filter(|data| data.size() >= size_of::<Stream>() && data.class.is_none())?;
        let expected = vm.registry().get_short(Keys::of(vm).ok()?.metatable).as_table()?;
        // SAFETY: whoever gives a userdata this metatable promises that it starts with a stream.
        (userdata.metatable() == Some(expected)).then(|| unsafe { Held::new(userdata.data().cast()) })
    }

    pub fn check(vm: &mut Vm, position: usize) -> Result<Held<Stream>> {
        Stream::of(vm, vm.argument(position)).ok_or_else(|| vm.type_error(position, TYPE_NAME))
    }

    pub fn check_open(vm: &mut Vm, position: usize) -> Result<Held<Stream>> {
        let stream = Stream::check(vm, position)?;
        stream.require_file(vm).map(|_| stream)
    }

    /// The file, unless it is closed. A finalizer may close it at any safepoint, so ask again after one.
    #[inline]
    pub fn file(&self) -> Option<File> {
        (self.close.get().is_some() && !self.file.get().is_null()).then(|| File(self.file.get()))
    }

    #[inline]
    pub fn require_file(&self, vm: &mut Vm) -> Result<File> {
        self.file().ok_or_else(|| vm.error("attempt to use a closed file"))
    }

    /// Closes the stream, which is the current frame's first value, and returns the results of that.
    pub fn close(&self, vm: &mut Vm) -> Result<usize> {
        let Some(close) = self.close.take() else { return Ok(0) };
        match (CLOSERS.iter().find(|closer| std::ptr::fn_addr_eq(closer.1, close)), C_BRIDGE.get()) {
            (Some((own, _)), _) => own(vm),
            (None, Some(bridge)) => (bridge.call_foreign)(vm, close),
            (None, None) => Err(vm.error("cannot close a file that C code made")),
        }
    }
}

fn close_file(vm: &mut Vm) -> Result<usize> {
    let file = Stream::check(vm, 1)?.file.get();
    // SAFETY: a close function is called once, on a file that is open until then.
    unsafe { files::forget(file) };
    // SAFETY: likewise.
    let outcome = Errno::unless(cancellable(|| unsafe { libc::fclose(file) }) == 0);
    give_outcome(vm, outcome, None)
}

fn close_process(vm: &mut Vm) -> Result<usize> {
    let file = Stream::check(vm, 1)?.file.get();
    // SAFETY: as in `close_file`.
    unsafe { files::forget(file) };
    // SAFETY: likewise.
    let status = cancellable(|| unsafe { c::pclose(file) });
    give_exit_status(vm, status)
}

fn refuse_to_close(vm: &mut Vm) -> Result<usize> {
    Stream::check(vm, 1)?.close.set(Some(CLOSERS[Origin::Standard as usize].1));
    let message = vm.new_string(b"cannot close standard file")?;
    vm.push_all([Value::NIL, message.into()])
}

/// musl refuses a stream of the wrong mode without setting `errno`, which must not then tell of an earlier failure.
#[inline(always)]
fn forget_errno() {
    if perilune_os::platform::C_LIBRARY == perilune_os::platform::CLibrary::Musl {
        perilune_os::errno::set(0);
    }
}

/// An open file, until the next safepoint.
#[derive(Clone, Copy)]
pub struct File(*mut FILE);

impl File {
    /// Adds to `total` how many of the bytes were taken.
    #[inline]
    pub fn write_counting(self, bytes: &[u8], total: &mut usize) -> Result<(), Errno> {
        forget_errno();
        // SAFETY: the file is open, and the slice has this many bytes.
        let count = unsafe {
            let by_library = || cancellable(|| libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), self.0));
            if buffered::write(self.0, bytes) { bytes.len() } else { by_library() }
        };
        *total += count;
        Errno::unless(count == bytes.len())
    }

    /// Reads as much as `take` says of what is in the buffer already, if it wants any.
    #[inline]
    pub fn read_buffered<T>(self, take: impl FnOnce(&[u8]) -> Option<(usize, T)>) -> Option<T> {
        // SAFETY: the file is open, and `take` is given no way to it.
        unsafe { buffered::read(self.0, take) }
    }

    /// Fills `space`, unless the file ends or fails, and returns what was read.
    pub fn read(self, space: &mut [u8]) -> &[u8] {
        // SAFETY: the file is open, and the slice has room for this many bytes.
        let count = cancellable(|| unsafe { libc::fread(space.as_mut_ptr().cast(), 1, space.len(), self.0) });
        &space[..count]
    }

    /// Reads through the next newline, or as much as fits with a byte to spare.
    #[inline]
    pub fn read_line<const N: usize>(self, space: &mut [u8; N]) -> &[u8] {
        // The line may hold zeros, so the one that ends it is known by being the last.
        space.fill(1);
        // SAFETY: the file is open, and the array has this size.
        let failed = cancellable(|| unsafe { libc::fgets(space.as_mut_ptr().cast(), N as c_int, self.0) }).is_null();
        &space[..memchr::memrchr(0, space).filter(|_| !failed).unwrap_or(0)]
    }

    pub fn scan_number(self) -> Option<f64> {
        let mut number = 0.0;
        // SAFETY: the file is open.
        (cancellable(|| unsafe { c::scan_float(self.0, &mut number) }) == 1).then_some(number)
    }

    #[inline]
    pub fn read_byte(self) -> Option<u8> {
        // SAFETY: the file is open.
        cancellable(|| unsafe { libc::fgetc(self.0) }).try_into().ok()
    }

    pub fn unread(self, byte: u8) {
        // SAFETY: the file is open.
        unsafe { libc::ungetc(byte.into(), self.0) };
    }

    pub fn clear_error(self) {
        forget_errno();
        // SAFETY: the file is open.
        unsafe { c::clearerr(self.0) };
    }

    /// Whether all has gone well since [`File::clear_error`].
    pub fn status(self) -> Result<(), Errno> {
        // SAFETY: the file is open.
        Errno::unless(unsafe { libc::ferror(self.0) } == 0)
    }

    pub fn flush(self) -> Result<(), Errno> {
        // SAFETY: the file is open.
        Errno::unless(cancellable(|| unsafe { libc::fflush(self.0) }) == 0)
    }

    /// Returns the new position.
    pub fn seek(self, offset: i64, whence: c_int) -> Result<i64, Errno> {
        // SAFETY: the file is open.
        cancellable(|| unsafe { files::seek(self.0, offset, whence) }).ok_or_else(Errno::last)
    }

    pub fn set_buffering(self, mode: c_int, size: usize) -> Result<(), Errno> {
        // SAFETY: the file is open, and the C library provides the buffer.
        Errno::unless(cancellable(|| unsafe { c::setvbuf(self.0, std::ptr::null_mut(), mode, size) }) == 0)
    }

    pub fn address(self) -> usize {
        self.0 as usize
    }
}
