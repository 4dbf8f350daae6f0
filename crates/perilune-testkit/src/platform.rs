//! The platform of the program under test. It is this one's, unless `PERILUNE_PLATFORM` has its names.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use perilune_os::platform::{C_LIBRARY, CLibrary, IS_STATIC, PROCESSOR_NAME, SYSTEM, System};

/// What a platform may be called. Several may apply.
const NAMES: [(&str, bool); 8] = [
    ("linux", matches!(SYSTEM, System::Linux)),
    ("macos", matches!(SYSTEM, System::MacOs)),
    ("windows", matches!(SYSTEM, System::Windows)),
    ("musl", matches!(C_LIBRARY, CLibrary::Musl)),
    ("static", IS_STATIC),
    ("x64", matches!(PROCESSOR_NAME.as_bytes(), b"x64")),
    ("arm64", matches!(PROCESSOR_NAME.as_bytes(), b"arm64")),
    ("riscv64", matches!(PROCESSOR_NAME.as_bytes(), b"riscv64")),
];

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', ',']).filter(|word| !word.is_empty())
}

fn names() -> &'static [String] {
    static TESTED: LazyLock<Vec<String>> = LazyLock::new(|| match env::var("PERILUNE_PLATFORM") {
        Ok(given) => words(&given).map(String::from).collect(),
        Err(_) => NAMES.iter().filter(|(_, applies)| *applies).map(|(name, _)| (*name).into()).collect(),
    });
    &TESTED
}

pub fn is(name: &str) -> bool {
    names().iter().any(|own| own == name)
}

/// What ends the file of a C module.
pub fn module_suffix() -> &'static str {
    if is("windows") { ".dll" } else { ".so" }
}

/// The reason, if `line` is `skip on NAME, NAME: reason` and one of the names applies.
pub fn reason_to_skip(line: &str) -> Result<Option<String>> {
    let Some(rest) = line.strip_prefix("skip on ") else { return Ok(None) };
    let (platforms, reason) = rest.split_once(':').unwrap_or((rest, ""));
    ensure!(!reason.trim().is_empty(), "`{line}` gives no reason");
    ensure!(words(platforms).all(|word| NAMES.iter().any(|(name, _)| *name == word)), "`{line}` names no platform");
    Ok(words(platforms).any(is).then(|| reason.trim().to_owned()))
}

/// The record of a test: `name.PLATFORM.out` where the reference prints otherwise there, or else `name.out`.
pub fn record_of(source: &Path) -> PathBuf {
    let mut variants = names().iter().map(|name| source.with_extension(format!("{name}.out")));
    variants.find(|variant| variant.exists()).unwrap_or_else(|| source.with_extension("out"))
}

/// Undoes what C's text streams do on Windows, so that one record serves all systems.
pub(crate) fn with_plain_line_ends(output: Vec<u8>) -> Vec<u8> {
    if !is("windows") {
        return output;
    }
    let is_kept = |&index: &usize| !output[index..].starts_with(b"\r\n");
    (0..output.len()).filter(is_kept).map(|index| output[index]).collect()
}

/// What a program has printed, with the line ends of every system alike.
pub fn text_of(output: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(&with_plain_line_ends(output.as_ref().to_vec())).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skip_needs_a_platform_and_a_reason() {
        assert_eq!(reason_to_skip("skip on linux, macos, windows: why").unwrap().as_deref(), Some("why"));
        assert!(reason_to_skip("skip on windows").is_err());
        assert!(reason_to_skip("skip on widows: why").is_err());
    }
}
