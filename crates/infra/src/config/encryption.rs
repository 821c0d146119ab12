//! The `encryption` block: key providers, methods, and which of them serve what.

use std::cell::RefCell;
use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;

use stead_backends::{Cipher, Derivation, Hash, Method, Pbkdf2, Secret};
use stead_core::{Diagnostic, Diagnostics, Env, Result, Source};
use stead_hcl::{Block, Body, Expr, Name, Scope, Type, Value, parse_file, parse_json_file};

use super::reader::{Reader, duplicate, labels, missing_argument, traversal};
use crate::InstanceAddr;

const MIN_PASSPHRASE: usize = 16;
const MIN_ITERATIONS: u32 = 200_000;
const DEFAULT_ITERATIONS: u32 = 600_000;

#[derive(Clone, Default)]
pub struct Encryption {
    pub state: Cipher,
    pub plan: Cipher,
    /// For `terraform_remote_state`, by name. The default has none.
    remote: HashMap<String, Cipher>,
}

impl Encryption {
    /// An instance is named as `module.m.name[1]`, without its type.
    pub(crate) fn remote(&self, addr: &InstanceAddr) -> Cipher {
        let name = addr.to_string().replacen("data.terraform_remote_state.", "", 1);
        let names = [name.as_str(), name.trim_start_matches("module."), ""];
        names.iter().find_map(|name| self.remote.get(*name)).cloned().unwrap_or_default()
    }
}

/// No message quotes the source, where the passphrase may stand.
pub(super) fn decode(block: Option<&Block>, env: &Env, scope: &dyn Scope) -> Result<Encryption> {
    let decode = || {
        let block = match (block.cloned(), from_environment(env)?) {
            (Some(mut block), Some(amendment)) => {
                merge(&mut block.body, amendment.body);
                block
            }
            (Some(only), None) | (None, Some(only)) => only,
            (None, None) => return Ok(Encryption::default()),
        };
        read(&block, |reader| {
            let (providers, methods) = (reader.blocks("key_provider"), reader.blocks("method"));
            Decoder { scope, providers, methods, made: RefCell::default() }.targets(reader)
        })
    };
    decode().map_err(Diagnostic::without_quote)
}

