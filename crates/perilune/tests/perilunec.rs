//! `perilunec` against `luac` 5.4.8 and 5.5.0, whose answers `perilunec.txt` and `perilunec.55.txt` record.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

const RECORD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/perilunec.txt");
const RECORD_55: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/perilunec.55.txt");

const EVERY_KIND_OF_CODE: &str = r#"local up, t <const> = 1, {1.0, -0.0, 1e100, "\0\a\"\n\200", x = true, [false] = nil, ...}
function t:method(a, ...)
  local held <close> = nil
  for i = 1, #a, 2 do up = -up + i - 1 + 0.5 << 2 >> a & 3 | ~a end
  for k, v in pairs(a) do a[k], a[1], a.x = v // 2 % k, 2 ^ v / k, not v .. k .. "s" end
  while a < 1 or a >= 2.0 or a == "x" or a ~= 3 or a <= up do a = a and up or 1 << a end
  return self:method(a == up, ...)
end
return function() return up end, function() end
"#;

const FILES: [(&str, &[u8]); 7] = [
    ("all.lua", EVERY_KIND_OF_CODE.as_bytes()),
    (
        "new.lua",
        b"global <const> * global g = 1 return function(...t) return t[1], t.n, ... end, function(...t) g = t end",
    ),
    ("small.lua", b"x = 1"),
    ("empty.lua", b""),
    ("saved é.lua", b"\xef\xbb\xbf#!/usr/bin/lua\r\nreturn '\xe9'\r\n"),
    ("broken.lua", b"x = = 1"),
    ("-dash.lua", b"return"),
];

/// Arguments, separated by commas. The commands run in turn in one folder, with `small.lua` as standard input.
const COMMANDS: &str = "
-l
small.lua
-l
-p
-p,-l,all.lua
-p,-l,-l,all.lua
-o,-,all.lua
-l,-l,-o,-,new.lua
-s,-o,-,all.lua
-s,-o,stripped,all.lua
-p,-l,-l,stripped
-o,-,stripped
-l,-l,-o,-,small.lua,empty.lua,saved é.lua
-s,-o,-,small.lua,stripped
-l,-o,-,-
-o,-,--,-dash.lua
-p,small.lua,-l
broken.lua
small.lua,missing.lua
.
-o,missing/out,small.lua
-o
-o,-s,small.lua
-x
--x
--
-s
";

/// Addresses in a listing differ from run to run.
fn without_addresses(text: &str) -> String {
    let mut pieces = text.split("0x");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| text + "0x" + piece.trim_start_matches(|c: char| c.is_ascii_hexdigit()))
}

fn transcript(program: &Path, options: &[&str], folder_name: &str) -> String {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(folder_name);
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    FILES.iter().for_each(|(name, contents)| fs::write(folder.join(name), contents).unwrap());
    let mut transcript = String::new();
    for line in COMMANDS.lines() {
        let mut command = Command::new(program);
        command.args(options).args(line.split_terminator(',')).current_dir(&folder);
        let output = command.stdin(fs::File::open(folder.join("small.lua")).unwrap()).output().unwrap();
        let chunk_start = output.stdout.iter().position(|&byte| byte == 0x1b).unwrap_or(output.stdout.len());
        let (listing, chunk) = output.stdout.split_at(chunk_start);
        let listing = without_addresses(str::from_utf8(listing).unwrap());
        let errors = str::from_utf8(&output.stderr).unwrap().replace(program.to_str().unwrap(), "PROGRAM");
        writeln!(transcript, "== {line}: {}\n{listing}{errors}{}", output.status, chunk.escape_ascii()).unwrap();
    }
    transcript + &format!("== luac.out\n{}\n", fs::read(folder.join("luac.out")).unwrap().escape_ascii())
}

fn assert_recorded(record: &str, actual: &str) {
    let expected = fs::read(record).unwrap();
    assert!(actual.as_bytes() == expected, "{}", perilune_testkit::short_diff(&expected, actual.as_bytes()));
}

#[test]
fn answers_match_the_record() {
    for (record, options) in [(RECORD, &[][..]), (RECORD_55, &["--lua55"])] {
        assert_recorded(record, &transcript(env!("CARGO_BIN_EXE_perilunec").as_ref(), options, "perilunec"));
    }
}

#[test]
fn the_version_names_the_language() {
    let output = Command::new(env!("CARGO_BIN_EXE_perilunec")).arg("-v").output().unwrap();
    assert!(output.status.success() && output.stdout.ends_with(b"(Lua 5.4.8)\n"));
}

#[test]
#[ignore = "needs LUAC_REFERENCE and LUAC55_REFERENCE; with BLESS set, rewrites the records"]
fn record_matches_the_reference() {
    for (record, variable) in [(RECORD, "LUAC_REFERENCE"), (RECORD_55, "LUAC55_REFERENCE")] {
        let actual = transcript(env::var_os(variable).expect(variable).as_ref(), &[], "luac");
        if env::var_os("BLESS").is_some() {
            fs::write(record, &actual).unwrap();
        }
        assert_recorded(record, &actual);
    }
}
