//! What the registers hold on one path, and the tables that it has not allocated.

use super::emit::Knowledge;
use crate::ir::{BlockId, Node, Pair, VirtualTable};
use perilune_vm::Tag;
use perilune_vm::interpreter::feedback::Tags;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq)]
pub struct Register {
    /// Nothing if the value has not been loaded, in which case the slot holds it.
    pub value: Option<Pair>,
    /// What the tag can be, while the value is not loaded.
    pub tags: Tags,
    /// Whether the slot holds the value.
    pub is_stored: bool,
    /// The tag in the slot, even if the value there is out of date.
    pub stored_tag: Option<Tag>,
}

impl Register {
    pub const UNKNOWN: Register = Register { value: None, tags: Tags::ANY, is_stored: true, stored_tag: None };

    pub fn in_memory(tags: Tags) -> Register {
        Register { tags, stored_tag: tags.single(), ..Register::UNKNOWN }
    }

    pub fn holding(value: Pair) -> Register {
        Register { value: Some(value), is_stored: false, ..Register::UNKNOWN }
    }
}

/// How many values there are in a list on the stack. If that is not known, they are all in their slots.
#[derive(Clone, Copy, PartialEq)]
pub enum Count {
    Known(usize),
    Dynamic(Node),
}

#[derive(Clone, PartialEq)]
pub enum Allocation {
    Virtual(VirtualTable),
    /// It has escaped, and this is its address.
    Real(Node),
}

#[derive(Clone, Default)]
pub struct State {
    /// By slot, from the function of the compiled frame. Those past the end are dead.
    pub registers: Vec<Register>,
    /// The slots that may have open upvalues. They are always written through.
    pub captured: SmallVec<[u16; 4]>,
    /// The first slot and the length of a list that the next instruction takes.
    pub open: Option<(usize, Count)>,
    pub tables: Vec<(Node, Allocation)>,
    /// A value on its way through a merge.
    pub carried: Option<Pair>,
    /// The instructions that have begun and are not yet off a count hook's countdown.
    pub uncounted: i32,
    /// The snapshot of all this, if one has been taken.
    pub snapshot: Option<u32>,
}

impl State {
    /// About how many bytes a copy takes.
    pub fn footprint(&self) -> usize {
        let tables = self.tables.iter().map(|(_, allocation)| match allocation {
            Allocation::Virtual(table) => table.footprint(),
            Allocation::Real(_) => size_of::<Allocation>(),
        });
        size_of::<State>() + size_of_val(&*self.registers) + tables.sum::<usize>()
    }

    /// The address of a table that has escaped since its name was read; any other node as it is.
    pub fn resolve(&self, node: Node) -> Node {
        match self.tables.iter().find(|(name, _)| *name == node) {
            Some(&(_, Allocation::Real(address))) => address,
            _ => node,
        }
    }

    pub fn virtual_table(&self, node: Node) -> Option<&VirtualTable> {
        self.tables.iter().find_map(|(name, table)| match table {
            Allocation::Virtual(table) if *name == node => Some(table),
            _ => None,
        })
    }

    /// Changes a table if it is virtual.
    pub fn change_virtual<T>(&mut self, node: Node, change: impl FnOnce(&mut VirtualTable) -> T) -> Option<T> {
        let (_, Allocation::Virtual(table)) = self.tables.iter_mut().find(|(name, _)| *name == node)? else {
            return None;
        };
        self.snapshot = None;
        Some(change(table))
    }

    /// Drops the registers from `first` up: they are dead, or their slots have been overwritten.
    pub fn discard_from(&mut self, first: usize) {
        if first < self.registers.len() {
            self.registers.truncate(first);
            self.snapshot = None;
        }
    }

    /// Forgets the values of the captured registers, which a closure may have assigned.
    pub fn forget_captured(&mut self) {
        for &slot in &self.captured {
            if let Some(register) = self.registers.get_mut(usize::from(slot)) {
                *register = Register::UNKNOWN;
            }
        }
        self.snapshot = None;
    }

    pub fn values(&self) -> impl Iterator<Item = Option<Pair>> {
        self.registers.iter().map(|register| register.value).chain([self.carried])
    }

    /// One of [`State::values`].
    pub fn value(&self, position: usize) -> Option<Pair> {
        self.registers.get(position).map_or(self.carried, |register| register.value)
    }
}

/// A path that waits to be continued: a block with no terminator yet, and the state at its end.
#[derive(Clone)]
pub struct Edge {
    pub block: BlockId,
    pub knowledge: Knowledge,
    pub state: State,
}
