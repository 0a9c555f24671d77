//! The kernels for x86 processors with AVX-512, where a block is one vector.

use std::arch::x86_64::*;

pub use super::avx2::expand_offsets;
use super::blocks::{self, Block, ones};
use super::grams::{PROBES, SCRAMBLED, places};
use super::{BUCKETS, DecodedParts, Grams, Hits, PADDING, Tables, WIDTH};
use crate::escapes::Escapes;

/// VBMI2 also leaves out the early processors that slow down for such vectors.
#[inline]
pub fn is_available() -> bool {
    is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512vbmi")
        && is_x86_feature_detected!("avx512bw")
        && super::avx2::is_available()
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn load(bytes: &[u8]) -> __m512i {
    // SAFETY: the slice has the 64 bytes that are read.
    unsafe { _mm512_loadu_si512(bytes[..64].as_ptr().cast()) }
}

#[inline]
#[target_feature(enable = "avx512bw")]
fn equal(block: &Block, byte: u8) -> u64 {
    _mm512_cmpeq_epi8_mask(load(block), _mm512_set1_epi8(byte as i8))
}

/// The bytes below a space.
#[inline]
#[target_feature(enable = "avx512bw")]
fn controls(block: &Block) -> u64 {
    _mm512_cmplt_epu8_mask(load(block), _mm512_set1_epi8(0x20))
}

/// The entry of `table` at each of `places`, whose high bits are not read.
#[inline]
#[target_feature(enable = "avx512bw,avx512vbmi")]
fn look_up(table: &[u8; 128], places: __m512i) -> __m512i {
    _mm512_permutex2var_epi8(load(table), places, load(&table[64..]))
}

#[target_feature(enable = "avx512bw,bmi1,bmi2,popcnt")]
pub fn closing_quote(bytes: &[u8], start: usize) -> Result<(usize, Escapes), usize> {
    blocks::closing_quote(bytes, start, |block, byte| equal(block, byte), |block| controls(block))
}

#[target_feature(enable = "avx512bw,bmi1,bmi2,popcnt")]
pub fn copy_to_decode(source: &[u8], is_escaped: bool, parts: DecodedParts) -> bool {
    blocks::copy_to_decode(
        source,
        is_escaped,
        parts,
        |block, byte| equal(block, byte),
        |block| controls(block),
    )
}

#[target_feature(enable = "avx512bw,avx512vbmi2,popcnt")]
pub fn compact(bytes: &mut [u8], kept: &[u64]) -> usize {
    let mut length = 0;
    for (block, &kept) in kept.iter().enumerate() {
        // `length` never exceeds the offset being read, so nothing is written over a later block.
        let chosen = _mm512_maskz_compress_epi8(kept, load(&bytes[block * 64..]));
        // SAFETY: the slice has the 64 bytes that are written.
        unsafe { _mm512_storeu_si512(bytes[length..length + 64].as_mut_ptr().cast(), chosen) };
        length += kept.count_ones() as usize;
    }
    length
}

#[target_feature(enable = "avx512bw,avx512vbmi,bmi1,bmi2,popcnt")]
pub fn find_fingerprints(tables: &Tables, padded: &[u8], hits: &mut Vec<Hits>) {
    const HALF: usize = WIDTH / 2;
    let rejects_all = |rejected| _mm512_cmpneq_epi32_mask(rejected, _mm512_set1_epi8(-1)) == 0;
    let reject = |first: usize, offset: usize, mut rejected: __m512i| {
        let window = &padded[offset + first..][..64 + HALF];
        for (shift, table) in tables.whole[first..first + HALF].iter().enumerate() {
            let bytes = _mm512_min_epu8(load(&window[shift..]), _mm512_set1_epi8(127));
            rejected = _mm512_or_si512(rejected, look_up(table, bytes));
        }
        rejected
    };
    // Each half of the offsets is a loop of its own, since no processor can guess which blocks it leaves.
    let mut by_block = [std::mem::MaybeUninit::<__m512i>::uninit(); 64];
    let length = padded.len() - PADDING;
    for start in (0..length).step_by(64 * 64) {
        let (mut after_half, mut after_all) = (0, 0);
        for (block, rejected) in by_block.iter_mut().enumerate().take((length - start).div_ceil(64)) {
            let rejected = rejected.write(reject(0, start + block * 64, _mm512_setzero_si512()));
            after_half |= u64::from(!rejects_all(*rejected)) << block;
        }
        for block in ones(after_half) {
            // SAFETY: the loop above wrote each block that it marked.
            let rejected = unsafe { by_block[block].assume_init_mut() };
            *rejected = reject(HALF, start + block * 64, *rejected);
            after_all |= u64::from(!rejects_all(*rejected)) << block;
        }
        for block in ones(after_all) {
            // SAFETY: these blocks are among those.
            let (rejected, mut buckets) = (unsafe { by_block[block].assume_init() }, [0; BUCKETS]);
            for (bucket, own) in buckets.iter_mut().enumerate() {
                *own = _mm512_testn_epi8_mask(rejected, _mm512_set1_epi8(1 << bucket));
            }
            hits.push(Hits::new(start + block * 64, buckets));
        }
    }
}

#[target_feature(enable = "avx512bw,avx512vbmi,bmi1,bmi2,popcnt")]
pub fn find_grams(grams: &Grams, padded: &[u8], offsets: &mut Vec<u32>) {
    let bits = _mm512_set1_epi64(0x8040_2010_0804_0201_u64 as i64);
    let passing = |offset: usize| {
        let window = &padded[offset..offset + 64 + 3];
        let [a, b, c, d] = std::array::from_fn(|at| look_up(&SCRAMBLED[at], load(&window[at..])));
        let places = places!(a b c d, _mm512_add_epi8, _mm512_sub_epi8, _mm512_xor_si512);
        let all = |tables: std::ops::Range<usize>| {
            tables.fold(_mm512_set1_epi8(-1), |all, table| {
                _mm512_and_si512(all, look_up(&grams.filters[table], places[table]))
            })
        };
        let either = _mm512_or_si512(all(0..PROBES[0]), all(PROBES[0]..places.len()));
        _mm512_test_epi8_mask(either, _mm512_permutexvar_epi8(_mm512_xor_si512(a, c), bits))
    };
    // The blocks with a hit are listed apart, since no processor can guess which they are.
    let (mut by_block, length) = ([0; 64], padded.len() - PADDING);
    for start in (0..length).step_by(64 * 64) {
        let mut with_hits = 0;
        for (block, hits) in by_block.iter_mut().enumerate().take((length - start).div_ceil(64)) {
            *hits = passing(start + block * 64);
            with_hits |= u64::from(*hits != 0) << block;
        }
        for block in ones(with_hits) {
            let found = ones(by_block[block]).map(|bit| start + block * 64 + bit);
            let likely = found.filter(|&offset| offset < length && grams.may_begin(&padded[offset..]));
            offsets.extend(likely.map(|offset| offset as u32));
        }
    }
}
