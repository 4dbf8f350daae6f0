//! The tables by which Windows unwinds compiled code. A frame is one allocation, and saves no register: those that C
//! preserves were saved by the stub that entered the code.

/// Where a piece of code has its frame.
#[derive(Clone, Copy, Default)]
pub struct Framed {
    pub size: u32,
    /// The end of the instruction that makes the frame.
    pub start: usize,
    /// What follows has no frame, and so needs no table.
    pub end: usize,
}

const VERSION: u8 = 1;
const ALLOCATE_LARGE: u8 = 1;

impl Framed {
    /// Appends an `UNWIND_INFO`, and then the `RUNTIME_FUNCTION` that points to it.
    pub fn describe(self, code: &mut Vec<u8>) {
        let prologue = u8::try_from(self.start).expect("a prologue is a few checks and probes");
        let [low, high] = u16::try_from(self.size / 8).expect("spill slots are limited").to_le_bytes();
        let information = code.len();
        debug_assert!(information.is_multiple_of(4));
        code.extend([VERSION, prologue, 2, 0, prologue, ALLOCATE_LARGE, low, high]);
        code.extend([0, self.end, information].into_iter().flat_map(|offset| (offset as u32).to_le_bytes()));
    }
}
