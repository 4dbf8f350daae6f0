//! A state's compiled patterns.
//!
//! They are found by their text, and from then on by the string's `memo`, which is the index of an entry. The entry
//! names the one string that may use it so: a new string has no memo, so one at a dead string's address is not
//! mistaken for it.

use std::cell::UnsafeCell;
use std::collections::HashMap;
use std::ops::{Deref, Range};
use std::rc::Rc;

use perilune_bytecode::before_nul;
use perilune_bytecode::dialect::Wording;
use perilune_vm::heap::Charge;
use perilune_vm::{Held, Raised, Result, Str, Vm};

use super::pattern::{Caret, Pattern, PatternError, Poll, is_plain, lacks_leading_text};
use crate::locale;

/// The cache is full at either size.
const MAX_ENTRIES: usize = 4096;
const MAX_BYTES: usize = 2 << 20;
/// A full cache takes in one new pattern in this many, for one that it has. A program with more patterns than fit then
/// still finds most of those that do, and one that moves on to others soon has those.
const ADMISSION_INTERVAL: usize = 16;
const SHORT_SUBJECT: usize = 256;
const UNCOMPILED_TRIES: u16 = 16;
/// What the cache keeps about a pattern, beside its text.
const ENTRY_BYTES: usize = 160;

/// How a function reads the text of a pattern.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Syntax {
    /// `match` and `gsub`.
    Ordinary,
    /// `gmatch`, for which `^` is not special.
    Unanchored,
    /// `find`, for which an unbalanced `)` or a NUL in otherwise plain text is not special.
    Find,
}

impl Syntax {
    /// The syntax that reads `source` as this one does: the ordinary one, nearly always.
    fn simplest_for(self, source: &[u8]) -> Syntax {
        match self {
            Syntax::Unanchored if source.starts_with(b"^") => self,
            Syntax::Find if memchr::memchr2(b')', 0, source).is_some() && is_plain(source) => self,
            _ => Syntax::Ordinary,
        }
    }

    fn compile(self, source: &[u8], ends_at_nul: bool) -> Pattern {
        let text = if ends_at_nul { before_nul(source) } else { source };
        match self.simplest_for(source) {
            Syntax::Ordinary => Pattern::new(text, Caret::Anchors),
            Syntax::Unanchored => Pattern::new(text, Caret::Literal),
            Syntax::Find => Pattern::literal(source),
        }
    }
}

/// A pattern for which the state is charged, in the cache or out of it.
pub struct Compiled {
    pattern: Pattern,
    /// Nothing for the pattern that stands for a refusal.
    charge: Option<Charge>,
}

impl Compiled {
    fn new(vm: &mut Vm, source: &[u8], syntax: Syntax) -> Result<Rc<Compiled>> {
        if source.len() > 64 && !vm.has_room_for(Pattern::compilation_size(source)) {
            return Err(vm.memory_error());
        }
        let (pattern, charge) = (syntax.compile(source, vm.dialect().patterns_end_at_nul), vm.new_charge());
        vm.charge(&charge, pattern.footprint() + source.len() + ENTRY_BYTES)?;
        Ok(Rc::new(Compiled { pattern, charge: Some(charge) }))
    }
}

impl Deref for Compiled {
    type Target = Pattern;

    #[inline(always)]
    fn deref(&self) -> &Pattern {
        &self.pattern
    }
}

struct Entry {
    owner: usize,
    /// For each syntax, whether it reads the text as this pattern.
    serves: [bool; 3],
    pattern: Rc<Compiled>,
    /// What it is indexed under.
    key: (Syntax, Rc<[u8]>),
}

impl Entry {
    fn bytes(&self) -> usize {
        self.pattern.footprint() + self.key.1.len()
    }
}

#[derive(Default)]
struct Patterns {
    entries: Vec<Entry>,
    indices: [HashMap<Rc<[u8]>, usize, foldhash::fast::RandomState>; 3],
    bytes: usize,
    character_rules: usize,
    /// Stands for any pattern that there is no room for. It fails every search.
    refusal: Option<Rc<Compiled>>,
    /// The last pattern that was not taken in, and how many have come while the cache was full.
    passing: Option<Rc<Compiled>>,
    overflow: usize,
}

