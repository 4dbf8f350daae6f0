//! Clocks, and the calendar.

use std::ffi::{c_int, c_long};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use windows_sys::Win32::System::Threading::GetCurrentThread;

unsafe extern "C" {
    safe fn clock() -> c_long;
    fn _gmtime64_s(date: *mut libc::tm, time: *const i64) -> c_int;
    fn _localtime64_s(date: *mut libc::tm, time: *const i64) -> c_int;
}

/// What C's `clock` counts, which here is the time since the process began. This is finer, and never overflows.
pub fn processor_time() -> Duration {
    static FIRST: LazyLock<(Duration, Instant)> =
        LazyLock::new(|| (Duration::from_millis(clock().try_into().unwrap_or(0)), Instant::now()));
    FIRST.0 + FIRST.1.elapsed()
}

/// The processor time that the calling thread has used.
pub fn thread_time() -> Duration {
    // SAFETY: the call takes nothing and cannot fail.
    super::thread::time_of(unsafe { GetCurrentThread() })
}

/// The date at `time`, in UTC or in the local zone. `None` if its year is out of range.
pub fn date_at(time: i64, is_universal: bool) -> Option<libc::tm> {
    let convert = if is_universal { _gmtime64_s } else { _localtime64_s };
    // SAFETY: zeroes are a date, and the pointers are to that and to a time.
    super::c::forgiving(|| unsafe {
        let mut date = std::mem::zeroed();
        (convert(&mut date, &time) == 0).then_some(date)
    })
}
