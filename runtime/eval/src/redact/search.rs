//! One search of a whole text: what it looks for, where, and what its matches mean.

use std::ops::Range;

use gatewright_policy::Class;
use gatewright_policy::re2::{Look, Node};

use super::finder::{self, LazyFinder};
use super::groups::GroupFinder;
use super::patterns::{self, ClassPattern};
use super::reading::READINGS;
use super::{base64_runs, tables};

/// What a search's own matches are.
#[derive(Debug)]
pub(super) enum Finds {
    Values(Box<Values>),
    /// A word that may be one of the class's keys.
    Key,
    /// One of the class's labels, which may stand in a table's header.
    Label,
    /// A sign of the reading with this index.
    Reading(usize),
    Base64,
    /// The start of a table in the layout with this index.
    Table(usize),
}

#[derive(Debug)]
pub(super) struct Values {
    /// Present if the search's own matches are regions, in which this finds the values.
    pub inner: Option<LazyFinder>,
    /// Present if a value is a run of groups, in which the identifiers have yet to be found.
    pub groups: Option<GroupFinder>,
    pub place: Place,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Anywhere,
    AfterLabel,
    /// At the start of a value whose name is a label.
    UnderLabel,
}

/// What one thread has built of a search's two finders.
pub(super) type States = [Option<finder::States>; 2];

#[derive(Debug)]
pub(super) struct Search {
    /// None for a sign, which concerns every class.
    pub class: Option<usize>,
    pub finder: LazyFinder,
    pub finds: Finds,
    /// The fewest bytes in a text in which it can succeed.
    pub shortest: usize,
}

impl Search {
    fn new(class: Option<usize>, node: Node, finds: Finds) -> Self {
        Self { class, shortest: node.shortest(), finder: LazyFinder::new(node), finds }
    }

    pub(super) fn all_of(index: usize, class: &Class) -> Vec<Self> {
        let (mut all, label) =
            (Vec::new(), (!class.labels.is_empty()).then(|| patterns::label(&class.labels)));
        let mut add = |region: Option<Node>, ClassPattern { node, groups }: &ClassPattern, place| {
            let value = groups.as_ref().map_or_else(|| node.clone(), |groups| groups.run(node));
            let (shortest, groups) =
                (value.shortest(), groups.as_ref().map(|groups| GroupFinder::new(node, groups)));
            let (outer, inner) = match (region, place) {
                (None, _) => (value, None),
                (Some(region), Place::Anywhere) => (region, Some(value)),
                (Some(start), Place::AfterLabel | Place::UnderLabel) => {
                    (patterns::covering(start, &value), Some(value))
                }
            };
            let values = Values { inner: inner.map(LazyFinder::new), groups, place };
            let search = Self::new(Some(index), outer, Finds::Values(Box::new(values)));
            all.push(Self { shortest: search.shortest.max(shortest), ..search });
        };
        for pattern in class.patterns.iter().map(|pattern| ClassPattern::new(pattern, class)) {
            match &label {
                None => add(None, &pattern, Place::Anywhere),
                Some(label) => {
                    add(Some(label.clone()), &pattern, Place::AfterLabel);
                    add(Some(Node::Look(Look::Start)), &pattern, Place::UnderLabel);
                }
            }
        }
        for within in &class.within {
            let region = patterns::region(&within.region.node());
            add(Some(region), &ClassPattern::new(&within.pattern, class), Place::Anywhere);
        }
        all.extend(
            label
                .filter(|_| !class.patterns.is_empty())
                .map(|label| Self::new(Some(index), label, Finds::Label)),
        );
        for keys in
            [&class.keys, &patterns::key_phrases(&class.keys)].into_iter().filter(|keys| !keys.is_empty())
        {
            all.push(Self::new(Some(index), patterns::key_word(keys), Finds::Key));
        }
        all
    }

    /// The searches for what calls for another reading, for Base64, and if a class has names, for tables.
    pub(super) fn signs(has_names: bool) -> impl Iterator<Item = Self> {
        let readings = READINGS.iter().enumerate();
        let readings = readings.flat_map(|(index, reading)| {
            reading.signs.iter().map(move |sign| (Node::known(sign), Finds::Reading(index)))
        });
        let tables =
            tables::signs().filter(move |_| has_names).map(|(layout, sign)| (sign, Finds::Table(layout)));
        let all = readings.chain([(Node::known(base64_runs::SIGN), Finds::Base64)]).chain(tables);
        all.map(|(node, finds)| Self::new(None, node, finds))
    }

    pub(super) fn values(&self) -> Option<&Values> {
        if let Finds::Values(values) = &self.finds { Some(values) } else { None }
    }

    /// Reports each value in one of the search's own matches.
    #[inline(always)]
    pub(super) fn each_value(
        values: &Values,
        states: &mut Option<finder::States>,
        text: &[u8],
        matched: Range<usize>,
        mut found: impl FnMut(Range<usize>),
    ) {
        let mut on_value = |value: Range<usize>| match &values.groups {
            None => found(value),
            Some(groups) => groups.find(&text[value.clone()], |piece| found(shifted(piece, value.start))),
        };
        match values.inner.as_ref().map(LazyFinder::get) {
            None => on_value(matched),
            Some(inner) => {
                let states = states.get_or_insert_with(|| inner.states());
                inner.find_anywhere(states, &text[matched.clone()], |value| {
                    on_value(shifted(value, matched.start))
                });
            }
        }
    }
}

pub(super) fn shifted(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}
