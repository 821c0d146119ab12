use serde_json::Value;

/// Reads JSON as PVE writes it: a number may come as a string and the reverse, and that changes
/// between versions. A missing key reads as `None`: `config["memory"].integer()`.
pub trait Loose {
    fn text(&self) -> Option<String>;
    fn integer(&self) -> Option<i64>;
    fn flag(&self) -> Option<bool>;
    /// The elements of a list; none for anything else.
    fn items(&self) -> &[Value];
}

impl Loose for Value {
    fn text(&self) -> Option<String> {
        match self {
            Self::String(text) => Some(text.clone()),
            Self::Number(number) => Some(number.to_string()),
            Self::Bool(flag) => Some(u8::from(*flag).to_string()),
            _ => None,
        }
    }

    fn integer(&self) -> Option<i64> {
        self.as_i64().or_else(|| self.text()?.trim().parse().ok())
    }

    fn flag(&self) -> Option<bool> {
        parse_flag(&self.text()?)
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}

/// A boolean in any of the spellings that PVE accepts and stores.
pub fn parse_flag(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "1" | "on" | "yes" | "true" => Some(true),
        "0" | "off" | "no" | "false" => Some(false),
        _ => None,
    }
}

/// The items of a list as PVE takes one in text.
pub fn list_items(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ';', ' ']).filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_encodings_read_alike() {
        let config = json!({"memory": "2048", "cores": 2, "agent": "1", "onboot": 0});
        assert_eq!(config["memory"].integer(), Some(2048));
        assert_eq!(config["cores"].text().as_deref(), Some("2"));
        assert_eq!((config["agent"].flag(), config["onboot"].flag()), (Some(true), Some(false)));
        assert_eq!(config["absent"].integer(), None);
    }
}
