//! Words for approvals, limits and marks.

use gatewright_eval::time::duration_text;
use gatewright_policy::{Approver, Hold, Limit, Record, StateTest};

use super::phrase::{Phrase, Span, Term, code, phrase};
use super::subject::{Subject, Within};
use super::tools::groups;

fn mark() -> Span {
    Span::Term("mark", Term::Mark)
}

pub(super) fn state() -> Span {
    Span::Term("state", Term::State)
}

pub fn approver(by: &Approver) -> Phrase {
    match by {
        Approver::Caller => "the caller".into(),
        Approver::Groups { groups: own, .. } => phrase!["someone else in ", groups(own)],
    }
}

/// It starts with a verb.
pub(super) fn hold(hold: &Hold) -> Phrase {
    let within = code(duration_text(hold.expires_in));
    phrase![
        "holds a call until ",
        approver(&hold.by),
        " ",
        Span::Term("approves", Term::Approval),
        " it, within ",
        within
    ]
}

/// What a limit adds up.
pub(super) fn amounts(limit: &Limit) -> Option<Phrase> {
    let amounts = limit.amounts.as_ref()?;
    let subject =
        Subject { select: &amounts.select, conversions: &amounts.conversions, within: Within::Unknown };
    Some(subject.words("every"))
}

/// Such as "20 calls in any `1h`".
pub(super) fn allowance(limit: &Limit) -> Phrase {
    let most = match (amounts(limit), limit.max()) {
        (Some(amounts), max) => phrase!["a total of ", max, " for ", amounts],
        (None, max) if max == "1" => "1 call".into(),
        (None, max) => phrase![max, " calls"],
    };
    phrase![most, " in any ", code(duration_text(limit.window.length))]
}

/// It starts with a verb.
pub(super) fn record(record: &Record) -> Phrase {
    match record {
        Record::Mark { mark: own, length } => {
            phrase![
                "gives the caller the ",
                mark(),
                " ",
                code(&own.name),
                " for ",
                code(duration_text(*length))
            ]
        }
        Record::Count(limit) => phrase![
            "counts each allowed call towards the caller's ",
            Span::Term("limit", Term::Limit),
            " of ",
            allowance(limit)
        ],
    }
}

/// That `test` holds, or that it does not.
pub(super) fn test(test: &StateTest, holds: bool) -> Phrase {
    match test {
        StateTest::Known => {
            phrase!["the caller's ", state(), if holds { " is known" } else { " is unknown" }]
        }
        StateTest::Marked { mark: own, .. } => {
            phrase![
                if holds { "the caller has the " } else { "the caller does not have the " },
                mark(),
                " ",
                code(&own.name)
            ]
        }
        StateTest::Exceeds(limit) => {
            phrase![
                if holds { "it would take the caller over " } else { "it keeps the caller within " },
                allowance(limit)
            ]
        }
    }
}
