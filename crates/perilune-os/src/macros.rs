//! What Windows needs said in the source of other crates. Elsewhere these add nothing.

/// Has whatever program or library these C functions are linked into export them. Other systems take a linker's flag.
#[macro_export]
macro_rules! export_functions {
    ($($name:ident)*) => {
        #[cfg(windows)]
        ::std::arch::global_asm!(
            ".section .drectve, \"yni\"",
            $(concat!(".ascii \" -export:", stringify!($name), "\""),)*
            ".text",
        );
    };
}

/// Names the DLL from which modules import the exported functions, for `library::offer_c_api`.
#[macro_export]
macro_rules! stand_in_for {
    ($name:expr) => {
        #[cfg(windows)]
        #[unsafe(no_mangle)]
        extern "C" fn perilune_library_name() -> *const ::std::ffi::c_char {
            $name.as_ptr()
        }
        $crate::export_functions!(perilune_library_name);
    };
}

/// Defines functions that compiled code calls. On Windows too they follow System V, which passes and returns a Lua
/// value in registers. There each has one address, by which it can be told from a C function.
#[macro_export]
macro_rules! for_compiled_code {
    ($($(#[$attribute:meta])* $visibility:vis fn $name:ident $parameters:tt $(-> $result:ty)? $body:block)*) => {$(
        #[cfg(windows)]
        #[inline(never)]
        $(#[$attribute])* $visibility extern "sysv64" fn $name $parameters $(-> $result)? $body
        #[cfg(not(windows))]
        $(#[$attribute])* $visibility extern "C" fn $name $parameters $(-> $result)? $body
    )*};
}

/// The assembler's directives for the tables by which Windows unwinds a frame.
#[cfg(windows)]
#[macro_export]
macro_rules! unwind_directives {
    ($($piece:expr),*) => {
        concat!($($piece),*)
    };
}

#[cfg(not(windows))]
#[macro_export]
macro_rules! unwind_directives {
    ($($piece:expr),*) => {
        ""
    };
}

/// Has a library that is a module import these functions from a DLL. Other systems find them when it is loaded.
#[macro_export]
macro_rules! import_functions {
    ($library:literal: $($name:ident)*) => {
        #[cfg(windows)]
        mod imports {
            #[link(name = $library, kind = "raw-dylib")]
            #[allow(dead_code, clashing_extern_declarations, reason = "they are called by other declarations")]
            unsafe extern "C" {
                $(fn $name();)*
            }
        }
    };
}
