//! The kinds of token.

use perilune_bytecode::number::Number;

use crate::symbol::{Packed, Symbol};

#[derive(Clone, Copy)]
pub enum Token {
    Fixed(Fixed),
    Name(Symbol),
    String(Symbol),
    Number(Number),
    /// The spelling of a numeral that stands for a cdata.
    Boxed(Symbol),
    /// A byte that starts no token.
    Stray(u8),
    EndOfInput,
}

const KEYWORD_SLOTS: usize = 64;

/// The multiplier is one under which no two keywords share a slot.
const fn keyword_slot(word: Packed) -> usize {
    (word.head().wrapping_mul(0xD037_CDFF_7C24_0D49) >> 58) as usize
}

const fn keyword_table(mut keywords: &[(Packed, Fixed)]) -> [(Packed, Fixed); KEYWORD_SLOTS] {
    let mut table = [(Packed::new(b""), Fixed::And); KEYWORD_SLOTS];
    while let [keyword, rest @ ..] = keywords {
        assert!(table[keyword_slot(keyword.0)].0.head() == 0);
        table[keyword_slot(keyword.0)] = *keyword;
        keywords = rest;
    }
    table
}

macro_rules! fixed_tokens {
    (keywords { $($keyword:ident $word:literal)* } punctuation { $($mark:ident $text:literal)* }) => {
        /// A token that is always spelled the same.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Fixed { $($keyword,)* $($mark,)* }

        impl Fixed {
            #[inline]
            pub fn keyword(word: &[u8]) -> Option<Self> {
                match word {
                    $($word => Some(Self::$keyword),)*
                    _ => None,
                }
            }

            /// Like [`Fixed::keyword`], with one comparison.
            #[inline]
            pub fn packed_keyword(word: Packed) -> Option<Self> {
                const KEYWORDS: &[(Packed, Fixed)] = &[$((Packed::new($word), Fixed::$keyword),)*];
                static TABLE: [(Packed, Fixed); KEYWORD_SLOTS] = keyword_table(KEYWORDS);
                let (known, keyword) = TABLE[keyword_slot(word)];
                (known == word).then_some(keyword)
            }

            #[inline]
            pub fn text(self) -> &'static [u8] {
                match self {
                    $(Self::$keyword => $word,)*
                    $(Self::$mark => $text,)*
                }
            }
        }
    };
}

fixed_tokens! {
    keywords {
        And b"and"  Break b"break"  Do b"do"  Else b"else"  Elseif b"elseif"  End b"end"
        False b"false"  For b"for"  Function b"function"  Goto b"goto"  If b"if"  In b"in"
        Local b"local"  Nil b"nil"  Not b"not"  Or b"or"  Repeat b"repeat"  Return b"return"
        Then b"then"  True b"true"  Until b"until"  While b"while"
    }
    punctuation {
        Plus b"+"  Minus b"-"  Star b"*"  Slash b"/"  DoubleSlash b"//"
        Percent b"%"  Caret b"^"  Hash b"#"  Ampersand b"&"  Tilde b"~"
        Bar b"|"  ShiftLeft b"<<"  ShiftRight b">>"  Equal b"=="  NotEqual b"~="
        Less b"<"  LessEqual b"<="  Greater b">"  GreaterEqual b">="  Assign b"="
        OpenParen b"("  CloseParen b")"  OpenBrace b"{"  CloseBrace b"}"  OpenBracket b"["
        CloseBracket b"]"  DoubleColon b"::"  Semicolon b";"  Colon b":"  Comma b","
        Dot b"."  Concat b".."  Ellipsis b"..."
    }
}

impl std::fmt::Display for Fixed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "'{}'", self.text().escape_ascii())
    }
}
