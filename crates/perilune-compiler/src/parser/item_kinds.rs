//! What is known of a constructor's items, for a dialect in which its constants come from a table made beforehand.

use perilune_bytecode::dialect::{ArrayRule, KeyCounts};

use crate::emit::Literal;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    Nil,
    Constant,
    Computed,
}

impl ItemKind {
    pub fn of(literal: Option<Literal>) -> ItemKind {
        match literal {
            Some(Literal::Nil) => ItemKind::Nil,
            None | Some(Literal::Boxed { .. }) => ItemKind::Computed,
            Some(_) => ItemKind::Constant,
        }
    }
}

#[derive(Default)]
pub struct ItemKinds(Vec<ItemKind>);

impl ItemKinds {
    pub fn push(&mut self, kind: ItemKind) {
        self.0.push(kind);
    }

    /// `position` counts from 1.
    pub fn is_computed(&self, position: usize) -> bool {
        self.0.get(position - 1) == Some(&ItemKind::Computed)
    }

    /// The size to which storing the constants one by one would take the array. It matters only to a list that can
    /// start out with a hole, so for any other it is zero.
    pub fn roomy_size(&self) -> u32 {
        if self.0.iter().rev().skip(1).all(|&kind| kind == ItemKind::Constant) {
            return 0;
        }
        let (mut counts, mut present): (KeyCounts, _) = (Default::default(), 0);
        let (mut size, mut free_nodes) = (0, 0);
        for (position, &kind) in (1usize..).zip(&self.0).filter(|&(_, &kind)| kind != ItemKind::Computed) {
            let bits = position.next_power_of_two().ilog2() as usize;
            counts[bits] += 1;
            present += 1;
            if size == 0 && present == 1 && free_nodes == 0 {
                size = position;
            } else if position > size && free_nodes > 0 {
                free_nodes -= 1;
            } else if position > size {
                let held;
                (size, held) = ArrayRule::Roomy.array_for(&counts, present);
                let others = present - held;
                free_nodes = if others == 0 { 0 } else { others.next_power_of_two().max(2) - others };
            }
            if kind == ItemKind::Nil {
                counts[bits] -= 1;
                present -= 1;
            }
        }
        size as u32
    }
}
