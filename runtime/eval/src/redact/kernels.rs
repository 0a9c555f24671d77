//! The two loops that need byte shuffles. Each has an AVX2 form, chosen at run time, and a
//! portable twin that it is tested against.
#![allow(unsafe_code, reason = "vector kernels")]

use super::view::PADDING;

/// How many bytes a fingerprint covers.
pub(super) const WIDTH: usize = 8;
/// How many fingerprints one pass looks for.
pub(super) const BUCKETS: usize = 8;

/// For each offset in a fingerprint and each half of a byte, the buckets that accept it.
#[derive(Debug, Clone, Default)]
pub(super) struct Tables {
    pub low: [[u8; 16]; WIDTH],
    pub high: [[u8; 16]; WIDTH],
}

/// Where each bucket's fingerprint begins, among the 32 bytes from `offset`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct Hits {
    pub offset: u32,
    pub buckets: [u32; BUCKETS],
}

/// Lists the blocks of `padded`, a view and its padding, in which a fingerprint begins.
pub(super) fn find_fingerprints(tables: &Tables, padded: &[u8], hits: &mut Vec<Hits>) {
    hits.clear();
    #[cfg(target_arch = "x86_64")]
    if avx2::is_available() {
        // SAFETY: the processor has the features that the function needs.
        return unsafe { avx2::find_fingerprints(tables, padded, hits) };
    }
    portable::find_fingerprints(tables, padded, hits);
}

/// Moves the bytes that `kept` picks to the front, and returns their number.
pub(super) fn compact(bytes: &mut [u8], kept: &[u64]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if avx2::is_available() {
        // SAFETY: the processor has the features that the function needs.
        return unsafe { avx2::compact(bytes, kept) };
    }
    portable::compact(bytes, kept)
}

mod portable {
    use super::{BUCKETS, Hits, PADDING, Tables, WIDTH};

    pub fn find_fingerprints(tables: &Tables, padded: &[u8], hits: &mut Vec<Hits>) {
        // Shift-and: byte `n` of the state holds the buckets whose first `n + 1` offsets fit.
        let spread = |halves: &[[u8; 16]; WIDTH]| -> [u64; 16] {
            std::array::from_fn(|half| u64::from_le_bytes(halves.map(|offset| offset[half])))
        };
        let (low, high) = (spread(&tables.low), spread(&tables.high));
        let advance = |state: u64, byte: &u8| {
            (state << 8 | 0xff) & low[usize::from(byte & 15)] & high[usize::from(byte >> 4)]
        };
        let mut state = padded[..WIDTH - 1].iter().fold(0, advance);
        for offset in (0..padded.len() - PADDING).step_by(32) {
            let mut buckets = [0; BUCKETS];
            for (position, byte) in padded[offset + WIDTH - 1..][..32].iter().enumerate() {
                state = advance(state, byte);
                crate::json::string::ones(state >> 56).for_each(|bucket| buckets[bucket] |= 1 << position);
            }
            if buckets != [0; BUCKETS] {
                hits.push(Hits { offset: offset as u32, buckets });
            }
        }
    }

    pub fn compact(bytes: &mut [u8], kept: &[u64]) -> usize {
        let mut length = 0;
        for at in 0..kept.len() * 64 {
            bytes[length] = bytes[at];
            length += (kept[at / 64] >> (at % 64) & 1) as usize;
        }
        length
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{BUCKETS, Hits, PADDING, Tables, WIDTH};

    pub fn is_available() -> bool {
        is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt")
    }

    #[target_feature(enable = "avx2")]
    pub fn find_fingerprints(tables: &Tables, padded: &[u8], hits: &mut Vec<Hits>) {
        // SAFETY: a table has the 16 bytes that are read.
        let load =
            |table: &[u8; 16]| _mm256_broadcastsi128_si256(unsafe { _mm_loadu_si128(table.as_ptr().cast()) });
        let (low, high) = (tables.low.each_ref().map(load), tables.high.each_ref().map(load));
        let half = _mm256_set1_epi8(15);
        for offset in (0..padded.len() - PADDING).step_by(32) {
            let window = &padded[offset..offset + 32 + WIDTH];
            let mut found = _mm256_set1_epi8(-1);
            for shift in 0..WIDTH {
                // SAFETY: the window has 32 bytes after any shift.
                let bytes = unsafe { _mm256_loadu_si256(window[shift..].as_ptr().cast()) };
                let lows = _mm256_shuffle_epi8(low[shift], _mm256_and_si256(bytes, half));
                let highs =
                    _mm256_shuffle_epi8(high[shift], _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), half));
                found = _mm256_and_si256(found, _mm256_and_si256(lows, highs));
            }
            if _mm256_testz_si256(found, found) == 0 {
                let mut buckets = [0; BUCKETS];
                for bucket in buckets.iter_mut().rev() {
                    *bucket = _mm256_movemask_epi8(found) as u32;
                    found = _mm256_add_epi8(found, found);
                }
                hits.push(Hits { offset: offset as u32, buckets });
            }
        }
    }

    /// For each choice among eight bytes, the shuffle that moves the chosen ones to the front.
    const SHUFFLES: [u64; 256] = {
        let mut shuffles = [0; 256];
        let mut choice = 1_usize;
        while choice < 256 {
            shuffles[choice] = shuffles[choice & (choice - 1)] << 8 | choice.trailing_zeros() as u64;
            choice += 1;
        }
        shuffles
    };

    #[target_feature(enable = "avx2,popcnt")]
    pub fn compact(bytes: &mut [u8], kept: &[u64]) -> usize {
        let start = bytes[..kept.len() * 64].as_mut_ptr();
        let mut length = 0;
        for (block, &kept) in kept.iter().enumerate() {
            // SAFETY: the block lies in the slice taken above, and nothing is written past it,
            // since `length` never exceeds the offset that is being read.
            unsafe {
                let source = start.add(block * 64).cast::<[i64; 8]>().read_unaligned();
                if kept == u64::MAX {
                    start.add(length).cast::<[i64; 8]>().write_unaligned(source);
                    length += 64;
                    continue;
                }
                for (eight, choice) in source.into_iter().zip(kept.to_le_bytes()) {
                    let shuffle = _mm_cvtsi64_si128(SHUFFLES[usize::from(choice)] as i64);
                    _mm_storel_epi64(
                        start.add(length).cast(),
                        _mm_shuffle_epi8(_mm_cvtsi64_si128(eight), shuffle),
                    );
                    length += choice.count_ones() as usize;
                }
            }
        }
        length
    }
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
    fn fingerprint_kernels_agree() {
        let mut random = random_numbers();
        let mut found = 0;
        for length in 0..400 {
            let mut table = || std::array::from_fn(|_| std::array::from_fn(|_| (random() | random()) as u8));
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
    fn compaction_kernels_agree() {
        let mut random = random_numbers();
        for blocks in 0..200 {
            let kept: Vec<u64> = (0..blocks)
                .map(|_| [u64::MAX, 0, random(), random() | random()][random() as usize % 4])
                .collect();
            let mut chosen: Vec<u8> = (0..blocks * 64).map(|_| random() as u8).collect();
            let mut twin = chosen.clone();
            let (chosen_length, twin_length) =
                (compact(&mut chosen, &kept), portable::compact(&mut twin, &kept));
            assert_eq!(chosen[..chosen_length], twin[..twin_length]);
        }
    }
}
