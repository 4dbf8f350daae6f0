//! Line coverage.

use crate::Lua;
use perilune_vm::Vm;
use std::cell::OnceCell;
use std::io;

/// How often the lines and the functions of a state's files have run, from [`Lua::coverage`].
///
/// A file is a chunk whose name starts with `@`. The counts go on growing while the state runs, and outlast it.
#[derive(Clone)]
pub struct Coverage(perilune_host::coverage::Coverage);

impl Coverage {
    /// Writes the counts as a tracefile of lcov, which `genhtml` and editors read.
    pub fn write_lcov(&self, output: impl io::Write) -> io::Result<()> {
        self.0.write_lcov(output)
    }
}

impl std::fmt::Debug for Coverage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Coverage").finish_non_exhaustive()
    }
}

pub(crate) fn start_coverage(vm: &mut Vm) {
    let coverage = Coverage(perilune_host::coverage::Coverage::start(vm));
    vm.attachment::<OnceCell<Coverage>>().get_or_init(|| coverage);
}

impl Lua {
    /// The counts of a state that was built with [`Builder::coverage`](crate::Builder::coverage).
    ///
    /// ```
    /// let lua = perilune::Lua::builder().coverage(true).build()?;
    /// lua.load("for _ = 1, 3 do\n  count = 1\nend").set_name("@loop.lua").exec()?;
    ///
    /// let mut report = Vec::new();
    /// lua.coverage().unwrap().write_lcov(&mut report)?;
    /// assert!(String::from_utf8_lossy(&report).contains("DA:2,3"));
    /// # Ok::<(), perilune::Error>(())
    /// ```
    pub fn coverage(&self) -> Option<Coverage> {
        let find = |vm: &mut Vm| vm.existing_attachment::<OnceCell<Coverage>>()?.get().cloned();
        self.enter(|context| Ok(context.with_vm(find))).ok()?
    }
}
