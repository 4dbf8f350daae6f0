//! Comparison with `luac` itself, of 5.4.8 and of 5.5.0.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use perilune_bytecode::dialect::Dialect;
use perilune_bytecode::puc::{dump, undump};
use perilune_compiler::{compile_in, skip_file_prefix};

fn variable(name: &str) -> OsString {
    env::var_os(name).unwrap_or_else(|| panic!("{name} is not set"))
}

fn collect_lua_files(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display())) {
        let entry = entry.unwrap();
        let path = entry.path();
        if entry.file_type().unwrap().is_dir() {
            collect_lua_files(&path, files);
        } else if path.extension().is_some_and(|extension| extension == "lua") && path.is_file() {
            files.push(path);
        }
    }
}

/// The chunk that the reference makes of a file, or its error message.
fn reference_result(luac: &OsStr, file: &Path, strip: bool) -> Result<Vec<u8>, Vec<u8>> {
    let output = Command::new(luac).args(strip.then_some("-s")).args(["-o", "-"]).arg(file).output().unwrap();
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(output.stderr[luac.len() + 2..output.stderr.len() - 1].to_vec())
    }
}

fn agrees(dialect: Dialect, luac: &OsStr, file: &Path) -> bool {
    let name = [b"@", file.as_os_str().as_encoded_bytes()].concat();
    let compiled = compile_in(dialect, skip_file_prefix(&fs::read(file).unwrap()), &name, 1);
    [false, true].into_iter().all(|strip| match (&compiled, reference_result(luac, file, strip)) {
        (Ok(function), Ok(chunk)) => {
            let is_chunk = |function: &_| dump(function, dialect.chunk_format, strip) == chunk;
            is_chunk(function) && undump(&dialect, &chunk, &name).is_ok_and(|loaded| is_chunk(&loaded))
        }
        (Err(error), Err(message)) => error.clone().into_message() == message,
        _ => false,
    })
}

fn compare(dialect: Dialect, luac: &OsStr, should_agree: fn(&Path) -> bool) {
    let mut files = Vec::new();
    env::split_paths(&variable("LUA_CORPUS")).for_each(|folder| collect_lua_files(&folder, &mut files));
    assert!(!files.is_empty(), "LUA_CORPUS holds no Lua files");
    let differing: Vec<_> = files.iter().filter(|file| agrees(dialect, luac, file) != should_agree(file)).collect();
    assert!(differing.is_empty(), "{} of {} files differ: {differing:#?}", differing.len(), files.len());
    println!("{} files agree", files.len());
}

#[test]
#[ignore = "needs luac 5.4.8 in LUAC_REFERENCE, and folders of Lua files in LUA_CORPUS, separated as in PATH"]
fn corpus_compiles_to_the_same_bytes() {
    // This script shows the one bug of 5.4.8 that changes bytecode, so it alone must differ.
    compare(Dialect::LUA_54, &variable("LUAC_REFERENCE"), |file| {
        !file.ends_with("language/goto_past_declarations.lua")
    });
}

#[test]
#[ignore = "needs luac 5.5.0 in LUAC55_REFERENCE, and LUA_CORPUS"]
fn corpus_compiles_to_the_same_bytes_in_lua_55() {
    compare(Dialect::LUA_55, &variable("LUAC55_REFERENCE"), |_| true);
}
