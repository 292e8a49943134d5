//! Records real kubelets' verdicts on the sweep's cases. `scripts/record-sweep` has the usage.

#[path = "../tests/sweep/fixture.rs"]
pub mod fixture;
#[path = "../tests/sweep/generate.rs"]
pub mod generate;
#[path = "../tests/sweep/oracle.rs"]
pub mod oracle;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::num::NonZero;
use std::process::ExitCode;
use std::sync::{Mutex, mpsc};
use std::thread;

use fixture::Record;
use generate::Case;

/// Some kubelets sleep for five seconds as they start, so one per core would leave the cores idle.
const JOBS_PER_CORE: usize = 4;
const SAVE_EVERY: usize = 100;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let outcome = match arguments.as_slice() {
        [] => record(false),
        [flag] if flag == "--all" => record(true),
        _ => Err(io::Error::other("usage: record-sweep [--all]")),
    };
    if let Err(error) = outcome {
        eprintln!("record-sweep: {error}");
        return ExitCode::from(2);
    }
    ExitCode::SUCCESS
}

fn record(all: bool) -> io::Result<()> {
    let mut cases = generate::generate(generate::SEED);
    let wanted: BTreeSet<_> = cases.iter().map(Case::id).collect();
    let earlier = match fixture::load() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        loaded => loaded?,
    };
    let mut records: BTreeMap<_, _> = earlier
        .into_iter()
        .filter(|record| wanted.contains(&record.id))
        .map(|record| (record.id.clone(), record))
        .collect();
    cases.retain(|case| all || !records.get(&case.id()).is_some_and(Record::is_judged));

    let total = cases.len();
    eprintln!("{total} of {} cases to record", wanted.len());
    let mut done = 0;
    ask_all(cases, |record| {
        records.insert(record.id.clone(), record);
        done += 1;
        if done % SAVE_EVERY == 0 {
            eprintln!("{done}/{total}");
            fixture::save(records.values())?;
        }
        Ok(())
    })?;
    fixture::save(records.values())?;

    let mut counts = BTreeMap::new();
    for record in records.values() {
        *counts.entry(record.answer.verdict).or_insert(0) += 1;
    }
    println!("{counts:?}");
    Ok(())
}

/// Asks in parallel and stops at the first error.
fn ask_all(cases: Vec<Case>, mut keep: impl FnMut(Record) -> io::Result<()>) -> io::Result<()> {
    let queue = Mutex::new(cases.into_iter());
    let next = || queue.lock().ok()?.next();
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for _ in 0..JOBS_PER_CORE * thread::available_parallelism().map_or(1, NonZero::get) {
            let sender = sender.clone();
            scope.spawn(move || {
                while let Some(case) = next() {
                    let id = case.id();
                    let record = oracle::ask(&case).map(|answer| Record { id, case, answer });
                    if sender.send(record).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);
        results.into_iter().try_for_each(|record| keep(record?))
    })
}
