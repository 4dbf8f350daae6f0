//! Cells too large for a block. Each is one allocation, with its mark in a prefix.

use super::ledger::Ledger;
use super::list::List;
use std::ptr::NonNull;

#[repr(C)]
struct Prefix {
    size: usize,
    /// Position in [`LargeCells::cells`], so that a cell can be freed early.
    index: u32,
    marked: bool,
}

const PREFIX_SIZE: usize = size_of::<Prefix>();

fn prefix<'a>(cell: usize) -> &'a mut Prefix {
    // SAFETY: this module is given only the addresses of its live cells, and keeps no two of these references.
    unsafe { &mut *((cell - PREFIX_SIZE) as *mut Prefix) }
}

pub fn is_marked(cell: usize) -> bool {
    prefix(cell).marked
}

/// Marks the cell, and returns its size if it was unmarked.
pub fn mark(cell: usize) -> Option<usize> {
    let prefix = prefix(cell);
    (!std::mem::replace(&mut prefix.marked, true)).then_some(prefix.size)
}

/// A cell that lies outside the heap and is always marked.
#[repr(C)]
pub struct Immortal<T> {
    prefix: Prefix,
    pub object: T,
}

impl<T> Immortal<T> {
    pub fn new(object: T) -> Immortal<T> {
        Immortal { prefix: Prefix { size: 0, index: 0, marked: true }, object }
    }
}

#[derive(Default)]
pub struct LargeCells {
    /// Old cells first. A cell that was freed early leaves a zero until it is swept.
    pub cells: List<usize>,
    first_young: usize,
    pub bytes: usize,
}

impl LargeCells {
    pub fn allocate(&mut self, ledger: &Ledger, size: usize) -> Option<usize> {
        let index = u32::try_from(self.cells.len()).ok()?;
        let start = ledger.allocate(size.checked_add(PREFIX_SIZE)?)?;
        // SAFETY: the allocation is new, aligned, and longer than a prefix.
        unsafe { start.cast().write(Prefix { size, index, marked: false }) };
        let cell = start.as_ptr() as usize + PREFIX_SIZE;
        self.cells.push(cell);
        self.bytes += size;
        Some(cell)
    }

    /// # Safety
    /// `cell` is one of these cells, and is not used again.
    pub unsafe fn free(&mut self, ledger: &Ledger, cell: usize) {
        let Prefix { size, index, .. } = *prefix(cell);
        self.cells[index as usize] = 0;
        self.bytes -= size;
        // SAFETY: `allocate` got this block with this size.
        unsafe { ledger.free(NonNull::new_unchecked((cell - PREFIX_SIZE) as *mut u8), size + PREFIX_SIZE) };
    }

    pub fn clear_marks(&mut self) {
        self.cells.iter().filter(|&&cell| cell != 0).for_each(|&cell| prefix(cell).marked = false);
        self.first_young = 0;
    }

    /// Frees the young cells that are unmarked; the others become old.
    pub fn sweep(&mut self, ledger: &Ledger) {
        let mut kept = self.first_young;
        for index in self.first_young..self.cells.len() {
            match self.cells[index] {
                0 => {}
                cell if is_marked(cell) => {
                    prefix(cell).index = kept as u32;
                    self.cells[kept] = cell;
                    kept += 1;
                }
                // SAFETY: nothing reaches an unmarked cell after a collection.
                cell => unsafe { self.free(ledger, cell) },
            }
        }
        self.cells.truncate(kept);
        self.first_young = kept;
    }
}
