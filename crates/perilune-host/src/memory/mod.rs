//! Finding out what takes memory.
//!
//! `reach` finds the live objects, `names` says what to call them, and `write` streams them in the form of Chrome's
//! DevTools. The text reports work on that form, so they serve a file as well as a state: `snapshot` reads it, `paths`
//! charges each object to its shortest path from a root, and `retainers` and `growth` choose what to show.

mod allocations;
mod dominators;
mod growth;
mod lua;
mod names;
mod object_set;
mod paths;
mod reach;
mod retainers;
#[warn(missing_docs)]
mod snapshot;
mod text;
mod write;

pub use allocations::AllocationProfile;
pub use lua::open as open_module;
pub use snapshot::HeapSnapshot;
pub use write::write_snapshot;
