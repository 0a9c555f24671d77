//! The `${…}` in a servers file, in the spellings of Claude Code, Cursor and VS Code.

use std::collections::{BTreeSet, HashMap};
use std::env::VarError;
use std::path::Path;

use anyhow::{Context, Result, bail};
use gatewright_gateway::proxy::Piece;

/// Where an editor would ask the user, the proxy reads a variable that starts like this.
const INPUT: &str = "GATEWRIGHT_INPUT_";

pub struct Variables<'v> {
    pub workspace: &'v Path,
    /// The defaults of VS Code's inputs, by id.
    pub inputs: &'v HashMap<String, String>,
    /// The environment variables that were asked for.
    pub used: BTreeSet<String>,
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Variables<'_> {
    /// `is_own` tells the variables that the program is given, and so expands by itself.
    pub fn expand(&mut self, mut text: &str, is_own: &dyn Fn(&str) -> bool) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((inside, after)) = rest.split_once('}')
        {
            let piece = if is_own(inside) { None } else { self.value(inside)? };
            pieces.extend([
                Piece::Text(before.into()),
                piece.unwrap_or_else(|| Piece::Text(format!("${{{inside}}}"))),
            ]);
            text = after;
        }
        pieces.push(Piece::Text(text.into()));
        Ok(pieces)
    }

    /// None for what is no variable of a client's, such as a shell's `${1}`.
    fn value(&mut self, inside: &str) -> Result<Option<Piece>> {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, own)| (name, Some(own)));
        let shown = |path: &Path| path.display().to_string();
        Ok(Some(Piece::Text(match name.split_once(':').unwrap_or(("", name)) {
            ("claim", name) => {
                return Ok(Some(Piece::Claim { name: name.into(), default: default.map(Into::into) }));
            }
            ("", "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR") => shown(self.workspace),
            ("", "workspaceFolderBasename") => shown(self.workspace.file_name().unwrap_or_default().as_ref()),
            ("", "userHome") => shown(&std::env::home_dir().context("there is no home folder")?),
            ("", "cwd") => shown(&std::env::current_dir()?),
            ("", "pathSeparator" | "/") => "/".into(),
            ("" | "env", name) if is_name(name) => self.environment(name, default)?,
            ("input", id) => {
                let name = INPUT.to_owned()
                    + &id.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                let default = default.or(self.inputs.get(id).map(String::as_str));
                self.environment(&name, default).context("the proxy cannot ask for an input")?
            }
            ("config" | "command" | "workspaceFolder", _) => {
                bail!("only the editor knows ${{{name}}}: write its value, or ${{A_VARIABLE}}")
            }
            _ => return Ok(None),
        })))
    }

    fn environment(&mut self, name: &str, default: Option<&str>) -> Result<String> {
        self.used.insert(name.to_owned());
        match (std::env::var(name), default) {
            (Ok(value), Some(default)) if value.is_empty() => Ok(default.into()),
            (Ok(value), _) => Ok(value),
            (Err(VarError::NotPresent), Some(default)) => Ok(default.into()),
            (Err(VarError::NotPresent), None) => {
                bail!("{name} is not set: set it, or write ${{{name}:-default}}")
            }
            (Err(VarError::NotUnicode(_)), _) => bail!("{name} is not UTF-8"),
        }
    }
}

/// The text, unless it depends on the caller.
pub fn fixed(pieces: &[Piece]) -> Option<String> {
    pieces.iter().map(|piece| if let Piece::Text(text) = piece { Some(&**text) } else { None }).collect()
}
