//! The loops that touch every byte. Each has forms for AVX-512 and AVX2, chosen at run time, and a portable
//! twin that they are tested against.
#![allow(unsafe_code, reason = "vector kernels")]

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod blocks;
mod grams;
mod portable;

pub(crate) use blocks::ones;
pub(crate) use grams::{Grams, gram};
pub(crate) use portable::{short_plain_string, word_bytes};

use crate::escapes::Escapes;

/// What [`copy_to_decode`] writes for `_`, so that `\b` takes it for the edge of a word.
pub const UNDERSCORE: u8 = 0x1f;

/// How many bytes a fingerprint covers.
pub(crate) const WIDTH: usize = 12;
/// How many fingerprints one scan looks for.
pub(crate) const BUCKETS: usize = 8;
/// How far [`find_fingerprints`] may read past the end of a text.
pub(crate) const PADDING: usize = 128;

/// For each offset in a fingerprint and each half of a byte, the buckets that reject it.
pub(crate) type HalfTables = [[u8; 16]; WIDTH];

/// The fingerprints of one scan. A byte that is not ASCII is judged by its high half alone.
#[derive(Debug, Clone)]
pub(crate) struct Tables {
    low: HalfTables,
    high: HalfTables,
    /// The same by whole bytes, for processors that can look those up. DEL stands for every byte from there on.
    #[cfg(target_arch = "x86_64")]
    whole: [[u8; 128]; WIDTH],
}

impl Tables {
    pub(crate) fn new(low: HalfTables, high: HalfTables) -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            whole: std::array::from_fn(|at| {
                let mut own = std::array::from_fn(|byte| low[at][byte % 16] | high[at][byte / 16]);
                own[127] = high[at][8..].iter().fold(own[127], |all, one| all & one);
                own
            }),
            low,
            high,
        }
    }
}

/// Where each bucket's fingerprint begins, among the 64 bytes from `offset`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Hits {
    pub offset: usize,
    pub buckets: [u64; BUCKETS],
    /// One bit for each bucket that has a hit.
    pub any: u8,
}

impl Hits {
    #[inline(always)]
    fn new(offset: usize, buckets: [u64; BUCKETS]) -> Self {
        Self {
            offset,
            buckets,
            any: buckets.iter().rev().fold(0, |any, &bucket| any << 1 | u8::from(bucket != 0)),
        }
    }
}

/// What [`copy_to_decode`] writes.
pub(crate) struct DecodedParts<'v> {
    /// At least as long as the source, in whole blocks.
    pub bytes: &'v mut [u8],
    /// For each block, the bytes that are no backslash.
    pub kept: &'v mut [u64],
    /// The blocks that may need more decoding than dropping the backslash before a quote, and where.
    pub escapes: &'v mut Vec<(usize, u64)>,
}

macro_rules! kernels {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        $(
            $(#[$doc])*
            pub(crate) fn $name($($argument: $type),*) $(-> $result)? {
                #[cfg(target_arch = "x86_64")]
                if avx512::is_available() {
                    // SAFETY: the processor has the features that the function needs.
                    return unsafe { avx512::$name($($argument),*) };
                }
                without_avx512::$name($($argument),*)
            }
        )*

        /// What a processor without AVX-512 runs.
        mod without_avx512 {
            use super::*;
            $(
                pub(super) fn $name($($argument: $type),*) $(-> $result)? {
                    #[cfg(target_arch = "x86_64")]
                    if avx2::is_available() {
                        // SAFETY: the processor has the features that the function needs.
                        return unsafe { avx2::$name($($argument),*) };
                    }
                    portable::$name($($argument),*)
                }
            )*
        }
    };
}

