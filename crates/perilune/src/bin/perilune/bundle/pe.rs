//! The little of Windows' PE format that bundling needs.

use super::elf::Linkage;
use object::pe::{IMAGE_SCN_CNT_INITIALIZED_DATA, IMAGE_SCN_MEM_READ, ImageNtHeaders64, ImageSectionHeader};
use object::read::pe::PeFile64;
use object::{LittleEndian as Le, U32, pod};
use perilune_os::platform::BUNDLE_SECTION;

/// Appends `archive` to a program as a section, which the system then maps with the others. Its header takes the
/// padding after theirs.
pub fn add_section(program: &mut Vec<u8>, archive: &[u8]) -> Option<()> {
    let start = PeFile64::parse(&program[..]).ok()?.dos_header().nt_headers_offset() as usize;
    let length = u32::try_from(program.len()).ok()?;
    let (headers, _) = pod::from_bytes_mut::<ImageNtHeaders64>(&mut program[start..]).ok()?;
    let (file, image) = (&mut headers.file_header, &mut headers.optional_header);
    let (count, size) = (file.number_of_sections.get(Le), u32::try_from(archive.len()).ok()?);
    let table =
        start + size_of_val(&headers.signature) + size_of_val(file) + usize::from(file.size_of_optional_header.get(Le));
    let place = table + usize::from(count) * size_of::<ImageSectionHeader>();
    let [offset, stored] = [length, size].map(|it| it.checked_next_multiple_of(image.file_alignment.get(Le)));
    let section = ImageSectionHeader {
        name: BUNDLE_SECTION,
        virtual_size: U32::new(Le, size),
        virtual_address: image.size_of_image,
        size_of_raw_data: U32::new(Le, stored?),
        pointer_to_raw_data: U32::new(Le, offset?),
        characteristics: U32::new(Le, IMAGE_SCN_CNT_INITIALIZED_DATA | IMAGE_SCN_MEM_READ),
        ..ImageSectionHeader::default()
    };
    let end =
        image.size_of_image.get(Le).checked_add(size)?.checked_next_multiple_of(image.section_alignment.get(Le))?;
    let end_of_headers = image.size_of_headers.get(Le) as usize;
    image.size_of_image.set(Le, end);
    image.check_sum.set(Le, 0);
    file.number_of_sections.set(Le, count + 1);
    let padding = program.get_mut(place..end_of_headers)?.get_mut(..size_of_val(&section))?;
    padding.iter().all(|&byte| byte == 0).then(|| padding.copy_from_slice(pod::bytes_of(&section)))?;
    program.resize(offset? as usize, 0);
    program.extend_from_slice(archive);
    program.resize(offset? as usize + stored? as usize, 0);
    Some(())
}

/// Nothing if that is not a library.
pub fn linkage(library: &[u8]) -> Option<Linkage<'_>> {
    let file = PeFile64::parse(library).ok()?;
    let exports = file.export_table().ok()?.map_or(Ok(Vec::new()), |table| table.exports()).ok()?;
    let mut needed = Vec::new();
    if let Some(imports) = file.import_table().ok()? {
        for descriptor in imports.descriptors().ok()? {
            needed.push(imports.name(descriptor.ok()?.name.get(Le)).ok()?);
        }
    }
    Some(Linkage { defined: exports.iter().filter_map(|export| export.name).collect(), needed })
}
