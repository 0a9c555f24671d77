//! The patterns and texts that the Rego library takes from this crate, so that each is written once.

pub use crate::edit::wrap::QUERY_DIALECTS;
pub use crate::value::address::RECIPIENT;
pub use crate::value::convert::LINE_BREAKS;
pub use crate::value::operands::MAX_OPERANDS;
use crate::value::{address, file_path, number, operands, sql};
use crate::{edit, json, response};
pub use crate::{response::WITHHELD, value::convert::WORD_SEPARATORS};

pub const TIME_FORMS: [&str; 5] = crate::time::FORMS;
pub const WHOLE_STARTS: &[[&str; 2]] = &operands::WHOLE_STARTS;
pub const WHOLE_ENDINGS: &[[&str; 2]] = &operands::WHOLE_ENDINGS;
pub const DOUBLE_DIGITS: usize = number::DOUBLE_DIGITS;

/// Each means the same to this crate and to RE2. The names are those that the Rego templates use.
pub const PATTERNS: &[(&str, &str)] = &[
    ("captioned_json", response::CAPTIONED_JSON),
    ("coercible", number::COERCIBLE),
    ("detour", address::DETOUR),
    ("email_domain", address::EMAIL_DOMAIN),
    ("encoded_json", response::ENCODED_JSON),
    ("failure_cause", response::FAILURE_CAUSE),
    ("foreign_data", response::FOREIGN_DATA),
    ("host_padding", address::HOST_PADDING),
    ("ipv6_alias", address::IPV6_ALIAS),
    ("json_tokens", json::JSON_TOKENS),
    ("leading_number", number::LEADING_NUMBER),
    ("nearly_whole", number::NEARLY_WHOLE),
    ("origin", address::ORIGIN),
    ("path_doubt", file_path::PATH_DOUBT),
    ("path_padding", file_path::PATH_PADDING),
    ("path_root", file_path::PATH_ROOT),
    ("query_doubt", edit::wrap::QUERY_DOUBT),
    ("quoted_key", response::QUOTED_KEY),
    ("sql_comment", sql::SQL_COMMENT),
    ("sql_comment_doubt", sql::SQL_COMMENT_DOUBT),
    ("sql_long_quote", sql::SQL_LONG_QUOTE),
    ("sql_quote_doubt", sql::SQL_QUOTE_DOUBT),
    ("sql_token", sql::SQL_TOKEN),
    ("unquotable", edit::wrap::UNQUOTABLE),
    ("url_host", address::URL_HOST),
];
