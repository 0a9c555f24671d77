//! The loops that touch every byte. Each has an AVX2 form, chosen at run time, and a portable
//! twin that it is tested against.
#![allow(unsafe_code, reason = "vector kernels")]

#[cfg(target_arch = "x86_64")]
mod avx2;
mod blocks;
mod portable;

pub(crate) use blocks::ones;
pub(crate) use portable::{short_plain_string, word_bytes};

use crate::json::Escapes;

/// How many bytes a fingerprint covers.
pub(crate) const WIDTH: usize = 8;
/// How many fingerprints one pass looks for.
pub(crate) const BUCKETS: usize = 8;
/// How far [`find_fingerprints`] may read past the end of a view.
pub(crate) const PADDING: usize = 128;

/// How many bytes [`find_rough`] judges from each place.
pub(crate) const ROUGH_WIDTH: usize = 5;
/// How many places it judges in one call.
pub(crate) const CHUNK: usize = 4096;

/// It rejects a place with a lesser byte: a digit, a space or most punctuation.
pub(crate) const LEAST_FIRST_BYTE: u8 = b':';

/// The buckets that reject the low half of the byte at each offset. A byte that is not ASCII is rejected at
/// the first two offsets, and passes at the others.
pub(crate) type RoughTables = [[u8; 16]; ROUGH_WIDTH];

/// One bit for each place in each block.
pub(crate) type Rejected = [u64; CHUNK / 64];

/// For each offset in a fingerprint and each half of a byte, the buckets that reject it. A byte
/// that is not ASCII is judged by its high half alone.
#[derive(Debug, Clone, Default)]
pub(crate) struct Tables {
    pub low: [[u8; 16]; WIDTH],
    pub high: [[u8; 16]; WIDTH],
}

/// Where each bucket's fingerprint begins, among the 64 bytes from `offset`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Hits {
    pub offset: usize,
    pub buckets: [u64; BUCKETS],
}

/// What [`copy_view`] writes.
pub(crate) struct ViewParts<'v> {
    /// At least as long as the source, in whole blocks.
    pub bytes: &'v mut [u8],
    /// For each block, the bytes that are no backslash.
    pub kept: &'v mut [u64],
    /// The blocks with escapes other than that of a quote, and where those begin.
    pub escapes: &'v mut Vec<(usize, u64)>,
}

macro_rules! kernels {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
        $(#[$doc])*
        pub(crate) fn $name($($argument: $type),*) $(-> $result)? {
            #[cfg(target_arch = "x86_64")]
            if avx2::is_available() {
                // SAFETY: the processor has the features that the function needs.
                return unsafe { avx2::$name($($argument),*) };
            }
            portable::$name($($argument),*)
        }
    )*};
}

kernels! {
    /// Finds the quote that ends the JSON string whose text begins at `start`, or the first invalid byte.
    fn closing_quote(bytes: &[u8], start: usize) -> Result<(usize, Escapes), usize>;
    /// Copies `source` with its underscores replaced, and returns whether it has an escape.
    fn copy_view(source: &[u8], is_escaped: bool, view: ViewParts) -> bool;
    /// Moves the bytes that `kept` picks to the front, and returns their number.
    fn compact(bytes: &mut [u8], kept: &[u64]) -> usize;
    /// Lists the blocks of `padded`, a view and its padding, in which a fingerprint begins.
    fn find_fingerprints(tables: &Tables, padded: &[u8], hits: &mut Vec<Hits>);
    /// Notes what every bucket rejects in up to a [`CHUNK`] of whole blocks, which `padded` has with the
    /// bytes that their last place looks at. Returns the blocks in which something passes.
    fn find_rough(tables: &RoughTables, padded: &[u8], rejected: &mut Rejected) -> u64;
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

    #[test]
    fn string_kernels_agree() {
        let mut random = random_numbers();
        let pieces =
            ["plain words ", "_", "é", "\\\\", "\\\"", "\\n", "\\u0041", "\\ud800", "\\", "\"", "\n\x1b"];
        for length in 0..2000 {
            let text: String =
                (0..length % 90).map(|_| pieces[random() as usize % (7 + length % 5)]).collect();
            let text = (text + "\"").into_bytes();
            assert_eq!(closing_quote(&text, 0), portable::closing_quote(&text, 0));
            let copies = [copy_view, portable::copy_view].map(|copy| {
                let blocks = text.len().div_ceil(64);
                let (mut bytes, mut kept, mut escapes) = (vec![0; blocks * 64], vec![0; blocks], Vec::new());
                let found = copy(
                    &text,
                    length % 2 == 0,
                    ViewParts { bytes: &mut bytes, kept: &mut kept, escapes: &mut escapes },
                );
                (found, bytes, kept, escapes)
            });
            assert_eq!(copies[0], copies[1]);
        }
    }

    #[test]
    fn fingerprint_kernels_agree() {
        let mut random = random_numbers();
        let mut found = 0;
        for length in (0..600).chain([4095, 4097, 9000]) {
            let mut table = || std::array::from_fn(|_| std::array::from_fn(|_| (random() & random()) as u8));
            let tables = Tables { low: table(), high: table() };
            let padded: Vec<u8> = (0..length + PADDING).map(|_| random() as u8).collect();
            let (mut chosen, mut twin) = (Vec::new(), Vec::new());
            find_fingerprints(&tables, &padded, &mut chosen);
            portable::find_fingerprints(&tables, &padded, &mut twin);
            assert_eq!(chosen, twin);
            found += twin.len();
        }
        assert!(found > 1000);
    }

    #[test]
    fn rough_kernels_agree() {
        let mut random = random_numbers();
        let mut found = 0;
        for length in (0..300).chain(CHUNK - 80..CHUNK + 80) {
            let tables = std::array::from_fn(|_| std::array::from_fn(|_| (random() | random()) as u8));
            let text: Vec<u8> = (0..length).map(|_| (random() & (random() | !0x80)) as u8).collect();
            let [chosen, twin] = [find_rough, portable::find_rough].map(|find| {
                let mut rejected = [0; CHUNK / 64];
                (find(&tables, &text, &mut rejected), rejected)
            });
            assert_eq!(chosen, twin);
            found += twin.0.count_ones();
        }
        assert!(found > 1000);
    }

    #[test]
    fn compaction_kernels_agree() {
        let mut random = random_numbers();
        for blocks in 0..200 {
            let kept: Vec<u64> = (0..blocks)
                .map(|_| [u64::MAX, 0, random(), random() | random()][random() as usize % 4])
                .collect();
            let mut chosen: Vec<u8> = (0..blocks * 64).map(|_| random() as u8).collect();
            let mut twin = chosen.clone();
            let length = compact(&mut chosen, &kept);
            assert_eq!((length, &chosen[..length]), (portable::compact(&mut twin, &kept), &twin[..length]));
            let mut offsets = [(); 2].map(|()| (0..=length as u32).collect::<Vec<_>>());
            expand_offsets(&kept, &mut offsets[0]);
            portable::expand_offsets(&kept, &mut offsets[1]);
            assert_eq!(offsets[0], offsets[1]);
        }
    }
}
