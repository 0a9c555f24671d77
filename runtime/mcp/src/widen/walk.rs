//! Follows a policy's edits through a schema, and relaxes each part that they reach.
//!
//! Each part stays where it is, so references to it hold. A definition gets what all its uses need.

use std::collections::HashSet;

use gatewright_eval::redact::structure::{NAME_KEYS, VALUE_KEYS};
use gatewright_eval::text::{lower, matches_glob};
use gatewright_policy::{Path, Step};
use serde_json::{Value, json};

use super::masks::{Masks, Name};
use super::node::{Schema, Text, Type, add_type, admit, admit_beside, choices, forget, listed, may_be};

/// Past this many visits to its parts, a schema is left out.
const MAX_VISITS: usize = 100_000;
/// A change to any part of a value can break these.
const ON_WHOLE_VALUES: &str = "not if then else uniqueItems contains minContains maxContains dependencies \
    dependentRequired dependentSchemas unevaluatedItems unevaluatedProperties";

pub(super) struct Change {
    /// None for the whole response.
    pub path: Option<Path>,
    pub effect: Effect,
}

pub(super) enum Effect {
    /// Puts a value of one of these types there, even if there was none.
    Writes(Vec<Type>),
    Removes,
    /// Shortens a list or a text, and perhaps the texts in the list.
    Shortens {
        members: bool,
    },
    Masks(Box<Masks>),
    DropsAll,
}

/// A change, by its index, and how many steps of its path lie behind.
type Progress = (usize, usize);

/// A part of the schema, and what may happen to the values that it describes.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Visit<'s> {
    pointer: String,
    changes: Vec<Progress>,
    name: Name<'s>,
    /// The types of what may be put in the value's place.
    gains: Vec<Type>,
    /// Whether an edit may make this object, with only the member that it writes.
    may_be_new: bool,
    is_in_list: bool,
    /// How many wrappers and lists may still lie between here and where paths start.
    wrappers: u8,
}

impl Visit<'_> {
    fn is_untouched(&self) -> bool {
        self.changes.is_empty() && self.gains.is_empty()
    }

    fn below(&self, keyword: &str, key: Option<&str>) -> String {
        let key = key.map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1")));
        format!("{}/{keyword}{}", self.pointer, key.unwrap_or_default())
    }
}

/// A member of a list, or of an object. A key may be unknown.
#[derive(Clone, Copy)]
enum Child<'s> {
    Item,
    Member(Option<&'s str>),
}

struct Walk<'s> {
    changes: &'s [&'s Change],
    waiting: Vec<Visit<'s>>,
}

/// None if no schema would hold, or if this one cannot be followed.
pub(super) fn widened(original: &Value, changes: &[&Change]) -> Option<Value> {
    let is_total = |change: &&Change| match change.effect {
        Effect::DropsAll => true,
        Effect::Writes(_) | Effect::Removes => change.path.as_ref().is_some_and(Vec::is_empty),
        Effect::Shortens { .. } | Effect::Masks(_) => false,
    };
    if changes.iter().any(is_total) {
        return None;
    }
    let at_start = (0..changes.len()).map(|change| (change, 0)).collect();
    let root = Visit { changes: at_start, name: Some("structuredContent"), wrappers: 2, ..Visit::default() };
    let (mut walk, mut seen) = (Walk { changes, waiting: vec![root] }, HashSet::new());
    let (mut widened, mut exclusive, mut targets) = (original.clone(), Vec::new(), Vec::new());
    while let Some(visit) = walk.waiting.pop() {
        let Some(schema) = original.pointer(&visit.pointer)?.as_object() else { continue };
        if !seen.insert(visit.clone()) {
            continue;
        }
        let has_own_base = !visit.pointer.is_empty() && schema.contains_key("$id");
        if seen.len() > MAX_VISITS
            || has_own_base
            || ["$dynamicRef", "$recursiveRef"].iter().any(|key| schema.contains_key(*key))
        {
            return None;
        }
        if let Some(target) = schema.get("$ref") {
            let pointer = target.as_str()?.strip_prefix('#')?.to_owned();
            targets.push(pointer.clone());
            walk.waiting.push(Visit { pointer, gains: Vec::new(), ..visit.clone() });
        }
        let Some(relaxed) = widened.pointer_mut(&visit.pointer).and_then(Value::as_object_mut) else {
            continue;
        };
        walk.visit(&visit, schema, relaxed);
        if schema.contains_key("oneOf") && !visit.is_untouched() {
            exclusive.push(visit.pointer);
        }
    }
    // Widened branches may overlap. The deepest come first, while their pointers hold.
    exclusive.sort_unstable_by(|a, b| b.cmp(a));
    for pointer in exclusive {
        let Some(schema) = widened.pointer_mut(&pointer).and_then(Value::as_object_mut) else { continue };
        if let Some(branches) = schema.shift_remove("oneOf") {
            schema.entry("anyOf").or_insert(branches);
        }
    }
    targets.iter().all(|target| widened.pointer(target).is_some()).then_some(widened)
}

