//! Room, in a constructor's new tables, for the fields that they are given later.
//!
//! Each table that outgrows its room widens it by one, so a rare large table changes little. One constructor often
//! serves many classes, though. When the collector finds that the spare room of a constructor's survivors matters, the
//! room shrinks to what suits the smallest of them, and never grows again. A table that turns into a dictionary leaves
//! all its room unused, which a collection could not tell: that counts at once, and acts at the next safepoint.

use super::{HashPart, Slots, Table, TableObject};
use crate::Vm;
use crate::heap::{CELL_SIZES, MAX_SMALL, class_of};
use crate::interrupt::Reason;
use crate::object::flag;
use crate::watch::WatchKey;
use hashbrown::HashMap;

/// Constructors share this many records. A collision only makes one learn again.
const SITE_COUNT: usize = 4096;
const MAX_ROOM: u8 = 32;
/// Set beside a room that has shrunk.
const SETTLED: u8 = 0x80;
/// Spare room matters once it is this many bytes, and this part of what a collection has marked.
const LEAST_WASTE: usize = 1024;
const WASTE_SHARE: usize = 16;

pub(crate) struct Rooms {
    /// By site. Site zero learns nothing.
    fields: [u8; SITE_COUNT],
    last_site: u16,
}

impl Default for Rooms {
    fn default() -> Rooms {
        Rooms { fields: [0; SITE_COUNT], last_site: 0 }
    }
}

impl Rooms {
    pub fn new_site(&mut self) -> u16 {
        self.last_site = self.last_site % (SITE_COUNT as u16 - 1) + 1;
        self.fields[usize::from(self.last_site)] = 0;
        self.last_site
    }

    #[inline]
    pub fn of(&self, site: u16) -> u8 {
        self.fields[usize::from(site) % SITE_COUNT] & !SETTLED
    }

    /// A table has filled the room in its own cell, and needs more.
    pub fn widen(&mut self, table: Table) {
        let room = &mut self.fields[usize::from(table.site)];
        if table.site != 0 && *room & SETTLED == 0 {
            *room = (table.field_capacity.get() + 1).min(MAX_ROOM).max(*room);
        }
    }
}

#[derive(Default)]
pub(crate) struct Waste {
    /// Since the last collection ended: the room that suits the smallest table, and the bytes wasted.
    by_site: HashMap<u16, (u8, usize)>,
    /// Whether a room is to shrink without waiting for a collection.
    is_urgent: bool,
}

fn matters(waste: usize, total: usize) -> bool {
    waste > LEAST_WASTE.max(total / WASTE_SHARE)
}

impl Waste {
    /// Looks at a table that a collection has found alive.
    #[inline(always)]
    pub fn inspect(&mut self, table: Table) {
        let room = table.field_capacity.get();
        if usize::from(room) > 4 * table.shape().field_count() && !table.has_flag(flag::FIELDS_OUTSIDE) {
            self.note(table, room);
        }
    }

    /// `room` is for how many fields the table's own cell has space. If that is too many, gives all that its site has
    /// wasted.
    #[inline(never)]
    fn note(&mut self, table: Table, room: u8) -> Option<usize> {
        let most = if table.site == 0 || room == 0 { room } else { most_room(table) };
        (room > most && self.by_site.try_reserve(1).is_ok()).then(|| {
            let (least, bytes) = self.by_site.entry(table.site).or_insert((most, 0));
            (*least, *bytes) = (most.min(*least), *bytes + Slots::size_for((room - most).into()));
            *bytes
        })
    }
}

fn cell_size(size: usize) -> usize {
    if size > MAX_SMALL { size } else { CELL_SIZES[class_of(size)].into() }
}

/// The room with which a table takes about a quarter more than in 5.4.8.
fn most_room(table: Table) -> u8 {
    let in_reference = 56 + HashPart::size_for(table.quota()) - HashPart::size_for(0) + 16 * table.array_size();
    let mut allowed = in_reference * 5 / 4 + 12;
    table.outside_parts(|_, size| allowed = allowed.saturating_sub(cell_size(size)));
    let array = if table.has_flag(flag::ARRAY_OUTSIDE) { 0 } else { Slots::size_for(table.array_size()) };
    let left = (allowed & !15).saturating_sub(size_of::<TableObject>() + array);
    // A field takes nine bytes, and the tags are padded to a word.
    let room = (left / 9).min(MAX_ROOM.into());
    (room - usize::from(Slots::size_for(room) > left)) as u8
}

impl Vm {
    /// `table` has just become a dictionary. Compiled code may have the room as a constant and may be running this
    /// very store, so the room can change only at a safepoint.
    pub(super) fn note_abandoned_room(&mut self, table: Table) {
        let wasted = self.collector.waste.note(table, self.tables.rooms.of(table.site));
        if wasted.is_some_and(|wasted| matters(wasted, self.heap.young_bytes)) {
            self.collector.waste.is_urgent = true;
            self.interrupts.raise(Reason::Collect);
        }
    }

    /// At a safepoint, whether or not the collector runs.
    pub(crate) fn shrink_abandoned_rooms(&mut self) {
        if self.collector.waste.is_urgent {
            self.shrink_rooms(self.heap.young_bytes);
        }
    }

    /// Shrinks the rooms that waste much of `total` bytes, and starts to count afresh.
    pub(crate) fn shrink_rooms(&mut self, total: usize) {
        for (site, (room, bytes)) in std::mem::take(&mut self.collector.waste).by_site {
            if matters(bytes, total) && room < self.tables.rooms.of(site) {
                self.tables.rooms.fields[usize::from(site)] = room | SETTLED;
                self.invalidate_watchers(WatchKey::Room(site));
            }
        }
    }
}
