//! What bytecode alone says of a function: its loops, and which registers are live or written.

use crate::bits::Bits;
use crate::budget::{Abandoned, Pay};
use perilune_bytecode::{Instruction, OpCode, Prototype};
use smallvec::SmallVec;
use std::ops::Range;

/// What it costs to look at an instruction.
const VISIT: usize = 4;

pub struct Analysis {
    /// By instruction: the registers from here up are dead. A variable in scope is live, since `debug` and the
    /// collector see it, and so is everything under a call.
    live_ends: Vec<u8>,
    /// Each loop from its header to its last back edge, by header. They nest.
    loops: Vec<Range<usize>>,
    pub has_closing_variables: bool,
}

/// Where a test goes when it does not skip its jump.
pub fn test_target(code: &[Instruction], pc: usize) -> usize {
    (pc + 2).wrapping_add_signed(code[pc + 1].sj() as isize)
}

/// Where control can go next. For a choice, the first is the jump.
pub fn successors(code: &[Instruction], pc: usize) -> SmallVec<[usize; 2]> {
    use OpCode::*;
    let (instruction, bx) = (code[pc], code[pc].bx() as usize);
    let targets: &[usize] = match instruction.opcode() {
        Return | Return0 | Return1 | TailCall => &[],
        Jmp => &[(pc + 1).wrapping_add_signed(instruction.sj() as isize)],
        ForLoop | TForLoop => &[pc + 1 - bx, pc + 1],
        ForPrep => &[pc + 2 + bx, pc + 1],
        TForPrep => &[pc + 1 + bx],
        opcode if opcode.is_test() => &[test_target(code, pc), pc + 2],
        opcode if (AddI..=Shr).contains(&opcode) => &[pc + 2],
        LoadKX | LFalseSkip | NewTable => &[pc + 2],
        SetList if instruction.k() => &[pc + 2],
        _ => &[pc + 1],
    };
    SmallVec::from_slice(targets)
}

/// The registers that an instruction may overwrite.
pub fn written(instruction: Instruction) -> Range<usize> {
    use OpCode::*;
    let a = usize::from(instruction.a());
    match instruction.opcode() {
        LoadNil => a..a + usize::from(instruction.b()) + 1,
        SelfCall => a..a + 2,
        Vararg if instruction.c() != 0 => a..a + usize::from(instruction.c()) - 1,
        Call | TailCall | Concat | Vararg => a..256,
        ForPrep | ForLoop => a..a + 4,
        TForCall => a + 4..256,
        TForLoop => a + 2..a + 3,
        SetUpval | SetTabUp | SetTable | SetI | SetField | MmBin | MmBinI | MmBinK | Close | Tbc | Jmp | Return
        | Return0 | Return1 | TForPrep | SetList | VarargPrep | ExtraArg => 0..0,
        opcode if opcode.is_test() && opcode != TestSet => 0..0,
        _ => a..a + 1,
    }
}

/// Whether a frame that waits at `pc` may still write a captured register before it closes the upvalue.
pub fn may_assign(code: &[Instruction], pc: usize, register: usize) -> bool {
    // An operator waits for its metamethod one instruction on, and has yet to store the result.
    let mut queue = vec![pc - usize::from(code[pc].opcode().is_fallback())];
    let mut visited = Bits::default();
    while let Some(pc) = queue.pop() {
        let closes = code[pc].opcode() == OpCode::Close && usize::from(code[pc].a()) <= register;
        if !closes && !visited.contains(pc) {
            if written(code[pc]).contains(&register) {
                return true;
            }
            visited.insert(pc);
            queue.extend(successors(code, pc));
        }
    }
    false
}

/// The registers that may have open upvalues at `goal`.
pub fn captured_at(function: &Prototype, goal: usize, pay: &impl Pay) -> Result<Vec<u8>, Abandoned> {
    if function.children.is_empty() {
        return Ok(Vec::new());
    }
    pay(function.code.len() * size_of::<Option<[u64; 4]>>())?;
    let mut open: Vec<Option<[u64; 4]>> = vec![None; function.code.len()];
    let mut queue = vec![(0, [0; 4])];
    while let Some((pc, incoming)) = queue.pop() {
        pay(VISIT)?;
        let mut set: [u64; 4] = std::array::from_fn(|word| incoming[word] | open[pc].map_or(0, |known| known[word]));
        if open[pc].replace(set) == Some(set) {
            continue;
        }
        let instruction = function.code[pc];
        if instruction.opcode() == OpCode::Closure {
            let sources = function.children[instruction.bx() as usize].upvalues.iter().filter(|source| source.in_stack);
            sources.for_each(|source| set[usize::from(source.index / 64)] |= 1 << (source.index % 64));
        } else if instruction.opcode() == OpCode::Close {
            (instruction.a()..=u8::MAX).for_each(|register| set[usize::from(register / 64)] &= !(1 << (register % 64)));
        }
        queue.extend(successors(&function.code, pc).into_iter().map(|next| (next, set)));
    }
    let set = open[goal].unwrap_or_default();
    Ok((0..=u8::MAX).filter(|register| set[usize::from(register / 64)] >> (register % 64) & 1 != 0).collect())
}

