//! What one caller has been shown of one file.

use std::collections::{BTreeSet, VecDeque};

use super::shown::Shown;
use super::usage::{Operation, Path, Usage};
use super::values::{Values, longest_matcher};

const MAX_PARTS: usize = 8;
/// What a file is taken to cost beyond its texts and values.
const OVERHEAD: usize = 1024;

#[derive(Clone)]
pub struct File {
    pub caller: Option<String>,
    pub path: Path,
    pub values: Values,
    /// The tool that read the whole file, and how it was given the path.
    reader: Option<[String; 2]>,
    whole: Option<Shown>,
    parts: VecDeque<Shown>,
    /// As last [measured](Self::measure).
    pub bytes: usize,
}

impl File {
    pub fn new(caller: Option<&str>, path: Path) -> Self {
        let (caller, values) = (caller.map(str::to_owned), Values::default());
        Self { caller, path, values, reader: None, whole: None, parts: VecDeque::new(), bytes: 0 }
    }

    pub fn may_be(&self, caller: Option<&str>, path: &Path) -> bool {
        self.caller.as_deref() == caller && path.may_be(&self.path)
    }

    /// Whether the call is the one that read the whole file before.
    pub fn is_read_again_by(&self, usage: &Usage) -> bool {
        self.reader.as_ref().is_some_and(|[tool, path]| *tool == usage.tool && *path == usage.paths[0])
    }

    pub fn texts(&self) -> impl Iterator<Item = &Shown> {
        self.whole.iter().chain(&self.parts)
    }

    /// Whether `content` holds every masked value of the file, so that writing it loses none.
    pub fn is_kept_by(&self, content: &str) -> bool {
        let Some(whole) = &self.whole else { return false };
        let mut missing: BTreeSet<_> = whole.values().collect();
        let (Ok(values), content) = (longest_matcher(&missing), content.replace("\r\n", "\n")) else {
            return false;
        };
        values.find_iter(&content).for_each(|found| _ = missing.remove(&content[found.range()]));
        missing.is_empty()
    }

    /// Applies a call's edits to the texts, or else keeps the text that it has `shown`.
    pub fn record(&mut self, usage: &Usage, shown: Shown, is_whole: bool) {
        match &usage.operation {
            Operation::Edit { edits, is_preview } if self.texts().next().is_some() => {
                for (old, new) in edits.iter().filter(|_| !is_preview) {
                    self.whole.iter_mut().chain(&mut self.parts).for_each(|text| _ = text.replace(old, new));
                }
            }
            Operation::Overwrite(_) | Operation::Move { .. } => {}
            _ if is_whole => {
                (self.reader, self.whole, self.parts) =
                    (Some([&usage.tool, &usage.paths[0]].map(String::clone)), Some(shown), VecDeque::new())
            }
            Operation::ReadWhole | Operation::Edit { .. } | Operation::Other => {
                self.parts.push_front(shown);
                self.parts.truncate(MAX_PARTS);
            }
        }
        self.measure();
    }

    /// The file stays protected: nothing may overwrite it, nor edit it before it is read again.
    pub fn forget_texts(&mut self) {
        (self.whole, self.parts) = (None, VecDeque::new());
        self.measure();
    }

    pub fn measure(&mut self) {
        let names = self.path.bytes()
            + self.caller.iter().chain(self.reader.iter().flatten()).map(String::len).sum::<usize>();
        self.bytes = OVERHEAD + names + self.values.bytes() + self.texts().map(Shown::bytes).sum::<usize>();
    }
}
