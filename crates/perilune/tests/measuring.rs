//! The profiler and coverage, on programs whose hot spots and paths are known.

use perilune_testkit::{Finished, Mode, Runtime};
use std::fs;
use std::time::Duration;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/measured");
const HOT_CODE: &str =
    if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) { "compiled code" } else { "interpreter" };

fn run(mode: Mode, arguments: &[&str]) -> Finished {
    let mut command = Runtime::perilune(env!("CARGO_BIN_EXE_perilune").as_ref(), mode).command();
    command.args(arguments).current_dir(FOLDER);
    perilune_testkit::run(command, Duration::from_secs(120)).unwrap()
}

fn scratch(name: &str) -> String {
    format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"))
}

fn report(mode: Mode, job: &str) -> String {
    let finished = run(mode, &["-jp", "hot.lua", job]);
    finished.expect_output(b"").unwrap();
    String::from_utf8(finished.stderr).unwrap()
}

/// The percentage at the start of the rows that end in one of `ends`.
fn share(report: &str, ends: &[&str]) -> f64 {
    let rows = report.lines().filter(|row| ends.iter().any(|end| row.ends_with(end)));
    rows.map(|row| row.split('%').next().unwrap().trim().parse::<f64>().unwrap()).sum()
}

#[test]
fn a_function_without_loops_and_its_lines_are_named() {
    for (mode, activity) in [(Mode::Off, "interpreter"), (Mode::On, HOT_CODE)] {
        let report = report(mode, "arithmetic");
        assert!(share(&report, &[activity]) > 80.0, "{report}");
        assert!(share(&report, &["heavy (hot.lua:2)"]) > 50.0, "{report}");
        assert!(share(&report, &["hot.lua:4 in heavy", "hot.lua:5 in heavy"]) > 50.0, "{report}");
    }
}

#[test]
fn a_library_function_is_named_with_the_line_that_calls_it() {
    for mode in [Mode::Off, Mode::Eager] {
        let report = report(mode, "library");
        assert!(share(&report, &["libraries"]) > 80.0, "{report}");
        assert!(share(&report, &["string.find (native)"]) > 80.0, "{report}");
        assert!(share(&report, &["hot.lua:26 in <library> & ;\u{FFFD}"]) > 80.0, "{report}");
    }
}

#[test]
fn the_collector_has_its_own_share() {
    let report = report(Mode::On, "collector");
    assert!(share(&report, &["collector"]) > 60.0, "{report}");
}

#[test]
fn names_stay_text_in_the_flame_graph() {
    let file = scratch("flame.svg");
    run(Mode::On, &["--flamegraph", &file, "hot.lua", "library"]).expect_output(b"").unwrap();
    let picture = fs::read_to_string(file).unwrap();
    assert!(picture.contains("<title>&lt;library&gt; &amp; ；\u{FFFD} (hot.lua:24) ("), "{picture}");
}

/// The colour of the box whose title starts so.
fn fill<'picture>(picture: &'picture str, title: &str) -> &'picture str {
    let (_, rest) = picture.split_once(&format!("<title>{title}")).unwrap_or_else(|| panic!("no {title}: {picture}"));
    rest.split_once("fill=\"").unwrap().1.split('"').next().unwrap()
}

#[test]
fn a_box_has_the_colour_that_the_legend_gives_its_activity() {
    for (mode, job, title, activity) in [
        (Mode::Off, "arithmetic", "heavy", "interpreter"),
        (Mode::On, "arithmetic", "heavy", HOT_CODE),
        (Mode::On, "collector", "(collector)", "collector"),
    ] {
        let file = scratch("coloured.svg");
        run(mode, &["--flamegraph", &file, "hot.lua", job]).expect_output(b"").unwrap();
        let picture = fs::read_to_string(file).unwrap();
        let colour = fill(&picture, title);
        assert!(picture.contains(&format!("fill:{colour};font-size:18px\">■</tspan> {activity} ")), "{picture}");
    }
}

