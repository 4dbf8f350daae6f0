//! Generated records go by value to functions that the C compiler built, through a callback, and come back.

#[allow(dead_code)]
mod support;

use perilune_ffi::abi::{Description, Interface, Trampoline};
use perilune_ffi::parse;
use perilune_ffi::types::{Kind, Target, TypeId, Types};
use std::ffi::{CString, c_void};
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

/// How many integers and floats come before a record's own arguments, so that these meet every state of the registers.
fn padding(index: usize) -> (usize, usize) {
    (index % 9, index / 9 % 9)
}

/// Returns one of its arguments. The context is its position and size.
unsafe fn echo(result: *mut c_void, arguments: *mut *mut c_void, context: *mut c_void) {
    // SAFETY: the argument has the type of the result.
    unsafe {
        let (position, size) = *context.cast::<(usize, usize)>();
        result.copy_from(*arguments.add(position), size);
    }
}

#[test]
fn records_survive_a_call() {
    let folder = tempfile::tempdir().unwrap();
    let mut passed = 0;
    for seed in 0..std::env::var("FFI_SEEDS").map_or(1, |count| count.parse().unwrap()) {
        let program = support::Program::small_records(seed, 600);
        let mut types = Types::new(Target::HOST);
        parse::declarations(&mut types, program.source.as_bytes(), &[]).unwrap();
        let mut text = program.source.clone();
        for (index, support::Record { name, .. }) in program.records.iter().enumerate() {
            let (integers, floats) = padding(index);
            let unused: String = (0..integers + floats)
                .map(|at| format!("{} unused{at}, ", if at < integers { "long" } else { "double" }))
                .collect();
            let parameters = format!("{unused}{name} a, long before, {name} b, double after");
            let arguments = "0, ".repeat(integers + floats) + "a, before, b, after";
            let more = format!("{name} *out, double *sum, {name} (*echo)({parameters})");
            let body = format!("*out = a; *sum = before + after; return echo({arguments});");
            writeln!(text, "{name} pass{index}({parameters}, {more}) {{ {body} }}").unwrap();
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
            let (integers, floats) = padding(index);
            let (first, size) = (integers + floats, types.size(ty).unwrap() as usize);
            let own = vec![ty, TypeId::I64, ty, TypeId::DOUBLE];
            let echoed = [vec![TypeId::I64; integers], vec![TypeId::DOUBLE; floats], own].concat();
            let parameters = [&echoed[..], &[TypeId::VOID_POINTER; 3]].concat();
            let Ok(interface) = Interface::new(&types, ty, &parameters, None) else { continue };
            let (description, mut context) = (Description::new(&types, ty, &echoed, None).unwrap(), (first + 2, size));
            // SAFETY: both outlive the call below.
            let callback = unsafe { Trampoline::new(&description, echo, (&raw mut context).cast()) }.unwrap();
            let mut storage: Vec<u128> = (0..interface.frame_words).map(|_| rng.u128(..)).collect();
            let (mut out, mut sum) = (storage.clone(), 0f64);
            // SAFETY: any bits are words.
            let (_, frame, _) = unsafe { storage.align_to_mut::<u64>() };
            let (out_address, sum_address) = (out.as_mut_ptr() as u64, &raw mut sum as u64);
            for (argument, word) in
                [(1, 40), (3, 2.5f64.to_bits()), (4, out_address), (5, sum_address), (6, callback.code() as u64)]
            {
                frame[interface.arguments[first + argument]] = word;
            }
            let sent = frame.to_vec();
            let symbol = CString::new(format!("pass{index}")).unwrap();
            // SAFETY: the function was declared with these parameters.
            unsafe { interface.call(libc::dlsym(library, symbol.as_ptr()) as usize, frame.as_mut_ptr()) };
            let mut bits = vec![false; 8 * size];
            mark(&types, ty, 0, &mut bits);
            let fields = |words: &[u64]| -> Vec<u64> {
                (0..bits.len()).filter(|&bit| bits[bit]).map(|bit| words[bit / 64] >> (bit % 64) & 1).collect()
            };
            let out: Vec<u64> = out.iter().flat_map(|&pair| [pair as u64, (pair >> 64) as u64]).collect();
            let declaration =
                program.source.lines().find(|line| line.starts_with(&format!("{} ", record.name))).unwrap();
            assert_eq!(sum, 42.5, "{declaration}");
            assert!(fields(&out) == fields(&sent[interface.arguments[first]..]), "argument: {declaration}");
            assert!(
                fields(&frame[interface.result..]) == fields(&sent[interface.arguments[first + 2]..]),
                "result: {declaration}"
            );
            passed += 1;
        }
    }
    assert!(passed > 300, "only {passed} records could be passed");
}
