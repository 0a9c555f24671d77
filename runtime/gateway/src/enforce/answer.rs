//! How a request ends.

use gatewright_audit::Outcome;
use gatewright_mcp::message::{self, FAILED, HEADER_MISMATCH, INVALID_PARAMS, Part};
use hyper::StatusCode;

pub struct Answer {
    pub outcome: Outcome,
    pub status: StatusCode,
    /// With its JSON text.
    pub reply: Option<(Part, String)>,
    pub is_from_server: bool,
}

impl Answer {
    pub const CANCELLED: Self =
        Self { outcome: Outcome::Cancelled, status: StatusCode::OK, reply: None, is_from_server: false };

    pub(super) fn own(outcome: Outcome, part: Part, body: String) -> Self {
        Self { outcome, reply: Some((part, body)), ..Self::CANCELLED }
    }

    pub fn refused(status: StatusCode, code: i32, cause: &str) -> Self {
        let error = message::error(code, &format!("The request is refused: {cause}."));
        Self { status, ..Self::own(Outcome::Refused, Part::Error, error) }
    }

    pub fn contradiction(header: &str) -> Self {
        let cause = format!("the header {header} is missing or contradicts the body");
        Self::refused(StatusCode::BAD_REQUEST, HEADER_MISMATCH, &cause)
    }

    pub fn invalid(cause: &str) -> Self {
        Self::refused(StatusCode::OK, INVALID_PARAMS, cause)
    }

    /// The words of a denial or a refusal.
    pub fn reason(&self) -> Option<String> {
        let (part, body) = self.reply.as_ref().filter(|_| !self.is_from_server)?;
        message::reason(*part, message::reread(body).ok()?.root())
    }

    pub fn failed(text: &str) -> Self {
        Self::own(Outcome::Error, Part::Error, message::error(FAILED, text))
    }
}
