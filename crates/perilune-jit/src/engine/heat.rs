//! Whether compiling would pay.
//!
//! Nothing tells how long code will go on running, so it is compiled once interpreting it has cost about as much as
//! compiling it would. A run then never loses more than a fixed share, however soon it ends. Both costs are counted in
//! instructions, not by a clock, so that a run can be repeated. The interpreter counts only calls and turns. At growing
//! intervals a few of those are observed, which tells how many instructions each takes, and gives feedback from all
//! through the code's life.

use hashbrown::HashMap;
use perilune_vm::interpreter::{Code, Tally};
use perilune_vm::tier::Thresholds;
use std::cell::Cell;
use std::ops::Range;

/// How many calls or turns a sample has at least.
const SAMPLE: u8 = 8;
const GROWTH: u32 = 4;
/// What any compilation costs, as a size.
const FIXED_SIZE: u64 = 80;
/// What it costs to enter a compiled loop and to leave it, in interpreted instructions.
pub const CROSSING: u64 = 40;
/// What an ordinary exit costs, likewise.
const EXIT: u64 = 400;
/// No compilation of a greater size stays within the builder's limit.
const MAX_SIZE: u64 = 30_000;
/// A loop in a longer function is compiled by itself.
const MAX_PREFERRED_LENGTH: usize = 2000;

pub enum Advice {
    Compile,
    /// For this many calls or turns.
    Wait(u32),
}

/// The state of a function's calls, or of one loop's turns.
#[derive(Clone, Copy)]
struct Gauge {
    /// The length of the wait that came last, and of all those before it.
    interval: u32,
    earlier: u64,
    /// While a sample is being taken: the work, and the loop's entries, that were on record before.
    sample: Option<(u64, u64)>,
    /// How many calls or turns that sample has, or the next one.
    runs: u8,
    is_paid: bool,
    /// What the last sample showed.
    instructions_each: u64,
}

/// What a sample has shown.
struct Reading {
    instructions_each: u64,
    size: u64,
    is_short_loop: bool,
}

#[derive(Default)]
pub struct Heat {
    /// The instructions that the function has been interpreted for, less what its compilations have cost.
    work: u64,
    /// What the state's [`Age`] has not yet been given of that.
    unreported: u64,
    /// By the loop's header; nothing stands for the calls.
    gauges: HashMap<Option<usize>, Gauge>,
    /// Whether a loop has been put off in the hope that the function is called again.
    has_waited: bool,
}

/// The instructions that all of a state's warm code has been interpreted for. A run that has been long is likely to go on
/// as long again, so from then on code is compiled at half the price.
#[derive(Default)]
pub struct Age(Cell<u64>);

impl Age {
    const LONG: u64 = 3_000_000;

    pub fn add(&self, heat: &mut Heat) {
        self.0.set(self.0.get() + std::mem::take(&mut heat.unreported));
    }

    pub fn discount(&self, usual: Thresholds) -> Thresholds {
        if self.0.get() < Age::LONG { usual } else { Thresholds { payback: usual.payback.div_ceil(2), ..usual } }
    }
}

fn price(size: u64, thresholds: Thresholds) -> u64 {
    if size > MAX_SIZE { u64::MAX } else { (size + FIXED_SIZE) * u64::from(thresholds.payback) }
}

impl Heat {
    fn gauge(&mut self, header: Option<usize>, thresholds: Thresholds) -> &mut Gauge {
        let interval = if header.is_some() { thresholds.turns.into() } else { thresholds.calls };
        self.gauges.entry(header).or_insert(Gauge {
            interval,
            earlier: 0,
            sample: None,
            runs: SAMPLE,
            is_paid: false,
            instructions_each: 0,
        })
    }

    /// How many ordinary exits one from this code is worth: the interpreter has the rest of the call or turn to run.
    pub fn exit_weight(&self, header: Option<usize>) -> u32 {
        let rest = self.gauges.get(&header).map_or(0, |gauge| gauge.instructions_each / 2);
        1 + (rest / EXIT).min(u16::MAX.into()) as u32
    }

    pub fn add_work(&mut self, instructions: u64) {
        self.work += instructions;
    }

    /// Starts afresh for code that has been thrown away. If its failures have paid for a new version, a sample is enough.
    pub fn reset(&mut self, header: Option<usize>, is_paid: bool, thresholds: Thresholds) {
        self.gauges.remove(&header);
        self.gauge(header, thresholds).is_paid = is_paid;
        self.has_waited &= header.is_some();
    }

