//! Respells a Python pattern for `fancy-regex`.

use std::fmt::Write;

use super::Flags;

pub(super) fn translate(pattern: &str, flags: Flags) -> Result<String, String> {
    let mut translator = Translator {
        rest: pattern,
        out: String::new(),
        mode: Mode { multiline: flags.multiline, ..Mode::default() },
        outer_modes: Vec::new(),
    };
    for (on, flag) in [(flags.ignore_case, "(?i)"), (flags.dot_all, "(?s)")] {
        if on {
            translator.out.push_str(flag);
        }
    }
    while let Some(c) = translator.next() {
        translator.item(c)?;
    }
    Ok(translator.out)
}

/// The flags that are applied here, not by the engine.
#[derive(Clone, Copy, Default)]
struct Mode {
    multiline: bool,
    verbose: bool,
    ascii: bool,
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    mode: Mode,
    outer_modes: Vec<Mode>,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, limit: usize, wanted: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.chars().take(limit).take_while(|c| wanted(*c)).map(char::len_utf8);
        let (taken, rest) = self.rest.split_at(length.sum());
        self.rest = rest;
        taken
    }

    fn literal(&mut self, c: char) {
        if c.is_alphanumeric() {
            self.out.push(c);
        } else {
            let _ = write!(self.out, "\\x{{{:x}}}", u32::from(c));
        }
    }

    fn item(&mut self, c: char) -> Result<(), String> {
        match c {
            '\\' => self.escape(false)?,
            '[' => self.class()?,
            '(' => self.group(),
            ')' => {
                self.mode = self.outer_modes.pop().ok_or("a `)` has no `(`")?;
                self.out.push(')');
            }
            '{' => self.repetition(),
            '^' if self.mode.multiline => self.out.push_str("(?m:^)"),
            '$' if self.mode.multiline => self.out.push_str("(?m:$)"),
            // Python's `$` also matches before a final newline.
            '$' => self.out.push_str(r"(?=\n?\z)"),
            '#' if self.mode.verbose => drop(self.take_while(usize::MAX, |c| c != '\n')),
            _ if self.mode.verbose && c.is_ascii_whitespace() => {}
            '^' | '.' | '*' | '+' | '?' | '|' => self.out.push(c),
            _ => self.literal(c),
        }
        Ok(())
    }

    /// A brace that starts no count is an ordinary character.
    fn repetition(&mut self) {
        let start = self.rest;
        let least = self.take_while(usize::MAX, |c| c.is_ascii_digit());
        let comma = if self.skip(",") { "," } else { "" };
        let most = self.take_while(usize::MAX, |c| c.is_ascii_digit());
        if self.rest != start && self.skip("}") {
            let least = if least.is_empty() { "0" } else { least };
            let _ = write!(self.out, "{{{least}{comma}{most}}}");
        } else {
            self.rest = start;
            self.literal('{');
        }
    }

    fn group(&mut self) {
        if self.skip("?#") {
            self.take_while(usize::MAX, |c| c != ')');
            self.skip(")");
            return;
        }
        self.outer_modes.push(self.mode);
        self.out.push('(');
        if !self.skip("?") {
            return;
        }
        self.out.push('?');
        let named = [("P<", '>'), ("P=", ')'), ("(", ')')];
        if let Some((opening, end)) = named.into_iter().find(|(opening, _)| self.skip(opening)) {
            let name = self.take_while(usize::MAX, |c| c != end);
            let closing = if opening == "P=" { None } else { self.next() };
            self.out.extend([opening, name]);
            self.out.extend(closing);
        } else if let Some(kind) = ["=", "!", "<=", "<!", ">"].iter().find(|kind| self.skip(kind)) {
            self.out.push_str(kind);
        } else {
            self.flags();
        }
    }

    /// `(?i)`, `(?i-s:` or `(?:`, after the question mark.
    fn flags(&mut self) {
        let letters = self.take_while(usize::MAX, |c| "aimsux-".contains(c));
        let mut on = true;
        let mut kept = String::new();
        for letter in letters.chars() {
            match letter {
                'm' => self.mode.multiline = on,
                'x' => self.mode.verbose = on,
                'a' | 'u' => self.mode.ascii = letter == 'a',
                _ => kept.push(letter),
            }
            on &= letter != '-';
        }
        let kept = kept.trim_end_matches('-');
        self.out.push_str(kept);
        if self.skip(":") {
            self.out.push(':');
        } else if !letters.is_empty() && self.skip(")") {
            self.outer_modes.pop();
            if kept.is_empty() {
                self.out.truncate(self.out.len() - "(?".len());
            } else {
                self.out.push(')');
            }
        }
    }

    fn class(&mut self) -> Result<(), String> {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        let start = self.out.len();
        let mut in_range = false;
        let mut may_start_range = false;
        loop {
            match self.next().ok_or("a `[` has no `]`")? {
                ']' if self.out.len() > start => break,
                '-' if may_start_range && !self.rest.starts_with(']') => {
                    self.out.push('-');
                    (in_range, may_start_range) = (true, false);
                    continue;
                }
                '\\' => self.escape(true)?,
                c => self.literal(c),
            }
            (in_range, may_start_range) = (false, !in_range);
        }
        self.out.push(']');
        Ok(())
    }

    fn escape(&mut self, in_class: bool) -> Result<(), String> {
        let octal = self.rest.bytes().take(3).take_while(|b| matches!(b, b'0'..=b'7')).count();
        if self.rest.starts_with('0') || octal == 3 || (in_class && octal > 0) {
            return self.code(octal, 8);
        }
        match self.next().ok_or("it ends with a backslash")? {
            'x' => self.code(2, 16)?,
            'u' => self.code(4, 16)?,
            'U' => self.code(8, 16)?,
            'a' => self.literal('\x07'),
            'b' if in_class => self.literal('\x08'),
            'f' => self.literal('\x0c'),
            'v' => self.literal('\x0b'),
            c @ ('d' | 's' | 'w' | 'D' | 'S' | 'W') if self.mode.ascii => {
                let members = match c.to_ascii_lowercase() {
                    'd' => "0-9",
                    's' => r"\x20\t-\r",
                    _ => "0-9A-Za-z_",
                };
                self.out.extend([if c.is_lowercase() { "[" } else { "[^" }, members, "]"]);
            }
            'Z' if !in_class => self.out.push_str(r"\z"),
            c @ ('d' | 's' | 'w' | 'D' | 'S' | 'W' | 'n' | 'r' | 't') => self.out.extend(['\\', c]),
            c @ ('A' | 'b' | 'B' | '1'..='9') if !in_class => self.out.extend(['\\', c]),
            c if c.is_ascii_alphanumeric() => return Err(format!("`\\{c}` is not an escape")),
            c => self.literal(c),
        }
        Ok(())
    }

    fn code(&mut self, length: usize, radix: u32) -> Result<(), String> {
        let digits = self.take_while(length, |c| c.is_digit(radix));
        let code = u32::from_str_radix(digits, radix).ok().filter(|_| digits.len() == length);
        self.literal(code.and_then(char::from_u32).ok_or("a character code is incomplete")?);
        Ok(())
    }
}
