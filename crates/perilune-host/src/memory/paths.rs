//! The tree of shortest paths from the root, and the places in it that are worth a line of a report.
//!
//! An object is charged to its shortest path, and not to its dominator. A leak often has two holders, such as a list
//! and an index, and its dominator is then only the function that has both.

use super::HeapSnapshot;
use super::snapshot::{Edge, EdgeType, NodeType};
use std::fmt::Write;

/// A retainer has at least this fraction of the whole.
const LEAST_SHARE: i64 = 200;
/// A record's field is a retainer of its own if it has this fraction of the record.
const FIELD_SHARE: i64 = 8;
/// How many steps one link of a chain may take, as through a closure and its upvalue.
const LINK_STEPS: usize = 4;
/// No retainer lies deeper, which also ends a chain whose links were not recognized.
const DEEPEST: u8 = 24;

#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub bytes: i64,
    pub objects: i64,
}

pub struct Paths<'a> {
    pub snapshot: &'a HeapSnapshot,
    /// The nodes that the root reaches, each after its parent.
    pub order: Vec<u32>,
    /// Each node's parent, and the edge from it.
    steps: Vec<Option<(u32, &'a Edge)>>,
    /// The bytes of each node and all below it.
    pub sizes: Vec<i64>,
    /// Each node's largest child, or else the root.
    heaviest: Vec<u32>,
}

