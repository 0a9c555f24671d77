//! What is true of a policy for every input: who may call a tool, what a gateway can enforce, and
//! how its lists fit a server's tools.

pub mod access;
mod caller;
pub mod diff;
pub mod engine;
pub mod exemptions;
pub mod fit;
pub mod inventory;
pub mod lints;
pub mod prove;
mod prover;
pub mod stateless;
mod tester;
pub mod who_can;
