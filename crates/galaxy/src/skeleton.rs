//! The files of a new role.

use std::fs;
use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Result, Source};
use stead_template::{Dict, RenderOptions, Templar, dict};

/// An entry with no content is a folder.
type Files = Vec<(PathBuf, Option<Vec<u8>>)>;

const USUAL: [(&str, &str); 10] = [
    ("README.md", "# NAME\n\nWhat this role does, and which variables it takes.\n"),
    ("defaults/main.yml", "---\n# Variables that users of NAME may set.\n"),
    ("files", ""),
    ("handlers/main.yml", "---\n# The handlers of NAME.\n"),
    (
        "meta/main.yml",
        "---\ngalaxy_info:\n  author: \"\"\n  description: \"\"\n  license: \"\"\n  min_ansible_version: \"2.15\"\n\ndependencies: []\n",
    ),
    ("tasks/main.yml", "---\n# The tasks of NAME.\n"),
    ("templates", ""),
    ("tests/inventory", "localhost ansible_connection=local\n"),
    ("tests/test.yml", "---\n- hosts: localhost\n  roles:\n    - NAME\n"),
    ("vars/main.yml", "---\n# Variables that NAME keeps to itself.\n"),
];

/// Writes a role into `place`, from the folder `skeleton` if there is one. Other files that are
/// in `place` stay.
pub fn start_role(place: &Path, skeleton: Option<&Path>, extra_vars: &Dict) -> Result<()> {
    let name = place.file_name().unwrap_or_default().to_string_lossy();
    let mut files = Files::new();
    if let Some(skeleton) = skeleton {
        let mut vars = dict! { "role_name" => &*name, "role_type" => "default", "dependencies" => Vec::<String>::new() };
        let blanks = [
            "author",
            "company",
            "description",
            "documentation_url",
            "homepage_url",
            "issue_tracker_url",
            "license",
            "min_ansible_version",
            "repository_url",
        ];
        vars.extend(blanks.map(|name| (name, "")));
        vars.extend(extra_vars);
        gather(skeleton, Path::new(""), &vars, &mut files)?;
    } else {
        let content = |text: &str| (!text.is_empty()).then(|| text.replace("NAME", &name).into());
        files.extend(USUAL.map(|(path, text)| (path.into(), content(text))));
    }
    files.into_iter().try_for_each(|(path, content)| {
        let path = place.join(path);
        let written = match content {
            None => fs::create_dir_all(&path),
            Some(bytes) => fs::create_dir_all(path.parent().unwrap_or(place))
                .and_then(|()| fs::write(&path, bytes)),
        };
        written.map_err(|error| Diagnostic::io("write", &path, &error))
    })
}

/// A `.j2` file is rendered, unless it is one of the role's own templates.
fn gather(skeleton: &Path, below: &Path, vars: &Dict, files: &mut Files) -> Result<()> {
    let folder = skeleton.join(below);
    for entry in
        fs::read_dir(&folder).map_err(|error| Diagnostic::io("list", &folder, &error))?.flatten()
    {
        let (source, path) = (entry.path(), below.join(entry.file_name()));
        if path.ends_with(".git") || path.ends_with(".git_keep") {
            continue;
        }
        if source.is_dir() {
            files.push((path.clone(), None));
            gather(skeleton, &path, vars, files)?;
        } else if path.extension().is_some_and(|ending| ending == "j2")
            && !path.starts_with("templates")
        {
            let text =
                Templar::new(vars).render(&Source::read(&source)?, &RenderOptions::default())?;
            files.push((path.with_extension(""), Some(text.into())));
        } else {
            files.push((
                path,
                Some(fs::read(&source).map_err(|error| Diagnostic::io("read", &source, &error))?),
            ));
        }
    }
    Ok(())
}
