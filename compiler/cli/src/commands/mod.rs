//! One module for each command.

pub mod build;
pub mod bundle;
pub mod check;
pub mod completions;
pub mod diff;
mod differences;
pub mod eval;
pub mod init;
pub mod site;
pub mod test;
pub mod verify;

/// How a command that could run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Fine,
    Findings,
}

impl Status {
    pub fn fine_if(is_fine: bool) -> Self {
        if is_fine { Self::Fine } else { Self::Findings }
    }
}
