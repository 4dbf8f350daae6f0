//! Declarations of global variables.

use super::Scopes;
use super::variables::{Attribute, Storage};
use crate::symbol::Symbol;

/// What a name means that no declaration in scope has.
#[derive(Clone, Copy, Default)]
pub(super) enum Undeclared {
    /// A global, since none has been declared.
    #[default]
    Free,
    Forbidden,
    /// A global, by the innermost `global *`.
    Allowed(Attribute),
}

impl Scopes {
    /// Brings the next `count` declared variables into scope as globals.
    pub fn activate_globals(&mut self, count: usize) {
        (0..count).for_each(|_| _ = self.reveal(Storage::Global));
        if let Undeclared::Free = self.undeclared {
            self.undeclared = Undeclared::Forbidden;
        }
    }

    /// Lets the one declared variable stand for every name that has no declaration.
    pub fn activate_all_globals(&mut self) {
        self.undeclared = Undeclared::Allowed(self.reveal(Storage::Global).attribute);
    }

    /// The attribute of a name that is no local's, if it may be used.
    #[inline]
    pub fn global_attribute(&self, name: Symbol) -> Option<Attribute> {
        let declared = || self.variable_named.get(name).map(|index| self.variables[index].attribute);
        match self.undeclared {
            Undeclared::Free => Some(Attribute::None),
            Undeclared::Forbidden => declared(),
            Undeclared::Allowed(attribute) => declared().or(Some(attribute)),
        }
    }
}
