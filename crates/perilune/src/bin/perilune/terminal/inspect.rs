//! Shows a value with the contents of its tables. However large or circular those are, the text is short.

use super::layout::{Entry, Node, Text};
use super::names::as_name;
use super::style::{self, Painter, printable, quoted, start_of};
use anstyle::Style;
use perilune_stdlib::chunk::catchable;
use perilune_vm::{Event, Result, Str, Table, Value, Variant, Vm};
use std::cmp::Ordering;

const MAX_DEPTH: usize = 5;
/// The entries of all the tables together.
const MAX_ENTRIES: usize = 200;
/// The entries of one table, and the bytes of one string: for the value itself, and for those inside it.
const MAX_TABLE: [usize; 2] = [100, 20];
const MAX_STRING: [usize; 2] = [4000, 200];
/// Of a table with more keys, only the first that `next` gives are sorted.
const MAX_SORTED: usize = 10_000;

/// Whether `__tostring` is asked, which runs Lua code. No other metamethod ever is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ToString {
    Call,
    Ignore,
}

pub fn inspect(vm: &mut Vm, value: Value, painter: Painter, to_string: ToString) -> Result<Node> {
    Inspector { vm, painter, to_string, open: Vec::new(), entries_left: MAX_ENTRIES }.value(value)
}

struct Inspector<'vm> {
    vm: &'vm mut Vm,
    painter: Painter,
    to_string: ToString,
    /// The tables that are being shown, outermost first.
    open: Vec<Table>,
    entries_left: usize,
}

impl Inspector<'_> {
    fn text(&self, style: Style, text: &str) -> Text {
        Text::new(self.painter, style, text)
    }

    fn limit(&self, limits: [usize; 2]) -> usize {
        limits[usize::from(!self.open.is_empty())]
    }

    fn value(&mut self, value: Value) -> Result<Node> {
        if let Some(description) = self.own_description(value)? {
            return Ok(Node::Atom(self.clipped(style::OBJECT, description.bytes(), printable)));
        }
        match value.as_table() {
            Some(table) => self.table(table),
            None => self.atom(value).map(Node::Atom),
        }
    }

    /// A value whose `__tostring` fails is shown as if it had none.
    fn own_description(&mut self, value: Value) -> Result<Option<Str>> {
        if self.to_string == ToString::Ignore || self.vm.metamethod(value, Event::ToString).is_nil() {
            return Ok(None);
        }
        match self.vm.protect(|vm| vm.display(value)) {
            Ok(description) => Ok(Some(description)),
            Err(failure) => catchable(self.vm, failure).map(|_| None),
        }
    }

    /// Without any contents.
    fn atom(&mut self, value: Value) -> Result<Text> {
        let style = match value.variant() {
            Variant::String(string) => return Ok(self.clipped(style::STRING, string.bytes(), quoted)),
            Variant::Closure(closure) => {
                let (source, line) = (printable(&closure.proto.short_source()), closure.proto.bytecode.line_defined);
                return Ok(self.text(style::OBJECT, &format!("function <{source}:{line}>")));
            }
            Variant::Nil | Variant::Boolean(_) | Variant::Integer(_) | Variant::Float(_) => style::LITERAL,
            _ => style::OBJECT,
        };
        let text = self.vm.display_plainly(value)?;
        Ok(self.clipped(style, text.bytes(), printable))
    }

    fn clipped(&self, style: Style, bytes: &[u8], escape: fn(&[u8]) -> String) -> Text {
        let shown = start_of(bytes, self.limit(MAX_STRING));
        let text = self.text(style, &escape(shown));
        match bytes.len() - shown.len() {
            0 => text,
            left => text.then(self.text(style::ASIDE, &format!("... {left} more bytes"))),
        }
    }

    fn table(&mut self, table: Table) -> Result<Node> {
        if self.open.contains(&table) {
            return Ok(Node::Atom(self.text(style::ASIDE, "<cycle>")));
        }
        let title = self.title(table)?;
        if table.entries().next().is_none() {
            return Ok(Node::Atom(title.then(Text::plain("{}"))));
        } else if self.open.len() == MAX_DEPTH || self.entries_left == 0 {
            return Ok(Node::Atom(title.then(self.text(style::ASIDE, "{...}"))));
        }
        let Selection { items, pairs, left_out } = select(table, self.limit(MAX_TABLE).min(self.entries_left));
        // They are paid for at once, so that a large first value does not crowd out those after it.
        self.entries_left -= items.len() + pairs.len();
        let height = self.vm.height();
        if self.to_string == ToString::Call {
            // Lua code may take them out of the table, and collect.
            let values = items.iter().chain(pairs.as_flattened());
            values.into_iter().try_for_each(|&value| self.vm.push(value))?;
        }
        self.open.push(table);
        let mut entries = Vec::new();
        for item in items {
            entries.push(Entry { key: Text::default(), value: self.value(item)? });
        }
        for [key, value] in pairs {
            entries.push(Entry { key: self.key(key)?.then(Text::plain(" = ")), value: self.value(value)? });
        }
        if left_out > 0 {
            let value = Node::Atom(self.text(style::ASIDE, &format!("... {left_out} more")));
            entries.push(Entry { key: Text::default(), value });
        }
        self.open.pop();
        self.vm.set_height(height)?;
        Ok(Node::Table { title, entries })
    }

    /// The `__name` of its metatable.
    fn title(&mut self, table: Table) -> Result<Text> {
        let name = table.metatable().map_or(Ok(Value::NIL), |metatable| self.vm.raw_get_field(metatable, "__name"))?;
        let title = |name| self.clipped(style::OBJECT, name, printable).then(Text::plain(" "));
        Ok(name.as_bytes().map(title).unwrap_or_default())
    }

    fn key(&mut self, key: Value) -> Result<Text> {
        if let Some(name) = key.as_bytes().filter(|name| name.len() <= self.limit(MAX_STRING)).and_then(as_name) {
            return Ok(Text::plain(&name));
        }
        let text = match self.own_description(key)? {
            Some(description) => self.clipped(style::OBJECT, description.bytes(), printable),
            None => self.atom(key)?,
        };
        Ok(Text::plain("[").then(text).then(Text::plain("]")))
    }
}

