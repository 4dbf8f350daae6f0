//! Which machine stack Lua runs on, and how deep it may go.
//!
//! A Rust host's calls run at *home*, on its thread's stack, if that is large. Nothing can be known of any other
//! stack: a fiber's may be 64 KB, and may even lie inside its thread's. So every other call, and every call of a C
//! host, moves to a [`Segment`] of the state's own, and comes back to the host's stack only to call C.

use crate::object::Kind;
use crate::{Raised, Result, Thread, Vm};
use foldhash::HashSet;
use perilune_os::stack::{self, Segment};
use std::cell::OnceCell;
use std::iter::successors;
use std::ops::Range;

/// Left free below the deepest check, for what runs between two checks: a parser, libc, a C function.
const RESERVE: usize = 96 * 1024;
/// A segment has no guard page, and its size is only addresses, so it keeps more.
const SEGMENT_RESERVE: usize = 512 * 1024;
/// The least that a home has. Where there are no segments, it is assumed of a stack that the system does not know.
const LEAST_HOME: usize = 3 * RESERVE;
/// Deep recursion gains nothing from more compiled frames than fit in this.
const MAX_COMPILED_DEPTH: usize = 4 * 1024 * 1024;
const MAX_SPARE_SEGMENTS: usize = 16;

/// The part of a stack on which calls may begin.
#[derive(Clone, Copy, Default)]
pub(crate) struct Region {
    /// Below this, nested calls fail with "C stack overflow".
    floor: usize,
    /// Zero if there is no such part.
    length: usize,
    /// Below this, Lua functions are interpreted, which takes no machine stack.
    compiled_floor: usize,
}

impl Region {
    #[inline(always)]
    fn new(floor: usize, top: usize, end: usize) -> Region {
        let compiled_floor = top - (top.saturating_sub(floor) / 2).min(MAX_COMPILED_DEPTH);
        Region { floor, length: end - floor, compiled_floor }
    }

    #[inline(always)]
    fn of(segment: Segment) -> Region {
        let Range { start, end } = segment.addresses();
        Region::new(start + SEGMENT_RESERVE, end, end)
    }
}

#[derive(Default)]
pub(crate) struct MachineStack {
    /// Those of the region in use. While C code runs, that is the home.
    floor: usize,
    length: usize,
    pub compiled_floor: usize,
    /// The segment whose region that is.
    segment: Option<Segment>,
    home: Region,
    /// Whether the host is written in C, and so has no home.
    pub is_homeless: bool,
    spare: Vec<Segment>,
    all: Vec<Segment>,
    /// How many segments there may be before the abandoned ones are looked for.
    next_sweep: usize,
}

impl Drop for MachineStack {
    fn drop(&mut self) {
        // SAFETY: the state is gone, so a call that is still on one of these is never returned to.
        self.all.drain(..).for_each(|segment| unsafe { segment.unmap() });
    }
}

/// The use of a segment by one call. It has no destructor: a thread that is cancelled holds no lock on the state.
struct Lease {
    segment: Segment,
    top: usize,
    /// Whether the call goes on beneath its thread's call to C, on the same segment.
    is_continued: bool,
    thread: Thread,
    outer: Option<Segment>,
}

impl Vm {
    /// Makes every call from the host run on a segment.
    pub fn distrust_host_stacks(&mut self) {
        self.machine_stack.is_homeless = true;
    }

