use stead_core::{Cancel, Consent, Env, Source};
use stead_host::{Connector, SystemConnector, Target};
use stead_module::{Outcome, Registry, Standalone};
use stead_pve_api::{Client, Clusters, Credentials, Endpoint, Json, Settings, path};
use stead_sandbox::{Options, Sandbox};
use stead_template::{Dict, Value, yaml};

/// A sandbox, and one process that works on it.
pub(crate) struct Lab {
    pub(crate) sandbox: Sandbox,
    pub(crate) registry: Registry,
    /// For setting up, and for looking at the result.
    pub(crate) client: Client,
}

pub(crate) fn new_process() -> Registry {
    let mut registry = Registry::default();
    stead_pve_ansible::register(&mut registry, &Clusters::new(Env::default(), Cancel::default()));
    registry
}

pub(crate) fn mapping(text: &str) -> Dict {
    yaml::load(&Source::new("site.yml", format!("{{{text}}}"))).unwrap().as_dict().unwrap().clone()
}

impl Lab {
    pub(crate) fn new() -> Self {
        Self::with(Options::for_tests())
    }

    pub(crate) fn with(options: Options) -> Self {
        let sandbox = Sandbox::start(options).unwrap();
        let login = Credentials::token(&sandbox.token()).unwrap();
        let mut settings = Settings::new(Endpoint::parse(&sandbox.url()).unwrap(), login);
        settings.tls.insecure = true;
        let client = Clusters::rehearsal(settings, Cancel::default())
            .unwrap()
            .connect(|| Err(stead_core::Diagnostic::error("unused")))
            .unwrap();
        Self { sandbox, registry: new_process(), client }
    }

    pub(crate) fn env(&self) -> Env {
        self.sandbox.environment().into_iter().collect()
    }

    pub(crate) fn context(&self) -> Standalone {
        let connector = SystemConnector::new(Env::default(), Cancel::default());
        Standalone {
            env: self.env(),
            ..Standalone::new(connector.host(&Target::local("localhost")).unwrap())
        }
    }

    /// Runs `proxmox_kvm` on `pve1` with the arguments in YAML's flow style.
    pub(crate) fn run_in(registry: &Registry, context: &Standalone, arguments: &str) -> Outcome {
        let module = &registry.module("community.proxmox.proxmox_kvm").unwrap().code;
        context.run(&**module, &mapping(&format!("node: pve1, {arguments}")))
    }

    /// Runs any module, with consent.
    pub(crate) fn call(&self, module: &str, given: &Dict, check: bool) -> Outcome {
        let context = Standalone { check, consent: Consent::Given, ..self.context() };
        context.run(&*self.registry.module(module).unwrap().code, given)
    }

    pub(crate) fn run(&self, arguments: &str) -> Outcome {
        Self::run_in(&self.registry, &self.context(), arguments)
    }

    pub(crate) fn run_with_consent(&self, arguments: &str) -> Outcome {
        Self::run_in(
            &self.registry,
            &Standalone { consent: Consent::Given, ..self.context() },
            arguments,
        )
    }

    #[track_caller]
    pub(crate) fn check(&self, arguments: &str) -> Outcome {
        self.writing_nothing(|| {
            Self::run_in(&self.registry, &Standalone { check: true, ..self.context() }, arguments)
        })
    }

    /// The task is predicted to change something, does so, and then has nothing more to do.
    #[track_caller]
    pub(crate) fn converge(&self, arguments: &str) -> Outcome {
        let predicted = self.check(arguments);
        assert!(predicted.changed, "{predicted:?}");
        let made = self.run_with_consent(arguments);
        assert!(made.changed && made.failure.is_none(), "{made:?}");
        assert_eq!(predicted.changes, made.changes);
        self.settled(arguments);
        made
    }

    #[track_caller]
    pub(crate) fn settled(&self, arguments: &str) -> Outcome {
        let outcome = self.writing_nothing(|| self.run(arguments));
        assert!(!outcome.changed && outcome.failure.is_none(), "{outcome:?}");
        outcome
    }

    /// The message of a task that fails before any write.
    #[track_caller]
    pub(crate) fn refused(&self, arguments: &str) -> String {
        self.writing_nothing(|| self.run(arguments)).failure.unwrap().diagnostic.to_string()
    }

    #[track_caller]
    pub(crate) fn writing_nothing(&self, task: impl FnOnce() -> Outcome) -> Outcome {
        self.sandbox.clear_requests();
        let outcome = task();
        let mut requests = self.sandbox.requests();
        requests.retain(stead_sandbox::Request::is_write);
        assert!(requests.is_empty(), "{requests:?}");
        outcome
    }

    pub(crate) fn config(&self, id: u32) -> Json {
        self.client.get(&path!["nodes", "pve1", "qemu", id, "config"]).unwrap()
    }

    pub(crate) fn vm_count(&self) -> usize {
        self.client.get(&path!["nodes", "pve1", "qemu"]).unwrap().as_array().unwrap().len()
    }
}

pub(crate) fn field(outcome: &Outcome, name: &str) -> Value {
    outcome.report.fields.get(name).into()
}

pub(crate) fn warnings(outcome: &Outcome) -> Vec<&str> {
    outcome.report.warnings.iter().map(stead_core::Diagnostic::summary).collect()
}

#[track_caller]
pub(crate) fn assert_says(message: &str, expected: &str) {
    assert!(message.contains(expected), "no `{expected}` in: {message}");
}
