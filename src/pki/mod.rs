//! Node credentials: checking them, and issuing them. Issuing is random, so no build does it.

pub mod inspect;
pub mod issue;
pub mod token;

/// A host's certificate and key, within `credentials.dir`.
pub fn file_names(host: &str) -> [String; 2] {
    [format!("{host}.pem"), format!("{host}-key.pem")]
}

const NODE_GROUP: &str = "system:nodes";

fn user_name(node: &str) -> String {
    format!("system:node:{node}")
}
