//! Makes inputs smaller while they still show something.

use anyhow::Result;

use crate::value::Value;

const MAX_ROUNDS: usize = 60;
/// Each round is one batch for OPA, so it tries only so many candidates of each input.
const CANDIDATES_PER_ROUND: usize = 80;

/// Shrinks all of `inputs` together. `still_shows` judges a batch of candidates, each of which
/// comes with the index of the input that it was made from.
pub fn shrink(
    inputs: &mut [String],
    mut still_shows: impl FnMut(&[usize], &[String]) -> Result<Vec<bool>>,
) -> Result<()> {
    // For each input, how many of its candidates have been tried in vain.
    let mut tried = vec![0; inputs.len()];
    for _ in 0..MAX_ROUNDS {
        let (mut owners, mut batch) = (Vec::new(), Vec::new());
        for (index, input) in inputs.iter().enumerate().filter(|(index, _)| tried[*index] != usize::MAX) {
            let mut smaller: Vec<_> =
                Value::parse(input).iter().flat_map(variants).map(|variant| variant.to_json()).collect();
            smaller.retain(|candidate| candidate.len() < input.len() && Value::parse(candidate).is_some());
            smaller.sort_by(|a, b| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
            smaller.dedup();
            batch.extend(smaller.into_iter().skip(tried[index]).take(CANDIDATES_PER_ROUND));
            owners.resize(batch.len(), index);
        }
        if batch.is_empty() {
            break;
        }
        let shows = still_shows(&owners, &batch)?;
        for (index, input) in inputs.iter_mut().enumerate() {
            let own: Vec<_> = (0..batch.len()).filter(|&at| owners[at] == index).collect();
            match own.iter().find(|&&at| shows[at]) {
                Some(&at) => (*input, tried[index]) = (batch[at].clone(), 0),
                None if own.len() < CANDIDATES_PER_ROUND => tried[index] = usize::MAX,
                None => tried[index] += own.len(),
            }
        }
    }
    Ok(())
}

/// The value with one thing left out or made simpler.
fn variants(value: &Value) -> Vec<Value> {
    let mut all = Vec::new();
    match value {
        Value::List(items) => all.extend(
            (0..items.len()).map(|index| Value::List([&items[..index], &items[index + 1..]].concat())),
        ),
        Value::Object(members) => {
            for (index, (key, child)) in members.iter().enumerate() {
                let with = |own: &[(String, Value)]| {
                    Value::Object([&members[..index], own, &members[index + 1..]].concat())
                };
                all.push(with(&[]));
                if key.len() > 17 {
                    all.extend(cuts(key).map(|key| with(&[(key, child.clone())])));
                }
            }
        }
        Value::Text(text) => {
            all.extend(value.embedded().iter().flat_map(variants).map(|inner| Value::Text(inner.to_json())));
            all.extend(cuts(text).map(Value::Text));
        }
        Value::Raw(json) => {
            all.extend(value.text().map(Value::Text).into_iter().chain(cuts(json).map(Value::Raw)))
        }
    }
    for (index, child) in value.children().into_iter().enumerate() {
        for variant in variants(child).into_iter().chain(child.children().into_iter().cloned()) {
            let mut copy = value.clone();
            *copy.children_mut()[index] = variant;
            all.push(copy);
        }
    }
    all
}

/// `text` without one of its halves, quarters and so on.
fn cuts(text: &str) -> impl Iterator<Item = String> {
    let chars: Vec<char> = text.chars().collect();
    let length = chars.len();
    let sizes = std::iter::successors(Some(length), |size| (*size > 1).then(|| size.div_ceil(2)))
        .take_while(move |size| *size > 0 && length / size <= 48);
    let ranges = sizes
        .flat_map(move |size| (0..length).step_by(size).map(move |start| start..length.min(start + size)));
    ranges.map(move |cut| chars[..cut.start].iter().chain(&chars[cut.end..]).collect())
}
