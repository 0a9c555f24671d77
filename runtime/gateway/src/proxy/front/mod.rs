//! The ways in for a client.

mod events;
pub mod http;
pub mod jwt;
pub mod stdio;
