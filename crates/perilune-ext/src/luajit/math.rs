//! The `math` library: its integers stay exact as doubles, `fmod` by zero is NaN, and
//! a seed gives the sequence that it gives in LuaJIT.

use perilune_bytecode::doubles::narrow;
use perilune_vm::object::UserdataClass;
use perilune_vm::{Held, Intrinsic, Leaf, Native, NativeInfo, Result, Table, Value, Vm};
use std::cell::Cell;
use std::f64::consts::{E, PI};

/// Adding zero drops the sign of a zero, as compiled code does.
macro_rules! rounding {
    ($round:ident, $intrinsic:ident) => {
        NativeInfo::new(|vm| vm.check_float(1).and_then(|number| vm.give(narrow(number.$round() + 0.0))))
            .with_leaf(|_, call| call.give(narrow(call.argument(1).as_number()?.to_float().$round() + 0.0)))
            .with_intrinsic(Intrinsic::$intrinsic)
    };
}

pub static FUNCTIONS: [(&str, NativeInfo); 3] = [
    ("ceil", rounding!(ceil, MathCeil)),
    ("floor", rounding!(floor, MathFloor)),
    ("fmod", NativeInfo::new(fmod).with_leaf(fmod_leaf)),
];

static RANDOM_FUNCTIONS: [(&str, NativeInfo); 2] =
    [("random", NativeInfo::new(random).with_leaf(random_leaf)), ("randomseed", NativeInfo::new(randomseed))];

/// A userdata that holds a generator: the upvalue that both functions share.
static GENERATOR: UserdataClass = UserdataClass::PLAIN;

/// Gives a `math` library a `random` and a `randomseed` with a generator of their own.
pub fn add_generator(vm: &mut Vm, library: Table) -> Result<()> {
    // SAFETY: it is filled below.
    let generator = unsafe { vm.new_userdata_of_class(size_of::<Generator>(), &GENERATOR) }?;
    // SAFETY: the userdata has a generator's size, and is aligned for words.
    unsafe { generator.data().cast::<Generator>().write(Generator::default()) };
    RANDOM_FUNCTIONS.iter().try_for_each(|(name, info)| {
        let function = vm.new_native(info, &[generator.into()])?;
        vm.raw_set_field(library, name, function)
    })
}

#[inline]
fn generator_of(function: Native) -> Option<Held<Generator>> {
    let userdata = function.upvalue(0).as_userdata().filter(|userdata| userdata.is(&GENERATOR))?;
    // SAFETY: `add_generator` fills every userdata of this class, and the callers reach no safepoint.
    Some(unsafe { Held::new(userdata.data().cast()) })
}

fn check_generator(vm: &mut Vm) -> Result<Held<Generator>> {
    generator_of(vm.current_native()).ok_or_else(|| vm.error("the random generator has been replaced"))
}

fn fmod(vm: &mut Vm) -> Result<usize> {
    let (dividend, divisor) = (vm.check_float(1)?, vm.check_float(2)?);
    vm.give(narrow(dividend % divisor))
}

fn fmod_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    call.give(narrow(call.argument(1).as_number()?.to_float() % call.argument(2).as_number()?.to_float()))
}

/// L'Ecuyer's combined Tausworthe generator of period 2^223.
struct Generator([Cell<u64>; 4]);

/// For each of its registers: the degree, the middle exponent of its trinomial, and the step.
const REGISTERS: [(u32, u32, u32); 4] = [(63, 31, 18), (58, 19, 28), (55, 24, 7), (47, 21, 8)];

impl Default for Generator {
    fn default() -> Generator {
        let generator = Generator(Default::default());
        generator.seed(0.0);
        generator
    }
}

impl Generator {
    fn seed(&self, mut seed: f64) {
        const WARM_UP: usize = 10;
        for (register, (degree, ..)) in self.0.iter().zip(REGISTERS) {
            seed = seed * PI + E;
            // Only the top `degree` bits count, and they must not all be zero.
            let least = 1 << (64 - degree);
            register.set(if seed.to_bits() < least { seed.to_bits() + least } else { seed.to_bits() });
        }
        (0..WARM_UP).for_each(|_| _ = self.fraction());
    }

    /// From 0 up to just below 1, in 52 bits.
    #[inline]
    fn fraction(&self) -> f64 {
        let mut bits = 0;
        for (register, (degree, middle, step)) in self.0.iter().zip(REGISTERS) {
            let state = register.get();
            register
                .set((state << middle ^ state) >> (degree - step) ^ (state >> (64 - degree)) << (64 - degree + step));
            bits ^= register.get();
        }
        const SCALE: u64 = 1 << 52;
        (bits % SCALE) as f64 / SCALE as f64
    }
}

#[inline]
fn draw(generator: &Generator, bounds: [Option<f64>; 2]) -> Value {
    let fraction = generator.fraction();
    match bounds {
        [None, _] => fraction.into(),
        [Some(high), None] => narrow((fraction * high).floor() + 1.0).into(),
        [Some(low), Some(high)] => narrow((fraction * (high - low + 1.0)).floor() + low).into(),
    }
}

fn random(vm: &mut Vm) -> Result<usize> {
    let mut bound = |position| (position <= vm.height()).then(|| vm.check_float(position)).transpose();
    let bounds = [bound(1)?, bound(2)?];
    let number = draw(&*check_generator(vm)?, bounds);
    vm.give(number)
}

fn random_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    let bound =
        |index| call.arguments().get(index).map_or(Some(None), |it: &Value| Some(Some(it.as_number()?.to_float())));
    call.give(draw(&*generator_of(call.native()?)?, [bound(0)?, bound(1)?]))
}

fn randomseed(vm: &mut Vm) -> Result<usize> {
    let seed = vm.check_float(1)?;
    check_generator(vm)?.seed(seed);
    Ok(0)
}
