//! `perilune` against `lua` 5.4.8. In `program.txt`, each line that starts with `$ ` is a shell command, in which
//! `lua` is the program under test; what 5.4.8 printed follows it. The commands run in turn in one folder.

use perilune_testkit::{Mode, Runtime, short_diff};
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

const RECORD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/program.txt");

fn transcript(program: &Path, folder_name: &str) -> String {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder_name);
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(folder.join("bin")).unwrap();
    std::os::unix::fs::symlink(program, folder.join("bin/lua")).unwrap();
    let path = format!("{}:{}", folder.join("bin").display(), env::var("PATH").unwrap());
    let mut transcript = String::new();
    for line in fs::read_to_string(RECORD).unwrap().lines().filter_map(|line| line.strip_prefix("$ ")) {
        let mut command: Command = Runtime::perilune("sh".as_ref(), Mode::On).command();
        command.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(&folder).env("PATH", &path);
        let finished = perilune_testkit::run(command, Duration::from_secs(120)).unwrap();
        writeln!(transcript, "$ {line}").unwrap();
        for line in String::from_utf8_lossy(&finished.stdout).lines() {
            writeln!(transcript, "{}", if line.ends_with("PUC-Rio") { "VERSION" } else { line }).unwrap();
        }
        writeln!(transcript, "[{}]\n", finished.ending()).unwrap();
    }
    transcript
}

fn assert_recorded(actual: &str) {
    let expected = fs::read(RECORD).unwrap();
    assert!(actual.as_bytes() == expected, "{}", short_diff(&expected, actual.as_bytes()));
}

#[test]
fn answers_match_the_record() {
    assert_recorded(&transcript(env!("CARGO_BIN_EXE_perilune").as_ref(), "program"));
}

#[test]
#[ignore = "needs lua 5.4.8 in LUA_REFERENCE; with BLESS set, rewrites the record"]
fn record_matches_the_reference() {
    let actual = transcript(env::var_os("LUA_REFERENCE").expect("LUA_REFERENCE is not set").as_ref(), "lua");
    if env::var_os("BLESS").is_some() {
        fs::write(RECORD, &actual).unwrap();
    }
    assert_recorded(&actual);
}
