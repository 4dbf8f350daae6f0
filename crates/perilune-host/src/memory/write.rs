//! The `.heapsnapshot` form: JSON, with flat lists of numbers for the nodes and the edges, and a list of texts.
//!
//! The graph is never built. The heap is walked once for each list, so writing takes about ten bytes for an object.

use super::names::{Names, Texts, push_json};
use super::object_set::{GRANULES_PER_REGION, place_of};
use super::reach::{Reached, as_thread};
use foldhash::HashMap;
use perilune_stdlib::fields::LOADED;
use perilune_vm::census::{Activation, Label, Reference, Strength};
use perilune_vm::object::{Kind, Object};
use perilune_vm::{Thread, Value, Variant, Vm};
use std::cell::RefCell;
use std::io::{self, Write};

/// The types are V8's, in its order, which some readers rely on.
const META: &str = r#"{"node_fields":["type","name","id","self_size","edge_count","trace_node_id","detachedness"],
"node_types":[["hidden","array","string","object","code","closure","regexp","number","native","synthetic",
"concatenated string","sliced string","symbol","bigint","object shape"],
"string","number","number","number","number","number"],
"edge_fields":["type","name_or_index","to_node"],
"edge_types":[["context","element","property","internal","hidden","shortcut","weak"],"string_or_number","node"],
"trace_function_info_fields":["function_id","name","script_name","script_id","line","column"],
"trace_node_fields":["id","function_info_index","count","size","children"],
"sample_fields":["timestamp_us","last_assigned_id"],
"location_fields":["object_index","script_id","line","column"]}"#;
const NODE_FIELDS: usize = 7;
const BUFFER_SIZE: usize = 1 << 16;

#[derive(Clone, Copy)]
enum NodeType {
    Hidden = 0,
    String = 2,
    Object = 3,
    Code = 4,
    Closure = 5,
    Synthetic = 9,
}

#[derive(Clone, Copy)]
enum EdgeType {
    Context,
    Element,
    Property,
    Internal,
    Hidden,
    Shortcut,
    Weak,
}

/// In the order in which they are numbered.
#[derive(Clone, Copy)]
enum Node {
    Root,
    Runtime,
    Host,
    Frame(Activation),
    Object(Object),
}

const GROUPS: [Node; 3] = [Node::Root, Node::Runtime, Node::Host];

/// The graph of a state that is standing still.
struct Graph<'a> {
    vm: &'a Vm,
    reached: Reached,
    /// By the addresses of their threads, and then from the outermost in.
    frames: Vec<(Thread, Activation)>,
}

