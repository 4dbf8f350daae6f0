//! The IR as text. Nodes and blocks are numbered in order of appearance, and addresses are left out, so that the text
//! is the same in every run.

use super::{BlockId, Class, Graph, Node, Op, Part};
use hashbrown::HashMap;
use std::fmt::{self, Display, Formatter};

struct Printer<'a> {
    graph: &'a Graph,
    numbers: HashMap<Node, usize>,
}

fn describe(part: Part) -> String {
    match part {
        Part::Field(half, slot, _) => format!("Field{half:?}[{slot}]"),
        Part::Element(half, bias) => format!("Element{half:?}[{bias:+}]"),
        Part::Upvalue(index) => format!("Upvalue[{index}]"),
        _ => format!("{part:?}"),
    }
}

impl Printer<'_> {
    fn name(&self, node: Node) -> String {
        match self.graph[node].op {
            Op::Undefined => "_".into(),
            Op::Vm => "vm".into(),
            Op::Base => "base".into(),
            Op::Virtual => "virtual".into(),
            Op::Int(value) if (1 << 36..1 << 48).contains(&value) => "address".into(),
            Op::Int(value) => value.to_string(),
            Op::Float(bits) => format!("{:?}", f64::from_bits(bits)),
            _ => self.numbers.get(&node).map_or("v?".into(), |number| format!("v{number}")),
        }
    }

    fn label(&self, block: BlockId) -> String {
        self.graph.order.iter().position(|&other| other == block).map_or("b?".into(), |number| format!("b{number}"))
    }

    fn symbol(&self, address: usize) -> &str {
        self.graph.symbols.iter().find(|symbol| symbol.0 == address).map_or("function", |symbol| symbol.1)
    }

    fn operation(&self, op: Op) -> String {
        match op {
            Op::Binary(op) => format!("{op:?}"),
            Op::FloatBinary(op) => format!("Float{op:?}"),
            Op::Unary(op) => format!("{op:?}"),
            Op::Load(at) => format!("Load{:?}[<<{} {:+}]", at.width, at.shift, at.offset),
            Op::Store(at) => format!("Store{:?}[<<{} {:+}]", at.width, at.shift, at.offset),
            Op::Read(part) => format!("Read {}", describe(part)),
            Op::Write(part) => format!("Write {}", describe(part)),
            Op::CallProtected { .. } => "CallProtected".into(),
            Op::Guard(cond, _) => format!("Guard {cond:?}"),
            Op::Poll(_) => "Poll".into(),
            Op::Exit(_) => "Exit".into(),
            Op::Call { address, .. } => format!("Call {}", self.symbol(address)),
            Op::CallRuntime { address, .. } => format!("CallRuntime {}", self.symbol(address)),
            Op::CallYielding { address, .. } => format!("CallYielding {}", self.symbol(address)),
            Op::CallForeign(_) => "CallForeign".into(),
            Op::Passed(word) => format!("Passed {word:?}"),
            Op::CallLua { .. } => "CallLua".into(),
            Op::Jump(target) => format!("Jump {}", self.label(target)),
            Op::Branch(cond, yes, no) => format!("Branch {} {} {cond:?}", self.label(yes), self.label(no)),
            _ => format!("{op:?}"),
        }
    }

    fn instruction(&self, f: &mut Formatter<'_>, node: Node) -> fmt::Result {
        let inst = &self.graph[node];
        let target = if inst.class == Class::None { String::new() } else { format!("{} = ", self.name(node)) };
        write!(f, "  {target}{}", self.operation(inst.op))?;
        inst.args.iter().try_for_each(|&arg| write!(f, " {}", self.name(arg)))?;
        if let (Some(exit), Some(snapshot)) = (inst.op.exit(), self.graph.snapshot_of(node)) {
            let line = snapshot.proto.bytecode.line_at(snapshot.pc as usize).unwrap_or(0);
            write!(f, "  ; {:?}, line {line}", self.graph[exit].reason)?;
        }
        writeln!(f)
    }
}

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.print(f, |_, _| Ok(()))
    }
}

impl Graph {
    /// `annotate` may write lines of its own before each node's.
    pub fn print(
        &self,
        f: &mut Formatter<'_>,
        mut annotate: impl FnMut(&mut Formatter<'_>, Node) -> fmt::Result,
    ) -> fmt::Result {
        let values = self.nodes().filter(|&node| self[node].class != Class::None);
        let printer = Printer { graph: self, numbers: values.zip(0..).collect() };
        for &id in &self.order {
            let block = &self[id];
            let note = if block.is_loop_header {
                " loop"
            } else if block.is_cold {
                " cold"
            } else {
                ""
            };
            writeln!(f, "{}:{note}", printer.label(id))?;
            for &node in block.phis.iter().chain(&block.body) {
                annotate(f, node)?;
                printer.instruction(f, node)?;
            }
        }
        Ok(())
    }
}
