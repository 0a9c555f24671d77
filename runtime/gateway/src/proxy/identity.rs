//! What a server is told of its caller, in headers or in its environment.

use gatewright_eval::json::{Json, Kind};
use gatewright_mcp::json::at;
use gatewright_mcp::message::reread;

use crate::enforce::Caller;

/// A part of a header's or a variable's value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    /// A claim's name, or its path with dots.
    Claim {
        name: String,
        default: Option<String>,
    },
}

/// Each header or variable whose value depends on the caller.
#[derive(Debug, Default)]
pub struct Identity(pub Vec<(String, Vec<Piece>)>);

pub type Values = Vec<(String, String)>;

impl Identity {
    /// The error names a claim that the caller lacks. The server must not take such a caller for someone else.
    pub fn of(&self, caller: &Caller) -> Result<Values, String> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let subject = reread(&caller.subject).ok();
        let claims = subject.as_ref().and_then(|subject| subject.root().get("claims"));
        let text = |piece: &Piece| match piece {
            Piece::Text(text) => Ok(text.clone()),
            Piece::Claim { name, default } => {
                let claim = at(claims, &[name]).or_else(|| at(claims, &Vec::from_iter(name.split('.'))));
                let text = claim.and_then(Json::present).and_then(spelt).or(default.clone());
                text.ok_or_else(|| format!("it needs the caller's claim {name:?}"))
            }
        };
        self.0
            .iter()
            .map(|(name, pieces)| Ok((name.clone(), pieces.iter().map(text).collect::<Result<_, String>>()?)))
            .collect()
    }
}

/// A list's members are joined by commas. None if the server could read the text as something else.
fn spelt(claim: Json) -> Option<String> {
    let text = match claim.kind() {
        Kind::Array => {
            let members = claim.items().map(|member| spelt(member).filter(|text| !text.contains(',')));
            members.collect::<Option<Vec<_>>>()?.join(",")
        }
        Kind::String => claim.as_str().filter(|text| !text.is_empty() && text.trim() == text)?.into_owned(),
        _ => claim.canonical(),
    };
    (!text.contains(char::is_control)).then_some(text)
}
