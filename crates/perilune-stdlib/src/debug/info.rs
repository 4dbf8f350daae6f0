//! `debug.getinfo` and `debug.traceback`.

use super::{check_small_integer, frame_at, subject_thread};
use crate::operands::optional_bytes;
use perilune_bytecode::before_nul;
use perilune_vm::debug::{Frame, FunctionInfo};
use perilune_vm::{Result, Table, Value, Vm};

/// In the order in which their fields are stored, each with the least number of those.
const OPTIONS: [(u8, usize); 8] =
    [(b'S', 5), (b'l', 1), (b'u', 3), (b'n', 1), (b'r', 2), (b't', 1), (b'L', 0), (b'f', 1)];

pub fn getinfo(vm: &mut Vm) -> Result<usize> {
    let (thread, first) = subject_thread(vm);
    let options = optional_bytes(vm, first + 1, b"flnSrtu")?;
    let options = before_nul(&options);
    vm.check_argument(first + 1, !options.starts_with(b">"), "invalid option '>'")?;
    let (function, frame) = match vm.argument(first) {
        function if function.is_function() => (function, None),
        _ => match check_small_integer(vm, first).map(|level| frame_at(vm, thread, level))? {
            Some(frame) => (frame.function(), Some(frame)),
            None => return vm.give(Value::NIL),
        },
    };
    let is_known = |option: &u8| OPTIONS.iter().any(|(known, _)| known == option);
    vm.check_argument(first + 1, options.iter().all(is_known), "invalid option")?;
    let wanted = OPTIONS.into_iter().filter(|(option, _)| options.contains(option));
    let mut report = Report { table: vm.new_table_sized(0, wanted.clone().map(|(_, fields)| fields).sum())?, vm };
    for (option, _) in wanted {
        report.add(option, function, frame)?;
    }
    let table = report.table;
    vm.give(table)
}

struct Report<'a> {
    vm: &'a mut Vm,
    table: Table,
}

impl Report<'_> {
    fn set(&mut self, field: &str, value: impl Into<Value>) -> Result<()> {
        self.vm.raw_set_field(self.table, field, value)
    }

    fn set_text(&mut self, field: &str, text: impl AsRef<[u8]>) -> Result<()> {
        let text = self.vm.new_string(text.as_ref())?;
        self.set(field, text)
    }

    fn add(&mut self, option: u8, function: Value, frame: Option<Frame>) -> Result<()> {
        match option {
            b'S' => {
                let info = FunctionInfo::of(function);
                self.set_text("source", &*info.source)?;
                self.set_text("short_src", self.vm.chunk_id(&info.source))?;
                self.set("linedefined", info.line_defined)?;
                self.set("lastlinedefined", info.last_line_defined)?;
                self.set_text("what", info.what)
            }
            b'l' => self.set("currentline", frame.and_then(Frame::line).map_or(-1, i64::from)),
            b'u' => {
                let info = FunctionInfo::of(function);
                self.set("nups", info.upvalue_count as i64)?;
                self.set("nparams", i64::from(info.param_count))?;
                self.set("isvararg", info.is_vararg)
            }
            b'n' => match frame.and_then(|frame| self.vm.name_of_call(frame)) {
                Some(name) => {
                    self.set_text("name", before_nul(&name.name))?;
                    self.set_text("namewhat", name.kind)
                }
                None => self.set_text("namewhat", ""),
            },
            b'r' => {
                let (first, count) = frame.map_or((0, 0), Frame::transfer);
                self.set("ftransfer", first as i64)?;
                self.set("ntransfer", count as i64)
            }
            b't' => self.set("istailcall", frame.is_some_and(Frame::is_tail_call)),
            b'L' => {
                let Some(closure) = function.as_closure() else { return Ok(()) };
                let lines = self.vm.new_table()?;
                for line in closure.proto.bytecode.active_lines() {
                    self.vm.raw_set_integer(lines, line.into(), Value::TRUE)?;
                }
                self.set("activelines", lines)
            }
            _ => self.set("func", function),
        }
    }
}

pub fn traceback(vm: &mut Vm) -> Result<usize> {
    let (thread, first) = subject_thread(vm);
    let message = vm.argument(first);
    if !message.is_nil() && !message.is_text() {
        return vm.give(message);
    }
    let level = vm.optional(first + 1, check_small_integer)?.unwrap_or((thread == vm.thread()).into());
    let frames = vm.traceback(thread, level.try_into().unwrap_or(usize::MAX));
    match vm.coerce_to_string(message)? {
        Some(message) => {
            let text = vm.new_joined_string(&[before_nul(message.bytes()), b"\n", &frames])?;
            vm.give(text)
        }
        None => vm.give_string(frames),
    }
}
