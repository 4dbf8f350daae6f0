//! Random patterns, matched with and without shortcuts, and by the reference Lua.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use perilune_stdlib::buffer::Buffer;
use perilune_stdlib::math::xoshiro::Xoshiro;
use perilune_stdlib::string::pattern::template::Template;
use perilune_stdlib::string::pattern::{Caret, Pattern, PatternError};

struct Case {
    pattern: Vec<u8>,
    subject: Vec<u8>,
    template: &'static str,
}

fn pick<T: Copy>(random: &mut Xoshiro, choices: &[T]) -> T {
    choices[random.up_to(choices.len() as u64 - 1) as usize]
}

fn random_case(random: &mut Xoshiro) -> Case {
    const SINGLES: &[&str] = &[
        "a", "a", "b", "b", "ab", " ", ".", ".", ".", "%a", "%s", "%S", "%d", "%W", "%z", "%(", "[ab]", "[^a]",
        "[^ b]", "[a-c%d]", "[]a]", "[a-]", "[%z1]", "\u{e9}", "\0",
    ];
    const OTHERS: &[&str] = &["()", "%b()", "%baa", "%f[a]", "%f[%z]", "%f[^a]", "%1", "%2"];
    const NOISE: &[u8] = b"()[]%^$-*?+abf01";
    let mut pattern = Vec::from(pick(random, &["", "", "", "^"]));
    let mut unclosed = 0;
    let noise = pick(random, &[0, 0, 0, 1, 12]);
    for _ in 0..random.up_to(7) {
        match random.up_to(15) {
            roll if roll < noise => pattern.push(pick(random, NOISE)),
            1 | 2 => {
                pattern.push(b'(');
                unclosed += 1;
            }
            3..=5 if unclosed > 0 => {
                pattern.push(b')');
                unclosed -= 1;
            }
            6 | 7 => pattern.extend(pick(random, OTHERS).bytes()),
            _ => {
                pattern.extend(pick(random, SINGLES).bytes().chain(pick(random, &["", "", "*", "+", "-", "?"]).bytes()))
            }
        }
    }
    pattern.extend(")".repeat(unclosed).bytes().chain(pick(random, &["", "", "", "$"]).bytes()));
    let alphabet = pick(random, &[&b"ab"[..], b"aab  ", b"aabb c1()\0\xC3\xA9", b"ab]%-^$["]);
    let longest = pick(random, &[4, 12, 24, 50]);
    let subject = (0..random.up_to(longest)).map(|_| pick(random, alphabet)).collect();
    Case { pattern, subject, template: pick(random, &["<%0>", "<%1>", "<%1>", "<%1|%2>", "%%", "", "%3x", "%"]) }
}

/// Patterns on both sides of the limits on depth and captures.
fn deep_cases() -> impl Iterator<Item = Case> {
    let units = [("a?", 197..203), ("a-a", 197..203), ("b*a", 199..201), ("a-", 199..201), ("(a)", 31..34)];
    units.into_iter().flat_map(|(unit, counts)| counts.map(move |count| unit.repeat(count))).flat_map(|pattern| {
        ["", "()", "(.+)", "%"].map(|tail| Case {
            pattern: format!("^{pattern}{tail}").into(),
            subject: vec![b'a'; 450],
            template: "<%1>",
        })
    })
}

fn cases(seed: u64, count: usize) -> impl Iterator<Item = Case> {
    let mut random = Xoshiro::new(seed, 0);
    (0..count).map(move |_| random_case(&mut random)).chain(deep_cases())
}

fn gsub(pattern: &Pattern, case: &Case) -> Result<(Vec<u8>, usize), PatternError> {
    let (mut out, mut copied, mut count) = (Buffer::default(), 0, 0);
    while let Some(found) = pattern.find_next(&case.subject, copied, count > 0, &mut || false)? {
        out.extend(&case.subject[copied..found.start]);
        Template::new(case.template.as_bytes()).expand(pattern, &case.subject, &found, &mut out)?;
        (copied, count) = (found.end, count + 1);
        if pattern.is_anchored() {
            break;
        }
    }
    out.extend(&case.subject[copied..]);
    Ok((out.bytes().expect("the text fits").to_vec(), count))
}

#[test]
fn shortcuts_change_no_result() {
    for case in cases(1, 100_000) {
        assert_eq!(
            gsub(&Pattern::new(&case.pattern, Caret::Anchors), &case),
            gsub(&Pattern::unoptimized(&case.pattern, Caret::Anchors), &case),
            "{} on {}",
            case.pattern.escape_ascii(),
            case.subject.escape_ascii()
        );
    }
}

#[test]
#[ignore = "needs Lua 5.4.8, named by LUA_REFERENCE"]
fn results_are_the_reference_s() {
    const DRIVER: &str = r#"
        local input, at = io.read "a", 1
        while at <= #input do
            local subject, pattern, template
            subject, pattern, template, at = string.unpack("<s2s2s2", input, at)
            local ok, result, count = pcall(string.gsub, subject, pattern, template)
            print(ok and table.concat({count, result:byte(1, -1)}, " ") or result)
        end"#;
    let cases: Vec<Case> = cases(2, 400_000).collect();
    let mut input = Vec::new();
    for text in cases.iter().flat_map(|case| [&case.subject, &case.pattern, case.template.as_bytes()]) {
        input.extend((text.len() as u16).to_le_bytes().iter().chain(text));
    }
    let mut command = Command::new(std::env::var("LUA_REFERENCE").expect("LUA_REFERENCE"));
    let mut lua = command.args(["-e", DRIVER]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    lua.stdin.take().unwrap().write_all(&input).unwrap();
    let output = String::from_utf8(lua.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().count(), cases.len());
    for (case, expected) in cases.iter().zip(output.lines()) {
        let actual = match gsub(&Pattern::new(&case.pattern, Caret::Anchors), case) {
            Ok((result, count)) => result.iter().fold(count.to_string(), |mut line, byte| {
                write!(line, " {byte}").unwrap();
                line
            }),
            Err(error) => error.to_string(),
        };
        assert_eq!(actual, expected, "{} on {}", case.pattern.escape_ascii(), case.subject.escape_ascii());
    }
}

#[test]
fn a_fault_is_raised_only_when_reached() {
    let pattern = Pattern::new(b"a+b[", Caret::Anchors);
    assert_eq!(pattern.find(b"aaac", 0, &mut || false), Ok(None));
    assert_eq!(pattern.find(b"caab", 0, &mut || false), Err(PatternError::UnclosedSet));
}

#[test]
fn an_endless_match_can_be_stopped() {
    let pattern = Pattern::new(format!("{}%d", "a*".repeat(40)).as_bytes(), Caret::Anchors);
    let mut polls = 0;
    let mut poll = || {
        polls += 1;
        polls == 3
    };
    assert_eq!(pattern.find(&[b'a'; 100], 0, &mut poll), Err(PatternError::Interrupted));
    assert_eq!(polls, 3);
}

#[test]
fn common_failing_searches_do_linear_work() {
    let subject = [b"<".repeat(50_000), b" ".repeat(50_000), b"x".to_vec()].concat();
    for source in ["%s+$", "(.-)%d", "<.->", "<(.*)%d", "^(.-)%s*%d", "[< ]*%d"] {
        let mut polls = 0;
        let mut poll = || {
            polls += 1;
            polls > 100
        };
        assert_eq!(Pattern::new(source.as_bytes(), Caret::Anchors).find(&subject, 0, &mut poll), Ok(None), "{source}");
    }
}
