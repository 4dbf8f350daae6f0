//! The messages that dialects word differently.

#[derive(Debug)]
pub struct Messages {
    pub yield_from_main_thread: &'static str,
    pub yield_across_native: &'static str,
    pub resume_of_active_coroutine: &'static str,
    /// For `__index`, and for `__newindex`.
    pub endless_chain: [&'static str; 2],
    /// What the debugger calls an extra argument, a slot of a Lua function, and one of a native.
    pub unnamed_locals: [&'static str; 3],
    pub unnamed_upvalue: &'static str,
    /// The hidden variables of the numeric `for`, and of the generic one. The debugger passes over an empty name.
    pub numeric_loop_variables: &'static [&'static str],
    pub generic_loop_variables: &'static [&'static str],
    pub invalid_byte: &'static str,
    pub lines_of_closed_file: &'static str,
    pub buffer_too_large: &'static str,
}

impl Messages {
    pub(super) const LUA_54: Messages = Messages {
        yield_from_main_thread: "attempt to yield from outside a coroutine",
        yield_across_native: "attempt to yield across a C-call boundary",
        resume_of_active_coroutine: "cannot resume non-suspended coroutine",
        endless_chain: ["'__index' chain too long; possible loop", "'__newindex' chain too long; possible loop"],
        unnamed_locals: ["(vararg)", "(temporary)", "(C temporary)"],
        unnamed_upvalue: "(no name)",
        numeric_loop_variables: &["(for state)"; 3],
        generic_loop_variables: &["(for state)"; 4],
        invalid_byte: "value out of range",
        lines_of_closed_file: "file is already closed",
        buffer_too_large: "buffer too large",
    };

    pub(super) const LUA_55: Messages = Messages {
        numeric_loop_variables: &["(for state)"; 2],
        generic_loop_variables: &["(for state)"; 3],
        buffer_too_large: "resulting string too large",
        ..Messages::LUA_54
    };

    pub(super) const LUAJIT: Messages = Messages {
        yield_from_main_thread: "attempt to yield across C-call boundary",
        yield_across_native: "attempt to yield across C-call boundary",
        resume_of_active_coroutine: "cannot resume running coroutine",
        endless_chain: ["loop in gettable", "loop in settable"],
        unnamed_locals: ["(*vararg)", "(*temporary)", "(*temporary)"],
        unnamed_upvalue: "",
        numeric_loop_variables: &["(for index)", "(for limit)", "(for step)"],
        generic_loop_variables: &["(for generator)", "(for state)", "(for control)", ""],
        invalid_byte: "invalid value",
        lines_of_closed_file: "attempt to use a closed file",
        buffer_too_large: "buffer too large",
    };
}
