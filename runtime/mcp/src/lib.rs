//! MCP messages to calls and back. No other crate knows a method or a content block on the wire.
//!
//! - [`message`] reads JSON-RPC, [`method`] says what each method means, and [`headers`] what HTTP repeats.
//! - [`call`] turns what a client sends into the calls that a policy judges.
//! - [`release`] puts what a server sends through a policy, and [`listing`] leaves out what is denied.
//! - [`widen`] makes an output schema admit edited results, and [`spelling`] undoes a host's renaming.
//! - [`inquiry`] asks a server for its tools, and [`approval`] a client's user for consent.
//! - [`joint`] makes several servers look like one, [`changes`] tells of changed lists, and [`trace`] carries a trace's
//!   context.
//! - [`echo`] hides known values in what is released.
//! - [`stand_in`] hides a value that the client must send back, and restores it when it does.
//!
//! Messages stay JSON text, so what a policy leaves alone keeps its fields and its digits.

pub mod approval;
pub mod call;
pub mod changes;
mod content;
pub mod echo;
pub mod headers;
pub mod inquiry;
pub mod joint;
pub mod json;
pub mod listing;
pub mod message;
pub mod method;
pub mod release;
pub mod routing;
pub mod shape;
pub mod spelling;
pub mod stand_in;
pub mod text;
pub mod trace;
pub mod widen;
