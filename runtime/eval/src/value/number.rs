//! Exact decimal numbers, kept as text.

use std::borrow::Cow;
use std::cmp::Ordering;

const MAX_DIGITS: usize = 100;
const MILLION: i128 = 1_000_000;
/// Sums and products are counted in millionths, and must stay below 10^12.
const AMOUNT_LIMIT: i128 = MILLION * MILLION * MILLION;

/// The one spelling of a decimal number: no exponent, and no zero that could be left out.
/// A number has none if it has a three-digit exponent, or over 100 digits on either side of its
/// point, as written or in full.
pub fn canonical(text: &str) -> Option<Cow<'_, str>> {
    let is_digits =
        |part: &str, most| (1..=most).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    if is_digits(unsigned, MAX_DIGITS) && !unsigned.starts_with('0') {
        return Some(Cow::Borrowed(text));
    }
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    let exponent_digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    if !(is_digits(whole, MAX_DIGITS) && is_digits(fraction, MAX_DIGITS) && is_digits(exponent_digits, 2)) {
        return None;
    }
    let shift: isize = exponent.parse().ok()?;
    let zeros = "0".repeat(shift.unsigned_abs());
    let digits = [&zeros, whole, fraction, &zeros].concat();
    let (whole, fraction) = digits.split_at((zeros.len() + whole.len()).checked_add_signed(shift)?);
    let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
    if whole.len().max(fraction.len()) > MAX_DIGITS {
        return None;
    }
    let sign = if text.starts_with('-') && whole.len() + fraction.len() > 0 { "-" } else { "" };
    let point = if fraction.is_empty() { "" } else { "." };
    Some(Cow::Owned([sign, if whole.is_empty() { "0" } else { whole }, point, fraction].concat()))
}

/// Orders two [`canonical`] numbers.
pub fn compare(a: &str, b: &str) -> Ordering {
    let by_size = |a: &str, b: &str| {
        let whole_digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        whole_digits(a).cmp(&whole_digits(b)).then_with(|| a.cmp(b))
    };
    match (a.strip_prefix('-'), b.strip_prefix('-')) {
        (None, None) => by_size(a, b),
        (Some(a), Some(b)) => by_size(b, a),
        (Some(_), None) => Ordering::Less,
        (None, Some(_)) => Ordering::Greater,
    }
}

/// A number in millionths, rounded away from zero.
pub(super) fn millionths(text: &str) -> Option<i128> {
    let text = canonical(text)?;
    let unsigned = text.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let size = format!("{whole}{fraction:0<6.6}")
        .parse::<i128>()
        .ok()?
        .checked_add(i128::from(fraction.len() > 6))?;
    (size < AMOUNT_LIMIT).then_some(if text.starts_with('-') { -size } else { size })
}

pub(super) fn sum(amounts: &[i128]) -> Option<String> {
    let fits = amounts.iter().map(|amount| amount.abs()).sum::<i128>() < AMOUNT_LIMIT;
    fits.then(|| from_millionths(amounts.iter().sum()))?
}

pub(super) fn product(a: i128, b: i128) -> Option<String> {
    let size = ((a * b).abs() + MILLION - 1) / MILLION;
    (size < AMOUNT_LIMIT).then(|| from_millionths(size * (a * b).signum()))?
}

fn from_millionths(amount: i128) -> Option<String> {
    canonical(&format!("{amount}e-6")).map(Cow::into_owned)
}
