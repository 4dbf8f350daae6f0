//! The names of metamethods.

macro_rules! metamethods {
    ($($variant:ident $name:literal $meaning:literal)*) => {
        /// The name of a metamethod. A string such as `"__add"` does as well.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum MetaMethod {
            $(#[doc = concat!("`", $name, "`: ", $meaning)] $variant,)*
        }

        impl MetaMethod {
            /// The name as Lua spells it.
            pub const fn name(self) -> &'static str {
                match self {
                    $(MetaMethod::$variant => $name,)*
                }
            }
        }
    };
}

metamethods! {
    Add "__add" "`a + b`."
    Sub "__sub" "`a - b`."
    Mul "__mul" "`a * b`."
    Div "__div" "`a / b`."
    Mod "__mod" "`a % b`."
    Pow "__pow" "`a ^ b`."
    Unm "__unm" "`-a`."
    IDiv "__idiv" "`a // b`."
    BAnd "__band" "`a & b`."
    BOr "__bor" "`a | b`."
    BXor "__bxor" "`a ~ b`."
    BNot "__bnot" "`~a`."
    Shl "__shl" "`a << b`."
    Shr "__shr" "`a >> b`."
    Concat "__concat" "`a .. b`."
    Len "__len" "`#a`."
    Eq "__eq" "`a == b`."
    Lt "__lt" "`a < b`."
    Le "__le" "`a <= b`."
    Index "__index" "`a[key]`, for a key that is not a field or a method."
    NewIndex "__newindex" "`a[key] = value`, for a key that has no setter."
    Call "__call" "`a(...)`."
    ToString "__tostring" "`tostring(a)`."
    Pairs "__pairs" "`pairs(a)`."
    Close "__close" "the end of a `<close>` variable's scope."
    Type "__name" "what messages and `tostring` call the type."
    ToDebugString "__todebugstring" "how `{:#?}` shows it, before `__tostring`."
}

impl AsRef<str> for MetaMethod {
    fn as_ref(&self) -> &str {
        self.name()
    }
}

impl std::fmt::Display for MetaMethod {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
