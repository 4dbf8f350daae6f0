//! The command line.

use std::path::PathBuf;

use perilune_testkit::Mode;

xflags::xflags! {
    /// Development chores for Perilune.
    cmd xtask {
        /// Use this program rather than build the release one.
        optional --perilune program: PathBuf

        /// Write the .out records under tests/lua and bench from their oracles.
        cmd bless {
            /// Only scripts whose path holds one of these.
            repeated filters: String
            /// Compare the records, and write nothing.
            optional --check
        }

        /// Write target/dist/perilune-VERSION-TARGET.tar.gz.
        cmd dist {
            /// Cargo's profile (release).
            optional --profile name: String
            /// Also write one for every other target that has been run, by the scripts in .ci.
            optional --all
            /// Build for this target, with the toolchain that cargo and $CC give.
            optional --target triple: String
            /// Link musl into the programs.
            optional --static-libc
            /// Add the licence of a C library that is linked in.
            repeated --notice file: PathBuf
            /// Where the archives go (target/dist).
            optional --output folder: PathBuf
        }

        /// Check and list the licences of the crates that are shipped.
        cmd licences {}

        /// Build and install the programs, the C libraries, their headers and pkg-config files.
        cmd install {
            required --prefix folder: PathBuf
            /// Take Lua's names (lua, luac, liblua5.4.so.0) even where that replaces or hides another Lua.
            optional --replace-lua
            /// Take Lua 5.5's names (lua5.5, luac5.5, liblua5.5.so.0), which replaces or hides it.
            optional --replace-lua55
            /// Take LuaJIT's names (luajit, libluajit-5.1.so.2), which replaces or hides it.
            optional --replace-luajit
            /// Cargo's profile (release). With dev, the libraries check for misuse of the C API.
            optional --profile name: String
            /// Build for this target, with the toolchain that cargo and $CC give.
            optional --target triple: String
            /// Link musl into the programs. They then load no C module, and no shared library is installed.
            optional --static-libc
        }

        /// Run Lua 5.4.8's own test suite, from $LUA_TESTS.
        cmd suite {
            /// Run that of 5.5.0, from $LUA55_TESTS.
            optional --lua55
            /// Also run the slow and the non-portable tests.
            optional --complete
            /// off, on, warm, eager or stress; by default off, on and eager.
            repeated --jit mode: Mode
        }

        /// Run OpenResty's test suites on perilune-luajit, from $LUAJIT_TESTS and $LUAJIT2_TESTS, and $LJSYSCALL.
        cmd luajit {
            /// off, on, warm, eager or stress; by default off, on and eager.
            repeated --jit mode: Mode
        }

        /// Time Perilune beside its peers, and print Markdown.
        cmd bench {
            /// Only benchmarks whose group/name holds one of these. Also start-up, stall, pauses/KIND and hosts/NAME.
            repeated filters: String
            /// Report the least of this many runs (3); five times as many for first_runs.
            optional --runs count: usize
            /// What to run beside Perilune, with commas: off, lua, luajit, cc, or none. Each group has its own.
            optional --peers list: String
            /// Also draw the chart, as SVG.
            optional --chart file: PathBuf
            /// Time nothing: check the output of each script under bench in every JIT mode.
            optional --check
            /// Instead, see that ten times the size of a job costs about ten times as much.
            optional --scaling
            /// Instead, time Perilune as Lua 5.5 beside itself as 5.4.
            optional --lua55
            /// Instead, count instructions under valgrind, beside this other build of Perilune.
            optional --instructions baseline: PathBuf
        }

        /// Compare Perilune with $LUA_REFERENCE on generated programs.
        cmd fuzz {
            /// Write them in LuaJIT's dialect, and compare with $LUAJIT2.
            optional --luajit
            /// Write them in Lua 5.5, and compare with $LUA55_REFERENCE.
            optional --lua55
            /// How many programs (1000).
            optional --seeds count: u64
            /// The first seed (0).
            optional --from seed: u64
            /// Make guards fail at random.
            optional --chaos
            /// Have compiled code check its facts in every program, not only in a tenth.
            optional --check
            /// off, on, warm, eager or stress; by default all but stress.
            repeated --jit mode: Mode
            /// How many processes at a time (one for each core).
            optional --jobs count: usize
            /// Print the program of the first seed, and run nothing.
            optional --print
        }

        /// Shrink a script on which Perilune differs from $LUA_REFERENCE, and find the compilation at fault.
        cmd reduce {
            required file: PathBuf
            /// It is in LuaJIT's dialect, and differs from $LUAJIT2.
            optional --luajit
            /// It is in Lua 5.5, and differs from $LUA55_REFERENCE.
            optional --lua55
            /// off, on, warm, eager or stress; by default the first of them that differs.
            repeated --jit mode: Mode
            /// Make guards fail at random, from this seed.
            optional --chaos seed: u64
            /// Have compiled code check its facts.
            optional --check
        }
    }
}

/// The modes that `--jit` chose, or else `default`.
pub fn modes<'a>(chosen: &'a [Mode], default: &'a [Mode]) -> &'a [Mode] {
    if chosen.is_empty() { default } else { chosen }
}

pub fn selects(filters: &[String], name: &str) -> bool {
    filters.is_empty() || filters.iter().any(|filter| name.contains(filter))
}
