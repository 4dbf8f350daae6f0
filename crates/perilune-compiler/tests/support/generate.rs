//! Seeded programs that lean on the code generator's special cases, and damaged copies of them.

use perilune_bytecode::dialect::Dialect;

/// A production is a template in which `$x` stands for one of the productions of rule `x`. The first few of each
/// rule, as many as its number says, do not recurse.
#[rustfmt::skip]
const GRAMMAR: &[(u8, usize, &[&str])] = &[
    (b'v', 7, &["a", "b", "c", "d", "u", "g", "a"]),
    (b'r', 5, &["$v", "$v", "K", "N", "_ENV"]),
    (b'n', 32, &[
        "0", "1", "2", "3", "-1", "127", "128", "129", "-127", "-128", "255", "256", "65536", "65537", "-65535",
        "-65536", "0.0", "1.0", "-2.0", "0.5", "128.0", "1000.0", "1e6", "1e309", "0x7fffffffffffffff", "0x.8p1",
        "9223372036854775808", "2^53", "9007199254740994", "0x1p-52", "1.0000000000000002", "$c",
    ]),
    (b'c', 3, &["I", "F", "-0.0"]),
    (b'l', 12, &[
        "$n", "$n", "$n", "nil", "true", "false", "'a'", "\"b\"", "[==[\nx]]\r\ny]==]", "S",
        "'\\x41\\65\\u{20AC}\\u{7FFFFFFF}\\z \n\\\n\\0\\a\\''", "'a string that is too long to count as a short one'",
    ]),
    (b'o', 25, &[
        "+", "-", "*", "/", "//", "%", "^", "&", "|", "~", "<<", ">>", "..", "==", "~=", "<", "<=", ">", ">=",
        "and", "or", "and", "or", "and", "or",
    ]),
    (b'e', 4, &[
        "$r", "$l", "$l", "$r", "$e $o $e", "$e $o $e", "$e $o $e", "$e $o $l", "$l $o $e", "( $e )", "( $e $o $e )",
        "not $e", "not $e", "- $e", "~ $e", "# $e", "$t", "$f", "{ $i }", "{ }", "...", "function ( a , ... ) $B end",
    ]),
    (b'p', 1, &["$r", "$r", "$r", "$t", "$f", "( $e )"]),
    (b't', 2, &["$v", "$r . x", "$p . y", "$p [ $e ]", "$p [ $l ]", "$v [ $v ]", "$v"]),
    (b'f', 1, &[
        "$r ( )", "$p ( $E )", "$p : m ( $E )", "$p 's'", "$p { $i }",
        "$p : a_method_name_that_is_too_long_to_be_a_short_string ( )",
    ]),
    (b'E', 2, &["$e", "$e", "$e , $E"]),
    (b'T', 1, &["$t", "$t , $T"]),
    (b'i', 1, &["$e", "$e , $i", "x = $e ; $i", "[ $e ] = $e , $i", "$r ,", "y = $e"]),
    (b's', 5, &[
        "$v = $e", "local $v", "$t = $e", ";", "local $v , $v", "; $T = $E", "; $f", "local $v , $v , $v = $E",
        "local $v = $e", "local K <const> = $e", "local $v , N <const> = $e , $l", "local K <close> = $e",
        "do $B end", "if $e then $B end", "if $e then $B elseif $e then $B else $B end", "while $e do $L end",
        "repeat $L until $e", "for $v = $e , $e do $L end", "for $v = $e , $e , $e do $L end",
        "for $v in $E do $L end", "for $v , $v , $v , $v in $E do $L end", "function $v . x : m ( ... ) $B end",
        "function $v ( ... ) $B end", "local function $v ( b , ... ) $B end", "g = function ( c ) return $r end",
        "do do $S goto done end do $S end :: done :: end", "do if $e then goto done end $S :: done :: end",
        "do local z <close> do $S goto done end $S :: done :: end", "do :: again :: $S if $e then goto again end end",
        "do local _ENV = $e $S end", "--[[ a\ncomment ]] -- and another\n",
    ]),
    (b'S', 1, &["; $s", "; $s $S", "; $s $S"]),
    (b'B', 2, &["$S", "", "$S", "$S return", "$S return $E", "return $f ;"]),
    (b'L', 1, &[
        "$S", "$S", "$S break", "if $e then break end $S", "$S if $e then break ; $S else $S end",
        "$S if $e then break elseif $e then $S break end", "if $e then goto continue end do $S end :: continue ::",
    ]),
];

