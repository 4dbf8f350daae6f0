//! `#[lua(...)]`.

use syn::{Attribute, Ident, LitStr, Meta};

#[derive(Default)]
pub struct Marks {
    name: Option<String>,
    flags: Vec<String>,
}

pub fn is_ours(attribute: &Attribute) -> bool {
    attribute.path().is_ident("lua")
}

impl Marks {
    pub fn read(attributes: &[Attribute], allowed: &[&str]) -> syn::Result<Marks> {
        let mut marks = Marks::default();
        for attribute in attributes.iter().filter(|it| is_ours(it) && !matches!(it.meta, Meta::Path(_))) {
            attribute.parse_nested_meta(|meta| {
                match allowed.iter().find(|flag| meta.path.is_ident(flag)) {
                    Some(flag) => marks.flags.push(flag.to_string()),
                    None if meta.path.is_ident("name") => marks.name = Some(meta.value()?.parse::<LitStr>()?.value()),
                    None => return Err(meta.error(format!("expected `name` or one of: {}", allowed.join(", ")))),
                }
                Ok(())
            })?;
        }
        Ok(marks)
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|own| own == flag)
    }

    /// What Lua calls the item.
    pub fn name_for(&self, item: &Ident) -> String {
        self.name.clone().unwrap_or_else(|| syn::ext::IdentExt::unraw(item).to_string())
    }
}
