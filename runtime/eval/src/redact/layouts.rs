//! The ways to write a table in a text.

use std::sync::LazyLock;

/// One way to write a table. The patterns read the decoded text, in which `\x1F` stands for `_`.
pub struct Layout {
    pub about: &'static str,
    /// What every such table has. It begins with a literal, which Go finds quickly.
    pub hint: String,
    /// What comes before the header, the header, what may follow it, and all the rows.
    pub start: String,
    pub header: String,
    pub gap: String,
    pub body: String,
    /// One row of the body, one cell of a row, and a text in a cell.
    pub row: String,
    pub cell: String,
    pub text: String,
    pub opening: Opening,
}

/// How the places are found where a header may start.
#[derive(Clone, Copy)]
pub enum Opening {
    /// A line with a key or a label in it, one of these delimiters, and not this stranger.
    Line {
        delimiters: [u8; 2],
        stranger: u8,
    },
    FirstLine,
    /// Its `start` and this, with which its header begins, are rare enough to search for.
    Sign(&'static str),
}

/// The start of a JSON string, or a line's start and its number.
const LINE: &str = r#": ?"|(?m:^)(?: *\d+[→\t])?"#;
/// Rego marks the headers that matter with these, and a row may look like one.
const MARKS: &str = r"[\x1C\x1D]*";

fn delimited(about: &'static str, delimiter: &str, header: String) -> Layout {
    let byte = if delimiter == r"\t" { b'\t' } else { delimiter.as_bytes()[0] };
    let quoted = r#" *"(?:[^"]|"")*""#;
    let cell = format!(r"(?:{quoted})?(?:\\\||[^\n{delimiter}])*");
    let row = format!("{cell}(?:[{delimiter}]{cell})+");
    Layout {
        about,
        hint: format!(r"\n[^\n]*[{delimiter}]"),
        start: LINE.to_owned(),
        header: format!(r"(?:{header})\r?(?m:$)"),
        gap: String::new(),
        // A rule alone is no body: what stands above it may be the label of what follows.
        body: format!(r"(?:(?:\n[-+=─┼├┤ ]+\r?)*\n{MARKS}{row})+"),
        row,
        cell: format!(r"{cell}[{delimiter}]|{quoted}|[^\n{delimiter}]+"),
        text: format!(r#"[^\s"{delimiter}](?:(?:[^"]|"")*[^\s"{delimiter}])?"#),
        opening: Opening::Line { delimiters: [byte; 2], stranger: b':' },
    }
}

/// A header of plain names. None begins with a space, as the words of code and prose do after a comma.
fn names(delimiter: &str) -> String {
    let name = r#"(?:"[^\n":]*"|[\w\x1F#\x{80}-\x{10FFFF}][\w\x1F ().#/'\x{80}-\x{10FFFF}-]*)"#;
    format!("(?:{delimiter}{name}|{name})(?:{delimiter}{name})+")
}

fn bracketed(about: &'static str, start: &str, gap: &str) -> Layout {
    let string = r#""(?:[^"]|"+\s*[^\s",\])])*"+|(?:'[^'\n]*')+"#;
    let cell = format!(r#"{string}|[^\s"',\[\](){{}}]+(?:\([^()]*\))?|\[[^\[\]]*\]|\{{[^{{}}]*\}}"#);
    let name = r#"(?:"[^"\n]*"|'[^'\n]*'|\{[^{}\[\]]*\})"#;
    let row = format!(r"[\[(]\s*(?:{cell})(?:,\s*(?:{cell}))*,?\s*[\])]");
    Layout {
        about,
        hint: r"\[\s*[\[(]".to_owned(),
        start: start.to_owned(),
        header: format!(r"\[\s*{name}(?:,\s*{name})*,?\s*\]"),
        gap: gap.to_owned(),
        body: format!(r"{MARKS}{row}(?:,\s*{MARKS}{row})*"),
        row,
        cell: format!(r"[\[(,]\s*(?:{cell})"),
        text: r#"[^\s"'\[(,](?:[^"]*[^\s"'])?"#.to_owned(),
        opening: Opening::Sign(r#"\[\s*["'{]"#),
    }
}

fn aligned() -> Layout {
    let cell = r"\S+(?: \S+)*";
    let row = r"[^\s-][^\n]*  [^\n]*";
    let (capitals, names) = (r"[A-Z][A-Z\d\x1F -]*", r"[A-Za-z][\w\x1F ]*");
    Layout {
        about: "Columns two or more spaces apart, under capitals or a rule: `kubectl`, `docker` and `sqlite3`.",
        hint: r"  [^\n]*\n\S".to_owned(),
        start: LINE.to_owned(),
        header: format!(r"(?:{capitals}  {capitals}|{names}  {names}\r?\n-+ [- ]+)\r?(?m:$)"),
        gap: String::new(),
        body: format!(r"(?:\n{row})+"),
        row: row.to_owned(),
        cell: cell.to_owned(),
        opening: Opening::Line { delimiters: [b' '; 2], stranger: b':' },
        text: r#"[^\s"](?:[^"]*[^\s"])?"#.to_owned(),
    }
}

fn one_column() -> Layout {
    let line = r"[^\n]+".to_owned();
    Layout {
        about: "A text that is one column: CSV, or what `psql` prints.",
        hint: r"^ *[a-z][\w\x1F]* *\r?\n".to_owned(),
        start: "^".to_owned(),
        header: r"(?:[a-z][a-z\d\x1F]*| +[a-z][a-z\d\x1F]* *\r?\n-+)\r?(?m:$)".to_owned(),
        gap: String::new(),
        body: r"(?:\n[^\s(][^\n]*|\n [^\n]*)+".to_owned(),
        row: line.clone(),
        cell: line,
        opening: Opening::FirstLine,
        text: r#"[^\s"](?:[^"]*[^\s"])?"#.to_owned(),
    }
}

fn insert() -> Layout {
    let name = r#"["\x60]?[\w\x1F]+["\x60]?"#;
    Layout {
        hint: r"\)\s*(?:VALUES|values)".to_owned(),
        header: format!(r"\(\s*{name}(?:,\s*{name})*\s*\)"),
        opening: Opening::Sign(r"\("),
        // A parameter, such as `?` or `:name`, has no text.
        text: r#"(?P<before>^[(,]\s*(?:["'\x60]|\b))(?P<mask>[^\s"'\x60](?:[^"]*[^\s"'\x60])?)"#.to_owned(),
        ..bracketed("An SQL `INSERT`.", r#"(?:INTO|into) [\w\x1F."\x60]+\s*"#, r"\s*(?:VALUES|values)\s*")
    }
}

fn html() -> Layout {
    let inside = r"(?:[^<]|</?[^t/])*";
    let [heading, data] = ["th", "td"].map(|tag| format!(r"(?:<{tag}\b{inside}</{tag}>\s*)+"));
    let cell = format!(r"<t[hd]\b{inside}</t[hd]>");
    let row = format!(r"<tr\b[^<>]*>\s*(?:{cell}\s*)+</tr>");
    Layout {
        about: "HTML.",
        hint: "<tr".to_owned(),
        start: r"<(?:table|thead|tbody|/caption|/colgroup)\b[^<>]*>\s*".to_owned(),
        header: format!(r"<tr\b[^<>]*>\s*(?:{heading}|{data})</tr>"),
        opening: Opening::Sign("<tr"),
        gap: String::new(),
        body: format!(r"(?:(?:\s|</?t(?:head|body)\b[^<>]*>)*{MARKS}{row})+"),
        row,
        cell,
        text: r#"(?P<before>>\s*)(?P<mask>[^\s<>"](?:[^<"]*[^\s<"])?)"#.to_owned(),
    }
}

pub(super) const LAYOUT_COUNT: usize = 11;

pub static LAYOUTS: LazyLock<[Layout; LAYOUT_COUNT]> = LazyLock::new(|| {
    let ruled = r#"[^\n"|│]*(?:[|│][^\n"|│]*)+\n[ |:+├]*[-=─]{2}[-+=|:─┼┤ ]*"#;
    [
        delimited("CSV.", ",", names(",") + r"|[\w\x1F]+(?:, [\w\x1F]+)+"),
        delimited("CSV with semicolons.", ";", names(";")),
        delimited("TSV.", r"\t", names(r"\t")),
        delimited("Bars, as SQLite prints them.", "|", names(r"\|")),
        Layout {
            text: r#"[^\s"|│*\x60](?:[^"]*[^\s"|│*\x60])?"#.to_owned(),
            opening: Opening::Line { delimiters: [b'|', "│".as_bytes()[0]], stranger: b'"' },
            ..delimited(
                "Bars with a rule under the header: Markdown, and what database shells print.",
                "|│",
                ruled.to_owned(),
            )
        },
        aligned(),
        one_column(),
        bracketed(
            "A list of columns, and after it a list of rows.",
            r#"(?:[Cc]olumns|[Cc]ols|[Ff]ields|[Hh]eaders?|[Nn]ames)["']? ?[:=]\s*"#,
            r"[^\[\]]*(?:\[[^\[\]()]*\][^\[\]]*)?\[\s*",
        ),
        bracketed("A list of rows, of which the first is the header.", r"\[\s*", r",\s*"),
        html(),
        insert(),
    ]
});
