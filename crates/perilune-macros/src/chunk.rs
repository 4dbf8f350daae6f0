//! `chunk!`. The text is laid out again from the places of its tokens, so that Lua counts the same lines.

use proc_macro::{Delimiter, Ident, Span, TokenStream, TokenTree};
use quote::quote;

#[derive(Default)]
struct Layout {
    text: String,
    /// The line and the column at which the last token ended.
    end: Option<(usize, usize)>,
    is_in_comment: bool,
    captures: Vec<Ident>,
}

impl Layout {
    fn put(&mut self, token: &str, span: Span) {
        let start = (span.line(), span.column());
        let (line, column) = self.end.unwrap_or(start);
        if start.0 > line {
            self.text += &"\n".repeat(start.0 - line);
            self.is_in_comment = false;
        } else if start != (line, column) {
            self.text.push(' ');
        }
        self.is_in_comment |= token == "-" && self.text.ends_with('-');
        self.text += token;
        self.end = Some((span.end().line(), span.end().column()));
    }

    fn add(&mut self, tokens: TokenStream) -> syn::Result<()> {
        let mut tokens = tokens.into_iter();
        while let Some(token) = tokens.next() {
            match token {
                TokenTree::Group(group) => {
                    let [open, close] = match group.delimiter() {
                        Delimiter::Parenthesis => ["(", ")"],
                        Delimiter::Brace => ["{", "}"],
                        Delimiter::Bracket => ["[", "]"],
                        Delimiter::None => ["", ""],
                    };
                    self.put(open, group.span_open());
                    self.add(group.stream())?;
                    self.put(close, group.span_close());
                }
                TokenTree::Punct(dollar) if dollar == '$' => {
                    self.put("", dollar.span());
                    match tokens.next() {
                        Some(TokenTree::Ident(name)) => self.capture(name),
                        Some(other) if self.is_in_comment => self.add(other.into())?,
                        _ => return Err(syn::Error::new(dollar.span().into(), "`$` must be followed by a variable")),
                    }
                }
                token => self.put(&token.to_string(), token.span()),
            }
        }
        Ok(())
    }

    fn capture(&mut self, name: Ident) {
        self.put(&name.to_string(), name.span());
        if !self.is_in_comment && self.captures.iter().all(|known| known.to_string() != name.to_string()) {
            self.captures.push(name);
        }
    }
}

pub fn expand(input: TokenStream) -> syn::Result<proc_macro2::TokenStream> {
    let (runtime, mut layout) = (crate::runtime(), Layout::default());
    layout.add(input)?;
    let text = layout.text;
    if layout.captures.is_empty() {
        return Ok(quote!(#text));
    }
    let names = layout.captures.iter().map(Ident::to_string);
    let variables = layout.captures.iter().map(|name| TokenStream::from(TokenTree::from(name.clone())));
    let variables = variables.map(proc_macro2::TokenStream::from);
    let table = proc_macro2::Ident::new("table", proc_macro2::Span::mixed_site());
    Ok(quote! {
        #runtime::__macros::Capturing(#text, |#table: &#runtime::Table| {
            #(#table.raw_set(#names, #variables)?;)*
            #runtime::Result::<()>::Ok(())
        })
    })
}
