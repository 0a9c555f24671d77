//! The claim that lists a caller's groups.

use super::atom::GroupTest;
use super::tree::Tree;

/// The truth of `test` if the claim is the list of `groups`, or is missing.
pub fn given(groups: Option<&[String]>, test: &GroupTest) -> Option<bool> {
    let mut listed = groups.into_iter().flatten();
    Some(match test {
        GroupTest::Lists(group) => listed.any(|own| own == group),
        GroupTest::ListsInAnyCase(group) => listed.any(|own| own.eq_ignore_ascii_case(group)),
        GroupTest::Unreadable => groups.is_none(),
        GroupTest::OneString | GroupTest::Mentions(_) | GroupTest::MentionsInAnyCase(_) => false,
        GroupTest::Is(other) => other.as_deref() == groups,
    })
}

/// A claim for which each test has its truth. None for a missing one.
pub fn claim(tests: &[(&GroupTest, bool)]) -> Option<Tree> {
    let is = |test: &GroupTest, truth| tests.contains(&(test, truth));
    let (mut groups, mut words) = (Vec::<String>::new(), Vec::new());
    for (test, _) in tests.iter().filter(|(_, holds)| *holds) {
        match test {
            GroupTest::Is(given) => {
                return given
                    .as_ref()
                    .map(|groups| Tree::List(groups.iter().map(|one| Tree::text(one)).collect()));
            }
            GroupTest::Lists(group) => groups.push(group.clone()),
            GroupTest::Mentions(group) => words.push(group.clone()),
            GroupTest::ListsInAnyCase(_)
            | GroupTest::MentionsInAnyCase(_)
            | GroupTest::Unreadable
            | GroupTest::OneString => {}
        }
    }
    for (test, _) in tests.iter().filter(|(_, holds)| *holds) {
        let (group, names, as_spelt) = match test {
            GroupTest::ListsInAnyCase(group) => (group, &mut groups, GroupTest::Lists(group.clone())),
            GroupTest::MentionsInAnyCase(group) => (group, &mut words, GroupTest::Mentions(group.clone())),
            _ => continue,
        };
        if !names.iter().any(|own| own.eq_ignore_ascii_case(group)) {
            names.push(if is(&as_spelt, false) { group.to_ascii_uppercase() } else { group.clone() });
        }
    }
    let listed = groups.iter().map(|group| Tree::text(group));
    match (is(&GroupTest::OneString, true), is(&GroupTest::Unreadable, true)) {
        (true, _) if !words.is_empty() => Some(Tree::text(&(words.join(" ") + " x"))),
        (true, is_unreadable) => {
            Some(Tree::text(groups.first().map_or(if is_unreadable { "x,y" } else { "x" }, |group| group)))
        }
        (false, true) if groups.is_empty() => None,
        (false, true) => Some(Tree::List(listed.chain([Tree::Raw("0".into())]).collect())),
        (false, false) => Some(Tree::List(listed.collect())),
    }
}
