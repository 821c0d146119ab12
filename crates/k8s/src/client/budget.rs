//! A bound on the memory that answers take once they are parsed.

use stead_module::Failure;

/// About 30,000 pods.
const LIMIT: usize = 1 << 30;
/// What a value takes beside its text.
const PER_VALUE: usize = 96;
/// Ends an endless run of empty pages.
const PER_ANSWER: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Budget(usize);

impl Budget {
    /// To be called before `json` is parsed.
    pub(super) fn spend_on(&mut self, json: &[u8]) -> Result<(), Failure> {
        let values = memchr::memchr3_iter(b',', b'[', b'{', json).count();
        self.0 += PER_ANSWER + json.len() + values * PER_VALUE;
        if self.0 > LIMIT {
            let problem = format!("the server's answer would take over {} GiB", LIMIT >> 30);
            return Err(Failure::new(problem).hint("ask for less, with a namespace or selectors"));
        }
        Ok(())
    }
}
