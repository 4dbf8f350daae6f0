//! Named pipes, which take the place of Unix sockets. Their I/O is overlapped, or a read would hold up every write.

use super::text::{narrow, wide};
use super::{check, own};
use std::fs::OpenOptions;
use std::io::{self, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::Duration;
use std::{mem, ptr, slice};
use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_BROKEN_PIPE, ERROR_IO_PENDING, ERROR_NO_DATA, ERROR_OPERATION_ABORTED,
    ERROR_PIPE_CONNECTED, ERROR_PIPE_NOT_CONNECTED, HANDLE, LocalFree, WAIT_OBJECT_0, WAIT_TIMEOUT,
};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX, ReadFile, WriteFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES, WaitNamedPipeW,
};
use windows_sys::Win32::System::Threading::{
    CreateEventW, GetCurrentProcess, INFINITE, OpenProcessToken, SetEvent, WaitForMultipleObjects,
};

const FOLDER: &str = r"\\.\pipe\";
const BUFFER_SIZE: u32 = 64 * 1024;

/// Stays set once it has been.
struct Event(OwnedHandle);

impl Event {
    fn new() -> io::Result<Event> {
        // SAFETY: the call makes a handle, or fails.
        unsafe { own(CreateEventW(ptr::null(), 1, 0, ptr::null())) }.map(Event)
    }

    fn set(&self) {
        // SAFETY: the handle is open.
        unsafe { SetEvent(self.0.as_raw_handle()) };
    }
}

fn is_one_of(error: &io::Error, codes: &[u32]) -> bool {
    error.raw_os_error().is_some_and(|code| codes.contains(&(code as u32)))
}

/// Waits for the operation that `start` begins, and gives its count of bytes. If it has to wait, `stop` or the timeout
/// cancels it. Either way it has ended when this returns.
fn complete(
    pipe: &OwnedHandle,
    stop: &Event,
    timeout: u32,
    start: impl FnOnce(HANDLE, *mut OVERLAPPED) -> i32,
) -> io::Result<usize> {
    let (pipe, done, mut count) = (pipe.as_raw_handle(), Event::new()?, 0);
    let mut operation = OVERLAPPED { hEvent: done.0.as_raw_handle(), ..OVERLAPPED::default() };
    let operation = &raw mut operation;
    check(start(pipe, operation)).or_else(|it| if is_one_of(&it, &[ERROR_IO_PENDING]) { Ok(()) } else { Err(it) })?;
    // SAFETY: the handles are open, and the record outlasts the operation.
    unsafe {
        let woken = WaitForMultipleObjects(2, [&done, stop].map(|it| it.0.as_raw_handle()).as_ptr(), 0, timeout);
        if woken != WAIT_OBJECT_0 {
            CancelIoEx(pipe, operation);
        }
        check(GetOverlappedResult(pipe, operation, &mut count, 1))
            .map_err(|error| if woken == WAIT_TIMEOUT { ErrorKind::TimedOut.into() } else { error })?;
    }
    Ok(count as usize)
}

struct End {
    /// Closing it is the only way to tell the other end, and still let that read what has been written.
    pipe: RwLock<Option<OwnedHandle>>,
    stop_reading: Event,
    stop_writing: Event,
    read_timeout: AtomicU32,
}

/// One end of a pipe, with the methods of a socket.
pub struct Connection(Arc<End>);

impl Connection {
    pub(super) fn new(pipe: OwnedHandle) -> io::Result<Connection> {
        let (pipe, read_timeout) = (RwLock::new(Some(pipe)), INFINITE.into());
        Ok(Connection(Arc::new(End { pipe, stop_reading: Event::new()?, stop_writing: Event::new()?, read_timeout })))
    }

    pub fn connect(path: impl AsRef<Path>) -> io::Result<Connection> {
        Connection::new(open(path.as_ref())?)
    }

    pub fn try_clone(&self) -> io::Result<Connection> {
        Ok(Connection(self.0.clone()))
    }

    pub fn set_read_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        let milliseconds = timeout.and_then(|timeout| timeout.as_millis().try_into().ok());
        self.0.read_timeout.store(milliseconds.unwrap_or(INFINITE), Ordering::Relaxed);
        Ok(())
    }

    /// A pipe cannot be half closed: the other end notices only an end to writing, which also ends reading.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.0.stop_reading.set();
        if how != Shutdown::Read {
            self.0.stop_writing.set();
            self.0.pipe.write().unwrap_or_else(PoisonError::into_inner).take();
        }
        Ok(())
    }

    fn transfer(
        &self,
        stop: &Event,
        wait: u32,
        start: impl FnOnce(HANDLE, *mut OVERLAPPED) -> i32,
    ) -> io::Result<usize> {
        let pipe = self.0.pipe.read().unwrap_or_else(PoisonError::into_inner);
        complete(pipe.as_ref().ok_or(io::Error::from_raw_os_error(ERROR_BROKEN_PIPE as i32))?, stop, wait, start)
    }
}

