//! Tells apart the callers whom a tool treats differently.

use crate::access::{Access, Caller, Ruling, Say};

/// How many sets of several groups are tried.
const MAX_COMBINATIONS: usize = 2048;

pub struct Survey<'j> {
    /// What holds whoever calls.
    pub anyone: Ruling<'j>,
    pub anonymous: Ruling<'j>,
    /// For a caller in exactly these of the groups that the rules name: in none, in each, and in each combination
    /// that its parts do not foretell.
    pub callers: Vec<(Vec<&'j str>, Ruling<'j>)>,
    /// If some combinations were not tried, the number of groups up to which all were.
    pub tried_up_to: Option<usize>,
}

pub fn survey<'j>(say: &Say<'j>) -> Survey<'j> {
    let named = Vec::from_iter(say.groups());
    let mut callers = vec![(Vec::new(), say.ruling(Caller::InGroups(&[])))];
    // Each set lists its groups by their places in `named`, in order.
    let (mut sets, mut tried, mut tried_up_to) = (vec![Vec::<usize>::new()], 0, None);
    for size in 1..=named.len() {
        let later = |set: &Vec<usize>| set.last().map_or(0, |last| last + 1)..named.len();
        tried += if size > 1 { sets.iter().map(|set| later(set).len()).sum() } else { 0 };
        if tried > MAX_COMBINATIONS {
            tried_up_to = Some(size - 1);
            break;
        }
        sets = sets.iter().flat_map(|set| later(set).map(move |next| [&set[..], &[next]].concat())).collect();
        for set in &sets {
            let groups: Vec<_> = set.iter().map(|index| named[*index]).collect();
            let ruling = say.ruling(Caller::InGroups(&groups));
            if size == 1 || ruling.access != foretold(&groups, &callers) {
                callers.push((groups, ruling));
            }
        }
    }
    let [anyone, anonymous] = [Caller::Anyone, Caller::Anonymous].map(|caller| say.ruling(caller));
    Survey { anyone, anonymous, callers, tried_up_to }
}

/// The most open answer among the listed parts of `groups` that are in no larger one.
fn foretold(groups: &[&str], callers: &[(Vec<&str>, Ruling)]) -> Access {
    let is_within = |part: &[&str], whole: &[&str]| part.iter().all(|group| whole.contains(group));
    let parts: Vec<_> = callers.iter().filter(|(part, _)| is_within(part, groups)).collect();
    let is_largest =
        |part: &[&str]| parts.iter().all(|(other, _)| other.len() <= part.len() || !is_within(part, other));
    parts
        .iter()
        .filter(|(part, _)| is_largest(part))
        .map(|(_, ruling)| ruling.access)
        .min()
        .unwrap_or_default()
}
