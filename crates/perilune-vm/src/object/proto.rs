//! A prototype in a state: its bytecode, its constants as values, and what the two tiers keep about it.

use super::{Closure, Gc, Header, Kind, Str};
use crate::interpreter::{Code, Op};
use crate::{Result, Value, Vm};
use hashbrown::HashMap;
use perilune_bytecode::{Bytes, Constant, MAX_SHORT_STRING, Prototype, chunk_id};
use std::cell::{Cell, OnceCell};
use std::sync::Arc;

/// An instruction, its line, and what the interpreter and the feedback add once it runs.
const BYTES_PER_INSTRUCTION: usize = 40;

#[repr(C)]
pub struct ProtoObject {
    header: Header,
    pub param_count: u8,
    pub max_stack: u8,
    /// Calls left before the function is offered to the JIT. Zero while it has compiled code.
    pub countdown: Cell<u32>,
    /// Where compiled code calls this function: its machine code, or a stub that runs the interpreter.
    pub entry: Cell<usize>,
    /// The instructions of `code`; null until the first call.
    pub(crate) ops: Cell<*const Op>,
    pub(crate) closure_count: Cell<u8>,
    /// The function's one closure, once a call site has seen it. Held weakly.
    pub(crate) first_closure: Cell<Option<Closure>>,
    pub bytecode: Arc<Prototype>,
    pub constants: Box<[Value]>,
    pub children: Box<[Proto]>,
    pub(crate) code: OnceCell<Code>,
    pub(crate) external_size: Cell<usize>,
}

pub type Proto = Gc<ProtoObject>;

impl Proto {
    /// The interpreter's form of the function, with its feedback, if it has ever been called.
    pub fn code<'a>(self) -> Option<&'a Code> {
        // SAFETY: the code is set once, and lives as long as the prototype.
        self.code.get().map(|code| unsafe { &*std::ptr::from_ref(code) })
    }

    /// The bytecode, for as long as the prototype lives.
    #[inline]
    pub fn bytecode<'a>(self) -> &'a Prototype {
        // SAFETY: the prototype holds it.
        unsafe { &*Arc::as_ptr(&self.bytecode) }
    }

    /// The chunk's name as messages give it.
    pub fn short_source(self) -> Vec<u8> {
        chunk_id(self.bytecode.source.as_deref().unwrap_or(b"=?"))
    }

    pub fn has_one_closure(self) -> bool {
        self.closure_count.get() == 1
    }

    /// The only closure ever made of this prototype, if there is just one and a call site has seen it.
    pub fn only_closure(self) -> Option<Closure> {
        self.first_closure.get().filter(|_| self.has_one_closure())
    }

    /// What the prototype is charged for outside the heap.
    fn measure(self) -> usize {
        let bytecode = &*self.bytecode;
        // A string constant has a copy in the bytecode, and a chunk's name is often its whole text.
        let texts = self.constants.iter().filter_map(|constant| constant.as_string()).map(Str::len);
        let name = bytecode.source.as_ref().filter(|_| bytecode.line_defined == 0).map_or(0, |name| name.len());
        let names = bytecode.locals.iter().map(|local| size_of_val(local) + local.name.len());
        let parts = size_of::<Prototype>() + size_of_val(&*bytecode.constants) + size_of_val(&*self.constants);
        parts + bytecode.code.len() * BYTES_PER_INSTRUCTION + texts.chain(names).sum::<usize>() + name
    }
}

impl Vm {
    /// A closure of a loaded chunk. Its first upvalue is the table of globals, and any others are nil.
    pub fn instantiate(&mut self, chunk: Arc<Prototype>) -> Result<Closure> {
        self.heap.is_new = false;
        let proto = self.new_proto(chunk, &mut HashMap::new())?;
        self.new_closure(proto, |vm, index| vm.new_upvalue(if index == 0 { vm.globals() } else { Value::NIL }))
    }

    /// Equal long strings in one chunk are one object, as `%p` can tell.
    fn new_proto(&mut self, bytecode: Arc<Prototype>, long_strings: &mut HashMap<Bytes, Str>) -> Result<Proto> {
        let mut constants = Vec::with_capacity(bytecode.constants.len());
        for constant in &bytecode.constants {
            constants.push(match constant {
                Constant::Nil => Value::NIL,
                Constant::Boolean(boolean) => (*boolean).into(),
                Constant::Integer(integer) => (*integer).into(),
                Constant::Float(float) => (*float).into(),
                Constant::Boxed(numeral) => self.boxed_constant(*numeral)?,
                Constant::String(bytes) if bytes.len() <= MAX_SHORT_STRING => self.new_string(bytes)?.into(),
                Constant::String(bytes) => match long_strings.get(bytes) {
                    Some(&string) => string.into(),
                    None => (*long_strings.entry(bytes.clone()).or_insert(self.new_string(bytes)?)).into(),
                },
            });
        }
        let children = bytecode.children.iter().map(|child| self.new_proto(child.clone(), long_strings));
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
            first_closure: Cell::new(None),
            bytecode,
            constants: constants.into(),
            children,
            code: OnceCell::new(),
            external_size: Cell::new(0),
        })?;
        proto.external_size.set(proto.measure());
        self.heap.external_bytes += proto.external_size.get();
        self.collector.owners.push(proto.object());
        self.request_collection_if_due();
        Ok(proto)
    }
}
