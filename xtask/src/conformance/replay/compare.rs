//! Blanks what differs from run to run on the real server too, as the recordings' README lists it.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// Times, process ids and usage figures. Only that they are numbers is compared.
const FIGURES: &str = "pid pstart starttime endtime snaptime ctime uptime cpu mem disk swap memhost netin netout \
    diskread diskwrite used avail used_fraction next-run";

/// Sets that the server writes as text, in any order.
const SETS: &str = "content nodes";

const PLACEHOLDERS: [(&str, &str); 3] = [
    ("ticket", "<ticket>"),
    ("CSRFPreventionToken", "<csrf>"),
    ("ssl_fingerprint", "<fingerprint>"),
];

fn compile<const N: usize>(rules: [(&str, &'static str); N]) -> [(Regex, &'static str); N] {
    rules.map(|(pattern, mask)| (Regex::new(pattern).expect("a valid pattern"), mask))
}

static RANDOM: LazyLock<[(Regex, &str); 13]> = LazyLock::new(|| {
    compile([
        (r"(UPID:\w+):[0-9A-F]{8}:[0-9A-F]{8}:[0-9A-F]{8}:", "$1:"),
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|<secret>", "<uuid>"),
        (r"\$5\$\S+", "<crypt-hash>"),
        (r"\b[0-9a-f]{40}\b", "<digest>"),
        (r"ctime=\d+", "ctime=<time>"),
        (r"\d{4}[-_]\d\d[-_]\d\d[ -]\d\d[:_]\d\d[:_]\d\d", "<time>"),
        (r"duration [\d:]+", "duration <time>"),
        (r"\(\d\d:\d\d:\d\d\)", "(<time>)"),
        // They come in the order of a Perl hash.
        (r"(starting new backup job: vzdump \d+) --.*", "$1 <options>"),
        (r"\.tmp\.\d+", ".tmp.<pid>"),
        (r"pveupload-[0-9a-f]+", "pveupload-<id>"),
        (r"fe80::[0-9a-f:]+", "<address from MAC>"),
        (r"(?i)\bbc:24:11(:[0-9a-f]{2}){3}\b", "<mac>"),
    ])
});

/// The output of programs that the server runs, progress, and waits that depend on timing.
static FOREIGN_LOG_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let starts = [
        "Formatting '",
        "transferred ",
        "Image resized",
        "clone \\d+/",
        "trying to acquire lock",
        " OK$",
        "Can't exec",
        "\\d+\\+\\d+ records",
        "\\d+ bytes \\(",
        "successfully imported",
        "checking/canceling old backup",
        "conntrack state",
        // tar, rsync and wget.
        "(INFO: )?Total (bytes|file|transferred)",
        "$|Number of |Literal data|Matched data|File list |sent [\\d,]+ bytes|total size is",
        "--<time>--|Connecting to |HTTP request sent|Length: |Saving to|\\s+\\d+K |ERROR \\d+:|\\(\\d+ .B/s",
    ];
    Regex::new(&format!("^(<time> )?({})", starts.join("|"))).expect("a valid pattern")
});

/// `sent` is the text of the recording's requests: a value that the client chose is compared.
pub(super) fn blank_text(text: &str, sent: &str) -> String {
    RANDOM.iter().fold(text.to_owned(), |text, (pattern, mask)| {
        let blank = |found: &Captures| {
            let mut masked = String::new();
            let chosen = *mask == "<mac>" && sent.contains(&found[0]);
            found.expand(if chosen { "$0" } else { mask }, &mut masked);
            masked
        };
        pattern.replace_all(&text, blank).into_owned()
    })
}

pub(crate) fn blank(value: &mut Value, sent: &str) {
    match value {
        Value::String(text) => *text = blank_text(text, sent),
        Value::Array(items) => {
            for item in items.iter_mut() {
                blank(item, sent);
            }
            items.sort_by_cached_key(Value::to_string);
        }
        Value::Object(members) => {
            let is_hardware = members.contains_key("avail")
                || members.get("type").is_some_and(|kind| kind == "node" || kind == "storage");
            for (key, member) in members.iter_mut() {
                let listed = |names: &str| names.split_whitespace().any(|name| name == key);
                let is_figure = listed(FIGURES)
                    || ["pressure", "rx-", "tx-"].iter().any(|prefix| key.starts_with(prefix))
                    || (is_hardware && listed("total maxdisk maxmem"));
                if let Some((_, mask)) =
                    PLACEHOLDERS.iter().find(|(name, _)| name == key && member.is_string())
                {
                    *member = (*mask).into();
                } else if is_figure && member.is_number() {
                    *member = "<figure>".into();
                } else if let Some(set) = member.as_str().filter(|_| listed(SETS)) {
                    let mut items: Vec<_> = set.split(',').collect();
                    items.sort_unstable();
                    *member = items.join(",").into();
                } else {
                    blank(member, sent);
                }
            }
            members.sort_keys();
        }
        _ => {}
    }
}

/// The lines of a task log that the server itself wrote.
pub(super) fn own_lines<'a>(log: impl Iterator<Item = &'a Value>, sent: &str) -> Value {
    let lines = log.filter_map(Value::as_str).map(|line| blank_text(line, sent));
    lines.filter(|line| !FOREIGN_LOG_LINE.is_match(line)).collect()
}

/// Where two values first differ.
pub(crate) fn difference(at: &str, recorded: &Value, actual: &Value) -> Option<String> {
    let absent = Value::from("<absent>");
    match (recorded, actual) {
        _ if recorded == actual => None,
        (Value::Object(left), Value::Object(right)) => {
            left.keys().chain(right.keys()).find_map(|key| {
                difference(
                    &format!("{at}/{key}"),
                    left.get(key).unwrap_or(&absent),
                    right.get(key).unwrap_or(&absent),
                )
            })
        }
        (Value::Array(left), Value::Array(right)) => {
            let only = |these: &[Value], those: &[Value]| {
                these.iter().find(|item| !those.contains(item)).cloned()
            };
            match (only(left, right), only(right, left)) {
                (None, None) => Some(format!("{at}: recorded {recorded}, sandbox {actual}")),
                (left, right) => difference(
                    &format!("{at}[]"),
                    &left.unwrap_or(absent.clone()),
                    &right.unwrap_or(absent),
                ),
            }
        }
        _ => Some(format!("{at}: recorded {recorded}, sandbox {actual}")),
    }
}
