//! Reads YAML into a tree that remembers where each value was written.
//!
//! Scalars stay text: what a value means is for the schema to say, so `NO` and `007` are not guessed at.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use saphyr_parser::{Event, Parser, ScalarStyle};

use crate::diagnostic::{Diagnostic, Place, Source, quoted};

/// The largest spec.
pub const MAX_SPEC_BYTES: usize = 1 << 20;
/// The largest `gatewright.yaml` or file of a list.
pub const MAX_LIST_BYTES: usize = 16 << 20;
/// How many times as large as that a file may be with its aliases written out.
const MAX_EXPANSION: usize = 4;
const MAX_DEPTH: usize = 64;

#[derive(Debug)]
pub(crate) enum Content {
    /// `is_plain` is false for quoted and block scalars, which are always strings.
    Scalar {
        text: String,
        is_plain: bool,
    },
    List(Vec<Rc<Node>>),
    Map(Vec<(Rc<Node>, Rc<Node>)>),
}

#[derive(Debug)]
pub(crate) struct Node {
    pub content: Content,
    pub place: Place,
    /// Whether it has the tag `!!str`.
    pub is_tagged_as_text: bool,
    expanded_bytes: usize,
    depth: usize,
}

impl Node {
    /// A node that was not read as YAML, or that has references filled in.
    pub fn new(content: Content, place: Place) -> Rc<Self> {
        Rc::new(Self { content, place, is_tagged_as_text: false, expanded_bytes: 0, depth: 0 })
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.content, Content::Scalar { .. })
    }

    pub fn text(&self) -> &str {
        if let Content::Scalar { text, .. } = &self.content { text } else { "" }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Scalar { text, is_plain: true } if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn is_plain(&self) -> bool {
        matches!(self.content, Content::Scalar { is_plain: true, .. })
    }

    /// The boolean or number that some YAML readers take this scalar for, in JSON's spelling.
    pub fn meant_as(&self) -> Option<String> {
        let may_mean = |text: &&str| text.len() <= "false".len() || !text.starts_with(char::is_alphabetic);
        let text = self.is_plain().then(|| self.text()).filter(may_mean)?.to_ascii_lowercase();
        let digits = text.strip_prefix('+').unwrap_or(&text).replace('_', "");
        let in_base =
            |prefix, base| Some(u128::from_str_radix(digits.strip_prefix(prefix)?, base).ok()?.to_string());
        let decimal = || {
            let padded = if digits.starts_with('.') { format!("0{digits}") } else { digits.clone() };
            gatewright_eval::value::number::canonical(&padded).map(String::from)
        };
        match &*text {
            "true" | "yes" | "on" => Some("true".to_owned()),
            "false" | "no" | "off" => Some("false".to_owned()),
            _ => in_base("0x", 16).or_else(|| in_base("0o", 8)).or_else(decimal),
        }
    }

    /// A list's members, or the value itself.
    pub fn items(&self) -> Vec<&Node> {
        if let Content::List(items) = &self.content {
            items.iter().map(|item| &**item).collect()
        } else {
            vec![self]
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.shared(key).map(|value| &**value)
    }

    pub fn shared(&self, key: &str) -> Option<&Rc<Node>> {
        self.entries().iter().find(|(name, _)| name.text() == key).map(|(_, value)| value)
    }

    pub fn entries(&self) -> &[(Rc<Node>, Rc<Node>)] {
        if let Content::Map(entries) = &self.content { entries } else { &[] }
    }

    /// The value of `key`. Like the other lookups it falls back to this node, which is still near.
    pub fn at(&self, key: &str) -> &Node {
        self.get(key).unwrap_or(self)
    }

    /// The key `key` itself.
    pub fn key(&self, key: &str) -> &Node {
        self.entries().iter().find(|(name, _)| name.text() == key).map_or(self, |(name, _)| name)
    }

    pub fn item(&self, index: usize) -> &Node {
        match &self.content {
            Content::List(items) => items.get(index).map_or(self, |item| item),
            _ => self,
        }
    }

    /// Where bytes of this scalar's text were written, whatever quoting lies between.
    pub fn within(&self, bytes: Range<usize>) -> Place {
        let Place { source, span } = &self.place;
        let written = source.text.get(span.clone()).unwrap_or_default();
        let quote = usize::from(written.starts_with(['\'', '"']));
        let mut written = written.char_indices().skip(quote);
        let mut found: Option<Range<usize>> = None;
        for (offset, c) in self.text().char_indices().take_while(|(offset, _)| *offset < bytes.end) {
            let Some((at, _)) = written.find(|(_, other)| *other == c) else { break };
            if offset >= bytes.start {
                found =
                    Some(found.map_or(span.start + at, |found| found.start)..span.start + at + c.len_utf8());
            }
        }
        Place { source: source.clone(), span: found.unwrap_or(span.clone()) }
    }
}

/// A list or map whose end has not been read.
struct Open {
    is_map: bool,
    anchor: usize,
    start: usize,
    children: Vec<Rc<Node>>,
}

/// Parses the one document in `source`. Duplicate keys are reported but do not stop it.
pub(crate) fn parse(
    source: &Arc<Source>,
    limit: usize,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Rc<Node>> {
    read(source, limit, diagnostics).map_err(|error| diagnostics.push(error)).ok()
}

fn read(
    source: &Arc<Source>,
    limit: usize,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Rc<Node>, Diagnostic> {
    let text = &source.text;
    let place = |span: Range<usize>| Place { source: source.clone(), span };
    if text.len() > limit {
        return Err(too_large(&place(0..0), limit));
    }
    if let Some(at) = text.find(|c: char| c.is_control() && !matches!(c, '\n' | '\t' | '\u{85}')) {
        return Err(place(at..at)
            .error("a control character", "remove it, or write it as an escape in double quotes"));
    }
    let offsets: Vec<usize> = text.char_indices().map(|(offset, _)| offset).collect();
    let offset = |marker: &saphyr_parser::Marker| offsets.get(marker.index()).copied().unwrap_or(text.len());
    let (mut stack, mut anchors, mut root) = (Vec::<Open>::new(), HashMap::new(), None);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            syntax_error(place(offset(error.marker())..offset(error.marker())), error.info())
        })?;
        let here = place(offset(&span.start)..offset(&span.end).max(offset(&span.start)));
        let (node, anchor) = match event {
            Event::Scalar(_, _, _, Some(ref tag))
            | Event::SequenceStart(_, Some(ref tag))
            | Event::MappingStart(_, Some(ref tag))
                if !tag.is_yaml_core_schema() =>
            {
                return Err(
                    here.error("YAML tags are not supported", "put a value that starts with `!` in quotes")
                );
            }
            Event::Scalar(text, style, anchor, tag) => {
                let is_tagged_as_text = tag.is_some_and(|tag| tag.suffix == "str");
                let is_plain = style == ScalarStyle::Plain && !is_tagged_as_text;
                let expanded_bytes = text.len() + 1;
                let content = Content::Scalar { text: text.into_owned(), is_plain };
                (
                    Rc::new(Node {
                        content,
                        place: here.clone(),
                        is_tagged_as_text,
                        expanded_bytes,
                        depth: 0,
                    }),
                    anchor,
                )
            }
            Event::Alias(anchor) => match anchors.get(&anchor) {
                Some(node) => (Rc::clone(node), 0),
                None => {
                    return Err(here.error("an alias inside its own anchor", "a value cannot contain itself"));
                }
            },
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                if stack.len() == MAX_DEPTH {
                    return Err(too_deep(&here));
                }
                let is_map = matches!(event, Event::MappingStart(..));
                stack.push(Open { is_map, anchor, start: here.span.start, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(open) = stack.pop() else { continue };
                let anchor = open.anchor;
                (Rc::new(close(open, &here, limit * MAX_EXPANSION, diagnostics)?), anchor)
            }
            _ => continue,
        };
        anchors.insert(anchor, node.clone());
        match (stack.last_mut(), &root) {
            (Some(parent), _) => parent.children.push(node),
            (None, _) if node.is_null() => {}
            (None, None) => root = Some(node),
            (None, Some(_)) => {
                return Err(node.place.error("a second YAML document", "give each policy a file of its own"));
            }
        }
    }
    root.ok_or_else(|| {
        place(0..0).error("the file is empty", "`gatewright init` writes a spec to start from")
    })
}

pub fn too_large(place: &Place, limit: usize) -> Diagnostic {
    let hint = match limit {
        MAX_SPEC_BYTES => "split it into several specs, or move a long list to `lists` in gatewright.yaml",
        _ => "split it into several lists",
    };
    place.error(format!("the file is larger than {} MiB", limit >> 20), hint)
}

fn too_deep(place: &Place) -> Diagnostic {
    place.error("nested deeper than 64 levels", "flatten the conditions, or split the rule")
}

fn syntax_error(place: Place, cause: &str) -> Diagnostic {
    let hint = if cause.contains("escape") || cause.contains("hexadecimal") {
        "in double quotes a backslash is YAML's escape: put patterns in single quotes"
    } else if cause.contains("anchor") || cause.contains("alias") {
        "put a value that starts with `*` or `&` in quotes"
    } else {
        "check the indentation (spaces, no tabs), and quote text that holds `: `, `#`, `[` or `{`"
    };
    place.error(format!("invalid YAML: {cause}"), hint)
}

fn close(
    open: Open,
    end: &Place,
    limit: usize,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Node, Diagnostic> {
    // Messages underline a collection's first line only.
    let first_line =
        end.source.text.get(open.start..end.span.end).unwrap_or_default().lines().next().unwrap_or_default();
    let place =
        Place { source: end.source.clone(), span: open.start..open.start + first_line.trim_end().len() };
    let expanded_bytes = 1 + open.children.iter().map(|child| child.expanded_bytes).sum::<usize>();
    let depth = 1 + open.children.iter().map(|child| child.depth).max().unwrap_or(0);
    if expanded_bytes > limit {
        return Err(place.error(
            format!("aliases expand to more than {} MiB", limit >> 20),
            "repeat less, or split the spec",
        ));
    }
    if depth > MAX_DEPTH {
        return Err(too_deep(&place));
    }
    let content = if open.is_map {
        Content::Map(entries(&open.children, diagnostics))
    } else {
        Content::List(open.children)
    };
    Ok(Node { content, place, is_tagged_as_text: false, expanded_bytes, depth })
}

/// Pairs keys with values. Keys merged in by `<<` give way to the map's own.
fn entries(children: &[Rc<Node>], diagnostics: &mut Vec<Diagnostic>) -> Vec<(Rc<Node>, Rc<Node>)> {
    let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
    for [key, value] in children.as_chunks::<2>().0 {
        let Content::Scalar { text, is_plain } = &key.content else {
            diagnostics.push(
                key.place.error("a key must be text", "put text that starts with `{` or `[` in quotes"),
            );
            continue;
        };
        if let Some(first) = seen.insert(&**text, key) {
            if diagnostics.len() < crate::MAX_DIAGNOSTICS_PER_FILE {
                let hint = format!(
                    "it is first given on line {}: merge the two, or remove one",
                    first.place.position().0
                );
                diagnostics.push(key.place.error(format!("duplicate key {}", quoted(text)), hint));
            }
        } else if text == "<<" && *is_plain {
            let maps =
                if let Content::List(maps) = &value.content { maps } else { std::slice::from_ref(value) };
            if maps.iter().any(|map| !matches!(map.content, Content::Map(_))) {
                diagnostics.push(key.place.error("`<<` merges maps only", "give it an alias of a map"));
            }
            merged.extend(maps.iter().flat_map(|map| map.entries()));
        } else {
            entries.push((key.clone(), value.clone()));
        }
    }
    entries.extend(merged.into_iter().filter(|(key, _)| seen.insert(key.text(), key).is_none()).cloned());
    entries
}
