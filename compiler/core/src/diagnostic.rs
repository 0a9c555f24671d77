//! Errors and warnings that point into a source file.

use std::ops::Range;
use std::sync::Arc;

/// A spec or a `gatewright.yaml`.
#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    /// How messages name the file.
    pub path: String,
    pub text: String,
    /// The offset at which each line but the first starts.
    line_starts: Vec<usize>,
}

impl Source {
    /// Drops a byte order mark and reads any line ending as a newline.
    pub fn new(path: impl Into<String>, text: &str) -> Arc<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        Arc::new(Self { path: path.into(), text, line_starts })
    }

    /// The line and column of a byte, both counted from 1.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let before = self.text.get(..offset).unwrap_or(&self.text);
        let earlier_lines = self.line_starts.partition_point(|&start| start <= before.len());
        let start = earlier_lines.checked_sub(1).map_or(0, |line| self.line_starts[line]);
        (earlier_lines + 1, before[start..].chars().count() + 1)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

/// A range of bytes in a source file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Place {
    pub fn position(&self) -> (usize, usize) {
        self.source.position(self.span.start)
    }

    pub fn error(&self, message: impl Into<String>, hint: impl Into<String>) -> Diagnostic {
        Diagnostic {
            severity: Severity::Error,
            place: self.clone(),
            message: message.into(),
            hint: hint.into(),
        }
    }

    pub fn warning(&self, message: impl Into<String>, hint: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..self.error(message, hint) }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (line, column) = self.position();
        write!(f, "{}:{line}:{column}", self.source.path)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub place: Place,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub hint: String,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {} ({})", self.place, self.message, self.hint)
    }
}

impl std::error::Error for Diagnostic {}

/// A user's word, short and on one line, for a message.
pub fn quoted(word: &str) -> String {
    let shown = word
        .chars()
        .take(60)
        .flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] });
    format!("`{}`", shown.collect::<String>())
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let word: String = word.to_lowercase().chars().take(80).collect();
    let distance = |candidate: &str| {
        let is_part = word.len() > 2
            && (candidate.contains(&word) || (candidate.len() > 3 && word.contains(candidate)));
        let distance = strsim::damerau_levenshtein(&word, &candidate.to_lowercase());
        // `ssn` is nearer to `us_ssn` than to any other name of three letters.
        let is_whole_word =
            word.len() > 2 && distance > 0 && candidate.split(['_', '-']).any(|own| own == word);
        if is_whole_word {
            1
        } else if is_part {
            distance.min(1) * 2 + usize::from(distance > 1)
        } else {
            distance * 2
        }
    };
    let close = candidates.into_iter().map(|candidate| (distance(candidate), candidate));
    close
        .filter(|(distance, _)| *distance <= (word.len() / 3).max(1) * 2 + 1)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, c)| c)
}

/// "did you mean", or else the list of what is allowed.
pub fn suggestion<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> String {
    let candidates: Vec<_> = candidates.into_iter().collect();
    match nearest(word, candidates.iter().copied()) {
        Some(candidate) => format!("did you mean `{candidate}`?"),
        None if candidates.is_empty() => "there is none to choose from".to_owned(),
        None => format!(
            "use one of {}",
            candidates.iter().take(40).map(|c| quoted(c)).collect::<Vec<_>>().join(", ")
        ),
    }
}
