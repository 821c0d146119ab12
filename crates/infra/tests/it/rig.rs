//! A root module in a scratch folder, and an engine for it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use stead_backends::{Backends, Cipher};
use stead_core::{Cancel, Diagnostics, Env, lock};
use stead_host::SystemConnector;
use stead_infra::{
    Config, Engine, Event, Goal, Inputs, Location, Locking, Options, Outside, Plan, State, Store,
};
use stead_provider::Registry;

use crate::mock::{Cloud, Mock};

const REQUIREMENT: &str =
    "terraform {\n required_providers {\n mock = { source = \"test/mock\" }\n }\n}";

pub(crate) struct Rig {
    pub(crate) folder: tempfile::TempDir,
    pub(crate) cloud: Arc<Cloud>,
    pub(crate) engine: Engine,
    pub(crate) warnings: Arc<Mutex<String>>,
}

/// `resource "mock_thing" "LABEL" { name = "NAME" MORE }`, with `name` on the second line.
pub(crate) fn thing(label: &str, name: &str, more: &str) -> String {
    format!("resource \"mock_thing\" \"{label}\" {{\n  name = \"{name}\"\n{more}\n}}\n")
}

impl Rig {
    pub(crate) fn new(main: &str) -> Self {
        let (folder, cloud) = (tempfile::tempdir().unwrap(), Arc::<Cloud>::default());
        let (shared, warnings) = (Arc::clone(&cloud), Arc::<Mutex<String>>::default());
        let collected = Arc::clone(&warnings);
        let engine = Engine {
            dir: folder.path().to_owned(),
            cwd: folder.path().to_owned(),
            workspace: "default".to_owned(),
            env: Env::default(),
            providers: Registry::default()
                .with("test/mock", move |_| Ok(Box::new(Mock::new(Arc::clone(&shared))))),
            outside: Outside::new(
                Arc::new(SystemConnector::new(Env::default(), Cancel::default())),
                Backends::Real,
            ),
            modules: Arc::new(|call| Ok(call.local_dir.unwrap().to_owned())),
            parallelism: 10,
            cancel: Cancel::default(),
            events: Arc::new(move |event| {
                if let Event::Warning(warning) = event {
                    lock(&collected).push_str(&warning.to_string());
                }
            }),
        };
        let rig = Self { folder, cloud, engine, warnings };
        rig.write("versions.tf", REQUIREMENT).write("main.tf", main);
        rig
    }

    pub(crate) fn applied(main: &str) -> Self {
        let rig = Self::new(main);
        rig.apply().unwrap();
        rig.moments("");
        rig
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn store(&self) -> Result<Store, Diagnostics> {
        let path = self.path("terraform.tfstate");
        Ok(Store::open(
            &self.engine,
            Location::file(&path, Cipher::default()),
            "test",
            Locking::Wait(Duration::ZERO),
        )?)
    }

    pub(crate) fn plan_for(&self, goal: Goal) -> Result<Plan, Diagnostics> {
        let config = Config::load(&self.engine, &[], None)?;
        let inputs = Inputs::collect(&self.engine, &config, &[], Some(&|_| None))?;
        let options = Options { goal, ..Options::default() };
        self.engine.plan(Arc::new(config), inputs, self.store()?.state(), options)
    }

    pub(crate) fn plan(&self) -> Plan {
        self.plan_for(Goal::Converge).unwrap()
    }

    pub(crate) fn run(&self, goal: Goal) -> Result<(), Diagnostics> {
        self.engine.apply(&self.plan_for(goal)?, &mut self.store()?)
    }

    pub(crate) fn apply(&self) -> Result<(), Diagnostics> {
        self.run(Goal::Converge)
    }

    /// What planning and applying fail with.
    pub(crate) fn error(&self) -> String {
        let folder = format!("{}/", self.folder.path().display());
        self.apply().unwrap_err().to_string().replace(&folder, "")
    }

    /// `ADDRESS ACTION` for each change that does anything.
    pub(crate) fn actions(&self) -> Vec<String> {
        let changes = self.plan().changes.into_iter().filter(stead_infra::Change::does_anything);
        changes.map(|change| format!("{} {:?}", change.addr.instance, change.action)).collect()
    }

    pub(crate) fn state(&self) -> State {
        State::read(&self.path("terraform.tfstate")).unwrap()
    }

    /// Each stored object's address, with `!` if it is tainted and `~` if it is deposed.
    pub(crate) fn stored(&self) -> Vec<String> {
        let state = self.state();
        let lines = state.objects().map(|(addr, record)| {
            let (tainted, deposed) =
                (record.tainted.then_some("!"), addr.deposed.as_ref().map(|_| "~"));
            format!("{}{}", addr.instance, tainted.or(deposed).unwrap_or_default())
        });
        lines.collect()
    }

    pub(crate) fn output(&self, name: &str) -> String {
        self.state().outputs()[name].value.to_plain_json().unwrap()
    }

    /// The provider's moments since the last call that start with `prefix`.
    pub(crate) fn moments(&self, prefix: &str) -> Vec<String> {
        lock(&self.cloud.log).drain(..).filter(|moment| moment.starts_with(prefix)).collect()
    }
}