#[test]
fn a_function_with_no_name_is_called_by_its_place() {
    let script = "pcall(load('return\\nfunction() repeat until os.clock() > 0.1 end', '@some/folder/file.lua')())";
    let report = String::from_utf8(run(Mode::Off, &["-jp=G", "-e", script]).stderr).unwrap();
    assert!(report.contains("pcall (native);<file.lua:2> (some/folder/file.lua:2)"), "{report}");
}

#[test]
fn wall_time_shows_a_wait_and_does_not_cut_it_short() {
    let script = "local ffi = require 'ffi' ffi.cdef 'int usleep(unsigned);'
        local function nap() assert(ffi.C.usleep(300000) == 0) end nap()";
    let waits = |options: &[&str]| {
        let finished = run(Mode::On, &[options, &["-e", script]].concat());
        finished.expect_success().unwrap();
        let report = String::from_utf8(finished.stderr).unwrap();
        let count = |line: &str| line.split_once("nap ((command line):2);usleep (native);(waiting) ")?.1.parse().ok();
        report.lines().find_map(count).unwrap_or(0)
    };
    assert!(waits(&["-jp=G", "--wall-time"]) > 100);
    assert_eq!(waits(&["-jp=G"]), 0);
}

#[test]
fn a_script_gets_its_samples() {
    let script = r#"
        local profile, counts, total = require "jit.profile", {}, 0
        profile.start("li1", function(thread, samples, state)
          local key = state .. " " .. profile.dumpstack(thread, "FZ<", 2)
          counts[key], total = (counts[key] or 0) + samples, total + samples
        end)
        loadfile "hot.lua" "arithmetic"
        profile.start("i1", function() profile.stop() error("from the callback", 0) end)
        print(counts["I hot.lua:heavy<hot.lua:16"] > total / 2, pcall(function() while true do end end))
        print(profile.dumpstack("l;", -2))"#;
    let expected = b"true\tfalse\tfrom the callback\n(command line):10;jit.profile.dumpstack;\n";
    run(Mode::Off, &["-e", script]).expect_output(expected).unwrap();
}

#[test]
fn coverage_adds_up_every_run_of_a_file_and_outlasts_exit() {
    let file = scratch("coverage.info");
    let finished = run(Mode::Eager, &["--coverage", &file, "-e", "dofile './covered.lua'", "covered.lua", "exit"]);
    assert_eq!(finished.status.unwrap().code(), Some(3), "{}", finished.ending());
    let folder = fs::canonicalize(FOLDER).unwrap();
    let expected = "FN:2,10,sign@2 FN:11,12,never@11 FN:14,18,down@14 FNDA:6,sign@2 FNDA:0,never@11 FNDA:2,down@14 \
        FNF:3 FNH:2 BRDA:3,0,0,4 BRDA:3,0,1,2 BRDA:5,0,0,0 BRDA:5,0,1,2 BRDA:15,0,0,10 BRDA:15,0,1,2 \
        BRDA:25,0,0,1 BRDA:25,0,1,1 BRF:8 BRH:7 \
        DA:1,2 DA:2,2 DA:3,6 DA:4,4 DA:5,2 DA:6,0 DA:8,2 DA:10,2 DA:11,0 DA:12,0 DA:13,2 DA:14,2 \
        DA:15,12 DA:16,10 DA:18,2 DA:19,6 DA:20,6 DA:22,2 DA:23,2 DA:24,2 DA:25,2 DA:26,1 \
        DA:27,0 DA:28,1 LF:24 LH:20 end_of_record ";
    let expected = format!("TN:\nSF:{}/covered.lua\n{}", folder.display(), expected.replace(' ', "\n"));
    assert_eq!(fs::read_to_string(file).unwrap(), expected);
}

#[test]
fn branches_count_what_the_script_saw() {
    let file = scratch("branches.info");
    let finished = run(Mode::On, &["--coverage", &file, "branches.lua"]);
    finished.expect_success().unwrap();
    let (report, seen) = (fs::read_to_string(file).unwrap(), String::from_utf8(finished.stdout).unwrap());
    assert_eq!(seen.lines().count(), 4);
    for row in seen.lines().chain(["36\t3\t3", "48\t1\t0"]) {
        let [line, on, jumps] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        // The test of an operand comes after its operator.
        let line = if line == "19" { "20" } else { line };
        assert!(report.contains(&format!("BRDA:{line},0,0,{on}\nBRDA:{line},0,1,{jumps}\n")), "{row} in {report}");
    }
    assert!(!report.contains("BRDA:21,") && !report.contains("BRDA:55,"), "{report}");
}

