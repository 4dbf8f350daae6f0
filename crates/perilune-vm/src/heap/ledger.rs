//! The account of all that a state takes from its allocator and from the system.
//!
//! Cells and stacks come from the allocator itself. What Rust's collections hold comes from Rust's allocator, which a
//! library may not replace, so it is *charged*: the ledger takes as many bytes from a host's allocator, as a deposit
//! that it never touches.
//!
//! Allocation cannot collect, so a first refusal is not passed on if that can be helped. The ledger gives back a
//! *cushion* that it has been holding, asks again, and reports a *shortage*, on which the next safepoint collects.

use super::headroom::{Headroom, Verdict};
use super::system::Allocator;
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::rc::Rc;

const KIB: usize = 1024;
/// A state that holds less than this does without a cushion.
const CUSHIONED: usize = 64 * KIB;

type Loan = (NonNull<u8>, usize);

#[derive(Default)]
pub(crate) struct Ledger {
    allocator: Cell<Allocator>,
    /// Bytes in chunks, large cells and stacks.
    allocated: Cell<usize>,
    /// The part of those that is in chunks.
    in_chunks: Cell<usize>,
    charged: [Cell<usize>; 2],
    deposits: RefCell<Vec<Loan>>,
    deposited: Cell<usize>,
    cushion: Cell<Option<Loan>>,
    /// Set from a refusal until the next major collection ends.
    was_refused: Cell<bool>,
    shortage: Cell<bool>,
    headroom: Headroom,
    /// The greatest footprint since the C library was last asked to give its free pages back.
    peak: Cell<usize>,
}

/// What charged memory is for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// It is part of an object, so it counts as memory in use, and brings the next collection nearer.
    Object,
    /// Buffers, caches and the collector's lists, which only limits count.
    Work,
}

impl Ledger {
    pub fn allocator(&self) -> Allocator {
        self.allocator.get()
    }

    pub fn set_allocator(&self, allocator: Allocator) {
        self.allocator.set(allocator);
    }

    #[inline]
    pub fn charged(&self, purpose: Purpose) -> usize {
        self.charged[purpose as usize].get()
    }

    fn all_charged(&self) -> usize {
        self.charged(Purpose::Object) + self.charged(Purpose::Work)
    }

    fn footprint(&self) -> usize {
        self.allocated.get() + self.all_charged()
    }

    pub fn allocate(&self, size: usize) -> Option<NonNull<u8>> {
        self.obtain(size, Allocator::allocate).or_else(|| self.on_cushion(|| self.obtain(size, Allocator::allocate)))
    }

    /// Like [`Ledger::allocate`], for a block that is about to be filled.
    pub fn allocate_filled(&self, size: usize) -> Option<NonNull<u8>> {
        let block = self.allocate(size)?;
        if self.allocator().is_default() {
            perilune_os::memory::prefer_huge_pages(block.addr().get()..block.addr().get() + size);
        }
        Some(block)
    }

    /// A refusal leaves the cushion alone, since small cells have a reserve of their own.
    pub fn allocate_chunk(&self, size: usize, is_huge: bool) -> Option<NonNull<u8>> {
        let chunk = self.obtain(size, if is_huge { Allocator::allocate_huge } else { Allocator::allocate })?;
        self.in_chunks.update(|bytes| bytes + size);
        Some(chunk)
    }

    /// # Safety
    /// `block` came from [`Ledger::allocate`] with `size`, and is not used again.
    pub unsafe fn free(&self, block: NonNull<u8>, size: usize) {
        self.allocated.update(|bytes| bytes - size);
        // SAFETY: the caller's promise.
        unsafe { self.allocator().free(block, size) };
    }

    /// # Safety
    /// `chunk` came from [`Ledger::allocate_chunk`] with `size`, and is not used again.
    pub unsafe fn free_chunk(&self, chunk: NonNull<u8>, size: usize) {
        self.in_chunks.update(|bytes| bytes - size);
        // SAFETY: the caller's promise.
        unsafe { self.free(chunk, size) };
    }

    #[inline]
    fn obtain(&self, size: usize, allocate: impl Fn(Allocator, usize) -> Option<NonNull<u8>>) -> Option<NonNull<u8>> {
        let block = self.deposit(0).then(|| allocate(self.allocator(), size))??;
        if !self.leaves_headroom(size, 0) {
            // SAFETY: it has just been allocated.
            unsafe { self.allocator().free(block, size) };
            return None;
        }
        self.allocated.update(|bytes| bytes + size);
        Some(block)
    }

    /// Whether the system can spare a growth by `size` bytes, of which `pending` have not been taken yet.
    #[inline]
    fn leaves_headroom(&self, size: usize, pending: usize) -> bool {
        let footprint = self.footprint().saturating_add(size);
        self.headroom.covers(footprint) || self.check_headroom(footprint, pending)
    }

    #[cold]
    fn check_headroom(&self, footprint: usize, pending: usize) -> bool {
        // The collector's lists can come to a word for each small cell, and bytecode to its charge again once it runs.
        let unforeseen = self.in_chunks.get() / 4 + self.charged(Purpose::Object) / 2;
        let verdict = self.headroom.check(footprint, unforeseen.saturating_add(pending));
        match verdict {
            Verdict::Ample => self.peak.update(|peak| peak.max(footprint)),
            Verdict::Low => self.report_shortage(),
            Verdict::StillLow | Verdict::Exhausted => {}
        }
        verdict != Verdict::Exhausted
    }

