//! The queue of calls that wait for a person, and the ways in which people hear of them and answer.

mod endpoint;
mod queue;
mod request;
mod webhook;

pub use endpoint::is_endpoint;
pub use queue::{Approvals, Person, Rejection, Settings};
pub use request::{Request, approvers, name, timestamp, visible};
