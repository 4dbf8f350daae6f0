//! The profile of allocations: what each line has allocated, and how much of that is still alive.
//!
//! Every allocation is counted, by sending it down the heap's slow path. Only the interpreter knows its line there,
//! and only in a function whose instructions it counts, as for coverage. So nothing is compiled meanwhile.

use super::reach::Reached;
use super::text::{count, decoded, push_row, share, size};
use foldhash::HashMap;
use perilune_bytecode::Bytes;
use perilune_bytecode::chunk_id;
use perilune_bytecode::dialect::SourceNames;
use perilune_vm::interpreter::Counts;
use perilune_vm::{Thread, Vm};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone, Copy, Default)]
struct Tally {
    bytes: i64,
    cells: i64,
    alive: i64,
}

impl Tally {
    fn add(&mut self, other: Tally) {
        *self =
            Tally { bytes: self.bytes + other.bytes, cells: self.cells + other.cells, alive: self.alive + other.alive };
    }
}

struct Site {
    /// Keeping it keeps its address from standing for another.
    source: Option<Bytes>,
    line: Option<u32>,
    tally: Tally,
}

#[derive(Default)]
struct Sites {
    list: Vec<Site>,
    /// By the address of the chunk's name, which may be its whole text, and the line.
    numbers: HashMap<(Option<usize>, Option<u32>), u32>,
    /// The site that last got each address.
    cells: HashMap<usize, u32>,
}

impl Sites {
    /// A native's allocations are charged to the line that called it. Those with no such line are the host's.
    fn record(&mut self, thread: Thread, address: usize, size: usize) {
        let Some((frame, closure)) = thread.frames().find_map(|it| Some((it, it.function().as_closure()?))) else {
            self.cells.remove(&address);
            return;
        };
        let (source, line) = (&closure.proto.bytecode.source, frame.line());
        let number =
            *self.numbers.entry((source.as_ref().map(|name| name.as_ptr().addr()), line)).or_insert_with(|| {
                self.list.push(Site { source: source.clone(), line, tally: Tally::default() });
                self.list.len() as u32 - 1
            });
        self.list[number as usize].tally.add(Tally { bytes: size as i64, cells: 1, alive: 0 });
        self.cells.insert(address, number);
    }
}

impl Site {
    fn name(&self) -> String {
        let source = match self.source.as_deref().unwrap_or(b"=?") {
            [b'@', path @ ..] => path.to_vec(),
            name => chunk_id(name, SourceNames::FirstLine),
        };
        format!("{}:{}", decoded(&source), self.line.map_or("?".into(), |line| line.to_string()))
    }
}

pub struct AllocationProfile(Rc<RefCell<Option<Sites>>>);

impl AllocationProfile {
    /// For a state that has run no Lua code yet, and whose coverage, if it is to have any, has been started.
    pub fn start(vm: &mut Vm) -> AllocationProfile {
        let mut coverage = vm.handlers.counts_for.take();
        vm.handlers.counts_for = Some(Box::new(move |function| {
            let covered = coverage.as_mut().and_then(|counts_for| counts_for(function));
            covered.or_else(|| Some(Arc::new(Counts::new(function))))
        }));
        let sites = Rc::new(RefCell::new(Some(Sites::default())));
        let profile = AllocationProfile(sites.clone());
        vm.observe_allocations(Box::new(move |thread, address, size| {
            sites.borrow_mut().iter_mut().for_each(|sites| sites.record(thread, address, size));
        }));
        profile
    }

    /// Stops counting, and gives the report. The frames must be up to date.
    pub fn finish(self, vm: &Vm) -> String {
        let Sites { mut list, cells, .. } = self.0.take().unwrap_or_default();
        for object in Reached::of(vm).objects() {
            vm.cells_of(object, |address, size| {
                cells.get(&address).into_iter().for_each(|&site| list[site as usize].tally.alive += size as i64);
            });
        }
        let (mut lines, mut whole) = (HashMap::<String, Tally>::default(), Tally::default());
        for site in list {
            lines.entry(site.name()).or_default().add(site.tally);
            whole.add(site.tally);
        }
        let mut lines: Vec<_> = lines.into_iter().collect();
        lines
            .sort_unstable_by(|(name, tally), (other_name, other)| (other.bytes, name).cmp(&(tally.bytes, other_name)));

        let (bytes, cells, alive) = (size(whole.bytes), count(whole.cells), size(whole.alive));
        let mut text = format!("Allocated: {bytes} in {cells} allocations, of which {alive} is alive\n\n");
        push_row(&mut text, &["allocated", "share", "count", "alive"], "line");
        for (name, Tally { bytes, cells, alive }) in lines {
            push_row(&mut text, &[&size(bytes), &share(bytes, whole.bytes), &count(cells), &size(alive)], &name);
        }
        text
    }
}
