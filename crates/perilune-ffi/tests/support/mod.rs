//! Random, valid C declarations.

pub mod compiler;

use fastrand::Rng;
use perilune_ffi::types::Abi;
use std::fmt::Write;

const INTEGERS: &[(&str, u32)] = &[
    ("char", 8),
    ("signed char", 8),
    ("unsigned char", 8),
    ("short", 16),
    ("unsigned short int", 16),
    ("int", 32),
    ("unsigned", 32),
    ("long", 64),
    ("long unsigned long", 64),
    ("_Bool", 1),
];
const OTHERS: &[&str] =
    &["float", "double", "long double", "float _Complex", "double _Complex", "void *", "__int128", "wchar_t", "size_t"];
const LITERALS: &[&str] = &[
    "0",
    "1",
    "7",
    "960",
    "1921",
    "1u",
    "31U",
    "3426782842u",
    "2147483647",
    "2147483648",
    "0x80000000",
    "0xffffffff",
    "0777",
    "5l",
    "5ul",
    "0x7fffffffffffffff",
    "0x8000000000000000",
    "4294967296LL",
    "0xdeadbeefcafeULL",
    "'a'",
    "'\\377'",
    "'\\n'",
    "'\\x7f'",
    "sizeof(int)",
];
const SMALL_FLOATS: &[&str] =
    &["float @", "float @", "float @", "double @", "float @[2]", "float _Complex @", "double _Complex @", "pair @"];
const SMALL_INTEGERS: &[&str] =
    &["char @", "char @", "short @", "int @", "void *@", "char @[3]", "int @ : 3", "int @ : 11", "long long @ : 40"];
/// Members that hold nothing, and may still change how their record travels.
const FILLERS: &[&str] = &[
    "int : 0",
    "char : 0",
    "long : 0",
    "int : 5",
    "int @[0]",
    "char @[0]",
    "float @[0]",
    "double @[0]",
    "short @[0][2]",
    "struct {} @",
    "union { int : 0; } @",
    "struct { float x; int y; } @[0]",
    "struct { float x[5]; } @[0]",
];
const OPERATORS: &[&str] = &["+", "-", "*", "^", "^", "&", "|", "<", ">", "<=", ">=", "==", "!=", "&&", "||"];

/// A record, with the names of its fields and whether each is a bit field.
pub struct Record {
    pub name: String,
    pub fields: Vec<(String, bool)>,
}

pub struct Program {
    rng: Rng,
    abi: Abi,
    pub source: String,
    pub records: Vec<Record>,
    /// Enums and typedefs.
    pub scalars: Vec<String>,
    pub constants: Vec<String>,
    names: usize,
}

impl Program {
    pub fn generate(seed: u64, declarations: usize, abi: Abi) -> Program {
        let rng = Rng::with_seed(seed);
        let mut program =
            Program { rng, abi, source: String::new(), records: vec![], scalars: vec![], constants: vec![], names: 0 };
        for _ in 0..declarations {
            let declaration = match program.rng.u8(..10) {
                0 => program.typedef(),
                1..5 => program.enumeration(),
                _ => program.record(),
            };
            writeln!(program.source, "{declaration}").unwrap();
        }
        program
    }

    /// Records of a few narrow members, most of which travel in registers.
    #[allow(dead_code)]
    pub fn small_records(seed: u64, count: usize, abi: Abi) -> Program {
        let mut program = Program::generate(seed, 0, abi);
        program.source = "typedef float pair __attribute__((vector_size(8)));\n".to_owned();
        for _ in 0..count {
            let name = if program.one_in(4) { program.name("union u") } else { program.name("struct s") };
            let body = program.small_body(2);
            writeln!(program.source, "{name} {body};").unwrap();
            program.records.push(Record { name, fields: Vec::new() });
        }
        program
    }

    /// At least one member has a name and a size.
    fn small_body(&mut self, depth: u32) -> String {
        let mut members: Vec<_> = (0..self.rng.u8(1..=depth as u8 + 1)).map(|_| self.small_member(depth)).collect();
        while self.one_in(3) {
            let filler = self.pick(FILLERS).replace('@', &self.name("f"));
            members.insert(self.rng.usize(..=members.len()), filler);
        }
        let attribute = match self.rng.u8(..20) {
            0..5 => " __attribute__((packed))",
            5 => self.pick(&[" __attribute__((aligned(8)))", " __attribute__((aligned(16)))"]),
            _ => "",
        };
        format!("{{ {}; }}{attribute}", members.join("; "))
    }

