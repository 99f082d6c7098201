//! Prints each case's time as a ratio to its baseline. Arguments pick the rows that contain them.

mod support;

use support::{cases, timing};

fn main() {
    let filters = timing::arguments();
    println!("{:<44}{:<20}{:>9}{:>8}   baseline", "input", "case", "ratio", "target");
    for group in cases::groups() {
        let is_picked = |case: &&cases::Case| {
            filters.iter().all(|word| format!("{} {}", group.name, case.name).contains(word))
        };
        for case in group.cases.iter().filter(is_picked) {
            let ratio = timing::ratio(&case.run, &group.baseline.run, if case.is_quadratic { 1 } else { 21 });
            let target = case.target.map_or_else(String::new, |target| format!("{target:.2}"));
            let missed = if case.target.is_some_and(|target| ratio > target) { "  MISSED" } else { "" };
            let baseline =
                format!("{}, {:.1} µs", group.baseline.name, timing::seconds(&group.baseline.run) * 1e6);
            println!("{:<44}{:<20}{ratio:>9.2}{target:>8}   {baseline}{missed}", group.name, case.name);
        }
    }
}
