//! The general call, and machine code that C can call back, on x86-64, aarch64 and RISC-V.
//!
//! libffi does this elsewhere. It is not used here because building it takes `make` and a shell.

mod plan;
mod thunks;

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "riscv64", path = "riscv64.rs")]
mod cpu;

use super::Handler;
use crate::types::{ABI, Abi, TypeId, Types};
use plan::{Piece, Plan, REGISTER_WORDS, Route, UpperHalf};
use smallvec::{SmallVec, smallvec};
use std::ffi::c_void;
use thunks::Thunk;

/// The argument registers before a call, and the result registers after it, at the places that [`plan`] names.
type Registers = [u64; REGISTER_WORDS];
/// Room for any value that travels in registers.
type Gathered = [u128; 2];

/// A signature. Its plan never moves.
pub struct Description(Box<Plan>);

/// The words of a call in progress.
#[derive(Clone, Copy)]
struct Words {
    registers: *mut Registers,
    stack: *mut u64,
}

impl Words {
    fn at(self, word: usize) -> *mut u64 {
        match word.checked_sub(REGISTER_WORDS) {
            None => self.registers.cast::<u64>().wrapping_add(word),
            Some(slot) => self.stack.wrapping_add(slot),
        }
    }

    /// # Safety
    /// The route is one of this call's, and `value` holds a value of its type.
    unsafe fn send(self, route: &Route, value: *mut c_void) {
        // SAFETY: the caller's promise.
        unsafe {
            match *route {
                Route::Address(word) => self.at(word).write(value as u64),
                Route::Stack { offset, size } => value.copy_to(self.stack.byte_add(offset).cast(), size),
                Route::Words(ref pieces) => {
                    for &Piece { word, offset, size, upper_half } in pieces {
                        let word = self.at(word);
                        value.byte_add(offset).copy_to(word.cast(), size);
                        match upper_half {
                            UpperHalf::Sign if ABI == Abi::RiscV => *word = *word as i32 as u64,
                            UpperHalf::Ones if ABI == Abi::RiscV => *word |= u64::MAX << 32,
                            _ => {}
                        }
                    }
                }
            }
        }
    }

    /// Where a value lies. One that is spread over registers is put together in `room`.
    ///
    /// # Safety
    /// The route is one of this call's, and `room` can hold a value of its type.
    unsafe fn receive(self, route: &Route, room: *mut c_void) -> *mut c_void {
        // SAFETY: the caller's promise.
        unsafe {
            match *route {
                Route::Address(word) => self.at(word).read() as *mut c_void,
                Route::Stack { offset, .. } => self.stack.byte_add(offset).cast(),
                Route::Words(ref pieces) => {
                    for piece in pieces {
                        room.byte_add(piece.offset).copy_from(self.at(piece.word).cast(), piece.size);
                    }
                    room
                }
            }
        }
    }
}

impl Description {
    /// See [`super::Interface::new`].
    pub fn new(types: &Types, result: TypeId, arguments: &[TypeId], fixed: Option<usize>) -> Result<Self, TypeId> {
        Plan::new(types, result, arguments, fixed).map(|plan| Description(Box::new(plan)))
    }

    pub(super) unsafe fn call(&self, function: usize, result: *mut c_void, arguments: &mut [*mut c_void]) {
        let plan = &*self.0;
        let (mut registers, mut stack): (Registers, SmallVec<[u64; 16]>) = ([0; _], smallvec![0; plan.stack_words]);
        let words = Words { registers: &raw mut registers, stack: stack.as_mut_ptr() };
        // SAFETY: the promise of `Interface::call`, and the words are as many as the plan says.
        unsafe {
            plan.arguments.iter().zip(arguments).for_each(|(route, value)| words.send(route, *value));
            let is_in_memory = matches!(plan.result, Route::Address(_));
            if is_in_memory {
                words.send(&plan.result, result);
            }
            cpu::call(function, words.registers, words.stack, plan.stack_words);
            if !is_in_memory {
                words.receive(&plan.result, result);
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Receiver {
    plan: *const Plan,
    handler: Handler,
    context: *mut c_void,
}

/// A C function that passes its arguments to a [`Handler`].
pub struct Trampoline {
    thunk: Thunk,
    _receiver: Box<Receiver>,
}

impl Trampoline {
    /// `None` if the system refuses memory for code.
    ///
    /// # Safety
    /// `description` and `context` live as long as the code is called.
    pub unsafe fn new(description: &Description, handler: Handler, context: *mut c_void) -> Option<Trampoline> {
        let receiver = Box::new(Receiver { plan: &raw const *description.0, handler, context });
        Some(Trampoline { thunk: Thunk::new(&raw const *receiver as usize)?, _receiver: receiver })
    }

    pub fn code(&self) -> usize {
        self.thunk.code()
    }
}

/// What [`cpu::enter`] calls. The handler may drop its trampoline, so the receiver is copied first.
unsafe extern "C" fn dispatch(receiver: *const Receiver, registers: *mut Registers, stack: *mut u64) {
    // SAFETY: the promise of `Trampoline::new`. C has passed the arguments that the plan describes.
    unsafe {
        let (Receiver { plan, handler, context }, words) = (*receiver, Words { registers, stack });
        let (plan, mut result_room) = (&*plan, Gathered::default());
        let mut rooms: SmallVec<[Gathered; 8]> = smallvec![Gathered::default(); plan.arguments.len()];
        let receive = |(route, room): (&Route, &mut Gathered)| words.receive(route, room.as_mut_ptr().cast());
        let mut arguments: SmallVec<[_; 8]> = plan.arguments.iter().zip(&mut rooms).map(receive).collect();
        let result = receive((&plan.result, &mut result_room));
        handler(result, arguments.as_mut_ptr(), context);
        words.send(&plan.result, result);
    }
}
