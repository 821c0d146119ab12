//! Each takes any text, and says whether it was valid. They need no test harness, so that a
//! coverage-guided fuzzer can call them too.

use std::io::Write;
use std::sync::{Arc, LazyLock, Mutex};

use stead_core::{Cancel, Diagnostic, Env, Result, Source, lock};
use stead_hcl::{Context, Scope, Traversal, Value};
use stead_host::{Exit, Host, Input, Script, Stream, SystemConnector};
use stead_module::{Registry, Standalone};
use stead_playbook::{Config, Fallback, Options, Playbook, Setup, Warnings};
use stead_template::{Dict, RenderOptions, Templar, dict, yaml};
use stead_vault::Keyring;

struct NothingKnown(Context);

impl Scope for NothingKnown {
    fn resolve(&self, _: &Traversal) -> Result<(Value, usize)> {
        Ok((Value::UNKNOWN, 1))
    }

    fn context(&self) -> &Context {
        &self.0
    }
}

pub(super) fn hcl(text: &str) -> bool {
    let source = Source::new("a.tf", text);
    let scope = NothingKnown(Context { planning: true, ..Context::default() });
    let parsed = stead_hcl::parse_file(&source);
    for attribute in parsed.iter().flat_map(|body| &body.attributes) {
        drop(attribute.expr.evaluate(&scope).map(|value| value.render()));
    }
    drop(stead_hcl::parse_json_file(&source));
    stead_hcl::syntax_errors(&source).is_empty() && stead_hcl::format(&source).is_ok()
}

pub(super) fn templates(text: &str) -> bool {
    Templar::new(&Dict::new()).render(&Source::new("a.j2", text), &RenderOptions::default()).is_ok()
}

pub(super) fn yaml(text: &str) -> bool {
    yaml::load(&Source::new("a.yml", text)).map(|it| yaml::dump(&it)).is_ok()
}

fn registry() -> Registry {
    let mut registry = Registry::default();
    stead_builtins::register(&mut registry);
    stead_system::register(&mut registry);
    stead_tools::register(&mut registry);
    registry
}

static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

/// Its inventory is the file `hosts.ini` in [`FOLDER`].
static SETUP: LazyLock<Setup> = LazyLock::new(|| {
    let (folder, env, cancel) = (tempfile::tempdir().unwrap(), Env::default(), Cancel::default());
    std::fs::write(folder.path().join("ansible.cfg"), "").unwrap();
    let mut config = Config::load(folder.path(), &env).unwrap().0;
    config.inventory = vec![FOLDER.path().join("hosts.ini").display().to_string()];
    Setup {
        config,
        options: Options { no_fallback: true, ..Options::default() },
        registry: registry(),
        fallback: Fallback::default(),
        connector: Arc::new(SystemConnector::new(env.clone(), cancel.clone())),
        warnings: Warnings::default(),
        vault: Keyring::default(),
        env,
        cancel,
    }
});

/// As an inventory, and as `ansible.cfg`.
pub(super) fn ini(text: &str) -> bool {
    for name in ["hosts.ini", "ansible.cfg"] {
        std::fs::write(FOLDER.path().join(name), text).unwrap();
    }
    SETUP.read_inventory().is_ok() | Config::load(FOLDER.path(), &Env::default()).is_ok()
}

/// As `key=value` words, as a command's free form, and as a shell would split them.
pub(super) fn arguments(text: &str) -> bool {
    let source = Source::new("a.yml", text);
    let words = stead_template::Str::trusted(source.text(), source.span(0..text.len()));
    let loads = |module| {
        let tasks = vec![stead_template::Value::from(dict! { module => words.clone() })];
        let play = dict! { "hosts" => "all", "tasks" => tasks };
        Playbook::from_plays(&[play.into()], FOLDER.path(), &SETUP).is_ok()
    };
    loads("copy")
        | loads("shell")
        | loads("action")
        | stead_builtins::remote::split_words(text).is_some()
}

