//! Tracebacks, and the names that they give functions.

use super::{Frame, FunctionInfo};
use crate::interrupt::Reason;
use crate::{Thread, Value, Vm};
use perilune_bytecode::{before_nul, chunk_id};
use std::cell::Cell;

/// A long traceback shows this many levels at its start and at its end.
const FIRST_LEVELS: usize = 10;
const LAST_LEVELS: usize = 11;
/// Beyond this many bytes, a traceback ends where memory does.
const LONG_TRACEBACK: usize = 1 << 20;
/// The entries among which a function's name is looked for, even while the host waits.
const SURE_SEARCH: usize = 1 << 14;

impl Vm {
    /// "stack traceback:" and the frames of `thread` from `level` on.
    pub fn traceback(&mut self, thread: Thread, level: usize) -> Vec<u8> {
        let mut text = b"stack traceback:".to_vec();
        let count = thread.frames().count().saturating_sub(level);
        let hidden = if count > FIRST_LEVELS + LAST_LEVELS + 1 { FIRST_LEVELS..count - LAST_LEVELS } else { 0..0 };
        for (index, frame) in thread.frames().skip(level).enumerate() {
            // Each frame may quote a name as long as the script likes.
            if text.len() > LONG_TRACEBACK && !self.has_room_for(text.len() * 2) {
                text.extend(b"\n\t...");
                break;
            }
            if !hidden.contains(&index) {
                self.describe_frame(frame, &mut text);
            } else if index == hidden.start {
                // 5.4.8 reports one level fewer than it leaves out.
                text.extend(format!("\n\t...\t(skipping {} levels)", hidden.len() - 1).bytes());
            }
        }
        text
    }

    fn describe_frame(&mut self, frame: Frame, text: &mut Vec<u8>) {
        let info = FunctionInfo::of(frame.function());
        let source = chunk_id(&info.source);
        let line = frame.line().filter(|&line| line > 0).map_or(String::new(), |line| format!(":{line}"));
        let name = match (self.global_name(frame.function()), frame.name()) {
            (Some(name), _) => [b"function '", &name[..], b"'"].concat(),
            (_, Some(name)) => [name.kind.as_bytes(), b" '", &name.name, b"'"].concat(),
            _ if info.what == "main" => b"main chunk".to_vec(),
            _ if info.what == "C" => b"?".to_vec(),
            _ => [b"function <", &source[..], format!(":{}>", info.line_defined).as_bytes()].concat(),
        };
        text.extend([b"\n\t", &source[..], line.as_bytes(), b": in ", &name].concat());
        if frame.is_tail_call() {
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