/// What Lua 5.5 adds to the rules. None of these counts as one that does not recurse.
#[rustfmt::skip]
const ADDITIONS: &[(u8, &[&str])] = &[
    (b'e', &[
        "function ( ... b ) $B end", "function ( ... b ) return b [ $e ] , b . n , ... end",
        "function ( ... c ) local a = c [ a ] $B end", "global", "global . x",
    ]),
    (b's', &[
        "global g , h", "global h , g = $E global *", "global *", "do global <const> * $S end", "do global g $S end",
        "global function h ( ... a ) $B end", "global <const> K , N global *", "local <const> K , N = $E",
        "local <close> K = $e", "do global g <const> , h = $E $S end", "local function $v ( ... u ) $B end",
    ]),
];

const PRELUDE: &str =
    "local u , d local I <const> = 7 local F <const> = 2.5 local S <const> = 's' local N <const> = nil";

#[rustfmt::skip]
const DAMAGE: &[&[u8]] = &[
    b"end", b"(", b")", b"{", b"}", b"[", b"]", b"[=", b"[[", b"--[=[", b"'", b"\"", b"\\", b"\\x", b"\\u", b"\\u{",
    b"\\u{FFFFFFFFF}", b"\\256", b"\\q", b"\n", b"\r", b"\n\r", b"\0", b"\x7f", b"\xe9", b"\x0b", b"!", b".", b"...",
    b"0x", b"1e", b"1..2", b"3g", b".0x1p+", b"e+", b"=", b",", b":", b"::", b" break ", b" goto done ", b" goto nowhere ",
    b" ::done:: ", b" ::again:: ", b" return ", b" local ", b" until ", b" else ", b" function ", b" for ", b" K = 1 ",
    b" I = 1 ", b"<close>", b"<other>", b" local y <close>, z <close> ", b" goto x local y ::x:: y() ",
];

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }
}

fn expand(dialect: &Dialect, template: &str, depth: usize, random: &mut Random, out: &mut Vec<u8>) {
    let mut bytes = template.bytes();
    while let Some(byte) = bytes.next() {
        if byte == b'$' {
            let name = bytes.next().unwrap();
            let &(_, simple, productions) = GRAMMAR.iter().find(|rule| rule.0 == name).unwrap();
            let added = ADDITIONS.iter().find(|rule| rule.0 == name && dialect.has_global_declarations);
            let productions = [productions, added.map_or(&[], |rule| rule.1)].concat();
            let choice = random.below(if depth == 0 { simple } else { productions.len() });
            expand(dialect, productions[choice], depth.saturating_sub(1), random, out);
        } else {
            out.push(byte);
        }
    }
}

pub fn program(dialect: &Dialect, seed: u64) -> Vec<u8> {
    let mut random = Random(seed);
    // Some programs start with enough constants that the later ones do not fit in an operand.
    let constants = if random.below(4) == 0 { 235 + random.below(25) } else { 0 };
    let filler: String = (0..constants).map(|index| format!("'k{index}',")).collect();
    let mut tokens = Vec::new();
    let template = format!("{PRELUDE} return function ( a , ... ) local b , c = {{ {filler} }} $S $S $B end");
    expand(dialect, &template, 3 + random.below(6), &mut random, &mut tokens);
    if dialect.loop_variables_are_constant {
        // Most loops would otherwise assign to their variable, and not compile.
        tokens = String::from_utf8(tokens).unwrap().replace("for a", "for K").replace("for b", "for N").into_bytes();
    }
    let mut source = Vec::new();
    for byte in tokens {
        source.push(byte);
        match (byte, random.below(400)) {
            (b';' | b',' | b'(' | b')', 0..4) => source.extend([b'\n'; 130]),
            (b';' | b',' | b'(' | b')', 4..100) => source.push(b'\n'),
            _ => {}
        }
    }
    source
}

pub fn damaged_program(dialect: &Dialect, seed: u64) -> Vec<u8> {
    let mut source = program(dialect, seed);
    let mut random = Random(!seed);
    for _ in 0..=random.below(2) {
        let at = random.below(source.len() + 1);
        let (removed, inserted) = match random.below(8) {
            0 => (source.len(), &[][..]),
            1 => (1 + random.below(8), &[][..]),
            _ => (random.below(2), DAMAGE[random.below(DAMAGE.len())]),
        };
        source.splice(at..source.len().min(at + removed), inserted.iter().copied());
    }
    source
}
