//! Stands in for a back end on other processors, where every function is interpreted.

use super::allocate::Registers;
use super::{Allocation, Assembled, Prologue};
use crate::ir::{Graph, Node};
use crate::runtime::Reply;
use perilune_vm::Vm;

pub const MAX_CODE_SIZE: usize = 1;
pub const REGISTERS: Registers = Registers { volatile: [&[], &[]], preserved: [&[], &[]], passed: [0; 5] };

#[repr(C)]
pub struct SavedRegisters {
    pub integers: [u64; 1],
    pub floats: [u64; 1],
}

impl SavedRegisters {
    pub fn base(&self) -> usize {
        unreachable!("no code is compiled")
    }

    pub fn foreign_call(&self) -> u64 {
        unreachable!("no code is compiled")
    }

    pub fn spill_slot(&self, _: u32) -> u64 {
        unreachable!("no code is compiled")
    }
}

pub fn is_supported() -> bool {
    false
}

pub fn has_fused_multiply() -> bool {
    false
}

pub fn has_vectors() -> bool {
    false
}

pub fn folds_load(_: &Graph, _: Node, _: Node) -> bool {
    false
}

pub fn emit(_: &Graph, _: Allocation, _: Prologue, _: usize) -> Assembled {
    unreachable!("no code is compiled")
}

pub unsafe extern "C" fn enter(_: *mut Vm, _: usize, _: usize, _: usize) -> Reply {
    unreachable!("no code is compiled")
}

pub unsafe extern "C" fn reenter(_: *mut Vm, _: *const usize, _: usize, _: usize) -> Reply {
    unreachable!("no code is compiled")
}

pub unsafe extern "C" fn abandon(_: *mut Vm) -> ! {
    unreachable!("no code is compiled")
}

pub extern "C" fn interpreter_entry() {}
