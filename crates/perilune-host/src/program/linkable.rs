//! A chunk as C source or as an object file. A program that exports its symbol lets `require` find the module there.

use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, SectionKind, SymbolFlags, SymbolKind, SymbolScope};
use perilune_os::OsStrExt;
use perilune_os::platform::{OBJECT_FORMAT, ObjectFormat, PROCESSOR_NAME};
use std::ffi::OsStr;
use std::path::Path;

/// All but the first have the name of the symbol.
pub enum Form {
    Raw,
    Source(String),
    Header(String),
    Object(String),
}

fn as_path(name: &[u8]) -> &Path {
    OsStr::from_bytes(name).as_ref()
}

fn is_in_module_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-".contains(byte)
}

impl Form {
    /// What is not given comes from the names of the files.
    pub fn chosen(
        kind: Option<&[u8]>,
        output: &[u8],
        module: Option<&[u8]>,
        input: Option<&[u8]>,
    ) -> Result<Form, &'static str> {
        let extension = as_path(output).extension().unwrap_or_default().to_ascii_lowercase();
        let form = match kind.unwrap_or(extension.as_bytes()) {
            b"c" | b"cc" => Form::Source,
            b"h" => Form::Header,
            b"o" | b"obj" => Form::Object,
            other if other == b"raw" || kind.is_none() => return Ok(Form::Raw),
            _ => return Err("unknown file type"),
        };
        let stem = input.filter(|&input| input != b"-").and_then(|input| as_path(input).file_stem());
        let derived = stem.and_then(|stem| stem.as_bytes().split(|byte| !is_in_module_name(byte)).next());
        let name =
            module.or(derived).filter(|name| !name.is_empty()).ok_or("cannot derive module name, use -n name")?;
        let name =
            name.iter().all(is_in_module_name).then(|| String::from_utf8_lossy(name)).ok_or("bad module name")?;
        Ok(form(format!("luaJIT_BC_{}", name.replace(['.', '-'], "_"))))
    }

    pub fn wrap(&self, chunk: Vec<u8>) -> Vec<u8> {
        let array = |symbol: &str| {
            let row = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte},")).collect::<String>() + "\n";
            format!("const unsigned char {symbol}[] = {{\n{}}};\n", chunk.chunks(24).map(row).collect::<String>())
        };
        match self {
            Form::Raw => chunk,
            Form::Source(symbol) => {
                let export = if OBJECT_FORMAT == ObjectFormat::Pe { "__declspec(dllexport)\n" } else { "" };
                format!("#ifdef __cplusplus\nextern \"C\"\n#endif\n{export}{}", array(symbol)).into()
            }
            Form::Header(symbol) => format!("#define {symbol}_SIZE {}\nstatic {}", chunk.len(), array(symbol)).into(),
            Form::Object(symbol) => object_file(symbol, &chunk),
        }
    }
}

fn object_file(symbol: &str, chunk: &[u8]) -> Vec<u8> {
    let processor = match PROCESSOR_NAME {
        "arm64" => Architecture::Aarch64,
        "riscv64" => Architecture::Riscv64,
        _ => Architecture::X86_64,
    };
    let format = match OBJECT_FORMAT {
        ObjectFormat::Elf => BinaryFormat::Elf,
        ObjectFormat::MachO => BinaryFormat::MachO,
        ObjectFormat::Pe => BinaryFormat::Coff,
    };
    let mut file = Object::new(format, processor, Endianness::Little);
    if processor == Architecture::Riscv64 {
        // The linker refuses to mix conventions for floats, even in a file that has no code.
        let e_flags = object::elf::EF_RISCV_FLOAT_ABI_DOUBLE;
        file.flags = object::FileFlags::Elf { os_abi: 0, abi_version: 0, e_flags };
    }
    let section = file.section_id(StandardSection::ReadOnlyData);
    let value = file.append_section_data(section, chunk, 1);
    file.add_symbol(Symbol {
        name: symbol.into(),
        value,
        size: chunk.len() as u64,
        kind: SymbolKind::Data,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Section(section),
        flags: SymbolFlags::None,
    });
    match OBJECT_FORMAT {
        // Without this the linker would make the program's stack executable.
        ObjectFormat::Elf => _ = file.add_section(Vec::new(), b".note.GNU-stack".into(), SectionKind::Other),
        ObjectFormat::MachO => {}
        ObjectFormat::Pe => file.add_coff_exports(object::write::CoffExportStyle::Msvc),
    }
    file.write().expect("one section of data always fits the format")
}
