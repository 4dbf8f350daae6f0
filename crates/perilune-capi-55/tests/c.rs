//! Runs the C programs of 5.4's API and those under `tests/c`. The records here are Lua 5.5.0's.

use anyhow::Result;
use perilune_testkit::c_programs::{Reference, Suite};

static SUITE: Suite = Suite {
    folder: env!("CARGO_MANIFEST_DIR"),
    borrows_from: Some(concat!(env!("CARGO_MANIFEST_DIR"), "/../perilune-capi")),
    scratch: concat!(env!("CARGO_TARGET_TMPDIR"), "/lua55"),
    dll: "lua55.dll",
    reference: || Reference::beside_program("LUA55_REFERENCE"),
};

fn main() -> Result<()> {
    // Nothing else here refers to the crate, which would then not be linked.
    std::hint::black_box(perilune_capi_55::luaL_newstate as *const ());
    SUITE.main(Vec::new())
}
