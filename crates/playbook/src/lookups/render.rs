//! Template files, for the `template` module and lookup.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use jiff::ZonedDateTime;
use stead_core::Source;
use stead_module::render_options;
use stead_template::{Dict, Error, RenderOptions, Templar, Value, Vars, dict};

use super::controller::output_of;
use super::{Found, Library, Query};

pub(super) const OPTIONS: [&str; 10] = [
    "template_vars",
    "trim_blocks",
    "variable_start_string",
    "variable_end_string",
    "comment_start_string",
    "comment_end_string",
    "block_start_string",
    "block_end_string",
    // ansible-core accepts these two and no longer acts on them.
    "convert_data",
    "jinja2_native",
];

pub(super) fn template(query: &Query<'_>) -> Found {
    let library = query.library;
    let render = |name: String| {
        let path = library.search.find("templates", &name, &library.setup.env)?;
        let options = query.options.clone().with("src", name);
        Ok(render_file(&path, &options, query.templar.vars(), library)?.into())
    };
    query.texts().map(render).collect()
}

pub(crate) fn render_file(
    path: &Path,
    options: &Dict,
    vars: &dyn Vars,
    library: &Library<'_>,
) -> Result<Option<String>, Error> {
    let shown = path.display().to_string();
    let own = dict! {
        "template_path" => options.get("src").map_or(shown.clone(), ToString::to_string),
        "template_fullpath" => &shown,
        "template_destpath" => options.get("dest"),
    };
    let mut vars = Overlay { own, vars, path, library };
    if vars.get("ansible_managed").is_none() {
        let notice = vars.managed_notice()?;
        vars.own.insert("ansible_managed", notice);
    }
    vars.own.extend(options.get("template_vars").and_then(Value::as_dict).into_iter().flatten());
    Templar::new(&vars)
        .with_lookups(library)
        .render_optional(&library.setup.vault.read(path)?, &render_options(options))
}

struct Overlay<'a> {
    own: Dict,
    vars: &'a dyn Vars,
    path: &'a Path,
    library: &'a Library<'a>,
}

impl Overlay<'_> {
    /// The setting `ansible_managed`, with `{file}`, `{uid}`, `{host}` and the file's time filled in.
    fn managed_notice(&self) -> Result<String, Error> {
        let setting = &self.library.setup.config.ansible_managed;
        if !setting.contains(['{', '%']) {
            return Ok(setting.clone());
        }
        let fields = [
            ("{{", "{"),
            ("}}", "}"),
            ("{file}", "{{ template_path }}"),
            ("{uid}", "{{ template_uid }}"),
            ("{host}", "{{ template_host }}"),
        ];
        let (mut pattern, mut rest) = (String::new(), setting.as_str());
        while let Some(first) = rest.chars().next() {
            let plain = &rest[..first.len_utf8()];
            let field = fields.into_iter().find(|(mark, _)| rest.starts_with(mark));
            let (mark, text) = field.unwrap_or((plain, plain));
            pattern += text;
            rest = &rest[mark.len()..];
        }
        let render = |vars: &dyn Vars, text: &str| {
            let source = Source::new("the setting `ansible_managed`", text);
            Templar::new(vars).with_lookups(self.library).render(&source, &RenderOptions::default())
        };
        let time = dict! { "time" => self.get("template_mtime"), "pattern" => pattern };
        render(self, &render(&time, "{{ time.strftime(pattern) }}")?)
    }

    /// These cost a system call or a process, and few templates use them.
    fn about_origin(&self, name: &str) -> Option<Value> {
        let ask =
            |command: &str| output_of(self.library, command).ok().map(|text| text.trim().into());
        let local = |time: SystemTime| Some(ZonedDateTime::try_from(time).ok()?.datetime().into());
        match name {
            "template_host" => ask("uname -n"),
            "template_uid" => {
                let owner = self.path.metadata().ok()?.uid();
                ask(&format!("id -un {owner}")).or(Some(owner.into()))
            }
            "template_mtime" => local(self.path.metadata().ok()?.modified().ok()?),
            "template_run_date" => local(SystemTime::now()),
            _ => None,
        }
    }
}

impl Vars for Overlay<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        self.own
            .get(name)
            .cloned()
            .or_else(|| self.about_origin(name))
            .or_else(|| self.vars.get(name))
    }

    fn names(&self) -> Vec<String> {
        self.own.names().map(String::from).chain(self.vars.names()).collect()
    }
}
