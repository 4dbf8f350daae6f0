//! The report on what has grown between two snapshots.
//!
//! Retainers are matched by their paths, so the snapshots may come from different runs, and a table that has been
//! replaced by a larger one counts as having grown.

use super::HeapSnapshot;
use super::paths::{Amount, Paths, largest};
use super::retainers::ROWS;
use super::text::{change, count, push_row, size};
use foldhash::HashMap;
use std::collections::VecDeque;

/// An object is recognized by its identifier only if it holds this fraction of the heap. Addresses are soon used again,
/// and most objects are small.
const MOVED_SHARE: i64 = 1000;

pub fn report(earlier: &HeapSnapshot, later: &HeapSnapshot) -> String {
    let (old, new) = (Paths::of(earlier), Paths::of(later));
    let successors = successors(&old, &new);
    let mut growth: Vec<i64> = later.nodes.iter().map(|node| node.size).collect();
    old.nodes().for_each(|node| growth[successors[node] as usize] -= earlier.nodes[node].size);
    for node in new.order.iter().rev().map(|&node| node as usize) {
        new.step_to(node).into_iter().for_each(|(parent, _)| growth[parent] += growth[node]);
    }

    let owners = new.owners(&new.retainers(&[&new.sizes, &growth]));
    let held_before = old.totals(|node| owners[successors[node] as usize] as usize);
    let held = new.totals(|node| owners[node] as usize);
    let (kinds_before, kinds) = (old.totals(|node| earlier.kind_of(node)), new.totals(|node| later.kind_of(node)));

    let (before, now) = (old.whole(), new.whole());
    let (bytes, objects) = (change(now.bytes - before.bytes, size), change(now.objects - before.objects, count));
    let mut text = format!("Heap: from {} to {}, {bytes} in {objects} objects\n", size(before.bytes), size(now.bytes));
    let retainers = held.iter().map(|(&node, now)| (node, since(held_before.get(&node), now)));
    let retainers = largest(retainers, ROWS).into_iter().map(|(node, more)| (new.describe(node), more, held[&node]));
    push_table(&mut text, "retainer", retainers);
    let grown = largest(kinds.iter().map(|(&kind, now)| (kind, since(kinds_before.get(kind), now))), ROWS);
    push_table(&mut text, "kind", grown.into_iter().map(|(kind, more)| (kind.into(), more, kinds[kind])));
    text
}

fn since(before: Option<&Amount>, now: &Amount) -> Amount {
    let before = before.copied().unwrap_or_default();
    Amount { bytes: now.bytes - before.bytes, objects: now.objects - before.objects }
}

fn push_table(text: &mut String, title: &str, rows: impl ExactSizeIterator<Item = (String, Amount, Amount)>) {
    if rows.len() == 0 {
        return text.push_str(&format!("\nNo {title} has grown.\n"));
    }
    text.push('\n');
    push_row(text, &["growth", "objects", "now"], title);
    for (name, more, now) in rows {
        push_row(text, &[&change(more.bytes, size), &change(more.objects, count), &size(now.bytes)], &name);
    }
}

/// For each old node, the new one that stands in its place, or else in that of its nearest ancestor which has one.
fn successors(old: &Paths, new: &Paths) -> Vec<u32> {
    let large = old.nodes().filter(|&node| old.sizes[node] > old.sizes[0].max(1 << 20) / MOVED_SHARE);
    let large = large.map(|node| (identity(old.snapshot, node), node as u32)).collect();
    let mut pairs = Pairs { old, new, large, earlier: vec![None; new.sizes.len()], later: vec![None; old.sizes.len()] };
    pairs.join(0, 0);
    pairs.follow_paths(false);
    // An object to which a new variable gives a shorter path has not grown for that.
    pairs.follow_paths(true);

    let mut successors = vec![0; old.sizes.len()];
    for node in old.nodes() {
        let inherited = old.step_to(node).map_or(0, |(parent, _)| successors[parent]);
        successors[node] = pairs.later[node].unwrap_or(inherited);
    }
    successors
}

fn identity(snapshot: &HeapSnapshot, node: usize) -> (u64, &str) {
    (snapshot.nodes[node].id, snapshot.kind_of(node))
}

/// Old and new nodes that stand for each other.
struct Pairs<'a> {
    old: &'a Paths<'a>,
    new: &'a Paths<'a>,
    /// The old nodes that can be recognized.
    large: HashMap<(u64, &'a str), u32>,
    /// By new node.
    earlier: Vec<Option<u32>>,
    /// By old node.
    later: Vec<Option<u32>>,
}

impl Pairs<'_> {
    /// Does nothing if either has been paired.
    fn join(&mut self, old: u32, new: u32) {
        if self.later[old as usize].is_none() && self.earlier[new as usize].is_none() {
            (self.later[old as usize], self.earlier[new as usize]) = (Some(new), Some(old));
        }
    }

    /// Pairs the children that paired nodes have under one label, and with `moves` those that were elsewhere.
    ///
    /// Children may share a label, as the keys of a set do. The large ones then go by identity, and the rest in order.
    fn follow_paths(&mut self, moves: bool) {
        let (old, new) = (self.old, self.new);
        let parent_in = |paths: &Paths, node: u32| paths.step_to(node as usize).map(|(parent, _)| parent);
        for siblings in new.order.chunk_by(|&one, &other| parent_in(new, one) == parent_in(new, other)) {
            let parent = parent_in(new, siblings[0]).and_then(|parent| self.earlier[parent]).map(|it| it as usize);
            let edges = || siblings.iter().filter_map(|&node| Some(new.step_to(node as usize)?.1));
            for edge in edges() {
                let Some(&same) = self.large.get(&identity(new.snapshot, edge.target as usize)) else { continue };
                let step = old.step_to(same as usize).map(|(parent, edge)| (parent, old.label(edge)));
                if moves || step == parent.zip(Some(new.label(edge))) {
                    self.join(same, edge.target);
                }
            }
            let mut children = HashMap::<_, VecDeque<u32>>::default();
            for edge in parent.into_iter().flat_map(|parent| old.snapshot.strong_edges(parent)) {
                let step = old.step_to(edge.target as usize).filter(|_| self.later[edge.target as usize].is_none());
                if step.is_some_and(|(_, own)| std::ptr::eq(own, edge)) {
                    children.entry(old.label(edge)).or_default().push_back(edge.target);
                }
            }
            for edge in edges() {
                let namesakes =
                    children.get_mut(&new.label(edge)).filter(|_| self.earlier[edge.target as usize].is_none());
                namesakes.and_then(VecDeque::pop_front).into_iter().for_each(|node| self.join(node, edge.target));
            }
        }
    }
}
