//! Check digits, and masks that keep part of a match. Both read only ASCII letters and digits.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Check {
    Luhn,
    /// ISO 13616: the remainder modulo 97 is 1.
    Iban,
}

impl Check {
    pub fn accepts(self, text: &[u8]) -> bool {
        match self {
            Self::Luhn => {
                let digits = text
                    .iter()
                    .rev()
                    .filter(|byte| byte.is_ascii_digit())
                    .map(|byte| usize::from(byte - b'0'));
                let weigh = |(place, digit): (usize, usize)| {
                    if place % 2 == 1 { digit * 2 % 10 + digit / 5 } else { digit }
                };
                digits.clone().next().is_some() && digits.enumerate().map(weigh).sum::<usize>() % 10 == 0
            }
            Self::Iban => {
                let values = text.iter().filter_map(|&byte| char::from(byte).to_digit(36));
                let rotated = values.clone().skip(4).chain(values.clone().take(4));
                let append = |rest: u32, value: u32| (rest * if value < 10 { 10 } else { 100 } + value) % 97;
                (5..=34).contains(&values.count()) && rotated.fold(0, append) == 1
            }
        }
    }
}

/// The ends of `text`, with stars between. A text that the ends would give away is all stars.
pub(super) fn keep_ends(text: &[u8], first: usize, last: usize) -> String {
    let chars = text.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(|&byte| char::from(byte));
    let count = chars.clone().count();
    if count <= first + last {
        return "*".repeat(count.max(1));
    }
    chars.enumerate().map(|(index, c)| if index < first || index >= count - last { c } else { '*' }).collect()
}
