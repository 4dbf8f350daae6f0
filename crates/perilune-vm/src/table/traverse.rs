//! Traversal: the array, then the fields in the order they were added, then the hash part. A *position* counts
//! through the three.

use super::Table;
use crate::{Str, Value, Vm};

/// `next` was given a key that the table never had.
pub struct UnknownKey;

impl Table {
    /// The first entry at or after `position`, which is left just past it.
    #[inline(always)]
    pub fn entry_from(self, position: &mut usize) -> Option<(Value, Value)> {
        while let Some(value) = self.array_get(*position as i64 + 1) {
            *position += 1;
            if !value.is_nil() {
                return Some(((*position as i64).into(), value));
            }
        }
        let shape = self.shape();
        let keys = shape.keys();
        while let Some(&key) = keys.get(*position - self.array_size()) {
            let value = self.field(*position - self.array_size());
            *position += 1;
            if !value.is_nil() {
                return Some((key.into(), value));
            }
        }
        let hash = self.hash_part();
        let nodes = hash.nodes().get(*position - self.array_size() - keys.len()..)?;
        let found = nodes.iter().position(|node| !node.is_empty());
        *position += found.map_or(nodes.len(), |index| index + 1);
        found.map(|index| (nodes[index].key(), nodes[index].value()))
    }

    /// The entries. Values may be changed or removed meanwhile, but no key added.
    pub fn entries(self) -> impl Iterator<Item = (Value, Value)> {
        let mut position = 0;
        std::iter::from_fn(move || self.entry_from(&mut position))
    }

    /// The first string under which the table has an object.
    pub fn name_of(self, object: Value) -> Option<Str> {
        let is_it = |value: Value| value.tag == object.tag && value.payload == object.payload;
        let (shape, hash) = (self.shape(), self.hash_part());
        let field = shape.keys().iter().enumerate().find(|&(slot, _)| is_it(self.field(slot)));
        let mut nodes = hash.nodes().iter().filter(|node| is_it(node.value()));
        field.map(|(_, &key)| key).or_else(|| nodes.find_map(|node| node.key().as_string()))
    }

    /// Whether `key` is just before `position`, which lies past the array.
    #[inline]
    fn precedes(self, key: Value, position: usize) -> bool {
        let shape = self.shape();
        let (index, keys) = (position.wrapping_sub(self.array_size() + 1), shape.keys());
        let found = match keys.get(index) {
            Some(&field) => Some(field.into()),
            None => self.hash_part().nodes().get(index - keys.len()).map(|node| node.key()),
        };
        found.is_some_and(|found| found.tag == key.tag && found.payload == key.payload)
    }

    #[inline(never)]
    fn position_after(self, key: Value) -> Option<usize> {
        let shape = self.shape();
        let index = match (key.as_integer(), key.as_string()) {
            (Some(integer), _) if self.array_get(integer).is_some() => return Some(integer as usize),
            (_, Some(string)) if string.is_short() && !shape.is_dictionary() => shape.slot_of(string)?,
            _ => shape.field_count() + self.hash_part().position_of(key)?,
        };
        Some(self.array_size() + index + 1)
    }

    /// The entry after `key`. `hint` is any number, and best the one that the step before left in it.
    #[inline]
    pub fn entry_after(self, key: Value, hint: &mut usize) -> Result<Option<(Value, Value)>, UnknownKey> {
        *hint = self.position_past(key, *hint).ok_or(UnknownKey)?;
        Ok(self.entry_from(hint))
    }

    /// The position from which a traversal goes on after `key`.
    #[inline]
    pub fn position_past(self, key: Value, hint: usize) -> Option<usize> {
        match key.as_integer() {
            Some(integer) if self.array_get(integer).is_some() => Some(integer as usize),
            _ if key.is_nil() => Some(0),
            _ if self.precedes(key, hint) => Some(hint),
            _ => self.position_after(key),
        }
    }
}

impl Vm {
    /// `next`. The state remembers where the last step ended, so the innermost traversal never looks a key up.
    #[inline]
    pub fn next_entry(&mut self, table: Table, key: Value) -> Result<Option<(Value, Value)>, UnknownKey> {
        table.entry_after(key, &mut self.tables.traversal_hint)
    }
}
