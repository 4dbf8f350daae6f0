//! The compiler's chunks and messages against those of Lua 5.4.8, which `outcomes.txt` records.

mod support;

use std::{env, fs, thread};

use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::lua54::{SIGNATURE, dump, undump};
use perilune_compiler::{Stream, compile, compile_stream};
use support::generate::{Random, damaged_program, program};
use support::limits::{NESTING_LIMITS, SIZE_LIMITS, large_programs};
use support::{digest, outcome, reference_outcomes};

const RECORD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/outcomes.txt");
const SEEDS_PER_LINE: u64 = 250;

/// Each line of the record: its title, and the sources that it covers.
fn cases() -> Vec<(String, Vec<Vec<u8>>)> {
    let mut cases = Vec::new();
    for source in include_str!("errors.txt").lines() {
        cases.push((source.into(), vec![source.replace('¶', "\n").replace('∅', "\0").into()]));
    }
    for &(name, most, make) in NESTING_LIMITS.iter().chain(SIZE_LIMITS) {
        cases.extend([most, most + 1].map(|size| (format!("{name}, {size}"), vec![make(size).into()])));
    }
    cases.extend(large_programs().into_iter().map(|(name, source)| (name.into(), vec![source.into()])));
    for first in (0..12).map(|line| line * SEEDS_PER_LINE) {
        let seeds = first..first + SEEDS_PER_LINE;
        cases.push((format!("programs {seeds:?}"), seeds.clone().map(program).collect()));
        cases.push((format!("damaged programs {seeds:?}"), seeds.map(damaged_program).collect()));
    }
    cases
}

fn record(outcomes_of: impl Fn(&[Vec<u8>]) -> Vec<Vec<u8>>) -> String {
    let line = |(title, sources): (String, Vec<Vec<u8>>)| match &outcomes_of(&sources)[..] {
        [message] if !message.starts_with(SIGNATURE) => {
            format!("{title}\t{}\n", String::from_utf8_lossy(message).escape_debug().to_string().replace("\\'", "'"))
        }
        outcomes => {
            let compiled = outcomes.iter().filter(|outcome| outcome.starts_with(SIGNATURE)).count();
            format!("{title}\t{compiled} compiled, digest {:016x}\n", digest(&outcomes.concat()))
        }
    };
    cases().into_iter().map(line).collect()
}

fn assert_recorded(actual: &str) {
    let expected = fs::read_to_string(RECORD).unwrap();
    actual.lines().zip(expected.lines()).for_each(|(actual, expected)| assert_eq!(actual, expected));
    assert_eq!(actual.lines().count(), expected.lines().count());
}

#[test]
fn outcomes_match_the_record() {
    assert_recorded(&record(|sources| sources.iter().map(|source| outcome(source)).collect()));
}

#[test]
#[ignore = "needs Lua 5.4.8 in LUA_REFERENCE; with BLESS set, rewrites the record"]
fn record_matches_the_reference() {
    let actual = record(reference_outcomes);
    if env::var_os("BLESS").is_some() {
        fs::write(RECORD, &actual).unwrap();
    }
    assert_recorded(&actual);
}

#[test]
#[ignore = "needs Lua 5.4.8 in LUA_REFERENCE; SEEDS sets the number of programs"]
fn many_programs_match_the_reference() {
    let seeds: u64 = env::var("SEEDS").map_or(20_000, |count| count.parse().unwrap());
    for first in (0..seeds).step_by(1000) {
        let sources: Vec<_> =
            (first..seeds.min(first + 1000)).flat_map(|seed| [program(seed), damaged_program(seed)]).collect();
        for (source, expected) in sources.iter().zip(reference_outcomes(&sources)) {
            let actual = outcome(source);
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
    let errors = include_str!("errors.txt").lines().map(|line| line.replace('¶', "\r\n").replace('∅', "\0").into());
    for (source, size) in errors.chain((0..1500).map(damaged_program)).zip([1, 1, 2, 3, 1, 7].into_iter().cycle()) {
        let mut pieces = source.chunks(size);
        let mut read = |text: &mut Vec<u8>| pieces.next().map(|piece| text.extend(piece)).is_some();
        let streamed = compile_stream(Dialect::LUA_54, Stream::new(&mut read), b"=", 0, &mut |_| true);
        let outcomes = [streamed, compile(&source, b"=", 0)];
        let [streamed, whole] = outcomes.map(|outcome| outcome.map_or_else(|e| e.into_message(), |f| dump(&f, false)));
        assert!(streamed == whole, "{}", source.escape_ascii());
    }
}

#[test]
fn each_limit_is_where_the_cases_put_it() {
    let record = fs::read_to_string(RECORD).unwrap();
    for (name, most, _) in NESTING_LIMITS.iter().chain(SIZE_LIMITS) {
        let compiles = |size: usize| record.contains(&format!("\n{name}, {size}\t1 compiled"));
        assert!(compiles(*most) && !compiles(most + 1), "{name}");
    }
}

#[test]
fn the_deepest_nesting_fits_in_a_small_stack() {
    let compile_all = || {
        NESTING_LIMITS
            .iter()
            .for_each(|(_, most, make)| assert!(outcome(make(*most).as_bytes()).starts_with(SIGNATURE)))
    };
    thread::Builder::new().stack_size(256 << 10).spawn(compile_all).unwrap().join().unwrap();
}

#[test]
fn damaged_chunks_are_refused_or_can_be_listed() {
    let (mut refused, mut accepted) = (0, 0);
    let mut random = Random(0);
    for function in (0..200).filter_map(|seed| compile(&program(seed), b"=test", 0).ok()) {
        let chunk = dump(&function, random.below(2) == 0);
        assert_eq!(
            undump(&chunk[..random.below(chunk.len())], b"=x").unwrap_err(),
            b"x: bad binary format (truncated chunk)"
        );
        for _ in 0..40 {
            let mut damaged = chunk.clone();
            damaged[random.below(chunk.len())] ^= 1 << random.below(8);
            // Listing indexes by every operand that names a constant, an upvalue or a child.
            match undump(&damaged, b"=x") {
                Ok(loaded) => {
                    perilune_bytecode::lua54::list(
                        &loaded,
                        perilune_bytecode::lua54::Detail::Full,
                        &mut std::io::sink(),
                    )
                    .unwrap();
                    accepted += 1;
                }
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 1000 && accepted > 1000, "{refused} refused, {accepted} accepted");
}
