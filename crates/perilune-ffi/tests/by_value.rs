//! Generated values go to functions that the C compiler built, through a callback, and come back.
//!
//! macOS has its plans tried on Linux: the code that Clang emits for it is copied out of its object file, and called.

#[allow(dead_code)]
mod support;

use object::{BinaryFormat, Object, ObjectSection, ObjectSymbol, RelocationTarget};
use perilune_ffi::abi::{Description, Interface, Trampoline};
use perilune_ffi::parse;
use perilune_ffi::types::{ABI, Abi, Kind, Scalar, TypeId, Types};
use perilune_os::library::{Binding, Library};
use perilune_os::memory::{Pages, page_size, write_code};
use perilune_os::platform::{IS_STATIC, LIBRARY_SUFFIX};
use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::fmt::Write;
use std::path::Path;
use support::compiler::{Compiler, seeds};

/// Builds `text`, and gives what finds its functions.
fn load(compiler: &Compiler, folder: &Path, name: &str, text: &str) -> Box<dyn Fn(&str) -> usize> {
    if compiler.abi == ABI && !IS_STATIC {
        let path = compiler.build(folder, &format!("{name}{LIBRARY_SUFFIX}"), text, &["-O1", "-shared", "-fPIC"]);
        let path = CString::new(path.as_os_str().as_encoded_bytes()).unwrap();
        // SAFETY: the library has no constructors.
        let library = unsafe { Library::open(&path, Binding::AtOpening, false) }.unwrap();
        return Box::new(move |name| library.symbol(&CString::new(name).unwrap()).unwrap().addr().get());
    }
    let bytes = std::fs::read(compiler.build(folder, &format!("{name}.o"), text, &["-O1", "-c"])).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let section = file.section_by_name(".text").unwrap();
    // Mach-O has laid its sections out, and x86-64's references to constants are right for those addresses.
    let is_resolved = |target| file.format() == BinaryFormat::MachO && matches!(target, RelocationTarget::Section(_));
    assert!(section.relocations().all(|(_, it)| is_resolved(it.target())), "the code refers to something outside");
    let mut image = section.data().unwrap().to_vec();
    for constants in file.sections().filter(|it| it.name().unwrap().starts_with("__literal")) {
        image.resize((constants.address() - section.address()) as usize, 0);
        image.extend(constants.data().unwrap());
    }
    let pages = Pages::for_code(image.len().next_multiple_of(page_size())).unwrap();
    // SAFETY: the pages are new, and large enough.
    unsafe { write_code(pages.addresses().start, &image) }.unwrap();
    let offsets: HashMap<_, _> = (file.symbols().filter(|symbol| symbol.section_index() == Some(section.index())))
        .map(|symbol| (symbol.name().unwrap().trim_start_matches('_').to_owned(), symbol.address() - section.address()))
        .collect();
    Box::new(move |name| pages.addresses().start + offsets[name] as usize)
}

fn for_macos() -> Compiler {
    Compiler::apple(if ABI.is_arm() { Abi::AppleArm } else { Abi::AppleIntel })
}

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
    pass_records(&Compiler::host());
}

#[test]
#[ignore = "needs Clang, which CLANG may name"]
fn records_survive_a_call_on_macos() {
    pass_records(&for_macos());
}

