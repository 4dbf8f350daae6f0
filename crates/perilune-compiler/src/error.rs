//! Why a chunk does not compile.

use perilune_bytecode::dialect::Wording;
use perilune_bytecode::{before_nul, chunk_id};

use crate::lexer::Lexer;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CompileError {
    /// The whole message, with its position. Lua's status for it is `LUA_ERRSYNTAX`.
    Syntax(Vec<u8>),
    /// Nested too deeply. Lua raises "C stack overflow" as a runtime error, so a message handler sees it.
    TooDeep,
    /// One of a function's tables is full, as in "too many functions (limit is 131071)". Lua raises this message
    /// as a runtime error, like `TooDeep`.
    TooMany(Vec<u8>),
    /// The [`Watch`](crate::Watch) asked to stop.
    Stopped,
}

impl CompileError {
    pub fn into_message(self) -> Vec<u8> {
        match self {
            Self::Syntax(message) | Self::TooMany(message) => message,
            Self::TooDeep => b"C stack overflow".to_vec(),
            Self::Stopped => b"compilation stopped".to_vec(),
        }
    }
}

pub(crate) type Result<T = ()> = std::result::Result<T, Fault>;

/// An error that has no position yet. Nothing more is read once one is raised, so the lexer can supply the
/// position at the end. It is boxed to keep the frames of the recursive descent small.
pub(crate) struct Fault(Box<Cause>);

enum Cause {
    NearToken(String),
    NearText(String, Vec<u8>),
    Plain(String),
    Semantic(String),
    OnLine(u32, String),
    /// In each wording.
    Worded(Fault, Fault),
    Final(CompileError),
}

impl Fault {
    /// An error that quotes the current token.
    #[cold]
    pub fn near_token(message: impl Into<String>) -> Self {
        Self(Box::new(Cause::NearToken(message.into())))
    }

    /// An error that quotes part of a malformed token.
    #[cold]
    pub fn near_text(message: &str, text: &[u8]) -> Self {
        Self(Box::new(Cause::NearText(message.into(), quote(text))))
    }

    /// An error that quotes nothing.
    #[cold]
    pub fn plain(message: impl Into<String>) -> Self {
        Self(Box::new(Cause::Plain(message.into())))
    }

    /// An error in the meaning of what has been read.
    #[cold]
    pub fn semantic(message: impl Into<String>) -> Self {
        Self(Box::new(Cause::Semantic(message.into())))
    }

    /// The function that starts on `line` has too many of something.
    #[cold]
    pub fn over_limit(line: u32, what: &str, limit: usize) -> Self {
        let function = if line == 0 { "main function".into() } else { format!("function at line {line}") };
        Self::near_token(format!("too many {what} (limit is {limit}) in {function}"))
            .or_tersely(Self::plain(format!("{function} has more than {limit} {what}")))
    }

    /// An error that quotes nothing, about an earlier line.
    #[cold]
    pub fn on_line(line: u32, message: impl Into<String>) -> Self {
        Self(Box::new(Cause::OnLine(line, message.into())))
    }

    /// This error, or `terse` in a dialect that words them so.
    #[cold]
    #[must_use]
    pub fn or_tersely(self, terse: Fault) -> Self {
        Self(Box::new(Cause::Worded(self, terse)))
    }

    #[cold]
    pub fn too_deep() -> Self {
        Self(Box::new(Cause::Final(CompileError::TooDeep))).or_tersely(Self::plain("chunk has too many syntax levels"))
    }

    #[cold]
    pub fn stopped() -> Self {
        Self(Box::new(Cause::Final(CompileError::Stopped)))
    }

    #[cold]
    pub fn too_many(what: &str, limit: usize) -> Self {
        Self(Box::new(Cause::Final(CompileError::TooMany(format!("too many {what} (limit is {limit})").into()))))
    }

    /// `last_line` is that of the last token consumed.
    pub fn locate(self, chunk_name: &[u8], lexer: &Lexer, last_line: u32) -> CompileError {
        let mut line = lexer.line();
        let (message, near) = match *self.0 {
            Cause::Worded(detailed, terse) => {
                let fault = if lexer.dialect.syntax_errors == Wording::Terse { terse } else { detailed };
                return fault.locate(chunk_name, lexer, last_line);
            }
            Cause::OnLine(earlier, message) => {
                line = earlier;
                (message, None)
            }
            Cause::NearToken(message) => (message, lexer.describe_token()),
            Cause::NearText(message, text) => (message, Some(text)),
            Cause::Semantic(message) if lexer.dialect.semantic_errors_come_early => {
                line = last_line;
                (message, None)
            }
            Cause::Plain(message) | Cause::Semantic(message) => (message, None),
            Cause::Final(error) => return error,
        };
        let mut text = chunk_id(chunk_name, lexer.dialect.source_names);
        text.extend(format!(":{line}: {message}").bytes());
        if let Some(near) = near {
            text.extend(b" near ");
            text.extend(near);
        }
        CompileError::Syntax(text)
    }
}

pub(crate) fn quote(text: &[u8]) -> Vec<u8> {
    [b"'", before_nul(text), b"'"].concat()
}
