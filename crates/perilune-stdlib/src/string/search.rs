//! `find`, `match` and `gmatch`.

use std::ops::Range;

use perilune_vm::rules::start_offset;
use perilune_vm::{Held, Leaf, Native, NativeData, NativeInfo, Result, Str, Value, Vm};

use super::cache::{self, Retained, Syntax};
use super::long_search::{WINDOW, find_polling};
use super::pattern::{Capture, Pattern, find_plain};
use crate::operands::{LeafArguments, reserve_results, size_value};

/// The most captures that a leaf returns.
const MAX_LEAF_CAPTURES: usize = 8;

/// The latest match of a pattern.
pub struct Found<'a> {
    pub pattern: &'a Pattern,
    pub subject: Str,
    pub whole: Range<usize>,
}

impl Found<'_> {
    #[inline(always)]
    pub fn capture(&self, vm: &mut Vm, index: usize) -> Result<Value> {
        match self.pattern.capture(index, &self.whole) {
            Ok(Capture::Text(range)) => vm.substring(self.subject, range).map(Value::from),
            Ok(Capture::Position(offset)) => Ok(size_value(offset + 1)),
            Err(error) => Err(cache::raise(vm, error)),
        }
    }

    /// How many values stand for the match: its captures, or else the whole of it.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.pattern.capture_count().max(1)
    }

    #[inline]
    pub fn push_captures(&self, vm: &mut Vm, count: usize) -> Result<usize> {
        reserve_results(vm, count, "too many captures")?;
        for index in 0..count {
            let capture = vm.retrying([], |vm| self.capture(vm, index))?;
            vm.push(capture)?;
        }
        Ok(count)
    }

    /// Returns `first` and then `count` captures from a leaf.
    #[inline(always)]
    fn give<const N: usize>(&self, vm: &mut Vm, call: Leaf, first: [Value; N], count: usize) -> Option<usize> {
        match count {
            0 => call.give_all(first),
            1 if N == 0 => call.give(self.capture(vm, 0).ok()?),
            _ => {
                let mut space = [Value::NIL; 2 + MAX_LEAF_CAPTURES];
                let values = space.get_mut(..N + count)?;
                values[..N].copy_from_slice(&first);
                for (index, value) in values[N..].iter_mut().enumerate() {
                    *value = self.capture(vm, index).ok()?;
                }
                call.give_all(values.iter().copied())
            }
        }
    }
}

#[inline]
fn bounds(range: &Range<usize>) -> [Value; 2] {
    [size_value(range.start + 1), size_value(range.end)]
}

/// The subject, the pattern and the offset at which to start.
#[inline]
fn check_arguments(vm: &mut Vm) -> Result<(Str, Str, usize)> {
    let (subject, source) = (vm.check_string(1)?, vm.check_string(2)?);
    let from = start_offset(vm.optional_integer(3, 1)?, subject.len());
    Ok((subject, source, if vm.dialect().search_clamps_start { from.min(subject.len()) } else { from }))
}

#[inline(always)]
fn leaf_arguments(call: Leaf) -> Option<(Str, Str, usize)> {
    let (subject, source) = (call.argument(1).as_string()?, call.argument(2).as_string()?);
    let from = start_offset(call.optional_integer(3, 1)?, subject.len());
    (from <= subject.len()).then_some((subject, source, from))
}

pub fn find(vm: &mut Vm) -> Result<usize> {
    let (subject, source, from) = check_arguments(vm)?;
    if vm.argument(4).is_truthy() {
        let found = subject.bytes().get(from..).map_or(Ok(None), |rest| find_polling(vm, rest, source.bytes()))?;
        return match found {
            Some(at) => vm.push_all(bounds(&(from + at..from + at + source.len()))),
            None => vm.give(Value::NIL),
        };
    }
    let mut retained = Retained::new(vm, source, Syntax::Find)?;
    let Some(whole) = retained.search(vm, |pattern, poll| pattern.find(subject.bytes(), from, poll))? else {
        return vm.give(Value::NIL);
    };
    vm.push_all(bounds(&whole))?;
    Ok(2 + Found { pattern: &retained.pattern, subject, whole }.push_captures(vm, retained.pattern.capture_count())?)
}