impl Read for &Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const ENDINGS: [u32; 3] = [ERROR_BROKEN_PIPE, ERROR_PIPE_NOT_CONNECTED, ERROR_OPERATION_ABORTED];
        let size = buffer.len().min(BUFFER_SIZE as usize) as u32;
        // SAFETY: the buffer has that size, and outlasts the operation.
        let read = |pipe, operation| unsafe { ReadFile(pipe, buffer.as_mut_ptr(), size, ptr::null_mut(), operation) };
        self.transfer(&self.0.stop_reading, self.0.read_timeout.load(Ordering::Relaxed), read)
            .or_else(|error| if is_one_of(&error, &ENDINGS) { Ok(0) } else { Err(error) })
    }
}

impl Write for &Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let size = bytes.len().min(BUFFER_SIZE as usize) as u32;
        // SAFETY: the slice has that size, and outlasts the operation.
        let write = |pipe, operation| unsafe { WriteFile(pipe, bytes.as_ptr(), size, ptr::null_mut(), operation) };
        self.transfer(&self.0.stop_writing, INFINITE, write)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self).read(buffer)
    }
}

impl Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A path that is not a pipe's is taken for the name of one.
fn pipe_path(path: &Path) -> PathBuf {
    let name = path.to_string_lossy().replace('/', r"\");
    format!("{FOLDER}{}", name.strip_prefix(FOLDER).unwrap_or(&name).replace('\\', "-")).into()
}

pub(super) fn open(path: &Path) -> io::Result<OwnedHandle> {
    Ok(OpenOptions::new().read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED).open(pipe_path(path))?.into())
}

/// An access list, as text, that admits the user of this process and nobody else.
fn access_for_own_user() -> io::Result<Vec<u16>> {
    let (mut token, mut user, mut text) = (ptr::null_mut(), [0usize; 32], ptr::null_mut());
    // SAFETY: each call writes only to a local of the size that it is told. The text ends in a zero, and is freed once.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let (token, size) = (own(token)?, size_of_val(&user) as u32);
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, user.as_mut_ptr().cast(), size, &mut 0))?;
        check(ConvertSidToStringSidW((*user.as_ptr().cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let name = narrow(slice::from_raw_parts(text, libc::wcslen(text)));
        LocalFree(text.cast());
        Ok(wide(&[b"D:P(A;;GA;;;", &name[..], b")"].concat()))
    }
}

/// What a socket would say.
fn name_in_use() -> io::Error {
    super::errno::set(libc::EADDRINUSE);
    super::errno::last_error()
}

/// One more server's end of the pipe.
pub(super) fn create(path: &Path, is_first: bool) -> io::Result<OwnedHandle> {
    let (name, access) = (wide(pipe_path(path).as_os_str().as_encoded_bytes()), access_for_own_user()?);
    let mode = PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | if is_first { FILE_FLAG_FIRST_PIPE_INSTANCE } else { 0 };
    let mut security = SECURITY_ATTRIBUTES { nLength: size_of::<SECURITY_ATTRIBUTES>() as u32, ..Default::default() };
    // SAFETY: both texts end in a zero, and the descriptor is freed once it has been used.
    let pipe = unsafe {
        let (access, descriptor) = (access.as_ptr(), &mut security.lpSecurityDescriptor);
        check(ConvertStringSecurityDescriptorToSecurityDescriptorW(access, SDDL_REVISION_1, descriptor, &mut 0))?;
        let (kind, most) = (PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES);
        let pipe = own(CreateNamedPipeW(name.as_ptr(), mode, kind, most, BUFFER_SIZE, BUFFER_SIZE, 0, &security));
        LocalFree(security.lpSecurityDescriptor);
        pipe
    };
    pipe.map_err(|it| if is_one_of(&it, &[ERROR_ACCESS_DENIED]) { name_in_use() } else { it })
}

/// A named pipe that takes connections only from the user of this process, on this machine.
pub struct PrivateListener {
    path: PathBuf,
    /// The end that the next client gets. While there is one, nobody else can take the name.
    waiting: Mutex<Option<OwnedHandle>>,
    closed: Event,
}

impl PrivateListener {
    /// Fails if a pipe has the name.
    pub fn bind(path: &Path) -> io::Result<PrivateListener> {
        // Wine lets a second server have a name.
        let name = wide(pipe_path(path).as_os_str().as_encoded_bytes());
        // SAFETY: the name ends in a zero.
        if unsafe { WaitNamedPipeW(name.as_ptr(), 1) } != 0 {
            return Err(name_in_use());
        }
        Ok(PrivateListener { path: path.into(), waiting: Mutex::new(Some(create(path, true)?)), closed: Event::new()? })
    }

    /// Waits for a connection from this user. Fails once the listener has been closed.
    pub fn accept(&self) -> io::Result<Connection> {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        let pipe = waiting.as_mut().ok_or(ErrorKind::NotConnected)?;
        // SAFETY: the handle is open, and the record outlasts the operation.
        match complete(pipe, &self.closed, INFINITE, |pipe, operation| unsafe { ConnectNamedPipe(pipe, operation) }) {
            // A client may have come first, and even have left.
            Err(error) if !is_one_of(&error, &[ERROR_PIPE_CONNECTED, ERROR_NO_DATA]) => Err(error),
            _ => Connection::new(mem::replace(pipe, create(&self.path, false)?)),
        }
    }

    /// Gives up the name, and wakes a thread that waits in [`PrivateListener::accept`].
    pub fn close(&self) {
        self.closed.set();
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}
