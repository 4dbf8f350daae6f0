//! The `table` library.

pub mod quicksort;
