//! What an SQL statement may be.

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Sql {
    /// The statement must pass as each of these reads it.
    pub dialects: Vec<Dialect>,
    pub kinds: Vec<Statement>,
    /// What may be called beside the functions that are known to be harmless, in lower case.
    pub functions: Vec<String>,
    /// As SQL writes them. None for any table.
    pub tables: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Dialect {
    Postgres,
    Mysql,
    Sqlite,
    Snowflake,
    Bigquery,
}

impl Dialect {
    pub const ALL: [Self; 5] = [Self::Postgres, Self::Mysql, Self::Sqlite, Self::Snowflake, Self::Bigquery];

    /// As its makers write it. A spec has it in lower case, and `postgres` for PostgreSQL.
    pub fn title(self) -> &'static str {
        match self {
            Self::Postgres => "PostgreSQL",
            Self::Mysql => "MySQL",
            Self::Sqlite => "SQLite",
            Self::Snowflake => "Snowflake",
            Self::Bigquery => "BigQuery",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Statement {
    Select,
    Explain,
    Show,
    Describe,
    Insert,
    Update,
    Delete,
    Merge,
}

impl Statement {
    pub const WRITES: [Self; 4] = [Self::Insert, Self::Update, Self::Delete, Self::Merge];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Select => "select",
            Self::Explain => "explain",
            Self::Show => "show",
            Self::Describe => "describe",
            Self::Insert => "insert",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Merge => "merge",
        }
    }
}
