//! Only Windows is told how to unwind generated code.

#[derive(Default)]
pub struct Tables(());

impl Tables {
    /// # Safety
    /// Nothing is asked here.
    #[must_use]
    pub unsafe fn add(&mut self, _start: usize, _length: usize) -> Option<()> {
        Some(())
    }

    pub fn remove(&mut self, _start: usize) {}
}
