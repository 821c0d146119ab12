//! The commands that bring a checkout to the wanted version.

use stead_host::Script;
use stead_module::Args;

use super::git::Version;
use stead_builtins::program::Shell;

const RELOCATE: &str = r#"if [ -n "$separate" ] && [ ! "$separate" -ef "$dir" ]; then
[ ! -e "$separate" ] || _die "$separate exists already"
mv "$dir" "$separate" && printf 'gitdir: %s\n' "$separate" >"$dest/.git" || exit
_s git_dir_before; printf %s "$dir"; _s git_dir_now; printf %s "$separate"; _s end
fi"#;

const CLONE: &str = r#"[ -z "$separate" ] || set -- "$@" "--separate-git-dir=$separate"
_git clone -q "$@" -- "$repo" "$dest" || exit; cd "$dest" || exit
[ -z "$bare" ] || [ "$remote" = origin ] || _git remote add -- "$remote" "$repo" || exit"#;

/// gpg names the signing key first, and its primary key last. Either may be allowed.
const VERIFY: &str = r#"[ "$(_git cat-file -t "$goal")" = tag ] && verb=verify-tag || verb=verify-commit
said=$(_git $verb --raw "$goal" 2>&1) || _die "the signature of $version is not valid: $said"
signers=$(printf '%s\n' "$said" | awk '$2 == "VALIDSIG" { print $3; print $NF }')
allowed=$(($# == 0)); for key; do printf '%s\n' "$signers" | grep -qxF -e "$key" && allowed=1; done
[ $allowed = 1 ] || _die "the key that signed $version is not in gpg_allowlist:" $signers"#;

const ON_BRANCH: &str = r#"if _git rev-parse -q --verify "refs/heads/$branch" >/dev/null
then _git checkout -q --force "$branch" --; else _git checkout -q -b "$branch" "$goal" --; fi || exit"#;

const SUBMODULES: &str = r#"if [ -f .gitmodules ]; then
old=$(_git submodule status --recursive)
_git submodule -q sync && _git submodule -q update --init --recursive "$@" || exit
[ "$old" = "$(_git submodule status --recursive)" ] || _s submodules
fi"#;

const FINISH: &str = r#"if [ -n "$archive" ] && ! _archive | cmp -s - "$archive"; then
_scratch "${archive%/*}/"; _archive >"$tmp/new" && mv -f "$tmp/new" "$archive" || exit; _s archived
fi
_s after; _git rev-parse HEAD"#;

pub(super) struct Update<'a> {
    pub(super) args: &'a Args,
    pub(super) version: Version,
    pub(super) exists: bool,
    pub(super) is_modified: bool,
    pub(super) is_moved: bool,
}

impl Update<'_> {
    /// Without `updates`, only the git folder is moved and the archive made.
    pub(super) fn script(&self, mut script: Script, updates: bool) -> Script {
        script = if self.exists {
            script.then(RELOCATE).then(r#"cd "$dest" || exit"#)
        } else {
            self.first_clone(script)
        };
        if updates {
            script = script.then(r#"branch=$version; [ "$version" != HEAD ] || branch=$(_branch)"#);
            script = self.switch(self.fetch(script));
        }
        script.then(FINISH)
    }

    fn is_named(&self) -> bool {
        matches!(self.version, Version::Branch | Version::Tag)
    }

    /// A shallow history cannot be asked to reach a given commit.
    fn depth(&self) -> Option<i64> {
        let is_reachable = self.version != Version::Other || self.args.is_given("refspec");
        self.args.int("depth").filter(|depth| *depth > 0 && is_reachable)
    }

    fn first_clone(&self, script: Script) -> Script {
        let args = self.args;
        let is_narrow =
            args.flag("single_branch") || self.depth().is_some() && !args.is_given("refspec");
        script
            .push_if(args.flag("bare"), "--bare")
            .push_option("--origin", args.str("remote").filter(|_| !args.flag("bare")))
            .push_option("--depth", self.depth())
            .push_option("--branch", args.str("version").filter(|_| is_narrow && self.is_named()))
            .push_option("--reference", args.str("reference"))
            .push_if(args.flag("single_branch"), "--single-branch")
            .then(CLONE)
    }

    fn fetch(&self, mut script: Script) -> Script {
        let (args, refspec) = (self.args, self.args.str("refspec"));
        if self.is_modified {
            script = script.then("_git reset -q --hard HEAD || exit");
        }
        if self.is_moved {
            script = script.then(r#"_git config "remote.$remote.url" "$repo" || exit"#);
        }
        if !self.exists && refspec.is_none() {
            return script;
        }
        script = script
            .then("set --")
            .push_option("--depth", self.depth())
            .push_if(args.flag("force"), "--force")
            .push_if(self.exists && self.depth().is_none() && !args.flag("bare"), "--tags")
            .push(["--", args.text("remote")])
            .push(refspec);
        let wanted = match self.version {
            _ if args.flag("bare") => {
                r#"set -- "$@" '+refs/heads/*:refs/heads/*' '+refs/tags/*:refs/tags/*'"#
            }
            // A narrow clone follows one branch only, which may be another.
            Version::Head | Version::Branch
                if self.depth().is_some() || args.flag("single_branch") =>
            {
                r#"set -- "$@" "+refs/heads/$branch:refs/remotes/$remote/$branch""#
            }
            Version::Tag if self.depth().is_some() => {
                r#"set -- "$@" "+refs/tags/$version:refs/tags/$version""#
            }
            _ => "",
        };
        script.then(wanted).then(r#"_git fetch -q "$@" || exit"#)
    }

    fn switch(&self, mut script: Script) -> Script {
        let args = self.args;
        let is_on_branch =
            matches!(self.version, Version::Head | Version::Branch) && !args.flag("bare");
        script = script.then(if is_on_branch {
            "goal=refs/remotes/$remote/$branch"
        } else {
            "goal=$version"
        });
        if args.flag("verify_commit") {
            script = script.then("set --").push(args.strings("gpg_allowlist")).then(VERIFY);
        }
        if args.flag("bare") {
            return script;
        }
        let may_rewind =
            self.version == Version::Head || args.flag("force") || self.depth().is_some();
        script = match (is_on_branch, may_rewind) {
            (true, true) => {
                script.then(ON_BRANCH).then(r#"_git reset -q --hard "$goal" -- || exit"#)
            }
            (true, false) => {
                script.then(ON_BRANCH).then(r#"_git merge -q --ff-only "$goal" || exit"#)
            }
            (false, _) => script.then(r#"_git checkout -q --force "$goal" -- || exit"#),
        };
        if !args.flag("recursive") {
            return script;
        }
        script
            .then("set --")
            .push_if(args.flag("track_submodules"), "--remote")
            .push_if(args.flag("force"), "--force")
            .then(SUBMODULES)
    }
}
