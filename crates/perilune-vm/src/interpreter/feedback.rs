//! What the interpreter has seen at each instruction. Feedback only ever widens, and holds objects weakly.

use crate::native::NativeInfo;
use crate::object::Object;
use crate::table::Shape;
use crate::{Closure, Proto, Table, Tag};
use smallvec::SmallVec;
use std::cell::{Cell, OnceCell, Ref, RefCell};

/// A set of tags.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Tags(pub u16);

impl Tags {
    pub const NONE: Tags = Tags(0);
    pub const ANY: Tags = Tags(((1 << Tag::ALL.len()) - 1) & !Tag::DeadKey.bit());
    pub const NUMBER: Tags = Tags(Tag::Integer.bit() | Tag::Float.bit());
    pub const FALSY: Tags = Tags(Tag::Nil.bit() | Tag::False.bit());
    pub const BOOLEAN: Tags = Tags(Tag::False.bit() | Tag::True.bit());
    pub const COLLECTABLE: Tags = Tags(Tags::ANY.0 & !(Tag::String.bit() - 1));

    pub const fn of(tag: Tag) -> Tags {
        Tags(tag.bit())
    }

    pub fn has(self, tag: Tag) -> bool {
        self.0 & tag.bit() != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn is_within(self, other: Tags) -> bool {
        self.0 & !other.0 == 0
    }

    /// The only member.
    pub fn single(self) -> Option<Tag> {
        self.0.is_power_of_two().then(|| Tag::ALL[self.0.trailing_zeros() as usize])
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = Tag> {
        Tag::ALL.into_iter().filter(move |&tag| self.has(tag))
    }
}

impl From<Tag> for Tags {
    fn from(tag: Tag) -> Tags {
        Tags::of(tag)
    }
}

macro_rules! set_operators {
    ($($operator:ident $method:ident |$a:ident, $b:ident| $bits:expr;)*) => {$(
        impl<T: Into<Tags>> std::ops::$operator<T> for Tags {
            type Output = Tags;

            fn $method(self, other: T) -> Tags {
                let ($a, $b) = (self.0, other.into().0);
                Tags($bits)
            }
        }
    )*};
}

set_operators! {
    BitOr bitor |a, b| a | b;
    BitAnd bitand |a, b| a & b;
    Sub sub |a, b| a & !b;
}

impl std::fmt::Debug for Tags {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if *self == Tags::ANY { f.write_str("any") } else { f.debug_set().entries(self.iter()).finish() }
    }
}

pub const LONG_LOOP: u64 = 16;
pub const VAST_LOOP: u64 = 1 << 16;

/// Bits of [`Feedback::events`].
pub mod event {
    /// An integer key lay in the table's array.
    pub const IN_ARRAY: u16 = 1;
    /// An integer key lay outside it.
    pub const PAST_ARRAY: u16 = 2;
    /// The table itself had no value for the key.
    pub const MISSED: u16 = 4;
    /// An operand whose metamethod was looked for had no metatable.
    pub const BARE: u16 = 8;
    /// A string operand was long.
    pub const LONG_STRING: u16 = 16;
    /// A string was looked for in a dictionary, and in any other table.
    pub const DICTIONARY: u16 = 32;
    pub const SHAPED: u16 = 64;
    /// A float key had a fraction. In LuaJIT's dialect also: integer operands gave a float.
    pub const INEXACT: u16 = 128;
    /// A table had a value for a key outside its array.
    pub const FOUND: u16 = 256;
    /// A protected call caught an error.
    pub const CAUGHT: u16 = 512;
    /// A numeric loop had many turns to go, and more than [`VAST_LOOP`](super::VAST_LOOP).
    pub const LONG_LOOP: u16 = 1024;
    pub const VAST_LOOP: u16 = 2048;
    /// A table that was given a number for a key had a hash part or a metatable.
    pub const MORE_THAN_LIST: u16 = 4096;
}

/// Whether something has always been the same.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Seen<T> {
    #[default]
    Never,
    Only(T),
    Several,
}

impl<T: Copy + PartialEq> Seen<T> {
    /// Tells whether this was the first.
    pub(super) fn add(&mut self, value: T) -> bool {
        let first = *self == Seen::Never;
        *self = if first || *self == Seen::Only(value) { Seen::Only(value) } else { Seen::Several };
        first
    }

