//! `perilune` against `lua` 5.4.8, by the commands in `program.txt`.

use perilune_testkit::Transcript;

const TRANSCRIPT: Transcript = Transcript {
    record: concat!(env!("CARGO_MANIFEST_DIR"), "/tests/program.txt"),
    scratch: concat!(env!("CARGO_TARGET_TMPDIR"), "/lua-commands"),
    normalize: |line| if line.ends_with("PUC-Rio") { "VERSION" } else { line },
};

#[test]
fn answers_match_the_record() {
    TRANSCRIPT.check(env!("CARGO_BIN_EXE_perilune").as_ref()).unwrap();
}

#[test]
#[ignore = "needs lua 5.4.8 in LUA_REFERENCE; with BLESS set, rewrites the record"]
fn record_matches_the_reference() {
    TRANSCRIPT.check_reference("LUA_REFERENCE").unwrap();
}
