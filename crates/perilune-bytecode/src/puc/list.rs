//! Listings of bytecode, in the layout of `luac -l`.

use std::fmt::{self, Display};
use std::io::{self, Write};

use crate::number::{ArithOp, Number, NumberText};
use crate::puc::OpCode::*;
use crate::puc::{ChunkFormat, OpCode, SIGNATURE, Word};
use crate::{Constant, Prototype, UpvalueInfo, before_nul, chunk_id};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Instructions only (`-l`).
    Code,
    /// Constants, locals and upvalues too (`-l -l`).
    Full,
}

/// Lists a compiled or verified function, and then the functions in it.
pub fn list(function: &Prototype, detail: Detail, format: ChunkFormat, out: &mut impl Write) -> io::Result<()> {
    write_header(function, out)?;
    list_instructions(function, format, out)?;
    if detail == Detail::Full {
        write_tables(function, format, out)?;
    }
    function.children.iter().try_for_each(|child| list(child, detail, format, out))
}

/// Lists the instructions of one function, each with its source line.
pub fn list_instructions(function: &Prototype, format: ChunkFormat, out: &mut impl Write) -> io::Result<()> {
    let mut lines = function.instruction_lines();
    for (pc, instruction) in function.code.iter().enumerate() {
        let line = lines.next().filter(|&line| line > 0).map_or("-".into(), |line| line.to_string());
        write!(
            out,
            "\t{}\t[{line}]\t{:<9}\t{}",
            pc + 1,
            mnemonic(instruction.opcode()),
            operands(*instruction, format)
        )?;
        if let Some(comment) = comment(function, pc, format) {
            out.write_all(b"\t; ")?;
            out.write_all(&comment)?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Lists in the layout of `luajit -bl`: the innermost functions first, each with its constants.
pub fn list_as_luajit(function: &Prototype, with_lines: bool, out: &mut impl Write) -> io::Result<()> {
    function.children.iter().try_for_each(|child| list_as_luajit(child, with_lines, out))?;
    let last_line = function.instruction_lines().max().unwrap_or(0).max(function.last_line_defined);
    let source = chunk_id(function.source.as_deref().unwrap_or(b"=?"), crate::dialect::SourceNames::FirstLine);
    let source = source.strip_prefix(b"[string ").and_then(|text| text.strip_suffix(b"]")).unwrap_or(&source);
    out.write_all(&[b"-- BYTECODE -- ", source].concat())?;
    writeln!(out, ":{}-{last_line}", function.line_defined)?;
    for (index, constant) in function.constants.iter().enumerate() {
        let kind = if matches!(constant, Constant::Integer(_) | Constant::Float(_)) { "KN" } else { "KGC" };
        writeln!(out, "{kind}    {index}    {constant}")?;
    }
    let mut lines = function.instruction_lines();
    for (pc, instruction) in function.code.iter().enumerate() {
        let line =
            lines.next().filter(|_| with_lines).map_or(String::new(), |line| format!("{:<7}", format!("[{line}]")));
        let text = format!(
            "{:04}    {line}{:<11}{}",
            pc + 1,
            mnemonic(instruction.opcode()),
            operands(*instruction, ChunkFormat::Lua54)
        );
        match comment(function, pc, ChunkFormat::Lua54) {
            Some(comment) => out.write_all(&[format!("{text:<40}; ").as_bytes(), &comment, b"\n"].concat())?,
            None => writeln!(out, "{}", text.trim_end())?,
        }
    }
    writeln!(out)
}

fn mnemonic(opcode: OpCode) -> String {
    if opcode == SelfCall { "SELF".into() } else { format!("{:?}", opcode.kin()).to_uppercase() }
}

fn write_header(function: &Prototype, out: &mut impl Write) -> io::Result<()> {
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    write!(out, "\n{} <", if function.line_defined == 0 { "main" } else { "function" })?;
    out.write_all(match function.source.as_deref().map(before_nul) {
        None => b"?",
        Some([b'@' | b'=', name @ ..]) => name,
        Some(text) if text.first() == SIGNATURE.first() => b"(bstring)",
        Some(_) => b"(string)",
    })?;
    let instructions = counted(function.code.len(), "instruction");
    writeln!(out, ":{},{}> ({instructions} at {function:p})", function.line_defined, function.last_line_defined)?;
    let params = counted(function.param_count.into(), "param");
    let counts = [
        if function.is_vararg { params.replace(' ', "+ ") } else { params },
        counted(function.max_stack.into(), "slot"),
        counted(function.upvalues.len(), "upvalue"),
        counted(function.locals.len(), "local"),
        counted(function.constants.len(), "constant"),
        counted(function.children.len(), "function"),
    ];
    writeln!(out, "{}", counts.join(", "))
}

fn write_tables(function: &Prototype, format: ChunkFormat, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "constants ({}) for {function:p}:", function.constants.len())?;
    for (index, constant) in function.constants.iter().enumerate() {
        let kind = match constant {
            Constant::Nil => 'N',
            Constant::Boolean(_) => 'B',
            Constant::Integer(_) => 'I',
            Constant::Float(_) => 'F',
            Constant::String(_) => 'S',
            Constant::Boxed(_) => 'C',
        };
        writeln!(out, "\t{index}\t{kind}\t{}", constant_text(constant, format))?;
    }
    writeln!(out, "locals ({}) for {function:p}:", function.locals.len())?;
    for (index, local) in function.locals.iter().enumerate() {
        write_variable(index, before_nul(&local.name), [local.start_pc + 1, local.end_pc + 1], out)?;
    }
    writeln!(out, "upvalues ({}) for {function:p}:", function.upvalues.len())?;
    for (index, upvalue) in function.upvalues.iter().enumerate() {
        write_variable(index, name_of(upvalue), [upvalue.in_stack.into(), upvalue.index.into()], out)?;
    }
    Ok(())
}

fn write_variable(index: usize, name: &[u8], [first, second]: [u32; 2], out: &mut impl Write) -> io::Result<()> {
    write!(out, "\t{index}\t")?;
    out.write_all(name)?;
    writeln!(out, "\t{first}\t{second}")
}

fn name_of(upvalue: &UpvalueInfo) -> &[u8] {
    upvalue.name.as_deref().map_or(b"-", before_nul)
}

fn constant_text(constant: &Constant, format: ChunkFormat) -> String {
    match (constant, format) {
        (Constant::Float(float), ChunkFormat::Lua55) => {
            NumberText::of_float::<15>(*float).as_bytes().escape_ascii().to_string()
        }
        _ => constant.to_string(),
    }
}

fn operands(instruction: Word, format: ChunkFormat) -> String {
    let (a, b, c, k) = (instruction.a(), instruction.b(), instruction.c(), u8::from(instruction.k()));
    let (is_55, mark) = (format == ChunkFormat::Lua55, if instruction.k() { "k" } else { "" });
    match instruction.opcode().kin() {
        VarargPrep if is_55 => "0".into(),
        SelfCall if is_55 => format!("{a} {b} {c}"),
        Vararg if is_55 => format!("{a} {b} {c}{mark}"),
        NewTable | SetList if is_55 => format!("{a} {} {}{mark}", instruction.count(), instruction.size()),
        Return0 => String::new(),
        Jmp => instruction.sj().to_string(),
        ExtraArg => instruction.ax().to_string(),
        LoadKX | LoadFalse | LFalseSkip | LoadTrue | Close | Tbc | Return1 | VarargPrep => a.to_string(),
        LoadI | LoadF => format!("{a} {}", instruction.sbx()),
        LoadK | ForLoop | ForPrep | TForPrep | TForLoop | Closure | ErrNNil => format!("{a} {}", instruction.bx()),
        Move | LoadNil | GetUpval | SetUpval | Unm | BNot | Not | Len | Concat => format!("{a} {b}"),
        TForCall | Vararg => format!("{a} {c}"),
        Test => format!("{a} {k}"),
        Eq | Lt | Le | EqK | TestSet => format!("{a} {b} {k}"),
        EqI | LtI | LeI | GtI | GeI => format!("{a} {} {k}", instruction.sb()),
        AddI | ShrI | ShlI => format!("{a} {b} {}", instruction.sc()),
        MmBinI => format!("{a} {} {c} {k}", instruction.sb()),
        MmBinK => format!("{a} {b} {c} {k}"),
        SetTabUp | SetTable | SetI | SetField | SelfCall | TailCall | Return if instruction.k() => {
            format!("{a} {b} {c}k")
        }
        _ => format!("{a} {b} {c}"),
    }
}

fn comment(function: &Prototype, pc: usize, format: ChunkFormat) -> Option<Vec<u8>> {
    let instruction = function.code[pc];
    let [a, b, c] = [instruction.a(), instruction.b(), instruction.c()].map(usize::from);
    let bx = instruction.bx() as usize;
    let extra = || function.code[pc + 1].ax() as usize;
    let constant = |index: usize| constant_text(&function.constants[index], format);
    let key_and_value = || if instruction.k() { format!("{} {}", constant(b), constant(c)) } else { constant(b) };
    let with_upvalue =
        |index: usize, rest: String| [name_of(&function.upvalues[index]), b" ", rest.as_bytes()].concat();
    let values = |operand: usize| operand.checked_sub(1).map_or("all".into(), |count| count.to_string());
    let event = || format!("__{}", ArithOp::from_event(instruction.c()).map_or("?", ArithOp::name));
    let flip = if instruction.k() { " flip" } else { "" };
    let text = match instruction.opcode().kin() {
        SelfCall if format == ChunkFormat::Lua55 => return None,
        ErrNNil => bx.checked_sub(1).map_or("?".into(), constant),
        GetUpval | SetUpval => return Some(name_of(&function.upvalues[b]).to_vec()),
        GetTabUp => return Some(with_upvalue(b, constant(c))),
        SetTabUp => return Some(with_upvalue(a, key_and_value())),
        LoadK => constant(bx),
        LoadKX => constant(extra()),
        EqK => constant(b),
        GetField | AddK | SubK | MulK | ModK | PowK | DivK | IDivK | BAndK | BOrK | BXorK => constant(c),
        SetTable | SetI | SelfCall if instruction.k() => constant(c),
        SetField => key_and_value(),
        // 5.5's `luac` goes by the widths of 5.4 here.
        NewTable => (instruction.size() as usize + (extra() << 8)).to_string(),
        SetList if instruction.k() => (c + (extra() << 8)).to_string(),
        MmBin => event(),
        MmBinI => event() + flip,
        MmBinK => format!("{} {}{flip}", event(), constant(b)),
        LoadNil => format!("{} out", b + 1),
        Call => format!("{} in {} out", values(b), values(c)),
        TailCall => format!("{} in", b as isize - 1),
        Return => format!("{} out", values(b)),
        Vararg => format!("{} out", values(c)),
        Jmp => format!("to {}", (pc + 2).wrapping_add_signed(instruction.sj() as isize)),
        ForLoop | TForLoop => format!("to {}", pc + 2 - bx),
        ForPrep => format!("exit to {}", pc + 3 + bx),
        TForPrep => format!("to {}", pc + 2 + bx),
        Closure => format!("{:p}", function.children[bx]),
        _ => return None,
    };
    Some(text.into())
}

/// The constant as Lua source, in ASCII.
impl Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => f.write_str("nil"),
            Self::Boolean(boolean) => boolean.fmt(f),
            Self::Integer(integer) => integer.fmt(f),
            Self::Float(float) => NumberText::new(Number::Float(*float)).as_bytes().escape_ascii().fmt(f),
            Self::Boxed(numeral) => numeral.fmt(f),
            Self::String(text) => {
                f.write_str("\"")?;
                for &byte in text.iter() {
                    match byte {
                        b'"' | b'\\' => write!(f, "\\{}", char::from(byte)),
                        0x07..=0x0d => write!(f, "\\{}", char::from(b"abtnvfr"[usize::from(byte - 0x07)])),
                        b' '..=b'~' => char::from(byte).fmt(f),
                        _ => write!(f, "\\{byte:03}"),
                    }?;
                }
                f.write_str("\"")
            }
        }
    }
}
