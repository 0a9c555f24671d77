//! The site's page of assertions.

use gatewright_tests::Scratch;

use crate::spec;

#[test]
fn the_site_shows_each_assertion_in_words_with_its_verdict() {
    let scratch = Scratch::default();
    scratch.write(
        "specs/own.yaml",
        spec("own", "ingress", "tiers: [{name: t, tools: {exact: wipe}, allow: {groups: [ops]}}]"),
    );
    let assertions = "version: 1
app: crm
assertions:
  - {name: only ops <b>wipe</b>, tools: {exact: wipe}, unless: {groups: [ops]}, expect: deny}
  - {name: nobody wipes, tools: {exact: wipe}, expect: deny}";
    scratch.write("specs/assertions.yaml", assertions);
    scratch.gatewright(&["site", "--out", "site"]).succeeded();
    let page = scratch.read("site/assertions.html");
    let sections: Vec<_> = page.split("<h2 ").skip(1).collect();
    assert!(
        sections[0].contains("only ops &lt;b&gt;wipe") && sections[0].contains("<strong>Proved"),
        "{page}"
    );
    assert!(sections[0].contains("It does not apply if the caller is in <code>ops</code>."), "{page}");
    assert!(
        sections[1].contains("<strong>Refuted") && sections[1].contains("This call breaks it. It is allowed"),
        "{page}"
    );
}
