//! Each cell of the site's Access tables, against the evaluator.

use std::collections::HashSet;

use gatewright_analysis::access::Judge;
use gatewright_core::{CompiledPolicy, Explanation, Project, Source};
use gatewright_eval::{Context, Decision};
use gatewright_publish::site::{self, Hosting};
use gatewright_verify::specs::random_project;

use crate::callers::{Calls, claims};
use crate::support::CATALOGUE;

struct Cell {
    table: String,
    policies: Vec<String>,
    tool: String,
    /// None for the caller with no claims.
    groups: Option<Vec<String>>,
    access: String,
    /// Each as its policy and its name.
    causes: Vec<(String, String)>,
}

fn unescaped(html: &str) -> String {
    let entities =
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#x27;", "'"), ("&#x2f;", "/"), ("&amp;", "&")];
    entities.iter().fold(html.to_owned(), |text, (entity, c)| text.replace(entity, c))
}

/// Each text between `start` and the next `end`.
fn between<'h>(html: &'h str, start: &'h str, end: &'h str) -> impl Iterator<Item = &'h str> {
    html.split(start).skip(1).map(move |rest| rest.split_once(end).unwrap().0)
}

fn cells(project: &Project) -> Vec<Cell> {
    let page = &site::files(&project.policies, &[], "Site", Hosting::Static)["access.html"];
    let mut cells = Vec::new();
    for section in page.split("<h2 ").skip(1) {
        let listed = between(section, "<p>Policies: ", "</p>").next().unwrap();
        let policies: Vec<_> = between(listed, "\">", "</a>").map(unescaped).collect();
        for table in between(section, "<table", "</table>") {
            let heads: Vec<_> = between(table, "<th scope=\"col\">", "</th>").map(unescaped).collect();
            assert_eq!(heads[1..3], ["No claims", "Any other group"]);
            let callers = [None, Some(vec![]), Some(vec!["a group that no spec names".to_owned()])];
            let columns = [0, 1, 1].into_iter().zip(callers);
            let columns =
                columns.chain((2..).zip(heads[3..heads.len() - 1].iter().map(|own| Some(vec![own.clone()]))));
            for row in between(table, "<tr data-tool=\"", "</tr>") {
                let answers: Vec<_> = between(row, "<td class=\"", "</td>").collect();
                cells.extend(columns.clone().map(|(index, groups)| {
                    let causes =
                        between(answers[index], "title=\"", "</a>").map(|own| own.split_once("\">").unwrap());
                    Cell {
                        table: unescaped(between(section, "\">", "</h2>").next().unwrap()),
                        policies: policies.clone(),
                        tool: unescaped(row.split_once('"').unwrap().0),
                        groups,
                        access: answers[index].split_once('"').unwrap().0.to_owned(),
                        causes: causes.map(|(policy, name)| (unescaped(policy), unescaped(name))).collect(),
                    }
                }));
            }
        }
    }
    cells
}

/// Checks every cell, and gives how many have each of the five answers.
fn check(project: &Project, calls_per_cell: usize) -> [usize; 5] {
    let mut counts = [0; 5];
    for of_table in cells(project).chunk_by(|a, b| a.table == b.table) {
        let policies: Vec<_> = of_table[0].policies.iter().map(|id| project.policy(id).unwrap()).collect();
        let calls = Calls::new(&policies);
        for (number, cell) in of_table.iter().enumerate() {
            let claims = claims(&policies, cell.groups.as_deref());
            let inputs = calls.some(number, calls_per_cell, Some(&cell.tool), &claims);
            let about = format!("{} for {:?} at {} in {}", cell.access, cell.groups, cell.tool, cell.table);
            check_cell(cell, &policies, &inputs, &about);
            counts[["Yes", "Edited", "Depends", "No", "Held"]
                .iter()
                .position(|own| *own == cell.access)
                .unwrap()] += 1;
        }
    }
    counts
}

fn check_cell(cell: &Cell, policies: &[&CompiledPolicy], inputs: &[[String; 2]], about: &str) {
    assert!(cell.access == "Yes" || !cell.causes.is_empty(), "{about} names no rule");
    let explained = |input: &String| -> Vec<_> {
        policies
            .iter()
            .map(|policy| {
                (
                    *policy,
                    policy
                        .explain(
                            input.as_bytes(),
                            Context::default().as_stated_in(input.as_bytes()).with_approved([]),
                        )
                        .unwrap(),
                )
            })
            .collect()
    };
    let sides = [0, 1].map(|side| Vec::from_iter(inputs.iter().map(|pair| explained(&pair[side]))));
    let mut all = sides.iter().flatten().flatten();
    match &*cell.access {
        "Yes" => assert!(all.all(|(_, own)| own.judgement.decision == Decision::Allow), "{about}"),
        "Edited" => {
            for (policy, own) in all {
                let edits =
                    |name| policy.rules().any(|(_, rule)| rule.id.name == name && rule.edit().is_some());
                assert!(own.deniers().all(edits), "{about}");
            }
        }
        "No" => {
            let is_closed = sides.iter().any(|side| {
                side.iter().all(|answers| answers.iter().any(|(_, own)| !own.judgement.decision.is_allowed()))
            });
            let is_named = all.any(|(policy, own)| {
                own.deniers().any(|name| cell.causes.contains(&(policy.id(), name.to_owned())))
            });
            assert!(is_closed && is_named, "{about}, by {:?}", cell.causes);
        }
        "Held" => {
            let is_stopped = |answers: &Vec<(_, Explanation)>| {
                answers.iter().any(|(_, own)| !own.judgement.decision.is_allowed())
            };
            assert!(sides[0].iter().all(is_stopped), "{about}");
        }
        _ => {
            for (id, name) in &cell.causes {
                let mut rules = policies.iter().flat_map(|policy| policy.rules());
                let denies =
                    rules.any(|(own, rule)| own.id == *id && rule.id.name == *name && rule.can_stop());
                assert!(denies, "{about}: {name}");
            }
        }
    }
}

