//! Cell sizes: steps of 16 bytes up to 256, then eight steps to each doubling, so a cell wastes at most an eighth.

/// The largest cell that lives in a block.
pub const MAX_SMALL: usize = 2048;
pub const CLASS_COUNT: usize = 39;

pub const CELL_SIZES: [u16; CLASS_COUNT] = {
    let mut sizes = [0; CLASS_COUNT];
    let (mut class, mut size) = (0, 32u16);
    while class < CLASS_COUNT {
        sizes[class] = size;
        size += if size < 256 { 16 } else { 1 << (size.ilog2() - 3) };
        class += 1;
    }
    assert!(sizes[CLASS_COUNT - 1] as usize == MAX_SMALL);
    sizes
};

const CLASS_BY_GRANULES: [u8; MAX_SMALL / 16 + 1] = {
    let mut classes = [0; MAX_SMALL / 16 + 1];
    let (mut granules, mut class) = (0, 0);
    while granules < classes.len() {
        if granules * 16 > CELL_SIZES[class] as usize {
            class += 1;
        }
        classes[granules] = class as u8;
        granules += 1;
    }
    classes
};

/// The class of the smallest cell that holds `size` bytes, which is at most [`MAX_SMALL`].
#[inline]
pub fn class_of(size: usize) -> usize {
    let class = usize::from(CLASS_BY_GRANULES[size.div_ceil(16)]);
    // SAFETY: the table above holds only indices into `CELL_SIZES`.
    unsafe { std::hint::assert_unchecked(class < CLASS_COUNT) };
    class
}
