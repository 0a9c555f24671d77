//! Where the state is.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};

const FORMS: &str = "a file, or a URL such as redis://:PASSWORD@HOST:6379/0 or rediss://HOST";

pub enum Address {
    DataFolder,
    File(PathBuf),
    Valkey(Box<redis::Client>),
}

pub fn default_file() -> Option<PathBuf> {
    Some(dirs::data_local_dir()?.join("gatewright/state.db"))
}

impl Address {
    /// An error never repeats `text`, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        if text.contains("://") {
            let client =
                redis::Client::open(text).map_err(|_| anyhow!("the state's address must be {FORMS}"))?;
            return Ok(Self::Valkey(Box::new(client)));
        }
        // Taken for a file, a mistyped server would give each replica limits of its own.
        let is_server = text.split_once(':').is_some_and(|(start, _)| !start.contains('/'));
        ensure!(!is_server && !text.is_empty(), "the state's address must be {FORMS}");
        Ok(Self::File(std::path::absolute(text)?))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DataFolder => default_file().unwrap_or("the user's data folder".into()).display().fmt(f),
            Self::File(path) => path.display().fmt(f),
            Self::Valkey(client) => client.get_connection_info().addr().fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_an_address_nor_its_error_shows_the_password() {
        let shown = |text| {
            Address::parse(text).map(|address| address.to_string()).map_err(|error| format!("{error:#}"))
        };
        for text in ["redis://:hunter2@db:7000/1", "rediss://me:hunter2@db:7000", "valkey://:hunter2@db:7000"]
        {
            assert_eq!(shown(text).unwrap(), "db:7000");
        }
        for text in [
            "postgres://me:hunter2@db",
            "redis://:hunter2@db:port",
            "redis:/:hunter2@db",
            "db:6379",
            ":memory:",
            "",
        ] {
            assert!(!shown(text).unwrap_err().contains("hunter2"), "{text}");
        }
        assert_eq!(shown("/var/a:b.db").unwrap(), "/var/a:b.db");
    }
}
