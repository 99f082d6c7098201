//! Every case under criterion, for statistics and for comparing a change with its base.

mod support;

use std::time::Duration;

use criterion::{Criterion, SamplingMode};

fn main() {
    let mut criterion = Criterion::default().warm_up_time(Duration::from_millis(500)).configure_from_args();
    for cases in support::cases::groups() {
        let mut group = criterion.benchmark_group(&cases.name);
        group.sampling_mode(SamplingMode::Flat).measurement_time(Duration::from_secs(2));
        for case in [&cases.baseline].into_iter().chain(&cases.cases) {
            group.sample_size(if case.is_quadratic { 10 } else { 50 });
            group.bench_function(case.name, |bencher| bencher.iter(&case.run));
        }
        group.finish();
    }
    criterion.final_summary();
}
