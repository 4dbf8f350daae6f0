//! When a pointer to one type may stand for a pointer to another.

use super::{Kind, Length, TypeId, Types};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leniency {
    /// Qualifiers may be gained, and `void` matches anything.
    Assignment,
    /// Qualifiers are ignored.
    Identity,
    /// Qualifiers must be equal: the rule below the first level of an assignment.
    Strict,
}

impl Types {
    /// Compares the targets of two pointers, or the elements of two arrays. As in LuaJIT, the sign of an integer
    /// and the signature of a function do not count.
    pub fn targets_match(&self, to: TypeId, from: TypeId, leniency: Leniency) -> bool {
        if to == from {
            return true;
        }
        let (wanted, given) = (self.qualifiers(to), self.qualifiers(from));
        let qualifiers_fit = match leniency {
            Leniency::Assignment => wanted.union(given) == wanted,
            Leniency::Strict => wanted == given,
            Leniency::Identity => true,
        };
        let below = if leniency == Leniency::Identity { leniency } else { Leniency::Strict };
        qualifiers_fit
            && match (self.kind(self.underlying(to)), self.kind(self.underlying(from))) {
                (Kind::Void, Kind::Void) | (Kind::Function(_), Kind::Function(_)) => true,
                (Kind::Void, _) | (_, Kind::Void) => leniency == Leniency::Assignment,
                (Kind::Integer { size: a, .. }, Kind::Integer { size: b, .. }) => a == b,
                (Kind::Pointer { target: a, size }, Kind::Pointer { target: b, size: other }) => {
                    size == other && self.targets_match(a, b, below)
                }
                (Kind::Array { element: a, length }, Kind::Array { element: b, length: other }) => {
                    same_length(length, other) && self.targets_match(a, b, leniency)
                }
                (a, b) => a == b,
            }
    }

    /// The rule of `ffi.istype`.
    pub fn is_instance(&self, ty: TypeId, of: TypeId) -> bool {
        match (self.kind(self.referent(of)), self.kind(self.referent(ty))) {
            (Kind::Record(record), Kind::Pointer { target, .. }) => self.kind(target) == Kind::Record(record),
            (Kind::Pointer { .. }, Kind::Pointer { .. }) | (Kind::Array { .. }, Kind::Array { .. }) => {
                self.targets_match(self.referent(of), self.referent(ty), Leniency::Identity)
            }
            (a, b) => a == b,
        }
    }
}

fn same_length(a: Length, b: Length) -> bool {
    a == b || !matches!(a, Length::Fixed(_)) && !matches!(b, Length::Fixed(_))
}
