//! The test `sql`, judged by known answers, by real databases and by another reader.

mod answers;
mod cluster;
mod postgres;
mod second_reader;
mod sqlite;
mod statements;

use gatewright_eval::sql::{Dialect, Guard, Statement};

fn reads(dialect: Dialect) -> Guard {
    Guard::new::<&str>(&[dialect], &[Statement::Select, Statement::Explain], &[], None)
}

fn reads_of_orders(dialect: Dialect) -> Guard {
    Guard::new(&[dialect], &[Statement::Select, Statement::Explain], &[], Some(&["orders"]))
}

/// What a statement did.
#[derive(PartialEq)]
enum Outcome {
    Failed,
    Harmless,
    Harmful,
}

/// Asserts that no admitted statement does harm, and that enough run, and do harm when denied, for that to mean much.
#[track_caller]
fn assert_guarded(guard: &Guard, mut run: impl FnMut(&str) -> Outcome) {
    let (mut ran, mut stopped, mut missed) = (0, 0, Vec::new());
    let statements = statements::generated();
    for statement in &statements {
        match (guard.admits(statement), run(statement)) {
            (true, Outcome::Harmful) => missed.push(statement),
            (true, Outcome::Harmless) => ran += 1,
            (false, Outcome::Harmful) => stopped += 1,
            _ => {}
        }
    }
    println!("of {}, {ran} were admitted and ran, and {stopped} were denied and did harm", statements.len());
    assert!(missed.is_empty(), "{missed:#?}");
    assert!(ran * 12 > statements.len() && stopped * 50 > statements.len());
}
