fn main() {
    // C modules find the API in the program that loads them, and so do the C tests.
    println!("cargo::rustc-link-arg=-Wl,--export-dynamic-symbol=lua*");
    println!("cargo::rerun-if-changed=build.rs");
}
