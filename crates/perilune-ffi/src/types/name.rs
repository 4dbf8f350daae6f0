//! Types as text, spelled as LuaJIT spells them.

use super::{Kind, Length, Name, TypeId, Types};

impl Types {
    pub fn name(&self, mut ty: TypeId) -> String {
        // C writes a type inside out: the declarator grows on both sides until the base type is reached.
        let mut declarator = String::new();
        let suffix = |declarator: String, suffix: &str| match declarator.starts_with(['*', '&']) {
            true => format!("({declarator}){suffix}"),
            false => declarator + suffix,
        };
        loop {
            (ty, declarator) = match self.kind(ty) {
                Kind::Pointer { target, size } => {
                    let narrow = if size == 4 { "__ptr32 " } else { "" };
                    let text = format!("*{narrow}{}{declarator}", self.qualifier_words(ty));
                    (target, text.trim_end().to_owned())
                }
                Kind::Reference(target) => (target, format!("&{declarator}")),
                Kind::Array { element, length } => match length {
                    Length::Fixed(count) => (element, suffix(declarator, &format!("[{count}]"))),
                    Length::Unknown => (element, suffix(declarator, "[]")),
                    Length::Variable => (element, suffix(declarator, "[?]")),
                },
                Kind::Function(signature) => (self.signature(signature).result, suffix(declarator, "()")),
                _ => break,
            };
        }
        format!("{}{} {declarator}", self.qualifier_words(ty), self.base_name(ty)).trim_end().to_owned()
    }

    fn qualifier_words(&self, ty: TypeId) -> &'static str {
        let qualifiers = self.qualifiers(ty);
        ["", "const ", "volatile ", "const volatile "]
            [usize::from(qualifiers.constant) + 2 * usize::from(qualifiers.volatile)]
    }

    fn base_name(&self, ty: TypeId) -> String {
        let tagged = |keyword: &str, tag: &Option<Name>, number: u32| match tag {
            Some(tag) => format!("{keyword} {}", String::from_utf8_lossy(tag)),
            None => format!("{keyword} {}", number + 1),
        };
        match self.kind(ty) {
            Kind::Bool { .. } => "bool".into(),
            kind if kind == self.kind(self.char_type()) => "char".into(),
            Kind::Integer { size: 1, signed: true } => "signed char".into(),
            Kind::Integer { size: size @ ..8, signed } => {
                let sign = if signed { "" } else { "unsigned " };
                format!("{sign}{}", ["char", "short", "int"][usize::from(size / 2)])
            }
            Kind::Integer { size, signed } => format!("{}int{}_t", if signed { "" } else { "u" }, 8 * u32::from(size)),
            Kind::Float { size: 4 } => "float".into(),
            Kind::Float { size: 8 } => "double".into(),
            Kind::Float { .. } => "long double".into(),
            Kind::Complex { part: TypeId::DOUBLE } => "complex".into(),
            Kind::Complex { part } => format!("complex {}", self.base_name(part)),
            Kind::Vector { element, .. } => {
                format!("{} __attribute__((vector_size({})))", self.base_name(element), self.size(ty).unwrap_or(0))
            }
            Kind::Enum(id) => tagged("enum", &self.enumeration(id).tag, id.0),
            Kind::Record(id) => {
                let record = self.record(id);
                tagged(if record.is_union { "union" } else { "struct" }, &record.tag, id.0)
            }
            _ => "void".into(),
        }
    }
}
