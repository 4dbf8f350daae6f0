//! The heap as memory tools see it: each reference with a name, and each object with a size.
//!
//! This restates [`trace`](super::trace::trace), which has no time for names. Nothing here changes an object or
//! allocates one, so it may be used wherever the frames are up to date, in any phase of a collection.

use super::trace::Typed;
use super::weak::{Weakness, is_never_cleared};
use crate::debug::Frame;
use crate::object::Object;
use crate::stack::{SPARE_SLOTS, Slot};
use crate::{Event, Table, Thread, Value, Vm};

/// What a holder calls an object that it refers to.
#[derive(Clone, Copy)]
pub enum Label<'a> {
    /// The value under this key of a table.
    Entry(Value),
    /// A local variable, or an upvalue.
    Variable(&'a [u8]),
    /// A part that a script knows of but does not name, such as a metatable or a key.
    Part(&'static str),
    /// A part that only the runtime knows of.
    Hidden,
}

/// Whether a reference keeps its object alive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strength {
    Strong,
    /// It does not, so the object must not be read unless it is known to be alive.
    Weak,
    /// It does for as long as this key of a table with weak keys is alive.
    WithKey(Object),
}

#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub target: Object,
    pub label: Label<'a>,
    pub strength: Strength,
}

/// An active function, with the slots that are its own.
#[derive(Clone, Copy)]
pub struct Activation {
    pub frame: Frame,
    end: Slot,
}

fn strong(visit: &mut impl FnMut(Reference), label: Label, target: Option<Object>) {
    if let Some(target) = target {
        visit(Reference { target, label, strength: Strength::Strong });
    }
}

impl Thread {
    /// The active functions, innermost first.
    pub fn activations(self) -> impl Iterator<Item = Activation> {
        let own =
            |end: &mut Slot, frame: Frame| Some(Activation { frame, end: std::mem::replace(end, frame.origin().0) });
        self.frames().scan(self.top(), own)
    }
}

impl Activation {
    pub fn references(self, mut visit: impl FnMut(Reference)) {
        let (function, base, first) = (self.frame.function(), self.frame.base(), self.frame.origin().0);
        let closure = function.as_closure();
        let mut locals = closure.iter().flat_map(|closure| closure.proto.bytecode.locals_at(self.frame.pc()));
        let unnamed = Label::Part(if closure.is_some() { "temporary" } else { "argument" });
        for value in base.values(self.end.max(base) - base) {
            strong(&mut visit, locals.next().map_or(unnamed, |local| Label::Variable(&local.name)), value.as_object());
        }
        for extra in first.values(base - 1 - first).iter().skip(1) {
            strong(&mut visit, Label::Part("..."), extra.as_object());
        }
        strong(&mut visit, Label::Part("function"), function.as_object());
    }
}

impl Vm {
    /// What the runtime itself keeps alive, the threads in use and the registry among it.
    pub fn runtime_roots(&self) -> impl Iterator<Item = Object> {
        self.root_objects().chain(self.collector.finalizers.due.iter().copied())
    }

    /// What the host's handles keep alive, those inside userdata included.
    pub fn host_roots(&self) -> Vec<Object> {
        let mut roots = Vec::new();
        self.collector.host_roots.iter().for_each(|host| host.gather(true, &[], &mut roots));
        roots
    }

