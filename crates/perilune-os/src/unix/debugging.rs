//! What a debugger needs: a private socket, a child whose streams are apart from the protocol, and Ctrl-C as a pause.

use crate::debugging::{Ending, Side};
use std::ffi::c_int;
use std::fs::{self, File, Permissions};
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{mem, ptr};

pub use std::os::unix::net::UnixStream as Connection;

fn check(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn own_user() -> libc::uid_t {
    // SAFETY: the call takes nothing and cannot fail.
    unsafe { libc::geteuid() }
}

/// A Unix socket that takes connections only from the user of this process.
pub struct PrivateListener {
    listener: std::os::unix::net::UnixListener,
    path: PathBuf,
    /// Of the file, which is removed only if it is still ours.
    inode: u64,
    is_closed: AtomicBool,
}

impl PrivateListener {
    /// Takes the place of a socket of this user's on which nothing listens, and of no other file.
    pub fn bind(path: &Path) -> io::Result<PrivateListener> {
        let absolute = std::path::absolute(path)?;
        let is_own_socket =
            fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket() && file.uid() == own_user());
        if is_own_socket && Connection::connect(path).is_err_and(|it| it.kind() == io::ErrorKind::ConnectionRefused) {
            fs::remove_file(path)?;
        }
        let listener = std::os::unix::net::UnixListener::bind(path)?;
        // Whoever connects before this is turned away by `accept`.
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
        Ok(PrivateListener {
            listener,
            path: absolute,
            inode: fs::symlink_metadata(path)?.ino(),
            is_closed: false.into(),
        })
    }

    /// Waits for a connection from this user. Fails once the listener has been closed.
    pub fn accept(&self) -> io::Result<Connection> {
        loop {
            let (connection, _) = self.listener.accept()?;
            if self.is_closed.load(Ordering::SeqCst) {
                return Err(io::ErrorKind::NotConnected.into());
            } else if peer_user(&connection).is_ok_and(|user| user == own_user()) {
                return Ok(connection);
            }
        }
    }

    /// Removes the file, and wakes a thread that waits in [`PrivateListener::accept`].
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::SeqCst);
        if fs::symlink_metadata(&self.path).is_ok_and(|file| file.ino() == self.inode) {
            // There only a connection wakes it.
            if cfg!(target_os = "macos") {
                let _ = Connection::connect(&self.path);
            }
            let _ = fs::remove_file(&self.path);
        }
        // SAFETY: the descriptor is open.
        unsafe { libc::shutdown(self.listener.as_raw_fd(), libc::SHUT_RDWR) };
    }
}

#[cfg(target_os = "macos")]
fn peer_user(connection: &Connection) -> io::Result<libc::uid_t> {
    let (mut user, mut group) = (0, 0);
    // SAFETY: the call writes only to the locals.
    check(unsafe { libc::getpeereid(connection.as_raw_fd(), &mut user, &mut group) }).map(|_| user)
}

#[cfg(target_os = "linux")]
fn peer_user(connection: &Connection) -> io::Result<libc::uid_t> {
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as libc::socklen_t);
    let (descriptor, answer) = (connection.as_raw_fd(), ptr::from_mut(&mut peer).cast());
    // SAFETY: the answer has the size that is given.
    check(unsafe { libc::getsockopt(descriptor, libc::SOL_SOCKET, libc::SO_PEERCRED, answer, &mut size) })?;
    Ok(peer.uid)
}

/// A process that leads its own group.
pub struct Child(libc::pid_t);

