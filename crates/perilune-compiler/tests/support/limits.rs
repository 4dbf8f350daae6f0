//! Programs on either side of each of the compiler's limits.

fn numbered(template: &str, count: usize) -> String {
    (0..count).map(|index| template.replace('#', &index.to_string())).collect()
}

fn nested(open: &str, middle: &str, close: &str, count: usize) -> String {
    [&open.repeat(count), middle, &close.repeat(count)].concat()
}

/// A kind of program, the greatest size that compiles, and how to make one.
type Limit = (&'static str, usize, fn(usize) -> String);

pub const NESTING_LIMITS: &[Limit] = &[
    ("parentheses", 194, |n| format!("return {}", nested("(", "1", ")", n))),
    ("constructors", 194, |n| format!("return {}", nested("{", "1", "}", n))),
    ("keyed constructors", 194, |n| format!("return {}", nested("{x=", "1", "}", n))),
    ("calls", 194, |n| format!("return {}", nested("f(", "1", ")", n))),
    ("keys", 194, |n| format!("local t return {}", nested("t[", "1", "]", n))),
    ("unary operators", 194, |n| format!("return {}x", "- ".repeat(n))),
    ("concatenations", 194, |n| format!("return x{}", "..x".repeat(n))),
    ("targets", 194, |n| format!("x{} = 1", ",x".repeat(n))),
    ("blocks", 196, |n| nested("do ", "", "end ", n)),
    ("conditionals", 195, |n| nested("if x then ", "", "end ", n)),
    ("loops", 195, |n| nested("while x do ", "", "end ", n)),
    ("adjacent labels", 196, |n| numbered("::l#::", n)),
    ("function statements", 196, |n| nested("function f() ", "", "end ", n)),
    ("function expressions", 98, |n| nested("x = function() ", "", "end ", n)),
];

pub const SIZE_LIMITS: &[Limit] = &[
    ("locals", 200, |n| numbered("local v# ", n)),
    ("inlined locals", 200, |n| numbered("local v# <const> = # ", n)),
    ("parameters", 199, |n| format!("\nfunction t:m({}...) end", numbered("p#,", n))),
    ("loop variables", 195, |n| format!("for {}v in x do end", numbered("v#,", n))),
    ("arguments", 252, |n| format!("f({}...)", "1,".repeat(n))),
    ("results", 253, |n| format!("return {}1", "1,".repeat(n))),
    ("surplus values", 253, |n| format!("local x = {}f()", "1,".repeat(n))),
    ("missing values", 153, |n| format!("{} {}x = f()", numbered("local v# ", 100), "x,".repeat(n))),
    ("upvalues", 105, |n| {
        let (outer, inner) = (numbered("local a# ", 150), numbered("local b# ", n));
        format!(
            "{outer} function f() {inner}\nreturn function() return {}{}1 end end",
            numbered("a#+", 150),
            numbered("b#+", n)
        )
    }),
    ("locals in turn", 32767, |n| "do local x end ".repeat(n)),
    ("locals in nested functions", 166, |n| {
        nested(&format!("{} function f() ", "local x ".repeat(200)), &"local x ".repeat(n), "end ", 163)
    }),
    ("breaks", 32767, |n| format!("while x do {} end", "break ".repeat(n))),
    ("functions", 131071, |n| format!("local f {}", "function f() end ".repeat(n))),
    ("numeric loop body", 131070, |n| format!("local a, b for i = 1, 2 do {} end", "a=b ".repeat(n))),
    ("generic loop body", 131069, |n| format!("local a, b for k in x do {} end", "a=b ".repeat(n))),
];

/// Programs that reach the wide forms of instructions, and the corners of the verifier's bounds.
pub fn large_programs() -> Vec<(&'static str, String)> {
    vec![
        ("many constants", format!("t = {{{}}} t:last(t.field + 0.5)", numbered("'k#',", 131_080))),
        ("many nils", format!("return {{{}...}}", "nil,".repeat(5000))),
        ("many keys", format!("local t = {{{}}}", "[1]=1,".repeat(1025))),
        ("many conditions", format!("return {}x", "x and y or ".repeat(2000))),
        ("many arms", format!("if x then {} end", "elseif x then ".repeat(2000))),
        ("many labels", format!("{}{}", numbered("goto l# ", 2000), numbered("::l#:: f() ", 2000))),
        (
            "chain of jumps",
            format!("goto l0 {} ::l250::", (0..250).map(|n| format!("::l{n}:: goto l{} ", n + 1)).collect::<String>()),
        ),
        ("missing values after an index", "local a a.x, a.y, a.z, b = c[d]".into()),
        ("endless jumps", "::a:: goto b ::c:: goto a ::b:: goto c".into()),
        ("close at the top of the frame", "do local x <close> goto e end local y, z ::e::".into()),
    ]
}
