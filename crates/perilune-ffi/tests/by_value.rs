//! Generated records go by value to functions that the C compiler built, and come back.

#[allow(dead_code)]
mod support;

use perilune_ffi::abi::Interface;
use perilune_ffi::parse;
use perilune_ffi::types::{Kind, Target, TypeId, Types};
use std::ffi::CString;
use std::fmt::Write;
use std::process::Command;

/// Marks the bits that belong to a named field, since padding need not survive a call.
fn mark(types: &Types, ty: TypeId, offset: usize, bits: &mut [bool]) {
    let size = types.size(ty).unwrap() as usize;
    match types.kind(ty) {
        Kind::Record(id) => {
            for field in types.record(id).fields.values() {
                let offset = offset + field.offset as usize;
                match field.bits {
                    Some(place) => bits[8 * offset + usize::from(place.shift)..][..place.width.into()].fill(true),
                    None => mark(types, field.ty, offset, bits),
                }
            }
        }
        Kind::Array { element, .. } => {
            let step = types.size(element).unwrap().max(1) as usize;
            (0..size).step_by(step).for_each(|start| mark(types, element, offset + start, bits));
        }
        _ => bits[8 * offset..][..8 * size].fill(true),
    }
}

#[test]
fn records_survive_a_call() {
    let folder = tempfile::tempdir().unwrap();
    let mut passed = 0;
    for seed in 0..std::env::var("FFI_SEEDS").map_or(1, |count| count.parse().unwrap()) {
        let program = support::Program::small_records(seed, 400);
        let mut types = Types::new(Target::HOST);
        parse::declarations(&mut types, program.source.as_bytes(), &[]).unwrap();
        let mut text = program.source.clone();
        for (index, support::Record { name, .. }) in program.records.iter().enumerate() {
            let body = "*out = a; *sum = before + after; return b;";
            writeln!(text, "{name} pass{index}({name} a, long before, {name} b, double after, {name} *out, double *sum) {{ {body} }}").unwrap();
        }
        let (source, library) = (folder.path().join("pass.c"), folder.path().join(format!("pass{seed}.so")));
        std::fs::write(&source, text).unwrap();
        let compiler = std::env::var("CC").unwrap_or("cc".into());
        let built =
            Command::new(compiler).args(["-w", "-shared", "-fPIC", "-o"]).args([&library, &source]).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        let path = CString::new(library.as_os_str().as_encoded_bytes()).unwrap();
        // SAFETY: the library has no constructors.
        let library = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
        let mut rng = fastrand::Rng::with_seed(seed);
        for (index, record) in program.records.iter().enumerate() {
            let ty = parse::type_name(&mut types, record.name.as_bytes(), &[]).unwrap().ty;
            let parameters = [ty, TypeId::I64, ty, TypeId::DOUBLE, TypeId::VOID_POINTER, TypeId::VOID_POINTER];
            let Ok(interface) = Interface::new(&types, ty, &parameters, None) else { continue };
            let mut storage: Vec<u128> = (0..interface.frame_words).map(|_| rng.u128(..)).collect();
            let (mut out, mut sum) = (storage.clone(), 0f64);
            // SAFETY: any bits are words.
            let (_, frame, _) = unsafe { storage.align_to_mut::<u64>() };
            for (argument, word) in
                [(1, 40), (3, 2.5f64.to_bits()), (4, out.as_mut_ptr() as u64), (5, &raw mut sum as u64)]
            {
                frame[interface.arguments[argument]] = word;
            }
            let sent = frame.to_vec();
            let symbol = CString::new(format!("pass{index}")).unwrap();
            // SAFETY: the function was declared with these parameters.
            unsafe { interface.call(libc::dlsym(library, symbol.as_ptr()) as usize, frame.as_mut_ptr()) };
            let mut bits = vec![false; 8 * types.size(ty).unwrap() as usize];
            mark(&types, ty, 0, &mut bits);
            let fields = |words: &[u64]| -> Vec<u64> {
                (0..bits.len()).filter(|&bit| bits[bit]).map(|bit| words[bit / 64] >> (bit % 64) & 1).collect()
            };
            let out: Vec<u64> = out.iter().flat_map(|&pair| [pair as u64, (pair >> 64) as u64]).collect();
            let declaration =
                program.source.lines().find(|line| line.starts_with(&format!("{} ", record.name))).unwrap();
            assert_eq!(sum, 42.5, "{declaration}");
            assert!(fields(&out) == fields(&sent[interface.arguments[0]..]), "argument: {declaration}");
            assert!(
                fields(&frame[interface.result..]) == fields(&sent[interface.arguments[2]..]),
                "result: {declaration}"
            );
            passed += 1;
        }
    }
    assert!(passed > 300, "only {passed} records could be passed");
}
