//! The `math` library: its integers stay exact as doubles, `fmod` by zero is NaN, and
//! a seed gives the sequence that it gives in LuaJIT.

use perilune_bytecode::doubles::narrow;
use perilune_bytecode::number::{ArithOp, Number, less_than};
use perilune_vm::object::UserdataClass;
use perilune_vm::{Event, Held, Intrinsic, Leaf, Native, NativeInfo, Result, Status, Table, Value, Vm};
use std::cell::Cell;
use std::f64::consts::{E, PI};

/// Both forms of a function from some floats to an array of them.
macro_rules! on_floats {
    (|$($operand:ident),*| $results:expr) => {
        NativeInfo::new(|vm| {
            let mut position = 0;
            $(position += 1; let $operand = vm.check_float(position)?;)*
            vm.push_all($results.map(|result| Value::from(narrow(result))))
        })
        .with_leaf(|_, call| {
            let mut arguments = call.arguments().iter();
            $(let $operand = arguments.next()?.as_number()?.to_float();)*
            call.give_all($results.map(|result| Value::from(narrow(result))))
        })
    };
}

/// LuaJIT has these two in Lua, as a product, so they take whatever can be multiplied.
macro_rules! scaling {
    ($name:literal, $factor:expr) => {{
        extern "C" fn scaled(angle: f64) -> f64 {
            angle * $factor
        }
        let info = NativeInfo::new(|vm| scale(vm, $name, $factor))
            .with_leaf(|_, call| call.give(scaled(call.argument(1).as_number()?.to_float())));
        ($name, info.with_intrinsic(Intrinsic::FloatFunction(scaled)))
    }};
}

fn scale(vm: &mut Vm, name: &str, factor: f64) -> Result<usize> {
    let angle = vm.argument(1);
    if vm.to_number(angle).is_none() && vm.metamethod(angle, Event::Mul).is_nil() {
        let message = format!("[builtin:{name}]:0: attempt to perform arithmetic on a {} value", angle.type_name());
        return Err(vm.raise_message(Status::Runtime, message.as_bytes()));
    }
    let product = vm.arithmetic(ArithOp::Mul, angle, factor.into())?;
    vm.give(product)
}

pub static FUNCTIONS: [(&str, NativeInfo); 11] = [
    scaling!("deg", 180.0 / PI),
    scaling!("rad", PI / 180.0),
    ("atan", on_floats!(|x| [arc_tangent(x)]).with_intrinsic(Intrinsic::FloatFunction(arc_tangent))),
    ("atan2", on_floats!(|y, x| [y.atan2(x)])),
    ("ceil", on_floats!(|x| [x.ceil()]).with_intrinsic(Intrinsic::MathCeil)),
    ("floor", on_floats!(|x| [x.floor()]).with_intrinsic(Intrinsic::MathFloor)),
    ("fmod", on_floats!(|dividend, divisor| [dividend % divisor])),
    ("log", NativeInfo::new(log).with_leaf(log_leaf).with_intrinsic(Intrinsic::FloatFunction(natural_log))),
    ("max", NativeInfo::new(extreme::<true>).with_leaf(extreme_leaf::<true>).with_intrinsic(Intrinsic::MathMax)),
    ("min", NativeInfo::new(extreme::<false>).with_leaf(extreme_leaf::<false>).with_intrinsic(Intrinsic::MathMin)),
    ("modf", on_floats!(|x| [x.trunc(), if x.is_infinite() { 0.0 } else { x - x.trunc() }.copysign(x)])),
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

extern "C" fn arc_tangent(x: f64) -> f64 {
    x.atan()
}

extern "C" fn natural_log(x: f64) -> f64 {
    x.ln()
}

fn logarithm(x: f64, base: Option<f64>) -> f64 {
    base.map_or_else(|| x.ln(), |base| x.log2() * (1.0 / base.log2()))
}

fn log(vm: &mut Vm) -> Result<usize> {
    let (x, base) = (vm.check_float(1)?, (vm.height() > 1).then(|| vm.check_float(2)).transpose()?);
    vm.give(logarithm(x, base))
}

fn log_leaf(_: &mut Vm, call: Leaf) -> Option<usize> {
    let float = |position| call.argument(position).as_number().map(Number::to_float);
    call.give(logarithm(float(1)?, if call.arguments().len() > 1 { Some(float(2)?) } else { None }))
}

#[inline]
fn better<const GREATEST: bool>(best: Number, other: Number) -> Number {
    if if GREATEST { less_than(other, best) } else { less_than(best, other) } { best } else { other }
}

fn extreme<const GREATEST: bool>(vm: &mut Vm) -> Result<usize> {
    let first = vm.check_number(1)?;
    let best = (2..=vm.height()).try_fold(first, |best, it| Ok(better::<GREATEST>(best, vm.check_number(it)?)))?;
    vm.give(best)
}

fn extreme_leaf<const GREATEST: bool>(_: &mut Vm, call: Leaf) -> Option<usize> {
    let (first, others) = call.arguments().split_first()?;
    call.give(others.iter().try_fold(first.as_number()?, |best, it| Some(better::<GREATEST>(best, it.as_number()?)))?)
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
