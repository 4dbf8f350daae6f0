//! Loading chunks from strings, readers and files, with failures returned instead of raised.

use crate::console;
use crate::system::Errno;
use perilune_bytecode::{SIGNATURE, before_nul};
use perilune_compiler::{CompileError, compile_in, skip_file_prefix};
use perilune_os::OsStrExt;
use perilune_vm::call::Handler;
use perilune_vm::{Closure, Failure, Result, Status, Value, Vm};
use std::ffi::OsStr;
use std::fs::File;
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

/// `luaL_loadbufferx`. The function is not rooted.
pub fn load_bytes(vm: &mut Vm, chunk: &[u8], name: &[u8], mode: &[u8]) -> Result<Closure, Failure> {
    vm.protect_with(Handler::Inherited, 0, |vm| vm.load(chunk, before_nul(name), before_nul(mode)))
}

/// `luaL_loadfilex`: loads a file, or standard input. The function is not rooted.
pub fn load_file(vm: &mut Vm, path: Option<&[u8]>, mode: &[u8]) -> Result<Closure, FileError> {
    let path = path.map(before_nul);
    let name = path.map_or(b"=stdin".to_vec(), |path| [b"@", path].concat());
    let contents = match path {
        None => read_chunk(vm, console::Input, 0).map_err(|error| ("read", error)),
        Some(path) => File::open(OsStr::from_bytes(path)).map_err(|error| ("open", error)).and_then(|file| {
            let size = file.metadata().map_or(0, |metadata| metadata.len());
            read_chunk(vm, file, size as usize).map_err(|error| ("read", error))
        }),
    };
    let raised = match contents {
        Ok(contents) => return load_bytes(vm, skip_file_prefix(&contents), &name, mode).map_err(FileError::Rejected),
        Err((_, error)) if error.kind() == io::ErrorKind::OutOfMemory => vm.memory_error(),
        Err((action, error)) => {
            let reason = system_message(&error);
            match vm.new_string(&[b"cannot ", action.as_bytes(), b" ", &name[1..], b": ", &reason].concat()) {
                Ok(message) => return Err(FileError::Unreadable(message.into())),
                Err(raised) => raised,
            }
        }
    };
    Err(FileError::Rejected(vm.take_error(raised)))
}

/// The system's words for an error, without the number that Rust adds.
pub fn system_message(error: &io::Error) -> Vec<u8> {
    error.raw_os_error().map_or_else(|| error.to_string().into_bytes(), |number| Errno(number).message())
}

fn read_chunk(vm: &Vm, mut source: impl Read, expected_size: usize) -> io::Result<Vec<u8>> {
    let mut pieces = Pieces::expecting(expected_size);
    let mut block = [0; 16 * 1024];
    loop {
        match source.read(&mut block)? {
            0 => return Ok(pieces.bytes),
            count if !pieces.push(vm, &block[..count]) => return Err(io::ErrorKind::OutOfMemory.into()),
            _ if pieces.is_hopeless(vm) => return Ok(pieces.bytes),
            _ => {}
        }
    }
}

/// `lua_load`: reads the pieces that `next` gives, up to an empty one. It may call Lua. The function is not rooted.
pub fn load_pieces<'a>(
    vm: &mut Vm,
    name: &[u8],
    mode: &[u8],
    next: impl FnMut(&mut Vm) -> Result<&'a [u8]>,
) -> Result<Closure, Failure> {
    vm.protect_with(Handler::Inherited, 0, |vm| vm.load_pieces(before_nul(name), before_nul(mode), next))
}

/// A file being gathered. A whole chunk compiles fastest, but a device may never end, and 5.4.8 stops reading at
/// the first error. So a long one is tried now and then.
struct Pieces {
    bytes: Vec<u8>,
    next_trial: usize,
    last_error: Option<Vec<u8>>,
}

impl Pieces {
    const FIRST_TRIAL: usize = 256 * 1024;

    fn expecting(size: usize) -> Pieces {
        Pieces { bytes: Vec::new(), next_trial: size.clamp(Self::FIRST_TRIAL, 1 << 28) + 1, last_error: None }
    }

    fn push(&mut self, vm: &Vm, piece: &[u8]) -> bool {
        let fits = vm.has_room_for(self.bytes.len() + piece.len()) && self.bytes.try_reserve(piece.len()).is_ok();
        if fits {
            self.bytes.extend_from_slice(piece);
        }
        fits
    }

    /// An error that more text has not changed, and that is not about the end, is there to stay.
    fn is_hopeless(&mut self, vm: &Vm) -> bool {
        if self.bytes.len() < self.next_trial {
            return false;
        }
        self.next_trial = self.bytes.len() * 4;
        let chunk = skip_file_prefix(&self.bytes);
        // A cut inside a token could make the same false error twice.
        let whole_tokens = memchr::memrchr3(b'\n', b' ', 0, chunk).map_or(chunk, |end| &chunk[..=end]);
        let error = (chunk.first() != SIGNATURE.first())
            .then(|| compile_in(vm.dialect(), whole_tokens, b"=", 100).err())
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
    message.ends_with(b"<eof>")
}

/// Passes on a failure that no script may catch, and gives the message of any other.
pub fn catchable(vm: &mut Vm, failure: Failure) -> Result<Value> {
    if failure.status == Status::Abort { Err(vm.raise_failure(failure)) } else { Ok(failure.value) }
}
