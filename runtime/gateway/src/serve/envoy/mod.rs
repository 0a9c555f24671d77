//! Envoy's two gRPC services.

mod authz;
mod caller;
mod events;
mod processor;
mod response;
mod wire;

pub use authz::check;
pub use caller::{JWT_FILTER, verified_claims};
pub use processor::Processor;