pub(super) fn property_strings(text: &str) -> bool {
    let parsed = stead_pve_api::PropertyString::parse(text, "file");
    for (_, value) in parsed.iter() {
        std::hint::black_box((
            stead_pve_api::Size::parse(value),
            stead_pve_api::VmId::owning(value),
        ));
    }
    std::hint::black_box(stead_pve_api::Upid::parse(text));
    !parsed.to_string().is_empty()
}

pub(super) fn vaults(text: &str) -> bool {
    stead_vault::Envelope::parse(text.as_bytes()).is_ok()
}

pub(super) fn states(text: &str) -> bool {
    stead_infra::State::from_json(text).and_then(|it| it.to_json()).is_ok()
}

/// Parts a task from the answer to each of its scripts.
pub(super) const NEXT: char = '\u{1e}';

/// Tasks that read much of a host.
pub(super) const TASKS: &[&str] = &[
    "setup: {}",
    "stat: {path: /etc/passwd}",
    "find: {paths: /etc/skel, hidden: true, get_checksum: true}",
    "file: {path: /etc/passwd, mode: 'g+w', owner: root}",
    "copy: {content: x, dest: /etc/hosts}",
    "lineinfile: {path: /etc/hosts, regexp: '^a', line: b}",
    "slurp: {src: /etc/hosts}",
    "user: {name: root, shell: /bin/sh, groups: [daemon]}",
    "group: {name: daemon, gid: 7}",
    "getent: {database: passwd}",
    "cron: {name: a, job: b}",
    "apt: {name: dpkg}",
    "service: {name: cron, state: started}",
    "service_facts: {}",
    "mount_facts: {}",
    "sysctl: {name: vm.swappiness, value: '1'}",
    "timezone: {name: Asia/Shanghai}",
    "alternatives: {name: awk, path: /bin/sh}",
];

/// Runs one of [`TASKS`] in check mode.
pub(super) fn check(task: &str, host: Arc<dyn Host>) -> bool {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(registry);
    let (module, given) = task.split_once(": ").unwrap();
    let given = yaml::load(&Source::new("task.yml", given)).unwrap();
    let context = Standalone { check: true, ..Standalone::new(host) };
    let module = &REGISTRY.module(module).unwrap().code;
    context.run(&**module, given.as_dict().unwrap()).failure.is_none()
}

/// The number of one of [`TASKS`], then what a host says to it.
pub(super) fn answers(text: &str) -> bool {
    let mut parts = text.split(NEXT).map(str::to_owned);
    let task = parts.next().and_then(|it| TASKS.get(it.parse::<usize>().ok()?));
    let parts = Mutex::new(parts.collect::<Vec<_>>().into_iter());
    task.is_some_and(|task| check(task, Arc::new(Scripted(move |_: &Script| lock(&parts).next()))))
}

/// A host that runs nothing, and prints what its function gives.
pub(super) struct Scripted<F>(pub(super) F);

impl<F: Fn(&Script) -> Option<String> + Send + Sync> Host for Scripted<F> {
    fn name(&self) -> &'static str {
        "scripted"
    }

    fn is_controller(&self) -> bool {
        false
    }

    fn connect(&self) -> stead_host::Result<()> {
        Ok(())
    }

    fn disconnect(&self) {}

    fn stream(
        &self,
        script: &Script,
        _: Input<'_>,
        stdout: &mut dyn Write,
    ) -> stead_host::Result<Exit> {
        let is_printed =
            self.0(script).is_some_and(|text| stdout.write_all(text.as_bytes()).is_ok());
        Ok(Exit { status: i32::from(!is_printed), stderr: Vec::new() })
    }

    fn open_tcp(&self, _: &str, _: u16) -> stead_host::Result<Stream> {
        Err(stead_host::Error::failed(Diagnostic::error("it has no network")))
    }
}
