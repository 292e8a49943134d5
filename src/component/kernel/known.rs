//! What is known of the names of kernel settings. Which of them exist depends on the kernel, so
//! only a name that is very near to a common one counts as a mistake.

const TOPS: [&str; 13] = [
    "abi", "crypto", "debug", "dev", "fs", "fscache", "kernel", "net", "s390dbf", "sunrpc", "user",
    "vm", "xen",
];

/// The settings that nodes commonly have, one to a line below the heading. Each takes whole numbers.
const COMMON: &str = include_str!("../../../data/sysctls.tsv");

fn common() -> impl Iterator<Item = &'static str> {
    COMMON.lines().skip(1)
}

pub fn has_known_top(key: &str) -> bool {
    TOPS.contains(&key.split('.').next().unwrap_or(key))
}

pub fn takes_numbers(key: &str) -> bool {
    common().any(|known| known == key)
}

/// Finds the common setting of which `key` is a slip in its last part.
pub fn meant_by(key: &str) -> Option<&'static str> {
    let (parent, name) = key.rsplit_once('.')?;
    if takes_numbers(key) {
        return None;
    }
    let plain = |name: &str| name.replace('-', "_").to_ascii_lowercase();
    common().find(|known| {
        known
            .rsplit_once('.')
            .is_some_and(|(known_parent, known_name)| {
                known_parent == parent
                    && strsim::osa_distance(&plain(name), &plain(known_name)) <= 1
            })
    })
}
