//! The password hashes of crypt(3).

use md5::{Digest, Md5};

use crate::{Error, Random};

const DIGITS: &str = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const UNSTATED_ROUNDS: u32 = 5000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    Md5 = 1,
    Bcrypt = 2,
    Sha256 = 5,
    Sha512 = 6,
}

impl Scheme {
    /// By any of Ansible's names for it.
    pub fn named(name: &str) -> Result<Self, Error> {
        match name.strip_suffix("_crypt").unwrap_or(name) {
            "md5" => Ok(Self::Md5),
            "bcrypt" | "blowfish" => Ok(Self::Bcrypt),
            "sha256" => Ok(Self::Sha256),
            "sha512" => Ok(Self::Sha512),
            _ => Err(Error::new(format!(
                "the hash `{name}` is not supported; sha512, sha256, bcrypt and md5 are"
            ))),
        }
    }

    fn salt_size(self) -> usize {
        match self {
            Self::Md5 => 8,
            Self::Bcrypt => 22,
            Self::Sha256 | Self::Sha512 => 16,
        }
    }

    pub fn random_salt(self) -> Result<String, Error> {
        Random::new(None)?.text(DIGITS, self.salt_size())
    }
}

/// How to hash a password. What is left out is as in Ansible.
pub struct Recipe {
    pub scheme: Scheme,
    pub salt: Option<String>,
    /// Of a salt that is made up.
    pub salt_size: Option<usize>,
    pub rounds: Option<u32>,
    /// The variant of bcrypt.
    pub ident: Option<String>,
}

impl Recipe {
    pub fn new(scheme: Scheme) -> Self {
        Self { scheme, salt: None, salt_size: None, rounds: None, ident: None }
    }

    /// As in ansible-core, the salt in the hash is derived from the one given, as libxcrypt's
    /// `crypt_gensalt` derives it from random bytes.
    pub fn hash(&self, password: &str) -> Result<String, Error> {
        let (scheme, most) = (self.scheme, self.scheme.salt_size());
        let size = self.salt.as_ref().map(String::len).or(self.salt_size).unwrap_or(most);
        let fewest = if scheme == Scheme::Bcrypt { most } else { 3 };
        if !(fewest..=most).contains(&size)
            || self.salt.iter().flat_map(|it| it.chars()).any(|c| !DIGITS.contains(c))
        {
            return Err(Error::new(format!(
                "this hash's salt is {fewest} to {most} letters, digits, dots and slashes"
            )));
        }
        let mut seed = self.salt.clone().unwrap_or_default().into_bytes();
        if self.salt.is_none() {
            seed.resize(size, 0);
            getrandom::fill(&mut seed)
                .map_err(|error| Error::new(format!("no random numbers: {error}")))?;
        }
        let triples = seed[..seed.len() - 1].as_chunks::<3>().0.iter();
        let salt: String = triples
            .flat_map(|[low, middle, high]| digits(&[*high, *middle, *low]))
            .take(most)
            .collect();
        let rounds = |usual: u32| self.rounds.filter(|rounds| *rounds > 0).unwrap_or(usual);
        let hash = match scheme {
            Scheme::Md5 => (rounds(0) == 0).then(|| md5_crypt(password.as_bytes(), &salt)),
            Scheme::Bcrypt => {
                bcrypt(password, &seed, rounds(12), self.ident.as_deref().unwrap_or("2b"))
            }
            Scheme::Sha256 => sha_crypt(scheme, password, &salt, rounds(535_000).max(1000)),
            Scheme::Sha512 => sha_crypt(scheme, password, &salt, rounds(656_000).max(1000)),
        };
        hash.ok_or_else(|| Error::new("this hash does not take such `rounds` or `ident`"))
    }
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
        (rounds <= 1_000_000).then(|| sha_crypt(scheme, password, salt, rounds))?
    };
    remade().is_some_and(|remade| remade.rsplit('$').next() == hash.rsplit('$').next())
}

fn bcrypt(password: &str, seed: &[u8], cost: u32, ident: &str) -> Option<String> {
    let version = match ident {
        "2a" => bcrypt::Version::TwoA,
        "2b" => bcrypt::Version::TwoB,
        "2y" => bcrypt::Version::TwoY,
        _ => return None,
    };
    Some(
        bcrypt::hash_with_salt(password, cost, *seed.first_chunk()?)
            .ok()?
            .format_for_version(version),
    )
}

/// `None` if `rounds` is out of range.
fn sha_crypt(scheme: Scheme, password: &str, salt: &str, rounds: u32) -> Option<String> {
    let (password, params) = (password.as_bytes(), sha_crypt::Params::new(rounds).ok()?);
    let hash = match scheme {
        Scheme::Sha256 => spell(&sha_crypt::sha256_crypt(password, salt.as_bytes(), params), 2),
        _ => spell(&sha_crypt::sha512_crypt(password, salt.as_bytes(), params), 1),
    };
    let rounds =
        if rounds == UNSTATED_ROUNDS { String::new() } else { format!("rounds={rounds}$") };
    Some(format!("${}${rounds}{salt}${hash}", scheme as u8))
}

/// Weak, but installers and `htpasswd` files still ask for it.
fn md5_crypt(password: &[u8], salt: &str) -> String {
    let digest = |parts: &[&[u8]]| Md5::digest(parts.concat()).to_vec();
    let filler: Vec<u8> = digest(&[password, salt.as_bytes(), password])
        .into_iter()
        .cycle()
        .take(password.len())
        .collect();
    let length_bits = std::iter::successors(Some(password.len()), |bits| Some(bits >> 1))
        .take_while(|bits| *bits > 0);
    let length_bits: Vec<u8> =
        length_bits.map(|bits| if bits & 1 == 1 { 0 } else { password[0] }).collect();
    let hash = (0..1000).fold(
        digest(&[password, b"$1$", salt.as_bytes(), &filler, &length_bits]),
        |hash, round| {
            let (first, last) =
                if round % 2 == 1 { (password, &hash[..]) } else { (&hash[..], password) };
            digest(&[
                first,
                if round % 3 == 0 { &[] } else { salt.as_bytes() },
                if round % 7 == 0 { &[] } else { password },
                last,
            ])
        },
    );
    let order = [0, 6, 12, 1, 7, 13, 2, 8, 14, 3, 9, 15, 4, 10, 5, 11].map(|at| hash[at]);
    format!("$1${salt}${}", order.chunks(3).flat_map(digits).collect::<String>())
}

/// crypt(3) writes a byte from each third of the hash at a time, and turns their order by `turn`
/// places for each group.
fn spell(hash: &[u8], turn: usize) -> String {
    let third = hash.len() / 3;
    let mut groups: Vec<Vec<u8>> = (0..third)
        .map(|group| (0..3).map(|at| hash[group + third * ((at + group * turn) % 3)]).collect())
        .collect();
    groups.push(hash[third * 3..].iter().rev().copied().collect());
    groups.iter().flat_map(|group| digits(group)).collect()
}

/// Up to three bytes, six bits at a time from the lowest.
fn digits(bytes: &[u8]) -> impl Iterator<Item = char> + use<> {
    let bits = bytes.iter().fold(0, |bits, byte| bits << 8 | usize::from(*byte));
    (0..=bytes.len()).map(move |at| DIGITS.as_bytes()[(bits >> (6 * at)) % 64].into())
}
