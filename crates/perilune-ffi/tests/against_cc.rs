//! Generated declarations must have the layouts and constants that the C compiler gives them.
//!
//! The answers are read from the data of an object file, so a compiler serves even if its programs cannot run here.

#[allow(dead_code)]
mod support;

use object::{Object, ObjectSection, ObjectSymbol};
use perilune_ffi::parse;
use perilune_ffi::types::{Abi, Kind, Symbol, Types};
use std::collections::HashMap;
use std::fmt::Write;
use support::Program;
use support::compiler::{Compiler, seeds};

/// Definitions of C in which `@` stands for a name, each with the bytes that the parser predicts.
fn predictions(program: &Program, abi: Abi) -> Vec<(String, Vec<u8>)> {
    let mut types = Types::new(abi);
    parse::declarations(&mut types, program.source.as_bytes(), &[]).unwrap();
    let number = |expression: String, value: i64| (format!("long long @ = {expression}"), value.to_le_bytes().into());
    let mut facts = Vec::new();
    for name in program.scalars.iter().chain(program.records.iter().map(|record| &record.name)) {
        let ty = parse::type_name(&mut types, name.as_bytes(), &[]).unwrap().ty;
        facts.push(number(format!("sizeof({name})"), types.size(ty).unwrap().into()));
        facts.push(number(format!("__alignof__({name})"), types.alignment(ty).into()));
    }
    for support::Record { name, fields } in &program.records {
        let ty = parse::type_name(&mut types, name.as_bytes(), &[]).unwrap().ty;
        let Kind::Record(id) = types.kind(ty) else { panic!("{name} is no record") };
        for (field, is_bit_field) in fields {
            let place = types.record(id).fields[field.as_bytes()];
            assert_eq!(place.bits.is_some(), *is_bit_field);
            let Some(bits) = place.bits else {
                facts.push(number(format!("__builtin_offsetof({name}, {field})"), place.offset.into()));
                continue;
            };
            let first = 8 * place.offset as usize + usize::from(bits.shift);
            let mut bytes = vec![0; types.size(ty).unwrap() as usize];
            (first..first + usize::from(bits.width)).for_each(|bit| bytes[bit / 8] |= 1 << (bit % 8));
            facts.push((format!("{name} @ = {{ .{field} = -1 }}"), bytes));
        }
    }
    for name in &program.constants {
        let Some(Symbol::Constant(constant)) = types.symbol(name.as_bytes()) else { panic!("{name} is no constant") };
        facts.push(number(name.clone(), constant.value));
    }
    facts
}

fn compare(compiler: Compiler) {
    let folder = tempfile::tempdir().unwrap();
    for seed in seeds(2) {
        let program = Program::generate(seed, 600, compiler.abi);
        let facts = predictions(&program, compiler.abi);
        let mut text = format!("typedef __SIZE_TYPE__ size_t;\ntypedef __WCHAR_TYPE__ wchar_t;\n{}", program.source);
        for (index, (definition, _)) in facts.iter().enumerate() {
            writeln!(text, "const {};", definition.replace('@', &format!("fact{index}"))).unwrap();
        }
        let bytes = std::fs::read(compiler.build(folder.path(), "layouts.o", &text, &["-c", "-fwrapv"])).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let symbols: HashMap<_, _> =
            file.symbols().map(|it| (it.name().unwrap().trim_start_matches('_'), it)).collect();
        for (index, (definition, predicted)) in facts.iter().enumerate() {
            let symbol = &symbols[&*format!("fact{index}")];
            let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
            let actual = &section.data().unwrap()[(symbol.address() - section.address()) as usize..][..predicted.len()];
            if actual != predicted {
                panic!("seed {seed}: {definition} is {actual:?}, not {predicted:?}; see {}", folder.keep().display());
            }
        }
    }
}

#[test]
fn host() {
    compare(Compiler::host());
}

#[test]
#[ignore = "needs Debian's gcc-aarch64-linux-gnu and libc6-dev-arm64-cross"]
fn aarch64() {
    compare(Compiler::new(Abi::Aapcs, "aarch64-linux-gnu-gcc"));
}

#[test]
#[ignore = "needs Debian's gcc-mingw-w64-x86-64-win32"]
fn windows() {
    compare(Compiler::new(Abi::Microsoft, "x86_64-w64-mingw32-gcc"));
}

#[test]
#[ignore = "needs Clang, which CLANG may name"]
fn macos_on_arm() {
    compare(Compiler::apple(Abi::AppleArm));
}

#[test]
#[ignore = "needs Clang, which CLANG may name"]
fn macos_on_intel() {
    compare(Compiler::apple(Abi::AppleIntel));
}
