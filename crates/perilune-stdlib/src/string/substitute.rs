//! `gsub`.

use perilune_vm::{Leaf, Result, Str, Tag, Value, Vm};

use super::cache::{self, Retained, Syntax};
use super::pattern::template::Template;
use super::search::{Found, bars_empty_match};
use crate::buffer::Buffer;
use crate::operands::LeafArguments;
use crate::scratch::with_buffer;

/// A leaf cannot poll, so it takes only subjects that it is sure to finish soon.
const MAX_LEAF_SUBJECT: usize = 1 << 16;
const MAX_LEAF_TEMPLATE: usize = 64;

/// A substitution under way. The output lags behind the search: text that stays is copied only when a later match
/// is replaced.
struct Progress<'a> {
    subject: Str,
    out: &'a mut Buffer,
    /// Where the search goes on.
    from: usize,
    after_match: bool,
    /// How much of the subject the output accounts for, once anything has been replaced.
    copied: Option<usize>,
    count: i64,
}

impl<'a> Progress<'a> {
    fn new(subject: Str, out: &'a mut Buffer) -> Self {
        Progress { subject, out, from: 0, after_match: false, copied: None, count: 0 }
    }

    #[inline]
    fn note(&mut self, vm: &Vm, found: &Found) {
        self.from = found.whole.end;
        self.after_match = bars_empty_match(vm, &found.whole);
        self.count += 1;
    }

    /// Brings the output up to the match, and drops the match.
    #[inline]
    fn drop_match(&mut self, found: &Found) {
        self.out.extend_within(self.subject.bytes(), self.copied.unwrap_or(0)..found.whole.start);
        self.copied = Some(found.whole.end);
    }

    #[inline]
    fn expand(&mut self, vm: &mut Vm, found: &Found, template: &Template) -> Result<()> {
        self.drop_match(found);
        template.expand(found.pattern, self.subject.bytes(), &found.whole, self.out).map_err(|e| cache::raise(vm, e))
    }

    #[cold]
    fn expand_in_parts(&mut self, vm: &mut Vm, found: &Found, template: &[u8]) -> Result<()> {
        self.retrying(vm, [], |_, progress| progress.drop_match(found))?;
        for part in Template::parts(template) {
            let (part, subject) = (part.lenient(vm.dialect().replacement_allows_any_escape), self.subject.bytes());
            let expanded =
                self.out.retrying(vm, [], |_, out| part.expand(found.pattern, subject, &found.whole, out))?;
            expanded.map_err(|error| cache::raise(vm, error))?;
            vm.poll_host()?;
        }
        Ok(())
    }

    /// Replaces the match by what a table or a function gave for it, and tells whether that is a valid value.
    #[inline]
    fn substitute(&mut self, vm: &Vm, found: &Found, value: Value) -> bool {
        !value.is_truthy() || {
            self.drop_match(found);
            self.out.push_text(vm, value)
        }
    }

    /// Runs a step that writes, as [`Buffer::retrying`] does.
    #[inline(always)]
    fn retrying<T, const N: usize>(
        &mut self,
        vm: &mut Vm,
        retained: [Value; N],
        write: impl Fn(&mut Vm, &mut Progress) -> T,
    ) -> Result<T> {
        let Progress { subject, from, after_match, copied, count, .. } = *self;
        self.out.retrying(vm, retained, |vm, out| {
            let mut attempt = Progress { subject, out, from, after_match, copied, count };
            let outcome = write(vm, &mut attempt);
            self.copied = attempt.copied;
            outcome
        })
    }

    #[inline]
    fn finish(self, vm: &mut Vm) -> Result<[Value; 2]> {
        let Some(copied) = self.copied else { return Ok([self.subject.into(), self.count.into()]) };
        self.out.extend(&self.subject.bytes()[copied..]);
        Ok([self.out.to_string(vm)?.into(), self.count.into()])
    }
}

