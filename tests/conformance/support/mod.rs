//! What the judges share: folders to work in, profiles, and the places of the tools.

pub mod fleets;
pub mod machine;
pub mod service;
pub mod site;
pub mod stand_in;
mod work;

use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::Mutex;
use std::{env, fs, thread};

pub use self::work::{Shell, Work};

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// Those that `scripts/get-kubelets` installs, with 17 for 1.17. The recorded sweep has later ones too.
pub const MINORS: [u32; 14] = [17, 18, 20, 21, 22, 23, 24, 25, 29, 30, 31, 32, 33, 34];
pub const NEWEST: u32 = MINORS[MINORS.len() - 1];

pub const AS_NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups --no-new-privs";

/// Where `scripts/install-tools` puts the programs that apt does not install.
pub fn tools() -> PathBuf {
    PathBuf::from(env::var_os("NODEPACK_TOOLS").unwrap_or_else(|| "/var/tmp/nodepack-tools".into()))
        .join("bin")
}

/// The path of a real kubelet, kubeadm or other program of a release.
pub fn kubernetes(minor: u32, program: &str) -> String {
    let path = crate::sweep::oracle::kubelet(&format!("1.{minor}")).with_file_name(program);
    assert!(
        path.exists(),
        "{} is missing: run scripts/install-tools",
        path.display()
    );
    path.display().to_string()
}

/// The first fenced block after a heading of a page in `docs/guides`.
pub fn documented(page: &str, heading: &str) -> String {
    let text = fs::read_to_string(format!("{REPOSITORY}/docs/guides/{page}")).unwrap();
    let (_, section) = text
        .split_once(&format!("# {heading}\n"))
        .unwrap_or_else(|| panic!("{page} lacks {heading}"));
    let block = section
        .lines()
        .skip_while(|line| !line.starts_with("```"))
        .skip(1)
        .take_while(|line| *line != "```");
    let block: String = block.flat_map(|line| [line, "\n"]).collect();
    assert!(!block.is_empty(), "{page} has no block under {heading}");
    block
}

/// Fails with every complaint that `judge` has, not only the first.
pub fn judge_all<T: Sync>(cases: &[T], judge: impl Fn(&T) -> Result<(), String> + Sync) {
    // Some kubelets sleep for seconds as they start, so one per core would leave the cores idle.
    const WORKERS: usize = 6;
    assert!(!cases.is_empty(), "there is nothing to judge");
    let queue = Mutex::new(cases.iter());
    let next = || queue.lock().unwrap().next();
    let work = || {
        std::iter::from_fn(next)
            .filter_map(|case| judge(case).err())
            .collect::<Vec<_>>()
    };
    let complaints: Vec<String> = thread::scope(|scope| {
        let workers: Vec<_> = (0..WORKERS).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    });
    assert!(
        complaints.is_empty(),
        "{} of {} failed:\n{}",
        complaints.len(),
        cases.len(),
        complaints.join("\n")
    );
}
