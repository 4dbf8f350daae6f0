//! Lays out a value that has been inspected: on one line if it fits, or else with an entry to a line.

use super::style::Painter;
use anstyle::Style;

const WIDTH: usize = 80;
const INDENT: usize = 2;

/// Painted text, and how many characters of it show.
#[derive(Default)]
pub struct Text {
    painted: String,
    width: usize,
}

impl Text {
    pub fn new(painter: Painter, style: Style, text: &str) -> Text {
        Text { painted: painter.paint(style, text), width: text.chars().count() }
    }

    pub fn plain(text: &str) -> Text {
        Text { painted: text.to_owned(), width: text.chars().count() }
    }

    pub fn then(self, next: Text) -> Text {
        Text { painted: self.painted + &next.painted, width: self.width + next.width }
    }
}

pub enum Node {
    Atom(Text),
    /// It has at least one entry.
    Table {
        title: Text,
        entries: Vec<Entry>,
    },
}

pub struct Entry {
    /// With its `=`. Empty in a sequence.
    pub key: Text,
    pub value: Node,
}

impl Entry {
    fn width(&self) -> usize {
        self.key.width + self.value.width()
    }

    /// Such entries share lines.
    fn is_plain_item(&self) -> bool {
        self.key.width == 0 && matches!(self.value, Node::Atom(_))
    }
}

impl Node {
    /// On one line.
    fn width(&self) -> usize {
        match self {
            Node::Atom(text) => text.width,
            Node::Table { title, entries } => title.width + 2 + entries.iter().map(|it| it.width() + 2).sum::<usize>(),
        }
    }

    /// Its first line starts at `column`, and the others are indented from `indent`.
    pub fn lay_out(&self, indent: usize, column: usize) -> String {
        let (title, entries) = match self {
            Node::Atom(text) => return text.painted.clone(),
            Node::Table { title, entries } => (&title.painted, entries),
        };
        let inner = indent + INDENT;
        let show = |entry: &Entry, column| entry.key.painted.clone() + &entry.value.lay_out(inner, column);
        if column + self.width() < WIDTH {
            return format!("{title}{{ {} }}", entries.iter().map(|it| show(it, 0)).collect::<Vec<_>>().join(", "));
        }
        let (mut text, mut used) = (format!("{title}{{"), WIDTH);
        for entry in entries {
            if entry.is_plain_item() && used + entry.width() + 2 <= WIDTH {
                text.push(' ');
                used += 1;
            } else {
                text += &format!("\n{:inner$}", "");
                used = inner;
            }
            text += &(show(entry, used + entry.key.width) + ",");
            used = if entry.is_plain_item() { used + entry.width() + 1 } else { WIDTH };
        }
        text + &format!("\n{:indent$}}}", "")
    }
}
