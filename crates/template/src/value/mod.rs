//! Values with Python's semantics. Cloning one never copies its contents.

mod compare;
mod convert;
mod dict;
mod display;
mod extent;
mod identity;
mod list;
mod moment;
mod object;
mod sealed;
mod serde;
mod string;

use stead_core::Span;

pub use dict::Dict;
pub use list::List;
pub(crate) use moment::Moment;
pub(crate) use object::Kind;
pub use object::Object;
pub use string::Str;

/// Displays as Python's `str()` and debug-prints as its `repr()`. `1 == 1.0 == True`.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Str),
    List(List),
    Dict(Dict),
    /// A resolved value holds one only for binary data, and a loaded one also for `!vault`.
    Object(Object),
}

impl Value {
    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    /// A float or an integer.
    #[expect(clippy::cast_precision_loss, reason = "Python rounds in the same way")]
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            Self::Int(value) => Some(*value as f64),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(list) = self { Some(list) } else { None }
    }

    /// The items of a list. Anything else is one item.
    pub fn one_or_many(&self) -> &[Self] {
        self.as_list().map_or(std::slice::from_ref(self), |list| list)
    }

    pub fn as_dict(&self) -> Option<&Dict> {
        if let Self::Dict(dict) = self { Some(dict) } else { None }
    }

    pub fn as_list_mut(&mut self) -> Option<&mut List> {
        if let Self::List(list) = self { Some(list) } else { None }
    }

    pub fn as_dict_mut(&mut self) -> Option<&mut Dict> {
        if let Self::Dict(dict) = self { Some(dict) } else { None }
    }

    /// The entry `key`, if this is a dict that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_dict()?.get(key)
    }

    /// Python's `bool()`: the string `"no"` is true.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::None => false,
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::Float(value) => *value != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Dict(dict) => !dict.is_empty(),
            Self::Object(object) => object.kind().is_truthy(),
        }
    }

    /// Reads a boolean as Ansible does for arguments and keywords: `yes`, `off`, `t`, `0`.
    pub fn to_bool(&self) -> Option<bool> {
        match self {
            Self::Str(text) => match text.trim().to_ascii_lowercase().as_str() {
                "y" | "yes" | "on" | "1" | "true" | "t" => Some(true),
                "n" | "no" | "off" | "0" | "false" | "f" => Some(false),
                _ => None,
            },
            _ => [false, true].into_iter().find(|value| *self == Self::Bool(*value)),
        }
    }

    /// Where the user wrote it. Numbers, booleans and none have no place: see [`Dict::span_of`].
    pub fn span(&self) -> Option<&Span> {
        match self {
            Self::Str(text) => text.span(),
            Self::List(list) => list.span(),
            Self::Dict(dict) => dict.span(),
            _ => None,
        }
    }

    /// Whether resolving could change this value or anything in it. Constant time after the
    /// first call.
    pub fn has_templates(&self) -> bool {
        match self {
            Self::Str(text) => text.is_template() || text.moment().is_some(),
            Self::List(list) => list.has_templates(),
            Self::Dict(dict) => dict.has_templates(),
            Self::Object(_) => true,
            _ => false,
        }
    }

    /// Python's name for the type: `str`, `NoneType`.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::List(_) => "list",
            Self::Dict(_) => "dict",
            Self::Object(object) => object.kind().type_name(),
        }
    }

    /// The type in words, for messages: `a string`, `nothing`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::None => "nothing",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a number",
            Self::Str(_) => "a string",
            Self::List(_) => "a list",
            Self::Dict(_) => "a mapping",
            Self::Object(object) => match object.kind() {
                Kind::Bytes(_) => "binary data",
                Kind::Moment(_) => "a date",
                _ => "an object",
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use stead_core::Source;

    use super::*;
    use crate::dict;

    #[test]
    fn numbers_of_all_types_are_one_key() {
        let mut dict = Dict::new();
        dict.insert(1, "int");
        dict.insert(1.0, "float");
        dict.insert(true, "bool");
        assert_eq!(Value::from(dict).to_string(), "{1: 'bool'}");
    }

    #[test]
    fn values_print_as_in_python() {
        let value = Value::from(dict! {
            "it's" => vec![1e16, 1.5e-5, 2.0, 0.0001], "b" => None::<i64>, "c" => "a\n\"'\u{7}é",
        });
        let printed = r#"{"it's": [1e+16, 1.5e-05, 2.0, 0.0001], 'b': None, 'c': 'a\n"\'\x07é'}"#;
        assert_eq!(value.to_string(), printed);
    }

    #[test]
    fn only_the_users_own_text_is_a_template() {
        let span = Source::new("a.yml", "x").span(0..1);
        let mut dict = dict! { "a" => "{{ x }}" };
        assert!(!Value::from(dict.clone()).has_templates());
        dict.insert("b", Str::trusted("{{ x }}", span));
        let value = Value::from(dict);
        assert!(value.has_templates());
        assert!(!Value::from(value.to_json()).has_templates());
    }

    #[test]
    fn json_keeps_order_and_types() {
        let text = r#"{"b":[1,1.0,null,true],"a":"x"}"#;
        let value: Value = serde_json::from_str(text).unwrap();
        assert_eq!(value.to_json().to_string(), text);
    }
}
