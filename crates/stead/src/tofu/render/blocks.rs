//! The difference between two objects, in the shape of their block.

use stead_hcl::{Name, Step, Value};
use stead_infra::quote;
use stead_provider::schema::{Block, Field, Nested, Syntax};

use super::values::{Pair, Printer, Sign};

/// Shown even when unchanged, since they tell people which object this is.
const IDENTIFYING: [&str; 3] = ["id", "name", "tags"];

fn as_blocks(field: &Field) -> Option<&Nested> {
    field.nested.as_ref().filter(|nested| nested.syntax != Syntax::Attribute)
}

impl Printer<'_> {
    /// The lines between the braces. `path` leads to the block.
    pub(super) fn fields(
        &mut self,
        column: usize,
        block: &Block,
        path: &mut Vec<Step>,
        pair: Pair<'_>,
    ) {
        let present = |name: &Name| pair.get(name).without_nulls();
        let arguments = block.fields().filter(|(name, field)| {
            as_blocks(field).is_none() && present(name).sides().next().is_some()
        });
        let arguments: Vec<&Name> = arguments.map(|(name, _)| name).collect();
        let width = arguments.iter().map(|name| name.len()).max().unwrap_or_default();
        let mut hidden = 0;
        for &name in &arguments {
            if present(name).sign() == Sign::Same
                && !self.shows_all
                && !IDENTIFYING.contains(&&**name)
            {
                hidden += 1;
                continue;
            }
            path.push(Step::Attr(name.clone()));
            self.forces_replacement =
                self.replace_paths.iter().any(|it| it.steps().starts_with(path));
            path.pop();
            self.entry(column, name, width, present(name), true);
        }
        self.hidden(column, hidden, "attribute");
        let (mut hidden, mut apart) = (0, !arguments.is_empty());
        for (name, field) in block.fields() {
            let Some(nested) = as_blocks(field) else { continue };
            path.push(Step::Attr(name.clone()));
            hidden += self.blocks(column, nested, path, present(name), &mut apart);
            path.pop();
        }
        if hidden > 0 && apart {
            self.push("\n");
        }
        self.hidden(column, hidden, "block");
    }

    /// Prints the blocks of one kind and gives the number of unchanged ones. With `apart`, an empty
    /// line goes before the next.
    fn blocks(
        &mut self,
        column: usize,
        nested: &Nested,
        path: &mut Vec<Step>,
        pair: Pair<'_>,
        apart: &mut bool,
    ) -> usize {
        let Some(Step::Attr(name)) = path.last().cloned() else { return 0 };
        let (depth, mut hidden) = (path.len(), 0);
        for (step, item) in pair_up(nested, pair) {
            if item.sign() == Sign::Same && !self.shows_all {
                hidden += 1;
                continue;
            }
            if std::mem::replace(apart, true) {
                self.push("\n");
            }
            self.start_line(column, item.sign());
            self.push(&name);
            if let Some(Step::Key(label)) = &step {
                self.push(&format!(" {}", quote(label)));
            }
            path.extend(step);
            let mut replacing = self.replace_paths.iter().map(stead_hcl::Path::steps);
            self.forces_replacement = replacing.any(|it| it.len() >= depth && path.starts_with(it));
            if item.after.is_some_and(Value::is_unknown) {
                self.push(" (known after apply)");
            } else if item.is_sensitive() || pair.is_sensitive() {
                self.push(" (sensitive value)");
            } else {
                self.push(" {");
                self.end_line();
                self.fields(column + 4, &nested.block, path, item);
                self.start_line(column, Sign::Same);
                self.push("}");
            }
            self.end_line();
            path.truncate(depth);
        }
        hidden
    }
}

/// Each block after the change with the one that it was, then those that are gone.
fn pair_up<'a>(nested: &Nested, pair: Pair<'a>) -> Vec<(Option<Step>, Pair<'a>)> {
    if pair.after.is_some_and(Value::is_unknown) {
        return vec![(
            None,
            Pair { before: pair.before.filter(|it| it.count() != Some(0)), ..pair },
        )];
    }
    let items = |side: Option<&'a Value>| side.map(|value| nested.items(value)).unwrap_or_default();
    let (mut unpaired, mut pairs) = (items(pair.before), Vec::new());
    for (step, after) in items(pair.after) {
        let partner = pair.before.and_then(|before| nested.partner(step.as_ref(), after, before));
        let position = partner.and_then(|(step, _)| unpaired.iter().position(|it| it.0 == step));
        let before = position.map(|position| unpaired.remove(position).1);
        pairs.push((step, Pair { before, after: Some(after) }));
    }
    let gone =
        unpaired.into_iter().map(|(step, it)| (step, Pair { before: Some(it), after: None }));
    pairs.into_iter().chain(gone).collect()
}

#[cfg(test)]
mod tests {
    use stead_hcl::{Marks, Path};
    use stead_provider::Schema;
    use stead_provider::schema::{blocks, number, string};

    use super::*;

    #[test]
    fn blocks_pair_up_by_key_and_secrets_stay_hidden() {
        let disk = blocks([("slot", string()), ("size", number())]).keyed_by("slot");
        let schema = Schema::new([("disk", disk), ("node", string()), ("token", string())]);
        let value = |json| schema.decode(0, json).unwrap();
        let before = value(
            r#"{"node": "a", "token": "old", "disk": [{"slot": "x"}, {"slot": "y", "size": 1}, {"slot": "z"}]}"#,
        );
        let before = before.marked_at(&Path::root().attr("token"), Marks::SENSITIVE);
        let after = value(
            r#"{"node": "a", "token": "new", "disk": [{"slot": "y", "size": 2}, {"slot": "z"}]}"#,
        );
        let replacing = [Path::root().attr("disk").index(0).attr("size")];
        let mut printer = Printer::new(&replacing, false);
        printer.fields(0, &schema.block, &mut Vec::new(), Pair::new(&before, &after));
        let expected = [
            "  # this stops being sensitive",
            "~ token = (sensitive value)",
            "  # (1 unchanged attribute hidden)",
            "",
            "~ disk {",
            "    ~ size = 1 -> 2 # forces replacement",
            "      # (1 unchanged attribute hidden)",
            "  }",
            "",
            "- disk {",
            "    - slot = \"x\" -> null",
            "  }",
            "",
            "  # (1 unchanged block hidden)\n",
        ];
        assert_eq!(
            anstream::adapter::strip_str(&printer.finish()).to_string(),
            expected.join("\n")
        );
    }
}
