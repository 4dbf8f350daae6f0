//! What a table constructor will store, which its tables then have room and a shape for from the start.

use crate::table::{MAX_FIELDS, TablePlan};
use crate::{Proto, Result, Str, Table, Vm};
use perilune_bytecode::instruction::{Operation, Source};
use smallvec::SmallVec;

/// A key that may not exist is looked for across this many instructions.
const MAX_LAST_VALUES: usize = 32;

/// Only an altered chunk asks for more than its code could fill.
fn credible_sizes(proto: Proto, sizes: [u32; 2]) -> [usize; 2] {
    sizes.map(|size| (size as usize).min(proto.bytecode.length() * 256))
}

/// The constant keys that the constructor at `pc` stores. Bytecode does not say where a constructor ends, so this may
/// take in a few that follow it, which costs only their empty slots.
/// `room` is their number at most, and may be up to twice that.
fn constructor_keys(proto: Proto, pc: usize, table: u8, room: usize) -> SmallVec<[Str; 16]> {
    use Operation::*;
    let inside = move |operation: &Operation| match *operation {
        Set { object: Source::Register(object), .. } | SetList { table: object, .. } => object >= table,
        Load { target, source } => target > table && source != Source::Register(table),
        Get { target, .. } | GetVararg { target, .. } | GetMethod { target, .. } | NewTable { target, .. } => {
            target > table
        }
        Arithmetic { target, .. } | Unary { target, .. } | Not { target, .. } | Length { target, .. } => target > table,
        LoadNil { first, .. } | Concat { first, .. } | Vararg { first, .. } | UnpackVarargs { first, .. } => {
            first > table
        }
        Call { function: target, .. } | Closure { target, .. } | MarkToClose { variable: target } => target > table,
        Test { .. } | Fallback { .. } | Jump | Padding => true,
        _ => false,
    };
    let (mut keys, mut last) = (SmallVec::new(), pc);
    for pc in pc + 1..proto.bytecode.length() {
        // In a list of records, all those that follow look as if they were inside.
        if keys.len() == room || (keys.len() > room / 2 && pc > last + MAX_LAST_VALUES) {
            break;
        }
        match proto.bytecode.instruction(pc).operation {
            Set { object, key: key @ Source::Constant(_), .. } if object == Source::Register(table) => {
                keys.extend(proto.literal(key).as_string());
                last = pc;
            }
            operation if !inside(&operation) => break,
            _ => {}
        }
    }
    keys
}

impl Vm {
    /// The table of the constructor at `pc`. One that may never run again gets no plan.
    pub(super) fn construct_table(&mut self, proto: Proto, pc: usize, sizes: [u32; 2]) -> Result<Table> {
        if proto.code().is_some() {
            return self.plan_table(proto, pc).and_then(|plan| self.new_table_planned(&plan));
        }
        let [items, keys] = credible_sizes(proto, sizes);
        self.new_table_sized(items, keys)
    }

    /// The plan of the `NewTable` at `pc`, in a function that has been prepared.
    pub fn plan_table(&mut self, proto: Proto, pc: usize) -> Result<TablePlan> {
        let code = proto.code().expect("the function has been prepared");
        if let Some(plan) = code.table_plan(pc) {
            return Ok(plan);
        }
        let Operation::NewTable { target, items, keys } = proto.bytecode.instruction(pc).operation else {
            unreachable!("only a constructor has a plan")
        };
        let [items, keys] = credible_sizes(proto, [items, keys]);
        let shape = match keys {
            ..=MAX_FIELDS => self.shape_of_constructor(constructor_keys(proto, pc, target, keys).into_iter())?,
            _ => self.roots.dictionary_shape,
        };
        let plan = TablePlan {
            shape,
            array_size: items as u32,
            quota_bits: crate::table::quota_bits_for(keys),
            site: if shape.is_dictionary() { 0 } else { self.tables.rooms.new_site() },
        };
        code.plans[code.ops[pc].x as usize].set(Some(plan));
        self.remember(proto.object());
        Ok(plan)
    }
}
