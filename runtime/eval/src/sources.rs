//! This crate's source, which the compiler copies into each generated crate.

macro_rules! files {
    ($($path:literal,)*) => { &[$(($path, include_str!($path))),*] };
}

/// Each file's path below `src`, and its text.
pub const FILES: &[(&str, &str)] = files![
    "call.rs",
    "decision.rs",
    "edit/mod.rs",
    "edit/response.rs",
    "edit/wrap.rs",
    "json/mod.rs",
    "json/parse.rs",
    "json/string.rs",
    "json/write.rs",
    "kernels/avx2.rs",
    "kernels/blocks.rs",
    "kernels/mod.rs",
    "kernels/portable.rs",
    "lib.rs",
    "pattern.rs",
    "redact/automaton.rs",
    "redact/banks.rs",
    "redact/check.rs",
    "redact/filter.rs",
    "redact/finder.rs",
    "redact/fingerprint.rs",
    "redact/mend.rs",
    "redact/mod.rs",
    "redact/pieces.rs",
    "redact/scan.rs",
    "redact/screen/buckets.rs",
    "redact/screen/mod.rs",
    "redact/screen/tail.rs",
    "redact/screen/words.rs",
    "redact/spelling.rs",
    "redact/splice.rs",
    "redact/tree.rs",
    "redact/view.rs",
    "sources.rs",
    "text.rs",
    "value/convert.rs",
    "value/mod.rs",
    "value/number.rs",
    "value/path.rs",
    "value/probe.rs",
    "value/sql.rs",
];

/// The `[dependencies]` table that those files need.
pub const DEPENDENCIES: &str = r#"bumpalo = "3"
memchr = "2"
regex-automata = "0.4"
regex-syntax = "0.8"
simdutf8 = "0.1"
wide = "1"
"#;