    /// Runs what may take much of the machine's stack, moving to a segment if it must.
    #[inline(always)]
    pub fn with_machine_stack<T>(&mut self, body: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T> {
        if self.is_in_region() { body(self) } else { self.change_machine_stack(body) }
    }

    /// Whether a call may begin here.
    #[inline(always)]
    pub(crate) fn is_in_region(&mut self) -> bool {
        let here = stack::pointer();
        here.wrapping_sub(self.machine_stack.floor) < self.machine_stack.length
            && (self.c_levels != 0 || self.machine_stack.segment.is_some() || self.is_still_home(here))
    }

    /// A state can move between threads, and another stack can come to lie where its home was.
    #[inline]
    fn is_still_home(&self, here: usize) -> bool {
        let is_near = here.wrapping_sub(self.machine_stack.compiled_floor) < 2 * MAX_COMPILED_DEPTH;
        is_near && home_around(here).is_some_and(|home| home.start == self.machine_stack.floor)
    }

    /// Runs `body` where [`Vm::is_in_region`] holds.
    #[inline(always)]
    pub(crate) fn change_machine_stack<T>(&mut self, body: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T> {
        let lease = self.lease_segment()?;
        let Some(lease) = lease else { return body(self) };
        // SAFETY: the lease is the only use of that part of the segment.
        let outcome = unsafe { lease.segment.run(lease.top, || body(self)) };
        self.end_lease(lease);
        outcome
    }

    /// Gives nothing if the stack in use has become the home.
    #[inline(always)]
    fn lease_segment(&mut self) -> Result<Option<Lease>> {
        if (!self.machine_stack.is_homeless || self.machine_stack.length != 0) && self.try_to_stay()? {
            return Ok(None);
        }
        let (thread, outer) = (self.thread, self.machine_stack.segment.filter(|_| !self.machine_stack.is_homeless));
        let lease = match thread.lend_segment() {
            Some((segment, top)) if top < Region::of(segment).floor + RESERVE => {
                thread.take_segment_back();
                return Err(self.machine_stack_overflow());
            }
            Some((segment, top)) => Lease { segment, top, is_continued: true, thread, outer },
            None => {
                let segment = self.machine_stack.spare.pop().map_or_else(|| self.new_segment(), Ok)?;
                segment.next.set(thread.segments.replace(Some(segment)));
                Lease { segment, top: segment.addresses().end, is_continued: false, thread, outer }
            }
        };
        self.enter_segment(lease.segment);
        Ok(Some(lease))
    }

    /// Tells whether a call that is outside the region can have the stack that it is on.
    #[inline(never)]
    fn try_to_stay(&mut self) -> Result<bool> {
        let (here, stack) = (stack::pointer(), &mut self.machine_stack);
        if stack.segment.is_none() && !stack.is_homeless && self.c_levels == 0 {
            let home = home_around(here).filter(|home| here > home.start + RESERVE / 2);
            stack.home = home.map_or_else(Region::default, |home| Region::new(home.start, here, home.end));
            self.go_home();
        }
        let stack = &self.machine_stack;
        if stack.length != 0 && here.wrapping_sub(stack.floor - RESERVE) < RESERVE + 1024 {
            return Err(self.machine_stack_overflow());
        }
        let is_inside = here.wrapping_sub(stack.floor) < stack.length;
        if !is_inside && !stack::CAN_SWITCH {
            self.use_region(Region::new(here - LEAST_HOME + RESERVE, here, here + RESERVE));
        }
        Ok(is_inside || !stack::CAN_SWITCH)
    }

    /// The level is counted, which ends a message handler that keeps failing in the same way.
    #[cold]
    fn machine_stack_overflow(&mut self) -> Raised {
        self.enter_c_level().err().unwrap_or_else(|| self.c_stack_overflow())
    }

    #[inline(always)]
    fn end_lease(&mut self, lease: Lease) {
        match lease.outer {
            Some(outer) => self.enter_segment(outer),
            None => self.go_home(),
        }
        if lease.is_continued {
            return lease.thread.take_segment_back();
        }
        lease.thread.segments.set(lease.segment.next.get());
        if self.machine_stack.spare.len() < MAX_SPARE_SEGMENTS {
            self.machine_stack.spare.push(lease.segment);
        } else {
            self.free_segment(lease.segment);
        }
    }

    /// The segment that this code runs on. A thread that was cancelled leaves its own behind as the one in use.
    #[inline(always)]
    pub(crate) fn running_segment(&self) -> Option<Segment> {
        self.machine_stack.segment.filter(|segment| segment.addresses().contains(&stack::pointer()))
    }

    #[inline(always)]
    pub(crate) fn enter_segment(&mut self, segment: Segment) {
        self.machine_stack.segment = Some(segment);
        self.use_region(Region::of(segment));
    }

    #[inline(always)]
    pub(crate) fn go_home(&mut self) {
        self.machine_stack.segment = None;
        match self.machine_stack.home {
            // Nothing runs before a segment is entered, and that is nearly always the same one.
            Region { length: 0, .. } => self.machine_stack.length = 0,
            home => self.use_region(home),
        }
    }

    #[inline(always)]
    fn use_region(&mut self, region: Region) {
        (self.machine_stack.floor, self.machine_stack.length) = (region.floor, region.length);
        if std::mem::replace(&mut self.machine_stack.compiled_floor, region.compiled_floor) != region.compiled_floor {
            self.rearm_interrupts();
        }
    }

    #[cold]
    fn new_segment(&mut self) -> Result<Segment> {
        if self.machine_stack.all.len() >= self.machine_stack.next_sweep.max(MAX_SPARE_SEGMENTS) {
            self.free_abandoned_segments();
        }
        let segment = Segment::map().ok_or_else(|| self.memory_error())?;
        self.machine_stack.all.push(segment);
        Ok(segment)
    }

    #[cold]
    fn free_segment(&mut self, segment: Segment) {
        let all = &mut self.machine_stack.all;
        all.swap_remove(all.iter().rposition(|&known| known == segment).expect("every segment is listed"));
        self.machine_stack.next_sweep = self.machine_stack.next_sweep.min(2 * all.len());
        // SAFETY: the one call that used it has returned.
        unsafe { segment.unmap() };
    }

    /// A call never returns if its fiber is destroyed or its thread cancelled. Its segment is known to be free once
    /// the Lua thread that it began on has been reset or collected. There are no spare segments now.
    fn free_abandoned_segments(&mut self) {
        let threads = self.collector.owners.iter().filter(|owner| owner.kind() == Kind::Thread);
        // SAFETY: these are threads.
        let threads = threads.map(|thread| unsafe { Thread::from_address(thread.address()) });
        let held = |thread: Thread| successors(thread.segments.get(), |segment| segment.next.get());
        let used: HashSet<Segment> = threads.clone().flat_map(held).collect();
        threads.for_each(|thread| thread.forget_outcall_unless(|segment| used.contains(&segment)));
        for segment in self.machine_stack.all.extract_if(.., |segment| !used.contains(segment)) {
            // SAFETY: no thread has a call on it.
            unsafe { segment.unmap() };
        }
        self.machine_stack.next_sweep = 2 * used.len();
    }

    /// Whether there is room for more compiled frames.
    #[inline]
    pub fn has_room_for_compiled_code(&self) -> bool {
        stack::pointer() > self.machine_stack.compiled_floor + 16 * 1024
    }
}

/// What a home that holds `here` would span, from its floor up.
#[inline]
fn home_around(here: usize) -> Option<Range<usize>> {
    thread_local!(static BOUNDS: OnceCell<Range<usize>> = const { OnceCell::new() });
    let bounds = BOUNDS.with(|bounds| bounds.get_or_init(perilune_os::memory::stack_bounds).clone());
    (bounds.contains(&here) && bounds.len() >= LEAST_HOME).then(|| bounds.start + RESERVE..bounds.end)
}
