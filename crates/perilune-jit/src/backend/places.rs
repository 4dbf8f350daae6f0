//! Getting values into registers and back to where they live. Nothing here changes the processor's flags.

use super::Location;
use super::emitter::Emitter;
use super::moves::{Moves, Source, sequence};
use super::target::{BASE, FLOAT_SCRATCH, INTEGER_ARGUMENTS, SCRATCH, VM};
use crate::ir::{Class, Node, Op};
use smallvec::SmallVec;

impl Emitter<'_> {
    /// The register that holds the node: its own, or else `scratch`.
    pub fn in_register(&mut self, node: Node, scratch: u8) -> u8 {
        match (self.allocation.location(node), self.graph[node].op) {
            (Location::Int(register) | Location::Float(register), _) => register,
            (_, Op::Vm) => VM,
            (_, Op::Base) => BASE,
            _ => {
                self.copy_to(scratch, node);
                scratch
            }
        }
    }

    /// Copies a node into a register of its class.
    pub fn copy_to(&mut self, register: u8, node: Node) {
        let is_float = self.graph[node].class == Class::Float;
        let place = if is_float { Location::Float(register) } else { Location::Int(register) };
        self.transfer(place, Source::of(&self.allocation, node));
    }

    /// The register in which to compute a node: its own, or a scratch one for [`Emitter::define`] to spill.
    pub fn target(&self, node: Node) -> u8 {
        match self.allocation.location(node) {
            Location::Int(register) | Location::Float(register) => register,
            _ if self.graph[node].class == Class::Float => FLOAT_SCRATCH[0],
            _ => SCRATCH[0],
        }
    }

    /// Puts the value in `register` where the node lives.
    pub fn define(&mut self, node: Node, register: u8) {
        let is_float = self.graph[node].class == Class::Float;
        let place = if is_float { Location::Float(register) } else { Location::Int(register) };
        self.transfer(self.allocation.location(node), Source::Place(place));
    }

    pub fn transfer_all(&mut self, moves: Moves) {
        sequence(moves, Location::Int(SCRATCH[1]), |to, from| self.transfer(to, from));
    }

    /// Moves arguments into the registers of the C convention.
    pub fn pass_arguments(&mut self, arguments: &[Node]) {
        let (mut integers, mut floats) =
            (INTEGER_ARGUMENTS.into_iter().map(Location::Int), (0..8).map(Location::Float));
        let places = arguments.iter().map(|&argument| {
            let place = if self.graph[argument].class == Class::Float { floats.next() } else { integers.next() };
            (place.expect("every argument fits in a register"), Source::of(&self.allocation, argument))
        });
        let moves: Moves = places.collect();
        // The second scratch register may be among the destinations.
        sequence(moves, Location::Int(SCRATCH[0]), |to, from| self.transfer(to, from));
    }

    /// Emits `call` between saving and restoring the registers that outlive `node`.
    pub fn preserving(&mut self, node: Node, call: impl FnOnce(&mut Self)) {
        let live = self.allocation.live_across(node).zip((self.allocation.spill_slots..).map(Location::Spill));
        let live: SmallVec<[(Location, Location); 8]> = live.collect();
        live.iter().for_each(|&(register, slot)| self.transfer(slot, Source::Place(register)));
        call(self);
        live.iter().for_each(|&(register, slot)| self.transfer(register, Source::Place(slot)));
    }
}
