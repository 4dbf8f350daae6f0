fn main() {
    // C modules find the C API in the program that loads them.
    println!("cargo::rustc-link-arg=-Wl,--export-dynamic-symbol=lua*");
    println!("cargo::rerun-if-changed=build.rs");
}
