//! Finds the identifiers in a run of groups, such as a card among other numbers.

use std::ops::Range;

use crate::Pattern;

#[derive(Debug, Clone)]
pub(super) struct Pieces {
    start: Pattern,
    whole: Pattern,
    most_words: usize,
}

impl Pieces {
    pub(super) fn new(start: Pattern, most_words: usize) -> Self {
        Self { whole: format!("{}$", start.source()).into(), start, most_words }
    }

    /// What to mask. If two pieces overlap, any of the run could be part of an identifier.
    pub(super) fn find(&self, run: &[u8], accepts: impl Fn(&[u8]) -> bool) -> Vec<Range<usize>> {
        let is_word = |at: usize| run.get(at).is_some_and(u8::is_ascii_alphanumeric);
        let mut found: Vec<Range<usize>> = Vec::new();
        for start in (0..run.len()).filter(|&at| is_word(at) && !is_word(at.wrapping_sub(1))) {
            if !self.start.is_match(&run[start..]) {
                continue;
            }
            let ends = (start + 1..=run.len()).filter(|&at| is_word(at - 1) && !is_word(at));
            for piece in ends.take(self.most_words).map(|end| start..end) {
                if accepts(&run[piece.clone()]) && self.whole.is_match(&run[piece.clone()]) {
                    if found.last().is_some_and(|last| last.end > start) {
                        return std::iter::once(0..run.len()).collect();
                    }
                    found.push(piece);
                }
            }
        }
        found
    }
}
