//! Tracebacks, and the names that they give functions.

use super::{Frame, FunctionInfo};
use crate::interrupt::Reason;
use crate::{Thread, Value, Vm};
use perilune_bytecode::before_nul;
use perilune_bytecode::dialect::TracebackStyle;
use std::cell::Cell;

/// Beyond this many bytes, a traceback ends where memory does.
const LONG_TRACEBACK: usize = 1 << 20;
/// The entries among which a function's name is looked for, even while the host waits.
const SURE_SEARCH: usize = 1 << 14;

impl Vm {
    /// "stack traceback:" and the frames of `thread` from `level` on.
    pub fn traceback(&mut self, thread: Thread, level: usize) -> Vec<u8> {
        let mut text = b"stack traceback:".to_vec();
        let (count, style) = (self.levels(thread).count().saturating_sub(level), self.dialect.traceback_style);
        // A long one shows so many levels at its start and at its end.
        let (first, last) = match style {
            TracebackStyle::WithKinds | TracebackStyle::WithKindsFirst => (10, 11),
            TracebackStyle::WithNames => (12usize.saturating_sub(level), 10),
        };
        let hidden = if count > first + last + 1 { first..count - last } else { 0..0 };
        for (index, frame) in self.levels(thread).skip(level).enumerate() {
            // Each frame may quote a name as long as the script likes.
            if text.len() > LONG_TRACEBACK && !self.has_room_for(text.len() * 2) {
                text.extend(b"\n\t...");
                break;
            }
            if !hidden.contains(&index) {
                self.describe_frame(frame, &mut text);
            } else if index == hidden.start {
                text.extend(b"\n\t...");
                if !matches!(style, TracebackStyle::WithNames) {
                    // 5.4.8 reports one level fewer than it leaves out.
                    text.extend(format!("\t(skipping {} levels)", hidden.len() - 1).bytes());
                }
            }
        }
        text
    }

    fn describe_frame(&mut self, frame: Frame, text: &mut Vec<u8>) {
        let info = FunctionInfo::of(frame.function());
        let (source, called) = (self.chunk_id(&info.source), self.name_of_call(frame));
        let line = frame.line().filter(|&line| line > 0).map_or(String::new(), |line| format!(":{line}"));
        let is_operator_of_c_data = || {
            called.as_ref().is_some_and(|called| called.kind == "metamethod")
                && (1..=2).filter_map(|it| frame.local(it, self.dialect.messages)).any(|it| it.1.get().is_c_data())
        };
        let known_as = match self.dialect.traceback_style {
            TracebackStyle::WithNames if info.what == "C" && is_operator_of_c_data() => return,
            TracebackStyle::WithKindsFirst if called.is_some() || info.what == "main" => None,
            TracebackStyle::WithKinds | TracebackStyle::WithKindsFirst => self.global_name(frame.function()),
            TracebackStyle::WithNames if called.is_none() && info.what == "C" => {
                let label = self.builtin_number(frame.function()).map_or("C".into(), |it| format!("builtin#{it}"));
                let address = self.address_text(frame.function().to_pointer() as usize);
                return text.extend(format!("\n\t[{label}]: at {address}").bytes());
            }
            TracebackStyle::WithNames => called.as_ref().map(|called| called.name.clone()),
        };
        let name = match (known_as, called) {
            (Some(name), _) => [b"function '", &name[..], b"'"].concat(),
            (_, Some(name)) => [name.kind.as_bytes(), b" '", &name.name, b"'"].concat(),
            _ if info.what == "main" => b"main chunk".to_vec(),
            _ if info.what == "C" => b"?".to_vec(),
            _ => [b"function <", &source[..], format!(":{}>", info.line_defined).as_bytes()].concat(),
        };
        text.extend([b"\n\t", &source[..], line.as_bytes(), b": in ", &name].concat());
        if frame.is_tail_call() && !self.dialect.tail_calls_are_invisible {
            text.extend(b"\n\t(...tail calls...)");
        }
    }

    /// "module.name", if a loaded module is or holds the function.
    pub fn global_name(&mut self, function: Value) -> Option<Vec<u8>> {
        let loaded = self.raw_get_field(self.registry(), "_LOADED").ok()?.as_table()?;
        let named = |(key, value): (Value, Value)| Some((key.as_string()?, value));
        let is_it = |value: Value| value.payload() == function.payload() && value.tag() == function.tag();
        // Modules may share one large table any number of times, and a name is not worth missing a deadline for.
        let examined = Cell::new(0);
        let may_go_on = |_: &(Value, Value)| {
            examined.replace(examined.get() + 1) < SURE_SEARCH || !self.interrupts.is_pending(Reason::Host)
        };
        let name = loaded.entries().take_while(may_go_on).filter_map(named).find_map(|(module_name, module)| {
            let module_name = before_nul(module_name.bytes());
            if is_it(module) {
                return Some(module_name.to_vec());
            }
            let module = module.as_table()?;
            examined.update(|count| count + module.hash_part().size() + module.shape().field_count());
            Some([module_name, b".", before_nul(module.name_of(function)?.bytes())].concat())
        })?;
        Some(name.strip_prefix(b"_G.").unwrap_or(&name).to_vec())
    }
}
