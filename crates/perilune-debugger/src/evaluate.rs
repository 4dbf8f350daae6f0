//! Running the user's code in a frame.
//!
//! The code becomes a function whose upvalues are copies of the frame's variables, and those that it changes are
//! written back. Sharing the variables would leave open upvalues in a frame that was not compiled to close them.

use crate::variable::{FrameRef, Variable, upvalues_of};
use crate::{Control, Outcome, preview};
use perilune_bytecode::Prototype;
use perilune_vm::{Closure, Result, Value, Vm};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;

const CHUNK_NAME: &[u8] = b"=(evaluated)";
const MOST_CACHED: usize = 256;

pub struct Evaluator {
    control: Arc<Control>,
    /// By the declarations of the variables, and the code. A condition may run a great many times.
    compiled: HashMap<(Vec<u8>, String), Arc<Prototype>>,
}

impl Evaluator {
    pub fn new(control: Arc<Control>) -> Evaluator {
        Evaluator { control, compiled: HashMap::new() }
    }

    /// Runs an expression or statements. The results are rooted while `consume` has them.
    pub fn evaluate<T>(
        &mut self,
        vm: &mut Vm,
        frame: Option<FrameRef>,
        code: &str,
        consume: impl FnOnce(&mut Vm, &[Value]) -> T,
    ) -> Outcome<T> {
        self.control.wants_cancel.store(false, Ordering::SeqCst);
        let outcome = vm.protect(|vm| {
            let height = vm.height();
            let count = self.run(vm, frame, code)?;
            let results = vm.frame_values()[vm.height() - count..].to_vec();
            let consumed = consume(vm, &results);
            vm.set_height(height).map(|()| consumed)
        });
        self.control.wants_cancel.store(false, Ordering::SeqCst);
        outcome.map_err(|failure| preview::as_message(vm, failure.value))
    }

    /// Leaves the results on top of the stack.
    fn run(&mut self, vm: &mut Vm, frame: Option<FrameRef>, code: &str) -> Result<usize> {
        let is_used = |name: &[u8]| words(code).any(|word| word.as_bytes() == name);
        let mut names: BTreeSet<_> = frame.iter().flat_map(|it| it.visible(vm)).map(|it| it.name).collect();
        names.retain(|name| name != b"_ENV" && !name.is_empty() && is_used(name));
        let function = self.instantiate(vm, names, code)?.into();
        vm.push(function)?;
        // Compiling may have collected, so the values are read only now.
        let visible = frame.map_or(Vec::new(), |frame| frame.visible(vm));
        let mut bound: Vec<(usize, &Variable)> = Vec::new();
        for (index, upvalue) in upvalues_of(vm, function).iter().enumerate() {
            let variable = visible.iter().rfind(|variable| variable.name == upvalue.name);
            upvalue.place.set(vm, variable.map_or(vm.globals(), |variable| variable.value))?;
            bound.extend(variable.map(|variable| (index, variable)));
        }
        // The code may end the frame's coroutine, which is all that holds the function whose upvalues are written.
        frame.and_then(FrameRef::function).map_or(Ok(()), |owner| vm.push(owner))?;
        let varargs = frame.filter(|_| code.contains("...")).map_or(Vec::new(), |frame| frame.varargs(vm));
        let varargs: Vec<Value> = varargs.iter().map(|vararg| vararg.value).collect();
        let outcome = vm.protect(|vm| vm.call_with(function, &varargs, None));
        for (index, Variable { value: old, place, .. }) in bound {
            let new = vm.upvalue_of(function, index).map_or(*old, |(_, value)| value);
            if new.tag() != old.tag() || (new.tag().has_payload() && new.payload() != old.payload()) {
                place.set(vm, new)?;
            }
        }
        outcome.map_err(|failure| vm.raise_failure(failure))
    }

    fn instantiate(&mut self, vm: &mut Vm, names: BTreeSet<Vec<u8>>, code: &str) -> Result<Closure> {
        let declarations = names.iter().flat_map(|name| [b"local ", &name[..], b" "].concat()).collect();
        let key = (declarations, code.to_owned());
        if let Some(function) = self.compiled.get(&key) {
            return vm.instantiate(function.clone());
        }
        // The code is first compiled alone, so that its errors do not speak of what is wrapped around it.
        let expression = format!("return {code}");
        let body = match vm.protect(|vm| vm.load(expression.as_bytes(), CHUNK_NAME, b"t")) {
            Ok(_) => &expression,
            Err(_) if vm.protect(|vm| vm.load(code.as_bytes(), CHUNK_NAME, b"t")).is_ok() => code,
            Err(_) => {
                return vm.load(
                    if looks_like_statement(code) { code } else { &expression }.as_bytes(),
                    CHUNK_NAME,
                    b"t",
                );
            }
        };
        let wrapped = [&key.0[..], b"return function(...) ", body.as_bytes(), b"\nend"].concat();
        let function = vm.load(&wrapped, CHUNK_NAME, b"t")?.proto.bytecode.children[0].clone();
        if self.compiled.len() == MOST_CACHED {
            self.compiled.clear();
        }
        self.compiled.insert(key, function.clone());
        vm.instantiate(function)
    }

    /// Replaces each `{expression}` in a log message. A brace with no partner is only text.
    pub fn interpolate(&mut self, vm: &mut Vm, frame: FrameRef, mut message: &str) -> String {
        let mut line = String::new();
        while let Some((before, expression, after)) = next_expression(message) {
            let show = |vm: &mut Vm, values: &[Value]| {
                values.iter().map(|&value| preview::as_text(vm, value)).collect::<Vec<_>>().join(", ")
            };
            line += before;
            line += &self.evaluate(vm, Some(frame), expression, show).unwrap_or_else(|error| format!("<{error}>"));
            message = after;
        }
        line + message
    }
}

/// Bytes beyond ASCII may be letters, as they are in LuaJIT's dialect.
fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|it: char| it.is_ascii() && !it.is_ascii_alphanumeric() && it != '_')
}

/// Which of its two readings broken code is blamed for.
fn looks_like_statement(code: &str) -> bool {
    let keywords = ["local", "global", "if", "for", "while", "repeat", "do", "return", "goto"];
    words(code.trim_start()).next().is_some_and(|first| keywords.contains(&first)) || code.contains(" = ")
}

/// The text before the first pair of braces, within it, and after it.
fn next_expression(message: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = message.split_once('{')?;
    let mut depth = 1;
    let end = rest.find(|it| {
        depth += i32::from(it == '{') - i32::from(it == '}');
        depth == 0
    })?;
    Some((before, &rest[..end], &rest[end + 1..]))
}