/// The entries of a table that are shown.
struct Selection {
    /// The values at 1, 2 and so on.
    items: Vec<Value>,
    pairs: Vec<[Value; 2]>,
    left_out: usize,
}

/// A long sequence leaves up to half of the room to the other keys.
fn select(table: Table, room: usize) -> Selection {
    let sequence = || (1..).map(|index| table.get_integer(index)).take_while(|value| !value.is_nil());
    let length = sequence().count();
    let is_item = |key: Value| key.as_integer().is_some_and(|index| (1..=length as i64).contains(&index));
    let mut others = table.entries().filter(|&(key, _)| !is_item(key));
    let mut pairs: Vec<[Value; 2]> = others.by_ref().take(MAX_SORTED).map(Into::into).collect();
    let total = length + pairs.len() + others.count();
    pairs.sort_by(|[left, _], [right, _]| compare_keys(left, right));
    let items: Vec<_> = sequence().take(room - pairs.len().min(room / 2)).collect();
    pairs.truncate(room - items.len());
    Selection { left_out: total - items.len() - pairs.len(), items, pairs }
}

/// Numbers come first, then strings, then the rest as `next` gives them.
fn compare_keys(left: &Value, right: &Value) -> Ordering {
    let number = |key: &Value| key.as_float().or(key.as_integer().map(|integer| integer as f64));
    let rank = |key: &Value| (number(key).is_none(), key.as_bytes().is_none());
    let by_number = || number(left).unwrap_or(0.0).total_cmp(&number(right).unwrap_or(0.0));
    rank(left).cmp(&rank(right)).then_with(by_number).then_with(|| left.as_bytes().cmp(&right.as_bytes()))
}
