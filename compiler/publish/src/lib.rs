//! Gatewright policies in the forms that leave the repository: a site for readers, a bundle for
//! OPA and the gateways around it, and a catalog for the DTwo policy store.
//!
//! Like the compiler, it touches no file and starts no process.

pub mod bundle;
pub mod catalog;
pub mod site;
