//! Exits, and the state of the interpreter that each one rebuilds.

use super::Node;
use perilune_vm::Proto;
use perilune_vm::call::Link;
use perilune_vm::object::UserdataLayout;
use perilune_vm::table::TableLayout;
use smallvec::SmallVec;

/// A Lua value. The payload is of the float class only if the value is a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    pub tag: Node,
    pub payload: Node,
}

/// Why compiled code hands over to the interpreter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reason {
    Unreached,
    Type,
    Shape,
    Missing,
    Bounds,
    Metatable,
    Identity,
    Callee,
    Count,
    Range,
    Magnitude,
    Declined,
    Intrinsic,
    Depth,
    LoopEntry,
    Layout,
    Kind,
    Span,
    Uniform,
    Turns,
    Callback,
    /// Nothing went wrong: the compiled part of the function ends here.
    Leave,
    Interrupt,
    Hook,
    Outgrown,
    Chaos,
    /// The checking mode has found a fault of the JIT.
    Refuted,
}

impl Reason {
    /// Whether the code guessed wrong, so that compiling it again would help.
    pub fn is_failure(self) -> bool {
        self < Reason::Leave
    }

    /// The reason in a Lua programmer's words.
    pub fn explanation(self) -> &'static str {
        match self {
            Reason::Unreached => "this code had not run before",
            Reason::Type => "a value had a new type",
            Reason::Shape => "a table had other fields than before",
            Reason::Missing => "a key was missing from a table",
            Reason::Bounds => "an index was outside the table's sequence",
            Reason::Metatable => "a value had another metatable",
            Reason::Identity => "another table, closure or upvalue was used",
            Reason::Callee => "another function was called",
            Reason::Count => "there was another number of values",
            Reason::Range => "a number or a length was outside the expected range",
            Reason::Declined => "an operation needed its general form",
            Reason::Intrinsic => "a library function got unusual arguments",
            Reason::Depth => "calls were nested deeply",
            Reason::LoopEntry => "a loop began with other types",
            Reason::Layout => "a key was of a new kind, or a list had other keys",
            Reason::Magnitude => "a sum neared the end of exact doubles, or a dividend was negative",
            Reason::Kind => "a table had come to hash its string keys, or did not yet",
            Reason::Span => "a loop's range was not all within a sequence",
            Reason::Uniform => "a sequence had values of several types",
            Reason::Turns => "a loop had a great many turns",
            Reason::Callback => "a C function called back",
            Reason::Hook => "a count hook was nearly due",
            Reason::Outgrown => "the code had earned a fuller version",
            Reason::Leave => "the compiled loop ended",
            Reason::Interrupt => "the runtime wanted control",
            Reason::Chaos => "a guard was made to fail",
            Reason::Refuted => "the code held a false fact",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Exit {
    pub reason: Reason,
    pub snapshot: u32,
}

/// A child of the function of the frame at `base`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClosureOrigin {
    pub proto: Proto,
    pub index: u32,
    pub base: u16,
}

/// A table that exists only as its contents.
#[derive(Clone, Debug, PartialEq)]
pub struct VirtualTable {
    pub layout: TableLayout,
    /// If it is really a userdata: then the payloads of the fields are the words of its bytes.
    pub userdata: Option<UserdataLayout>,
    /// If it is really a closure: then its one field is the closure that makes it.
    pub closure: Option<ClosureOrigin>,
    /// The address, or zero.
    pub metatable: Node,
    pub fields: SmallVec<[Pair; 4]>,
    pub elements: SmallVec<[Pair; 2]>,
}

impl VirtualTable {
    /// About how many bytes it takes in all.
    pub fn footprint(&self) -> usize {
        size_of::<VirtualTable>() + size_of_val(&*self.fields) + size_of_val(&*self.elements)
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.fields.iter().chain(&self.elements).flat_map(|pair| [pair.tag, pair.payload]).chain([self.metatable])
    }

    pub fn rewrite(&mut self, mut replacement: impl FnMut(Node) -> Node) {
        self.metatable = replacement(self.metatable);
        for pair in self.fields.iter_mut().chain(&mut self.elements) {
            *pair = Pair { tag: replacement(pair.tag), payload: replacement(pair.payload) };
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct SlotValue {
    pub slot: u16,
    pub value: Pair,
    /// For the function of an inlined frame.
    pub link: Option<Link>,
}

/// Slots are counted from the function of the compiled frame.
#[derive(Clone, Debug)]
pub struct Snapshot {
    /// The innermost frame: its function, instruction and base.
    pub proto: Proto,
    pub pc: u32,
    pub base: u16,
    /// The top is this slot plus this count.
    pub top: (u16, Node),
    /// How many instructions are yet to be taken off a count hook's countdown.
    pub uncounted: i32,
    /// The live slots that the stack does not hold already.
    pub slots: Box<[SlotValue]>,
    pub tables: Box<[(Node, VirtualTable)]>,
}

impl Snapshot {
    /// About how many bytes it takes in all.
    pub fn footprint(&self) -> usize {
        let tables = self.tables.iter().map(|(_, table)| table.footprint());
        size_of::<Snapshot>() + size_of_val(&*self.slots) + tables.sum::<usize>()
    }

    pub fn for_each_node(&self, mut visit: impl FnMut(Node)) {
        visit(self.top.1);
        for slot in &self.slots {
            visit(slot.value.tag);
            visit(slot.value.payload);
        }
        self.tables.iter().flat_map(|(_, table)| table.nodes()).for_each(visit);
    }

    pub fn rewrite(&mut self, mut replacement: impl FnMut(Node) -> Node) {
        self.top.1 = replacement(self.top.1);
        for SlotValue { value, .. } in &mut self.slots {
            *value = Pair { tag: replacement(value.tag), payload: replacement(value.payload) };
        }
        for (name, table) in &mut self.tables {
            *name = replacement(*name);
            table.rewrite(&mut replacement);
        }
    }
}
