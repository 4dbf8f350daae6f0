//! The `debug` library, which must not show the upvalue that holds a function's environment.

use super::{result, run_original};
use perilune_vm::{NativeInfo, Result, Tag, Vm};

pub static FUNCTIONS: [(&str, NativeInfo); 5] = [
    ("getinfo", NativeInfo::new(getinfo)),
    ("getupvalue", NativeInfo::new(|vm| past_environment(vm, &[1]))),
    ("setupvalue", NativeInfo::new(|vm| past_environment(vm, &[1]))),
    ("upvalueid", NativeInfo::new(|vm| past_environment(vm, &[1]))),
    ("upvaluejoin", NativeInfo::new(|vm| past_environment(vm, &[1, 3]))),
];

/// Each of `positions` has a function, and after it the number of an upvalue.
fn past_environment(vm: &mut Vm, positions: &[usize]) -> Result<usize> {
    for &position in positions {
        let number = vm.check_integer(position + 1)?;
        if vm.argument(position).tag() == Tag::Closure && number > 0 {
            vm.replace(position + 1, number.saturating_add(1));
        }
    }
    run_original(vm)
}

fn getinfo(vm: &mut Vm) -> Result<usize> {
    let thread = vm.argument(1).as_thread();
    let subject = vm.argument(1 + usize::from(thread.is_some()));
    let count = run_original(vm)?;
    let Some(report) = result(vm, count, 0).as_table() else { return Ok(count) };
    if let Some(upvalues @ 1..) = vm.raw_get_field(report, "nups")?.as_integer() {
        let frame = subject.to_integer().and_then(|level| thread.unwrap_or(vm.thread()).frames().nth(level as usize));
        let is_lua = frame.map_or(subject, |frame| frame.function()).tag() == Tag::Closure;
        vm.raw_set_field(report, "nups", upvalues - i64::from(is_lua))?;
    }
    let (kind, name) =
        (vm.raw_get_field(report, "namewhat")?.as_string(), vm.raw_get_field(report, "name")?.as_string());
    if let (Some(b"metamethod"), Some(name)) = (kind.as_ref().map(|kind| kind.bytes()), name) {
        let name = vm.new_string(&[b"__", name.bytes().strip_prefix(b"__").unwrap_or(name.bytes())].concat())?;
        vm.raw_set_field(report, "name", name)?;
    }
    Ok(count)
}
