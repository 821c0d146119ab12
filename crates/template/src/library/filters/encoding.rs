use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE};

use crate::error::Result;
use crate::eval::Form;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::shallow("b64encode", "encoding urlsafe", |call| {
        let text = || call.templar.finish(&call.input, Form::Argument).map(|it| it.to_string());
        let bytes = match call.input.as_binary() {
            Some(bytes) => bytes.to_vec(),
            None if is_utf16(call)? => text()?.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            None => text()?.into_bytes(),
        };
        ok(if call.flag("urlsafe") { URL_SAFE.encode(bytes) } else { STANDARD.encode(bytes) })
    }),
    Builtin::new("b64decode", "encoding urlsafe", decode),
];

fn is_utf16(call: &Call<'_>) -> Result<bool> {
    let name = call.string("encoding")?.unwrap_or("utf-8");
    match name.to_lowercase().replace(['-', '_'], "").as_str() {
        "utf8" | "ascii" => Ok(false),
        "utf16le" => Ok(true),
        _ => Err(Error::new(format!("the encoding `{name}` is not supported yet"))),
    }
}

fn decode(call: &Call<'_>) -> Result<Value> {
    let mut text = call.text().into_owned();
    if call.flag("urlsafe") {
        text = text.replace('-', "+").replace('_', "/");
    }
    // Python skips whatever is not in the alphabet, such as line ends.
    text.retain(|c| c.is_ascii_alphanumeric() || c == '+' || c == '/');
    let bytes = STANDARD_NO_PAD.decode(text).map_err(|_| Error::new("the text is not base64"))?;
    if !is_utf16(call)? {
        return Ok(Value::from_bytes(bytes));
    }
    let units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
    let text = char::decode_utf16(units).collect::<Result<String, _>>();
    ok(text.map_err(|_| Error::new("the result is not UTF-16"))?)
}
