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
/// How far down a segment calls may begin. It has no guard page, and its size is only addresses, so it keeps more free.
const SEGMENT_DEPTH: usize = Segment::SIZE - 512 * 1024;
/// The least that a home has. Where there are no segments, it is assumed of a stack that the system does not know.
const LEAST_HOME: usize = 3 * RESERVE;
/// Deep recursion gains nothing from more compiled frames than fit in this.
const MAX_COMPILED_DEPTH: usize = 4 * 1024 * 1024;
const MAX_SPARE_SEGMENTS: usize = 16;

/// The part of a thread's stack on which calls may begin.
#[derive(Clone, Copy, Default)]
struct Home {
    /// Below this, nested calls fail with "C stack overflow".
    floor: usize,
    /// Zero if there is no home.
    length: usize,
    compiled_floor: usize,
}

impl Home {
    fn new(span: Range<usize>, here: usize) -> Home {
        let compiled_floor = here - (here.saturating_sub(span.start) / 2).min(MAX_COMPILED_DEPTH);
        Home { floor: span.start, length: span.len(), compiled_floor }
    }
}

/// How much of the segment lies above `address`. It is huge for an address above the segment.
#[inline(always)]
fn depth_in(segment: Segment, address: usize) -> usize {
    segment.addresses().end.wrapping_sub(address)
}

