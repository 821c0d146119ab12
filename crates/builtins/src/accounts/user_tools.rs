//! The commands that make, change and remove a user.

use stead_host::Script;
use stead_module::Args;

use super::user::{AGES, Difference, State};
use super::{Tools, beyond_busybox, invocation, looking_up, overriding};
use crate::Result;
use crate::words::Words;

/// For an account that is there and has no home, which `usermod` does not make.
const MAKE_HOME: &str = r#"if [ ! -e "$new_home" ]; then
mkdir -p -- "$new_home" || exit
[ ! -d "$skeleton" ] || cp -a -- "$skeleton/." "$new_home" || exit
chown -Rh -- "$(id -u -- "$name"):$(id -g -- "$name")" "$new_home" || exit
_setting() { sed -n "s/^$1[[:space:]][[:space:]]*\([0-7]*\).*/\1/p" /etc/login.defs 2>/dev/null | tail -n 1; }
_mode=$(_setting HOME_MODE); _mask=${mask:-$(_setting UMASK)}
chmod "${_mode:-$(printf %o $((0777 & ~0${_mask:-22})))}" "$new_home" || exit
fi"#;

/// A script that reads `name:hash` from its input if the password changes.
pub(super) fn commands(
    args: &Args,
    tools: Tools,
    state: &State,
    difference: &Difference,
) -> Result<Script> {
    let mut commands = match (tools, &state.account) {
        (Tools::Shadow, None) => useradd(args, state, difference),
        (Tools::Shadow, Some(_)) => usermod(args, state, difference),
        (Tools::Libuser, _) => libuser(args, state, difference),
        (Tools::BusyBox, _) => busybox(args, state, difference)?,
    };
    let mut ages = Words::default();
    for (arg, _, flag) in AGES {
        ages = ages.value(flag, difference.fields.get(arg));
    }
    if !ages.0.is_empty() {
        commands.push(invocation("chage", ages, args.text("name")));
    }
    let mut script = looking_up(args);
    for words in commands {
        script = script.then_command(words).or_exit();
    }
    if difference.password.is_some() {
        script = script.then("chpasswd -e || exit");
    }
    if let (Some(account), true) = (&state.account, difference.makes_home) {
        script = script
            .var("new_home", args.str("home").unwrap_or(&account.home))
            .var("skeleton", args.str("skeleton").unwrap_or("/etc/skel"))
            .var(
                "mask",
                args.str("umask").filter(|mask| u32::from_str_radix(mask, 8).is_ok()).unwrap_or(""),
            )
            .then(MAKE_HOME);
    }
    Ok(script)
}

pub(super) fn removal(args: &Args, tools: Tools) -> Script {
    let (options, remove) = (Words::default(), args.flag("remove"));
    let (program, options) = match tools {
        Tools::Shadow => ("userdel", options.flag("-f", args.flag("force")).flag("-r", remove)),
        Tools::Libuser => ("luserdel", options.flag("-r", remove)),
        Tools::BusyBox => ("deluser", options.flag("--remove-home", remove)),
    };
    Script::command(invocation(program, options, args.text("name")))
}

/// The options that `useradd` and `usermod` share.
fn common_options(args: &Args, difference: &Difference) -> Words {
    let mut options = Words::default();
    for (name, flag) in
        [("uid", "-u"), ("group", "-g"), ("comment", "-c"), ("home", "-d"), ("shell", "-s")]
    {
        options = options.value(flag, difference.fields.get(name));
    }
    options.flag("-o", args.flag("non_unique") && difference.fields.contains_key("uid"))
}

