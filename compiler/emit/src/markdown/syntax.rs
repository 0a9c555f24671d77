//! Markdown that GitHub and MkDocs read alike. Users' text enters a page only through here.

use gatewright_core::describe::one_line;

/// Text on one line in which nothing is markup.
pub fn text(text: &str) -> String {
    let line: Vec<char> = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c }).collect();
    let mut out = String::new();
    for (index, &c) in line.iter().enumerate() {
        let is_in_word = index > 0
            && line[index - 1].is_alphanumeric()
            && line.get(index + 1).is_some_and(|next| next.is_alphanumeric());
        match c {
            '&' => out += "&amp;",
            '<' => out += "&lt;",
            '>' => out += "&gt;",
            '_' if is_in_word => out.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '#' => out.extend(['\\', c]),
            // Not every renderer takes a backslash before these, and some run templates or maths.
            '|' | '~' | '$' | '{' => out += &format!("&#{};", u32::from(c)),
            _ if c != ' ' && one_line(&c.to_string()).is_empty() => {}
            _ => out.push(c),
        }
    }
    out
}

/// As [`text`], at the start of a line, where a dash or a number would begin a list.
pub fn line(own: &str) -> String {
    let escaped = text(own.trim());
    let digits = escaped.bytes().take_while(u8::is_ascii_digit).count();
    match escaped[digits..].chars().next() {
        Some(mark @ ('.' | ')')) if digits > 0 => {
            format!("{}&#{};{}", &escaped[..digits], u32::from(mark), &escaped[digits + 1..])
        }
        Some(mark @ ('-' | '+' | '=' | '!' | ':')) if digits == 0 => {
            format!("&#{};{}", u32::from(mark), &escaped[1..])
        }
        _ => escaped,
    }
}

/// A code span that is safe in a table too.
pub fn code(own: &str) -> String {
    let shown = own.replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t");
    let is_simple = !shown.is_empty()
        && !shown.contains(['`', '|'])
        && !shown.contains("{{")
        && one_line(&shown) == shown;
    if is_simple { format!("`{shown}`") } else { format!("<code>{}</code>", text(&shown)) }
}

/// One paragraph of a spec's `docs`, where text in backticks is code.
pub fn prose(own: &str) -> String {
    let parts: Vec<_> = own.trim().split('`').collect();
    if parts.len() % 2 == 0 || parts[1..].iter().rev().skip(1).any(|part| part.is_empty()) {
        return line(own);
    }
    let part = |(index, part): (usize, &&str)| match index {
        0 => line(part) + if part.ends_with(char::is_whitespace) { " " } else { "" },
        _ if index % 2 == 1 => code(&one_line(part)),
        _ => text(part),
    };
    parts.iter().enumerate().map(part).collect()
}

/// A fenced block whose fence is longer than any run of backticks in it.
pub fn fenced(language: &str, content: &str) -> String {
    let longest = content.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", content.trim_end_matches('\n'))
}

/// Each paragraph of `texts`, as [`prose`].
pub fn paragraphs<'t>(texts: impl IntoIterator<Item = &'t str>) -> Vec<String> {
    texts.into_iter().flat_map(|text| text.split("\n\n")).map(prose).collect()
}
