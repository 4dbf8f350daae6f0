//! The hash part: a chained table whose chains run through its own nodes.
//!
//! Programs see the order of `pairs`, so numbers and booleans land on the nodes that Lua 5.4.8 would give them:
//! the same home positions, free nodes taken from the end, and a guest in a home position moved out of the way.
//! Anyone can work out numbers that share such a home, so a part in which too many do is *scattered*: its numbers
//! are placed by a seeded hash, until it is replaced.

use crate::{Str, Tag, Value};
use foldhash::quality::RandomState;
use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

/// In a large part, no chain of numbers grows longer than this. Chance makes none half as long.
const MAX_CHAIN: usize = 24;
/// A smaller part always keeps 5.4.8's order: at worst a lookup takes a microsecond, and a few hundred timestamps
/// collide by accident.
const MIN_SCATTERED_SIZE: usize = 1024;

#[repr(C)]
pub struct Node {
    pub(crate) value: Cell<u64>,
    pub(crate) key: Cell<u64>,
    pub(crate) value_tag: Cell<Tag>,
    pub(crate) key_tag: Cell<Tag>,
    /// The distance in bytes to the next node of the chain, or zero.
    pub(crate) next: Cell<i32>,
}

impl Node {
    #[inline]
    pub fn value(&self) -> Value {
        Value { payload: self.value.get(), tag: self.value_tag.get() }
    }

    #[inline]
    pub fn key(&self) -> Value {
        Value { payload: self.key.get(), tag: self.key_tag.get() }
    }

    #[inline]
    pub(crate) fn set_value(&self, value: Value) {
        self.value.set(value.payload);
        self.value_tag.set(value.tag);
    }

    fn set_key(&self, key: Value) {
        self.key.set(key.payload);
        self.key_tag.set(key.tag);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.value_tag.get() == Tag::Nil
    }

    /// Empties the node and lets its key die. The address stays, so that a traversal can go on from here.
    #[inline]
    pub(crate) fn retire(&self) {
        self.value_tag.set(Tag::Nil);
        if self.key_tag.get().is_collectable() {
            self.key_tag.set(Tag::DeadKey);
        }
    }

    #[inline]
    fn successor(&self) -> Option<&Node> {
        let address = (self as *const Node as usize).wrapping_add_signed(self.next.get() as isize);
        // SAFETY: `link_to` stores only distances between nodes of one part.
        (self.next.get() != 0).then(|| unsafe { &*(address as *const Node) })
    }

    fn exchange(&self, other: &Node) {
        self.value.swap(&other.value);
        self.key.swap(&other.key);
        self.value_tag.swap(&other.value_tag);
        self.key_tag.swap(&other.key_tag);
        self.next.swap(&other.next);
    }

    fn link_to(&self, next: Option<&Node>) {
        self.next.set(next.map_or(0, |next| (next as *const Node as isize - self as *const Node as isize) as i32));
    }
}

/// The nodes follow this.
#[repr(C)]
pub struct HashHeader {
    pub(crate) mask: u32,
    /// Zero only for the shared empty part, whose one node is never written.
    size: u32,
    /// No node from here on is free.
    free_end: Cell<u32>,
    /// How many nodes have ever had a key, and [`SCATTERED`].
    pub(crate) used: Cell<u32>,
}

pub(crate) enum Displaced<'a> {
    Nothing,
    One(&'a Node),
    All,
}

const SCATTERED: u32 = 1 << 31;
/// Drawn before the first part is scattered.
static SECRETS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// A header and one empty node.
static EMPTY: [u64; 5] = [0; 5];

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct HashPart(*const HashHeader);

impl HashPart {
    /// Distances between nodes must fit 31 bits.
    pub const MAX_SIZE: usize = 1 << 26;

    #[inline]
    pub fn empty() -> HashPart {
        HashPart(EMPTY.as_ptr().cast())
    }

    pub const fn size_for(nodes: usize) -> usize {
        size_of::<HashHeader>() + nodes * size_of::<Node>()
    }

    /// # Safety
    /// `start` is aligned and owns [`HashPart::size_for`] bytes; `size` is a power of two.
    pub(crate) unsafe fn initialize(start: usize, size: usize) -> HashPart {
        let header = start as *mut HashHeader;
        let size32 = size as u32;
        // SAFETY: the caller's promise; a node of zeros is free.
        unsafe {
            header.write(HashHeader { mask: size32 - 1, size: size32, free_end: size32.into(), used: 0.into() });
            let nodes = header.add(1).cast::<Node>();
            match size {
                1 => nodes.write_bytes(0, 1),
                2..=8 => (0..size / 2).for_each(|pair| nodes.cast::<[u64; 6]>().add(pair).write_volatile([0; 6])),
                _ => nodes.write_bytes(0, size),
            }
        }
        HashPart(header)
    }