    /// Visits what an object refers to. What a thread's active functions hold is left to [`Thread::activations`].
    pub fn references(&self, object: Object, mut visit: impl FnMut(Reference)) {
        let visit = &mut visit;
        match object.typed() {
            Typed::Table(table) => {
                self.entry_references(table, visit);
                strong(visit, Label::Part("metatable"), table.metatable().map(Table::object));
                strong(visit, Label::Hidden, Some(table.shape().object()));
            }
            Typed::String(string) => string.referenced_buffers().for_each(|it| strong(visit, Label::Hidden, Some(it))),
            Typed::Closure(closure) => {
                for (upvalue, info) in closure.upvalues().iter().zip(&closure.proto.bytecode.upvalues) {
                    let label = info.name.as_deref().map_or(Label::Part("upvalue"), Label::Variable);
                    strong(visit, label, upvalue.get().get().as_object());
                    strong(visit, Label::Hidden, Some(upvalue.get().object()));
                }
                strong(visit, Label::Part("code"), Some(closure.proto.object()));
            }
            Typed::Native(native) => {
                native.upvalues().iter().for_each(|it| strong(visit, Label::Part("upvalue"), it.get().as_object()));
            }
            Typed::Userdata(userdata) => {
                strong(visit, Label::Part("metatable"), userdata.metatable().map(Table::object));
                let mut user_value = |value: Value| strong(visit, Label::Part("user value"), value.as_object());
                userdata.user_values().iter().for_each(|value| user_value(value.get()));
                if let Some(trace) = userdata.class.and_then(|class| class.trace) {
                    // SAFETY: a userdata with a class holds that class's value from before anything can reach it.
                    unsafe { trace(userdata.data(), &mut user_value) };
                }
            }
            Typed::Thread(thread) => {
                let (start, end) =
                    (thread.start.get(), thread.frames().last().map_or(thread.top(), |it| it.origin().0));
                start.values(end - start).iter().for_each(|it| strong(visit, Label::Part("stack"), it.as_object()));
                thread.open_upvalues().for_each(|upvalue| strong(visit, Label::Hidden, Some(upvalue.object())));
            }
            Typed::Proto(proto) => {
                proto.constants.iter().for_each(|it| strong(visit, Label::Part("constant"), it.as_object()));
                proto.children.iter().for_each(|child| strong(visit, Label::Part("code"), Some(child.object())));
                if let Some(code) = proto.code() {
                    code.planned_shapes().for_each(|shape| strong(visit, Label::Hidden, Some(shape.object())));
                }
            }
            Typed::Shape(shape) => {
                strong(visit, Label::Hidden, shape.parent.map(|parent| parent.object()));
                let inherited = shape.parent.map_or(0, |parent| parent.field_count());
                shape.keys()[inherited..].iter().for_each(|key| strong(visit, Label::Hidden, Some(key.object())));
            }
            // The value of an upvalue is given as that of each closure which shares it.
            Typed::Upvalue(_) | Typed::Buffer => {}
        }
    }

    fn entry_references(&self, table: Table, visit: &mut impl FnMut(Reference)) {
        let weakness = Weakness::of(table, self.event_name(Event::Mode));
        let has_weak_keys = matches!(weakness, Some(Weakness::Keys | Weakness::Both));
        let has_weak_values = matches!(weakness, Some(Weakness::Values | Weakness::Both));
        let (mut position, first_node) = (0, table.array_size() + table.shape().field_count());
        while let Some((key, value)) = table.entry_from(&mut position) {
            let weak_key = key.as_object().filter(|_| has_weak_keys && !is_never_cleared(key));
            if let Some(target) = value.as_object() {
                let strength = match weak_key {
                    _ if has_weak_values && !is_never_cleared(value) => Strength::Weak,
                    Some(key) => Strength::WithKey(key),
                    None => Strength::Strong,
                };
                visit(Reference { target, label: Label::Entry(key), strength });
            }
            // The keys of fields are the shape's.
            if let Some(target) = key.as_object().filter(|_| position > first_node) {
                let strength = if weak_key.is_some() { Strength::Weak } else { Strength::Strong };
                visit(Reference { target, label: Label::Part("key"), strength });
            }
        }
    }

    /// Visits the address and the size of an object's cell, and of those that it alone owns.
    pub fn cells_of(&self, object: Object, mut visit: impl FnMut(usize, usize)) {
        visit(object.address(), self.heap.cell_size(object.cell()));
        if let Typed::Table(table) = object.typed() {
            table.outside_parts(|cell, _| visit(cell.address(), self.heap.cell_size(cell)));
        }
    }

    /// The bytes of an object's cells, and of its stack or its bytecode.
    pub fn size_of_object(&self, object: Object) -> usize {
        let mut bytes = match object.typed() {
            Typed::Thread(thread) => (thread.stack_size() + SPARE_SLOTS) * size_of::<Value>(),
            Typed::Proto(proto) => proto.charge.bytes(),
            _ => 0,
        };
        self.cells_of(object, |_, size| bytes += size);
        bytes
    }

    /// Has `observer` told of each new cell from now on. All allocation then takes the slow path.
    pub fn observe_allocations(&mut self, observer: AllocationObserver) {
        self.heap.observer = Some(observer);
        self.heap.abandon_runs();
    }
}

/// Is given the running thread, and the address and the size of a cell that holds nothing yet.
pub type AllocationObserver = Box<dyn FnMut(Thread, usize, usize)>;

impl Object {
    pub fn as_proto(self) -> Option<crate::Proto> {
        if let Typed::Proto(proto) = self.typed() { Some(proto) } else { None }
    }
}
