//! `jit.prngstate`.

use perilune_jit::Engine;
use perilune_vm::{Result, Tag, Value, Vm};
use std::cell::Cell;

const WORDS: usize = 8;

#[derive(Default)]
struct Seed(Cell<[u32; WORDS]>);

fn word(value: Value) -> Option<u32> {
    u32::try_from(value.as_number()?.to_integer()?).ok()
}

fn check_state(vm: &mut Vm) -> Result<[u32; WORDS]> {
    let given: Option<Vec<u32>> = if matches!(vm.argument(1).tag(), Tag::Integer | Tag::Float) {
        word(vm.argument(1)).map(|word| vec![word])
    } else {
        let list = Some(vm.check_table(1)?).filter(|list| list.length() <= WORDS as i64);
        list.and_then(|list| (1..=list.length()).map(|key| word(list.get_integer(key))).collect())
    };
    let complaint = "PRNG state must be an array with up to 8 integers or an integer";
    let given = given.ok_or_else(|| vm.argument_error(1, complaint))?;
    Ok(std::array::from_fn(|index| given.get(index).copied().unwrap_or(0)))
}

pub fn prngstate(vm: &mut Vm) -> Result<usize> {
    let seed = vm.attachment::<Seed>();
    let previous = vm.new_sequence(&seed.0.get().map(|word| i64::from(word).into()))?;
    if !vm.argument(1).is_nil() {
        seed.0.set(check_state(vm)?);
        let mixed = seed
            .0
            .get()
            .into_iter()
            .rev()
            .fold(0u64, |mixed, word| mixed.wrapping_mul(0x1_0000_01b3) ^ u64::from(word));
        Engine::of(vm).inspect(|engine| engine.reseed(vm, mixed));
    }
    vm.give(previous)
}
