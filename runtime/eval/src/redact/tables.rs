//! Tables in a text. A header labels the cells of its own column.

use std::ops::Range;
use std::sync::LazyLock;

use gatewright_policy::re2::Node;

use super::fields::is_no_value;
use super::prefix::Prefix;
use crate::Pattern;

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
}

/// These layouts have a `start` that is rare enough to search for. The others start with a line.
pub(super) const MARKED: Range<usize> = 7..11;
/// The layout whose header may have a colon, and the one that only a text's first line can begin.
const RULED: usize = 4;
const ONE_COLUMN: usize = 6;

/// The start of a JSON string, or a line's start and its number.
const LINE: &str = r#": ?"|(?m:^)(?: *\d+[→\t])?"#;
/// Rego marks the headers that matter with these, and a row may look like one.
const MARKS: &str = r"[\x1C\x1D]*";

fn delimited(about: &'static str, delimiter: &str, header: String) -> Layout {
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
        text: r#"[^\s"](?:[^"]*[^\s"])?"#.to_owned(),
    }
}

fn insert() -> Layout {
    let name = r#"["\x60]?[\w\x1F]+["\x60]?"#;
    Layout {
        hint: r"\)\s*(?:VALUES|values)".to_owned(),
        header: format!(r"\(\s*{name}(?:,\s*{name})*\s*\)"),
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
        gap: String::new(),
        body: format!(r"(?:(?:\s|</?t(?:head|body)\b[^<>]*>)*{MARKS}{row})+"),
        row,
        cell,
        text: r#"(?P<before>>\s*)(?P<mask>[^\s<>"](?:[^<"]*[^\s<"])?)"#.to_owned(),
    }
}

