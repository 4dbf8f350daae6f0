//! The functions that samples have met, and their names. Nothing here keeps a Lua object alive.

use perilune_bytecode::Bytes;
use perilune_bytecode::names::VariableName;
use perilune_stdlib::fields::LOADED;
use perilune_vm::{Native, NativeData, Proto, Table, Value, Vm};
use std::collections::HashMap;
use std::fmt;

/// How often to ask the callers of a function that has no name yet. Each time means reading bytecode.
const NAMING_ATTEMPTS: u8 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FunctionId(u32);

impl FunctionId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Option<String>,
    /// The file or chunk of a Lua function.
    pub source: Option<String>,
    /// Zero for a main chunk or a native.
    pub line_defined: u32,
    naming_attempts: u8,
}

impl Function {
    /// A Lua function with no name is called by its place, as in `<sort.lua:12>`.
    pub fn shown_name(&self) -> String {
        match (&self.name, self.source.as_deref()) {
            (Some(name), _) => name.clone(),
            (None, Some(source)) => format!("<{}:{}>", file_name(source), self.line_defined),
            (None, None) => "?".to_owned(),
        }
    }

    /// In folded stacks a semicolon ends a name, and a hash may start a comment.
    pub fn folded_label(&self) -> String {
        self.to_string().replace(';', "；").replace("# ", "#")
    }
}

/// A chunk from a string, which is named by its text, has no folder to leave out.
fn file_name(source: &str) -> &str {
    source.rsplit_once('/').filter(|_| !source.starts_with("[string ")).map_or(source, |(_, name)| name)
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.source, self.line_defined) {
            (None, _) => write!(f, "{} (native)", self.shown_name()),
            (Some(source), 0) => write!(f, "main chunk ({source})"),
            (Some(source), _) if self.name.is_none() && file_name(source) == source => f.write_str(&self.shown_name()),
            (Some(source), line) => write!(f, "{} ({source}:{line})", self.shown_name()),
        }
    }
}

/// A chunk that is loaded again has the same functions.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Lua { source: Bytes, lines: (u32, u32), length: usize },
    Native { code: usize, data: NativeData },
}

#[derive(Default)]
pub struct Functions {
    list: Vec<Function>,
    ids: HashMap<Identity, FunctionId>,
    /// A native's data may be its state rather than its identity, so those of one name are one function.
    named_natives: HashMap<Option<String>, FunctionId>,
    /// The length of all the names and sources.
    text_size: usize,
}

/// Text that is safe on a terminal and in XML, and stays on its line.
fn printable(bytes: &[u8]) -> String {
    let is_unsafe = |character: char| character.is_control() || matches!(character, '\u{FFFE}' | '\u{FFFF}');
    String::from_utf8_lossy(bytes).replace(is_unsafe, "\u{FFFD}")
}

fn called_as(name: VariableName) -> Option<String> {
    match name.kind {
        "metamethod" if !name.name.starts_with(b"__") => Some(format!("__{}", printable(&name.name))),
        _ => Some(printable(&name.name)).filter(|name| name != "?"),
    }
}

impl Functions {
    pub fn get(&self, id: FunctionId) -> &Function {
        &self.list[id.index()]
    }

    /// About how many bytes it holds. A text is kept in the list and as a key.
    pub fn footprint(&self) -> usize {
        let key = size_of::<(Identity, FunctionId)>();
        2 * self.text_size + self.list.capacity() * size_of::<Function>() + self.ids.capacity() * key
    }

    pub fn into_list(self) -> Vec<Function> {
        self.list
    }

    fn add(&mut self, name: Option<String>, source: Option<String>, line_defined: u32) -> FunctionId {
        self.text_size += [&name, &source].into_iter().flatten().map(String::len).sum::<usize>();
        self.list.push(Function { name, source, line_defined, naming_attempts: 0 });
        FunctionId(self.list.len() as u32 - 1)
    }

    /// `closure` is nil where there is none to look for among the loaded modules.
    pub fn lua(
        &mut self,
        vm: &mut Vm,
        proto: Proto,
        closure: Value,
        caller_name: impl FnOnce() -> Option<VariableName>,
    ) -> FunctionId {
        let bytecode = &proto.bytecode;
        let source = match bytecode.source.as_deref() {
            Some([b'@', path @ ..]) => path.into(),
            _ => proto.short_source().into(),
        };
        let lines = (bytecode.line_defined, bytecode.last_line_defined);
        let identity = Identity::Lua { source: Bytes::clone(&source), lines, length: bytecode.length() };
        let id = self.ids.get(&identity).copied().unwrap_or_else(|| {
            let name = if closure.is_nil() { None } else { vm.global_name(closure).map(|name| printable(&name)) };
            let id = self.add(name, Some(printable(&source)), bytecode.line_defined);
            self.ids.insert(identity, id);
            id
        });
        let function = &mut self.list[id.index()];
        if function.name.is_none() && function.naming_attempts < NAMING_ATTEMPTS {
            function.naming_attempts += 1;
            function.name = caller_name().and_then(called_as);
            self.text_size += function.name.as_ref().map_or(0, String::len);
        }
        id
    }

    pub fn native(
        &mut self,
        vm: &mut Vm,
        native: Native,
        caller_name: impl FnOnce() -> Option<VariableName>,
    ) -> FunctionId {
        let identity = Identity::Native { code: std::ptr::from_ref(native.info).addr(), data: native.data.get() };
        if let Some(&id) = self.ids.get(&identity) {
            return id;
        }
        let name = vm.global_name(native.into()).map(|name| printable(&name));
        self.add_native(identity, name.or_else(|| called_as(caller_name()?)))
    }

    /// A native that compiled code knows only by the address of its leaf.
    pub fn leaf(
        &mut self,
        vm: &mut Vm,
        address: usize,
        caller_name: impl FnOnce() -> Option<VariableName>,
    ) -> FunctionId {
        let identity = Identity::Native { code: address, data: NativeData::None };
        if let Some(&id) = self.ids.get(&identity) {
            return id;
        }
        let values = |table: Value| table.as_table().into_iter().flat_map(Table::entries).map(|(_, value)| value);
        let mut members = values(vm.raw_get_field(vm.registry(), LOADED).unwrap_or(Value::NIL)).flat_map(values);
        let has_leaf = |native: Native| native.info.leaf.is_some_and(|leaf| leaf as usize == address);
        let native = members.find(|member| member.as_native().is_some_and(has_leaf));
        let name = native.and_then(|native| vm.global_name(native)).map(|name| printable(&name));
        self.add_native(identity, name.or_else(|| called_as(caller_name()?)))
    }

    fn add_native(&mut self, identity: Identity, name: Option<String>) -> FunctionId {
        let id = self.named_natives.get(&name).copied().unwrap_or_else(|| self.add(name.clone(), None, 0));
        self.named_natives.insert(name, id);
        self.ids.insert(identity, id);
        id
    }
}
