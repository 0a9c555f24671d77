//! Applies an edit to every copy of a response's data, and withholds the copies that it cannot reach.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::block::Block;
use super::{Data, OWN_KEYS, Place, Response, STRUCTURED, Starts};
use crate::edit::{Outcome, Target, rewrite_items, rewrite_members, with_strings};
use crate::json::{self, Json, Kind};
use crate::value::Step;
use crate::{redact, text};

/// What stands in place of a text that is withheld.
pub const WITHHELD: &str = "A policy withheld this part of the response, because it could not edit it.";

type Edit<'e, 'a> = &'e dyn Fn(Target<'a>) -> Outcome;
type Words = HashSet<String>;

/// The lower-case words of JSON text, however often it was serialised. In scripts without spaces, each character is one.
/// An address or a number with dashes is a word too, since each of its parts may stay elsewhere in the data.
fn words(json: &str) -> Words {
    let decoded = redact::decoded_text(json);
    let lowered = text::lower(&decoded);
    let is_letter = |c: char| matches!(c, '0'..='9' | 'a'..='z' | '\u{c0}'..='\u{1fff}');
    let joiners = ['-', '.', '@'];
    let joined =
        lowered.split(|c| !is_letter(c) && !joiners.contains(&c)).map(|run| run.trim_matches(joiners));
    let spaced = lowered.split(|c| !is_letter(c)).chain(joined).filter(|word| !word.is_empty());
    spaced.chain(lowered.matches(|c| matches!(c, '\u{3040}'..='\u{d7ff}'))).map(str::to_owned).collect()
}

/// Whether `value` has one of the `lost` words. Prose may write 120000 as 120,000.
fn repeats(value: Json, lost: &Words) -> bool {
    let spellings = |text: String| format!("{text} {}", text.replace(',', ""));
    !lost.is_empty() && !words(&spellings(value.canonical())).is_disjoint(lost)
}

/// `edited` as JSON text, or as a string that holds it if `original` is a string.
fn in_form_of(original: Json, edited: &str) -> String {
    if original.kind() == Kind::String { json::quote(edited) } else { edited.to_owned() }
}

/// `value` with `new`, which is JSON text, at `path`.
fn replaced_at(value: Json, path: &[&str], new: &str) -> Outcome {
    let Some((wanted, rest)) = path.split_first() else { return Outcome::Replaced(new.to_owned()) };
    rewrite_members(value, None, |key, child| {
        child.filter(|_| key == *wanted).map_or(Outcome::Unchanged, |child| replaced_at(child, rest, new))
    })
}

/// A copy of the data, and what the edit made of it if it changed.
struct Edited<'a> {
    data: Data<'a>,
    after: Option<Json<'a>>,
}

impl Edited<'_> {
    fn is_structured(&self) -> bool {
        self.data.place == Place::Structured
    }

    /// The changed copy in its wrapper, as canonical JSON.
    fn rewrapped(&self) -> Option<String> {
        let after = self.after?.canonical();
        let Some((key, value)) = &self.data.wrapper else { return Some(after) };
        json::Document::canonical_edit(&format!("{{{}:{}}}", json::quote(key), in_form_of(*value, &after)))
    }
}

/// The words that the edit took out of `structuredContent`, or out of the blocks.
fn lost_words(copies: &[Edited], is_structured: bool) -> Words {
    let side = || copies.iter().filter(|copy| copy.is_structured() == is_structured);
    if side().all(|copy| copy.after.is_none()) {
        return Words::new();
    }
    let kept: Words =
        side().flat_map(|copy| words(&copy.after.unwrap_or(copy.data.json).canonical())).collect();
    side().flat_map(|copy| words(&copy.data.json.canonical())).filter(|word| !kept.contains(word)).collect()
}

/// Whether `content` has, at some depth, the data of a changed copy as it was before.
fn holds_unedited_copy(content: Json, copies: &[Edited]) -> bool {
    let whole = content.canonical();
    let before = copies.iter().filter(|copy| copy.after.is_some()).map(|copy| copy.data.json.canonical());
    before.filter(|data| !matches!(&**data, "{}" | "[]")).any(|data| whole.contains(&data))
}

