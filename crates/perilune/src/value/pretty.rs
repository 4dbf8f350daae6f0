//! Values as `Debug` shows them.

use super::Value;
use crate::{AnyUserData, Function, MetaMethod, Result, Table};
use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt::{self, Debug, Formatter};

/// Deeper tables show only their addresses.
const MAX_DEPTH: usize = 32;

impl Debug for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            return Printer { f, shown: HashSet::new() }.value(self, 0);
        }
        let (variant, inner): (&str, &dyn Debug) = match self {
            Value::Nil => return f.write_str("Nil"),
            Value::Boolean(inner) => ("Boolean", inner),
            Value::LightUserData(inner) => ("LightUserData", inner),
            Value::Integer(inner) => ("Integer", inner),
            Value::Number(inner) => ("Number", inner),
            Value::String(inner) => ("String", inner),
            Value::Table(inner) => return inner.fmt(f),
            Value::Function(inner) => return inner.fmt(f),
            Value::Thread(inner) => return inner.fmt(f),
            Value::UserData(inner) => return inner.fmt(f),
            Value::Error(inner) => ("Error", inner),
            Value::Other(inner) => ("Other", inner),
        };
        f.debug_tuple(variant).field(inner).finish()
    }
}

impl Value {
    /// An order for keys that is the same in every run, as far as they are not objects.
    pub(crate) fn order(&self, other: &Value) -> Ordering {
        let rank = |value: &Value| match value {
            Value::Boolean(boolean) => usize::from(*boolean),
            Value::Integer(_) | Value::Number(_) => 2,
            Value::String(_) => 3,
            _ => 4,
        };
        let (left, right) = (self.as_number().unwrap_or(0.0), other.as_number().unwrap_or(0.0));
        let by_value = || (self.as_integer(), self.as_string()).cmp(&(other.as_integer(), other.as_string()));
        rank(self).cmp(&rank(other)).then(left.total_cmp(&right)).then_with(by_value)
    }
}

struct Printer<'a, 'b> {
    f: &'a mut Formatter<'b>,
    /// Each table is shown once, since tables that share their parts can unfold into any size.
    shown: HashSet<Table>,
}

fn as_name(key: &Value) -> Option<&str> {
    let is_name = |name: &&str| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    key.as_string()?.to_str().ok().filter(is_name)
}

fn debug_text(userdata: &AnyUserData) -> Result<String> {
    let own = userdata.metatable().and_then(|metatable| metatable.get::<Function>(MetaMethod::ToDebugString));
    own.map_or_else(|_| Value::from(userdata.clone()).to_string(), |own| own.call(userdata))
}

impl Printer<'_, '_> {
    fn value(&mut self, value: &Value, depth: usize) -> fmt::Result {
        let text = match value {
            Value::String(string) => return write!(self.f, "{string:?}"),
            Value::Table(table) if depth < MAX_DEPTH && self.shown.insert(table.clone()) => {
                match table.pairs().collect() {
                    Ok(entries) => return self.table(entries, depth),
                    Err(_) => None,
                }
            }
            Value::Table(_) => None,
            Value::UserData(userdata) => debug_text(userdata).ok(),
            _ if value.is_null() => Some("null".into()),
            _ => value.to_string().ok(),
        };
        match text {
            Some(text) => self.f.write_str(&text),
            None => write!(self.f, "{}: {:#x}", value.type_name(), value.to_pointer().addr()),
        }
    }

    fn table(&mut self, mut entries: Vec<(Value, Value)>, depth: usize) -> fmt::Result {
        if entries.is_empty() {
            return self.f.write_str("{}");
        }
        entries.sort_by(|(left, _), (right, _)| left.order(right));
        let is_sequence = (1..).zip(&entries).all(|(index, (key, _))| key.as_integer() == Some(index));
        self.f.write_str("{\n")?;
        for (key, value) in &entries {
            write!(self.f, "{:1$}", "", 2 * depth + 2)?;
            if let Some(name) = as_name(key) {
                write!(self.f, "{name} = ")?;
            } else if !is_sequence {
                self.f.write_str("[")?;
                self.value(key, MAX_DEPTH)?;
                self.f.write_str("] = ")?;
            }
            self.value(value, depth + 1)?;
            self.f.write_str(",\n")?;
        }
        write!(self.f, "{:1$}}}", "", 2 * depth)
    }
}
