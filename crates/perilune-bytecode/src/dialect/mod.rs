//! The dialects of Lua: each is one value of [`Dialect`], which answers every question on which they differ.
//!
//! Code asks for a rule and never for the dialect, which is why dialects cannot be compared.

mod arrays;
mod messages;
mod values;

pub use arrays::{ArrayRule, KeyCounts};
pub use messages::Messages;

use crate::doubles::arith_as_doubles;
use crate::number::{self, ArithError, ArithOp, Number, NumberText};
use crate::puc::ChunkFormat;

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    // Source text.
    /// How numerals, names and operators are read.
    pub tokens: Tokens,
    /// A local may be `<const>` or `<close>`.
    pub has_attributes: bool,
    /// `global` declares variables, and an attribute may lead a list of names.
    pub has_global_declarations: bool,
    /// A name may follow `...`, for a table of the extra arguments.
    pub names_varargs: bool,
    /// A `for` cannot assign to its first variable.
    pub loop_variables_are_constant: bool,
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
    /// The mode `B` admits a binary chunk that the host keeps in place. Scripts may not ask for it.
    pub has_fixed_mode: bool,
    /// "cannot read", of a file of code, goes on to say why.
    pub read_errors_give_cause: bool,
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
    /// What the compiler emits, `string.dump` writes and `load` reads.
    pub chunk_format: ChunkFormat,
    /// A `goto` or `break` closes what it leaves before it jumps, and finds its label when the label's block ends.
    pub jumps_close_for_themselves: bool,
    /// A nested function does not make its parent store a constant again.
    pub constants_stay_unique: bool,
    /// Only locals that have a register count toward their limit, and a function may have 255 registers.
    pub limits_count_registers: bool,
    /// Such an error is on the line of the last token read, and a function's name is checked before its body.
    pub semantic_errors_come_early: bool,

    // Numbers.
    /// Scripts can tell integers from floats. If not, numbers follow [`crate::doubles`], and an `int64_t` is a cdata.
    pub has_integer_subtype: bool,
    /// `tostring` gives a float the digits that it takes to read back as itself.
    pub floats_read_back: bool,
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
    /// Where the registry has the main thread. Any key before the globals' that it does not take is false.
    pub main_thread_key: i64,

    // Metamethods and calls.
    /// `__eq` is called only if both operands have the same one.
    pub equality_needs_shared_metamethod: bool,
    /// `__lt` and `__le` are called only if both operands have the same type and the same one.
    pub order_needs_shared_metamethod: bool,
    /// Without `__le`, `a <= b` is `not (b < a)`.
    pub less_than_stands_in: bool,
    /// `__len` applies to tables, and gets its operand twice.
    pub tables_have_length_metamethod: bool,
    /// `pairs` asks any value for `__pairs`, and not only a cdata.
    pub has_pairs_metamethod: bool,
    /// How many values `pairs` gives. A fourth is for the loop to close.
    pub pairs_results: usize,
    /// `__call` may itself be a value with a `__call`.
    pub call_metamethods_chain: bool,
    /// A call passes through no more than fifteen `__call`s, and the callee knows how many arguments they have added.
    pub counts_call_metamethods: bool,
    /// The generic `for` closes a fourth value.
    pub loops_have_closing_value: bool,
    /// `__close` gets a second argument even when there is no error.
    pub closers_always_get_error: bool,
    /// A running coroutine may be closed, which ends it.
    pub coroutines_close_themselves: bool,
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
    /// An error that is nil after its message handler turns into a message.
    pub errors_are_never_nil: bool,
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
    /// `ftransfer` is not zero when a call or a return passes no values.
    pub empty_transfers_have_place: bool,
    /// An error in stripped code is on line -1, and not on line `?`.
    pub stripped_code_has_line_number: bool,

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
    /// The release of PUC's Lua whose libraries these are. LuaJIT's dialect then adapts them.
    pub release: &'static str,
    /// `ipairs` takes only tables, and ignores `__index`.
    pub ipairs_is_raw: bool,
    /// `table.concat` and `table.sort` take only tables, and ignore their metamethods.
    pub list_functions_are_raw: bool,
    /// Of two numbers that are equal or unordered, `math.min` and `math.max` give the second.
    pub extremes_prefer_later: bool,
    pub print_flushes: bool,
    /// `write` gives the file, and not true.
    pub write_gives_file: bool,
    /// `write` gives a whole float its ".0".
    pub write_marks_floats: bool,
    /// `write` stops at a failure, and also gives how many bytes it has written.
    pub write_counts_bytes: bool,
    /// `read "n"` takes what C's `fscanf` takes.
    pub reads_numbers_as_c: bool,
    /// `io.open` and `io.popen` leave their modes to the C library.
    pub modes_go_unchecked: bool,
    /// `os.date` passes on any conversion, `os.time` leaves its table alone, and both give nil for what is out of range.
    pub dates_go_unchecked: bool,
    /// There are `rawlen`, `table.pack`, `table.unpack` and user values.
    pub has_functions_of_52: bool,
    /// There are `math.pow`, `atan2`, `cosh`, `sinh`, `tanh` and `log10`, and `debug.setcstacklimit`.
    pub keeps_deprecated_functions: bool,
    pub has_table_create: bool,
    /// `utf8.offset` also gives the position of the character's last byte.
    pub offset_gives_end: bool,
    pub collector_tuning: CollectorTuning,
    /// The longest string that `string.rep` makes, and the greatest size in a format of `string.pack`.
    pub max_built_size: usize,
    /// A buffer that is asked to be longer has an error of its own, and not that of memory.
    pub max_buffer_size: usize,
    /// To `string.dump`, a native is an argument of the wrong type.
    pub dump_checks_argument: bool,
    /// A new state shows warnings. The program turns them off after `LUA_INIT`.
    pub warnings_start_on: bool,
    /// At the prompt, a leading `=` stands for `return`.
    pub prompt_takes_equals_sign: bool,
    /// A prompt that keeps no locals says so.
    pub prompt_warns_of_locals: bool,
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

    // The C API.
    /// The key under which `luaL_ref` keeps the first free reference.
    pub free_list_key: i64,
    /// `lua_Debug` has `extraargs`, and an `int` for each of the fields that tell of a transfer.
    pub debug_record_is_wide: bool,
    /// `lua_dump` calls its writer once more, with null, and then drops what that has pushed.
    pub dump_signals_end: bool,
    pub pushfstring_keeps_unknown_options: bool,
}

