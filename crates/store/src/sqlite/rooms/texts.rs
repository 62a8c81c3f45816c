//! The texts of small pending payloads, kept in memory so that receiving one reads no disk.

use crate::sqlite::contents::Extent;

/// The memory for the texts of pending payloads. Those that do not fit are read from disk.
const CACHED_BYTES: u64 = 8 << 20;
/// A text this large takes longer to send than to read from disk.
pub(super) const LARGEST_CACHED: usize = 64 << 10;
/// Roughly what an entry of the cache takes besides its text.
const CACHE_OVERHEAD: u64 = 96;

/// Pending texts by where they begin, which no two share in one run unless one is empty.
pub struct TextCache(quick_cache::sync::Cache<i64, String, TextSize>);

impl Default for TextCache {
    fn default() -> Self {
        let usual_count = (CACHED_BYTES >> 10) as usize;
        Self(quick_cache::sync::Cache::with_weighter(usual_count, CACHED_BYTES, TextSize))
    }
}

impl TextCache {
    pub(super) fn get(&self, extent: Extent) -> Option<String> {
        if extent.length == 0 { Some(String::new()) } else { self.0.get(&extent.at) }
    }

    pub(super) fn insert(&self, at: i64, text: String) {
        self.0.insert(at, text);
    }

    pub(super) fn remove(&self, at: i64) {
        self.0.remove(&at);
    }
}

#[derive(Clone)]
struct TextSize;

impl quick_cache::Weighter<i64, String> for TextSize {
    fn weight(&self, _: &i64, text: &String) -> u64 {
        text.len() as u64 + CACHE_OVERHEAD
    }
}
