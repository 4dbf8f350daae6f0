//! The dialects of Lua: each is one value of [`Dialect`], which answers every question on which they differ.
//!
//! Code asks for a rule and never for the dialect, which is why dialects cannot be compared. Each value spells out
//! every rule, so that a new dialect, or a new rule, does not compile until all the answers are there.

mod arrays;
mod messages;

pub use arrays::{ArrayRule, KeyCounts};
pub use messages::Messages;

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
    /// `;` is a statement, more may follow `break`, and a call's `(` may start a line.
    pub has_loose_statements: bool,
    /// A label may have the name of one in an enclosing block.
    pub labels_shadow: bool,
    /// The greatest `\u{...}`.
    pub max_code_point: u32,
    /// A chunk that is no file may also start with a byte order mark or a `#` line.
    pub every_chunk_may_have_header: bool,
    /// `load` takes LuaJIT's binary chunks too.
    pub loads_luajit_chunks: bool,
    /// A stripped chunk has the name that it is loaded by, and all its code is on line zero.
    pub stripped_code_is_on_line_zero: bool,
    /// A constructor stores its keyed items and the others in the order written.
    pub constructors_store_in_order: bool,
    /// An operator's instruction has its line, and not that of the end of its last operand.
    pub operators_keep_their_line: bool,
    /// Each turn of a loop starts on the line of its `while` or `repeat`, for hooks.
    pub loops_start_on_their_line: bool,
    /// The main function is defined up to the chunk's last line, and not at zero.
    pub main_function_has_last_line: bool,

    // Numbers.
    /// Scripts can tell integers from floats. If not, numbers follow [`crate::doubles`], and an `int64_t` is a cdata.
    pub has_integer_subtype: bool,
    /// A C `enum` whose values each fit 32 bits, signed or not, has that size.
    pub enums_stay_narrow: bool,
    /// A function that wants an integer drops a fraction, and does not refuse it.
    pub truncates_integer_arguments: bool,

    /// The operators themselves read numerals in strings, and not the metamethods of strings.
    pub operators_read_numerals: bool,
    /// A numeric `for` takes a step of zero, and the sign bit of any step for its direction.
    pub loops_take_any_step: bool,

    // Tables.
    pub array_rule: ArrayRule,

    // Metamethods and calls.
    /// `__eq` is called only if both operands have the same one.
    pub equality_needs_shared_metamethod: bool,
    /// `__lt` and `__le` are called only if both operands have the same type and the same one.
    pub order_needs_shared_metamethod: bool,
    /// `__len` applies to tables, and gets its operand twice.
    pub tables_have_length_metamethod: bool,
    /// `pairs` asks any value for `__pairs`, and not only a cdata.
    pub has_pairs_metamethod: bool,
    /// `__call` may itself be a value with a `__call`.
    pub call_metamethods_chain: bool,
    /// The generic `for` closes a fourth value.
    pub loops_have_closing_value: bool,
    /// `__gc` applies to tables as well as to userdata.
    pub finalizes_tables: bool,
    /// How often a closing state looks for objects that its finalizers have made. It finds no cdata so.
    pub closing_rounds: u8,
    /// `collectgarbage("step")` works toward the end of a major cycle in the generational mode too.
    pub steps_end_cycles: bool,
    /// After `collectgarbage()` a small heap stays within three times its size for a while, as in LuaJIT's collector.
    pub keeps_small_heaps_small: bool,
    /// A message handler that fails is called again for that error.
    pub handlers_get_own_errors: bool,
    /// An error that is thrown as an exception first goes back to the frame of the C code that it leaves, and is thrown
    /// even if no call is protected.
    pub exceptions_can_be_caught: bool,
    /// How deep the calls that are counted for "C stack overflow" may nest. No dialect has fewer than 5.4.
    pub c_level_limit: u32,

    // Debugging.
    /// A tail call leaves no trace, even of a native, and the callee goes by the name of the call before it.
    pub tail_calls_are_invisible: bool,
    /// All threads have one hook.
    pub hook_is_shared: bool,
    /// A line that has called another Lua function gets its event again when that returns.
    pub returns_repeat_line_events: bool,
    /// A hook sees natives return.
    pub natives_have_return_events: bool,

    // Messages.
    pub messages: &'static Messages,
    pub syntax_errors: Wording,
    /// Those of `load`, `for`, patterns, files, and of arguments of the wrong type.
    pub runtime_errors: Wording,
    pub traceback_style: TracebackStyle,
    pub naming: Naming,
    pub source_names: SourceNames,
    /// Messages and `tostring` call a value by its `__name`.
    pub metatables_name_types: bool,
    /// How `tostring` writes an object's address.
    pub address_style: AddressStyle,
    /// An error says "index local 'x' (a nil value)", and not "index a nil value (local 'x')".
    pub errors_name_variable_first: bool,

    // Libraries.
    /// `ipairs` takes only tables, and ignores `__index`.
    pub ipairs_is_raw: bool,
    /// `table.concat` and `table.sort` take only tables, and ignore their metamethods.
    pub list_functions_are_raw: bool,
    /// Of two numbers that are equal or unordered, `math.min` and `math.max` give the second.
    pub extremes_prefer_later: bool,
    pub print_flushes: bool,
    /// `write` gives the file, and not true.
    pub write_gives_file: bool,
    /// `read "n"` takes what C's `fscanf` takes.
    pub reads_numbers_as_c: bool,
    /// `io.open` and `io.popen` leave their modes to the C library.
    pub modes_go_unchecked: bool,
    /// `os.date` passes on any conversion, `os.time` leaves its table alone, and both give nil for what is out of range.
    pub dates_go_unchecked: bool,
    /// There are `rawlen`, `table.pack`, `table.unpack` and user values.
    pub has_functions_of_52: bool,
    /// `package.loaded` marks a module while it loads, and after it has failed.
    pub require_detects_loops: bool,
    /// A searcher starts its complaint with a new line, and `package.preload` can be replaced.
    pub searchers_are_of_51: bool,
    /// The field of `package` that lists the searchers.
    pub searchers_field: &'static str,
    /// The loader, and the caller of `require`, get the searcher's second result.
    pub require_passes_loader_data: bool,
    /// What `math.random` draws from.
    pub random_generator: RandomGenerator,
    pub format_style: FormatStyle,
    /// A pattern ends at its first NUL.
    pub patterns_end_at_nul: bool,
    /// `gmatch` takes the position at which to start.
    pub gmatch_takes_start: bool,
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
        has_loose_statements: true,
        labels_shadow: false,
        max_code_point: 0x7FFF_FFFF,
        every_chunk_may_have_header: false,
        loads_luajit_chunks: false,
        stripped_code_is_on_line_zero: false,
        constructors_store_in_order: false,
        operators_keep_their_line: true,
        loops_start_on_their_line: false,
        main_function_has_last_line: false,
        has_integer_subtype: true,
        enums_stay_narrow: false,
        truncates_integer_arguments: false,
        operators_read_numerals: false,
        loops_take_any_step: false,
        array_rule: ArrayRule::Tight,
        equality_needs_shared_metamethod: false,
        order_needs_shared_metamethod: false,
        tables_have_length_metamethod: true,
        has_pairs_metamethod: true,
        call_metamethods_chain: true,
        loops_have_closing_value: true,
        finalizes_tables: true,
        closing_rounds: 1,
        steps_end_cycles: false,
        keeps_small_heaps_small: false,
        handlers_get_own_errors: true,
        exceptions_can_be_caught: false,
        c_level_limit: 200,
        tail_calls_are_invisible: false,
        hook_is_shared: false,
        returns_repeat_line_events: false,
        natives_have_return_events: true,
        messages: &Messages::LUA_54,
        syntax_errors: Wording::Detailed,
        runtime_errors: Wording::Detailed,
        traceback_style: TracebackStyle::WithKinds,
        naming: Naming::Careful,
        source_names: SourceNames::FirstLine,
        metatables_name_types: true,
        address_style: AddressStyle::Shortest,
        errors_name_variable_first: false,
        ipairs_is_raw: false,
        list_functions_are_raw: false,
        extremes_prefer_later: false,
        print_flushes: true,
        write_gives_file: true,
        reads_numbers_as_c: false,
        modes_go_unchecked: false,
        dates_go_unchecked: false,
        has_functions_of_52: true,
        require_detects_loops: false,
        searchers_are_of_51: false,
        searchers_field: "searchers",
        require_passes_loader_data: true,
        random_generator: RandomGenerator::Xoshiro,
        format_style: FormatStyle::OfC,
        patterns_end_at_nul: false,
        gmatch_takes_start: true,
        search_clamps_start: false,
        empty_match_may_follow_match: false,
        replacement_allows_any_escape: false,
    };

    /// As distributions build it.
    pub const LUAJIT: Dialect = Dialect {
        tokens: Tokens::WithBoxedNumerals,
        has_attributes: false,
        environment_has_name: false,
        functions_always_capture_environment: true,
        calls_count_as_syntax_levels: false,
        has_loose_statements: false,
        labels_shadow: true,
        max_code_point: 0x10_FFFF,
        every_chunk_may_have_header: true,
        loads_luajit_chunks: true,
        stripped_code_is_on_line_zero: true,
        constructors_store_in_order: true,
        operators_keep_their_line: false,
        loops_start_on_their_line: true,
        main_function_has_last_line: true,
        has_integer_subtype: false,
        enums_stay_narrow: true,
        truncates_integer_arguments: true,
        operators_read_numerals: true,
        loops_take_any_step: true,
        array_rule: ArrayRule::Roomy,
        equality_needs_shared_metamethod: true,
        order_needs_shared_metamethod: true,
        tables_have_length_metamethod: false,
        has_pairs_metamethod: false,
        call_metamethods_chain: false,
        loops_have_closing_value: false,
        finalizes_tables: false,
        closing_rounds: 10,
        steps_end_cycles: true,
        keeps_small_heaps_small: true,
        handlers_get_own_errors: false,
        exceptions_can_be_caught: true,
        // LuaJIT counts no levels, so only the stacks' sizes should be felt.
        c_level_limit: 5000,
        tail_calls_are_invisible: true,
        hook_is_shared: true,
        returns_repeat_line_events: true,
        natives_have_return_events: false,
        messages: &Messages::LUAJIT,
        syntax_errors: Wording::Terse,
        runtime_errors: Wording::Terse,
        traceback_style: TracebackStyle::WithNames,
        naming: Naming::Nearest,
        source_names: SourceNames::UpToControl,
        metatables_name_types: false,
        address_style: AddressStyle::WholeBytes,
        errors_name_variable_first: true,
        ipairs_is_raw: true,
        list_functions_are_raw: true,
        extremes_prefer_later: true,
        print_flushes: false,
        write_gives_file: false,
        reads_numbers_as_c: true,
        modes_go_unchecked: true,
        dates_go_unchecked: true,
        has_functions_of_52: false,
        require_detects_loops: true,
        searchers_are_of_51: true,
        searchers_field: "loaders",
        require_passes_loader_data: false,
        random_generator: RandomGenerator::Tausworthe,
        format_style: FormatStyle::Lenient,
        patterns_end_at_nul: true,
        gmatch_takes_start: false,
        search_clamps_start: true,
        empty_match_may_follow_match: true,
        replacement_allows_any_escape: true,
    };

    /// With those additions from Lua 5.2 that programs for 5.1 do not notice.
    pub const LUAJIT_WITH_ADDITIONS: Dialect = Dialect {
        has_loose_statements: true,
        order_needs_shared_metamethod: false,
        tables_have_length_metamethod: true,
        has_pairs_metamethod: true,
        write_gives_file: true,
        has_functions_of_52: true,
        ..Dialect::LUAJIT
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wording {
    Detailed,
    /// As in Lua 5.1.
    Terse,
}

#[derive(Clone, Copy, Debug)]
pub enum TracebackStyle {
    /// "in upvalue 'f'", or by the function's name in a loaded module, which argument errors use too.
    WithKinds,
    /// "in function 'f'", or by a native's number.
    WithNames,
}

/// How a value is traced back to a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// Not past a jump. Constants and any keys are named too.
    Careful,
    /// By the last instruction to write its register, if that has a name in it.
    Nearest,
}

/// How much of a chunk's text stands for it in messages.
#[derive(Clone, Copy, Debug)]
pub enum SourceNames {
    FirstLine,
    UpToControl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatStyle {
    /// What C's `printf` writes. Modifiers that mean nothing are refused.
    OfC,
    /// Any modifier goes with any conversion, and any value with `%s` and `%q`. Ties round away from zero, and a NaN
    /// has no sign.
    Lenient,
}
