//! Evaluation: from an expression and a scope to a value.

mod access;
mod comprehension;
mod conditional;
mod memo;
mod operators;
mod template;

use std::path::PathBuf;
use std::time::SystemTime;

use stead_core::{Diagnostic, Env, Result};

pub use self::memo::Memo;
pub(crate) use self::memo::Varying;
pub(crate) use self::operators::equals;
pub(crate) use self::template::unknown_with_prefix;
use crate::syntax::tree::Node;
use crate::{Expr, Kind, MAX_DEPTH, MAX_WEIGHT, Marks, Name, Traversal, Type, Value, functions};

pub(crate) const TOO_LARGE: &str = "the value would be over 16 million items, or 256 MiB of text";
const MAX_ROUNDS: usize = 100_000_000;

/// What expressions can refer to.
pub trait Scope {
    /// The value that `reference` starts with, and how many of its steps that took: 1 for
    /// `var.name`, 2 for `data.type.name`. The evaluator applies the remaining steps.
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize)>;

    fn context(&self) -> &Context;

    /// Calls a function that is not built in, such as `provider::name::function`.
    /// `None` if there is no such function.
    fn call(&self, _name: &str, _arguments: &[Value]) -> Option<Result<Value>> {
        None
    }

    fn memo(&self) -> Option<&Memo> {
        None
    }
}

/// All that functions know of the outside.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// Where relative paths start: the root module's folder.
    pub base_dir: PathBuf,
    pub env: Env,
    /// Makes `timestamp`, `uuid` and `bcrypt` unknown, since they will differ at apply.
    pub planning: bool,
    /// For `plantimestamp`, which is unknown without it.
    pub plan_time: Option<SystemTime>,
}

impl Expr {
    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Value> {
        self.evaluate_with(scope, &[])
    }

    /// `names` hide those of the scope, and later ones hide earlier ones.
    pub fn evaluate_with(&self, scope: &dyn Scope, names: &[(Name, Value)]) -> Result<Value> {
        Evaluator { scope: Some(scope), names: names.to_vec(), ..Evaluator::default() }.eval(self)
    }

    /// For places that allow neither references nor functions, such as a `.tfvars` file.
    pub fn constant(&self) -> Result<Value> {
        Evaluator::default().eval(self)
    }
}

#[derive(Default)]
pub(crate) struct Evaluator<'a> {
    pub(crate) scope: Option<&'a dyn Scope>,
    names: Vec<(Name, Value)>,
    /// A template sees its own variables and nothing of the scope.
    in_template: bool,
    /// Set in the arm of a conditional that is evaluated only for its type.
    untaken: bool,
    depth: usize,
    varying: Varying,
    /// Roughly how many values have been gone through.
    work: usize,
    /// Of all `for` expressions so far.
    rounds: usize,
}

