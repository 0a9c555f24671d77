//! What a tool call does with files, as far as the usual names of tools and arguments tell.

use gatewright_eval::json::{Json, Kind};
use gatewright_eval::value::file_path::fold;
use unicode_normalization::UnicodeNormalization;

const PATH_KEYS: [&str; 6] = ["path", "paths", "filepath", "filepaths", "file", "filename"];
const CONTENT_KEYS: [&str; 3] = ["content", "contents", "filetext"];
const OLD_KEYS: [&str; 3] = ["oldtext", "oldstring", "oldstr"];
const NEW_KEYS: [&str; 3] = ["newtext", "newstring", "newstr"];
const WRITING_WORDS: [&str; 7] = ["write", "create", "update", "put", "save", "upload", "editor"];
/// These bound the work for one call.
const MAX_PATHS: usize = 256;
const MAX_PATH_BYTES: usize = 4096;

/// A file's path, with `.` and `..` resolved, and in one case and Unicode form.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Path {
    segments: Vec<String>,
    is_absolute: bool,
}

impl Path {
    pub fn new(text: &str) -> Self {
        let mut segments = Vec::new();
        for segment in text.trim_start_matches('~').split(['/', '\\']) {
            match segment {
                "" | "." => {}
                ".." => _ = segments.pop(),
                _ => segments.push(fold(&segment.nfc().collect::<String>())),
            }
        }
        Self { segments, is_absolute: text.starts_with('/') }
    }

    /// Only the server knows where a relative path starts, so it may be any path that ends in it.
    pub fn may_be(&self, other: &Self) -> bool {
        let ends = |long: &Self, short: &Self| {
            !short.is_absolute && !short.segments.is_empty() && long.segments.ends_with(&short.segments)
        };
        self.segments == other.segments || ends(self, other) || ends(other, self)
    }

    /// Where the file is once `source`, which is the file or a folder above it, is at `destination`.
    pub fn moved(&self, source: &Self, destination: &Self) -> Option<Self> {
        (1..=self.segments.len()).rev().find_map(|length| {
            let (above, below) = self.segments.split_at(length);
            let is_source = Self { segments: above.to_vec(), ..*self }.may_be(source);
            is_source.then(|| Self { segments: [&destination.segments, below].concat(), ..*destination })
        })
    }

    pub fn bytes(&self) -> usize {
        self.segments.iter().map(|segment| segment.len() + size_of::<String>()).sum()
    }
}

#[derive(Debug)]
pub enum Operation {
    /// It has no argument but the path.
    ReadWhole,
    Overwrite(String),
    /// Each old text and its replacement.
    Edit {
        edits: Vec<(String, String)>,
        is_preview: bool,
    },
    Move {
        destination: Path,
        keeps_source: bool,
    },
    Other,
}

#[derive(Debug)]
pub struct Usage {
    /// Empty for a resource.
    pub tool: String,
    /// As the call spells them.
    pub paths: Vec<String>,
    pub operation: Operation,
}

/// The value under one of `keys`, in whichever case and with whichever separators it is written.
fn argument<'a>(object: Json<'a>, keys: &[&str]) -> Option<Json<'a>> {
    let is_wanted = |key: &str| {
        let letters = key.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
        keys.iter().any(|wanted| wanted.bytes().eq(letters.clone()))
    };
    object.entries().find(|(key, _)| is_wanted(key)).map(|(_, value)| value)
}

fn text(object: Json, keys: &[&str]) -> Option<String> {
    Some(argument(object, keys)?.as_str()?.into_owned())
}

fn one_or_many(value: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    value.items().chain((value.kind() != Kind::Array).then_some(value))
}

impl Usage {
    /// The reading of a resource, if it is a file.
    pub fn of_resource(address: &str) -> Option<Self> {
        let path = address.strip_prefix("file://").filter(|path| path.len() <= MAX_PATH_BYTES)?;
        let paths = vec![percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned()];
        Some(Self { tool: String::new(), paths, operation: Operation::ReadWhole })
    }

    pub fn resolved_paths(&self) -> Vec<Path> {
        self.paths.iter().map(|path| Path::new(path)).collect()
    }

    /// None if the call names no file.
    pub fn of(tool: &str, arguments: Json) -> Option<Self> {
        let destination = text(arguments, &["destination"]).filter(|path| path.len() <= MAX_PATH_BYTES);
        let named =
            argument(arguments, &PATH_KEYS).or(destination.as_ref().and(argument(arguments, &["source"])))?;
        let paths = one_or_many(named).filter_map(Json::as_str).filter(|path| path.len() <= MAX_PATH_BYTES);
        let paths: Vec<_> = paths.take(MAX_PATHS).map(String::from).collect();
        let is_named = |words: &[&str]| words.iter().any(|word| tool.to_lowercase().contains(word));
        let is_set = |key| argument(arguments, &[key]).is_some_and(|flag| flag.raw() == "true");
        let appends = is_set("append") || text(arguments, &["mode"]).as_deref() == Some("append");
        let edits = one_or_many(argument(arguments, &["edits"]).unwrap_or(arguments));
        let edits: Vec<_> = edits
            .filter_map(|edit| Some((text(edit, &OLD_KEYS)?, text(edit, &NEW_KEYS).unwrap_or_default())))
            .collect();
        let operation = match (text(arguments, &CONTENT_KEYS), destination) {
            _ if !edits.is_empty() => Operation::Edit { edits, is_preview: is_set("dryrun") },
            (Some(content), _) if is_named(&WRITING_WORDS) && !appends => Operation::Overwrite(content),
            (_, Some(destination)) => Operation::Move {
                destination: Path::new(&destination),
                keeps_source: !is_named(&["move", "rename"]),
            },
            _ if paths.len() == 1 && arguments.entries().count() == 1 => Operation::ReadWhole,
            _ => Operation::Other,
        };
        (!paths.is_empty()).then(|| Self { tool: tool.to_owned(), paths, operation })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_known_in_any_spelling_and_after_a_move() {
        let path = Path::new("/srv/app/.env");
        for same in ["/srv/App/x/../.env", "./.env", "~/app//.env"] {
            assert!(path.may_be(&Path::new(same)), "{same}");
        }
        assert!(Path::new("caf\u{e9}").may_be(&Path::new("CAFE\u{301}")));
        for other in ["/app/.env", "web/.env", "."] {
            assert!(!path.may_be(&Path::new(other)), "{other}");
        }
        assert_eq!(path.moved(&Path::new("app"), &Path::new("/old")), Some(Path::new("/old/.env")));
        assert_eq!(path.moved(&Path::new("web"), &Path::new("/old")), None);
    }
}
