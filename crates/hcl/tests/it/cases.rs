//! The format of `tests/cases/*.txt`, and stead's result for a case.
//! `cargo xtask conformance` includes this file too, to put the same cases to OpenTofu.
//!
//! `> ` starts an expression and `|` continues it; `␍` stands for a carriage return. A line with
//! `: ` makes the expression the default of a variable of that type. `= ` is OpenTofu's result.

use std::path::Path;

use stead_core::{Diagnostic, Env, Result, Source};
use stead_hcl::{Context, Marks, Scope, Traversal, Type, Value, parse_file};

pub(crate) const REFUSED: &str = "refused";
pub(crate) const HOME: &str = "/home/someone";

/// What the cases may refer to.
pub(crate) const PRELUDE: &str = r#"
terraform {
  required_providers {
    terraform = { source = "terraform.io/builtin/terraform" }
  }
}
resource "terraform_data" "later" {}
variable "fleeting" {
  default   = "brief"
  ephemeral = true
}
locals {
  any    = jsondecode(terraform_data.later.id)
  string = tostring(local.any)
  number = tonumber(local.any)
  bool   = tobool(local.any)
  list   = tobool(local.any) ? tolist(["a"]) : null
  set    = tobool(local.any) ? toset(["a"]) : null
  map    = tobool(local.any) ? tomap({ a = 1 }) : null
  tuple  = tobool(local.any) ? [1, "a"] : null
  object = tobool(local.any) ? { a = 1, b = "x" } : null
  secret = sensitive("hush")
  vms    = [{ name = "a", disks = [{ size = 8 }, { size = 16 }] }, { name = "b", disks = [{ size = 4 }] }]
}
"#;

#[derive(Default)]
pub(crate) struct Case {
    /// The lines that state the case, with the comments before it.
    pub(crate) written: String,
    pub(crate) expression: String,
    pub(crate) constraint: Option<String>,
    pub(crate) recorded: Option<String>,
}

pub(crate) fn read(text: &str) -> Vec<Case> {
    let (mut cases, mut pending) = (Vec::<Case>::new(), String::new());
    for line in text.lines() {
        let content = line.get(2..).unwrap_or_default().replace('␍', "\r");
        match (line.chars().next(), cases.last_mut()) {
            (Some('='), Some(case)) => {
                case.recorded = Some(content);
                continue;
            }
            (Some('>'), _) => cases.push(Case { expression: content, ..Case::default() }),
            (Some('|'), Some(case)) => case.expression.extend(["\n", &content]),
            (Some(':'), Some(case)) => case.constraint = Some(content),
            _ => {}
        }
        pending.extend([line, "\n"]);
        if let (true, Some(case)) = (line.starts_with(['>', '|', ':']), cases.last_mut()) {
            case.written.push_str(&std::mem::take(&mut pending));
        }
    }
    cases
}

/// One line from what the console shows for an item of a tuple, and for its type.
pub(crate) fn summarize(value: &str, ty: &str) -> String {
    let squeeze = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    let value = if value.contains("<<-") {
        value.replace('\n', "⏎").replace('\r', "␍")
    } else {
        squeeze(value)
    };
    format!("{value} : {}", squeeze(ty))
        .replace(", ]", " ]")
        .replace(", }", " }")
        .replace(", )", " )")
}

impl Case {
    /// A `.tf` file that defines `local.{name}`.
    pub(crate) fn file(&self, name: &str) -> String {
        let expression = &self.expression;
        match &self.constraint {
            None => format!("locals {{\n{name} = {expression}\n}}\n"),
            Some(ty) => format!(
                "variable \"{name}\" {{\ntype = {ty}\ndefault = {expression}\n}}\nlocals {{\n{name} = var.{name}\n}}\n"
            ),
        }
    }

    /// A report, unless stead gives the result `expected`. `folder` holds the files to read.
    /// Unless `exact`, a result with unknowns in it may have another type, or be refused only
    /// once they are known.
    pub(crate) fn difference(&self, folder: &Path, expected: &str, exact: bool) -> Option<String> {
        let result = self.evaluate(folder);
        let ours = show(&result);
        let value = |text: &str| text.rsplit_once(" : ").map(|(value, _)| value.to_owned());
        if !exact
            && (value(&ours) == value(expected) || expected == REFUSED)
            && result.as_ref().is_ok_and(|ours| !ours.is_wholly_known())
        {
            return None;
        }
        let cause = result.err().map(|error| error.summary().to_owned()).unwrap_or_default();
        (ours != expected)
            .then(|| format!("> {}\n   tofu: {expected}\n  stead: {ours} {cause}", self.expression))
    }

    fn evaluate(&self, folder: &Path) -> Result<Value> {
        let file = parse_file(&Source::new("case.tf", self.file("case")))?;
        let attributes = &file.blocks[0].body.attributes;
        if self.constraint.is_some() {
            return Ok(attributes[1]
                .expr
                .constant()?
                .convert(&Type::from_expr(&attributes[0].expr)?)?);
        }
        let context = Context {
            base_dir: folder.into(),
            env: Env::from_iter([("HOME", HOME)]),
            ..Context::default()
        };
        attributes[0].expr.evaluate(&Prelude(context))
    }
}

fn show(result: &Result<Value>) -> String {
    let Ok(value) = result else { return REFUSED.to_owned() };
    let shown = Value::tuple([value.clone()]).render();
    summarize(&shown["[\n  ".len()..shown.len() - ",\n]".len()], &value.ty().render())
}

struct Prelude(Context);

impl Scope for Prelude {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize)> {
        match (&*reference.root, reference.attr(0)) {
            ("terraform_data", _) => Ok((Value::UNKNOWN, 2)),
            ("var", _) => Ok((Value::from("brief").marked(Marks::EPHEMERAL), 1)),
            ("local", Some(name))
                if let Some(local) = parse_file(&Source::new("prelude.tf", PRELUDE))?.blocks[3]
                    .body
                    .attribute(name) =>
            {
                Ok((local.expr.evaluate(self)?, 1))
            }
            _ => Err(Diagnostic::error("not declared")),
        }
    }

    fn context(&self) -> &Context {
        &self.0
    }
}
