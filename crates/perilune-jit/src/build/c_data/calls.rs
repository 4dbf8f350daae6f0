//! Calls of C functions and of ctypes, and the library functions that take C data.

use super::super::calls::{Call, CallKind, Results};
use super::super::emit::Place;
use super::super::{Builder, Count, Flow};
use super::Given;
use super::convert::width_of;
use crate::ir::{Class, Cond, IntOp, Memory, Node, Op, Pair, Reason, UnaryOp};
use crate::runtime::effects::{self, Function, Returns};
use perilune_bytecode::doubles::EXACT_LIMIT;
use perilune_bytecode::instruction::Operation;
use perilune_intrinsics::Extension;
use perilune_intrinsics::c_data::{CIntrinsic, COperand, CScalar, CSignature, CType, Recipe, Writing};
use perilune_os::platform::{ABI, Abi};
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::layout::{USERDATA_TAIL, VM_TAG_NAMES};
use perilune_vm::{Event, Intrinsic, Table, Tag, Value};
use smallvec::SmallVec;

/// What a call in the IR can pass.
const MAX_INTEGERS: usize = 6;
const MAX_FLOATS: usize = 8;

impl Builder<'_> {
    /// The function, at position 0, or an argument. It is read afresh, since an earlier one may have made it escape.
    pub(super) fn call_operand(&mut self, call: Call, position: usize) -> Given {
        let (value, feedback) = (self.read(call.slot + position), self.frame.feedback());
        let seen =
            [&feedback.left, &feedback.right, &feedback.value].get(position).map_or(Tags::NONE, |tags| tags.get());
        self.given(value, position, seen)
    }

    /// If the callee has always been a C function or a ctype, makes the call, which ends the path, and says so.
    pub(in super::super) fn call_c_data(&mut self, call: Call, count: usize, results: &mut Results) -> bool {
        if !self.heap.has_c_data() {
            return false;
        }
        let callee = self.call_operand(call, 0);
        let is_record = |&metatable: &Table| matches!(self.rules().operand(metatable), Some(COperand::Record));
        if !callee.is_c_data() || callee.types.iter().any(is_record) {
            return false;
        }
        self.for_c_type(&callee, |builder, callee, metatable| {
            let outcome = match (builder.rules().operand(metatable), builder.rules().signature(metatable)) {
                (Some(COperand::Type), _) => match builder.constructor_of(metatable) {
                    Some((_, custom)) if custom.as_closure().is_some() => {
                        let custom = builder.constant(custom);
                        return builder.call_through(custom, call, count, results);
                    }
                    Some((recipe, custom)) if custom.is_nil() => {
                        builder.construct(&recipe, call, 1..count + 1).map(Some)
                    }
                    _ => return builder.call_unknown(call, results),
                },
                // Nothing is written to the Lua stack unless the C function calls back.
                (_, Some(signature)) if builder.heap.lacks_callbacks() || builder.can_be_called_back(call) => {
                    builder.call_directly(callee, &signature, call, count)
                }
                // It has no frame that a tail call would have to leave first.
                _ if builder.rules().is_function(metatable) => {
                    return builder.call_by_runtime(Intrinsic::None, call, results);
                }
                _ => return builder.call_unknown(call, results),
            };
            if let Ok(result) = outcome {
                builder.write(call.slot, result.unwrap_or(Pair::NIL));
                builder.deliver(call, Count::Known(result.is_some().into()), results);
            }
        });
        true
    }

    /// Whether a callback could make the frame of this call from the current instruction's snapshot.
    fn can_be_called_back(&mut self, call: Call) -> bool {
        let is_own = match self.frame.current().operation {
            Operation::Call { function, .. } | Operation::TailCall { function, .. } => {
                self.frame.slot(function) == call.slot && matches!(call.kind, CallKind::Plain | CallKind::Tail)
            }
            _ => false,
        };
        is_own && !self.heap.counts_instructions() && self.restart.is_none() && !self.frame.has_failed(Reason::Callback)
    }

    /// How to make a ctype's instances, and its `__new`.
    fn constructor_of(&mut self, metatable: Table) -> Option<(Recipe, Value)> {
        let recipe = self.rules().type_of(metatable).and_then(|ty| self.rules().recipe(ty))?;
        let custom = self.metatype_field(recipe.layout.metatable, self.rules().names().constructor)?;
        Some((recipe, custom))
    }

    /// A new object, from the arguments at `positions`.
    fn construct(&mut self, recipe: &Recipe, call: Call, positions: std::ops::Range<usize>) -> Flow<Pair> {
        let finalizer = if recipe.is_record {
            self.metatype_field(recipe.layout.metatable, self.heap.event_name(Event::Gc))
        } else {
            Some(Value::NIL)
        };
        if !finalizer.is_some_and(Value::is_nil) || positions.len() > recipe.parts.len() {
            return Err(self.fall_back());
        }
        let mut nodes = SmallVec::<[Node; 8]>::new();
        for (position, &(_, to)) in positions.clone().zip(&recipe.parts) {
            let given = self.call_operand(call, position);
            // A lone struct or array may be one to copy, and a lone string may be bytes.
            let is_ambiguous =
                positions.len() == 1 && recipe.scalar.is_none() && matches!(to.writing, Writing::Pointer(_));
            nodes.push(if is_ambiguous { Err(self.fall_back()) } else { self.c_scalar(&given, to) }?);
        }
        let object = self.new_userdata(recipe.layout, &[]);
        let count = if recipe.repeats && nodes.len() == 1 { recipe.parts.len() } else { nodes.len() };
        for (&(offset, to), &node) in recipe.parts.iter().zip(nodes.iter().cycle()).take(count) {
            self.store_raw(Place::new(width_of(to.scalar), object.payload, USERDATA_TAIL + offset as i32), node);
        }
        Ok(self.refine(object))
    }

    fn c_argument(&mut self, given: &Given, to: CScalar) -> Flow<Node> {
        self.c_scalar(given, to).map(|node| self.extend(to.scalar, node))
    }

    fn variadic_argument(&mut self, given: &Given) -> Flow<Node> {
        let is_number = |&metatable: &Table| matches!(self.rules().operand(metatable), Some(COperand::Number(_)));
        if given.types.iter().any(is_number) || given.likely.is_within(Tags::NUMBER) {
            let number = self.c_number(given)?.value;
            return match self.ir.tag(number) {
                _ if !self.heap.dialect().has_integer_subtype && !given.is_c_data() => Ok(self.number_as_float(number)),
                Some(Tag::Integer) => Ok(number.payload),
                Some(_) => Ok(self.ir.float_payload(number)),
                None => Err(self.fall_back()),
            };
        }
        // Numbers convert to pointers in a cast, but not here.
        let likely = given.likely - Tags::NUMBER;
        self.c_pointer(&Given { likely, ..given.clone() }, None)
    }

    /// Turns a call's arguments into those of the helper that makes it by Microsoft's convention, and gives that.
    fn arrange_in_order(
        &mut self,
        address: Node,
        arguments: &mut SmallVec<[Node; 8]>,
        returns: Returns,
    ) -> Flow<Function> {
        if arguments.len() >= MAX_INTEGERS {
            return Err(self.fall_back());
        }
        for node in arguments.iter_mut() {
            if self.ir.graph[*node].class == Class::Float {
                *node = self.ir.unary(UnaryOp::FloatToBits, *node);
            }
        }
        arguments.resize(MAX_INTEGERS - 1, Node::ZERO);
        arguments.push(address);
        Ok(if returns == Returns::Float {
            effects::CALL_IN_ORDER_FOR_FLOAT
        } else {
            effects::CALL_IN_ORDER_FOR_INTEGER
        })
    }

    fn call_directly(&mut self, callee: Pair, signature: &CSignature, call: Call, count: usize) -> Flow<Option<Pair>> {
        let fixed = signature.parameters.len();
        // Apple's Arm passes variable arguments on the stack.
        if count < fixed || count > fixed && (!signature.is_variadic || ABI == Abi::AppleArm) {
            return Err(self.fall_back());
        }
        let result = signature.result.map(|from| self.or_fall_back(from.reading).map(|reading| (from.scalar, reading)));
        let (result, address) = (result.transpose()?, self.held_address(callee));
        self.guard_that(address, Cond::Ne, 0, Reason::Callee)?;
        let mut arguments = SmallVec::<[Node; 8]>::new();
        for position in 1..=count {
            let given = self.call_operand(call, position);
            arguments.push(match signature.parameters.get(position - 1) {
                Some(&to) => self.c_argument(&given, to)?,
                None => self.variadic_argument(&given)?,
            });
        }
        let returns = signature
            .result
            .map_or(Returns::Nothing, |result| if result.scalar.is_float() { Returns::Float } else { Returns::Word });
        let may_call_back = !self.heap.lacks_callbacks();
        let (function, address) = if ABI == Abi::Microsoft {
            let helper = self.arrange_in_order(address, &mut arguments, returns)?;
            (helper, self.ir.int(helper.address() as i64))
        } else {
            let floats = arguments.iter().filter(|&&node| self.ir.graph[node].class == Class::Float).count();
            let (integers, known) = (count - floats, self.ir.graph.as_int(address).filter(|_| !signature.is_variadic));
            if floats > MAX_FLOATS || integers + usize::from(known.is_none() && !may_call_back) > MAX_INTEGERS {
                return Err(self.fall_back());
            }
            let function = match known {
                _ if may_call_back => Function::foreign(0, returns),
                Some(address) => Function::foreign(address as usize, returns),
                None => {
                    arguments.extend(std::iter::repeat_n(Node::ZERO, MAX_INTEGERS - 1 - integers).chain([address]));
                    if returns == Returns::Float { effects::CALL_FOR_FLOAT } else { effects::CALL_FOR_INTEGER }
                }
            };
            (function, address)
        };
        let raw = if may_call_back {
            (self.state.open, self.state.snapshot) = (Some((call.slot, Count::Known(count + 1))), None);
            arguments.insert(0, address);
            let exit = self.new_exit(Reason::Callback);
            self.call_as(Op::CallForeign(exit), function, &arguments)
        } else {
            self.call(function, &arguments)
        };
        Ok(result.map(|(scalar, reading)| {
            let node = self.extend(scalar, raw);
            self.lua_value(scalar, reading, node)
        }))
    }

    /// The result, if any, of a library function, if it is one of `ffi`'s or is given C data, and can be compiled.
    pub(in super::super) fn c_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        call: Call,
        count: usize,
    ) -> Option<Flow<Option<Pair>>> {
        match Extension::from_tag(intrinsic) {
            _ if count == 0 || !self.heap.has_c_data() => None,
            Some(Extension::C(CIntrinsic::Copy)) if count == 3 => Some(self.copy_bytes(call).map(|()| None)),
            _ => self.c_function(intrinsic, call, count).map(|result| result.map(Some)),
        }
    }

    fn copy_bytes(&mut self, call: Call) -> Flow {
        extern "C" fn copy(to: *mut u8, from: *const u8, length: usize) {
            // SAFETY: the script vouches for the addresses, as it does to the FFI's own function.
            unsafe {
                if length > 0 {
                    to.copy_from(from, length)
                }
            }
        }
        let mut arguments = SmallVec::<[Node; 3]>::new();
        for (position, target) in (1..).zip(self.rules().any_targets()) {
            let given = self.call_operand(call, position);
            arguments.push(self.c_pointer(&given, Some(target))?);
        }
        let given = self.call_operand(call, 3);
        let length = self.c_number(&given).and_then(|length| self.truncate(length))?;
        self.guard_that(length, Cond::Ge, 0, Reason::Range)?;
        arguments.push(length);
        self.call(Function::foreign(copy as *const () as usize, Returns::Nothing), &arguments);
        Ok(())
    }

    fn c_function(&mut self, intrinsic: Intrinsic, call: Call, count: usize) -> Option<Flow<Pair>> {
        let intrinsic = match (intrinsic, Extension::from_tag(intrinsic)) {
            (_, Some(Extension::C(intrinsic))) => intrinsic,
            (_, Some(Extension::Bit(op))) => return self.wide_bit_operation(op, call, count),
            (Intrinsic::Type | Intrinsic::ToNumber, _) if count == 1 => {
                let given = Some(self.call_operand(call, 1)).filter(|given| !given.types.is_empty())?;
                return match intrinsic {
                    Intrinsic::Type => Some(self.c_type_name(&given)),
                    _ => given.is_c_data().then(|| self.c_to_number(&given)),
                };
            }
            _ => return None,
        };
        let named = self.call_operand(call, 1);
        let ty = match (self.as_constant(named.value).and_then(Value::as_string), &named.types[..]) {
            (Some(text), _) => self.rules().type_named(text)?,
            (_, &[metatable]) if named.is_c_data() => self.rules().type_of(metatable)?,
            _ => return None,
        };
        let (recipe, size) = (self.rules().recipe(ty), self.rules().size_of(ty));
        let check = |builder: &mut Self| {
            if named.is_c_data() { builder.by_c_type(&named, |_, _, _| Ok(Pair::NIL)).map(drop) } else { Ok(()) }
        };
        Some(match (intrinsic, count) {
            (CIntrinsic::New, _) => {
                let recipe = recipe.filter(|recipe| count - 1 <= recipe.parts.len())?;
                check(self).and_then(|()| self.construct(&recipe, call, 2..count + 1))
            }
            (CIntrinsic::Cast, 2) => {
                let recipe = recipe?;
                let to = recipe.scalar?;
                check(self).and_then(|()| self.cast(&recipe, to, call))
            }
            (CIntrinsic::IsType, 2) => check(self).and_then(|()| self.is_instance(call, ty)),
            (CIntrinsic::SizeOf, 1) => {
                let size = Pair::integer(self.ir.int(size?));
                check(self).map(|()| size)
            }
            _ => return None,
        })
    }

    fn cast(&mut self, recipe: &Recipe, to: CScalar, call: Call) -> Flow<Pair> {
        let given = self.call_operand(call, 2);
        let convert = |builder: &mut Self, given: &Given| {
            let is_pointer =
                |&metatable: &Table| matches!(builder.rules().operand(metatable), Some(COperand::Pointer { .. }));
            let node = match to.writing {
                Writing::Pointer(_) => builder.c_pointer(given, None),
                Writing::Number if !to.scalar.is_float() && given.is_c_data() && given.types.iter().all(is_pointer) => {
                    builder.c_pointer(given, None)
                }
                _ => builder.c_scalar(given, to),
            }?;
            let word = builder.extend(to.scalar, node);
            Ok(builder.new_userdata(recipe.layout, &[word]))
        };
        match given.types[..] {
            // A cast to the same type gives the same object.
            [own] if own == recipe.layout.metatable && given.is_c_data() => {
                self.by_c_type(&given, |_, object, _| Ok(object))
            }
            _ if given.types.contains(&recipe.layout.metatable) => Err(self.fall_back()),
            _ => convert(self, &given),
        }
    }

    fn is_instance(&mut self, call: Call, of: CType) -> Flow<Pair> {
        let given = self.call_operand(call, 2);
        let is_userdata = self.ir.is(given.value, Tag::Userdata);
        if !given.likely.has(Tag::Userdata) {
            return self.guard(is_userdata.opposite(), Reason::Type).map(|()| self.constant(Value::FALSE));
        }
        let by_type = |builder: &mut Self, _, metatable| {
            let is_instance = builder.rules().type_of(metatable).is_some_and(|ty| builder.rules().is_instance(ty, of));
            Ok(builder.constant(is_instance.into()))
        };
        self.choose(
            is_userdata,
            |builder| builder.by_c_type(&given, by_type),
            |builder| Ok(builder.constant(Value::FALSE)),
        )
    }

    fn c_type_name(&mut self, given: &Given) -> Flow<Pair> {
        let name = self.constant(self.rules().names().c_data.into());
        if given.is_c_data() {
            return self.by_c_type(given, |_, _, _| Ok(name));
        }
        let is_userdata = self.ir.is(given.value, Tag::Userdata);
        let of_tag = |builder: &mut Self| {
            let place = builder.ir.indexed(Place::word(Node::VM, VM_TAG_NAMES), given.value.tag, 3);
            Ok(Pair::of(Tag::String, builder.ir.load(place, Memory::FIXED)))
        };
        self.choose(is_userdata, |builder| builder.by_c_type(given, |_, _, _| Ok(name)), of_tag)
    }

    /// An integer that is too large to stay one fails a guard.
    fn c_to_number(&mut self, given: &Given) -> Flow<Pair> {
        let number = self.c_number(given)?;
        let has_integers = self.heap.dialect().has_integer_subtype;
        match self.ir.tag(number.value) {
            Some(Tag::Integer) if number.is_unsigned => {
                self.guard_that(
                    number.value.payload,
                    Cond::BelowEq,
                    if has_integers { i64::MAX } else { EXACT_LIMIT - 1 },
                    Reason::Range,
                )?;
            }
            Some(Tag::Float) => {}
            _ if !has_integers => {
                let biased = self.ir.with_constant(IntOp::Add, number.value.payload, EXACT_LIMIT);
                self.guard_that(biased, Cond::Below, 2 * EXACT_LIMIT, Reason::Range)?;
            }
            _ => {}
        }
        Ok(number.value)
    }
}