impl<'a> Target<'a> {
    /// Edits each copy of the payload's data. `path` is the one that `edit` follows.
    pub fn each_result<S: AsRef<str>>(self, path: &[Step<S>], edit: Edit<'_, 'a>) -> Outcome {
        let Some(payload) = self.value else { return Outcome::Unchanged };
        let (response, starts) = (Response::new(payload, self.arena), Starts::of([path]));
        // An earlier rule dropped the only JSON, and left its rendering.
        let had_structured = self.original.and_then(|payload| payload.get(STRUCTURED)?.present()).is_some();
        if had_structured && response.structured.is_none() && response.is_unreadable(&[path]) {
            return Outcome::Refused;
        }
        match response.edited(&starts, edit) {
            Some(copies) => response.rebuilt(&copies, &starts),
            None => Outcome::Refused,
        }
    }
}

impl<'a> Response<'a> {
    /// Each copy with its edit, or nothing if one cannot be edited.
    fn edited<S: AsRef<str>>(&self, starts: &Starts<S>, edit: Edit<'_, 'a>) -> Option<Vec<Edited<'a>>> {
        let edit_records = |json: Json<'a>, is_wanted: &dyn Fn(Json) -> bool| {
            let edit = |record: Json<'a>| {
                if record.kind() != Kind::Null && is_wanted(record) {
                    edit(Target::root(record, self.arena))
                } else {
                    Outcome::Unchanged
                }
            };
            if starts.apply_to_members(json) { rewrite_items(json, edit) } else { edit(json) }
        };
        let edit_serialised = |(text, json)| match edit_records(json, &|record| starts.fit(record)) {
            Outcome::Unchanged => None,
            Outcome::Replaced(new) => Some((text, json::Document::canonical_edit(&new)?)),
            Outcome::Removed | Outcome::Refused => Some((text, WITHHELD.to_owned())),
        };
        let after = |before: Option<Json<'a>>, outcome| match outcome {
            Outcome::Unchanged => Some(before),
            Outcome::Replaced(text) => Json::edited(&text, self.arena).map(Some),
            Outcome::Removed | Outcome::Refused => None,
        };
        let edit_copy = |data: Data<'a>| {
            let mut edited = after(None, edit_records(data.json, &|_| true))?;
            let texts: HashMap<_, _> =
                self.serialised_in(data.json).into_iter().filter_map(edit_serialised).collect();
            if !texts.is_empty() {
                edited = after(
                    edited,
                    with_strings(edited.unwrap_or(data.json), &|text| texts.get(text).cloned()),
                )?;
            }
            Some(Edited { data, after: edited })
        };
        self.data(starts).into_iter().map(edit_copy).collect()
    }

    /// The payload with the edited copies, and without what may repeat what they lost.
    fn rebuilt<S: AsRef<str>>(&self, copies: &[Edited<'a>], starts: &Starts<S>) -> Outcome {
        let text_changed = copies.iter().any(|copy| !copy.is_structured() && copy.after.is_some());
        let [from_text, from_structured] =
            [false, true].map(|side| LazyCell::new(move || lost_words(copies, side)));
        // A copy that only gained a key leaves no other stale.
        let structured_changed = copies.iter().filter(|copy| copy.is_structured()).any(|copy| {
            let length = |json: Json| json.canonical().chars().count();
            copy.after
                .is_some_and(|after| length(after) <= length(copy.data.json) || !from_structured.is_empty())
        });
        let lost = LazyCell::new(|| &*from_text | &*from_structured);
        let repeats_loss = |value: Json| repeats(value, &lost);
        let is_suspect = |value: Json| repeats_loss(value) || starts.are_named_in(value);

        let mut new_content = HashMap::new();
        let (mut gathered, mut substitute, mut structured) = (HashSet::new(), None, None);
        for copy in copies.iter().filter(|copy| copy.after.is_some()) {
            match &copy.data.place {
                Place::Block(index) => new_content.extend(copy.rewrapped().map(|text| (*index, text))),
                Place::Members(indices) => {
                    (gathered, substitute) = (indices.iter().collect(), copy.rewrapped())
                }
                Place::Structured => {
                    structured = copy.rewrapped();
                    if structured_changed && !text_changed {
                        substitute = copy.after.map(Json::canonical);
                    }
                }
            }
        }
        let is_withheld = |index: usize, block: &Block| match block.document {
            _ if new_content.contains_key(&index) || block.is_media() => false,
            _ if gathered.contains(&index) || block.holds_unreadable_data() => true,
            // The text is a rendering of `structuredContent` that the edit did not reach.
            _ if structured_changed && (!text_changed || block.document.is_none()) => true,
            _ if text_changed && block.blob().is_some() => true,
            // An error's message may say what its data does not.
            None if self.is_error() => true,
            Some(json) if self.is_error() && starts.are_named_in(json) => true,
            _ => !block.is_json() && block.wording().any(repeats_loss),
        };
        let mut note = Some(substitute.unwrap_or_else(|| WITHHELD.to_owned()));
        let mut blocks = self.blocks.iter().enumerate().map(|(index, block)| {
            let new = if is_withheld(index, block) {
                let Some(note) = note.take_if(|_| block.can_hold_note() && block.blob().is_none()) else {
                    return Outcome::Removed;
                };
                Some(json::quote(&note))
            } else {
                new_content.get(&index).zip(block.content).map(|(text, content)| in_form_of(content, text))
            };
            self.rewritten(block, new, &is_suspect)
        });
        rewrite_members(self.payload, None, |key, value| match (key, value.and_then(Json::present)) {
            (_, None) => Outcome::Unchanged,
            ("text", Some(list)) if list.kind() == Kind::Array => {
                rewrite_items(list, |_| blocks.next().unwrap_or(Outcome::Removed))
            }
            ("text", _) => blocks.next().unwrap_or(Outcome::Removed),
            (STRUCTURED, Some(content)) => {
                let edited = structured.as_ref().map(|text| in_form_of(content, text));
                let after =
                    edited.as_ref().and_then(|text| Json::edited(text, self.arena)).unwrap_or(content);
                // A value can be lost in one place while its words stay in another.
                let may_be_missed = || {
                    ((self.is_error() || text_changed) && starts.are_named_in(content))
                        || (text_changed && holds_unedited_copy(content, copies))
                };
                let is_stale = repeats(after, &(&*from_text - &*from_structured))
                    || (edited.is_none() && may_be_missed());
                if is_stale { Outcome::Removed } else { edited.map_or(Outcome::Unchanged, Outcome::Replaced) }
            }
            _ if OWN_KEYS.contains(&key) => Outcome::Unchanged,
            (_, Some(extra)) if extra.kind() != Kind::Object => {
                if is_suspect(extra) {
                    Outcome::Removed
                } else {
                    Outcome::Unchanged
                }
            }
            (_, Some(extra)) => rewrite_members(extra, None, |key, value| {
                if starts.name(key) || value.is_some_and(is_suspect) {
                    Outcome::Removed
                } else {
                    Outcome::Unchanged
                }
            }),
        })
    }

    /// `block` with `new` content, and without its `_meta` if that is suspect.
    fn rewritten(
        &self,
        block: &Block<'a>,
        new: Option<String>,
        is_suspect: &dyn Fn(Json) -> bool,
    ) -> Outcome {
        fn without_metadata(owner: Json, has_resource: bool) -> Outcome {
            rewrite_members(owner, None, |key, value| match (key, value) {
                ("_meta", _) => Outcome::Removed,
                ("resource", Some(resource)) if has_resource && resource.kind() == Kind::Object => {
                    without_metadata(resource, false)
                }
                _ => Outcome::Unchanged,
            })
        }
        let new = new.filter(|new| json::Document::canonical_edit(new) != block.content.map(Json::canonical));
        let outcome = new.map_or(Outcome::Unchanged, |new| replaced_at(block.json, block.path, &new));
        match &outcome {
            _ if !block.metadata().any(is_suspect) => outcome,
            Outcome::Replaced(text) => {
                Json::edited(text, self.arena).map_or(Outcome::Refused, |json| without_metadata(json, true))
            }
            _ => without_metadata(block.json, true),
        }
    }
}