fn from_environment(env: &Env) -> Result<Option<Block>> {
    let Some(text) = env.non_empty("TF_ENCRYPTION") else { return Ok(None) };
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.starts_with('{') {
        let json = format!(r#"{{"terraform": {{"encryption": {text}}}}}"#);
        let outer = parse_json_file(&Source::new("TF_ENCRYPTION", json))?.blocks.pop();
        return Ok(outer.and_then(|mut terraform| terraform.body.blocks.pop()));
    }
    let body = parse_file(&Source::new("TF_ENCRYPTION", text))?;
    let (header, span) = (body.span.clone(), body.span.clone());
    Ok(Some(Block { kind: "encryption".into(), labels: Vec::new(), body, header, span }))
}

/// Blocks of one name are merged. The environment wins, but it cannot turn `enforced` off.
fn merge(base: &mut Body, amendment: Body) {
    for new in amendment.attributes {
        let is_on = |expr: &Expr| expr.constant().is_ok_and(|it| it.as_bool() == Some(true));
        if &*new.name != "enforced" || !base.attribute("enforced").is_some_and(|it| is_on(&it.expr))
        {
            base.attributes.retain(|old| old.name != new.name);
            base.attributes.push(new);
        }
    }
    for new in amendment.blocks {
        match base.blocks.iter_mut().find(|old| name_of(old) == name_of(&new)) {
            Some(old) if &*old.kind == "fallback" => *old = new,
            Some(old) => merge(&mut old.body, new.body),
            None => base.blocks.push(new),
        }
    }
}

/// As references spell it: `method.aes_gcm.new`.
fn name_of(block: &Block) -> String {
    let labels = block.labels.iter().map(|label| &*label.text);
    [&*block.kind].into_iter().chain(labels).collect::<Vec<_>>().join(".")
}

/// Reads a block whole, and gives its first fault.
fn read<T>(block: &Block, take: impl FnOnce(&mut Reader<'_>) -> Result<T>) -> Result<T> {
    let mut found = Diagnostics::default();
    let mut reader = Reader::new(block, &mut found);
    let taken = take(&mut reader).map_err(|error| error.at(&block.header))?;
    reader.finish();
    found.into_iter().next().map_or(Ok(taken), Err)
}

struct Decoder<'a> {
    scope: &'a dyn Scope,
    providers: Vec<Block>,
    methods: Vec<Block>,
    /// `None` while it is being made.
    made: RefCell<HashMap<String, Option<Arc<Pbkdf2>>>>,
}

impl Decoder<'_> {
    fn targets(&self, reader: &mut Reader<'_>) -> Result<Encryption> {
        let mut all = Encryption::default();
        for (kind, cipher) in [("state", &mut all.state), ("plan", &mut all.plan)] {
            let Some(block) = reader.block(kind) else { continue };
            *cipher = read(&block, |reader| {
                let (enforced, cipher) = (reader.flag("enforced"), self.target(reader)?);
                if enforced == Some(true)
                    && cipher.0.iter().any(|it| matches!(it, Method::Unencrypted))
                {
                    return Err(Diagnostic::error(
                        "`enforced` forbids a method of type `unencrypted`",
                    ));
                }
                Ok(cipher)
            })?;
        }
        let Some(remote) = reader.block("remote_state_data_sources") else { return Ok(all) };
        read(&remote, |reader| {
            for block in
                reader.block("default").into_iter().chain(reader.blocks("remote_state_data_source"))
            {
                let name = block.labels.first().map_or("", |label| &label.text);
                all.remote.insert(name.to_owned(), read(&block, |reader| self.target(reader))?);
            }
            Ok(all)
        })
    }

    fn target(&self, reader: &mut Reader<'_>) -> Result<Cipher> {
        let method = reader.expr("method").ok_or_else(|| {
            missing_argument("method").hint("set it here, or in the variable TF_ENCRYPTION")
        })?;
        let mut methods = vec![self.method(find(&self.methods, &method)?)?];
        if let Some(fallback) = reader.block("fallback") {
            methods.extend(read(&fallback, |reader| self.target(reader))?.0);
        }
        Ok(Cipher(methods))
    }

    fn method(&self, block: &Block) -> Result<Method> {
        let [kind, _] = labels(block, ["TYPE", "NAME"])?;
        read(block, |reader| match &*kind {
            "unencrypted" => Ok(Method::Unencrypted),
            "aes_gcm" => {
                let keys =
                    self.keys(&reader.expr("keys").ok_or_else(|| missing_argument("keys"))?)?;
                if ![16, 32].contains(&keys.key_length()) {
                    return Err(Diagnostic::error("`aes_gcm` needs a `key_length` of 16 or 32"));
                }
                let aad = self.value(reader, "aad", &Type::list(Type::Number))?;
                let items = aad.as_items().unwrap_or_default().iter();
                let aad = items.map(|byte| byte.as_i64()?.try_into().ok()).collect::<Option<_>>();
                Ok(Method::AesGcm {
                    keys,
                    aad: aad.ok_or_else(|| Diagnostic::error("`aad` is a list of bytes"))?,
                })
            }
            _ => Err(unsupported("method", &kind)),
        })
    }

    fn keys(&self, reference: &Expr) -> Result<Arc<Pbkdf2>> {
        let block = find(&self.providers, reference)?;
        let ([kind, _], name) = (labels(block, ["TYPE", "NAME"])?, name_of(block));
        if &*kind != "pbkdf2" {
            return Err(unsupported("key provider", &kind).at(&block.header));
        }
        if let Some(made) = self.made.borrow().get(&name) {
            return made
                .clone()
                .ok_or_else(|| Diagnostic::error(format!("`{name}` is chained to itself")));
        }
        self.made.borrow_mut().insert(name.clone(), None);
        let keys = Arc::new(read(block, |reader| self.pbkdf2(name.clone(), reader))?);
        self.made.borrow_mut().insert(name, Some(Arc::clone(&keys)));
        Ok(keys)
    }

    fn pbkdf2(&self, name: String, reader: &mut Reader<'_>) -> Result<Pbkdf2> {
        let fail = |problem: String| Err(Diagnostic::error(problem));
        let passphrase = self.value(reader, "passphrase", &Type::String)?;
        let secret = match (passphrase.as_str().filter(|it| !it.is_empty()), reader.expr("chain")) {
            (Some(text), None) if text.len() >= MIN_PASSPHRASE => {
                Secret::Passphrase(text.to_owned())
            }
            (Some(_), None) => {
                return fail(format!(
                    "the passphrase must have at least {MIN_PASSPHRASE} characters"
                ));
            }
            (None, Some(chain)) => Secret::Chain(self.keys(&chain)?),
            _ => return fail("`pbkdf2` needs either `passphrase` or `chain`".to_owned()),
        };
        let hash_function = match self.value(reader, "hash_function", &Type::String)?.as_str() {
            Some("sha256") => Hash::Sha256,
            Some("sha512") | None => Hash::Sha512,
            Some(_) => return fail("`hash_function` must be sha256 or sha512".to_owned()),
        };
        let alias = self.value(reader, "encrypted_metadata_alias", &Type::String)?;
        let iterations = self.number(reader, "iterations", MIN_ITERATIONS, DEFAULT_ITERATIONS)?;
        let derivation = Derivation {
            iterations: NonZeroU32::new(iterations).unwrap_or(NonZeroU32::MAX),
            hash_function,
            key_length: self.number(reader, "key_length", 1, 32)?,
        };
        let name = alias.as_str().filter(|it| !it.is_empty()).map_or(name, str::to_owned);
        Ok(Pbkdf2::new(name, secret, derivation, self.number(reader, "salt_length", 1, 32)?))
    }

    fn number<T: TryFrom<i64> + Into<i64> + Copy>(
        &self,
        reader: &mut Reader<'_>,
        name: &'static str,
        min: T,
        default: T,
    ) -> Result<T> {
        let (value, min) = (self.value(reader, name, &Type::Number)?, min.into());
        let number = if value.is_null() { Some(default.into()) } else { value.as_i64() };
        let number = number.filter(|it| *it >= min).and_then(|it| it.try_into().ok());
        number.ok_or_else(|| {
            Diagnostic::error(format!(
                "`{name}` must be a whole number, at least {min} and not huge"
            ))
        })
    }

    /// Null if it is not set.
    fn value(&self, reader: &mut Reader<'_>, name: &'static str, ty: &Type) -> Result<Value> {
        let Some(expr) = reader.expr(name) else { return Ok(Value::NULL) };
        let value = expr.evaluate(self.scope)?.deep_unmarked().convert(ty).ok();
        value.filter(Value::is_wholly_known).ok_or_else(|| {
            Diagnostic::error(format!("`{name}` must be of type {}", ty.describe())).at(expr.span())
        })
    }
}