impl<'a> Graph<'a> {
    fn of(vm: &'a Vm) -> Graph<'a> {
        let (reached, mut frames) = (Reached::of(vm), Vec::new());
        for thread in reached.others.members().iter().filter_map(|&object| as_thread(object)) {
            let first = frames.len();
            frames.extend(thread.activations().map(|activation| (thread, activation)));
            frames[first..].reverse();
        }
        Graph { vm, reached, frames }
    }

    fn nodes(&self) -> impl Iterator<Item = Node> {
        let frames = self.frames.iter().map(|&(_, activation)| Node::Frame(activation));
        GROUPS.into_iter().chain(frames).chain(self.reached.objects().map(Node::Object))
    }

    /// The places from which a script can start, in the order in which paths prefer them.
    fn named_roots(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let vm = self.vm;
        let loaded = vm.registry().entries().find(|(key, _)| key.as_bytes() == Some(LOADED.as_bytes()));
        let running = Some(vm.thread()).filter(|&thread| thread != vm.main_thread());
        let roots = [
            ("_G", vm.globals()),
            ("package.loaded", loaded.map(|(_, modules)| modules).into()),
            ("main thread", vm.main_thread().into()),
            ("running coroutine", running.into()),
            ("registry", vm.registry().into()),
        ];
        roots.into_iter()
    }

    /// Visits the type, the label and the number of the target of each edge, and the target if it is an object.
    fn edges(&self, node: Node, mut visit: impl FnMut(EdgeType, Label, usize, Option<Object>)) {
        let mut to_object = |kind, label: Label, target| {
            if let Some(place) = self.reached.find(target) {
                visit(kind, label, GROUPS.len() + self.frames.len() + place, Some(target));
            }
        };
        let mut follow = |Reference { target, label, strength }: Reference| {
            let kind = match (strength, label) {
                (Strength::WithKey(key), _) if self.reached.find(key).is_none() => return,
                (Strength::Weak, _) => EdgeType::Weak,
                (_, Label::Entry(key)) if element_index(key).is_some() => EdgeType::Element,
                (_, Label::Entry(_)) => EdgeType::Property,
                (_, Label::Variable(_)) => EdgeType::Context,
                (_, Label::Part(_)) => EdgeType::Internal,
                (_, Label::Hidden) => EdgeType::Hidden,
            };
            to_object(kind, label, target);
        };
        let numbered = |(number, target): (i64, Object)| {
            follow(Reference { target, label: Label::Entry(number.into()), strength: Strength::Strong })
        };
        match node {
            Node::Root => {
                for (name, root) in self.named_roots() {
                    root.as_object().into_iter().for_each(|it| to_object(EdgeType::Shortcut, Label::Part(name), it));
                }
                (1..GROUPS.len()).for_each(|it| visit(EdgeType::Element, Label::Entry((it as i64).into()), it, None));
            }
            Node::Runtime => (1..).zip(self.vm.runtime_roots()).for_each(numbered),
            Node::Host => (1..).zip(self.vm.host_roots()).for_each(numbered),
            Node::Frame(activation) => activation.references(follow),
            Node::Object(object) => {
                self.vm.references(object, follow);
                if object.kind() == Kind::Thread {
                    let below = |address| self.frames.partition_point(|(thread, _)| thread.address() < address);
                    for frame in below(object.address())..below(object.address() + 1) {
                        visit(EdgeType::Internal, Label::Part("frame"), GROUPS.len() + frame, None);
                    }
                }
            }
        }
    }
}

fn element_index(key: Value) -> Option<usize> {
    i32::try_from(key.as_integer()?).ok()?.try_into().ok()
}

/// Objects never move, so an address identifies one from snapshot to snapshot, which DevTools needs to compare two.
/// An identifier has 32 bits, so the regions of the address space are numbered as they are met.
#[derive(Default)]
struct Identities(RefCell<HashMap<usize, usize>>);

impl Identities {
    /// Objects have odd numbers, as in V8.
    fn of(&self, object: Object) -> usize {
        let ((region, granule), mut known) = (place_of(object), self.0.borrow_mut());
        let next = known.len() + 1;
        (*known.entry(region).or_insert(next) * GRANULES_PER_REGION + granule) * 2 + 1
    }
}

/// Keeps the first error, so that a walk need not stop for one.
struct Output<'a> {
    sink: &'a mut dyn Write,
    buffer: Vec<u8>,
    outcome: io::Result<()>,
    separator: &'static [u8],
}

impl Output<'_> {
    fn text(&mut self, text: &str) {
        self.buffer.extend(text.as_bytes());
        self.separator = b"";
    }

    fn row<const N: usize>(&mut self, numbers: [usize; N]) {
        for number in numbers {
            self.buffer.extend_from_slice(std::mem::replace(&mut self.separator, b","));
            self.buffer.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
        }
        self.separator = b"\n,";
        self.drain_beyond(BUFFER_SIZE);
    }

    fn drain_beyond(&mut self, size: usize) {
        if self.buffer.len() > size {
            if self.outcome.is_ok() {
                self.outcome = self.sink.write_all(&self.buffer);
            }
            self.buffer.clear();
        }
    }
}

struct Writer<'a> {
    graph: &'a Graph<'a>,
    identities: &'a Identities,
    names: Names,
    /// Text 0 is empty, those of the heap's strings follow, and then these.
    texts: Texts,
    output: Output<'a>,
}