/// Forks. The child dies with its parent.
///
/// # Safety
/// The process has no other thread.
pub unsafe fn split() -> io::Result<Side> {
    let ((near, far), (output, errors)) = (Connection::pair()?, (io::pipe()?, io::pipe()?));
    // SAFETY: the caller's promise. The other calls take only numbers, and a stream that has not been used yet.
    unsafe {
        let child = check(libc::fork())?;
        if child != 0 {
            libc::setpgid(child, child);
            libc::signal(libc::SIGPIPE, libc::SIG_IGN);
            return Ok(Side::Parent { child: Child(child), connection: near, output: [output.0, errors.0] });
        }
        libc::setpgid(0, 0);
        die_with_parent()?;
        check(libc::dup2(output.1.as_raw_fd(), libc::STDOUT_FILENO))?;
        check(libc::dup2(errors.1.as_raw_fd(), libc::STDERR_FILENO))?;
        libc::setvbuf(crate::files::stdout, ptr::null_mut(), libc::_IOLBF, 0);
    }
    set_standard_input(&File::open("/dev/null")?)?;
    Ok(Side::Child(far))
}

#[cfg(target_os = "linux")]
fn die_with_parent() -> io::Result<()> {
    // SAFETY: the call takes only numbers.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    Ok(())
}

/// An orphan gets another parent.
#[cfg(target_os = "macos")]
fn die_with_parent() -> io::Result<()> {
    let parent = std::os::unix::process::parent_id();
    crate::signal::spawn_without_signals("perilune-orphan", move || {
        while std::os::unix::process::parent_id() == parent {
            std::thread::sleep(Duration::from_millis(250));
        }
        crate::process::fail_at_once()
    })
}

/// Has standard input come from `file`.
pub fn set_standard_input(file: &File) -> io::Result<()> {
    // SAFETY: the call takes only numbers.
    check(unsafe { libc::dup2(file.as_raw_fd(), libc::STDIN_FILENO) }).map(drop)
}

impl Child {
    /// Kills it, and the programs that it has started. It must not have been seen to end.
    pub fn kill(&self) {
        // SAFETY: the call takes only numbers.
        unsafe { libc::kill(-self.0, libc::SIGKILL) };
    }

    /// How it has ended, if it has. This tells only once.
    pub fn ending(&self) -> Option<Ending> {
        let mut status = 0;
        // SAFETY: the call writes only to the local.
        match unsafe { libc::waitpid(self.0, &mut status, libc::WNOHANG) } {
            0 => None,
            _ if libc::WIFSIGNALED(status) => Some(Ending::Killed(libc::WTERMSIG(status))),
            _ => Some(Ending::Exited(libc::WEXITSTATUS(status))),
        }
    }
}

/// Waits until one of the sources can be read without blocking, or for `timeout`. Tells which can.
pub fn wait_readable<const N: usize>(sources: [Option<&PipeReader>; N], timeout: Duration) -> [bool; N] {
    let watch = |source: Option<&PipeReader>| libc::pollfd {
        fd: source.map_or(-1, |source| source.as_raw_fd()),
        events: libc::POLLIN,
        revents: 0,
    };
    let mut watched = sources.map(watch);
    // SAFETY: the array has this length.
    unsafe { libc::poll(watched.as_mut_ptr(), N as libc::nfds_t, timeout.as_millis() as c_int) };
    watched.map(|source| source.revents != 0)
}

/// How many bytes wait in a pipe.
pub fn bytes_waiting(pipe: &impl AsFd) -> usize {
    let mut count: c_int = 0;
    // SAFETY: the call writes only to the local.
    unsafe { libc::ioctl(pipe.as_fd().as_raw_fd(), libc::FIONREAD, &mut count) };
    count as usize
}

/// Has the next Ctrl-C call `handler`, and the one after it end the process. A blocked read goes on.
///
/// # Safety
/// The handler does only what a signal handler may.
pub unsafe fn pause_on_next_interrupt(handler: extern "C" fn(c_int)) {
    let (sa_sigaction, sa_flags) = (handler as libc::sighandler_t, libc::SA_RESETHAND | libc::SA_RESTART);
    // SAFETY: zeroes are an action with an empty mask, and the caller answers for the handler.
    unsafe {
        let action = libc::sigaction { sa_sigaction, sa_flags, ..mem::zeroed() };
        libc::sigaction(libc::SIGINT, &action, ptr::null_mut());
    }
}
