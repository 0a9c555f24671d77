//! Turns the Markdown pages into HTML, so that both say the same.

use gatewright_emit as emit;
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd, html};
use serde_json::{Value, json};
use similar::{Algorithm, DiffTag};

use super::{TEMPLATES, escaped, highlight};

/// The page's opening, the rest of it from its first section on, and its sections.
/// `rewrites` are the before and after of each example that is rewritten, in order.
pub(super) fn article(markdown: &str, rewrites: Vec<[String; 2]>) -> Value {
    // The Markdown's own HTML is its banner and `<code>`. Nothing else may become markup.
    let mut events = Parser::new_ext(markdown, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Html(_) => None,
        Event::InlineHtml(tag) if !matches!(&*tag, "<code>" | "</code>") => Some(Event::Text(tag)),
        _ => Some(event),
    });
    let (mut parts, mut sections) = ([Vec::new(), Vec::new()], Vec::new());
    let (mut rewrites, mut follows_input) = (rewrites.into_iter(), false);
    let raw = |html: String| Event::Html(html.into());
    while let Some(event) = events.next() {
        let event = match event {
            Event::Start(Tag::Heading { level: HeadingLevel::H2, .. }) => {
                let title = text_until(&mut events, TagEnd::Heading(HeadingLevel::H2));
                let anchor =
                    title.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
                sections.push(json!({"anchor": anchor, "title": title}));
                raw(format!("<h2 id=\"{anchor}\">{}</h2>\n", escaped(&title)))
            }
            Event::Start(Tag::Heading { .. }) => {
                follows_input = false;
                event
            }
            // An example's first block is its input, and a second one is what that became.
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                let code = text_until(&mut events, TagEnd::CodeBlock);
                let rewrite = std::mem::replace(&mut follows_input, true).then(|| rewrites.next()).flatten();
                raw(rewrite.map_or_else(
                    || highlight::block(&language, &code),
                    |[before, after]| comparison(&before, &after),
                ))
            }
            Event::Start(Tag::Table(_)) => raw(table(&mut events)),
            _ => event,
        };
        parts[usize::from(!sections.is_empty())].push(event);
    }
    let [opening, rest] = parts.map(|events| as_html(events.into_iter()));
    json!({"opening": opening, "rest": rest, "sections": sections})
}

fn as_html<'e>(events: impl Iterator<Item = Event<'e>>) -> String {
    let mut out = String::new();
    html::push_html(&mut out, events);
    out
}

/// The rest of a table. Each cell repeats its column's name, which a phone shows in place of the head.
fn table<'e>(events: &mut impl Iterator<Item = Event<'e>>) -> String {
    let mut rows: Vec<Vec<String>> = Vec::new();
    while let Some(event) = events.next().filter(|event| *event != Event::End(TagEnd::Table)) {
        match (event, rows.last_mut()) {
            (Event::Start(Tag::TableHead | Tag::TableRow), _) => rows.push(Vec::new()),
            (Event::Start(Tag::TableCell), Some(row)) => {
                row.push(as_html(events.take_while(|event| *event != Event::End(TagEnd::TableCell))));
            }
            _ => {}
        }
    }
    emit::template::render(&TEMPLATES, "table", &json!({"rows": rows}))
}

fn text_until<'e>(events: &mut impl Iterator<Item = Event<'e>>, end: TagEnd) -> String {
    let inside = events.take_while(|event| *event != Event::End(end));
    inside
        .filter_map(|event| {
            if let Event::Text(text) | Event::Code(text) = event { Some(text.into_string()) } else { None }
        })
        .collect()
}

/// Both texts side by side, with what differs marked.
pub(super) fn comparison(before: &str, after: &str) -> String {
    let (old, new) = (pieces(before), pieces(after));
    let mut sides = [Vec::new(), Vec::new()];
    for change in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, old_range, new_range) = change.as_tag_tuple();
        for (side, (texts, element)) in
            sides.iter_mut().zip([(&old[old_range], "del"), (&new[new_range], "ins")])
        {
            let text = escaped(&texts.concat());
            side.push(if tag == DiffTag::Equal || text.is_empty() {
                text
            } else {
                format!("<{element}>{text}</{element}>")
            });
        }
    }
    let figures = ["Before", "After"].into_iter().zip(sides).map(|(caption, side)| {
        format!(
            "<figure><figcaption>{caption}</figcaption><pre><code>{}</code></pre></figure>",
            side.concat()
        )
    });
    format!("<div class=\"rewrite\">{}</div>\n", figures.collect::<String>())
}

/// Cuts at JSON's punctuation, escapes and spaces, so that an identifier or a token is one piece.
fn pieces(text: &str) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let length = match rest.find(|c: char| c.is_ascii_whitespace() || "\"\\,:{}".contains(c)) {
            Some(0) if rest.starts_with('\\') => {
                rest.ceil_char_boundary(rest.len() - rest.trim_start_matches('\\').len() + 1)
            }
            found => found.unwrap_or(rest.len()).max(1),
        };
        let (piece, later) = rest.split_at(length);
        pieces.push(piece);
        rest = later;
    }
    pieces
}
