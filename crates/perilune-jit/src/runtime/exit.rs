//! Leaving compiled code at a guard or a poll: the snapshot is written to the Lua stack, and the interpreter goes on.

use super::transfer::{Reply, finish_frame, is_undisturbed, take_outcome, unwind};
use crate::Engine;
use crate::backend::{EXIT_BITS, SavedRegisters};
use crate::code::Exits;
use crate::ir::{ClosureOrigin, Node, Pair, Reason, Snapshot};
use perilune_bytecode::instruction::Operation;
use perilune_os::for_compiled_code;
use perilune_vm::call::{LinkKind, Step};
use perilune_vm::stack::Slot;
use perilune_vm::tier::CodeId;
use perilune_vm::{Result, Table, Tag, Value, Vm};
use smallvec::SmallVec;

struct Rebuilder<'a> {
    exits: &'a Exits,
    saved: &'a SavedRegisters,
    tables: SmallVec<[(Node, Value); 4]>,
}

impl Rebuilder<'_> {
    fn bits(&self, node: Node) -> u64 {
        let table = || self.tables.iter().find(|table| table.0 == node).map(|table| table.1.payload());
        self.exits.read(node, self.saved).or_else(table).unwrap_or(0)
    }

    fn value(&self, pair: Pair) -> Value {
        // SAFETY: compiled code keeps each payload in step with its tag, and every object that it holds is alive.
        unsafe { Value::from_parts(Tag::ALL[self.bits(pair.tag) as usize], self.bits(pair.payload)) }
    }

    fn build_tables(&mut self, vm: &mut Vm, snapshot: &Snapshot, first: Slot) -> Result<()> {
        for (name, planned) in &snapshot.tables {
            let object = match (planned.userdata, planned.closure) {
                (_, Some(ClosureOrigin { index, base, .. })) => {
                    let parent = self.value(planned.fields[0]).as_closure().expect("a closure makes a closure");
                    vm.new_child_closure(parent, first + usize::from(base), index as usize)?.into()
                }
                (Some(layout), _) => {
                    let words = planned.fields.iter().map(|word| self.bits(word.payload));
                    // SAFETY: these are the words that compiled code would have stored in it.
                    unsafe { vm.new_userdata_laid_out(layout, words) }?.into()
                }
                _ => vm.new_table_laid_out(&planned.layout)?.into(),
            };
            self.tables.push((*name, object));
        }
        for ((_, planned), (_, object)) in snapshot.tables.iter().zip(&self.tables) {
            let Some(table) = object.as_table() else { continue };
            // SAFETY: a virtual table's metatable is zero or the address of a live table.
            let metatable = Some(self.bits(planned.metatable) as usize)
                .filter(|&at| at != 0)
                .map(|at| unsafe { Table::from_address(at) });
            let values = |pairs: &[Pair]| pairs.iter().map(|&pair| self.value(pair)).collect::<SmallVec<[Value; 8]>>();
            table.fill_new(metatable, &values(&planned.fields), &values(&planned.elements));
        }
        Ok(())
    }

    /// `first` is the slot of the compiled frame's function.
    fn restore(&mut self, vm: &mut Vm, snapshot: &Snapshot, first: Slot) -> Result<()> {
        let thread = vm.thread();
        thread.set_frame(first + 1, 0);
        vm.count_instructions(snapshot.uncounted);
        self.build_tables(vm, snapshot, first)?;
        for entry in &snapshot.slots {
            let slot = first + usize::from(entry.slot);
            slot.set(self.value(entry.value));
            entry.link.inspect(|&link| slot.link_frame(link));
        }
        thread.set_frame(first + usize::from(snapshot.base), snapshot.pc);
        thread.set_top(first + usize::from(snapshot.top.0) + self.bits(snapshot.top.1) as usize);
        Ok(())
    }
}

for_compiled_code!(
    /// Returns zero if the code may go on after a poll. Otherwise returns the size of its machine frame, which the stub
    /// pops before it calls [`continue_after_exit`].
    pub fn take_exit(vm: &mut Vm, saved: &SavedRegisters, number: usize, owner: u64) -> usize {
        let engine = Engine::of(vm).expect("only a JIT makes compiled code");
        let (code, epoch) = (engine.code(CodeId(owner)), vm.epoch());
        let (exit, snapshot) = code.exits.get(number);
        if exit.reason == Reason::Refuted {
            super::report_false_claim(&code, number);
        }
        // SAFETY: compiled code keeps its base register on its frame.
        let first = unsafe { Slot::from_address(saved.base()) } - 1;
        let original =
            if first.link().kind() == LinkKind::Vararg { first - first.link().distance() - 1 } else { first };
        let floor = vm.thread().index_of(original);
        let mut outcome = Rebuilder { exits: &code.exits, saved, tables: SmallVec::new() }.restore(vm, snapshot, first);
        if outcome.is_ok() && exit.reason == Reason::Interrupt {
            match vm.poll_without_lua() {
                Ok(true) if is_undisturbed(vm, epoch) => return 0,
                polled => outcome = polled.and_then(|_| vm.poll()),
            }
        } else if exit.reason.is_failure() {
            engine.guard_failed(vm, &code, snapshot, exit.reason);
        } else if exit.reason == Reason::Outgrown {
            engine.outgrown(vm, &code);
        } else if exit.reason == Reason::Hook {
            vm.count_runs_out();
        } else {
            engine.journal.left(code.memory.start);
        }
        vm.shared_with_jit().exit_floor = (vm.epoch() == epoch).then_some(floor);
        unwind(vm, outcome.map(|()| Step::Run));
        code.frame_size as usize
    }
);

/// Takes the exit of the call to C whose stub has left `saved`, and pushes the frame that the interpreter would have.
pub fn take_over_direct_call(vm: &mut Vm, engine: &Engine, saved: &SavedRegisters) -> Result<()> {
    let code = engine.code(CodeId(saved.foreign_call() >> EXIT_BITS));
    let (exit, snapshot) = code.exits.get(saved.foreign_call() as usize % (1 << EXIT_BITS));
    // SAFETY: compiled code keeps its base register on its frame.
    let first = unsafe { Slot::from_address(saved.base()) } - 1;
    Rebuilder { exits: &code.exits, saved, tables: SmallVec::new() }.restore(vm, snapshot, first)?;
    engine.guard_failed(vm, &code, snapshot, exit.reason);
    let function = match snapshot.proto.bytecode.instruction(snapshot.pc as usize).operation {
        Operation::Call { function, .. } => function,
        Operation::TailCall { function, .. } => {
            vm.close_upvalues(vm.thread().base());
            function
        }
        _ => unreachable!("only a call instruction calls C with an exit"),
    };
    vm.push_frame(vm.thread().base() + usize::from(function), LinkKind::Compiled)
}

for_compiled_code!(
    /// A C function that has called back returns, with its result in one of the two.
    pub fn finish_direct_call(vm: &mut Vm, word: u64, float: f64) -> Reply {
        let outcome = vm.finish_direct_call(word, float);
        unwind(vm, outcome)
    }

    pub fn continue_after_exit(vm: &mut Vm, caller: usize) -> Reply {
        let outcome = take_outcome(vm);
        match vm.shared_with_jit().exit_floor {
            Some(floor) => finish_frame(vm, vm.epoch(), floor, outcome, caller),
            None => unwind(vm, outcome),
        }
    }
);
