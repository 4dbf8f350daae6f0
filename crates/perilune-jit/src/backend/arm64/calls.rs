//! Calls and returns, and the instructions that call the runtime when their fast path fails.

use super::assembler::{Access, Binary, Flag, Label, Memory};
use super::{BASE, FLOAT_SCRATCH, LINK, PASSED, SP, VM, X14, X15, X16, ZERO, stubs};
use crate::backend::emitter::Emitter;
use crate::backend::moves::Source;
use crate::backend::{EXIT_BITS, Location, Prologue};
use crate::ir::{Class, Node, Op, Width};
use crate::runtime;
use perilune_vm::Tag;
use perilune_vm::heap::{CELL_SIZES, class_of};
use perilune_vm::layout::*;
use perilune_vm::object::flag;

/// Holds the address of a Lua function's code for a call.
const ENTRY: u8 = 10;

impl Emitter<'_> {
    fn call(&mut self, function: *const ()) {
        self.asm.load_immediate(X16, function as i64);
        self.asm.call(X16);
    }

    fn jump_to(&mut self, function: *const ()) {
        self.asm.load_immediate(X16, function as i64);
        self.asm.jump_indirect(X16);
    }

    pub fn jump_to_exit_stub(&mut self) {
        self.jump_to(stubs::exit as *const ());
    }

    /// An interrupt is signalled by raising the limit, so this sees both.
    fn check_machine_stack(&mut self, failed: Label) {
        self.asm.load(X15, VM, VM_MACHINE_LIMIT);
        self.asm.binary(Binary::SubFromStackSettingFlags, ZERO, SP, X15);
        self.asm.jump_if(Flag::Below, failed);
    }

    fn check_argument_count(&mut self, parameters: u8, missing: Label) {
        self.asm.binary_immediate(Binary::SubSettingFlags, ZERO, X14, parameters.into());
        self.asm.jump_if(Flag::Below, missing);
    }

    /// Returns the labels of the failed checks, of missing arguments, and of the way back from those.
    pub fn prologue(&mut self, prologue: Prologue) -> [Label; 3] {
        let labels @ [refused, missing, filled] = [(); 3].map(|()| self.asm.label());
        if let Prologue::Function { parameters, extent } = prologue {
            self.check_machine_stack(refused);
            self.asm.load(X15, VM, VM_THREAD);
            self.asm.load(X15, X15, THREAD_LIMIT);
            self.asm.binary_immediate(Binary::Add, X16, BASE, i64::from(extent) * i64::from(VALUE_SIZE));
            self.asm.binary(Binary::SubSettingFlags, ZERO, X16, X15);
            self.asm.jump_if(Flag::Above, refused);
            if parameters > 0 {
                self.check_argument_count(parameters, missing);
            }
        }
        self.asm.bind(filled);
        self.asm.adjust(SP, -self.frame_size);
        self.asm.store(LINK, SP, self.frame_size - 8);
        labels
    }

    pub fn slow_prologue(&mut self, prologue: Prologue, [refused, missing, filled]: [Label; 3]) {
        let Prologue::Function { parameters, extent } = prologue else { return };
        self.asm.bind(refused);
        self.asm.load_immediate(X15, extent.into());
        self.jump_to(stubs::refused_entry as *const ());
        self.asm.bind(missing);
        self.asm.add_shifted(X15, BASE, X14, VALUE_SIZE.ilog2() as u8);
        self.asm.access(Access::Store, Width::Byte, ZERO, Memory::At(X15, VALUE_TAG));
        self.asm.adjust(X14, 1);
        self.check_argument_count(parameters, missing);
        self.asm.jump(filled);
    }

    fn pop_frame(&mut self) {
        self.asm.load(LINK, SP, self.frame_size - 8);
        self.asm.adjust(SP, self.frame_size);
    }

    pub fn transfer_control(&mut self, node: Node) {
        let (args, class) = (&self.graph[node].args, self.graph[node].class);
        match self.graph[node].op {
            Op::Call { address, .. } => {
                self.preserving(node, |this| {
                    this.pass_arguments(args);
                    this.call(address as *const ());
                    match class {
                        Class::Float => {
                            this.transfer(Location::Float(FLOAT_SCRATCH[0]), Source::Place(Location::Float(0)))
                        }
                        // A result of two words comes in `x0` and `x1`.
                        Class::Int => {
                            this.asm.copy(X14, 0);
                            this.asm.copy(X15, 1);
                        }
                        Class::None => {}
                    }
                });
                if class != Class::None {
                    self.define(node, if class == Class::Float { FLOAT_SCRATCH[0] } else { X14 });
                }
            }
            Op::CallRuntime { address, shift } => {
                self.pass_arguments(args);
                self.asm.load_immediate(X14, address as i64);
                self.call(stubs::call_runtime as *const ());
                self.asm.adjust(BASE, -shift);
                self.define(node, X14);
            }
            Op::CallYielding { address, shift } => {
                // A call that never returns would spoil the prediction of the returns that follow.
                let back = self.asm.label();
                self.pass_arguments(args);
                self.asm.load_address(LINK, back);
                self.asm.load_immediate(X14, address as i64);
                self.jump_to(stubs::call_runtime as *const ());
                self.asm.bind(back);
                self.asm.adjust(BASE, -shift);
                self.define(node, X14);
            }
            Op::CallForeign(exit) => {
                self.pass_with(Some((9, args[0])), &args[1..]);
                self.asm.load_immediate(10, (self.owner as i64) << EXIT_BITS | i64::from(exit.0));
                self.call(stubs::call_foreign as *const ());
                if class != Class::None {
                    self.define(node, 0);
                }
            }
            Op::CallLua { shift } => {
                self.pass_in([ENTRY].into_iter().chain(PASSED), args);
                self.asm.adjust(BASE, shift);
                match args[0] {
                    Node::UNDEFINED => self.asm.call_label(self.start),
                    _ => self.asm.call(ENTRY),
                }
                self.asm.adjust(BASE, -shift);
            }
            Op::TailCall => {
                self.pass_in([ENTRY].into_iter().chain(PASSED), args);
                self.pop_frame();
                match args[0] {
                    Node::UNDEFINED => self.asm.jump(self.start),
                    _ => self.asm.jump_indirect(ENTRY),
                }
            }
            Op::Return => {
                self.pass_in(PASSED, args);
                self.pop_frame();
                self.asm.return_through(LINK);
            }
            Op::SetBase => self.copy_to(BASE, args[0]),
            op => unreachable!("{op:?} is not an instruction"),
        }
    }

    pub fn fast_path(&mut self, node: Node) {
        let (slow, done, args) = (self.asm.label(), self.asm.label(), &self.graph[node].args);
        self.slow_paths.push((node, slow, done));
        match self.graph[node].op {
            Op::Poll(_) => self.check_machine_stack(slow),
            Op::Allocate(size) => {
                let (class, cell) = (class_of(size.into()), self.target(node));
                let run = VM_RUNS + class as i32 * RUN_SIZE;
                self.asm.load(cell, VM, run + RUN_NEXT);
                self.asm.load(X15, VM, run + RUN_END);
                self.asm.binary(Binary::SubSettingFlags, ZERO, cell, X15);
                self.asm.jump_if(Flag::AboveEq, slow);
                self.asm.binary_immediate(Binary::Add, X15, cell, CELL_SIZES[class].into());
                self.asm.store(X15, VM, run + RUN_NEXT);
                self.define(node, cell);
            }
            Op::Charge => {
                self.asm.load(X14, VM, VM_CREDIT);
                self.asm.binary_immediate(Binary::SubSettingFlags, X14, X14, 1);
                self.asm.store(X14, VM, VM_CREDIT);
                self.asm.jump_if(Flag::Negative, slow);
            }
            Op::Barrier => {
                if self.graph.as_int(args[1]).is_none() {
                    let tag = self.in_register(args[1], X14);
                    self.asm.binary_immediate(Binary::SubSettingFlags, ZERO, tag, Tag::String as i64);
                    self.asm.jump_if(Flag::Below, done);
                }
                let owner = self.in_register(args[0], X14);
                self.asm.access(Access::Load, Width::Byte, X14, Memory::At(owner, OBJECT_FLAGS));
                self.asm.binary_immediate(Binary::AndSettingFlags, ZERO, X14, flag::BARRIER.into());
                self.asm.jump_if(Flag::NotEqual, slow);
            }
            op => unreachable!("{op:?} has no fast path"),
        }
        self.asm.bind(done);
    }

    pub fn slow_path(&mut self, node: Node) {
        let args = &self.graph[node].args;
        match self.graph[node].op {
            Op::Poll(exit) => {
                self.asm.load_immediate(X14, exit.0.into());
                self.asm.load_immediate(X15, self.owner as i64);
                self.call(stubs::exit as *const ());
            }
            Op::Allocate(size) => {
                self.preserving(node, |this| {
                    this.pass_arguments(&[Node::VM, Node::BASE]);
                    this.asm.load_immediate(2, size.into());
                    this.asm.load_immediate(X14, runtime::allocate as *const () as i64);
                    this.call(stubs::call_fallible as *const ());
                });
                self.define(node, X14);
            }
            Op::Charge => self.preserving(node, |this| {
                this.pass_arguments(&[Node::VM]);
                this.call(runtime::charge as *const ());
            }),
            Op::Barrier => self.preserving(node, |this| {
                this.pass_arguments(&[Node::VM, args[0], args[2]]);
                this.call(runtime::barrier as *const ());
            }),
            op => unreachable!("{op:?} has no slow path"),
        }
    }
}
