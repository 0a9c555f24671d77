//! Workflow commands, which GitHub shows beside the lines of a pull request.

use std::io::Write;

use anyhow::Result;

use crate::report::Report;

/// A line break would let a spec's text begin a command of its own.
fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

pub fn print(report: &Report) -> Result<()> {
    let mut out = std::io::stdout().lock();
    for diagnostic in report.diagnostics {
        let file = data(&super::file(&diagnostic.place)).replace(':', "%3A").replace(',', "%2C");
        let [(line, column), (end_line, end_column)] = super::corners(&diagnostic.place);
        let end =
            if end_line == line { format!("endColumn={end_column}") } else { format!("endLine={end_line}") };
        let message = data(&format!("{}\n{}", diagnostic.message, diagnostic.hint));
        writeln!(
            out,
            "::{} file={file},line={line},col={column},{end}::{message}",
            super::level(diagnostic)
        )?;
    }
    Ok(writeln!(out, "{}", report.summary)?)
}
