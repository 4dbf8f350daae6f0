//! Calls every library function with its largest arguments, under a deadline that passes during the call.

use perilune::{ErrorKind, Function, Lua, Result, Table, Value};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// The methods of userdata are found among its words.
const MANUAL: &str =
    concat!(include_str!("../../../../docs/extensions.md"), include_str!("../../../../docs/geometry.md"));

pub struct Scale {
    pub memory: usize,
    /// The bytes of a string or a table.
    pub size: usize,
    /// The values in a long list of arguments.
    pub count: usize,
    /// From the start of a call to its deadline.
    pub time: Duration,
}

pub struct Outcome<'a> {
    pub function: &'a str,
    pub arguments: &'a str,
    pub was_stopped: bool,
    /// The processor time that the call took beyond what it was allowed.
    pub overrun: Duration,
}

pub use perilune_os::time::thread_time;

/// Makes the calls whose function or arguments have `filter` in their names.
pub fn sweep(lua: Lua, scale: &Scale, filter: &str, mut report: impl FnMut(Outcome)) -> Result<()> {
    type Named = BTreeMap<String, Function>;
    let (start, time) = (Arc::new(Mutex::new(None)), scale.time);
    let chunk = lua.load(include_str!("largest_calls.lua")).set_name("=largest_calls");
    let (functions, subjects, shapes): (Named, Named, Named) = chunk.call((scale.size, scale.count, MANUAL))?;
    let noted = start.clone();
    let arm = lua.create_function(move |lua, ()| {
        *noted.lock().unwrap() = Some(thread_time());
        lua.set_deadline(Instant::now() + time)
    })?;
    let invoke = "local arm, unpack = ...
        local function armed(f, ...) arm() f(...) end
        return function(f, arguments) pcall(armed, f, unpack(arguments)) end";
    let invoke: Function = lua.load(invoke).call((arm, &functions["table.unpack"]))?;
    for (subject_name, make) in &subjects {
        let mut subject = Value::Nil;
        for (shape_name, shape) in &shapes {
            let (name, mut arguments) = (format!("{shape_name} with {subject_name}"), None::<Table>);
            for (function, body) in functions.iter().filter(|(key, _)| key.contains(filter) || name.contains(filter)) {
                if arguments.is_none() {
                    lua.set_memory_limit(None)?;
                    subject = if subject.is_nil() { make.call(())? } else { subject };
                    arguments = Some(shape.call(&subject)?);
                    lua.gc_collect()?;
                    lua.set_memory_limit(scale.memory)?;
                }
                let (used, outcome) = (lua.used_memory()?, invoke.call::<()>((body, arguments.as_ref())));
                let started = start.lock().unwrap().take().unwrap_or_else(|| panic!("no memory to pass {name}"));
                let overrun = (thread_time() - started).saturating_sub(time);
                let was_stopped = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Timeout);
                report(Outcome { function, arguments: &name, was_stopped, overrun });
                drop(outcome);
                lua.set_deadline(None)?;
                if subject.as_table().is_some() && CHANGE_TABLES.contains(&function.as_str()) {
                    (subject, arguments) = (Value::Nil, None);
                } else if lua.used_memory()? > used + scale.size / 8 {
                    lua.gc_collect()?;
                }
            }
        }
    }
    Ok(())
}

/// After these, a table is no longer the hard case that it was.
const CHANGE_TABLES: [&str; 2] = ["table.clear", "table.sort"];