    pub fn only(self) -> Option<T> {
        if let Seen::Only(value) = self { Some(value) } else { None }
    }
}

/// The first few distinct things, and whether there were more.
#[derive(Clone, Debug)]
pub struct Few<T> {
    pub items: SmallVec<[T; 1]>,
    pub overflowed: bool,
}

impl<T> Default for Few<T> {
    fn default() -> Few<T> {
        Few { items: SmallVec::new(), overflowed: false }
    }
}

impl<T> Few<T> {
    const MOST: usize = 5;

    /// Tells whether there was room.
    pub(super) fn push(&mut self, item: T) -> bool {
        self.overflowed |= self.items.len() == Self::MOST;
        if !self.overflowed {
            self.items.push(item);
        }
        !self.overflowed
    }

    /// All that there were, if they were few.
    pub fn all(&self) -> Option<&[T]> {
        (!self.overflowed).then_some(&self.items)
    }
}

/// The metatables that gave one answer when asked for the instruction's metamethod.
#[derive(Clone, Copy, Debug)]
pub struct Lineage {
    /// The metamethod, if there was one.
    pub handler: Option<Object>,
    pub metatable: Seen<Table>,
    pub shape: Seen<Shape>,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee {
    Lua(Proto),
    Native(&'static NativeInfo),
}

impl PartialEq for Callee {
    fn eq(&self, other: &Callee) -> bool {
        match (self, other) {
            (Callee::Lua(a), Callee::Lua(b)) => a == b,
            (Callee::Native(a), Callee::Native(b)) => std::ptr::eq(*a, *b),
            _ => false,
        }
    }
}

/// The objects that an instruction has met.
#[derive(Clone, Default)]
pub struct Site {
    /// The table that was indexed.
    pub table: Seen<Table>,
    pub shapes: Few<Shape>,
    pub lineages: Few<Lineage>,
    /// What a call has called, or the functions of the metamethods that another instruction has.
    pub callees: Few<Callee>,
    /// The closure that was called.
    pub closure: Seen<Closure>,
    /// The function that a protected call was given.
    pub protected: Seen<Proto>,
    /// For the times when an operand was C data: the tags of each operand, and the permanent metatables of its C types.
    pub c_operands: Vec<(Tags, Few<Table>)>,
}

impl Site {
    pub fn calls_natives(&self) -> bool {
        self.callees.items.iter().any(|callee| matches!(callee, Callee::Native(_)))
    }
}

#[derive(Default)]
pub struct Feedback {
    /// How many runs have been recorded. Where there is nothing else to record, that is one for each observation.
    pub count: Cell<u16>,
    /// The tags of the operands: the first, which for indexing is the object, and the second or the key.
    pub left: Cell<Tags>,
    pub right: Cell<Tags>,
    /// The tags of what was loaded from a table itself or an upvalue, or of what was stored.
    pub value: Cell<Tags>,
    pub events: Cell<u16>,
    pub(super) runs_left: Cell<u8>,
    /// How many values there were, where that is open.
    pub length: Cell<Seen<u8>>,
    site: OnceCell<Box<RefCell<Site>>>,
}

impl Feedback {
    pub fn saw(&self, event: u16) -> bool {
        self.events.get() & event != 0
    }

    pub fn site(&self) -> Option<Ref<'_, Site>> {
        self.site.get().map(|site| site.borrow())
    }

    pub(super) fn site_mut(&self) -> std::cell::RefMut<'_, Site> {
        self.site.get_or_init(Box::default).borrow_mut()
    }

    /// Something that died was one of several, or soon will be.
    pub(super) fn forget_dead(&self) {
        fn forget<T>(seen: &mut Seen<crate::object::Gc<T>>) {
            if matches!(seen, Seen::Only(object) if !object.is_marked()) {
                *seen = Seen::Several;
            }
        }
        let Some(mut site) = self.site.get().map(|site| site.borrow_mut()) else { return };
        forget(&mut site.table);
        forget(&mut site.closure);
        forget(&mut site.protected);
        site.shapes.items.retain(|shape| shape.is_marked());
        site.callees.items.retain(|callee| !matches!(callee, Callee::Lua(proto) if !proto.is_marked()));
        site.lineages.items.retain(|lineage| {
            forget(&mut lineage.metatable);
            forget(&mut lineage.shape);
            lineage.handler.is_none_or(|handler| handler.is_marked())
        });
    }
}
