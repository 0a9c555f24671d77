//! The ways in for a client.

mod events;
pub mod http;
pub mod jwt;
mod seats;
pub mod sign_in;
pub mod stdio;

const STOPPING: &str = "the proxy is stopping";