    /// # Safety
    /// `start` is aligned and owns [`HashPart::size_for`] this part's size in bytes.
    pub(crate) unsafe fn copy_to(self, start: usize) -> HashPart {
        // SAFETY: the caller's promise.
        unsafe { (start as *mut u8).copy_from_nonoverlapping(self.0.cast(), Self::size_for(self.size())) };
        HashPart(start as *const HashHeader)
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0 as usize
    }

    #[inline]
    fn header(&self) -> &HashHeader {
        // SAFETY: a part is the static one, or is kept alive by its table.
        unsafe { &*self.0 }
    }

    #[inline]
    pub fn size(self) -> usize {
        self.header().size as usize
    }

    pub(crate) fn used(self) -> usize {
        (self.header().used.get() & !SCATTERED) as usize
    }

    #[inline]
    pub fn nodes(&self) -> &[Node] {
        // SAFETY: this many nodes follow the header.
        unsafe { std::slice::from_raw_parts(self.0.add(1).cast(), self.size()) }
    }

    #[inline]
    fn masked(&self, hash: u32) -> &Node {
        // SAFETY: `mask + 1` nodes follow the header.
        unsafe { &*self.0.add(1).cast::<Node>().add((hash & self.header().mask) as usize) }
    }

    #[inline]
    fn is_scattered(self) -> bool {
        self.header().used.get() & SCATTERED != 0
    }

    /// In line, since a call here would give every lookup a frame.
    #[inline]
    fn scattered_home(&self, bits: u64) -> &Node {
        let mix = |bits: u64, secret: &AtomicU64| {
            let product = u128::from(bits ^ secret.load(Ordering::Relaxed)) * 0x9E37_79B9_7F4A_7C15;
            (product >> 64) as u64 ^ product as u64
        };
        self.masked(SECRETS.iter().fold(bits, mix) as u32)
    }

    #[inline]
    fn integer_home(&self, key: u64) -> &Node {
        if self.is_scattered() {
            return self.scattered_home(key);
        }
        let modulus = self.header().mask | 1;
        if key < u64::from(modulus) {
            return self.masked(key as u32);
        }
        self.masked(u32::try_from(key).map_or_else(|_| (key % u64::from(modulus)) as u32, |key| key % modulus))
    }

    /// An object's hash is the upper half of its address times this.
    pub const ADDRESS_FACTOR: u64 = 0x9E37_79B9_7F4A_7C15;

    #[inline]
    pub(crate) fn address_hash(address: u64) -> u32 {
        (address.wrapping_mul(Self::ADDRESS_FACTOR) >> 32) as u32
    }

    #[inline(always)]
    fn home(&self, key: Value) -> &Node {
        if let Some(string) = key.as_string() {
            return self.masked(string.any_hash());
        }
        match key.tag {
            Tag::Integer => self.integer_home(key.payload),
            Tag::Table => self.masked(Self::address_hash(key.payload)),
            _ => self.unusual_home(key),
        }
    }

    #[inline(never)]
    fn unusual_home(&self, key: Value) -> &Node {
        match key.tag {
            Tag::Float if self.is_scattered() => self.scattered_home(key.payload),
            Tag::Float => self.integer_home(u64::from(float_hash(f64::from_bits(key.payload)))),
            Tag::Nil | Tag::False => self.masked(0),
            Tag::True => self.masked(1),
            _ => self.masked(Self::address_hash(key.payload)),
        }
    }

    #[inline]
    fn search(home: &Node, matches: impl Fn(&Node) -> bool) -> Option<&Node> {
        let mut node = home;
        while !matches(node) {
            node = node.successor()?;
        }
        Some(node)
    }

    #[inline]
    pub fn find_short(&self, key: Str) -> Option<&Node> {
        let same = |node: &Node| node.key.get() == key.address() as u64 && node.key_tag.get() == Tag::String;
        Self::search(self.masked(key.short_hash()), same)
    }

    #[inline]
    pub fn find_integer(&self, key: i64) -> Option<&Node> {
        if self.size() == 0 {
            return None;
        }
        let same = |node: &Node| node.key.get() == key as u64 && node.key_tag.get() == Tag::Integer;
        Self::search(self.integer_home(key as u64), same)
    }

    /// Finds an object other than a string.
    #[inline]
    pub fn find_object(&self, key: Value) -> Option<&Node> {
        let same = |node: &Node| node.key.get() == key.payload && node.key_tag.get() == key.tag;
        Self::search(self.masked(Self::address_hash(key.payload)), same)
    }

    /// Finds any key but a float with an integer value.
    #[inline]
    pub fn find(&self, key: Value) -> Option<&Node> {
        if key.tag > Tag::String {
            self.find_object(key)
        } else {
            Self::search(self.home(key), |node| node.key_tag.get() == key.tag && node.key().raw_equals(key))
                .filter(|_| !key.is_nil())
        }
    }

