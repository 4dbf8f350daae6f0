//! Bad declarations: their messages, and a seeded fuzzer.

#[allow(dead_code)]
mod support;

use perilune_ffi::parse::{self, Parameter};
use perilune_ffi::types::{ABI, Symbol, TypeId, Types};

fn declare(types: &mut Types, source: &str) -> Result<(), String> {
    parse::declarations(types, source.as_bytes(), &[]).map_err(|error| error.to_string())
}

#[test]
fn errors_name_the_token() {
    for (source, message) in [
        ("foo x;", "declaration specifier expected near 'foo'"),
        ("int a;\nint b c;", "';' expected near 'c' at line 2"),
        ("int a; int b", "';' expected near '<eof>'"),
        ("int char x;", "invalid C type near 'char'"),
        ("struct s { void x; };", "size of C type is unknown or too large near 'x'"),
        ("struct s { int x[?]; int y; };", "size of C type is unknown or too large near 'y'"),
        ("struct s { int x : 33; };", "bad width of bit field near '33'"),
        ("struct s {}; union s;", "attempt to redefine 's'"),
        ("enum { A, A };", "attempt to redefine 'A'"),
        ("enum { A = 1 / (2 - 2) };", "division by zero near '/'"),
        ("enum { A = 1 << 32 };", "shift count out of range near '<<'"),
        ("enum { A = 1.5 };", "malformed number near '1.5'"),
        ("int n; int a[n];", "constant expected near 'n'"),
        ("int f(void)[2];", "invalid C type near 'f'"),
        ("int f(void) asm(\"g);", "unfinished string near '\"g);'"),
        ("static extern int x;", "bad storage class near 'extern'"),
        ("#define N 1", "unsupported preprocessor directive near 'define'"),
        ("$ x;", "wrong number of type parameters near '$'"),
        ("_Static_assert(sizeof(int) == 8, \"wide\");", "static assertion failed near '\"wide\"'"),
    ] {
        assert_eq!(declare(&mut Types::new(ABI), source), Err(message.to_owned()), "{source}");
    }
}

#[test]
fn unsigned_survives_to_the_remainder() {
    let mut types = Types::new(ABI);
    let source = "static const unsigned rnd = 3426782842u, lo = 1, up = 1921;
        enum { PIVOT = (rnd ^ lo ^ up) % 960 + 481, SHIFT = (rnd >> 0) % 960, CHOICE = (1 ? -1 : lo) % 960,
               LAZY = 0 && 1 / 0 };";
    declare(&mut types, source).unwrap();
    for (name, value) in [("PIVOT", 731), ("SHIFT", 3426782842 % 960), ("CHOICE", 4294967295 % 960), ("LAZY", 0)] {
        assert!(
            matches!(types.symbol(name.as_bytes()), Some(Symbol::Constant(found)) if found.value == value),
            "{name}"
        );
    }
}

#[test]
fn a_failed_declaration_leaves_nothing() {
    let mut types = Types::new(ABI);
    declare(&mut types, "struct s;").unwrap();
    declare(&mut types, "struct s { int a; }; typedef struct s pair[2]; enum { A }; ?").unwrap_err();
    declare(&mut types, "struct s { char a; }; typedef struct s pair[2]; enum { A };").unwrap();
    let pair = parse::type_name(&mut types, b"pair", &[]).unwrap().ty;
    assert_eq!(types.size(pair), Some(2));
}

#[test]
#[cfg(unix)] // Windows lacks POSIX's headers.
fn the_c_library_headers_parse() {
    let headers = ["stdio", "stdlib", "math", "signal", "pthread", "regex", "sys/socket", "netinet/ip", "stdatomic"];
    let includes = headers.map(|header| format!("-include{header}.h"));
    let options = ["-E", "-O2", "-D_GNU_SOURCE", "-xc", "/dev/null"];
    let output = std::process::Command::new("cc").args(options).args(includes).output().unwrap();
    let mut types = Types::new(ABI);
    parse::declarations(&mut types, &output.stdout, &[]).unwrap();
    let action = parse::type_name(&mut types, b"struct sigaction", &[]).unwrap().ty;
    assert_eq!(types.size(action), Some(size_of::<libc::sigaction>() as u32));
}

#[test]
fn deep_nesting_is_an_error() {
    for (start, repeated) in [
        ("int ", "("),
        ("int ", "*"),
        ("int a", "[1]"),
        ("int a[", "("),
        ("int a[", "-"),
        ("int a[", "1?"),
        ("int a[", "sizeof(int["),
        ("int f", "(int(*)"),
        ("", "struct{"),
        ("", "_Alignas("),
        ("", "__typeof__("),
    ] {
        let tail = if repeated == "*" { "x;" } else { ";" };
        let error = declare(&mut Types::new(ABI), &format!("{start}{}{tail}", repeated.repeat(50_000)));
        assert!(
            error.as_ref().is_err_and(|error| error.contains("too many") || error.contains("too deeply")),
            "{error:?}"
        );
    }
}

#[test]
fn mutated_declarations_parse_or_name_a_token() {
    let extras: Vec<&str> =
        "$ ? ... ( ) [ ] { } * & : , ; = -> . # ' \" \\ /* 0x 2147483647 -1 void const static typedef \
        complex bool enum sizeof asm mode V0QI vector_size __ptr32 __declspec __typeof__ _Alignas \u{0} é"
            .split(' ')
            .collect();
    let parameters = [Parameter::Type(TypeId::I32), Parameter::Name(b"given"), Parameter::Number(3)];
    let (mut accepted, mut rejected) = (0, 0);
    for seed in 0..std::env::var("FFI_SEEDS").map_or(5, |count| count.parse().unwrap()) * 2000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let program = support::Program::generate(seed, 3, ABI);
        let mut pieces: Vec<&str> =
            program.source.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').collect();
        for _ in 0..rng.u8(1..4) {
            let (here, there) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
            match rng.u8(..4) {
                0 => drop(pieces.remove(here)),
                1 => pieces.swap(here, there),
                2 => pieces.insert(here, pieces[there]),
                _ => drop(pieces.splice(here..here, [extras[rng.usize(..extras.len())], " "])),
            }
        }
        let source = pieces.concat();
        let given = if source.contains('$') { &parameters[rng.usize(..3)..][..1] } else { &[] };
        let mut types = Types::new(ABI);
        match parse::declarations(&mut types, source.as_bytes(), given) {
            Ok(()) => accepted += 1,
            Err(error) => {
                rejected += 1;
                assert!(error.to_string().contains('\''), "seed {seed}: {error}");
                // Nothing of the attempt may get in the way of the original.
                declare(&mut types, &program.source).unwrap();
            }
        }
        for record in &program.records {
            if let Ok(name) = parse::type_name(&mut types, record.name.as_bytes(), &[]) {
                assert_eq!(types.name(name.ty), record.name);
                assert_eq!(types.size(name.ty).unwrap_or(0) % types.alignment(name.ty), 0, "seed {seed}");
            }
        }
    }
    assert!(accepted > 100 && rejected > 100, "{accepted} accepted, {rejected} rejected");
}
