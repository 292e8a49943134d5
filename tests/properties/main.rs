//! Seeded properties over generated profiles.
//!
//! `NODEPACK_SEEDS=N` tries the seeds 1 to N instead of the first alone.

mod agreement;
mod fleet;
mod generate;
mod own_outputs;
#[allow(dead_code)]
#[path = "../cli/sandbox.rs"]
mod sandbox;
mod secrecy;
mod secrets;
#[allow(dead_code)]
#[path = "../cli/unpacked.rs"]
mod unpacked;
mod whole_node;

/// Runs a property, which returns one line for each counterexample, with every seed.
///
/// The folder of a failed seed is copied to Cargo's folder for test files, where it can be looked at.
fn for_every_seed(property: impl Fn(&mut fastrand::Rng, &sandbox::Sandbox) -> Vec<String>) {
    let seeds = std::env::var("NODEPACK_SEEDS").map_or(1, |count| count.parse().unwrap());
    for seed in 1..=seeds {
        let sandbox = sandbox::Sandbox::empty();
        let failures = property(&mut fastrand::Rng::with_seed(seed), &sandbox);
        if !failures.is_empty() {
            let copy = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))
                .unwrap()
                .keep();
            sandbox.shell(&format!("cp -a . '{}'", copy.display())).ok();
            panic!(
                "seed {seed} has {} counterexamples, in {}:\n{}",
                failures.len(),
                copy.display(),
                failures.join("\n")
            );
        }
    }
}
