//! For build scripts: what the target's linker has to be told.

use std::env;

/// Has the crate's programs, tests and examples export the C API, which C modules find in the program that loads them.
/// On Windows its objects say that themselves. There a program gets the main stack that other systems give.
pub fn export_c_api() {
    let is = |property: &str, value| env::var(format!("CARGO_CFG_TARGET_{property}")).is_ok_and(|it| it == value);
    let argument = match () {
        () if is("ENV", "msvc") => "/STACK:8388608",
        () if is("OS", "windows") => "-Wl,--stack,8388608",
        // Rust's own linker is run with no C compiler in between.
        () if is("OS", "macos") && env::var("RUSTC_LINKER").is_ok_and(|it| it.ends_with("lld")) => "-export_dynamic",
        () if is("OS", "macos") => "-Wl,-export_dynamic",
        () => "-Wl,--export-dynamic-symbol=lua*",
    };
    println!("cargo::rustc-link-arg={argument}");
    // A bundle takes the place of a note, and musl's start-up files bring none.
    if is("ENV", "musl") {
        println!("cargo::rustc-link-arg=-Wl,--build-id");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
