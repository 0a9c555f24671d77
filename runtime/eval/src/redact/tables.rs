//! Finds the tables in a text. A header labels the cells of its own column.

use std::ops::Range;
use std::sync::OnceLock;

use gatewright_policy::re2::Node;

use super::fields::is_no_value;
use super::finder::Splitter;
use super::layouts::{LAYOUT_COUNT, LAYOUTS, Layout, Opening};
use super::prefix::Prefix;

struct Compiled {
    start: Prefix,
    header: Prefix,
    gap: Prefix,
    body: Prefix,
    row: Splitter,
    cell: Splitter,
    text: Splitter,
}

static COMPILED: [OnceLock<Compiled>; LAYOUT_COUNT] = [const { OnceLock::new() }; _];

/// A table whose header names something that a class masks.
pub(super) struct Table<T> {
    /// The index of that class among those that were asked about.
    reader: usize,
    pub header: Range<usize>,
    /// Each text in such a column, with what was made of the column's name.
    pub cells: Vec<(Range<usize>, T)>,
}

impl Compiled {
    fn new(layout: &Layout) -> Self {
        let [start, header, gap, body] =
            [&layout.start, &layout.header, &layout.gap, &layout.body].map(|source| Prefix::known(source));
        let [row, cell, text] =
            [&layout.row, &layout.cell, &layout.text].map(|source| Splitter::known(source));
        Self { start, header, gap, body, row, cell, text }
    }

    /// The header of the table whose start is at `at`.
    fn header(&self, text: &[u8], at: usize) -> Option<Range<usize>> {
        let header_at = |start: usize| Some(start..start + self.header.length(&text[start..])?);
        // A line's first number may be its first cell.
        let is_numbered = |start: usize| text[at..start].iter().any(u8::is_ascii_digit) && text[at] != b'<';
        let start = at + self.start.length(&text[at..])?;
        header_at(start).or_else(|| is_numbered(start).then(|| header_at(at))?)
    }

    /// The tables, one for each of `readers` that finds a column in the header at `at`, and their common end.
    fn tables<T: Clone>(
        &self,
        text: &[u8],
        at: usize,
        readers: impl Iterator<Item = usize>,
        read: impl Fn(usize, &[u8]) -> Option<T>,
    ) -> Option<(Vec<Table<T>>, usize)> {
        let (header, mut names, mut column) = (self.header(text, at)?, Vec::new(), 0);
        self.cell.each(text, header.clone(), |cell| {
            self.text.each(text, cell, |name| names.push((column, &text[name])));
            column += 1;
        });
        let (mut tables, mut columns) = (Vec::new(), Vec::new());
        for reader in readers {
            let (table, known) = (tables.len(), columns.len());
            columns.extend(
                names.iter().filter_map(|&(column, name)| Some((column, table, read(reader, name)?))),
            );
            tables.extend((columns.len() > known).then(|| Table {
                reader,
                header: header.clone(),
                cells: Vec::new(),
            }));
        }
        columns.first()?;
        let first = header.end + self.gap.length(&text[header.end..])?;
        let (end, mut cells) = (first + self.body.length(&text[first..])?, Vec::new());
        self.row.each(text, first..end, |row| {
            cells.clear();
            self.cell.each(text, row, |cell| cells.push(cell));
            for (column, table, kind) in columns.iter().filter(|(column, ..)| *column < cells.len()) {
                self.text.each(text, cells[*column].clone(), |value| {
                    if !is_no_value(&text[value.clone()]) {
                        tables[*table].cells.push((value, kind.clone()));
                    }
                });
            }
        });
        Some((tables, end))
    }
}

/// Each layout that has a sign, with the pattern for it.
pub(super) fn signs() -> impl Iterator<Item = (usize, Node)> {
    LAYOUTS.iter().enumerate().filter_map(|(index, layout)| match layout.opening {
        Opening::Sign(first) => Some((index, Node::known(&format!("(?:{}){first}", layout.start)))),
        Opening::Line { .. } | Opening::FirstLine => None,
    })
}

/// The lines that hold one of these `words` and no `stranger`, from where a header in them would start.
fn lines(text: &[u8], words: &[usize], stranger: u8) -> Vec<Range<usize>> {
    let (mut lines, mut judged) = (Vec::new(), 0);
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
        lines.extend(start.filter(|_| text.get(judged) == Some(&b'\n')).map(|start| start..judged));
    }
    lines
}

/// For each of `classes`, the tables with a column for which `read` gives something. Each such name holds one of
/// `words`. `signs` are the layouts and places at which one of the [`signs`] was found.
pub(super) fn find<T: Clone>(
    text: &[u8],
    words: &[usize],
    signs: &[(usize, usize)],
    classes: &[usize],
    read: impl Fn(usize, &[u8]) -> Option<T>,
) -> Vec<Vec<Table<T>>> {
    let mut by_class = Vec::from_iter(classes.iter().map(|_| Vec::new()));
    let [without_colon, without_quote] = [b':', b'"'].map(|stranger| lines(text, words, stranger));
    let (mut starts, mut read_until) = (Vec::new(), Vec::new());
    for (index, layout) in LAYOUTS.iter().enumerate() {
        match layout.opening {
            Opening::Line { delimiters: [one, other], stranger } => {
                let lines = if stranger == b':' { &without_colon } else { &without_quote };
                let is_delimited =
                    |line: &&Range<usize>| memchr::memchr2(one, other, &text[(*line).clone()]).is_some();
                starts.extend(lines.iter().filter(is_delimited).map(|line| line.start));
            }
            Opening::FirstLine => {
                starts.extend(without_colon.iter().map(|line| line.start).take_while(|&start| start == 0))
            }
            Opening::Sign(_) => starts.extend(signs.iter().filter(|sign| sign.0 == index).map(|sign| sign.1)),
        }
        read_until.clear();
        for start in starts.drain(..) {
            read_until.resize(classes.len(), 0);
            let compiled = COMPILED[index].get_or_init(|| Compiled::new(layout));
            let readers = (0..classes.len()).filter(|&reader| start >= read_until[reader]);
            let found = compiled.tables(text, start, readers, |reader, name| read(classes[reader], name));
            let (tables, end) = found.unwrap_or_default();
            for table in tables {
                read_until[table.reader] = end;
                by_class[table.reader].push(table);
            }
        }
    }
    by_class
}