/// One past the highest register that an instruction reads.
fn read_end(function: &Prototype, pc: usize) -> usize {
    use OpCode::*;
    let instruction = function.code[pc];
    let [a, b, c] = [instruction.a(), instruction.b(), instruction.c()].map(usize::from);
    let stored = if instruction.k() { 0 } else { c + 1 };
    match instruction.opcode() {
        Call | TailCall | Return | SetList if b == 0 => function.code[pc - 1].a().into(),
        Move | GetI | GetField | Unm | BNot | Not | Len | TestSet => b + 1,
        opcode if (AddI..=ShlI).contains(&opcode) => b + 1,
        opcode if (Add..=Shr).contains(&opcode) || opcode == GetTable => b.max(c) + 1,
        SetUpval | Tbc | EqK | EqI | LtI | LeI | GtI | GeI | Test | Return1 => a + 1,
        SetTabUp => stored,
        SetTable => (a.max(b) + 1).max(stored),
        SetI | SetField => (a + 1).max(stored),
        SelfCall => (b + 1).max(stored),
        Eq | Lt | Le => a.max(b) + 1,
        Concat | Call | TailCall => a + b,
        Return => a + b - 1,
        SetList => a + b + 1,
        ForPrep | ForLoop => a + 3,
        TForPrep | TForCall => a + 4,
        TForLoop => a + 5,
        VarargPrep => function.param_count.into(),
        Closure => {
            let captures =
                function.children[instruction.bx() as usize].upvalues.iter().filter(|source| source.in_stack);
            captures
                .map(|source| usize::from(source.index))
                .filter(|&index| index != a)
                .max()
                .map_or(0, |index| index + 1)
        }
        _ => 0,
    }
}

fn find_live_ends(function: &Prototype, pay: &impl Pay) -> Result<Vec<u8>, Abandoned> {
    let code = &function.code;
    pay(code.len() * size_of::<i32>())?;
    let mut changes = vec![0i32; code.len() + 1];
    for local in &function.locals {
        changes[local.start_pc as usize] += 1;
        changes[local.end_pc as usize] -= 1;
    }
    let in_scope = changes.into_iter().scan(0, |count, change| {
        *count += change;
        Some(*count as usize)
    });
    let needed = (0..code.len()).zip(in_scope).map(|(pc, named)| named.max(read_end(function, pc)).min(255) as u8);
    let mut ends: Vec<u8> = needed.collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for pc in (0..code.len()).rev().filter(|&pc| code[pc].opcode() != OpCode::ExtraArg) {
            pay(VISIT)?;
            for (index, next) in successors(code, pc).into_iter().enumerate() {
                let (after, written) = (usize::from(ends[next]), written(code[pc]));
                let is_certain = code[pc].opcode() != OpCode::TestSet || index == 0;
                let before =
                    if is_certain && after > written.start && after <= written.end { written.start } else { after };
                changed |= before > ends[pc].into();
                ends[pc] = ends[pc].max(before as u8);
            }
        }
    }
    Ok(ends)
}

fn find_loops(code: &[Instruction]) -> Vec<Range<usize>> {
    let is_jump = |&pc: &usize| matches!(code[pc].opcode(), OpCode::Jmp | OpCode::ForLoop | OpCode::TForLoop);
    let back_edges = (0..code.len()).filter(is_jump).map(|pc| successors(code, pc)[0]..pc + 1);
    let mut loops: Vec<Range<usize>> = back_edges.filter(|range| range.start < range.end).collect();
    loops.sort_by_key(|range| (range.start, usize::MAX - range.end));
    loops.dedup_by_key(|range| range.start);
    // Loops made with `goto` can overlap. The earlier one is stretched to hold the later.
    let mut outermost: Vec<Range<usize>> = Vec::new();
    for range in loops.iter_mut().rev() {
        while let Some(inner) = outermost.pop_if(|inner| inner.start < range.end) {
            range.end = range.end.max(inner.end);
        }
        outermost.push(range.clone());
    }
    loops
}

impl Analysis {
    pub fn of(function: &Prototype, pay: &impl Pay) -> Result<Analysis, Abandoned> {
        Ok(Analysis {
            live_ends: find_live_ends(function, pay)?,
            loops: find_loops(&function.code),
            has_closing_variables: function.code.iter().any(|instruction| instruction.opcode() == OpCode::Tbc),
        })
    }

    pub fn live_end(&self, pc: usize) -> usize {
        self.live_ends[pc].into()
    }

    /// The loop whose header is at `pc`.
    pub fn loop_at(&self, pc: usize) -> Option<Range<usize>> {
        self.loops.binary_search_by_key(&pc, |range| range.start).ok().map(|index| self.loops[index].clone())
    }

    pub fn loops(&self) -> &[Range<usize>] {
        &self.loops
    }
}
