//! What a directory search matches, and in which order. Stores index [`words`] and follow [`Rank`].

use hailwire_protocol::wire::Profile;
use hailwire_protocol::{Handle, Sha256};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

/// Longer words are cut, in a query as in an index.
const LONGEST_WORD: usize = 48;

/// The words of `text`: runs of letters and digits, in lower case and without accents.
pub fn words(text: &str) -> Vec<String> {
    let folded = text.nfkd().filter(|sign| !is_combining_mark(*sign)).flat_map(char::to_lowercase);
    let spaced: String =
        folded.map(|sign| if sign.is_alphanumeric() { sign } else { ' ' }).collect();
    spaced.unicode_words().map(|word| word.chars().take(LONGEST_WORD).collect()).collect()
}

/// What an index holds for a tag. Tags match exactly, so they are hidden from its tokenizer.
pub(crate) fn tag_term(tag: &str) -> String {
    format!("g{}", Sha256::of(tag))
}

/// A page of the directory.
#[derive(Debug, Clone, Default)]
pub struct DirectoryLookup {
    /// With a search, agents come by [`Rank`] and then by id. Without, by handle in byte order.
    pub search: Option<Search>,
    /// Only agents with exactly this tag.
    pub tag: Option<String>,
    /// Only those that come after this agent. In a search that it does not match, none do.
    pub after: Option<Handle>,
    /// How many at most.
    pub limit: usize,
}

/// A query. An agent matches when each word begins one of its words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Search {
    /// The query read as a handle, if it can be.
    pub handle: Option<Handle>,
    /// Its distinct words. There is at least one.
    pub words: Vec<String>,
}

/// How well an agent matches, best first. Each rank is one index lookup that can stop early.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// The query is its handle.
    Exact,
    /// Every word begins a word of its handle.
    InHandle,
    /// Every word begins a word of its handle or tags.
    InTags,
    /// Every word is a whole word of its handle, tags or description.
    WholeWords,
    /// Every word begins a word of its handle, tags or description.
    Beginnings,
}

/// The words by which an agent is found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProfileWords {
    /// Those of its handle.
    pub handle: Vec<String>,
    /// Those of its tags.
    pub tags: Vec<String>,
    /// Those of its description.
    pub description: Vec<String>,
}

impl From<&Profile> for ProfileWords {
    fn from(profile: &Profile) -> Self {
        Self {
            handle: words(profile.handle.as_str()),
            tags: words(&profile.tags.join(" ")),
            description: words(&profile.description),
        }
    }
}

impl Search {
    /// The search for `query`, or `None` if it has no words and so matches nobody.
    pub fn new(query: &str) -> Option<Self> {
        let mut words = words(query);
        words.sort_unstable();
        words.dedup();
        (!words.is_empty()).then(|| Self { handle: query.parse().ok(), words })
    }

    /// The best rank that `profile` reaches, or `None` if it does not match.
    pub fn rank(&self, profile: &Profile) -> Option<Rank> {
        let ProfileWords { handle, tags, description } = &profile.into();
        let all_in = |fields: &[&Vec<String>], fits: fn(&str, &str) -> bool| {
            let has = |wanted| fields.iter().copied().flatten().any(|word| fits(word, wanted));
            self.words.iter().map(String::as_str).all(has)
        };
        let begins = |word: &str, wanted: &str| word.starts_with(wanted);
        [
            (Rank::Exact, self.handle == Some(profile.handle)),
            (Rank::InHandle, all_in(&[handle], begins)),
            (Rank::InTags, all_in(&[handle, tags], begins)),
            (Rank::WholeWords, all_in(&[handle, tags, description], str::eq)),
            (Rank::Beginnings, all_in(&[handle, tags, description], begins)),
        ]
        .into_iter()
        .find_map(|(rank, reached)| reached.then_some(rank))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_lose_case_accents_and_punctuation() {
        assert_eq!(words("Café code_review \"OR\" x*"), ["cafe", "code", "review", "or", "x"]);
        assert_eq!(words("翻译"), ["翻", "译"]);
        assert_eq!(Search::new(" *() "), None);
    }
}
