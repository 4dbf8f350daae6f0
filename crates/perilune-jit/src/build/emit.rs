//! Making nodes. Each operation is folded if it can be, and reused if it is already known.

use super::Builder;
use super::facts::{Key, Memory};
use crate::ir::{Address, Class, Cond, FloatOp, IntOp, Node, Op, UnaryOp, Width};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::object::Gc;

/// A function of the runtime.
#[derive(Clone, Copy)]
pub struct Function {
    pub address: usize,
    pub name: &'static str,
}

/// Names one of the functions in `runtime`.
macro_rules! function {
    ($name:ident) => {
        $crate::build::emit::Function { address: $crate::runtime::$name as *const () as usize, name: stringify!($name) }
    };
}
pub(super) use function;

/// A condition, and what it says of a tag if it holds.
#[derive(Clone, Copy)]
pub struct Test {
    pub cond: Cond,
    pub left: Node,
    pub right: Node,
    pub narrows: Option<(Node, Tags)>,
}

impl Test {
    pub fn new(left: Node, cond: Cond, right: Node) -> Test {
        Test { cond, left, right, narrows: None }
    }

    pub fn known(holds: bool) -> Test {
        Test::new(Node::ZERO, if holds { Cond::Eq } else { Cond::Ne }, Node::ZERO)
    }

    pub fn opposite(self) -> Test {
        Test { cond: self.cond.opposite(), narrows: self.narrows.map(|(tag, tags)| (tag, Tags::ANY - tags)), ..self }
    }

    /// The key of the fact, and its value if the test holds.
    fn fact(self) -> (Key, Node) {
        let is_second = self.cond as u8 & 1;
        let cond = if is_second == 1 { self.cond.opposite() } else { self.cond };
        (Key::Holds(cond, self.left, self.right), Node(is_second.into()))
    }
}

/// Somewhere in memory.
#[derive(Clone, Copy)]
pub struct Place {
    pub base: Node,
    pub index: Node,
    pub at: Address,
}

impl Place {
    pub fn new(width: Width, base: Node, offset: i32) -> Place {
        Place { base, index: Node::ZERO, at: Address { width, shift: 0, offset } }
    }

    pub fn word(base: Node, offset: i32) -> Place {
        Place::new(Width::Word, base, offset)
    }

    pub fn byte(base: Node, offset: i32) -> Place {
        Place::new(Width::Byte, base, offset)
    }

    pub fn key(self) -> Key {
        Key::Value(Op::Load(self.at), self.base, self.index)
    }
}