impl Patterns {
    #[inline(always)]
    fn get(&mut self, vm: &mut Vm, source: Str, syntax: Syntax) -> &Rc<Compiled> {
        match self.index_by_memo(source, syntax) {
            Some(index) => &self.entries[index].pattern,
            None => self.get_by_text(vm, source, syntax),
        }
    }

    #[inline(always)]
    fn index_by_memo(&self, source: Str, syntax: Syntax) -> Option<usize> {
        let index = usize::from(source.memo.get()).wrapping_sub(1);
        let is_current = |entry: &Entry| entry.owner == source.address() && entry.serves[syntax as usize];
        (self.entries.get(index).is_some_and(is_current) && locale::are_character_rules(self.character_rules))
            .then_some(index)
    }

    #[inline(never)]
    fn get_by_text(&mut self, vm: &mut Vm, source: Str, syntax: Syntax) -> &Rc<Compiled> {
        if self.character_rules != locale::character_rules() {
            *self = Patterns { character_rules: locale::character_rules(), ..Patterns::default() };
        }
        let (text, syntax) = (source.bytes(), syntax.simplest_for(source.bytes()));
        let index = match self.indices[syntax as usize].get(text) {
            Some(&index) => index,
            None => {
                self.passing = None;
                let Ok(pattern) = Compiled::new(vm, text, syntax) else {
                    let refusal =
                        || Rc::new(Compiled { pattern: Pattern::faulty(PatternError::TooLarge), charge: None });
                    return self.refusal.get_or_insert_with(refusal);
                };
                // SAFETY: a collection comes only at a safepoint, and no pattern is borrowed across one.
                vm.add_cache::<Cache>(|cache| unsafe { *cache.0.get() = Patterns::default() });
                if !self.make_room() {
                    source.memo.set(0);
                    return self.passing.insert(pattern);
                }
                self.add(text, syntax, pattern)
            }
        };
        source.memo.set(index as u16 + 1);
        self.entries[index].owner = source.address();
        &self.entries[index].pattern
    }

    fn is_full(&self) -> bool {
        self.entries.len() == MAX_ENTRIES || self.bytes > MAX_BYTES
    }

    /// Tells whether a new pattern is to be taken in.
    fn make_room(&mut self) -> bool {
        self.overflow += usize::from(self.is_full());
        while self.is_full() && self.overflow.is_multiple_of(ADMISSION_INTERVAL) {
            let index = self.overflow / ADMISSION_INTERVAL % self.entries.len();
            let evicted = self.entries.swap_remove(index);
            self.bytes -= evicted.bytes();
            self.indices[evicted.key.0 as usize].remove(&evicted.key.1);
            if let Some(Entry { key: (syntax, text), .. }) = self.entries.get(index) {
                self.indices[*syntax as usize].insert(text.clone(), index);
            }
        }
        !self.is_full()
    }

    fn add(&mut self, text: &[u8], syntax: Syntax, pattern: Rc<Compiled>) -> usize {
        let serves =
            [Syntax::Ordinary, Syntax::Unanchored, Syntax::Find].map(|other| other.simplest_for(text) == syntax);
        let entry = Entry { owner: 0, serves, pattern, key: (syntax, text.into()) };
        self.bytes += entry.bytes();
        self.indices[syntax as usize].insert(entry.key.1.clone(), self.entries.len());
        self.entries.push(entry);
        self.entries.len() - 1
    }
}

#[derive(Default)]
struct Cache(UnsafeCell<Patterns>);

/// The compiled form of `source`, which is good until the next look-up. That suits a leaf, which runs no other code.
#[inline(always)]
pub fn borrow(vm: &mut Vm, source: Str, syntax: Syntax) -> Held<Rc<Compiled>> {
    // SAFETY: this is the only access, and callers drop or clone the result before they look up another pattern.
    unsafe { Held::new((*vm.attachment::<Cache>().0.get()).get(vm, source, syntax)) }
}

