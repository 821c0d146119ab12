//! ansible/ansible: hosts and groups for an inventory plugin to read from the state, playbooks
//! that run during an apply, and vaults.

mod inventory;
mod playbook;

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::schema::string;

use crate::fields::{Attributes, at, legacy, string_map, strings};
use crate::program::{self, Finished, Program};
use crate::run::Run;
use crate::table::{Outcome, Resource, Table, anything};

pub(crate) fn table() -> Table {
    let named = |members| {
        let fields =
            vec![("name", string().required()), (members, strings()), ("variables", string_map())];
        legacy([fields]).state_only()
    };
    let entry =
        Resource::made_by(|_, planned| Ok(planned.with("id", planned.attr("name").clone())));
    let vault = legacy([vec![
        ("vault_file", string().required()),
        ("vault_password_file", string().required()),
        ("vault_id", string().default("")),
        ("yaml", string().read_only().sensitive()),
        ("args", strings().read_only()),
    ]]);
    Table::default()
        .resource("ansible_host", named("groups"), entry)
        .resource("ansible_group", named("children"), entry)
        .resource("ansible_playbook", playbook::schema(), playbook::RESOURCE)
        .resource("ansible_vault", vault, VAULT)
        .data("ansible_inventory", inventory::schema(), anything, inventory::read)
}

/// Runs `ansible-TOOL`, or stead's own command of that name where Ansible is not installed.
fn run_tool(run: &Run<'_>, tool: &str, program: Program<'_>) -> Result<Finished> {
    if program.name != format!("ansible-{tool}")
        || program::find(run.place, "", program.name).is_some()
    {
        return program.run(run);
    }
    let own =
        std::env::current_exe().ok().and_then(|path| path.into_os_string().into_string().ok());
    let own = own.ok_or_else(|| Diagnostic::error(format!("cannot find `{}`", program.name)))?;
    let arguments = [vec![tool], program.arguments].concat();
    Program { name: &own, called: Some("stead"), arguments, ..program }.run(run)
}

/// An update that does its work again gives new results.
fn open_results(prior: Option<&Value>, planned: &mut Value, names: &[&str]) {
    if prior.is_some_and(|prior| prior != planned) {
        *planned =
            planned.with_all(names.iter().map(|it| (*it, Value::unknown(planned.attr(it).ty()))));
    }
}

const VAULT: Resource = Resource {
    plan: |_, request, planned| {
        open_results(
            request.prior.map(|it| &it.value),
            &mut planned.object.value,
            &["yaml", "args"],
        );
        Ok(())
    },
    update: view_vault,
    read: |run, prior| view_vault(run, prior).map(Some),
    ..Resource::made_by(|run, planned| {
        view_vault(run, &planned.with("id", planned.attr("vault_file").clone()))
    })
};

fn view_vault(run: &Run<'_>, object: &Value) -> Outcome {
    let (option, password) = match (object.text("vault_id"), object.text("vault_password_file")) {
        ("", file) => ("--vault-password-file", file.to_owned()),
        (id, file) => ("--vault-id", format!("{id}@{file}")),
    };
    let arguments = vec!["view", option, &password, object.text("vault_file")];
    let stored = Value::string_list(&arguments);
    let finished =
        run_tool(run, "vault", Program { name: "ansible-vault", arguments, ..Program::default() })?;
    if !finished.status.success() {
        return Err(at("vault_file", finished.failure("ansible-vault", "")));
    }
    Ok(object.with("yaml", finished.stdout.into()).with("args", stored))
}
