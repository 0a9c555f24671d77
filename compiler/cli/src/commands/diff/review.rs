//! Compares the two versions of each policy: by proof, and by search where that leaves a question open.

use anyhow::Result;
use gatewright_analysis::diff::{self, Comparison, SpecChange};
use gatewright_core::CompiledPolicy;
use gatewright_verify::compare::{self, Difference, Side};

/// The search gets fewer calls for a policy with more rules than this, so that it still ends promptly.
const RULES_AT_FULL_SEARCH: usize = 100;

/// The old and the new version, either of which may be missing.
pub type Versions<'p> = [Option<&'p CompiledPolicy>; 2];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Same,
    Changed,
    Unknown,
}

/// A difference that is neither shown nor ruled out.
pub struct Doubt {
    pub policy: String,
    pub rules: Vec<String>,
    pub why: String,
}

/// What is known of a change. Each finding comes with its policy's id.
pub struct Review {
    pub changes: Vec<(String, SpecChange)>,
    pub differences: Vec<(String, Difference)>,
    pub doubts: Vec<Doubt>,
    /// Proved.
    pub is_never_looser: bool,
    /// How many calls the search has tried.
    pub searched: usize,
    cases: usize,
    seed: u64,
}

impl Review {
    pub fn of(policies: &[(String, Versions)], cases: usize, seed: u64) -> Result<Self> {
        let (changes, differences, doubts) = Default::default();
        let mut review =
            Self { changes, differences, doubts, is_never_looser: true, searched: 0, cases, seed };
        for (id, versions) in policies {
            let [old, new] = *versions;
            review
                .changes
                .extend(diff::spec_changes(old, new).into_iter().map(|change| (id.clone(), change)));
            let known = review.differences.len();
            review.compare(id, *versions)?;
            review.compare_restores(id, *versions);
            review.compare_companions(*versions, review.differences.len() > known)?;
        }
        review.differences.sort_by_key(|(_, one)| one.change);
        Ok(review)
    }

    pub fn verdict(&self) -> Verdict {
        match (&self.differences[..], &self.doubts[..]) {
            ([], []) => Verdict::Same,
            ([], _) => Verdict::Unknown,
            _ => Verdict::Changed,
        }
    }

    fn compare(&mut self, id: &str, versions: Versions) -> Result<()> {
        let Comparison { witnesses, open, is_never_looser } = diff::compare(versions[0], versions[1]);
        let [old, new] = versions.map(|policy| policy.map_or(Side::Nothing, Side::Spec));
        let calls: Vec<_> = witnesses.into_iter().map(|witness| (witness.input, witness.now)).collect();
        let mut found = compare::differences_on(old, new, &calls)?;
        let is_settled = if is_never_looser {
            !found.is_empty()
        } else {
            found.iter().any(|one| !one.change.is_stricter())
        };
        if !open.is_empty() && !is_settled {
            let rules = versions.iter().flatten().map(|policy| policy.rules().count()).max().unwrap_or(0);
            let cases = self.cases.div_ceil(rules.div_ceil(RULES_AT_FULL_SEARCH).max(1).pow(2));
            let is_new = |one: &Difference| {
                found.iter().all(|known| (known.change, &known.causes) != (one.change, &one.causes))
            };
            let more: Vec<_> = compare::differences(old, new, cases, self.seed, &|_| ())?
                .into_iter()
                .filter(is_new)
                .collect();
            found.extend(more);
            self.searched += cases;
        }
        if found.is_empty() && !calls.is_empty() {
            self.doubt(id, Vec::new(), "a call differs only at a time before 1970 or after 2099".to_owned());
        }
        for open in open {
            let mut rules: Vec<_> = open
                .rules
                .iter()
                .map(|rule| if rule.policy == id { rule.name.clone() } else { rule.to_string() })
                .collect();
            rules.dedup();
            self.doubt(id, rules, format!("{}: {}", open.doubt, open.why));
        }
        self.is_never_looser &= is_never_looser && !found.iter().any(|one| one.change.is_looser());
        self.differences.extend(found.into_iter().map(|one| (id.to_owned(), one)));
        Ok(())
    }

    /// The proxy restores values before a policy sees the call, so no decision shows it.
    fn compare_restores(&mut self, id: &str, versions: Versions) {
        let [old, new] = versions.map(|policy| {
            Vec::from_iter(
                policy.iter().flat_map(|policy| &policy.members).flat_map(|member| &member.restores),
            )
        });
        let is_wider = new.iter().any(|restore| !old.contains(restore));
        if is_wider || old.iter().any(|restore| !new.contains(restore)) {
            self.doubt(id, Vec::new(), "`restore` has changed, which the analysis does not cover".to_owned());
            self.is_never_looser &= !is_wider;
        }
    }

    /// Other tokens come with another redaction. Where that has a call to show, they need none of their own.
    fn compare_companions(&mut self, versions: Versions, has_shown_change: bool) -> Result<()> {
        let [old, new] = versions.map(|policy| policy?.companion.as_deref());
        let Some(either) = new.or(old) else { return Ok(()) };
        let scope = |companion: &CompiledPolicy| companion.rules().next().map(|(_, rule)| rule.scope.clone());
        if !has_shown_change || old.zip(new).is_some_and(|(old, new)| scope(old) != scope(new)) {
            return self.compare(&either.id(), [old, new]);
        }
        self.is_never_looser = self.is_never_looser && diff::compare(old, new).is_never_looser;
        Ok(())
    }

    fn doubt(&mut self, id: &str, rules: Vec<String>, why: String) {
        self.doubts.push(Doubt { policy: id.to_owned(), rules, why });
    }
}