    fn small_member(&mut self, depth: u32) -> String {
        let form = if depth > 0 && self.one_in(3) {
            let (keyword, declarator) =
                (self.pick(&["struct", "struct", "union"]), self.pick(&["@", "@", "@[1]", "@[2]", "@[3]"]));
            format!("{keyword} {} {declarator}", self.small_body(depth - 1))
        } else {
            let forms = if self.one_in(2) { SMALL_FLOATS } else { SMALL_INTEGERS };
            self.pick(forms).to_owned()
        };
        form.replace('@', &self.name("f"))
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn attributes(&mut self) -> String {
        let packed = if self.one_in(7) { " __attribute__((packed))" } else { "" };
        let aligned = format!(" __attribute__((aligned({})))", 1 << self.rng.u8(..6));
        format!("{packed}{}", if self.one_in(9) { &aligned } else { "" })
    }

    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 {
            return match self.constants.len() {
                known @ 1.. if self.one_in(5) => self.constants[self.rng.usize(..known)].clone(),
                _ => self.pick(LITERALS).to_owned(),
            };
        }
        let [a, b] = [depth - 1, self.rng.u32(..depth)].map(|depth| self.expression(depth));
        match self.rng.u8(..10) {
            0 => format!("{}({a})", self.pick(&["-", "~", "!", "+"])),
            1 => format!("({})({a})", self.pick(INTEGERS).0),
            2 => format!("({} ? {a} : {b})", self.expression(0)),
            3 => format!("(({a}) {} {})", self.pick(&["<<", ">>", ">>"]), self.rng.u8(..32)),
            // The divisor is a plain signed number, so only the dividend can make the division unsigned.
            4 | 5 => format!("({a}) {} {}", self.pick(&["%", "/"]), self.pick(&["960", "-7", "3", "10u"])),
            6 => format!("{a} {} {b}", self.pick(OPERATORS)),
            _ => format!("({a} {} {b})", self.pick(OPERATORS)),
        }
    }

    fn enumeration(&mut self) -> String {
        let (tag, name, expression) = (self.name("enum e"), self.name("K"), self.expression(4));
        let packed = if self.one_in(4) { "__attribute__((packed))" } else { "" };
        let facts = format!(
            "enum {{ {name}_size = sizeof({expression}), {name}_signed = ({expression}) * 0 - 1 < 0, {name}_next }};"
        );
        self.constants.extend(["", "_size", "_signed", "_next"].map(|suffix| format!("{name}{suffix}")));
        self.scalars.push(tag.clone());
        format!("{tag} {{ {name} = {expression} }} {packed}; {facts}")
    }

    fn typedef(&mut self) -> String {
        let name = self.name("t");
        self.scalars.push(name.clone());
        match self.rng.u8(..4) {
            0 => format!("typedef long long {name} __attribute__((aligned({})));", 1 << self.rng.u8(..4)),
            1 => format!("typedef float {name} __attribute__((vector_size({})));", self.pick(&[8, 16])),
            2 => format!("typedef unsigned {name} __attribute__((mode({})));", self.pick(&["QI", "__HI__", "DI"])),
            _ => format!("typedef short (*(*{name})[3])(int, char (*)[2], ...);"),
        }
    }

    fn record(&mut self) -> String {
        let name = if self.one_in(5) { self.name("union u") } else { self.name("struct s") };
        let mut fields = Vec::new();
        let text = format!("{name} {}{};", self.body(&mut fields, 2), self.attributes());
        self.records.push(Record { name, fields });
        if self.one_in(6) {
            format!("#pragma pack(push, {})\n{text}\n#pragma pack(pop)", 1 << self.rng.u8(..5))
        } else {
            text
        }
    }

    fn body(&mut self, fields: &mut Vec<(String, bool)>, depth: u32) -> String {
        let members: Vec<_> = (0..self.rng.u8(1..7)).map(|_| self.member(fields, depth) + &self.attributes()).collect();
        format!("{{ {}; }}", members.join("; "))
    }

    fn member(&mut self, fields: &mut Vec<(String, bool)>, depth: u32) -> String {
        let (integer, bits) = self.pick(INTEGERS);
        let bits = if integer == "long" { 8 * self.abi.size_of_long() } else { bits };
        let name = self.name("f");
        let base = match self.rng.u8(..14) {
            0 if depth > 0 => return format!("{} {}", self.pick(&["struct", "union"]), self.body(fields, depth - 1)),
            1 => return format!("{integer} : {}", if self.one_in(2) { 0 } else { self.rng.u32(..=bits) }),
            2..7 => {
                fields.push((name.clone(), true));
                return format!("{integer} {name} : {}", self.rng.u32(1..=bits));
            }
            7 if !self.records.is_empty() => self.records[self.rng.usize(..self.records.len().min(20))].name.clone(),
            8 if !self.scalars.is_empty() => self.scalars[self.rng.usize(..self.scalars.len())].clone(),
            9 | 10 => self.pick(OTHERS).to_owned(),
            _ => integer.to_owned(),
        };
        fields.push((name.clone(), false));
        let declarator = self.pick(&["@", "@", "@", "@", "@[3]", "@[2][1]", "@[0]", "*@[2]", "(*@)[5]", "(*@)(void)"]);
        format!("{base} {}", declarator.replace('@', &name))
    }
}
