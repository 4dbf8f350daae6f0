//! The derives.

use crate::attributes::Marks;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, parse_quote};

pub fn from_lua(mut input: DeriveInput) -> TokenStream {
    input.generics.make_where_clause().predicates.push(parse_quote!(Self: ::std::clone::Clone + 'static));
    let (runtime, name, (parameters, arguments, bounds)) =
        (crate::runtime(), &input.ident, input.generics.split_for_impl());
    let expected = name.to_string();
    quote! {
        impl #parameters #runtime::FromLua for #name #arguments #bounds {
            fn from_lua(value: #runtime::Value, _: &#runtime::Lua) -> #runtime::Result<Self> {
                match &value {
                    #runtime::Value::UserData(userdata) => userdata.borrow_scoped(<Self as ::std::clone::Clone>::clone),
                    _ => ::std::result::Result::Err(#runtime::Error::conversion(#expected, &value)),
                }
            }
        }
    }
}

pub fn userdata(mut input: DeriveInput) -> syn::Result<TokenStream> {
    input.generics.make_where_clause().predicates.push(parse_quote!(Self: 'static));
    let (runtime, name, (parameters, arguments, bounds)) =
        (crate::runtime(), &input.ident, input.generics.split_for_impl());
    let fields = if let Data::Struct(data) = &input.data { data.fields.iter().collect() } else { Vec::new() };
    let mut declarations = Vec::new();
    for (field, member) in fields.into_iter().filter_map(|field| Some((field, field.ident.as_ref()?))) {
        let marks = Marks::read(&field.attrs, &["skip", "get", "set"])?;
        let (shown, has_both) = (marks.name_for(member), !marks.has("get") && !marks.has("set"));
        if !marks.has("skip") && (has_both || marks.has("get")) {
            declarations.push(quote! {
                registry.add_field_method_get(#shown, |_, this| #runtime::Result::Ok(::std::clone::Clone::clone(&this.#member)));
            });
        }
        if !marks.has("skip") && (has_both || marks.has("set")) {
            declarations.push(quote! {
                registry.add_field_method_set(#shown, |_, this, value| {
                    this.#member = value;
                    #runtime::Result::Ok(())
                });
            });
        }
    }
    Ok(quote! {
        impl #parameters #runtime::UserData for #name #arguments #bounds {
            fn register(registry: &mut #runtime::UserDataRegistry<Self>) {
                use #runtime::UserDataFields as _;
                #(#declarations)*
                #runtime::__macros::declare_blocks(registry);
            }
        }
    })
}
