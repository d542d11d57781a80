//! The two readings of the format, which decide both how a file parses and how results compare.

use serde::{Deserialize, Serialize};

/// Which reading of the format applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// The format as it is meant, with Cruller's additions.
    #[default]
    Cruller,
    /// What Piglit's runner does, mistakes included.
    Piglit,
}

impl Dialect {
    /// Whether `word` is `keyword`, which Piglit takes in no other case.
    pub(crate) fn is_word(self, word: &str, keyword: &str) -> bool {
        word == keyword || self == Dialect::Cruller && word.eq_ignore_ascii_case(keyword)
    }

    /// Whether `word` is `keyword`, which Piglit also takes all in upper or all in lower case.
    pub(crate) fn is_word_in_either_case(self, word: &str, keyword: &str) -> bool {
        let has = |case: fn(char) -> bool| word.contains(case);
        let is_mixed = || has(char::is_uppercase) && has(char::is_lowercase);
        self.is_word(word, keyword) || word.eq_ignore_ascii_case(keyword) && !is_mixed()
    }
}