    /// Begins a sample, or ends one and counts the work since the last.
    fn read(&mut self, code: &Code, header: Option<usize>, range: Range<usize>, at: Thresholds) -> Option<Reading> {
        let (before_loop, gauge) = (range.start.saturating_sub(1), self.gauge(header, at));
        let Some((before, entries)) = gauge.sample.take() else {
            gauge.sample = Some((code.tally(range.clone()).work, code.runs_at(before_loop)));
            code.observe(before_loop..range.end, gauge.runs);
            return None;
        };
        code.stop_observing(before_loop..range.end);
        let (Tally { work, size }, entries) = (code.tally(range), code.runs_at(before_loop) - entries);
        let work = work.saturating_sub(before);
        let instructions_each = (work / u64::from(gauge.runs)).max(1);
        // Where each run takes one of many paths, a few runs say little of what the others cost.
        gauge.runs = (size / instructions_each).clamp(SAMPLE.into(), u8::MAX.into()) as u8;
        (gauge.earlier, gauge.instructions_each) = (gauge.earlier + u64::from(gauge.interval), instructions_each);
        let done = instructions_each * u64::from(gauge.interval);
        (self.work, self.unreported) = (self.work + done, self.unreported + done);
        Some(Reading { instructions_each, size, is_short_loop: header.is_some() && work < entries * CROSSING })
    }

    fn decide(&mut self, header: Option<usize>, price: u64, reading: &Reading, thresholds: Thresholds) -> Advice {
        let lacking = price.saturating_sub(self.work);
        let gauge = self.gauge(header, thresholds);
        if std::mem::take(&mut gauge.is_paid) || lacking == 0 {
            self.work = self.work.saturating_sub(price);
            return Advice::Compile;
        }
        let longest = if header.is_some() { u16::MAX.into() } else { u32::MAX };
        let enough =
            (lacking / reading.instructions_each).saturating_add(1).clamp(SAMPLE.into(), longest.into()) as u32;
        gauge.interval = if reading.is_short_loop { enough } else { gauge.interval.saturating_mul(GROWTH).min(enough) };
        Advice::Wait(gauge.interval)
    }

    /// The function's countdown has run out.
    pub fn after_calls(&mut self, code: &Code, length: usize, thresholds: Thresholds) -> Advice {
        // A sample that began inside a call has not seen the function's start.
        if code.has_feedback() && code.runs_at(0) == 0 && self.gauge(None, thresholds).sample.is_some() {
            return Advice::Wait(1);
        }
        match self.read(code, None, 0..length, thresholds) {
            Some(reading) => self.decide(None, price(reading.size, thresholds), &reading, thresholds),
            None => Advice::Wait(self.gauge(None, thresholds).runs.into()),
        }
    }

    /// The countdown of the loop in `body` has run out. `calls_left` is the function's, which this may cut short: one
    /// that is called often is better compiled whole.
    pub fn after_turns(
        &mut self,
        code: &Code,
        (body, length): (Range<usize>, usize),
        calls_left: &mut u32,
        thresholds: Thresholds,
    ) -> Advice {
        let header = Some(body.start);
        let Some(reading) = self.read(code, header, body, thresholds) else {
            return Advice::Wait(self.gauge(header, thresholds).runs.into());
        };
        let calls = *self.gauge(None, thresholds);
        let is_called_often = calls.earlier + u64::from(calls.interval.saturating_sub(*calls_left)) >= 4;
        let may_wait = is_called_often && *calls_left > 0 && !self.has_waited && length < MAX_PREFERRED_LENGTH;
        let whole = Some(0..length).filter(|_| may_wait).map(|all| code.tally(all).size);
        match whole.filter(|&whole| reading.is_short_loop || whole < 4 * (reading.size + FIXED_SIZE)) {
            Some(whole) => match self.decide(header, price(whole, thresholds), &reading, thresholds) {
                Advice::Compile => {
                    let calls = self.gauge(None, thresholds);
                    (calls.is_paid, calls.sample) = (true, calls.sample.or(Some((code.tally(0..length).work, 0))));
                    (*calls_left, self.has_waited) = (1, true);
                    // If the call does not come soon, the loop has paid for a version of its own.
                    let turns = self.gauge(header, thresholds);
                    let affordable = (price(whole, thresholds) / reading.instructions_each).max(SAMPLE.into());
                    (turns.is_paid, turns.interval) =
                        (true, affordable.min(u64::from(thresholds.turns) * u64::from(GROWTH)) as u32);
                    Advice::Wait(turns.interval.min(u16::MAX.into()))
                }
                wait => wait,
            },
            None if reading.is_short_loop => self.decide(header, u64::MAX, &reading, thresholds),
            None => self.decide(header, price(reading.size, thresholds), &reading, thresholds),
        }
    }
}
