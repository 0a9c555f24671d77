//! JUnit XML: suites of examples, or of assertions.

use std::io::{self, Write};

use anyhow::Result;
use gatewright_core::describe::one_line;
use gatewright_core::example::Outcome;
use gatewright_core::{Diagnostic, Project};
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use crate::report::Status;

type Xml = Writer<io::Stdout>;

pub struct Suite {
    pub name: String,
    pub outcomes: Vec<Outcome>,
}

/// A spec with a mistake in it is reported as an error, so that the report is never empty and green.
pub fn print(project: &Project, suites: impl FnOnce() -> Vec<Suite>) -> Result<Status> {
    let (suites, fault): (Vec<_>, _) = if project.has_errors() {
        let errors = project.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        let outcome =
            |error: &Diagnostic| Outcome { name: error.place.to_string(), failure: Some(error.clone()) };
        (vec![Suite { name: "specs".to_owned(), outcomes: errors.map(outcome).collect() }], "error")
    } else {
        (suites(), "failure")
    };
    let mut xml = Writer::new_with_indent(io::stdout(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    group(&mut xml, "testsuites", "gatewright", &suites, fault, |xml| {
        suites.iter().try_for_each(|suite| {
            group(xml, "testsuite", &suite.name, std::slice::from_ref(suite), fault, |xml| {
                suite.outcomes.iter().try_for_each(|outcome| case(xml, &suite.name, outcome, fault))
            })
        })
    })?;
    writeln!(io::stdout())?;
    Ok(Status::fine_if(
        suites.iter().flat_map(|suite| &suite.outcomes).all(|outcome| outcome.failure.is_none()),
    ))
}

/// An element with the totals of `suites`.
fn group(
    xml: &mut Xml,
    element: &str,
    name: &str,
    suites: &[Suite],
    fault: &str,
    inside: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let outcomes = || suites.iter().flat_map(|suite| &suite.outcomes);
    let faults = |kind| outcomes().filter(|outcome| kind == fault && outcome.failure.is_some()).count();
    let [tests, failures, errors] =
        [outcomes().count(), faults("failure"), faults("error")].map(|number| number.to_string());
    let attributes = [("name", name), ("tests", &tests), ("failures", &failures), ("errors", &errors)];
    xml.create_element(element).with_attributes(attributes).write_inner_content(inside).map(drop)
}

/// `one_line` also drops the characters that XML cannot hold.
fn case(xml: &mut Xml, suite: &str, outcome: &Outcome, fault: &str) -> io::Result<()> {
    let case = xml
        .create_element("testcase")
        .with_attributes([("classname", suite), ("name", &one_line(&outcome.name))]);
    let Some(failure) = &outcome.failure else { return case.write_empty().map(drop) };
    let place = [
        ("file", &*one_line(&super::file(&failure.place))),
        ("line", &failure.place.position().0.to_string()),
    ];
    let inside = |xml: &mut Xml| {
        let element = xml.create_element(fault).with_attribute(("message", &*one_line(&failure.message)));
        element.write_text_content(BytesText::new(&one_line(&failure.to_string()))).map(drop)
    };
    case.with_attributes(place).write_inner_content(inside).map(drop)
}