fn pass_records(compiler: &Compiler) {
    let folder = tempfile::tempdir().unwrap();
    let mut passed = 0;
    for seed in seeds(1) {
        let program = support::Program::small_records(seed, 600, compiler.abi);
        let mut types = Types::new(compiler.abi);
        parse::declarations(&mut types, program.source.as_bytes(), &[]).unwrap();
        let mut text = program.source.clone();
        // A compiler would call the C library to copy a larger one.
        let mut is_small = |name: &str| {
            let ty = parse::type_name(&mut types, name.as_bytes(), &[]).unwrap().ty;
            compiler.abi == ABI && !IS_STATIC || types.size(ty) <= Some(40)
        };
        let records: Vec<_> = program.records.iter().filter(|record| is_small(&record.name)).collect();
        for (index, support::Record { name, .. }) in records.iter().enumerate() {
            let (integers, floats) = padding(index);
            let unused: String = (0..integers + floats)
                .map(|at| format!("{} unused{at}, ", if at < integers { "long long" } else { "double" }))
                .collect();
            let parameters = format!("{unused}{name} a, long long before, {name} b, double after");
            let arguments = "0, ".repeat(integers + floats) + "a, before, b, after";
            let more = format!("{name} *out, double *sum, {name} (*echo)({parameters})");
            let body = format!("*out = a; *sum = before + after; return echo({arguments});");
            writeln!(text, "{name} pass{index}({parameters}, {more}) {{ {body} }}").unwrap();
        }
        let find = load(compiler, folder.path(), &format!("records{seed}"), &text);
        let mut rng = fastrand::Rng::with_seed(seed);
        for (index, record) in records.iter().enumerate() {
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
            // SAFETY: the function was declared with these parameters.
            unsafe { interface.call(find(&format!("pass{index}")), frame.as_mut_ptr()) };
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

/// Variable arguments have one of the first five types.
const NUMBERS: [&str; 11] = [
    "int",
    "unsigned",
    "long long",
    "double",
    "float _Complex",
    "float",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "long",
];

/// A function that stores each of its arguments in a word of `out`. With no variable ones it then passes them to `next`.
struct Spreading {
    arguments: Vec<&'static str>,
    fixed: Option<usize>,
}

impl Spreading {
    fn generate(rng: &mut fastrand::Rng) -> Spreading {
        let count = rng.usize(1..32);
        let fixed = (rng.u8(..3) == 0).then(|| rng.usize(..=count));
        let choices = |index| if fixed.is_some_and(|fixed| index >= fixed) { 5 } else { NUMBERS.len() };
        Spreading { arguments: (0..count).map(|index| NUMBERS[rng.usize(..choices(index))]).collect(), fixed }
    }

    /// The function gives its first argument, or what `next` gives.
    fn source(&self, name: &str) -> String {
        let (fixed, result) = (self.fixed.unwrap_or(self.arguments.len()), self.arguments[0]);
        let (mut parameters, mut body) = (String::new(), String::new());
        for (index, ty) in self.arguments.iter().enumerate() {
            match index < fixed {
                true => write!(parameters, "{ty} a{index}, ").unwrap(),
                false => write!(body, "{ty} a{index} = __builtin_va_arg(rest, {ty}); ").unwrap(),
            }
            // A compiler widens with no instruction where the convention says that the caller has.
            let store = match *ty {
                "float" => "*(double *)(out + @) = a@; ",
                "double" | "float _Complex" => "__builtin_memcpy(out + @, &a@, 8); ",
                "unsigned" => "out[@] = (int)a@; ",
                _ => "out[@] = a@; ",
            };
            body += &store.replace('@', &index.to_string());
        }
        if self.fixed.is_some() {
            let start = "__builtin_va_list rest; __builtin_va_start(rest, out);";
            return format!("{result} {name}({parameters}long long *out, ...) {{ {start} {body}return a0; }}\n");
        }
        let names: Vec<_> = (0..fixed).map(|index| format!("a{index}")).collect();
        let next = format!("{result} (*next)({})", self.arguments.join(", "));
        format!("{result} {name}({parameters}long long *out, {next}) {{ {body}return next({}); }}\n", names.join(", "))
    }
}

/// Copies each argument to a word, and gives the first. The context has the scalars, and the words.
unsafe fn gather(result: *mut c_void, arguments: *mut *mut c_void, context: *mut c_void) {
    // SAFETY: there is an argument for each scalar, and a result takes a word.
    unsafe {
        let (scalars, words) = &mut *context.cast::<(Vec<Scalar>, Vec<u64>)>();
        for (index, scalar) in scalars.iter().enumerate() {
            let mut word = 0u64;
            (&raw mut word).cast::<c_void>().copy_from(*arguments.add(index), scalar.size());
            words.push(scalar.extend(word));
        }
        result.cast::<u64>().write(words[0]);
    }
}

#[test]
fn numbers_survive_a_call() {
    pass_numbers(&Compiler::host());
}

#[test]
#[ignore = "needs Clang, which CLANG may name"]
fn numbers_survive_a_call_on_macos() {
    pass_numbers(&for_macos());
}

fn pass_numbers(compiler: &Compiler) {
    let folder = tempfile::tempdir().unwrap();
    for seed in seeds(1) {
        let (mut rng, mut types) = (fastrand::Rng::with_seed(seed), Types::new(compiler.abi));
        let functions: Vec<_> = (0..200).map(|_| Spreading::generate(&mut rng)).collect();
        let sources: Vec<_> = functions.iter().enumerate().map(|(index, it)| it.source(&format!("f{index}"))).collect();
        let find = load(compiler, folder.path(), &format!("numbers{seed}"), &sources.concat());
        for (index, (Spreading { arguments, fixed }, source)) in functions.iter().zip(&sources).enumerate() {
            let own: Vec<_> =
                arguments.iter().map(|name| parse::type_name(&mut types, name.as_bytes(), &[]).unwrap().ty).collect();
            let scalars: Vec<_> = own.iter().map(|&ty| types.scalar(ty).unwrap_or(Scalar::U64)).collect();
            let random = |&scalar: &Scalar| match scalar {
                Scalar::F32 => rng.f32().to_bits().into(),
                _ => scalar.extend(rng.u64(..)),
            };
            let sent: Vec<u64> = scalars.iter().map(random).collect();
            let (mut out, mut context) = (vec![0u64; own.len()], (scalars.clone(), Vec::<u64>::new()));
            let description = Description::new(&types, own[0], &own, None).unwrap();
            // SAFETY: both outlive the call below.
            let next = unsafe { Trampoline::new(&description, gather, (&raw mut context).cast()) }.unwrap();
            let mut all: Vec<_> = own.iter().copied().zip(sent.iter().copied()).collect();
            all.insert(fixed.unwrap_or(own.len()), (TypeId::VOID_POINTER, out.as_mut_ptr() as u64));
            all.extend(fixed.is_none().then_some((TypeId::VOID_POINTER, next.code() as u64)));
            let parameters: Vec<_> = all.iter().map(|&(ty, _)| ty).collect();
            let interface = Interface::new(&types, own[0], &parameters, fixed.map(|fixed| fixed + 1)).unwrap();
            let mut storage = vec![0u128; interface.frame_words];
            // SAFETY: any bits are words.
            let (_, frame, _) = unsafe { storage.align_to_mut::<u64>() };
            interface.arguments.iter().zip(all).for_each(|(&at, (_, word))| frame[at] = word);
            // SAFETY: the function was declared with these parameters.
            unsafe { interface.call(find(&format!("f{index}")), frame.as_mut_ptr()) };
            let stored = |(scalar, &word): (&Scalar, &u64)| match scalar {
                Scalar::F32 => f64::from(f32::from_bits(word as u32)).to_bits(),
                Scalar::U32 => Scalar::I32.extend(word),
                _ => word,
            };
            assert_eq!(out, scalars.iter().zip(&sent).map(stored).collect::<Vec<_>>(), "arguments: {source}");
            assert_eq!(context.1, if fixed.is_none() { &sent[..] } else { &[] }, "callback: {source}");
            assert_eq!(scalars[0].extend(frame[interface.result]), sent[0], "result: {source}");
        }
    }
}
