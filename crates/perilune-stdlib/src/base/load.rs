//! `load`, `loadfile` and `dofile`.

use crate::chunk::{ANY_MODE, FileError, catchable, load_bytes, load_file, load_pieces};
use perilune_bytecode::before_nul;
use perilune_vm::call::Continuation;
use perilune_vm::{Closure, Held, Result, Str, Type, Value, Vm};

fn optional_bytes(vm: &mut Vm, position: usize) -> Result<Option<Held<[u8]>>> {
    Ok(vm.optional(position, Vm::check_string)?.map(Str::held_bytes))
}

fn optional_mode(vm: &mut Vm, position: usize) -> Result<Option<Held<[u8]>>> {
    let mode = optional_bytes(vm, position)?;
    let is_fixed = vm.dialect().has_fixed_mode && mode.as_ref().is_some_and(|mode| before_nul(mode).contains(&b'B'));
    vm.check_argument(position, !is_fixed, "invalid mode").map(|()| mode)
}

/// Gives the function, with the argument at `environment` as its first upvalue if there is one, or else the failure.
fn give_loaded(vm: &mut Vm, loaded: Result<Closure, Value>, environment: usize) -> Result<usize> {
    match loaded {
        Ok(function) => {
            if let Some(&environment) = vm.frame_values().get(environment - 1) {
                vm.set_upvalue_of(function.into(), 0, environment);
            }
            vm.give(function)
        }
        Err(message) => vm.push_all([Value::NIL, message]),
    }
}

pub fn load(vm: &mut Vm) -> Result<usize> {
    let text = if vm.argument(1).is_text() { optional_bytes(vm, 1)? } else { None };
    let (mode, name) = (optional_mode(vm, 3)?, optional_bytes(vm, 2)?);
    let (mode, name) = (mode.as_deref().unwrap_or(ANY_MODE), name.as_deref());
    let loaded = if let Some(text) = text.as_deref() {
        load_bytes(vm, text, name.unwrap_or(text), mode)
    } else {
        let reader = vm.check_type(1, Type::Function)?;
        // Each piece waits on the stack for as long as it is being read.
        let given = vm.height();
        vm.give(Value::NIL)?;
        let loaded = load_pieces(vm, name.unwrap_or(b"=(load)"), mode, |vm| {
            let piece = vm.call_for_value(reader, &[])?;
            match vm.retrying([piece], |vm| vm.coerce_to_string(piece))? {
                Some(piece) => {
                    vm.replace(given + 1, piece);
                    Ok(piece.held_bytes())
                }
                None if piece.is_nil() => Ok(Held::text("")),
                None => Err(vm.error("reader function must return a string")),
            }
        });
        vm.set_height(given)?;
        loaded
    };
    let loaded = match loaded {
        Ok(function) => Ok(function),
        Err(failure) => Err(catchable(vm, failure)?),
    };
    give_loaded(vm, loaded, 4)
}

pub fn loadfile(vm: &mut Vm) -> Result<usize> {
    let (path, mode) = (optional_bytes(vm, 1)?, optional_mode(vm, 2)?);
    let loaded = load_file(vm, path.as_deref(), mode.as_deref().unwrap_or(ANY_MODE));
    give_loaded(vm, loaded.map_err(FileError::message), 3)
}

pub fn dofile(vm: &mut Vm) -> Result<usize> {
    let path = optional_bytes(vm, 1)?;
    vm.set_height(1)?;
    let function = load_file(vm, path.as_deref(), ANY_MODE).map_err(|error| vm.raise(error.message()))?;
    vm.give(function)?;
    vm.call_yieldable(0, None, Continuation { function: |vm, _, _| Ok(vm.height() - 1), data: [0; 2] })
}
