//! Protects the values that were masked in a file, where a pattern alone cannot.
//!
//! A caller who was shown a file with tokens in it does not know what they stand for. So the caller may not
//! overwrite that file, nor edit a masked value or its label. And a value that was masked in a file stays
//! masked in it, even when a later result shows it without its label.

mod file;
mod shown;
mod usage;
mod values;

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use aho_corasick::AhoCorasick;
use anyhow::{Result, anyhow};
use gatewright_eval::json::Json;
use gatewright_mcp::message::{Denial, reread};
use gatewright_mcp::text;

use crate::locked;
use file::File;
use shown::{Effect, Mask, Shown};
pub use usage::Usage;
use usage::{Operation, Path};
use values::{Values, longest_matcher};

/// For all callers together.
const MAX_BYTES: usize = 16 << 20;
/// These bound the work for one call.
const MAX_EDITS: usize = 256;
const MAX_FILES_IN_ONE_TEXT: usize = 16;

const NO_OVERWRITING: &str = "This file holds values that were masked when you read it, and writing the whole \
    file would destroy them. Edit only the lines that you need to change, or ask the user to make the change.";
const NO_EDITING: &str = "This file holds masked values. An edit must not touch one or the name in front of it, \
    and its old text must be copied exactly from the file as you last read it. Read the file again and edit \
    other text, or ask the user to make the change.";
const NO_BARE_LABEL: &str = "The old text ends in a name whose value would be masked, so the edit could alter a \
    value that you cannot see. Read the file, and end the old text after the line break.";

pub struct MaskedFiles {
    tokens: AhoCorasick,
    /// The one that was used last comes last.
    files: Arc<Mutex<VecDeque<File>>>,
}

/// A call that names files, and its result.
pub struct Access<'e> {
    pub caller: Option<&'e str>,
    pub usage: &'e Usage,
    pub original: Json<'e>,
    pub has_failed: bool,
}

/// The part of a result's text that is about one file.
struct Section {
    path: Path,
    range: Range<usize>,
}

impl MaskedFiles {
    /// `tokens` are all that the policies can put in a value's place.
    pub fn new(tokens: BTreeSet<&str>) -> Result<Self> {
        let tokens = longest_matcher(tokens.iter().filter(|token| !token.is_empty()));
        Ok(Self { tokens: tokens.map_err(|Denial(cause)| anyhow!(cause))?, files: Arc::default() })
    }

    /// Shares what `earlier` has learnt, and will learn.
    pub fn continuing(self, earlier: &Self) -> Self {
        Self { files: earlier.files.clone(), ..self }
    }

    /// Refuses a call that would destroy a masked value, or uncover it. `redact` gives a text as the
    /// caller would see it, if that differs.
    pub fn admit(
        &self,
        caller: Option<&str>,
        usage: &Usage,
        redact: impl Fn(&str) -> Option<String>,
    ) -> Result<(), Denial> {
        let (paths, files) = (usage.resolved_paths(), locked(&self.files));
        let mut named =
            files.iter().filter(|file| paths.iter().any(|path| file.may_be(caller, path))).peekable();
        let (is_safe, reason) = match &usage.operation {
            Operation::Overwrite(content) => (named.all(|file| file.is_kept_by(content)), NO_OVERWRITING),
            Operation::Edit { edits, .. } if named.peek().is_some() => {
                let mut texts: Vec<_> = named.flat_map(File::texts).cloned().collect();
                drop(files);
                // An old text that was never shown gets the same answer as one that guesses at a value.
                let is_safe = |(old, new): &(String, String)| {
                    let effects: Vec<_> = texts.iter_mut().map(|text| text.replace(old, new)).collect();
                    effects.contains(&Effect::Harmless) && !effects.contains(&Effect::Harmful)
                };
                (edits.len() <= MAX_EDITS && edits.iter().all(is_safe), NO_EDITING)
            }
            Operation::Edit { edits, .. } => {
                drop(files);
                (!edits.iter().any(|(old, new)| changes_a_bare_label(old, new, &redact)), NO_BARE_LABEL)
            }
            Operation::ReadWhole | Operation::Move { .. } | Operation::Other => return Ok(()),
        };
        if is_safe { Ok(()) } else { Err(Denial(reason.into())) }
    }

    /// Learns from a result, and gives it with the values masked that its files are known to hold.
    pub fn release(&self, access: &Access, released: String) -> Result<String, Denial> {
        let Access { caller, usage, has_failed, .. } = *access;
        let (paths, mut files) = (usage.resolved_paths(), locked(&self.files));
        if let (Operation::Move { destination, keeps_source }, false) = (&usage.operation, has_failed) {
            relocate(&mut files, caller, &paths[0], destination, *keeps_source);
        }
        let is_named = |file: &File| paths.iter().any(|path| file.may_be(caller, path));
        if released == access.original.raw() && !files.iter().any(is_named) {
            return Ok(released);
        }
        let original = text::of_blocks(access.original).join("\n");
        let text_of = |result: &str| Ok::<_, Denial>(text::of_blocks(reread(result)?.root()).join("\n"));
        let (sections, redacted) = (sections(usage, &original)?, text_of(&released)?);
        let masks = self.masks(usage, &original, &redacted);
        for Section { path, range } in sections.iter().filter(|_| !has_failed) {
            let own = within(&masks, range);
            if own.is_empty() {
                continue;
            }
            let public = unmasked(&original, range, own, usage);
            let values =
                Values::new(own.iter().map(|(place, token)| (&original[place.clone()], *token)), &public)?;
            let known = files.iter().position(|file| file.caller.as_deref() == caller && file.path == *path);
            let mut file = known
                .and_then(|index| files.remove(index))
                .unwrap_or_else(|| File::new(caller, path.clone()));
            file.values.add(values);
            file.measure();
            files.push_back(file);
        }
        let known = files.iter().filter(|file| is_named(file)).map(|file| &file.values);
        let released = Values::mask(known, &released)?.unwrap_or(released);
        let redacted = text_of(&released)?;
        let masks = self.masks(usage, &original, &redacted);
        for Section { path, range } in &sections {
            let places = within(&masks, range)
                .iter()
                .map(|(place, _)| place.start - range.start..place.end - range.start);
            record(&mut files, access, path, &Shown::new(&original[range.clone()], places));
            trim(&mut files);
        }
        Ok(released)
    }