    /// Whether `size` more bytes may be taken from Rust's allocator. They must be charged before anything else is.
    fn admits_charge(&self, size: usize) -> bool {
        self.leaves_headroom(size, size)
            && (self.deposit(size) || self.on_cushion(|| self.deposit(size).then_some(())).is_some())
    }

    /// Makes the deposits cover all charges and `more` bytes, and tells whether they do.
    #[inline]
    fn deposit(&self, more: usize) -> bool {
        self.allocator().is_default() || self.deposit_with_host(more)
    }

    fn deposit_with_host(&self, more: usize) -> bool {
        self.take_cushion();
        let missing = self.all_charged().saturating_add(more).saturating_sub(self.deposited.get());
        let Some(loan) = Some(missing).filter(|&missing| missing > 0) else { return true };
        let loan = self.borrow(loan.max(self.deposit_step())).or_else(|| self.borrow(loan));
        loan.inspect(|&loan| {
            self.deposited.update(|bytes| bytes + loan.1);
            self.deposits.borrow_mut().push(loan);
        })
        .is_some()
    }

    fn deposit_step(&self) -> usize {
        (self.footprint() / 64).clamp(KIB, 256 * KIB)
    }

    fn withdraw_surplus(&self) {
        if self.deposited.get() == 0 || self.deposited.get() <= self.all_charged() + 2 * self.deposit_step() {
            return;
        }
        while self.deposited.get() > self.all_charged() {
            let Some(loan) = self.deposits.borrow_mut().pop() else { break };
            self.deposited.update(|bytes| bytes - loan.1);
            self.repay(loan);
        }
        self.deposit(0);
    }

    fn borrow(&self, size: usize) -> Option<Loan> {
        Some((self.allocator().allocate(size)?, size))
    }

    fn repay(&self, (block, size): Loan) {
        // SAFETY: `borrow` made the loan, and its holder has given it up.
        unsafe { self.allocator().free(block, size) };
    }

    /// Keeps the cushion in proportion to the state.
    fn take_cushion(&self) {
        let wanted = (self.footprint() / 32).clamp(8 * KIB, 1024 * KIB);
        let is_due = self.cushion.get().map_or(self.footprint() >= CUSHIONED, |(_, size)| size * 2 <= wanted);
        if is_due && !self.was_refused.get() {
            match self.borrow(wanted) {
                Some(larger) => self.cushion.replace(Some(larger)).into_iter().for_each(|loan| self.repay(loan)),
                None => self.was_refused.set(true),
            }
        }
    }

    /// Makes another attempt at what was refused, in the room that the cushion took.
    #[cold]
    fn on_cushion<T>(&self, attempt: impl FnOnce() -> Option<T>) -> Option<T> {
        self.was_refused.set(true);
        self.repay(self.cushion.take()?);
        self.report_shortage();
        attempt()
    }

    pub fn report_shortage(&self) {
        self.shortage.set(true);
    }

    #[inline]
    pub fn has_shortage(&self) -> bool {
        self.shortage.get()
    }

    /// Takes stock after a major collection.
    pub fn recover(&self) {
        self.shortage.set(false);
        self.was_refused.set(false);
        self.cushion.take().into_iter().for_each(|loan| self.repay(loan));
        self.deposit(0);
        self.headroom.recover(self.footprint());
    }

    /// The C library keeps what is freed amid its heap. It is asked for that once the state has shrunk by `least`.
    pub fn trim_after_peak(&self, least: usize) {
        if self.peak.get() > self.footprint() + least {
            self.peak.set(self.footprint());
            perilune_os::memory::trim_heap();
        }
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        self.deposits.take().into_iter().chain(self.cushion.take()).for_each(|loan| self.repay(loan));
    }
}

/// Bytes outside the heap for which a state pays, until this is dropped.
pub struct Charge {
    ledger: Rc<Ledger>,
    bytes: Cell<usize>,
    purpose: Purpose,
}

impl Charge {
    pub(crate) fn new(ledger: &Rc<Ledger>, purpose: Purpose) -> Charge {
        Charge { ledger: ledger.clone(), bytes: Cell::new(0), purpose }
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.bytes.get()
    }

    /// Asks the allocator and the system for memory that is about to be taken. The limit is the caller's to check.
    #[must_use]
    pub fn try_set(&self, bytes: usize) -> bool {
        let is_granted = bytes <= self.bytes() || self.ledger.admits_charge(bytes - self.bytes());
        if is_granted {
            self.set(bytes);
        }
        is_granted
    }

    /// For memory that has been taken already. What the allocator will not cover is held against later requests.
    pub fn set(&self, bytes: usize) {
        let before = self.bytes.replace(bytes);
        self.ledger.charged[self.purpose as usize].update(|total| total - before + bytes);
        if bytes < before {
            self.ledger.headroom.note_refund(before - bytes);
            self.ledger.withdraw_surplus();
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}
