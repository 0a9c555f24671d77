//! Finds the JSON that `result` paths start from.
//!
//! A response often carries its data more than once: in a text block and in `structuredContent`,
//! bare in one and wrapped in the other, or as one block for each member of a list.

mod block;
mod edit;
mod failure;

use bumpalo::Bump;

use crate::Pattern;
use crate::json::{Json, Kind};
use crate::value::{Datum, Item, Selection, Step, Takes};
use block::{Block, document};
pub(crate) use block::{CAPTIONED_JSON, ENCODED_JSON, FOREIGN_DATA};
pub use edit::WITHHELD;
pub(crate) use failure::FAILURE_CAUSE;

/// A key, in the group `mask`, in JSON text however often it was serialised.
pub(crate) const QUOTED_KEY: &str = r#"["'](?P<mask>[^"'\\]+)\\*["'] *:"#;
static KEYS: Pattern = Pattern::new(QUOTED_KEY);

const STRUCTURED: &str = "structuredContent";
/// The payload's keys that have a meaning. Any other, such as `_meta`, may hold one more copy.
const OWN_KEYS: [&str; 5] = ["name", "args", "text", STRUCTURED, "isError"];

/// The first step of each path, or none for the path `.`.
struct Starts<'p, S>(Vec<Option<&'p Step<S>>>);

impl<'p, S: AsRef<str>> Starts<'p, S> {
    fn of(paths: impl IntoIterator<Item = &'p [Step<S>]>) -> Self {
        Self(paths.into_iter().map(<[_]>::first).collect())
    }

    fn all(&self, test: impl Fn(Option<&Step<S>>) -> bool) -> bool {
        self.0.iter().all(|step| test(*step))
    }

    /// Whether some path starts with `key`.
    fn name(&self, key: &str) -> bool {
        let names =
            |step: &&Step<S>| matches!(step, Step::Key(_) | Step::Glob(_)) && step.takes(key).is_some();
        self.0.iter().flatten().any(names)
    }

    /// Whether such a key is anywhere in `value`.
    fn are_named_in(&self, value: Json) -> bool {
        KEYS.masks(&value.canonical()).any(|key| self.name(key))
    }

    /// Whether `value` is an object with such a key.
    fn fit(&self, value: Json) -> bool {
        value.entries().any(|(key, _)| self.name(&key))
    }

    /// Whether a path is `**`, which reads any text.
    fn read_everything(&self) -> bool {
        self.0.iter().any(|step| matches!(step, Some(Step::Leaves)))
    }

    /// Whether the paths are meant for each member of `document`: they start with keys, and it is a list.
    fn apply_to_members(&self, document: Json) -> bool {
        document.kind() == Kind::Array
            && self.all(|step| matches!(step, Some(Step::Key(_) | Step::Glob(_) | Step::Names)))
    }

    fn records<'a>(&self, document: Json<'a>) -> Vec<Json<'a>> {
        if self.apply_to_members(document) { document.items().collect() } else { vec![document] }
    }
}

/// Where a copy of the data is.
#[derive(PartialEq)]
enum Place {
    Block(usize),
    /// The blocks that each hold one member of a list.
    Members(Vec<usize>),
    Structured,
}

/// One copy of the response's data.
struct Data<'a> {
    place: Place,
    json: Json<'a>,
    /// The key and value of the one-key object that is wrapped round it.
    wrapper: Option<(String, Json<'a>)>,
}

pub(crate) struct Response<'a> {
    payload: Json<'a>,
    blocks: Vec<Block<'a>>,
    structured: Option<Json<'a>>,
    arena: &'a Bump,
}

impl<'a> Response<'a> {
    pub(crate) fn new(payload: Json<'a>, arena: &'a Bump) -> Self {
        let blocks = match payload.get("text").and_then(Json::present) {
            Some(list) if list.kind() == Kind::Array => list.items().collect(),
            single => Vec::from_iter(single),
        };
        let blocks = blocks.into_iter().map(|block| Block::new(block, arena)).collect();
        Self { payload, blocks, structured: payload.get(STRUCTURED).and_then(Json::present), arena }
    }

    pub(crate) fn has_failed(payload: Json) -> bool {
        payload.get("isError").is_some_and(|flag| flag.raw() == "true")
    }

    fn is_error(&self) -> bool {
        Self::has_failed(self.payload)
    }

    /// Whether there is content, but no JSON for `paths` to read.
    pub(crate) fn is_unreadable<S: AsRef<str>>(&self, paths: &[impl AsRef<[Step<S>]>]) -> bool {
        if self.payload.kind() != Kind::Object {
            return true;
        }
        let starts = Starts::of(paths.iter().map(AsRef::as_ref));
        // JSON amid prose may be beside the point, so it must have a key that the paths name.
        let names_no_key = starts.all(|step| !matches!(step, Some(Step::Key(_) | Step::Glob(_))));
        let is_relevant = |json| names_no_key || starts.are_named_in(json);
        let has_json =
            self.blocks.iter().any(|block| block.is_json() || block.document.is_some_and(is_relevant))
                || self.structured.is_some_and(|content| {
                    document(content, self.arena).is_some_and(|json| !self.repeats_prose(json, &starts))
                });
        !has_json && (self.structured.is_some() || !self.blocks.is_empty())
    }

    /// Whether `json` only repeats the blocks, as `{"result": "some text"}` does, under a key that no path reads.
    fn repeats_prose<S: AsRef<str>>(&self, json: Json<'a>, starts: &Starts<S>) -> bool {
        let [(key, value)] = &json.members()[..] else { return false };
        let texts: std::collections::HashSet<_> = self.blocks.iter().filter_map(Block::text).collect();
        let is_repeated = |value: Json| value.as_str().is_some_and(|text| texts.contains(&*text));
        let is_read = starts.name(key) || starts.read_everything();
        !is_read
            && (is_repeated(*value) || (value.items().next().is_some() && value.items().all(is_repeated)))
    }

