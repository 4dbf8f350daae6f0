//! The choices that `serde`'s conversions leave.

/// How [`Lua::to_value_with`](crate::Lua::to_value_with) makes Lua values.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct SerializeOptions {
    pub(super) sets_array_metatable: bool,
    /// Nothing for only where `nil` would lose an entry.
    pub(super) none_is_null: Option<bool>,
    pub(super) unit_is_nil: bool,
    pub(super) reads_json_numbers: bool,
}

impl SerializeOptions {
    /// The defaults.
    pub const fn new() -> SerializeOptions {
        SerializeOptions {
            sets_array_metatable: false,
            none_is_null: None,
            unit_is_nil: false,
            reads_json_numbers: false,
        }
    }

    /// Gives sequences the [array metatable](crate::Lua::array_metatable), so that they stay arrays whatever scripts
    /// do to them. By default they get none.
    pub const fn set_array_metatable(self, enabled: bool) -> SerializeOptions {
        SerializeOptions { sets_array_metatable: enabled, ..self }
    }

    /// Makes `None` null everywhere, or `nil` everywhere. By default it is null only in a sequence or a map.
    pub const fn serialize_none_to_null(self, enabled: bool) -> SerializeOptions {
        SerializeOptions { none_is_null: Some(enabled), ..self }
    }

    /// Makes `()` and unit structs null, as by default, or else `nil`.
    pub const fn serialize_unit_to_null(self, enabled: bool) -> SerializeOptions {
        SerializeOptions { unit_is_nil: !enabled, ..self }
    }

    /// Makes numbers of the structs that stand for them under `serde_json`'s feature `arbitrary_precision`.
    pub const fn detect_serde_json_arbitrary_precision(self, enabled: bool) -> SerializeOptions {
        SerializeOptions { reads_json_numbers: enabled, ..self }
    }
}

/// How [`Lua::from_value_with`](crate::Lua::from_value_with) reads Lua values.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct DeserializeOptions {
    pub(super) skips_unsupported: bool,
    pub(super) skips_recursive: bool,
    pub(super) sorts_keys: bool,
    pub(super) empty_is_array: bool,
    pub(super) fills_holes: bool,
}

/// Methods of both [`DeserializeOptions`] and [`SerializableValue`](super::SerializableValue).
macro_rules! reading_options {
    ($($path:ident)?) => {
        /// Fails on a function, a coroutine or a userdata that is not for `serde`, as by default, or else leaves it out.
        pub const fn deny_unsupported_types(mut self, enabled: bool) -> Self {
            self$(.$path)?.skips_unsupported = !enabled;
            self
        }

        /// Fails on a table that is inside itself, as by default, or else leaves it out there.
        pub const fn deny_recursive_tables(mut self, enabled: bool) -> Self {
            self$(.$path)?.skips_recursive = !enabled;
            self
        }

        /// Gives the keys of a map in order. By default only serializing does.
        pub const fn sort_keys(mut self, enabled: bool) -> Self {
            self$(.$path)?.sorts_keys = enabled;
            self
        }

        /// Takes an empty table for a sequence where the type leaves that open. By default it is a map.
        pub const fn encode_empty_tables_as_array(mut self, enabled: bool) -> Self {
            self$(.$path)?.empty_is_array = enabled;
            self
        }

        /// Takes a table for a sequence with nulls if all its keys are indices, and at least half of those up to the
        /// last have a value. By default one with a hole is a map, as one with other keys always is.
        pub const fn detect_mixed_tables(mut self, enabled: bool) -> Self {
            self$(.$path)?.fills_holes = enabled;
            self
        }
    };
}

pub(super) use reading_options;

impl DeserializeOptions {
    /// The defaults.
    pub const fn new() -> DeserializeOptions {
        DeserializeOptions {
            skips_unsupported: false,
            skips_recursive: false,
            sorts_keys: false,
            empty_is_array: false,
            fills_holes: false,
        }
    }

    reading_options!();
}