/// What a search has, if its arguments are of the plainest kind and its pattern has been used before. Lexers make many
/// searches that end at the first byte, and those then need no frame on the machine stack.
#[inline(always)]
fn familiar_search(vm: &Vm, call: Leaf, syntax: Syntax) -> Option<(Held<Pattern>, Str, usize)> {
    let (subject, source, from) = match call.arguments() {
        [subject, source] => (subject, source, 0),
        [subject, source, start] => (subject, source, (start.as_integer()? as usize).wrapping_sub(1)),
        _ => return None,
    };
    let subject = subject.as_string().filter(|subject| from < subject.len())?;
    Some((cache::borrow_familiar(vm, source.as_string()?, syntax)?, subject, from))
}

pub fn find_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let Some((pattern, subject, from)) = familiar_search(vm, call, Syntax::Find) else {
        return find_unfamiliar(vm, call);
    };
    match pattern.outcome_at(subject.bytes()[from]) {
        Some(false) => call.give(Value::NIL),
        Some(true) if pattern.capture_count() == 0 => call.give_all(bounds(&(from..from + 1))),
        _ => find_with(vm, call, &pattern, subject, from),
    }
}

#[inline(never)]
fn find_unfamiliar(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let (subject, source, from) = leaf_arguments(call)?;
    if call.argument(4).is_truthy() {
        let rest = &subject.bytes()[from..];
        return match find_plain(&rest[..rest.len().min(WINDOW)], source.bytes()) {
            Some(at) => call.give_all(bounds(&(from + at..from + at + source.len()))),
            None if rest.len() > WINDOW => None,
            None => call.give(Value::NIL),
        };
    }
    if cache::is_hopeless(vm, source, &subject.bytes()[from..]) {
        return call.give(Value::NIL);
    }
    let pattern = cache::borrow(vm, source, Syntax::Find);
    find_with(vm, call, &pattern, subject, from)
}

#[inline(never)]
fn find_with(vm: &mut Vm, call: Leaf, pattern: &Pattern, subject: Str, from: usize) -> Option<usize> {
    let Some(whole) = pattern.find(subject.bytes(), from, &mut || vm.interrupts().any_pending()).ok()? else {
        return call.give(Value::NIL);
    };
    let bounds = bounds(&whole);
    Found { pattern, subject, whole }.give(vm, call, bounds, pattern.capture_count())
}

pub fn first_match(vm: &mut Vm) -> Result<usize> {
    let (subject, source, from) = check_arguments(vm)?;
    let mut retained = Retained::new(vm, source, Syntax::Ordinary)?;
    let Some(whole) = retained.search(vm, |pattern, poll| pattern.find(subject.bytes(), from, poll))? else {
        return vm.give(Value::NIL);
    };
    let found = Found { pattern: &retained.pattern, subject, whole };
    found.push_captures(vm, found.value_count())
}

pub fn first_match_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let Some((pattern, subject, from)) = familiar_search(vm, call, Syntax::Ordinary) else {
        return match_unfamiliar(vm, call);
    };
    match pattern.outcome_at(subject.bytes()[from]) {
        Some(false) => call.give(Value::NIL),
        _ => match_with(vm, call, &pattern, subject, from),
    }
}

#[inline(never)]
fn match_unfamiliar(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let (subject, source, from) = leaf_arguments(call)?;
    if cache::is_hopeless(vm, source, &subject.bytes()[from..]) {
        return call.give(Value::NIL);
    }
    let pattern = cache::borrow(vm, source, Syntax::Ordinary);
    match_with(vm, call, &pattern, subject, from)
}

