//! What bytecode alone says of a function: its loops, and which registers are live or written.

use crate::bits::Bits;
use crate::budget::{Abandoned, Pay};
use perilune_bytecode::Prototype;
use perilune_bytecode::instruction::{Arity, Condition, Instruction, Operation, Register, Source};
use std::cell::OnceCell;
use std::ops::Range;

/// What it costs to look at an instruction.
const VISIT: usize = 4;

pub struct Analysis {
    /// By instruction: the registers from here up are dead. A variable in scope is live, since `debug` and the
    /// collector see it, and so is everything under a call.
    live_ends: Vec<u8>,
    /// Each loop from its header to its last back edge, by header. They nest.
    loops: Vec<Range<usize>>,
    /// Worked out when a loop is first compiled by itself.
    open_at_headers: OnceCell<Vec<[u64; 4]>>,
    pub has_closing_variables: bool,
}

/// The registers that an operation may overwrite.
#[inline]
pub fn written(operation: &Operation) -> Range<usize> {
    use Operation::*;
    let run = |first: Register, count: usize| usize::from(first)..usize::from(first) + count;
    let from = |first: Register| usize::from(first)..256;
    match *operation {
        Load { target, .. }
        | Get { target, .. }
        | NewTable { target, .. }
        | Arithmetic { target, .. }
        | Unary { target, .. }
        | Not { target, .. }
        | Length { target, .. }
        | Closure { target, .. }
        | GetVararg { target, .. }
        | SetVarargsAside { blank: Some(target) }
        | Test { condition: Condition::Truth { copy: Some(target), .. }, .. } => run(target, 1),
        LoadNil { first, last } => first.into()..usize::from(last) + 1,
        GetMethod { target, .. } => run(target, 2),
        Vararg { first, count: Arity::Fixed(count) } | UnpackVarargs { first, count: Arity::Fixed(count), .. } => {
            run(first, count.into())
        }
        Call { function, .. } | TailCall { function, .. } => from(function),
        Concat { first, .. } | Vararg { first, .. } | UnpackVarargs { first, .. } => from(first),
        GatherVarargs { target } => from(target),
        StartNumericLoop { registers, .. } | AdvanceNumericLoop { registers, .. } => {
            registers.first().into()..usize::from(registers.variable) + 1
        }
        CallIterator { registers, .. } => from(registers.variables),
        StartGenericLoop { registers } if registers.is_compact() => run(registers.closing, 2),
        TestGenericLoop { registers, .. } if !registers.is_compact() => run(registers.control, 1),
        SetUpvalue { .. } | Set { .. } | SetList { .. } | Fallback { .. } | Close { .. } | MarkToClose { .. } => 0..0,
        Jump | Test { .. } | Return { .. } | StartGenericLoop { .. } | TestGenericLoop { .. } => 0..0,
        SetVarargsAside { blank: None } | CheckUndefined { .. } | Padding => 0..0,
    }
}

/// Whether a frame that waits at `pc` may still write a captured register before it closes the upvalue.
pub fn may_assign(function: &Prototype, pc: usize, register: usize) -> bool {
    let mut queue = match function.instruction(pc).operation {
        // The operator has yet to store what its metamethod gives.
        Operation::Fallback { arithmetic, .. } => vec![arithmetic],
        _ => vec![pc],
    };
    let mut visited = Bits::default();
    while let Some(pc) = queue.pop() {
        let instruction = function.instruction(pc);
        let closes = matches!(instruction.operation, Operation::Close { level } if usize::from(level) <= register);
        if !closes && !visited.contains(pc) {
            if written(&instruction.operation).contains(&register) {
                return true;
            }
            visited.insert(pc);
            queue.extend(instruction.successors());
        }
    }
    false
}

/// The registers that a closure of `child` captures.
pub fn captures(function: &Prototype, child: u32) -> impl Iterator<Item = Register> {
    function.children[child as usize].upvalues.iter().filter(|source| source.in_stack).map(|source| source.index)
}