#[derive(Default)]
pub(crate) struct MachineStack {
    /// The segment that is in use. There is none while C code runs.
    segment: Option<Segment>,
    home: Home,
    /// Below this, Lua functions are interpreted, which takes no machine stack.
    pub compiled_floor: usize,
    /// Whether the host is written in C, and so has no home.
    pub is_homeless: bool,
    /// The segment that the next call takes, which is nearly always the one that the last call took.
    ready: Option<Segment>,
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
        let (here, home) = (stack::pointer(), &self.machine_stack.home);
        match self.machine_stack.segment {
            Some(segment) => depth_in(segment, here) < SEGMENT_DEPTH,
            None => here.wrapping_sub(home.floor) < home.length && (self.c_levels != 0 || self.is_still_home(here)),
        }
    }

    /// A state can move between threads, and another stack can come to lie where its home was.
    #[inline]
    fn is_still_home(&self, here: usize) -> bool {
        let home = &self.machine_stack.home;
        let is_near = here.wrapping_sub(home.compiled_floor) < 2 * MAX_COMPILED_DEPTH;
        is_near && home_around(here).is_some_and(|span| span.start == home.floor)
    }

    /// Runs `body` where [`Vm::is_in_region`] holds. No frame here has a destructor: a thread that is cancelled holds no
    /// lock on the state.
    #[inline(always)]
    pub(crate) fn change_machine_stack<T>(&mut self, body: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T> {
        if self.machine_stack.is_homeless && self.machine_stack.segment.is_none() {
            self.run_on_segment(body)
        } else {
            self.stay_or_run_on_segment(body)
        }
    }

    #[cold]
    #[inline(never)]
    fn stay_or_run_on_segment<T>(&mut self, body: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T> {
        if self.try_to_stay()? {
            return body(self);
        }
        // A Rust callback on that segment has called from another stack. For a C host, its thread was cancelled.
        let outer = self.machine_stack.segment.filter(|_| !self.machine_stack.is_homeless);
        let outcome = self.run_on_segment(body);
        outer.inspect(|&outer| self.enter_segment(outer));
        outcome
    }

    /// Tells whether a call that is outside the region can have the stack that it is on.
    fn try_to_stay(&mut self) -> Result<bool> {
        let (here, stack) = (stack::pointer(), &mut self.machine_stack);
        if stack.segment.is_none() && !stack.is_homeless && self.c_levels == 0 {
            let span = home_around(here).filter(|span| here > span.start + RESERVE / 2);
            stack.home = span.map_or_else(Home::default, |span| Home::new(span, here));
            self.go_home();
        }
        let stack = &mut self.machine_stack;
        let floor = stack.segment.map_or(stack.home.floor, |segment| segment.addresses().end - SEGMENT_DEPTH);
        if here.wrapping_sub(floor.saturating_sub(RESERVE)) < RESERVE + 1024 {
            return Err(self.machine_stack_overflow());
        }
        if !stack::CAN_SWITCH && here.wrapping_sub(floor) >= stack.home.length {
            stack.home = Home::new(here - LEAST_HOME + RESERVE..here + RESERVE, here);
            self.go_home();
        }
        let MachineStack { segment, home, .. } = &self.machine_stack;
        Ok(segment.is_none() && here.wrapping_sub(home.floor) < home.length)
    }

    /// A call on a thread that is waiting for C goes on beneath that call, if it can. Any other takes a segment.
    #[inline(always)]
    fn run_on_segment<T>(&mut self, body: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T> {
        let thread = self.thread;
        let (segment, top) = match thread.lend_segment() {
            Some((segment, top)) if depth_in(segment, top) < SEGMENT_DEPTH - RESERVE => (segment, top),
            Some(_) => {
                thread.take_segment_back();
                return Err(self.machine_stack_overflow());
            }
            None => {
                let segment = self.machine_stack.ready.take().map_or_else(|| self.another_segment(), Ok)?;
                segment.next.set(thread.segments.replace(Some(segment)));
                (segment, segment.addresses().end)
            }
        };
        self.enter_segment(segment);
        // SAFETY: this call is the only user of that part of the segment.
        let outcome = unsafe { segment.run(top, || body(self)) };
        self.go_home();
        if top == segment.addresses().end {
            thread.segments.set(segment.next.get());
            self.machine_stack.ready.replace(segment).inspect(|&other| self.put_segment_away(other));
        } else {
            thread.take_segment_back();
        }
        outcome
    }

    /// The level is counted, which ends a message handler that keeps failing in the same way.
    #[cold]
    fn machine_stack_overflow(&mut self) -> Raised {
        self.enter_c_level().err().unwrap_or_else(|| self.c_stack_overflow())
    }

    /// The segment that this code runs on. A thread that was cancelled leaves its own behind as the one in use.
    #[inline(always)]
    pub(crate) fn running_segment(&self) -> Option<Segment> {
        self.machine_stack.segment.filter(|&segment| depth_in(segment, stack::pointer()) < Segment::SIZE)
    }

    #[inline(always)]
    pub(crate) fn enter_segment(&mut self, segment: Segment) {
        self.machine_stack.segment = Some(segment);
        self.set_compiled_floor(segment.addresses().end - SEGMENT_DEPTH / 2);
    }

    /// Without a home, nothing runs until a segment is entered.
    #[inline(always)]
    pub(crate) fn go_home(&mut self) {
        self.machine_stack.segment = None;
        if self.machine_stack.home.length != 0 {
            self.set_compiled_floor(self.machine_stack.home.compiled_floor);
        }
    }

    #[inline(always)]
    fn set_compiled_floor(&mut self, floor: usize) {
        #[cold]
        #[inline(never)]
        fn change(vm: &mut Vm, floor: usize) {
            vm.machine_stack.compiled_floor = floor;
            vm.rearm_interrupts();
        }
        if self.machine_stack.compiled_floor != floor {
            change(self, floor);
        }
    }

    #[cold]
    fn another_segment(&mut self) -> Result<Segment> {
        if let Some(segment) = self.machine_stack.spare.pop() {
            return Ok(segment);
        }
        if self.machine_stack.all.len() >= self.machine_stack.next_sweep.max(MAX_SPARE_SEGMENTS) {
            self.free_abandoned_segments();
        }
        let segment = Segment::map().ok_or_else(|| self.memory_error())?;
        self.machine_stack.all.push(segment);
        Ok(segment)
    }

    #[cold]
    fn put_segment_away(&mut self, segment: Segment) {
        if self.machine_stack.spare.len() < MAX_SPARE_SEGMENTS {
            return self.machine_stack.spare.push(segment);
        }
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
