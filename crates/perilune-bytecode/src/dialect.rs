//! The dialects of Lua: each is one value of [`Dialect`], which answers every question on which they differ.
//!
//! Code asks for a rule and never for the dialect, which is why dialects cannot be compared. Each value spells out
//! every rule, so that a new dialect, or a new rule, does not compile until all the answers are there.

use crate::doubles::arith_as_doubles;
use crate::number::{self, ArithError, ArithOp, Number};

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    // Source text.
    /// How numerals, names and operators are read.
    pub tokens: Tokens,
    /// A local may be `<const>` or `<close>`.
    pub has_attributes: bool,
    /// `_ENV` names the environment, and is not an ordinary name.
    pub environment_has_name: bool,
    /// Every function has the environment as its first upvalue, even if it uses no global.
    pub functions_always_capture_environment: bool,
    /// The calls that wait for a chunk to compile leave it fewer levels of nesting.
    pub calls_count_as_syntax_levels: bool,

    // Numbers.
    /// Scripts can tell integers from floats. If not, numbers follow [`crate::doubles`], and an `int64_t` is a cdata.
    pub has_integer_subtype: bool,
    /// A function that wants an integer drops a fraction, and does not refuse it.
    pub truncates_integer_arguments: bool,

    // Metamethods and calls.
    /// `__eq` is called only if both operands have the same one.
    pub equality_needs_shared_metamethod: bool,
    /// `__gc` applies to tables as well as to userdata.
    pub finalizes_tables: bool,
    /// How deep the calls that are counted for "C stack overflow" may nest. No dialect has fewer than 5.4.
    pub c_level_limit: u32,

    // Messages.
    /// How `tostring` writes an object's address.
    pub address_style: AddressStyle,
    /// An error says "index local 'x' (a nil value)", and not "index a nil value (local 'x')".
    pub errors_name_variable_first: bool,

    // Libraries.
    /// `ipairs` takes only tables, and ignores `__index`.
    pub ipairs_is_raw: bool,
    /// The field of `package` that lists the searchers.
    pub searchers_field: &'static str,
    /// The loader, and the caller of `require`, get the searcher's second result.
    pub require_passes_loader_data: bool,
    /// What `math.random` draws from.
    pub random_generator: RandomGenerator,
    /// `%s` and `%q` write what `tostring` gives for any value, and refuse none.
    pub format_takes_any_text: bool,
    /// `%f` and its like write the sign of a NaN.
    pub format_signs_nan: bool,
    /// A search that starts past the end of its subject starts at the end, and does not fail.
    pub search_clamps_start: bool,
    /// `gmatch` and `gsub` allow an empty match where one that was not empty has ended.
    pub empty_match_may_follow_match: bool,
    /// In a replacement of `gsub`, `%` before any other character stands for that character.
    pub replacement_allows_any_escape: bool,
}

impl Dialect {
    pub const LUA_54: Dialect = Dialect {
        tokens: Tokens::WithIntegerOperators,
        has_attributes: true,
        environment_has_name: true,
        functions_always_capture_environment: false,
        calls_count_as_syntax_levels: true,
        has_integer_subtype: true,
        truncates_integer_arguments: false,
        equality_needs_shared_metamethod: false,
        finalizes_tables: true,
        c_level_limit: 200,
        address_style: AddressStyle::Shortest,
        errors_name_variable_first: false,
        ipairs_is_raw: false,
        searchers_field: "searchers",
        require_passes_loader_data: true,
        random_generator: RandomGenerator::Xoshiro,
        format_takes_any_text: false,
        format_signs_nan: true,
        search_clamps_start: false,
        empty_match_may_follow_match: false,
        replacement_allows_any_escape: false,
    };

    pub const LUAJIT: Dialect = Dialect {
        tokens: Tokens::WithBoxedNumerals,
        has_attributes: false,
        environment_has_name: false,
        functions_always_capture_environment: true,
        calls_count_as_syntax_levels: false,
        has_integer_subtype: false,
        truncates_integer_arguments: true,
        equality_needs_shared_metamethod: true,
        finalizes_tables: false,
        // LuaJIT counts no levels, so only the stacks' sizes should be felt.
        c_level_limit: 5000,
        address_style: AddressStyle::WholeBytes,
        errors_name_variable_first: true,
        ipairs_is_raw: true,
        searchers_field: "loaders",
        require_passes_loader_data: false,
        random_generator: RandomGenerator::Tausworthe,
        format_takes_any_text: true,
        format_signs_nan: false,
        search_clamps_start: true,
        empty_match_may_follow_match: true,
        replacement_allows_any_escape: true,
    };

    #[inline]
    pub fn arith(&self, op: ArithOp, left: Number, right: Number) -> Result<Number, ArithError> {
        if self.has_integer_subtype { number::arith(op, left, right) } else { arith_as_doubles(op, left, right) }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Tokens {
    /// `//` and the bitwise operators exist, names are ASCII, and `goto` is reserved.
    WithIntegerOperators,
    /// Numerals may be binary or end in `LL`, `ULL` or `i`. Names may hold any byte past ASCII, and may be `goto`.
    WithBoxedNumerals,
}

#[derive(Clone, Copy, Debug)]
pub enum AddressStyle {
    /// No leading zeros, and `(nil)` for null.
    Shortest,
    /// Whole bytes and at least four, and `NULL` for null.
    WholeBytes,
}

#[derive(Clone, Copy, Debug)]
pub enum RandomGenerator {
    Xoshiro,
    Tausworthe,
}