    /// Each copy of the data, without its wrapper.
    fn data<S: AsRef<str>>(&self, starts: &Starts<S>) -> Vec<Data<'a>> {
        let structured = self.structured.and_then(|content| document(content, self.arena));
        let structured = structured.map(|json| self.unwrapped(Place::Structured, json, starts));
        let mut data: Vec<_> = (self.blocks.iter().enumerate())
            .filter_map(|(index, block)| Some(self.unwrapped(Place::Block(index), block.document?, starts)))
            .collect();
        let is_list = structured.as_ref().is_some_and(|copy| copy.json.kind() == Kind::Array);
        if starts.all(|step| step.is_none_or(|step| is_list && matches!(step, Step::Children))) {
            let members = data.extract_if(.., |copy| copy.json.kind() == Kind::Object);
            let (indices, texts): (Vec<_>, Vec<_>) = members
                .filter_map(|copy| {
                    if let Place::Block(index) = copy.place { Some((index, copy.json.raw())) } else { None }
                })
                .unzip();
            let list =
                Json::edited(&format!("[{}]", texts.join(",")), self.arena).filter(|_| !texts.is_empty());
            data.extend(list.map(|json| Data { place: Place::Members(indices), json, wrapper: None }));
        }
        data.extend(structured);
        data
    }

    /// A wrapper has one key, which no path reads. The key is `result`, as the Python SDK has it, or its value is
    /// JSON in a text, or `structuredContent` has it round what the first block holds.
    fn unwrapped<S: AsRef<str>>(&self, place: Place, json: Json<'a>, starts: &Starts<S>) -> Data<'a> {
        if let [(key, value)] = &json.members()[..]
            && !starts.name(key)
            && let Some(inner) = document(*value, self.arena)
            && (key == "result"
                || value.kind() == Kind::String
                || (place == Place::Structured && self.starts_with(inner)))
        {
            return Data { place, json: inner, wrapper: Some((key.to_string(), *value)) };
        }
        Data { place, json, wrapper: None }
    }

    fn starts_with(&self, json: Json) -> bool {
        let first = self.blocks.first().and_then(|block| block.document);
        first.is_some_and(|first| first.canonical() == json.canonical())
    }

    /// The strings inside `data` that hold JSON, each with that JSON.
    fn serialised_in(&self, data: Json<'a>) -> Vec<(&'a str, Json<'a>)> {
        let mut found = Vec::new();
        data.visit(&mut |value| {
            if value.kind() == Kind::String {
                let text = value.text_in(self.arena);
                found.extend(Json::embedded(text, self.arena).map(|json| (text, json)));
            }
        });
        found
    }

    /// What stands beside the content: the payload's other keys, and each block's `_meta`.
    fn extras(&self) -> impl Iterator<Item = Json<'a>> {
        let others = self
            .payload
            .members_where(|key| !OWN_KEYS.contains(&key))
            .into_iter()
            .filter_map(|(_, value)| value.present());
        others.chain(self.blocks.iter().flat_map(Block::metadata))
    }

    /// Every block but images and sounds, the JSON amid a block's prose, and all that stands beside the blocks.
    pub(crate) fn texts(&self) -> Selection<'a> {
        let blocks = self.blocks.iter().filter(|block| !block.is_media());
        let contents = blocks
            .flat_map(|block| block.content.into_iter().chain(block.document.filter(|_| !block.is_json())));
        let parts =
            contents.chain(self.structured).chain(self.extras()).map(|json| Datum::new(json, self.arena));
        let parts = parts.chain((self.payload.kind() != Kind::Object).then_some(Datum::Unreadable));
        Selection::of(parts.map(|datum| Item::root(datum, self.arena)), self.arena)
    }

    /// The values from which a condition's `paths` start.
    pub(crate) fn roots<S: AsRef<str>>(&self, paths: &[impl AsRef<[Step<S>]>]) -> Selection<'a> {
        let starts = Starts::of(paths.iter().map(AsRef::as_ref));
        let data: Vec<_> = self.data(&starts).into_iter().map(|copy| copy.json).collect();
        let mut roots: Vec<_> = data.iter().flat_map(|json| starts.records(*json)).collect();
        let is_plain_search = starts.all(|step| matches!(step, Some(Step::Leaves)));
        if is_plain_search {
            let prose = self.blocks.iter().filter(|block| !block.is_json() && !block.is_media());
            roots.extend(prose.filter_map(|block| block.content).chain(self.extras()));
        } else {
            let serialised =
                data.iter().copied().chain(self.extras()).flat_map(|json| self.serialised_in(json));
            roots.extend(
                serialised.flat_map(|(_, json)| starts.records(json)).filter(|json| starts.fit(*json)),
            );
            // These have no agreed shape, so the data may be at any depth.
            for json in self.extras().chain(data.into_iter().filter(|_| self.is_error())) {
                json.visit(&mut |value| roots.extend(starts.fit(value).then_some(value)));
            }
        }
        let is_in_doubt = !is_plain_search && self.blocks.iter().any(Block::holds_unreadable_data);
        let roots = roots.into_iter().map(|json| Datum::new(json, self.arena));
        let roots = roots.chain(is_in_doubt.then_some(Datum::Unreadable));
        Selection::of(roots.map(|datum| Item::root(datum, self.arena)), self.arena)
    }
}
