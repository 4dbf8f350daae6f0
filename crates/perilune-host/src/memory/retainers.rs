//! The report on one snapshot.

use super::HeapSnapshot;
use super::dominators::dominators;
use super::paths::{Paths, largest};
use super::text::{count, push_row, share, size};

/// How many lines each table of a report has at most.
pub const ROWS: usize = 10;

pub fn report(snapshot: &HeapSnapshot) -> String {
    let paths = Paths::of(snapshot);
    let (whole, owners) = (paths.whole(), paths.owners(&paths.retainers(&[&paths.sizes])));
    let is_exclusive = exclusive_to_owners(&paths, &owners);
    let shared = paths.totals(|node| (!is_exclusive[node]).then_some(owners[node] as usize));

    let mut text = format!("Heap: {} in {} objects\n\n", size(whole.bytes), count(whole.objects));
    push_row(&mut text, &["size", "share", "objects", "shared"], "retainer");
    for (node, held) in largest(paths.totals(|node| owners[node] as usize), ROWS) {
        let shared = size(shared.get(&Some(node)).map_or(0, |shared| shared.bytes));
        let figures = [&size(held.bytes), &share(held.bytes, whole.bytes), &count(held.objects), &shared];
        push_row(&mut text, &figures.map(String::as_str), &paths.describe(node));
    }
    text.push('\n');
    push_row(&mut text, &["size", "share", "objects"], "kind");
    for (kind, all) in largest(paths.totals(|node| snapshot.kind_of(node)), ROWS) {
        push_row(&mut text, &[&size(all.bytes), &share(all.bytes, whole.bytes), &count(all.objects)], kind);
    }
    text
}

/// Whether each node would die with its owner. A dominator lies on every path, so it comes earlier in the order.
fn exclusive_to_owners(paths: &Paths, owners: &[u32]) -> Vec<bool> {
    let (dominators, mut is_exclusive) = (dominators(paths.snapshot), vec![false; owners.len()]);
    for node in paths.nodes() {
        let dominator = dominators[node] as usize;
        is_exclusive[node] =
            owners[node] as usize == node || (owners[dominator] == owners[node] && is_exclusive[dominator]);
    }
    is_exclusive
}
