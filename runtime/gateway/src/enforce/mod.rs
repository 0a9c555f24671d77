//! Enforces a policy on MCP messages, however they travel. The proxy and the hosts of `serve` all judge here.

mod admit;
mod answer;
mod caller;
mod claim;
mod consent;
mod conversation;
mod echoes;
mod exchange;
mod files;
mod judge;
mod listing;
mod policy;
mod pseudonyms;
mod recall;
mod recent;
mod relay;
mod release;
mod report;
mod rules;
mod scrub;
mod showing;
mod waiting;

pub(crate) use answer::Answer;
pub use caller::Caller;
pub(crate) use conversation::Conversation;
pub(crate) use exchange::Exchange;
pub use gatewright_mcp::call::Topic;
pub use listing::Refusals;
pub use policy::Compiled;
pub(crate) use policy::{Enforcer, Policy};
pub(crate) use recent::Recent;
pub(crate) use relay::Relay;
pub use scrub::Scrubber;
pub(crate) use waiting::{Asking, Client, Question};
