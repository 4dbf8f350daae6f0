//! A set of objects that can number them. It takes a word for each, where a hash map would take more than a small
//! object itself.

use foldhash::HashMap;
use perilune_vm::object::Object;

/// No two objects start this close together.
const GRANULE: usize = 32;
pub const GRANULES_PER_REGION: usize = 1 << 15;
const WORDS: usize = GRANULES_PER_REGION / 64;

/// The region of the address space in which an object lies, and its granule there.
pub fn place_of(object: Object) -> (usize, usize) {
    let granule = object.address() / GRANULE;
    (granule / GRANULES_PER_REGION, granule % GRANULES_PER_REGION)
}

struct Region {
    bits: [u64; WORDS],
    /// How many members lie below each word.
    ranks: [u32; WORDS],
}

/// Only the addresses of objects are used, so it is safe to ask about one that may be dead.
#[derive(Default)]
pub struct ObjectSet {
    regions: HashMap<usize, Box<Region>>,
    members: Vec<Object>,
}

impl ObjectSet {
    pub fn insert(&mut self, object: Object) {
        let (region, granule) = place_of(object);
        let empty = || Box::new(Region { bits: [0; WORDS], ranks: [0; WORDS] });
        let (word, bit) = (&mut self.regions.entry(region).or_insert_with(empty).bits[granule / 64], granule % 64);
        if *word >> bit & 1 == 0 {
            *word |= 1 << bit;
            self.members.push(object);
        }
    }

    /// In the order of insertion, or after [`ObjectSet::number`] in that of their numbers.
    pub fn members(&self) -> &[Object] {
        &self.members
    }

    /// Numbers the members by their addresses.
    pub fn number(&mut self) {
        self.members.sort_unstable_by_key(|object| object.address());
        let mut regions: Vec<_> = self.regions.iter_mut().collect();
        regions.sort_unstable_by_key(|(place, _)| **place);
        let mut count = 0;
        for (_, region) in regions {
            for (word, rank) in region.bits.iter().zip(&mut region.ranks) {
                *rank = count;
                count += word.count_ones();
            }
        }
    }

    /// A member's number, which means something only after [`ObjectSet::number`].
    pub fn find(&self, object: Object) -> Option<usize> {
        let (region, granule) = place_of(object);
        let region = self.regions.get(&region)?;
        let (word, bit) = (region.bits[granule / 64], 1 << (granule % 64));
        (word & bit != 0).then(|| (region.ranks[granule / 64] + (word & (bit - 1)).count_ones()) as usize)
    }
}
