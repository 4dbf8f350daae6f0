//! No safe function lets its caller choose how long its result lives. No lint looks for that.

use std::fs;
use std::path::{Path, PathBuf};

fn rust_files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| rust_files(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|extension| extension == "rs").then_some(path)),
    }
}

/// Whether a function, given from its name on, has a lifetime that only its result names.
fn is_unbounded(function: &str) -> bool {
    let signature = function.split(['{', ';']).next().unwrap_or_default();
    let Some((inputs, result)) = signature.rsplit_once(") -> ") else { return false };
    let Some((generics, parameters)) = inputs.split_once('(') else { return false };
    let mut lifetimes = generics.split(['<', '>', ',', ' ', ':']).filter(|word| word.starts_with('\''));
    lifetimes.any(|lifetime| lifetime != "'static" && result.contains(lifetime) && !parameters.contains(lifetime))
}

fn unbounded_functions(source: &str) -> impl Iterator<Item = &str> {
    let safe = source.match_indices("fn ").filter(|&(at, _)| !source[..at].ends_with("unsafe "));
    safe.map(|(at, _)| &source[at..]).filter(|function| is_unbounded(function)).filter_map(|text| text.lines().next())
}

#[test]
fn the_search_finds_only_unbounded_safe_functions() {
    let source = "fn a<'a>(self) -> &'a T;\nunsafe fn b<'a>(self) -> &'a T;\nfn c<'a>(x: &'a T) -> &'a T;";
    assert_eq!(Vec::from_iter(unbounded_functions(source)), ["fn a<'a>(self) -> &'a T;"]);
}

#[test]
fn every_borrow_has_a_lender() {
    let crates = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap();
    let is_safe =
        |sources: &PathBuf| fs::read_to_string(sources.join("lib.rs")).unwrap().contains("#![forbid(unsafe_code)]");
    let sources = crates.map(|entry| entry.unwrap().path().join("src")).filter(|sources| !is_safe(sources));
    let files = Vec::from_iter(sources.flat_map(rust_files));
    assert!(files.len() > 100);
    let mut found = Vec::new();
    for file in files {
        let source = fs::read_to_string(&file).unwrap();
        found.extend(unbounded_functions(&source).map(|line| format!("{}: {line}", file.display())));
    }
    assert!(found.is_empty(), "borrow from a parameter, or give a `Held`:\n{}", found.join("\n"));
}