#[test]
fn chosen_paths_bring_their_unloaded_files_and_get_a_summary() {
    let file = scratch("chosen.info");
    let paths = ["--coverage-include=project/src", "--coverage-exclude=project/src/vendor"];
    let finished = run(Mode::On, &[&paths[..], &["--coverage", &file, "project/spec/tests.lua"]].concat());
    finished.expect_success().unwrap();
    let messages = String::from_utf8(finished.stderr).unwrap();
    let (warning, summary) = messages.split_once('\n').unwrap();
    assert!(warning.ends_with("/project/src/broken.lua:1: unexpected symbol near '+'"), "{warning}");
    let expected = "Coverage:
       lines    branches   functions  file
    0.0% 0/4    0.0% 0/2    0.0% 0/1  project/src/unused.lua
   80.0% 4/5   50.0% 1/2  100.0% 1/1  project/src/used.lua
   44.4% 4/9   25.0% 1/4   50.0% 1/2  total of 2 files
";
    assert_eq!(summary, expected);
    assert!(fs::read_to_string(file).unwrap().contains("FNDA:0,twice@1\nFNF:1\nFNH:0\nBRDA:2,0,0,-\nBRDA:2,0,1,-\n"));
}

#[test]
fn options_that_cannot_work_are_refused_before_the_script_runs() {
    for (options, complaint) in [
        (&["--wall-time"][..], "needs '-jp' or '--flamegraph'"),
        (&["--coverage-include=."], "need '--coverage'"),
        (&["--coverage=/dev/null", "--coverage-include=missing"], "cannot find missing: No such file or directory"),
    ] {
        let finished = run(Mode::On, &[options, &["-e", "io.write 'ran'"]].concat());
        assert_eq!((finished.status.unwrap().code(), &finished.stdout[..]), (Some(1), &b""[..]));
        assert!(finished.ending().contains(complaint), "{}", finished.ending());
    }
}

/// What `genhtml` 2 demands of a report.
#[test]
fn coverage_of_functions_agrees_with_that_of_lines() {
    let file = scratch("spans.info");
    run(Mode::Off, &["--coverage", &file, "function_lines.lua"]).expect_success().unwrap();
    let report = fs::read_to_string(file).unwrap();
    let records =
        |kind| report.lines().filter_map(move |line| line.strip_prefix(kind)).map(|rest: &str| rest.split(','));
    let number = |field: Option<&str>| field.unwrap().parse::<u32>().unwrap();
    let lines: Vec<_> = records("DA:").map(|mut fields| (number(fields.next()), number(fields.next()))).collect();
    let functions = records("FN:").zip(records("FNDA:"));
    let functions: Vec<_> = functions
        .map(|(mut span, mut calls)| (number(span.next()), number(span.next()), number(calls.next())))
        .collect();
    assert_eq!(functions.len(), 11, "{report}");
    for &(first, last, _) in &functions {
        let aliases = functions.iter().filter(|other| other.0 == first);
        let has_run = lines.iter().any(|&(line, count)| (first..=last).contains(&line) && count > 0);
        assert!(lines.iter().any(|&(line, _)| line == first), "line {first} is not listed in\n{report}");
        assert!(aliases.clone().all(|other| other.1 == last), "ends differ at line {first} in\n{report}");
        assert_eq!(aliases.clone().any(|other| other.2 > 0), has_run, "at line {first} in\n{report}");
    }
}

#[test]
fn a_report_that_cannot_be_written_is_a_failure() {
    for (option, ran) in
        [("--coverage=missing/file", false), ("--flamegraph=/dev/full", true), ("-jp=,/dev/full", true)]
    {
        let finished = run(Mode::On, &[option, "-e", "io.write 'ran'"]);
        assert_eq!((finished.status.unwrap().code(), finished.stdout == b"ran"), (Some(1), ran));
        assert!(finished.ending().contains("cannot write /dev/full: No space left on device") == ran);
    }
}
