//! Reading an expression without evaluating it.

use super::tree::{Expr, Node, Postfix, Traversal};
use crate::{Kind, Name};

impl Expr {
    /// Everything that evaluating may ask a scope for, in the order written.
    /// The names that a `for` declares are left out.
    pub fn references(&self) -> Vec<Traversal> {
        let mut found = Vec::new();
        self.visit(&mut Vec::new(), &mut |expr, declared| match expr.node() {
            Node::Reference(reference) if !declared.contains(&reference.root) => {
                found.push(reference.clone());
            }
            _ => {}
        });
        found
    }

    /// Each call in the expression, with the function's full name.
    pub fn calls(&self) -> Vec<(Name, Expr)> {
        let mut found = Vec::new();
        self.visit(&mut Vec::new(), &mut |expr, _| {
            if let Node::Call(call) = expr.node() {
                found.push((call.name.clone(), expr.clone()));
            }
        });
        found
    }

    fn visit(&self, declared: &mut Vec<Name>, see: &mut dyn FnMut(&Expr, &[Name])) {
        see(self, declared);
        let outer = declared.len();
        let inside: Vec<&Expr> = match self.node() {
            Node::Literal(_) | Node::Word(_) | Node::Reference(_) => Vec::new(),
            Node::Wrapped(inner)
            | Node::Json { value: inner, .. }
            | Node::Join(inner)
            | Node::Not(inner)
            | Node::Negate(inner) => {
                vec![inner]
            }
            Node::Template(items) | Node::Tuple(items) => items.iter().collect(),
            Node::Object(items) => items.iter().flat_map(|(key, value)| [key, value]).collect(),
            Node::Access(base, postfixes) => [vec![base], keys(postfixes)].concat(),
            Node::Call(call) => call.arguments.iter().collect(),
            Node::Binary(first, rest) => {
                [first].into_iter().chain(rest.iter().map(|(_, e)| e)).collect()
            }
            Node::Conditional { condition, then, otherwise } => vec![condition, then, otherwise],
            Node::For(each) => {
                each.collection.visit(declared, see);
                declared.extend(each.key_name.iter().chain([&each.value_name]).cloned());
                each.key.iter().chain([&each.value]).chain(&each.condition).collect()
            }
        };
        for expr in inside {
            expr.visit(declared, see);
        }
        declared.truncate(outer);
    }

    /// For `depends_on`, `ignore_changes` and the like.
    pub fn as_traversal(&self) -> Option<Traversal> {
        if let Node::Reference(reference) = self.node() {
            return Some(reference.clone());
        }
        Some(Traversal {
            root: self.as_keyword()?.into(),
            steps: Vec::new(),
            span: self.span().clone(),
        })
    }

    /// A traversal whose indexes may be computed, as in `to = a.b[each.key]`: its static start,
    /// then each further step as a name or as an expression for the key.
    pub fn as_indexed_traversal(&self) -> Option<(Traversal, Vec<Result<crate::Step, Expr>>)> {
        let Node::Access(base, postfixes) = self.node() else {
            return Some((self.as_traversal()?, Vec::new()));
        };
        let steps = postfixes.iter().map(|postfix| match postfix {
            Postfix::Static(accessor) => Some(Ok(accessor.step.clone())),
            Postfix::Index(key) => Some(Err(key.clone())),
            Postfix::Splat(..) => None,
        });
        Some((base.as_traversal()?, steps.collect::<Option<_>>()?))
    }

    /// A lone name, such as the `destroy` of `when = destroy`.
    pub fn as_keyword(&self) -> Option<&str> {
        match self.node() {
            Node::Word(word) => Some(word),
            Node::Reference(reference) if reference.steps.is_empty() => Some(&reference.root),
            Node::Literal(value) => match value.kind() {
                Kind::Bool(flag) => Some(if flag { "true" } else { "false" }),
                Kind::Null(_) => Some("null"),
                _ => None,
            },
            _ => None,
        }
    }

    /// A string with no `${…}` or `%{…}` in it.
    pub fn as_literal_string(&self) -> Option<&str> {
        if let Node::Literal(value) = self.node() { value.as_str() } else { None }
    }

    /// The items of `[a, b]`.
    pub fn as_list(&self) -> Option<&[Expr]> {
        match self.node() {
            Node::Tuple(items) => Some(items),
            Node::Json { value, .. } => value.as_list(),
            _ => None,
        }
    }

    /// The keys and values of `{ a = b }`. A bare key is a keyword, and evaluates to its name.
    pub fn as_map(&self) -> Option<&[(Expr, Expr)]> {
        match self.node() {
            Node::Object(items) => Some(items),
            Node::Json { value, .. } => value.as_map(),
            _ => None,
        }
    }

    /// The name and arguments of `f(a, b)`.
    pub fn as_call(&self) -> Option<(&str, &[Expr])> {
        if let Node::Call(call) = self.node() { Some((&call.name, &call.arguments)) } else { None }
    }
}

fn keys(postfixes: &[Postfix]) -> Vec<&Expr> {
    let each = postfixes.iter().flat_map(|postfix| match postfix {
        Postfix::Static(_) => Vec::new(),
        Postfix::Index(key) => vec![key],
        Postfix::Splat(inner, _) => keys(inner),
    });
    each.collect()
}
