//! Telling the system how to unwind generated code, for debuggers, profilers and crash reports.

use std::collections::BTreeMap;
use windows_sys::Win32::System::Diagnostics::Debug::{
    IMAGE_RUNTIME_FUNCTION_ENTRY, RtlAddFunctionTable, RtlDeleteFunctionTable,
};

/// The tables that are registered, by the starts of their code.
#[derive(Default)]
pub struct Tables(BTreeMap<usize, usize>);

impl Tables {
    /// Fails if the system has no memory for it.
    ///
    /// # Safety
    /// The code ends in its `RUNTIME_FUNCTION`, and stays until it is removed here or the tables are dropped.
    #[must_use]
    pub unsafe fn add(&mut self, start: usize, length: usize) -> Option<()> {
        let table = start + length - size_of::<IMAGE_RUNTIME_FUNCTION_ENTRY>();
        // SAFETY: the caller's promise.
        unsafe { RtlAddFunctionTable(table as *const _, 1, start as u64) }.then(|| _ = self.0.insert(start, table))
    }

    pub fn remove(&mut self, start: usize) {
        // SAFETY: the table is registered.
        self.0.remove(&start).inspect(|&table| _ = unsafe { RtlDeleteFunctionTable(table as *const _) });
    }
}

impl Drop for Tables {
    fn drop(&mut self) {
        while let Some(&start) = self.0.keys().next() {
            self.remove(start);
        }
    }
}
