//! The questions of a run: `vars_prompt` and `--step`.

use stead_core::{Diagnostic, Result, Source};
use stead_template::{Str, Templar, Value, Vars};

use super::Run;
use crate::model::Prompt;
use crate::vars::Resolver;

impl Run<'_> {
    /// `None` if an extra variable has answered already.
    pub(super) fn prompt(&self, prompt: &Prompt, resolver: &Resolver<'_>) -> Result<Option<Value>> {
        if Vars::get(&self.world.extra_vars, &prompt.name).is_some() {
            return Ok(None);
        }
        let default = resolver.optional(prompt.default.as_ref())?;
        let offered =
            default.as_ref().filter(|_| !prompt.private).map(|value| format!(" [{value}]"));
        let question =
            format!("{}{}: ", resolver.resolve(&prompt.question)?, offered.unwrap_or_default());
        let ask = |question: &str| self.services.operator.answer(question, prompt.private);
        let mut answer = ask(&question);
        while prompt.confirm && answer.is_some() && ask(&format!("confirm {question}")) != answer {
            answer = ask(&format!("***** VALUES ENTERED DO NOT MATCH ****\n{question}"));
        }
        self.services.setup.cancel.check()?;
        answer
            .iter()
            .filter(|_| prompt.private)
            .for_each(|text| self.services.setup.vault.secrets().add(text));
        let value = match (answer, default) {
            (Some(answer), default) if !answer.is_empty() || default.is_none() => {
                // The source is empty, so that no error quotes the answer.
                let place = Source::new("vars_prompt", "").span(0..0);
                if prompt.is_unsafe { answer.into() } else { Str::trusted(answer, place).into() }
            }
            (_, Some(default)) => default,
            _ => {
                let text = format!("there is no terminal to ask for `{}`", prompt.name);
                return Err(
                    Diagnostic::error(text).hint(format!("give it with -e {}=…", prompt.name))
                );
            }
        };
        let Some(hashing) = &prompt.hashing else { return Ok(Some(value)) };
        let options = resolver.resolve(&hashing.clone().into())?;
        let vars = stead_template::dict! { "answer" => value.to_string(), "options" => options };
        let code = "answer | password_hash(**options)";
        let code = Str::written("vars_prompt", code);
        let hash = Templar::new(&vars).expression(&code).map_err(Diagnostic::from);
        hash.map(Some)
            .map_err(|error| Diagnostic::error(error.summary()).context("cannot `encrypt`"))
    }

    /// Whether to run the task with this name, under `--step`.
    pub(super) fn step(&mut self, kind: &str, name: &str) -> Result<bool> {
        let question = format!("Perform task: {kind}: {name} (N)o/(y)es/(c)ontinue: ");
        let answer = self.services.operator.answer(&question, false);
        self.services.setup.cancel.check()?;
        let answer =
            answer.ok_or_else(|| Diagnostic::error("there is no terminal for --step to ask on"))?;
        let answer = answer.trim().to_lowercase();
        self.stepping = !matches!(&*answer, "c" | "continue");
        Ok(!self.stepping || matches!(&*answer, "y" | "yes"))
    }
}
