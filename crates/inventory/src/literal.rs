//! Values in INI files: a Python literal where the text is one, and otherwise the text.

use stead_core::Span;
use stead_template::{Dict, List, Str, Value, escapes};

const DEEPEST: usize = 64;

pub(crate) fn parse(text: &str, span: &Span) -> Value {
    let mut parser = Parser { rest: text, span, depth: 0 };
    parser.whole().unwrap_or_else(|| Str::trusted(text, span.clone()).into())
}

struct Parser<'a> {
    rest: &'a str,
    span: &'a Span,
    depth: usize,
}

impl Parser<'_> {
    fn whole(&mut self) -> Option<Value> {
        let mut items = vec![self.value()?];
        let mut tuple = false;
        while self.eat(',') {
            tuple = true;
            if !self.is_done() {
                items.push(self.value()?);
            }
        }
        self.is_done().then(|| if tuple { items.into() } else { items.swap_remove(0) })
    }

    fn is_done(&self) -> bool {
        matches!(self.rest.trim_start().chars().next(), None | Some('#'))
    }

    fn eat(&mut self, expected: char) -> bool {
        self.rest.trim_start().strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self) -> Option<Value> {
        if self.eat('[') {
            self.separated(']', Self::value).map(|items| List::from_iter(items).into())
        } else if self.eat('(') {
            let inside = self.rest;
            let mut items = self.separated(')', Self::value)?;
            let inside = &inside[..inside.len() - self.rest.len() - 1];
            let grouped = items.len() == 1 && !inside.trim_end().ends_with(',');
            Some(if grouped { items.swap_remove(0) } else { items.into() })
        } else if self.eat('{') {
            let (keys, values): (Vec<_>, Vec<_>) =
                self.separated('}', Self::entry)?.into_iter().unzip();
            if !keys.is_empty() && values.iter().all(Option::is_none) {
                // A set, which Ansible makes a list.
                return Some(keys.into());
            }
            let pairs = keys.into_iter().zip(values).map(|(key, value)| Some((key, value?)));
            pairs.collect::<Option<Dict>>().map(Value::from)
        } else if let Some(quote) = ['\'', '"'].into_iter().find(|quote| self.eat(*quote)) {
            self.string(quote)
        } else {
            self.word()
        }
    }

    fn entry(&mut self) -> Option<(Value, Option<Value>)> {
        let key = self.value()?;
        Some((key, if self.eat(':') { Some(self.value()?) } else { None }))
    }

    fn separated<T>(&mut self, close: char, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.depth += 1;
        (self.depth < DEEPEST).then_some(())?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(',') {
                self.eat(close).then_some(())?;
                break;
            }
        }
        self.depth -= 1;
        Some(items)
    }

    fn string(&mut self, quote: char) -> Option<Value> {
        let mut chars = self.rest.char_indices();
        let end = loop {
            match chars.next()? {
                (_, '\\') => drop(chars.next()?),
                (at, c) if c == quote => break at,
                _ => {}
            }
        };
        let text = escapes::in_literal(&self.rest[..end]);
        self.rest = chars.as_str();
        Some(Str::trusted(text, self.span.clone()).into())
    }

    fn word(&mut self) -> Option<Value> {
        let rest = self.rest.trim_start();
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-._".contains(c));
        let (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        self.rest = rest;
        match word {
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            "None" => Some(Value::None),
            "b" | "u" if rest.starts_with(['\'', '"']) => self.value(),
            "set" if self.eat('(') && self.eat(')') => Some(List::new().into()),
            "..." => Some(word.into()),
            // JSON has no complex numbers, so they stay text.
            _ if word.strip_suffix('j').and_then(number).is_some() => Some(word.into()),
            _ => number(word),
        }
    }
}

fn number(word: &str) -> Option<Value> {
    let sign = if word.starts_with('-') { -1 } else { 1 };
    let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') || word.ends_with('_') {
        return None;
    }
    let digits = unsigned.replace('_', "").to_ascii_lowercase();
    let (radix, body) = match digits.split_at_checked(2) {
        Some(("0x", body)) => (16, body),
        Some(("0o", body)) => (8, body),
        Some(("0b", body)) => (2, body),
        _ if digits.contains(['.', 'e']) => {
            return digits.parse::<f64>().ok().map(|value| (value * f64::from(sign)).into());
        }
        // Python has no `0644`, so modes stay text.
        _ if digits.starts_with('0') && digits.bytes().any(|digit| digit != b'0') => return None,
        _ => (10, digits.as_str()),
    };
    let value = i64::from_str_radix(body, radix).ok().filter(|_| !body.contains(['+', '-']))?;
    Some((value * i64::from(sign)).into())
}
