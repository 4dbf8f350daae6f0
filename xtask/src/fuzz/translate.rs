//! Rewrites a generated program in LuaJIT's dialect, line for line.
//!
//! The integer operators become calls of `bit` and `math.floor`. The meaning changes, which does no harm: both runtimes
//! get the same text. Only expressions need parsing, so everything else is copied as it comes.

use std::iter::Peekable;
use std::sync::LazyLock;

use regex::{CaptureMatches, Regex};

/// A checksum of doubles would soon be infinite, and the ends of the integers are where Perilune's turn into floats.
const REPLACEMENTS: [(&str, &str); 10] = [
    // LuaJIT's interpreter squares with `pow`, which can be off in the last bit.
    (" ^ 2)", " ^ 3)"),
    (" <const>", ""),
    (" <close>", ""),
    ("\"nltu\"", "\"nlu\""),
    ("sum * ", "wrap(sum) * "),
    ("yields * ", "wrap(yields) * "),
    ("math.maxinteger", "1125899906842623"),
    ("math.mininteger", "(-1125899906842624)"),
    ("string.pack, string.unpack", "float_text, float_bits"),
    ("log[#log + 1] = v", "log[#log + 1] = without_addresses(v)"),
];

const UNARY_PRIORITY: u8 = 12;
const KEYWORDS: &str = "break do else elseif end for function goto if in local repeat return then until while";

/// The space and comments before a token, and the token.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"0x[0-9a-f.]+(?:p[-+]?\d+)?|\d+(?:\.\d+)?(?:e[-+]?\d+)?(?:U?LL)?";
    Regex::new(&format!(r#"((?:\s|--.*)*)("(?:\\.|[^"\\])*"|{number}|\w+|\.\.\.?|[~=<>]=|<<|>>|//|::|\S)"#))
        .expect("it is well formed")
});

pub fn to_luajit(source: &str) -> String {
    let source = REPLACEMENTS.iter().fold(source.to_owned(), |text, (old, new)| text.replace(old, new));
    Translator(TOKEN.captures_iter(&source).peekable()).sequence() + "\n"
}

struct Translator<'a>(Peekable<CaptureMatches<'static, 'a>>);

impl<'a> Translator<'a> {
    fn peek(&mut self) -> &'a str {
        self.0.peek().and_then(|token| token.get(2)).map_or("", |text| text.as_str())
    }

    fn space(&mut self) -> &'a str {
        self.0.peek().and_then(|token| token.get(1)).map_or("", |text| text.as_str())
    }

    /// The next token, with the space before it.
    fn take(&mut self) -> &'a str {
        self.0.next().map_or("", |token| token.get_match().as_str())
    }

    /// Everything up to a closing bracket.
    fn sequence(&mut self) -> String {
        let mut text = String::new();
        loop {
            match self.peek() {
                "" | ")" | "]" | "}" => return text,
                "[" => text += &self.atom(),
                "," | ";" | "=" | "::" | "and" | "or" => text += self.take(),
                word if KEYWORDS.split(' ').any(|keyword| keyword == word) => text += self.take(),
                _ => text += &self.expression(0),
            }
        }
    }

    fn atom(&mut self) -> String {
        let is_bracket = matches!(self.peek(), "(" | "[" | "{");
        let start = self.take().to_owned();
        if is_bracket { start + &self.sequence() + self.take() } else { start }
    }

    fn operand(&mut self) -> String {
        let space = self.space();
        match self.peek() {
            "~" => {
                self.take();
                return format!("{space} bit.bnot({})", self.expression(UNARY_PRIORITY));
            }
            "-" | "#" | "not" => return self.take().to_owned() + &self.expression(UNARY_PRIORITY),
            _ => {}
        }
        let mut text = self.atom();
        loop {
            match self.peek() {
                "." | ":" => text = text + self.take() + self.take(),
                "(" | "[" | "{" => text += &self.atom(),
                _ => return text,
            }
        }
    }

    fn expression(&mut self, limit: u8) -> String {
        let space = self.space();
        let mut text = self.operand().split_off(space.len());
        while let Some((priority, function)) = binary(self.peek()).filter(|(priority, _)| *priority > limit) {
            let groups_right = matches!(self.peek(), ".." | "^");
            let (operator, right) = (self.take(), self.expression(priority - u8::from(groups_right)));
            text = match function {
                "" => text + operator + &right,
                "math.floor" => format!(" {function}({text} /{right})"),
                _ => format!(" {function}({text},{right})"),
            };
        }
        space.to_owned() + &text
    }
}

/// An operator's priority, and the function that stands for it, if one must. `and` and `or` bind least, and so are only
/// separators here.
fn binary(token: &str) -> Option<(u8, &'static str)> {
    Some(match token {
        "<" | ">" | "<=" | ">=" | "~=" | "==" => (3, ""),
        "|" => (4, "bit.bor"),
        "~" => (5, "bit.bxor"),
        "&" => (6, "bit.band"),
        "<<" => (7, "bit.lshift"),
        ">>" => (7, "bit.rshift"),
        ".." => (9, ""),
        "+" | "-" => (10, ""),
        "*" | "/" | "%" => (11, ""),
        "//" => (11, "math.floor"),
        "^" => (14, ""),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_become_calls_by_their_priorities() {
        let translated = to_luajit("local a <const> = f(1 | t[i // 2] << 3 + ~x, \"&\") -- a & b\nreturn a");
        let expected = "locala=f(bit.bor(1,bit.lshift(t[math.floor(i/2)],3+bit.bnot(x))),\"&\")--a&b\nreturna\n";
        assert_eq!(translated.replace(' ', ""), expected);
    }
}
