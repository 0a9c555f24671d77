//! Writes a text with its masks in place. All other bytes stay as they were.

use std::ops::Range;

use super::scan::Subject;
use super::view::View;
use super::{Mend, mend};
use crate::json;

/// A part of the view that is replaced by the text with index `replacement`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Span {
    start: u32,
    end: u32,
    pub replacement: u32,
}

impl Span {
    pub(super) fn new(range: Range<usize>, replacement: usize) -> Self {
        Self { start: range.start as u32, end: range.end as u32, replacement: replacement as u32 }
    }

    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

pub(super) struct Splice<'s> {
    /// The subject's view, with its masks.
    pub view: &'s mut View,
    pub subject: Subject<'s>,
    pub mend: Mend,
    /// Whether to free the view as soon as it can be done without.
    pub is_large: bool,
}

impl Splice<'_> {
    /// Appends the masked text to `out` and returns true, if there is a change.
    pub(super) fn write<'r>(
        self,
        mut spans: Vec<Span>,
        replacement: impl Fn(u32) -> &'r str,
        out: &mut String,
    ) -> bool {
        let Self { view, subject, mend, is_large } = self;
        let needs_mending = mend::is_needed(mend, view.bytes(), &spans);
        if is_large && !needs_mending {
            view.drop_bytes();
        }
        spans.sort_by_key(|span| span.start);
        if !needs_mending {
            let indices: Vec<_> = spans.iter().map(|span| span.replacement).collect();
            let mut offsets: Vec<_> = spans.into_iter().map(|span| [span.start, span.end]).collect();
            return splice(
                view,
                subject,
                offsets.as_flattened_mut(),
                indices.iter().map(|&index| replacement(index)),
                out,
            );
        }
        view.read(subject.source.as_bytes(), subject.is_escaped);
        let depth = usize::from(subject.is_escaped);
        let (mut offsets, edits) =
            mend::edits(mend, view.bytes(), &spans, depth, |span| replacement(span.replacement));
        drop(spans);
        if is_large {
            view.drop_bytes();
        }
        // Mending can put back what a mask took.
        let start = out.len();
        let changed =
            splice(view, subject, &mut offsets, edits.iter(), out) && out[start..] != *subject.source;
        out.truncate(if changed { out.len() } else { start });
        changed
    }
}

/// Appends the text with its `edits`, unless they change nothing. `offsets` has their ends in the view, in order.
fn splice<'e>(
    view: &View,
    subject: Subject,
    offsets: &mut [u32],
    edits: impl Iterator<Item = &'e str> + Clone,
    out: &mut String,
) -> bool {
    let (source, before) = (subject.source, out.len());
    out.reserve(source.len() + edits.clone().map(str::len).sum::<usize>() + 128);
    view.to_source_offsets(offsets);
    let (mut copied, mut changed) = (0, false);
    for (&[start, end], replacement) in offsets.as_chunks().0.iter().zip(edits) {
        changed = changed || differs(&source[start as usize..end as usize], replacement, subject.is_escaped);
        out.push_str(&source[copied..start as usize]);
        out.push_str(replacement);
        copied = end as usize;
    }
    if changed {
        out.push_str(&source[copied..])
    } else {
        out.truncate(before)
    }
    changed
}

fn differs(a: &str, b: &str, is_escaped: bool) -> bool {
    a != b
        && (!is_escaped
            || !(a.contains('\\') || b.contains('\\'))
            || json::string::unescape(a) != json::string::unescape(b))
}