#[test]
fn each_access_cell_of_the_catalogue_is_what_the_evaluator_decides() {
    let counts = check(&CATALOGUE, 3);
    assert!(counts.iter().all(|count| *count > 10), "{counts:?}");
}

#[test]
fn each_access_cell_of_random_specs_is_what_the_evaluator_decides() {
    let counts = (0..40).map(|index| check(&random_project(17, index..index + 1 + index % 3), 4));
    let counts = counts.fold([0; 5], |sum, own| std::array::from_fn(|index| sum[index] + own[index]));
    assert!(counts.iter().all(|count| *count > 10), "{counts:?}");
}

fn project_of(body: &str) -> Project {
    let spec = format!("version: 1\napp: shop\nname: own\ndirection: ingress\n{body}");
    Project::compile(None, &[Source::new("own.yaml", &spec)])
}

fn table_of(body: &str) -> Vec<Cell> {
    let project = project_of(body);
    check(&project, 4);
    cells(&project)
}

#[test]
fn every_name_meets_the_same_rules_as_some_row() {
    let body = "tiers:
  - {name: reads, tools: {prefix: get}, allow: everyone}
  - {name: carts, tools: {suffix: old_cart}, allow: {groups: [hr]}}
rules:
  - {name: pay, tools: {word: pay}, forbid: {arg: a, equals: 1}}
  - {name: bulk, tools: {word: bulk}, forbid: {arg: b, equals: 1}}";
    let project = project_of(body);
    let judge = Judge::new(&[&project.policies[0]]);
    let rules_of =
        |name: &str| Vec::from_iter(judge.tool(name).rules().map(|(_, rule)| std::ptr::from_ref(rule)));
    let rows: HashSet<_> = table_of(body).iter().map(|cell| rules_of(&cell.tool)).collect();
    let parts = [["", "shop-"], ["x", "get"], ["", "_pay"], ["", "_bulk"], ["", "_old_cart"]];
    for choice in 0..1 << parts.len() {
        let name: String = parts.iter().enumerate().map(|(index, part)| part[choice >> index & 1]).collect();
        for name in [name.replace('_', "."), name] {
            assert!(rows.contains(&rules_of(&name)), "{name} has no row");
        }
    }
}

#[test]
fn a_table_that_cannot_show_every_set_says_so() {
    let page = |lists: usize| {
        let rule = |n| format!("{{name: r{n}, tools: {{word: w{n}}}, forbid: {{arg: a, equals: 1}}}}");
        let project = project_of(&format!("rules: [{}]", Vec::from_iter((0..lists).map(rule)).join(",")));
        site::files(&project.policies, &[], "Site", Hosting::Static)["access.html"].contains("too many lists")
    };
    assert_eq!([page(4), page(12)], [false, true]);
}

#[test]
fn each_distinct_set_of_tools_has_an_access_row() {
    let cells = table_of(
        "tiers:
  - {name: whole, tools: {exact: export}, allow: nobody}
  - {name: pay, tools: {word: pay}, allow: {groups: [hr]}}
  - {name: parts, tools: {prefix: export}, allow: everyone}
otherwise: deny",
    );
    let others = cells.iter().filter(|cell| cell.groups == Some(vec![]));
    let rows: Vec<_> =
        others.map(|cell| format!("{} {} {}", cell.tool, cell.access, cell.causes[0].1)).collect();
    let expected =
        ["export No whole", "export_pay No pay", "export_xyz Yes parts", "pay No pay", "xyz No otherwise"];
    assert!(expected.iter().all(|row| rows.iter().any(|own| own == row)), "{rows:?}");
    // A grant by prefix does not reach behind the server's prefix.
    assert!(rows.iter().any(|own| own == "shop-export_xyz No otherwise"), "{rows:?}");
}

#[test]
fn a_caller_with_no_claims_has_an_access_column() {
    let cells = table_of("rules: [{name: r, tools: {exact: pay}, forbid: {groups: [contractors]}}]");
    let answers: Vec<_> = cells.iter().filter(|cell| cell.tool == "pay").map(|cell| &*cell.access).collect();
    assert_eq!(answers, ["No", "Yes", "Yes", "No"]);
}