impl Dialect {
    /// The release without its last number, as in `_VERSION` and in search paths.
    pub fn series(&self) -> &'static str {
        self.release.rsplit_once('.').map_or(self.release, |(series, _)| series)
    }

    /// `LUA_VERSION_NUM`.
    pub fn version_number(&self) -> u32 {
        self.series().split('.').fold(0, |number, part| number * 100 + part.parse::<u32>().unwrap_or(0))
    }

    /// What ends the names of the environment variables that are for this series alone.
    pub fn variable_suffix(&self) -> String {
        format!("_{}", self.series().replace('.', "_"))
    }

    #[inline]
    pub fn arith(&self, op: ArithOp, left: Number, right: Number) -> Result<Number, ArithError> {
        if self.has_integer_subtype { number::arith(op, left, right) } else { arith_as_doubles(op, left, right) }
    }

    /// A number as `tostring` writes it in the C locale.
    #[inline(always)]
    pub fn number_text(&self, number: Number) -> NumberText {
        match number {
            _ if !self.has_integer_subtype => NumberText::of_double(number),
            Number::Float(float) if self.floats_read_back => NumberText::reading_back(float),
            _ => NumberText::new(number),
        }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectorTuning {
    /// By `setpause`, `setstepmul` and the arguments of a change of mode. A step is measured in KiB.
    ByOptions,
    /// By `param`. A step is measured in bytes.
    ByParameters,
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
    /// The same, but a name in a module is only the last resort.
    WithKindsFirst,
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
