//! Timing that holds up on a busy machine.

use std::time::{Duration, Instant};

const BATCH: Duration = Duration::from_millis(10);

/// The seconds that one run takes, over a batch of runs.
pub fn seconds(run: &dyn Fn()) -> f64 {
    let (began, mut runs) = (Instant::now(), 0_u32);
    while began.elapsed() < BATCH {
        // The batch doubles, so that reading the clock costs a short run nothing.
        (0..=runs).for_each(|_| run());
        runs = 2 * runs + 1;
    }
    began.elapsed().as_secs_f64() / f64::from(runs)
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// The median ratio over rounds in which the two take turns, so that drift hits both alike.
pub fn ratio(run: &dyn Fn(), baseline: &dyn Fn(), rounds: usize) -> f64 {
    median((0..rounds).map(|_| seconds(run) / seconds(baseline)).collect())
}

/// The words after `cargo bench --bench NAME --`.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}
