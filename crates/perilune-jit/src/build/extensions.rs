//! The intrinsics among LuaJIT's extensions.

use super::{Builder, Flow};
use crate::ir::{Cond, IntOp, Node, Pair, Reason};
use crate::runtime::effects::{self, Function};
use perilune_intrinsics::Extension;
use perilune_vm::interpreter::feedback::Tags;
use perilune_vm::{Intrinsic, Tag};
use smallvec::{SmallVec, smallvec};

pub type Results = SmallVec<[Pair; 3]>;

impl Builder<'_> {
    /// The results, or nothing if the function is to be called after all.
    pub(super) fn extension(&mut self, intrinsic: Intrinsic, arguments: &[Pair]) -> Flow<Option<Results>> {
        const INTEGER: Tags = Tags::of(Tag::Integer);
        let Some(extension) = Extension::from_tag(intrinsic) else { return Ok(None) };
        let result = match (extension, arguments.len()) {
            (Extension::Bit(op), given) => {
                let Some(numbers) = self.numbers(arguments, op.operand_count(given))? else { return Ok(None) };
                self.bit_operation(op, &numbers)?
            }
            (Extension::Vector(op), _) => return self.vector_function(op, arguments),
            (Extension::TableNew, 2) => {
                let Some([elements, others]) = self.typed(arguments, [INTEGER; 2])? else { return Ok(None) };
                self.new_sized_table(elements.payload, others.payload)?
            }
            (
                Extension::TablePredicate(_) | Extension::TableCount(_) | Extension::TableClone | Extension::TableClear,
                1,
            ) => {
                let Some([table]) = self.typed(arguments, [Tag::Table.into()])? else { return Ok(None) };
                let table = self.escape(table.payload);
                return self.table_extension(extension, table).map(Some);
            }
            _ => return Ok(None),
        };
        Ok(Some(smallvec![result]))
    }

    /// The first `count` arguments, guarded to be numbers; or nothing if one has been seen to be something else.
    pub(super) fn numbers(&mut self, arguments: &[Pair], count: usize) -> Flow<Option<SmallVec<[Pair; 4]>>> {
        let likely: SmallVec<[Tags; 4]> = (0..count).map(|index| self.likely_argument(arguments, index)).collect();
        let fits = |(index, &tags): (usize, &Tags)| {
            !(tags & Tags::NUMBER).is_empty() && (index >= 2 || tags.is_within(Tags::NUMBER))
        };
        if !likely.iter().enumerate().all(fits) {
            return Ok(None);
        }
        let guarded = arguments.iter().zip(likely).map(|(&argument, tags)| self.expect(argument, tags & Tags::NUMBER));
        guarded.collect::<Flow<_>>().map(Some)
    }

    fn new_sized_table(&mut self, elements: Node, others: Node) -> Flow<Pair> {
        self.attempt(effects::NEW_SIZED_TABLE, &[Node::VM, elements, others], Reason::Intrinsic)
            .map(|table| Pair::of(Tag::Table, table))
    }

    fn table_extension(&mut self, extension: Extension, table: Node) -> Flow<Results> {
        let ask = |builder: &mut Self, address| builder.ir.compute(Function::table_query(address), &[table]);
        Ok(match extension {
            Extension::TableCount(count) => smallvec![Pair::integer(ask(self, count as usize))],
            Extension::TablePredicate(predicate) => {
                // C defines only the low byte of a `bool`.
                let answer = ask(self, predicate as usize);
                let answer = self.ir.with_constant(IntOp::And, answer, 1);
                let holds = self.ir.test(answer, Cond::Ne, 0);
                smallvec![self.ir.boolean(holds)]
            }
            Extension::TableClone => {
                let copy = self.attempt(effects::CLONE_TABLE, &[Node::VM, table], Reason::Intrinsic)?;
                smallvec![Pair::of(Tag::Table, copy)]
            }
            _ => {
                self.attempt(effects::CLEAR_TABLE, &[Node::VM, table], Reason::Intrinsic)?;
                Results::new()
            }
        })
    }
}
