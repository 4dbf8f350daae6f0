//! Generated declarations must have the layouts and constants that the C compiler gives them.

mod support;

use perilune_ffi::parse;
use perilune_ffi::types::{Kind, Symbol, Target, Types};
use std::process::Command;
use support::Program;

const PRELUDE: &str = r#"
#include <stddef.h>
#include <stdio.h>
#include <string.h>
static void bits(const unsigned char *bytes, size_t size) {
  size_t first = 0, count = 0;
  for (size_t bit = 8 * size; bit--;) if (bytes[bit / 8] >> bit % 8 & 1) first = bit, count++;
  printf("%zu %zu\n", first, count);
}
"#;

/// C statements that each print a line, with the line that the parser predicts.
fn predictions(program: &Program, target: Target) -> Vec<(String, String)> {
    let mut types = Types::new(target);
    parse::declarations(&mut types, program.source.as_bytes(), &[]).unwrap();
    let mut lines = Vec::new();
    for name in program.scalars.iter().chain(program.records.iter().map(|record| &record.name)) {
        let ty = parse::type_name(&mut types, name.as_bytes(), &[]).unwrap().ty;
        let statement = format!(r#"printf("%zu %zu\n", sizeof({name}), __alignof__({name}));"#);
        lines.push((statement, format!("{} {}", types.size(ty).unwrap(), types.alignment(ty))));
    }
    for support::Record { name, fields } in &program.records {
        let ty = parse::type_name(&mut types, name.as_bytes(), &[]).unwrap().ty;
        let Kind::Record(id) = types.kind(ty) else { panic!("{name} is no record") };
        for (field, is_bit_field) in fields {
            let place = types.record(id).fields[field.as_bytes()];
            assert_eq!(place.bits.is_some(), *is_bit_field);
            lines.push(match place.bits {
                None => (format!(r#"printf("%zu\n", offsetof({name}, {field}));"#), place.offset.to_string()),
                Some(bits) => (
                    format!("{{ static {name} x = {{ .{field} = -1 }}; bits((void *)&x, sizeof x); }}"),
                    format!("{} {}", 8 * place.offset + u32::from(bits.shift), bits.width),
                ),
            });
        }
    }
    for name in &program.constants {
        let Some(Symbol::Constant(constant)) = types.symbol(name.as_bytes()) else { panic!("{name} is no constant") };
        lines.push((format!(r#"printf("%lld\n", (long long){name});"#), constant.value.to_string()));
    }
    lines
}

/// `FFI_SEEDS` asks for a longer run.
fn compare(target: Target, compiler: &str, runner: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let (source, binary) = (folder.path().join("layouts.c"), folder.path().join("layouts"));
    for seed in 0..std::env::var("FFI_SEEDS").map_or(2, |count| count.parse().unwrap()) {
        let program = Program::generate(seed, 600);
        let lines = predictions(&program, target);
        let statements: Vec<&str> = lines.iter().map(|(statement, _)| statement.as_str()).collect();
        let text = format!("{PRELUDE}{}int main(void) {{\n{}\n}}\n", program.source, statements.join("\n"));
        std::fs::write(&source, text).unwrap();
        let built = Command::new(compiler).args(["-w", "-fwrapv", "-o"]).args([&binary, &source]).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        let output = Command::new("env").args(runner).arg(&binary).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert_eq!(printed.lines().count(), lines.len());
        for ((statement, predicted), printed) in lines.iter().zip(printed.lines()) {
            if predicted != printed {
                panic!("seed {seed}: {statement} prints {printed}, not {predicted}; see {}", folder.keep().display());
            }
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn x86_64() {
    compare(Target::X86_64, "cc", &[]);
}

#[test]
#[ignore = "needs Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user"]
fn aarch64() {
    compare(Target::Aarch64, "aarch64-linux-gnu-gcc", &["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]);
}
