//! A prototype in a state: its bytecode, its constants as values, and what the two tiers keep about it.

use super::{Closure, Gc, Header, Kind, Str};
use crate::heap::Charge;
use crate::interpreter::{Code, Op};
use crate::{Result, Value, Vm};
use hashbrown::HashMap;
use perilune_bytecode::dialect::SourceNames;
use perilune_bytecode::instruction::Source;
use perilune_bytecode::{Bytes, Constant, MAX_SHORT_STRING, Prototype, chunk_id};
use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

/// An instruction, its line, and what the interpreter and the feedback add once it runs.
const BYTES_PER_INSTRUCTION: usize = 40;
/// What the allocator and the counts of references add to a function's lists, and to a text.
const BYTES_PER_FUNCTION: usize = 128;
const BYTES_PER_TEXT: usize = 24;

#[repr(C)]
pub struct ProtoObject {
    header: Header,
    pub param_count: u8,
    pub max_stack: u8,
    /// Calls left before the function is offered to the JIT. Zero while it has compiled code.
    pub countdown: Cell<u32>,
    /// Where compiled code calls this function: its machine code, or a stub that runs the interpreter.
    pub(crate) entry: Cell<usize>,
    /// The instructions of `code`; null until it is prepared.
    pub(crate) ops: Cell<*const Op>,
    pub(crate) closure_count: Cell<u8>,
    pub(crate) has_run: Cell<bool>,
    /// The function's one closure, once a call site has seen it. Held weakly.
    pub(crate) first_closure: Cell<Option<Closure>>,
    pub bytecode: Arc<Prototype>,
    pub constants: Box<[Value]>,
    pub children: Box<[Proto]>,
    pub(crate) code: OnceCell<Code>,
    pub(crate) charge: Charge,
    /// For what observing it has recorded.
    pub(crate) feedback_charge: Charge,
    /// For the chunk's name, which is often its whole text, and lasts as long as any of its functions.
    _name_charge: Rc<Charge>,
}

pub type Proto = Gc<ProtoObject>;

impl ProtoObject {
    /// The interpreter's form of the function, with its feedback, if it has been prepared.
    pub fn code(&self) -> Option<&Code> {
        self.code.get()
    }
}

impl Proto {
    /// # Safety
    /// Until it is replaced, `entry` is this function's compiled code, or the JIT's stub for the interpreter.
    pub unsafe fn set_entry(self, entry: usize) {
        self.entry.set(entry);
    }

    /// The value of an operand that is neither a register nor an upvalue.
    #[inline(always)]
    pub fn literal(self, source: Source) -> Value {
        match source {
            Source::Constant(index) => self.constants[index as usize],
            Source::Boolean(boolean) => boolean.into(),
            Source::Integer(integer) => i64::from(integer).into(),
            Source::Float(whole) => f64::from(whole).into(),
            Source::Register(_) | Source::Upvalue(_) => unreachable!("only a frame has the value"),
        }
    }

    /// The chunk's name as messages give it.
    pub fn short_source(self) -> Vec<u8> {
        chunk_id(self.bytecode.source.as_deref().unwrap_or(b"=?"), SourceNames::FirstLine)
    }

    pub fn has_one_closure(self) -> bool {
        self.closure_count.get() == 1
    }

    /// Once this holds, it does for good, and further closures need not be counted.
    pub fn has_several_closures(self) -> bool {
        self.closure_count.get() > 1
    }

    /// The only closure ever made of this prototype, if there is just one and a call site has seen it.
    pub fn only_closure(self) -> Option<Closure> {
        self.first_closure.get().filter(|_| self.has_one_closure())
    }
}

