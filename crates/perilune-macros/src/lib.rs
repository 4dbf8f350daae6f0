//! The macros of `perilune`. Use them through that crate.

#![warn(missing_docs)]

mod attributes;
mod chunk;
mod derive;
mod methods;
mod module;

use proc_macro::TokenStream;
use proc_macro_crate::{FoundCrate, crate_name};
use syn::parse_macro_input;

/// The path of `perilune`, which a manifest may have renamed.
fn runtime() -> proc_macro2::TokenStream {
    let name = match crate_name("perilune") {
        Ok(FoundCrate::Name(name)) => name,
        _ => "perilune".into(),
    };
    let name = quote::format_ident!("{name}");
    quote::quote!(::#name)
}

fn finish(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lua code among Rust code, for `Lua::load`. `$name` moves a Rust variable into it, as a value and never as text.
///
/// ```
/// let (lua, names) = (perilune::Lua::new(), vec!["Ada", "Grace"]);
/// let joined: String = lua.load(perilune::chunk! { table.concat($names, " and ") }).eval()?;
/// assert_eq!(joined, "Ada and Grace");
/// # Ok::<(), perilune::Error>(())
/// ```
///
/// The code must be made of Rust's tokens. So strings take double quotes and Rust's escapes, and `//` starts a comment.
///
/// ```compile_fail
/// perilune::Lua::new().load(perilune::chunk! { return $(1) });
/// ```
#[proc_macro]
pub fn chunk(input: TokenStream) -> TokenStream {
    finish(chunk::expand(input))
}

/// Implements `FromLua` by cloning the value out of a userdata of the type.
///
/// ```
/// #[derive(Clone, Debug, PartialEq, perilune::FromLua, perilune::UserData)]
/// struct Cents(u64);
///
/// assert_eq!(perilune::Lua::new().convert::<Cents>(Cents(5))?, Cents(5));
/// # Ok::<(), perilune::Error>(())
/// ```
#[proc_macro_derive(FromLua)]
pub fn derive_from_lua(input: TokenStream) -> TokenStream {
    derive::from_lua(parse_macro_input!(input)).into()
}

/// Implements `UserData`. Lua can read and assign each named field, and use all that [`macro@userdata_impl`] adds.
///
/// | on a field | means |
/// |---|---|
/// | `#[lua(skip)]` | Lua does not see it. |
/// | `#[lua(get)]`, `#[lua(set)]` | It can only be read, or only assigned. Reading clones it. |
/// | `#[lua(name = "…")]` | Lua has another name for it. |
#[proc_macro_derive(UserData, attributes(lua))]
pub fn derive_userdata(input: TokenStream) -> TokenStream {
    finish(derive::userdata(parse_macro_input!(input)))
}

/// Gives Lua the functions and constants of an `impl` block, for a type that derives [`UserData`].
///
/// A function returns a `Result`, and may be `async`. It may take `&Lua` first, and `&str`, `&[u8]` or a reference to
/// another userdata anywhere. One without `self` is reached through a value or `Lua::create_proxy`.
///
/// | on an item | means |
/// |---|---|
/// | `#[lua(infallible)]` | It returns a plain value. |
/// | `#[lua(getter)]`, `#[lua(setter)]` | It reads or assigns a field. |
/// | `#[lua(field)]` | It is called once, for a constant. |
/// | `#[lua(meta)]` | It goes into the metatable. A `__call` without `self` gets only the arguments of the call. |
/// | `#[lua(name = "…")]`, `#[lua(skip)]` | Lua has another name for it, or does not see it. |
///
/// ```
/// #[derive(perilune::UserData)]
/// struct Square {
///     side: f64,
/// }
///
/// #[perilune::userdata_impl]
/// impl Square {
///     #[lua(infallible)]
///     fn new(side: f64) -> Square {
///         Square { side }
///     }
///
///     #[lua(getter, infallible)]
///     fn area(&self) -> f64 {
///         self.side * self.side
///     }
/// }
///
/// let lua = perilune::Lua::new();
/// lua.globals().set("Square", lua.create_proxy::<Square>()?)?;
/// assert_eq!(lua.load("local s = Square.new(2) s.side = 3 return s.area").eval::<f64>()?, 9.0);
/// # Ok::<(), perilune::Error>(())
/// ```
///
/// A getter cannot change its value:
///
/// ```compile_fail
/// # #[derive(perilune::UserData)]
/// # struct Counter(u32);
/// #[perilune::userdata_impl]
/// impl Counter {
///     #[lua(getter, infallible)]
///     fn next(&mut self) -> u32 { self.0 + 1 }
/// }
/// ```
#[proc_macro_attribute]
pub fn userdata_impl(arguments: TokenStream, input: TokenStream) -> TokenStream {
    parse_macro_input!(arguments as syn::parse::Nothing);
    finish(methods::expand(parse_macro_input!(input)))
}

/// Makes a function the entry of a module that `require` loads, in a crate of the type `cdylib`.
///
/// The module has the function's name, or that of `#[lua_module(name = "…")]`. It loads into any Lua 5.4. The function
/// gets a state of the library's own, and values cross as the guide to embedding describes.
///
/// ```
/// use perilune::{Lua, Result, Table};
///
/// #[perilune::lua_module]
/// fn shout(lua: &Lua) -> Result<Table> {
///     lua.create_table_from([("upper", lua.create_function(|_, text: String| Ok(text.to_uppercase()))?)])
/// }
/// # let _ = Lua::new();
/// ```
#[proc_macro_attribute]
pub fn lua_module(arguments: TokenStream, input: TokenStream) -> TokenStream {
    finish(module::expand(arguments, parse_macro_input!(input)))
}
