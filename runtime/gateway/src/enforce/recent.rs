//! A map of bounded size, which forgets its oldest entries.

use std::collections::{HashMap, VecDeque};

/// What an entry is taken to cost beyond its key and its value.
const OVERHEAD: usize = 96;

pub struct Recent<V> {
    /// Each value, and the bytes that its entry takes.
    entries: HashMap<String, (V, usize)>,
    order: VecDeque<String>,
    bytes: usize,
    max_bytes: usize,
}

impl<V> Recent<V> {
    pub fn new(max_bytes: usize) -> Self {
        Self { entries: HashMap::new(), order: VecDeque::new(), bytes: 0, max_bytes }
    }

    /// `bytes` is the size of what the value owns.
    pub fn insert(&mut self, key: &str, value: V, bytes: usize) {
        let bytes = bytes + 2 * key.len() + OVERHEAD;
        self.bytes += bytes;
        match self.entries.insert(key.to_owned(), (value, bytes)) {
            Some((_, replaced)) => self.bytes -= replaced,
            None => self.order.push_back(key.to_owned()),
        }
        while self.bytes > self.max_bytes
            && let Some((_, forgotten)) =
                self.order.pop_front().and_then(|oldest| self.entries.remove(&oldest))
        {
            self.bytes -= forgotten;
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn get(&self, key: &str) -> Option<&V> {
        self.entries.get(key).map(|(value, _)| value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_forgets_by_size_and_oldest_first() {
        let mut recent = Recent::new(1000);
        for (key, bytes) in [("a", 300), ("b", 300), ("b", 350), ("c", 300)] {
            recent.insert(key, bytes, bytes);
        }
        assert_eq!(["a", "b", "c"].map(|key| recent.get(key)), [None, Some(&350), Some(&300)]);
    }
}
