//! Checks a YAML tree against the editor's JSON Schema and turns it into the spec types.
//!
//! Serde stops at its first complaint and knows no positions. Walking the schema reports every
//! mistake in one run, and the editor and the compiler cannot disagree.

use std::sync::LazyLock;

use gatewright_eval::json;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::diagnostic::{Diagnostic, Place, quoted, suggestion};
use crate::spec::{Assertions, Config, Spec};
use crate::yaml::{Content, Node};

pub static SPEC_SCHEMA: LazyLock<Value> = LazyLock::new(schema_of::<Spec>);
pub static CONFIG_SCHEMA: LazyLock<Value> = LazyLock::new(schema_of::<Config>);
pub static ASSERTIONS_SCHEMA: LazyLock<Value> = LazyLock::new(schema_of::<Assertions>);

/// A schema for an editor, which sees a file before its lists and variables are filled in.
pub fn editor_schema(schema: &Value) -> Value {
    let mut schema = schema.clone();
    allow_references(&mut schema["definitions"]);
    let reference = |key: &str, about: &str| json!({"type": "object", "properties": {key: {"description": about, "type": "string"}}, "required": [key], "additionalProperties": false});
    let references = [
        reference("list", "One of the `lists` of gatewright.yaml."),
        reference("var", "One of the `vars` of gatewright.yaml."),
    ];
    schema["definitions"]["Reference"] = json!({"anyOf": references});
    schema
}

