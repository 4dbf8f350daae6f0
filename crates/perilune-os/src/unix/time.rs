//! Clocks, and the calendar.

use std::time::Duration;

pub(crate) fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The processor time that all the process's threads have used.
pub fn processor_time() -> Duration {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// The processor time that the calling thread has used.
pub fn thread_time() -> Duration {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The date at `time`, in UTC or in the local zone. `None` if its year is out of range.
pub fn date_at(time: i64, is_universal: bool) -> Option<libc::tm> {
    let convert = if is_universal { libc::gmtime_r } else { libc::localtime_r };
    let mut date = std::mem::MaybeUninit::zeroed();
    // SAFETY: the pointers are to a time and a date, and the answer is null or the second of them.
    unsafe { convert(&time, date.as_mut_ptr()).as_ref().copied() }
}
