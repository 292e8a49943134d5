//! Node credentials: checking them, and issuing them. Issuing is random, so no build does it.

mod certificate;
pub mod credential;
mod draft;
pub mod folder;
pub mod inspect;
pub mod issue;
pub mod key;
mod pem;
pub mod signature;
pub mod token;

/// Names a host's certificate and key within `credentials.dir`, in that order.
pub fn file_names(host: &str) -> [String; 2] {
    [format!("{host}.pem"), format!("{host}-key.pem")]
}

/// The group that the API server's Node authorizer requires of a kubelet.
pub const NODE_GROUP: &str = "system:nodes";

/// The user that it requires, which is the CN of a client certificate.
pub fn user_name(node: &str) -> String {
    format!("system:node:{node}")
}
