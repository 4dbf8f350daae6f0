//! `math.random` and `math.randomseed`.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

use perilune_vm::{Leaf, Result, Value, Vm};

use super::Operands;
use super::xoshiro::Xoshiro;

/// A state's generator. Unless a script seeds it first, it is seeded when first used.
struct Generator(Cell<Xoshiro>);

impl Default for Generator {
    fn default() -> Generator {
        let [first, second] = unpredictable_seeds();
        Generator(Cell::new(Xoshiro::new(first as u64, second as u64)))
    }
}

fn unpredictable_seeds() -> [i64; 2] {
    let entropy = RandomState::new();
    [0, 1].map(|index| entropy.hash_one(index) as i64)
}

#[inline(always)]
fn draw<O: Operands>(generator: &mut Xoshiro, operands: &mut O) -> Result<Value, O::Refusal> {
    let (low, high) = match operands.count() {
        0 => return Ok(generator.float().into()),
        1 => match operands.integer(1)? {
            0 => return Ok((generator.bits() as i64).into()),
            high => (1, high),
        },
        2 => (operands.integer(1)?, operands.integer(2)?),
        _ => return Err(operands.refuse(None, "wrong number of arguments")),
    };
    if low > high {
        return Err(operands.refuse(Some(1), "interval is empty"));
    }
    Ok(low.wrapping_add_unsigned(generator.up_to(high.abs_diff(low))).into())
}

pub fn random(vm: &mut Vm) -> Result<usize> {
    let state = &vm.attachment::<Generator>().0;
    let mut generator = state.get();
    // A call that fails uses up a number too.
    let drawn = draw(&mut generator, vm).inspect_err(|_| _ = generator.bits());
    state.set(generator);
    vm.give(drawn?)
}

pub fn random_leaf(vm: &mut Vm, mut call: Leaf) -> Option<usize> {
    let state = &vm.attachment::<Generator>().0;
    let mut generator = state.get();
    let drawn = draw(&mut generator, &mut call).ok()?;
    state.set(generator);
    call.give(drawn)
}

pub fn randomseed(vm: &mut Vm) -> Result<usize> {
    let seeds = match vm.height() {
        0 => unpredictable_seeds(),
        _ => [vm.check_integer(1)?, vm.optional_integer(2, 0)?],
    };
    vm.attachment::<Generator>().0.set(Xoshiro::new(seeds[0] as u64, seeds[1] as u64));
    vm.push_all(seeds.map(Value::from))
}
