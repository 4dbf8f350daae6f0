//! A snapshot that has been read, and checked so that no index in it is out of range.

use serde::Deserialize;
use std::io::{self, Read};
use std::ops::Range;

/// The objects of a heap and the references between them, from which text reports are made.
pub struct HeapSnapshot {
    /// The first is the root.
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
    pub(super) texts: Vec<Box<str>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NodeType {
    Object,
    String,
    Code,
    /// A group of roots, or an active function.
    Synthetic,
    Other,
}

pub(super) struct Node {
    pub kind: NodeType,
    pub name: u32,
    pub id: u64,
    pub size: i64,
    pub edges: Range<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum EdgeType {
    Variable,
    Element,
    Field,
    Part,
    Hidden,
    Weak,
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub kind: EdgeType,
    /// A text, or for an element or a hidden edge a number.
    pub name: u32,
    pub target: u32,
}

#[derive(Deserialize)]
struct File {
    snapshot: Header,
    nodes: Vec<u64>,
    edges: Vec<u32>,
    strings: Vec<Box<str>>,
}

#[derive(Deserialize)]
struct Header {
    meta: Meta,
}

#[derive(Deserialize)]
struct Meta {
    node_fields: Vec<String>,
    node_types: Vec<serde_json::Value>,
    edge_fields: Vec<String>,
    edge_types: Vec<serde_json::Value>,
}

fn columns<const N: usize>(fields: &[String], wanted: [&str; N]) -> Option<[usize; N]> {
    let found = wanted.iter().map(|name| fields.iter().position(|field| field == name));
    found.collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn types<T>(names: &serde_json::Value, classify: impl Fn(&str) -> T) -> Option<Vec<T>> {
    names.as_array()?.iter().map(|name| name.as_str().map(&classify)).collect()
}

impl File {
    fn nodes(&self) -> Option<Vec<Node>> {
        let Meta { node_fields, node_types, .. } = &self.snapshot.meta;
        let [kind, name, id, size, edges] = columns(node_fields, ["type", "name", "id", "self_size", "edge_count"])?;
        let kinds = types(node_types.get(kind)?, |name| match name {
            "object" => NodeType::Object,
            "string" | "concatenated string" | "sliced string" => NodeType::String,
            "code" => NodeType::Code,
            "synthetic" => NodeType::Synthetic,
            _ => NodeType::Other,
        })?;
        let (mut end, mut total) = (0u32, 0u64);
        let node = |row: &[u64]| {
            let start = end;
            end = end.checked_add(row[edges].try_into().ok()?)?;
            // This leaves the reports' arithmetic room.
            total = total.checked_add(row[size]).filter(|&total| total < 1 << 56)?;
            let name = u32::try_from(row[name]).ok().filter(|&name| (name as usize) < self.strings.len())?;
            let kind = *kinds.get(row[kind] as usize)?;
            Some(Node { kind, name, id: row[id], size: row[size] as i64, edges: start..end })
        };
        self.nodes.chunks_exact(node_fields.len()).map(node).collect()
    }

    fn edges(&self) -> Option<Vec<Edge>> {
        let Meta { node_fields, edge_fields, edge_types, .. } = &self.snapshot.meta;
        let [kind, name, target] = columns(edge_fields, ["type", "name_or_index", "to_node"])?;
        let kinds = types(edge_types.get(kind)?, |name| match name {
            "context" => EdgeType::Variable,
            "element" => EdgeType::Element,
            "property" => EdgeType::Field,
            "hidden" => EdgeType::Hidden,
            "weak" => EdgeType::Weak,
            _ => EdgeType::Part,
        })?;
        let edge = |row: &[u32]| {
            let (kind, name, target) = (*kinds.get(row[kind] as usize)?, row[name], row[target] as usize);
            let has_name = matches!(kind, EdgeType::Element | EdgeType::Hidden) || (name as usize) < self.strings.len();
            let is_node = target.is_multiple_of(node_fields.len()) && target + node_fields.len() <= self.nodes.len();
            (has_name && is_node).then(|| Edge { kind, name, target: (target / node_fields.len()) as u32 })
        };
        self.edges.chunks_exact(edge_fields.len()).map(edge).collect()
    }
}

impl HeapSnapshot {
    /// Reads a `.heapsnapshot` file. Anything else is an error of the kind [`io::ErrorKind::InvalidData`].
    pub fn read(input: impl Read) -> io::Result<HeapSnapshot> {
        let invalid =
            |reason: &str| io::Error::new(io::ErrorKind::InvalidData, format!("not a heap snapshot: {reason}"));
        let file: File = serde_json::from_reader(io::BufReader::new(input)).map_err(|error| {
            if error.is_io() { error.into() } else { invalid(&super::text::printable(&error.to_string())) }
        })?;
        let nodes = file.nodes().ok_or_else(|| invalid("a node is malformed"))?;
        let edges = file.edges().ok_or_else(|| invalid("an edge is malformed"))?;
        if nodes.last().is_none_or(|last| last.edges.end as usize != edges.len()) {
            return Err(invalid("its nodes and edges do not match"));
        }
        Ok(HeapSnapshot { nodes, edges, texts: file.strings })
    }

    /// A text that names the largest retainers by their paths from a root, and then the largest kinds of object.
    pub fn report(&self) -> String {
        super::retainers::report(self)
    }

    /// A text that names the retainers and the kinds of object that have grown most since an `earlier` snapshot.
    pub fn growth_since(&self, earlier: &HeapSnapshot) -> String {
        super::growth::report(earlier, self)
    }

    /// The edges that keep their targets alive.
    pub(super) fn strong_edges(&self, node: usize) -> impl Iterator<Item = &Edge> {
        let Range { start, end } = self.nodes[node].edges;
        self.edges[start as usize..end as usize].iter().filter(|edge| edge.kind != EdgeType::Weak)
    }

    pub(super) fn text(&self, index: u32) -> &str {
        &self.texts[index as usize]
    }

    /// What a node has in common with others of its kind.
    pub(super) fn kind_of(&self, node: usize) -> &str {
        match self.nodes[node].kind {
            NodeType::String => "string",
            NodeType::Code => "bytecode",
            _ => self.text(self.nodes[node].name),
        }
    }
}

impl std::fmt::Debug for HeapSnapshot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HeapSnapshot").field("nodes", &self.nodes.len()).finish_non_exhaustive()
    }
}
