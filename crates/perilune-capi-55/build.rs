fn main() {
    // The C tests are shared objects, which find the API in the test program.
    println!("cargo::rustc-link-arg-tests=-Wl,--export-dynamic-symbol=lua*");
    println!("cargo::rerun-if-changed=build.rs");
}
