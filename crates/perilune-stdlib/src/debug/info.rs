//! `debug.getinfo` and `debug.traceback`.

use super::{check_small_integer, frame_at, subject_thread};
use crate::operands::optional_bytes;
use perilune_bytecode::before_nul;
use perilune_vm::debug::{Frame, FunctionInfo};
use perilune_vm::table::Shape;
use perilune_vm::{Result, Table, Value, Vm};
use std::cell::RefCell;

/// In the order in which their fields are stored.
const OPTIONS: &[u8] = b"SlunrtLf";
const MAX_FIELDS: usize = 17;

/// The shape of each kind of report that has been made, by its options and its count of fields.
#[derive(Default)]
struct Shapes(RefCell<Vec<((u8, usize), Shape)>>);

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
    vm.check_argument(first + 1, options.iter().all(|option| OPTIONS.contains(option)), "invalid option")?;
    let mut report = Report { vm, options: 0, names: [""; MAX_FIELDS], values: [Value::NIL; MAX_FIELDS], count: 0 };
    for (bit, &option) in OPTIONS.iter().enumerate().filter(|(_, option)| options.contains(option)) {
        let before = report.count;
        report.add(option, function, frame)?;
        report.options |= u8::from(report.count > before) << bit;
    }
    let table = report.finish()?;
    vm.give(table)
}

struct Report<'a> {
    vm: &'a mut Vm,
    /// A bit for each option that has given a field.
    options: u8,
    names: [&'static str; MAX_FIELDS],
    values: [Value; MAX_FIELDS],
    count: usize,
}

impl Report<'_> {
    fn finish(self) -> Result<Table> {
        let (shapes, kind) = (self.vm.attachment::<Shapes>(), (self.options, self.count));
        let known = shapes.0.borrow().iter().find(|(own, _)| *own == kind).map(|&(_, shape)| shape);
        let shape = match known {
            Some(shape) => shape,
            None => {
                let keys = self.names[..self.count].iter().map(|name| self.vm.new_string(name.as_bytes()));
                let keys = keys.collect::<Result<Vec<_>>>()?;
                let shape = self.vm.shape_of_constructor(keys.into_iter())?;
                shapes.0.borrow_mut().push((kind, self.vm.make_permanent(shape)));
                shape
            }
        };
        self.vm.new_record(shape, &self.values[..self.count])
    }

    fn set(&mut self, field: &'static str, value: impl Into<Value>) -> Result<()> {
        (self.names[self.count], self.values[self.count]) = (field, value.into());
        self.count += 1;
        Ok(())
    }

    fn set_text(&mut self, field: &'static str, text: impl AsRef<[u8]>) -> Result<()> {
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
            b't' => {
                self.set("istailcall", frame.is_some_and(Frame::is_tail_call))?;
                let added = frame.map_or(0, |frame| self.vm.added_arguments(frame));
                if self.vm.dialect().counts_call_metamethods { self.set("extraargs", added as i64) } else { Ok(()) }
            }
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
