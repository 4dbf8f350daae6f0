//! The functions that a host or a library gives the state to call.

use crate::c_data::CDataNumber;
use crate::debug::{Debugger, SampleObserver};
use crate::dialect::BoxNumeral;
use crate::interpreter::CountsFor;
use crate::{Result, Vm};
use std::rc::Rc;

/// Runs at a safepoint, above the current frame's values. It may raise an error, abort, or [`Vm::preempt`].
pub type InterruptHandler = fn(&mut Vm) -> Result<()>;

/// Receives a piece of a warning, and whether more pieces follow.
pub type WarnFn = Rc<dyn Fn(&mut Vm, &[u8], bool)>;

#[derive(Default)]
pub struct Handlers {
    /// For [`Reason::Host`](crate::interrupt::Reason::Host).
    pub host: Option<InterruptHandler>,
    /// Tells whether `host` would abort.
    pub wants_stop: Option<fn(&mut Vm) -> bool>,
    /// Has the host's interrupt raised once a native has returned to code that can yield.
    pub host_awaits_yieldable: bool,
    /// For [`Reason::Sample`](crate::interrupt::Reason::Sample).
    pub sample: Option<InterruptHandler>,
    pub sample_observer: Option<SampleObserver>,
    /// Leaves the interrupts pending at the next safepoint, which is the start of a finalizer that must not be lost.
    pub(crate) skips_safepoint: bool,
    pub warn: Option<WarnFn>,
    pub(crate) builtin_numbers: Vec<(&'static crate::NativeInfo, u8)>,
    pub counts_for: Option<CountsFor>,
    pub debugger: Option<&'static Debugger>,
    pub(crate) box_numeral: Option<BoxNumeral>,
    pub(crate) c_data_number: Option<CDataNumber>,
}
