//! What each kind of object refers to. The marker and the verifier both walk the heap with this.

use crate::heap::HeapCell;
use crate::object::{Closure, Kind, Native, Object, Proto, Str, Thread, Upvalue, Userdata};
use crate::table::{Shape, Table};
use crate::{Tag, Value, Vm};
use std::ops::Range;

pub(crate) trait Tracer {
    fn object(&mut self, object: Object);

    /// A cell that one table owns.
    fn part(&mut self, cell: HeapCell);

    /// The keys and values of a table, which may be weak.
    fn entries(&mut self, table: Table);

    #[inline]
    fn shape(&mut self, shape: Shape) {
        self.object(shape.object());
    }

    #[inline(always)]
    fn value(&mut self, value: Value) {
        if let Some(object) = value.as_object() {
            self.object(object);
        }
    }

    #[inline(always)]
    fn optional<T>(&mut self, object: Option<crate::object::Gc<T>>) {
        if let Some(object) = object {
            self.object(object.object());
        }
    }

    /// Called after a thread's live slots have been visited.
    fn thread_scanned(&mut self, _thread: Thread) {}
}

/// An object by its kind.
pub(crate) enum Typed {
    String(Str),
    Table(Table),
    Closure(Closure),
    Native(Native),
    Userdata(Userdata),
    Thread(Thread),
    Upvalue(Upvalue),
    Proto(Proto),
    Shape(Shape),
    Buffer,
}

impl Object {
    #[inline]
    pub(crate) fn typed(self) -> Typed {
        // SAFETY: each cast follows the object's kind.
        unsafe {
            match self.kind() {
                Kind::String => Typed::String(self.cast()),
                Kind::Table => Typed::Table(self.cast()),
                Kind::Closure => Typed::Closure(self.cast()),
                Kind::Native => Typed::Native(self.cast()),
                Kind::Userdata => Typed::Userdata(self.cast()),
                Kind::Thread => Typed::Thread(self.cast()),
                Kind::Upvalue => Typed::Upvalue(self.cast()),
                Kind::Proto => Typed::Proto(self.cast()),
                Kind::Shape => Typed::Shape(self.cast()),
                Kind::Buffer => Typed::Buffer,
            }
        }
    }
}

#[inline(always)]
pub(crate) fn trace(tracer: &mut impl Tracer, object: Object) {
    match object.typed() {
        Typed::Table(table) => {
            tracer.shape(table.shape());
            tracer.optional(table.metatable());
            table.outside_parts(|cell, _| tracer.part(cell));
            tracer.entries(table);
        }
        Typed::String(string) => string.referenced_buffers().for_each(|buffer| tracer.object(buffer)),
        Typed::Closure(closure) => {
            tracer.object(closure.proto.object());
            closure.upvalues().iter().for_each(|upvalue| tracer.object(upvalue.get().object()));
        }
        Typed::Upvalue(upvalue) => tracer.value(upvalue.get()),
        Typed::Native(native) => native.upvalues().iter().for_each(|value| tracer.value(value.get())),
        Typed::Userdata(userdata) => {
            tracer.optional(userdata.metatable());
            userdata.user_values().iter().for_each(|value| tracer.value(value.get()));
            if let Some(trace) = userdata.class.and_then(|class| class.trace) {
                // SAFETY: a userdata with a class holds that class's value from before the first safepoint.
                unsafe { trace(userdata.data(), &mut |value| tracer.value(value)) };
            }
        }
        Typed::Thread(thread) => {
            let start = thread.start.get();
            start.values(thread.top() - start).iter().for_each(|&value| tracer.value(value));
            thread.open_upvalues().for_each(|upvalue| tracer.object(upvalue.object()));
            tracer.thread_scanned(thread);
        }
        Typed::Proto(proto) => {
            proto.constants.iter().for_each(|&constant| tracer.value(constant));
            proto.children.iter().for_each(|child| tracer.object(child.object()));
            if let Some(code) = proto.code() {
                code.planned_shapes().for_each(|shape| tracer.object(shape.object()));
            }
        }
        Typed::Shape(shape) => {
            tracer.optional(shape.parent);
            let inherited = shape.parent.map_or(0, |parent| parent.field_count());
            shape.keys()[inherited..].iter().for_each(|key| tracer.object(key.object()));
        }
        Typed::Buffer => {}
    }
}

/// How many positions [`trace_entries`] has: the array's, then the hash part's.
#[inline]
pub(crate) fn entry_positions(table: Table) -> usize {
    table.array_size() + table.hash_part().size()
}

/// Visits a range of a table's entries as strong ones. The fields go with position zero.
#[inline(always)]
pub(crate) fn trace_entries(tracer: &mut impl Tracer, table: Table, positions: Range<usize>) {
    if positions.start == 0 {
        for slot in 0..table.shape().field_count() {
            tracer.value(table.field(slot));
        }
    }
    let (tags, size) = (table.array_tags(), table.array_size());
    let elements = positions.start.min(size)..positions.end.min(size);
    // A long run of numbers is passed over many tags at a time.
    if elements.len() < 16
        || tags[elements.clone()].iter().fold(0, |most, &tag| most.max(tag as u8)) >= Tag::String as u8
    {
        for index in elements {
            tracer.value(table.array_get(index as i64 + 1).unwrap_or(Value::NIL));
        }
    }
    for node in &table.hash_part().nodes()[positions.start.saturating_sub(size)..positions.end.saturating_sub(size)] {
        if node.is_empty() {
            node.retire();
        } else {
            tracer.value(node.key());
            tracer.value(node.value());
        }
    }
}

impl Vm {
    pub(crate) fn root_objects(&self) -> impl Iterator<Item = Object> + use<'_> {
        let threads = [self.thread.object(), self.main_thread.object()];
        let errors = [self.error.value, self.error.abort.into(), self.error.deferred.map(|it| it.value).into()];
        let in_flight = self.error.in_flight.iter().filter_map(|error| Some(error.upgrade()?.failure.value));
        self.roots.objects().chain(threads).chain(errors.into_iter().chain(in_flight).filter_map(Value::as_object))
    }
}
