//! `perilune-luajit` against OpenResty's `luajit`, by the commands in `program.txt`.

use perilune_testkit::Transcript;

const TRANSCRIPT: Transcript = Transcript {
    record: concat!(env!("CARGO_MANIFEST_DIR"), "/tests/program.txt"),
    scratch: concat!(env!("CARGO_TARGET_TMPDIR"), "/luajit-commands"),
    normalize: |line| match line.split_once(": at 0x") {
        Some((frame, _)) => frame,
        None if line.starts_with("LuaJIT 2.1") => "VERSION",
        None => line,
    },
};

#[test]
#[cfg_attr(target_env = "musl", ignore = "musl writes a first line at once, which reorders the record's two streams")]
fn answers_match_the_record() {
    TRANSCRIPT.check(env!("CARGO_BIN_EXE_perilune-luajit").as_ref()).unwrap();
}

#[test]
#[ignore = "needs OpenResty's luajit in LUAJIT2; with BLESS set, rewrites the record"]
fn record_matches_the_reference() {
    TRANSCRIPT.check_reference("LUAJIT2").unwrap();
}