/// Like [`borrow`], if that takes no call.
#[inline(always)]
pub fn borrow_familiar(vm: &Vm, source: Str, syntax: Syntax) -> Option<Held<Pattern>> {
    // SAFETY: as in `borrow`.
    unsafe {
        let patterns = &*vm.recent_attachment::<Cache>()?.0.get();
        Some(Held::new(&raw const patterns.entries[patterns.index_by_memo(source, syntax)?].pattern.pattern))
    }
}

/// Whether a pattern that is new starts with text that a short subject lacks. Most patterns that are made at run time
/// are tried a few times and fail, and then need not be compiled. The memo counts the tries down from zero.
#[inline(always)]
pub fn is_hopeless(vm: &Vm, source: Str, subject: &[u8]) -> bool {
    source.memo.get().wrapping_neg() < UNCOMPILED_TRIES && {
        source.memo.update(|memo| memo.wrapping_sub(1));
        subject.len() <= SHORT_SUBJECT
            && lacks_leading_text(source.bytes(), subject)
            && !(vm.dialect().patterns_end_at_nul && source.bytes().contains(&0))
    }
}

/// A pattern for a native with a frame, which may call Lua and poll.
pub struct Retained {
    pub pattern: Rc<Compiled>,
    source: Str,
    syntax: Syntax,
}

impl Retained {
    /// `source` must stay reachable. This is a safepoint.
    #[inline(always)]
    pub fn new(vm: &mut Vm, source: Str, syntax: Syntax) -> Result<Retained> {
        let mut pattern = Rc::clone(&borrow(vm, source, syntax));
        if pattern.charge.is_none() {
            pattern = compile_retrying(vm, source, syntax)?;
        }
        Ok(Retained { pattern, source, syntax })
    }

    /// Runs `search`, serving the interrupts that come meanwhile.
    #[inline]
    pub fn search(
        &mut self,
        vm: &mut Vm,
        search: impl Fn(&Pattern, Poll) -> Result<Option<Range<usize>>, PatternError>,
    ) -> Result<Option<Range<usize>>> {
        match search(&self.pattern, &mut || vm.interrupts().any_pending()) {
            Err(PatternError::Interrupted) => self.search_polling(vm, &search),
            outcome => outcome.map_err(|error| raise(vm, error)),
        }
    }

    /// A safepoint can run Lua code, which could overwrite the captures of a shared pattern. So this starts again,
    /// with a pattern of its own.
    #[cold]
    fn search_polling(
        &mut self,
        vm: &mut Vm,
        search: &impl Fn(&Pattern, Poll) -> Result<Option<Range<usize>>, PatternError>,
    ) -> Result<Option<Range<usize>>> {
        vm.poll()?;
        if Rc::strong_count(&self.pattern) > 1 {
            self.pattern = compile_retrying(vm, self.source, self.syntax)?;
        }
        let mut raised = None;
        let outcome = search(&self.pattern, &mut || {
            raised = vm.poll().err();
            raised.is_some()
        });
        outcome.map_err(|error| raised.unwrap_or_else(|| raise(vm, error)))
    }
}

#[cold]
fn compile_retrying(vm: &mut Vm, source: Str, syntax: Syntax) -> Result<Rc<Compiled>> {
    vm.retrying([], |vm| Compiled::new(vm, source.bytes(), syntax))
}

#[cold]
pub fn raise(vm: &mut Vm, error: PatternError) -> Raised {
    match (error, vm.dialect().runtime_errors) {
        (PatternError::TooLarge, _) => vm.memory_error(),
        (PatternError::IncompleteBalance, Wording::Terse) => vm.error("unbalanced pattern"),
        (PatternError::InvalidCaptureIndex(_), Wording::Terse) => vm.error("invalid capture index"),
        _ => vm.error(error.to_string()),
    }
}
