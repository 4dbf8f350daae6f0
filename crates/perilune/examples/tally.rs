//! A Lua module in Rust. Build it with `cargo build --example tally --features module`, copy `libtally.so` to
//! `tally.so`, and `require "tally"` from `perilune` or any other Lua 5.4.

use perilune::{Function, Lua, Result, Table, UserData, lua_module, userdata_impl};
use std::collections::BTreeMap;

#[derive(Default, UserData)]
struct Tally {
    #[lua(skip)]
    counts: BTreeMap<String, u64>,
}

#[userdata_impl]
impl Tally {
    #[lua(infallible)]
    fn add(&mut self, words: Vec<String>) {
        words.into_iter().for_each(|word| *self.counts.entry(word).or_default() += 1);
    }

    fn each(&self, visit: Function) -> Result<()> {
        self.counts.iter().try_for_each(|(word, count)| visit.call((word, *count)))
    }

    #[lua(meta, infallible)]
    fn __len(&self) -> usize {
        self.counts.len()
    }
}

#[lua_module]
fn tally(lua: &Lua) -> Result<Table> {
    lua.create_table_from([("new", lua.create_function(|_, ()| Ok(Tally::default()))?)])
}
