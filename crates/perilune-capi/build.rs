fn main() {
    perilune_os::linker::export_c_api();
}
