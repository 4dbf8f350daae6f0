//! Completing the names of variables, fields and modules. Pressing Tab never runs Lua code.

use super::locals;
use crate::terminal::modules::Modules;
use crate::terminal::names::Fields;
use crate::terminal::tokens::{KEYWORDS, Kind, is_name_character, significant_tokens};
use perilune_vm::{Value, Vm};
use std::collections::BTreeSet;

/// Valid until Lua code next runs.
pub struct Names {
    globals: Value,
    locals: Vec<(String, Value)>,
    fields: Fields,
    modules: Modules,
}

impl Names {
    pub fn of(vm: &mut Vm) -> Names {
        Names {
            locals: locals::remembered(vm),
            globals: vm.globals(),
            fields: Fields::of(vm),
            modules: Modules::of(vm),
        }
    }

    /// Where the last word of `text` starts, and what it could become. Where no word is, Tab indents.
    pub fn complete(&self, text: &str) -> (usize, Vec<String>) {
        if text.rsplit('\n').next().is_some_and(|line| line.trim().is_empty()) {
            return (text.len(), vec!["  ".to_owned()]);
        }
        if let Some(name) = unfinished_module(text) {
            let modules = self.modules.beside(name).into_iter().filter(|module| module.starts_with(name));
            return (text.len() - name.len(), modules.collect());
        }
        let before_word = text.trim_end_matches(is_name_character);
        let before_path = text.trim_end_matches(|character| is_name_character(character) || ".:".contains(character));
        let (path, word) = (&text[before_path.len()..before_word.len()], &text[before_word.len()..]);
        let path = path.rsplit("..").next().unwrap_or(path);
        let mut members: Vec<_> = self.locals.iter().cloned().chain(self.fields.named(self.globals)).collect();
        for step in path.split_terminator(['.', ':']) {
            let object = members.iter().find(|(name, _)| name == step).map_or(Value::NIL, |&(_, value)| value);
            members = self.fields.named(object).collect();
        }
        let members = members.into_iter().filter(|(_, value)| value.is_function() || !path.ends_with(':'));
        let keywords = KEYWORDS.into_iter().filter(|_| path.is_empty() && !word.is_empty());
        let names =
            members.map(|(name, _)| name).chain(keywords.map(String::from)).filter(|name| name.starts_with(word));
        (before_word.len(), names.collect::<BTreeSet<_>>().into_iter().collect())
    }
}

/// What has been typed of the name, if the text ends inside the string that is given to `require`.
fn unfinished_module(text: &str) -> Option<&str> {
    let tokens = significant_tokens(text);
    let (string, before) = tokens.split_last().filter(|(last, _)| last.kind == Kind::String)?;
    let callee = before.iter().rfind(|token| !matches!(token.text, "(" | ","))?;
    string.text.strip_prefix(['"', '\'']).filter(|name| callee.text == "require" && !name.contains(['"', '\'']))
}
