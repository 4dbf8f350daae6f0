//! RISC-V's LP64D convention. Results come in `a0` and `a1`, and in `fa0` and `fa1`.

use super::Registers;
use super::thunks::THUNK_SIZE;
use std::arch::naked_asm;

/// Stores or loads the argument registers with these numbers, at the [`Registers`] that `$base` points to.
#[rustfmt::skip]
macro_rules! registers {
    ($integer:literal, $float:literal, $base:literal, $numbers:literal) => {
        concat!(
            // Link-time optimization assembles this without the target's features.
            ".option push\n.option arch, +d\n",
            ".irp n, ", $numbers, "\n",
            $integer, " a\\n, 8 * \\n(", $base, ")\n",
            $float, " fa\\n, 64 + 8 * \\n(", $base, ")\n",
            ".endr\n.option pop",
        )
    };
}

/// Calls `function` with these registers and an even number of stack words, and stores the result registers.
#[unsafe(naked)]
pub unsafe extern "C" fn call(function: usize, registers: *mut Registers, stack: *const u64, words: usize) {
    naked_asm!(
        "addi sp, sp, -32; sd ra, 24(sp); sd s0, 16(sp); sd a1, 8(sp); addi s0, sp, 32",
        "mv t1, a0; mv t2, a1; slli a3, a3, 3; sub sp, sp, a3; beqz a3, 3f",
        "2: addi a3, a3, -8; add t3, a2, a3; ld t3, 0(t3); add t4, sp, a3; sd t3, 0(t4); bnez a3, 2b",
        "3:",
        registers!("ld", "fld", "t2", "0, 1, 2, 3, 4, 5, 6, 7"),
        "jalr t1; ld t2, -24(s0)",
        registers!("sd", "fsd", "t2", "0, 1"),
        "addi sp, s0, -32; ld ra, 24(sp); ld s0, 16(sp); addi sp, sp, 32; ret",
    )
}

/// Where every thunk jumps, with its context in `t2`.
#[unsafe(naked)]
pub unsafe extern "C" fn enter() {
    naked_asm!(
        "addi sp, sp, -{size} - 16; sd ra, {size} + 8(sp)",
        registers!("sd", "fsd", "sp", "0, 1, 2, 3, 4, 5, 6, 7"),
        "mv a0, t2; mv a1, sp; addi a2, sp, {size} + 16; call {dispatch}",
        registers!("ld", "fld", "sp", "0, 1"),
        "ld ra, {size} + 8(sp); addi sp, sp, {size} + 16; ret",
        size = const size_of::<Registers>(),
        dispatch = sym super::dispatch,
    )
}

/// `auipc t1, distance; ld t2, 0(t1); ld t1, 8(t1); jr t1`. The distance is a multiple of 4,096.
pub fn thunk(distance: u32) -> [u8; THUNK_SIZE] {
    let instructions = [distance | 0x317, 0x0003_3383, 0x0083_3303, 0x0003_0067].map(u32::to_le_bytes);
    std::array::from_fn(|index| instructions[index / 4][index % 4])
}
