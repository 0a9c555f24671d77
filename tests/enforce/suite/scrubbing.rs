//! What the proxy writes to the log, for any spec.

use gatewright_core::stated_classes::{read, stated};
use gatewright_eval::json::quote;
use gatewright_gateway::enforce::Scrubber;
use gatewright_policy::Mask;
use gatewright_verify::inputs::Inputs;
use gatewright_verify::specs::random_project;

#[test]
fn the_classes_of_any_spec_leave_nothing_for_scan_to_find() {
    let project = random_project(1, 0..60);
    let policies: Vec<_> = project.policies.iter().filter(|policy| !policy.classes().is_empty()).collect();
    let (mut changed, mut given_up) = (0, 0);
    for (index, policy) in policies.iter().enumerate() {
        let scrubber = read(&stated(Some(policy)))
            .map(Scrubber::new)
            .unwrap_or_else(|error| panic!("{error}: {}", policy.source().text));
        // Running one costs far more than building it.
        if index % 5 > 0 {
            continue;
        }
        let inputs = Inputs::new(&[policy]);
        // A class that matches its own token, or the words in it, may never come to rest.
        let masks_a_token = policy.classes().iter().any(|class| match &class.mask {
            Mask::Token(token) => [token, token.trim_matches(['[', ']'])]
                .map(quote)
                .iter()
                .any(|json| scrubber.json(json) != *json),
            Mask::Keep { .. } => false,
        });
        for input in (0..100).map(|case| inputs.input(1, case)) {
            let kept = scrubber.json(&input);
            assert!(scrubber.classes_in(&kept).unwrap().is_empty(), "{input}");
            changed += usize::from(kept != input);
            given_up += usize::from(kept == "null" && input != "null" && !masks_a_token);
        }
    }
    assert!(changed > 100 && given_up * 20 < changed, "{changed} changed, {given_up} given up");
    println!("{changed} changed, {given_up} given up");
}
