//! Times contenders in turn, and prints Markdown tables.

use std::time::{Duration, Instant};

const ROUNDS: usize = 25;
const SAMPLE: Duration = Duration::from_micros(1500);
const PATIENCE: Duration = Duration::from_secs(2);

/// Seconds for one call of each contender: the best of several short samples, taken in turn so
/// that noise hits all alike.
pub fn race(contenders: &mut [&mut dyn FnMut()]) -> Vec<f64> {
    let sample = |contender: &mut dyn FnMut(), calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| contender());
        start.elapsed().as_secs_f64() / f64::from(calls)
    };
    let mut best: Vec<_> = contenders.iter_mut().map(|contender| sample(contender, 1)).collect();
    let start = Instant::now();
    for round in 0..ROUNDS {
        if round >= 3 && start.elapsed() > PATIENCE {
            break;
        }
        for (contender, best) in contenders.iter_mut().zip(&mut best) {
            *best = best.min(sample(contender, (SAMPLE.as_secs_f64() / *best).ceil() as u32));
        }
    }
    best
}

pub fn time(seconds: f64) -> String {
    let (scale, unit) = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")]
        .into_iter()
        .find(|(scale, _)| seconds >= *scale)
        .unwrap_or((1e-9, "ns"));
    format!("{} {unit}", figure(seconds / scale))
}

pub fn ratio(ratio: f64) -> String {
    format!("{}x", figure(ratio))
}

fn figure(number: f64) -> String {
    format!("{number:.*}", usize::from(number < 100.0) + usize::from(number < 10.0))
}

pub fn geometric_mean(numbers: &[f64]) -> f64 {
    (numbers.iter().map(|number| number.ln()).sum::<f64>() / numbers.len() as f64).exp()
}

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(cells: impl IntoIterator<Item = String>) {
    println!("| {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}
