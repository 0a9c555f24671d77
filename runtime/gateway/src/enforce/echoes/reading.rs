//! A text with some characters rewritten, and the way back to its source.

pub struct Reading {
    pub text: String,
    /// For each rewrite that changed the length, where it ends here and where in the source.
    ends: Vec<(usize, usize)>,
}

impl Reading {
    /// `rewrite` gives the character that the start of a text stands for, and how many bytes that takes.
    pub fn new(source: &str, rewrite: impl Fn(&str) -> Option<(char, usize)>) -> Self {
        let (mut text, mut ends, mut rest) = (String::with_capacity(source.len()), Vec::new(), source);
        while let Some(first) = rest.chars().next() {
            let (meaning, length) = rewrite(rest).unwrap_or((first, first.len_utf8()));
            text.push(meaning);
            rest = rest.get(length..).unwrap_or_default();
            if length != meaning.len_utf8() {
                ends.push((text.len(), source.len() - rest.len()));
            }
        }
        Self { text, ends }
    }

    /// In lower case, with one kind of space and of apostrophe.
    pub fn folded(source: &str) -> Self {
        Self::new(source, |rest| {
            let first = rest.chars().next()?;
            let plain = match first {
                '’' => '\'',
                'ς' => 'σ',
                _ if first.is_whitespace() => ' ',
                _ => first.to_lowercase().next()?,
            };
            Some((plain, first.len_utf8()))
        })
    }

    pub fn origin(&self, offset: usize) -> usize {
        let before = self.ends[..self.ends.partition_point(|&(end, _)| end <= offset)].last();
        before.map_or(offset, |&(end, origin)| origin + (offset - end))
    }
}
