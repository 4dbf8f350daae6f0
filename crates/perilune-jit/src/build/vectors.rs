//! The vectors of `math`, as virtual userdata. The formulas are their library's, in the same order.

use super::emit::{Place, Test};
use super::extensions::Results;
use super::flow::Outcomes;
use super::{Builder, Flow};
use crate::ir::{Cond, FloatOp, Memory, Node, Pair, Part, Reason, UnaryOp};
use crate::runtime::effects;
use perilune_intrinsics::Extension;
use perilune_intrinsics::vector::{VECTOR_KINDS, VectorKind, VectorOp, VectorPart};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::{USERDATA_CLASS, USERDATA_TAIL};
use perilune_vm::object::UserdataLayout;
use perilune_vm::{Event, Tag, Value};
use smallvec::{SmallVec, smallvec};

type Components = SmallVec<[Node; 4]>;

/// Returns from a function that gives `Flow<Option<_>>` if there is nothing.
macro_rules! or_decline {
    ($option:expr) => {
        match $option {
            Some(value) => value,
            None => return Ok(None),
        }
    };
}

fn vector_op(handler: Value) -> Option<VectorOp> {
    if let Extension::Vector(op) = Extension::of(handler)? { Some(op) } else { None }
}

fn component_place(vector: Pair, index: usize) -> Place {
    Place::word(vector.payload, USERDATA_TAIL + 8 * index as i32)
}

