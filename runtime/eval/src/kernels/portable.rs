//! The kernels for any processor. `wide` gives them SSE2 or NEON for comparing bytes.

use wide::u8x16;

use super::blocks::{self, Block, ones};
use super::{BUCKETS, DecodedParts, Grams, Hits, PADDING, Tables, WIDTH};
use crate::escapes::Escapes;

#[inline(always)]
fn is(chunk: u8x16, byte: u8) -> u8x16 {
    chunk.simd_eq(u8x16::splat(byte))
}

#[inline(always)]
fn is_control(chunk: u8x16) -> u8x16 {
    chunk.min(u8x16::splat(0x1f)).simd_eq(chunk)
}

#[inline(always)]
fn bits(block: &Block, select: impl Fn(u8x16) -> u8x16) -> u64 {
    let (chunks, _) = block.as_chunks::<16>();
    (0..4).fold(0, |all, index| {
        all | u64::from(select(u8x16::from_array(chunks[index])).to_bitmask()) << (16 * index)
    })
}

fn equal(block: &Block, byte: u8) -> u64 {
    bits(block, |chunk| is(chunk, byte))
}

/// The closing quote of a JSON string of up to 31 bytes with no escape. Most strings are such.
#[inline(always)]
pub fn short_plain_string(bytes: &[u8], start: usize) -> Option<usize> {
    for at in [start, start + 16] {
        let chunk = u8x16::from_array(*bytes.get(at..)?.first_chunk()?);
        let (quotes, others) =
            (is(chunk, b'"').to_bitmask(), (is(chunk, b'\\') | is_control(chunk)).to_bitmask());
        if others & quotes.wrapping_sub(1) & !quotes != 0 {
            return None;
        }
        if quotes != 0 {
            return Some(at + quotes.trailing_zeros() as usize);
        }
    }
    None
}

/// The ASCII letters and digits in a block.
#[inline]
pub fn word_bytes(block: &Block) -> u64 {
    let is_among = |chunk: u8x16, first: u8, count: u8| {
        let index = chunk - u8x16::splat(first);
        index.min(u8x16::splat(count - 1)).simd_eq(index)
    };
    bits(block, |chunk| is_among(chunk, b'0', 10) | is_among(chunk | u8x16::splat(0x20), b'a', 26))
}

pub fn closing_quote(bytes: &[u8], start: usize) -> Result<(usize, Escapes), usize> {
    blocks::closing_quote(bytes, start, equal, |block| bits(block, is_control))
}

pub fn copy_to_decode(source: &[u8], is_escaped: bool, parts: DecodedParts) -> bool {
    blocks::copy_to_decode(source, is_escaped, parts, equal, |block| bits(block, is_control))
}

pub fn compact(bytes: &mut [u8], kept: &[u64]) -> usize {
    let mut length = 0;
    for at in 0..kept.len() * 64 {
        bytes[length] = bytes[at];
        length += (kept[at / 64] >> (at % 64) & 1) as usize;
    }
    length
}

pub fn find_fingerprints(tables: &Tables, padded: &[u8], hits: &mut Vec<Hits>) {
    // Shift-or: byte `n` of the state holds the buckets that one of their first `n + 1` offsets rejects.
    let spread = |halves: &[[u8; 16]; WIDTH]| -> [u128; 16] {
        std::array::from_fn(|half| {
            halves.iter().rev().fold(0, |all, offset| all << 8 | u128::from(offset[half]))
        })
    };
    let (low, high) = (spread(&tables.low), spread(&tables.high));
    let advance = |state: u128, &byte: &u8| {
        state << 8
            | high[usize::from(byte >> 4)]
            | if byte.is_ascii() { low[usize::from(byte & 15)] } else { 0 }
    };
    let mut state = padded[..WIDTH - 1].iter().fold(0, advance);
    for offset in (0..padded.len() - PADDING).step_by(64) {
        let mut buckets = [0; BUCKETS];
        for (position, byte) in padded[offset + WIDTH - 1..][..64].iter().enumerate() {
            state = advance(state, byte);
            ones((!state >> (8 * (WIDTH - 1))) as u64 & 0xff)
                .for_each(|bucket| buckets[bucket] |= 1 << position);
        }
        if buckets != [0; BUCKETS] {
            hits.push(Hits::new(offset, buckets));
        }
    }
}

pub fn expand_offsets(kept: &[u64], offsets: &mut [u32]) {
    blocks::expand_offsets(kept, offsets, |word, n| {
        ones(!word).fold(n, |at, gap| at + u32::from(gap as u32 <= at))
    });
}

pub fn find_grams(grams: &Grams, padded: &[u8], offsets: &mut Vec<u32>) {
    let windows = padded[..padded.len() - PADDING + 3].windows(4).enumerate();
    offsets.extend(windows.filter(|(_, bytes)| grams.may_begin(bytes)).map(|(offset, _)| offset as u32));
}