fn useradd(args: &Args, state: &State, difference: &Difference) -> Vec<Vec<String>> {
    let (name, create_home) = (args.text("name"), args.flag("create_home"));
    let options = common_options(args, difference)
        // A group of the user's name is there already, and `useradd` would fail to make another.
        .flag("-N", !args.is_given("group") && state.group(name).is_some())
        .value("-G", Some(difference.joins.join(",")).filter(|groups| !groups.is_empty()))
        .value("-Z", args.str("seuser").filter(|_| state.has_selinux))
        .flag("-r", args.flag("system"))
        .flag(if create_home { "-m" } else { "-M" }, true)
        .value("-k", args.str("skeleton").filter(|_| create_home));
    let options = overriding(options, args, &["umask", "uid_min", "uid_max"]);
    let parent = args.text("home").trim_end_matches('/').rsplit_once('/').map(|(parent, _)| parent);
    let parent = parent.filter(|parent| create_home && parent.starts_with('/'));
    let mkdir = parent.map(|parent| ["mkdir", "-p", parent].map(str::to_owned).to_vec());
    mkdir.into_iter().chain([invocation("useradd", options, name)]).collect()
}

fn usermod(args: &Args, state: &State, difference: &Difference) -> Vec<Vec<String>> {
    let mut options = common_options(args, difference)
        .flag("-m", args.flag("move_home") && difference.fields.contains_key("home"));
    if !difference.leaves.is_empty() {
        let stays = |group: &&str| !difference.leaves.iter().any(|left| left == group);
        let kept = state.memberships().into_iter().filter(stays).map(str::to_owned);
        options = options
            .value("-G", Some(kept.chain(difference.joins.clone()).collect::<Vec<_>>().join(",")));
    } else if !difference.joins.is_empty() {
        options = options.flag("-a", true).value("-G", Some(difference.joins.join(",")));
    }
    if options.0.is_empty() {
        Vec::new()
    } else {
        vec![invocation("usermod", options, args.text("name"))]
    }
}

fn libuser(args: &Args, state: &State, difference: &Difference) -> Vec<Vec<String>> {
    let (name, options) = (args.text("name"), common_options(args, difference));
    let mut commands = Vec::new();
    if state.account.is_none() {
        let options = options
            .flag("-n", !args.is_given("group") && state.group(name).is_some())
            .flag("-r", args.flag("system"))
            .flag("-M", !args.flag("create_home"))
            .value("-k", args.str("skeleton"));
        commands.push(invocation("luseradd", options, name));
    } else if !options.0.is_empty() {
        let options =
            options.flag("-m", args.flag("move_home") && difference.fields.contains_key("home"));
        commands.push(invocation("lusermod", options, name));
    }
    for (flag, groups) in [("-M", &difference.joins), ("-m", &difference.leaves)] {
        commands.extend(
            groups.iter().map(|group| ["lgroupmod", flag, name, group].map(str::to_owned).to_vec()),
        );
    }
    commands
}

fn busybox(args: &Args, state: &State, difference: &Difference) -> Result<Vec<Vec<String>>> {
    let name = args.text("name");
    let mut commands = Vec::new();
    if state.account.is_none() {
        let mut beyond =
            ["uid_min", "uid_max", "umask", "non_unique"].into_iter().chain(AGES.map(|age| age.0));
        if let Some(arg) = beyond.find(|arg| args.is_given(arg) && args.bool(arg) != Some(false)) {
            return Err(beyond_busybox(&format!("apply `{arg}`")));
        }
        let group =
            args.str("group").map(|wanted| state.group(wanted).map_or(wanted, |group| &group.name));
        let options = Words::of(["-D"])
            .flag("-S", args.flag("system"))
            .flag("-H", !args.flag("create_home"))
            .value("-u", args.int("uid"))
            .value("-G", group)
            .value("-g", Some(args.text("comment")))
            .value("-h", args.str("home"))
            .value("-s", args.str("shell"))
            .value("-k", args.str("skeleton"));
        commands.push(invocation("adduser", options, name));
    } else if let Some(field) = difference.fields.names().next() {
        return Err(beyond_busybox(&format!("change `{field}` of a user")));
    }
    for (program, groups) in [("addgroup", &difference.joins), ("delgroup", &difference.leaves)] {
        commands
            .extend(groups.iter().map(|group| [program, name, group].map(str::to_owned).to_vec()));
    }
    Ok(commands)
}