impl Builder<'_> {
    pub(super) fn push(&mut self, op: Op, class: Class, args: &[Node]) -> Node {
        match op {
            Op::Call { .. } => self.state.unpolled_calls += 1,
            Op::Poll(_) | Op::CallLua { .. } => self.state.unpolled_calls = 0,
            _ => {}
        }
        let node = self.graph.add(op, class, args);
        self.graph[self.block].body.push(node);
        node
    }

    pub(super) fn int(&mut self, value: impl Into<i64>) -> Node {
        self.graph.int(value.into())
    }

    pub(super) fn size(&mut self, value: usize) -> Node {
        self.graph.int(value as i64)
    }

    /// The address of an object, which the code then depends on.
    pub(super) fn address_of<T>(&mut self, object: Gc<T>) -> Node {
        self.references.push(object.object());
        self.size(object.address())
    }

    /// The constant that a node is known to equal, or else the node.
    pub(super) fn simplest(&self, node: Node) -> Node {
        if self.graph[node].op.is_floating() { node } else { self.recall(Key::Equals(node)).unwrap_or(node) }
    }

    fn pure(&mut self, op: Op, class: Class, args: &[Node]) -> Node {
        let key = Key::Value(op, args[0], args.get(1).copied().unwrap_or(Node::UNDEFINED));
        self.recall(key).unwrap_or_else(|| {
            let node = self.push(op, class, args);
            self.learn(key, node, Memory::FIXED);
            node
        })
    }

    pub(super) fn binary(&mut self, op: IntOp, left: Node, right: Node) -> Node {
        use IntOp::*;
        match (op, self.graph.as_int(left), self.graph.as_int(right)) {
            (_, Some(left), Some(right)) => self.int(op.apply(left, right)),
            (_, Some(_), None) if op.commutes() => self.binary(op, right, left),
            (Add | Sub | Or | Xor | Shl | Shr | Sar, _, Some(0))
            | (Mul | UnsignedDiv, _, Some(1))
            | (And, _, Some(-1)) => left,
            (Mul | And, _, Some(0)) => Node::ZERO,
            (Sub, _, Some(value)) => self.with_constant(Add, left, value.wrapping_neg()),
            (Mul | UnsignedDiv, _, Some(value)) if value > 0 && value.count_ones() == 1 => {
                self.with_constant(if op == Mul { Shl } else { Shr }, left, value.ilog2().into())
            }
            (Add, _, Some(value)) if self.split_offset(left).1 != 0 => {
                let (inner, offset) = self.split_offset(left);
                self.with_constant(Add, inner, offset.wrapping_add(value))
            }
            // The base moves.
            _ if left == Node::BASE => self.push(Op::Binary(op), Class::Int, &[left, right]),
            _ => self.pure(Op::Binary(op), Class::Int, &[left, right]),
        }
    }

    pub(super) fn with_constant(&mut self, op: IntOp, left: Node, right: i64) -> Node {
        let right = self.int(right);
        self.binary(op, left, right)
    }

    /// A node as another plus a constant.
    pub(super) fn split_offset(&self, node: Node) -> (Node, i64) {
        self.operands_of(node, IntOp::Add)
            .and_then(|(left, right)| Some((left, self.graph.as_int(right)?)))
            .unwrap_or((node, 0))
    }

    /// The operands of a node that is `op`. Only while the result is still known are they sure to be at hand.
    fn operands_of(&self, node: Node, op: IntOp) -> Option<(Node, Node)> {
        let inst = Some(&self.graph[node]).filter(|inst| inst.op == Op::Binary(op) && inst.args[0] != Node::BASE)?;
        let (left, right) = (inst.args[0], inst.args[1]);
        (self.recall(Key::Value(inst.op, left, right)) == Some(node)).then_some((left, right))
    }

    /// The same place with an index, if its base is a sum that an addressing mode can compute.
    pub(super) fn with_index_from_base(&mut self, place: Place) -> Option<Place> {
        let (base, scaled) = self.operands_of(place.base, IntOp::Add).filter(|_| place.index == Node::ZERO)?;
        let (index, shift) = self.operands_of(scaled, IntOp::Shl)?;
        let shift = self.graph.as_int(shift).filter(|shift| (1..=3).contains(shift))?;
        Some(self.indexed(Place { base, ..place }, index, shift as u8))
    }

    pub(super) fn float_binary(&mut self, op: FloatOp, left: Node, right: Node) -> Node {
        match (op, self.graph.as_float(left), self.graph.as_float(right)) {
            (_, Some(a), Some(b)) => self.graph.float([a + b, a - b, a * b, a / b][op as usize]),
            // Dividing by a power of two is multiplying by another.
            (FloatOp::Div, _, Some(divisor)) if divisor.to_bits() << 12 == 0 && divisor.recip().is_normal() => {
                let factor = self.graph.float(divisor.recip());
                self.float_binary(FloatOp::Mul, left, factor)
            }
            _ => self.pure(Op::FloatBinary(op), Class::Float, &[left, right]),
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, value: Node) -> Node {
        use UnaryOp::*;
        match (op, self.graph[value].op) {
            (IntToFloat, Op::Int(integer)) => self.graph.float(integer as f64),
            (SignExtend32, Op::Int(integer)) => self.int(integer as i32),
            (FloatFromBits, Op::Int(bits)) => self.graph.float(f64::from_bits(bits as u64)),
            (FloatToBits, Op::Float(bits)) => self.int(bits as i64),
            (FloatNeg, Op::Float(bits)) => self.graph.float(-f64::from_bits(bits)),
            (FloatToBits, Op::Unary(FloatFromBits)) | (FloatFromBits, Op::Unary(FloatToBits)) => {
                self.graph[value].args[0]
            }
            _ => self.pure(Op::Unary(op), op.class(), &[value]),
        }
    }

    /// `yes` if a test of integers holds, else `no`.
    pub(super) fn select(&mut self, test: Test, yes: Node, no: Node) -> Node {
        match self.decide(test) {
            Some(holds) => [no, yes][usize::from(holds)],
            None if yes == no => yes,
            None => self.push(Op::Select(test.cond), Class::Int, &[test.left, test.right, yes, no]),
        }
    }

    pub(super) fn test(&mut self, left: Node, cond: Cond, right: impl Into<i64>) -> Test {
        Test::new(left, cond, self.int(right))
    }

    /// The outcome of a test, if it is known.
    pub(super) fn decide(&self, test: Test) -> Option<bool> {
        let (left, right) = (self.simplest(test.left), self.simplest(test.right));
        if let (Some(left), Some(right)) = (self.graph.as_bits(left), self.graph.as_bits(right)) {
            return Some(test.cond.holds(left, right));
        }
        if left == right && matches!(test.cond, Cond::Eq | Cond::Ne) {
            return Some(test.cond == Cond::Eq);
        }
        let (key, value) = test.fact();
        self.recall(key).map(|known| known == value)
    }

    /// Notes that a test holds on the current path.
    pub(super) fn assume(&mut self, test: Test) {
        if let Some((tag, tags)) = test.narrows {
            let narrowed = self.tags_of_node(tag) & tags;
            self.learn(Key::Tags(tag), Node(narrowed.0.into()), Memory::FIXED);
        } else if test.cond == Cond::Eq && self.graph.as_int(test.right).is_some() {
            self.learn(Key::Equals(test.left), test.right, Memory::FIXED);
        } else {
            let (key, value) = test.fact();
            self.learn(key, value, Memory::FIXED);
        }
    }

    /// `place` plus `index << shift`, with what is constant of that moved into the offset.
    pub(super) fn indexed(&mut self, place: Place, index: Node, shift: u8) -> Place {
        let (variable, constant) =
            self.graph.as_int(index).map_or_else(|| self.split_offset(index), |value| (Node::ZERO, value));
        match i16::try_from(constant) {
            Ok(constant) => {
                let offset = place.at.offset + (i32::from(constant) << shift);
                let shift = if variable == Node::ZERO { 0 } else { shift };
                Place { index: variable, at: Address { shift, offset, ..place.at }, ..place }
            }
            Err(_) => Place { index, at: Address { shift, ..place.at }, ..place },
        }
    }

    /// A load that is neither reused nor remembered.
    pub(super) fn load_afresh(&mut self, place: Place) -> Node {
        self.push(Op::Load(place.at), Class::Int, &[place.base, place.index])
    }

    pub(super) fn load(&mut self, place: Place, class: Memory) -> Node {
        match self.recall(place.key()) {
            Some(known) => self.simplest(known),
            None => {
                let node = self.load_afresh(place);
                self.learn(place.key(), node, class);
                node
            }
        }
    }

    /// A store that no fact is about, or whose facts the caller has killed.
    pub(super) fn store(&mut self, place: Place, value: Node) {
        if value != Node::UNDEFINED {
            self.push(Op::Store(place.at), Class::None, &[place.base, place.index, value]);
        }
    }

    pub(super) fn store_and_learn(&mut self, place: Place, value: Node, class: Memory) {
        self.store(place, value);
        self.learn(place.key(), value, class);
    }

    fn name(&mut self, function: Function) -> usize {
        if self.options.dump || self.options.verify {
            self.graph.symbols.push((function.address, function.name));
        }
        function.address
    }

    /// Calls a function that runs no Lua code. The caller kills what it changes.
    pub(super) fn call_c(&mut self, function: Function, class: Class, args: &[Node]) -> Node {
        let address = self.name(function);
        self.push(Op::Call { address, has_effects: true }, class, args)
    }

    /// Calls a function whose result depends only on its arguments and on one class of memory.
    pub(super) fn call_pure(&mut self, function: Function, class: Class, args: &[Node], memory: Memory) -> Node {
        let op = Op::Call { address: self.name(function), has_effects: false };
        let key = (args.len() <= 2).then(|| Key::Value(op, args[0], args[args.len() - 1]));
        key.and_then(|key| self.recall(key)).unwrap_or_else(|| {
            let node = self.push(op, class, args);
            key.inspect(|&key| _ = self.learn(key, node, memory));
            node
        })
    }

    /// The second word of what a call gave.
    pub(super) fn second(&mut self, call: Node) -> Node {
        let key = Key::Value(Op::Second, call, Node::UNDEFINED);
        self.recall(key).unwrap_or_else(|| {
            let node = self.push(Op::Second, Class::Int, &[call]);
            self.learn(key, node, Memory::FIXED);
            node
        })
    }

    /// Calls a function that may do anything, and that leaves the thread's base at the slot `base`. The caller has
    /// written the registers out, and forgets them.
    pub(super) fn call_runtime(&mut self, function: Function, base: usize, args: &[Node]) -> Node {
        let op = Op::CallRuntime { address: self.name(function), shift: Self::slot_offset(base) };
        self.push(op, Class::Int, args)
    }
}
