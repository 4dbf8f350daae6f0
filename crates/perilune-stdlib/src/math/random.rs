//! `math.random` and `math.randomseed`.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

use perilune_vm::object::UserdataClass;
use perilune_vm::{Held, Leaf, Native, NativeInfo, Result, Table, Value, Vm};

use super::Operands;
use super::xoshiro::Xoshiro;

static FUNCTIONS: [(&str, NativeInfo); 2] =
    [("random", NativeInfo::new(random).with_leaf(random_leaf)), ("randomseed", NativeInfo::new(randomseed))];

/// A userdata that holds a generator: the upvalue that both functions share.
static GENERATOR: UserdataClass = UserdataClass::PLAIN;

pub fn add_functions(vm: &mut Vm, library: Table) -> Result<()> {
    // SAFETY: it is filled below.
    let generator = unsafe { vm.new_userdata_of_class(size_of::<Xoshiro>(), &GENERATOR) }?;
    // SAFETY: the userdata has a generator's size, and is aligned for words.
    unsafe { generator.data().cast::<Xoshiro>().write(seeded(unpredictable_seeds())) };
    FUNCTIONS.iter().try_for_each(|(name, info)| {
        let function = vm.new_native(info, &[generator.into()])?;
        vm.raw_set_field(library, name, function)
    })
}

/// Gives a copy of the library a generator of its own, unless its `random` has been replaced.
pub fn use_own_generator(vm: &mut Vm, library: Table) -> Result<()> {
    let (name, info) = &FUNCTIONS[0];
    let is_standard = vm.raw_get_field(library, name)?.as_native().is_some_and(|function| function.is(info));
    if is_standard { add_functions(vm, library) } else { Ok(()) }
}

#[inline]
fn generator_of(function: Native) -> Option<Held<Cell<Xoshiro>>> {
    let userdata = function.upvalue(0).as_userdata().filter(|userdata| userdata.is(&GENERATOR))?;
    // SAFETY: `add_functions` fills every userdata of this class, and the callers reach no safepoint.
    Some(unsafe { Held::new(userdata.data().cast()) })
}

fn check_generator(vm: &mut Vm) -> Result<Held<Cell<Xoshiro>>> {
    generator_of(vm.current_native()).ok_or_else(|| vm.error("the random generator has been replaced"))
}

fn seeded([first, second]: [i64; 2]) -> Xoshiro {
    Xoshiro::new(first as u64, second as u64)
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

fn random(vm: &mut Vm) -> Result<usize> {
    let state = check_generator(vm)?;
    let mut generator = state.get();
    // A call that fails uses up a number too.
    let drawn = draw(&mut generator, vm).inspect_err(|_| _ = generator.bits());
    state.set(generator);
    vm.give(drawn?)
}

fn random_leaf(_: &mut Vm, mut call: Leaf) -> Option<usize> {
    let state = generator_of(call.native()?)?;
    let mut generator = state.get();
    let drawn = draw(&mut generator, &mut call).ok()?;
    state.set(generator);
    call.give(drawn)
}

fn randomseed(vm: &mut Vm) -> Result<usize> {
    let seeds = match vm.height() {
        0 => unpredictable_seeds(),
        _ => [vm.check_integer(1)?, vm.optional_integer(2, 0)?],
    };
    check_generator(vm)?.set(seeded(seeds));
    vm.push_all(seeds.map(Value::from))
}
