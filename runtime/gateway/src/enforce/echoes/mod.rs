//! The real values that a session has restored, which its server may repeat where no class finds them.

mod escapes;
mod finder;
mod reading;

use std::collections::{HashSet, VecDeque};
use std::sync::{Arc, Mutex};

use gatewright_mcp::echo::Hiding;
use gatewright_mcp::message::Denial;
use gatewright_mcp::release::Policies;

use crate::locked;
use finder::Finder;

/// Each new value rebuilds the finder, so these bound time as well as memory.
const MAX_VALUES: usize = 4096;
const MAX_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Echoes(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// Each value and its pseudonym. The one that was restored last comes last.
    values: VecDeque<(String, String)>,
    /// Of the values.
    bytes: usize,
    finder: Option<Arc<Finder>>,
}

impl Echoes {
    /// Hides these values from now on. Only others are forgotten to make room.
    pub fn remember(&self, restored: &[(String, String)]) -> Result<(), Denial> {
        if restored.is_empty() {
            return Ok(());
        }
        let (own, mut known) = (HashSet::<_>::from_iter(restored), locked(&self.0));
        let mut values: VecDeque<_> = known.values.iter().filter(|old| !own.contains(old)).cloned().collect();
        values.extend(own.iter().copied().cloned());
        if values.len() > known.values.len() {
            let mut bytes: usize = values.iter().map(|(value, _)| value.len()).sum();
            while values.len() > own.len() && (values.len() > MAX_VALUES || bytes > MAX_BYTES) {
                bytes -= values.pop_front().map_or(0, |(value, _)| value.len());
            }
            let finder = Finder::new(values.iter())
                .ok_or_else(|| Denial("The call holds more pseudonyms than can be restored.".into()))?;
            (known.bytes, known.finder) = (bytes, Some(Arc::new(finder)));
        }
        known.values = values;
        Ok(())
    }

    fn finder(&self) -> Option<Arc<Finder>> {
        locked(&self.0).finder.clone()
    }

    /// Roughly what it holds. Most of that is the finder's.
    pub fn bytes(&self) -> usize {
        let known = locked(&self.0);
        16 * known.bytes + 128 * known.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.finder().is_none()
    }

    /// The text with pseudonyms in place of the values, if it holds any.
    pub fn hide(&self, text: &str) -> Option<String> {
        self.finder()?.hide(text)
    }

    /// Gives `release` these policies, followed by the hiding of the values.
    pub fn after<T>(&self, policies: &dyn Policies, release: impl FnOnce(&dyn Policies) -> T) -> T {
        let finder = self.finder();
        let hide = finder.as_ref().map(|finder| |text: &str| finder.hide(text));
        release(&Hiding { policies, hide: hide.as_ref().map(|hide| hide as _) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hidden(value: &str, text: &str) -> String {
        let echoes = Echoes::default();
        echoes.remember(&[(value.into(), "#".into())]).unwrap();
        echoes.hide(text).unwrap_or(text.into())
    }

    #[test]
    fn a_value_is_found_however_it_is_escaped() {
        for text in [
            "JOSÉ O'NEIL",
            "Jose\u{301} O’Neil",
            "José O''Neil",
            r"Jos\u00e9 O\'Neil",
            r"Jos\\u00E9 O\\u0026#39;Neil",
            r"Jos\xc3\xa9 O'Neil",
            "Jos%C3%A9+O%27Neil",
            "Jos%E9%20O'Neil",
            "Jos%25C3%25A9%2520O%2527Neil",
            "Jos&eacute;&nbsp;O&#x27;Neil",
            "Jos&amp;#233; O&apos;Neil",
        ] {
            assert_eq!(hidden("José O'Neil", &format!(r"İ%20\n{text}&lt;")), r"İ%20\n#&lt;", "{text}");
        }
        assert_eq!(hidden("𠮷田", r"\ud842\udfb7\u7530さん"), "#さん");
        assert_eq!(hidden("+1 206 555 0100", "?to=%2B1+206+555+0100"), "?to=#");
        assert_eq!(hidden("nancy", r"CORP\nancy"), r"CORP\#");
    }

    #[test]
    fn a_value_is_found_only_as_a_word() {
        assert_eq!(hidden("Tex", "Tex, Texas, latex, 3tex4, tex_1"), "#, Texas, latex, 3tex4, #_1");
        assert_eq!(hidden("2065550100", "tel2065550100 12065550100"), "tel# 12065550100");
        let tokens = "[NAME-0123456789ab] [REDACTED-NAME]";
        assert_eq!(hidden("Name", &format!("{tokens} [NAME]")), format!("{tokens} [#]"));
    }

    #[test]
    fn the_value_that_was_restored_longest_ago_is_forgotten() {
        let (echoes, value) = (Echoes::default(), |number| (format!("v{number}"), "#".to_owned()));
        for numbers in [0..1, 1..2, 2..MAX_VALUES, 0..1, MAX_VALUES..MAX_VALUES + 1] {
            echoes.remember(&Vec::from_iter(numbers.map(value))).unwrap();
        }
        assert_eq!(echoes.hide("v0 v1 v2 v4096").unwrap(), "# v1 # #");
    }
}
