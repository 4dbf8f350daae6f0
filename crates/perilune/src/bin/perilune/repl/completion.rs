//! Completing the names of globals and fields. It only reads tables: pressing Tab never runs Lua code.

use perilune_vm::{Event, Str, Table, Type, Value, Variant, Vm};
use std::collections::BTreeSet;

const KEYWORDS: &str = "and break do else elseif end false for function goto if in local nil not or repeat return then \
                        true until while";
/// A chain of `__index` tables may be a circle.
const MAX_CHAIN: usize = 100;

/// Valid until Lua code next runs.
pub struct Names {
    globals: Value,
    string_metatable: Option<Table>,
    index_key: Str,
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(is_name_character)
        && !KEYWORDS.split(' ').any(|keyword| keyword == text)
}

impl Names {
    pub fn of(vm: &Vm) -> Names {
        let (string_metatable, index_key) = (vm.type_metatable(Type::String), vm.event_name(Event::Index));
        Names { globals: vm.globals(), string_metatable, index_key }
    }

    /// Where the last word of `text` starts, and what it could become. Where no word is, Tab indents.
    pub fn complete(&self, text: &str) -> (usize, Vec<String>) {
        if text.rsplit('\n').next().is_some_and(|line| line.trim().is_empty()) {
            return (text.len(), vec!["  ".to_owned()]);
        }
        let before_word = text.trim_end_matches(is_name_character);
        let before_path = text.trim_end_matches(|character| is_name_character(character) || ".:".contains(character));
        let (path, word) = (&text[before_path.len()..before_word.len()], &text[before_word.len()..]);
        let path = path.rsplit("..").next().unwrap_or(path);
        let field = |object, name| Some(self.fields(object).find(|(key, _)| *key == name)?.1);
        let object = path.split_terminator(['.', ':']).try_fold(self.globals, field);
        let fields = self.fields(object.into()).filter(|(_, value)| value.is_function() || !path.ends_with(':'));
        let keywords = KEYWORDS.split(' ').filter(|_| path.is_empty() && !word.is_empty());
        let names =
            fields.map(|(name, _)| name).chain(keywords.map(String::from)).filter(|name| name.starts_with(word));
        (before_word.len(), names.collect::<BTreeSet<_>>().into_iter().collect())
    }

    /// The named fields of a value, its own before those that it inherits.
    fn fields(&self, object: Value) -> impl Iterator<Item = (String, Value)> {
        let parent = |object: &Value| {
            let metatable = match object.variant() {
                Variant::Table(table) => table.metatable(),
                Variant::Userdata(userdata) => userdata.metatable(),
                Variant::String(_) => self.string_metatable,
                _ => None,
            };
            Some(metatable?.get(self.index_key))
        };
        let tables = std::iter::successors(Some(object), parent).take(MAX_CHAIN).filter_map(Value::as_table);
        tables.flat_map(Table::entries).filter_map(|(key, value)| {
            Some((str::from_utf8(key.as_bytes()?).ok().filter(|name| is_name(name))?.to_owned(), value))
        })
    }
}
