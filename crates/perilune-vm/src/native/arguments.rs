//! A native's arguments, counted from 1, checked with the standard messages.

use crate::{Held, Native, Raised, Result, Str, Table, Tag, Thread, Type, Value, Vm};
use perilune_bytecode::before_nul;
use perilune_bytecode::dialect::{TracebackStyle, Wording};
use perilune_bytecode::number::Number;

impl Vm {
    /// The native that is running.
    #[inline]
    pub fn current_native(&self) -> Native {
        (self.thread.base() - 1).get().as_native().expect("the current frame is a native one")
    }

    /// The value at `position` in the current frame, or nil.
    #[inline]
    pub fn argument(&self, position: usize) -> Value {
        self.given(position).unwrap_or(Value::NIL)
    }

    #[inline]
    fn given(&self, position: usize) -> Option<Value> {
        (1..=self.height()).contains(&position).then(|| (self.thread.base() + (position - 1)).get())
    }

    /// Pushes a native's only result.
    #[inline]
    pub fn give(&mut self, value: impl Into<Value>) -> Result<usize> {
        let value = value.into();
        if !self.thread.reaches(self.thread.top() + 1) {
            self.make_room_for_result(value)?;
        }
        self.push_reserved(value);
        Ok(1)
    }

    /// The native has done its work, so this is a safepoint.
    #[cold]
    #[inline(never)]
    fn make_room_for_result(&mut self, result: Value) -> Result<()> {
        self.retrying([result], |vm| vm.reserve(1))
    }

    #[inline]
    pub fn give_string(&mut self, bytes: impl AsRef<[u8]>) -> Result<usize> {
        let string = self.new_string(bytes.as_ref())?;
        self.give(string)
    }

    /// "bad argument #n to 'name' (`complaint`)".
    #[cold]
    pub fn argument_error(&mut self, position: usize, complaint: impl AsRef<[u8]>) -> Raised {
        self.argument_error_of_parts(position, &[complaint.as_ref()])
    }

    /// [`Vm::argument_error`], for a `__call` that numbers its arguments in the same way in every dialect.
    #[cold]
    pub fn numbered_argument_error(&mut self, number: usize, complaint: impl AsRef<[u8]>) -> Raised {
        let added = self.thread.frames().next().map_or(0, |frame| self.added_arguments(frame));
        self.argument_error(number + added, complaint)
    }

    /// [`Vm::argument_error`], for a complaint that quotes what may be a long string.
    #[cold]
    pub fn argument_error_of_parts(&mut self, position: usize, complaint: &[&[u8]]) -> Raised {
        let opening = self.argument_error_opening(position);
        let complaint = complaint.iter().map(|part| before_nul(part));
        self.error_of_parts(&[&opening[..], b" ("].into_iter().chain(complaint).chain([&b")"[..]]).collect::<Vec<_>>())
    }

    fn argument_error_opening(&mut self, position: usize) -> Vec<u8> {
        let Some(frame) = self.thread.frames().next() else {
            return format!("bad argument #{position}").into_bytes();
        };
        let name = self.name_of_call(frame);
        let (added, is_method) = (self.added_arguments(frame), name.as_ref().is_some_and(|name| name.kind == "method"));
        let name = match self.dialect.traceback_style {
            TracebackStyle::WithNames => name.map(|name| name.name),
            _ => name.map(|name| name.name).or_else(|| self.global_name(frame.function())),
        };
        let name = name.unwrap_or(b"?".to_vec());
        let opening = match position as i64 - added as i64 - i64::from(is_method) {
            // C code may give an index from the top.
            _ if self.dialect.counts_call_metamethods && position as i64 <= added as i64 => {
                format!("bad extra argument #{} to '", position as i64)
            }
            0 => return [b"calling '", &name[..], b"' on bad self"].concat(),
            own => format!("bad argument #{own} to '"),
        };
        [opening.as_bytes(), &name, b"'"].concat()
    }

    /// "bad argument #n to 'name' (`expected` expected, got nil)".
    #[cold]
    pub fn type_error(&mut self, position: usize, expected: impl AsRef<[u8]>) -> Raised {
        let found = match self.given(position) {
            Some(value) => self.argument_type_name(value),
            None => Held::text("no value"),
        };
        self.argument_error_of_parts(position, &[expected.as_ref(), b" expected, got ", &found])
    }

    /// [`Vm::type_error`], which some dialects word only as "`terse` expected".
    #[cold]
    pub fn kind_error(&mut self, position: usize, expected: &str, terse: &str) -> Raised {
        match self.dialect.runtime_errors {
            Wording::Detailed => self.type_error(position, expected),
            Wording::Terse => self.argument_error(position, format!("{terse} expected")),
        }
    }

