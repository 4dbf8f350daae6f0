//! A function's first call runs on `execute` alone, until it loops. Most code of a short run, and all of a data file,
//! runs only once, and translating an instruction costs as much as running it.

use crate::call::Step;
use crate::{Proto, Result, Vm};

impl Vm {
    /// A function that has not been prepared is called.
    pub(crate) fn enter_unprepared(&mut self, proto: Proto) {
        let is_watched =
            self.handlers.counts_for.is_some() || self.jit().is_some_and(|jit| jit.thresholds().payback == 0);
        if proto.has_run.replace(true) || is_watched {
            self.prepare(proto);
        }
    }

    /// Runs the current frame until it needs another step, or its function has been prepared.
    #[inline(never)]
    pub(super) fn interpret_once(&mut self, proto: Proto) -> Result<Step> {
        let thread = self.thread;
        while proto.code().is_none() && !thread.hook.is_set() {
            let pc = thread.pc.get();
            match self.execute()? {
                Step::Run if thread.pc.get() > pc => {}
                Step::Run => self.prepare_if_need_be(proto),
                step => return Ok(step),
            }
        }
        Ok(Step::Run)
    }

    pub(crate) fn prepare_if_need_be(&mut self, proto: Proto) {
        if proto.code().is_none() {
            self.prepare(proto);
        }
    }
}