/// For each loop, the registers that may have open upvalues at its header.
fn open_at_headers(function: &Prototype, loops: &[Range<usize>], pay: &impl Pay) -> Result<Vec<[u64; 4]>, Abandoned> {
    if function.children.is_empty() {
        return Ok(vec![[0; 4]; loops.len()]);
    }
    pay(function.length() * size_of::<Option<[u64; 4]>>())?;
    let mut open: Vec<Option<[u64; 4]>> = vec![None; function.length()];
    let mut queue = vec![(0, [0; 4])];
    while let Some((pc, incoming)) = queue.pop() {
        pay(VISIT)?;
        let mut set: [u64; 4] = std::array::from_fn(|word| incoming[word] | open[pc].map_or(0, |known| known[word]));
        if open[pc].replace(set) == Some(set) {
            continue;
        }
        let instruction = function.instruction(pc);
        match instruction.operation {
            Operation::Closure { child, .. } => {
                captures(function, child).for_each(|register| set[usize::from(register / 64)] |= 1 << (register % 64))
            }
            Operation::Close { level } => {
                (level..=u8::MAX).for_each(|register| set[usize::from(register / 64)] &= !(1 << (register % 64)))
            }
            _ => {}
        }
        queue.extend(instruction.successors().map(|next| (next, set)));
    }
    Ok(loops.iter().map(|body| open[body.start].unwrap_or_default()).collect())
}

/// One past the highest register that the operation at `pc` reads.
fn read_end(function: &Prototype, pc: usize, operation: &Operation) -> usize {
    use Operation::*;
    let past = |register: Register| usize::from(register) + 1;
    let end = |source| if let Source::Register(register) = source { past(register) } else { 0 };
    // The instruction before has just written the part of a list that is open.
    let list_end = |first: usize, count| match count {
        Arity::Fixed(count) => first + usize::from(count),
        Arity::Open => written(&function.instruction(pc - 1).operation).start,
    };
    match *operation {
        Load { source, .. } => end(source),
        SetUpvalue { value: operand, .. }
        | Unary { operand, .. }
        | Not { operand, .. }
        | Length { operand, .. }
        | MarkToClose { variable: operand }
        | GetVararg { key: operand, .. }
        | UnpackVarargs { table: operand, .. }
        | CheckUndefined { value: operand, .. }
        | Test { condition: Condition::Truth { value: operand, .. }, .. } => past(operand),
        Get { object, key, .. } => end(object).max(end(key)),
        GetMethod { object, key, .. } => past(object).max(end(key)),
        Set { object, key, value } => end(object).max(end(key)).max(end(value)),
        SetList { table, count, .. } => list_end(past(table), count),
        Arithmetic { operator, .. } => past(operator.first).max(end(operator.second)),
        Test { condition: Condition::Order(operator), .. } => past(operator.first).max(end(operator.second)),
        Test { condition: Condition::Equal { left, right }, .. } => past(left).max(end(right)),
        Concat { first, count } => usize::from(first) + usize::from(count),
        Call { function, arguments, .. } | TailCall { function, arguments, .. } => list_end(past(function), arguments),
        Return { count: Arity::Fixed(0), closes: false, .. } => 0,
        Return { first, count, .. } => list_end(first.into(), count),
        StartNumericLoop { operands: [start, limit, step], .. } => past(start.max(limit).max(step)),
        AdvanceNumericLoop { registers, .. } => past(registers.index.max(registers.step)),
        StartGenericLoop { registers } | CallIterator { registers, .. } => {
            past(registers.control.max(registers.closing))
        }
        TestGenericLoop { registers, .. } => past(registers.variables),
        SetVarargsAside { .. } | GatherVarargs { .. } => function.param_count.into(),
        Closure { target, child } => {
            captures(function, child).filter(|&register| register != target).max().map_or(0, past)
        }
        LoadNil { .. } | NewTable { .. } | Fallback { .. } | Close { .. } | Jump | Vararg { .. } | Padding => 0,
    }
}

/// A way from one instruction to another, and the registers that are sure to be overwritten on it.
struct Transfer {
    from: u32,
    to: u32,
    written: Range<u16>,
}

