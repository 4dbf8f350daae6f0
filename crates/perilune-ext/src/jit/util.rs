//! `jit.util`: what it tells of functions. There are no traces, so no number names one.

use perilune_bytecode::Constant;
use perilune_vm::{Closure, NativeInfo, Result, Table, Type, Value, Vm};

const NO_SUCH_TRACE: NativeInfo = NativeInfo::new(|vm| vm.check_integer(1).map(|_| 0));

static FUNCTIONS: [(&str, NativeInfo); 8] = [
    ("funcinfo", NativeInfo::new(|vm| vm.repeatable(function_info))),
    ("funck", NativeInfo::new(|vm| vm.repeatable(constant))),
    ("funcuvname", NativeInfo::new(|vm| vm.repeatable(upvalue_name))),
    ("traceinfo", NO_SUCH_TRACE),
    ("traceir", NO_SUCH_TRACE),
    ("tracek", NO_SUCH_TRACE),
    ("tracemc", NO_SUCH_TRACE),
    ("tracesnap", NO_SUCH_TRACE),
];

pub fn open(vm: &mut Vm) -> Result<Value> {
    vm.new_library(&FUNCTIONS).map(Value::from)
}

fn check_closure(vm: &mut Vm) -> Result<Closure> {
    let function = vm.check_type(1, Type::Function)?;
    function.as_closure().ok_or_else(|| vm.argument_error(1, "Lua function expected"))
}

/// The upvalues before those that scripts see.
fn hidden_upvalues(vm: &Vm) -> usize {
    vm.dialect().functions_always_capture_environment.into()
}

fn is_number(constant: &Constant) -> bool {
    matches!(constant, Constant::Integer(_) | Constant::Float(_))
}

fn set_counts(vm: &mut Vm, report: Table, counts: &[(&str, usize)]) -> Result<()> {
    counts.iter().try_for_each(|&(field, count)| vm.raw_set_field(report, field, count as i64))
}

fn function_info(vm: &mut Vm) -> Result<usize> {
    let (function, pc) = (vm.check_type(1, Type::Function)?, vm.optional_integer(2, 0)?);
    let report = vm.new_table()?;
    if let Some(native) = function.as_native() {
        let number = vm.builtin_number(function).map(|number| ("ffid", number.into()));
        let counts = [("upvalues", native.upvalue_count()), ("addr", function.to_pointer() as usize)];
        set_counts(vm, report, &Vec::from_iter(counts.into_iter().chain(number)))?;
        return vm.give(report);
    }
    let bytecode = check_closure(vm)?.proto.bytecode.clone();
    let numbers = bytecode.constants.iter().filter(|constant| is_number(constant)).count();
    let strings = bytecode.constants.iter().filter(|constant| matches!(constant, Constant::String(_))).count();
    // Position zero is the function's start.
    let line = match usize::try_from(pc) {
        Ok(0) => Some(bytecode.line_defined),
        Ok(pc) if pc <= bytecode.length() => bytecode.line_at(pc - 1),
        _ => None,
    };
    let counts = [
        ("linedefined", bytecode.line_defined as usize),
        ("lastlinedefined", bytecode.last_line_defined as usize),
        ("stackslots", bytecode.max_stack.into()),
        ("params", bytecode.param_count.into()),
        ("bytecodes", bytecode.length() + 1),
        ("gcconsts", strings),
        ("nconsts", numbers),
        ("upvalues", bytecode.upvalues.len().saturating_sub(hidden_upvalues(vm))),
    ];
    set_counts(vm, report, &counts)?;
    vm.raw_set_field(report, "currentline", line.map(i64::from))?;
    vm.raw_set_field(report, "isvararg", bytecode.is_vararg)?;
    vm.raw_set_field(report, "children", !bytecode.children.is_empty())?;
    let source = bytecode.source.as_deref().unwrap_or(b"=?");
    let name = match source {
        [b'@', path @ ..] => {
            path.rsplit(|&byte| perilune_os::platform::is_separator(byte)).next().unwrap_or(path).to_vec()
        }
        _ => vm.chunk_id(source),
    };
    for (field, text) in [("source", source), ("loc", &[name, format!(":{}", line.unwrap_or(0)).into()].concat())] {
        let text = vm.new_string(text)?;
        vm.raw_set_field(report, field, text)?;
    }
    vm.give(report)
}

/// Numbers count up from zero, and strings down from -1.
fn constant(vm: &mut Vm) -> Result<usize> {
    let (bytecode, index) = (check_closure(vm)?.proto.bytecode.clone(), vm.check_integer(2)?);
    let is_wanted = |it: &&Constant| if index < 0 { matches!(it, Constant::String(_)) } else { is_number(it) };
    match bytecode.constants.iter().filter(is_wanted).nth(index.max(!index) as usize) {
        Some(Constant::Integer(integer)) => vm.give(*integer),
        Some(Constant::Float(float)) => vm.give(*float),
        Some(Constant::String(text)) => vm.give_string(text),
        _ => Ok(0),
    }
}

fn upvalue_name(vm: &mut Vm) -> Result<usize> {
    let (closure, index) = (check_closure(vm)?, vm.check_integer(2)?);
    let upvalue = usize::try_from(index).ok().and_then(|it| vm.upvalue_of(closure.into(), it + hidden_upvalues(vm)));
    upvalue.map_or(Ok(0), |(name, _)| vm.give_string(&*name))
}