kernels! {
    /// Finds the quote that ends the JSON string whose text begins at `start`, or the first invalid byte.
    fn closing_quote(bytes: &[u8], start: usize) -> Result<(usize, Escapes), usize>;
    /// Copies `source` with its underscores replaced, and returns whether there is more to decode.
    fn copy_to_decode(source: &[u8], is_escaped: bool, parts: DecodedParts) -> bool;
    /// Moves the bytes that `kept` picks to the front, and returns their number.
    fn compact(bytes: &mut [u8], kept: &[u64]) -> usize;
    /// Lists the blocks of `padded`, a text and its padding, in which a fingerprint begins. From DEL on, it may
    /// take one byte for another.
    fn find_fingerprints(tables: &Tables, padded: &[u8], hits: &mut Vec<Hits>);
    /// Lists the offsets in `padded` at which one of `grams` begins, and a few others.
    fn find_grams(grams: &Grams, padded: &[u8], offsets: &mut Vec<u32>);
    /// Turns ascending offsets in compacted bytes into the offsets just after the kept byte before them.
    fn expand_offsets(kept: &[u64], offsets: &mut [u32]);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_numbers() -> impl FnMut() -> u64 {
        let mut state = 0x9e37_79b9_7f4a_7c15_u64;
        move || {
            state = (state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9).wrapping_add(1);
            state.rotate_left(23)
        }
    }

    /// Asserts that `run` gives the same with each form of a kernel, and returns that.
    macro_rules! agreed {
        ($name:ident, $run:expr) => {{
            let [twin, others @ ..] = [portable::$name, without_avx512::$name, $name].map($run);
            others.iter().for_each(|other| assert_eq!(*other, twin));
            twin
        }};
    }

    #[test]
    fn string_kernels_agree() {
        let mut random = random_numbers();
        let pieces = [
            "plain words ",
            "_",
            "é\u{2011}ſ\u{212a}",
            "\\\\",
            "\\\"",
            "\\n",
            "\\u0041",
            "\\ud800",
            "\\",
            "\"",
            "\n\x1b",
        ];
        for length in 0..2000 {
            let text: String =
                (0..length % 90).map(|_| pieces[random() as usize % (7 + length % 5)]).collect();
            let text = (text + "\"").into_bytes();
            _ = agreed!(closing_quote, |find| find(&text, 0));
            agreed!(copy_to_decode, |copy| {
                let blocks = text.len().div_ceil(64);
                let (mut bytes, mut kept, mut escapes) = (vec![0; blocks * 64], vec![0; blocks], Vec::new());
                let parts = DecodedParts { bytes: &mut bytes, kept: &mut kept, escapes: &mut escapes };
                (copy(&text, length % 2 == 0, parts), bytes, kept, escapes)
            });
        }
    }

    #[test]
    fn fingerprint_kernels_agree() {
        let mut random = random_numbers();
        let mut found = 0;
        for length in (0..600).chain([4095, 4097, 9000]) {
            let mut table =
                || std::array::from_fn(|_| std::array::from_fn(|_| (random() & random() & random()) as u8));
            let tables = Tables::new(table(), table());
            let hits_in = |padded: &[u8], find: fn(&Tables, &[u8], &mut Vec<Hits>)| {
                let mut hits = Vec::new();
                find(&tables, padded, &mut hits);
                hits
            };
            let padded: Vec<u8> = (0..length + PADDING).map(|_| random() as u8).collect();
            let ascii = Vec::from_iter(padded.iter().map(|byte| byte % 127));
            found += agreed!(find_fingerprints, |find| hits_in(&ascii, find)).len();
            let (exact, wider) =
                (hits_in(&padded, portable::find_fingerprints), hits_in(&padded, find_fingerprints));
            assert_eq!(hits_in(&padded, without_avx512::find_fingerprints), exact);
            for block in exact {
                let twin = wider.iter().find(|own| own.offset == block.offset).unwrap();
                assert!(block.buckets.iter().zip(twin.buckets).all(|(exact, wider)| exact & !wider == 0));
            }
        }
        assert!(found > 1000);
    }

    #[test]
    fn gram_kernels_find_every_gram_and_little_else() {
        let mut random = random_numbers();
        let mut letters =
            |length| Vec::from_iter((0..length).map(|_| b"abcdefgHIJKLM0_\xe2"[random() as usize % 16]));
        for length in (0..300).chain([4095, 4097, 90_000]) {
            let (mut grams, all) =
                (Grams::default(), Vec::from_iter((0..40).map(|index| (letters(4), 3 + index % 2))));
            all.iter().for_each(|(bytes, length)| grams.add(bytes[..].try_into().unwrap(), *length));
            let padded = letters(length + PADDING);
            let begins = |at: &u32| {
                all.iter().any(|(own, length)| {
                    padded[*at as usize..][..*length].eq_ignore_ascii_case(&own[..*length])
                })
            };
            let expected = Vec::from_iter((0..length as u32).filter(begins));
            // A kernel need not read the high bit, so to it `\xe2` may be `b`.
            let is_alike = |a: &[u8], b: &[u8]| a.iter().zip(b).all(|(a, b)| (a ^ b) & 0x5f == 0);
            let alike = (0..length)
                .filter(|&at| all.iter().any(|(own, length)| is_alike(&padded[at..], &own[..*length])))
                .count();
            agreed!(find_grams, |find| {
                let mut offsets = Vec::new();
                find(&grams, &padded, &mut offsets);
                assert!(offsets.len() <= 2 * alike + 8, "{} candidates for {alike}", offsets.len());
                offsets.retain(begins);
                assert_eq!(offsets, expected);
            });
        }
    }

    #[test]
    fn compaction_kernels_agree() {
        let mut random = random_numbers();
        for blocks in 0..200 {
            let kept: Vec<u64> = (0..blocks)
                .map(|_| [u64::MAX, 0, random(), random() | random()][random() as usize % 4])
                .collect();
            let bytes: Vec<u8> = (0..blocks * 64).map(|_| random() as u8).collect();
            let compacted = agreed!(compact, |compact| {
                let mut bytes = bytes.clone();
                let length = compact(&mut bytes, &kept);
                bytes[..length].to_vec()
            });
            agreed!(expand_offsets, |expand| {
                let mut offsets = Vec::from_iter(0..=compacted.len() as u32);
                expand(&kept, &mut offsets);
                offsets
            });
        }
    }
}
