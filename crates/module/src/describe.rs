//! A spec as `ansible-doc` describes options.

use stead_template::{Dict, Value, dict};

use crate::spec::{Rule, Support};
use crate::{Arg, Kind, Spec, coerce};

impl Spec {
    /// Under `options`, each argument by name. What upstream has and we lack is listed apart.
    pub fn describe(&self) -> Dict {
        let mut described = describe_args(&self.args, "options");
        let rules: Vec<String> = self.rules.iter().map(Rule::describe).collect();
        let more = [
            ("aliases", self.names[1..].iter().copied().collect()),
            ("free_form", self.free_form.into()),
            ("notes", Value::from(rules)),
        ];
        described.extend(more.into_iter().filter(|(_, value)| value.is_truthy()));
        described
    }
}

fn describe_args(args: &[Arg], key: &str) -> Dict {
    let (lacking, working): (Vec<&Arg>, _) =
        args.iter().partition(|arg| matches!(arg.support, Support::DefaultOnly));
    let mut described =
        dict! { key => working.iter().map(|arg| (arg.name, arg.describe())).collect::<Dict>() };
    let lacking: Value = lacking.iter().map(|arg| arg.name).collect();
    described.extend(lacking.is_truthy().then_some(("unsupported", lacking)));
    described
}

impl Arg {
    fn describe(&self) -> Dict {
        let list = |words: &[&'static str]| words.iter().copied().collect::<Value>();
        let lacking = if let Support::Lacks(values) = self.support { values } else { &[] };
        let parts = [
            ("type", self.kind.word().into()),
            ("elements", (self.kind == Kind::List).then(|| self.elements.word()).into()),
            ("required", self.required.into()),
            ("aliases", list(self.aliases)),
            ("choices", list(self.choices)),
            ("unsupported_choices", list(lacking)),
            ("env", self.env.iter().map(|name| dict! { "name" => *name }).collect()),
            ("no_log", self.secret.into()),
        ];
        let mut described: Dict =
            parts.into_iter().filter(|(_, value)| value.is_truthy()).collect();
        let default = self.default.map(Value::from);
        described.extend(default.map(|text| ("default", coerce(&text, self.kind).unwrap_or(text))));
        if !self.options.is_empty() {
            described.extend(describe_args(self.options, "suboptions"));
        }
        described
    }
}

impl Kind {
    fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Rule {
    fn describe(&self) -> String {
        match self {
            Self::Exclusive(names) => format!("Give at most one of: {}.", names.join(", ")),
            Self::OneOf(names) => format!("Give at least one of: {}.", names.join(", ")),
            Self::Together(names) => format!("Give all or none of: {}.", names.join(", ")),
            Self::If { name, is, then } => format!("With {name}={is}, give: {}.", then.join(", ")),
        }
    }
}
