//! The order in which a reader expects names with numbers: 3.4.1 before 10.2.

/// A key that sorts each run of digits by its value.
pub(super) fn natural(name: &str) -> Vec<(usize, &[u8])> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    // Of two numbers the shorter is the smaller, and any number comes before a word.
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { usize::MAX }, run)).collect()
}
