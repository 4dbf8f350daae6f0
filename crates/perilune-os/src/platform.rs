//! The facts that differ between platforms. Other crates ask here, and never test the target themselves.

/// An operating system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    MacOs,
    Windows,
}

pub const SYSTEM: System = if cfg!(target_os = "linux") {
    System::Linux
} else if cfg!(target_os = "macos") {
    System::MacOs
} else if cfg!(windows) {
    System::Windows
} else {
    panic!("Perilune runs on Linux, macOS and Windows")
};

/// Picks this system's answer.
const fn by_system<T: Copy>(linux: T, macos: T, windows: T) -> T {
    match SYSTEM {
        System::Linux => linux,
        System::MacOs => macos,
        System::Windows => windows,
    }
}

/// As `jit.os` and `ffi.os` have it.
pub const SYSTEM_NAME: &str = by_system("Linux", "OSX", "Windows");

/// As `jit.arch` and `ffi.arch` have it.
pub const PROCESSOR_NAME: &str = if cfg!(target_arch = "x86_64") {
    "x64"
} else if cfg!(target_arch = "aarch64") {
    "arm64"
} else {
    std::env::consts::ARCH
};

/// Whether there is a compiler to machine code for this processor.
pub const HAS_JIT: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// The library that gives ISO C's functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CLibrary {
    Gnu,
    Musl,
    Apple,
    /// The universal C runtime.
    Microsoft,
}

pub const C_LIBRARY: CLibrary = by_system(
    if cfg!(target_env = "musl") { CLibrary::Musl } else { CLibrary::Gnu },
    CLibrary::Apple,
    CLibrary::Microsoft,
);

/// Whether the program has no dynamic loader, so that it can neither open a library nor find a symbol by name.
pub const IS_STATIC: bool = cfg!(all(target_os = "linux", target_feature = "crt-static"));

/// How C lays out data and passes it to functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// x86-64 on Linux. Where the standard is silent, GCC decides.
    SystemV,
    /// The same standard on macOS, where Clang decides.
    AppleIntel,
    /// x86-64 on Windows.
    Microsoft,
    /// The standard for 64-bit Arm, which Linux follows.
    Aapcs,
    /// Apple's departures from that.
    AppleArm,
    /// RISC-V's LP64D, and the guess for any other processor.
    RiscV,
}

pub const ABI: Abi = if cfg!(target_arch = "x86_64") {
    by_system(Abi::SystemV, Abi::AppleIntel, Abi::Microsoft)
} else if cfg!(target_arch = "aarch64") {
    by_system(Abi::Aapcs, Abi::AppleArm, Abi::Aapcs)
} else {
    Abi::RiscV
};

impl Abi {
    pub const fn is_arm(self) -> bool {
        matches!(self, Abi::Aapcs | Abi::AppleArm)
    }

    pub const fn is_apple(self) -> bool {
        matches!(self, Abi::AppleIntel | Abi::AppleArm)
    }

    pub const fn is_char_signed(self) -> bool {
        !matches!(self, Abi::Aapcs | Abi::RiscV)
    }

    pub const fn size_of_long(self) -> u32 {
        if matches!(self, Abi::Microsoft) { 4 } else { 8 }
    }

    pub const fn size_of_wchar(self) -> u32 {
        if matches!(self, Abi::Microsoft) { 2 } else { 4 }
    }

    pub const fn is_wchar_signed(self) -> bool {
        !matches!(self, Abi::Microsoft | Abi::Aapcs)
    }

    /// Otherwise it has sixteen bytes. On Windows this follows the system's C runtime, from which MinGW departs.
    pub const fn is_long_double_a_double(self) -> bool {
        matches!(self, Abi::Microsoft | Abi::AppleArm)
    }
}

/// What programs and libraries are stored as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectFormat {
    Elf,
    MachO,
    Pe,
}

pub const OBJECT_FORMAT: ObjectFormat = by_system(ObjectFormat::Elf, ObjectFormat::MachO, ObjectFormat::Pe);

/// What Lua puts between the folders of a path.
pub const SEPARATOR: &str = by_system("/", "/", "\\");

