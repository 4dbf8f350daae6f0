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

fn prefix(cell: usize) -> *mut Prefix {
    (cell - PREFIX_SIZE) as *mut Prefix
}

/// # Safety
/// `cell` is a large cell that has not been freed.
pub unsafe fn is_marked(cell: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { (*prefix(cell)).marked }
}

/// # Safety
/// As for [`is_marked`].
pub unsafe fn size(cell: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { (*prefix(cell)).size }
}

/// Marks the cell, and returns its size if it was unmarked.
///
/// # Safety
/// As for [`is_marked`].
pub unsafe fn mark(cell: usize) -> Option<usize> {
    // SAFETY: the caller's promise.
    let prefix = unsafe { &mut *prefix(cell) };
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
        let start = ledger.allocate_filled(size.checked_add(PREFIX_SIZE)?)?;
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
        // SAFETY: the caller's promise.
        let Prefix { size, index, .. } = unsafe { prefix(cell).read() };
        self.cells[index as usize] = 0;
        self.bytes -= size;
        // SAFETY: `allocate` got this block with this size.
        unsafe { ledger.free(NonNull::new_unchecked(prefix(cell).cast()), size + PREFIX_SIZE) };
    }

    pub fn clear_marks(&mut self) {
        // SAFETY: the list has only cells that have not been freed.
        self.cells.iter().filter(|&&cell| cell != 0).for_each(|&cell| unsafe { (*prefix(cell)).marked = false });
        self.first_young = 0;
    }

    /// Frees the young cells that are unmarked; the others become old.
    pub fn sweep(&mut self, ledger: &Ledger) {
        let mut kept = self.first_young;
        for index in self.first_young..self.cells.len() {
            // SAFETY: the list has only cells that have not been freed, and nothing reaches an unmarked one any more.
            unsafe {
                match self.cells[index] {
                    0 => {}
                    cell if is_marked(cell) => {
                        (*prefix(cell)).index = kept as u32;
                        self.cells[kept] = cell;
                        kept += 1;
                    }
                    cell => self.free(ledger, cell),
                }
            }
        }
        self.cells.truncate(kept);
        self.first_young = kept;
    }
}