pub fn gsub(vm: &mut Vm) -> Result<usize> {
    let (subject, source, limit) = (vm.check_string(1)?, vm.check_string(2)?, vm.optional_integer(4, i64::MAX)?);
    let replacement = vm.argument(3);
    let text;
    let template = match replacement.tag() {
        Tag::Table | Tag::Closure | Tag::Native => None,
        _ if replacement.is_text() => {
            text = vm.check_string(3)?;
            Some(Template::new(text.bytes()).lenient(vm.dialect().replacement_allows_any_escape))
        }
        _ => return Err(vm.kind_error(3, "string/function/table", "string/function/table")),
    };
    let long_template = replacement.as_string().filter(|text| text.len() > Template::PART);
    let mut retained = Retained::new(vm, source, Syntax::Ordinary)?;
    let limit = if retained.pattern.is_anchored() { limit.min(1) } else { limit };
    let results = with_buffer(vm, |vm, out| {
        let mut progress = Progress::new(subject, out);
        while progress.count < limit {
            let (from, after_match) = (progress.from, progress.after_match);
            let next =
                retained.search(vm, |pattern, poll| pattern.find_next(subject.bytes(), from, after_match, poll))?;
            let Some(whole) = next else { break };
            let found = Found { pattern: &retained.pattern, subject, whole };
            progress.note(vm, &found);
            if let Some(long) = long_template {
                progress.expand_in_parts(vm, &found, long.bytes())?;
            } else if let Some(template) = &template {
                progress.retrying(vm, [], |vm, progress| progress.expand(vm, &found, template))??;
            } else {
                let value = ask(vm, replacement, &found)?;
                if !progress.retrying(vm, [value], |vm, progress| progress.substitute(vm, &found, value))? {
                    return Err(vm.error(format!("invalid replacement value (a {})", value.type_name())));
                }
            }
            progress.out.poll(vm)?;
        }
        let Some(copied) = progress.copied else { return Ok([subject.into(), progress.count.into()]) };
        progress.out.append(vm, &subject.bytes()[copied..])?;
        Ok([progress.out.finish(vm)?.into(), progress.count.into()])
    })?;
    vm.retrying(results, |vm| vm.reserve(2))?;
    vm.push_all(results)
}

/// What a table or a function has for a match.
#[inline]
fn ask(vm: &mut Vm, replacement: Value, found: &Found) -> Result<Value> {
    if !replacement.is_function() || found.value_count() == 1 {
        let key = vm.retrying([], |vm| found.capture(vm, 0))?;
        return if replacement.is_function() { vm.call_back(replacement, &[key]) } else { vm.index(replacement, key) };
    }
    vm.push(replacement)?;
    let count = found.push_captures(vm, found.value_count())?;
    vm.call(count, Some(1))?;
    Ok(vm.pop())
}

pub fn gsub_leaf(vm: &mut Vm, call: Leaf) -> Option<usize> {
    let subject = call.argument(1).as_string().filter(|subject| subject.len() <= MAX_LEAF_SUBJECT)?;
    let (source, limit) = (call.argument(2).as_string()?, call.optional_integer(4, i64::MAX)?);
    let replacement = call.argument(3);
    let is_quick = replacement.as_string().map_or(replacement.tag() == Tag::Table, |s| s.len() <= MAX_LEAF_TEMPLATE);
    if limit <= 0 || !is_quick {
        return None;
    }
    let pattern = cache::borrow(vm, source, Syntax::Ordinary);
    let limit = if pattern.is_anchored() { limit.min(1) } else { limit };
    let mut next = pattern.find(subject.bytes(), 0, &mut || vm.interrupts().any_pending()).ok()?;
    if next.is_none() {
        return call.give_all([subject.into(), 0.into()]);
    }
    let (template, table) = (replacement.as_bytes().map(Template::new), replacement.as_table());
    let results = with_buffer(vm, |vm, out| {
        let mut progress = Progress::new(subject, out);
        while let Some(whole) = next {
            let found = Found { pattern: &pattern, subject, whole };
            progress.note(vm, &found);
            if let Some(template) = &template {
                progress.expand(vm, &found, template).ok()?;
            } else {
                let value = table?.get(found.capture(vm, 0).ok()?);
                let is_final = !value.is_nil() || table?.metatable().is_none();
                (is_final && progress.substitute(vm, &found, value)).then_some(())?;
            }
            if progress.count == limit || progress.out.overflowed() {
                break;
            }
            next = pattern
                .find_next(subject.bytes(), progress.from, progress.after_match, &mut || vm.interrupts().any_pending())
                .ok()?;
        }
        progress.finish(vm).ok()
    })?;
    call.give_all(results)
}
