//! Reads the members of a list from a text, CSV, JSON or YAML file. Each member keeps its place there.

mod table;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use gatewright_eval::json::{Document, Json, Kind};
use gatewright_eval::{Pattern, text};

use crate::diagnostic::{Diagnostic, Place, Source, quoted, suggestion};
use crate::yaml::{self, Content, MAX_LIST_BYTES, Node};

type Members = Vec<Rc<Node>>;

/// A line with a bullet, quotes or a final separator, or with a separator after a host, an address or a number.
static SEVERAL: Pattern = Pattern::new(r#"^[*-] |^".*"$|[,;]$|^[^ ,;/]*[\d.@][^ ,;/]*[\t,;]"#);

/// `name` is the list's, and `column` what gatewright.yaml says of where its members are.
pub(crate) fn members(source: &Arc<Source>, name: &str, column: Option<&str>) -> Result<Members, Diagnostic> {
    let start = Place { source: source.clone(), span: 0..0 };
    let ending = source.path.rsplit_once('.').map(|(_, ending)| ending.to_ascii_lowercase());
    let members = match ending.as_deref() {
        _ if source.text.trim().is_empty() => Vec::new(),
        Some("json") => {
            let document = Document::parse(source.text.as_bytes()).map_err(|error| {
                let at = source.text.floor_char_boundary(error.offset);
                Place { span: at..at, ..start.clone() }
                    .error(format!("invalid JSON: {}", error.cause), r#"write a list: ["a", "b"]"#)
            })?;
            in_tree(&json_node(document.root(), source), column)?
        }
        Some("yaml" | "yml") => {
            let mut errors = Vec::new();
            let root = yaml::parse(source, MAX_LIST_BYTES, &mut errors);
            errors.into_iter().next().map_or(Ok(()), Err)?;
            root.map_or(Ok(Vec::new()), |root| in_tree(&root, column))?
        }
        Some("csv" | "tsv") => table::members(source, name, column)?,
        _ if column.is_some() => table::members(source, name, column)?,
        _ => lines(source)?,
    };
    match members.is_empty() {
        true => Err(start.error(
            format!("the list {} has no members", quoted(name)),
            "add one, or remove the list and the rules that use it",
        )),
        false => Ok(members),
    }
}

/// None if the text is blank.
fn member(written: &str, source: &Arc<Source>, span: Range<usize>) -> Option<Rc<Node>> {
    let text = Some(text::visible(written).into_owned()).filter(|text| !text.is_empty())?;
    Some(Node::new(Content::Scalar { text, is_plain: false }, Place { source: source.clone(), span }))
}

/// Where `part`, which is a slice of the source's text, lies in it.
fn span_of(part: &str, source: &Source) -> Range<usize> {
    let start = part.as_ptr().addr() - source.text.as_ptr().addr();
    start..start + part.len()
}

/// One member a line. A `#` that stands alone or starts a line starts a comment.
fn lines(source: &Arc<Source>) -> Result<Members, Diagnostic> {
    let lines =
        source.text.lines().map(str::trim).filter(|line| !line.starts_with('#') && !line.starts_with("```"));
    let without_comment = |line: &'_ str| {
        line.match_indices('#').map(|(at, _)| at).find(|at| line[..*at].ends_with([' ', '\t']))
    };
    let texts = lines.map(|line| line[..without_comment(line).unwrap_or(line.len())].trim_end());
    let members: Members = texts.filter_map(|text| member(text, source, span_of(text, source))).collect();
    match members.iter().find(|member| SEVERAL.is_match(&source.text[member.place.span.clone()])) {
        Some(odd) => Err(odd.place.error("this line looks like a part of a list, and not like one member", "write one member a line, with no quotes, dashes or commas round it; or use a `.csv`, `.json` or `.yaml` file")),
        None => Ok(members),
    }
}

fn json_node(json: Json, source: &Arc<Source>) -> Rc<Node> {
    let span = span_of(json.raw(), source);
    let place = Place {
        source: source.clone(),
        span: if json.is_container() { span.start..span.start + 1 } else { span },
    };
    let text = |text: &str, is_plain| Content::Scalar { text: text.to_owned(), is_plain };
    let content = match json.kind() {
        Kind::Array => Content::List(json.items().map(|item| json_node(item, source)).collect()),
        Kind::Object => {
            let entry = |(key, value): (std::borrow::Cow<str>, _)| {
                (Node::new(text(&key, false), place.clone()), json_node(value, source))
            };
            Content::Map(json.members().into_iter().map(entry).collect())
        }
        _ => json.as_str().map_or_else(|| text(json.raw(), true), |own| text(&own, false)),
    };
    Node::new(content, place)
}

/// The members of a list, of the one list in a map, or at `key` in either.
fn in_tree(node: &Rc<Node>, key: Option<&str>) -> Result<Members, Diagnostic> {
    let lists = || node.entries().iter().filter(|(_, value)| matches!(value.content, Content::List(_)));
    let choose = |what: &str, node: &Node| {
        let keys = node.entries().iter().map(|(key, _)| key.text());
        let hint = suggestion(key.unwrap_or_default(), keys);
        let message = key
            .map_or(format!("{what} has several keys"), |key| format!("{what} has no key {}", quoted(key)));
        node.place.error(message, format!("name the one with the members as the list's `column`: {hint}"))
    };
    match &node.content {
        Content::List(items) => {
            let of_item = |item: &Rc<Node>| match (item.entries(), key) {
                ([], _) => Ok(item.clone()),
                ([(_, only)], None) => Ok(only.clone()),
                (_, key) => {
                    key.and_then(|key| item.shared(key)).cloned().ok_or_else(|| choose("this entry", item))
                }
            };
            let members: Members = items.iter().map(of_item).collect::<Result<_, _>>()?;
            match members.iter().find(|member| !member.is_scalar()) {
                Some(odd) => Err(odd
                    .place
                    .error("a member of a list must be a text or a number", "list each by itself")),
                None => Ok(members.into_iter().filter(|member| !member.is_null()).collect()),
            }
        }
        Content::Map(_) => match (key.and_then(|key| node.shared(key)), &Vec::from_iter(lists())[..]) {
            (Some(list), _) => in_tree(list, None),
            (None, [(_, only)]) if key.is_none() || !only.item(0).is_scalar() => in_tree(only, key),
            _ => Err(choose("the file", node)),
        },
        Content::Scalar { .. } => Err(node
            .place
            .error("the file holds no list", "start each member's line with `- `, or name the file `.txt`")),
    }
}