impl Evaluator<'_> {
    pub(crate) fn eval(&mut self, expr: &Expr) -> Result<Value> {
        // The parser bounds one expression; templates that call templates can still nest on.
        if self.depth > MAX_DEPTH * 2 {
            return Err(Diagnostic::error("evaluation is nested too deeply")
                .hint("look for a template that includes itself without end")
                .at(expr.span()));
        }
        self.depth += 1;
        self.work += 1;
        let result = match expr.node() {
            Node::Access(..) | Node::Call(_) | Node::Conditional { .. } | Node::For(_) => {
                self.remembered(expr)
            }
            _ => self.node(expr),
        };
        self.depth -= 1;
        result.and_then(within_limits).map_err(|error| error.at(expr.span()))
    }

    fn node(&mut self, expr: &Expr) -> Result<Value> {
        match expr.node() {
            Node::Literal(value) => Ok(value.clone()),
            Node::Word(word) => Ok(word.clone().into()),
            Node::Reference(reference) => self.reference(reference),
            Node::Wrapped(inner) | Node::Json { value: inner, .. } => self.eval(inner),
            Node::Template(parts) => self.template(parts),
            Node::Join(items) => self.join(items),
            Node::Tuple(items) => self.all(items).map(Value::tuple),
            Node::Object(items) => self.object(items),
            Node::Access(base, postfixes) => self.access(base, postfixes),
            Node::Call(call) => functions::call(self, call),
            Node::Not(operand) => self.not(operand),
            Node::Negate(operand) => self.negate(operand),
            Node::Binary(first, rest) => self.binary(first, rest),
            Node::Conditional { condition, then, otherwise } => {
                self.conditional(condition, then, otherwise)
            }
            Node::For(each) => self.comprehension(each),
        }
    }

    pub(crate) fn all(&mut self, exprs: &[Expr]) -> Result<Vec<Value>> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            values.push(self.eval(expr)?);
        }
        Ok(values)
    }

    /// Evaluates to a value of the type `ty` that is not null. `role` names it in errors.
    fn required(&mut self, expr: &Expr, ty: &Type, role: &str) -> Result<Value> {
        require(&self.eval(expr)?, ty, role).map_err(|error| error.at(expr.span()))
    }

    pub(crate) fn render(&self, template: &Expr, variables: &[(Name, Value)]) -> Result<Value> {
        if self.untaken && self.in_template {
            // A template that includes itself under a condition would never reach its end.
            return Ok(Value::UNKNOWN);
        }
        let mut inner = Evaluator {
            untaken: self.untaken,
            names: variables.to_vec(),
            in_template: true,
            depth: self.depth + 1,
            scope: self.scope,
            ..Evaluator::default()
        };
        // Before evaluating, so that `try` or a branch not taken does not hide a missing variable.
        match template.references().iter().find(|used| inner.position(&used.root).is_none()) {
            Some(missing) => Err(inner.unavailable(missing)),
            None => inner.eval(template),
        }
    }

    fn position(&self, root: &str) -> Option<usize> {
        self.names.iter().rposition(|(name, _)| &**name == root)
    }

    fn reference(&mut self, reference: &Traversal) -> Result<Value> {
        let (value, taken) = match (self.position(&reference.root), self.scope) {
            (Some(position), _) => {
                self.uses(Varying::Name(position));
                (self.names[position].1.clone(), 0)
            }
            (None, Some(scope)) if !self.in_template => {
                if matches!(&*reference.root, "count" | "each" | "self") {
                    self.uses(Varying::Outside);
                }
                scope.resolve(reference)?
            }
            (None, _) => return Err(self.unavailable(reference)),
        };
        reference.steps.iter().skip(taken).try_fold(value, |value, step| access::step(&value, step))
    }

    fn unavailable(&self, reference: &Traversal) -> Diagnostic {
        let root = &reference.root;
        let error = if self.in_template {
            Diagnostic::error(format!(
                "the template uses `{root}`, which is not among its variables"
            ))
            .suggest(root, self.names.iter().map(|(name, _)| &**name))
            .hint("pass it in the second argument, or write `$${` to keep `${` as text")
        } else {
            Diagnostic::error("references are not allowed here")
                .hint("write a plain value; text needs double quotes")
        };
        error.at(&reference.span)
    }

    fn object(&mut self, items: &[(Expr, Expr)]) -> Result<Value> {
        let (mut entries, mut marks) = (Vec::with_capacity(items.len()), Marks::NONE);
        for (key, value) in items {
            if let Node::Reference(_) = key.node() {
                return Err(Diagnostic::error("ambiguous key")
                    .hint("put a reference in parentheses, or a name with dots in quotes")
                    .at(key.span()));
            }
            let (key, value) = (self.required(key, &Type::String, "key")?, self.eval(value)?);
            marks |= key.marks();
            entries.extend(key.as_name().map(|name| (name.clone(), value)));
        }
        Ok(if entries.len() == items.len() { Value::object(entries) } else { Value::UNKNOWN }
            .marked(marks))
    }
}

fn within_limits(value: Value) -> Result<Value> {
    if value.depth() > MAX_DEPTH {
        return Err(Diagnostic::error(format!(
            "the value is nested more than {MAX_DEPTH} levels deep"
        )));
    }
    check_weight(value.weight()).map(|()| value)
}

fn check_weight(weight: usize) -> Result<()> {
    if weight > MAX_WEIGHT {
        return Err(Diagnostic::error(TOO_LARGE));
    }
    Ok(())
}

fn require(value: &Value, ty: &Type, role: &str) -> Result<Value> {
    if value.is_null() {
        return Err(Diagnostic::error(format!("the {role} is null")));
    }
    value.convert(ty).map_err(|error| Diagnostic::error(format!("invalid {role}: {error}")))
}

/// Whether not even the type of `value` is decided.
pub(crate) fn is_untyped(value: &Value) -> bool {
    matches!(value.kind(), Kind::Null(Type::Dynamic) | Kind::Unknown(Type::Dynamic))
}
