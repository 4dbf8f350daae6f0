//! Getting values into registers and back to where they live. Nothing here changes the processor's flags.

use super::Location;
use super::emitter::Emitter;
use super::moves::{Moves, Source, sequence};
use super::target::{BASE, FLOAT_SCRATCH, INTEGER_ARGUMENTS, PASSED, SCRATCH, VM};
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
        self.pass_with(None, arguments);
    }

    /// Like [`Emitter::pass_arguments`], and moves one more value into another register.
    pub fn pass_with(&mut self, extra: Option<(u8, Node)>, arguments: &[Node]) {
        let (mut integers, mut floats) =
            (INTEGER_ARGUMENTS.into_iter().map(Location::Int), (0..8).map(Location::Float));
        let places = arguments.iter().map(|&argument| {
            let place = if self.graph[argument].class == Class::Float { floats.next() } else { integers.next() };
            (place.expect("every argument fits in a register"), Source::of(&self.allocation, argument))
        });
        let extra = extra.map(|(register, value)| (Location::Int(register), Source::of(&self.allocation, value)));
        let moves: Moves = places.chain(extra).collect();
        // The second scratch register may be among the destinations.
        sequence(moves, Location::Int(SCRATCH[0]), |to, from| self.transfer(to, from));
    }

    /// Moves all that `nodes` start by taking from a caller or a callee to where it lives.
    pub fn accept_passed(&mut self, nodes: &[Node]) {
        let mut moves = Moves::new();
        for &node in nodes {
            let (Op::Passed(word), place) = (self.graph[node].op, self.allocation.location(node)) else { break };
            // One that nothing uses may share its place with a later one.
            moves.retain(|earlier| earlier.0 != place);
            moves.push((place, Source::Place(Location::Int(PASSED[word as usize]))));
        }
        self.transfer_all(moves);
    }

    /// Moves values, of either class, into these integer registers.
    pub fn pass_in(&mut self, registers: impl IntoIterator<Item = u8>, values: &[Node]) {
        let sources = values.iter().map(|&value| Source::of(&self.allocation, value));
        self.transfer_all(registers.into_iter().map(Location::Int).zip(sources).collect());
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
