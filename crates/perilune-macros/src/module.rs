//! `#[lua_module]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::parse::Parser;
use syn::{ItemFn, LitStr};

pub fn expand(arguments: proc_macro::TokenStream, function: ItemFn) -> syn::Result<TokenStream> {
    let (runtime, open) = (crate::runtime(), &function.sig.ident);
    let mut name = open.to_string();
    let read_name = syn::meta::parser(|meta| {
        if !meta.path.is_ident("name") {
            return Err(meta.error("expected `name`"));
        }
        let given: LitStr = meta.value()?.parse()?;
        name = given.value().replace('.', "_");
        let is_valid = syn::parse_str::<syn::Ident>(&format!("luaopen_{name}")).is_ok();
        if is_valid { Ok(()) } else { Err(meta.error("a module's name has only letters, digits, `_` and `.`")) }
    });
    read_name.parse(arguments)?;
    let entry = format_ident!("luaopen_{name}");
    Ok(quote! {
        #function

        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn #entry(state: *mut #runtime::__macros::lua_State) -> ::std::ffi::c_int {
            // SAFETY: Lua calls this as it calls any C function.
            unsafe { #runtime::__macros::open_module(state, |lua| #runtime::IntoLuaMulti::into_lua_multi(#open(lua)?, lua)) }
        }
    })
}