    /// What an argument error calls a value's type.
    pub fn argument_type_name(&self, value: Value) -> Held<[u8]> {
        match self.declared_type_name(value) {
            Some(name) => name.held_bytes().part(before_nul),
            None if value.tag() == Tag::LightUserdata && self.dialect.metatables_name_types => {
                Held::text("light userdata")
            }
            None => Held::text(value.type_name()),
        }
    }

    #[inline]
    pub fn check_argument(&mut self, position: usize, condition: bool, complaint: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(self.argument_error(position, complaint)) }
    }

    #[inline]
    pub fn check_any(&mut self, position: usize) -> Result<Value> {
        self.given(position).ok_or_else(|| self.argument_error(position, "value expected"))
    }

    #[inline]
    pub fn check_type(&mut self, position: usize, expected: Type) -> Result<Value> {
        let value = self.given(position).filter(|value| value.lua_type() == expected);
        value.ok_or_else(|| self.type_error(position, expected.name()))
    }

    #[inline]
    pub fn check_table(&mut self, position: usize) -> Result<Table> {
        self.argument(position).as_table().ok_or_else(|| self.type_error(position, "table"))
    }

    #[inline]
    pub fn check_thread(&mut self, position: usize) -> Result<Thread> {
        self.argument(position).as_thread().ok_or_else(|| self.kind_error(position, "thread", "coroutine"))
    }

    #[inline]
    pub fn check_number(&mut self, position: usize) -> Result<Number> {
        self.argument(position).as_number().map_or_else(|| self.convert_to_number(position), Ok)
    }

    /// A numeral can be long, and a native may be given any number of them.
    #[inline(never)]
    fn convert_to_number(&mut self, position: usize) -> Result<Number> {
        self.poll_host()?;
        self.to_number(self.argument(position)).ok_or_else(|| self.type_error(position, "number"))
    }

    #[inline]
    pub fn check_float(&mut self, position: usize) -> Result<f64> {
        self.check_number(position).map(Number::to_float)
    }

    #[inline]
    pub fn check_integer(&mut self, position: usize) -> Result<i64> {
        self.argument(position).as_integer().map_or_else(|| self.convert_to_integer(position), Ok)
    }

    fn convert_to_integer(&mut self, position: usize) -> Result<i64> {
        let number = self.check_number(position)?;
        // What is out of range comes out as it does from x86-64's conversion.
        let truncated = || Number::Float(number.to_float().trunc()).to_integer().unwrap_or(i64::MIN);
        let integer = number.to_integer().or_else(|| self.dialect.truncates_integer_arguments.then(truncated));
        integer.ok_or_else(|| self.argument_error(position, "number has no integer representation"))
    }

    /// A number is converted in place, which keeps the string alive.
    #[inline]
    pub fn check_string(&mut self, position: usize) -> Result<Str> {
        self.argument(position).as_string().map_or_else(|| self.convert_to_string(position), Ok)
    }

    /// This is a safepoint, so a native checks its arguments before it makes anything.
    fn convert_to_string(&mut self, position: usize) -> Result<Str> {
        let string = self.retrying([], |vm| vm.coerce_to_string(vm.argument(position)))?;
        string.inspect(|&string| self.replace(position, string)).ok_or_else(|| self.type_error(position, "string"))
    }

    /// Applies `check`, unless the argument is nil or absent.
    #[inline]
    pub fn optional<T>(
        &mut self,
        position: usize,
        check: impl FnOnce(&mut Vm, usize) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.argument(position).is_nil() { Ok(None) } else { check(self, position).map(Some) }
    }

    #[inline]
    pub fn optional_integer(&mut self, position: usize, default: i64) -> Result<i64> {
        Ok(self.optional(position, Vm::check_integer)?.unwrap_or(default))
    }

    /// What goes with the argument's name among `options`.
    pub fn check_option<'a, T: Copy + 'a>(
        &mut self,
        position: usize,
        default: Option<&str>,
        options: impl IntoIterator<Item = &'a (&'a str, T)>,
    ) -> Result<T> {
        let given;
        let name = match default {
            Some(default) if self.argument(position).is_nil() => default.as_bytes(),
            _ => {
                given = self.check_string(position)?;
                before_nul(given.bytes())
            }
        };
        let found = options.into_iter().find(|(option, _)| option.as_bytes() == name).map(|&(_, value)| value);
        found.ok_or_else(|| self.argument_error_of_parts(position, &[b"invalid option '", name, b"'"]))
    }

    /// `#value`, which must be an integer.
    #[inline]
    pub fn integer_length(&mut self, value: Value) -> Result<i64> {
        if let Some(length) = value.plain_length() {
            return Ok(length);
        }
        self.length(value)?.to_integer().ok_or_else(|| self.error("object length is not an integer"))
    }
}