    /// The masks in a result, apart from those in the path that the call itself gave.
    fn masks<'t>(&self, usage: &Usage, original: &str, released: &'t str) -> Vec<Mask<'t>> {
        let mut masks = shown::masks(original, released, &self.tokens);
        if let [path] = &usage.paths[..] {
            masks.retain(|(place, _)| !path.contains(&original[place.clone()]));
        }
        masks
    }
}

/// Whether an edit replaces text that ends where a masked value would begin, as `password=` does.
fn changes_a_bare_label(old: &str, new: &str, redact: impl Fn(&str) -> Option<String>) -> bool {
    const ANY_VALUE: &str = "Zq8xk2Lm9@h";
    let [old, new] = [old, new].map(|text| text.rsplit('\n').next().unwrap_or(text));
    old != new && redact(&format!("{old}{ANY_VALUE}")).is_some_and(|shown| shown.starts_with(old))
}

/// Of several files, each has the text from its path and a colon to the next such heading.
/// If there are no headings, each may have all of it.
fn sections(usage: &Usage, text: &str) -> Result<Vec<Section>, Denial> {
    let (paths, mut seen) = (usage.resolved_paths(), BTreeSet::new());
    let headings =
        longest_matcher(usage.paths.iter().filter(|_| paths.len() > 1).map(|path| format!("{path}:")))?;
    let starts_line = |start: usize| start == 0 || text[..start].ends_with('\n');
    let headings: Vec<_> = headings
        .find_iter(text)
        .filter(|found| starts_line(found.start()) && seen.insert(found.pattern()))
        .collect();
    if headings.is_empty() {
        let whole = |path| Section { path, range: 0..text.len() };
        return Ok(paths.into_iter().take(MAX_FILES_IN_ONE_TEXT).map(whole).collect());
    }
    let ends = headings.iter().skip(1).map(|next| next.start()).chain([text.len()]);
    let section = |(heading, end): (&aho_corasick::Match, usize)| Section {
        path: paths[heading.pattern()].clone(),
        range: heading.end()..end,
    };
    Ok(headings.iter().zip(ends).map(section).collect())
}

fn within<'m, 't>(masks: &'m [Mask<'t>], range: &Range<usize>) -> &'m [Mask<'t>] {
    let masks = &masks[masks.partition_point(|(place, _)| place.start < range.start)..];
    &masks[..masks.partition_point(|(place, _)| place.end <= range.end)]
}

/// The text of a section that the caller was meant to see. In an edit's result none counts as that, since
/// it shows the old text beside the new, and there a second sighting of a value is itself the leak.
fn unmasked(original: &str, range: &Range<usize>, masks: &[Mask], usage: &Usage) -> String {
    if matches!(usage.operation, Operation::Edit { .. }) {
        return String::new();
    }
    let starts = [range.start].into_iter().chain(masks.iter().map(|(place, _)| place.end));
    let ends = masks.iter().map(|(place, _)| place.start).chain([range.end]);
    starts.zip(ends).flat_map(|(start, end)| [&original[start..end], "\n"]).collect()
}

/// Follows the files that a call has moved or copied.
fn relocate(
    files: &mut VecDeque<File>,
    caller: Option<&str>,
    source: &Path,
    destination: &Path,
    keeps_source: bool,
) {
    let own = files.iter().filter(|file| file.caller.as_deref() == caller);
    let moved: Vec<_> =
        own.filter_map(|file| Some((file.path.moved(source, destination)?, file.clone()))).collect();
    files.retain(|file| keeps_source || file.caller.as_deref() != caller || file.path != *source);
    for (path, mut file) in moved {
        file.path = path;
        file.measure();
        files.push_back(file);
    }
    trim(files);
}

/// Brings the files that `path` may name up to date with a call, and with the text that it has `shown`.
fn record(files: &mut VecDeque<File>, access: &Access, path: &Path, shown: &Shown) {
    let Access { caller, usage, has_failed, .. } = *access;
    let (named, others): (VecDeque<_>, _) =
        std::mem::take(files).into_iter().partition(|file| file.may_be(caller, path));
    *files = others;
    let is_clean = shown.values().next().is_none();
    for mut file in named {
        let is_whole = matches!(usage.operation, Operation::ReadWhole) && file.path == *path;
        // The file is gone, or holds nothing to mask any more.
        if is_whole && file.is_read_again_by(usage) && (is_clean || has_failed) {
            continue;
        }
        if !has_failed {
            file.record(usage, shown.clone(), is_whole && !is_clean);
        }
        files.push_back(file);
    }
}

/// Forgets the texts of the files that were used longest ago, and if that is not enough, those files.
fn trim(files: &mut VecDeque<File>) {
    let mut bytes: usize = files.iter().map(|file| file.bytes).sum();
    for file in files.iter_mut() {
        if bytes <= MAX_BYTES {
            return;
        }
        bytes -= file.bytes;
        file.forget_texts();
        if file.bytes > MAX_BYTES / 4 {
            file.values = Values::default();
            file.measure();
        }
        bytes += file.bytes;
    }
    while bytes > MAX_BYTES {
        bytes -= files.pop_front().map_or(bytes, |file| file.bytes);
    }
}
