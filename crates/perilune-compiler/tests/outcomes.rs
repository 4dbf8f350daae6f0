//! The compiler's chunks and messages against those of Lua 5.4.8 and 5.5.0, which have a record each.

mod support;

use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::puc::{Detail, SIGNATURE, dump, list, undump};
use perilune_compiler::{Stream, compile_in, compile_stream};
use support::generate::{Random, damaged_program, program};
use support::limits::{NESTING_LIMITS, SIZE_LIMITS, large_programs};
use support::{VERSIONS, Version, digest, outcome, reference_outcomes};

const SEEDS_PER_LINE: u64 = 250;

/// Each line of the record: its title, and the sources that it covers.
fn cases(dialect: &Dialect) -> Vec<(String, Vec<Vec<u8>>)> {
    let mut cases = Vec::new();
    for source in include_str!("errors.txt").lines() {
        cases.push((source.into(), vec![source.replace('¶', "\n").replace('∅', "\0").into()]));
    }
    for &(name, most, make) in NESTING_LIMITS.iter().chain(SIZE_LIMITS) {
        // The cases put each limit where 5.4 has it. Some lie one further where they count registers.
        let sizes = most..=most + 1 + usize::from(dialect.limits_count_registers);
        cases.extend(sizes.map(|size| (format!("{name}, {size}"), vec![make(size).into()])));
    }
    cases.extend(large_programs().into_iter().map(|(name, source)| (name.into(), vec![source.into()])));
    for first in (0..12).map(|line| line * SEEDS_PER_LINE) {
        let seeds = first..first + SEEDS_PER_LINE;
        cases.push((format!("programs {seeds:?}"), seeds.clone().map(|seed| program(dialect, seed)).collect()));
        cases.push((format!("damaged programs {seeds:?}"), seeds.map(|seed| damaged_program(dialect, seed)).collect()));
    }
    cases
}

fn record(dialect: &Dialect, outcomes_of: impl Fn(&[Vec<u8>]) -> Vec<Vec<u8>>) -> String {
    let line = |(title, sources): (String, Vec<Vec<u8>>)| match &outcomes_of(&sources)[..] {
        [message] if !message.starts_with(SIGNATURE) => {
            format!("{title}\t{}\n", String::from_utf8_lossy(message).escape_debug().to_string().replace("\\'", "'"))
        }
        outcomes => {
            let compiled = outcomes.iter().filter(|outcome| outcome.starts_with(SIGNATURE)).count();
            format!("{title}\t{compiled} compiled, digest {:016x}\n", digest(&outcomes.concat()))
        }
    };
    cases(dialect).into_iter().map(line).collect()
}

fn record_path(version: &Version) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(version.record)
}

fn assert_recorded(version: &Version, actual: &str) {
    let expected = fs::read_to_string(record_path(version)).unwrap();
    actual.lines().zip(expected.lines()).for_each(|(actual, expected)| assert_eq!(actual, expected));
    assert_eq!(actual.lines().count(), expected.lines().count());
}

#[test]
fn outcomes_match_the_record() {
    for version @ &Version { dialect, .. } in &VERSIONS {
        let outcomes_of = |sources: &[Vec<u8>]| sources.iter().map(|source| outcome(dialect, source)).collect();
        assert_recorded(version, &record(&dialect, outcomes_of));
    }
}

#[test]
#[ignore = "needs LUA_REFERENCE and LUA55_REFERENCE; with BLESS set, rewrites the records"]
fn record_matches_the_reference() {
    for version in &VERSIONS {
        let actual = record(&version.dialect, |sources| reference_outcomes(version, sources));
        if env::var_os("BLESS").is_some() {
            fs::write(record_path(version), &actual).unwrap();
        }
        assert_recorded(version, &actual);
    }
}