    /// The position of a key that a traversal has visited, even if it has been removed since.
    pub(crate) fn position_of(self, key: Value) -> Option<usize> {
        let was = |node: &Node| node.key_tag.get() == Tag::DeadKey && node.key.get() == key.payload;
        let node = self.find(key).or_else(|| Self::search(self.home(key), was).filter(|_| key.tag.is_collectable()))?;
        Some((node as *const Node as usize - self.nodes().as_ptr() as usize) / size_of::<Node>())
    }

    fn take_free(&self) -> Option<&Node> {
        let free_end = &self.header().free_end;
        let free = self.nodes()[..free_end.get() as usize].iter().rposition(|node| node.key_tag.get() == Tag::Nil);
        free_end.set(free.unwrap_or(0) as u32);
        Some(&self.nodes()[free?])
    }

    /// What may change places if `key` is added.
    pub(crate) fn displaced_by(&self, key: Value) -> Displaced<'_> {
        match self.home(key) {
            home if home.is_empty() => Displaced::Nothing,
            home if key.as_number().is_some() && self.is_crowded_at(home) => Displaced::All,
            home => Displaced::One(home),
        }
    }

    /// Adds a key that is not there, and tells whether there was room.
    pub(crate) fn insert(self, key: Value, value: Value) -> bool {
        if self.size() == 0 {
            return false;
        }
        let mut target = self.home(key);
        let (mut takes_free_node, mut is_crowded) = (target.key_tag.get() == Tag::Nil, false);
        if !target.is_empty() {
            let Some(free) = self.take_free() else { return false };
            takes_free_node = true;
            let occupants_home = self.home(target.key());
            if std::ptr::eq(occupants_home, target) {
                is_crowded = key.as_number().is_some() && self.is_crowded_at(target);
                free.link_to(target.successor());
                target.link_to(Some(free));
                target = free;
            } else {
                let precedes = |node: &Node| node.successor().is_some_and(|next| std::ptr::eq(next, target));
                let previous = Self::search(occupants_home, precedes).expect("a key is on the chain of its home");
                previous.link_to(Some(free));
                free.set_key(target.key());
                free.set_value(target.value());
                free.link_to(target.successor());
                target.link_to(None);
            }
        }
        self.header().used.update(|used| used + u32::from(takes_free_node));
        target.set_key(key);
        target.set_value(value);
        if is_crowded {
            self.scatter();
        }
        true
    }

    #[inline]
    fn is_crowded_at(self, home: &Node) -> bool {
        self.size() >= MIN_SCATTERED_SIZE
            && std::iter::successors(Some(home), |node| node.successor()).nth(MAX_CHAIN).is_some()
            && !self.is_scattered()
    }

    /// Places every key afresh, with no other memory: first one key in each home, and then the rest behind those.
    #[cold]
    fn scatter(self) {
        // No distance between nodes.
        const UNPLACED: i32 = 1;
        static DRAWING: Once = Once::new();
        let draw = |secret: &AtomicU64| secret.store(RandomState::default().hash_one(0), Ordering::Relaxed);
        DRAWING.call_once(|| SECRETS.iter().for_each(draw));
        let (header, is_unplaced) = (self.header(), |node: &Node| node.next.get() == UNPLACED);
        header.used.set(SCATTERED);
        header.free_end.set(header.size);
        for node in self.nodes() {
            node.next.set(if node.is_empty() { 0 } else { UNPLACED });
            if node.is_empty() { node.set_key(Value::NIL) } else { header.used.update(|used| used + 1) }
        }
        for node in self.nodes() {
            while is_unplaced(node)
                && let Some(home) = Some(self.home(node.key())).filter(|home| home.is_empty() || is_unplaced(home))
            {
                node.exchange(home);
                home.link_to(None);
            }
        }
        for node in self.nodes().iter().filter(|node| is_unplaced(node)) {
            let home = self.home(node.key());
            node.link_to(home.successor());
            home.link_to(Some(node));
        }
    }

    /// Removes every key, keeping the nodes.
    pub(crate) fn clear(self) {
        if self.size() > 0 {
            // SAFETY: the part already has this size.
            unsafe { Self::initialize(self.address(), self.size()) };
        }
    }
}

/// The top 31 bits of the fraction plus the exponent, folded to a non-negative 32-bit integer.
fn float_hash(float: f64) -> u32 {
    unsafe extern "C" {
        safe fn frexp(value: f64, exponent: &mut i32) -> f64;
    }
    if !float.is_finite() {
        return 0;
    }
    let mut exponent = 0;
    let fraction = (frexp(float, &mut exponent) * 2_147_483_648.0) as i64;
    let sum = (exponent as u32).wrapping_add(fraction as u32);
    if sum <= i32::MAX as u32 { sum } else { !sum }
}
