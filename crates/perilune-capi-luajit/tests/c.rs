//! Runs the C and C++ programs under `tests/c`, whose records are those of OpenResty's LuaJIT.

use anyhow::Result;
use perilune_testkit::c_programs::{Reference, Suite};

static SUITE: Suite = Suite {
    folder: env!("CARGO_MANIFEST_DIR"),
    borrows_from: None,
    scratch: concat!(env!("CARGO_TARGET_TMPDIR"), "/luajit"),
    dll: "lua51.dll",
    reference,
};

fn main() -> Result<()> {
    // Nothing else here refers to the crate, which would then not be linked.
    std::hint::black_box(perilune_capi_luajit::lifecycle::luaL_newstate as *const ());
    SUITE.main(Vec::new())
}

/// Debian's `libluajit2-5.1-dev`.
fn reference() -> Result<Reference> {
    Ok(Reference { headers: "/usr/include/luajit-2.1".into(), link_options: vec!["-lluajit-5.1".into()] })
}