impl Transfer {
    fn list(pc: usize, instruction: &Instruction, transfers: &mut Vec<Transfer>) {
        let (operation, registers) = (&instruction.operation, written(&instruction.operation));
        let mut written = registers.start as u16..registers.end as u16;
        for to in instruction.successors().filter(|_| !matches!(operation, Operation::Padding)) {
            transfers.push(Transfer { from: pc as u32, to: to as u32, written: written.clone() });
            // A test copies its value only when it branches.
            if matches!(operation, Operation::Test { .. }) {
                written = 0..0;
            }
        }
    }
}

/// For each instruction in turn, how many variables are in scope.
fn count_variables(function: &Prototype) -> impl Iterator<Item = usize> {
    let mut changes = vec![0i32; function.length() + 1];
    for local in &function.locals {
        changes[local.start_pc as usize] += 1;
        changes[local.end_pc as usize] -= 1;
    }
    changes.into_iter().take(function.length()).scan(0, |count, change| {
        *count += change;
        Some(*count as usize)
    })
}

/// Raises what each instruction needs itself to what those after it need.
fn propagate_live_ends(ends: &mut [u8], transfers: &[Transfer], pay: &impl Pay) -> Result<(), Abandoned> {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        pay(VISIT * ends.len())?;
        for Transfer { from, to, written } in transfers.iter().rev() {
            let (after, end) = (u16::from(ends[*to as usize]), &mut ends[*from as usize]);
            let before = if after > written.start && after <= written.end { written.start } else { after } as u8;
            changed |= before > *end;
            *end = before.max(*end);
        }
    }
    Ok(())
}

/// `loops` has a range for each back edge.
fn nest(mut loops: Vec<Range<usize>>) -> Vec<Range<usize>> {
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
        pay(function.length() * (size_of::<i32>() + size_of::<Transfer>()))?;
        let (mut live_ends, mut transfers) =
            (Vec::with_capacity(function.length()), Vec::with_capacity(function.length()));
        let (mut back_edges, mut has_closing_variables) = (Vec::new(), false);
        for (pc, named) in count_variables(function).enumerate() {
            let instruction = function.instruction(pc);
            live_ends.push(named.max(read_end(function, pc, &instruction.operation)).min(255) as u8);
            Transfer::list(pc, &instruction, &mut transfers);
            match instruction.operation {
                Operation::Jump if instruction.next <= pc => back_edges.push(instruction.next..pc + 1),
                Operation::AdvanceNumericLoop { body, .. } | Operation::TestGenericLoop { body, .. } => {
                    back_edges.push(body..pc + 1)
                }
                Operation::MarkToClose { .. } => has_closing_variables = true,
                _ => {}
            }
        }
        propagate_live_ends(&mut live_ends, &transfers, pay)?;
        Ok(Analysis { live_ends, loops: nest(back_edges), open_at_headers: OnceCell::new(), has_closing_variables })
    }

    pub fn live_end(&self, pc: usize) -> usize {
        self.live_ends[pc].into()
    }

    /// The loop whose header is at `pc`.
    pub fn loop_at(&self, pc: usize) -> Option<Range<usize>> {
        self.loops.binary_search_by_key(&pc, |range| range.start).ok().map(|index| self.loops[index].clone())
    }

    pub fn is_innermost(&self, body: &Range<usize>) -> bool {
        let next = self.loops.partition_point(|other| other.start <= body.start);
        self.loops.get(next).is_none_or(|next| next.start >= body.end)
    }

    /// The registers that may have open upvalues at a loop's header.
    pub fn captured_at<P: Pay>(
        &self,
        function: &Prototype,
        header: usize,
        pay: &P,
    ) -> Result<impl Iterator<Item = u8> + use<P>, Abandoned> {
        if self.open_at_headers.get().is_none() {
            _ = self.open_at_headers.set(open_at_headers(function, &self.loops, pay)?);
        }
        let index = self.loops.partition_point(|body| body.start < header);
        let set = self.open_at_headers.get().expect("they have just been found")[index];
        Ok((0..=u8::MAX).filter(move |register| set[usize::from(register / 64)] >> (register % 64) & 1 != 0))
    }

    pub fn loops(&self) -> &[Range<usize>] {
        &self.loops
    }
}
