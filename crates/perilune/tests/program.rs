//! `perilune` against `lua` 5.4.8 and 5.5.0, by the commands in `program.txt` and `program.55.txt`.

use perilune_testkit::Transcript;

const TRANSCRIPT: Transcript = Transcript {
    record: concat!(env!("CARGO_MANIFEST_DIR"), "/tests/program.txt"),
    scratch: concat!(env!("CARGO_TARGET_TMPDIR"), "/lua-commands"),
    normalize: |line| if line.ends_with("PUC-Rio") { "VERSION" } else { line },
};
const TRANSCRIPT_55: Transcript = Transcript {
    record: concat!(env!("CARGO_MANIFEST_DIR"), "/tests/program.55.txt"),
    scratch: concat!(env!("CARGO_TARGET_TMPDIR"), "/lua55-commands"),
    ..TRANSCRIPT
};

#[test]
fn answers_match_the_record() {
    TRANSCRIPT.check(env!("CARGO_BIN_EXE_perilune").as_ref()).unwrap();
    TRANSCRIPT_55.check(env!("CARGO_BIN_EXE_perilune").as_ref()).unwrap();
}

#[test]
#[ignore = "needs LUA_REFERENCE and LUA55_REFERENCE; with BLESS set, rewrites the records"]
fn record_matches_the_reference() {
    TRANSCRIPT.check_reference("LUA_REFERENCE").unwrap();
    TRANSCRIPT_55.check_reference("LUA55_REFERENCE").unwrap();
}
