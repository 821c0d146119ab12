//! The order of versions, as deb-version(7) gives it.

use std::cmp::Ordering;

pub(super) fn compare(left: &str, right: &str) -> Ordering {
    let pairs = parts(left).into_iter().zip(parts(right));
    pairs
        .fold(Ordering::Equal, |order, (left, right)| order.then_with(|| compare_part(left, right)))
}

/// The epoch, the upstream version and the revision.
fn parts(version: &str) -> [&str; 3] {
    let (epoch, rest) = version.split_once(':').unwrap_or(("", version));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, revision]
}

fn compare_part(mut left: &str, mut right: &str) -> Ordering {
    let mut order = Ordering::Equal;
    while order.is_eq() && !(left.is_empty() && right.is_empty()) {
        order = next_run(&mut left).cmp(&next_run(&mut right));
    }
    order
}

/// Takes some text and the number after it, in a form that sorts: a tilde before the end, and
/// letters before other signs.
fn next_run<'a>(text: &mut &'a str) -> (Vec<u32>, usize, &'a str) {
    let (signs, rest) =
        text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
    let (digits, rest) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    *text = rest;
    let weight = |c: char| match c {
        '~' => 0,
        _ if c.is_ascii_alphabetic() => u32::from(c),
        _ => u32::from(c) + 256,
    };
    let digits = digits.trim_start_matches('0');
    (signs.chars().map(weight).chain([1]).collect(), digits.len(), digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_as_in_dpkg() {
        let rising = ["1~~", "1~~a", "1~", "1", "1-1", "1-1+b1", "1a", "1+", "1.2", "1.10", "1:0"];
        for (index, lower) in rising.iter().enumerate() {
            for higher in &rising[index + 1..] {
                assert!(
                    compare(lower, higher).is_lt() && compare(higher, lower).is_gt(),
                    "{lower} {higher}"
                );
            }
        }
        assert!(compare("0:1.01-0", "1.1").is_eq());
    }
}