#[test]
#[ignore = "needs LUA_REFERENCE and LUA55_REFERENCE; SEEDS sets the number of programs"]
fn many_programs_match_the_reference() {
    let seeds: u64 = env::var("SEEDS").map_or(20_000, |count| count.parse().unwrap());
    for (version, first) in VERSIONS.iter().flat_map(|version| (0..seeds).step_by(1000).map(move |at| (version, at))) {
        let both = |seed| [program(&version.dialect, seed), damaged_program(&version.dialect, seed)];
        let sources: Vec<_> = (first..seeds.min(first + 1000)).flat_map(both).collect();
        for (source, expected) in sources.iter().zip(reference_outcomes(version, &sources)) {
            let actual = outcome(version.dialect, source);
            assert!(
                actual == expected,
                "{}\ngives    {}\nexpected {}",
                source.escape_ascii(),
                actual.escape_ascii(),
                expected.escape_ascii()
            );
        }
    }
}

#[test]
fn source_in_pieces_gives_the_same_outcome() {
    for Version { dialect, .. } in VERSIONS {
        let errors = include_str!("errors.txt").lines().map(|line| line.replace('¶', "\r\n").replace('∅', "\0").into());
        let programs = (0..1500).map(|seed| damaged_program(&dialect, seed));
        for (source, size) in errors.chain(programs).zip([1, 1, 2, 3, 1, 7].into_iter().cycle()) {
            let mut pieces = source.chunks(size);
            let mut read = |text: &mut Vec<u8>| pieces.next().map(|piece| text.extend(piece)).is_some();
            let streamed = compile_stream(dialect, Stream::new(&mut read), b"=", 0, &mut |_| true);
            let [streamed, whole] = [streamed, compile_in(dialect, &source, b"=", 0)]
                .map(|outcome| outcome.map_or_else(|e| e.into_message(), |f| dump(&f, dialect.chunk_format, false)));
            assert!(streamed == whole, "{}", source.escape_ascii());
        }
    }
}

#[test]
fn each_limit_is_where_the_cases_put_it() {
    let record = fs::read_to_string(record_path(&VERSIONS[0])).unwrap();
    for (name, most, _) in NESTING_LIMITS.iter().chain(SIZE_LIMITS) {
        let compiles = |size: usize| record.contains(&format!("\n{name}, {size}\t1 compiled"));
        assert!(compiles(*most) && !compiles(most + 1), "{name}");
    }
}

#[test]
fn the_deepest_nesting_fits_in_a_small_stack() {
    let compile_all = || {
        NESTING_LIMITS.iter().for_each(|(_, most, make)| {
            assert!(outcome(Dialect::LUA_54, make(*most).as_bytes()).starts_with(SIGNATURE))
        })
    };
    thread::Builder::new().stack_size(256 << 10).spawn(compile_all).unwrap().join().unwrap();
}

#[test]
fn damaged_chunks_are_refused_or_can_be_listed() {
    VERSIONS.iter().for_each(|version| damage_chunks(&version.dialect));
}

fn damage_chunks(dialect: &Dialect) {
    let (mut refused, mut accepted) = (0, 0);
    let mut random = Random(0);
    for function in (0..200).filter_map(|seed| compile_in(*dialect, &program(dialect, seed), b"=test", 0).ok()) {
        let chunk = dump(&function, dialect.chunk_format, random.below(2) == 0);
        assert_eq!(
            undump(dialect, &chunk[..random.below(chunk.len())], b"=x").unwrap_err(),
            b"x: bad binary format (truncated chunk)"
        );
        for _ in 0..40 {
            let mut damaged = chunk.clone();
            damaged[random.below(chunk.len())] ^= 1 << random.below(8);
            // Listing indexes by every operand that names a constant, an upvalue or a child.
            match undump(dialect, &damaged, b"=x") {
                Ok(loaded) => {
                    list(&loaded, Detail::Full, dialect.chunk_format, &mut std::io::sink()).unwrap();
                    accepted += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 1000 && accepted > 1000, "{refused} refused, {accepted} accepted");
}
