//! Giving a main chunk a last call, at which its locals are still in scope. A hook could do that too, but would keep
//! the whole program from being compiled.

use super::{OpCode, Word, verify};
use crate::dialect::Dialect;
use crate::instruction::Operation;
use crate::{LineTableBuilder, LocalInfo, Prototype, UpvalueInfo};

/// A function like `chunk` that has one more upvalue, and calls that wherever it is about to return. It gives no
/// results and makes no tail calls. Every instruction keeps its position. Nothing if there is no room for all that.
pub fn with_epilogue(chunk: &Prototype, dialect: &Dialect) -> Option<Prototype> {
    let (mut changed, upvalue) = (chunk.clone(), u8::try_from(chunk.upvalues.len()).ok()?);
    let name = (!chunk.lines.is_empty()).then(|| b"(epilogue)"[..].into());
    changed.upvalues.push(UpvalueInfo { name, in_stack: false, index: 0, kind: 0 });
    let mut lines = LineTableBuilder::new(chunk.line_defined);
    chunk.instruction_lines().for_each(|line| lines.push(line));
    for pc in 0..chunk.length() {
        let operation = chunk.instruction(pc).operation;
        let Operation::Return { closes, .. } = operation else { continue };
        if operation.takes_open_list() {
            drop_results(changed.code.get_mut(pc.checked_sub(1)?)?);
        }
        let (start, locals) = (changed.length(), || chunk.locals_at(pc));
        let free = if chunk.lines.is_empty() { chunk.max_stack } else { u8::try_from(locals().count()).ok()? };
        let parameters = if chunk.sets_varargs_aside() { chunk.param_count.checked_add(1)? } else { 0 };
        let epilogue = [
            Word::abc(OpCode::GetUpval, free, upvalue, 0),
            Word::abc(OpCode::Call, free, 1, 1),
            Word::abck(OpCode::Return, free, 1, parameters, closes),
        ];
        changed.code[pc] = Word::jump((start - pc - 1) as i64)?;
        changed.code.extend(epilogue);
        changed.max_stack = changed.max_stack.max(free.checked_add(1)?);
        let (start_pc, end_pc) = (start as u32, changed.length() as u32);
        changed.locals.extend(locals().map(|local| LocalInfo { name: local.name.clone(), start_pc, end_pc }));
        if let Some(line) = chunk.line_at(pc) {
            epilogue.iter().for_each(|_| lines.push(line));
        }
    }
    changed.lines = lines.finish();
    verify(&changed, dialect).ok().map(|()| changed)
}

/// `producer` is a call or a `...` that leaves an open list.
fn drop_results(producer: &mut Word) {
    if producer.opcode() == OpCode::TailCall {
        producer.set_opcode(OpCode::Call);
        producer.set_k(false);
    }
    producer.set_c(1);
}