/// Whether the system takes `byte` to end the name of a folder.
pub const fn is_separator(byte: u8) -> bool {
    byte == b'/' || byte == SEPARATOR.as_bytes()[0]
}

/// `package.config`.
pub const PACKAGE_CONFIG: &str = by_system("/\n;\n?\n!\n-\n", "/\n;\n?\n!\n-\n", "\\\n;\n?\n!\n-\n");

/// What stands for the program's folder in a search path, where anything does.
pub const PROGRAM_FOLDER_MARK: Option<u8> = by_system(None, None, Some(b'!'));

/// The file that is empty, and takes whatever is written.
pub const NULL_DEVICE: &str = by_system("/dev/null", "/dev/null", "NUL");

/// What comes before a shared library's name in that of its file.
pub const LIBRARY_PREFIX: &str = by_system("lib", "lib", "");
pub const LIBRARY_SUFFIX: &str = by_system(".so", ".dylib", ".dll");

/// The file that `ffi.load` opens for `name`.
pub fn library_file(name: &[u8]) -> Vec<u8> {
    let is_path = name.iter().copied().any(is_separator);
    let prefix = if is_path || name.starts_with(LIBRARY_PREFIX.as_bytes()) { "" } else { LIBRARY_PREFIX };
    let suffix = if is_path || name.contains(&b'.') { "" } else { LIBRARY_SUFFIX };
    [prefix.as_bytes(), name, suffix.as_bytes()].concat()
}

/// What ends the file of a C module.
pub const MODULE_SUFFIX: &str = by_system(".so", ".so", ".dll");
pub const PROGRAM_SUFFIX: &str = by_system("", "", ".exe");

