//! The SHA-256 and SHA-512 password hashes of crypt(3).

pub(crate) const DIGITS: &[u8; 64] =
    b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const UNSTATED_ROUNDS: u32 = 5000;

#[derive(Clone, Copy)]
pub(crate) enum Scheme {
    Sha256 = 5,
    Sha512 = 6,
}

/// Whether `hash` is a `$5$` or `$6$` hash of `password`.
pub fn verify(password: &str, hash: &str) -> bool {
    let remade = || {
        let (id, rounds, salt) = match hash.split('$').collect::<Vec<_>>()[..] {
            ["", id, salt, _] => (id, UNSTATED_ROUNDS, salt),
            ["", id, rounds, salt, _] => (id, rounds.strip_prefix("rounds=")?.parse().ok()?, salt),
            _ => return None,
        };
        let scheme =
            [Scheme::Sha256, Scheme::Sha512].into_iter().find(|it| id.parse() == Ok(*it as u8))?;
        // The hash comes from elsewhere, and must not keep us busy for an hour.
        (rounds <= 1_000_000).then(|| make(scheme, password, salt, rounds))?
    };
    remade().is_some_and(|remade| remade.rsplit('$').next() == hash.rsplit('$').next())
}

/// `None` if `rounds` is out of range.
pub(crate) fn make(scheme: Scheme, password: &str, salt: &str, rounds: u32) -> Option<String> {
    let (password, params) = (password.as_bytes(), sha_crypt::Params::new(rounds).ok()?);
    let hash = match scheme {
        Scheme::Sha256 => spell(&sha_crypt::sha256_crypt(password, salt.as_bytes(), params), 2),
        Scheme::Sha512 => spell(&sha_crypt::sha512_crypt(password, salt.as_bytes(), params), 1),
    };
    let rounds =
        if rounds == UNSTATED_ROUNDS { String::new() } else { format!("rounds={rounds}$") };
    Some(format!("${}${rounds}{salt}${hash}", scheme as u8))
}

/// crypt(3) writes a byte from each third of the hash at a time, and turns their order by `turn`
/// places for each group.
fn spell(hash: &[u8], turn: usize) -> String {
    let third = hash.len() / 3;
    let mut groups: Vec<Vec<u8>> = (0..third)
        .map(|group| (0..3).map(|at| hash[group + third * ((at + group * turn) % 3)]).collect())
        .collect();
    groups.push(hash[third * 3..].iter().rev().copied().collect());
    let digits = |bytes: &Vec<u8>| {
        let bits = bytes.iter().fold(0, |bits, byte| bits << 8 | u32::from(*byte));
        (0..=bytes.len()).map(move |at| digit(bits >> (6 * at)))
    };
    groups.iter().flat_map(digits).collect()
}

pub(crate) fn digit(bits: u32) -> char {
    DIGITS[bits as usize % 64].into()
}