impl<'s> Walk<'s> {
    /// The steps that lie ahead, and what happens at their end.
    fn ahead(&self, (change, behind): Progress) -> (&'s [Step<String>], &'s Effect) {
        let change = self.changes[change];
        (change.path.as_ref().map_or(&[], |path| &path[behind..]), &change.effect)
    }

    /// The effects whose paths end here. A redaction goes on below.
    fn arrived(&self, visit: &Visit) -> impl Iterator<Item = &'s Effect> {
        let all = visit.changes.iter().map(|&progress| self.ahead(progress));
        all.filter(|(steps, _)| steps.is_empty()).map(|(_, effect)| effect)
    }

    fn masks(&self, visit: &Visit) -> Vec<&'s Masks> {
        self.arrived(visit)
            .filter_map(|effect| if let Effect::Masks(masks) = effect { Some(&**masks) } else { None })
            .collect()
    }

    fn removes(&self, visit: &Visit) -> bool {
        self.arrived(visit).any(|effect| matches!(effect, Effect::Removes))
    }

    fn shortens(&self, visit: &Visit) -> bool {
        self.arrived(visit).any(|effect| matches!(effect, Effect::Shortens { .. }))
    }

    fn visit(&mut self, visit: &Visit<'s>, schema: &'s Schema, relaxed: &mut Schema) {
        for keyword in ["allOf", "anyOf", "oneOf"] {
            for index in 0..listed(schema, keyword).len() {
                let pointer = visit.below(keyword, Some(&index.to_string()));
                let gains = if keyword == "allOf" { visit.gains.clone() } else { Vec::new() };
                self.waiting.push(Visit { pointer, gains, ..visit.clone() });
            }
        }
        if !visit.is_untouched() {
            forget(relaxed, ON_WHOLE_VALUES);
        }
        if may_be(schema, Type::Object) {
            self.object(visit, schema, relaxed);
        }
        if may_be(schema, Type::Array) {
            self.list(visit, schema, relaxed);
        }
        if self.may_become_other_text(visit, schema) {
            admit(relaxed, Type::String);
        }
        if visit.may_be_new {
            add_type(relaxed, Type::Object);
            forget(relaxed, "required minProperties");
        }
        visit.gains.iter().for_each(|&gain| admit_beside(relaxed, gain));
    }

    /// Whether an edit may turn one of the schema's values into a text that it does not admit.
    fn may_become_other_text(&self, visit: &Visit, schema: &Schema) -> bool {
        let masks = self.masks(visit);
        if let Some(values) = choices(schema) {
            let may_change = |value: &Value| {
                let is_edited = match value {
                    Value::Array(_) | Value::Object(_) => !visit.changes.is_empty(),
                    _ => value.is_string() && self.shortens(visit),
                };
                is_edited || masks.iter().any(|masks| masks.may_change(value, visit.name))
            };
            return values.iter().any(may_change);
        }
        let may_find_in = |text: &Text| masks.iter().any(|masks| masks.may_find_in(text, visit.name));
        let may_change_string = || {
            let text = Text::of_string(schema);
            // A path is also applied to JSON in any string.
            let may_hold_json = text.may_hold('{') && !schema.contains_key("format");
            let has_paths = self.changes.iter().any(|change| change.path.is_some());
            self.shortens(visit) || (has_paths && may_hold_json) || may_find_in(&text)
        };
        (may_be(schema, Type::String) && may_change_string())
            || (may_be(schema, Type::Integer) && may_find_in(&Text::of_number(schema)))
    }

    /// What may happen to a child. With `is_wrapped`, paths may also start from it.
    fn child(&self, parent: &Visit<'s>, pointer: String, child: Child<'s>, is_wrapped: bool) -> Visit<'s> {
        let is_wrapped = is_wrapped && parent.wrappers > 0;
        let (mut changes, mut gains) = (Vec::new(), Vec::new());
        for &(change, behind) in &parent.changes {
            let (steps, effect) = self.ahead((change, behind));
            let is_taken = match (steps.first(), child) {
                (None, _) => false,
                (Some(step), Child::Item) => *step == Step::Children,
                (Some(Step::Key(name) | Step::Glob(name)), Child::Member(Some(key))) => {
                    matches_glob(&lower(name), &lower(key))
                }
                (Some(_), Child::Member(_)) => true,
            };
            if is_taken {
                changes.push((change, behind + 1));
            }
            if let (true, [_], Effect::Writes(types)) = (is_taken, steps, effect) {
                gains.extend(types);
            }
            let goes_on =
                matches!((steps, effect), ([], Effect::Masks(_) | Effect::Shortens { members: true }));
            if goes_on || (is_wrapped && behind == 0) {
                changes.push((change, behind));
            }
        }
        changes.sort_unstable();
        changes.dedup();
        let wrappers = if is_wrapped { parent.wrappers - 1 } else { 0 };
        let (name, is_in_list) = match child {
            // A list in a list may be a table's row.
            Child::Item => (parent.name.filter(|_| !parent.is_in_list), true),
            Child::Member(key) => (key, false),
        };
        Visit { pointer, changes, name, gains, may_be_new: false, is_in_list, wrappers }
    }

    /// Queues a child that has a name of its own, under which a token may replace it whole.
    fn named(&mut self, mut child: Visit<'s>) {
        if self.masks(&child).iter().any(|masks| masks.may_replace(child.name)) {
            child.gains.push(Type::String);
        }
        self.waiting.push(child);
    }

    fn list(&mut self, visit: &Visit<'s>, schema: &'s Schema, relaxed: &mut Schema) {
        let item = self.child(visit, String::new(), Child::Item, true);
        if self.shortens(visit) || self.removes(&item) {
            forget(relaxed, "minItems");
            // The members of a tuple would move.
            if schema.contains_key("prefixItems") || schema.get("items").is_some_and(Value::is_array) {
                return forget(relaxed, "prefixItems items additionalItems");
            }
        }
        for keyword in ["prefixItems", "items", "additionalItems"] {
            let is_tuple = schema.get(keyword).is_some_and(Value::is_array);
            for index in 0..listed(schema, keyword).len() {
                let pointer = visit.below(keyword, is_tuple.then(|| index.to_string()).as_deref());
                let item = Visit { pointer, ..item.clone() };
                if visit.is_in_list { self.named(item) } else { self.waiting.push(item) }
            }
        }
    }

    fn object(&mut self, visit: &Visit<'s>, schema: &'s Schema, relaxed: &mut Schema) {
        let keys =
            |keyword| schema.get(keyword).and_then(Value::as_object).into_iter().flat_map(Schema::keys);
        let properties = schema.get("properties").unwrap_or(&Value::Null);
        let required: Vec<_> = listed(schema, "required").iter().filter_map(Value::as_str).collect();
        let is_closed = schema.get("additionalProperties") == Some(&Value::Bool(false));
        let is_wrapper = |key: Option<&str>| required.iter().all(|&own| Some(own) == key);
        let masks = self.masks(visit);
        let is_renamed = |key: &str| masks.iter().any(|masks| masks.renames(key));

        let is_lost = |key: &&str| {
            is_renamed(key)
                || self.removes(&self.child(visit, String::new(), Child::Member(Some(key)), false))
        };
        let lost: HashSet<_> = required.iter().copied().filter(is_lost).collect();
        if let Some(Value::Array(kept)) = relaxed.get_mut("required") {
            kept.retain(|key| key.as_str().is_none_or(|key| !lost.contains(key)));
        }
        let other = self.child(
            visit,
            visit.below("additionalProperties", None),
            Child::Member(None),
            is_wrapper(None),
        );
        if self.removes(&other) {
            forget(relaxed, "minProperties");
        }

        let required: HashSet<_> = required.iter().copied().collect();
        for key in keys("properties") {
            let is_only = required.len() == usize::from(required.contains(&**key));
            let mut child =
                self.child(visit, visit.below("properties", Some(key)), Child::Member(Some(key)), is_only);
            let has_name_beside = !is_closed || NAME_KEYS.iter().any(|name| properties.get(name).is_some());
            let may_be_secret = ["data", "stringData"].contains(&&**key) && properties.get("kind").is_some();
            if (VALUE_KEYS.contains(&&**key) && has_name_beside) || may_be_secret {
                child.name = None;
            }
            let is_there =
                !visit.may_be_new && required.contains(&**key) && properties[key]["type"] == "object";
            child.may_be_new = !is_there && self.is_written_into(&child);
            self.named(child);
        }

        let mut has_new_keys = keys("properties").any(|key| is_renamed(key));
        for &progress in &visit.changes {
            if let ([Step::Key(key), ..], Effect::Writes(_)) = self.ahead(progress) {
                forget(relaxed, "maxProperties");
                has_new_keys |= properties.get(key).is_none();
            }
        }
        if has_new_keys || (schema.contains_key("patternProperties") && !visit.changes.is_empty()) {
            return forget(relaxed, "additionalProperties patternProperties propertyNames");
        }
        if !masks.is_empty()
            && schema.get("propertyNames").is_some_and(|names| *names != json!({"type": "string"}))
        {
            forget(relaxed, "propertyNames");
        }
        if schema.contains_key("additionalProperties") {
            self.named(Visit { may_be_new: self.is_written_into(&other), ..other });
        }
    }

    fn is_written_into(&self, visit: &Visit) -> bool {
        let begun = visit.changes.iter().filter(|(_, behind)| *behind > 0);
        begun
            .map(|&progress| self.ahead(progress))
            .any(|ahead| matches!(ahead, ([Step::Key(_), ..], Effect::Writes(_))))
    }
}