#[inline(never)]
fn match_with(vm: &mut Vm, call: Leaf, pattern: &Pattern, subject: Str, from: usize) -> Option<usize> {
    let Some(whole) = pattern.find(subject.bytes(), from, &mut || vm.interrupts().any_pending()).ok()? else {
        return call.give(Value::NIL);
    };
    let found = Found { pattern, subject, whole };
    found.give(vm, call, [], found.value_count())
}

/// Whether no empty match may start where this one ends.
#[inline]
pub fn bars_empty_match(vm: &Vm, whole: &Range<usize>) -> bool {
    !vm.dialect().empty_match_may_follow_match || whole.is_empty()
}

pub static ITERATOR: NativeInfo = NativeInfo::new(next_match).with_leaf(next_match_leaf);

/// The state of a `gmatch` iterator: its upvalues are the strings, and its data are the rest.
struct Cursor {
    subject: Str,
    source: Str,
    from: usize,
    after_match: bool,
}

impl Cursor {
    fn start(vm: &mut Vm, (subject, source, from): (Str, Str, usize)) -> Result<Native> {
        // `debug` finds a third upvalue in 5.4.8, a userdata.
        let upvalues = [subject.into(), source.into(), Value::light_userdata(std::ptr::null_mut())];
        let iterator = vm.new_native(&ITERATOR, &upvalues)?;
        // Without data, it starts at the beginning, and the C API can copy it.
        if from > 0 {
            iterator.data.set(NativeData::Cursor { offset: from, is_after_match: false });
        }
        Ok(iterator)
    }

    #[inline(always)]
    fn of(iterator: Native) -> Option<Cursor> {
        let (subject, source) = (iterator.upvalue(0).as_string()?, iterator.upvalue(1).as_string()?);
        Some(match iterator.data.get() {
            NativeData::Cursor { offset, is_after_match } => {
                Cursor { subject, source, from: offset, after_match: is_after_match }
            }
            _ => Cursor { subject, source, from: 0, after_match: false },
        })
    }

    #[inline]
    fn pass(vm: &Vm, iterator: Native, whole: &Range<usize>) {
        iterator.data.set(NativeData::Cursor { offset: whole.end, is_after_match: bars_empty_match(vm, whole) });
    }
}

pub fn gmatch(vm: &mut Vm) -> Result<usize> {
    if !vm.dialect().gmatch_takes_start {
        vm.set_height(vm.height().min(2))?;
    }
    let arguments = check_arguments(vm)?;
    let iterator = Cursor::start(vm, arguments)?;
    vm.give(iterator)
}

pub fn gmatch_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let arguments = leaf_arguments(call).filter(|&(.., from)| from == 0 || vm.dialect().gmatch_takes_start)?;
    call.give(Cursor::start(vm, arguments).ok()?)
}

fn next_match(vm: &mut Vm) -> Result<usize> {
    let iterator = vm.current_native();
    let Some(Cursor { subject, source, from, after_match }) = Cursor::of(iterator) else { return Ok(0) };
    vm.push_all([subject.into(), source.into()])?;
    let mut retained = Retained::new(vm, source, Syntax::Unanchored)?;
    let Some(whole) =
        retained.search(vm, |pattern, poll| pattern.find_next(subject.bytes(), from, after_match, poll))?
    else {
        return Ok(0);
    };
    Cursor::pass(vm, iterator, &whole);
    let found = Found { pattern: &retained.pattern, subject, whole };
    found.push_captures(vm, found.value_count())
}

fn next_match_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let iterator = call.native()?;
    let Cursor { subject, source, from, after_match } = Cursor::of(iterator)?;
    let pattern = cache::borrow(vm, source, Syntax::Unanchored);
    let poll = &mut || vm.interrupts().any_pending();
    let Some(whole) = pattern.find_next(subject.bytes(), from, after_match, poll).ok()? else { return Some(0) };
    let found = Found { pattern: &pattern, subject, whole };
    found.give(vm, call, [], found.value_count()).inspect(|_| Cursor::pass(vm, iterator, &found.whole))
}
