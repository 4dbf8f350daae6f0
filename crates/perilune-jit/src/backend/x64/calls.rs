//! Calls and returns, and the instructions that call the runtime when their fast path fails.

use super::assembler::{Alu, Flag, Label, Operand};
use super::{BASE, FLOAT_SCRATCH, IS_MICROSOFT, PASSED, RAX, RCX, RDX, RSP, VM, stubs};
use crate::backend::emitter::Emitter;
use crate::backend::moves::Source;
use crate::backend::{EXIT_BITS, Location, Prologue};
use crate::ir::{Class, Node, Op, Width};
use crate::runtime;
use perilune_vm::Tag;
use perilune_vm::heap::{CELL_SIZES, class_of};
use perilune_vm::layout::*;
use perilune_vm::object::flag;

fn code(address: *const ()) -> Operand {
    Operand::Constant(address as u64)
}

impl Emitter<'_> {
    /// Returns the labels of the failed checks, of missing arguments, and of the way back from those.
    pub fn prologue(&mut self, prologue: Prologue) -> [Label; 3] {
        let labels @ [refused, missing, filled] = [(); 3].map(|()| self.asm.label());
        if let Prologue::Function { parameters, extent } = prologue {
            self.asm.alu(Alu::Cmp, RSP, Operand::at(VM, VM_MACHINE_LIMIT));
            self.asm.jump_if(Flag::Below, refused);
            self.asm.load(Width::Word, RCX, Operand::at(VM, VM_THREAD));
            self.asm.lea(RDX, Operand::at(BASE, i32::from(extent) * VALUE_SIZE));
            self.asm.alu(Alu::Cmp, RDX, Operand::at(RCX, THREAD_LIMIT));
            self.asm.jump_if(Flag::Above, refused);
            if parameters > 0 {
                self.asm.alu_immediate(Alu::Cmp, Width::Half, Operand::Register(RAX), parameters.into());
                self.asm.jump_if(Flag::Below, missing);
            }
        }
        self.asm.bind(filled);
        if IS_MICROSOFT {
            self.probe_stack();
        }
        self.adjust(RSP, -self.frame_size);
        (self.asm.framed.size, self.asm.framed.start) = (self.frame_size as u32, self.asm.position());
        labels
    }

    /// Windows grows a stack only by touches that skip no page. What is left beyond the last leaves room for a stub's.
    fn probe_stack(&mut self) {
        const STEP: i32 = 2048;
        for step in 1..=self.frame_size / STEP {
            self.asm.wide(&[0x85], RAX, Operand::at(RSP, -step * STEP));
        }
    }

    pub fn slow_prologue(&mut self, prologue: Prologue, [refused, missing, filled]: [Label; 3]) {
        self.asm.framed.end = self.asm.position();
        let Prologue::Function { parameters, extent } = prologue else { return };
        self.asm.bind(refused);
        self.asm.load_immediate(RCX, extent.into());
        self.asm.jump_indirect(code(stubs::refused_entry as *const ()));
        self.asm.bind(missing);
        self.asm.lea(RCX, Operand::Memory { base: RAX, index: Some((RAX, 0)), offset: 0 });
        self.asm.store_immediate(
            Width::Byte,
            Operand::Memory { base: BASE, index: Some((RCX, 3)), offset: VALUE_TAG },
            0,
        );
        self.adjust(RAX, 1);
        self.asm.alu_immediate(Alu::Cmp, Width::Half, Operand::Register(RAX), parameters.into());
        self.asm.jump_if(Flag::Below, missing);
        self.asm.jump(filled);
    }

    fn adjust(&mut self, register: u8, by: i32) {
        if by != 0 {
            self.asm.alu_immediate(Alu::Add, Width::Word, Operand::Register(register), by);
        }
    }

    pub fn jump_to_exit_stub(&mut self) {
        // A jump with room for a return address leaves the processor's prediction of returns intact.
        if IS_MICROSOFT {
            // An unwinder needs a true one.
            let here = self.asm.label();
            self.asm.bind(here);
            self.asm.load_address(RCX, here);
            self.asm.raw(&[0x50 | RCX]);
            self.asm.load_immediate(RCX, self.owner as i64);
        } else {
            self.asm.alu_immediate(Alu::Sub, Width::Word, Operand::Register(RSP), 8);
        }
        self.asm.jump_indirect(Operand::Constant(stubs::exit as *const () as u64));
    }

    pub fn transfer_control(&mut self, node: Node) {
        let (args, class) = (&self.graph[node].args, self.graph[node].class);
        match self.graph[node].op {
            Op::Call { address, .. } => {
                self.preserving(node, |this| {
                    this.pass_arguments(args);
                    if IS_MICROSOFT && !runtime::is_operation(address) {
                        this.asm.load_immediate(11, address as i64);
                        this.asm.call(code(stubs::call_microsoft as *const ()));
                    } else {
                        this.asm.call(Operand::Constant(address as u64));
                    }
                    match class {
                        Class::Float => {
                            this.transfer(Location::Float(FLOAT_SCRATCH[0]), Source::Place(Location::Float(0)))
                        }
                        Class::Int => this.asm.load(Width::Word, RCX, Operand::Register(RDX)),
                        Class::None => {}
                    }
                });
                if class != Class::None {
                    self.define(node, if class == Class::Float { FLOAT_SCRATCH[0] } else { RAX });
                }
            }
            Op::CallRuntime { address, shift } => {
                self.pass_arguments(args);
                self.asm.load_immediate(RAX, address as i64);
                self.asm.call(code(stubs::call_runtime as *const ()));
                self.adjust(BASE, -shift);
                self.define(node, RAX);
            }
            Op::CallYielding { address, shift } => {
                // A call that never returns would spoil the prediction of the returns that follow.
                let back = self.asm.label();
                self.pass_arguments(args);
                self.asm.load_address(RAX, back);
                self.asm.raw(&[0x50]);
                self.asm.load_immediate(RAX, address as i64);
                self.asm.jump_indirect(code(stubs::call_yielding as *const ()));
                self.asm.bind(back);
                self.adjust(BASE, -shift);
                self.define(node, RAX);
            }
            Op::CallForeign(exit) => {
                self.pass_with(Some((11, args[0])), &args[1..]);
                self.asm.load_immediate(10, (self.owner as i64) << EXIT_BITS | i64::from(exit.0));
                self.asm.call(code(stubs::call_foreign as *const ()));
                if class != Class::None {
                    self.define(node, if class == Class::Float { 0 } else { RAX });
                }
            }
            Op::CallLua { shift } => {
                self.pass_in([RDX].into_iter().chain(PASSED), args);
                self.adjust(BASE, shift);
                match args[0] {
                    Node::UNDEFINED => self.asm.call_label(self.start),
                    _ => self.asm.call(Operand::Register(RDX)),
                }
                self.adjust(BASE, -shift);
            }
            Op::TailCall => {
                self.pass_in([RDX].into_iter().chain(PASSED), args);
                self.adjust(RSP, self.frame_size);
                match args[0] {
                    Node::UNDEFINED => self.asm.jump(self.start),
                    _ => self.asm.jump_indirect(Operand::Register(RDX)),
                }
            }
            Op::Return => {
                self.pass_in(PASSED, args);
                self.adjust(RSP, self.frame_size);
                self.asm.raw(&[0xC3]);
            }
            Op::SetBase => self.copy_to(BASE, args[0]),
            op => unreachable!("{op:?} is not an instruction"),
        }
    }

    pub fn fast_path(&mut self, node: Node) {
        let (slow, done, args) = (self.asm.label(), self.asm.label(), &self.graph[node].args);
        self.slow_paths.push((node, slow, done));
        match self.graph[node].op {
            Op::Poll(_) => {
                self.asm.alu(Alu::Cmp, RSP, Operand::at(VM, VM_MACHINE_LIMIT));
                self.asm.jump_if(Flag::Below, slow);
            }
            Op::Allocate(size) => {
                let (class, cell) = (class_of(size.into()), self.target(node));
                let run = VM_RUNS + class as i32 * RUN_SIZE;
                self.asm.load(Width::Word, cell, Operand::at(VM, run + RUN_NEXT));
                self.asm.alu(Alu::Cmp, cell, Operand::at(VM, run + RUN_END));
                self.asm.jump_if(Flag::AboveEq, slow);
                self.asm.lea(RCX, Operand::at(cell, CELL_SIZES[class].into()));
                self.asm.store(Width::Word, Operand::at(VM, run + RUN_NEXT), RCX);
                self.define(node, cell);
            }
            Op::Charge => {
                self.asm.alu_immediate(Alu::Sub, Width::Word, Operand::at(VM, VM_CREDIT), 1);
                self.asm.jump_if(Flag::Sign, slow);
            }
            _ => {
                if self.immediate(args[1]).is_none() {
                    let tag = self.in_register(args[1], RAX);
                    self.asm.alu_immediate(Alu::Cmp, Width::Half, Operand::Register(tag), Tag::String as i32);
                    self.asm.jump_if(Flag::Below, done);
                }
                let owner = self.in_register(args[0], RAX);
                self.asm.test_immediate(Width::Byte, Operand::at(owner, OBJECT_FLAGS), flag::BARRIER.into());
                self.asm.jump_if(Flag::NotEqual, slow);
            }
        }
        self.asm.bind(done);
    }

    pub fn slow_path(&mut self, node: Node) {
        let args = &self.graph[node].args;
        match self.graph[node].op {
            Op::Poll(exit) => {
                self.asm.load_immediate(RAX, exit.0.into());
                self.asm.load_immediate(RCX, self.owner as i64);
                self.asm.call(code(stubs::exit as *const ()));
            }
            Op::Allocate(size) => {
                self.preserving(node, |this| {
                    this.pass_arguments(&[Node::VM, Node::BASE]);
                    this.asm.load_immediate(RDX, size.into());
                    this.asm.load_immediate(RAX, runtime::allocate as *const () as i64);
                    this.asm.call(code(stubs::call_fallible as *const ()));
                });
                self.define(node, RAX);
            }
            Op::Charge => self.preserving(node, |this| {
                this.pass_arguments(&[Node::VM]);
                this.asm.call(code(runtime::charge as *const ()));
            }),
            _ => self.preserving(node, |this| {
                this.pass_arguments(&[Node::VM, args[0], args[2]]);
                this.asm.call(code(runtime::barrier as *const ()));
            }),
        }
    }
}