fn allow_references(schema: &mut Value) {
    let or_reference = |own: &mut Value| {
        let description = own.as_object_mut().and_then(|own| own.shift_remove("description"));
        let mut choices = own["anyOf"].as_array().cloned().unwrap_or_else(|| vec![own.clone()]);
        choices.push(json!({"$ref": "#/definitions/Reference"}));
        *own = json!({"anyOf": choices});
        description.into_iter().for_each(|description| own["description"] = description);
    };
    match schema {
        Value::Array(choices) => choices.iter_mut().for_each(allow_references),
        Value::Object(schema) => {
            for (keyword, value) in schema {
                allow_references(value);
                match (keyword.as_str(), value) {
                    ("properties", Value::Object(named)) => named.values_mut().for_each(or_reference),
                    ("items", member) => or_reference(member),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

fn schema_of<T: JsonSchema>() -> Value {
    let mut schema =
        schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<T>().to_value();
    tighten(&mut schema);
    schema
}

/// Forbids null and empty lists, which could otherwise be taken for "everything".
fn tighten(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = &types[..] {
            schema["type"] = only.clone();
        }
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
    if schema.get("type").is_some_and(|name| name == "array") {
        schema.entry("minItems").or_insert(json!(1));
    }
    schema.shift_remove("default");
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(named)) => named.values_mut().for_each(tighten_value),
            ("definitions", Value::Object(named)) => named.values_mut().for_each(tighten),
            ("anyOf" | "oneOf" | "allOf", Value::Array(choices)) => choices.iter_mut().for_each(tighten),
            ("items", inner) => tighten(inner),
            ("additionalProperties", inner) => tighten_value(inner),
            _ => {}
        }
    }
}

/// As [`tighten`], for the value of a key: where that is a list, its only member may stand alone.
fn tighten_value(schema: &mut Value) {
    tighten(schema);
    if let Some(list) =
        schema.as_object_mut().filter(|list| list.get("type").is_some_and(|name| name == "array"))
    {
        let description = list.shift_remove("description");
        *schema = json!({"anyOf": [list, list["items"]]});
        description.into_iter().for_each(|description| schema["description"] = description);
    }
}

pub(crate) fn read<T: DeserializeOwned>(
    node: &Node,
    schema: &Value,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<T> {
    let mut checker = Checker { root: schema, errors: Vec::new() };
    let value = checker.check(node, schema, "the file", &node.place);
    if checker.errors.is_empty() {
        checker.errors = crate::lookalike::errors(node);
    }
    if !checker.errors.is_empty() {
        diagnostics.append(&mut checker.errors);
        return None;
    }
    serde_json::from_value(value)
        .map_err(|error| diagnostics.push(node.place.error(error.to_string(), "see docs/spec.md")))
        .ok()
}

struct Checker<'s> {
    root: &'s Value,
    errors: Vec<Diagnostic>,
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name
        || schema["type"].as_array().is_some_and(|names| names.iter().any(|other| other == name))
}

fn words(schema: &Value) -> impl Iterator<Item = &str> {
    schema["enum"].as_array().into_iter().flatten().chain(schema.get("const")).filter_map(Value::as_str)
}

fn keys(schema: &Value) -> impl Iterator<Item = &str> {
    schema["properties"].as_object().into_iter().flatten().map(|(key, _)| key.as_str())
}

impl<'s> Checker<'s> {
    fn fail(&mut self, place: &Place, message: String, hint: impl Into<String>) -> Value {
        if self.errors.len() < crate::MAX_DIAGNOSTICS_PER_FILE {
            self.errors.push(place.error(message, hint));
        }
        Value::Null
    }

    /// The forms that `schema` allows, with references followed.
    fn forms(&self, schema: &'s Value) -> Vec<&'s Value> {
        if let Some(target) =
            schema["$ref"].as_str().and_then(|path| self.root.pointer(path.trim_start_matches('#')))
        {
            return self.forms(target);
        }
        match ["anyOf", "oneOf", "allOf"].iter().find_map(|keyword| schema[keyword].as_array()) {
            Some(choices) => choices.iter().flat_map(|choice| self.forms(choice)).collect(),
            None => vec![schema],
        }
    }

    /// `name` and `key_place` are those of the key above `node`, since an empty value has no place.
    fn check(&mut self, node: &Node, schema: &'s Value, name: &str, key_place: &Place) -> Value {
        self.check_forms(node, &self.forms(schema), name, key_place)
    }

    fn check_forms(&mut self, node: &Node, forms: &[&'s Value], name: &str, key_place: &Place) -> Value {
        let of_type = |name: &'static str| forms.iter().copied().filter(move |form| has_type(form, name));
        if node.is_null() {
            return self.fail(
                key_place,
                format!("{name} has no value"),
                "give it one, or leave it out; write the word as 'null'",
            );
        }
        if forms.iter().any(|form| form.get("type").is_none()) {
            return Value::String(self.json_text(node));
        }
        let stands_alone = |list: &&'s Value| match node.content {
            Content::Scalar { .. } => true,
            Content::List(_) => false,
            Content::Map(_) => {
                of_type("object").next().is_none()
                    || self.forms(&list["items"]).iter().any(|form| has_type(form, "object"))
            }
        };
        if let Some(list) = of_type("array").next().filter(stands_alone) {
            return json!([self.check(node, &list["items"], name, key_place)]);
        }
        let checked = match &node.content {
            Content::Scalar { text, .. } => self.scalar(node, text, forms, name),
            Content::List(items) => of_type("array").next().map(|form| {
                if items.is_empty() && form["minItems"] != 0 {
                    return self.fail(
                        &node.place,
                        format!("{name} is an empty list"),
                        "list at least one, or leave it out",
                    );
                }
                let (forms, name) = (self.forms(&form["items"]), format!("an item of {name}"));
                items.iter().map(|item| self.check_forms(item, &forms, &name, &item.place)).collect()
            }),
            Content::Map(entries) => {
                let known = |form: &&Value| {
                    entries.iter().filter(|(key, _)| form["properties"].get(key.text()).is_some()).count()
                };
                of_type("object").rev().max_by_key(known).map(|form| self.map(node, form, name))
            }
        };
        checked.unwrap_or_else(|| {
            let mut expected: Vec<_> = forms.iter().map(|form| describe(form)).collect();
            expected.dedup();
            let hint = match node.content {
                Content::Map(_) if ["claim", "arg", "field"].iter().any(|key| node.get(key).is_some()) => {
                    "a claim or an argument can follow `equals`, `in`, `starts_with`, `ends_with`, `contains`, `under`, \
                     `min`, `max`, `before`, `after` and `from`".to_owned()
                }
                Content::List(_) | Content::Map(_) if of_type("string").next().is_some() => {
                    "if it is text that starts with `[` or `{`, put it in quotes".to_owned()
                }
                _ => "see docs/spec.md".to_owned(),
            };
            self.fail(&node.place, format!("{name} must be {}", expected.join(" or ")), hint)
        })
    }

    fn scalar(&mut self, node: &Node, text: &str, forms: &[&'s Value], name: &str) -> Option<Value> {
        let accepted = forms.iter().find_map(|form| match words(form).next() {
            Some(_) => words(form).any(|word| word == text).then(|| text.into()),
            None if has_type(form, "string") => Some(text.into()),
            None if has_type(form, "boolean") => text.to_lowercase().parse::<bool>().ok().map(Value::from),
            None if has_type(form, "integer") => text.parse::<u32>().ok().map(Value::from),
            // Numbers travel as text, so that none is rounded.
            None if has_type(form, "number") => {
                gatewright_eval::value::number::canonical(text).map(Value::from)
            }
            None => None,
        });
        if accepted.is_some() && text.is_empty() && forms.iter().all(|form| form["minLength"] != 0) {
            let is_test = ["`starts_with`", "`ends_with`", "`contains`", "`matches`"]
                .iter()
                .any(|key| name.ends_with(key));
            let hint = match is_test {
                true => {
                    r#"that would match every value: for any value write `present: true`, and for an empty one `equals: ""`"#
                }
                false => "give it some text, or leave it out",
            };
            return Some(self.fail(&node.place, format!("{name} is empty"), hint));
        }
        let words: Vec<_> = forms.iter().flat_map(|form| words(form)).collect();
        if accepted.is_none() && !words.is_empty() {
            let maps =
                forms.iter().flat_map(|form| keys(form)).map(|key| format!(", or `{{{key}: ...}}`")).take(1);
            let hint = suggestion(text, words);
            let hint = if hint.ends_with('?') { hint } else { maps.fold(hint, |hint, map| hint + &map) };
            return Some(self.fail(&node.place, format!("unknown value {} for {name}", quoted(text)), hint));
        }
        accepted
    }

    fn map(&mut self, node: &Node, form: &'s Value, name: &str) -> Value {
        let mut map = Map::new();
        let errors_before = self.errors.len();
        let mut meant = Vec::new();
        for (key, value) in node.entries() {
            let key_text = key.text();
            match form["properties"]
                .get(key_text)
                .or(form.get("additionalProperties").filter(|schema| **schema != false))
            {
                Some(schema) => {
                    _ = map
                        .insert(key_text.to_owned(), self.check(value, schema, &quoted(key_text), &key.place))
                }
                None if self.errors.len() >= crate::MAX_DIAGNOSTICS_PER_FILE => {}
                None => {
                    meant.extend(crate::diagnostic::nearest(key_text, keys(form)));
                    let hint = match key_text {
                        "not_in" => "for \"only these\", write `require` with `in`; for \"none of these\", `forbid` with `in`".to_owned(),
                        _ => suggestion(key_text, keys(form)),
                    };
                    self.fail(&key.place, format!("unknown key {}", quoted(key_text)), hint);
                }
            }
        }
        for required in form["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            if !map.contains_key(required) && !meant.contains(&required) {
                let about =
                    form["properties"][required]["description"].as_str().unwrap_or("see docs/spec.md");
                self.fail(
                    &node.place,
                    format!("{name} lacks `{required}`"),
                    format!("add it. {}", about.replace('\n', " ")),
                );
            }
        }
        if node.entries().is_empty() && self.errors.len() == errors_before {
            return self.fail(&node.place, format!("{name} is an empty map"), "fill it in, or leave it out");
        }
        Value::Object(map)
    }

    /// Data, such as an example's arguments, as JSON text. Only JSON's own spellings, and `True` and
    /// `False`, are not strings.
    fn json_text(&mut self, node: &Node) -> String {
        match &node.content {
            _ if node.is_null() => "null".to_owned(),
            Content::Scalar { text, is_plain } => {
                let is_literal = *is_plain && json::Document::parse(text.as_bytes()).is_ok();
                let boolean = node
                    .meant_as()
                    .filter(|meant| meant.parse::<bool>().is_ok() && meant.eq_ignore_ascii_case(text));
                if is_literal { text.clone() } else { boolean.unwrap_or_else(|| json::quote(text)) }
            }
            Content::List(items) => {
                format!("[{}]", items.iter().map(|item| self.json_text(item)).collect::<Vec<_>>().join(","))
            }
            Content::Map(entries) => {
                let members = entries
                    .iter()
                    .map(|(key, value)| format!("{}:{}", json::quote(key.text()), self.json_text(value)));
                format!("{{{}}}", members.collect::<Vec<_>>().join(","))
            }
        }
    }
}

fn describe(form: &Value) -> String {
    let kinds = [
        ("string", "text"),
        ("boolean", "`true` or `false`"),
        ("integer", "a whole number"),
        ("number", "a number"),
        ("array", "a list"),
    ];
    match kinds.iter().find(|(name, _)| has_type(form, name)) {
        _ if words(form).next().is_some() => words(form).map(quoted).collect::<Vec<_>>().join(" or "),
        Some((_, description)) => (*description).to_owned(),
        None if keys(form).next().is_none() => "a map".to_owned(),
        None => format!(
            "a map with keys such as {}",
            keys(form).take(5).map(quoted).collect::<Vec<_>>().join(", ")
        ),
    }
}