impl<'a> Paths<'a> {
    pub fn of(snapshot: &'a HeapSnapshot) -> Paths<'a> {
        let (mut order, mut steps, mut next) = (vec![0], vec![None; snapshot.nodes.len()], 0);
        while let Some(&node) = order.get(next) {
            for edge in snapshot.strong_edges(node as usize).filter(|edge| edge.target != 0) {
                if steps[edge.target as usize].is_none() {
                    steps[edge.target as usize] = Some((node, edge));
                    order.push(edge.target);
                }
            }
            next += 1;
        }
        let mut sizes: Vec<i64> = snapshot.nodes.iter().map(|node| node.size).collect();
        let mut heaviest = vec![0u32; sizes.len()];
        for &node in order.iter().rev() {
            let Some((parent, _)) = steps[node as usize] else { continue };
            sizes[parent as usize] += sizes[node as usize];
            let rival = &mut heaviest[parent as usize];
            if *rival == 0 || sizes[node as usize] >= sizes[*rival as usize] {
                *rival = node;
            }
        }
        Paths { snapshot, order, steps, sizes, heaviest }
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        self.order.iter().map(|&node| node as usize)
    }

    pub fn step_to(&self, node: usize) -> Option<(usize, &'a Edge)> {
        self.steps[node].map(|(parent, edge)| (parent as usize, edge))
    }

    /// What tells an edge from the others of its node, in any snapshot.
    pub fn label(&self, edge: &Edge) -> (EdgeType, u32, &'a str) {
        let target = &self.snapshot.nodes[edge.target as usize];
        match edge.kind {
            _ if target.kind == NodeType::Synthetic => (EdgeType::Part, 0, self.snapshot.text(target.name)),
            EdgeType::Element | EdgeType::Hidden => (edge.kind, edge.name, ""),
            _ => (edge.kind, 0, self.snapshot.text(edge.name)),
        }
    }

    /// Whether a node only continues its parent, as in a linked list or a tree.
    fn is_link(&self, parent: usize, node: usize) -> bool {
        let (snapshot, kind) = (self.snapshot, self.snapshot.kind_of(node));
        let look = |node: usize| (self.step_to(node).map(|(_, edge)| self.label(edge)), snapshot.kind_of(node));
        let below = |node: &usize| Some(self.heaviest[*node] as usize).filter(|&child| child != 0);
        let mut spine = std::iter::successors(below(&node), below).take(LINK_STEPS);
        let is_variable = snapshot.nodes[parent].kind == NodeType::Synthetic;
        !is_variable
            && ((kind != "table" && kind == snapshot.kind_of(parent)) || spine.any(|it| look(it) == look(node)))
    }

    /// Which nodes are retainers by any of the `weights`. The root is one, and so is the parent of each other.
    ///
    /// A variable or a large field is worth naming. An element is not, unless it is most of its collection.
    pub fn retainers(&self, weights: &[&[i64]]) -> Vec<bool> {
        let nodes = &self.snapshot.nodes;
        let largest = |weights: &&[i64]| self.nodes().map(|node| weights[node]).max().unwrap_or(0);
        let least: Vec<i64> = weights.iter().map(|weights| (largest(weights) / LEAST_SHARE).max(1)).collect();
        let mut depths = vec![0; nodes.len()];
        depths[0] = 1;
        for node in self.nodes() {
            let Some((parent, edge)) = self.step_to(node) else { continue };
            let is_collection = nodes[parent].kind == NodeType::Object && depths[parent] > 2;
            let stands_out = |(weights, &least): (&&[i64], &i64)| {
                let share = if edge.kind == EdgeType::Element { 2 } else { FIELD_SHARE };
                weights[node] >= least && (!is_collection || weights[node] * share > weights[parent])
            };
            if (1..=DEEPEST).contains(&depths[parent])
                && edge.kind != EdgeType::Hidden
                && nodes[node].kind != NodeType::Code
                && weights.iter().zip(&least).any(stands_out)
                && (parent == 0 || !self.is_link(parent, node))
            {
                depths[node] = depths[parent] + 1;
            }
        }
        depths.into_iter().map(|depth| depth > 0).collect()
    }

    /// For each node, the nearest retainer on its path, which may be itself.
    pub fn owners(&self, is_retainer: &[bool]) -> Vec<u32> {
        let mut owners = vec![0; is_retainer.len()];
        for node in self.nodes() {
            let parent = self.step_to(node).filter(|_| !is_retainer[node]);
            owners[node] = parent.map_or(node as u32, |(parent, _)| owners[parent]);
        }
        owners
    }

    /// Adds up the objects by the group that each is in.
    pub fn totals<K: std::hash::Hash + Eq>(&self, group_of: impl Fn(usize) -> K) -> foldhash::HashMap<K, Amount> {
        let mut totals = foldhash::HashMap::<K, Amount>::default();
        for node in self.nodes().filter(|&node| self.snapshot.nodes[node].kind != NodeType::Synthetic) {
            let total = totals.entry(group_of(node)).or_default();
            (total.bytes, total.objects) = (total.bytes + self.snapshot.nodes[node].size, total.objects + 1);
        }
        totals
    }

    pub fn whole(&self) -> Amount {
        self.totals(|_| ()).remove(&()).unwrap_or_default()
    }

    /// The path to a node, with fields and elements as Lua writes them.
    pub fn describe(&self, node: usize) -> String {
        let steps: Vec<_> = std::iter::successors(self.step_to(node), |&(parent, _)| self.step_to(parent)).collect();
        let mut text = String::new();
        for &(parent, edge) in steps.iter().rev() {
            let in_frame = self.snapshot.nodes[parent].kind == NodeType::Synthetic;
            _ = match self.label(edge) {
                (_, _, name) if parent == 0 => write!(text, "{name}"),
                (EdgeType::Element | EdgeType::Hidden, index, _) => write!(text, "[{index}]"),
                (EdgeType::Field, _, name) if is_identifier(name) => write!(text, ".{name}"),
                (EdgeType::Field, _, name) if name.starts_with('[') && name.ends_with(']') => write!(text, "{name}"),
                (EdgeType::Field, _, name) => write!(text, "[\"{}\"]", name.replace('"', "\\\"")),
                (EdgeType::Variable, _, name) => {
                    write!(text, " > {} {name}", if in_frame { "local" } else { "upvalue" })
                }
                (EdgeType::Part | EdgeType::Weak, _, name) => write!(text, " > {name}"),
            };
        }
        if steps.is_empty() { "(all else)".into() } else { text }
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// The `most` entries with the most bytes, among those that have a fair part of the first's.
pub fn largest<K: Ord>(entries: impl IntoIterator<Item = (K, Amount)>, most: usize) -> Vec<(K, Amount)> {
    let mut entries: Vec<_> = entries.into_iter().collect();
    entries.sort_unstable_by(|(key, amount), (other_key, other)| (other.bytes, key).cmp(&(amount.bytes, other_key)));
    let least = entries.first().map_or(0, |(_, amount)| amount.bytes / 1000).max(1);
    entries.into_iter().take(most).take_while(|(_, amount)| amount.bytes >= least).collect()
}