/// A default search path, in pieces that are to be joined.
pub type SearchPath = [&'static str; 16];

/// Puts `version` between each two of `pieces`.
const fn around(pieces: &[&'static str], version: &'static str) -> SearchPath {
    let (mut path, mut index) = ([""; _], 0);
    while index < pieces.len() {
        path[2 * index] = pieces[index];
        path[2 * index + 1] = if index + 1 < pieces.len() { version } else { "" };
        index += 1;
    }
    path
}

/// `package.path` of PUC-Rio's Lua at a version such as "5.4". On Linux it has the folders that distributions add.
pub const fn lua_path(version: &'static str) -> SearchPath {
    let pieces: &[&str] = match SYSTEM {
        System::Linux => &[
            "/usr/local/share/lua/",
            "/?.lua;/usr/local/share/lua/",
            "/?/init.lua;/usr/local/lib/lua/",
            "/?.lua;/usr/local/lib/lua/",
            "/?/init.lua;/usr/share/lua/",
            "/?.lua;/usr/share/lua/",
            "/?/init.lua;./?.lua;./?/init.lua",
        ],
        System::MacOs => &[
            "/usr/local/share/lua/",
            "/?.lua;/usr/local/share/lua/",
            "/?/init.lua;/usr/local/lib/lua/",
            "/?.lua;/usr/local/lib/lua/",
            "/?/init.lua;./?.lua;./?/init.lua",
        ],
        System::Windows => &[
            r"!\lua\?.lua;!\lua\?\init.lua;!\?.lua;!\?\init.lua;!\..\share\lua\",
            r"\?.lua;!\..\share\lua\",
            r"\?\init.lua;.\?.lua;.\?\init.lua",
        ],
    };
    around(pieces, version)
}

/// `package.cpath` of the same.
pub const fn lua_cpath(version: &'static str) -> SearchPath {
    const LOCAL: &str = "/usr/local/lib/lua/";
    let (next_local, last) = ("/?.so;/usr/local/lib/lua/", "/loadall.so;./?.so");
    match C_LIBRARY {
        CLibrary::Gnu => {
            let mut path = around(&[LOCAL, "", "", "/?.so;/usr/lib/lua/", next_local, last], version);
            (path[2], path[3], path[4]) = ("/?.so;/usr/lib/", std::env::consts::ARCH, "-linux-gnu/lua/");
            path
        }
        CLibrary::Musl => around(&[LOCAL, "/?.so;/usr/lib/lua/", next_local, last], version),
        CLibrary::Apple => around(&[LOCAL, next_local, last], version),
        CLibrary::Microsoft => around(&[r"!\?.dll;!\..\lib\lua\", r"\?.dll;!\loadall.dll;.\?.dll"], version),
    }
}

/// LuaJIT's `package.path`, in pieces.
pub const LUAJIT_PATH: &[&str] = {
    const LOCAL: &str = "./?.lua;/usr/local/share/lua/5.1/?.lua;/usr/local/share/lua/5.1/?/init.lua";
    match SYSTEM {
        System::Linux => &[LOCAL, ";/usr/share/lua/5.1/?.lua;/usr/share/lua/5.1/?/init.lua"],
        System::MacOs => &[LOCAL],
        System::Windows => &[r".\?.lua;!\lua\?.lua;!\lua\?\init.lua;"],
    }
};

/// LuaJIT's `package.cpath`, in pieces.
pub const LUAJIT_CPATH: &[&str] = {
    const FIRST: &str = "./?.so;/usr/local/lib/lua/5.1/?.so;";
    const LAST: &str = "/usr/local/lib/lua/5.1/loadall.so";
    match C_LIBRARY {
        CLibrary::Gnu => &[FIRST, "/usr/lib/", std::env::consts::ARCH, "-linux-gnu/lua/5.1/?.so;", LAST],
        CLibrary::Musl => &[FIRST, "/usr/lib/lua/5.1/?.so;", LAST],
        CLibrary::Apple => &[FIRST, LAST],
        CLibrary::Microsoft => &[r".\?.dll;!\?.dll;!\loadall.dll"],
    }
};

/// The name of the section in which a program for Windows holds a bundle.
pub const BUNDLE_SECTION: [u8; 8] = *b".bundle\0";

/// Whether `os.date` takes C99's conversions, or else C89's and the `#` of Windows.
pub const HAS_C99_DATES: bool = by_system(true, true, false);

/// The modes that `io.popen` takes.
pub const PIPE_MODES: &[&[u8]] = by_system(&[b"r", b"w"], &[b"r", b"w"], &[b"r", b"w", b"rb", b"wb", b"rt", b"wt"]);

/// An address as C's `%p` writes it.
pub fn pointer_text(address: usize) -> String {
    match (C_LIBRARY, address) {
        (CLibrary::Microsoft, _) => format!("{address:016X}"),
        (_, 0) => "(nil)".to_owned(),
        _ => format!("{address:#x}"),
    }
}

/// What `printf` writes after the sign and the `nan` of a float that is not a number.
#[inline(always)]
pub const fn nan_suffix(float: f64) -> &'static [u8] {
    const QUIET: u64 = 1 << 51;
    match float.to_bits() {
        _ if !matches!(C_LIBRARY, CLibrary::Microsoft) || !float.is_nan() => b"",
        0xFFF8_0000_0000_0000 => b"(ind)",
        bits if bits & QUIET == 0 => b"(snan)",
        _ => b"",
    }
}

/// How the names start, in lower case, of the libraries that a C module can count on wherever Perilune runs.
pub const BASE_LIBRARIES: &[&str] = by_system(
    &["libc.so", "libm.so", "libgcc_s.so", "libdl.so", "libpthread.so", "librt.so", "ld-linux"],
    &["/usr/lib/"],
    &["api-ms-win-", "kernel32.", "lua54.", "msvcrt.", "ucrtbase.", "advapi32.", "user32.", "ws2_32."],
);

/// C's `BUFSIZ`, which is also the size of LuaJIT's `luaL_Buffer`.
pub const STREAM_BUFFER_SIZE: usize = libc::BUFSIZ as usize;

/// Whether a file that C opens as text has its CRLF read as a line feed, and ends at a Ctrl-Z.
pub const HAS_TEXT_MODE: bool = by_system(false, false, true);

/// Whether `fprintf`, and an `fread` that is smaller than the buffer, set `errno` for a stream of the wrong mode.
pub const REPORTS_WRONG_MODE: bool = by_system(true, true, false);

/// How far the status that `system` returns has the exit code shifted.
pub const EXIT_CODE_SHIFT: u32 = by_system(8, 8, 0);

/// Otherwise `difftime` gives zero for a time before 1970.
pub const HAS_NEGATIVE_TIMES: bool = by_system(true, true, false);
