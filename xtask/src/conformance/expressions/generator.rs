//! Random expressions that are mostly well typed, so that most have a value to compare.

use fastrand::Rng;

/// What an expression may be. In a form, `«s»` stands for a string, and so on by first letter;
/// `«a»` stands for anything.
struct Sort {
    letter: char,
    leaves: &'static [&'static str],
    forms: &'static [&'static str],
}

#[rustfmt::skip]
const SORTS: &[Sort] = &[
    Sort {
        letter: 'n',
        leaves: &["0", "1", "1", "2", "3", "-1", "7", "0.5", "0.1", "12.75", "1e20", "\"2\""],
        forms: &[
            "(«n» + «n»)", "(«n» - «n»)", "(«n» * «n»)", "(«n» / 3)", "(«n» / 0.7)", "(«n» % 4)",
            "(«n» + «n» * 2 - «n»)", "abs(«n»)", "ceil(«n»)", "floor(«n»)", "max(«n», «n»)",
            "min(«n», «n»)", "length(«l»)", "length(«m»)", "length(«s»)", "sum([«n», «n»])",
            "index(«l», «s»)", "tonumber(«s»)", "(«b» ? «n» : «n»)",
        ],
    },
    Sort {
        letter: 's',
        leaves: &[r#""""#, r#""a""#, r#""a""#, r#""b""#, r#""1""#, r#""true""#, r#""a,b c""#, r#"" é\n""#],
        forms: &[
            r#""${«s»}-${«n»}""#, r#""%{ if «b» } x %{~ else ~} ${«s»}%{ endif }""#,
            r#""%{ for k, v in «m» }${k};%{ endfor }""#, "upper(«s»)", "title(«s»)", "trimspace(«s»)",
            "substr(«s», «n», «n»)", "replace(«s», «s», «s»)", "join(«s», «l»)", "jsonencode(«a»)",
            "yamlencode(«a»)", r#"format("%v|%5s", «a», «s»)"#, r#"format("%.3f %g %e", «n», «n», «n»)"#,
            "tostring(«n»)", "coalesce(«s», «s»)", "trim(«s», «s»)", "(«b» ? «s» : «n»)",
        ],
    },
    Sort {
        letter: 'b',
        leaves: &["true", "false"],
        forms: &[
            "(«b» && «b»)", "(«b» || «b»)", "(«b» || «b» && !«b»)", "(«n» < «n»)", "(«n» >= «n»)",
            "(«a» == «a»)", "(«l» != «l»)", "(«s» == «s»)", "(«a» != null)", "contains(«l», «s»)",
            "can(«a»)", "alltrue([«b», «b»])", "anytrue([«b», «b»])", "startswith(«s», «s»)",
        ],
    },
    Sort {
        letter: 'l',
        leaves: &["[]", r#"["a"]"#, r#"["b", "a", "b"]"#, "[1, 2]", r#"tolist(["a", "1"])"#, "toset([2, 1])"],
        forms: &[
            "[«a»]", "[«a», «a»]", "[«s», «n»]", "[«m», «m»]", "[«l», «l»]", "tolist(«l»)", "toset(«l»)",
            "concat(«l», «l»)", "flatten(«l»)", "distinct(«l»)", "compact(«l»)", "reverse(«l»)", "sort(«l»)",
            "slice(«l», 0, 1)", "chunklist(«l», 2)", "keys(«m»)", "values(«m»)", "split(«s», «s»)",
            "setunion(«l», «l»)", "setsubtract(«l», «l»)", "setintersection(«l», «l»)", "setproduct(«l», «l»)",
            "coalescelist(«l», «l»)", r#"formatlist("%v%v", «l», «s»)"#, "[for v in «l» : v if «b»]",
            "[for k, v in «l» : [k, v]]", "(«a»)[*]", "(«l»)[*].a", "(«b» ? «l» : «l»)",
        ],
    },
    Sort {
        letter: 'm',
        leaves: &["{}", "{ a = 1 }", r#"{ a = "x", b = 2 }"#, r#"tomap({ b = "y" })"#, "{ a = [] }"],
        forms: &[
            "{ a = «a» }", "{ a = «a», b = «a» }", "{ («s») = «a» }", "{ a = «l», b = «l» }",
            "{ a = «m», b = «m» }", "tomap(«m»)", "merge(«m», «m»)", "zipmap([«s»], [«a»])",
            "{ for k, v in «m» : k => «a» }", "{ for v in «l» : v => v... }", "transpose({ a = «l» })",
            "(«b» ? «m» : «m»)",
        ],
    },
];

#[rustfmt::skip]
const OF_ANY_SORT: &[&str] = &[
    "null", "null", "tostring(null)", "try(«a», «a»)", "(«l»)[«n»]", "(«m»).a", "element(«l», «n»)",
    r#"lookup(«m», "a", «a»)"#, "one(«l»)", "coalesce(«a», «a»)", "(«b» ? «a» : «a»)",
    "jsondecode(jsonencode(«a»))", "yamldecode(yamlencode(«a»))",
];

/// Which values besides the plain ones the expressions hold.
#[derive(Clone, Copy)]
pub(super) enum Spice {
    Plain,
    Sensitive,
    Unknown,
}

pub(super) fn expression(rng: &mut Rng, spice: Spice) -> String {
    let depth = rng.u8(1..=3);
    of_sort('a', depth, rng, spice)
}

fn of_sort(letter: char, depth: u8, rng: &mut Rng, spice: Spice) -> String {
    let wanted = SORTS.iter().find(|sort| sort.letter == letter).filter(|_| rng.u8(..40) > 0);
    let sort = wanted.unwrap_or_else(|| &SORTS[rng.usize(..SORTS.len())]);
    let choices = match depth {
        0 => sort.leaves,
        _ if wanted.is_none() && rng.u8(..4) == 0 => OF_ANY_SORT,
        _ => sort.forms,
    };
    let mut parts = choices[rng.usize(..choices.len())].split(['«', '»']);
    let mut text = parts.next().unwrap_or_default().to_owned();
    while let (Some(hole), Some(after)) =
        (parts.next().and_then(|hole| hole.chars().next()), parts.next())
    {
        let inner = rng.u8(..depth.max(1));
        text.extend([&of_sort(hole, inner, rng, spice), after]);
    }
    match spice {
        Spice::Sensitive if rng.u8(..8) == 0 => format!("sensitive({text})"),
        Spice::Unknown if rng.u8(..10) == 0 => format!("(local.bool ? {text} : null)"),
        _ => text,
    }
}
