//! Which machine stack Lua runs on, and how deep it may go.
//!
//! A Rust host's calls run at *home*, on its thread's stack, if that is large. Nothing can be known of any other
//! stack: a fiber's may be 64 KB, and may even lie inside its thread's. So every other call, and every call of a C
//! host, moves to a [`Segment`] of the state's own, and comes back to the host's stack only to call C.

mod segments;

use crate::interrupt::Interrupts;
use crate::{Raised, Result, Vm};
use perilune_os::stack::{self, Segment};
use segments::Segments;
use std::cell::{Cell, OnceCell};
use std::ops::Range;

/// Left free below the deepest check, for what runs between two checks: a parser, libc, a C function.
const RESERVE: usize = 96 * 1024;
/// How far down a segment calls may begin. It has no guard page, and its size is only addresses, so it keeps more free.
const SEGMENT_DEPTH: usize = Segment::SIZE - 512 * 1024;
/// The least that a home has. Where there are no segments, it is assumed of a stack that the system does not know.
const LEAST_HOME: usize = 3 * RESERVE;
/// Deep recursion gains nothing from more compiled frames than fit in this.
const MAX_COMPILED_DEPTH: usize = 4 * 1024 * 1024;

thread_local! {
    /// The floor and the length of a home on this thread's own stack, once one has been asked for.
    static OWN_HOME: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
}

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
    /// How often a call has taken over from one on another stack.
    pub takeovers: u64,
    segments: Segments,
}

/// Where a call that begins outside the region is to run.
enum Placement {
    Here,
    OnSegment,
    /// It is at the end of the region.
    Nowhere,
}

/// The methods that move the compiled floor tell `interrupts`, whose limit compiled code checks.
impl MachineStack {
    /// Whether a call may begin here. An outermost one may be on another thread than the last.
    #[inline(always)]
    fn is_in_region(&self, is_outermost: bool) -> bool {
        let (here, home) = (stack::pointer(), &self.home);
        match self.segment {
            Some(segment) => depth_in(segment, here) < SEGMENT_DEPTH,
            None => here.wrapping_sub(home.floor) < home.length && (!is_outermost || self.is_still_home(here)),
        }
    }

    /// A state can move between threads, and another stack can come to lie where its home was.
    #[inline]
    fn is_still_home(&self, here: usize) -> bool {
        let home = &self.home;
        let is_near = here.wrapping_sub(home.compiled_floor) < 2 * MAX_COMPILED_DEPTH;
        is_near && OWN_HOME.get() == (home.floor, home.length)
    }

    fn place_call(&mut self, is_outermost: bool, interrupts: &Interrupts) -> Placement {
        let here = stack::pointer();
        if self.segment.is_none() && !self.is_homeless && is_outermost {
            let span = home_around(here).filter(|span| here > span.start + RESERVE / 2);
            self.home = span.map_or_else(Home::default, |span| Home::new(span, here));
            self.go_home(interrupts);
        }
        let floor = self.segment.map_or(self.home.floor, |segment| segment.addresses().end - SEGMENT_DEPTH);
        if here.wrapping_sub(floor.saturating_sub(RESERVE)) < RESERVE + 1024 {
            return Placement::Nowhere;
        }
        if !stack::CAN_SWITCH && here.wrapping_sub(floor) >= self.home.length {
            self.home = Home::new(here - LEAST_HOME + RESERVE..here + RESERVE, here);
            self.go_home(interrupts);
        }
        let is_at_home = self.segment.is_none() && here.wrapping_sub(self.home.floor) < self.home.length;
        if is_at_home { Placement::Here } else { Placement::OnSegment }
    }

    /// The segment that this code runs on. A thread that was cancelled leaves its own behind as the one in use.
    #[inline(always)]
    pub fn running_segment(&self) -> Option<Segment> {
        self.segment.filter(|&segment| depth_in(segment, stack::pointer()) < Segment::SIZE)
    }

    #[inline(always)]
    pub fn enter_segment(&mut self, segment: Segment, interrupts: &Interrupts) {
        self.segment = Some(segment);
        self.set_compiled_floor(segment.addresses().end - SEGMENT_DEPTH / 2, interrupts);
    }

    /// Without a home, nothing runs until a segment is entered.
    #[inline(always)]
    pub fn go_home(&mut self, interrupts: &Interrupts) {
        self.segment = None;
        if self.home.length != 0 {
            self.set_compiled_floor(self.home.compiled_floor, interrupts);
        }
    }

    #[inline(always)]
    fn set_compiled_floor(&mut self, floor: usize, interrupts: &Interrupts) {
        #[cold]
        #[inline(never)]
        fn change(stack: &mut MachineStack, floor: usize, interrupts: &Interrupts) {
            stack.compiled_floor = floor;
            interrupts.set_machine_limit(floor);
        }
        if self.compiled_floor != floor {
            change(self, floor, interrupts);
        }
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
        self.machine_stack.is_in_region(self.c_levels == 0)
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
        match self.machine_stack.place_call(self.c_levels == 0, &self.interrupts) {
            Placement::Here => return body(self),
            Placement::Nowhere => return Err(self.machine_stack_overflow()),
            Placement::OnSegment => {}
        }
        // A Rust callback on that segment has called from another stack. For a C host, its thread was cancelled.
        let outer = self.machine_stack.segment.filter(|_| !self.machine_stack.is_homeless);
        let outcome = self.run_on_segment(body);
        outer.inspect(|&outer| self.machine_stack.enter_segment(outer, &self.interrupts));
        outcome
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
                let segment = self
                    .machine_stack
                    .segments
                    .take(|| self.collector.owners.all_threads())
                    .ok_or_else(|| self.memory_error())?;
                segment.next.set(thread.segments.replace(Some(segment)));
                (segment, segment.addresses().end)
            }
        };
        self.machine_stack.enter_segment(segment, &self.interrupts);
        // SAFETY: this call is the only user of that part of the segment.
        let outcome = unsafe { segment.run(top, || body(self)) };
        self.machine_stack.go_home(&self.interrupts);
        if top == segment.addresses().end {
            thread.segments.set(segment.next.get());
            self.machine_stack.segments.give_back(segment);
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
    let span = (bounds.contains(&here) && bounds.len() >= LEAST_HOME).then(|| bounds.start + RESERVE..bounds.end);
    span.inspect(|span| OWN_HOME.set((span.start, span.len())))
}
