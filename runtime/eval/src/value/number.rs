//! Exact decimal numbers, kept as text.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::LazyLock;

use gatewright_policy::re2::Node;

use crate::Pattern;

/// What has no [`canonical`] spelling, and some parser still takes for a number: another base, a bare point, a long
/// exponent, grouped digits, and the Arabic, Devanagari and full-width digits.
pub(crate) const COERCIBLE: &str = r"^[+-]?(?:0[BbOoXx][0-9A-Fa-f_]+|(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]?\d+)?|\d{1,3}(?:[, ']\d{3})+|[\d_]*\p{Nd}[\p{Nd}_]*)$";
/// The whole number at the start of a text, which is all that `parseInt` reads. One digit is too common to count.
pub(crate) const LEADING_NUMBER: &str = r"^\+?0*(?P<mask>-?[1-9]\d+)";
/// With [`DOUBLE_DIGITS`] characters, a fraction that a double cannot tell from a whole number.
pub(crate) const NEARLY_WHOLE: &str = r"^-?[1-9]\d*\.(?:0+|9+)|^-?0\.9+";
pub(crate) const DOUBLE_DIGITS: usize = 16;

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

/// As [`canonical`], but it also reads `" 042"` and `"+4_2"`.
pub fn loosely(text: &str) -> Option<Cow<'_, str>> {
    let digits = text.trim().strip_prefix('+').unwrap_or(text.trim());
    if digits.contains('_') {
        canonical(&digits.replace('_', "")).map(|number| number.into_owned().into())
    } else {
        canonical(digits)
    }
}

/// Whether a server may read `text` as another number than [`loosely`] does.
pub(super) fn is_coercible(text: &str) -> bool {
    static ODD: LazyLock<Pattern> = LazyLock::new(|| Node::known(COERCIBLE).into());
    static NEARLY: Pattern = Pattern::new(NEARLY_WHOLE);
    match loosely(text) {
        Some(number) => {
            number.contains('.')
                && NEARLY.first_match(&number).is_some_and(|digits| digits.len() >= DOUBLE_DIGITS)
        }
        None => !text.trim().starts_with(|c: char| c.is_ascii_alphabetic()) && ODD.is_match(text.trim()),
    }
}

pub(super) fn leading(text: &str) -> Option<&str> {
    static LEADING: Pattern = Pattern::new(LEADING_NUMBER);
    Some(text.trim())
        .filter(|text| !text.starts_with(|c: char| c.is_ascii_alphabetic()))
        .and_then(|text| LEADING.masks(text).next())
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
pub fn millionths(text: &str) -> Option<i128> {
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
