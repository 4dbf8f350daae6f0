//! Lua 5.4 bytecode. Internal to Perilune: this API may change in any release.
