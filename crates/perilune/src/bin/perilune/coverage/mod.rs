//! Which files `--coverage` reports on, and the summary that it prints.

mod selection;
mod summary;

pub use selection::Selection;
pub use summary::summary;