pub static LAYOUTS: LazyLock<[Layout; 11]> = LazyLock::new(|| {
    let ruled = r#"[^\n"|│]*(?:[|│][^\n"|│]*)+\n[ |:+├]*[-=─]{2}[-+=|:─┼┤ ]*"#;
    [
        delimited("CSV.", ",", names(",") + r"|[\w\x1F]+(?:, [\w\x1F]+)+"),
        delimited("CSV with semicolons.", ";", names(";")),
        delimited("TSV.", r"\t", names(r"\t")),
        delimited("Bars, as SQLite prints them.", "|", names(r"\|")),
        Layout {
            text: r#"[^\s"|│*\x60](?:[^"]*[^\s"|│*\x60])?"#.to_owned(),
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

struct Compiled {
    start: Prefix,
    header: Prefix,
    gap: Prefix,
    body: Prefix,
    row: Pattern,
    cell: Pattern,
    text: Pattern,
}

static COMPILED: [LazyLock<Compiled>; 11] = {
    macro_rules! each {
        ($($index:literal)*) => { [$(LazyLock::new(|| Compiled::new(&LAYOUTS[$index]))),*] };
    }
    each!(0 1 2 3 4 5 6 7 8 9 10)
};

/// A table whose header names something that a class masks.
pub(super) struct Table<T> {
    pub header: Range<usize>,
    /// Each text in such a column, with what was made of the column's name.
    pub cells: Vec<(Range<usize>, T)>,
}

impl Compiled {
    fn new(layout: &Layout) -> Self {
        let [start, header, gap, body] =
            [&layout.start, &layout.header, &layout.gap, &layout.body].map(|source| Prefix::known(source));
        let [row, cell, text] =
            [&layout.row, &layout.cell, &layout.text].map(|source| Node::known(source).into());
        Self { start, header, gap, body, row, cell, text }
    }

    /// The places of the matches of `pattern` in a part of `text`.
    fn parts(pattern: &Pattern, text: &[u8], within: Range<usize>) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        pattern.each_mask(&text[within.clone()], 0, |part| {
            parts.push(within.start + part.start..within.start + part.end)
        });
        parts
    }

    /// The table whose start is at `at`, and its end.
    fn table<T: Clone>(
        &self,
        text: &[u8],
        at: usize,
        read: &impl Fn(&[u8]) -> Option<T>,
    ) -> Option<(Table<T>, usize)> {
        let header_at = |start: usize| Some(start..start + self.header.length(&text[start..])?);
        // A line's first number may be its first cell.
        let is_numbered = |start: usize| text[at..start].iter().any(u8::is_ascii_digit) && text[at] != b'<';
        let start = at + self.start.length(&text[at..])?;
        let header = header_at(start).or_else(|| is_numbered(start).then(|| header_at(at))?)?;
        let cells = Self::parts(&self.cell, text, header.clone()).into_iter().enumerate();
        let names = cells.flat_map(|(column, cell)| {
            Self::parts(&self.text, text, cell).into_iter().map(move |name| (column, name))
        });
        let columns: Vec<_> = names.filter_map(|(column, name)| Some((column, read(&text[name])?))).collect();
        let (last, _) = columns.last()?;
        let first = header.end + self.gap.length(&text[header.end..])?;
        let body = first..first + self.body.length(&text[first..])?;
        let (mut cells, mut own) = (Vec::new(), Vec::new());
        for row in Self::parts(&self.row, text, body.clone()) {
            own.clear();
            own.extend(self.cell.regex().find_iter(&text[row.clone()]).take(last + 1));
            for (cell, kind) in columns.iter().filter_map(|(column, kind)| Some((own.get(*column)?, kind))) {
                let texts = Self::parts(&self.text, text, row.start + cell.start()..row.start + cell.end());
                let values = texts.into_iter().filter(|value| !is_no_value(&text[value.clone()]));
                cells.extend(values.map(|value| (value, kind.clone())));
            }
        }
        Some((Table { header, cells }, body.end))
    }
}

/// The start and the header's first character, for one of the [`MARKED`] layouts.
pub(super) fn sign(layout: usize) -> Node {
    let first = match &LAYOUTS[layout].header[..2] {
        "<t" => "<tr",
        r"\(" => r"\(",
        _ => r#"\[\s*["'{]"#,
    };
    Node::known(&format!("(?:{}){first}", LAYOUTS[layout].start))
}

/// Where the header of a delimited table would start, if it held one of these `words`. It has no `stranger`.
fn line_starts(text: &[u8], words: &[usize], stranger: u8) -> Vec<usize> {
    let (mut starts, mut judged) = (Vec::new(), 0);
    for &word in words {
        if word < judged {
            continue;
        }
        let start = match memchr::memrchr2(b'\n', stranger, &text[..word]).map(|at| &text[..=at]) {
            Some([before @ .., b':', b'"'] | [before @ .., b':', b' ', b'"'] | [before @ .., b':']) => {
                Some(before.len())
            }
            Some([.., b'"']) => None,
            line => Some(line.map_or(0, <[u8]>::len)),
        };
        judged = memchr::memchr2(b'\n', stranger, &text[word + 1..]).map_or(text.len(), |at| word + 1 + at);
        starts.extend(start.filter(|_| text.get(judged) == Some(&b'\n')));
    }
    starts
}

/// The tables with a column for which `read` gives something. Each such name holds one of `words`. `signs` are the
/// layouts and places at which a [`sign`] was found.
pub(super) fn find<T: Clone>(
    text: &[u8],
    words: &[usize],
    signs: &[(usize, usize)],
    read: impl Fn(&[u8]) -> Option<T>,
) -> Vec<Table<T>> {
    let (mut tables, lines) = (Vec::new(), [b':', b'"'].map(|stranger| line_starts(text, words, stranger)));
    for (layout, compiled) in COMPILED.iter().enumerate() {
        let delimiters: &[u8] =
            [b",".as_slice(), b";", b"\t", b"|", b"|\xe2", b" "].get(layout).unwrap_or(&b"".as_slice());
        let may_start = |&&start: &&usize| match layout {
            ONE_COLUMN => start == 0,
            _ if delimiters.is_empty() => false,
            _ => {
                text[start..].iter().take_while(|&&byte| byte != b'\n').any(|byte| delimiters.contains(byte))
            }
        };
        let marked = signs.iter().filter(|(own, _)| *own == layout).map(|(_, start)| start);
        let mut read_until = 0;
        for &start in lines[usize::from(layout == RULED)].iter().filter(may_start).chain(marked) {
            if let Some((table, end)) =
                (start >= read_until).then(|| compiled.table(text, start, &read)).flatten()
            {
                tables.push(table);
                read_until = end;
            }
        }
    }
    tables
}
