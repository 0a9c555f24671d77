//! Reads one column of a CSV or TSV file, as spreadsheets and people save it.

use std::sync::Arc;

use gatewright_eval::{Pattern, text};

use super::{Members, member};
use crate::diagnostic::{Diagnostic, Place, Source, quoted, suggestion};

const DELIMITERS: [u8; 3] = *b",;\t";
/// What people write above a column of such members.
static HEADING: Pattern = Pattern::new(
    r"(?i)^(?:[a-z]+[ _-]){0,3}(?:account|address|board|channel|code|customer|domain|e-?mail|entry|folder|group|host|hostname|id|ip|item|key|member|name|number|path|project|recipient|repo|repository|sender|table|tenant|tool|url|user|username|value)(?:e?s)?$|(?-i:^[A-Za-z]+I[Dd]s?$)",
);
/// How a spreadsheet shortens a long number, and so loses it.
static ROUNDED: Pattern = Pattern::new(r"^\d[.,]\d+E\+\d\d$");

struct Row {
    cells: Vec<String>,
    place: Place,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }

    fn find(&self, heading: &str) -> Option<usize> {
        self.cells.iter().position(|cell| text::name(cell) == text::name(heading))
    }
}

/// The rows that are not blank, comments, Excel's `sep=` line, or a code fence that was pasted along.
fn rows(source: &Arc<Source>, delimiter: u8) -> impl Iterator<Item = Row> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(source.text.as_bytes());
    let rows = reader.into_records().flatten().filter_map(|record| {
        let rest =
            source.text.get(usize::try_from(record.position()?.byte()).ok()?..)?.trim_start_matches('\n');
        let (start, line) = (source.text.len() - rest.len(), rest.lines().next()?);
        // `="007"` is how a file keeps a spreadsheet from dropping the zeros.
        let cell = |cell: &str| {
            let cell =
                cell.trim().strip_prefix('=').filter(|rest| rest.starts_with('"')).unwrap_or(cell.trim());
            let unquoted = cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell);
            // A line break stays, to show a quote that is not closed.
            if unquoted.contains('\n') { unquoted.to_owned() } else { text::visible(unquoted).into_owned() }
        };
        let place = Place { source: source.clone(), span: start..start + line.len() };
        (!["# ", "sep=", "```"].iter().any(|start| line.starts_with(start)))
            .then(|| Row { cells: record.iter().map(cell).collect(), place })
    });
    rows.filter(|row| row.filled().next().is_some())
}

pub(super) fn members(source: &Arc<Source>, list: &str, column: Option<&str>) -> Result<Members, Diagnostic> {
    // A note in one cell may hold another delimiter, but fewer rows than the true one.
    let width = |delimiter: &u8| rows(source, *delimiter).take(50).filter(|row| row.cells.len() > 1).count();
    let delimiter = DELIMITERS.into_iter().rev().max_by_key(width).unwrap_or(b',');
    let mut rows: Vec<_> = rows(source, delimiter).collect();
    let Some(first) = rows.first() else { return Ok(Vec::new()) };
    let (index, headings) = match column {
        None => only_column(&rows, list)?,
        Some(column) => match column.parse::<usize>() {
            Ok(number @ 1..) => (number - 1, 0),
            _ => {
                let found = rows.iter().enumerate().find_map(|(at, row)| Some((row.find(column)?, at + 1)));
                let widest =
                    rows.iter().take(50).rev().max_by_key(|row| row.filled().count()).unwrap_or(first);
                found.ok_or_else(|| {
                    widest.place.error(
                        format!("no column is headed {}", quoted(column)),
                        suggestion(column, widest.filled()),
                    )
                })?
            }
        },
    };
    let width = rows.drain(..headings).next_back().map(|heading| heading.cells.len());
    let mut members = Vec::new();
    for Row { cells, place } in rows {
        let cell = cells.get(index).map_or("", String::as_str);
        if width.is_some_and(|width| cells.iter().skip(width).any(|cell| !cell.is_empty())) {
            return Err(place.error(
                "this row has more cells than the headings",
                "put a cell that holds the delimiter in double quotes",
            ));
        } else if cell.contains('\n')
            || cells.iter().any(|cell| {
                cell.ends_with('\n')
                    || cell.lines().count() > 1 && !source.text[place.span.end..].contains('"')
            })
        {
            return Err(place.error(
                "a cell of this row runs over several lines",
                "close its quote, and give each member a row",
            ));
        } else if ROUNDED.is_match(cell) {
            return Err(place.error(
                format!("a spreadsheet has rounded {}", quoted(cell)),
                "format the column as text, and enter the whole number again",
            ));
        }
        members.extend(member(cell, source, place.span));
    }
    Ok(members)
}

/// The column that holds all the cells, and how many rows of headings are above its members.
fn only_column(rows: &[Row], list: &str) -> Result<(usize, usize), Diagnostic> {
    let index = rows[0].cells.iter().position(|cell| !cell.is_empty()).unwrap_or_default();
    if let Some(wide) =
        rows.iter().find(|row| row.filled().count() > 1 || row.cells.get(index).is_none_or(String::is_empty))
    {
        let headings: Vec<_> = wide.filled().take(8).map(quoted).collect();
        let hint = format!(
            "give the list a `column`: a heading, such as {}, or a number if there are none",
            headings.join(" or ")
        );
        return Err(wide.place.error("the file has several columns", hint));
    }
    let cells: Vec<_> = rows.iter().map(|row| &*row.cells[index]).collect();
    let is_heading = |cell: &&str| HEADING.is_match(cell) || text::name(cell) == text::name(list);
    let is_wordy = |cell: &&str| !cell.contains(|c: char| c.is_ascii_digit() || ".@/".contains(c));
    let wordy = cells.iter().take_while(|cell| is_wordy(cell)).count();
    let stand_out = wordy > 0 && wordy < cells.len() && !cells[wordy..].iter().any(is_wordy);
    match cells.iter().take(3).position(is_heading) {
        Some(at) if at == 0 || cells[..at].iter().all(|title| title.contains(' ')) => Ok((index, at + 1)),
        _ if stand_out && wordy == 1 => {
            let hint = format!(
                "give the list `column: {}` if it is, or `column: {}` if it is a member",
                cells[0],
                index + 1
            );
            Err(rows[0].place.error(format!("{} may be a heading", quoted(cells[0])), hint))
        }
        _ => Ok((index, 0)),
    }
}
