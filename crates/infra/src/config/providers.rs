//! `terraform` and `provider` blocks.

use std::fmt;

use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_hcl::{Attribute, Block, Body, Expr, Name, Step, Value, is_identifier};
use stead_provider::Constraints;

use super::decode::declare;
use super::reader::{Reader, invalid_name, labels, list, pairs, text, traversal};
use super::{Module, Repeat};
use crate::LANGUAGE_VERSION;
use crate::address::ProviderSource;

/// A provider block as one module calls it: `proxmox.root`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ProviderName {
    pub(crate) local: Name,
    pub(crate) alias: Option<Name>,
}

/// The value of `provider`, or of an entry of `providers`: `proxmox.site[each.key]`.
pub(crate) struct ProviderChoice {
    pub(crate) name: ProviderName,
    pub(crate) key: Option<Expr>,
    pub(crate) span: Span,
}

/// What picks the instance of a provider block with `for_each`.
#[derive(Clone, Copy)]
pub(crate) struct ProviderKey<'a> {
    pub(crate) expr: &'a Expr,
    /// The module in whose `module` block it is written, if not in the resource's own block.
    pub(crate) passed_to: Option<usize>,
}

pub(crate) struct ProviderBlock {
    pub(crate) span: Span,
    pub(crate) repeat: Repeat,
    pub(crate) body: Body,
    pub(super) constraints: Constraints,
}

/// An entry of `required_providers`.
pub(crate) struct Requirement {
    pub(crate) span: Span,
    pub(crate) aliases: Vec<ProviderName>,
    pub(super) source: ProviderSource,
    pub(crate) constraints: Constraints,
}

impl ProviderChoice {
    pub(super) fn from_expr(expr: &Expr) -> Result<Self> {
        let span = expr.span().clone();
        let literal = |key: Value| Expr::literal(key, span.clone());
        let keyed = expr.as_indexed_traversal().and_then(|(start, rest)| {
            let key = match (&start.to_path().0[..], &rest[..]) {
                ([_, _], [Err(key)]) => key.clone(),
                ([_, _, Step::Key(key)], []) => literal(key.clone().into()),
                ([_, _, Step::Index(key)], []) => literal((*key).into()),
                _ => return None,
            };
            let alias = Some(start.attr(0)?.clone());
            Some((ProviderName { local: start.root, alias }, key))
        });
        Ok(match keyed {
            Some((name, key)) => Self { name, key: Some(key), span },
            None => Self { name: ProviderName::from_expr(expr)?, key: None, span },
        })
    }
}

impl ProviderName {
    /// That of a resource of this type whose block names none.
    pub(crate) fn implied_by(type_name: &str) -> Self {
        Self { local: type_name.split('_').next().unwrap_or_default().into(), alias: None }
    }

    pub(super) fn from_expr(expr: &Expr) -> Result<Self> {
        let reference = traversal(expr)?;
        let alias = match reference.steps.iter().map(|it| &it.step).collect::<Vec<_>>()[..] {
            [] => None,
            [Step::Attr(alias)] => Some(alias.clone()),
            _ => {
                return Err(Diagnostic::error("a provider is named as `name` or `name.alias`")
                    .at(expr.span()));
            }
        };
        Ok(Self { local: reference.root, alias })
    }
}

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.local.fmt(f)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

pub(super) fn block(
    block: &Block,
    found: &mut Diagnostics,
) -> Result<(ProviderName, ProviderBlock)> {
    let [local] = labels(block, ["NAME"])?;
    let mut reader = Reader::new(block, found);
    let repeat = reader.expr("for_each").map_or(Repeat::Once, Repeat::ForEach);
    let alias = reader.with("alias", |expr| match text(expr)? {
        alias if is_identifier(&alias) => Ok(alias.into()),
        alias => Err(invalid_name(&alias)),
    });
    let constraints = reader.with("version", |expr| text(expr)?.parse()).unwrap_or_default();
    if let (Some(each), None) = (repeat.expr(), &alias) {
        let error = Diagnostic::error("a provider block with `for_each` needs an `alias`");
        return Err(error.at(each.span()));
    }
    let span = block.header.clone();
    let provider = ProviderBlock { span, repeat, body: reader.rest(), constraints };
    Ok((ProviderName { local, alias }, provider))
}

pub(super) fn settings(module: &mut Module, block: &Block, found: &mut Diagnostics) -> Result<()> {
    labels(block, [])?;
    let mut reader = Reader::new(block, found);
    reader.with("required_version", |expr| {
        if text(expr)?.parse::<Constraints>()?.allows(&LANGUAGE_VERSION) {
            return Ok(());
        }
        Err(Diagnostic::error("`required_version` excludes the version that stead implements")
            .detail(format!("It implements the language of OpenTofu {LANGUAGE_VERSION}.")))
    });
    reader.refuse(&["experiments", "provider_meta"]);
    super::storage::check(&mut reader);
    for required in reader.blocks("required_providers") {
        for entry in Reader::new(&required, reader.found).rest_arguments() {
            let what = format!("the required provider `{}`", entry.name);
            let declared = requirement(&entry).and_then(|requirement| {
                let all = &mut module.requirements;
                declare(all, entry.name.clone(), requirement, &what, |it| &it.span)
            });
            reader.found.keep(declared.map_err(|error| error.at(&entry.name_span)));
        }
    }
    reader.finish();
    Ok(())
}

fn requirement(entry: &Attribute) -> Result<Requirement> {
    let mut requirement = Requirement {
        span: entry.name_span.clone(),
        aliases: Vec::new(),
        source: ProviderSource::implied_by(&entry.name),
        constraints: Constraints::default(),
    };
    let Ok(settings) = pairs(&entry.expr) else {
        requirement.constraints = text(&entry.expr)?.parse()?;
        return Ok(requirement);
    };
    for (key, value) in settings {
        let name = key.as_keyword().map_or_else(|| text(&key), |name| Ok(name.to_owned()))?;
        let placed = |error: Diagnostic| error.at(value.span());
        match name.as_str() {
            "source" => requirement.source = text(&value)?.parse().map_err(placed)?,
            "version" => requirement.constraints = text(&value)?.parse().map_err(placed)?,
            // An alias that the caller does not pass is reported where it is used.
            "configuration_aliases" => {
                requirement.aliases =
                    list(&value)?.iter().map(ProviderName::from_expr).collect::<Result<_>>()?;
            }
            _ => {
                return Err(Diagnostic::error(format!("unknown argument `{name}`"))
                    .at(key.span())
                    .suggest(&name, ["source", "version", "configuration_aliases"]));
            }
        }
    }
    Ok(requirement)
}

impl ProviderBlock {
    /// In a called module, an empty block only says that the caller provides one.
    pub(crate) fn is_placeholder(&self) -> bool {
        self.body.attributes.is_empty()
            && self.body.blocks.is_empty()
            && matches!(self.repeat, Repeat::Once)
    }
}
