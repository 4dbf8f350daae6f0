//! Loading chunks from strings, readers and files, with failures returned instead of raised.

use crate::buffer::Buffer;
use crate::console;
use crate::scratch::with_buffer;
use crate::system::{Errno, open_to_read};
use perilune_bytecode::before_nul;
use perilune_bytecode::puc::SIGNATURE;
use perilune_compiler::{CompileError, compile_watched, skip_file_prefix};
use perilune_os::platform::HAS_TEXT_MODE;
use perilune_vm::call::Handler;
use perilune_vm::{Closure, Failure, Held, Result, Status, Value, Vm};
use std::io::{self, Read};

/// Allows both binary and text chunks.
pub const ANY_MODE: &[u8] = b"bt";

/// Why a file gave no function. The message is not rooted.
#[derive(Clone, Copy, Debug)]
pub enum FileError {
    /// `LUA_ERRFILE`.
    Unreadable(Value),
    Rejected(Failure),
}

impl FileError {
    pub fn message(self) -> Value {
        match self {
            FileError::Unreadable(value) | FileError::Rejected(Failure { value, .. }) => value,
        }
    }
}

/// `luaL_loadbufferx`, which is a safepoint. The function is not rooted.
pub fn load_bytes(vm: &mut Vm, chunk: &[u8], name: &[u8], mode: &[u8]) -> Result<Closure, Failure> {
    vm.protect_with(Handler::Inherited, 0, |vm| {
        vm.retrying([], |vm| vm.load(chunk, before_nul(name), before_nul(mode)))
    })
}

/// `luaL_loadfilex`: loads a file, or standard input. This is a safepoint. The function is not rooted.
pub fn load_file(vm: &mut Vm, path: Option<&[u8]>, mode: &[u8]) -> Result<Closure, FileError> {
    let path = path.map(before_nul);
    with_buffer(vm, |vm, contents| {
        let outcome = match path.map(|path| open_to_read(vm, path)) {
            None => read_chunk(vm, console::Input, 0, contents),
            Some(Err(raised)) => Err(raised),
            Some(Ok(Err(errno))) => Ok(Err(("open", errno))),
            Some(Ok(Ok(file))) => {
                let size = file.size();
                read_chunk(vm, file, size, contents)
            }
        };
        let message = match outcome {
            Ok(Ok(())) => {
                let name = path.map_or(b"=stdin".to_vec(), |path| [b"@", path].concat());
                let chunk = skip_file_prefix(contents.bytes().unwrap_or_default());
                let text = path.and_then(|_| as_text_mode_reads(chunk));
                return load_bytes(vm, text.as_deref().unwrap_or(chunk), &name, mode).map_err(FileError::Rejected);
            }
            Ok(Err((action, errno))) => {
                let parts = [b"cannot ", action.as_bytes(), b" ", path.unwrap_or(b"stdin"), b": ", &errno.message()];
                let has_cause = action != "read" || vm.dialect().read_errors_give_cause;
                vm.retrying([], |vm| vm.new_joined_string(if has_cause { &parts } else { &parts[..4] }))
            }
            Err(raised) => Err(raised),
        };
        Err(message.map_or_else(
            |raised| FileError::Rejected(vm.take_error(raised)),
            |text| FileError::Unreadable(text.into()),
        ))
    })
}

/// What Lua gets of a source file, if that is not the same program. A plain CRLF is one line break either way.
fn as_text_mode_reads(chunk: &[u8]) -> Option<Vec<u8>> {
    if !HAS_TEXT_MODE || chunk.first() == SIGNATURE.first() {
        return None;
    }
    let text = &chunk[..memchr::memchr(0x1A, chunk).unwrap_or(chunk.len())];
    let is_kept = |&index: &usize| !text[index..].starts_with(b"\r\n");
    let differs = text.len() < chunk.len() || memchr::memmem::find(text, b"\r\r\n").is_some();
    differs.then(|| (0..text.len()).filter(is_kept).map(|index| text[index]).collect())
}

/// The system's words for an error, without the number that Rust adds.
pub fn system_message(error: &io::Error) -> Vec<u8> {
    perilune_os::errno::of(error).map_or_else(|| error.to_string().into_bytes(), |number| Errno(number).message())
}

/// What could not be done with a file, and why.
type Unreadable = (&'static str, Errno);

fn read_chunk(
    vm: &mut Vm,
    mut source: impl Read,
    expected_size: usize,
    contents: &mut Buffer,
) -> Result<Result<(), Unreadable>> {
    let mut trials = Trials::expecting(expected_size);
    let mut block = [0; 16 * 1024];
    loop {
        match source.read(&mut block) {
            Err(error) => return Ok(Err(("read", error.into()))),
            Ok(0) => return Ok(Ok(())),
            Ok(count) => contents.append(vm, &block[..count])?,
        }
        if trials.is_hopeless(vm, contents.bytes().unwrap_or_default()) {
            return Ok(Ok(()));
        }
    }
}

/// `lua_load`: reads the pieces that `next` gives, up to an empty one. It may call Lua. The function is not rooted.
pub fn load_pieces(
    vm: &mut Vm,
    name: &[u8],
    mode: &[u8],
    next: impl FnMut(&mut Vm) -> Result<Held<[u8]>>,
) -> Result<Closure, Failure> {
    vm.protect_with(Handler::Inherited, 0, |vm| vm.load_pieces(before_nul(name), before_nul(mode), next))
}

/// A whole chunk compiles fastest, but a device may never end, and 5.4.8 stops reading at the first error. So a long
/// file is tried now and then as it is read.
struct Trials {
    next_trial: usize,
    last_error: Option<Vec<u8>>,
}

impl Trials {
    const FIRST_TRIAL: usize = 256 * 1024;

    fn expecting(size: usize) -> Trials {
        Trials { next_trial: size.clamp(Self::FIRST_TRIAL, 1 << 28) + 1, last_error: None }
    }

    /// An error that more text has not changed, and that is not about the end, is there to stay.
    fn is_hopeless(&mut self, vm: &Vm, bytes: &[u8]) -> bool {
        if bytes.len() < self.next_trial {
            return false;
        }
        self.next_trial = bytes.len() * 4;
        let chunk = skip_file_prefix(bytes);
        // A cut inside a token could make the same false error twice.
        let whole_tokens = memchr::memrchr3(b'\n', b' ', 0, chunk).map_or(chunk, |end| &chunk[..=end]);
        let error = (chunk.first() != SIGNATURE.first() && vm.has_room_for(chunk.len() * 4))
            .then(|| compile_watched(*vm.dialect(), whole_tokens, b"=", 100, &mut |size| vm.has_room_for(size)).err())
            .flatten();
        let error = match error {
            Some(CompileError::Syntax(message)) if !is_incomplete(&message) => Some(message),
            _ => None,
        };
        std::mem::replace(&mut self.last_error, error).is_some_and(|last| Some(last) == self.last_error)
    }
}

/// Whether more text could mend the syntax error with this message.
pub fn is_incomplete(message: &[u8]) -> bool {
    message.ends_with(b"<eof>") || message.ends_with(b"near '<eof>'")
}

/// Passes on a failure that no script may catch, and gives the message of any other.
pub fn catchable(vm: &mut Vm, failure: Failure) -> Result<Value> {
    if failure.status == Status::Abort { Err(vm.raise_failure(failure)) } else { Ok(failure.value) }
}
