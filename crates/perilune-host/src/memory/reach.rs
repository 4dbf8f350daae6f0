//! The objects that a complete collection would keep. None is run, so that looking at a heap does not change it.

use super::object_set::ObjectSet;
use foldhash::HashMap;
use perilune_vm::census::{Reference, Strength};
use perilune_vm::object::{Kind, Object};
use perilune_vm::{Thread, Value, Vm};

/// Valid until the next safepoint.
#[derive(Default)]
pub struct Reached {
    /// They are kept apart, so that a string's number can be that of its text too.
    pub strings: ObjectSet,
    pub others: ObjectSet,
}

pub fn as_thread(object: Object) -> Option<Thread> {
    Value::from_object(object)?.as_thread()
}

impl Reached {
    pub fn of(vm: &Vm) -> Reached {
        let mut search = Search::default();
        vm.runtime_roots().chain(vm.host_roots()).for_each(|root| search.reached.insert(root));
        search.drain(vm);
        while !search.ephemeron_tables.is_empty() {
            std::mem::take(&mut search.ephemeron_tables).into_iter().for_each(|it| search.sift_ephemerons(vm, it));
            search.drain(vm);
        }
        let mut reached = search.reached;
        // A string refers to nothing but buffers, which refer to nothing.
        for &string in reached.strings.members() {
            vm.references(string, |buffer| reached.others.insert(buffer.target));
        }
        reached.strings.number();
        reached.others.number();
        reached
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.others.members().iter().chain(self.strings.members()).copied()
    }

    /// An object's place among [`Reached::objects`].
    pub fn find(&self, object: Object) -> Option<usize> {
        self.others.find(object).or_else(|| Some(self.others.members().len() + self.strings.find(object)?))
    }

    fn insert(&mut self, object: Object) {
        if object.kind() == Kind::String { &mut self.strings } else { &mut self.others }.insert(object);
    }
}

#[derive(Default)]
struct Search {
    reached: Reached,
    /// How many of the objects other than strings have had their references followed.
    scanned: usize,
    /// Tables with weak keys wait until all else is scanned, by when most of their keys have been reached.
    ephemeron_tables: Vec<Object>,
    /// Their values, by the keys that have not.
    waiting: HashMap<Object, Vec<Object>>,
}

impl Search {
    fn drain(&mut self, vm: &Vm) {
        while let Some(&object) = self.reached.others.members().get(self.scanned) {
            self.scanned += 1;
            self.waiting.remove(&object).into_iter().flatten().for_each(|value| self.reached.insert(value));
            let mut has_ephemerons = false;
            let mut follow = |reference: Reference| match reference.strength {
                Strength::Strong => self.reached.insert(reference.target),
                Strength::WithKey(_) => has_ephemerons = true,
                Strength::Weak => {}
            };
            vm.references(object, &mut follow);
            as_thread(object).into_iter().flat_map(Thread::activations).for_each(|it| it.references(&mut follow));
            self.ephemeron_tables.extend(has_ephemerons.then_some(object));
        }
    }

    fn sift_ephemerons(&mut self, vm: &Vm, table: Object) {
        vm.references(table, |reference| match reference.strength {
            Strength::WithKey(key) if self.reached.find(key).is_some() => self.reached.insert(reference.target),
            Strength::WithKey(key) => self.waiting.entry(key).or_default().push(reference.target),
            Strength::Strong | Strength::Weak => {}
        });
    }
}