impl Builder<'_> {
    /// The result of a metamethod, if it is a vector's and can be compiled in place.
    pub(super) fn vector_metamethod(&mut self, handler: Value, arguments: &[Pair]) -> Flow<Option<Pair>> {
        let (op, feedback) = (or_decline!(vector_op(handler)), self.frame.feedback());
        let seen = [feedback.left.get(), feedback.right.get(), feedback.value.get()];
        let operands: SmallVec<[_; 4]> =
            arguments.iter().zip(seen).map(|(&it, seen)| (it, self.ir.likely(it, seen))).collect();
        Ok(self.vector_operation(op, &operands)?.map(|results| results[0]))
    }

    /// A constructor or a method.
    pub(super) fn vector_function(&mut self, op: VectorOp, arguments: &[Pair]) -> Flow<Option<Results>> {
        let operand = |index| (arguments[index], self.likely_argument(arguments, index));
        let operands: SmallVec<[_; 4]> = (0..arguments.len()).map(operand).collect();
        self.vector_operation(op, &operands)
    }

    /// Calls `__len` or `__newindex`, if the current instruction has only met vectors.
    pub(super) fn ask_vector(&mut self, event: Event, arguments: &[Pair]) -> Option<Flow<Pair>> {
        let (site, likely) =
            (self.frame.feedback().site()?.clone(), self.ir.likely(arguments[0], self.frame.feedback().left.get()));
        let mut handlers = site.lineages.all()?.iter().map(|lineage| lineage.handler.and_then(Value::from_object));
        if likely != Tag::Userdata.into() || handlers.len() == 0 || !handlers.all(|it| it.and_then(vector_op).is_some())
        {
            return None;
        }
        Some(self.expect(arguments[0], Tag::Userdata).and_then(|object| {
            let mut outcomes = Outcomes::new();
            self.for_metamethod(object, event, &mut |builder, handler| {
                let outcome = handler.map_or(Ok(None), |handler| builder.vector_metamethod(handler, arguments));
                let outcome = outcome.and_then(|result| result.ok_or_else(|| builder.fall_back()));
                builder.finish_case(outcome, &mut outcomes);
            });
            self.join(outcomes)
        }))
    }

    /// The kind that a value's metatable belongs to, if that is known.
    fn vector_kind(&self, value: Pair) -> Option<&'static VectorKind> {
        let address = Some(self.state.resolve(value.payload)).filter(|_| self.ir.tag(value) == Some(Tag::Userdata))?;
        let planned = self.state.virtual_table(address).map(|planned| planned.metatable);
        let metatable = planned.or_else(|| self.ir.recall_part(address, Part::UserdataMetatable))?;
        self.heap.vector_kind(self.constant_table(metatable)?)
    }

    /// Guards that a value is a vector of one of the kinds. A metatable is no proof, since `debug` can move it.
    fn require_vector(&mut self, value: Pair, kinds: &[&'static VectorKind]) -> Flow<Pair> {
        let value = self.expect(value, Tag::Userdata)?;
        let address = |class| std::ptr::from_ref(class) as usize;
        let planned = self.state.virtual_table(value.payload).and_then(|planned| planned.userdata);
        let class = match planned.map(|layout| layout.class).or_else(|| self.as_constant(value)?.as_userdata()?.class) {
            Some(class) => self.ir.size(address(class)),
            None => self.ir.load(Place::word(value.payload, USERDATA_CLASS), Memory::FIXED),
        };
        let mut expected = self.ir.size(address(&kinds[0].class));
        for kind in &kinds[1..] {
            let other = self.ir.size(address(&kind.class));
            expected = self.ir.select(Test::new(class, Cond::Eq, other), other, expected);
        }
        self.guard(Test::new(class, Cond::Eq, expected), Reason::Type).map(|()| value)
    }

    fn components(&mut self, vector: Pair, size: usize) -> Components {
        let mut load = |index| {
            let word = self.load_raw(component_place(vector, index), Memory::RAW);
            self.ir.float_payload(Pair::float(word))
        };
        (0..size).map(&mut load).collect()
    }

    /// The components of an operand that is likely to be a vector of `size`, mutable or not.
    fn vector_operand(&mut self, (value, likely): (Pair, Tags), size: usize) -> Flow<Option<Components>> {
        if likely != Tag::Userdata.into() {
            return Ok(None);
        }
        let vector = match self.vector_kind(value) {
            Some(kind) if kind.size != size => return Ok(None),
            Some(kind) => self.require_vector(value, &[kind])?,
            None => self.require_vector(value, &[&VECTOR_KINDS[size - 2], &VECTOR_KINDS[size + 1]])?,
        };
        Ok(Some(self.components(vector, size)))
    }

    fn scalar_operand(&mut self, (value, likely): (Pair, Tags)) -> Flow<Option<Node>> {
        if likely != Tags::ANY && !likely.is_within(Tags::NUMBER) {
            return Ok(None);
        }
        let number = self.expect(value, likely & Tags::NUMBER)?;
        Ok(Some(self.number_as_float(number)))
    }

    fn round_to_single(&mut self, double: Node) -> Node {
        if let Some(constant) = self.ir.graph.as_float(double) {
            return self.ir.graph.float(f64::from(constant as f32));
        }
        let single = self.ir.unary(UnaryOp::ToSingle, double);
        self.ir.unary(UnaryOp::FromSingle, single)
    }

    /// Nothing if the state has never had a vector of the kind.
    fn new_vector(&mut self, kind: &'static VectorKind, mut components: Components) -> Option<Pair> {
        let metatable = self.heap.vector_metatable(kind)?;
        components.iter_mut().for_each(|component| *component = self.round_to_single(*component));
        let layout = UserdataLayout { metatable, class: &kind.class, c_type: 0, length: 8 * kind.size as u32 };
        Some(self.new_userdata(layout, &components))
    }

    fn each(&mut self, op: FloatOp, left: &[Node], right: &[Node]) -> Components {
        left.iter().zip(right.iter().cycle()).map(|(&left, &right)| self.ir.float_binary(op, left, right)).collect()
    }

    fn dot(&mut self, left: &[Node], right: &[Node]) -> Node {
        let products = self.each(FloatOp::Mul, left, right);
        products[1..].iter().fold(products[0], |sum, &product| self.ir.float_binary(FloatOp::Add, sum, product))
    }

    fn vector_length(&mut self, components: &[Node]) -> Node {
        let square = self.dot(components, components);
        self.ir.unary(UnaryOp::Sqrt, square)
    }

    /// Each operand comes with the tags that it is likely to have. This declines having only guarded.
    fn vector_operation(&mut self, op: VectorOp, operands: &[(Pair, Tags)]) -> Flow<Option<Results>> {
        use VectorOp::*;
        let is_number = |operand: &(Pair, Tags)| operand.1.is_within(Tags::NUMBER);
        let (first, second) = match (op, operands) {
            (New(kind), _) if operands.len() == VECTOR_KINDS[kind].size => {
                let components = operands.iter().map(|&operand| self.scalar_operand(operand));
                let components = or_decline!(components.collect::<Flow<_>>()?);
                return Ok(self.new_vector(&VECTOR_KINDS[kind], components).map(|vector| smallvec![vector]));
            }
            (New(_), _) | (_, []) => return Ok(None),
            (Multiply, &[factor, vector]) if is_number(&factor) => (vector, factor),
            (_, &[first, ref rest @ ..]) => (first, rest.first().copied().unwrap_or((Pair::NIL, Tag::Nil.into()))),
        };
        let kind = or_decline!(self.vector_kind(first.0));
        let vector = self.require_vector(first.0, &[kind])?;
        let own = self.components(vector, kind.size);
        let number = |float| Ok(Some(smallvec![Pair::float(float)]));
        let components = match op {
            New(_) => return Ok(None),
            Index => return Ok(self.vector_member(kind, &own, second.0).map(|member| smallvec![member])),
            Assign => return self.assign_component(kind, vector, second.0, *or_decline!(operands.get(2))),
            Length => return number(self.vector_length(&own)),
            LengthSquared => return number(self.dot(&own, &own)),
            Negate => own.iter().map(|&component| self.ir.unary(UnaryOp::FloatNeg, component)).collect(),
            Normalize => return Ok(self.normalize(kind, &own)),
            Multiply | Divide if is_number(&second) => {
                let scalar = or_decline!(self.scalar_operand(second)?);
                self.each(if op == Multiply { FloatOp::Mul } else { FloatOp::Div }, &own, &[scalar])
            }
            Rotate if kind.size == 2 => {
                let angle = or_decline!(self.scalar_operand(second)?);
                self.rotate(&own, angle)
            }
            Divide | Rotate => return Ok(None),
            Cross if kind.size != 3 => return Ok(None),
            Equal if self.frame.has_failed(Reason::Type) => return Ok(None),
            Add | Subtract | MultiplyEach | DivideEach | Multiply | Dot | Cross | Equal => {
                let other = or_decline!(self.vector_operand(second, kind.size)?);
                match op {
                    Add => self.each(FloatOp::Add, &own, &other),
                    Subtract => self.each(FloatOp::Sub, &own, &other),
                    MultiplyEach => self.each(FloatOp::Mul, &own, &other),
                    DivideEach => self.each(FloatOp::Div, &own, &other),
                    Cross => self.cross(&own, &other),
                    Equal => return self.vectors_equal(&own, &other).map(|answer| Some(smallvec![answer])),
                    _ => return number(self.dot(&own, &other)),
                }
            }
        };
        Ok(self.new_vector(kind, components).map(|vector| smallvec![vector]))
    }

    fn vector_member(&mut self, kind: &'static VectorKind, own: &[Node], key: Pair) -> Option<Pair> {
        let name = self.constant_name(key)?;
        let Some(parts) = kind.swizzle(name.bytes()) else {
            let methods = self.heap.vector_methods(kind)?;
            return Some(self.constant(methods.get_short(name)));
        };
        let part = |part| match part {
            VectorPart::Component(index) => own[index],
            VectorPart::Constant(constant) => self.ir.graph.float(constant),
        };
        let parts: Components = parts.into_iter().map(part).collect();
        if parts.len() == 1 { Some(Pair::float(parts[0])) } else { self.new_vector(kind.with_size(parts.len()), parts) }
    }

    fn assign_component(
        &mut self,
        kind: &VectorKind,
        vector: Pair,
        key: Pair,
        new: (Pair, Tags),
    ) -> Flow<Option<Results>> {
        let parts = self.constant_name(key).and_then(|name| kind.swizzle(name.bytes())).filter(|_| kind.is_mutable);
        let Some(&[VectorPart::Component(index)]) = parts.as_deref() else { return Ok(None) };
        let double = or_decline!(self.scalar_operand(new)?);
        let single = self.round_to_single(double);
        self.store_raw(component_place(vector, index), single);
        Ok(Some(smallvec![Pair::NIL]))
    }

    fn normalize(&mut self, kind: &'static VectorKind, own: &[Node]) -> Option<Results> {
        let length = self.vector_length(own);
        let (bits, one) = (self.ir.unary(UnaryOp::FloatToBits, length), self.ir.int(1f64.to_bits() as i64));
        let divisor = self.ir.select(Test::new(bits, Cond::Eq, Node::ZERO), one, bits);
        let divisor = self.ir.unary(UnaryOp::FloatFromBits, divisor);
        let unit = self.each(FloatOp::Div, own, &[divisor]);
        Some(smallvec![self.new_vector(kind, unit)?, Pair::float(length)])
    }

    fn cross(&mut self, left: &[Node], right: &[Node]) -> Components {
        let turned = |vector: &[Node], by: usize| [0, 1, 2].map(|index| vector[(index + by) % 3]);
        let forward = self.each(FloatOp::Mul, &turned(left, 1), &turned(right, 2));
        let backward = self.each(FloatOp::Mul, &turned(left, 2), &turned(right, 1));
        self.each(FloatOp::Sub, &forward, &backward)
    }

    fn rotate(&mut self, own: &[Node], angle: Node) -> Components {
        let [sine, cosine] = [effects::SINE, effects::COSINE].map(|it| self.ir.compute(it, &[angle]));
        let across = self.each(FloatOp::Mul, own, &[cosine, sine]);
        smallvec![self.ir.float_binary(FloatOp::Sub, across[0], across[1]), self.dot(own, &[sine, cosine])]
    }

    fn vectors_equal(&mut self, left: &[Node], right: &[Node]) -> Flow<Pair> {
        let (&[first, ref left @ ..], &[second, ref right @ ..]) = (left, right) else {
            return Ok(self.constant(Value::TRUE));
        };
        let test = Test::new(first, Cond::FloatEq, second);
        self.choose(test, |builder| builder.vectors_equal(left, right), |builder| Ok(builder.constant(Value::FALSE)))
    }
}
