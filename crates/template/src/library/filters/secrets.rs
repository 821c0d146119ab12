//! Encrypting, decrypting and masking.

use stead_vault::{Envelope, Keyring, Password, Secrets};

use crate::error::Result;
use crate::eval::Form;
use crate::library::call::string;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Str, Value};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("vault", "secret salt vault_id wrap_object", vault),
    Builtin::raw("unvault", "secret vault_id", unvault),
    Builtin::new("register_secret", "validation_action", |call| {
        let action = call.choice("validation_action", &["error", "warn", "ignore"])?;
        let error =
            || stead_core::Diagnostic::error("only a string that is not blank can be a secret");
        match call.input.as_str().filter(|text| !text.trim().is_empty()) {
            Some(text) => secrets(call).add(text),
            None if action == "error" => return Err(error().into()),
            None if action == "warn" => call.templar.warn(error()),
            None => {}
        }
        ok(&call.input)
    }),
    Builtin::new("mask_secrets", "mask_placeholder", |call| {
        ok(secrets(call)
            .mask(call.str()?, call.string("mask_placeholder")?.unwrap_or(Secrets::PLACEHOLDER)))
    }),
];

fn secrets(call: &Call<'_>) -> Secrets {
    call.templar.lookups.map(crate::Lookups::secrets).unwrap_or_default()
}

fn password(call: &Call<'_>) -> Result<Password> {
    let secret = call.templar.finish(call.need("secret")?, Form::Argument)?;
    secrets(call).add(string(&secret)?);
    Ok(Password {
        id: call.string("vault_id")?.unwrap_or("filter_default").into(),
        bytes: string(&secret)?.into(),
    })
}

fn vault(call: &Call<'_>) -> Result<Value> {
    let plain = call.str()?;
    secrets(call).add(plain);
    let salt = call.string("salt")?.map(str::as_bytes);
    let sealed = Envelope::seal(plain.as_bytes(), &password(call)?, salt)?.to_string();
    if call.flag("wrap_object") {
        ok(Str::decrypted(plain.into(), sealed.into(), None))
    } else {
        ok(sealed)
    }
}

/// It also opens a `!vault` value that none of the run's passwords fits.
fn unvault(call: &Call<'_>) -> Result<Value> {
    let text = call.input.ciphertext().map_or_else(|| call.str(), Ok)?;
    let keyring = Keyring::new(vec![password(call)?], false);
    let plain = if stead_vault::is_encrypted(text.as_bytes()) {
        String::from_utf8(keyring.decrypt(text.as_bytes())?)
            .map_err(|_| Error::new("the result is binary data, which a variable cannot hold"))?
    } else {
        text.to_owned()
    };
    secrets(call).add(&plain);
    ok(plain)
}