impl Writer<'_> {
    fn header(&mut self) {
        let (mut nodes, mut edges) = (0usize, 0usize);
        for node in self.graph.nodes() {
            nodes += 1;
            self.graph.edges(node, |_, label, _, target| {
                edges += 1;
                target.into_iter().for_each(|target| self.names.learn(label, target));
            });
        }
        let counts = format!(r#""node_count":{nodes},"edge_count":{edges},"trace_function_count":0"#);
        self.output.text(&format!(r#"{{"snapshot":{{"meta":{META},{counts}}}"#));
    }

    fn nodes(&mut self) {
        let (graph, vm) = (self.graph, self.graph.vm);
        self.output.text(",\n\"nodes\":[");
        for (number, node) in graph.nodes().enumerate() {
            let (kind, name) = self.describe(node);
            let (id, size) = match node {
                Node::Object(object) => (self.identities.of(object), vm.size_of_object(object)),
                Node::Frame(_) => (number * 2, 0),
                _ => (number * 2 + 1, 0),
            };
            let mut edges = 0;
            graph.edges(node, |_, _, _, _| edges += 1);
            self.output.row([kind as usize, name, id, size, edges, 0, 0]);
        }
    }

    fn describe(&mut self, node: Node) -> (NodeType, usize) {
        let (kind, object) = match node {
            Node::Root => return (NodeType::Synthetic, 0),
            Node::Runtime => return (NodeType::Synthetic, self.texts.intern(b"(runtime)")),
            Node::Host => return (NodeType::Synthetic, self.texts.intern(b"(host handles)")),
            Node::Frame(activation) => match activation.frame.function().as_object() {
                Some(function) => (NodeType::Synthetic, function),
                None => return (NodeType::Synthetic, self.texts.intern(b"?")),
            },
            Node::Object(object) => match object.kind() {
                Kind::String => return (NodeType::String, text_of_string(self.graph, object)),
                Kind::Table | Kind::Userdata | Kind::Thread => (NodeType::Object, object),
                Kind::Closure | Kind::Native => (NodeType::Closure, object),
                Kind::Proto => (NodeType::Code, object),
                Kind::Upvalue | Kind::Shape | Kind::Buffer => (NodeType::Hidden, object),
            },
        };
        (kind, self.names.of(self.graph.vm, &mut self.texts, object))
    }

    fn edges(&mut self) {
        let (graph, texts) = (self.graph, &mut self.texts);
        self.output.text("],\n\"edges\":[");
        for node in graph.nodes() {
            graph.edges(node, |kind, label, target, _| {
                let name = match (kind, label) {
                    (EdgeType::Element, Label::Entry(key)) => element_index(key).unwrap_or(0),
                    (_, Label::Entry(key)) => text_of_key(graph, texts, key),
                    (_, Label::Variable(name)) => texts.intern(name),
                    (_, Label::Part(name)) => texts.intern(name.as_bytes()),
                    (_, Label::Hidden) => 0,
                };
                self.output.row([kind as usize, name, target * NODE_FIELDS]);
            });
        }
    }

    fn strings(mut self) -> io::Result<()> {
        self.output.text("],\n\"trace_function_infos\":[],\"trace_tree\":[],\"samples\":[],\"locations\":[]");
        self.output.text(",\n\"strings\":[\"\"");
        for string in self.graph.reached.strings.members().iter().filter_map(|&it| Value::from_object(it)) {
            push_json(&mut self.output.buffer, string.as_bytes().unwrap_or_default());
            self.output.drain_beyond(BUFFER_SIZE);
        }
        self.output.drain_beyond(0);
        let Output { sink, outcome, .. } = self.output;
        outcome?;
        sink.write_all(&self.texts.json)?;
        sink.write_all(b"]}\n")?;
        sink.flush()
    }
}

fn text_of_string(graph: &Graph, string: Object) -> usize {
    graph.reached.strings.find(string).map_or(0, |number| number + 1)
}

fn text_of_key(graph: &Graph, texts: &mut Texts, key: Value) -> usize {
    match key.variant() {
        Variant::String(string) => text_of_string(graph, string.object()),
        Variant::Integer(integer) => texts.add(format!("[{integer}]").as_bytes()),
        Variant::Float(float) => texts.add(format!("[{float:?}]").as_bytes()),
        Variant::Boolean(boolean) => texts.intern(if boolean { b"[true]" } else { b"[false]" }),
        _ => texts.intern(&[b"[", key.lua_type().name().as_bytes(), b" key]"].concat()),
    }
}

/// Writes all that is alive. The frames must be up to date, as they are in a native. This is not a safepoint.
pub fn write_snapshot(vm: &mut Vm, sink: &mut dyn Write) -> io::Result<()> {
    let (vm, identities) = vm.beside_attachment::<Identities>();
    let graph = &Graph::of(vm);
    let (names, texts) =
        (Names::new(vm, &graph.reached), Texts::numbered_from(graph.reached.strings.members().len() + 1));
    let output = Output { sink, buffer: Vec::new(), outcome: Ok(()), separator: b"" };
    let mut writer = Writer { graph, identities, names, texts, output };
    writer.header();
    writer.nodes();
    writer.edges();
    writer.strings()
}
