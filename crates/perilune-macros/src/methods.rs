//! `#[userdata_impl]`.

use crate::attributes::{Marks, is_ours};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Error, FnArg, GenericArgument, ImplItem, ItemImpl, PathArguments, Signature, Type};

/// How a function takes its value.
#[derive(Clone, Copy, PartialEq)]
enum Receiver {
    None,
    Shared,
    Exclusive,
    Owned,
}

fn is_named(of: &Type, name: &str) -> bool {
    matches!(of, Type::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == name))
}

/// The `T` of `Option<T>`.
fn optional(of: &Type) -> Option<&Type> {
    let Type::Path(path) = of else { return None };
    let PathArguments::AngleBracketed(list) = &path.path.segments.last().filter(|it| it.ident == "Option")?.arguments
    else {
        return None;
    };
    if let GenericArgument::Type(inner) = list.args.first()? { Some(inner) } else { None }
}

/// The type that an argument is read as, and what turns `name` of that type into the argument.
fn argument(name: &syn::Ident, of: &Type) -> syn::Result<(TokenStream, TokenStream)> {
    let (runtime, inner) = (crate::runtime(), optional(of));
    let Type::Reference(reference) = inner.unwrap_or(of) else { return Ok((quote!(#of), quote!(#name))) };
    let (target, is_mutable) = (&*reference.elem, reference.mutability.is_some());
    let holder = match target {
        Type::Slice(slice) if is_named(&slice.elem, "u8") && !is_mutable => quote!(#runtime::BorrowedBytes),
        Type::Slice(_) => return Err(Error::new_spanned(of, "only `&[u8]` can be borrowed from Lua: take a `Vec`")),
        _ if is_named(target, "str") && !is_mutable => quote!(#runtime::BorrowedStr),
        _ if is_mutable => quote!(#runtime::UserDataRefMut<#target>),
        _ => quote!(#runtime::UserDataRef<#target>),
    };
    Ok(match (inner.is_some(), is_mutable) {
        (true, true) => (quote!(::std::option::Option<#holder>), quote!(#name.as_deref_mut())),
        (true, false) => (quote!(::std::option::Option<#holder>), quote!(#name.as_deref())),
        (false, true) => (holder, quote!(&mut *#name)),
        (false, false) => (holder, quote!(&*#name)),
    })
}

/// A call of a function from a closure whose parameters are `lua`, `this` and `names`.
struct Call {
    receiver: Receiver,
    names: Vec<syn::Ident>,
    types: Vec<TokenStream>,
    expression: TokenStream,
}

impl Call {
    fn of(signature: &Signature) -> syn::Result<Call> {
        let (mut receiver, mut names, mut types, mut passed) = (Receiver::None, Vec::new(), Vec::new(), Vec::new());
        for input in &signature.inputs {
            passed.push(match input {
                FnArg::Receiver(own) => {
                    receiver = match (&own.reference, &own.mutability) {
                        (None, _) => Receiver::Owned,
                        (_, None) => Receiver::Shared,
                        _ => Receiver::Exclusive,
                    };
                    match receiver {
                        Receiver::Shared => quote!(&*this),
                        Receiver::Exclusive => quote!(&mut *this),
                        _ => quote!(this),
                    }
                }
                FnArg::Typed(typed) => match &*typed.ty {
                    Type::Reference(reference) if is_named(&reference.elem, "Lua") => quote!(&lua),
                    of if is_named(of, "Lua") => {
                        quote!(::std::clone::Clone::clone(::std::borrow::Borrow::<#of>::borrow(&lua)))
                    }
                    of => {
                        let name = format_ident!("argument_{}", names.len());
                        let (read_as, expression) = argument(&name, of)?;
                        names.push(name);
                        types.push(read_as);
                        expression
                    }
                },
            });
        }
        let (function, wait) = (&signature.ident, signature.asyncness.map(|_| quote!(.await)));
        Ok(Call { receiver, names, types, expression: quote!(Self::#function(#(#passed),*) #wait) })
    }
}

fn declare_function(signature: &Signature, marks: &Marks) -> syn::Result<TokenStream> {
    let (runtime, shown, is_async) =
        (crate::runtime(), marks.name_for(&signature.ident), signature.asyncness.is_some());
    let Call { receiver, mut names, mut types, expression } = Call::of(signature)?;
    let body = if marks.has("infallible") { quote!(#runtime::Result::Ok(#expression)) } else { expression.clone() };
    let role: Vec<_> = ["getter", "setter", "field"].into_iter().filter(|role| marks.has(role)).collect();
    let refuse = |why: &str| Err(Error::new_spanned(signature, why));
    match (&role[..], receiver, names.len()) {
        ([], ..) => {}
        ([_, _, ..], ..) => return refuse("a function can be only one of `getter`, `setter` and `field`"),
        _ if is_async => return refuse("a field cannot be `async`"),
        (["field"], Receiver::None, _) if signature.inputs.is_empty() => {
            return Ok(declare_constant(&shown, marks, expression));
        }
        (["field"], ..) => return refuse("a `field` takes no parameters"),
        _ if marks.has("meta") => return refuse("a getter or a setter cannot be `meta`"),
        (["getter"], Receiver::Shared, 0) => {
            return Ok(quote!(registry.add_field_method_get(#shown, |lua, this| #body);));
        }
        (["getter"], ..) => return refuse("a getter takes `&self`, and no value"),
        (_, Receiver::Exclusive, 1) => {
            return Ok(quote!(registry.add_field_method_set(#shown, |lua, this, #(mut #names: #types)*| #body);));
        }
        _ => return refuse("a setter takes `&mut self` and one value"),
    }
    let kind = match receiver {
        Receiver::None => "function",
        Receiver::Shared => "method",
        Receiver::Exclusive => "method_mut",
        Receiver::Owned if marks.has("meta") => return refuse("a metamethod cannot take `self` by value"),
        Receiver::Owned => "method_once",
    };
    if receiver == Receiver::None && marks.has("meta") && shown == "__call" {
        names.insert(0, format_ident!("callee"));
        types.insert(0, quote!(#runtime::Value));
    }
    let (prefix, infix) = (if is_async { "async_" } else { "" }, if marks.has("meta") { "meta_" } else { "" });
    let (add, this) =
        (format_ident!("add_{prefix}{infix}{kind}"), (receiver != Receiver::None).then(|| quote!(mut this,)));
    let body = if is_async { quote!(async move { #body }) } else { body };
    Ok(quote!(registry.#add(#shown, |lua, #this (#(mut #names,)*): (#(#types,)*)| #body);))
}

fn declare_constant(shown: &str, marks: &Marks, value: TokenStream) -> TokenStream {
    if marks.has("meta") {
        quote!(registry.add_meta_field(#shown, #value);)
    } else {
        quote!(registry.add_field(#shown, #value);)
    }
}

/// Removes an item's marks, and gives its declaration under the item's own conditions.
fn declare(
    attributes: &mut Vec<Attribute>,
    allowed: &[&str],
    make: impl FnOnce(&Marks) -> syn::Result<TokenStream>,
) -> syn::Result<TokenStream> {
    let marks = Marks::read(attributes, allowed)?;
    attributes.retain(|attribute| !is_ours(attribute));
    let declaration = if marks.has("skip") { TokenStream::new() } else { make(&marks)? };
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    Ok(quote!(#(#conditions)* { #declaration }))
}

pub fn expand(mut block: ItemImpl) -> syn::Result<TokenStream> {
    if !block.generics.params.is_empty() || block.trait_.is_some() {
        return Err(Error::new_spanned(&block.self_ty, "`userdata_impl` takes an inherent block without parameters"));
    }
    let declarations = block.items.iter_mut().map(|item| match item {
        ImplItem::Const(constant) => declare(&mut constant.attrs, &["skip", "meta"], |marks| {
            let name = &constant.ident;
            Ok(declare_constant(&marks.name_for(name), marks, quote!(Self::#name)))
        }),
        ImplItem::Fn(function) => {
            let allowed = ["skip", "meta", "infallible", "getter", "setter", "field"];
            declare(&mut function.attrs, &allowed, |marks| declare_function(&function.sig, marks))
        }
        _ => Ok(TokenStream::new()),
    });
    let declarations = declarations.collect::<syn::Result<Vec<_>>>()?;
    let (runtime, own) = (crate::runtime(), &block.self_ty);
    Ok(quote! {
        #block

        const _: () = {
            // A trait gives the declarations `Self`, and lets a type have many blocks.
            trait Block: Sized {
                fn declare(registry: &mut #runtime::UserDataRegistry<Self>);
            }

            impl Block for #own {
                #[allow(unused_imports, unused_mut, unused_variables, clippy::all)]
                fn declare(registry: &mut #runtime::UserDataRegistry<Self>) {
                    use #runtime::{UserDataFields as _, UserDataMethods as _};
                    #(#declarations)*
                }
            }

            #runtime::__macros::inventory::submit! {
                #runtime::__macros::Block(|registry| registry.downcast_mut().map_or((), <#own as Block>::declare))
            }
        };
    })
}
