//! The little of ELF that bundling needs.

use object::elf::{DT_NEEDED, FileHeader64, PF_R, PT_LOAD, PT_NOTE, ProgramHeader64, SHT_DYNSYM};
use object::read::elf::{Dyn, FileHeader, ProgramHeader, Sym};
use object::{NativeEndian, U32, U64, pod};

/// Marks the segment that holds a bundle's archive. The bit is among those that ELF leaves to systems.
pub const ARCHIVE_FLAGS: u32 = PF_R | 1 << 23;
/// The largest page that Linux has on any processor that Perilune runs on.
const PAGE: u64 = 64 * 1024;
const ENDIAN: NativeEndian = NativeEndian {};

type Header = FileHeader64<NativeEndian>;

/// Appends `archive` to a program as a segment, which the system then maps with the others. So a bundle never has to
/// find or open its own file. The table of segments cannot grow, so this takes the place of a note, which only tools
/// read, and which they also find by its section.
pub fn add_segment(program: &mut Vec<u8>, archive: &[u8]) -> Option<()> {
    let header = Header::parse(&program[..]).ok()?;
    let (table, mut segments) = (header.e_phoff(ENDIAN), header.program_headers(ENDIAN, &program[..]).ok()?.to_vec());
    segments.remove(segments.iter().rposition(|segment| segment.p_type(ENDIAN) == PT_NOTE)?);
    let last = segments.iter().rposition(|segment| segment.p_type(ENDIAN) == PT_LOAD)?;
    let address = (segments[last].p_vaddr(ENDIAN) + segments[last].p_memsz(ENDIAN)).next_multiple_of(PAGE);
    let offset = (program.len() as u64).next_multiple_of(PAGE);
    let [p_offset, p_vaddr, p_filesz, p_align] =
        [offset, address, archive.len() as u64, PAGE].map(|it| U64::new(ENDIAN, it));
    let [p_type, p_flags] = [PT_LOAD, ARCHIVE_FLAGS].map(|it| U32::new(ENDIAN, it));
    let segment =
        ProgramHeader64 { p_type, p_flags, p_offset, p_vaddr, p_paddr: p_vaddr, p_filesz, p_memsz: p_filesz, p_align };
    segments.insert(last + 1, segment);
    let segments = pod::bytes_of_slice(&segments);
    program[table as usize..][..segments.len()].copy_from_slice(segments);
    program.resize(offset as usize, 0);
    program.extend_from_slice(archive);
    Some(())
}

/// What a shared library offers and asks for. Both are empty if it has no sections.
pub struct Linkage<'a> {
    pub defined: Vec<&'a [u8]>,
    pub needed: Vec<&'a [u8]>,
}

/// Nothing if that is not a library.
pub fn linkage(library: &[u8]) -> Option<Linkage<'_>> {
    let sections = Header::parse(library).ok()?.sections(ENDIAN, library).ok()?;
    let symbols = sections.symbols(ENDIAN, library, SHT_DYNSYM).ok()?;
    let defined =
        symbols.iter().filter(|it| !it.is_undefined(ENDIAN)).filter_map(|it| symbols.symbol_name(ENDIAN, it).ok());
    let entries = sections.dynamic(ENDIAN, library).ok()?.map_or(&[][..], |(entries, _)| entries);
    let needed = entries.iter().filter(|entry| entry.tag32(ENDIAN) == Some(DT_NEEDED));
    let needed = needed.filter_map(|entry| entry.string(ENDIAN, symbols.strings()).ok());
    Some(Linkage { defined: defined.collect(), needed: needed.collect() })
}
