//! `package_facts`: all that is installed.

use std::collections::{BTreeMap, HashMap};

use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Spec};
use stead_template::{Dict, Value, dict};

use crate::Result;
use crate::remote::{Remote, Sections, script};

const ARGS: &[Arg] = &[
    Arg::list("manager", Kind::Str).default("auto"),
    Arg::str("strategy").default("first").choices(&["all", "first"]),
];

const MANAGERS: [&str; 4] = ["apk", "apt", "pacman", "rpm"];

/// `$@` holds the managers to try. Only apt knows where a package came from.
const LOOK: &str = r#"for _manager do
_said=$(case $_manager in
apk) apk info -v ;;
apt) _has apt-get && dpkg-query -W -f '${db:Status-Status}|${Package}|${Version}|${Architecture}|${Section}\n' ;;
pacman) pacman -Qi ;;
rpm) rpm -qa --qf '%{NAME}|%{VERSION}|%{RELEASE}|%{EPOCH}|%{ARCH}\n' ;;
esac 2>/dev/null) && [ -n "$_said" ] || continue
_s "$_manager"; printf %s "$_said"
if [ "$_manager" = apt ]; then _s native; dpkg --print-architecture; _s archives; apt-cache policy
_s versions; apt-cache policy $(dpkg-query -W -f '${binary:Package}\n'); fi 2>/dev/null
[ "$strategy" = all ] || break
done; exit 0"#;

pub(super) struct PackageFacts;

impl Module for PackageFacts {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.package_facts").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let mut managers = Vec::new();
        for name in args.strings("manager") {
            let known = match name.to_lowercase().as_str() {
                "auto" => MANAGERS.to_vec(),
                "dnf" | "dnf5" | "yum" | "zypper" => vec!["rpm"],
                name => MANAGERS.into_iter().filter(|known| *known == name).collect(),
            };
            if known.is_empty() {
                return Err(args
                    .error("manager", format!("the package manager `{name}` is not supported"))
                    .into());
            }
            managers.extend(
                known.into_iter().filter(|name| !managers.contains(name)).collect::<Vec<_>>(),
            );
        }
        let probe = script()
            .var("strategy", args.text("strategy"))
            .then("set --")
            .words(&managers)
            .then(LOOK);
        let found = Remote::of(context)?.ask("list the packages", &probe)?;
        let mut packages: BTreeMap<String, Vec<Dict>> = BTreeMap::new();
        for manager in &managers {
            let text = found.text(manager);
            let listed = match *manager {
                "apk" => text.lines().filter_map(from_apk).collect(),
                "apt" => from_apt(&found),
                "pacman" => text.split("\n\n").filter_map(from_pacman).collect(),
                _ => text.lines().map(from_rpm).collect(),
            };
            for package in listed {
                let name = package.get("name").map(Value::to_string).unwrap_or_default();
                packages.entry(name).or_default().push(package.with("source", *manager));
            }
        }
        if packages.is_empty() {
            return Err(Failure::new(format!(
                "the host has no packages of {}",
                managers.join(" or ")
            )));
        }
        let mut plan = Plan::new();
        plan.report.set_facts(dict! { "packages" => packages.into_iter().collect::<Dict>() });
        Ok(plan)
    }
}

fn from_apk(line: &str) -> Option<Dict> {
    let mut parts = line.rsplitn(3, '-');
    let (release, version) = (parts.next()?, parts.next()?);
    Some(dict! { "name" => parts.next()?, "version" => version, "release" => release })
}

fn from_rpm(line: &str) -> Dict {
    let values = line.split('|').map(|value| if value == "(none)" { "None" } else { value });
    ["name", "version", "release", "epoch", "arch"].into_iter().zip(values).collect()
}

fn from_pacman(block: &str) -> Option<Dict> {
    let field = |name: &str| {
        let mut pairs = block.lines().filter_map(|line| line.split_once(" : "));
        pairs.find(|(key, _)| key.trim_end() == name).map(|(_, value)| value)
    };
    let provides = field("Provides").filter(|names| *names != "None");
    let provides = provides.map(|names| {
        names.split_whitespace().map(|name| name.split('=').next()).collect::<Value>()
    });
    Some(
        dict! { "name" => field("Name")?, "version" => field("Version"), "arch" => field("Architecture"), "provides" => provides },
    )
}

fn from_apt(found: &Sections) -> Vec<Dict> {
    let origins = origins(found);
    let packages = found.text("apt").lines().filter_map(|line| {
        let [status, name, version, arch, section] = line.split('|').collect::<Vec<_>>()[..] else { return None };
        let is_foreign = arch != "all" && arch != found.text("native");
        let name = if is_foreign { format!("{name}:{arch}") } else { name.to_owned() };
        let origin = origins.get(name.as_str()).copied().unwrap_or_default();
        (!matches!(status, "not-installed" | "config-files")).then(|| {
            dict! { "name" => &name, "version" => version, "arch" => arch, "category" => section, "origin" => origin }
        })
    });
    packages.collect()
}

/// For each package, the `Origin` of the first archive that has the installed version.
fn origins(found: &Sections) -> HashMap<&str, &str> {
    fn archive(line: &str) -> &str {
        line.trim().split_once(' ').unwrap_or_default().1
    }
    let lines: Vec<&str> = found.text("archives").lines().collect();
    let archives = lines.windows(2).filter_map(|pair| {
        let mut fields = pair[1].trim().strip_prefix("release ")?.split(',');
        Some((archive(pair[0]), fields.find_map(|field| field.strip_prefix("o="))?))
    });
    let archives: HashMap<&str, &str> = archives.collect();
    let (mut origins, mut package) = (HashMap::new(), "");
    let mut lines = found.text("versions").lines();
    while let Some(line) = lines.next() {
        if !line.starts_with(' ') {
            package = line.trim_end_matches(':');
        } else if line.starts_with(" ***") {
            origins.extend(
                lines.next().and_then(|line| Some((package, *archives.get(archive(line))?))),
            );
        }
    }
    origins
}
