//! What a graph needs of the heap. The builder can only list that; the engine provides it.

use crate::assumption::Assumption;
use crate::budget::Abandoned;
use perilune_vm::object::Object;
use perilune_vm::table::{KeySource, Shape};
use perilune_vm::{Str, Table, Vm};

/// An object that the builder did without, since it does not exist yet.
#[derive(Clone, Copy)]
pub enum Wish {
    /// The shape with one more key.
    Shape(Shape, Str),
    String(&'static str),
}

#[derive(Default)]
pub struct Needs {
    /// No two have the same subject.
    pub assumptions: Vec<Assumption>,
    /// The objects that the code must not outlive.
    pub references: Vec<Object>,
    pub wishes: Vec<Wish>,
}

impl Needs {
    pub fn assumes(&self, assumption: Assumption) -> bool {
        self.assumptions.iter().any(|other| other.has_subject_of(&assumption))
    }

    /// The tables that are to be watched.
    pub fn watched_tables(&self) -> impl Iterator<Item = Table> {
        self.assumptions.iter().filter_map(|assumption| match *assumption {
            Assumption::Field { table, .. } | Assumption::Metatable { table, .. } => Some(table),
            _ => None,
        })
    }

    /// Whether meeting these needs spoils the graph: it takes for a constant a field that it stores to, or it guards
    /// for a shape that a table is about to leave.
    fn spoil_their_graph(&self) -> bool {
        let is_contradicted = |assumption: &Assumption| match *assumption {
            Assumption::Unwatched { table, name } => {
                self.assumes(Assumption::Field { table, name, value: perilune_vm::Value::NIL })
            }
            _ => false,
        };
        let is_left = |shape: Shape| !shape.is_unique && self.references.contains(&shape.object());
        self.assumptions.iter().any(is_contradicted) || self.watched_tables().map(Table::shape).any(is_left)
    }

    /// Makes the assumptions hold, and tells whether the graph is still good.
    pub fn establish(&self, vm: &mut Vm) -> Result<bool, Abandoned> {
        let is_good = !self.spoil_their_graph();
        self.assumptions.iter().all(|assumption| assumption.establish(vm)).then_some(is_good).ok_or(Abandoned::NoMemory)
    }

    /// Makes what it can of the objects that were wished for, and tells whether that was any.
    pub fn grant_wishes(&self, vm: &mut Vm) -> bool {
        let mut grant = |wish: &Wish| match *wish {
            Wish::Shape(parent, key) => matches!(vm.shape_with(parent, key, KeySource::Constant), Ok(Some(_))),
            Wish::String(text) => vm.new_string(text.as_bytes()).is_ok(),
        };
        self.wishes.iter().filter(|wish| grant(wish)).count() > 0
    }
}