/// The block that `reference` names. In JSON it stands in quotes, with or without `${ }`.
fn find<'a>(blocks: &'a [Block], reference: &Expr) -> Result<&'a Block> {
    let name = match (traversal(reference), &reference.references()[..]) {
        (Ok(plain), _) => plain.to_string(),
        (_, [only]) if reference.span().text().starts_with("\"${") => only.to_string(),
        (Err(error), _) => return Err(error),
    };
    let mut found = blocks.iter().filter(|block| name_of(block) == name);
    match (found.next(), found.next()) {
        (Some(block), None) => Ok(block),
        (Some(first), Some(again)) => {
            Err(duplicate(&format!("`{name}`"), &again.header, &first.header))
        }
        (None, _) => {
            let known: Vec<String> = blocks.iter().map(name_of).collect();
            let error = Diagnostic::error(format!("`{name}` is not declared")).at(reference.span());
            Err(error.suggest(&name, known.iter().map(String::as_str)))
        }
    }
}

fn unsupported(what: &str, kind: &Name) -> Diagnostic {
    Diagnostic::error(format!("the {what} `{kind}` is not supported"))
        .detail("stead encrypts with `aes_gcm` and a key from `pbkdf2`.")
        .hint("to change over, make this method the `fallback` of one such, and run `tofu apply`")
}
