//! Ordering versions, and ranges of them.

/// The numbers in it, then whether it is a release and not a preview.
pub(crate) fn key(version: &str) -> (Vec<u64>, bool, &str) {
    let version = version.split('+').next().unwrap_or(version);
    let (release, preview) = version.split_once('-').unwrap_or((version, ""));
    let numbers = release.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok());
    let mut numbers: Vec<u64> = numbers.collect();
    while numbers.pop_if(|last| *last == 0).is_some() {}
    (numbers, preview.is_empty(), preview)
}

/// `range` is empty, `*`, or comparisons with commas between them.
pub(crate) fn satisfies(version: &str, range: &str) -> bool {
    range.split(',').map(str::trim).filter(|part| !matches!(*part, "" | "*")).all(|part| {
        let bound = part.trim_start_matches(['<', '>', '=', '!', ' ']);
        let order = key(version).cmp(&key(bound));
        match part[..part.len() - bound.len()].trim() {
            ">=" => order.is_ge(),
            ">" => order.is_gt(),
            "<=" => order.is_le(),
            "<" => order.is_lt(),
            "!=" => order.is_ne(),
            _ => order.is_eq(),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_compare_numbers_and_put_previews_first() {
        for (version, range) in
            [("1.10.0", ">1.9, <2"), ("2.0.0-rc1", "<2.0.0"), ("v1.0.0", "1.0"), ("3", "*")]
        {
            assert!(satisfies(version, range), "{version} {range}");
        }
        assert!(!satisfies("1.2.0", ">=1.0.0,!=1.2.0"));
    }
}