/// What a prototype is charged for outside the heap.
fn measure(bytecode: &Prototype) -> usize {
    // A string constant has a copy in the bytecode.
    let texts = bytecode.constants.iter().map(|constant| match constant {
        Constant::String(bytes) => BYTES_PER_TEXT + bytes.len(),
        _ => 0,
    });
    let locals = bytecode.locals.iter().map(|local| size_of_val(local) + local.name.len());
    let upvalues = (bytecode.upvalues.iter())
        .map(|upvalue| size_of_val(upvalue) + upvalue.name.as_ref().map_or(0, |name| name.len()));
    let constants = bytecode.constants.len() * (size_of::<Constant>() + size_of::<Value>());
    let parts = size_of::<Prototype>() + BYTES_PER_FUNCTION + constants + 2 * size_of_val(&*bytecode.children);
    parts + bytecode.length() * BYTES_PER_INSTRUCTION + texts.chain(locals).chain(upvalues).sum::<usize>()
}

/// What the functions of one chunk share.
struct Shared {
    /// Equal long strings are one object, as `%p` can tell.
    long_strings: HashMap<Bytes, Str>,
    name_charge: Rc<Charge>,
}

impl Vm {
    /// A closure of a loaded chunk. Its first upvalue is the table of globals, and any others are nil.
    pub fn instantiate(&mut self, chunk: Arc<Prototype>) -> Result<Closure> {
        self.heap.is_new = false;
        let mut shared = Shared { long_strings: HashMap::new(), name_charge: Rc::new(self.new_object_charge()) };
        self.charge(&shared.name_charge, chunk.source.as_ref().map_or(0, |name| name.len()))?;
        let proto = self.new_proto(chunk, &mut shared)?;
        self.handlers.debugger.inspect(|debugger| (debugger.loaded)(self, proto));
        self.new_chunk_closure(proto)
    }

    /// Another closure of a chunk, as [`Vm::instantiate`] makes the first. They share feedback and compiled code.
    pub fn new_chunk_closure(&mut self, proto: Proto) -> Result<Closure> {
        self.new_closure(proto, |vm, index| vm.new_upvalue(if index == 0 { vm.globals() } else { Value::NIL }))
    }

    fn new_proto(&mut self, bytecode: Arc<Prototype>, shared: &mut Shared) -> Result<Proto> {
        let (charge, feedback_charge) = (self.new_object_charge(), self.new_charge());
        self.charge(&charge, measure(&bytecode))?;
        let mut constants = Vec::with_capacity(bytecode.constants.len());
        for constant in &bytecode.constants {
            constants.push(match constant {
                Constant::Nil => Value::NIL,
                Constant::Boolean(boolean) => (*boolean).into(),
                Constant::Integer(integer) => (*integer).into(),
                Constant::Float(float) => (*float).into(),
                Constant::Boxed(numeral) => self.boxed_constant(*numeral)?,
                Constant::String(bytes) if bytes.len() <= MAX_SHORT_STRING => self.new_string(bytes)?.into(),
                Constant::String(bytes) => match shared.long_strings.get(bytes) {
                    Some(&string) => string.into(),
                    None => (*shared.long_strings.entry(bytes.clone()).or_insert(self.new_string(bytes)?)).into(),
                },
            });
        }
        let children = bytecode.children.iter().map(|child| self.new_proto(child.clone(), shared));
        let children = children.collect::<Result<_>>()?;
        let entry = Cell::new(self.tier.interpreter_entry);
        let proto = self.new_object(Kind::Proto, 0, |header| ProtoObject {
            header,
            param_count: bytecode.param_count,
            max_stack: bytecode.max_stack,
            countdown: Cell::new(1),
            entry,
            ops: Cell::new(std::ptr::null()),
            closure_count: Cell::new(0),
            has_run: Cell::new(false),
            first_closure: Cell::new(None),
            bytecode,
            constants: constants.into(),
            children,
            code: OnceCell::new(),
            charge,
            feedback_charge,
            _name_charge: shared.name_charge.clone(),
        })?;
        self.collector.owners.protos.push(proto.object());
        Ok(proto)
    }
}
