//! Values and types as `tofu console` and `tofu output` show them.

use std::fmt::Write;

use crate::{Kind, Step, Type, Value, is_identifier};

impl Value {
    /// Hides what is marked.
    pub fn render(&self) -> String {
        let mut text = String::new();
        write_value(self, "", &mut text);
        text
    }
}

impl Type {
    /// As the console's `type(…)` shows it.
    pub fn render(&self) -> String {
        let lines = |lines: Vec<String>| {
            lines
                .iter()
                .map(|line| format!("\n{line},").replace('\n', "\n    "))
                .collect::<String>()
                + "\n"
        };
        match self {
            Self::Dynamic => "dynamic".to_owned(),
            Self::Tuple(types) if types.is_empty() => "tuple([])".to_owned(),
            Self::Object(object) if object.attributes().is_empty() => "object({})".to_owned(),
            Self::Tuple(types) => {
                format!("tuple([{}])", lines(types.iter().map(Self::render).collect()))
            }
            Self::Object(object) => {
                let each = object
                    .attributes()
                    .iter()
                    .map(|each| format!("{}: {}", each.name, each.ty.render()));
                format!("object({{{}}})", lines(each.collect()))
            }
            _ => match self.element() {
                Some(element @ (Self::Tuple(_) | Self::Object(_))) => {
                    format!("{}({})", self.keyword(), lines(vec![element.render()]))
                }
                Some(element) => format!("{}({})", self.keyword(), element.render()),
                None => self.to_string(),
            },
        }
    }
}

fn write_value(value: &Value, indent: &str, text: &mut String) {
    let (open, close) = match value.kind() {
        Kind::Unknown(_) => return text.push_str("(known after apply)"),
        _ if value.is_sensitive() => return text.push_str("(sensitive value)"),
        _ if value.marks().is_ephemeral() => return text.push_str("(ephemeral value)"),
        Kind::Null(ty) => return text.push_str(&null(ty)),
        Kind::Bool(flag) => return text.push_str(&flag.to_string()),
        Kind::Number(number) => return text.push_str(&number.to_string()),
        Kind::String(string) if string.contains('\n') => {
            return write_heredoc(string, indent, text);
        }
        Kind::String(string) => return text.push_str(&quote(string)),
        Kind::List(_) => ("tolist([", "])"),
        Kind::Set(_) => ("toset([", "])"),
        Kind::Tuple(_) => ("[", "]"),
        Kind::Map(_) => ("tomap({", "})"),
        Kind::Object(_) => ("{", "}"),
    };
    text.push_str(open);
    let inner = format!("{indent}  ");
    for (step, child) in value.children() {
        text.extend(["\n", &inner]);
        if let Step::Attr(name) | Step::Key(name) = step {
            write_value(&name.into(), &inner, text);
            text.push_str(" = ");
            write_value(child, &inner, text);
        } else {
            write_value(child, &inner, text);
            text.push(',');
        }
    }
    if value.count() != Some(0) {
        text.extend(["\n", indent]);
    }
    text.push_str(close);
}

fn null(ty: &Type) -> String {
    fn element_name(ty: &Type) -> String {
        match ty.element() {
            Some(element) => format!("{} of {}", ty.keyword(), element_name(element)),
            None if *ty == Type::Dynamic => ty.render(),
            None => ty.keyword().to_owned(),
        }
    }
    match (ty, ty.element()) {
        (Type::Dynamic, _) => "null".to_owned(),
        (_, Some(element)) => {
            format!("to{}(null) /* of {} */", ty.keyword(), element_name(element))
        }
        _ if ty.is_primitive() => format!("to{ty}(null)"),
        _ => format!("null /* {} */", ty.keyword()),
    }
}

fn write_heredoc(string: &str, indent: &str, text: &mut String) {
    let mut marker = "EOT".to_owned();
    while string.lines().any(|line| line.trim() == marker) {
        marker.push('_');
    }
    text.extend([if indent.is_empty() { "<<" } else { "<<-" }, &marker]);
    for line in string.split('\n').chain([&*marker]) {
        text.extend(["\n", indent, line]);
    }
}

/// `text` as a string literal of the language, on one line.
pub fn literal(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.replace("${", "$${").replace("%{", "%%{").chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(c.escape_default()),
            _ if is_printable(c) => quoted.push(c),
            ..='\u{ffff}' => _ = write!(quoted, "\\u{:04x}", u32::from(c)),
            _ => _ = write!(quoted, "\\U{:08x}", u32::from(c)),
        }
    }
    quoted + "\""
}

/// In double quotes, with escapes for what cannot be seen.
pub(crate) fn quote(string: &str) -> String {
    let mut text = String::from('"');
    for c in string.chars() {
        let code = u32::from(c);
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => text.extend(c.escape_default()),
            '\u{7}' => text.push_str("\\a"),
            '\u{8}' => text.push_str("\\b"),
            '\u{b}' => text.push_str("\\v"),
            '\u{c}' => text.push_str("\\f"),
            ..' ' | '\u{7f}' => _ = write!(text, "\\x{code:02x}"),
            _ if is_printable(c) => text.push(c),
            ..='\u{ffff}' => _ = write!(text, "\\u{code:04x}"),
            _ => _ = write!(text, "\\U{code:08x}"),
        }
    }
    text + "\""
}

pub(crate) fn is_printable(c: char) -> bool {
    // After the first character, `escape_debug` leaves accents alone and escapes only the invisible.
    c.is_ascii_graphic() || String::from_iter(['a', c]).escape_debug().count() == 2
}

impl Value {
    /// An expression for the value, not yet indented. `inner` gives that of each value inside.
    pub fn to_source(&self, inner: &dyn Fn(&Value) -> String) -> String {
        match self.kind() {
            Kind::Null(_) | Kind::Unknown(_) => "null".to_owned(),
            Kind::Bool(flag) => flag.to_string(),
            Kind::Number(number) => number.to_string(),
            Kind::String(text) => literal(text),
            Kind::List(items) | Kind::Set(items) | Kind::Tuple(items) => {
                format!("[{}]", items.iter().map(inner).collect::<Vec<_>>().join(", "))
            }
            Kind::Map([]) | Kind::Object([]) => "{}".to_owned(),
            Kind::Map(entries) | Kind::Object(entries) => {
                let key = |name: &str| {
                    if is_identifier(name) && name != "for" {
                        name.to_owned()
                    } else {
                        literal(name)
                    }
                };
                let lines = entries
                    .iter()
                    .map(|(name, value)| [&key(name), " = ", &inner(value), "\n"].concat());
                format!("{{\n{}}}", lines.collect::<String>())
            }
        }
    }
}
